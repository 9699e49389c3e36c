// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The QP state machine: every transition, with every attribute. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define STATES (RNICPI_QPS_ERR + 1)
#define PATH_MIGRATION (RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)
#define KNOWN_ATTRS ((RNICPI_QP_PATH_MIG_STATE * 2 - 1) | RNICPI_QP_DEST_QPN)
#define RC_ATTRS                                                                                   \
	(RNICPI_QP_TIMEOUT | RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY | RNICPI_QP_MIN_RNR_TIMER | \
	 RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC)
#define CONNECTED_ATTRS (RNICPI_QP_ACCESS | RNICPI_QP_AV | PATH_MIGRATION)
#define PARTITION_AND_RIGHTS (RNICPI_QP_PKEY_INDEX | RNICPI_QP_ACCESS | RNICPI_QP_QKEY)
#define RESUMING (RNICPI_QP_CUR_STATE | RNICPI_QP_ACCESS | RNICPI_QP_QKEY)
#define RUNNING (RESUMING | PATH_MIGRATION | RNICPI_QP_MIN_RNR_TIMER)

/* Besides these, any state may go to RESET, and any but RESET to ERR, with no attribute. */
static const struct transition {
	uint32_t from;
	uint32_t to;
	uint32_t optional; /* for the types that have them */
} transitions[] = {
	{ RNICPI_QPS_RESET, RNICPI_QPS_INIT, 0 },
	{ RNICPI_QPS_INIT, RNICPI_QPS_INIT, PARTITION_AND_RIGHTS | RNICPI_QP_PORT },
	{ RNICPI_QPS_INIT, RNICPI_QPS_RTR, PARTITION_AND_RIGHTS | RNICPI_QP_ALT_PATH },
	{ RNICPI_QPS_RTR, RNICPI_QPS_RTS, RUNNING },
	{ RNICPI_QPS_RTS, RNICPI_QPS_RTS, RUNNING },
	{ RNICPI_QPS_RTS, RNICPI_QPS_SQD, RNICPI_QP_NOTIFY_DRAINED },
	{ RNICPI_QPS_SQD, RNICPI_QPS_RTS, RUNNING },
	{ RNICPI_QPS_SQD, RNICPI_QPS_SQD, PARTITION_AND_RIGHTS | CONNECTED_ATTRS | RC_ATTRS },
	{ RNICPI_QPS_SQE, RNICPI_QPS_RTS, RESUMING },
};

struct rule {
	bool legal;
	uint32_t required;
	uint32_t optional;
};

static struct rule rule_for(uint32_t type, uint32_t from, uint32_t to)
{
	struct rule rule = {
		.legal = to == RNICPI_QPS_RESET ||
			 (to == RNICPI_QPS_ERR && from != RNICPI_QPS_RESET),
	};

	for (const struct transition *t = transitions; t < transitions + ARRAY_SIZE(transitions);
	     t++) {
		if (t->from != from || t->to != to)
			continue;
		rule.legal = true;
		rule.required = to == from + 1 ? required_attrs(type, to) : 0;
		rule.optional = t->optional;
	}
	rule.optional &= type == RNICPI_QP_UD ? ~CONNECTED_ATTRS : ~RNICPI_QP_QKEY;
	if (type != RNICPI_QP_RC)
		rule.optional &= ~RC_ATTRS;
	else if (from == RNICPI_QPS_SQD && to == RNICPI_QPS_SQD)
		rule.optional |= RNICPI_QP_PORT;
	return rule;
}

static void enter(struct endpoint *ep, uint32_t state)
{
	move_to(ep, RNICPI_QPS_RESET);
	move_to(ep, state < RNICPI_QPS_RTS ? state : RNICPI_QPS_RTS);
	if (state == RNICPI_QPS_SQE) {
		post(ep, RNICPI_WR_SEND, .length = 1, .offset = ep->size);
		expect_send(ep, 0, RNICPI_WC_LOC_PROT_ERR);
	} else if (state > RNICPI_QPS_RTS) {
		move_to(ep, state);
	}
	expect_state(ep->qp, state);
}

static void expect_refused_modify(struct endpoint *ep, uint32_t to, uint32_t mask, int error)
{
	struct rnicpi_qp_info before = qp_info(ep->qp), after;

	CHECK_ERR(error, try_modify(ep, to, mask));
	after = qp_info(ep->qp);
	CHECK(!memcmp(&before, &after, sizeof(before)));
}

static void expect_modify(struct endpoint *ep, uint32_t from, uint32_t to, uint32_t mask)
{
	CHECK_OK(try_modify(ep, to, mask));
	CHECK_EQ(to, qp_info(ep->qp).attr.state);
	enter(ep, from);
}

static void try_transition(struct endpoint *ep, uint32_t from, uint32_t to)
{
	struct rule rule = rule_for(ep->qp->type, from, to);

	note("%s to %s", rnicpi_qp_state_str(from), rnicpi_qp_state_str(to));
	if (!rule.legal) {
		expect_refused_modify(ep, to, 0, EINVAL);
		expect_refused_modify(ep, to, required_attrs(ep->qp->type, to), EINVAL);
		return;
	}
	expect_modify(ep, from, to, rule.required);
	expect_modify(ep, from, to, rule.required | rule.optional);
	for (uint32_t bit = RNICPI_QP_CUR_STATE; bit; bit <<= 1) {
		note("%s to %s, attribute %#x", rnicpi_qp_state_str(from), rnicpi_qp_state_str(to),
		     bit);
		if (bit & ~KNOWN_ATTRS)
			expect_refused_modify(ep, to, rule.required | bit, EOPNOTSUPP);
		else if (bit & rule.optional)
			expect_modify(ep, from, to, rule.required | bit);
		else
			expect_refused_modify(ep, to, rule.required ^ bit, EINVAL);
	}
}

