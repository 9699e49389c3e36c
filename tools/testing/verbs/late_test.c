// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Late work: which requests are late, and what a program can count on all the same. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <string.h>
#include <sched.h>
#include <sys/mman.h>

#include "lib/test.h"
#include "lib/verbs/keys.h"

#define SIZE		1024
#define TRIES		100
#define TRIES_PER_QP	10
#define LEAST_SHOWN	80
#define WARM_UP		200
#define BUSY_REQUESTS	20000
#define LONGEST_GAP	2000
#define HIDDEN_SAMPLES	3
#define BULK_SIZE	(256 * KIB)
#define STREAM_LENGTH	6

PAIR_FIXTURE(rc, .size = PAGE);
PAIR_FIXTURE(uc, .size = PAGE, .type = RNICPI_QP_UC);
PAIR_FIXTURE(ud, .size = PAGE, .type = RNICPI_QP_UD);
PAIR_FIXTURE(srq, .size = PAGE, .srq_wr = 16);
PAIR_FIXTURE(bulk, .size = BULK_SIZE);
PAIR_FIXTURE(prompt, .size = PAGE, .qp_flags = RNICPI_QP_PROMPT);

/* Each makes its mistake once, and returns whether that showed. */
typedef bool mistake(struct endpoint *a, struct endpoint *b);

static uint8_t *last_byte(const struct endpoint *ep, bool received)
{
	bool has_grh = received && ep->qp->type == RNICPI_QP_UD;

	return ep->buf + SIZE - 1 + (has_grh ? RNICPI_GRH_SIZE : 0);
}

static uint8_t peek(const uint8_t *byte)
{
	return __atomic_load_n(byte, __ATOMIC_SEQ_CST);
}

static void start_send(struct endpoint *a, struct endpoint *b, uint32_t length, uint32_t flags)
{
	*last_byte(a, false) = 1;
	*last_byte(b, true) = 0;
	post_recv(b, .length = PAGE);
	post(a, RNICPI_WR_SEND, .offset = SIZE - length, .length = length, .flags = flags);
}

static void finish_send(struct endpoint *a, struct endpoint *b)
{
	spin_for_wc(a->send_cq);
	spin_for_wc(b->recv_cq);
}

static bool reuses_a_send_buffer(struct endpoint *a, struct endpoint *b)
{
	start_send(a, b, SIZE, 0);
	__atomic_store_n(last_byte(a, false), 2, __ATOMIC_SEQ_CST);
	finish_send(a, b);
	return *last_byte(b, true) != 1;
}

static bool uses_a_receive_early(struct endpoint *a, struct endpoint *b)
{
	bool shows;

	start_send(a, b, SIZE, 0);
	shows = peek(last_byte(b, true)) != 1;
	finish_send(a, b);
	return shows;
}

static bool uses_a_response_early(struct endpoint *a, struct endpoint *b, uint32_t opcode,
				  uint32_t length)
{
	bool shows;

	*a->buf = 0;
	*b->buf = 7;
	post(a, opcode, .length = length);
	shows = peek(a->buf) != 7;
	spin_for_wc(a->send_cq);
	CHECK_EQ(7, *a->buf);
	return shows;
}

static bool uses_a_read_early(struct endpoint *a, struct endpoint *b)
{
	return uses_a_response_early(a, b, RNICPI_WR_READ, 8);
}

static bool uses_a_bulk_read_early(struct endpoint *a, struct endpoint *b)
{
	return uses_a_response_early(a, b, RNICPI_WR_READ, BULK_SIZE);
}

static bool uses_an_atomic_early(struct endpoint *a, struct endpoint *b)
{
	return uses_a_response_early(a, b, RNICPI_WR_FETCH_ADD, 8);
}

static bool polls_once(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_wc wc;
	bool shows;

	start_send(a, b, SIZE, 0);
	shows = !poll_one(a->send_cq, &wc);
	if (shows)
		spin_for_wc(a->send_cq);
	spin_for_wc(b->recv_cq);
	return shows;
}

