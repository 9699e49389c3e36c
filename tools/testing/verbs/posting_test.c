// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What posting does in each QP state, and what the queues hold. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define DEPTH 8

PAIR_FIXTURE(posting, .cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH });

static void restart_in(struct endpoint *ep, uint32_t state)
{
	move_to(ep, RNICPI_QPS_RESET);
	move_to(ep, state);
}

TEST(returned_capacities_cover_the_request_and_are_all_usable)
{
	const struct endpoint_opts opts = { .cap = { 5, 3, 5, 2, 70 } };
	struct endpoint *a, *b;
	struct rnicpi_sge pieces[64];
	struct rnicpi_qp_cap cap;
	struct pair pair;

	pair_open(&pair, &opts);
	a = &pair.a;
	b = &pair.b;
	cap = a->qp->cap;
	CHECK(cap.max_send_wr >= 5 && cap.max_recv_wr >= 3);
	CHECK(cap.max_send_sge >= 5 && cap.max_recv_sge >= 2 && cap.max_inline >= 70);

	for (uint32_t i = 0; i < cap.max_send_sge; i++)
		pieces[i] = sge_at(a, i, 1);
	for (uint32_t i = 0; i < cap.max_send_wr; i++)
		CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_WRITE, .id = i), pieces,
				     cap.max_send_sge));
	for (uint32_t i = 0; i < cap.max_send_wr; i++)
		expect_send(a, i, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, cap.max_send_sge);

	for (uint32_t i = 0; i < cap.max_recv_sge; i++)
		pieces[i] = sge_at(b, i, i + 1 < cap.max_recv_sge ? 1 : PAGE);
	for (uint32_t i = 0; i < cap.max_recv_wr; i++)
		CHECK_OK(post_recv_pieces(b, i, pieces, cap.max_recv_sge));
	for (uint32_t i = 0; i < cap.max_recv_wr; i++) {
		post(a, RNICPI_WR_SEND, .length = cap.max_inline, .flags = RNICPI_SEND_INLINE);
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		expect_recv(b, i, RNICPI_WC_SUCCESS);
	}
	expect_copied(b, 0, 0, cap.max_inline);
	pair_close(&pair);
}

PAIR_FIXTURE(with_srq, .srq_wr = 4, .cap.max_recv_wr = UINT32_MAX);

TEST_PAIR(with_srq, receive_capacities_are_ignored_and_receives_refused)
{
	const struct rnicpi_qp_init init = {
		.type = RNICPI_QP_RC,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.srq = a->srq,
		.cap = { .max_recv_wr = UINT32_MAX, .max_recv_sge = UINT32_MAX },
	};
	const struct rnicpi_recv_wr wr = { 0 }, *bad;

	MADE(rnicpi_create_qp(a->pd, &init));
	CHECK_ERR(EINVAL, rnicpi_post_recv(a->qp, &wr, &bad));
}

TEST_PAIR(posting, a_send_before_rts_is_refused)
{
	for (uint32_t state = RNICPI_QPS_RESET; state < RNICPI_QPS_RTS; state++) {
		move_to(a, state);
		CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_WRITE, .id = 1));
	}
	move_to(a, RNICPI_QPS_RTS);
	expect_working(a, b);
}

TEST_PAIR(posting, a_receive_is_refused_in_reset_and_queued_in_init_and_rtr)
{
	for (uint32_t state = RNICPI_QPS_RESET; state < RNICPI_QPS_RTS; state++) {
		move_to(b, state);
		CHECK_ERR(state == RNICPI_QPS_RESET ? EINVAL : 0, try_post_recv(b, .id = state));
	}
	for (uint32_t state = RNICPI_QPS_INIT; state < RNICPI_QPS_RTS; state++) {
		post(a, RNICPI_WR_SEND);
		expect_recv(b, state, RNICPI_WC_SUCCESS);
	}
}

TEST_PAIR(posting, requests_posted_in_err_are_flushed)
{
	move_to(a, RNICPI_QPS_ERR);
	for (uint64_t id = 0; id < 3 * DEPTH; id++) {
		post(a, RNICPI_WR_WRITE, .id = id, .length = 64, .unsignaled = id % 2);
		expect_send(a, id, RNICPI_WC_WR_FLUSH_ERR);
		post_recv(a, .id = id);
		expect_recv(a, id, RNICPI_WC_WR_FLUSH_ERR);
	}
	expect_untouched(b);
}

TEST_PAIR(posting, in_err_any_opcode_is_flushed)
{
	CHECK_ERR(EINVAL, try_post(a, 14));
	move_to(a, RNICPI_QPS_ERR);
	post(a, 14, .id = 1);
	expect_send(a, 1, RNICPI_WC_WR_FLUSH_ERR);
}

