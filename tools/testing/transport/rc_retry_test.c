// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* When RC waits, resends and gives up, and what it keeps in order. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#define WAIT_FOR_EVER 0
#define RNR_TIMER_10_MS 20

FIXTURE(retry)
{
	struct pair pair;
};

/* With no poller, a post has sent all that it may by the time that it returns. */
FIXTURE_SETUP(retry)
{
	pair_open(&self->pair, NULL);
	set_poll_us(0);
}

FIXTURE_TEARDOWN(retry)
{
	pair_close(&self->pair);
}

static uint64_t timeout_ns(unsigned int timeout)
{
	return 4096ULL << timeout;
}

static void set_timeout(struct endpoint *a, struct endpoint *b, unsigned int timeout)
{
	a->attr.timeout = timeout;
	connect_endpoints(a, b);
}

static void drop_request(uint32_t nth)
{
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, nth);
}

static void drop_response(uint32_t nth)
{
	set_fault("sim0", RNICPI_SIM_RX, RNICPI_SIM_ATTR_DROP_NTH, nth);
}

TEST_PAIR(retry, with_no_receive_the_sender_waits_as_asked_and_then_gives_up)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_SEND_IMM, RNICPI_WR_WRITE_IMM };

	a->attr.min_rnr_timer = 1;
	b->attr.min_rnr_timer = RNR_TIMER_10_MS;
	for (uint32_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		uint32_t retries = 3 * i;
		uint64_t start;

		a->attr.rnr_retry = retries;
		connect_endpoints(a, b);
		start_counting(a);
		start_counting(b);
		start = now_ns();
		post(a, opcodes[i], .length = 64);
		expect_send(a, 0, RNICPI_WC_RNR_RETRY_EXC_ERR);
		ASSERT_GE(now_ns() - start, retries * 10240000ULL);
		CHECK_EQ(retries + 1, counted(b, "rnr_naks_sent"));
		CHECK_EQ(retries + 1, counted(a, "rnr_naks_received"));
		CHECK_EQ(RNICPI_QPS_ERR, qp_info(a->qp).attr.state);
		CHECK_EQ(RNICPI_QPS_RTS, qp_info(b->qp).attr.state);
	}
}

TEST_PAIR(retry, rnr_retry_7_is_for_ever_and_uses_up_no_other_retry)
{
	char words[64];

	a->attr.retry_cnt = 0;
	connect_endpoints(a, b);
	post(a, RNICPI_WR_SEND, .length = 3000);
	WAIT_FOR(counted(a, "rnr_naks_received") > 2 * RNR_FOR_EVER);
	snprintf(words, sizeof(words), "no receive posted at sim1 QP %u", b->self.qpn);
	expect_why(a->qp, words);

	post_recv(b, .length = 3000);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 3000);
	ASSERT_STREQ("", qp_info(a->qp).why);
}

TEST_PAIR(retry, a_long_write_with_immediate_resumes_once_it_has_a_receive)
{
	post(a, RNICPI_WR_WRITE_IMM, .id = 1, .length = 5000);
	post(a, RNICPI_WR_READ, .id = 2, .offset = 2 * PAGE, .length = 5000);
	WAIT_FOR(counted(a, "rnr_naks_received") > 1);
	post_recv(b, .id = 3);
	CHECK_EQ(5000, expect_recv(b, 3, RNICPI_WC_SUCCESS).byte_len);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 5000);
	expect_pattern(a->buf + 2 * PAGE, 5000, a->self.seed, 0);
}

TEST_PAIR(retry, min_rnr_timer_0_is_the_longest_wait)
{
	uint64_t start = now_ns();

	a->attr.rnr_retry = 1;
	b->attr.min_rnr_timer = 0;
	connect_endpoints(a, b);
	post(a, RNICPI_WR_SEND);
	/* A later post must not cut the wait short. */
	post(a, RNICPI_WR_SEND, .id = 1);
	expect_send(a, 0, RNICPI_WC_RNR_RETRY_EXC_ERR);
	ASSERT_GE(now_ns() - start, 655360000ULL);
}

