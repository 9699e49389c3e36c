// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Our QP state table against Linux's, which ib_core answers for. States, types and
 * attribute bits have the same values in both.
 */
#include <kunit/test.h>
#include <rdma/ib_verbs.h>

#include "rdma_core/verbs/qp_state.h"

#define STATES (RNICPI_QPS_ERR + 1)

static bool linux_allows(u32 type, u32 from, u32 to, u32 mask)
{
	return ib_modify_qp_is_ok(from, to, type, IB_QP_STATE | mask);
}

static void check_legal(struct kunit *test, u32 type, u32 from, u32 to,
			const struct rnicpi_qp_rule *rule)
{
	u32 required = 0, optional = 0;

	KUNIT_ASSERT_TRUE_MSG(test, linux_allows(type, from, to, rule->required),
			      "type %u, from %u to %u", type, from, to);
	for (u32 bit = IB_QP_CUR_STATE; bit <= IB_QP_DEST_QPN; bit <<= 1) {
		if (!linux_allows(type, from, to, rule->required & ~bit))
			required |= bit;
		else if (linux_allows(type, from, to, rule->required | bit))
			optional |= bit;
	}
	KUNIT_EXPECT_EQ_MSG(test, rule->required, required, "type %u, from %u to %u", type, from,
			    to);
	KUNIT_EXPECT_EQ_MSG(test, rule->optional, optional, "type %u, from %u to %u", type, from,
			    to);
}

/* Linux answers only for a given mask, so offer it what each move of the type requires. */
static void check_illegal(struct kunit *test, u32 type, u32 from, u32 to)
{
	struct rnicpi_qp_rule rule;

	for (u32 move = 0; move < STATES * STATES; move++)
		if (rnicpi_qp_transition(type, move / STATES, move % STATES, &rule))
			KUNIT_ASSERT_FALSE_MSG(test, linux_allows(type, from, to, rule.required),
					       "type %u, from %u to %u", type, from, to);
}

static void check_type(struct kunit *test, u32 type)
{
	for (u32 move = 0; move < STATES * STATES; move++) {
		u32 from = move / STATES, to = move % STATES;
		struct rnicpi_qp_rule rule;

		/* A reliable QP is never in SQE. */
		if (type == RNICPI_QP_RC && from == RNICPI_QPS_SQE)
			continue;
		if (rnicpi_qp_transition(type, from, to, &rule))
			check_legal(test, type, from, to, &rule);
		else
			check_illegal(test, type, from, to);
	}
}

static void rc_moves_as_in_linux(struct kunit *test)
{
	check_type(test, IB_QPT_RC);
}

static void uc_moves_as_in_linux(struct kunit *test)
{
	check_type(test, IB_QPT_UC);
}

static void ud_moves_as_in_linux(struct kunit *test)
{
	check_type(test, IB_QPT_UD);
}

static void no_move_leads_to_an_unknown_state(struct kunit *test)
{
	struct rnicpi_qp_rule rule;

	for (u32 from = 0; from < STATES; from++) {
		KUNIT_EXPECT_FALSE(test, rnicpi_qp_transition(RNICPI_QP_RC, from, STATES, &rule));
		KUNIT_EXPECT_FALSE(test, rnicpi_qp_transition(RNICPI_QP_RC, from,
							      0x100 + RNICPI_QPS_RTS, &rule));
	}
}

static void a_stream_never_goes_back(struct kunit *test)
{
	struct rnicpi_qp_rule rule;

	KUNIT_EXPECT_TRUE(test,
			  rnicpi_stream_qp_transition(RNICPI_QPS_INIT, RNICPI_QPS_RTS, &rule));
	KUNIT_EXPECT_EQ(test, rule.required, 0);
	KUNIT_EXPECT_FALSE(test, rnicpi_stream_qp_transition(RNICPI_QPS_RTS, STATES, &rule));
	for (u32 from = RNICPI_QPS_RTS; from < STATES; from++)
		for (u32 to = RNICPI_QPS_INIT; to <= RNICPI_QPS_RTS; to++)
			KUNIT_EXPECT_EQ(test, rnicpi_stream_qp_transition(from, to, &rule),
					from == to);
}

static void each_type_needs_its_port_capability(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rnicpi_qp_type_cap(RNICPI_QP_RC), RNICPI_PORT_CAP_RC);
	KUNIT_EXPECT_EQ(test, rnicpi_qp_type_cap(RNICPI_QP_UC), RNICPI_PORT_CAP_UC);
	KUNIT_EXPECT_EQ(test, rnicpi_qp_type_cap(RNICPI_QP_UD), RNICPI_PORT_CAP_UD);
	KUNIT_EXPECT_EQ(test, rnicpi_qp_type_cap(RNICPI_QP_UD + 1), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(rc_moves_as_in_linux),
	KUNIT_CASE(uc_moves_as_in_linux),
	KUNIT_CASE(ud_moves_as_in_linux),
	KUNIT_CASE(no_move_leads_to_an_unknown_state),
	KUNIT_CASE(a_stream_never_goes_back),
	KUNIT_CASE(each_type_needs_its_port_capability),
	{}
};

static struct kunit_suite qp_state_suite = { .name = "rnicpi_qp_state", .test_cases = cases };
kunit_test_suite(qp_state_suite);
