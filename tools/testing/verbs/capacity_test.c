// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each large limit is usable to the full, and one more is refused. */
/* Stages: slow */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/datagram.h"
#include "lib/verbs/keys.h"
#include "lib/verbs/objects.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#define MAX_WR 16384
#define MAX_CQE 1048576
#define MAX_READS 16

/* Each of 65,536 new connections would wait for a late request. */
PAIR_FIXTURE(many, .size = MIB, .qp_flags = RNICPI_QP_PROMPT);
PAIR_FIXTURE(groups, .type = RNICPI_QP_UD, .device = "sim0");
PAIR_FIXTURE(deep, .cq_entries = MAX_WR, .cap = { .max_send_wr = MAX_WR, .max_recv_wr = MAX_WR });
PAIR_FIXTURE(deep_srq, .cq_entries = MAX_WR, .srq_wr = MAX_WR, .cap.max_send_wr = MAX_WR);
PAIR_FIXTURE(deep_cq, .cq_entries = MAX_CQE, .cap.max_recv_wr = MAX_WR);
/* The newest two of a stream would be late, and so not in flight with the rest. */
PAIR_FIXTURE(reads, .size = MAX_READS * 8 * MIB, .qp_flags = RNICPI_QP_PROMPT);

struct crowd {
	void **objects;
	uint32_t count;
};

/* Fills the device to @limit. One more is refused until one goes. */
static struct crowd fill_device(struct endpoint *ep, uint32_t type, uint32_t limit)
{
	const char *device = ep->context->attr.name;
	struct crowd crowd;

	crowd.count = limit - device_usage(device).objects[type];
	crowd.objects = MADE(calloc(crowd.count, sizeof(*crowd.objects)));
	for (uint32_t i = 0; i < crowd.count; i++)
		crowd.objects[i] = MADE(make_object(ep, type));
	CHECK_EQ(limit, device_usage(device).objects[type]);
	CHECK_REFUSED(ENOMEM, make_object(ep, type));
	CHECK_OK(destroy_object(crowd.objects[0], type));
	crowd.objects[0] = MADE(make_object(ep, type));
	return crowd;
}

/* Puts @qp in the place of @ep's own. */
static void use_qp(struct endpoint *ep, struct rnicpi_qp *qp)
{
	ep->qp = qp;
	ep->self.qpn = qp->qpn;
}

/* The @n-th message carries the @n-th word of the buffer. */
static void carry_word(struct endpoint *a, struct endpoint *b, uint32_t n)
{
	transfer(a, b, RNICPI_WR_SEND, .id = n, .offset = 8 * n, .remote_offset = 8 * n,
		 .length = 8);
}

TEST_PAIR(many, all_qps_are_connected_at_once_and_each_carries_a_message)
{
	struct crowd near, far;

	CHECK_OK(rnicpi_destroy_qp(a->qp));
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	near = fill_device(a, RNICPI_OBJECT_QP, 65536);
	far = fill_device(b, RNICPI_OBJECT_QP, 65536);
	for (uint32_t i = 0; i < near.count; i++) {
		use_qp(a, near.objects[i]);
		use_qp(b, far.objects[i]);
		connect_endpoints(a, b);
	}
	for (uint32_t i = 0; i < near.count; i++) {
		use_qp(a, near.objects[i]);
		use_qp(b, far.objects[i]);
		carry_word(a, b, i);
	}
	expect_copied(b, 0, 0, 8 * 65536);
}

/* Through a new QP, since a QP's queues are fixed. */
static void receive_word(struct endpoint *a, struct endpoint *b, uint32_t n)
{
	const struct rnicpi_qp_init init = { b->recv_cq, b->recv_cq, b->srq, .type = RNICPI_QP_RC,
					     .cap = { .max_recv_wr = 1, .max_recv_sge = 1 } };

	use_qp(b, MADE(rnicpi_create_qp(b->pd, &init)));
	connect_endpoints(a, b);
	carry_word(a, b, n);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
}

TEST_PAIR(many, all_cqs_exist_at_once_and_each_takes_a_completion)
{
	struct crowd cqs = fill_device(b, RNICPI_OBJECT_CQ, 65536);

	for (uint32_t i = 0; i < cqs.count; i++) {
		b->recv_cq = cqs.objects[i];
		receive_word(a, b, i);
	}
	expect_copied(b, 0, 0, 8 * cqs.count);
}

