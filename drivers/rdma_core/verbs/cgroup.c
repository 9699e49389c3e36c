// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The rdma cgroup. Its limits belong to a device of ib_core's, which charges only its own
 * programs. So the bridge lends them, and the programs of /dev/rnicpi count against them too.
 */
#include <linux/cgroup_rdma.h>

#include "core.h"

static enum rdmacg_resource_type resource_of(const struct rnicpi_context *context,
					     const struct rnicpi_cgroup_charge *charge)
{
	return charge == &context->charge ? RDMACG_RESOURCE_HCA_HANDLE : RDMACG_RESOURCE_HCA_OBJECT;
}

/* @charge is zeroed, and is the context's or that of one of its objects. */
int rnicpi_cgroup_charge(struct rnicpi_context *context, struct rnicpi_cgroup_charge *charge)
{
	enum rdmacg_resource_type resource = resource_of(context, charge);
	struct rnicpi_device *device = context->device;
	int err = 0;

	if (!context->shm)
		return 0;
	mutex_lock(&device->cgroup_lock);
	if (device->cgroup_limits)
		err = rdmacg_try_charge(&charge->cgroup, device->cgroup_limits, resource);
	if (charge->cgroup)
		list_add(&charge->node, &device->cgroup_charges[resource]);
	mutex_unlock(&device->cgroup_lock);
	return err ? rnicpi_refuse(context, err, "the rdma cgroup allows no more on %s",
				   device->attr.name) : 0;
}

static void uncharge(struct rnicpi_device *device, struct rnicpi_cgroup_charge *charge,
		     enum rdmacg_resource_type resource)
{
	if (!charge->cgroup)
		return;
	rdmacg_uncharge(charge->cgroup, device->cgroup_limits, resource);
	list_del(&charge->node);
	charge->cgroup = NULL;
}

void rnicpi_cgroup_uncharge(struct rnicpi_context *context, struct rnicpi_cgroup_charge *charge)
{
	if (!context->shm)
		return;
	mutex_lock(&context->device->cgroup_lock);
	uncharge(context->device, charge, resource_of(context, charge));
	mutex_unlock(&context->device->cgroup_lock);
}

/**
 * rnicpi_set_cgroup_limits() - have programs' new contexts and objects count in the rdma cgroup
 * @device: the device
 * @limits: registered with the cgroup until this is called again; or NULL
 *
 * Whatever counted against the limits before counts no longer.
 */
void rnicpi_set_cgroup_limits(struct rnicpi_device *device, struct rdmacg_device *limits)
{
	struct rnicpi_cgroup_charge *charge, *next;

	static_assert(ARRAY_SIZE(device->cgroup_charges) > RDMACG_RESOURCE_HCA_OBJECT);
	mutex_lock(&device->cgroup_lock);
	for (int resource = 0; resource < ARRAY_SIZE(device->cgroup_charges); resource++) {
		list_for_each_entry_safe(charge, next, &device->cgroup_charges[resource], node) {
			uncharge(device, charge, resource);
			cond_resched();
		}
	}
	device->cgroup_limits = limits;
	mutex_unlock(&device->cgroup_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_set_cgroup_limits);
