// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queries of a device and its ports.
 */
#include "bridge.h"

BRIDGE_SAME(RNICPI_PORT_DOWN, IB_PORT_DOWN);
BRIDGE_SAME(RNICPI_PORT_ACTIVE, IB_PORT_ACTIVE);
BRIDGE_SAME(RNICPI_PHYS_LINK_UP, IB_PORT_PHYS_STATE_LINK_UP);

static void describe_limits(struct ib_device_attr *attr, const struct rnicpi_device_attr *own)
{
	attr->max_mr_size = own->max_mr_size;
	attr->max_qp = own->max_qp;
	attr->max_qp_wr = own->max_wr;
	attr->max_send_sge = own->max_sge;
	attr->max_recv_sge = own->max_sge;
	attr->max_sge_rd = own->max_sge_rd;
	attr->max_cq = own->max_cq;
	attr->max_cqe = own->max_cqe;
	attr->max_mr = own->max_mr;
	attr->max_pd = own->max_pd;
	attr->max_qp_rd_atom = own->max_rd_atomic;
	attr->max_qp_init_rd_atom = own->max_rd_atomic;
	attr->max_res_rd_atom = own->max_rd_atomic * own->max_qp;
	attr->max_mcast_grp = own->max_mcast_attach;
	attr->max_mcast_qp_attach = own->max_mcast_attach;
	attr->max_total_mcast_qp_attach = own->max_mcast_attach;
	attr->max_ah = own->max_ah;
	attr->max_srq = own->max_srq;
	attr->max_srq_wr = own->max_wr;
	attr->max_srq_sge = own->max_sge;
	attr->max_fast_reg_page_list_len = own->max_fast_reg_pages;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	struct bridge_device *device = bridge_of(device, ib);
	const struct rnicpi_device *own = device->own;
	struct rnicpi_port_attr port;

	rnicpi_query_port(device->context, 1, &port);
	describe_limits(attr, &own->attr);
	attr->sys_image_guid = cpu_to_be64(own->attr.system_guid);
	attr->vendor_id = RNICPI_VENDOR_ID;
	attr->page_size_cap = GENMASK(PAGE_SHIFT, ilog2(SZ_4K));
	attr->max_pkeys = port.pkey_table_len;
	attr->local_ca_ack_delay = RNICPI_CM_ACK_DELAY;
	attr->device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_PORT_ACTIVE_EVENT |
				 IB_DEVICE_CURR_QP_STATE_MOD;
	if (!bridge_can(device, RNICPI_PORT_CAP_OWN_CM))
		attr->device_cap_flags |= IB_DEVICE_RC_RNR_NAK_GEN;
	if (rnicpi_device_can(own, RNICPI_DEVICE_CAP_PATH_MIGRATION))
		attr->device_cap_flags |= IB_DEVICE_AUTO_PATH_MIG;
	if (rnicpi_device_can(own, RNICPI_DEVICE_CAP_RESIZE_SRQ))
		attr->device_cap_flags |= IB_DEVICE_SRQ_RESIZE;
	if (own->attr.max_fast_reg_pages && rnicpi_device_can(own, RNICPI_DEVICE_CAP_INVALIDATE))
		attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	if (rnicpi_device_can(own, RNICPI_DEVICE_CAP_ATOMIC))
		attr->atomic_cap = IB_ATOMIC_GLOB;
	return 0;
}

static enum ib_port_width width_code(u32 lanes)
{
	for (int code = IB_WIDTH_1X; code <= IB_WIDTH_2X; code <<= 1)
		if (ib_width_enum_to_int(code) == lanes)
			return code;
	return IB_WIDTH_1X;
}

static enum ib_port_speed speed_code(u32 lane_mbps)
{
	static const u32 rates[] = { 2500, 5000, 10000, 10000, 14000, 25000, 50000 };
	unsigned int bit = 0;

	while (bit < ARRAY_SIZE(rates) && rates[bit] < lane_mbps)
		bit++;
	return BIT(bit);
}

/* To Linux, an iWARP port has one GID, which is its MAC address. */
static u32 gid_table_len(const struct rnicpi_port_attr *own)
{
	return own->caps & RNICPI_PORT_CAP_OWN_CM ? 1 : own->gid_table_len;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct rnicpi_context *context = bridge_of(device, ib)->context;
	struct rnicpi_port_attr own;
	union ib_gid gid;
	int err;

	err = rnicpi_query_port(context, number, &own) ?:
	      rnicpi_query_gid(context, number, 0, (struct rnicpi_gid *)&gid);
	if (err)
		return err;
	attr->ip_gids = own.caps & RNICPI_PORT_CAP_IP && own.caps & RNICPI_PORT_CAP_IB_CM;
	if (!(own.caps & RNICPI_PORT_CAP_IP))
		attr->subnet_prefix = be64_to_cpu(gid.global.subnet_prefix);
	attr->state = own.state;
	attr->phys_state = own.phys_state;
	attr->max_mtu = ib_mtu_int_to_enum(own.max_mtu);
	attr->active_mtu = ib_mtu_int_to_enum(own.active_mtu);
	attr->gid_tbl_len = gid_table_len(&own);
	attr->pkey_tbl_len = own.pkey_table_len;
	attr->port_cap_flags = own.cap_mask;
	attr->max_msg_sz = own.max_msg_size;
	attr->bad_pkey_cntr = own.pkey_violations;
	attr->qkey_viol_cntr = own.qkey_violations;
	attr->lid = own.lid;
	attr->lmc = own.lmc;
	attr->sm_lid = own.sm_lid;
	attr->sm_sl = own.sm_sl;
	attr->subnet_timeout = own.subnet_timeout;
	attr->max_vl_num = fls(own.data_vls);
	attr->active_width = width_code(own.width);
	attr->active_speed = speed_code(own.lane_mbps);
	/* Both are 10 Gb/s, and Linux gives Ethernet the one with its encoding. */
	if (own.caps & RNICPI_PORT_CAP_IP && attr->active_speed == IB_SPEED_QDR)
		attr->active_speed = IB_SPEED_FDR10;
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *fixed)
{
	struct rnicpi_port_attr own;
	int err = rnicpi_query_port(bridge_of(device, ib)->context, number, &own);

	if (err)
		return err;
	fixed->gid_tbl_len = gid_table_len(&own);
	fixed->pkey_tbl_len = own.pkey_table_len;
	if (own.caps & RNICPI_PORT_CAP_OWN_CM) {
		fixed->core_cap_flags = RDMA_CORE_PORT_IWARP;
		return 0;
	}
	fixed->core_cap_flags = own.caps & RNICPI_PORT_CAP_IP ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP :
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
	struct net_device *netdev = rnicpi_get_netdev(device->own, port);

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
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};