TEST_PAIR(many, all_srqs_exist_at_once_and_each_takes_a_message)
{
	struct crowd srqs = fill_device(b, RNICPI_OBJECT_SRQ, 65536);

	for (uint32_t i = 0; i < srqs.count; i++) {
		b->srq = srqs.objects[i];
		receive_word(a, b, i);
	}
	expect_copied(b, 0, 0, 8 * srqs.count);
}

static void write_first_byte(struct endpoint *a, struct endpoint *b, uint32_t rkey)
{
	b->buf[0] = ~a->buf[0];
	transfer(a, b, RNICPI_WR_WRITE, .rkey = rkey, .length = 1);
	CHECK_EQ(a->buf[0], b->buf[0]);
}

TEST_PAIR(many, all_regions_exist_at_once_and_each_takes_a_write)
{
	struct crowd regions = fill_device(b, RNICPI_OBJECT_MR, 262144);

	CHECK_REFUSED(ENOMEM, rnicpi_alloc_mr(b->pd, 1));
	for (uint32_t i = 0; i < regions.count; i++)
		write_first_byte(a, b, ((struct rnicpi_mr *)regions.objects[i])->rkey);
}

TEST_PAIR(many, all_windows_are_bound_at_once_and_each_takes_a_write)
{
	struct crowd windows = fill_device(b, RNICPI_OBJECT_MW, 65536);

	for (uint32_t i = 0; i < windows.count; i++)
		bind_window(b, windows.objects[i], .length = 1);
	for (uint32_t i = 0; i < windows.count; i++)
		write_first_byte(a, b, ((struct rnicpi_mw *)windows.objects[i])->rkey);
}

TEST_PAIR(groups, a_full_count_of_pds_or_handles_is_full_for_every_context)
{
	fill_device(a, RNICPI_OBJECT_PD, 65536);
	CHECK_REFUSED(ENOMEM, make_object(b, RNICPI_OBJECT_PD));
	fill_device(a, RNICPI_OBJECT_AH, 65536);
	CHECK_REFUSED(ENOMEM, make_object(b, RNICPI_OBJECT_AH));
}

TEST_PAIR(groups, all_attachments_exist_at_once_and_each_brings_a_message)
{
	const uint32_t limit = b->context->attr.max_mcast_attach;
	struct rnicpi_ah_attr av = { .port = 1, .dlid = GROUP_LID, .flags = RNICPI_AH_GRH };

	for (uint32_t i = 0; i <= limit; i++) {
		av.dgid = group_gid(i);
		CHECK_ERR(i < limit ? 0 : ENOMEM, rnicpi_attach_mcast(b->qp, &av.dgid, GROUP_LID));
	}
	for (uint32_t i = 0; i < limit; i++) {
		struct rnicpi_ah *ah;

		av.dgid = group_gid(i);
		ah = MADE(rnicpi_create_ah(a->pd, &av));
		post_recv(b, .id = i, .length = RNICPI_GRH_SIZE);
		SEND_DATAGRAM(a, .ah = ah, .qpn = RNICPI_MULTICAST_QPN);
		expect_recv(b, i, RNICPI_WC_SUCCESS);
		CHECK_OK(rnicpi_destroy_ah(ah));
	}
}

static void check_full_depth(struct endpoint *a, struct endpoint *b)
{
	move_to(a, RNICPI_QPS_SQD);
	for (uint32_t i = 0; i < MAX_WR; i++) {
		post_recv(b, .id = i, .offset = 4 * i, .length = 4);
		post(a, RNICPI_WR_SEND, .id = i, .offset = 4 * i, .length = 4);
	}
	CHECK_ERR(ENOMEM, try_post_recv(b, .id = MAX_WR));
	CHECK_ERR(ENOMEM, try_post(a, RNICPI_WR_SEND));
	CHECK_OK(try_modify(a, RNICPI_QPS_RTS, 0));
	for (uint32_t i = 0; i < MAX_WR; i++) {
		expect_send(a, i, RNICPI_WC_SUCCESS);
		expect_recv(b, i, RNICPI_WC_SUCCESS);
	}
	expect_copied(b, 0, 0, 4 * MAX_WR);
}

TEST_PAIR(deep, work_queues_hold_16384_requests)
{
	check_full_depth(a, b);
}

TEST_PAIR(deep_srq, an_srq_holds_16384_receives)
{
	check_full_depth(a, b);
}

