// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Datagram QPs: what arrives, what is dropped, Q_Keys, the GRH and address handles. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <arpa/inet.h>

#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define MTU 4096
#define GRH RNICPI_GRH_SIZE
#define CONTROLLED_QKEY 0x80010000

PAIR_FIXTURE(ud, .type = RNICPI_QP_UD, .size = 4 * PAGE);

/* One datagram was counted as dropped, and b's receive 1 is still there for the next. */
static void expect_dropped(struct endpoint *a, struct endpoint *b, const char *counter_name)
{
	WAIT_FOR(counted(b, counter_name));
	expect_untouched(b);
	SEND_DATAGRAM(a, .length = 3);
	CHECK_EQ(GRH + 3, expect_recv(b, 1, RNICPI_WC_SUCCESS).byte_len);
	CHECK_EQ(1, counted(b, counter_name));
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(b->qp).attr.state);
	expect_no_event(b->context);
	refill(b);
	start_counting(b);
}

TEST_PAIR(ud, data_starts_at_byte_40_and_without_a_grh_those_are_left_alone)
{
	const uint32_t lengths[] = { 0, 1, 255, MTU - 1, MTU };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct rnicpi_wc wc;

		post_recv(b, .length = GRH + lengths[i]);
		SEND_DATAGRAM(a, .length = lengths[i]);
		wc = expect_recv(b, 0, RNICPI_WC_SUCCESS);
		CHECK_EQ(GRH + lengths[i], wc.byte_len);
		CHECK_EQ(0, wc.flags);
		expect_copied(b, GRH, 0, lengths[i]);
	}
}

TEST_PAIR(ud, a_completion_says_enough_to_answer_the_sender)
{
	struct rnicpi_ah_attr back = { 0 };
	struct rnicpi_wc wc;

	a->attr.av.sl = 5;
	connect_endpoints(a, b);
	post_recv(b, .length = GRH + 8);
	post(a, RNICPI_WR_SEND_IMM, .length = 8, .imm = htonl(0x01020304),
	     .flags = RNICPI_SEND_INLINE);
	CHECK_EQ(RNICPI_WC_SEND, expect_send(a, 0, RNICPI_WC_SUCCESS).opcode);
	wc = expect_recv(b, 0, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_WC_WITH_IMM, wc.flags);
	CHECK_EQ(0x01020304, ntohl(wc.imm_data));
	CHECK_EQ(5, wc.sl);
	expect_copied(b, GRH, 0, 8);

	back.port = wc.port;
	back.dlid = wc.slid;
	back.src_path_bits = wc.dlid_path_bits;
	post_recv(a, .length = GRH);
	SEND_DATAGRAM(b, .ah = MADE(rnicpi_create_ah(b->pd, &back)), .qpn = wc.src_qpn);
	CHECK_EQ(b->self.lid, expect_recv(a, 0, RNICPI_WC_SUCCESS).slid);
	CHECK_EQ(a->self.qpn, wc.src_qpn);
}

static void use_global_route(struct endpoint *a, struct endpoint *b)
{
	a->attr.av.flags = RNICPI_AH_GRH;
	a->attr.av.traffic_class = 0xa5;
	a->attr.av.flow_label = 0xfedcb;
	a->attr.av.hop_limit = 9;
	connect_endpoints(a, b);
}

TEST_PAIR(ud, a_grh_is_placed_in_the_first_40_bytes_across_any_pieces)
{
	const struct rnicpi_sge pieces[] = { sge_at(b, 0, 7), sge_at(b, 7, 40), sge_at(b, 47, 99) };
	const uint32_t bth = 12, deth = 8, padded_payload = 104, icrc = 4;
	const struct grh *grh = (struct grh *)b->buf;
	struct rnicpi_wc wc;

	use_global_route(a, b);
	CHECK_OK(post_recv_pieces(b, 0, pieces, ARRAY_SIZE(pieces)));
	SEND_DATAGRAM(a, .length = 101);
	wc = expect_recv(b, 0, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_WC_GRH, wc.flags);
	CHECK_EQ(GRH + 101, wc.byte_len);
	CHECK_EQ(0x6a5fedcb, ntohl(grh->version_class_flow));
	CHECK_EQ(bth + deth + padded_payload + icrc, ntohs(grh->payload_length));
	CHECK_EQ(0x1b, grh->next_header);
	CHECK_EQ(9, grh->hop_limit);
	CHECK(!memcmp(&grh->sgid, &a->self.gid, sizeof(grh->sgid)));
	CHECK(!memcmp(&grh->dgid, &b->self.gid, sizeof(grh->dgid)));
	expect_pattern(b->buf + GRH, 101, a->self.seed, 0);
}

