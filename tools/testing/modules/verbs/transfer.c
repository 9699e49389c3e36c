// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each opcode that moves data, on each type of QP, from slab memory under the DMA key. */
#include "cases.h"

#define IMMEDIATE	cpu_to_be32(0xc0ffee42)
#define LENGTH		(2 * PATH_MTU + 3)
#define GRH_DGID	24

static const enum rnicpi_qp_type types[] = { RNICPI_QP_RC, RNICPI_QP_UC, RNICPI_QP_UD };

static void expect_immediate(const struct rnicpi_wc *wc, bool present)
{
	CHECK_EQ(present ? RNICPI_WC_WITH_IMM : 0, wc->flags);
	CHECK(!present || wc->imm_data == IMMEDIATE);
}

static void check_send(struct endpoint *a, enum rnicpi_wr_opcode opcode, size_t offset)
{
	struct request *send = new_request(a, opcode, offset, LENGTH);
	u32 skip = a->ah ? RNICPI_GRH_SIZE : 0;
	struct endpoint *b = a->peer;
	u64 id = post_receive(b, new_receive(b, 5, SZ_4K));
	struct rnicpi_wc wc;

	send->wr.imm_data = IMMEDIATE;
	CHECK_EQ(RNICPI_WC_SEND, expect_success(a, send).opcode);
	wc = expect_received(b, id);
	CHECK_EQ(RNICPI_WC_RECV, wc.opcode);
	CHECK_EQ(skip + LENGTH, wc.byte_len);
	expect_immediate(&wc, opcode == RNICPI_WR_SEND_IMM);
	expect_bytes(b, 5 + skip, a->buf + offset, LENGTH);
	if (a->ah) {
		CHECK_EQ(a->qp->qpn, wc.src_qpn);
		CHECK_EQ(a->address.dlid, wc.slid);
	}
}

static void sends_arrive_on_rc_uc_and_ud(void)
{
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct endpoint *a = open_pair(.type = types[i]);

		test_note("QP type %u", types[i]);
		check_send(a, RNICPI_WR_SEND, 1);
		check_send(a, RNICPI_WR_SEND_IMM, SZ_4K - 7);
	}
}

static void check_writes(struct endpoint *a)
{
	struct request *with_imm = new_request(a, RNICPI_WR_WRITE_IMM, SZ_4K - 9, LENGTH);
	struct request *plain = new_request(a, RNICPI_WR_WRITE, 3, LENGTH);
	struct endpoint *b = a->peer;
	u64 id = post_receive(b, new_receive(b, 0, 64));
	struct rnicpi_wc wc;

	with_imm->wr.imm_data = IMMEDIATE;
	CHECK_EQ(RNICPI_WC_WRITE, expect_success(a, plain).opcode);
	CHECK_EQ(RNICPI_WC_WRITE, expect_success(a, with_imm).opcode);
	wc = expect_received(b, id);
	CHECK_EQ(RNICPI_WC_RECV_WRITE_IMM, wc.opcode);
	CHECK_EQ(LENGTH, wc.byte_len);
	expect_immediate(&wc, true);
	memcpy(b->expected + 3, a->buf + 3, LENGTH);
	expect_bytes(b, SZ_4K - 9, a->buf + SZ_4K - 9, LENGTH);
}

static void writes_arrive_on_rc_and_uc(void)
{
	check_writes(open_pair(.type = RNICPI_QP_RC));
	check_writes(open_pair(.type = RNICPI_QP_UC));
}

static void a_read_brings_the_data(void)
{
	struct endpoint *a = open_pair();
	struct rnicpi_wc wc = expect_success(a, new_request(a, RNICPI_WR_READ, SZ_4K - 1, LENGTH));

	CHECK_EQ(RNICPI_WC_READ, wc.opcode);
	CHECK_EQ(LENGTH, wc.byte_len);
	expect_bytes(a, SZ_4K - 1, a->peer->buf + SZ_4K - 1, LENGTH);
}

