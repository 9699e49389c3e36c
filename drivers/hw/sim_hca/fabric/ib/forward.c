// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Where a packet's way across the fabric starts, ends, or goes on after a wait.
 */
#include "fabric/cable/wire.h"
#include "forward.h"

void sim_drop_in_loop(struct sim_delivery *delivery, struct sim_port *in,
		      const struct sim_packet *packet)
{
	sim_port_count(in, RNICPI_SIM_RELAY_ERRORS, packet->count);
	sim_port_count(in, RNICPI_SIM_LOOP_DROPS, packet->count);
	delivery->engine->budget -= packet->hops * SIM_HOP_COST;
	sim_set_reason(delivery, "the route to LID %u is a loop through %s", packet->dlid,
		       in->node->name);
}

/* For what a switch does not pass on to one cable. @out is its route, if it has one. */
void sim_stop_at_switch(struct sim_delivery *delivery, struct sim_port *in, struct sim_port *out,
			struct sim_packet *packet)
{
	if (packet->dlid == RNICPI_PERMISSIVE_LID ? packet->is_smp : out && !out->number) {
		in->node->fabric->ops->mgmt_receive(delivery, in, packet);
	} else if (sim_lid_is_multicast(packet->dlid)) {
		sim_flood(delivery, in, packet);
	} else if (out) {
		sim_drop_in_loop(delivery, in, packet);
	} else {
		sim_port_count(in, RNICPI_SIM_RELAY_ERRORS, packet->count);
		sim_set_reason(delivery, "%s has no route to LID %u", in->node->name, packet->dlid);
	}
}

static bool is_addressed_to(const struct sim_port *port, const struct sim_packet *packet)
{
	if (packet->dlid == RNICPI_PERMISSIVE_LID)
		return packet->is_smp;
	return sim_port_has_lid(port, packet->dlid) || sim_lid_is_multicast(packet->dlid);
}

/* A packet has reached an adapter's or a router's port, and goes no further. NULL is allowed. */
void sim_port_receive(struct sim_delivery *delivery, struct sim_port *port,
		      struct sim_packet *packet)
{
	struct rnicpi_device *device;

	if (!port)
		return;
	device = rcu_dereference_bh(port->node->device);
	if (!is_addressed_to(port, packet)) {
		sim_port_count(port, RNICPI_SIM_RELAY_ERRORS, packet->count);
		sim_set_reason(delivery, "the packet reached %s, which does not have LID %u",
			       port->node->name, packet->dlid);
	} else if (packet->dest_qpn <= SIM_QP_GSI) {
		port->node->fabric->ops->mgmt_receive(delivery, port, packet);
	} else if (device) {
		port->node->fabric->ops->adapter_receive(delivery, port, device, packet);
	} else {
		sim_set_reason(delivery, "%s is not attached", port->node->name);
	}
}

/* Take the first of a delivery's copies onward. */
void sim_resume_copy(struct sim_delivery *delivery)
{
	struct sim_copy *copy = list_first_entry(&delivery->copies, struct sim_copy, node);
	struct sim_port *leaves_by = copy->leaves_by, *end;
	struct sim_packet *packet = &copy->packet;

	list_del_init(&copy->node);
	delivery->copy = copy;
	/* A link lets many unrelated packets go at once. The budget ends a loop of such links. */
	if (copy->was_held && delivery->engine->budget > 0)
		delivery->flooded = 0;
	copy->was_held = false;
	copy->leaves_by = NULL;
	if (leaves_by)
		end = sim_leave_port(delivery, leaves_by, packet);
	else
		end = sim_travel(delivery, copy->wire->from->peer, packet,
				 sim_packet_bytes(packet));
	sim_port_receive(delivery, end, packet);
	delivery->engine->budget -= RNICPI_SOFT_PACKET_COST;
	if (delivery->copy)
		sim_copy_free(copy);
	delivery->copy = NULL;
}

/* Have a router's new copy sent later in this delivery. */
void sim_copy_send_by(struct sim_delivery *delivery, struct sim_copy *copy, struct sim_port *port)
{
	copy->leaves_by = port;
	copy->event.node.expires = delivery->copy ? delivery->copy->event.node.expires :
						    ktime_get_ns();
	list_add_tail(&copy->node, &delivery->copies);
	delivery->resume = sim_resume_copy;
}

/* Send the delivery's packet, a MAD, from any node. From port 0, it goes by the switch's table. */
void sim_transmit_mad(struct sim_delivery *delivery, struct sim_port *port)
{
	struct sim_packet *packet = &delivery->packet;
	struct sim_port *end;

	packet->hops = 0;
	if (!sim_is_switch(port->node) && sim_port_has_lid(port, packet->dlid))
		end = port;
	else if (port->number)
		end = sim_leave_port(delivery, port, packet);
	else
		end = sim_travel(delivery, port, packet, sim_packet_bytes(packet));
	sim_port_receive(delivery, end, packet);
	sim_delivery_finish(delivery);
}

/* The delivery's packet has come from outside the fabric, to a router's port. */
void sim_enter(struct sim_delivery *delivery, struct sim_port *port)
{
	struct sim_packet *packet = &delivery->packet;

	sim_port_receive(delivery, sim_travel(delivery, port, packet, sim_packet_bytes(packet)),
			 packet);
	sim_delivery_finish(delivery);
}
