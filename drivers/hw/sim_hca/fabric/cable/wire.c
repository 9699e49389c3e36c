// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A copy's way across one cable.
 */
#include "wire.h"

/* How long a reordered packet waits for another to overtake it. */
#define HOLD_NS		(20 * NSEC_PER_MSEC)

/* For a wire that is zeroed. Under the fabric's lock. */
void sim_wire_init(struct sim_wire *wire, struct sim_port *from, const struct sim_wire_ops *ops)
{
	wire->ops = ops;
	wire->from = from;
	INIT_LIST_HEAD(&wire->flying);
	INIT_LIST_HEAD(&wire->held);
	smp_store_release(&from->wire, wire); /* pairs with sim_wire_needs_copies() */
}

/* It does while it has any left, or new packets would overtake them. */
bool sim_wire_needs_copies(const struct sim_port *from)
{
	const struct sim_wire *wire = smp_load_acquire(&from->wire); /* see its maker */

	return wire && (READ_ONCE(from->timed) || READ_ONCE(from->capture) ||
			READ_ONCE(from->peer->capture) || READ_ONCE(wire->queued) ||
			!list_empty(&wire->flying) || !list_empty(&wire->held) ||
			sim_faults_pending(&wire->faults));
}

/* The copy has reached the far end, at the time of its event. */
static void arrive(struct sim_delivery *delivery, struct sim_event *event)
{
	struct sim_copy *copy = container_of(event, struct sim_copy, event);
	struct sim_port *from = copy->wire->from, *to = from->peer;
	u64 now = copy->event.node.expires;

	list_del_init(&copy->node);
	if (!sim_wire_needs_copies(from))
		copy->wire->ops->idle(from);
	if (READ_ONCE(to->state) == RNICPI_PORT_DOWN) {
		sim_port_count(from, RNICPI_SIM_FAULT_DROPS, 1);
		__sim_copy_free(copy, now);
		return;
	}
	if (to->capture)
		to->capture->frame(to->capture, copy, RNICPI_SIM_RX, now);
	/* Either CRC catches any error of one bit. */
	if (copy->flipped_bit) {
		sim_port_count(to, RNICPI_SIM_SYMBOL_ERRORS, 1);
		sim_port_count(to, RNICPI_SIM_RCV_ERRORS, 1);
		sim_set_reason(delivery, "%s port %u dropped a packet with a wrong CRC",
			       to->node->name, to->number);
		__sim_copy_free(copy, now);
		return;
	}
	sim_port_count(to, RNICPI_SIM_RCV_PACKETS, 1);
	sim_port_count(to, RNICPI_SIM_RCV_BYTES, copy->size - SIM_VCRC_BYTES);
	if (sim_packet_is_multicast(&copy->packet))
		sim_port_count(to, RNICPI_SIM_RCV_MULTICAST, 1);
	list_add_tail(&copy->node, &delivery->copies);
	delivery->resume = copy->wire->ops->resume;
}

static u64 due(const struct sim_copy *copy)
{
	return copy->event.node.expires;
}

/* The link may have become quicker: nothing on it takes longer now than a new packet would. */
void sim_wire_reschedule(struct sim_wire *wire)
{
	u64 now = ktime_get_ns(), latest = now + sim_wire_delay(wire);
	struct sim_copy *copy;

	wire->idle_at = min(wire->idle_at, now);
	list_for_each_entry(copy, &wire->flying, node)
		if (due(copy) > latest)
			sim_event_schedule(sim_wire_fabric(wire), &copy->event, arrive,
					   latest);
}

static void dispatch(struct sim_delivery *delivery, struct sim_copy *copy, u64 sent, u64 arrival)
{
	struct sim_wire *wire = copy->wire;

	if (!list_empty(&wire->flying))
		arrival = max(arrival, due(list_last_entry(&wire->flying, struct sim_copy, node)));
	if (arrival != sent || wire->from->timed || !list_empty(&wire->flying)) {
		list_add_tail(&copy->node, &wire->flying);
		sim_event_schedule(sim_wire_fabric(wire), &copy->event, arrive, arrival);
		return;
	}
	copy->event.node.expires = arrival;
	arrive(delivery, &copy->event);
}

static void hold(struct sim_copy *copy, u64 arrival)
{
	struct sim_wire *wire = copy->wire;

	list_add_tail(&copy->node, &wire->held);
	sim_event_schedule(sim_wire_fabric(wire), &copy->event, arrive,
			   arrival + HOLD_NS * wire->from->link.time_scale);
}

/* Other streams do not count, so that they cannot change what happens to this one. */
static void release_held(struct sim_delivery *delivery, struct sim_wire *wire, u32 stream, u64 sent,
			 u64 arrival)
{
	struct sim_copy *copy, *next;

	list_for_each_entry_safe(copy, next, &wire->held, node) {
		if (copy->packet.label.stream != stream)
			continue;
		list_del_init(&copy->node);
		sim_event_cancel(sim_wire_fabric(wire), &copy->event);
		copy->was_held = true;
		dispatch(delivery, copy, sent, arrival);
	}
}

static struct sim_copy *duplicate(struct sim_copy *original)
{
	struct sim_copy *twin = sim_copy_make(sim_wire_fabric(original->wire), &original->packet);

	if (twin) {
		twin->wire = original->wire;
		twin->queue = original->queue;
		twin->is_duplicate = true;
	}
	return twin;
}

/* The copy's last bit leaves its port at @sent. Faults strike from here on. */
void sim_wire_launch(struct sim_delivery *delivery, struct sim_copy *copy, u64 sent)
{
	struct sim_wire *wire = copy->wire;
	struct sim_port *from = wire->from;
	u64 arrival = sent + sim_wire_delay(wire);
	struct sim_copy *copies[2] = { copy };
	u32 stream = copy->packet.label.stream;
	unsigned long faults;

	sim_port_count(from, RNICPI_SIM_XMIT_PACKETS, 1);
	sim_port_count(from, RNICPI_SIM_XMIT_BYTES, copy->size - SIM_VCRC_BYTES);
	if (sim_packet_is_multicast(&copy->packet))
		sim_port_count(from, RNICPI_SIM_XMIT_MULTICAST, 1);
	if (from->capture)
		from->capture->frame(from->capture, copy, RNICPI_SIM_TX, sent);

	faults = sim_faults_strike(copy);
	if (faults & BIT(SIM_FAULT_DROP)) {
		sim_port_count(from, RNICPI_SIM_FAULT_DROPS, 1);
		sim_set_reason(delivery, "a fault on the cable of %s port %u dropped a packet",
			       from->node->name, from->number);
		__sim_copy_free(copy, sent);
		copies[0] = NULL;
	} else if (faults & BIT(SIM_FAULT_DUPLICATE)) {
		copies[1] = duplicate(copy);
	}
	for (int i = 0; i < ARRAY_SIZE(copies) && copies[i]; i++) {
		if (faults & BIT(SIM_FAULT_REORDER))
			hold(copies[i], arrival);
		else
			dispatch(delivery, copies[i], sent, arrival);
	}
	if (!(faults & (BIT(SIM_FAULT_DROP) | BIT(SIM_FAULT_REORDER))))
		release_held(delivery, wire, stream, sent, arrival);
	/* Once its faults are spent, the link is fast again. */
	if (!sim_wire_needs_copies(from))
		wire->ops->idle(from);
}
