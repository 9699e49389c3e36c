// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A copy's way across one cable.
 */
#include <linux/slab.h>

#include "wire.h"

/* For all that waits in a fabric. Timed links stay far below it, since they have credits. */
#define MAX_COPIED	SZ_256M
/* So that data which fills a delayed link cannot stop subnet management. */
#define KEPT_FOR_SMPS	SZ_4M
/* For each VL of a router that gives credit whether it has room or not. */
#define LOSSY_BYTES	SZ_32K
/* How long a reordered packet waits for another to overtake it. */
#define HOLD_NS		(20 * NSEC_PER_MSEC)

/* Under the fabric's lock. A port keeps its wire for good. */
int sim_wire_prepare(struct sim_port *from)
{
	struct sim_wire *wire;

	if (from->wire)
		return 0;
	wire = kzalloc(sizeof(*wire), GFP_KERNEL);
	if (!wire)
		return -ENOMEM;
	wire->from = from;
	INIT_LIST_HEAD(&wire->flying);
	INIT_LIST_HEAD(&wire->held);
	timerqueue_init(&wire->serve.node);
	for (int i = 0; i < SIM_LANES; i++) {
		INIT_LIST_HEAD(&wire->lanes[i].queue);
		INIT_LIST_HEAD(&wire->lanes[i].waiters);
	}
	smp_store_release(&from->wire, wire); /* pairs with sim_wire_needs_copies() */
	return 0;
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

static size_t copy_cost(const struct sim_packet *packet)
{
	return kmalloc_size_roundup(sizeof(struct sim_copy) + packet->payload.length);
}

/* Of a single packet. Returns NULL if there is no room. */
struct sim_copy *sim_copy_make(struct sim_fabric *fabric, const struct sim_packet *packet)
{
	long limit = MAX_COPIED - (packet->is_smp ? 0 : KEPT_FOR_SMPS);
	u32 length = packet->payload.length;
	struct sim_copy *copy = NULL;

	if (atomic_long_add_return(copy_cost(packet), &fabric->copied) <= limit)
		copy = kmalloc(copy_cost(packet), GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		atomic_long_sub(copy_cost(packet), &fabric->copied);
		return NULL;
	}
	*copy = (struct sim_copy){
		.fabric = fabric,
		.size = sim_packet_bytes(packet) + SIM_VCRC_BYTES,
		.packet = *packet,
	};
	INIT_LIST_HEAD(&copy->node);
	timerqueue_init(&copy->event.node);
	rnicpi_soft_kernel_span(&copy->span, copy->data, length);
	rnicpi_soft_copy(&copy->span, &packet->payload);
	sim_packet_set_payload(&copy->packet, &copy->span, length, packet->mtu_shift);
	return copy;
}

/* Have a router's new copy sent later in this delivery. */
void sim_copy_send_by(struct sim_delivery *delivery, struct sim_copy *copy, struct sim_port *port)
{
	copy->leaves_by = port;
	copy->event.node.expires = delivery->copy ? delivery->copy->event.node.expires : ktime_get_ns();
	list_add_tail(&copy->node, &delivery->copies);
}

/* Under wire_lock, if it has a credit_to. It is on no list, and has no event. */
void __sim_copy_free(struct sim_copy *copy, u64 now)
{
	sim_return_credit(copy, now);
	atomic_long_sub(copy_cost(&copy->packet), &copy->fabric->copied);
	kfree(copy);
}

/* For one that has arrived. */
void sim_copy_free(struct sim_copy *copy)
{
	struct sim_fabric *fabric = copy->fabric;

	spin_lock(&fabric->wire_lock);
	__sim_copy_free(copy, copy->event.node.expires);
	spin_unlock(&fabric->wire_lock);
}

/* The copy has reached the far end, at the time of its event. */
void sim_wire_arrive(struct sim_delivery *delivery, struct sim_copy *copy)
{
	struct sim_port *from = copy->wire->from, *to = from->peer;
	u64 now = copy->event.node.expires;

	list_del_init(&copy->node);
	if (!sim_wire_needs_copies(from))
		__sim_port_refresh(from);
	if (READ_ONCE(to->state) == RNICPI_PORT_DOWN) {
		sim_port_count(from, RNICPI_SIM_FAULT_DROPS, 1);
		__sim_copy_free(copy, now);
		return;
	}
	if (to->capture)
		sim_capture_frame(to->capture, copy, RNICPI_SIM_RX, now);
	/* Either CRC catches any error of one bit. */
	if (copy->flipped_bit) {
		sim_port_count(to, RNICPI_SIM_RCV_ERRORS, 1);
		sim_set_reason(delivery, "%s port %u dropped a packet with a wrong CRC", to->node->name,
			    to->number);
		__sim_copy_free(copy, now);
		return;
	}
	sim_port_count(to, RNICPI_SIM_RCV_PACKETS, 1);
	sim_port_count(to, RNICPI_SIM_RCV_BYTES, copy->size - SIM_VCRC_BYTES);
	list_add_tail(&copy->node, &delivery->copies);
}

static u64 due(const struct sim_copy *copy)
{
	return copy->event.node.expires;
}

/* The link may have become quicker: nothing on it takes longer now than a new packet would. */
void sim_wire_hasten(struct sim_wire *wire)
{
	u64 now = ktime_get_ns(), latest = now + sim_wire_delay(wire);
	struct sim_copy *copy;

	wire->idle_at = min(wire->idle_at, now);
	list_for_each_entry(copy, &wire->flying, node)
		if (due(copy) > latest)
			sim_event_schedule(sim_wire_fabric(wire), &copy->event, SIM_EVENT_ARRIVE,
					   latest);
}

static void dispatch(struct sim_delivery *delivery, struct sim_copy *copy, u64 sent, u64 arrival)
{
	struct sim_wire *wire = copy->wire;

	if (!list_empty(&wire->flying))
		arrival = max(arrival, due(list_last_entry(&wire->flying, struct sim_copy, node)));
	if (arrival != sent || wire->from->timed || !list_empty(&wire->flying)) {
		list_add_tail(&copy->node, &wire->flying);
		sim_event_schedule(sim_wire_fabric(wire), &copy->event, SIM_EVENT_ARRIVE, arrival);
		return;
	}
	copy->event.node.expires = arrival;
	sim_wire_arrive(delivery, copy);
}

static void hold(struct sim_copy *copy, u64 arrival)
{
	struct sim_wire *wire = copy->wire;

	list_add_tail(&copy->node, &wire->held);
	sim_event_schedule(sim_wire_fabric(wire), &copy->event, SIM_EVENT_ARRIVE,
			   arrival + HOLD_NS * wire->from->time_scale);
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
		twin->lane = original->lane;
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
	if (from->capture)
		sim_capture_frame(from->capture, copy, RNICPI_SIM_TX, sent);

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
		__sim_port_refresh(from);
}

/*
 * Returns a copy for the next cable, or NULL. If the packet is a copy already,
 * and has one way to go, that will do. Otherwise each new copy takes up room of
 * its own in the switch that it waits in.
 */
static struct sim_copy *copy_for_wire(struct sim_delivery *delivery, struct sim_fabric *fabric,
				      const struct sim_packet *packet, struct sim_copy *origin)
{
	struct sim_copy *copy;

	if (origin && !sim_lid_is_multicast(packet->dlid)) {
		delivery->copy = NULL;
		return origin;
	}
	copy = sim_copy_make(fabric, packet);
	if (copy && origin) {
		copy->is_duplicate = origin->is_duplicate;
		copy->credit_to = origin->credit_to;
		copy->credit_lane = origin->credit_lane;
	}
	return copy;
}

static void send_one(struct sim_delivery *delivery, struct sim_port *from, u8 lane,
		     const struct sim_packet *packet, struct sim_copy *origin)
{
	u64 now = origin ? origin->event.node.expires : ktime_get_ns();
	struct sim_fabric *fabric = from->node->fabric;
	struct sim_copy *copy = copy_for_wire(delivery, fabric, packet, origin);

	if (!copy) {
		sim_port_count(from, RNICPI_SIM_XMIT_DISCARDS, 1);
		sim_set_reason(delivery, "%s port %u has no room for a packet", from->node->name,
			    from->number);
		return;
	}
	copy->wire = from->wire;
	copy->lane = lane;

	spin_lock(&fabric->wire_lock);
	if (copy != origin && copy->credit_to)
		copy->credit_to->lanes[copy->credit_lane].credits_used += copy->size;
	if (sim_has_option(from->node, RNICPI_SIM_LOSSY))
		sim_return_credit(copy, now);
	if (sim_has_option(from->node, RNICPI_SIM_LOSSY) &&
	    copy->wire->lanes[lane].queued >= LOSSY_BYTES && !packet->is_smp) {
		sim_port_count(from, RNICPI_SIM_XMIT_DISCARDS, 1);
		__sim_copy_free(copy, now);
	} else if (from->timed || copy->wire->lanes[lane].queued) {
		copy->wire->lanes[lane].queued += copy->size;
		WRITE_ONCE(copy->wire->queued, copy->wire->queued + 1);
		sim_event_schedule(fabric, &copy->event, SIM_EVENT_QUEUE, now);
	} else {
		sim_return_credit(copy, now);
		sim_wire_launch(delivery, copy, now);
	}
	spin_unlock(&fabric->wire_lock);
}

/*
 * Send a run by a port that must look at it. Returns true if it may cross as it
 * is. Otherwise it was dropped, or its copies are on their way.
 */
bool sim_wire_send(struct sim_delivery *delivery, struct sim_port *from, u8 input,
		   const struct sim_packet *run)
{
	struct sim_obstacle obstacle = sim_packet_obstacle(from, input, run);
	struct sim_copy *origin = delivery->copy && run == &delivery->copy->packet ? delivery->copy : NULL;
	struct sim_packet rest, packet;
	bool more;
	u8 lane;

	if (!from->peer && sim_is_router(from->node) && sim_long_haul_send(delivery, from, run))
		return false;
	if (obstacle.text) {
		sim_port_count(obstacle.port, obstacle.counter, run->count);
		sim_set_reason(delivery, "%s port %u %s", obstacle.port->node->name, obstacle.port->number,
			    obstacle.text);
		return false;
	}
	if (!sim_wire_needs_copies(from))
		return true;

	/* The table may have changed since it was checked. */
	lane = READ_ONCE(sim_port_sl_to_vl(from, input)[run->sl]) % RNICPI_SIM_DATA_VLS;
	if (run->is_smp)
		lane = SIM_MANAGEMENT_LANE;
	rest = *run;
	do {
		more = sim_packet_split(&rest, &packet);
		send_one(delivery, from, lane, &packet, origin);
	} while (more);
	return false;
}
