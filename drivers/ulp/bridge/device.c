// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A device as ib_core sees it, and programs' contexts.
 */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <rdma/iw_cm.h>

#include "bridge.h"

/* The rest of a program's data path is in its rings. */
#define DATA_PATH_COMMANDS \
	(BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ))
/* The version of rxe's ABI that serves 32-bit programs too. */
#define RXE_ABI_VERSION 2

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
	/* A file's arrays share one class, and only this one is locked under a queue's lock. */
	static struct lock_class_key handles_class;

	bridge_check_first_gid(bridge_of(device, ib->device));
	mutex_init(&user->lock);
	xa_init_flags(&user->rings, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&user->address_handles,
		      XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT | XA_FLAGS_LOCK_BH);
	lockdep_set_class(&user->address_handles.xa_lock, &handles_class);
	user->native = rnicpi_open_context(bridge_of(device, ib->device)->native, &init);
	return PTR_ERR_OR_ZERO(user->native);
}

static void dealloc_ucontext(struct ib_ucontext *ib)
{
	struct bridge_context *user = bridge_of(context, ib);

	rnicpi_close_context(user->native);
	xa_destroy(&user->address_handles);
	xa_destroy(&user->rings);
}

/* Having this op lets a removal go ahead under open programs. They keep their rings' pages. */
static void disassociate_ucontext(struct ib_ucontext *ib)
{
}

static struct net_device *get_netdev(struct ib_device *ib, u32 port)
{
	struct net_device *netdev = bridge_of(device, ib)->netdev;

	dev_hold(netdev);
	return netdev;
}

static int modify_device(struct ib_device *ib, int mask, struct ib_device_modify *change)
{
	char text[IB_DEVICE_NODE_DESC_MAX + 1] = {};

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	memcpy(text, change->node_desc, sizeof(change->node_desc));
	memcpy(ib->node_desc, change->node_desc, sizeof(ib->node_desc));
	rnicpi_describe_device(bridge_of(device, ib)->native, text);
	return 0;
}

/* By this the preload knows a device that a user has renamed. */
static ssize_t rnicpi_name_show(struct device *dev, struct device_attribute *attr, char *text)
{
	struct bridge_device *device = rdma_device_to_drv_device(dev, struct bridge_device, ib);

	return sysfs_emit(text, "%s\n", device->native->attr.name);
}
static DEVICE_ATTR_RO(rnicpi_name);

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *text)
{
	struct bridge_device *device = rdma_device_to_drv_device(dev, struct bridge_device, ib);

	return sysfs_emit(text, "%s\n", device->native->attr.provider);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "rnicpi\n");
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0x0\n");
}
static DEVICE_ATTR_RO(hw_rev);

static struct attribute *device_attrs[] = {
	&dev_attr_rnicpi_name.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_board_id.attr,
	&dev_attr_hw_rev.attr,
	NULL,
};

static const struct attribute_group device_group = { .attrs = device_attrs };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = RXE_ABI_VERSION,
	.device_group = &device_group,
	.get_netdev = get_netdev,
	.modify_device = modify_device,
	.mmap = bridge_ring_mmap,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.disassociate_ucontext = disassociate_ucontext,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, bridge_context, ib),
};

static void describe(struct bridge_device *device)
{
	static const struct ib_device_ops *const parts[] = {
		&device_ops, &bridge_address_ops, &bridge_counter_ops, &bridge_cq_ops,
		&bridge_memory_ops, &bridge_post_ops, &bridge_qp_ops, &bridge_query_ops,
		&bridge_srq_ops,
	};
	struct ib_device *ib = &device->ib;

	for (int i = 0; i < ARRAY_SIZE(parts); i++)
		ib_set_device_ops(ib, parts[i]);
	ib->uverbs_cmd_mask |= DATA_PATH_COMMANDS;
	ib->node_type = device->native->attr.node_type;
	ib->node_guid = cpu_to_be64(device->native->attr.node_guid);
	ib->phys_port_cnt = device->native->attr.num_ports;
	ib->num_comp_vectors = num_possible_cpus();
	strscpy(ib->node_desc, device->native->attr.name, sizeof(ib->node_desc));
	ib->dev.parent = device->native->parent;
	/* The first to set an op keeps it. */
	if (!bridge_can(device, RNICPI_PORT_CAP_SMI))
		ib_set_device_ops(ib, &bridge_port_counter_ops);
	if (bridge_can(device, RNICPI_PORT_CAP_GSI))
		ib_set_device_ops(ib, &bridge_mad_ops);
	bridge_mad_read_description(device);
	if (bridge_can(device, RNICPI_PORT_CAP_OWN_CM)) {
		ib_set_device_ops(ib, &bridge_iwarp_ops);
		ib->iw_driver_flags = IW_F_NO_PORT_MAP;
	}
}

/* ib_core finds a VLAN's addresses only for a RoCE device on the interface below it. */
static int hold_netdev(struct bridge_device *device)
{
	struct net_device *netdev = rnicpi_get_netdev(device->native, 1);

	if (!netdev)
		return bridge_can(device, RNICPI_PORT_CAP_IP) ? -ENODEV : 0;
	strscpy(device->ib.iw_ifname, netdev->name, sizeof(device->ib.iw_ifname));
	device->netdev = netdev;
	if (bridge_can(device, RNICPI_PORT_CAP_IB_CM) && is_vlan_dev(netdev))
		device->netdev = vlan_dev_real_dev(netdev);
	dev_hold(device->netdev);
	dev_put(netdev);
	return 0;
}

/* This undoes a bridge_device_open() that failed, too. */
void bridge_device_close(struct bridge_device *device)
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
	dev_put(device->netdev);
}

int bridge_device_open(struct bridge_device *device, struct rnicpi_device *native)
{
	const struct rnicpi_context_init init = {
		.name = KBUILD_MODNAME,
		.event_handler = bridge_handle_event,
		.data = device,
	};
	u32 count = native->attr.num_ports;
	int err;

	device->native = native;
	spin_lock_init(&device->event_lock);
	bridge_iwarp_init(device);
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
	if (err)
		return err;
	describe(device);
	return hold_netdev(device);
}
