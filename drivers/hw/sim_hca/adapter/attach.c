// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Attaching an adapter to the core.
 */
#include <linux/idr.h>
#include <net/net_namespace.h>

#include "adapter.h"
#include "mgmt/mgmt.h"

#define NAME_FORMAT "sim%d"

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

	snprintf(attr->name, sizeof(attr->name), NAME_FORMAT, adapter->number);
	attr->node_guid = adapter->node->guid;
	attr->system_guid = adapter->node->system_guid;
	attr->vendor_id = adapter->node->vendor_id;
	attr->device_id = adapter->node->device_id;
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

static void free_device(struct sim_adapter *adapter)
{
	struct sim_port *port;

	sim_for_each_port(port, adapter->node)
		sim_mgmt_modify_port(port, 0, U32_MAX);
	set_device(adapter->node, NULL);
	/* Packets that found the device are delivered within one grace period. */
	synchronize_rcu();
	rnicpi_soft_cleanup_device(&adapter->device.soft);
	rnicpi_put_device(&adapter->device.soft.base);
}

static void remove_device(struct sim_adapter *adapter)
{
	lockdep_assert_held(&sim_lock);
	rnicpi_unregister_device(&adapter->device.soft.base);
	free_device(adapter);
}

static int add_device(struct sim_node *node, int number, struct device *function, struct net *home)
{
	struct rnicpi_device *base;
	struct sim_adapter *adapter;
	int err;

	base = rnicpi_alloc_device(sizeof(*adapter), &sim_adapter_ops);
	if (!base)
		return -ENOMEM;
	adapter = sim_adapter(base);
	adapter->node = node;
	adapter->number = number;
	sim_device_init(&adapter->device, adapter_link);
	describe(adapter);
	base->parent = function;
	rnicpi_move_device(base, home);
	set_device(node, base);

	err = rnicpi_register_device(base);
	if (err)
		free_device(adapter);
	return err;
}

/* Topology tools take a description's first word for the host's name. */
static void describe_as_in(struct sim_node *node, int number, const struct sim_host *host)
{
	char text[RNICPI_SIM_MAX_TEXT + 1];

	if (host)
		snprintf(text, sizeof(text), "%s " NAME_FORMAT, host->name, number);
	sim_mgmt_set_description(node, host ? text : NULL);
}

/* What an adapter keeps through a reset. */
static void release(struct sim_node *node, int number, struct device *function)
{
	describe_as_in(node, number, NULL);
	rnicpi_remove_function(function);
	ida_free(&device_numbers, number);
}

/* Make an adapter the verbs device simN. For SIM_ANY_NUMBER, it is the first that is free. */
int sim_adapter_attach(struct sim_node *node, int number, const struct sim_host *host)
{
	struct device *function;
	int err;

	lockdep_assert_held(&sim_lock);
	number = open_links(node) ?:
		 ida_alloc_range(&device_numbers, max(number, 0), number, GFP_KERNEL);
	if (number < 0)
		return number;
	function = rnicpi_add_function(node->device_id, RNICPI_LINK_INFINIBAND);
	if (IS_ERR(function)) {
		ida_free(&device_numbers, number);
		return PTR_ERR(function);
	}
	describe_as_in(node, number, host);
	err = add_device(node, number, function, host ? host->net : &init_net);
	if (err)
		release(node, number, function);
	else if (host)
		rnicpi_make_host(host->net);
	return err;
}

void sim_adapter_detach(struct sim_adapter *adapter)
{
	struct device *function = adapter->device.soft.base.parent;
	struct sim_node *node = adapter->node;
	int number = adapter->number;

	remove_device(adapter);
	release(node, number, function);
}

void sim_adapter_move(struct sim_adapter *adapter, const struct sim_host *host)
{
	lockdep_assert_held(&sim_lock);
	describe_as_in(adapter->node, adapter->number, host);
	rnicpi_move_device(&adapter->device.soft.base, host ? host->net : &init_net);
	if (host)
		rnicpi_make_host(host->net);
}

/* As an adapter's driver does after a catastrophic error. If this fails, it is detached. */
int sim_adapter_reset(struct sim_adapter *adapter)
{
	struct net *home = rnicpi_get_home(&adapter->device.soft.base);
	struct device *function = adapter->device.soft.base.parent;
	struct sim_node *node = adapter->node;
	int number = adapter->number, err;

	remove_device(adapter);
	err = add_device(node, number, function, home);
	if (err)
		release(node, number, function);
	put_net(home);
	return err;
}
