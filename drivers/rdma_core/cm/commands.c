// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A channel's table of commands, and those that act on one ID.
 */
#include <linux/file.h>

#include "channel.h"

/* With the channel's lock held, the ID stays. Returns NULL after a refusal with ENOENT. */
static struct cm_id *find(struct rnicpi_call *call, u32 handle)
{
	struct cm_id *id;

	rnicpi_cm_lock();
	id = rnicpi_cm_find(handle, false);
	if (id && id->channel != call->file->private_data)
		id = NULL;
	rnicpi_cm_unlock();
	if (!id)
		rnicpi_call_refuse(call, -ENOENT, "handle %u is no ID of this channel", handle);
	return id;
}

static int with_id(struct rnicpi_call *call, u32 handle,
		   int (*action)(struct rnicpi_call *call, struct cm_id *id))
{
	struct cm_channel *channel = call->file->private_data;
	struct cm_id *id;
	int err;

	if (mutex_lock_killable(&channel->lock))
		return -EINTR;
	id = find(call, handle);
	err = id ? action(call, id) : -ENOENT;
	if (err && !call->reason[0])
		rnicpi_cm_last_refusal(&id->end.id, call->reason);
	mutex_unlock(&channel->lock);
	return err;
}

static int destroy(struct rnicpi_call *call, struct cm_id *id)
{
	rnicpi_cm_retire_and_release(id);
	return 0;
}

static int disconnect(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_disconnect(&id->end.id);
}

static int bind(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_bind(&id->end.id, &call->cmd.cm_address.addr);
}

static int resolve(struct rnicpi_call *call, struct cm_id *id)
{
	struct rnicpi_cmd_cm_address *cmd = &call->cmd.cm_address;

	return rnicpi_cm_resolve(&id->end.id, &cmd->addr, cmd->timeout_ms);
}

static int listen(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_listen(&id->end.id, call->cmd.cm_listen.backlog);
}

static int attach_qp_of(struct rnicpi_call *call, struct cm_id *id, struct rnicpi_user *user)
{
	struct rnicpi_qp *qp;
	int err;

	if (mutex_lock_killable(&user->lock))
		return rnicpi_call_refuse(call, -EINTR, "the program was killed");
	mutex_lock(&user->context->provider_lock);
	call->user = user;
	qp = rnicpi_call_find(call, call->cmd.cm_attach_qp.qp, RNICPI_OBJECT_QP);
	if (!qp)
		err = -ENOENT;
	else if (user->context->released)
		err = rnicpi_call_refuse(call, -ENODEV, "the QP's device has been removed");
	else
		err = rnicpi_cm_attach_qp(&id->end.id, qp);
	mutex_unlock(&user->context->provider_lock);
	mutex_unlock(&user->lock);
	return err;
}

static int attach_qp(struct rnicpi_call *call, struct cm_id *id)
{
	int fd = call->cmd.cm_attach_qp.context_fd, err;
	struct file *file = fget(fd);
	struct rnicpi_user *user = file ? rnicpi_any_file_user(file) : NULL;

	if (user)
		err = attach_qp_of(call, id, user);
	else
		err = rnicpi_call_refuse(call, -EBADF, "descriptor %d holds no context", fd);
	if (file)
		fput(file);
	return err;
}

static int connect(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_connect(&id->end.id, &call->cmd.cm_terms.params);
}

static int accept(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_accept(&id->end.id, &call->cmd.cm_terms.params);
}

static int reject(struct rnicpi_call *call, struct cm_id *id)
{
	return rnicpi_cm_reject(&id->end.id, &call->cmd.cm_terms.params);
}

static int load_alt_path(struct rnicpi_call *call, struct cm_id *id)
{
	struct cm_id *route;

	if (!call->cmd.cm_alt_path.route)
		return rnicpi_cm_load_alt_path(&id->end.id, NULL);
	route = find(call, call->cmd.cm_alt_path.route);
	return route ? rnicpi_cm_load_alt_path(&id->end.id, &route->end.id) : -ENOENT;
}

static int query(struct rnicpi_call *call, struct cm_id *id)
{
	rnicpi_cm_query(&id->end.id, &call->cmd.cm_query.info);
	return rnicpi_call_reply(call);
}

#define ON_ID(action, layout)                                           \
	static int rnicpi_cmd_cm_##action(struct rnicpi_call *call)     \
	{                                                               \
		return with_id(call, call->cmd.layout.id, action);      \
	}

ON_ID(destroy, cm_id)
ON_ID(disconnect, cm_id)
ON_ID(bind, cm_address)
ON_ID(resolve, cm_address)
ON_ID(listen, cm_listen)
ON_ID(attach_qp, cm_attach_qp)
ON_ID(connect, cm_terms)
ON_ID(accept, cm_terms)
ON_ID(reject, cm_terms)
ON_ID(load_alt_path, cm_alt_path)
ON_ID(query, cm_query)

static int rnicpi_cmd_cm_assign(struct rnicpi_call *call)
{
	return with_id(call, call->cmd.cm_assign.id, rnicpi_cm_assign);
}

#define COMMAND(number, handler, layout, ...)                           \
	[RNICPI_CM_IOC_##number - RNICPI_CM_IOC(0)] = {                 \
		.run = rnicpi_cmd_cm_##handler,                         \
		.size = sizeof_field(struct rnicpi_call, cmd.layout),   \
		.needs = NEEDS_NOTHING,                                 \
		__VA_ARGS__                                             \
	}

static const struct rnicpi_command commands[] = {
	COMMAND(CREATE, create, cm_create, RESERVED(cm_create),
		.flags = RNICPI_CM_DATAGRAM | RNICPI_CM_BARE),
	COMMAND(DESTROY, destroy, cm_id, RESERVED(cm_id)),
	COMMAND(DISCONNECT, disconnect, cm_id, RESERVED(cm_id)),
	COMMAND(BIND, bind, cm_address),
	COMMAND(RESOLVE, resolve, cm_address),
	COMMAND(LISTEN, listen, cm_listen),
	COMMAND(ATTACH_QP, attach_qp, cm_attach_qp, RESERVED(cm_attach_qp)),
	COMMAND(CONNECT, connect, cm_terms, RESERVED(cm_terms)),
	COMMAND(ACCEPT, accept, cm_terms, RESERVED(cm_terms)),
	COMMAND(REJECT, reject, cm_terms, RESERVED(cm_terms)),
	COMMAND(LOAD_ALT_PATH, load_alt_path, cm_alt_path),
	COMMAND(GET_EVENT, get_event, cm_event, RESERVED(cm_event)),
	COMMAND(ASSIGN, assign, cm_assign),
	COMMAND(QUERY, query, cm_query, RESERVED(cm_query)),
	COMMAND(NEXT, next, cm_query, RESERVED(cm_query)),
};

long rnicpi_cm_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return rnicpi_dispatch(file, commands, ARRAY_SIZE(commands), number - RNICPI_CM_IOC(0),
			       arg);
}
