// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The dispatcher: it copies, checks and serialises every command, and keeps the handles.
 */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "user.h"

#define COMMAND(number, handler, layout, ...)                           \
	[_IOC_NR(RNICPI_IOC_##number) - RNICPI_IOC_BASE] = {            \
		.run = rnicpi_cmd_##handler,                            \
		.size = sizeof_field(struct rnicpi_call, cmd.layout),   \
		__VA_ARGS__                                             \
	}

static const struct rnicpi_command device_commands[] = {
	COMMAND(QUERY_DEVICE, query_device, query_device, RESERVED(query_device),
		.needs = NEEDS_NOTHING),
	COMMAND(OPEN_CONTEXT, open_context, open_context, RESERVED(open_context),
		.needs = NEEDS_NOTHING),
	COMMAND(QUERY_PORT, query_port, query_port, RESERVED(query_port)),
	COMMAND(QUERY_GID, query_gid, query_gid),
	COMMAND(QUERY_PKEY, query_pkey, query_pkey, RESERVED(query_pkey)),
	COMMAND(QUERY_COUNTER, query_counter, query_counter),
	COMMAND(QUERY_USAGE, query_usage, query_usage),
	COMMAND(NEXT_QP, next_qp, next_qp, RESERVED(next_qp)),
	COMMAND(DESTROY, destroy, destroy, .needs = NEEDS_CONTEXT),
	COMMAND(ALLOC_PD, alloc_pd, alloc_pd, RESERVED(alloc_pd)),
	COMMAND(REG_MR, reg_mr, reg_mr, RESERVED(reg_mr)),
	COMMAND(REREG_MR, rereg_mr, rereg_mr, RESERVED(rereg_mr),
		.flags = RNICPI_REREG_RANGE | RNICPI_REREG_PD | RNICPI_REREG_ACCESS),
	COMMAND(ALLOC_MR, alloc_mr, alloc_mr),
	COMMAND(MAP_MR, map_mr, map_mr),
	COMMAND(ALLOC_MW, alloc_mw, alloc_mw),
	COMMAND(QUERY_MR, query_mr, query_key, RESERVED(query_key)),
	COMMAND(QUERY_MW, query_mw, query_key, RESERVED(query_key)),
	COMMAND(CREATE_CHANNEL, create_channel, create_channel),
	COMMAND(CREATE_CQ, create_cq, create_cq, RESERVED(create_cq),
		.flags = RNICPI_CQ_TIMESTAMP | RNICPI_CQ_EXACT),
	COMMAND(QUERY_CQ, query_cq, query_cq, RESERVED(query_cq)),
	COMMAND(RESIZE_CQ, resize_cq, resize, .flags = RNICPI_RESIZE_COMMIT),
	COMMAND(RESIZE_SRQ, resize_srq, resize, .flags = RNICPI_RESIZE_COMMIT),
	COMMAND(CREATE_SRQ, create_srq, create_srq),
	COMMAND(ARM_SRQ, arm_srq, arm_srq),
	COMMAND(QUERY_SRQ, query_srq, query_srq, RESERVED(query_srq)),
	COMMAND(CREATE_QP, create_qp, create_qp, .flags = RNICPI_QP_SIGNAL_ALL | RNICPI_QP_PROMPT),
	COMMAND(MODIFY_QP, modify_qp, modify_qp),
	COMMAND(QUERY_QP, query_qp, query_qp, RESERVED(query_qp)),
	COMMAND(CREATE_AH, create_ah, ah, RESERVED(ah)),
	COMMAND(QUERY_AH, query_ah, ah, RESERVED(ah)),
	COMMAND(ATTACH_MCAST, attach_mcast, mcast),
	COMMAND(DETACH_MCAST, detach_mcast, mcast),
	COMMAND(OPEN_CM, open_cm, open_cm, RESERVED(open_cm), .needs = NEEDS_NOTHING),
	COMMAND(RESOLVE_AV, resolve_av, resolve_av, RESERVED(resolve_av)),
	COMMAND(CHECK_MR, check_mr, check_mr),
};

/* Like rnicpi_refuse(), but it needs no context. */
int rnicpi_call_refuse(struct rnicpi_call *call, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(call->reason, sizeof(call->reason), format, args);
	va_end(args);
	return err;
}

int rnicpi_call_reply(struct rnicpi_call *call)
{
	unsigned long unwritten;

	if (call->context)
		rnicpi_context_begin_faults(call->context);
	unwritten = copy_to_user(call->arg, &call->cmd, call->size);
	if (call->context)
		rnicpi_context_end_faults(call->context);
	return unwritten ? rnicpi_call_refuse(call, -EFAULT, "the reply cannot be written") : 0;
}

/* Returns the object, or NULL after a refusal whose errno is ENOENT. */
void *rnicpi_call_find(struct rnicpi_call *call, u32 handle, enum rnicpi_object_type type)
{
	struct rnicpi_object *object = xa_load(&call->user->handles, handle);

	if (object && object->type == type)
		return object;
	rnicpi_call_refuse(call, -ENOENT, "handle %u is no %s of this context", handle,
			   rnicpi_object_name(type));
	return NULL;
}

/* Give a new object its handle and send the reply, or destroy the object. */
int rnicpi_call_publish(struct rnicpi_call *call, struct rnicpi_object *object, u32 *handle)
{
	struct rnicpi_user *user = call->user;
	int err;

	if (xa_alloc_cyclic(&user->handles, handle, object, xa_limit_31b, &user->next_handle,
			    GFP_KERNEL_ACCOUNT) < 0) {
		err = rnicpi_call_refuse(call, -ENOMEM, "no memory for a handle");
	} else {
		err = rnicpi_call_reply(call);
		if (err)
			xa_erase(&user->handles, *handle);
	}
	if (err)
		rnicpi_object_finish(object);
	return err;
}

static int call_fetch(struct rnicpi_call *call, const struct rnicpi_command *command)
{
	struct rnicpi_cmd *header = &call->cmd.header;
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)call->arg))
		return -EFAULT;
	/* Even a command of the wrong size may say where its reason goes. */
	if (size >= sizeof(*header) && copy_from_user(header, call->arg, sizeof(*header)))
		return -EFAULT;
	if (size < command->size)
		return rnicpi_call_refuse(call, -EINVAL, "the command has %u bytes, and needs %u",
					  size, command->size);
	if (size > RNICPI_CMD_MAX_SIZE)
		return rnicpi_call_refuse(call, -E2BIG, "the command has %u bytes", size);

	call->size = command->size;
	err = copy_struct_from_user(&call->cmd, call->size, call->arg, size);
	if (err == -E2BIG)
		return rnicpi_call_refuse(call, err, "the command sets fields of a later release");
	if (err)
		return rnicpi_call_refuse(call, err, "the command cannot be read");
	if (header->flags & ~command->flags)
		return rnicpi_call_refuse(call, -EOPNOTSUPP, "unknown flags %#x",
					  header->flags & ~command->flags);
	if (command->reserved && *(u32 *)((void *)&call->cmd + command->reserved))
		return rnicpi_call_refuse(call, -EINVAL, "a reserved field is not zero");
	return 0;
}