/* Returns whether the WRITE carried something else than the response before it brought. */
static bool forwards_a_response(struct endpoint *a, struct endpoint *b, uint32_t opcode,
				uint32_t flags)
{
	*a->buf = 0;
	*b->buf = 7;
	post(a, opcode, .length = 8, .unsignaled = true);
	post(a, RNICPI_WR_WRITE, .length = 1, .remote_offset = SIZE, .flags = flags);
	spin_for_wc(a->send_cq);
	return b->buf[SIZE] != 7;
}

static bool has_no_fence(struct endpoint *a, struct endpoint *b)
{
	return forwards_a_response(a, b, RNICPI_WR_READ, 0);
}

static bool has_no_fence_after_an_atomic(struct endpoint *a, struct endpoint *b)
{
	return forwards_a_response(a, b, RNICPI_WR_FETCH_ADD, 0);
}

static bool has_failed(struct endpoint *a, struct endpoint *b)
{
	bool failed = next_wc(a->send_cq).status;

	if (failed)
		connect_endpoints(a, b);
	return failed;
}

static bool deregisters_early(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_mr *mr = region_with(a, 0);

	post(a, RNICPI_WR_WRITE, .length = SIZE, .lkey = mr->lkey);
	CHECK_OK(rnicpi_dereg_mr(mr));
	return has_failed(a, b);
}

static bool frees_a_window_early(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_1);

	post(a, RNICPI_WR_WRITE, .length = SIZE, .rkey = mw->rkey);
	CHECK_OK(rnicpi_dealloc_mw(mw));
	return has_failed(a, b);
}

static bool uses_a_window_early(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(b->pd, RNICPI_MW_TYPE_1));
	bool shows;

	post_bind(b, mw, .length = PAGE);
	post(a, RNICPI_WR_WRITE, .length = SIZE, .rkey = mw->rkey);
	next_wc(b->send_cq);
	shows = has_failed(a, b);
	CHECK_OK(rnicpi_dealloc_mw(mw));
	return shows;
}

static void expect_shown(struct endpoint *a, struct endpoint *b, mistake *make, const char *name)
{
	int shown = 0;

	for (int try = 0; try < TRIES; try++) {
		if (try % TRIES_PER_QP == 0)
			connect_endpoints(a, b);
		shown += make(a, b);
	}
	if (shown < LEAST_SHOWN)
		fail("%s showed in only %d tries of %d", name, shown, TRIES);
}

static void expect_shown_on_two_cpus_and_one(struct endpoint *a, struct endpoint *b,
					     mistake *make, const char *name)
{
	cpu_set_t all;

	CHECK_EQ(0, sched_getaffinity(0, sizeof(all), &all));
	expect_shown(a, b, make, name);
	pin_to_cpu(0);
	expect_shown(a, b, make, name);
	CHECK_EQ(0, sched_setaffinity(0, sizeof(all), &all));
}

#define SHOWS(make) expect_shown_on_two_cpus_and_one(a, b, make, #make)

static void expect_send_mistakes(struct endpoint *a, struct endpoint *b)
{
	SHOWS(reuses_a_send_buffer);
	SHOWS(uses_a_receive_early);
	SHOWS(polls_once);
}

TEST_PAIR(rc, mistakes_with_sends_show) { expect_send_mistakes(a, b); }
TEST_PAIR(uc, mistakes_with_sends_show) { expect_send_mistakes(a, b); }
TEST_PAIR(ud, mistakes_with_sends_show) { expect_send_mistakes(a, b); }
TEST_PAIR(srq, mistakes_with_sends_show) { expect_send_mistakes(a, b); }

TEST_PAIR(rc, mistakes_with_reads_and_atomics_show)
{
	SHOWS(uses_a_read_early);
	SHOWS(uses_an_atomic_early);
	SHOWS(has_no_fence);
	SHOWS(has_no_fence_after_an_atomic);
}

TEST_PAIR(rc, mistakes_with_keys_show)
{
	SHOWS(deregisters_early);
	SHOWS(frees_a_window_early);
	SHOWS(uses_a_window_early);
}

