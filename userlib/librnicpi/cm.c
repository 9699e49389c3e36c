// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connection channels and their IDs. */
#include <stdlib.h>

#include <rnicpi/cm.h>
#include <rnicpi/cm_abi.h>

#include "internal.h"

/**
 * rnicpi_cm_open() - make a connection channel
 *
 * Return: the channel, or NULL with errno set: ENODEV if the module is not loaded.
 */
struct rnicpi_cm *rnicpi_cm_open(void)
{
	struct rnicpi_cm *cm = calloc(1, sizeof(*cm));
	struct rnicpi_cmd_open_cm cmd = {};
	int error, fd;

	if (!cm)
		return rn_null(rn_refuse(ENOMEM, "out of memory"));
	error = rn_sys_open(&fd);
	if (!error) {
		error = rn_command(fd, RNICPI_IOC_OPEN_CM, &cmd);
		rn_sys_close(fd);
	}
	if (error) {
		free(cm);
		return rn_null(error);
	}
	cm->fd = cmd.fd;
	return cm;
}

/**
 * rnicpi_cm_close() - free a channel; its IDs go with the last copy of its fd
 * @cm: NULL, or a channel that no other thread is using
 */
void rnicpi_cm_close(struct rnicpi_cm *cm)
{
	if (cm)
		rn_sys_close(cm->fd);
	free(cm);
}

/**
 * rnicpi_cm_get_event() - take a channel's next event, which needs no acknowledgment
 * @cm: the channel
 * @wait_ms: how long to wait for one; negative is for ever
 * @event: receives it. The new ID of a request is on this channel.
 *
 * Return: 0, EAGAIN if none came, or EINTR after a signal.
 */
int rnicpi_cm_get_event(struct rnicpi_cm *cm, int wait_ms, struct rnicpi_cm_event *event)
{
	struct rnicpi_cmd_cm_event cmd = { .timeout_ms = wait_ms };
	int error = rn_command(cm->fd, RNICPI_CM_IOC_GET_EVENT, &cmd);

	if (!error)
		*event = cmd.event;
	return error;
}

/**
 * rnicpi_cm_create() - make an ID, in this thread's network namespace
 * @cm: its channel
 * @space: its port space, such as RNICPI_CM_SPACE_TCP
 * @flags: &enum rnicpi_cm_flags
 * @cookie: the program's own, returned in events
 * @id: receives its handle
 *
 * Return: 0, EPERM for a space that needs CAP_NET_RAW, or another errno.
 */
int rnicpi_cm_create(struct rnicpi_cm *cm, uint64_t space, uint32_t flags, uint64_t cookie,
		     uint32_t *id)
{
	struct rnicpi_cmd_cm_create cmd = { .cmd.flags = flags, .cookie = cookie, .space = space };
	int error = rn_command(cm->fd, RNICPI_CM_IOC_CREATE, &cmd);

	if (!error)
		*id = cmd.id;
	return error;
}

/**
 * rnicpi_cm_assign() - give an ID another cookie, or another channel
 * @cm: its channel
 * @id: the ID, which keeps its handle
 * @to: @cm, or the channel that is to have it and its unread events
 * @cookie: the new one
 *
 * Return: 0 or an errno.
 */
int rnicpi_cm_assign(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_cm *to, uint64_t cookie)
{
	struct rnicpi_cmd_cm_assign cmd = { .cookie = cookie, .id = id, .channel_fd = to->fd };

	return rn_command(cm->fd, RNICPI_CM_IOC_ASSIGN, &cmd);
}

static int ask(struct rnicpi_cm *cm, unsigned long request, uint32_t id,
	       struct rnicpi_cm_info *info)
{
	struct rnicpi_cmd_cm_query cmd = { .id = id };
	int error = rn_command(cm->fd, request, &cmd);

	if (!error)
		*info = cmd.info;
	return error;
}

/**
 * rnicpi_cm_query() - read an ID's state, addresses, device and path
 * @cm: its channel
 * @id: the ID
 * @info: receives them
 *
 * Return: 0 or an errno.
 */
int rnicpi_cm_query(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_cm_info *info)
{
	return ask(cm, RNICPI_CM_IOC_QUERY, id, info);
}

/**
 * rnicpi_cm_next() - list the IDs of this network namespace
 * @cm: any channel
 * @from_id: 0, then the last ID plus one
 * @info: receives the lowest ID from there. Other users' need CAP_NET_ADMIN.
 *
 * Return: 0, ENOENT at the end, or another errno.
 */
int rnicpi_cm_next(struct rnicpi_cm *cm, uint32_t from_id, struct rnicpi_cm_info *info)
{
	return ask(cm, RNICPI_CM_IOC_NEXT, from_id, info);
}

/**
 * rnicpi_cm_destroy() - free an ID and its unread events, and end what it does
 * @cm: its channel
 * @id: the ID, in any state. This does not wait for its peer.
 *
 * Return: 0 or an errno.
 */
int rnicpi_cm_destroy(struct rnicpi_cm *cm, uint32_t id)
{
	struct rnicpi_cmd_cm_id cmd = { .id = id };

	return rn_command(cm->fd, RNICPI_CM_IOC_DESTROY, &cmd);
}

/**
 * rnicpi_cm_bind() - give a new ID its own address and port
 * @cm: its channel
 * @id: the ID
 * @addr: the address. One that is not a wildcard ties the ID to its device.
 *
 * Return: 0, EADDRINUSE, EADDRNOTAVAIL, ENODEV if the address is not of an RDMA
 * device, EACCES for a privileged port, or another errno.
 */
