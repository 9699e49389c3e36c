// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Commands about devices, contexts, and objects of any type.
 */
#include "user.h"

static void copy_attr(struct rnicpi_device_attr *attr, const struct rnicpi_device *device)
{
	*attr = device->attr;
	attr->home = rnicpi_locate_device(device);
}

int rnicpi_cmd_query_device(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_device *cmd = &call->cmd.query_device;
	struct rnicpi_device *device = rnicpi_device_from_index(cmd->from_index);

	if (!device)
		return rnicpi_call_refuse(call, -ENOENT, "%s",
					  cmd->from_index ? "there are no more devices" :
							    "there is no device; load sim_hca");
	copy_attr(&cmd->attr, device);
	rnicpi_put_device(device);
	return rnicpi_call_reply(call);
}

static struct rnicpi_user *open_by_name(struct rnicpi_call *call, const char *name)
{
	struct rnicpi_device *device;
	struct rnicpi_user *user;

	if (strnlen(name, RNICPI_NAME_SIZE) == RNICPI_NAME_SIZE)
		return ERR_PTR(rnicpi_call_refuse(call, -EINVAL, "the device name is too long"));
	device = rnicpi_device_by_name(name);
	if (!device)
		return ERR_PTR(rnicpi_call_refuse(call, -ENOENT, "there is no device %s", name));
	if (!rnicpi_device_may_be_opened(device)) {
		rnicpi_put_device(device);
		return ERR_PTR(rnicpi_call_refuse(call, -ENOENT, "%s is not this host's", name));
	}
	user = rnicpi_user_create(device);
	rnicpi_put_device(device);
	if (IS_ERR(user))
		rnicpi_call_refuse(call, PTR_ERR(user), "%s cannot be opened: %pe", name, user);
	return user;
}

static int refuse_second_context(struct rnicpi_call *call)
{
	return rnicpi_call_refuse(call, -EBADFD, "the file already has a context");
}

int rnicpi_cmd_open_context(struct rnicpi_call *call)
{
	struct rnicpi_cmd_open_context *cmd = &call->cmd.open_context;
	struct rnicpi_user *user;
	int err;

	if (rnicpi_file_user(call->file))
		return refuse_second_context(call);
	user = open_by_name(call, cmd->name);
	if (IS_ERR(user))
		return PTR_ERR(user);

	cmd->ring_format = user->context->device->ring_format;
	cmd->doorbell = user->context->doorbell;
	copy_attr(&cmd->attr, user->context->device);
	err = rnicpi_call_reply(call);
	/* Pairs with the acquire in rnicpi_file_user(). */
	if (!err && cmpxchg_release(&call->file->private_data, NULL, user))
		err = refuse_second_context(call);
	if (err)
		rnicpi_user_destroy(user);
	return err;
}

int rnicpi_cmd_query_port(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_port *cmd = &call->cmd.query_port;

	return rnicpi_query_port(call->context, cmd->port, &cmd->attr) ?: rnicpi_call_reply(call);
}

int rnicpi_cmd_query_gid(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_gid *cmd = &call->cmd.query_gid;

	return rnicpi_query_gid(call->context, cmd->port, cmd->index, &cmd->gid) ?:
	       rnicpi_call_reply(call);
}

int rnicpi_cmd_query_pkey(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_pkey *cmd = &call->cmd.query_pkey;
	u16 pkey;
	int err;

	err = rnicpi_query_pkey(call->context, cmd->port, cmd->index, &pkey);
	if (err)
		return err;
	cmd->pkey = pkey;
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_query_counter(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_counter *cmd = &call->cmd.query_counter;

	return rnicpi_query_counter(call->context, cmd->port, cmd->index, &cmd->counter) ?:
	       rnicpi_call_reply(call);
}

int rnicpi_cmd_query_usage(struct rnicpi_call *call)
{
	rnicpi_query_usage(call->context, &call->cmd.query_usage.usage);
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_next_qp(struct rnicpi_call *call)
{
	struct rnicpi_cmd_next_qp *cmd = &call->cmd.next_qp;

	return rnicpi_next_qp(call->context, cmd->from_qpn, &cmd->info) ?: rnicpi_call_reply(call);
}

/* While the object is muted, the counts in the reply cannot grow. */
static void mute_object(struct rnicpi_object *object, bool muted, struct rnicpi_cmd_destroy *cmd)
{
	struct rnicpi_event_source *events = rnicpi_object_events(object);

	cmd->async_events = events ? rnicpi_event_mute(events, muted) : 0;
	cmd->completion_events = 0;
	if (object->type == RNICPI_OBJECT_CQ) {
		struct rnicpi_cq *cq = container_of(object, struct rnicpi_cq, object);

		cmd->completion_events = rnicpi_event_mute(&cq->completions, muted);
	}
}

int rnicpi_cmd_destroy(struct rnicpi_call *call)
{
	struct rnicpi_cmd_destroy *cmd = &call->cmd.destroy;
	struct rnicpi_object *object;
	int err;

	if (cmd->type >= RNICPI_OBJECT_TYPES)
		return rnicpi_call_refuse(call, -ENOENT, "there is no object type %u", cmd->type);
	object = rnicpi_call_find(call, cmd->handle, cmd->type);
	if (!object)
		return -ENOENT;
	err = rnicpi_object_claim(object);
	if (err)
		return err;

	mute_object(object, true, cmd);
	err = rnicpi_call_reply(call);
	if (err) {
		mute_object(object, false, cmd);
		rnicpi_object_unclaim(object);
		return err;
	}
	xa_erase(&call->user->handles, cmd->handle);
	rnicpi_object_finish(object);
	return 0;
}
