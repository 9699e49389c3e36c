// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queries of a device and its ports.
 */
#include "bridge.h"

#define VERBS(name)		IB_##name
#define verbs_device_attr	ib_device_attr
#define verbs_port_attr		ib_port_attr
#include <rnicpi/ibv_attr.h>

BRIDGE_SAME(RNICPI_PORT_DOWN, IB_PORT_DOWN);
BRIDGE_SAME(RNICPI_PORT_ACTIVE, IB_PORT_ACTIVE);
BRIDGE_SAME(RNICPI_PHYS_LINK_UP, IB_PORT_PHYS_STATE_LINK_UP);

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	struct bridge_device *device = bridge_of(device, ib);
	const struct rnicpi_device_attr *native = &device->native->attr;
	struct rnicpi_port_attr port;

	rnicpi_query_port(device->context, 1, &port);
	describe_device(attr, native, &port);
	attr->fw_ver = FIRMWARE_NUMBER;
	attr->sys_image_guid = cpu_to_be64(native->system_guid);
	attr->page_size_cap = GENMASK(PAGE_SHIFT, ilog2(SZ_4K));
	attr->max_send_sge = native->max_sge;
	attr->max_recv_sge = native->max_sge;
	attr->max_fast_reg_page_list_len = native->max_fast_reg_pages;
	if (bridge_can(device, RNICPI_PORT_CAP_IP))
		attr->kernel_cap_flags |= IBK_ALLOW_USER_UNREG;
	return 0;
}

static void get_dev_fw_str(struct ib_device *ib, char *text)
{
	strscpy(text, FIRMWARE_TEXT, IB_FW_VERSION_NAME_MAX);
}

/* To Linux, an iWARP port has one GID, which is its MAC address. */
static u32 gid_table_len(const struct rnicpi_port_attr *native)
{
	return native->caps & RNICPI_PORT_CAP_OWN_CM ? 1 : native->gid_table_len;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct rnicpi_context *context = bridge_of(device, ib)->context;
	struct rnicpi_port_attr native;
	union ib_gid gid;
	int err;

	err = rnicpi_query_port(context, number, &native) ?:
	      rnicpi_query_gid(context, number, 0, (struct rnicpi_gid *)&gid);
	if (err)
		return err;
	describe_port(attr, &native);
	attr->active_speed = min_t(u16, speed_code(&native), IB_SPEED_XDR);
	attr->gid_tbl_len = gid_table_len(&native);
	attr->ip_gids = has_ip_gids(&native);
	if (!(native.caps & RNICPI_PORT_CAP_IP))
		attr->subnet_prefix = be64_to_cpu(gid.global.subnet_prefix);
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *fixed)
{
	struct rnicpi_port_attr native;
	int err = rnicpi_query_port(bridge_of(device, ib)->context, number, &native);

	if (err)
		return err;
	fixed->gid_tbl_len = gid_table_len(&native);
	fixed->pkey_tbl_len = native.pkey_table_len;
	if (native.caps & RNICPI_PORT_CAP_OWN_CM) {
		fixed->core_cap_flags = RDMA_CORE_PORT_IWARP;
		return 0;
	}
	fixed->core_cap_flags = native.caps & RNICPI_PORT_CAP_IP ?
					RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP :
					RDMA_CORE_PORT_IBA_IB;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return bridge_can(bridge_of(device, ib), RNICPI_PORT_CAP_IP) ? IB_LINK_LAYER_ETHERNET :
								       IB_LINK_LAYER_INFINIBAND;
}

/* It is never asked for a RoCE port's. */
static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	struct bridge_device *device = bridge_of(device, ib);
	struct net_device *netdev = rnicpi_get_netdev(device->native, port);

	if (!netdev)
		return rnicpi_query_gid(device->context, port, index, (struct rnicpi_gid *)gid);
	memset(gid, 0, sizeof(*gid));
	memcpy(gid->raw, netdev->dev_addr, ETH_ALEN);
	dev_put(netdev);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	return rnicpi_query_pkey(bridge_of(device, ib)->context, port, index, pkey);
}

const struct ib_device_ops bridge_query_ops = {
	.query_device = query_device,
	.get_dev_fw_str = get_dev_fw_str,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};
