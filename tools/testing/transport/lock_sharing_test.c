// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Independent pairs share no lock. Two CPUs take turns to send through the same
 * adapters and switch, so a lock that both took would change CPUs at every turn.
 */
/* Stages: debug debug-core */
/* Needs: guest debug-kernel */
#include "lib/test.h"

#define STATISTICS	"/proc/lock_stat"
#define SWITCH		"/proc/sys/kernel/lock_stat"
#define TURNS		600

struct sender {
	struct pair *pair;
	int cpu;
};

static int turn;

static void *take_turns(void *argument)
{
	static const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_READ };
	const struct sender *sender = argument;

	pin_to_cpu(sender->cpu);
	for (int own = sender->cpu; own < TURNS; own += 2) {
		const uint64_t deadline = now_ns() + PATIENCE_NS;

		/* A sleep would take the scheduler's locks, and free this CPU for a poller. */
		while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != own)
			CHECK(now_ns() < deadline);
		for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
			transfer(&sender->pair->a, &sender->pair->b, opcodes[i], .length = 64);
		__atomic_store_n(&turn, own + 1, __ATOMIC_RELEASE);
	}
	return NULL;
}

static void stop_counting(void)
{
	write_number(SWITCH, 0);
}

/* Returns how often the most travelled of the locks that every turn takes changed CPUs. */
static unsigned long most_bounces(struct pair *one, struct pair *other)
{
	struct sender senders[] = { { one, 0 }, { other, 1 } };
	unsigned long most = 0, bounces, taken;
	pthread_t thread;
	char line[512], name[100];
	FILE *file;

	turn = 0;
	write_number(STATISTICS, 0);
	on_failure(stop_counting);
	write_number(SWITCH, 1);
	thread = start_thread(take_turns, &senders[1]);
	take_turns(&senders[0]);
	join_thread(thread);
	stop_counting();

	file = MADE(fopen(STATISTICS, "re"));
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " %99[^:]: %*u %*u %*f %*f %*f %*f %lu %lu", name, &bounces,
			   &taken) == 3 && taken >= TURNS && bounces > most) {
			most = bounces;
			note("%s changed CPUs %lu times", name, most);
		}
	}
	fclose(file);
	return most;
}

PAIR_FIXTURE(locks);

TEST_F(locks, two_pairs_share_none)
{
	struct pair other;

	pair_open(&other, NULL);
	CHECK(most_bounces(&self->pair, &other) < TURNS / 2);
	pair_close(&other);
}

TEST_F(locks, the_statistics_show_a_pair_that_is_shared)
{
	CHECK(most_bounces(&self->pair, &self->pair) >= TURNS - 1);
}

TEST_HARNESS_MAIN
