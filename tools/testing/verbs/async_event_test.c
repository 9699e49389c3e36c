// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How asynchronous events are delivered. Each kind's cause is tested with its object. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define EVENTS_KEPT 16

PAIR_FIXTURE(async, .size = PAGE, .srq_wr = 4, .cq_entries = 1);

static void raise_sq_drained(struct endpoint *ep)
{
	ep->attr.notify_drained = 1;
	CHECK_OK(try_modify(ep, RNICPI_QPS_SQD, RNICPI_QP_NOTIFY_DRAINED));
	WAIT_FOR(!qp_info(ep->qp).attr.draining);
	CHECK_OK(try_modify(ep, RNICPI_QPS_RTS, 0));
}

static void raise_srq_limit(struct endpoint *a, struct endpoint *b)
{
	CHECK_OK(rnicpi_arm_srq(b->srq, 1));
	expect_working(a, b);
}

static void *destroy_named_object(void *argument)
{
	const struct rnicpi_async_event *event = argument;

	if (event->qp)
		CHECK_OK(rnicpi_destroy_qp(event->qp));
	else if (event->srq)
		CHECK_OK(rnicpi_destroy_srq(event->srq));
	else
		CHECK_OK(rnicpi_destroy_cq(event->cq));
	return NULL;
}

static struct rnicpi_async_event fetch_event(struct endpoint *ep, uint32_t type)
{
	struct rnicpi_async_event event;

	CHECK(readable_within(ep->context->fd, PATIENCE_NS));
	CHECK_OK(rnicpi_get_async_event(ep->context, &event));
	CHECK_EQ(type, event.type);
	return event;
}

/* The object's events that were not fetched vanish. */
static void expect_destroy_to_wait(struct endpoint *ep, struct rnicpi_async_event *event,
				   uint32_t type)
{
	const char *device = ep->context->attr.name;
	const uint32_t count = device_usage(device).objects[type];
	pthread_t destroyer = start_thread(destroy_named_object, event);

	WAIT_FOR(device_usage(device).objects[type] == count - 1);
	expect_no_event(ep->context);
	sleep_ms(30);
	CHECK_ERR(EBUSY, pthread_tryjoin_np(destroyer, NULL));
	rnicpi_ack_async_event(event);
	join_thread(destroyer);
}

TEST_PAIR(async, destroying_a_qp_waits_for_the_acknowledgement)
{
	struct rnicpi_async_event event;

	raise_sq_drained(b);
	raise_sq_drained(b);
	event = fetch_event(b, RNICPI_EVENT_SQ_DRAINED);
	expect_destroy_to_wait(b, &event, RNICPI_OBJECT_QP);
}

TEST_PAIR(async, destroying_an_srq_waits_for_the_acknowledgement)
{
	struct rnicpi_async_event event;

	raise_srq_limit(a, b);
	raise_srq_limit(a, b);
	event = fetch_event(b, RNICPI_EVENT_SRQ_LIMIT_REACHED);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	expect_destroy_to_wait(b, &event, RNICPI_OBJECT_SRQ);
}

TEST_PAIR(async, destroying_a_cq_waits_for_the_acknowledgement)
{
	struct rnicpi_async_event event;

	post(b, RNICPI_WR_WRITE);
	post(b, RNICPI_WR_WRITE);
	event = fetch_event(b, RNICPI_EVENT_CQ_ERR);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	expect_destroy_to_wait(b, &event, RNICPI_OBJECT_CQ);
}

TEST_PAIR(async, a_refused_destroy_loses_no_event)
{
	raise_srq_limit(a, b);
	CHECK_ERR(EBUSY, rnicpi_destroy_srq(b->srq));
	expect_event(b->context, RNICPI_EVENT_SRQ_LIMIT_REACHED, b->srq);
}

TEST_PAIR(async, an_objects_event_goes_to_its_own_context_alone)
{
	struct rnicpi_context *bystander = MADE(rnicpi_open("sim1"));

	raise_sq_drained(b);
	expect_event(b->context, RNICPI_EVENT_SQ_DRAINED, b->qp);
	expect_no_event(bystander);
	rnicpi_close(bystander);
}

TEST_PAIR(async, an_object_keeps_its_latest_events_and_crowds_out_no_other)
{
	raise_srq_limit(a, b);
	for (int i = 0; i < 2 * EVENTS_KEPT; i++)
		raise_sq_drained(b);
	move_to(b, RNICPI_QPS_ERR);
	post(b, RNICPI_WR_WRITE);
	expect_send(b, 0, RNICPI_WC_WR_FLUSH_ERR);
	/* A query waits for the turn that flushed to end, and so for its event. */
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(b->qp).attr.state);

	expect_event(b->context, RNICPI_EVENT_SRQ_LIMIT_REACHED, b->srq);
	for (int i = 1; i < EVENTS_KEPT; i++)
		expect_event(b->context, RNICPI_EVENT_SQ_DRAINED, b->qp);
	expect_event(b->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, b->qp);
	expect_no_event(b->context);
}

TEST_HARNESS_MAIN