/* Works on the first word of the peer's buffer, which must then hold @result. */
static void check_atomic(struct endpoint *a, enum rnicpi_wr_opcode opcode, u64 compare_add,
			 u64 swap, u64 result)
{
	struct request *request = new_request(a, opcode, 0, sizeof(u64));
	u64 before = *(u64 *)a->peer->buf;

	request->wr.rdma.compare_add = compare_add;
	request->wr.rdma.swap = swap;
	CHECK_EQ(opcode == RNICPI_WR_FETCH_ADD ? RNICPI_WC_FETCH_ADD : RNICPI_WC_COMPARE_SWAP,
		 expect_success(a, request).opcode);
	expect_bytes(a, 0, &before, sizeof(before));
	expect_bytes(a->peer, 0, &result, sizeof(result));
}

static void atomics_change_one_word(void)
{
	const u64 first = 0x11223344ffffffff, second = 0x8877665544332211;
	struct endpoint *a = open_pair();
	struct request *store = new_request(a, RNICPI_WR_ATOMIC_WRITE, 0, 0);

	store->wr.rdma.swap = first;
	CHECK_EQ(RNICPI_WC_ATOMIC_WRITE, expect_success(a, store).opcode);
	expect_bytes(a->peer, 0, &first, sizeof(first));
	check_atomic(a, RNICPI_WR_FETCH_ADD, 2, 0, first + 2);
	check_atomic(a, RNICPI_WR_COMPARE_SWAP, first, second, first + 2);
	check_atomic(a, RNICPI_WR_COMPARE_SWAP, first + 2, second, second);
}

static void pieces_are_gathered_and_scattered_in_order(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct request *send = new_request(a, RNICPI_WR_SEND, 5000, 1500);
	struct receive *receive = new_receive(b, 7000, 1000);
	u64 id;

	send->sge[1] = dma_sge(a, NULL, 0);
	send->sge[2] = (struct rnicpi_sge){ BUFFER_IOVA + 11, 700, a->mr->lkey };
	send->wr.num_sge = 3;
	receive->sge[1] = (struct rnicpi_sge){ BUFFER_IOVA + 1, 2000, b->mr->lkey };
	receive->wr.num_sge = 2;
	id = post_receive(b, receive);
	expect_success(a, send);
	CHECK_EQ(2200, expect_received(b, id).byte_len);

	memcpy(b->expected + 7000, a->buf + 5000, 1000);
	memcpy(b->expected + 1, a->buf + 6000, 500);
	expect_bytes(b, 501, a->buf + 11, 700);
}

static void inline_data_is_copied_by_the_post(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct request *send = new_request(a, RNICPI_WR_SEND, 0, MAX_INLINE);
	u64 id;

	send->wr.flags |= RNICPI_SEND_INLINE;
	send->sge[0].lkey = 0xbad;
	/* With no receive, the message can only be sent after the change. */
	id = post(a, send);
	memset(a->buf, 0, MAX_INLINE);
	expect_received(b, post_receive(b, new_receive(b, 0, MAX_INLINE)));
	expect_wc(a->send_cq, a->qp, id, RNICPI_WC_SUCCESS);
	expect_bytes(b, 0, a->expected, MAX_INLINE);

	send->sge[0].length = a->qp->cap.max_inline + 1;
	CHECK_EQ(-EINVAL, rnicpi_post_send(a->qp, &send->wr, NULL));
	expect_refusal(a->context, "max_inline");

	/* As for a program, the limit on SGEs comes before any of them is read. */
	send->wr.num_sge = a->qp->cap.max_send_sge + 1;
	CHECK_EQ(-EINVAL, rnicpi_post_send(a->qp, &send->wr, NULL));
	expect_refusal(a->context, "more SGEs");
}

static void a_post_outlives_its_address_handle(void)
{
	struct endpoint *a = open_pair(.type = RNICPI_QP_UD), *b = a->peer;
	u64 receive = post_receive(b, new_receive(b, 0, SZ_1K)), send;

	move_to(a->qp, RNICPI_QPS_SQD);
	send = post(a, new_request(a, RNICPI_WR_SEND, 0, 100));
	CHECK_OK(destroy(a->ah));
	move_to(a->qp, RNICPI_QPS_RTS);
	expect_wc(a->send_cq, a->qp, send, RNICPI_WC_SUCCESS);
	expect_received(b, receive);
	expect_bytes(b, RNICPI_GRH_SIZE, a->buf, 100);
}

