// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The states in which a QP receives and does not send: SQD and SQE. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

PAIR_FIXTURE(rc, .size = PAGE);
PAIR_FIXTURE(uc, .size = PAGE, .type = RNICPI_QP_UC);
PAIR_FIXTURE(ud, .size = PAGE, .type = RNICPI_QP_UD);
PAIR_FIXTURE(long_rc, .size = 6 * MIB);
PAIR_FIXTURE(long_uc, .size = 6 * MIB, .type = RNICPI_QP_UC);

static void drain(struct endpoint *ep)
{
	ep->attr.notify_drained = 1;
	CHECK_OK(try_modify(ep, RNICPI_QPS_SQD, RNICPI_QP_NOTIFY_DRAINED));
}

static void expect_drained(struct endpoint *ep)
{
	expect_event(ep->context, RNICPI_EVENT_SQ_DRAINED, ep->qp);
	CHECK_EQ(RNICPI_QPS_SQD, qp_info(ep->qp).attr.state);
	CHECK(!qp_info(ep->qp).attr.draining);
}

static void resume(struct endpoint *ep)
{
	CHECK_OK(try_modify(ep, RNICPI_QPS_RTS, 0));
}

/* It has started, and cannot finish until b posts a receive. */
static void start_stuck_send(struct endpoint *a)
{
	post(a, RNICPI_WR_SEND, .id = 1);
	WAIT_FOR(counted(a, "rnr_naks_received"));
}

static void check_pause(struct endpoint *a, struct endpoint *b)
{
	post_recv(b, .id = 1, .length = 100);
	drain(a);
	expect_drained(a);
	post(a, RNICPI_WR_SEND, .id = 1);
	expect_working(b, a);
	expect_why(a->qp, "SQD");
	expect_no_wc(a->send_cq);
	expect_no_wc(b->recv_cq);
	resume(a);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	expect_no_event(a->context);
}

TEST_PAIR(rc, in_sqd_new_sends_wait_and_receives_go_on)
{
	check_pause(a, b);
}

TEST_PAIR(uc, in_sqd_new_sends_wait_and_receives_go_on)
{
	check_pause(a, b);
}

TEST_PAIR(ud, in_sqd_new_sends_wait_and_receives_go_on)
{
	check_pause(a, b);
}

TEST_PAIR(rc, a_qp_drains_until_its_started_messages_finish_and_cannot_resume_before)
{
	start_stuck_send(a);
	drain(a);
	post(a, RNICPI_WR_WRITE, .id = 2, .length = 8);
	CHECK(qp_info(a->qp).attr.draining);
	CHECK_ERR(EBUSY, try_modify(a, RNICPI_QPS_RTS, 0));
	CHECK_ERR(EBUSY, try_modify(a, RNICPI_QPS_SQD, RNICPI_QP_TIMEOUT));
	expect_no_event(a->context);

	post_recv(b, .id = 1);
	expect_drained(a);
	CHECK_EQ(1, qp_info(a->qp).sends_posted);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_untouched(b);
	resume(a);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 8);
}

static void check_long_message_finishes(struct endpoint *a, struct endpoint *b)
{
	post_recv(b, .length = b->size);
	post(a, RNICPI_WR_SEND, .length = a->size);
	WAIT_FOR(counted(a, "tx_packets"));
	drain(a);
	expect_drained(a);
	CHECK_EQ(0, qp_info(a->qp).sends_posted);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, b->size);
}

TEST_PAIR(long_rc, a_half_sent_message_finishes_before_the_event)
{
	check_long_message_finishes(a, b);
}

TEST_PAIR(long_uc, a_half_sent_message_finishes_before_the_event)
{
	check_long_message_finishes(a, b);
}

TEST_PAIR(rc, the_event_comes_only_when_asked_for_each_time)
{
	drain(a);
	expect_drained(a);
	resume(a);
	start_stuck_send(a);
	move_to(a, RNICPI_QPS_SQD);
	post_recv(b, .id = 1);
	WAIT_FOR(!qp_info(a->qp).attr.draining);
	resume(a);
	expect_no_event(a->context);
}

TEST_PAIR(rc, a_failure_while_draining_leads_to_err_and_not_to_the_event)
{
	post(a, RNICPI_WR_SEND, .id = 1, .length = 9);
	WAIT_FOR(counted(a, "rnr_naks_received"));
	drain(a);
	post(a, RNICPI_WR_WRITE, .id = 2);
	post_recv(b, .length = 8);
	expect_send(a, 1, RNICPI_WC_REM_INV_REQ_ERR);
	expect_send(a, 2, RNICPI_WC_WR_FLUSH_ERR);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(a->qp).attr.state);
	CHECK(!qp_info(a->qp).attr.draining);
	expect_no_event(a->context);
}

TEST_PAIR(rc, a_draining_qp_can_be_reset_and_used_again)
{
	start_stuck_send(a);
	drain(a);
	connect_endpoints(a, b);
	expect_working(a, b);
	expect_no_event(a->context);
}

