// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The limits that are quick to reach. capacity_test.c reaches the others. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define MAX_SGE 30
#define MAX_INLINE 512

PAIR_FIXTURE(limit, .size = 4 * PAGE,
	     .cap = { .max_send_sge = MAX_SGE, .max_recv_sge = MAX_SGE, .max_inline = MAX_INLINE });
PAIR_FIXTURE(limit_srq, .size = 4 * PAGE, .srq_wr = 4,
	     .cap = { .max_send_sge = MAX_SGE, .max_recv_sge = MAX_SGE });

TEST_PAIR(limit, the_device_announces_the_limits_of_an_adapter)
{
	const struct rnicpi_device_attr *attr = &a->context->attr;

	CHECK_EQ(65536, attr->max_qp);
	CHECK_EQ(65536, attr->max_cq);
	CHECK_EQ(65536, attr->max_srq);
	CHECK_EQ(262144, attr->max_mr);
	CHECK_EQ(16384, attr->max_wr);
	CHECK_EQ(1048576, attr->max_cqe);
	CHECK_EQ(MAX_SGE, attr->max_sge);
	CHECK_EQ(MAX_INLINE, attr->max_inline);
	CHECK_EQ(16, attr->max_rd_atomic);
}

/* Pieces of 100 bytes, last to first, so that two such lists leave the bytes in place. */
static void check_thirty_pieces(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_sge from[MAX_SGE + 1] = { 0 }, to[MAX_SGE + 1] = { 0 };

	for (int i = 0; i < MAX_SGE; i++) {
		from[i] = sge_at(a, (MAX_SGE - 1 - i) * 100, 100);
		to[i] = sge_at(b, (MAX_SGE - 1 - i) * 100, 100);
	}
	CHECK_ERR(EINVAL, post_recv_pieces(b, 0, to, MAX_SGE + 1));
	CHECK_ERR(EINVAL, post_pieces(a, REQUEST(RNICPI_WR_SEND), from, MAX_SGE + 1));
	CHECK_OK(post_recv_pieces(b, 0, to, MAX_SGE));
	CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_SEND), from, MAX_SGE));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, MAX_SGE * 100);
}

TEST_PAIR(limit, thirty_pieces_work_and_one_more_is_refused)
{
	check_thirty_pieces(a, b);
}

TEST_PAIR(limit_srq, thirty_pieces_work_and_one_more_is_refused)
{
	check_thirty_pieces(a, b);
}

TEST_PAIR(limit, inline_data_of_512_bytes_works_and_one_more_is_refused)
{
	CHECK_ERR(EINVAL, try_post(a, RNICPI_WR_SEND, .flags = RNICPI_SEND_INLINE,
				   .length = MAX_INLINE + 1));
	transfer(a, b, RNICPI_WR_SEND, .flags = RNICPI_SEND_INLINE, .length = MAX_INLINE);
	expect_copied(b, 0, 0, MAX_INLINE);
}

static void expect_limit_named(uint32_t limit)
{
	char phrase[64];

	snprintf(phrase, sizeof(phrase), "%u is above the limit of %u", limit + 1, limit);
	note("%s", rnicpi_last_refusal());
	CHECK(strstr(rnicpi_last_refusal(), phrase));
}

TEST_PAIR(limit, asking_for_one_more_is_refused_with_the_limit_in_words)
{
	const struct rnicpi_device_attr *attr = &a->context->attr;
	const struct rnicpi_cq_init cq = { .entries = attr->max_cqe + 1 };
	const struct rnicpi_srq_init srq = { .max_wr = attr->max_wr + 1 };
	const struct {
		struct rnicpi_qp_cap cap;
		uint32_t limit;
	} qps[] = {
		{ { .max_send_wr = attr->max_wr + 1 }, attr->max_wr },
		{ { .max_recv_wr = attr->max_wr + 1 }, attr->max_wr },
		{ { .max_send_sge = MAX_SGE + 1 }, MAX_SGE },
		{ { .max_recv_sge = MAX_SGE + 1 }, MAX_SGE },
		{ { .max_inline = MAX_INLINE + 1 }, MAX_INLINE },
	};

	CHECK_REFUSED(EINVAL, rnicpi_create_cq(a->context, &cq));
	expect_limit_named(attr->max_cqe);
	CHECK_REFUSED(EINVAL, rnicpi_create_srq(a->pd, &srq));
	expect_limit_named(attr->max_wr);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		const struct rnicpi_qp_init init = { a->send_cq, a->recv_cq, .cap = qps[i].cap,
						     .type = RNICPI_QP_RC };

		CHECK_REFUSED(EINVAL, rnicpi_create_qp(a->pd, &init));
		expect_limit_named(qps[i].limit);
	}

	move_to(a, RNICPI_QPS_SQD);
	a->attr.max_rd_atomic = attr->max_rd_atomic + 1;
	a->attr.max_dest_rd_atomic = attr->max_rd_atomic + 1;
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_SQD, RNICPI_QP_MAX_RD_ATOMIC));
	expect_limit_named(attr->max_rd_atomic);
	CHECK_ERR(EINVAL, try_modify(a, RNICPI_QPS_SQD, RNICPI_QP_MAX_DEST_RD_ATOMIC));
	expect_limit_named(attr->max_rd_atomic);
}

TEST_HARNESS_MAIN