TEST_PAIR(ud, a_grh_for_another_gid_is_dropped)
{
	struct rnicpi_ah_attr av;

	use_global_route(a, b);
	av = a->attr.av;
	av.dgid.raw[8] ^= 0x40;
	post_recv(b, .id = 1, .length = 100);
	SEND_DATAGRAM(a, .ah = MADE(rnicpi_create_ah(a->pd, &av)));
	expect_dropped(a, b, "other_drops");
}

TEST_PAIR(ud, only_sends_can_be_posted)
{
	for (uint32_t opcode = 0; opcode <= RNICPI_WR_REG_MR; opcode++) {
		note("opcode %u", opcode);
		if (opcode != RNICPI_WR_SEND && opcode != RNICPI_WR_SEND_IMM)
			CHECK_ERR(EINVAL, try_post(a, opcode, .length = 8));
	}
	expect_working(a, b);
	CHECK_EQ(1, counted(a, "tx_packets"));
}

TEST_PAIR(ud, with_no_receive_a_datagram_is_dropped)
{
	SEND_DATAGRAM(a, .length = 8);
	WAIT_FOR(counted(b, "no_receive_drops"));
	post_recv(b, .id = 1, .length = 100);
	expect_dropped(a, b, "no_receive_drops");
}

TEST_PAIR(ud, a_datagram_for_an_unknown_qp_is_dropped)
{
	post_recv(b, .id = 1, .length = 100);
	SEND_DATAGRAM(a, .qpn = b->self.qpn ^ 0x800000);
	expect_dropped(a, b, "no_qp_drops");
}

TEST_PAIR(ud, a_datagram_for_a_connected_qp_is_dropped)
{
	for (uint32_t type = RNICPI_QP_RC; type <= RNICPI_QP_UC; type++) {
		struct endpoint other;

		endpoint_open(&other, &(struct endpoint_opts){ .share = b, .type = type });
		endpoint_aim(&other, &a->self);
		move_to(&other, RNICPI_QPS_RTS);
		post_recv(&other, .length = 100);
		SEND_DATAGRAM(a, .qpn = other.self.qpn, .length = 8);
		expect_working(a, b);
		expect_no_wc(other.recv_cq);
		expect_untouched(&other);
		CHECK_EQ(RNICPI_QPS_RTS, qp_info(other.qp).attr.state);
		endpoint_close(&other);
	}
}

TEST_PAIR(ud, a_qp_receives_from_rtr_on_and_raises_no_event_for_it)
{
	move_to(b, RNICPI_QPS_RESET);
	move_to(b, RNICPI_QPS_INIT);
	post_recv(b, .length = 100);
	SEND_DATAGRAM(a, .length = 1);
	WAIT_FOR(counted(b, "no_qp_drops") + counted(b, "other_drops"));
	move_to(b, RNICPI_QPS_RTR);
	SEND_DATAGRAM(a, .length = 2);
	CHECK_EQ(GRH + 2, expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
	expect_no_event(b->context);
}

TEST_PAIR(ud, a_datagram_too_big_for_the_receive_leaves_it_and_the_qp_alone)
{
	post_recv(b, .id = 1, .length = GRH + 99);
	SEND_DATAGRAM(a, .length = 100);
	expect_dropped(a, b, "other_drops");
}

TEST_PAIR(ud, a_message_above_the_mtu_is_a_length_error_and_is_not_sent)
{
	post_recv(b, .length = b->size);
	post(a, RNICPI_WR_SEND, .length = MTU + 1);
	expect_send(a, 0, RNICPI_WC_LOC_LEN_ERR);
	CHECK_EQ(RNICPI_QPS_SQE, qp_info(a->qp).attr.state);
	CHECK_EQ(0, counted(a, "tx_packets"));
}

TEST_PAIR(ud, a_receive_with_a_bad_lkey_fails_the_receiver_alone)
{
	post_recv(b, .id = 1, .length = 100, .lkey = stale_key(b));
	post_recv(b, .id = 2, .length = 100);
	SEND_DATAGRAM(a, .length = 8);
	expect_recv(b, 1, RNICPI_WC_LOC_PROT_ERR);
	expect_recv(b, 2, RNICPI_WC_WR_FLUSH_ERR);
	expect_untouched(b);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(a->qp).attr.state);
}

