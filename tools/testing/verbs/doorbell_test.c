// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Kicks, the poller, and the hand-over between them. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <glob.h>

#include "lib/test.h"
#include "lib/verbs/scenario.h"

#define MAX_CPUS 64

PAIR_FIXTURE(doorbell, .size = 4 * PAGE);

/* Whether a few requests completed with no system call. */
static bool completes_unkicked(struct endpoint *a, struct endpoint *b)
{
	uint64_t kicks;

	wake_poller(a);
	kicks = rnicpi_kick_count(a->context);
	for (int i = 0; i < 4; i++)
		transfer(a, b, RNICPI_WR_SEND, .length = 64);
	return rnicpi_kick_count(a->context) == kicks;
}

TEST_PAIR(doorbell, with_a_free_cpu_the_poller_takes_over)
{
	CHECK(!poller_watches(a->context));
	WAIT_FOR(completes_unkicked(a, b));
	expect_copied(b, 0, 0, 64);
}

static bool pollers_sleep(void)
{
	unsigned int pollers = 0, running = 0;
	glob_t files;

	CHECK_EQ(0, glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "r");
		char state;

		if (!file)
			continue;
		if (fscanf(file, "%*d (rnicpi_poll/%*d) %c", &state) == 1) {
			pollers++;
			running += state == 'R';
		}
		fclose(file);
	}
	globfree(&files);
	CHECK(pollers);
	return !running;
}

TEST_PAIR(doorbell, an_idle_poller_stops_and_kicks_take_over)
{
	uint64_t kicks;

	wake_poller(a);
	WAIT_FOR(!poller_watches(a->context) && pollers_sleep());
	kicks = rnicpi_kick_count(a->context);
	expect_working(a, b);
	CHECK_EQ(kicks + 1, rnicpi_kick_count(a->context));
}

TEST_PAIR(doorbell, with_the_poller_off_each_post_is_one_kick_and_a_receive_none)
{
	set_poll_us(0);
	for (int i = 0; i < 200; i++)
		transfer(a, b, RNICPI_WR_SEND, .length = 8);
	CHECK_EQ(200, rnicpi_kick_count(a->context));
	CHECK_EQ(0, rnicpi_kick_count(b->context));
}

static void add_one(struct endpoint *a, uint64_t *total)
{
	post(a, RNICPI_WR_FETCH_ADD, .id = *total, .compare_add = 1);
	expect_send(a, *total, RNICPI_WC_SUCCESS);
	CHECK_EQ((*total)++, word_at(a->buf));
}

/* Each post is the last for a while, so no later one rescues it. */
TEST_PAIR(doorbell, no_request_is_lost_as_the_poller_times_out)
{
	const unsigned int poll_us = 200;
	unsigned int seed = 1;
	uint64_t total = 0;

	set_poll_us(poll_us);
	set_word(b->buf, 0);
	for (int visit = 0; visit < 150; visit++) {
		wake_poller(a);
		do {
			uint64_t until = now_ns() + rand_r(&seed) % (1500 * poll_us);

			while (now_ns() < until && poller_watches(a->context))
				;
			add_one(a, &total);
		} while (poller_watches(a->context) && total % 16);
	}
}

struct rivals {
	pthread_t threads[MAX_CPUS];
	int count;
	int started;
	bool take_naps;
	uint64_t stop;
};

static void *compete(void *argument)
{
	struct rivals *rivals = argument;

	pin_to_cpu(__atomic_fetch_add(&rivals->started, 1, __ATOMIC_SEQ_CST));
	while (!word_at(&rivals->stop))
		if (rivals->take_naps)
			sleep_ms(1);
	return NULL;
}

/* One thread for each CPU. */
static void start_rivals(struct rivals *rivals)
{
	rivals->count = sysconf(_SC_NPROCESSORS_ONLN);
	CHECK(rivals->count <= MAX_CPUS);
	for (int i = 0; i < rivals->count; i++)
		rivals->threads[i] = start_thread(compete, rivals);
	WAIT_FOR(__atomic_load_n(&rivals->started, __ATOMIC_SEQ_CST) == rivals->count);
}

static void stop_rivals(struct rivals *rivals)
{
	set_word(&rivals->stop, 1);
	for (int i = 0; i < rivals->count; i++)
		join_thread(rivals->threads[i]);
}

TEST_PAIR(doorbell, no_request_is_lost_as_the_poller_gives_up_its_cpu)
{
	struct rivals rivals = { .take_naps = true };
	uint64_t total = 0;

	set_poll_us(100000);
	set_word(b->buf, 0);
	start_rivals(&rivals);
	for (int visit = 0; visit < 100; visit++) {
		wake_poller(a);
		do {
			add_one(a, &total);
		} while (poller_watches(a->context) && total % 256);
	}
	stop_rivals(&rivals);
}

