// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A seed gives a program the same outcome in every run. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include "lib/subnet/subnet.h"
#include "lib/test.h"

#define RUNS		20
#define REQUESTS	32
/* With these, a few of the requests complete, and then one runs out of retries. */
#define RETRIES		1
/* 134 ms, so that it never fires in the middle of a burst, even on the debug kernel. */
#define ACK_TIMEOUT	15

static struct endpoint a, b, stranger, strangers_peer;

struct outcome {
	uint32_t completed;
	uint32_t arrived; /* PSNs */
};

static struct request request_number(uint32_t i)
{
	return (struct request){
		.opcode = i % 3 == 2 ? RNICPI_WR_READ : RNICPI_WR_WRITE,
		.id = i,
		.length = i % 4 ? 64 : 2 * a.attr.path_mtu,
	};
}

/* Each run has other QP numbers and PSNs, and other traffic on its link. */
static void start_run(uint32_t run)
{
	OPEN_PAIR(&a, &b);
	a.attr.sq_psn = run * 0x9e3779 & 0xffffff;
	b.attr.rq_psn = a.attr.sq_psn;
	a.attr.retry_cnt = RETRIES;
	a.attr.timeout = ACK_TIMEOUT;
	connect_endpoints(&a, &b);
	for (uint32_t i = 0; i < run; i++)
		transfer(&stranger, &strangers_peer, RNICPI_WR_WRITE);
}

static struct outcome run_once(uint32_t run, bool as_a_list)
{
	struct request requests[REQUESTS];
	struct outcome outcome = {};

	start_run(run);
	for (uint32_t i = 0; i < REQUESTS; i++)
		requests[i] = request_number(i);
	if (as_a_list)
		post_list(&a, requests, REQUESTS);
	for (; outcome.completed < REQUESTS; outcome.completed++) {
		if (!as_a_list)
			CHECK_OK(post_request(&a, &requests[outcome.completed]));
		if (next_wc(a.send_cq).status)
			break;
	}
	outcome.arrived = (qp_info(b.qp).attr.rq_psn - b.attr.rq_psn) & 0xffffff;
	endpoint_close(&a);
	endpoint_close(&b);
	return outcome;
}

static void expect_one_outcome(bool as_a_list)
{
	struct outcome first;

	load_shape("star 2");
	OPEN_PAIR(&stranger, &strangers_peer, .type = RNICPI_QP_UC);
	rnicpi("link set sim0 loss 20%% seed 3");
	first = run_once(0, as_a_list);
	note("%u completed", first.completed);
	CHECK(first.completed && first.completed < REQUESTS);
	for (uint32_t run = 1; run < RUNS; run++) {
		struct outcome outcome = run_once(run, as_a_list);

		note("run %u", run);
		CHECK_EQ(first.completed, outcome.completed);
		CHECK_EQ(first.arrived, outcome.arrived);
	}
}

TEST(requests_that_are_posted_singly_fail_at_the_same_one)
{
	expect_one_outcome(false);
}

TEST(requests_that_are_posted_together_fail_at_the_same_one)
{
	expect_one_outcome(true);
}

/* Returns a bit for each of 64 datagrams that arrives. */
static uint64_t arrivals(struct endpoint *from, struct endpoint *to)
{
	uint64_t bits = 0;
	struct rnicpi_wc wc;

	for (int i = 0; i < 64; i++) {
		if (!qp_info(to->qp).recvs_posted)
			post_recv(to, .length = 100);
		post(from, RNICPI_WR_SEND);
		expect_send(from, 0, RNICPI_WC_SUCCESS);
		bits = bits << 1 | poll_one(to->recv_cq, &wc);
	}
	return bits;
}

TEST(each_qp_and_each_of_its_connections_has_its_own_losses)
{
	struct endpoint second;
	uint64_t first;

	load_shape("star 2");
	rnicpi("link set sim0 loss 50%% seed 3");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	first = arrivals(&a, &b);
	endpoint_open(&second, &(struct endpoint_opts){ .share = &a, .type = RNICPI_QP_UD });
	connect_endpoints(&second, &b);
	CHECK(arrivals(&second, &b) != first);
	connect_endpoints(&a, &b);
	CHECK(arrivals(&a, &b) != first);
}

TEST_HARNESS_MAIN
