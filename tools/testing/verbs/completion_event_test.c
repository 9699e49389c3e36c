// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Arming a CQ, and the events on its channel. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"

PAIR_FIXTURE(events, .channel = true);

/* Returns whether entries were already waiting. */
static bool arm(struct rnicpi_cq *cq, uint32_t how)
{
	bool missed;

	CHECK_OK(rnicpi_arm_cq(cq, how, &missed));
	return missed;
}

static struct rnicpi_cq *fetch_event(struct endpoint *ep)
{
	struct rnicpi_cq *cq;

	CHECK(readable_within(ep->channel->fd, PATIENCE_NS));
	CHECK_OK(rnicpi_get_cq_event(ep->channel, &cq));
	return cq;
}

static void expect_cq_event(struct endpoint *ep, struct rnicpi_cq *cq)
{
	CHECK(fetch_event(ep) == cq);
	rnicpi_ack_cq_events(cq, 1);
}

/* Counts the receive CQ's events so far, with a new event of the send CQ as the marker. */
static unsigned int receive_events(struct endpoint *ep)
{
	unsigned int count = 0;
	bool marked = false;

	arm(ep->send_cq, RNICPI_ARM_ALL);
	post(ep, RNICPI_WR_WRITE);
	next_wc(ep->send_cq);
	while (!marked || readable_within(ep->channel->fd, 0)) {
		struct rnicpi_cq *cq = fetch_event(ep);

		rnicpi_ack_cq_events(cq, 1);
		count += cq == ep->recv_cq;
		marked |= cq == ep->send_cq;
	}
	return count;
}

TEST_PAIR(events, a_cq_that_is_not_armed_is_silent)
{
	transfer(a, b, RNICPI_WR_SEND, .flags = RNICPI_SEND_SOLICITED);
	CHECK_EQ(0, receive_events(b));
}

TEST_PAIR(events, each_arming_gives_one_event)
{
	for (int round = 0; round < 3; round++) {
		CHECK(!arm(b->recv_cq, RNICPI_ARM_ALL));
		CHECK(!arm(b->recv_cq, RNICPI_ARM_ALL));
		for (int i = 0; i < 3; i++)
			transfer(a, b, RNICPI_WR_SEND);
		CHECK_EQ(1, receive_events(b));
	}
}

TEST_PAIR(events, unread_events_of_one_cq_are_all_kept)
{
	for (int i = 0; i < 3; i++) {
		arm(b->recv_cq, RNICPI_ARM_ALL);
		transfer(a, b, RNICPI_WR_SEND);
	}
	CHECK_EQ(3, receive_events(b));
}

TEST_PAIR(events, entries_already_present_are_reported_and_do_not_fire)
{
	post_recv(b, .id = 1);
	post_recv(b, .id = 2);
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK(arm(b->recv_cq, RNICPI_ARM_ALL));
	CHECK_EQ(0, receive_events(b));
	post(a, RNICPI_WR_SEND);
	expect_cq_event(b, b->recv_cq);
}

TEST_PAIR(events, an_unsignalled_request_does_not_fire)
{
	arm(a->send_cq, RNICPI_ARM_ALL);
	post(a, RNICPI_WR_WRITE, .unsignaled = true);
	WAIT_FOR(!qp_info(a->qp).sends_posted);
	CHECK(!readable_within(a->channel->fd, 0));
	post(a, RNICPI_WR_WRITE);
	expect_cq_event(a, a->send_cq);
}

TEST_PAIR(events, solicited_only_waits_for_a_solicited_receive)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_SEND_IMM, RNICPI_WR_WRITE_IMM };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		arm(b->recv_cq, RNICPI_ARM_SOLICITED);
		transfer(a, b, opcodes[i], .length = 3000);
		transfer(a, b, RNICPI_WR_WRITE, .flags = RNICPI_SEND_SOLICITED);
		CHECK_EQ(0, receive_events(b));
		transfer(a, b, opcodes[i], .length = 3000, .flags = RNICPI_SEND_SOLICITED);
		CHECK_EQ(1, receive_events(b));
	}
}

TEST_PAIR(events, solicited_only_fires_on_any_failure_and_on_no_successful_send)
{
	arm(a->send_cq, RNICPI_ARM_SOLICITED);
	arm(b->recv_cq, RNICPI_ARM_SOLICITED);
	transfer(b, a, RNICPI_WR_WRITE);
	post_recv(b, .id = 1);
	transfer(a, b, RNICPI_WR_WRITE, .flags = RNICPI_SEND_SOLICITED);
	CHECK(!readable_within(a->channel->fd, 0));
	post(a, RNICPI_WR_WRITE, .length = 1, .rkey = stale_key(b));
	expect_cq_event(a, a->send_cq);
	expect_cq_event(b, b->recv_cq);
	expect_recv(b, 1, RNICPI_WC_WR_FLUSH_ERR);
}

TEST_PAIR(events, armed_for_all_and_for_solicited_is_armed_for_all)
{
	for (int all_first = 0; all_first <= 1; all_first++) {
		arm(b->recv_cq, all_first ? RNICPI_ARM_ALL : RNICPI_ARM_SOLICITED);
		arm(b->recv_cq, all_first ? RNICPI_ARM_SOLICITED : RNICPI_ARM_ALL);
		transfer(a, b, RNICPI_WR_SEND);
		CHECK_EQ(1, receive_events(b));
	}
}

static void *block_for_event(void *argument)
{
	struct endpoint *ep = argument;
	struct rnicpi_cq *cq;

	CHECK_OK(rnicpi_get_cq_event(ep->channel, &cq));
	CHECK(cq == ep->recv_cq);
	rnicpi_ack_cq_events(cq, 1);
	return NULL;
}

TEST_PAIR(events, an_event_wakes_a_blocked_reader)
{
	pthread_t reader = start_thread(block_for_event, b);

	arm(b->recv_cq, RNICPI_ARM_ALL);
	sleep_ms(20);
	transfer(a, b, RNICPI_WR_SEND);
	join_thread(reader);
}

static void *destroy_send_cq(void *argument)
{
	struct endpoint *ep = argument;

	CHECK_OK(rnicpi_destroy_cq(ep->send_cq));
	return NULL;
}

TEST_PAIR(events, destroy_waits_for_fetched_events_and_drops_the_others)
{
	uint32_t cqs = device_usage("sim0").objects[RNICPI_OBJECT_CQ];
	pthread_t destroyer;

	for (int i = 0; i < 3; i++) {
		arm(a->send_cq, RNICPI_ARM_ALL);
		transfer(a, b, RNICPI_WR_WRITE);
	}
	fetch_event(a);
	fetch_event(a);
	CHECK_OK(rnicpi_destroy_qp(a->qp));
	destroyer = start_thread(destroy_send_cq, a);
	WAIT_FOR(device_usage("sim0").objects[RNICPI_OBJECT_CQ] == cqs - 1);
	CHECK(!readable_within(a->channel->fd, 0));

	rnicpi_ack_cq_events(a->send_cq, 1);
	sleep_ms(30);
	CHECK_ERR(EBUSY, pthread_tryjoin_np(destroyer, NULL));
	rnicpi_ack_cq_events(a->send_cq, 1);
	join_thread(destroyer);
}

TEST_PAIR(events, no_wake_up_is_lost)
{
	ping_pong_asleep(a, b, 1000);
}

TEST_HARNESS_MAIN