static void expect_retries_to_run_out(struct endpoint *a, uint32_t retries)
{
	uint64_t start;

	a->attr.timeout = 11;
	a->attr.retry_cnt = retries;
	move_to(a, RNICPI_QPS_RESET);
	move_to(a, RNICPI_QPS_RTS);
	start_counting(a);
	start = now_ns();
	post(a, RNICPI_WR_WRITE, .length = 64);
	expect_send(a, 0, RNICPI_WC_RETRY_EXC_ERR);
	CHECK(now_ns() - start >= (retries + 1) * timeout_ns(a->attr.timeout));
	CHECK_EQ(retries + 1, counted(a, "tx_packets"));
	CHECK_EQ(retries + 1, counted(a, "timeouts"));
	CHECK_EQ(retries, counted(a, "retransmits"));
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(a->qp).attr.state);
}

TEST_PAIR(retry, retries_run_out_when_the_peer_is_in_err)
{
	move_to(b, RNICPI_QPS_ERR);
	expect_retries_to_run_out(a, 0);
	expect_retries_to_run_out(a, 7);
	expect_why(a->qp, "peer QP is in ERR");
}

TEST_PAIR(retry, retries_run_out_when_the_peer_is_destroyed)
{
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	expect_retries_to_run_out(a, 2);
	CHECK_EQ(3, counted(b, "no_qp_drops"));
}

TEST_PAIR(retry, retries_run_out_when_no_port_has_the_lid)
{
	a->attr.av.dlid = 0xbfff;
	expect_retries_to_run_out(a, 2);
	CHECK_EQ(0, counted(b, "rx_packets"));
}

TEST_PAIR(retry, timeout_0_waits_for_ever)
{
	struct pair clock;

	a->attr.retry_cnt = 0;
	set_timeout(a, b, WAIT_FOR_EVER);
	move_to(b, RNICPI_QPS_ERR);
	post(a, RNICPI_WR_WRITE);
	WAIT_FOR(counted(a, "tx_packets"));

	/* Another QP's whole budget passes meanwhile. */
	pair_open(&clock, NULL);
	move_to(&clock.b, RNICPI_QPS_ERR);
	expect_retries_to_run_out(&clock.a, 7);
	pair_close(&clock);

	expect_no_wc(a->send_cq);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(a->qp).attr.state);
}