static void expect_shown_when_busy(struct endpoint *a, struct endpoint *b, mistake *make,
				   int requests_per_try)
{
	int shown = 0, gap = 0, long_gaps = 0;

	for (int try = 0; try < WARM_UP; try++)
		make(a, b);
	for (int requests = 0; requests < BUSY_REQUESTS; requests += requests_per_try) {
		bool shows = make(a, b);

		shown += shows;
		gap = shows ? 0 : gap + requests_per_try;
		long_gaps += gap == LONGEST_GAP;
	}
	/* A guest can be stopped at any moment, which hides the sample of that moment. */
	if (shown < BUSY_REQUESTS / LONGEST_GAP || long_gaps > HIDDEN_SAMPLES)
		fail("it showed %d times in %d requests, with %d long gaps", shown, BUSY_REQUESTS,
		     long_gaps);
}

/* On one CPU no poller runs, so only lateness can show these. */
TEST_PAIR(rc, mistakes_still_show_on_a_qp_that_has_long_been_busy)
{
	pin_to_cpu(0);
	expect_shown_when_busy(a, b, uses_a_read_early, 1);
	expect_shown_when_busy(a, b, has_no_fence, 2);
}

/* A post after a pause finds no poller, so its kick does all that is not late. */
static int count_shown(struct endpoint *a, struct endpoint *b, mistake *make)
{
	int shown = 0;

	for (int try = 0; try < TRIES_PER_QP; try++) {
		sleep_ms(20);
		shown += make(a, b);
	}
	return shown;
}

/* Returns how many of these large requests have completed when their post returns. */
static int done_in_post(struct endpoint *a, struct endpoint *b, uint32_t first_opcode)
{
	struct request stream[STREAM_LENGTH];
	struct rnicpi_wc wc[STREAM_LENGTH];
	int done;

	for (int i = 0; i < STREAM_LENGTH; i++)
		stream[i] = (struct request){ i ? RNICPI_WR_WRITE : first_opcode,
					      .length = BULK_SIZE };
	post_list(a, stream, STREAM_LENGTH);
	done = rnicpi_poll_cq(a->send_cq, STREAM_LENGTH, wc);
	for (int i = done; i < STREAM_LENGTH; i++)
		next_wc(a->send_cq);
	CHECK(!memcmp(a->buf, b->buf, BULK_SIZE));
	return done;
}

static bool passes_all_but_two(struct endpoint *a, struct endpoint *b)
{
	return done_in_post(a, b, RNICPI_WR_WRITE) == STREAM_LENGTH - 2;
}

static bool holds_writes_behind_a_read(struct endpoint *a, struct endpoint *b)
{
	return !done_in_post(a, b, RNICPI_WR_READ);
}

TEST_PAIR(bulk, only_the_newest_two_of_a_stream_are_late)
{
	CHECK(count_shown(a, b, passes_all_but_two) > TRIES_PER_QP / 2);
	CHECK(count_shown(a, b, uses_a_bulk_read_early) > TRIES_PER_QP / 2);
	connect_endpoints(a, b);
	CHECK(count_shown(a, b, holds_writes_behind_a_read) > TRIES_PER_QP / 2);
}

TEST_PAIR(rc, inline_data_and_fenced_requests_are_right)
{
	for (int try = 0; try < TRIES_PER_QP; try++) {
		start_send(a, b, 1, RNICPI_SEND_INLINE);
		*last_byte(a, false) = 2;
		finish_send(a, b);
		CHECK_EQ(1, *b->buf);
		CHECK(!forwards_a_response(a, b, RNICPI_WR_READ, RNICPI_SEND_FENCE));
	}
}

TEST_PAIR(rc, a_late_request_needs_no_further_call)
{
	start_send(a, b, SIZE, 0);
	WAIT_FOR(peek(last_byte(b, true)) == 1);
}

TEST_PAIR(rc, a_qp_can_be_flushed_reset_or_destroyed_under_a_late_request)
{
	for (int try = 0; try < TRIES; try++) {
		post(a, RNICPI_WR_WRITE, .length = 8);
		if (try % 2) {
			move_to(a, RNICPI_QPS_ERR);
			next_wc(a->send_cq);
		}
		connect_endpoints(a, b);
	}
	expect_working(a, b);
	post(a, RNICPI_WR_WRITE, .length = 8);
}

TEST_PAIR(ud, a_datagram_leaves_before_its_qp_is_failed_reset_or_destroyed)
{
	start_send(a, b, SIZE, 0);
	move_to(a, RNICPI_QPS_ERR);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	connect_endpoints(a, b);
	start_send(a, b, SIZE, 0);
	move_to(a, RNICPI_QPS_RESET);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	connect_endpoints(a, b);
	start_send(a, b, SIZE, 0);
	CHECK_OK(rnicpi_destroy_qp(a->qp));
	a->qp = NULL;
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
}