int rnicpi_cm_bind(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_addr *addr)
{
	struct rnicpi_cmd_cm_address cmd = { .id = id, .addr = *addr };

	return rn_command(cm->fd, RNICPI_CM_IOC_BIND, &cmd);
}

/**
 * rnicpi_cm_listen() - take requests for a bound ID's address and port
 * @cm: its channel
 * @id: the ID
 * @backlog: how many may wait unread, up to RNICPI_CM_MAX_BACKLOG; 0 gives that
 *
 * Return: 0 or an errno.
 */
int rnicpi_cm_listen(struct rnicpi_cm *cm, uint32_t id, uint32_t backlog)
{
	struct rnicpi_cmd_cm_listen cmd = { .id = id, .backlog = backlog };

	return rn_command(cm->fd, RNICPI_CM_IOC_LISTEN, &cmd);
}

/**
 * rnicpi_cm_resolve() - start finding the device and the path to a peer
 * @cm: the ID's channel
 * @id: a new or bound ID
 * @peer: its address and port
 * @timeout_ms: for the whole search, or 0 for the default
 *
 * Return: 0, and then RNICPI_CM_EVENT_RESOLVED or _FAILED will come; or an errno.
 */
int rnicpi_cm_resolve(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_addr *peer,
		      uint32_t timeout_ms)
{
	struct rnicpi_cmd_cm_address cmd = { .id = id, .timeout_ms = timeout_ms, .addr = *peer };

	return rn_command(cm->fd, RNICPI_CM_IOC_RESOLVE, &cmd);
}

/**
 * rnicpi_cm_attach_qp() - have the connection manager drive a QP
 * @cm: the ID's channel
 * @id: a resolved ID, or a request
 * @qp: on the ID's device
 *
 * A connected QP goes to INIT, so that receives can be posted, and then follows
 * the connection. A datagram QP goes to RTS, and may serve many IDs.
 *
 * Return: 0, EBUSY if either has a partner, or another errno.
 */
int rnicpi_cm_attach_qp(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_qp *qp)
{
	struct rnicpi_cmd_cm_attach_qp cmd = {
		.id = id,
		.context_fd = qp->context->fd,
		.qp = qp->handle,
	};

	return rn_command(cm->fd, RNICPI_CM_IOC_ATTACH_QP, &cmd);
}

static int send_params(struct rnicpi_cm *cm, unsigned long request, uint32_t id,
		       const struct rnicpi_cm_params *params)
{
	struct rnicpi_cmd_cm_terms cmd = { .id = id };

	if (params)
		cmd.params = *params;
	return rn_command(cm->fd, request, &cmd);
}

/**
 * rnicpi_cm_connect() - ask the peer for a connection
 * @cm: the ID's channel
 * @id: a resolved ID, with a QP unless it is for datagrams
 * @params: the parameters, or NULL for the defaults
 *
 * Return: 0, and then RNICPI_CM_EVENT_ESTABLISHED or _FAILED will come;
 * EMSGSIZE for too much private data; or another errno.
 */
int rnicpi_cm_connect(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params)
{
	return send_params(cm, RNICPI_CM_IOC_CONNECT, id, params);
}

/**
 * rnicpi_cm_accept() - agree to a request
 * @cm: the ID's channel
 * @id: the request's ID, with a QP
 * @params: the parameters, or NULL for the defaults
 *
 * Return: as rnicpi_cm_connect(), or the error that has closed the request.
 */
int rnicpi_cm_accept(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params)
{
	return send_params(cm, RNICPI_CM_IOC_ACCEPT, id, params);
}

/**
 * rnicpi_cm_reject() - refuse a request; destroying its ID does so too
 * @cm: the ID's channel
 * @id: the request's ID, which is then closed
 * @params: private data for the peer, or NULL
 *
 * Return: 0 or an errno.
 */
int rnicpi_cm_reject(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params)
{
	return send_params(cm, RNICPI_CM_IOC_REJECT, id, params);
}

/**
 * rnicpi_cm_load_alt_path() - offer the peer an alternate path
 * @cm: the channel of both IDs
 * @id: an established ID
 * @route_id: a resolved ID on the same device, whose path is copied; or 0 for
 *	the one that the SA offers beside the path that the QP is on
 *
 * Return: 0, and then RNICPI_CM_EVENT_ALT_PATH will come unless the connection
 * ends first; or an errno.
 */
int rnicpi_cm_load_alt_path(struct rnicpi_cm *cm, uint32_t id, uint32_t route_id)
{
	struct rnicpi_cmd_cm_alt_path cmd = { .id = id, .route = route_id };

	return rn_command(cm->fd, RNICPI_CM_IOC_LOAD_ALT_PATH, &cmd);
}

/**
 * rnicpi_cm_disconnect() - end a connection, and move its QP to ERR
 * @cm: the ID's channel
 * @id: an ID that is or was connected; one that is connecting fails with ECANCELED
 *
 * Return: 0, and RNICPI_CM_EVENT_DISCONNECTED comes once; or an errno.
 */
int rnicpi_cm_disconnect(struct rnicpi_cm *cm, uint32_t id)
{
	struct rnicpi_cmd_cm_id cmd = { .id = id };

	return rn_command(cm->fd, RNICPI_CM_IOC_DISCONNECT, &cmd);
}
