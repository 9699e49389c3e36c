// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a device has and can do, whatever its link layer.
 */
#include "device.h"

#define SIM_MAX_MCAST_ATTACH	4096

void sim_device_init(struct sim_device *device,
		     struct sim_link *(*link)(struct sim_device *device, u32 port))
{
	struct rnicpi_device_attr *attr = &device->soft.base.attr;

	rnicpi_soft_init_device(&device->soft);
	device->link = link;
	spin_lock_init(&device->groups_lock);
	strscpy(attr->provider, KBUILD_MODNAME, sizeof(attr->provider));
	attr->node_type = RNICPI_NODE_IB_CA;
	attr->caps |= RNICPI_DEVICE_CAP_ATOMIC | RNICPI_DEVICE_CAP_ATOMIC_WRITE |
		      RNICPI_DEVICE_CAP_IMMEDIATE;
	attr->max_rd_atomic = SIM_MAX_RD_ATOMIC;
	attr->max_mcast_attach = SIM_MAX_MCAST_ATTACH;
}
