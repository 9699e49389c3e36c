// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Queries of a device and its ports. */
#include "internal.h"

/**
 * rnicpi_query_port() - read a port's attributes
 * @context: the open device
 * @port: counted from 1
 * @attr: receives them
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_port(struct rnicpi_context *context, uint32_t port, struct rnicpi_port_attr *attr)
{
	struct rnicpi_cmd_query_port cmd = { .port = port };
	int error = rn_command(context->fd, RNICPI_IOC_QUERY_PORT, &cmd);

	if (!error)
		*attr = cmd.attr;
	return error;
}

/**
 * rnicpi_default_port() - choose a port, for a user who has named only the device
 * @context: the open device
 *
 * Return: the first port that is active; or else the first that has a link; or else 1.
 */
uint32_t rnicpi_default_port(struct rnicpi_context *context)
{
	struct rnicpi_port_attr attr = {};
	uint32_t linked = 0;

	for (uint32_t port = 1; port <= context->attr.num_ports; port++) {
		if (rnicpi_query_port(context, port, &attr))
			break;
		if (attr.state == RNICPI_PORT_ACTIVE)
			return port;
		if (!linked && attr.state != RNICPI_PORT_DOWN)
			linked = port;
	}
	return linked ?: 1;
}

/**
 * rnicpi_port_can() - ask what a port can do
 * @context: the open device
 * @port: counted from 1
 * @cap: one of &enum rnicpi_port_cap
 *
 * A portable program branches on this, and never on node type, link layer or protocol.
 *
 * Return: true if the port exists and has the capability.
 */
bool rnicpi_port_can(struct rnicpi_context *context, uint32_t port, uint64_t cap)
{
	struct rnicpi_port_attr attr;

	return !rnicpi_query_port(context, port, &attr) && attr.caps & cap;
}

/**
 * rnicpi_device_can() - ask what a device can do
 * @context: the open device
 * @cap: one of &enum rnicpi_device_cap
 *
 * Return: true if the device has it.
 */
bool rnicpi_device_can(const struct rnicpi_context *context, uint64_t cap)
{
	return context->attr.caps & cap;
}

/**
 * rnicpi_qp_can() - ask whether a QP takes a kind of request
 * @qp: the QP
 * @opcode: one of &enum rnicpi_wr_opcode
 *
 * Return: true if it does. That depends on its type, and on the transport.
 */
bool rnicpi_qp_can(const struct rnicpi_qp *qp, uint32_t opcode)
{
	return opcode < 32 && qp->opcodes >> opcode & 1;
}

/**
 * rnicpi_query_gid() - read one of a port's GIDs
 * @context: the open device
 * @port: counted from 1
 * @index: below the port's gid_table_len
 * @gid: receives it; zero if the entry is empty
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_gid(struct rnicpi_context *context, uint32_t port, uint32_t index,
		     struct rnicpi_gid *gid)
{
	struct rnicpi_cmd_query_gid cmd = { .port = port, .index = index };
	int error = rn_command(context->fd, RNICPI_IOC_QUERY_GID, &cmd);

	if (!error)
		*gid = cmd.gid;
	return error;
}

/**
 * rnicpi_query_pkey() - read one of a port's P_Keys
 * @context: the open device
 * @port: counted from 1
 * @index: below the port's pkey_table_len
 * @pkey: receives it, in host order; zero if the entry is empty
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_pkey(struct rnicpi_context *context, uint32_t port, uint32_t index,
		      uint16_t *pkey)
{
	struct rnicpi_cmd_query_pkey cmd = { .port = port, .index = index };
	int error = rn_command(context->fd, RNICPI_IOC_QUERY_PKEY, &cmd);

	if (!error)
		*pkey = cmd.pkey;
	return error;
}

/**
 * rnicpi_query_counter() - read one of a port's counters
 * @context: the open device
 * @port: counted from 1
 * @index: below the port's num_counters
 * @counter: receives its name and value
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_counter(struct rnicpi_context *context, uint32_t port, uint32_t index,
			 struct rnicpi_counter *counter)
{
	struct rnicpi_cmd_query_counter cmd = { .port = port, .index = index };
	int error = rn_command(context->fd, RNICPI_IOC_QUERY_COUNTER, &cmd);

	if (!error)
		*counter = cmd.counter;
	return error;
}

/**
 * rnicpi_query_usage() - count what all users together hold on a device
 * @context: the open device
 * @usage: receives the counts
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_usage(struct rnicpi_context *context, struct rnicpi_usage *usage)
{
	struct rnicpi_cmd_query_usage cmd = {};
	int error = rn_command(context->fd, RNICPI_IOC_QUERY_USAGE, &cmd);

	if (!error)
		*usage = cmd.usage;
	return error;
}

/**
 * rnicpi_next_qp() - list a device's QPs, in any context
 * @context: the open device
 * @from_qpn: 0, then the last QP's number plus one
 * @info: receives the QP with the lowest number from there
 *
 * Other users' QPs are listed only with CAP_NET_ADMIN.
 *
 * Return: 0, ENOENT at the end, or another errno.
 */
int rnicpi_next_qp(struct rnicpi_context *context, uint32_t from_qpn, struct rnicpi_qp_info *info)
{
	struct rnicpi_cmd_next_qp cmd = { .from_qpn = from_qpn };
	int error = rn_command(context->fd, RNICPI_IOC_NEXT_QP, &cmd);

	if (!error)
		*info = cmd.info;
	return error;
}
