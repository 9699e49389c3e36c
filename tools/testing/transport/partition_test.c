// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* P_Keys, on every type of QP. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

enum { FULL_MEMBER, LIMITED_MEMBER, EMPTY_ENTRY };

PAIR_FIXTURE(rc, .size = PAGE);
PAIR_FIXTURE(uc, .size = PAGE, .type = RNICPI_QP_UC);
PAIR_FIXTURE(ud, .size = PAGE, .type = RNICPI_QP_UD);

static void join(struct endpoint *a, uint16_t a_index, struct endpoint *b, uint16_t b_index)
{
	note("P_Key indices %u and %u", a_index, b_index);
	a->attr.pkey_index = a_index;
	b->attr.pkey_index = b_index;
	connect_endpoints(a, b);
	start_counting(b);
}

static void expect_cut_off(struct endpoint *a, struct endpoint *b)
{
	bool reliable = a->qp->type == RNICPI_QP_RC;

	post_recv(b, .length = 100);
	post(a, RNICPI_WR_SEND, .length = 8);
	expect_send(a, 0, reliable ? RNICPI_WC_RETRY_EXC_ERR : RNICPI_WC_SUCCESS);
	WAIT_FOR(counted(b, "bad_pkey_drops"));
	CHECK_EQ(1, counted(b, "bad_pkey_drops"));
	CHECK_EQ(1, qp_info(b->qp).recvs_posted);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(b->qp).attr.state);
	expect_no_wc(b->recv_cq);
}

static void check_partitions(struct endpoint *a, struct endpoint *b)
{
	join(a, FULL_MEMBER, b, LIMITED_MEMBER);
	expect_working(a, b);
	expect_working(b, a);

	a->attr.timeout = 8;
	a->attr.retry_cnt = 0;
	join(a, LIMITED_MEMBER, b, LIMITED_MEMBER);
	expect_cut_off(a, b);
	join(a, FULL_MEMBER, b, EMPTY_ENTRY);
	expect_cut_off(a, b);
	join(a, EMPTY_ENTRY, b, EMPTY_ENTRY);
	expect_cut_off(a, b);
}

TEST_PAIR(rc, talking_takes_one_partition_and_a_full_member)
{
	check_partitions(a, b);
}

TEST_PAIR(uc, talking_takes_one_partition_and_a_full_member)
{
	check_partitions(a, b);
}

TEST_PAIR(ud, talking_takes_one_partition_and_a_full_member)
{
	check_partitions(a, b);
}

TEST_PAIR(ud, a_completion_has_the_receivers_index)
{
	join(a, FULL_MEMBER, b, LIMITED_MEMBER);
	post_recv(b, .length = 100);
	post(a, RNICPI_WR_SEND);
	CHECK_EQ(LIMITED_MEMBER, expect_recv(b, 0, RNICPI_WC_SUCCESS).pkey_index);
}

TEST_HARNESS_MAIN
