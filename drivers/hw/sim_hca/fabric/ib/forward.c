// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Carrying a packet across the fabric, by the switches' forwarding tables.
 */
#include <linux/slab.h>

#include "fabric/cable/wire.h"

/* What a hop costs an engine's budget, where there may be thousands. */
#define HOP_COST 64

struct sim_delivery __percpu *sim_deliveries;

int sim_deliveries_init(void)
{
	int cpu;

	sim_deliveries = alloc_percpu(struct sim_delivery);
	if (!sim_deliveries)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct sim_delivery *delivery = per_cpu_ptr(sim_deliveries, cpu);

		INIT_LIST_HEAD(&delivery->copies);
		delivery->branches = kvmalloc_array(RNICPI_SIM_MAX_SWITCHES, sizeof(*delivery->branches),
						GFP_KERNEL);
		if (!delivery->branches) {
			sim_deliveries_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void sim_deliveries_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu_ptr(sim_deliveries, cpu)->branches);
	free_percpu(sim_deliveries);
}

/* The first reason stands, since later packets of a run fail because of it. */
void sim_set_reason(struct sim_delivery *delivery, const char *format, ...)
{
	va_list args;

	if (delivery->reason[0] && !delivery->reason_is_weak)
		return;
	delivery->reason_is_weak = false;
	va_start(args, format);
	vsnprintf(delivery->reason, sizeof(delivery->reason), format, args);
	va_end(args);
}

static __always_inline struct sim_port *route(struct sim_node *node, u16 dlid)
{
	const struct sim_table *table = rcu_dereference_bh(node->unicast);
	u8 number;

	if (unlikely(!table || dlid >= table->size || dlid > READ_ONCE(node->top_lid)))
		return NULL;
	number = READ_ONCE(table->ports[dlid]);
	return likely(number <= node->num_ports) ? &node->ports[number] : NULL;
}

/* Returns the port that a switch has for a unicast LID, or NULL. */
struct sim_port *sim_switch_route(struct sim_node *node, u16 dlid)
{
	struct sim_port *port;

	rcu_read_lock_bh();
	port = route(node, dlid);
	rcu_read_unlock_bh();
	return port;
}

/* Returns whether the packet is at the far end now. If not, it was dropped or copied. */
static __always_inline bool cross(struct sim_delivery *delivery, struct sim_port *from, u8 input,
				  const struct sim_packet *packet, u32 bytes)
{
	if (unlikely(sim_packet_longest(packet) >= READ_ONCE(from->fast_below)) &&
	    !sim_wire_send(delivery, from, input, packet))
		return false;
	this_cpu_add(from->crossed->packets, packet->count);
	this_cpu_add(from->crossed->bytes, bytes);
	return true;
}

static __cold void drop_in_loop(struct sim_delivery *delivery, struct sim_port *in,
				const struct sim_packet *packet)
{
	sim_port_count(in, RNICPI_SIM_RELAY_ERRORS, packet->count);
	sim_port_count(in, RNICPI_SIM_LOOP_DROPS, packet->count);
	delivery->engine->budget -= packet->hops * HOP_COST;
	sim_set_reason(delivery, "the route to LID %u is a loop through %s", packet->dlid, in->node->name);
}

/* Returns the first port from @number on that has the group, but never the way in; or 0. */
static u8 next_member(const struct sim_port *in, u16 mlid, unsigned int number)
{
	const struct sim_node *node = in->node;
	const struct sim_table *table = rcu_dereference_bh(node->multicast);
	u32 group = mlid - SIM_FIRST_MULTICAST_LID;
	const u16 *masks;

	if (!table || group >= table->size)
		return 0;
	masks = table->masks + group * sim_switch_masks(node);
	for (; number <= node->num_ports; number++)
		if (READ_ONCE(masks[number / SIM_MASK_PORTS]) & BIT(number % SIM_MASK_PORTS) &&
		    number != in->number)
			return number;
	return 0;
}

