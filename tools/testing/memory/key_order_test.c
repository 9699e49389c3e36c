// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What binds, registrations and invalidations wait for. They all complete in order. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/keys.h"

PAIR_FIXTURE(order);

static struct rnicpi_mr *mapped_region(struct endpoint *ep)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(ep->pd, ep->size / PAGE + 1));

	CHECK_OK(rnicpi_map_mr(mr, ep->buf, ep->size, RNICPI_ACCESS_LOCAL_WRITE));
	return mr;
}

/* The next packet is lost. With no @timeout, nothing else is sent. */
static void lose_next_request(struct endpoint *a, struct endpoint *b, uint8_t timeout)
{
	a->attr.timeout = timeout;
	connect_endpoints(a, b);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
}

TEST_PAIR(order, a_bind_and_a_registration_do_not_wait_for_an_ack)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(a->pd, RNICPI_MW_TYPE_2));
	struct rnicpi_mr *mr = mapped_region(a);

	lose_next_request(a, b, 0);
	post(a, RNICPI_WR_WRITE, .id = 1);
	post_bind(a, mw, .length = 64);
	post_fast_reg(a, mr, a->self.iova, ACCESS_FAST);
	WAIT_FOR(window_attr(mw).valid && region_attr(mr).valid);
	expect_no_wc(a->send_cq);

	/* This one shows the gap. The retry must not change the keys again, which would fail. */
	post(a, RNICPI_WR_WRITE, .id = 2, .length = 64, .lkey = mr->lkey);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_WC_BIND_MW, expect_send(a, 0, RNICPI_WC_SUCCESS).opcode);
	CHECK_EQ(RNICPI_WC_REG_MR, expect_send(a, 0, RNICPI_WC_SUCCESS).opcode);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(order, a_fenced_bind_waits_for_a_read)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(a->pd, RNICPI_MW_TYPE_2));
	const struct rnicpi_send_wr bind = {
		.opcode = RNICPI_WR_BIND_MW,
		.flags = RNICPI_SEND_FENCE,
		.bind = { .mw = mw, .mr = a->mr, .addr = a->self.iova, .length = 64,
			  .rkey = rnicpi_next_key(mw->rkey), .access = ACCESS_REMOTE },
	};

	lose_next_request(a, b, 0);
	post(a, RNICPI_WR_READ, .length = 8);
	CHECK_OK(rnicpi_post_send(a->qp, &bind, NULL));
	CHECK(!window_attr(mw).valid);
}

TEST_PAIR(order, an_invalidation_waits_for_earlier_requests)
{
	struct rnicpi_mr *mr = fast_region(a);

	post(a, RNICPI_WR_SEND, .id = 1);
	post(a, RNICPI_WR_LOCAL_INV, .id = 2, .imm = mr->lkey);
	WAIT_FOR(counted(a, "rnr_naks_received") > 1);
	CHECK(region_attr(mr).valid);
	post_recv(b, .length = 8);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_send(a, 2, RNICPI_WC_SUCCESS);
	CHECK(!region_attr(mr).valid);
}

TEST_PAIR(order, a_bad_registration_fails_after_earlier_requests_have_ended)
{
	struct rnicpi_mr *unmapped = MADE(rnicpi_alloc_mr(a->pd, 1));

	lose_next_request(a, b, 10);
	post(a, RNICPI_WR_WRITE, .id = 1);
	post_fast_reg(a, unmapped, 0, ACCESS_FAST);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	expect_key_error(a, b, "has no memory mapped");
}

TEST_HARNESS_MAIN