static void try_all_transitions(struct endpoint *ep)
{
	ep->attr.alt_av = ep->attr.av;
	for (uint32_t from = 0; from < STATES; from++) {
		if (from == RNICPI_QPS_SQE && ep->qp->type == RNICPI_QP_RC)
			continue;
		enter(ep, from);
		ep->attr.cur_state = from;
		for (uint32_t to = 0; to <= STATES; to++)
			try_transition(ep, from, to);
	}
}

PAIR_FIXTURE(rc);
PAIR_FIXTURE(uc, .type = RNICPI_QP_UC);
PAIR_FIXTURE(ud, .type = RNICPI_QP_UD);

TEST_PAIR(rc, every_transition_takes_exactly_its_attributes)
{
	try_all_transitions(a);
}

TEST_PAIR(uc, every_transition_takes_exactly_its_attributes)
{
	try_all_transitions(a);
}

TEST_PAIR(ud, every_transition_takes_exactly_its_attributes)
{
	try_all_transitions(a);
}

/* Takes the QP to just before @state with @good, and tries the last step with @ep->attr. */
static void expect_bad_value(struct endpoint *ep, uint32_t state, struct rnicpi_qp_attr good)
{
	struct rnicpi_qp_attr bad = ep->attr;

	ep->attr = good;
	enter(ep, state - 1);
	ep->attr = bad;
	expect_refused_modify(ep, state, required_attrs(RNICPI_QP_RC, state), EINVAL);
	ep->attr = good;
}

#define EXPECT_BAD(state, field, value)                        \
	do {                                                   \
		note("%s = %s", #field, #value);               \
		a->attr.field = value;                         \
		expect_bad_value(a, RNICPI_QPS_##state, good); \
	} while (0)

TEST_PAIR(rc, one_bad_value_changes_nothing)
{
	const struct rnicpi_qp_attr good = a->attr;

	EXPECT_BAD(INIT, port, 0);
	EXPECT_BAD(INIT, port, 2);
	EXPECT_BAD(INIT, pkey_index, 64);
	EXPECT_BAD(INIT, pkey_index, UINT16_MAX);
	EXPECT_BAD(RTR, path_mtu, 0);
	EXPECT_BAD(RTR, path_mtu, 128);
	EXPECT_BAD(RTR, path_mtu, 1000);
	EXPECT_BAD(RTR, path_mtu, 8192);
	EXPECT_BAD(RTR, dest_qpn, 1 << 24);
	EXPECT_BAD(RTR, min_rnr_timer, 32);
	EXPECT_BAD(RTR, max_dest_rd_atomic, 17);
	EXPECT_BAD(RTR, av.port, 0);
	EXPECT_BAD(RTR, av.port, 2);
	EXPECT_BAD(RTR, av.sl, 16);
	EXPECT_BAD(RTR, av.dlid, 1 << 16);
	EXPECT_BAD(RTR, av.reserved[1], 1);
	EXPECT_BAD(RTS, timeout, 32);
	EXPECT_BAD(RTS, retry_cnt, 8);
	EXPECT_BAD(RTS, rnr_retry, 8);
	EXPECT_BAD(RTS, max_rd_atomic, 17);
	enter(a, RNICPI_QPS_RTS);
	expect_working(a, b);
}

TEST_PAIR(rc, a_wrong_current_state_refuses_the_modify)
{
	a->attr.cur_state = RNICPI_QPS_SQD;
	expect_refused_modify(a, RNICPI_QPS_RTS, RNICPI_QP_CUR_STATE, EINVAL);
	a->attr.cur_state = RNICPI_QPS_RTS;
	CHECK_OK(try_modify(a, RNICPI_QPS_RTS, RNICPI_QP_CUR_STATE));
}

TEST_PAIR(rc, a_modify_without_a_state_keeps_the_state)
{
	const struct rnicpi_qp_attr attr = { .state = RNICPI_QPS_ERR, .min_rnr_timer = 5 };

	CHECK_OK(rnicpi_modify_qp(a->qp, &attr, RNICPI_QP_MIN_RNR_TIMER));
	CHECK_EQ(5, qp_info(a->qp).attr.min_rnr_timer);
	CHECK_EQ(a->attr.timeout, qp_info(a->qp).attr.timeout);
	expect_working(a, b);
}

TEST_PAIR(rc, a_query_returns_what_was_set_with_psns_cut_to_24_bits)
{
	struct rnicpi_qp_attr seen;

	a->attr = (struct rnicpi_qp_attr){
		.av = { .port = 1, .sl = 15 },
		.rq_psn = 0xab000001,
		.sq_psn = UINT32_MAX,
		.access = RNICPI_ACCESS_REMOTE_READ,
		.path_mtu = 512,
		.pkey_index = 1,
		.port = 1,
		.timeout = 31,
		.retry_cnt = 6,
		.rnr_retry = 5,
		.min_rnr_timer = 31,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 8,
	};
	connect_endpoints(a, b);
	seen = qp_info(a->qp).attr;
	a->attr.rq_psn = 1;
	a->attr.sq_psn = 0xffffff;
	a->attr.cur_state = seen.cur_state;
	CHECK(!memcmp(&a->attr, &seen, sizeof(seen)));
}

TEST_HARNESS_MAIN