/* A receive's slot is free once it completes, so a QP can fill a CQ that is never polled. */
TEST_PAIR(deep_cq, a_cq_holds_1048576_entries_and_one_more_overruns_it)
{
	struct rnicpi_wc wc;

	for (uint32_t i = 0; i < MAX_CQE; i++) {
		post_recv(b, .id = i);
		post(a, RNICPI_WR_SEND, .unsignaled = i % 32 != 31);
		if (i % 32 == 31)
			expect_send(a, 0, RNICPI_WC_SUCCESS);
	}
	CHECK_OK(rnicpi_resize_cq(b->recv_cq, MAX_CQE));
	expect_no_event(b->context);

	post_recv(b, .id = MAX_CQE);
	post(a, RNICPI_WR_SEND);
	expect_event(b->context, RNICPI_EVENT_CQ_ERR, b->recv_cq);
	for (uint32_t i = 0; i < MAX_CQE; i++)
		expect_recv(b, i, RNICPI_WC_SUCCESS);
	CHECK_EQ(-EOVERFLOW, rnicpi_poll_cq(b->recv_cq, 1, &wc));
}

TEST_PAIR(reads, sixteen_are_sent_unanswered_and_the_next_waits)
{
	a->attr.timeout = 0;
	connect_endpoints(a, b);
	move_to(b, RNICPI_QPS_ERR);
	for (int i = 0; i <= MAX_READS; i++)
		post(a, RNICPI_WR_READ, .length = 8);
	WAIT_FOR(counted(a, "tx_packets") >= MAX_READS);
	move_to(a, RNICPI_QPS_ERR);
	CHECK_EQ(MAX_READS, counted(a, "tx_packets"));
}

/* They are so long that all have arrived before the first is answered, as the refusal shows. */
TEST_PAIR(reads, sixteen_are_served_at_once)
{
	const uint32_t length = a->size / MAX_READS;
	struct request list[MAX_READS];

	for (uint32_t i = 0; i < MAX_READS; i++)
		list[i] = (struct request){ RNICPI_WR_READ, .offset = i * length,
					    .remote_offset = i * length, .length = length };
	post_list(a, list, MAX_READS);
	for (int i = 0; i < MAX_READS; i++)
		expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_copied(a, 0, 0, a->size);

	b->attr.max_dest_rd_atomic = MAX_READS - 1;
	connect_endpoints(a, b);
	post_list(a, list, MAX_READS);
	expect_event(b->context, RNICPI_EVENT_QP_REQ_ERR, b->qp);
}

/* A 32-bit program has no room for such a region, so its own has a base just below the line. */
TEST_PAIR(many, transfers_cross_the_4_gib_line_of_a_region)
{
	const uint64_t line = 1ULL << 32, base = sizeof(size_t) > 4 ? 0 : line - 64 * MIB;
	const size_t size = line - base + 64 * MIB, across = line - base - a->size / 2 - 1;
	uint8_t *memory = buffer_alloc(size);
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr_iova(b->pd, memory, size, base, ACCESS_ALL));
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(b->pd, RNICPI_MW_TYPE_2));
	const struct rnicpi_sge piece = { base + across, a->size, mr->lkey };

	CHECK_EQ(size, region_attr(mr).length);
	transfer(a, b, RNICPI_WR_WRITE, .rkey = mr->rkey, .length = a->size,
		 .remote_offset = at_iova(b, base + across));
	expect_pattern(memory + across, a->size, a->self.seed, 0);

	fill_pattern(memory + across, a->size, 1, 0);
	transfer(a, b, RNICPI_WR_READ, .rkey = mr->rkey, .length = a->size,
		 .remote_offset = at_iova(b, base + across));
	expect_pattern(a->buf, a->size, 1, 0);

	refill(a);
	CHECK_OK(post_recv_pieces(b, 0, &piece, 1));
	post(a, RNICPI_WR_SEND, .length = a->size);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_pattern(memory + across, a->size, a->self.seed, 0);

	bind_window(b, mw, .mr = mr, .length = size);
	transfer(a, b, RNICPI_WR_ATOMIC_WRITE, .rkey = mw->rkey, .swap = line,
		 .remote_offset = at_iova(b, base + size - 8));
	CHECK_EQ(line, word_at(memory + size - 8));
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = mr->rkey, .length = 2,
		      .remote_offset = at_iova(b, base + size - 1));
}

TEST_HARNESS_MAIN