/* A multicast packet has reached a switch. Returns how many branches it has to take now. */
static u32 branch_out(struct sim_delivery *delivery, struct sim_port *in, struct sim_packet *packet,
		      u32 depth)
{
	u8 next = next_member(in, packet->dlid, 1);

	if (!next)
		return depth;
	/* A tree uses a port once, and so a loop that multiplies packets ends here too. */
	if (++packet->hops > in->subnet->num_switches ||
	    delivery->flooded > 2 * in->node->fabric->num_ports) {
		drop_in_loop(delivery, in, packet);
		return depth;
	}
	delivery->branches[depth] = (struct sim_branch){
		.switch_index = in->node->switch_index,
		.hops = packet->hops,
		.in = in->number,
		.next = next,
	};
	return depth + 1;
}

/* Depth first, with the branches still to take kept in the delivery. */
static noinline void flood(struct sim_delivery *delivery, struct sim_port *first, struct sim_packet *packet)
{
	u32 bytes = sim_packet_bytes(packet);
	u32 depth = branch_out(delivery, first, packet, 0);

	while (depth) {
		struct sim_branch *branch = &delivery->branches[depth - 1];
		struct sim_node *node = first->subnet->switches[branch->switch_index];
		struct sim_port *in = &node->ports[branch->in], *out = &node->ports[branch->next];

		packet->hops = branch->hops;
		branch->next = next_member(in, packet->dlid, branch->next + 1);
		depth -= !branch->next;
		delivery->flooded++;
		delivery->engine->budget -= HOP_COST;

		if (!cross(delivery, out, in->number, packet, bytes))
			continue;
		if (sim_is_switch(out->peer->node))
			depth = branch_out(delivery, out->peer, packet, depth);
		else if (!sim_is_router(out->peer->node))
			sim_receive(delivery, out->peer, packet);
		else if (packet->has_grh && sim_gid_is_group(&packet->dgid))
			sim_router_receive(delivery, out->peer, packet);
	}
}

/* For what a switch does not pass on to one cable. @out is its route, if it has one. */
static noinline void stop_at_switch(struct sim_delivery *delivery, struct sim_port *in,
				    struct sim_port *out, struct sim_packet *packet)
{
	if (packet->dlid == RNICPI_PERMISSIVE_LID ? packet->is_smp : out && !out->number) {
		sim_mgmt_receive(delivery, in, packet);
	} else if (sim_lid_is_multicast(packet->dlid)) {
		flood(delivery, in, packet);
	} else if (out) {
		drop_in_loop(delivery, in, packet);
	} else {
		sim_port_count(in, RNICPI_SIM_RELAY_ERRORS, packet->count);
		sim_set_reason(delivery, "%s has no route to LID %u", in->node->name, packet->dlid);
	}
}

/* Returns the port that a switch passes a packet on by, or NULL. A path passes each once. */
static __always_inline struct sim_port *pass_switch(struct sim_delivery *delivery, struct sim_port *in,
						    struct sim_packet *packet)
{
	struct sim_port *out = route(in->node, packet->dlid);

	if (likely(out && out->number && out != in && packet->hops++ != in->subnet->num_switches))
		return out;
	stop_at_switch(delivery, in, out, packet);
	return NULL;
}

/* Take a packet onward from the port that it has reached. */
static __always_inline void travel(struct sim_delivery *delivery, struct sim_port *in,
				   struct sim_packet *packet, u32 bytes)
{
	while (!sim_is_adapter(in->node)) {
		struct sim_port *out = likely(sim_is_switch(in->node)) ?
				       pass_switch(delivery, in, packet) :
				       sim_router_receive(delivery, in, packet);

		if (unlikely(!out) || !cross(delivery, out, in->number, packet, bytes))
			return;
		in = out->peer;
	}
	sim_receive(delivery, in, packet);
}

static __always_inline void leave_port(struct sim_delivery *delivery, struct sim_port *port,
				       struct sim_packet *packet)
{
	u32 bytes = sim_packet_bytes(packet);