TEST_PAIR(doorbell, one_poller_serves_many_qps)
{
	/* More than two words of doorbells. */
	static struct endpoint many[130];
	const struct endpoint_opts opts = {
		.share = a, .size = 8, .one_cq = true, .cq_entries = 4
	};
	uint64_t kicks;

	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		endpoint_open(&many[i], &opts);
		connect_endpoints(&many[i], &many[i]);
	}
	set_poll_us(100000);
	for (size_t i = 0; i < ARRAY_SIZE(many); i += kicks == rnicpi_kick_count(a->context)) {
		struct endpoint *partner = &many[ARRAY_SIZE(many) - 1 - i];

		wake_poller(a);
		kicks = rnicpi_kick_count(a->context);
		post(&many[i], RNICPI_WR_WRITE, .id = i);
		post(partner, RNICPI_WR_WRITE, .id = i);
		expect_send(&many[i], i, RNICPI_WC_SUCCESS);
		expect_send(partner, i, RNICPI_WC_SUCCESS);
	}
}

TEST_PAIR(doorbell, a_watched_context_can_be_closed)
{
	set_poll_us(100000);
	for (int round = 0; round < 10; round++) {
		endpoint_close(a);
		endpoint_open(a, NULL);
		connect_endpoints(a, b);
		wake_poller(a);
		for (int i = 0; i < 32; i++)
			post(a, RNICPI_WR_WRITE, .length = b->size);
	}
}

/* A kick runs only part of a message this long. */
PAIR_FIXTURE(busy, .size = 3 * MIB);

TEST_PAIR(busy, work_continues_with_every_cpu_spinning)
{
	struct rivals rivals = { 0 };

	wake_poller(a);
	start_rivals(&rivals);
	for (uint64_t id = 0; id < 8; id++) {
		post(a, id % 2 ? RNICPI_WR_READ : RNICPI_WR_WRITE, .id = id, .length = a->size);
		CHECK_EQ(id, spin_for_wc(a->send_cq).wr_id);
	}
	stop_rivals(&rivals);
	expect_copied(b, 0, 0, b->size);
}

#define THREADS 4
#define ADDS 500
#define ALL_ADDS (THREADS * ADDS)

PAIR_FIXTURE(shared);

struct team {
	struct endpoint *ep;
	uint32_t next_id;
	uint32_t completed;
	uint8_t completions[ALL_ADDS];
};

static bool reap_all(struct team *team, uint32_t wanted)
{
	struct rnicpi_wc wcs[4];
	int count = rnicpi_poll_cq(team->ep->send_cq, ARRAY_SIZE(wcs), wcs);

	CHECK(count >= 0);
	for (int i = 0; i < count; i++) {
		CHECK(wcs[i].status == RNICPI_WC_SUCCESS && wcs[i].wr_id < ALL_ADDS);
		__atomic_add_fetch(&team->completions[wcs[i].wr_id], 1, __ATOMIC_SEQ_CST);
	}
	return __atomic_add_fetch(&team->completed, count, __ATOMIC_SEQ_CST) >= wanted;
}

static bool post_add(struct team *team, uint32_t id)
{
	int error = try_post(team->ep, RNICPI_WR_FETCH_ADD, .id = id, .offset = 8 * id,
			     .compare_add = 1);

	CHECK(!error || error == ENOMEM);
	reap_all(team, 0);
	return !error;
}

static void *add_and_reap(void *argument)
{
	struct team *team = argument;

	for (int i = 0; i < ADDS; i++) {
		uint32_t id = __atomic_fetch_add(&team->next_id, 1, __ATOMIC_SEQ_CST);

		WAIT_FOR(post_add(team, id));
	}
	WAIT_FOR(reap_all(team, ALL_ADDS));
	return NULL;
}

TEST_PAIR(shared, threads_share_a_qp_and_a_cq)
{
	struct team team = { .ep = a };
	bool fetched[ALL_ADDS] = { 0 };
	pthread_t threads[THREADS];

	set_word(b->buf, 0);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(add_and_reap, &team);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	CHECK_EQ(ALL_ADDS, word_at(b->buf));
	for (int id = 0; id < ALL_ADDS; id++) {
		uint64_t old = word_at(a->buf + 8 * id);

		CHECK_EQ(1, team.completions[id]);
		CHECK(old < ALL_ADDS && !fetched[old]);
		fetched[old] = true;
	}
}

struct cpu_adder {
	uint64_t *target;
	uint64_t adds;
	uint64_t stop;
};

static void *add_by_cpu(void *argument)
{
	struct cpu_adder *adder = argument;

	for (; !word_at(&adder->stop); adder->adds++)
		__atomic_add_fetch(adder->target, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

TEST_PAIR(shared, atomics_are_atomic_against_the_cpus)
{
	struct cpu_adder adder = { .target = (uint64_t *)b->buf };
	pthread_t thread;

	set_word(b->buf, 0);
	thread = start_thread(add_by_cpu, &adder);
	WAIT_FOR(word_at(b->buf));
	for (int i = 0; i < ALL_ADDS; i++)
		transfer(a, b, RNICPI_WR_FETCH_ADD, .compare_add = 1);
	set_word(&adder.stop, 1);
	join_thread(thread);
	CHECK_EQ(adder.adds + ALL_ADDS, word_at(b->buf));
}

TEST_HARNESS_MAIN
