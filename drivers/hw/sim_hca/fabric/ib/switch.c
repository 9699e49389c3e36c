// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A switch's forwarding tables, which start out absent and grow.
 */
#include <linux/slab.h>

#include "switch.h"

/* Whole blocks, as a subnet manager reads and writes them. */
#define GROWTH 64

static int grow(struct sim_node *node, struct sim_table __rcu **slot, u32 size, u32 limit,
		size_t entry_size, u8 fill)
{
	struct sim_table *old, *table;
	size_t kept;

	old = rcu_dereference_protected(*slot, lockdep_is_held(&node->fabric->lock));
	if (old && old->size >= size)
		return 0;
	/* A manager that fills the table in order must not have it copied for each block. */
	size = min(round_up(max(size, old ? old->size + old->size / 2 : 0), GROWTH), limit);
	table = kvmalloc(sizeof(*table) + size * entry_size, GFP_KERNEL);
	if (!table)
		return -ENOMEM;

	kept = old ? old->size * entry_size : 0;
	table->size = size;
	if (old)
		memcpy(table->ports, old->ports, kept);
	memset(table->ports + kept, fill, size * entry_size - kept);
	rcu_assign_pointer(*slot, table);
	if (old)
		kvfree_rcu(old, rcu);
	return 0;
}

int sim_switch_grow_unicast(struct sim_node *node, u32 lids)
{
	return grow(node, &node->unicast, lids, SIM_FIRST_MULTICAST_LID, sizeof(u8), SIM_NO_ROUTE);
}

int sim_switch_grow_multicast(struct sim_node *node, u32 mlids)
{
	return grow(node, &node->multicast, mlids, SIM_MULTICAST_LIDS,
		    sim_switch_masks(node) * sizeof(u16), 0);
}

/* Returns the port that a switch has for a unicast LID, or NULL. */
struct sim_port *sim_switch_route(struct sim_node *node, u16 dlid)
{
	struct sim_port *port;

	rcu_read_lock_bh();
	port = __sim_switch_route(node, dlid);
	rcu_read_unlock_bh();
	return port;
}
