// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Building a fabric, and taking it down.
 */
#include <linux/slab.h>

#include "fabric.h"

struct sim_fabric *sim_fabric_alloc(u32 max_nodes)
{
	struct sim_fabric *fabric = kzalloc(sizeof(*fabric), GFP_KERNEL);

	if (!fabric)
		return NULL;
	mutex_init(&fabric->lock);
	spin_lock_init(&fabric->wire_lock);
	fabric->time_scale = 1;
	fabric->nodes = kvcalloc(max_nodes, sizeof(*fabric->nodes), GFP_KERNEL);
	if (fabric->nodes)
		return fabric;
	sim_fabric_free(fabric);
	return NULL;
}

static void node_free(struct sim_node *node)
{
	struct sim_port *port;

	sim_for_each_port(port, node) {
		sim_link_cleanup(&port->link);
		kfree(port->ib.sl_to_vl_by_input);
	}
	free_percpu(node->ports[0].crossed);
	kvfree(rcu_access_pointer(node->unicast));
	kvfree(rcu_access_pointer(node->multicast));
	kvfree(node);
}

/* No node is attached, and the clock and management have stopped. */
void sim_fabric_free(struct sim_fabric *fabric)
{
	struct sim_node *node;

	sim_for_each_node(node, fabric) {
		node_free(node);
		cond_resched();
	}
	sim_subnets_free(fabric);
	kvfree(fabric->nodes);
	mutex_destroy(&fabric->lock);
	kfree(fabric);
}

/* Returns the node, or NULL. The caller keeps to the limits. */
struct sim_node *sim_node_add(struct sim_fabric *fabric, enum rnicpi_node_type type,
			      const char *name, u64 guid, u8 num_ports)
{
	struct sim_node *node = kvzalloc(struct_size(node, ports, num_ports + 1), GFP_KERNEL);
	struct sim_traffic __percpu *crossed;

	if (!node)
		return NULL;
	crossed = __alloc_percpu((num_ports + 1) * sizeof(*crossed), __alignof__(*crossed));
	if (!crossed) {
		kvfree(node);
		return NULL;
	}

	node->fabric = fabric;
	node->type = type;
	node->num_ports = num_ports;
	node->guid = guid;
	node->system_guid = guid;
	strscpy(node->name, name, sizeof(node->name));
	strscpy(node->description, name, sizeof(node->description));
	for (int i = 0; i <= num_ports; i++) {
		sim_port_init(&node->ports[i], node, i);
		node->ports[i].crossed = crossed + i;
	}

	node->index = fabric->num_nodes++;
	fabric->nodes[node->index] = node;
	fabric->num_ports += num_ports;
	fabric->num_switches += sim_is_switch(node);
	if (sim_is_router(node))
		fabric->routers[fabric->num_routers++] = node;
	return node;
}

/* The link stays down until it is trained. */
void sim_connect(struct sim_port *one, struct sim_port *other)
{
	one->peer = other;
	other->peer = one;
	one->node->fabric->num_cables++;
}
