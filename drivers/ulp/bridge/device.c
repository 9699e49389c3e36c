// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A device's life in ib_core, and programs' contexts.
 */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <rdma/iw_cm.h>

#include "bridge.h"

/* With no provider of our own, the data path is system calls too. */
#define DATA_PATH_COMMANDS                                                                     \
	(BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |         \
	 BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV) | BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) |       \
	 BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ))

BRIDGE_SAME(RNICPI_NODE_IB_CA, RDMA_NODE_IB_CA);
BRIDGE_SAME(RNICPI_NODE_RNIC, RDMA_NODE_RNIC);

static int alloc_ucontext(struct ib_ucontext *ib, struct ib_udata *udata)
{
	const struct rnicpi_context_init init = {
		.event_handler = bridge_handle_event,
		.file_data = ib->ufile,
		.flags = RNICPI_CONTEXT_FOR_USER,
	};
	struct bridge_context *user = bridge_of(context, ib);

	bridge_check_first_gid(bridge_of(device, ib->device));
	mutex_init(&user->lock);
	INIT_LIST_HEAD(&user->spare_tags);
	user->native = rnicpi_open_context(bridge_of(device, ib->device)->native, &init);
	return PTR_ERR_OR_ZERO(user->native);
}

static void dealloc_ucontext(struct ib_ucontext *ib)
{
	struct bridge_context *user = bridge_of(context, ib);

	rnicpi_close_context(user->native);
	bridge_free_tags(user);
}

/* Nothing is mapped. Having this op lets a removal go ahead under open programs. */
static void disassociate_ucontext(struct ib_ucontext *ib)
{
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.disassociate_ucontext = disassociate_ucontext,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, bridge_context, ib),
};

static void describe(struct bridge_device *device, enum rdma_driver_id id)
{
	static const struct ib_device_ops *const parts[] = {
		&device_ops, &bridge_address_ops, &bridge_counter_ops, &bridge_cq_ops,
		&bridge_memory_ops, &bridge_post_ops, &bridge_qp_ops, &bridge_query_ops,
		&bridge_srq_ops,
	};
	struct ib_device *ib = &device->ib;

	for (int i = 0; i < ARRAY_SIZE(parts); i++)
		ib_set_device_ops(ib, parts[i]);
	ib->ops.driver_id = id;
	ib->uverbs_cmd_mask |= DATA_PATH_COMMANDS;
	ib->node_type = device->native->attr.node_type;
	ib->node_guid = cpu_to_be64(device->native->attr.node_guid);
	ib->phys_port_cnt = device->native->attr.num_ports;
	ib->num_comp_vectors = num_possible_cpus();
	strscpy(ib->node_desc, device->native->attr.name, sizeof(ib->node_desc));
	if (bridge_can(device, RNICPI_PORT_CAP_GSI))
		bridge_mad_describe(device);
	if (bridge_can(device, RNICPI_PORT_CAP_OWN_CM)) {
		ib_set_device_ops(ib, &bridge_iwarp_ops);
		ib->iw_driver_flags = IW_F_NO_PORT_MAP;
	}
}

/* ib_core finds a VLAN's addresses only for a RoCE device on the interface below it. */
static int set_netdev(struct bridge_device *device)
{
	struct net_device *netdev = rnicpi_get_netdev(device->native, 1), *theirs = netdev;
	int err;

	if (!netdev)
		return bridge_can(device, RNICPI_PORT_CAP_IP) ? -ENODEV : 0;
	if (bridge_can(device, RNICPI_PORT_CAP_IB_CM) && is_vlan_dev(netdev))
		theirs = vlan_dev_real_dev(netdev);
	strscpy(device->ib.iw_ifname, netdev->name, sizeof(device->ib.iw_ifname));
	err = ib_device_set_netdev(&device->ib, theirs, 1);
	dev_put(netdev);
	return err;
}

static void device_free(struct bridge_device *device)
{
	bridge_iwarp_cleanup(device);
	for (u32 i = 0; device->ports && i < device->native->attr.num_ports; i++) {
		if (!IS_ERR_OR_NULL(device->ports[i].tap))
			rnicpi_close_tap(device->ports[i].tap);
		bridge_counters_free(&device->ports[i]);
	}
	if (!IS_ERR_OR_NULL(device->context))
		rnicpi_close_context(device->context);
	kfree(device->ports);
	ib_dealloc_device(&device->ib);
}

static int device_open(struct bridge_device *device)
{
	const struct rnicpi_context_init init = {
		.name = KBUILD_MODNAME,
		.event_handler = bridge_handle_event,
		.data = device,
	};
	u32 count = device->native->attr.num_ports;
	int err;

	device->ports = kcalloc(count, sizeof(*device->ports), GFP_KERNEL);
	if (!device->ports)
		return -ENOMEM;
	device->context = rnicpi_open_context(device->native, &init);
	err = PTR_ERR_OR_ZERO(device->context);
	for (u32 i = 0; !err && i < count; i++) {
		struct bridge_port *port = &device->ports[i];

		port->device = device;
		port->number = i + 1;
		err = bridge_counters_init(port);
		if (!err && bridge_can(device, RNICPI_PORT_CAP_GSI))
			err = bridge_mad_open(port);
	}
	return err;
}

struct bridge_device *bridge_device_create(struct rnicpi_device *native, enum rdma_driver_id id)
{
	struct bridge_device *device = ib_alloc_device(bridge_device, ib);
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);
	device->native = native;
	spin_lock_init(&device->event_lock);
	bridge_iwarp_init(device);
	err = device_open(device);
	if (!err) {
		describe(device, id);
		/* With no DMA device, a DMA address is a kernel address. */
		err = set_netdev(device) ?:
		      ib_register_device(&device->ib, native->attr.name, NULL);
	}
	if (err) {
		device_free(device);
		return ERR_PTR(err);
	}
	bridge_set_registered(device, true);
	return device;
}

void bridge_device_destroy(struct bridge_device *device)
{
	bridge_set_registered(device, false);
	bridge_iwarp_leave(device);
	ib_unregister_device(&device->ib);
	device_free(device);
}
