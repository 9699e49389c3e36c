// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Unreliable connected QPs: nothing is answered, and a broken message is dropped whole. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/keys.h"

#define MTU 1024

PAIR_FIXTURE(uc, .type = RNICPI_QP_UC, .size = 4 * PAGE);
PAIR_FIXTURE(long_uc, .type = RNICPI_QP_UC, .size = 5 * MIB);

static void send_unseen(struct endpoint *a, const struct request *request)
{
	CHECK_OK(post_request(a, request));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
}

/* An empty SEND is the next message that b gets, in its receive 1. */
static void expect_marker(struct endpoint *a, struct endpoint *b)
{
	send_unseen(a, REQUEST(RNICPI_WR_SEND_IMM, .imm = 0x600d));
	CHECK_EQ(0x600d, expect_recv(b, 1, RNICPI_WC_SUCCESS).imm_data);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(b->qp).attr.state);
	expect_no_event(b->context);
}

TEST_PAIR(uc, sends_and_writes_arrive_and_are_not_acknowledged)
{
	const uint32_t lengths[] = { 0, 1, MTU, MTU + 1, 9 * MTU + 3 };

	a->attr.sq_psn = 0xfffff8;
	b->attr.rq_psn = a->attr.sq_psn;
	connect_endpoints(a, b);
	for (uint32_t opcode = RNICPI_WR_WRITE; opcode <= RNICPI_WR_SEND_IMM; opcode++) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			note("opcode %u, %u bytes", opcode, lengths[i]);
			transfer(a, b, opcode, .offset = 5, .remote_offset = 3,
				 .length = lengths[i]);
			transfer(a, b, RNICPI_WR_SEND);
			expect_copied(b, 3, 5, lengths[i]);
			refill(b);
		}
	}
	CHECK_EQ(0, counted(b, "tx_packets"));
}

TEST_PAIR(long_uc, a_message_longer_than_one_kick_arrives_whole)
{
	transfer(a, b, RNICPI_WR_SEND, .length = a->size);
	expect_copied(b, 0, 0, b->size);
}

TEST_PAIR(uc, reads_atomics_and_sends_with_invalidate_are_refused)
{
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_READ, .length = 8));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_FETCH_ADD));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_COMPARE_SWAP));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_ATOMIC_WRITE));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_SEND_INV));

	/* The kernel refuses one too, when the library is made to let it by. */
	a->qp->opcodes |= 1 << RNICPI_WR_READ;
	post(a, RNICPI_WR_READ, .length = 8);
	expect_send(a, 0, RNICPI_WC_LOC_QP_OP_ERR);
	CHECK_EQ(0, counted(a, "tx_packets"));
}

TEST_PAIR(uc, a_lost_packet_drops_its_whole_message_and_the_next_takes_the_receive)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE_IMM };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		for (uint32_t lost = 1; lost <= 4; lost++) {
			note("opcode %u, packet %u lost", opcodes[i], lost);
			post_recv(b, .id = 1, .length = b->size);
			set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, lost);
			send_unseen(a, REQUEST(opcodes[i], .length = 4 * MTU));
			send_unseen(a, REQUEST(RNICPI_WR_SEND, .offset = 7, .length = 5 * MTU));
			CHECK_EQ(5 * MTU, expect_recv(b, 1, RNICPI_WC_SUCCESS).byte_len);
			expect_copied(b, 0, 7, 5 * MTU);
		}
	}
	CHECK_EQ(0, counted(b, "tx_packets"));
}

TEST_PAIR(uc, packets_out_of_order_drop_their_message)
{
	post_recv(b, .id = 1, .length = b->size);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_REORDER_NTH, 2);
	send_unseen(a, REQUEST(RNICPI_WR_SEND, .length = 4 * MTU));
	expect_marker(a, b);
}

TEST_PAIR(uc, with_no_receive_a_message_is_dropped)
{
	send_unseen(a, REQUEST(RNICPI_WR_SEND, .length = 3 * MTU));
	WAIT_FOR(counted(b, "no_receive_drops"));
	WAIT_FOR(counted(b, "rx_packets") == 3);
	post_recv(b, .id = 1, .length = b->size);
	expect_marker(a, b);
	expect_untouched(b);
	CHECK_EQ(0, counted(b, "rnr_naks_sent"));
}

