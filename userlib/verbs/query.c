// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Queries of a device and its ports. They give what the bridge gives, and the extensions. */
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bypass.h"

#define VERBS(name)		IBV_##name
#define verbs_device_attr	ibv_device_attr
#define verbs_port_attr		ibv_port_attr
#include "ibv_attr.h"

/* Timestamps count nanoseconds. */
#define CLOCK_KHZ 1000000

SAME(RNICPI_PORT_ACTIVE, IBV_PORT_ACTIVE);
SAME(RNICPI_LINK_ETHERNET, IBV_LINK_LAYER_ETHERNET);

static int query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct rnicpi_device_attr *native = &native_context(context)->attr;
	struct rnicpi_port_attr port;
	int error = fails(query_device) ?: rnicpi_query_port(native_context(context), 1, &port);

	if (error)
		return result(error);
	*attr = (struct ibv_device_attr){
		.fw_ver = FIRMWARE_TEXT,
		.node_guid = htobe64(native->node_guid),
		.sys_image_guid = htobe64(native->system_guid),
		.page_size_cap = sysconf(_SC_PAGESIZE),
		.max_sge = (int)native->max_sge,
		.phys_port_cnt = native->num_ports,
	};
	describe_device(attr, native, &port);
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
	if (native_context(context)->attr.caps & RNICPI_DEVICE_CAP_TIMESTAMP) {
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

/* Newer headers than ours end with the speed in 32 bits. */
union port_attr {
	struct ibv_port_attr known;
	struct {
		uint8_t older[offsetof(struct ibv_port_attr, port_cap_flags2) + sizeof(uint16_t)];
		uint32_t active_speed_ex;
	};
};

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *attr,
		      size_t size)
{
	struct rnicpi_port_attr native;
	union port_attr all;
	int error =
		fails(query_port) ?: rnicpi_query_port(native_context(context), number, &native);

	if (error)
		return result(error);
	memset(&all, 0, sizeof(all));
	describe_port(&all.known, &native);
	all.active_speed_ex = speed_code(&native);
	all.known.gid_tbl_len = (int)native.gid_table_len;
	/* Both count InfiniBand and Ethernet alike, and libibverbs has no others. */
	if (native.link_layer <= RNICPI_LINK_ETHERNET)
		all.known.link_layer = native.link_layer;
	if (has_ip_gids(&native))
		all.known.port_cap_flags |= IBV_PORT_IP_BASED_GIDS;
	if (native.caps & RNICPI_PORT_CAP_OWN_CM && bypass_context(context)->has_linux_gids)
		all.known.gid_tbl_len = 1;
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
