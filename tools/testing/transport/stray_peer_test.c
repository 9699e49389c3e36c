// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Packets that no well-behaved peer sends. A QP that starts again at a chosen PSN makes
 * requests that are out of place, and a third QP that answers another's makes wrong responses.
 */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define MTU 256
#define PSN 0xffffff

PAIR_FIXTURE(stray, .size = 4 * PAGE);

static void connect_at_psn(struct endpoint *a, struct endpoint *b)
{
	a->attr.path_mtu = MTU;
	b->attr.path_mtu = MTU;
	a->attr.sq_psn = PSN;
	b->attr.rq_psn = PSN;
	a->attr.timeout = 0;
	refill(b);
	connect_endpoints(a, b);
	post_recv(b, .length = b->size);
}

static void restart_at(struct endpoint *ep, uint32_t psn)
{
	move_to(ep, RNICPI_QPS_RESET);
	ep->attr.sq_psn = psn;
	move_to(ep, RNICPI_QPS_RTS);
}

/* The responder is left with the first packet of a WRITE of two. */
static void break_off_a_write(struct endpoint *a, struct endpoint *b)
{
	connect_at_psn(a, b);
	start_counting(a);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 2);
	post(a, RNICPI_WR_WRITE, .length = 2 * MTU);
	WAIT_FOR(counted(a, "link_dropped") && !qp_info(b->qp).attr.rq_psn);
}

static void expect_refusal(struct endpoint *a, struct endpoint *b, const char *why, size_t placed)
{
	expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
	expect_event(b->context, RNICPI_EVENT_QP_REQ_ERR, b->qp);
	expect_why(b->qp, why);
	expect_recv(b, 0, RNICPI_WC_WR_FLUSH_ERR);
	expect_copied(b, 0, 0, placed);
}

TEST_PAIR(stray, a_message_that_starts_inside_another_is_refused)
{
	const uint32_t opcodes[] = { RNICPI_WR_WRITE, RNICPI_WR_SEND, RNICPI_WR_READ,
				     RNICPI_WR_FETCH_ADD };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		note("opcode %u", opcodes[i]);
		break_off_a_write(a, b);
		restart_at(a, PSN + 1);
		post(a, opcodes[i], .length = 8, .remote_offset = PAGE);
		expect_refusal(a, b, "out of place", MTU);
	}
}

TEST_PAIR(stray, the_rest_of_a_message_that_never_started_is_refused)
{
	for (uint32_t packets = 2; packets <= 3; packets++) {
		connect_at_psn(a, b);
		restart_at(a, PSN - 1);
		post(a, RNICPI_WR_WRITE, .length = packets * MTU);
		expect_refusal(a, b, "out of place", 0);
	}
}

TEST_PAIR(stray, a_write_that_goes_on_as_a_send_is_refused)
{
	break_off_a_write(a, b);
	restart_at(a, PSN);
	post(a, RNICPI_WR_SEND, .length = 2 * MTU);
	expect_refusal(a, b, "out of place", MTU);
}

TEST_PAIR(stray, a_write_that_ends_early_or_late_is_refused)
{
	const uint32_t lengths[] = { MTU + 1, 2 * MTU - 1, 2 * MTU + 1, 8 * MTU };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		note("%u bytes", lengths[i]);
		break_off_a_write(a, b);
		restart_at(a, PSN);
		post(a, RNICPI_WR_WRITE, .length = lengths[i]);
		expect_refusal(a, b, "do not add up", MTU);
	}
}

/* @a waits for the answer to @asked, and gets the answer to @answered. */
static void answer_wrongly(struct endpoint *a, struct endpoint *b, const struct request *asked,
			   const struct request *answered)
{
	struct endpoint other;

	endpoint_open(&other, &(struct endpoint_opts){ .share = a, .size = a->size });
	connect_at_psn(a, b);
	other.attr = a->attr;
	endpoint_aim(&other, &b->self);
	restart_at(&other, PSN);

	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	CHECK_OK(post_request(a, asked));
	expect_why(a->qp, "dropped a packet");
	CHECK_OK(post_request(&other, answered));
	expect_send(a, 0, RNICPI_WC_BAD_RESP_ERR);
	expect_untouched(a);
	endpoint_close(&other);
}

TEST_PAIR(stray, a_response_longer_or_shorter_than_its_read_places_nothing)
{
	const uint32_t lengths[] = { 0, 99, 101, MTU, 8 * MTU };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		note("%u bytes", lengths[i]);
		answer_wrongly(a, b, REQUEST(RNICPI_WR_READ, .length = 100),
			       REQUEST(RNICPI_WR_READ, .length = lengths[i]));
	}
}

TEST_PAIR(stray, a_response_of_the_wrong_kind_places_nothing)
{
	const struct request *read = REQUEST(RNICPI_WR_READ, .length = 8);
	const struct request *add = REQUEST(RNICPI_WR_FETCH_ADD);

	answer_wrongly(a, b, read, add);
	answer_wrongly(a, b, add, read);
	answer_wrongly(a, b, REQUEST(RNICPI_WR_WRITE, .length = 8), read);
	answer_wrongly(a, b, REQUEST(RNICPI_WR_SEND, .length = 8), add);
}

TEST_HARNESS_MAIN