TEST_PAIR(uc, a_write_that_is_not_allowed_is_dropped)
{
	const uint32_t read_only = region_with(b, RNICPI_ACCESS_REMOTE_READ)->rkey;

	post_recv(b, .id = 1);
	send_unseen(a, REQUEST(RNICPI_WR_WRITE, .length = 3 * MTU, .rkey = stale_key(b)));
	send_unseen(a, REQUEST(RNICPI_WR_WRITE_IMM, .length = 8, .rkey = read_only));
	send_unseen(a, REQUEST(RNICPI_WR_WRITE, .length = a->size, .remote_offset = 1));
	expect_marker(a, b);

	b->attr.access = 0;
	CHECK_OK(try_modify(b, RNICPI_QPS_RTS, RNICPI_QP_ACCESS));
	post_recv(b, .id = 1);
	send_unseen(a, REQUEST(RNICPI_WR_WRITE, .length = 8));
	expect_marker(a, b);
	expect_untouched(b);
}

TEST_PAIR(uc, a_send_longer_than_its_receive_fails_the_receiver_alone)
{
	post_recv(b, .id = 1, .length = 2 * MTU);
	post_recv(b, .id = 2, .length = b->size);
	send_unseen(a, REQUEST(RNICPI_WR_SEND, .length = 2 * MTU + 1));
	expect_recv(b, 1, RNICPI_WC_LOC_LEN_ERR);
	expect_recv(b, 2, RNICPI_WC_WR_FLUSH_ERR);
	expect_pattern(b->buf + 2 * MTU, MTU, b->self.seed, 2 * MTU);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(a->qp).attr.state);
}

TEST_PAIR(uc, a_sender_sees_success_though_its_peer_is_gone)
{
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	send_unseen(a, REQUEST(RNICPI_WR_SEND, .length = 8));
	WAIT_FOR(counted(b, "no_qp_drops") == 1);
}

/* The two QPs name each other, so that their types are all that is wrong. */
static void expect_dropped(struct endpoint *a, struct endpoint *b, uint32_t from_type,
			   uint32_t to_type)
{
	struct endpoint from, to;

	endpoint_open(&from, &(struct endpoint_opts){ .share = a, .type = from_type });
	endpoint_open(&to, &(struct endpoint_opts){ .share = b, .type = to_type });
	/* Nothing is sent again, and a packet with no Q_Key would not be refused for that. */
	from.attr.timeout = 0;
	to.attr.qkey = 0;
	connect_endpoints(&from, &to);
	post_recv(&to, .id = 1, .length = to.size);
	post(&from, RNICPI_WR_SEND, .length = 64);
	WAIT_FOR(counted(&to, "no_qp_drops") == 1);

	CHECK_EQ(RNICPI_QPS_RTS, qp_info(to.qp).attr.state);
	move_to(&to, RNICPI_QPS_ERR);
	expect_recv(&to, 1, RNICPI_WC_WR_FLUSH_ERR);
	expect_untouched(&to);
	CHECK_EQ(0, counted(&to, "tx_packets"));
	endpoint_close(&from);
	endpoint_close(&to);
}

TEST_PAIR(uc, an_rc_packet_for_a_uc_qp_is_dropped_and_counted)
{
	expect_dropped(a, b, RNICPI_QP_RC, RNICPI_QP_UC);
}

TEST_PAIR(uc, a_uc_packet_for_an_rc_qp_is_dropped_and_counted)
{
	expect_dropped(a, b, RNICPI_QP_UC, RNICPI_QP_RC);
}

TEST_PAIR(uc, a_connected_packet_for_a_ud_qp_is_dropped_and_counted)
{
	expect_dropped(a, b, RNICPI_QP_RC, RNICPI_QP_UD);
	expect_dropped(a, b, RNICPI_QP_UC, RNICPI_QP_UD);
}

TEST_PAIR(uc, the_first_packet_in_rtr_establishes_communication)
{
	move_to(b, RNICPI_QPS_RESET);
	move_to(b, RNICPI_QPS_RTR);
	expect_working(a, b);
	expect_event(b->context, RNICPI_EVENT_COMM_EST, b->qp);
	expect_working(a, b);
	expect_no_event(b->context);
}

TEST_PAIR(uc, windows_and_fast_registration_work)
{
	const uint32_t keys[] = { bound_window(b, RNICPI_MW_TYPE_1)->rkey,
				  bound_window(b, RNICPI_MW_TYPE_2)->rkey, fast_region(b)->rkey };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		transfer(a, b, RNICPI_WR_WRITE_IMM, .length = 100, .rkey = keys[i]);
		expect_copied(b, 0, 0, 100);
		refill(b);
	}
	transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = keys[1]);
	post_recv(b, .id = 1);
	send_unseen(a, REQUEST(RNICPI_WR_WRITE, .length = 100, .rkey = keys[1]));
	expect_marker(a, b);
	expect_untouched(b);
}

TEST_HARNESS_MAIN