TEST_PAIR(rc, attributes_changed_while_drained_govern_the_waiting_requests)
{
	drain(a);
	expect_drained(a);
	post(a, RNICPI_WR_SEND);
	a->attr.rnr_retry = 0;
	CHECK_OK(try_modify(a, RNICPI_QPS_SQD, RNICPI_QP_RNR_RETRY));
	resume(a);
	expect_send(a, 0, RNICPI_WC_RNR_RETRY_EXC_ERR);
	expect_no_event(a->context);
}

static void limit_reads(struct endpoint *ep, uint32_t limit)
{
	ep->attr.max_dest_rd_atomic = limit;
	CHECK_OK(try_modify(ep, RNICPI_QPS_SQD, RNICPI_QP_MAX_DEST_RD_ATOMIC));
}

/* Returns whether b still had data to send after the change. */
static bool forbid_reads_while_serving(struct endpoint *a, struct endpoint *b)
{
	struct request reads[4];
	const size_t bytes = ARRAY_SIZE(reads) * a->size;
	const uint32_t end_psn = (qp_info(b->qp).attr.rq_psn + bytes / b->attr.path_mtu) & 0xffffff;
	bool serving;

	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		reads[i] = (struct request){ RNICPI_WR_READ, .id = i, .length = a->size };
	limit_reads(b, ARRAY_SIZE(reads));
	start_counting(b);
	post_list(a, reads, ARRAY_SIZE(reads));
	WAIT_FOR(qp_info(b->qp).attr.rq_psn == end_psn);
	limit_reads(b, 0);
	serving = counted(b, "tx_bytes") < bytes;
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		expect_send(a, i, RNICPI_WC_SUCCESS);
	return serving;
}

TEST_PAIR(long_rc, a_new_max_dest_rd_atomic_spares_the_reads_being_served_and_governs_the_next)
{
	drain(b);
	expect_drained(b);
	WAIT_FOR(forbid_reads_while_serving(a, b));
	expect_copied(a, 0, 0, a->size);
	expect_no_wc(a->send_cq);

	post(a, RNICPI_WR_READ, .length = 8);
	expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
	expect_why(b->qp, "max_dest_rd_atomic of 0");
}

/* Linux's ib_drain_qp() works this way. */
TEST_PAIR(rc, a_marker_posted_in_err_completes_after_everything_else)
{
	start_stuck_send(a);
	post_recv(a, .id = 1);
	move_to(a, RNICPI_QPS_ERR);
	post(a, RNICPI_WR_WRITE, .id = 2, .unsignaled = true);
	post_recv(a, .id = 2);
	for (int id = 1; id <= 2; id++) {
		expect_send(a, id, RNICPI_WC_WR_FLUSH_ERR);
		expect_recv(a, id, RNICPI_WC_WR_FLUSH_ERR);
	}
}

static void check_send_error(struct endpoint *a, struct endpoint *b)
{
	const struct request sends[] = {
		{ RNICPI_WR_SEND, .id = 1, .length = 1 },
		{ RNICPI_WR_SEND, .id = 2, .length = 2, .lkey = stale_key(a), .unsignaled = true },
		{ RNICPI_WR_SEND, .id = 3, .length = 3, .unsignaled = true },
	};

	post_recv(a, .id = 7, .offset = 1000, .length = 100);
	post_recv(b, .id = 1, .length = 100);
	post_list(a, sends, ARRAY_SIZE(sends));
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, RNICPI_WC_LOC_PROT_ERR);
	expect_send(a, 3, RNICPI_WC_WR_FLUSH_ERR);
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_QPS_SQE, qp_info(a->qp).attr.state);
	expect_why(a->qp, "lkey");

	post(a, RNICPI_WR_SEND, .id = 4);
	expect_send(a, 4, RNICPI_WC_WR_FLUSH_ERR);
	post(b, RNICPI_WR_SEND);
	expect_send(b, 0, RNICPI_WC_SUCCESS);
	expect_recv(a, 7, RNICPI_WC_SUCCESS);
	expect_working(b, a);
	CHECK_EQ(1, counted(a, "tx_packets"));

	resume(a);
	expect_working(a, b);
	CHECK(!qp_info(a->qp).why[0]);
	expect_no_event(a->context);
}

TEST_PAIR(uc, after_a_send_error_sends_flush_receives_go_on_and_rts_recovers)
{
	check_send_error(a, b);
}

TEST_PAIR(ud, after_a_send_error_sends_flush_receives_go_on_and_rts_recovers)
{
	check_send_error(a, b);
}

TEST_PAIR(ud, err_after_sqe_flushes_the_receives)
{
	post_recv(a, .id = 1, .length = 100);
	post(a, RNICPI_WR_SEND, .length = 1, .lkey = stale_key(a));
	expect_send(a, 0, RNICPI_WC_LOC_PROT_ERR);
	expect_no_wc(a->recv_cq);
	move_to(a, RNICPI_QPS_ERR);
	expect_recv(a, 1, RNICPI_WC_WR_FLUSH_ERR);
}

TEST_HARNESS_MAIN
