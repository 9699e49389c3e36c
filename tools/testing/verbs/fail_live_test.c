// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each allocation and user copy of a resize or a modify fails in turn, while traffic runs. */
/* Stages: debug debug-core */
/* Needs: guest debug-kernel */
#include "lib/debug/inject.h"
#include "lib/test.h"
#include "lib/verbs/tally.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400

#define BATCH 32
#define IN_FLIGHT (2 * BATCH)
#define ENTRIES 256

/* A batch is several kicks' worth, so it goes on while a resize holds the library's lock. */
PAIR_FIXTURE(resize, .size = 256 * KIB, .cq_entries = ENTRIES, .srq_wr = ENTRIES);
PAIR_FIXTURE(modify, .size = 256 * KIB);

/* Numbered SENDs from a to b. The thread owns all but the first two words while it runs. */
struct traffic {
	uint64_t stop;
	uint64_t delivered;
	struct endpoint *a;
	struct endpoint *b;
	struct tally sends;
	struct tally receives;
	int refusal;
} __attribute__((aligned(8)));

struct trial {
	int (*call)(struct endpoint *ep);
	struct endpoint *on;
	bool allocates;
	bool ends_traffic; /* if it succeeds */
};

static int post_batch(struct traffic *traffic)
{
	struct endpoint *a = traffic->a, *b = traffic->b;
	struct rnicpi_send_wr wrs[BATCH];
	struct rnicpi_sge sge;

	for (size_t i = 0; i < BATCH; i++) {
		int error = try_post_recv(b, .id = traffic->receives.posted++, .length = b->size);
		uint64_t id = traffic->sends.posted++;

		if (error)
			return error;
		wrs[i] = make_wr(a, REQUEST(RNICPI_WR_SEND_IMM, id, .imm = id, .length = a->size),
				 &sge);
		wrs[i].next = i + 1 < BATCH ? &wrs[i + 1] : NULL;
	}
	return rnicpi_post_send(a->qp, wrs, NULL);
}

/* Returns whether every request has succeeded. */
static bool take_completions(struct traffic *traffic)
{
	struct rnicpi_wc wc;

	while (tally_one(&traffic->sends, traffic->a->send_cq, &wc))
		;
	while (tally_one(&traffic->receives, traffic->b->recv_cq, &wc))
		CHECK(wc.status || (wc.imm_data == wc.wr_id && wc.byte_len == traffic->a->size));
	set_word(&traffic->delivered, traffic->receives.successes);
	return traffic->sends.successes == traffic->sends.posted &&
	       traffic->receives.successes == traffic->receives.posted;
}

static void *run_traffic(void *argument)
{
	struct traffic *traffic = argument;

	while (!word_at(&traffic->stop)) {
		if (!traffic->refusal &&
		    traffic->sends.posted - traffic->sends.successes + BATCH <= IN_FLIGHT)
			traffic->refusal = post_batch(traffic);
		take_completions(traffic);
	}
	return NULL;
}

/* Waits for more messages than can be in flight. */
static void expect_flowing(struct traffic *traffic)
{
	uint64_t goal = word_at(&traffic->delivered) + IN_FLIGHT;

	WAIT_FOR(word_at(&traffic->delivered) > goal);
}

static void flush(struct endpoint *ep)
{
	if (qp_info(ep->qp).attr.state != RNICPI_QPS_RESET)
		move_to(ep, RNICPI_QPS_ERR);
}

/* Returns whether there was an @nth place to fail at. */
static bool try_with_fault(struct endpoint *a, struct endpoint *b, const struct trial *trial,
			   unsigned int nth, int *error)
{
	struct traffic traffic = { .a = a, .b = b };
	pthread_t thread = start_thread(run_traffic, &traffic);
	bool injected, survives;

	WAIT_FOR(word_at(&traffic.delivered));
	start_injection(nth);
	*error = trial->call(trial->on);
	injected = !stop_injection();
	survives = *error || !trial->ends_traffic;
	if (survives)
		expect_flowing(&traffic);
	set_word(&traffic.stop, 1);
	join_thread(thread);

	if (survives) {
		CHECK_OK(traffic.refusal);
		WAIT_FOR(take_completions(&traffic));
	} else {
		flush(a);
		flush(b);
		take_completions(&traffic);
		connect_endpoints(a, b);
	}
	/* A completion that came late or again would be ahead of this one's. */
	expect_working(a, b);
	return injected;
}

static void run_trial(struct endpoint *a, struct endpoint *b, const struct trial *trial)
{
	unsigned int nth = 0, no_memory = 0, bad_address = 0;
	bool injected;
	int error;

	allow_injection();
	do {
		note("fault %u", ++nth);
		injected = try_with_fault(a, b, trial, nth, &error);
		if (error != ENOMEM && error != EFAULT)
			CHECK_OK(error);
		no_memory += error == ENOMEM;
		bad_address += error == EFAULT;
	} while (injected);

	printf("# %u faults: %u gave ENOMEM, %u EFAULT\n", nth - 1, no_memory, bad_address);
	CHECK_OK(error);
	CHECK(bad_address);
	CHECK(no_memory || !trial->allocates);
}

#define RUN_TRIAL(...) run_trial(a, b, &(const struct trial){ .call = __VA_ARGS__ })

static uint32_t other_size(uint32_t entries)
{
	return entries == ENTRIES ? 2 * ENTRIES : ENTRIES;
}

static int resize_send_cq(struct endpoint *ep)
{
	return rnicpi_resize_cq(ep->send_cq, other_size(ep->send_cq->entries));
}

static int resize_recv_cq(struct endpoint *ep)
{
	return rnicpi_resize_cq(ep->recv_cq, other_size(ep->recv_cq->entries));
}

static int resize_srq(struct endpoint *ep)
{
	return rnicpi_resize_srq(ep->srq, other_size(ep->srq->max_wr));
}

static int set_rnr_timer(struct endpoint *ep)
{
	ep->attr.min_rnr_timer = 1;
	return try_modify(ep, RNICPI_QPS_RTS, RNICPI_QP_MIN_RNR_TIMER);
}

static int enter_err(struct endpoint *ep)
{
	return try_modify(ep, RNICPI_QPS_ERR, 0);
}

static int enter_reset(struct endpoint *ep)
{
	return try_modify(ep, RNICPI_QPS_RESET, 0);
}

TEST_PAIR(resize, of_a_send_cq_loses_and_repeats_nothing)
{
	RUN_TRIAL(resize_send_cq, .on = a, .allocates = true);
}

TEST_PAIR(resize, of_a_receive_cq_loses_and_repeats_nothing)
{
	RUN_TRIAL(resize_recv_cq, .on = b, .allocates = true);
}

TEST_PAIR(resize, of_an_srq_loses_and_repeats_nothing)
{
	RUN_TRIAL(resize_srq, .on = b, .allocates = true);
}

TEST_PAIR(modify, within_rts_loses_and_repeats_nothing)
{
	RUN_TRIAL(set_rnr_timer, .on = a);
	RUN_TRIAL(set_rnr_timer, .on = b);
}

TEST_PAIR(modify, to_err_completes_each_request_at_most_once)
{
	RUN_TRIAL(enter_err, .on = a, .ends_traffic = true);
	RUN_TRIAL(enter_err, .on = b, .ends_traffic = true);
}

TEST_PAIR(modify, to_reset_completes_each_request_at_most_once)
{
	RUN_TRIAL(enter_reset, .on = a, .ends_traffic = true);
	RUN_TRIAL(enter_reset, .on = b, .ends_traffic = true);
}

TEST_HARNESS_MAIN