	packet->hops = 0;
	if (cross(delivery, port, 0, packet, bytes))
		travel(delivery, port->peer, packet, bytes);
}

static __always_inline void leave_adapter(struct sim_delivery *delivery, struct sim_port *port,
					  struct sim_packet *packet)
{
	bool local;

	sim_count(port, SIM_TX_PACKETS, packet->count);
	sim_count(port, SIM_TX_BYTES, packet->payload.length);
	delivery->engine->budget -= RNICPI_SOFT_PACKET_COST + packet->payload.length;

	if (port->roce) {
		sim_roce_transmit(delivery, port->roce, packet);
		return;
	}
	if (packet->has_grh && port->subnet->num_gateways)
		sim_find_next_hop(port, packet);
	/* An adapter loops back what is meant for itself. */
	local = sim_port_has_lid(port, packet->dlid);
	if (local || sim_lid_is_multicast(packet->dlid))
		sim_receive(delivery, port, packet);
	if (!local)
		leave_port(delivery, port, packet);
}

static noinline void resume(struct sim_delivery *delivery, struct sim_copy *copy)
{
	struct sim_port *leaves_by = copy->leaves_by;

	list_del_init(&copy->node);
	delivery->copy = copy;
	/* A link lets many unrelated packets go at once. The budget ends a loop of such links. */
	if (copy->was_held && delivery->engine->budget > 0)
		delivery->flooded = 0;
	copy->was_held = false;
	copy->leaves_by = NULL;
	if (leaves_by)
		leave_port(delivery, leaves_by, &copy->packet);
	else
		travel(delivery, copy->wire->from->peer, &copy->packet,
		       sim_packet_bytes(&copy->packet));
	delivery->engine->budget -= RNICPI_SOFT_PACKET_COST;
	if (delivery->copy)
		sim_copy_free(copy);
	delivery->copy = NULL;
}

/*
 * Deliver the reply and the copies that receivers and links have left in the
 * pass. They leave them there, and make no call, so that delivery never recurses.
 */
void sim_delivery_finish(struct sim_delivery *delivery)
{
	for (;;) {
		struct sim_port *port = delivery->reply_port;

		if (port) {
			bool borrows = delivery->reply.payload.length;

			delivery->reply_port = NULL;
			leave_adapter(delivery, port, &delivery->reply);
			if (borrows)
				rnicpi_soft_return_span(&delivery->reply_span);
		}
		if (likely(list_empty(&delivery->copies)))
			return;
		resume(delivery, list_first_entry(&delivery->copies, struct sim_copy, node));
	}
}

/* Send the delivery's packet from an adapter's port, and give back the memory that it borrows. */
noinline void sim_transmit(struct sim_delivery *delivery, struct sim_port *port)
{
	leave_adapter(delivery, port, &delivery->packet);
	rnicpi_soft_return_buffer(&delivery->buffer);
	if (delivery->reply_port || unlikely(!list_empty(&delivery->copies)))
		sim_delivery_finish(delivery);
}

/* The same for a MAD, which any node may send. From port 0, it goes by the switch's table. */
void sim_transmit_mad(struct sim_delivery *delivery, struct sim_port *port)
{
	struct sim_packet *packet = &delivery->packet;

	packet->hops = 0;
	if (!sim_is_switch(port->node) && sim_port_has_lid(port, packet->dlid))
		sim_receive(delivery, port, packet);
	else if (port->number)
		leave_port(delivery, port, packet);
	else
		travel(delivery, port, packet, sim_packet_bytes(packet));
	sim_delivery_finish(delivery);
}

/* The delivery's packet has come from outside the fabric, to a router's port. */
void sim_enter(struct sim_delivery *delivery, struct sim_port *port)
{
	travel(delivery, port, &delivery->packet, sim_packet_bytes(&delivery->packet));
	sim_delivery_finish(delivery);
}
