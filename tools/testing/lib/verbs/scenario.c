// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "expect.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/process.h"
#include "pair.h"
#include "post.h"
#include "scenario.h"

bool poller_watches(const struct rnicpi_context *context)
{
	return !__atomic_load_n(&context->doorbell->need_kick, __ATOMIC_ACQUIRE);
}

void wake_poller(struct endpoint *ep)
{
	struct patience patience = { 0 };

	do {
		for (int i = 0; i < 16; i++) {
			transfer(ep, ep, RNICPI_WR_WRITE);
			if (poller_watches(ep->context))
				return;
		}
	} while (be_patient(&patience));
	fail("the poller never came");
}

struct meeting {
	struct address child;
	uint64_t child_is_ready;
	uint64_t parent_is_ready;
};

pid_t fork_peer(struct endpoint *ep, const struct endpoint_opts *opts,
		void (*body)(struct endpoint *))
{
	struct meeting *meeting = shared_alloc(sizeof(*meeting));
	pid_t child = fork_child();

	if (!child) {
		struct endpoint_opts far = opts ? *opts : (struct endpoint_opts){ 0 };
		struct endpoint own;

		far.device = "sim1";
		endpoint_open(&own, &far);
		endpoint_aim(&own, &ep->self);
		move_to(&own, RNICPI_QPS_RTS);
		meeting->child = own.self;
		set_word(&meeting->child_is_ready, 1);
		WAIT_FOR(word_at(&meeting->parent_is_ready));
		body(&own);
		_exit(0);
	}
	WAIT_FOR(word_at(&meeting->child_is_ready));
	move_to(ep, RNICPI_QPS_RESET);
	endpoint_aim(ep, &meeting->child);
	move_to(ep, RNICPI_QPS_RTS);
	set_word(&meeting->parent_is_ready, 1);
	munmap(meeting, sizeof(*meeting));
	return child;
}

/* More than one kick's worth, and then a SEND that is left waiting for its receive. */
static void post_burst(struct endpoint *ep)
{
	struct request burst[8];

	for (size_t i = 0; i < 6; i++)
		burst[i] = (struct request){ i % 2 ? RNICPI_WR_READ : RNICPI_WR_WRITE,
					     .length = ep->size, .unsignaled = true };
	burst[6] = (struct request){ RNICPI_WR_FETCH_ADD, .unsignaled = true };
	burst[7] = (struct request){ RNICPI_WR_SEND, .length = ep->size };
	post_list(ep, burst, 8);
}

pid_t fork_traffic(void)
{
	uint64_t *flowing = shared_alloc(sizeof(*flowing));
	pid_t child = fork_child();
	struct pair pair;

	if (child) {
		WAIT_FOR(word_at(flowing));
		munmap(flowing, sizeof(*flowing));
		return child;
	}
	pair_open(&pair, &(struct endpoint_opts){ .size = MIB / 2, .channel = true });
	for (;;) {
		post_burst(&pair.a);
		set_word(flowing, 1);
		post_burst(&pair.b);
		post_recv(&pair.a, .length = pair.a.size);
		post_recv(&pair.b, .length = pair.b.size);
		expect_send(&pair.a, 0, RNICPI_WC_SUCCESS);
		expect_send(&pair.b, 0, RNICPI_WC_SUCCESS);
		expect_recv(&pair.a, 0, RNICPI_WC_SUCCESS);
		expect_recv(&pair.b, 0, RNICPI_WC_SUCCESS);
	}
}

static void sleep_until_received(struct endpoint *ep, uint64_t id)
{
	struct rnicpi_cq *cq;
	struct rnicpi_wc wc;
	bool missed;

	while (!poll_one(ep->recv_cq, &wc)) {
		CHECK_OK(rnicpi_arm_cq(ep->recv_cq, RNICPI_ARM_ALL, &missed));
		if (missed)
			continue;
		if (!readable_within(ep->channel->fd, PATIENCE_NS))
			fail("no wake-up came in round %llu", (unsigned long long)id);
		CHECK_OK(rnicpi_get_cq_event(ep->channel, &cq));
		rnicpi_ack_cq_events(cq, 1);
	}
	CHECK_EQ(RNICPI_WC_SUCCESS, wc.status);
	CHECK_EQ(id, wc.wr_id);
}

static void send_and_dawdle(struct endpoint *ep, unsigned int *seed)
{
	post(ep, RNICPI_WR_SEND);
	expect_send(ep, 0, RNICPI_WC_SUCCESS);
	/* Moves the next arming about, relative to the answer's arrival. */
	for (int spins = rand_r(seed) % 64; spins; spins--)
		now_ns();
}

struct rally {
	struct endpoint *returner;
	unsigned int rounds;
};

static void *return_each_message(void *argument)
{
	struct rally *rally = argument;
	unsigned int seed = 2;

	for (unsigned int round = 0; round < rally->rounds; round++) {
		sleep_until_received(rally->returner, round);
		post_recv(rally->returner, .id = round + 1);
		send_and_dawdle(rally->returner, &seed);
	}
	return NULL;
}

void ping_pong_asleep(struct endpoint *a, struct endpoint *b, unsigned int rounds)
{
	struct rally rally = { b, rounds };
	unsigned int seed = 1, round;
	uint64_t start = now_ns();
	pthread_t thread;

	post_recv(b, .id = 0);
	thread = start_thread(return_each_message, &rally);
	for (round = 0; round < rounds; round++) {
		post_recv(a, .id = round);
		send_and_dawdle(a, &seed);
		sleep_until_received(a, round);
	}
	join_thread(thread);
	printf("# %u rounds in %llu ms\n", round, (now_ns() - start) / NS_PER_MS);
}

int unload_module(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

static void load_modules(void)
{
	CHECK_EQ(0, system("/sbin/modprobe sim_hca"));
}

void reload_modules(void)
{
	struct pair pair;

	on_failure(load_modules);
	CHECK_OK(unload_module("sim_hca"));
	CHECK_OK(unload_module("rnicpi_soft"));
	CHECK_OK(unload_module("rnicpi"));
	CHECK(access("/dev/rnicpi", F_OK));
	load_modules();
	on_failure(NULL);

	pair_open(&pair, NULL);
	expect_working(&pair.a, &pair.b);
	pair_close(&pair);
}
