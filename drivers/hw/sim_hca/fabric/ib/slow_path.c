// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sending by a port that must look at each packet: one that refuses some, or whose cable
 * has a fault, timing or a capture. Runs are split there, and their packets copied.
 */
#include <linux/slab.h>

#include "egress.h"
#include "forward.h"
#include "state.h"

/* For each VL of a router that gives credit whether it has room or not. */
#define LOSSY_BYTES	SZ_32K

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
		copy->credit_queue = origin->credit_queue;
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
	copy->queue = lane;

	spin_lock(&fabric->wire_lock);
	if (copy != origin && copy->credit_to)
		sim_egress(copy->credit_to)->lanes[copy->credit_queue].credits_used += copy->size;
	if (sim_has_option(from->node, RNICPI_SIM_LOSSY))
		sim_return_credit(copy, now);
	if (sim_has_option(from->node, RNICPI_SIM_LOSSY) &&
	    sim_egress(from->wire)->lanes[lane].queued >= LOSSY_BYTES && !packet->is_smp) {
		sim_port_drop(from, RNICPI_SIM_XMIT_DISCARDS, "a lossy lane is full");
		__sim_copy_free(copy, now);
	} else if (from->timed || sim_egress(from->wire)->lanes[lane].queued) {
		sim_egress_enqueue(copy, now);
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
bool sim_port_send_slowly(struct sim_delivery *delivery, struct sim_port *from, u8 input,
			  const struct sim_packet *run)
{
	struct sim_obstacle obstacle = sim_packet_obstacle(from, input, run);
	struct sim_copy *origin =
		delivery->copy && run == &delivery->copy->packet ? delivery->copy : NULL;
	struct sim_packet rest, packet;
	bool more;
	u8 lane;

	if (!from->peer && sim_is_router(from->node) &&
	    from->node->fabric->ops->long_haul_send(delivery, from, run))
		return false;
	if (obstacle.text) {
		sim_port_count(obstacle.port, obstacle.counter, run->count);
		sim_set_reason(delivery, "%s port %u %s", obstacle.port->node->name,
			       obstacle.port->number, obstacle.text);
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

static const struct sim_wire_ops wire_ops = {
	.resume = sim_resume_copy,
	.return_credit = sim_return_credit,
	.idle = __sim_port_refresh,
};

/* Under the fabric's lock. A port keeps its wire for good. */
int sim_port_prepare_wire(struct sim_port *from)
{
	struct sim_egress *egress;

	if (from->wire)
		return 0;
	egress = kzalloc(sizeof(*egress), GFP_KERNEL);
	if (!egress)
		return -ENOMEM;
	sim_egress_init(egress);
	sim_wire_init(&egress->wire, from, &wire_ops);
	return 0;
}

/* All that can fail of turning timing on. Under the fabric's lock. */
int sim_fabric_prepare_timing(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node)
			if (port->peer && sim_port_prepare_wire(port))
				return -ENOMEM;
		cond_resched();
	}
	return 0;
}

void sim_fabric_set_timing(struct sim_fabric *fabric, bool timing, u32 time_scale)
{
	struct sim_node *node;
	struct sim_port *port;

	fabric->timing = timing;
	fabric->time_scale = time_scale;
	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node) {
			if (!port->wire)
				continue;
			spin_lock_bh(&fabric->wire_lock);
			WRITE_ONCE(port->timed, timing);
			WRITE_ONCE(port->link.time_scale, timing ? time_scale : 1);
			sim_wire_reschedule(port->wire);
			spin_unlock_bh(&fabric->wire_lock);
			sim_port_refresh(port);
		}
		cond_resched();
	}
}

static void empty_queues(struct sim_node *node)
{
	struct sim_port *port;

	spin_lock_bh(&node->fabric->wire_lock);
	sim_for_each_port(port, node) {
		if (!port->wire)
			continue;
		sim_egress_flush(sim_egress(port->wire));
		sim_event_cancel(node->fabric, &sim_egress(port->wire)->serve);
	}
	spin_unlock_bh(&node->fabric->wire_lock);
}

/* Drop all that is on its way, and free the clock too. That has stopped, and nothing sends. */
void sim_fabric_free_wires(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		empty_queues(node);
		cond_resched();
	}
	sim_clock_free(fabric);
	sim_for_each_node(node, fabric)
		sim_for_each_port(port, node)
			if (port->wire)
				kfree(sim_egress(port->wire));
}
