// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A kernel consumer's mistakes show too, whether it kicks or leaves its work to a worker. */
#include <linux/sched.h>

#include "cases.h"

#define TRIES		100
#define TRIES_PER_QP	10
#define LEAST_SHOWN	80

static void expect_early_use_to_show(bool kicks)
{
	struct endpoint *a = open_pair();
	int shown = 0;

	for (int try = 0; try < TRIES; try++) {
		struct request *read = new_request(a, RNICPI_WR_READ, 0, 64);
		u64 id;

		if (try % TRIES_PER_QP == 0)
			connect_endpoints(a, a->peer);
		a->buf[63] = 0;
		a->peer->buf[63] = 7;
		read->wr.will_kick = kicks;
		id = post(a, read);
		if (kicks)
			rnicpi_kick(a->qp);
		else
			cond_resched();
		shown += READ_ONCE(a->buf[63]) != 7;
		expect_wc(a->send_cq, a->qp, id, RNICPI_WC_SUCCESS);
		CHECK_EQ(7, a->buf[63]);
	}
	test_note("it showed %d times", shown);
	CHECK(shown >= LEAST_SHOWN);
}

static void a_read_is_late_after_a_kick(void)
{
	expect_early_use_to_show(true);
}

static void a_read_is_late_on_a_worker(void)
{
	expect_early_use_to_show(false);
}

const struct test_case late_cases[] = {
	CASE(a_read_is_late_after_a_kick),
	CASE(a_read_is_late_on_a_worker),
	{}
};
