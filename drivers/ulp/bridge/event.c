// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Asynchronous events. Each cookie is the address of ib_core's object.
 */
#include "bridge.h"

#define STATE_EVENTS (BIT(IB_EVENT_PORT_ACTIVE) | BIT(IB_EVENT_PORT_ERR))

BRIDGE_SAME(RNICPI_EVENT_CQ_ERR, IB_EVENT_CQ_ERR);
BRIDGE_SAME(RNICPI_EVENT_PORT_ACTIVE, IB_EVENT_PORT_ACTIVE);
BRIDGE_SAME(RNICPI_EVENT_GID_CHANGE, IB_EVENT_GID_CHANGE);

static void dispatch(struct bridge_device *device, u32 port, enum ib_event_type type)
{
	ib_dispatch_event(&(struct ib_event){
		.device = &device->ib,
		.element.port_num = port,
		.event = type,
	});
}

/* ib_core reads a port's tables while it registers the device, and may miss a change then. */
void bridge_set_registered(struct bridge_device *device, bool registered)
{
	spin_lock_bh(&device->event_lock);
	WRITE_ONCE(device->registered, registered);
	for (u32 port = 1; registered && port <= device->ib.phys_port_cnt; port++) {
		unsigned long missed = device->ports[port - 1].missed_events;
		unsigned int type;

		for_each_set_bit(type, &missed, BITS_PER_TYPE(u32))
			dispatch(device, port, type);
	}
	spin_unlock_bh(&device->event_lock);
}

/* They are replayed in no order, so only the last change of state is kept. */
static void note_missed(struct bridge_port *port, enum ib_event_type type)
{
	if (BIT(type) & STATE_EVENTS)
		port->missed_events &= ~STATE_EVENTS;
	port->missed_events |= BIT(type);
}

static void handle_port_event(struct bridge_device *device, const struct rnicpi_event *event)
{
	spin_lock(&device->event_lock);
	if (device->registered)
		dispatch(device, event->port, event->type);
	else if (event->port)
		note_missed(&device->ports[event->port - 1], event->type);
	spin_unlock(&device->event_lock);
}

static void handle_object_event(void *object, enum ib_event_type type)
{
	struct ib_event event = { .event = type };
	struct ib_srq *srq = object;
	struct ib_cq *cq = object;
	struct ib_qp *qp = object;

	switch (type) {
	case IB_EVENT_CQ_ERR:
		event.device = cq->device;
		event.element.cq = cq;
		if (cq->event_handler)
			cq->event_handler(&event, cq->cq_context);
		break;
	case IB_EVENT_SRQ_ERR:
	case IB_EVENT_SRQ_LIMIT_REACHED:
		event.device = srq->device;
		event.element.srq = srq;
		if (srq->event_handler)
			srq->event_handler(&event, srq->srq_context);
		break;
	default:
		event.device = qp->device;
		event.element.qp = qp;
		if (qp->event_handler)
			qp->event_handler(&event, qp->qp_context);
	}
}

/* Every context hears of the ports. Only the kernel's has data, and passes that on. */
void bridge_handle_event(struct rnicpi_context *context, const struct rnicpi_event *event)
{
	if (event->cookie)
		handle_object_event((void *)(uintptr_t)event->cookie, event->type);
	else if (context->data)
		handle_port_event(context->data, event);
}