struct race {
	struct endpoint *ep;
	uint64_t started;
};

static void *fail_the_qp(void *argument)
{
	struct race *race = argument;

	set_word(&race->started, 1);
	CHECK_OK(try_modify(race->ep, RNICPI_QPS_ERR, 0));
	return NULL;
}

PAIR_FIXTURE(deep, .cap = { .max_send_wr = 1024, .max_recv_wr = 1024 }, .cq_entries = 1024);

/* Stops at the first sight of ERR, so that no later post rescues one that the flush missed. */
static uint64_t post_until_failed(struct endpoint *ep, bool receives)
{
	uint64_t posted = 0;

	do {
		CHECK_OK(receives ? try_post_recv(ep, .id = posted) :
				    try_post(ep, RNICPI_WR_SEND, .id = posted));
	} while (++posted < ep->qp->cap.max_send_wr &&
		 __atomic_load_n(&ep->qp->sq.ring->state, __ATOMIC_RELAXED) != RNICPI_QPS_ERR);
	return posted;
}

TEST_PAIR(deep, a_post_that_races_with_err_is_flushed)
{
	for (int round = 0; round < 60; round++) {
		struct race race = { .ep = a };
		bool receives = round % 2;
		pthread_t thread;
		uint64_t posted;

		connect_endpoints(a, b);
		thread = start_thread(fail_the_qp, &race);
		WAIT_FOR(word_at(&race.started));
		posted = post_until_failed(a, receives);
		join_thread(thread);
		for (uint64_t id = 0; id < posted; id++)
			expect_wc(receives ? a->recv_cq : a->send_cq, id, RNICPI_WC_WR_FLUSH_ERR);
		expect_no_wc(receives ? a->recv_cq : a->send_cq);
	}
}

TEST_PAIR(posting, a_full_queue_refuses_the_rest_of_a_list)
{
	struct rnicpi_send_wr sends[DEPTH + 2];
	struct rnicpi_recv_wr recvs[DEPTH + 2];
	const struct rnicpi_send_wr *bad_send = NULL;
	const struct rnicpi_recv_wr *bad_recv = NULL;
	struct rnicpi_sge unused;

	for (int i = 0; i < DEPTH + 2; i++) {
		sends[i] = make_wr(a, REQUEST(RNICPI_WR_SEND, .id = i), &unused);
		sends[i].next = i <= DEPTH ? &sends[i + 1] : NULL;
		recvs[i] = (struct rnicpi_recv_wr){ .wr_id = i };
		recvs[i].next = i <= DEPTH ? &recvs[i + 1] : NULL;
	}
	CHECK_ERR(ENOMEM, rnicpi_post_recv(b->qp, recvs, &bad_recv));
	CHECK_ERR(ENOMEM, rnicpi_post_send(a->qp, sends, &bad_send));
	CHECK(bad_recv == &recvs[DEPTH] && bad_send == &sends[DEPTH]);
	for (int i = 0; i < DEPTH; i++) {
		expect_send(a, i, RNICPI_WC_SUCCESS);
		expect_recv(b, i, RNICPI_WC_SUCCESS);
	}
	expect_working(a, b);
}

TEST_PAIR(posting, a_bad_request_stops_a_list_and_the_earlier_ones_run)
{
	const struct rnicpi_send_wr *bad = NULL;
	struct rnicpi_send_wr wrs[3];
	struct rnicpi_sge unused;

	for (int i = 0; i < 3; i++) {
		wrs[i] = make_wr(a, REQUEST(RNICPI_WR_WRITE, .id = i), &unused);
		wrs[i].next = i < 2 ? &wrs[i + 1] : NULL;
	}
	wrs[1].flags |= RNICPI_SEND_INLINE << 1;
	CHECK_ERR(EINVAL, rnicpi_post_send(a->qp, wrs, &bad));
	CHECK(bad == &wrs[1]);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_working(a, b);
}

TEST_PAIR(posting, too_many_pieces_are_refused)
{
	const struct rnicpi_sge pieces[64] = { 0 };
	const struct rnicpi_qp_cap *cap = &a->qp->cap;

	CHECK_ERR(EINVAL, post_pieces(a, REQUEST(RNICPI_WR_SEND), pieces, cap->max_send_sge + 1));
	CHECK_ERR(EINVAL, post_recv_pieces(a, 0, pieces, cap->max_recv_sge + 1));
	expect_working(a, b);
	expect_working(b, a);
}

