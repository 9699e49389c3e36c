// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues: resizing, overrun and timestamps. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define ENTRIES 8

PAIR_FIXTURE(cq, .cq_entries = ENTRIES, .channel = true, .size = PAGE);
PAIR_FIXTURE(stamped, .cq_flags = RNICPI_CQ_TIMESTAMP, .size = PAGE);

static struct rnicpi_cq_attr cq_attr(struct rnicpi_cq *cq)
{
	struct rnicpi_cq_attr attr;

	CHECK_OK(rnicpi_query_cq(cq, &attr));
	return attr;
}

/* Leaves these completions in the send CQ. */
static void complete(struct endpoint *ep, uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		post(ep, RNICPI_WR_WRITE, .id = id);
	WAIT_FOR(!qp_info(ep->qp).sends_posted);
}

static void take(struct endpoint *ep, uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		expect_send(ep, id, RNICPI_WC_SUCCESS);
}

TEST_PAIR(cq, resizing_keeps_the_entries_and_their_order)
{
	complete(a, 0, 5);
	take(a, 0, 5);
	complete(a, 5, 13);
	CHECK_OK(rnicpi_resize_cq(a->send_cq, 30));
	CHECK_EQ(32, cq_attr(a->send_cq).entries);
	complete(a, 13, 37);
	take(a, 5, 33);
	CHECK_OK(rnicpi_resize_cq(a->send_cq, 4));
	CHECK_EQ(4, a->send_cq->entries);
	take(a, 33, 37);
	expect_no_wc(a->send_cq);
	expect_no_event(a->context);
}

TEST_PAIR(cq, resizing_below_the_unpolled_entries_is_refused)
{
	complete(a, 0, 6);
	CHECK_ERR(EINVAL, rnicpi_resize_cq(a->send_cq, 5));
	CHECK_ERR(EINVAL, rnicpi_resize_cq(a->send_cq, 0));
	CHECK_EQ(ENTRIES, cq_attr(a->send_cq).entries);
	complete(a, 6, ENTRIES);
	take(a, 0, ENTRIES);
}

TEST_PAIR(cq, an_armed_cq_stays_armed_through_a_resize)
{
	complete(a, 0, 1);
	CHECK_OK(rnicpi_arm_cq(a->send_cq, RNICPI_ARM_ALL, NULL));
	CHECK_OK(rnicpi_resize_cq(a->send_cq, 1000));
	CHECK(!readable_within(a->channel->fd, 0));
	complete(a, 1, 2);
	CHECK(readable_within(a->channel->fd, PATIENCE_NS));
}

struct receiver {
	uint64_t received;
	struct endpoint *ep;
};

/* Until a message has immediate data. */
static void *receive_in_order(void *argument)
{
	struct receiver *receiver = argument;
	struct rnicpi_wc wc;

	for (int id = 0; id < ENTRIES; id++)
		post_recv(receiver->ep, .id = id);
	do {
		wc = expect_recv(receiver->ep, receiver->received, RNICPI_WC_SUCCESS);
		post_recv(receiver->ep, .id = receiver->received + ENTRIES);
		receiver->received++;
	} while (!(wc.flags & RNICPI_WC_WITH_IMM));
	return NULL;
}

TEST_PAIR(cq, resizing_under_traffic_and_polling_loses_and_repeats_no_entry)
{
	const struct request burst[] = { [0 ... 30] = { RNICPI_WR_SEND, .unsignaled = true },
					 [31] = { RNICPI_WR_SEND } };
	struct receiver receiver = { .ep = b };
	pthread_t thread = start_thread(receive_in_order, &receiver);
	const int rounds = 20;

	b->attr.min_rnr_timer = 1;
	CHECK_OK(try_modify(b, RNICPI_QPS_RTS, RNICPI_QP_MIN_RNR_TIMER));
	for (int round = 0; round < rounds; round++) {
		/* With few receives posted, most of these run beside the resizes. */
		post_list(a, burst, ARRAY_SIZE(burst));
		for (int step = 0; step < 3; step++)
			CHECK_OK(rnicpi_resize_cq(b->recv_cq, ENTRIES << (round + step) % 7));
		expect_send(a, 0, RNICPI_WC_SUCCESS);
	}
	post(a, RNICPI_WR_SEND_IMM);
	join_thread(thread);
	CHECK_EQ(rounds * ARRAY_SIZE(burst) + 1, receiver.received);
	expect_no_event(b->context);
}