static const struct rnicpi_gid group = { { 0xff, 0x12, [15] = 1 } };
#define GROUP_LID 0xc001

static void leave_group(void *qp)
{
	rnicpi_detach_mcast(qp, &group, GROUP_LID);
}

static void expect_multicast(struct endpoint *member, u64 id, const u8 *payload)
{
	struct rnicpi_wc wc = expect_received(member, id);

	CHECK_EQ(RNICPI_WC_GRH, wc.flags);
	CHECK_EQ(RNICPI_GRH_SIZE + 100, wc.byte_len);
	CHECK(!memcmp(member->buf + GRH_DGID, &group, sizeof(group)));
	CHECK(!memcmp(member->buf + RNICPI_GRH_SIZE, payload, 100));
}

static void multicast_reaches_the_members(void)
{
	struct rnicpi_ah_attr to_group = {
		.dgid = group, .dlid = GROUP_LID, .port = 1, .flags = RNICPI_AH_GRH, .hop_limit = 1
	};
	struct endpoint *a = open_pair(.type = RNICPI_QP_UD), *members[2];
	struct request *send = new_request(a, RNICPI_WR_SEND, 0, 100);
	u64 ids[2][2];

	for (int i = 0; i < 2; i++) {
		members[i] = open_pair(.type = RNICPI_QP_UD);
		CHECK_OK(rnicpi_attach_mcast(members[i]->qp, &group, GROUP_LID));
		test_defer(leave_group, members[i]->qp);
		for (int j = 0; j < 2; j++)
			ids[i][j] = post_receive(members[i], new_receive(members[i], 0, SZ_1K));
	}
	send->wr.ud.ah = OWNED(rnicpi_create_ah(a->pd, &to_group, GFP_KERNEL));
	send->wr.ud.qpn = RNICPI_MULTICAST_QPN;
	expect_success(a, send);
	expect_multicast(members[0], ids[0][0], a->buf);
	expect_multicast(members[1], ids[1][0], a->buf);

	CHECK_EQ(-EBUSY, destroy(members[0]->qp));
	CHECK_OK(rnicpi_detach_mcast(members[0]->qp, &group, GROUP_LID));
	CHECK_EQ(-ENOENT, rnicpi_detach_mcast(members[0]->qp, &group, GROUP_LID));
	random_bytes(a->buf, 100);
	expect_success(a, send);
	expect_multicast(members[1], ids[1][1], a->buf);
	expect_empty(members[0]->recv_cq);
}

static void a_list_stops_at_its_first_bad_request(void)
{
	struct endpoint *a = open_pair(.type = RNICPI_QP_UC);
	struct request *good = new_request(a, RNICPI_WR_WRITE, 0, 10);
	struct request *bad = new_request(a, RNICPI_WR_READ, 100, 10);
	const struct rnicpi_send_wr *bad_wr = NULL;

	good->wr.next = &bad->wr;
	bad->wr.next = &new_request(a, RNICPI_WR_WRITE, 200, 10)->wr;
	CHECK_EQ(-EINVAL, rnicpi_post_send(a->qp, &good->wr, &bad_wr));
	CHECK(bad_wr == &bad->wr);
	expect_refusal(a->context, "opcode");
	expect_wc(a->send_cq, a->qp, good->wr.wr_id, RNICPI_WC_SUCCESS);
	memcpy(a->peer->expected, a->buf, 10);
	expect_working(a);
}

const struct test_case transfer_cases[] = {
	CASE(sends_arrive_on_rc_uc_and_ud),
	CASE(writes_arrive_on_rc_and_uc),
	CASE(a_read_brings_the_data),
	CASE(atomics_change_one_word),
	CASE(pieces_are_gathered_and_scattered_in_order),
	CASE(inline_data_is_copied_by_the_post),
	CASE(a_post_outlives_its_address_handle),
	CASE(multicast_reaches_the_members),
	CASE(a_list_stops_at_its_first_bad_request),
	{}
};
