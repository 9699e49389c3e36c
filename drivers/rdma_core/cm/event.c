// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Events. An ID has each at most once at a time, so they are bits, and raising
 * one never allocates. A listener's events are the IDs in its backlog.
 */
#include <linux/memcontrol.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>

#include "cm.h"

/* Unbound, since a real-time program that polls never leaves its CPU. */
struct workqueue_struct *rnicpi_cm_queue;

int rnicpi_cm_events_init(void)
{
	rnicpi_cm_queue = alloc_workqueue("rnicpi_cm", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return rnicpi_cm_queue ? 0 : -ENOMEM;
}

void rnicpi_cm_events_exit(void)
{
	destroy_workqueue(rnicpi_cm_queue);
}

/* Makes the ID's owner look at it if, and only if, it has an event. */
void rnicpi_cm_announce(struct cm_id *id)
{
	if (id->muted)
		return;
	if (!id->pending && !id->backlog_length) {
		list_del_init(&id->ready_node);
	} else if (id->handler) {
		id->was_queued = true;
		queue_work(rnicpi_cm_queue, &id->work);
	} else if (id->channel) {
		if (list_empty(&id->ready_node))
			list_add_tail(&id->ready_node, &id->channel->ready);
		wake_up_interruptible_poll(&id->channel->readers, EPOLLIN | EPOLLRDNORM);
		kill_fasync(&id->channel->fasync, SIGIO, POLL_IN);
	}
}

void rnicpi_cm_raise(struct cm_id *id, enum rnicpi_cm_event_type type)
{
	id->pending |= BIT(type);
	rnicpi_cm_announce(id);
}

/**
 * rnicpi_cm_report_request() - put a new ID in a listener's backlog
 * @listener: a listener that the transport serves
 * @device: where the request came in
 * @port: likewise
 *
 * Before it unlocks, the transport fills in the new ID's addresses, its QP type
 * and the peer's parameters.
 *
 * Return: the new ID, or NULL if the backlog is full or there is no memory.
 */
struct rnicpi_cm_end *rnicpi_cm_report_request(struct rnicpi_cm_end *listener,
					       struct rnicpi_device *device, u32 port)
{
	struct cm_id *parent = cm_id_of_end(listener), *id;
	const struct rnicpi_cm_init init = {
		.handler = parent->handler,
		.net = listener->id.net,
		.space = listener->id.space,
	};
	struct mem_cgroup *payer;

	if (parent->backlog_length >= parent->backlog_limit)
		return NULL;
	payer = set_active_memcg(parent->memcg);
	id = rnicpi_cm_alloc(&init, parent->account);
	set_active_memcg(payer);
	if (!id)
		return NULL;

	cm_set_state(id, RNICPI_CM_REQUESTED);
	id->uid = parent->uid;
	id->pid = get_pid(parent->pid);
	id->muted = true;
	id->listener = parent;
	rnicpi_cm_set_port(id, &device->cm_ports[port - 1]);
	list_add_tail(&id->owner_node, &parent->backlog);
	parent->backlog_length++;
	rnicpi_cm_announce(parent);
	return &id->end;
}
EXPORT_SYMBOL_GPL(rnicpi_cm_report_request);

static struct cm_id *take_request(struct cm_id *listener, struct rnicpi_cm_event *event)
{
	struct cm_id *id = list_first_entry(&listener->backlog, struct cm_id, owner_node);

	list_del_init(&id->owner_node);
	listener->backlog_length--;
	id->listener = NULL;
	id->end.id.cookie = listener->end.id.cookie;
	event->type = RNICPI_CM_EVENT_REQUEST;
	event->listener = listener->handle;
	event->peer = id->end.peer;
	id->end.peer.private_size = 0;
	memset(id->end.peer.private_data, 0, RNICPI_CM_PRIVATE_SIZE);
	return id;
}

static void take_pending(struct cm_id *id, struct rnicpi_cm_event *event)
{
	event->type = __ffs(id->pending);
	id->pending &= ~BIT(event->type);

	switch (event->type) {
	case RNICPI_CM_EVENT_ESTABLISHED:
		event->peer = id->end.peer;
		break;
	case RNICPI_CM_EVENT_ALT_PATH:
		event->error = -id->alt_path_error;
		break;
	case RNICPI_CM_EVENT_FAILED:
		event->peer = id->end.peer;
		event->reject_reason = id->end.reject_reason;
		fallthrough;
	case RNICPI_CM_EVENT_DISCONNECTED:
	case RNICPI_CM_EVENT_DEVICE_REMOVED:
		event->error = -id->error;
		break;
	}
	if (event->error)
		strscpy(event->why, id->reason, sizeof(event->why));
}

/* Returns the ID that the event is about, or NULL. A request's new ID is still muted. */
struct cm_id *rnicpi_cm_take_event(struct cm_id *id, struct rnicpi_cm_event *event)
{
	struct cm_id *subject = id;

	if (id->muted || !(id->pending || id->backlog_length))
		return NULL;
	memset(event, 0, sizeof(*event));
	if (id->backlog_length)
		subject = take_request(id, event);
	else
		take_pending(id, event);
	event->id = subject->handle;
	event->cookie = subject->end.id.cookie;

	/* To the back of the queue, so that a busy listener starves no other ID. */
	list_del_init(&id->ready_node);
	rnicpi_cm_announce(id);
	return subject;
}

static void call_handler(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, work), *subject;
	struct rnicpi_cm_event event;

	rnicpi_cm_lock();
	subject = rnicpi_cm_take_event(id, &event);
	/* The handler may destroy it. */
	if (subject)
		kref_get(&subject->kref);
	rnicpi_cm_unlock();
	if (!subject)
		return;

	subject->handler(&subject->end.id, &event);
	if (event.type == RNICPI_CM_EVENT_REQUEST) {
		rnicpi_cm_lock();
		subject->muted = rnicpi_cm_find(subject->handle, false) != subject;
		rnicpi_cm_announce(subject);
		rnicpi_cm_unlock();
	}
	rnicpi_cm_put(subject);
}

void rnicpi_cm_init_events(struct cm_id *id)
{
	INIT_LIST_HEAD(&id->ready_node);
	INIT_WORK(&id->work, call_handler);
}