TEST_PAIR(retry, a_peer_that_reaches_rtr_late_is_waited_for)
{
	set_timeout(a, b, 17);
	move_to(b, RNICPI_QPS_RESET);
	move_to(b, RNICPI_QPS_INIT);
	post_recv(b, .length = 64);
	post(a, RNICPI_WR_SEND, .length = 64);
	expect_why(a->qp, "peer QP is in INIT");
	move_to(b, RNICPI_QPS_RTR);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(retry, progress_restores_the_retry_budget)
{
	a->attr.retry_cnt = 1;
	set_timeout(a, b, 12);
	for (int i = 0; i < 4; i++) {
		drop_request(1);
		transfer(a, b, RNICPI_WR_WRITE, .length = 64);
	}
	CHECK_EQ(4, counted(a, "timeouts"));
}

TEST_PAIR(retry, a_resend_checks_its_lkey_again)
{
	struct rnicpi_mr *mr = region_with(a, 0);

	post(a, RNICPI_WR_SEND, .length = 64, .lkey = mr->lkey);
	WAIT_FOR(counted(a, "rnr_naks_received"));
	CHECK_OK(rnicpi_dereg_mr(mr));
	expect_send(a, 0, RNICPI_WC_LOC_PROT_ERR);
}

TEST_PAIR(retry, a_gap_gets_one_sequence_nak_which_brings_the_resend)
{
	uint32_t length = 6 * a->attr.path_mtu;

	set_timeout(a, b, WAIT_FOR_EVER);
	for (uint32_t gaps = 1; gaps <= 2; gaps++) {
		drop_request(2);
		transfer(a, b, RNICPI_WR_SEND, .length = length);
		CHECK_EQ(gaps, counted(b, "seq_naks_sent"));
		CHECK_EQ(gaps, counted(a, "seq_naks_received"));
	}
	expect_copied(b, 0, 0, length);
}

TEST_PAIR(retry, after_a_sequence_nak_the_responder_is_silent)
{
	a->attr.sq_psn += 100;
	set_timeout(a, b, 8);
	post(a, RNICPI_WR_WRITE, .length = 3000);
	expect_send(a, 0, RNICPI_WC_RETRY_EXC_ERR);
	CHECK_EQ(1, counted(b, "seq_naks_sent"));
	CHECK_EQ(1, counted(b, "tx_packets"));
	expect_untouched(b);
}

TEST_PAIR(retry, a_duplicate_send_is_acknowledged_and_not_delivered)
{
	set_timeout(a, b, 12);
	post_recv(b, .id = 1, .length = 64);
	post_recv(b, .id = 2, .offset = 64, .length = 64);
	drop_response(1);
	post(a, RNICPI_WR_SEND, .length = 64);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK(counted(b, "duplicate_requests"));
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	expect_no_wc(b->recv_cq);
	expect_copied(b, 0, 0, 64);
}

/*
 * Has the request run with its response lost, changes its target to @value, and
 * waits for the resend to complete it. Starts again if the resend came too soon.
 */
static void change_target_before_resend(struct endpoint *a, struct endpoint *b,
					const struct request *request, uint64_t value)
{
	bool in_time;

	set_timeout(a, b, 14);
	do {
		set_word(b->buf, 100);
		start_counting(a);
		drop_response(1);
		CHECK_OK(post_request(a, request));
		WAIT_FOR(counted(a, "link_dropped"));
		set_word(b->buf, value);
		in_time = !counted(a, "timeouts");
		expect_send(a, 0, RNICPI_WC_SUCCESS);
	} while (!in_time);
}

TEST_PAIR(retry, a_duplicate_write_is_not_executed_again)
{
	change_target_before_resend(a, b, REQUEST(RNICPI_WR_WRITE, .length = 8), 200);
	CHECK_EQ(200, word_at(b->buf));
}

TEST_PAIR(retry, a_duplicate_atomic_gets_the_saved_result)
{
	change_target_before_resend(a, b, REQUEST(RNICPI_WR_FETCH_ADD, .compare_add = 1), 200);
	CHECK_EQ(100, word_at(a->buf));
	CHECK_EQ(200, word_at(b->buf));
}

TEST_PAIR(retry, a_duplicate_read_reads_again)
{
	change_target_before_resend(a, b, REQUEST(RNICPI_WR_READ, .length = 8), 200);
	CHECK_EQ(200, word_at(a->buf));
}

TEST_PAIR(retry, a_duplicate_read_checks_its_rkey_again)
{
	struct rnicpi_mr *mr = region_with(b, ACCESS_ALL);

	set_timeout(a, b, WAIT_FOR_EVER);
	drop_response(1);
	post(a, RNICPI_WR_READ, .id = 1, .length = 8, .rkey = mr->rkey);
	WAIT_FOR(counted(a, "link_dropped"));
	CHECK_OK(rnicpi_dereg_mr(mr));
	post(a, RNICPI_WR_WRITE, .id = 2);
	expect_send(a, 1, RNICPI_WC_REM_ACCESS_ERR);
	expect_untouched(a);
}

TEST_PAIR(retry, an_ack_covers_earlier_requests)
{
	set_timeout(a, b, WAIT_FOR_EVER);
	drop_response(1);
	post(a, RNICPI_WR_WRITE, .id = 1, .length = 8);
	WAIT_FOR(counted(a, "link_dropped"));
	expect_no_wc(a->send_cq);
	post(a, RNICPI_WR_WRITE, .id = 2, .length = 8);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	CHECK_EQ(0, counted(a, "retransmits"));
}

TEST_PAIR(retry, an_ack_that_skips_a_read_or_atomic_has_it_retried)
{
	const uint32_t opcodes[] = { RNICPI_WR_READ, RNICPI_WR_FETCH_ADD };

	set_timeout(a, b, WAIT_FOR_EVER);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		start_counting(a);
		refill(a);
		drop_response(1);
		post(a, opcodes[i], .id = 1, .length = 8);
		post(a, RNICPI_WR_WRITE, .id = 2);
		expect_send(a, 1, RNICPI_WC_SUCCESS);
		expect_copied(a, 0, 0, 8);
		expect_send(a, 2, RNICPI_WC_SUCCESS);
		CHECK(counted(a, "retransmits"));
	}
}

