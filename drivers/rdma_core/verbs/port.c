// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queries of a device and its ports.
 */
#include "core.h"

static int check_port(struct rnicpi_context *context, u32 port)
{
	const struct rnicpi_device_attr *attr = &context->device->attr;

	if (port - 1 < attr->num_ports)
		return 0;
	return rnicpi_refuse(context, -EINVAL, "%s has no port %u", attr->name, port);
}

static int check_index(struct rnicpi_context *context, const char *table, u32 index, u32 length)
{
	if (index < length)
		return 0;
	return rnicpi_refuse(context, -EINVAL, "%s index %u is beyond the table of %u", table,
			     index, length);
}

/**
 * rnicpi_query_port() - read a port's attributes
 * @context: a context on the device
 * @port: counted from 1
 * @attr: filled in
 *
 * Return: 0 or -EINVAL.
 */
int rnicpi_query_port(struct rnicpi_context *context, u32 port, struct rnicpi_port_attr *attr)
{
	int err = check_port(context, port);

	if (err)
		return err;
	memset(attr, 0, sizeof(*attr));
	context->device->ops->query_port(context->device, port, attr);
	attr->num_counters += rnicpi_cm_num_counters(context->device, port);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_query_port);

/**
 * rnicpi_query_gid() - read one entry of a port's GID table
 * @context: a context on the device
 * @port: counted from 1
 * @index: into the table
 * @gid: filled in; zero if the entry is empty
 *
 * Return: 0 or -EINVAL.
 */
int rnicpi_query_gid(struct rnicpi_context *context, u32 port, u32 index, struct rnicpi_gid *gid)
{
	struct rnicpi_device *device = context->device;
	int err;

	err = check_port(context, port) ?:
	      check_index(context, "GID", index, device->ports[port - 1].gid_table_len);
	if (!err)
		device->ops->query_gid(device, port, index, gid);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_query_gid);

/**
 * rnicpi_query_pkey() - read one entry of a port's P_Key table
 * @context: a context on the device
 * @port: counted from 1
 * @index: into the table
 * @pkey: filled in; zero if the entry is empty
 *
 * Return: 0 or -EINVAL.
 */
int rnicpi_query_pkey(struct rnicpi_context *context, u32 port, u32 index, u16 *pkey)
{
	struct rnicpi_device *device = context->device;
	int err;

	err = check_port(context, port) ?:
	      check_index(context, "P_Key", index, device->ports[port - 1].pkey_table_len);
	if (!err)
		*pkey = device->ops->query_pkey(device, port, index);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_query_pkey);

/* Returns where the port's table has these 16 bytes, or -EADDRNOTAVAIL. */
int rnicpi_gid_index(struct rnicpi_device *device, u32 port, const void *gid)
{
	struct rnicpi_gid entry;

	if (!memchr_inv(gid, 0, sizeof(entry)))
		return -EADDRNOTAVAIL;
	for (u32 i = 0; i < device->ports[port - 1].gid_table_len; i++) {
		device->ops->query_gid(device, port, i, &entry);
		if (!memcmp(&entry, gid, sizeof(entry)))
			return i;
	}
	return -EADDRNOTAVAIL;
}

/**
 * rnicpi_pkey_index() - find a partition in a port's table
 * @device: a registered device
 * @port: one of its ports, counted from 1
 * @pkey: the partition; its membership bit is ignored
 *
 * Return: the index, of a full membership if the port has both kinds; or -ENOENT.
 */
int rnicpi_pkey_index(struct rnicpi_device *device, u32 port, u16 pkey)
{
	u16 partition = pkey & ~RNICPI_PKEY_FULL_MEMBER;
	int limited = -ENOENT;

	for (u32 i = 0; partition && i < device->ports[port - 1].pkey_table_len; i++) {
		u16 entry = device->ops->query_pkey(device, port, i);

		if (entry == (partition | RNICPI_PKEY_FULL_MEMBER))
			return i;
		if (entry == partition && limited < 0)
			limited = i;
	}
	return limited;
}
EXPORT_SYMBOL_GPL(rnicpi_pkey_index);

/**
 * rnicpi_query_counter() - read one of a port's counters
 * @context: a context on the device
 * @port: counted from 1
 * @index: below the port's num_counters
 * @counter: filled in
 *
 * Return: 0 or -EINVAL.
 */
int rnicpi_query_counter(struct rnicpi_context *context, u32 port, u32 index,
			 struct rnicpi_counter *counter)
{
	struct rnicpi_device *device = context->device;
	int err = check_port(context, port);
	u32 providers;

	if (err)
		return err;
	providers = device->ports[port - 1].num_counters;
	err = check_index(context, "counter", index,
			  providers + rnicpi_cm_num_counters(device, port));
	if (err)
		return err;
	memset(counter, 0, sizeof(*counter));
	if (index < providers)
		device->ops->query_counter(device, port, index, counter);
	else
		rnicpi_cm_query_counter(device, port, index - providers, counter);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_query_counter);

/**
 * rnicpi_query_usage() - count what all users together hold on a device
 * @context: a context on the device
 * @usage: filled in
 */
void rnicpi_query_usage(struct rnicpi_context *context, struct rnicpi_usage *usage)
{
	struct rnicpi_device *device = context->device;
	struct list_head *node;

	memset(usage, 0, sizeof(*usage));
	usage->pinned_pages = atomic64_read(&device->pinned_pages);
	usage->connections = rnicpi_cm_count_connections(device);
	for (int type = 0; type < RNICPI_OBJECT_TYPES; type++)
		usage->objects[type] = atomic_read(&device->objects[type]);

	spin_lock_irq(&device->contexts_lock);
	list_for_each(node, &device->contexts)
		usage->contexts++;
	spin_unlock_irq(&device->contexts_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_query_usage);
