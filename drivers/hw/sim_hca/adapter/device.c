// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Attaching an adapter to the core.
 */
#include <linux/idr.h>

#include "mgmt/mgmt.h"
#include "transport/qp.h"

/* 0 and 1 are for management. */
#define SIM_FIRST_QPN		2
#define SIM_MAX_MCAST_ATTACH	4096

static DEFINE_IDA(device_numbers);

/* What does not depend on the link layer. */
void sim_device_init(struct sim_device *device)
{
	struct rnicpi_device_attr *attr = &device->soft.base.attr;

	rnicpi_soft_init_device(&device->soft);
	rnicpi_table_init(&device->qps, SIM_FIRST_QPN, RNICPI_MULTICAST_QPN - 1);
	spin_lock_init(&device->groups_lock);
	strscpy(attr->provider, KBUILD_MODNAME, sizeof(attr->provider));
	attr->node_type = RNICPI_NODE_IB_CA;
	attr->caps |= RNICPI_DEVICE_CAP_ATOMIC | RNICPI_DEVICE_CAP_ATOMIC_WRITE |
		      RNICPI_DEVICE_CAP_IMMEDIATE;
	attr->max_rd_atomic = SIM_MAX_RD_ATOMIC;
	attr->max_mcast_attach = SIM_MAX_MCAST_ATTACH;
}

void sim_device_cleanup(struct sim_device *device)
{
	rnicpi_table_destroy(&device->qps);
	rnicpi_soft_cleanup_device(&device->soft);
}

static void device_describe(struct sim_device *device)
{
	struct rnicpi_device_attr *attr = &device->soft.base.attr;

	snprintf(attr->name, sizeof(attr->name), "sim%d", device->number);
	attr->node_guid = device->node->guid;
	attr->system_guid = device->node->system_guid;
	attr->num_ports = device->node->num_ports;
	attr->caps |= RNICPI_DEVICE_CAP_PATH_MIGRATION;
}

/* Under the fabric's lock, so that a change to a port has the same users at its start and end. */
static void set_device(struct sim_node *node, struct sim_device *device)
{
	mutex_lock(&node->fabric->lock);
	rcu_assign_pointer(node->device, device);
	mutex_unlock(&node->fabric->lock);
}

static void device_free(struct sim_device *device)
{
	struct sim_port *port;

	sim_for_each_port(port, device->node)
		sim_mgmt_modify_port(port, 0, U32_MAX);
	set_device(device->node, NULL);
	/* Packets that found the device are delivered within one grace period. */
	synchronize_rcu();
	sim_device_cleanup(device);
	ida_free(&device_numbers, device->number);
	rnicpi_put_device(&device->soft.base);
}

/* Make an adapter the verbs device simN. For SIM_ANY_NUMBER, it is the first that is free. */
int sim_device_attach(struct sim_node *node, int number)
{
	struct rnicpi_device *base;
	struct sim_device *device;
	int err;

	lockdep_assert_held(&sim_lock);
	number = sim_make_counters(node) ?:
		 ida_alloc_range(&device_numbers, max(number, 0), number, GFP_KERNEL);
	if (number < 0)
		return number;
	base = rnicpi_alloc_device(sizeof(*device), &sim_infiniband_ops);
	if (!base) {
		ida_free(&device_numbers, number);
		return -ENOMEM;
	}

	device = sim_device(base);
	device->node = node;
	device->number = number;
	sim_device_init(device);
	device_describe(device);
	set_device(node, device);

	err = rnicpi_register_device(base);
	if (err)
		device_free(device);
	return err;
}

void sim_device_detach(struct sim_device *device)
{
	lockdep_assert_held(&sim_lock);
	rnicpi_unregister_device(&device->soft.base);
	device_free(device);
}