TEST_PAIR(cq, one_entry_too_many_is_an_overrun_and_the_cq_stays_unusable)
{
	struct rnicpi_wc wc;

	complete(a, 0, ENTRIES);
	CHECK(!cq_attr(a->send_cq).failed);
	post(a, RNICPI_WR_WRITE, .id = ENTRIES);
	expect_event(a->context, RNICPI_EVENT_CQ_ERR, a->send_cq);
	expect_event(a->context, RNICPI_EVENT_QP_FATAL, a->qp);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(a->qp).attr.state);
	expect_why(a->qp, "CQ overran");
	CHECK(cq_attr(a->send_cq).failed);

	take(a, 0, ENTRIES);
	complete(a, 0, 1);
	CHECK_EQ(-EOVERFLOW, rnicpi_poll_cq(a->send_cq, 1, &wc));
	CHECK_ERR(EOVERFLOW, rnicpi_arm_cq(a->send_cq, RNICPI_ARM_ALL, NULL));
	CHECK_ERR(EINVAL, rnicpi_resize_cq(a->send_cq, 100));
	expect_no_event(a->context);
}

static struct rnicpi_qp *idle_qp(struct endpoint *ep, struct rnicpi_cq *recv_cq, uint32_t state)
{
	const struct rnicpi_qp_init init = { ep->recv_cq, recv_cq, .type = RNICPI_QP_RC };
	struct endpoint other = *ep;

	other.qp = MADE(rnicpi_create_qp(ep->pd, &init));
	move_to(&other, state);
	return other.qp;
}

TEST_PAIR(cq, an_overrun_is_fatal_to_the_idle_qps_of_that_cq_and_to_no_others)
{
	struct rnicpi_qp *in_reset = idle_qp(a, a->send_cq, RNICPI_QPS_RESET);
	struct rnicpi_qp *elsewhere = idle_qp(a, a->recv_cq, RNICPI_QPS_RTS);
	struct rnicpi_qp *sharer = idle_qp(a, a->send_cq, RNICPI_QPS_RTS);

	/* By flushing, so that the QP that overruns it has failed already. */
	move_to(a, RNICPI_QPS_ERR);
	complete(a, 0, ENTRIES + 1);
	expect_event(a->context, RNICPI_EVENT_CQ_ERR, a->send_cq);
	expect_event(a->context, RNICPI_EVENT_QP_FATAL, sharer);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(sharer).attr.state);
	CHECK_EQ(RNICPI_QPS_RESET, qp_info(in_reset).attr.state);
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(elsewhere).attr.state);
	expect_no_event(a->context);
}

TEST_PAIR(stamped, a_timestamp_is_the_time_of_completion_and_not_of_polling)
{
	uint64_t before = now_ns(), after, sent, received;

	post_recv(b, .id = 0);
	post(a, RNICPI_WR_SEND);
	WAIT_FOR(!qp_info(a->qp).sends_posted && !qp_info(b->qp).recvs_posted);
	after = now_ns();
	CHECK_OK(rnicpi_resize_cq(a->send_cq, 1000));
	received = expect_recv(b, 0, RNICPI_WC_SUCCESS).timestamp;
	sent = expect_send(a, 0, RNICPI_WC_SUCCESS).timestamp;
	CHECK(before <= received);
	CHECK(received <= sent);
	CHECK(sent <= after);
	CHECK_EQ(RNICPI_CQ_TIMESTAMP, cq_attr(a->send_cq).flags);
}

TEST_PAIR(cq, without_the_flag_there_is_no_timestamp)
{
	post(a, RNICPI_WR_WRITE);
	CHECK_EQ(0, expect_send(a, 0, RNICPI_WC_SUCCESS).timestamp);
}

TEST_HARNESS_MAIN
