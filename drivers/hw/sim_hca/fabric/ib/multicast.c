// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Copying a multicast packet along the tree in the switches' tables.
 */
#include <linux/slab.h>

#include "forward.h"

/* A switch at which a multicast packet has ports still to leave by. */
struct branch {
	u16 switch_index;
	u16 hops;
	u8 in;
	u8 next; /* the port to go on by */
};

/* A stack with room for every switch. A CPU floods one packet at a time. */
static DEFINE_PER_CPU(struct branch *, branches);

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
		sim_drop_in_loop(delivery, in, packet);
		return depth;
	}
	this_cpu_read(branches)[depth] = (struct branch){
		.switch_index = in->node->switch_index,
		.hops = packet->hops,
		.in = in->number,
		.next = next,
	};
	return depth + 1;
}

/* Depth first, with the branches still to take on a stack. */
void sim_flood(struct sim_delivery *delivery, struct sim_port *first, struct sim_packet *packet)
{
	u32 bytes = sim_packet_bytes(packet);
	u32 depth = branch_out(delivery, first, packet, 0);

	while (depth) {
		struct branch *branch = &this_cpu_read(branches)[depth - 1];
		struct sim_node *node = first->subnet->switches[branch->switch_index];
		struct sim_port *in = &node->ports[branch->in], *out = &node->ports[branch->next];

		packet->hops = branch->hops;
		branch->next = next_member(in, packet->dlid, branch->next + 1);
		depth -= !branch->next;
		delivery->flooded++;
		delivery->engine->budget -= SIM_HOP_COST;

		if (!sim_cross(delivery, out, in->number, packet, bytes))
			continue;
		if (sim_is_switch(out->peer->node))
			depth = branch_out(delivery, out->peer, packet, depth);
		else if (!sim_is_router(out->peer->node))
			sim_port_receive(delivery, out->peer, packet);
		else if (packet->has_grh && sim_gid_is_group(&packet->dgid))
			node->fabric->ops->router_receive(delivery, out->peer, packet);
	}
}

int sim_multicast_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(branches, cpu) =
			kvmalloc_array(RNICPI_SIM_MAX_SWITCHES, sizeof(struct branch), GFP_KERNEL);
		if (!per_cpu(branches, cpu)) {
			sim_multicast_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void sim_multicast_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(branches, cpu));
}
