// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A second thread rewrites posted entries, so that two reads of one would disagree. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/hostile.h"
#include "lib/verbs/tally.h"

#define DEPTH 8
#define MAX_SL 15
#define SEND_WORD(member) (offsetof(struct rnicpi_send_wqe, member) / sizeof(uint32_t))
/* In both kinds of entry, this word follows wr_id and has the counts. */
#define COUNT_WORD SEND_WORD(count)

/* Half of the flips go to the word @favourite, and the others to any from @first up to @end. */
struct target {
	const struct rnicpi_queue *queue;
	size_t favourite;
	size_t first;
	size_t end;
};

static struct scene {
	struct pair pair;
	struct neighbours neighbours;
	struct target targets[2];
	unsigned int num_targets;
	struct tally sends;
	struct tally receives;
	bool stop;
} scene;

static struct endpoint *const a = &scene.pair.a, *const b = &scene.pair.b;

static void open_scene(uint32_t type, uint32_t srq_wr)
{
	const struct endpoint_opts opts = { .type = type, .srq_wr = srq_wr, .size = 4 * PAGE,
					    .cap.max_recv_wr = DEPTH };

	pair_open(&scene.pair, &opts);
	neighbours_open(&scene.neighbours, &scene.pair);
	set_poll_us(0);
}

static void aim_at(struct target target)
{
	scene.targets[scene.num_targets++] = target;
}

static struct target all_but_wr_id(const struct rnicpi_queue *queue)
{
	return (struct target){ queue, COUNT_WORD, COUNT_WORD, queue->stride / sizeof(uint32_t) };
}

/* The favourite has the GID index and the port, which both index tables. */
static struct target address_in(const struct rnicpi_queue *queue)
{
	return (struct target){ queue, SEND_WORD(ud.av.sgid_index), SEND_WORD(ud.av),
				SEND_WORD(ud.qkey) + 1 };
}

/* Flips a bit of some entry and soon restores it. */
static void *rewrite_entries(MAYBE_UNUSED void *unused)
{
	unsigned int seed = 1;

	while (!__atomic_load_n(&scene.stop, __ATOMIC_RELAXED)) {
		const struct target *target = &scene.targets[rand_r(&seed) % scene.num_targets];
		uint32_t *words = entry_at(target->queue, rand_r(&seed) % DEPTH);
		size_t any = target->first + rand_r(&seed) % (target->end - target->first);
		size_t at = rand_r(&seed) % 2 ? target->favourite : any;
		uint32_t bit = 1U << rand_r(&seed) % 32;

		__atomic_xor_fetch(&words[at], bit, __ATOMIC_SEQ_CST);
		rand_r(&seed);
		__atomic_xor_fetch(&words[at], bit, __ATOMIC_SEQ_CST);
	}
	return NULL;
}

static void take_completions(struct tally *tally, struct rnicpi_cq *cq)
{
	struct rnicpi_wc wc;

	/* A higher service level would be one that was read again after its check. */
	while (tally_one(tally, cq, &wc))
		CHECK(wc.sl <= MAX_SL);
}

static void run_round(const uint32_t opcodes[4])
{
	struct request requests[DEPTH];

	connect_endpoints(a, b);
	while (!try_post_recv(b, .id = scene.receives.posted, .length = PAGE))
		scene.receives.posted++;
	for (size_t i = 0; i < DEPTH; i++)
		requests[i] = (struct request){ opcodes[i % 4], .id = scene.sends.posted++,
						.length = i % 4 ? 2000 : 48,
						.flags = i % 4 ? 0 : RNICPI_SEND_INLINE };
	post_list(a, requests, DEPTH);
	move_to(a, RNICPI_QPS_ERR);
	move_to(b, RNICPI_QPS_ERR);
	take_completions(&scene.sends, a->send_cq);
	take_completions(&scene.receives, b->recv_cq);
}

/* An SRQ keeps its receives when a QP fails, and a flip may have outlasted a post. */
static void use_up_receives(void)
{
	struct rnicpi_wc wc;

	while (b->srq && b->srq->queue.ring->head != b->srq->queue.ring->tail) {
		connect_endpoints(a, b);
		post(a, RNICPI_WR_SEND);
		WAIT_FOR(tally_one(&scene.receives, b->recv_cq, &wc));
	}
}

static unsigned int damaged(void)
{
	return scene.sends.failures + scene.receives.failures;
}

/*
 * Goes on until the kernel has met @failures damaged entries. A guest whose CPUs
 * seldom run at once has few such meetings, so after a while one is enough.
 */
static void run_and_close(const uint32_t opcodes[4], unsigned int failures)
{
	pthread_t thread = start_thread(rewrite_entries, NULL);
	uint64_t start = now_ns();

	while (damaged() < (now_ns() - start < PATIENCE_NS / 6 ? failures : 1)) {
		CHECK(now_ns() - start < 3 * PATIENCE_NS);
		run_round(opcodes);
	}
	__atomic_store_n(&scene.stop, true, __ATOMIC_RELAXED);
	join_thread(thread);
	use_up_receives();
	connect_endpoints(a, b);
	expect_working(a, b);
	neighbours_close(&scene.neighbours);
	pair_close(&scene.pair);
}

static const uint32_t mixed[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_READ, RNICPI_WR_SEND };
static const uint32_t sends[] = { RNICPI_WR_SEND, RNICPI_WR_SEND, RNICPI_WR_SEND, RNICPI_WR_SEND };

TEST(sends_and_receives_may_be_rewritten_while_they_run)
{
	open_scene(RNICPI_QP_RC, 0);
	aim_at(all_but_wr_id(&a->qp->sq));
	aim_at(all_but_wr_id(&b->qp->rq));
	run_and_close(mixed, 50);
}

TEST(srq_entries_may_be_rewritten_while_they_run)
{
	open_scene(RNICPI_QP_RC, DEPTH);
	aim_at(all_but_wr_id(&b->srq->queue));
	run_and_close(sends, 50);
}

TEST(datagram_addresses_may_be_rewritten_while_they_run)
{
	open_scene(RNICPI_QP_UD, 0);
	/* With a global route, the GID index counts too. */
	a->attr.av.flags = RNICPI_AH_GRH;
	aim_at(address_in(&a->qp->sq));
	run_and_close(sends, 25);
}

TEST_HARNESS_MAIN