TEST_PAIR(ud, a_lost_datagram_stays_lost_and_a_doubled_one_arrives_twice)
{
	for (int id = 0; id < 3; id++)
		post_recv(b, .id = id, .length = 100);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	SEND_DATAGRAM(a, .length = 1);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DUPLICATE_NTH, 1);
	SEND_DATAGRAM(a, .length = 2);
	SEND_DATAGRAM(a, .length = 3);
	CHECK_EQ(GRH + 2, expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
	CHECK_EQ(GRH + 2, expect_recv(b, 1, RNICPI_WC_SUCCESS).byte_len);
	CHECK_EQ(GRH + 3, expect_recv(b, 2, RNICPI_WC_SUCCESS).byte_len);
}

TEST_PAIR(ud, the_buffer_is_free_once_a_send_completes_though_the_link_holds_the_packet)
{
	post_recv(b, .length = GRH + MTU);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_REORDER_NTH, 1);
	SEND_DATAGRAM(a, .length = MTU);
	memset(a->buf, 0, MTU);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, GRH, 0, MTU);
}

TEST_PAIR(ud, a_wrong_qkey_is_dropped_and_counted)
{
	post_recv(b, .id = 1, .length = 100);
	SEND_DATAGRAM(a, .qkey = TEST_QKEY + 1);
	expect_dropped(a, b, "bad_qkey_drops");
}

static int set_qkey(struct endpoint *ep, uint32_t qkey)
{
	ep->attr.qkey = qkey;
	return try_modify(ep, RNICPI_QPS_RTS, RNICPI_QP_QKEY);
}

TEST_PAIR(ud, a_qkey_with_the_top_bit_set_stands_for_the_senders_own)
{
	post_recv(b, .length = 100);
	SEND_DATAGRAM(a, .qkey = CONTROLLED_QKEY);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);

	/* So naming a controlled Q_Key does not reach the QP that has it. */
	CHECK_OK(set_qkey(b, CONTROLLED_QKEY));
	post_recv(b, .id = 1, .length = 100);
	SEND_DATAGRAM(a, .qkey = CONTROLLED_QKEY);
	CHECK_OK(set_qkey(a, CONTROLLED_QKEY));
	expect_dropped(a, b, "bad_qkey_drops");
}

TEST_PAIR(ud, an_ordinary_user_cannot_have_a_controlled_qkey)
{
	become_user(ORDINARY_UID);
	CHECK_ERR(EPERM, set_qkey(a, CONTROLLED_QKEY));
	CHECK_EQ(TEST_QKEY, qp_info(a->qp).attr.qkey);
	CHECK_OK(set_qkey(a, 0x7fffffff));
}

TEST_PAIR(ud, a_bad_address_makes_no_handle)
{
	const uint32_t lid = b->self.lid;
	const struct rnicpi_ah_attr bad[] = {
		{ .port = 0, .dlid = lid },
		{ .port = 2, .dlid = lid },
		{ .port = 1, .dlid = 0x10000 },
		{ .port = 1, .dlid = lid, .sl = 16 },
		{ .port = 1, .dlid = lid, .src_path_bits = 0x80 },
		{ .port = 1, .dlid = lid, .flags = RNICPI_AH_GRH, .flow_label = 1 << 20 },
		{ .port = 1, .dlid = lid, .flags = RNICPI_AH_GRH, .sgid_index = 1 },
		{ .port = 1, .dlid = lid, .flags = RNICPI_AH_GRH, .sgid_index = 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		note("address %zu", i);
		CHECK_REFUSED(EINVAL, rnicpi_create_ah(a->pd, &bad[i]));
	}
}

TEST_PAIR(ud, a_handle_serves_only_its_pd_and_keeps_it_in_use)
{
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(a->context));

	a->ah = NULL;
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_SEND));
	a->ah = MADE(rnicpi_create_ah(pd, &a->attr.av));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_SEND));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(pd));
	CHECK_OK(rnicpi_destroy_ah(a->ah));
	CHECK_OK(rnicpi_dealloc_pd(pd));
}

TEST_PAIR(ud, a_posted_send_outlives_its_handle)
{
	post_recv(b, .length = 100);
	move_to(a, RNICPI_QPS_SQD);
	post(a, RNICPI_WR_SEND);
	CHECK_OK(rnicpi_destroy_ah(a->ah));
	CHECK_OK(try_modify(a, RNICPI_QPS_RTS, 0));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
}

/* The library copies the handle's address into the ring, so the kernel must check it there. */
TEST_PAIR(ud, a_corrupt_address_in_the_ring_is_an_operation_error)
{
	a->ah->attr.port = 200;
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_LOC_QP_OP_ERR);
	CHECK_EQ(0, counted(a, "tx_packets"));
}

TEST_HARNESS_MAIN
