// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Queries of a device and its ports. They give what the bridge gives, and the extensions. */
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bypass.h"

#define ACK_DELAY	15
/* Timestamps count nanoseconds. */
#define CLOCK_KHZ	1000000
#define SPEED_QDR	4
#define SPEED_FDR10	8

SAME(RNICPI_PORT_ACTIVE, IBV_PORT_ACTIVE);
SAME(RNICPI_LINK_ETHERNET, IBV_LINK_LAYER_ETHERNET);

static void describe_limits(struct ibv_device_attr *attr, const struct rnicpi_device_attr *own)
{
	attr->max_mr_size = own->max_mr_size;
	attr->max_qp = (int)own->max_qp;
	attr->max_qp_wr = (int)own->max_wr;
	attr->max_sge = (int)own->max_sge;
	attr->max_sge_rd = (int)own->max_sge_rd;
	attr->max_cq = (int)own->max_cq;
	attr->max_cqe = (int)own->max_cqe;
	attr->max_mr = (int)own->max_mr;
	attr->max_mw = (int)own->max_mw;
	attr->max_pd = (int)own->max_pd;
	attr->max_qp_rd_atom = (int)own->max_rd_atomic;
	attr->max_qp_init_rd_atom = (int)own->max_rd_atomic;
	attr->max_res_rd_atom = (int)(own->max_rd_atomic * own->max_qp);
	attr->max_mcast_grp = (int)own->max_mcast_attach;
	attr->max_mcast_qp_attach = (int)own->max_mcast_attach;
	attr->max_total_mcast_qp_attach = (int)own->max_mcast_attach;
	attr->max_ah = (int)own->max_ah;
	attr->max_srq = (int)own->max_srq;
	attr->max_srq_wr = (int)own->max_wr;
	attr->max_srq_sge = (int)own->max_sge;
}

static unsigned int capabilities(struct ibv_context *context)
{
	const struct rnicpi_device_attr *own = &own_context(context)->attr;

	return IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_PORT_ACTIVE_EVENT |
	       IBV_DEVICE_CURR_QP_STATE_MOD |
	       (port_can(context, RNICPI_PORT_CAP_OWN_CM) ? 0 : IBV_DEVICE_RC_RNR_NAK_GEN) |
	       (own->caps & RNICPI_DEVICE_CAP_PATH_MIGRATION ? IBV_DEVICE_AUTO_PATH_MIG : 0) |
	       (own->caps & RNICPI_DEVICE_CAP_RESIZE_SRQ ? IBV_DEVICE_SRQ_RESIZE : 0) |
	       (own->caps & RNICPI_DEVICE_CAP_INVALIDATE ? IBV_DEVICE_MEM_MGT_EXTENSIONS : 0) |
	       (own->max_mw ? IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B : 0);
}

static int query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct rnicpi_device_attr *own = &own_context(context)->attr;
	struct rnicpi_port_attr port;
	int error = fails(query_device) ?: rnicpi_query_port(own_context(context), 1, &port);

	if (error)
		return result(error);
	*attr = (struct ibv_device_attr){
		.fw_ver = "0.0.0",
		.node_guid = htobe64(own->node_guid),
		.sys_image_guid = htobe64(own->system_guid),
		.page_size_cap = sysconf(_SC_PAGESIZE),
		.vendor_id = RNICPI_VENDOR_ID,
		.device_cap_flags = capabilities(context),
		.atomic_cap = own->caps & RNICPI_DEVICE_CAP_ATOMIC ? IBV_ATOMIC_GLOB :
								     IBV_ATOMIC_NONE,
		.max_pkeys = port.pkey_table_len,
		.local_ca_ack_delay = ACK_DELAY,
		.phys_port_cnt = own->num_ports,
	};
	describe_limits(attr, own);
	return 0;
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	if (!is_ours(context))
		return NEXT(ibv_query_device)(context, attr);
	return query_device(context, attr);
}

