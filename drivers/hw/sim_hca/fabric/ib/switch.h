/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An InfiniBand switch's forwarding tables.
 */
#ifndef _SIM_SWITCH_H
#define _SIM_SWITCH_H

#include "fabric/topology/fabric.h"

#define SIM_MULTICAST_LIDS	4096
#define SIM_NO_ROUTE		0xff
/* A multicast table has the ports in groups of this many. */
#define SIM_MASK_PORTS		16
#define SIM_MAX_MASKS		DIV_ROUND_UP(RNICPI_SIM_MAX_NODE_PORTS + 1, SIM_MASK_PORTS)

/* A forwarding table. It only grows. */
struct sim_table {
	struct rcu_head rcu;
	u32 size; /* LIDs */
	union {
		DECLARE_FLEX_ARRAY(u8, ports);
		DECLARE_FLEX_ARRAY(u16, masks);
	};
};

static inline u32 sim_switch_masks(const struct sim_node *node)
{
	return node->num_ports / SIM_MASK_PORTS + 1;
}

/* Returns the port that a switch has for a unicast LID, or NULL. Under RCU. */
static __always_inline struct sim_port *__sim_switch_route(struct sim_node *node, u16 dlid)
{
	const struct sim_table *table = rcu_dereference_bh(node->unicast);
	u8 number;

	if (unlikely(!table || dlid >= table->size || dlid > READ_ONCE(node->top_lid)))
		return NULL;
	number = READ_ONCE(table->ports[dlid]);
	return likely(number <= node->num_ports) ? &node->ports[number] : NULL;
}

/* switch.c */
struct sim_port *sim_switch_route(struct sim_node *node, u16 dlid);
int sim_switch_grow_unicast(struct sim_node *node, u32 lids);
int sim_switch_grow_multicast(struct sim_node *node, u32 mlids);

static inline struct sim_table *sim_unicast_table(struct sim_node *node)
{
	return rcu_dereference_protected(node->unicast, lockdep_is_held(&node->fabric->lock));
}

static inline struct sim_table *sim_multicast_table(struct sim_node *node)
{
	return rcu_dereference_protected(node->multicast, lockdep_is_held(&node->fabric->lock));
}

#endif /* _SIM_SWITCH_H */
