// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A port's GID and P_Key tables. */
#include <endian.h>
#include <string.h>

#include "bypass.h"

/* It is private to rdma-core, but ibv_devinfo and pyverbs call it. It has numbers of its own. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type);

#define SYSFS_TYPE_ROCE_V2 1

static bool is_roce(struct ibv_context *context)
{
	return port_can(context, RNICPI_PORT_CAP_IP) && port_can(context, RNICPI_PORT_CAP_IB_CM);
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index, union ibv_gid *gid)
{
	if (bypass_context(context)->has_linux_gids)
		return read_linux_gid(context, port, index, gid);
	return rnicpi_query_gid(native_context(context), port, index, (struct rnicpi_gid *)gid);
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	if (!is_ours(context))
		return NEXT(ibv_query_gid)(context, port, index, gid);
	return minus_one_if(fails(query_gid) ?: query_gid(context, port, index, gid));
}

EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
			      int *type)
{
	union ibv_gid gid;

	if (!is_ours(context))
		return NEXT(ibv_query_gid_type)(context, port, index, type);
	*type = is_roce(context) ? SYSFS_TYPE_ROCE_V2 : 0;
	return minus_one_if(query_gid(context, port, index, &gid));
}

static int query_entry(struct ibv_context *context, uint32_t port, uint32_t index,
		       struct ibv_gid_entry *entry)
{
	int error;

	*entry = (struct ibv_gid_entry){ .gid_index = index, .port_num = port };
	error = query_gid(context, port, index, &entry->gid);
	if (error || is_empty_gid(&entry->gid))
		return error ?: ENODATA;
	if (is_roce(context))
		entry->gid_type = IBV_GID_TYPE_ROCE_V2;
	if (bypass_context(context)->has_linux_gids)
		entry->ndev_ifindex = linux_gid_ifindex(context, index);
	return 0;
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
			     struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	if (!is_ours(context))
		return NEXT(_ibv_query_gid_ex)(context, port, index, entry, flags, size);
	if (flags || size != sizeof(*entry))
		return result(EINVAL);
	return result(query_entry(context, port, index, entry));
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
				    size_t room, uint32_t flags, size_t size)
{
	struct ibv_gid_entry entry;
	size_t count = 0;

	if (!is_ours(context))
		return NEXT(_ibv_query_gid_table)(context, entries, room, flags, size);
	if (flags || size != sizeof(entry))
		return -result(EINVAL);
	for (uint32_t port = 1; port <= native_context(context)->attr.num_ports; port++) {
		int error = 0;

		/* An index beyond the table is invalid. */
		for (uint32_t index = 0; error != EINVAL; index++) {
			error = query_entry(context, port, index, &entry);
			if (!error && count == room)
				return -result(EINVAL);
			if (!error)
				entries[count++] = entry;
			else if (error != ENODATA && error != EINVAL)
				return -result(error);
		}
	}
	return (ssize_t)count;
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	uint16_t native;
	int error;

	if (!is_ours(context))
		return NEXT(ibv_query_pkey)(context, port, index, pkey);
	error = fails(query_pkey) ?:
		rnicpi_query_pkey(native_context(context), port, index, &native);
	if (!error)
		*pkey = htobe16(native);
	return minus_one_if(error);
}

EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 wanted)
{
	__be16 pkey;

	if (!is_ours(context))
		return NEXT(ibv_get_pkey_index)(context, port, wanted);
	for (int index = 0; !ibv_query_pkey(context, port, index, &pkey); index++)
		if (pkey == wanted)
			return index;
	return -1;
}