/* The caller's headers may be older or newer than ours. */
static void copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, to_size < from_size ? to_size : from_size);
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex all = {};
	int error = query_device(context, &all.orig_attr);

	if (input && input->comp_mask)
		return result(EINVAL);
	if (own_context(context)->attr.caps & RNICPI_DEVICE_CAP_TIMESTAMP) {
		all.completion_timestamp_mask = UINT64_MAX;
		all.hca_core_clock = CLOCK_KHZ;
	}
	all.device_cap_flags_ex = all.orig_attr.device_cap_flags;
	all.phys_port_cnt_ex = all.orig_attr.phys_port_cnt;
	copy_sized(attr, size, &all, sizeof(all));
	return error;
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	struct timespec now;

	(void)context;
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return result(EINVAL);
	/* The count of the timestamps' clock goes whole in the second field. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	values->raw_clock = (struct timespec){ .tv_nsec = now.tv_sec * 1000000000 + now.tv_nsec };
	return 0;
}

/* Returns the bit for the first of @values that is at least @value. */
static uint8_t bit_for(uint32_t value, const uint32_t *values, size_t count, bool exactly)
{
	size_t bit = 0;

	while (bit + 1 < count && (exactly ? values[bit] != value : values[bit] < value))
		bit++;
	return 1U << bit;
}

static enum ibv_mtu mtu_code(uint32_t bytes)
{
	return IBV_MTU_256 + __builtin_ctz(bytes / 256);
}

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *attr,
		      size_t size)
{
	static const uint32_t rates[] = { 2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000 };
	static const uint32_t widths[] = { 1, 4, 8, 12, 2 };
	struct rnicpi_port_attr own;
	struct ibv_port_attr all;
	int error = fails(query_port) ?: rnicpi_query_port(own_context(context), number, &own);

	if (error)
		return result(error);
	all = (struct ibv_port_attr){
		.state = own.state,
		.max_mtu = mtu_code(own.max_mtu),
		.active_mtu = mtu_code(own.active_mtu),
		.gid_tbl_len = (int)own.gid_table_len,
		.port_cap_flags = own.cap_mask,
		.max_msg_sz = own.max_msg_size,
		.bad_pkey_cntr = own.pkey_violations,
		.qkey_viol_cntr = own.qkey_violations,
		.pkey_tbl_len = own.pkey_table_len,
		.lid = own.lid,
		.sm_lid = own.sm_lid,
		.lmc = own.lmc,
		.max_vl_num = __builtin_ffs((int)own.data_vls),
		.sm_sl = own.sm_sl,
		.subnet_timeout = own.subnet_timeout,
		.active_width = bit_for(own.width, widths, ARRAY_SIZE(widths), true),
		.active_speed = bit_for(own.lane_mbps, rates, ARRAY_SIZE(rates), false),
		.phys_state = own.phys_state,
		/* Both count InfiniBand and Ethernet alike, and libibverbs has no others. */
		.link_layer = own.link_layer <= RNICPI_LINK_ETHERNET ? own.link_layer :
								       IBV_LINK_LAYER_UNSPECIFIED,
	};
	if (own.caps & RNICPI_PORT_CAP_IP && own.caps & RNICPI_PORT_CAP_IB_CM)
		all.port_cap_flags |= IBV_PORT_IP_BASED_GIDS;
	if (own.caps & RNICPI_PORT_CAP_IP && all.active_speed == SPEED_QDR)
		all.active_speed = SPEED_FDR10;
	if (own.caps & RNICPI_PORT_CAP_OWN_CM && bypass_context(context)->has_linux_gids)
		all.gid_tbl_len = 1;
	copy_sized(attr, size, &all, sizeof(all));
	return 0;
}

/* The exported call keeps the first layout, which ended before the second set of flags. */
EXPORT int(ibv_query_port)(struct ibv_context *context, uint8_t number,
			   struct _compat_ibv_port_attr *attr)
{
	if (!is_ours(context))
		return NEXT(ibv_query_port)(context, number, attr);
	return query_port(context, number, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

void set_query_ops(struct verbs_context *verbs)
{
	verbs->context.ops._compat_query_device = query_device;
	verbs->context.ops._compat_query_port = ibv_query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->query_rt_values = query_rt_values;
	verbs->query_port = query_port;
}