TEST_PAIR(posting, unsignalled_sends_keep_their_slots_until_a_later_one_is_polled)
{
	for (int i = 0; i < DEPTH; i++) {
		post_recv(b, .id = i);
		post(a, RNICPI_WR_SEND, .id = i, .unsignaled = i < DEPTH - 1);
		expect_recv(b, i, RNICPI_WC_SUCCESS);
	}
	WAIT_FOR(!qp_info(a->qp).sends_posted);
	CHECK_ERR(ENOMEM, try_post(a, RNICPI_WR_WRITE));
	expect_send(a, DEPTH - 1, RNICPI_WC_SUCCESS);

	for (int i = 0; i < DEPTH; i++)
		post(a, RNICPI_WR_WRITE, .unsignaled = true);
	WAIT_FOR(!qp_info(a->qp).sends_posted);
	expect_no_wc(a->send_cq);
	CHECK_ERR(ENOMEM, try_post(a, RNICPI_WR_WRITE));
}

PAIR_FIXTURE(signal_all, .qp_flags = RNICPI_QP_SIGNAL_ALL);

TEST_PAIR(signal_all, an_unsignalled_send_completes)
{
	post(a, RNICPI_WR_WRITE, .id = 1, .unsignaled = true);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
}

TEST_PAIR(posting, inline_data_is_copied_at_once_and_needs_no_key)
{
	uint8_t bytes[60];
	const struct rnicpi_sge pieces[] = {
		{ (uintptr_t)bytes, 7, 0xbad },
		{ (uintptr_t)bytes + 7, sizeof(bytes) - 7, 0 },
	};

	fill_pattern(bytes, sizeof(bytes), a->self.seed, 0);
	CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_SEND, .flags = RNICPI_SEND_INLINE), pieces, 2));
	explicit_bzero(bytes, sizeof(bytes));
	WAIT_FOR(counted(a, "rnr_naks_received"));
	post_recv(b, .length = PAGE);
	CHECK_EQ(sizeof(bytes), expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
	expect_copied(b, 0, 0, sizeof(bytes));
}

TEST_PAIR(posting, the_inline_limit_is_on_the_sum_of_the_pieces)
{
	const struct request *write = REQUEST(RNICPI_WR_WRITE, .flags = RNICPI_SEND_INLINE);
	const struct rnicpi_sge one_over[] = { sge_at(a, 0, a->qp->cap.max_inline),
					       sge_at(a, 0, 1) };
	const struct rnicpi_sge wrapping[] = { sge_at(a, 0, UINT32_MAX), sge_at(a, 0, 2) };

	CHECK_ERR(EINVAL, post_pieces(a, write, one_over, 2));
	CHECK_ERR(EINVAL, post_pieces(a, write, wrapping, 2));
	expect_working(a, b);
}

TEST_PAIR(posting, only_requests_with_a_payload_may_be_inline)
{
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_READ, .length = 8, .flags = RNICPI_SEND_INLINE));
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_FETCH_ADD, .flags = RNICPI_SEND_INLINE));
}

TEST_PAIR(posting, entering_err_flushes_every_request_once_and_in_order)
{
	for (int i = 0; i < DEPTH; i++) {
		post(a, RNICPI_WR_SEND, .id = i, .unsignaled = i % 2);
		post_recv(a, .id = i);
	}
	move_to(a, RNICPI_QPS_ERR);
	for (int i = 0; i < DEPTH; i++) {
		expect_send(a, i, RNICPI_WC_WR_FLUSH_ERR);
		expect_recv(a, i, RNICPI_WC_WR_FLUSH_ERR);
	}
	move_to(a, RNICPI_QPS_ERR);
	post(a, RNICPI_WR_SEND, .id = DEPTH);
	post_recv(a, .id = DEPTH);
	expect_send(a, DEPTH, RNICPI_WC_WR_FLUSH_ERR);
	expect_recv(a, DEPTH, RNICPI_WC_WR_FLUSH_ERR);
}

static void expect_culprit(struct endpoint *a, struct endpoint *b, uint32_t lkey, uint32_t rkey,
			   uint32_t status)
{
	const struct request requests[] = {
		{ RNICPI_WR_WRITE, .id = 0, .length = 8, .unsignaled = true },
		{ RNICPI_WR_WRITE, .id = 1, .length = 16 },
		{ RNICPI_WR_WRITE, .id = 2, .length = 32, .lkey = lkey, .rkey = rkey },
		{ RNICPI_WR_WRITE, .id = 3, .length = 64, .unsignaled = true },
		{ RNICPI_WR_WRITE, .id = 4, .length = 128 },
	};

	post_list(a, requests, ARRAY_SIZE(requests));
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, status);
	expect_send(a, 3, RNICPI_WC_WR_FLUSH_ERR);
	expect_send(a, 4, RNICPI_WC_WR_FLUSH_ERR);
	expect_copied(b, 0, 0, 16);
}