TEST_PAIR(retry, at_most_max_rd_atomic_requests_are_sent_unanswered)
{
	a->attr.max_rd_atomic = 3;
	set_timeout(a, b, WAIT_FOR_EVER);
	move_to(b, RNICPI_QPS_ERR);
	for (int i = 0; i < 8; i++)
		post(a, i % 2 ? RNICPI_WR_READ : RNICPI_WR_FETCH_ADD, .length = 8);
	WAIT_FOR(counted(a, "tx_packets") >= 3);
	move_to(a, RNICPI_QPS_ERR);
	CHECK_EQ(3, counted(a, "tx_packets"));
}

TEST_PAIR(retry, reads_beyond_max_rd_atomic_wait_their_turn)
{
	struct request reads[32];

	a->attr.max_rd_atomic = 1;
	b->attr.max_dest_rd_atomic = 1;
	connect_endpoints(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		reads[i] = (struct request){ RNICPI_WR_READ, .id = i, .offset = i * 2000,
					     .remote_offset = i * 2000, .length = 2000 };
	post_list(a, reads, ARRAY_SIZE(reads));
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		expect_send(a, i, RNICPI_WC_SUCCESS);
	expect_copied(a, 0, 0, ARRAY_SIZE(reads) * 2000);
}

TEST_PAIR(retry, with_max_rd_atomic_0_a_read_waits_and_says_why)
{
	a->attr.max_rd_atomic = 0;
	connect_endpoints(a, b);
	post(a, RNICPI_WR_READ, .length = 8);
	expect_why(a->qp, "max_rd_atomic");
	CHECK_EQ(0, counted(a, "tx_packets"));
}

TEST_PAIR(retry, with_max_dest_rd_atomic_0_a_read_or_atomic_is_invalid)
{
	b->attr.max_dest_rd_atomic = 0;
	for (int i = 0; i < 2; i++) {
		connect_endpoints(a, b);
		post(a, i ? RNICPI_WR_READ : RNICPI_WR_FETCH_ADD, .length = 8);
		expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
		expect_event(b->context, RNICPI_EVENT_QP_REQ_ERR, b->qp);
	}
}

TEST_PAIR(retry, a_fenced_request_is_not_sent_while_a_read_or_atomic_is_unanswered)
{
	for (int i = 0; i < 2; i++) {
		set_timeout(a, b, WAIT_FOR_EVER);
		move_to(b, RNICPI_QPS_ERR);
		start_counting(a);
		post(a, RNICPI_WR_WRITE);
		post(a, i ? RNICPI_WR_READ : RNICPI_WR_FETCH_ADD, .flags = RNICPI_SEND_FENCE);
		post(a, RNICPI_WR_WRITE);
		post(a, RNICPI_WR_WRITE, .flags = RNICPI_SEND_FENCE);
		WAIT_FOR(counted(a, "tx_packets") >= 3);
		move_to(a, RNICPI_QPS_ERR);
		CHECK_EQ(3, counted(a, "tx_packets"));
	}
}

/* READs this long are answered in several passes. */
PAIR_FIXTURE(long_read, .size = 4 * MIB);

TEST_PAIR(long_read, more_reads_than_the_responder_serves_are_invalid)
{
	struct request reads[4];
	struct rnicpi_wc wc;

	b->attr.max_dest_rd_atomic = 1;
	connect_endpoints(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		reads[i] = (struct request){ RNICPI_WR_READ, .id = i, .length = a->size };
	post_list(a, reads, ARRAY_SIZE(reads));
	do {
		wc = next_wc(a->send_cq);
	} while (wc.status == RNICPI_WC_SUCCESS && wc.wr_id + 1 < ARRAY_SIZE(reads));
	CHECK_EQ(RNICPI_WC_REM_INV_REQ_ERR, wc.status);
	expect_event(b->context, RNICPI_EVENT_QP_REQ_ERR, b->qp);
}

TEST_PAIR(long_read, a_fenced_write_sends_what_the_read_fetched_and_spoils_none_of_it)
{
	const size_t last = a->size - 128;
	const struct request requests[] = {
		{ RNICPI_WR_READ, .id = 1, .length = a->size },
		{ RNICPI_WR_WRITE, .id = 2, .offset = last + 64, .remote_offset = last,
		  .length = 64, .flags = RNICPI_SEND_FENCE },
	};

	post_list(a, requests, ARRAY_SIZE(requests));
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	expect_copied(a, 0, 0, a->size);
	expect_pattern(b->buf + last, 64, b->self.seed, last + 64);
}

#define ORDER_ROUNDS 100

PAIR_FIXTURE(order, .size = 256 * KIB);

/* From the end, where a copy that is still running would not yet have been. */
static void expect_filled(const struct endpoint *ep, uint8_t value)
{
	for (size_t back = 2; back <= ep->size; back += back < 64 ? 1 : 509)
		CHECK_EQ(value, __atomic_load_n(&ep->buf[ep->size - back], __ATOMIC_RELAXED));
}

static void spin_until(bool (*arrived)(struct endpoint *, uint8_t), struct endpoint *ep)
{
	for (int round = 1; round <= ORDER_ROUNDS; round++) {
		post_recv(ep, .id = round);
		post(ep, RNICPI_WR_SEND);
		while (!arrived(ep, round))
			;
		expect_filled(ep, round);
		expect_send(ep, 0, RNICPI_WC_SUCCESS);
	}
}

static bool receive_completed(struct endpoint *ep, MAYBE_UNUSED uint8_t round)
{
	struct rnicpi_wc wc;

	return poll_one(ep->recv_cq, &wc);
}

static bool last_byte_changed(struct endpoint *ep, uint8_t round)
{
	receive_completed(ep, round);
	return __atomic_load_n(&ep->buf[ep->size - 1], __ATOMIC_ACQUIRE) == round;
}

static void watch_completions(struct endpoint *ep)
{
	spin_until(receive_completed, ep);
}

static void watch_last_byte(struct endpoint *ep)
{
	ep->buf[ep->size - 1] = 0;
	spin_until(last_byte_changed, ep);
}

/* Each time that another process asks, fills its buffer by a WRITE and then SENDs. */
static void write_to_watcher(struct endpoint *a, void (*watcher)(struct endpoint *))
{
	const struct request requests[] = {
		{ RNICPI_WR_WRITE, .length = a->size, .unsignaled = true },
		{ RNICPI_WR_SEND, .unsignaled = true },
	};
	pid_t child = fork_peer(a, &(struct endpoint_opts){ .size = a->size }, watcher);

	for (int round = 1; round <= ORDER_ROUNDS; round++) {
		post_recv(a, .id = round);
		expect_recv(a, round, RNICPI_WC_SUCCESS);
		memset(a->buf, round, a->size);
		post_list(a, requests, ARRAY_SIZE(requests));
		if (round < ORDER_ROUNDS)
			transfer(a, a, RNICPI_WR_WRITE);
	}
	expect_exit(child);
}

TEST_PAIR(order, written_data_is_visible_before_a_later_receive_completes)
{
	write_to_watcher(a, watch_completions);
}

TEST_PAIR(order, the_last_byte_of_a_write_is_stored_last)
{
	CHECK(a->context->attr.caps & RNICPI_DEVICE_CAP_LAST_BYTE_LAST);
	write_to_watcher(a, watch_last_byte);
}

TEST_HARNESS_MAIN
