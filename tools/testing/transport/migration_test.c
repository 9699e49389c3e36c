// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Automatic path migration, without a connection manager. Both paths take the one cable. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define ALTERNATE_SL 3
#define LOADING (RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)

PAIR_FIXTURE(migration);

static uint32_t migration_state(struct endpoint *ep)
{
	return qp_info(ep->qp).attr.path_mig_state;
}

static void choose_alternate(struct endpoint *ep)
{
	ep->attr.alt_av = ep->attr.av;
	ep->attr.alt_av.sl = ALTERNATE_SL;
	ep->attr.alt_timeout = ep->attr.timeout;
	ep->attr.path_mig_state = RNICPI_MIG_REARM;
}

static void arm(struct endpoint *a, struct endpoint *b)
{
	CHECK_OK(try_modify(a, RNICPI_QPS_RTS, LOADING));
	expect_working(a, b);
	CHECK_EQ(RNICPI_MIG_REARM, migration_state(a));
	CHECK_OK(try_modify(b, RNICPI_QPS_RTS, LOADING));
	expect_working(a, b);
	CHECK_EQ(RNICPI_MIG_ARMED, migration_state(a));
	CHECK_EQ(RNICPI_MIG_ARMED, migration_state(b));
}

static void force(struct endpoint *ep)
{
	ep->attr.path_mig_state = RNICPI_MIG_MIGRATED;
	CHECK_OK(try_modify(ep, RNICPI_QPS_RTS, RNICPI_QP_PATH_MIG_STATE));
}

static void expect_migrated(struct endpoint *ep)
{
	expect_event(ep->context, RNICPI_EVENT_PATH_MIG, ep->qp);
	CHECK_EQ(RNICPI_MIG_MIGRATED, migration_state(ep));
	CHECK_EQ(ALTERNATE_SL, qp_info(ep->qp).attr.av.sl);
}

TEST_PAIR(migration, the_peer_follows_a_forced_one_and_both_arm_again)
{
	for (int round = 0; round < 2; round++) {
		choose_alternate(a);
		choose_alternate(b);
		arm(a, b);
		force(a);
		expect_migrated(a);
		expect_working(a, b);
		expect_migrated(b);
		expect_working(b, a);
	}
}

TEST_PAIR(migration, it_takes_the_place_of_a_retry_error)
{
	a->attr.retry_cnt = 0;
	connect_endpoints(a, b);
	choose_alternate(a);
	choose_alternate(b);
	arm(a, b);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	expect_working(a, b);
	expect_migrated(a);
	expect_migrated(b);
}

TEST_PAIR(migration, a_request_by_the_wrong_path_is_an_error)
{
	choose_alternate(a);
	choose_alternate(b);
	b->attr.alt_av.dlid++;
	arm(a, b);
	force(a);
	post(a, RNICPI_WR_WRITE, .length = 64, .remote_offset = 4096);
	expect_event(b->context, RNICPI_EVENT_PATH_MIG_ERR, b->qp);
	CHECK_EQ(RNICPI_MIG_ARMED, migration_state(b));
	expect_pattern(b->buf + 4096, 64, b->self.seed, 4096);
}

TEST_PAIR(migration, bad_attributes_change_nothing)
{
	choose_alternate(a);
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_RTS, RNICPI_QP_PATH_MIG_STATE));
	a->attr.alt_av.port = 2;
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_RTS, LOADING));
	choose_alternate(a);
	a->attr.alt_timeout = 32;
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_RTS, LOADING));
	choose_alternate(a);
	a->attr.path_mig_state = RNICPI_MIG_ARMED + 1;
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_RTS, LOADING));
	choose_alternate(a);
	a->attr.alt_pkey_index = UINT16_MAX;
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_RTS, LOADING));
	CHECK_EQ(RNICPI_MIG_MIGRATED, migration_state(a));
	CHECK_EQ(0, qp_info(a->qp).attr.alt_av.port);
	expect_working(a, b);
}

TEST_HARNESS_MAIN