TEST_PAIR(posting, a_local_culprit_has_its_own_status_and_later_requests_flush)
{
	expect_culprit(a, b, stale_key(a), 0, RNICPI_WC_LOC_PROT_ERR);
}

TEST_PAIR(posting, a_remote_culprit_has_its_own_status_and_later_requests_flush)
{
	expect_culprit(a, b, 0, stale_key(b), RNICPI_WC_REM_ACCESS_ERR);
}

TEST_PAIR(posting, entering_reset_empties_the_queues_without_completions)
{
	post(a, RNICPI_WR_WRITE, .id = 1);
	WAIT_FOR(!qp_info(a->qp).sends_posted);
	post(a, RNICPI_WR_SEND, .id = 2);
	post_recv(a, .id = 3);
	move_to(a, RNICPI_QPS_RESET);
	CHECK_EQ(0, qp_info(a->qp).sends_posted);
	CHECK_EQ(0, qp_info(a->qp).recvs_posted);
	connect_endpoints(a, b);
	expect_working(a, b);
	expect_working(b, a);
}

TEST_PAIR(posting, reset_forgets_psns_timers_and_retries)
{
	for (uint32_t round = 1; round <= 3; round++) {
		/* The longest RNR wait is pending, and the one retry is spent. */
		a->attr.rnr_retry = 1;
		b->attr.min_rnr_timer = 0;
		connect_endpoints(a, b);
		start_counting(a);
		post(a, RNICPI_WR_SEND, .id = 1);
		WAIT_FOR(counted(a, "rnr_naks_received"));

		b->attr.min_rnr_timer = 1;
		a->attr.sq_psn = round * 0x400000;
		b->attr.rq_psn = round * 0x400000;
		connect_endpoints(a, b);
		start_counting(a);
		expect_working(a, b);
		post(a, RNICPI_WR_SEND, .id = 2);
		expect_send(a, 2, RNICPI_WC_RNR_RETRY_EXC_ERR);
		CHECK_EQ(2, counted(a, "rnr_naks_received"));
	}
}

TEST_PAIR(posting, destroying_a_qp_purges_only_its_completions)
{
	struct rnicpi_qp_init init = { a->send_cq, a->send_cq, .type = RNICPI_QP_RC,
				       .cap = a->qp->cap };
	struct endpoint doomed = *a;

	doomed.qp = MADE(rnicpi_create_qp(a->pd, &init));
	move_to(&doomed, RNICPI_QPS_INIT);
	move_to(&doomed, RNICPI_QPS_ERR);
	for (int i = 0; i < 3; i++) {
		post(a, RNICPI_WR_WRITE, .id = i);
		post(&doomed, RNICPI_WR_WRITE, .id = 99);
		WAIT_FOR(!qp_info(a->qp).sends_posted && !qp_info(doomed.qp).sends_posted);
	}
	CHECK_OK(rnicpi_destroy_qp(doomed.qp));
	for (int i = 0; i < 3; i++)
		expect_send(a, i, RNICPI_WC_SUCCESS);
	expect_no_wc(a->send_cq);
}

TEST_PAIR(posting, a_qp_in_reset_init_or_err_drops_packets_silently)
{
	const uint32_t states[] = { RNICPI_QPS_RESET, RNICPI_QPS_INIT, RNICPI_QPS_ERR };

	a->attr.timeout = 8;
	a->attr.retry_cnt = 1;
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		restart_in(a, RNICPI_QPS_RTS);
		move_to(b, states[i]);
		post(a, RNICPI_WR_WRITE, .length = 64);
		expect_send(a, 0, RNICPI_WC_RETRY_EXC_ERR);
		CHECK_EQ(states[i], qp_info(b->qp).attr.state);
	}
	CHECK_EQ(2 * ARRAY_SIZE(states), counted(b, "rx_packets"));
	CHECK_EQ(0, counted(b, "tx_packets"));
	expect_no_event(b->context);
	expect_untouched(b);
}

TEST_PAIR(posting, a_qp_in_rtr_serves_and_reports_the_first_packet)
{
	restart_in(b, RNICPI_QPS_RTR);
	transfer(a, b, RNICPI_WR_WRITE, .length = 64);
	expect_event(b->context, RNICPI_EVENT_COMM_EST, b->qp);
	transfer(a, b, RNICPI_WR_READ, .offset = 64, .remote_offset = 64, .length = 64);
	expect_copied(a, 64, 64, 64);
	expect_working(a, b);
	expect_no_event(b->context);
}

TEST_HARNESS_MAIN
