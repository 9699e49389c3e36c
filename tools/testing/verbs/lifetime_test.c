// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Objects and processes that go away while traffic and timers still refer to them. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"
#include "lib/verbs/stream.h"

PAIR_FIXTURE(lifetime, .size = 256 * KIB);

/* Once deregistration returns, the owner's bytes are its own: none is written, and none read. */
static void deregister_under(struct endpoint *a, struct endpoint *b, uint32_t opcode,
			     struct endpoint *owner)
{
	const uint8_t secret = 0x5e;
	struct endpoint *other = owner == a ? b : a;

	for (int round = 0; round < 10; round++) {
		struct rnicpi_mr *mr = region_with(owner, ACCESS_ALL);
		struct request request = { opcode, .length = a->size };
		struct stream stream;

		*(owner == a ? &request.lkey : &request.rkey) = mr->rkey;
		memset(a->buf, 0, a->size);
		memset(b->buf, 0, b->size);
		connect_endpoints(a, b);
		start_stream(&stream, a, &request);
		CHECK_OK(rnicpi_dereg_mr(mr));
		/* Backwards, to meet a copy that is still running. */
		for (size_t at = owner->size; at; at -= PAGE)
			memset(owner->buf + at - PAGE, secret, PAGE);

		CHECK_EQ(owner == a ? RNICPI_WC_LOC_PROT_ERR : RNICPI_WC_REM_ACCESS_ERR,
			 stream_failure(&stream));
		CHECK(owner->buf[0] == secret &&
		      !memcmp(owner->buf, owner->buf + 1, owner->size - 1));
		CHECK(!memchr(other->buf, secret, other->size));
	}
}

TEST_PAIR(lifetime, the_target_of_continuous_writes_is_deregistered)
{
	deregister_under(a, b, RNICPI_WR_WRITE, b);
}

TEST_PAIR(lifetime, the_source_of_continuous_writes_is_deregistered)
{
	deregister_under(a, b, RNICPI_WR_WRITE, a);
}

TEST_PAIR(lifetime, the_target_of_continuous_reads_is_deregistered)
{
	deregister_under(a, b, RNICPI_WR_READ, a);
}

TEST_PAIR(lifetime, the_source_of_continuous_reads_is_deregistered)
{
	deregister_under(a, b, RNICPI_WR_READ, b);
}

TEST_PAIR(lifetime, a_responder_is_destroyed_or_reset_under_traffic)
{
	a->attr.timeout = 10;
	a->attr.retry_cnt = 1;
	for (int round = 0; round < 12; round++) {
		uint32_t opcode = round % 2 ? RNICPI_WR_READ : RNICPI_WR_WRITE;
		struct endpoint victim;
		struct stream stream;

		endpoint_open(&victim, &(struct endpoint_opts){ .share = b, .size = b->size });
		connect_endpoints(a, &victim);
		start_stream(&stream, a, REQUEST(opcode, .length = a->size));
		if (round % 3 == 0)
			move_to(&victim, RNICPI_QPS_RESET);
		endpoint_close(&victim);
		CHECK_EQ(RNICPI_WC_RETRY_EXC_ERR, stream_failure(&stream));
	}
}

static void *churn_qps(void *argument)
{
	const struct endpoint *silent = argument;
	struct endpoint_opts opts = { .size = PAGE, .one_cq = true };
	struct endpoint owner, ep;

	endpoint_open(&owner, &opts);
	opts.share = &owner;
	for (int round = 0; round < 60; round++) {
		endpoint_open(&ep, &opts);
		ep.attr.timeout = 1;
		ep.attr.min_rnr_timer = 1;
		/* One waits for ACKs that never come, the next for a receive of its own. */
		endpoint_aim(&ep, round % 2 ? &ep.self : &silent->self);
		move_to(&ep, RNICPI_QPS_RTS);
		for (int i = 0; i < 4; i++)
			post(&ep, RNICPI_WR_SEND, .length = PAGE);
		/* The shortest time-out is two ticks, so the sleeps fall on both sides of it. */
		if (!round)
			WAIT_FOR(counted(&owner, "timeouts"));
		sleep_ms(round % 13);
		endpoint_close(&ep);
	}
	endpoint_close(&owner);
	return NULL;
}

