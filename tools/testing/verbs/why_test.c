// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A stalled or failed QP says why, in words. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

PAIR_FIXTURE(why, .size = PAGE);

/* `rnicpi show` has the phrase on the line after the QP's own. */
static void expect_shown(struct endpoint *ep, const char *phrase)
{
	char command[64], heading[32], line[512];
	bool follows = false, found = false;
	FILE *output;

	expect_why(ep->qp, phrase);
	snprintf(command, sizeof(command), "rnicpi show %s", ep->context->attr.name);
	snprintf(heading, sizeof(heading), "  QP %u: ", ep->qp->qpn);
	output = MADE(popen(command, "r"));
	while (fgets(line, sizeof(line), output)) {
		found |= follows && strstr(line, phrase);
		follows = strstr(line, heading);
	}
	CHECK_EQ(0, pclose(output));
	CHECK(found);
}

static void wait_for_ever(struct endpoint *a, struct endpoint *b)
{
	a->attr.timeout = 0;
	connect_endpoints(a, b);
}

TEST_PAIR(why, show_names_the_qp_that_has_no_receive_until_it_has_one)
{
	char phrase[64];

	snprintf(phrase, sizeof(phrase), "no receive posted at sim1 QP %u", b->qp->qpn);
	post(a, RNICPI_WR_SEND);
	expect_shown(a, phrase);
	post_recv(b, .id = 0);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK(!qp_info(a->qp).why[0]);
	CHECK(!qp_info(b->qp).why[0]);
}

TEST_PAIR(why, show_names_the_key_and_the_right_that_it_lacks)
{
	uint32_t key = region_with(b, RNICPI_ACCESS_REMOTE_READ)->rkey;
	char phrase[64];

	snprintf(phrase, sizeof(phrase), "rkey %#x lacks remote write", key);
	post(a, RNICPI_WR_WRITE, .rkey = key, .length = 8);
	expect_shown(a, phrase);
	expect_shown(b, phrase);
}

TEST_PAIR(why, show_names_the_state_of_a_peer_that_is_not_ready)
{
	wait_for_ever(a, b);
	move_to(b, RNICPI_QPS_RESET);
	move_to(b, RNICPI_QPS_INIT);
	post(a, RNICPI_WR_WRITE);
	expect_shown(a, "peer QP is in INIT");
}

TEST_PAIR(why, the_cause_outlasts_the_retries_and_ends_with_reset)
{
	a->attr.rnr_retry = 1;
	connect_endpoints(a, b);
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_RNR_RETRY_EXC_ERR);
	expect_why(a->qp, "no receive posted at sim1");

	a->attr.timeout = 8;
	connect_endpoints(a, b);
	CHECK(!qp_info(a->qp).why[0]);
	move_to(b, RNICPI_QPS_ERR);
	post(a, RNICPI_WR_WRITE);
	expect_send(a, 0, RNICPI_WC_RETRY_EXC_ERR);
	expect_why(a->qp, "peer QP is in ERR");
	expect_why(b->qp, "its owner moved it to ERR");
}

TEST_PAIR(why, a_peer_that_cannot_be_reached_is_explained)
{
	char phrase[64];

	a->attr.pkey_index = 1;
	b->attr.pkey_index = 1;
	wait_for_ever(a, b);
	post(a, RNICPI_WR_WRITE);
	expect_why(a->qp, "P_Key");

	b->self.qpn ^= 0x800000;
	wait_for_ever(a, b);
	post(a, RNICPI_WR_WRITE);
	snprintf(phrase, sizeof(phrase), "QP %u", b->self.qpn);
	expect_why(a->qp, phrase);

	b->self.lid = 999;
	wait_for_ever(a, b);
	post(a, RNICPI_WR_WRITE);
	expect_why(a->qp, "LID 999");
}

TEST_PAIR(why, a_refused_request_is_explained)
{
	const struct {
		struct request request;
		const char *phrase;
	} cases[] = {
		{ { RNICPI_WR_WRITE, .length = 1, .lkey = stale_key(a) }, "is not registered" },
		{ { RNICPI_WR_READ, .length = 1, .remote_offset = PAGE }, "does not cover" },
		{ { RNICPI_WR_READ, .length = 1, .rkey = region_in_other_pd(b)->rkey },
		  "another PD" },
		{ { RNICPI_WR_FETCH_ADD, .remote_offset = 1 }, "align" },
		{ { RNICPI_WR_SEND, .length = 9 }, "receive" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		connect_endpoints(a, b);
		post_recv(b, .length = 8);
		CHECK_OK(post_request(a, &cases[i].request));
		expect_state(a->qp, RNICPI_QPS_ERR);
		expect_why(a->qp, cases[i].phrase);
	}
}

TEST_PAIR(why, only_the_connected_qp_learns_the_expected_psn)
{
	struct endpoint stranger;

	endpoint_open(&stranger, &(struct endpoint_opts){ .share = a });
	stranger.attr.timeout = 0;
	stranger.attr.sq_psn += 100;
	endpoint_aim(&stranger, &b->self);
	move_to(&stranger, RNICPI_QPS_RTS);
	post(&stranger, RNICPI_WR_WRITE);
	expect_why(stranger.qp, "is connected to QP");
	CHECK(!strstr(qp_info(stranger.qp).why, "0x"));
	endpoint_close(&stranger);

	a->attr.sq_psn += 100;
	wait_for_ever(a, b);
	post(a, RNICPI_WR_WRITE);
	expect_why(a->qp, "ahead of the 0x123456");
}

TEST_PAIR(why, only_its_owner_learns_the_key_of_a_bad_receive)
{
	const uint32_t key = region_with(b, RNICPI_ACCESS_REMOTE_READ)->lkey;
	char number[16];

	snprintf(number, sizeof(number), "%#x", key);
	post_recv(b, .length = 8, .lkey = key);
	post(a, RNICPI_WR_SEND, .length = 8);
	expect_send(a, 0, RNICPI_WC_REM_OP_ERR);
	expect_why(b->qp, number);
	expect_why(a->qp, "the receive's lkey");
	CHECK(!strstr(qp_info(a->qp).why, number));
}

TEST_HARNESS_MAIN
