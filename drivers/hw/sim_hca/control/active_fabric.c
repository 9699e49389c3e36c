// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The fabric that is in use, and replacing it.
 */
#include <linux/slab.h>

#include "control.h"
#include "fabric/ib/egress.h"
#include "mgmt/routing/routing.h"
#include "mgmt/mgmt.h"

#define FIRST_ATTACHED		2
#define DEFAULT_SWITCH_PORTS	8
/*
 * A locally administered EUI-64. A node's ports take the numbers after its own. SRP
 * uses a GUID as its service ID, and the CM reserves those that start with 0x02.
 */
#define GUID(n)			(0x06726e0000000000ULL + ((n) + 1) * 0x100)

struct sim_fabric *sim_active_fabric;
u32 sim_generation;

static const struct sim_fabric_ops fabric_ops = {
	.adapter_receive = sim_adapter_receive,
	.router_receive = sim_router_receive,
	.long_haul_send = sim_long_haul_send,
	.mgmt_receive = sim_mgmt_receive,
	.link_changed = sim_link_changed,
	.long_haul_changed = sim_long_haul_changed,
};

static void detach_all(struct sim_fabric *fabric)
{
	struct sim_node *node;

	sim_for_each_node(node, fabric)
		if (sim_node_adapter(node))
			sim_adapter_detach(sim_node_adapter(node));
}

static int attach_first(struct sim_fabric *fabric)
{
	struct sim_node *node;
	int attached = 0;

	sim_for_each_node(node, fabric) {
		int err;

		if (!sim_is_adapter(node))
			continue;
		err = sim_adapter_attach(node, attached, NULL);
		if (err || ++attached == FIRST_ATTACHED)
			return err;
	}
	return 0;
}

static void take_down(struct sim_fabric *fabric)
{
	detach_all(fabric);
	sim_long_hauls_close(fabric);
	sim_mgmt_stop(fabric);
	sim_clock_stop(fabric);
	sim_captures_end(fabric);
	sim_fabric_free_wires(fabric);
	sim_mgmt_free(fabric);
	sim_fabric_free(fabric);
}

/* The names of the devices are the one thing that two fabrics cannot both have. */
static int move_devices(struct sim_fabric *old, struct sim_fabric *new)
{
	int *numbers = kvmalloc_array(old->num_nodes, sizeof(*numbers), GFP_KERNEL);
	struct sim_node *node;
	int err;

	if (!numbers)
		return -ENOMEM;
	sim_for_each_node(node, old)
		numbers[node->index] = sim_node_adapter(node) ? sim_node_adapter(node)->number : -1;
	detach_all(old);
	err = attach_first(new);
	if (err) {
		detach_all(new);
		sim_for_each_node(node, old)
			if (numbers[node->index] >= 0 &&
			    sim_adapter_attach(node, numbers[node->index], NULL))
				pr_err("sim_hca: cannot attach %s again\n", node->name);
	}
	kvfree(numbers);
	return err;
}

/* Takes the fabric over, whatever the result. Returns -ENOSPC if it needs too many LIDs. */
int sim_fabric_replace(struct sim_fabric *fabric)
{
	int err = sim_clock_start(fabric);

	lockdep_assert_held(&sim_lock);
	if (err) {
		sim_fabric_free(fabric);
		return err;
	}
	fabric->ops = &fabric_ops;
	err = sim_mgmt_start(fabric);
	if (!err)
		err = sim_active_fabric ? move_devices(sim_active_fabric, fabric) :
					  attach_first(fabric);
	if (!err) {
		swap(sim_active_fabric, fabric);
		sim_generation++;
		WRITE_ONCE(sim_chance_wires, 0);
	}
	if (fabric)
		take_down(fabric);
	return err;
}

static int build_default(struct sim_fabric *fabric)
{
	struct sim_node *hub, *adapter;
	char name[RNICPI_NAME_SIZE];

	hub = sim_node_add(fabric, RNICPI_NODE_IB_SWITCH, "switch0", GUID(FIRST_ATTACHED),
			   DEFAULT_SWITCH_PORTS);
	if (!hub)
		return -ENOMEM;
	for (int i = 0; i < FIRST_ATTACHED; i++) {
		snprintf(name, sizeof(name), "hca%d", i);
		adapter = sim_node_add(fabric, RNICPI_NODE_IB_CA, name, GUID(i), 1);
		if (!adapter)
			return -ENOMEM;
		sim_connect(&adapter->ports[1], &hub->ports[i + 1]);
	}
	return sim_subnets_create(fabric);
}

int sim_active_fabric_init(void)
{
	struct sim_fabric *fabric = sim_fabric_alloc(FIRST_ATTACHED + 1);
	int err;

	if (!fabric)
		return -ENOMEM;
	err = build_default(fabric);
	if (err) {
		sim_fabric_free(fabric);
		return err;
	}
	mutex_lock(&sim_lock);
	err = sim_fabric_replace(fabric);
	mutex_unlock(&sim_lock);
	return err;
}

void sim_active_fabric_exit(void)
{
	mutex_lock(&sim_lock);
	take_down(sim_active_fabric);
	mutex_unlock(&sim_lock);
}
