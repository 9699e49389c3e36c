/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A device and a port as libibverbs sees them. The bridge and the preload both compile
 * this, so a program gets the same answers by either path.
 *
 * Linux's structs and libibverbs' have the same members, and constants that differ in
 * their prefix. So define these first:
 *
 * VERBS(name)		IB_##name or IBV_##name
 * verbs_device_attr	ib_device_attr or ibv_device_attr
 * verbs_port_attr	ib_port_attr or ibv_port_attr
 */
#ifndef RNICPI_IBV_ATTR_H
#define RNICPI_IBV_ATTR_H

#define SPEED_QDR	4
#define SPEED_FDR10	8
#define SPEED_NDR	128

/* The same, as text and in Linux's three fields. */
#define FIRMWARE_TEXT	"1.0.0"
#define FIRMWARE_NUMBER	(1ULL << 32)

/* The caller adds the GUIDs, the page sizes, the SGE limits and what only its path can do. */
static inline void describe_device(struct verbs_device_attr *attr,
				   const struct rnicpi_device_attr *device,
				   const struct rnicpi_port_attr *port)
{
	attr->vendor_id = device->vendor_id;
	attr->vendor_part_id = device->device_id;
	attr->max_mr_size = device->max_mr_size;
	attr->max_qp = (int)device->max_qp;
	attr->max_qp_wr = (int)device->max_wr;
	attr->max_sge_rd = (int)device->max_sge_rd;
	attr->max_cq = (int)device->max_cq;
	attr->max_cqe = (int)device->max_cqe;
	attr->max_mr = (int)device->max_mr;
	attr->max_mw = (int)device->max_mw;
	attr->max_pd = (int)device->max_pd;
	attr->max_qp_rd_atom = (int)device->max_rd_atomic;
	attr->max_qp_init_rd_atom = (int)device->max_rd_atomic;
	attr->max_res_rd_atom = (int)(device->max_rd_atomic * device->max_qp);
	attr->max_mcast_grp = (int)device->max_mcast_attach;
	attr->max_mcast_qp_attach = (int)device->max_mcast_attach;
	attr->max_total_mcast_qp_attach = (int)device->max_mcast_attach;
	attr->max_ah = (int)device->max_ah;
	attr->max_srq = (int)device->max_srq;
	attr->max_srq_wr = (int)device->max_wr;
	attr->max_srq_sge = (int)device->max_sge;
	attr->max_pkeys = port->pkey_table_len;
	attr->local_ca_ack_delay = RNICPI_ACK_DELAY;
	attr->atomic_cap = device->caps & RNICPI_DEVICE_CAP_ATOMIC ? VERBS(ATOMIC_GLOB) :
								     VERBS(ATOMIC_NONE);

	attr->device_cap_flags = VERBS(DEVICE_SYS_IMAGE_GUID) | VERBS(DEVICE_PORT_ACTIVE_EVENT) |
				 VERBS(DEVICE_CURR_QP_STATE_MOD);
	if (!(port->caps & RNICPI_PORT_CAP_OWN_CM))
		attr->device_cap_flags |= VERBS(DEVICE_RC_RNR_NAK_GEN);
	if (device->max_mw)
		attr->device_cap_flags |= VERBS(DEVICE_MEM_WINDOW) |
					  VERBS(DEVICE_MEM_WINDOW_TYPE_2B);
	if (device->caps & RNICPI_DEVICE_CAP_PATH_MIGRATION)
		attr->device_cap_flags |= VERBS(DEVICE_AUTO_PATH_MIG);
	if (device->caps & RNICPI_DEVICE_CAP_RESIZE_SRQ)
		attr->device_cap_flags |= VERBS(DEVICE_SRQ_RESIZE);
	if (device->caps & RNICPI_DEVICE_CAP_INVALIDATE && device->max_fast_reg_pages)
		attr->device_cap_flags |= VERBS(DEVICE_MEM_MGT_EXTENSIONS);
}

static inline uint8_t width_code(uint32_t lanes)
{
	static const uint32_t widths[] = { 1, 4, 8, 12, 2 };

	for (unsigned int bit = 0; bit < ARRAY_SIZE(widths); bit++)
		if (widths[bit] == lanes)
			return 1U << bit;
	return 1;
}

static inline uint16_t speed_code(const struct rnicpi_port_attr *port)
{
	static const uint32_t lane_mbps[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000
	};
	unsigned int bit = 0;

	while (bit < ARRAY_SIZE(lane_mbps) && lane_mbps[bit] < port->lane_mbps)
		bit++;
	/* Both are 10 Gb/s, and Linux gives Ethernet the one with its encoding. */
	if (port->caps & RNICPI_PORT_CAP_IP && 1U << bit == SPEED_QDR)
		return SPEED_FDR10;
	return 1U << bit;
}

/* The greatest MTU that is no more than @bytes. */
static inline int mtu_code(uint32_t bytes)
{
	int code = VERBS(MTU_256);

	for (; bytes >= 512 && code < VERBS(MTU_4096); bytes /= 2)
		code++;
	return code;
}

static inline bool has_ip_gids(const struct rnicpi_port_attr *port)
{
	return port->caps & RNICPI_PORT_CAP_IP && port->caps & RNICPI_PORT_CAP_IB_CM;
}

/* The caller adds the link layer, the GID table, and a speed that does not fit in a byte. */
static inline void describe_port(struct verbs_port_attr *attr, const struct rnicpi_port_attr *port)
{
	attr->state = port->state;
	attr->phys_state = port->phys_state;
	attr->max_mtu = mtu_code(port->max_mtu);
	attr->active_mtu = mtu_code(port->active_mtu);
	attr->pkey_tbl_len = port->pkey_table_len;
	attr->port_cap_flags = port->cap_mask;
	attr->max_msg_sz = port->max_msg_size;
	attr->bad_pkey_cntr = port->pkey_violations;
	attr->qkey_viol_cntr = port->qkey_violations;
	attr->lid = port->lid;
	attr->lmc = port->lmc;
	attr->sm_lid = port->sm_lid;
	attr->sm_sl = port->sm_sl;
	attr->subnet_timeout = port->subnet_timeout;
	/* 1, 2, 4, 8 and 15 VLs are numbered from 1. */
	attr->max_vl_num = port->data_vls ? 32 - __builtin_clz(port->data_vls * 2 - 1) : 0;
	attr->active_width = width_code(port->width);
	attr->active_speed = speed_code(port) < SPEED_NDR ? speed_code(port) : SPEED_NDR;
}

#endif /* RNICPI_IBV_ATTR_H */
