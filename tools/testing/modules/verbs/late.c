// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A kernel consumer's mistakes show too, whether it kicks or leaves its work to a worker. */
#include <linux/sched.h>

#include "cases.h"

#define TRIES		100
#define TRIES_PER_QP	10
#define LEAST_SHOWN	80

/* Each makes its mistake once, and returns whether that showed. */
typedef bool mistake(struct endpoint *a, bool kicks);

static u64 start(struct endpoint *a, struct request *request, bool kicks)
{
	u64 id;

	request->wr.will_kick = kicks;
	id = post(a, request);
	if (kicks)
		rnicpi_kick(a->qp);
	else
		cond_resched();
	return id;
}

static bool uses_a_read_early(struct endpoint *a, bool kicks)
{
	bool shows;
	u64 id;

	a->buf[63] = 0;
	a->peer->buf[63] = 7;
	id = start(a, new_request(a, RNICPI_WR_READ, 0, 64), kicks);
	shows = READ_ONCE(a->buf[63]) != 7;
	expect_wc(a->send_cq, a->qp, id, RNICPI_WC_SUCCESS);
	CHECK_EQ(7, a->buf[63]);
	return shows;
}

static bool reuses_a_buffer(struct endpoint *a, bool kicks)
{
	u64 id;

	a->buf[63] = 1;
	id = start(a, new_request(a, RNICPI_WR_WRITE, 0, 64), kicks);
	WRITE_ONCE(a->buf[63], 2);
	expect_wc(a->send_cq, a->qp, id, RNICPI_WC_SUCCESS);
	return a->peer->buf[63] == 2;
}

static bool has_no_fence(struct endpoint *a, bool kicks)
{
	struct request *read = new_request(a, RNICPI_WR_READ, 0, 1);
	struct request *write = new_request(a, RNICPI_WR_WRITE, 0, 1);

	a->buf[0] = 0;
	a->peer->buf[0] = 7;
	read->wr.flags = 0;
	write->wr.rdma.remote_addr += 64;
	start(a, read, kicks);
	expect_wc(a->send_cq, a->qp, start(a, write, kicks), RNICPI_WC_SUCCESS);
	return a->peer->buf[64] != 7;
}

static bool deregisters_early(struct endpoint *a, bool kicks)
{
	struct rnicpi_mr *mr = OWNED(rnicpi_reg_kernel_mr(a->pd, a->buf, 64, 0, 0));
	struct request *write = new_request(a, RNICPI_WR_WRITE, 0, 64);
	struct rnicpi_wc wc;

	write->sge[0] = (struct rnicpi_sge){ 0, 64, mr->lkey };
	start(a, write, kicks);
	CHECK_OK(destroy(mr));
	WAIT_FOR(rnicpi_poll_cq(a->send_cq, 1, &wc) == 1);
	if (wc.status)
		connect_endpoints(a, a->peer);
	return wc.status == RNICPI_WC_LOC_PROT_ERR;
}

static void expect_shown(mistake *make, const char *name, bool kicks)
{
	struct endpoint *a = open_pair();
	int shown = 0;

	for (int try = 0; try < TRIES; try++) {
		if (try % TRIES_PER_QP == 0)
			connect_endpoints(a, a->peer);
		shown += make(a, kicks);
	}
	test_note("%s showed %d times", name, shown);
	CHECK(shown >= LEAST_SHOWN);
}

static void expect_all_shown(bool kicks)
{
	expect_shown(deregisters_early, "an early deregistration", kicks);
	expect_shown(uses_a_read_early, "an early use", kicks);
	expect_shown(reuses_a_buffer, "a reused buffer", kicks);
	expect_shown(has_no_fence, "a missing fence", kicks);
}

static void mistakes_show_after_a_kick(void)
{
	expect_all_shown(true);
}

static void mistakes_show_on_a_worker(void)
{
	expect_all_shown(false);
}

const struct test_case late_cases[] = {
	CASE(mistakes_show_after_a_kick),
	CASE(mistakes_show_on_a_worker),
	{}
};
