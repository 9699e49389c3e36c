// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The GIDs of a port on an interface, as Linux numbers them. librdmacm and users
 * give indexes from that table, so it is the one that programs see, and a GID
 * crosses to ours by value. Without the bridge there is only ours.
 */
#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "bypass.h"

static bool read_entry(struct ibv_context *context, const char *table, uint32_t index, char *text,
		       int size)
{
	char path[IBV_SYSFS_PATH_MAX + 64];
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), "%s/ports/1/%s/%u", context->device->ibdev_path, table, index);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fgets(text, size, file);
	fclose(file);
	if (found)
		text[strcspn(text, "\n")] = '\0';
	return found;
}

int read_linux_gid(struct ibv_context *context, uint32_t port, uint32_t index, union ibv_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	if (port != 1 || !read_entry(context, "gids", index, text, sizeof(text)))
		return result(EINVAL);
	return inet_pton(AF_INET6, text, gid) == 1 ? 0 : EIO;
}

uint32_t linux_gid_ifindex(struct ibv_context *context, uint32_t index)
{
	char name[IF_NAMESIZE + 1];

	return read_entry(context, "gid_attrs/ndevs", index, name, sizeof(name)) ?
	       if_nametoindex(name) : 0;
}

/* Programs that default to index 0 meet this, and few would print more than the errno. */
static void explain(struct ibv_context *context, uint32_t index, const union ibv_gid *gid)
{
	struct rnicpi_port_attr attr = {};
	char text[INET6_ADDRSTRLEN];

	rnicpi_query_port(native_context(context), 1, &attr);
	fprintf(stderr, "rnicpi: GID %u of %s is %s, which is not an address of %s\n", index,
		context->device->name, inet_ntop(AF_INET6, gid, text, sizeof(text)), attr.netdev);
}

int source_from_linux(struct ibv_context *context, struct rnicpi_ah_attr *av)
{
	struct rnicpi_gid native;
	union ibv_gid gid;
	int error;

	error = read_linux_gid(context, av->port, av->sgid_index, &gid);
	if (error || is_empty_gid(&gid))
		return error ?: ENODATA;
	for (uint32_t i = 0; !rnicpi_query_gid(native_context(context), 1, i, &native); i++) {
		if (!memcmp(&native, &gid, sizeof(gid))) {
			av->sgid_index = i;
			return 0;
		}
	}
	explain(context, av->sgid_index, &gid);
	return result(EADDRNOTAVAIL);
}