TEST_PAIR(lifetime, qps_are_destroyed_with_the_shortest_timers_running)
{
	pthread_t threads[3];

	move_to(b, RNICPI_QPS_ERR);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(churn_qps, b);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
	CHECK(counted(a, "timeouts") && counted(a, "rnr_naks_received"));
}

static void receive_once(struct endpoint *ep)
{
	post_recv(ep, .length = ep->size);
	spin_for_wc(ep->recv_cq);
}

static void receive_once_and_destroy(struct endpoint *ep)
{
	receive_once(ep);
	CHECK_OK(rnicpi_destroy_qp(ep->qp));
}

TEST_PAIR(lifetime, a_receiver_that_leaves_at_once_does_not_fail_the_sender)
{
	a->attr.retry_cnt = 0;
	for (int round = 0; round < 16; round++) {
		/* The WRITEs give the adapter reason to put off the SEND's ACK. */
		const struct request requests[] = {
			{ RNICPI_WR_SEND, .id = 1, .length = 64 },
			{ RNICPI_WR_WRITE, .id = 2, .length = a->size },
			{ RNICPI_WR_WRITE, .id = 3, .length = a->size },
		};
		pid_t child = fork_peer(a, &(struct endpoint_opts){ .size = a->size },
					round % 2 ? receive_once : receive_once_and_destroy);

		post_list(a, requests, round % 4 < 2 ? 1 : ARRAY_SIZE(requests));
		expect_send(a, 1, RNICPI_WC_SUCCESS);
		expect_exit(child);
	}
}

static void serve_until_killed(MAYBE_UNUSED struct endpoint *ep)
{
	pause();
}

TEST_PAIR(lifetime, the_peer_of_a_killed_process_runs_out_of_retries)
{
	struct stream stream;
	pid_t child;

	a->attr.timeout = 12;
	child = fork_peer(a, &(struct endpoint_opts){ .size = a->size }, serve_until_killed);
	start_stream(&stream, a, REQUEST(RNICPI_WR_READ, .length = a->size));
	kill_child(child);
	CHECK_EQ(RNICPI_WC_RETRY_EXC_ERR, stream_failure(&stream));
	expect_copied(a, 0, 0, a->size);
}

/* Queues terabytes, so that whatever waited for the end would wait for hours. */
static void post_endless_copies(struct endpoint *ep)
{
	struct rnicpi_sge pieces[30];

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		pieces[i] = sge_at(ep, 0, ep->size);
	move_to(ep, RNICPI_QPS_SQD);
	for (uint32_t i = 0; i < ep->qp->cap.max_send_wr; i++) {
		CHECK_OK(post_recv_pieces(ep, i, pieces, ARRAY_SIZE(pieces)));
		CHECK_OK(post_pieces(ep, REQUEST(RNICPI_WR_SEND), pieces, ARRAY_SIZE(pieces)));
	}
	move_to(ep, RNICPI_QPS_RTS);
}

static void hog_the_adapter(uint64_t *started)
{
	const struct endpoint_opts huge = { .size = 8 * MIB,
					    .cq_entries = 4096,
					    .cap = { 4096, 4096, 30, 30, 0 } };
	struct endpoint starved, copier;

	endpoint_open(&starved, NULL);
	starved.attr.min_rnr_timer = 1;
	connect_endpoints(&starved, &starved);
	post(&starved, RNICPI_WR_SEND, .length = starved.size);

	endpoint_open(&copier, &huge);
	connect_endpoints(&copier, &copier);
	post_endless_copies(&copier);
	set_word(started, 1);
	for (;;)
		raw_kick(copier.context->fd, copier.qp->doorbell);
}

TEST_PAIR(lifetime, endless_work_on_one_cpu_starves_no_other_qp_and_dies_with_its_process)
{
	uint64_t *started = shared_alloc(sizeof(*started));
	pid_t child;

	set_poll_us(0);
	pin_to_cpu(0);
	child = fork_child();
	if (!child)
		hog_the_adapter(started);
	WAIT_FOR(word_at(started));
	start_counting(a);
	WAIT_FOR(counted(a, "rnr_naks_sent") > 3 && counted(a, "tx_bytes") > 16 * MIB);
	for (int i = 0; i < 10; i++)
		transfer(a, b, RNICPI_WR_SEND, .length = a->size);
	expect_copied(b, 0, 0, b->size);
	kill_child(child);
}

TEST_HARNESS_MAIN
