// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Address handles. */
#include "internal.h"

/**
 * rnicpi_resolve_av() - check that an address on RoCE can be reached
 * @context: the open device
 * @av: the way to the peer; it receives the hop limit of its IP route
 * @timeout_ms: the least time to wait for the next hop to answer
 *
 * No address needs this, but a wrong one otherwise shows only as lost packets.
 * A group's address, or one on InfiniBand, is only checked for its form.
 *
 * Return: 0, ENETUNREACH if there is no route, ETIMEDOUT, or another errno.
 */
int rnicpi_resolve_av(struct rnicpi_context *context, struct rnicpi_ah_attr *av,
		      uint32_t timeout_ms)
{
	struct rnicpi_cmd_resolve_av cmd = { .attr = *av };
	uint64_t start = rn_sys_milliseconds();
	int error;

	while ((error = rn_command(context->fd, RNICPI_IOC_RESOLVE_AV, &cmd)) == EAGAIN) {
		/* The clock may tick just after the start, so a whole timeout needs one more. */
		if (!timeout_ms || rn_sys_milliseconds() - start > timeout_ms)
			return rn_refuse(ETIMEDOUT, "the next hop to the peer does not answer");
		rn_sys_sleep(1000000);
	}
	if (!error)
		*av = cmd.attr;
	return error;
}

/**
 * rnicpi_create_ah() - make the address for datagrams to a peer
 * @pd: the protection domain of the QPs that will use it
 * @attr: the way to the peer
 *
 * Return: the handle, or NULL with errno set.
 */
struct rnicpi_ah *rnicpi_create_ah(struct rnicpi_pd *pd, const struct rnicpi_ah_attr *attr)
{
	struct rnicpi_ah *ah = rn_object_alloc(pd->context, RNICPI_OBJECT_AH, sizeof(*ah));
	struct rnicpi_cmd_ah cmd = { .pd = pd->handle, .attr = *attr };

	if (!rn_object_create(ah, RNICPI_IOC_CREATE_AH, &cmd.cmd, sizeof(cmd)))
		return NULL;
	ah->pd = pd;
	ah->attr = *attr;
	ah->handle = cmd.handle;
	return ah;
}

/**
 * rnicpi_query_ah() - read an address handle back from the kernel
 * @ah: the handle
 * @attr: receives the way to the peer
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_ah(struct rnicpi_ah *ah, struct rnicpi_ah_attr *attr)
{
	struct rnicpi_cmd_ah cmd = { .handle = ah->handle };
	int error = rn_command(ah->pd->context->fd, RNICPI_IOC_QUERY_AH, &cmd);

	if (!error)
		*attr = cmd.attr;
	return error;
}

/**
 * rnicpi_destroy_ah() - free an address handle; posted requests have their own copy
 * @ah: the handle
 *
 * Return: 0 or an errno.
 */
int rnicpi_destroy_ah(struct rnicpi_ah *ah)
{
	return rn_object_destroy(ah, ah->handle);
}