static int call_run(struct rnicpi_call *call, const struct rnicpi_command *command)
{
	struct rnicpi_user *user;
	int err;

	if (command->needs == NEEDS_NOTHING)
		return command->run(call);
	user = rnicpi_file_user(call->file);
	if (!user)
		return rnicpi_call_refuse(call, -EBADFD, "the file has no context yet");

	call->user = user;
	call->context = user->context;
	if (mutex_lock_killable(&user->lock))
		return -EINTR;
	mutex_lock(&call->context->provider_lock);
	if (command->needs == NEEDS_DEVICE && READ_ONCE(call->context->device->removed))
		err = rnicpi_refuse_removed(call->context);
	else
		err = command->run(call);
	mutex_unlock(&call->context->provider_lock);
	if (err && !call->reason[0])
		rnicpi_last_refusal(call->context, call->reason);
	mutex_unlock(&user->lock);
	return err;
}

/* Not inlined, so that a kick does not pay for this stack frame. */
noinline long rnicpi_dispatch(struct file *file, const struct rnicpi_command *commands,
			      size_t count, unsigned int index, unsigned long arg)
{
	struct rnicpi_call call = { .file = file, .arg = (void __user *)arg };
	const struct rnicpi_command *command;
	int err;

	if (index >= count)
		return -ENOTTY;
	command = &commands[array_index_nospec(index, count)];

	err = call_fetch(&call, command) ?: call_run(&call, command);
	/* If the reason cannot be written, the errno still stands. */
	if (err && call.cmd.header.reason &&
	    copy_to_user(u64_to_user_ptr(call.cmd.header.reason), call.reason,
			 strlen(call.reason) + 1))
		pr_debug("rnicpi: refused: %s\n", call.reason);
	return err;
}

long rnicpi_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct rnicpi_device *device;
	struct rnicpi_user *user;
	int err = -ENODEV;

	if (number != RNICPI_IOC_KICK)
		return rnicpi_dispatch(file, device_commands, ARRAY_SIZE(device_commands),
				       number - RNICPI_IOC(0), arg);

	user = rnicpi_file_user(file);
	if (!user)
		return -EBADFD;
	device = user->context->device;
	rcu_read_lock_sched();
	if (!READ_ONCE(device->removed))
		err = device->ops->kick(user->context, arg);
	rcu_read_unlock_sched();
	return err;
}
