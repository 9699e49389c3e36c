// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Events, each of which must be acknowledged before its object can go. */
#include "sanitizer.h"

/* Another thread may be about to acknowledge. */
#define PATIENCE_NS 2000000000ULL

enum { ASYNCHRONOUS, COMPLETION };

static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;

static void count_event(uint64_t cookie, int sort)
{
	struct place *place = here();

	enter();
	object_of(cookie)->unacknowledged[sort]++;
	object_of(cookie)->event_at = place;
	leave();
}

static void count_acks(uint64_t cookie, int sort, uint32_t count)
{
	enter();
	object_of(cookie)->unacknowledged[sort] -= (int32_t)count;
	pthread_cond_broadcast(&acknowledged);
	leave();
}

static uint64_t cookie_of(const struct rnicpi_async_event *event)
{
	return event->cq ? event->cq->cookie : event->srq ? event->srq->cookie :
	       event->qp ? event->qp->cookie : 0;
}

int checked_get_async_event(struct rnicpi_context *context, struct rnicpi_async_event *event)
{
	int error = rnicpi_get_async_event(context, event);

	if (!error && cookie_of(event))
		count_event(cookie_of(event), ASYNCHRONOUS);
	return error;
}

void checked_ack_async_event(const struct rnicpi_async_event *event)
{
	count_acks(cookie_of(event), ASYNCHRONOUS, 1);
	rnicpi_ack_async_event(event);
}

int checked_get_cq_event(struct rnicpi_channel *channel, struct rnicpi_cq **cq)
{
	int error;

	release_all();
	error = rnicpi_get_cq_event(channel, cq);
	if (!error)
		count_event((*cq)->cookie, COMPLETION);
	return error;
}

void checked_ack_cq_events(struct rnicpi_cq *cq, uint32_t count)
{
	count_acks(cq->cookie, COMPLETION, count);
	rnicpi_ack_cq_events(cq, count);
}

static int32_t owed(const struct object *object, int sort)
{
	return object->unacknowledged[sort] > 0 ? object->unacknowledged[sort] : 0;
}

static int32_t all_owed(const struct object *object)
{
	return owed(object, ASYNCHRONOUS) + owed(object, COMPLETION);
}

/*
 * Before the object of @event is destroyed, under the lock. That would wait for ever, so
 * the events are acknowledged here, and the program goes on.
 */
void settle_events(uint64_t cookie, struct rnicpi_async_event *event, struct place *place)
{
	struct object *object = object_of(cookie);
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (all_owed(object) && !sleep_until(&acknowledged, deadline))
		;
	if (!all_owed(object))
		return;
	report(FINDING(UNACKNOWLEDGED_EVENT, ERROR, .qp = event->qp ? object->record : NULL,
		       .place = object->event_at, .label = "read", .other_place = place,
		       .other_label = "destroyed"),
	       "%s was destroyed with %d of its events not acknowledged, which hangs for ever.",
	       event->cq ? "A CQ" : event->qp ? "A QP" : "An SRQ", all_owed(object));
	for (; owed(object, ASYNCHRONOUS); object->unacknowledged[ASYNCHRONOUS]--)
		rnicpi_ack_async_event(event);
	if (event->cq)
		rnicpi_ack_cq_events(event->cq, owed(object, COMPLETION));
	object->unacknowledged[COMPLETION] = 0;
}

/* For an object that goes with its context or its process. */
void check_events_at_end(struct object *object)
{
	if (all_owed(object))
		report(FINDING(UNACKNOWLEDGED_EVENT, WARNING, .place = object->event_at,
			       .label = "read"),
		       "%d events were never acknowledged, so their object could not be destroyed.",
		       all_owed(object));
}
