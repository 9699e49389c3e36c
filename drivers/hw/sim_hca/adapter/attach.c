// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Attaching an adapter to the core.
 */
#include <linux/idr.h>

#include "adapter.h"
#include "mgmt/mgmt.h"

DEFINE_MUTEX(sim_lock); /* see adapter.h */
static DEFINE_IDA(device_numbers);

static struct sim_link *adapter_link(struct sim_device *device, u32 port)
{
	return &sim_adapter(&device->soft.base)->node->ports[port].link;
}

static int open_links(struct sim_node *node)
{
	struct sim_port *port;

	sim_for_each_port(port, node)
		if (sim_link_open(&port->link, &sim_adapter_link_ops))
			return -ENOMEM;
	return 0;
}

static void describe(struct sim_adapter *adapter)
{
	struct rnicpi_device_attr *attr = &adapter->device.soft.base.attr;

	snprintf(attr->name, sizeof(attr->name), "sim%d", adapter->number);
	attr->node_guid = adapter->node->guid;
	attr->system_guid = adapter->node->system_guid;
	attr->num_ports = adapter->node->num_ports;
	attr->caps |= RNICPI_DEVICE_CAP_PATH_MIGRATION;
}

/* Under the fabric's lock, so that a change to a port has the same users at its start and end. */
static void set_device(struct sim_node *node, struct rnicpi_device *device)
{
	mutex_lock(&node->fabric->lock);
	rcu_assign_pointer(node->device, device);
	mutex_unlock(&node->fabric->lock);
}

static void adapter_free(struct sim_adapter *adapter)
{
	struct sim_port *port;

	sim_for_each_port(port, adapter->node)
		sim_mgmt_modify_port(port, 0, U32_MAX);
	set_device(adapter->node, NULL);
	/* Packets that found the device are delivered within one grace period. */
	synchronize_rcu();
	rnicpi_soft_cleanup_device(&adapter->device.soft);
	ida_free(&device_numbers, adapter->number);
	rnicpi_put_device(&adapter->device.soft.base);
}

/* Make an adapter the verbs device simN. For SIM_ANY_NUMBER, it is the first that is free. */
int sim_adapter_attach(struct sim_node *node, int number)
{
	struct sim_adapter *adapter;
	struct rnicpi_device *base;
	int err;

	lockdep_assert_held(&sim_lock);
	number = open_links(node) ?:
		 ida_alloc_range(&device_numbers, max(number, 0), number, GFP_KERNEL);
	if (number < 0)
		return number;
	base = rnicpi_alloc_device(sizeof(*adapter), &sim_adapter_ops);
	if (!base) {
		ida_free(&device_numbers, number);
		return -ENOMEM;
	}

	adapter = sim_adapter(base);
	adapter->node = node;
	adapter->number = number;
	sim_device_init(&adapter->device, adapter_link);
	describe(adapter);
	set_device(node, base);

	err = rnicpi_register_device(base);
	if (err)
		adapter_free(adapter);
	return err;
}

void sim_adapter_detach(struct sim_adapter *adapter)
{
	lockdep_assert_held(&sim_lock);
	rnicpi_unregister_device(&adapter->device.soft.base);
	adapter_free(adapter);
}