TEST_PAIR(ud, a_datagram_completes_before_its_cq_is_resized)
{
	start_send(a, b, SIZE, 0);
	start_send(a, b, SIZE, 0);
	CHECK_ERR(EINVAL, rnicpi_resize_cq(a->send_cq, 1));
}

TEST_PAIR(prompt, no_request_is_late)
{
	CHECK_EQ(0, count_shown(a, b, uses_a_read_early));
}

TEST_PAIR(prompt, a_relaxed_region_is_filled_out_of_order_and_is_whole_before_the_ack)
{
	uint32_t rkey = region_with(b, ACCESS_ALL | RNICPI_ACCESS_RELAXED_ORDERING)->rkey;
	int shown = 0;

	for (int try = 0; try < TRIES; try++) {
		memset(a->buf, 3, SIZE);
		memset(b->buf, 0, SIZE);
		post(a, RNICPI_WR_WRITE, .length = SIZE, .rkey = rkey);
		WAIT_FOR(peek(last_byte(b, true)));
		shown += !peek(b->buf);
		spin_for_wc(a->send_cq);
		CHECK(!memcmp(a->buf, b->buf, SIZE));
	}
	CHECK(shown >= LEAST_SHOWN);
}

TEST_PAIR(prompt, a_relaxed_write_is_whole_before_the_next_message_arrives)
{
	uint32_t rkey = region_with(b, ACCESS_ALL | RNICPI_ACCESS_RELAXED_ORDERING)->rkey;

	post_recv(b, .length = 0);
	post(a, RNICPI_WR_WRITE, .length = SIZE, .rkey = rkey, .unsignaled = true);
	post(a, RNICPI_WR_SEND, .length = 0);
	spin_for_wc(b->recv_cq);
	expect_copied(b, 0, 0, SIZE);
}

PAIR_FIXTURE(exact, .cq_entries = 5, .cq_flags = RNICPI_CQ_EXACT);

TEST_PAIR(exact, a_cq_overruns_at_the_size_that_was_asked)
{
	CHECK_EQ(5, a->send_cq->entries);
	CHECK_OK(rnicpi_resize_cq(a->send_cq, 6));
	CHECK_EQ(6, a->send_cq->entries);
	for (int i = 0; i < 6; i++)
		post(a, RNICPI_WR_WRITE, .length = 8);
	WAIT_FOR(!qp_info(a->qp).sends_posted);
	expect_no_event(a->context);
	post(a, RNICPI_WR_WRITE, .length = 8);
	expect_event(a->context, RNICPI_EVENT_CQ_ERR, a->send_cq);
}

TEST_PAIR(rc, a_region_tells_which_of_its_pages_have_been_replaced)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *memory = mmap(NULL, 100 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr(a->pd, memory + 1, 100 * PAGE - 1, ACCESS_ALL));

	CHECK_OK(rnicpi_check_mr(mr, memory + 1, 100 * PAGE - 1));
	CHECK_ERR(EINVAL, rnicpi_check_mr(mr, memory, 8));
	CHECK_ERR(EINVAL, rnicpi_check_mr(mr, memory + 2, 100 * PAGE - 1));
	CHECK(!munmap(memory + 70 * PAGE, PAGE));
	CHECK_ERR(ESTALE, rnicpi_check_mr(mr, memory + 1, 100 * PAGE - 1));
	CHECK(mmap(memory + 70 * PAGE, PAGE, PROT_READ, flags | MAP_FIXED, -1, 0) != MAP_FAILED);
	CHECK_ERR(ESTALE, rnicpi_check_mr(mr, memory + 70 * PAGE - 1, 2));
	CHECK_OK(rnicpi_check_mr(mr, memory + 1, 70 * PAGE - 1));
	CHECK_OK(rnicpi_check_mr(mr, memory + 71 * PAGE, 29 * PAGE));
	CHECK_OK(rnicpi_dereg_mr(mr));
	CHECK(!munmap(memory, 100 * PAGE));
}

TEST_HARNESS_MAIN
