// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Commands about channels, CQs and SRQs.
 */
#include <linux/file.h>

#include "user.h"

int rnicpi_cmd_create_channel(struct rnicpi_call *call)
{
	struct rnicpi_cmd_create_channel *cmd = &call->cmd.create_channel;
	struct rnicpi_channel *channel;
	int err;

	cmd->fd = get_unused_fd_flags(O_CLOEXEC);
	if (cmd->fd < 0)
		return rnicpi_call_refuse(call, cmd->fd, "no descriptor for the channel");
	channel = rnicpi_create_channel(call->context);
	err = PTR_ERR_OR_ZERO(channel) ?: rnicpi_call_publish(call, &channel->object, &cmd->handle);
	if (err)
		put_unused_fd(cmd->fd);
	else
		fd_install(cmd->fd, get_file(channel->file));
	return err;
}

int rnicpi_cmd_create_cq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_create_cq *cmd = &call->cmd.create_cq;
	const struct rnicpi_cq_init init = {
		.cookie = cmd->cookie,
		.entries = cmd->entries,
		.flags = cmd->cmd.flags,
	};
	struct rnicpi_channel *channel = NULL;
	struct rnicpi_cq *cq;

	if (cmd->channel) {
		channel = rnicpi_call_find(call, cmd->channel, RNICPI_OBJECT_CHANNEL);
		if (!channel)
			return -ENOENT;
	}
	cq = rnicpi_cq_create(call->context, &init, channel);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	cmd->entries = cq->entries;
	cmd->ring = cq->ring;
	return rnicpi_call_publish(call, &cq->object, &cmd->handle);
}

int rnicpi_cmd_query_cq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_cq *cmd = &call->cmd.query_cq;
	struct rnicpi_cq *cq = rnicpi_call_find(call, cmd->cq, RNICPI_OBJECT_CQ);

	if (!cq)
		return -ENOENT;
	rnicpi_query_cq(cq, &cmd->attr);
	return rnicpi_call_reply(call);
}

/* The commit has no reply, so nothing can fail once the ring has changed. */
int rnicpi_cmd_resize_cq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_resize *cmd = &call->cmd.resize;
	struct rnicpi_cq *cq = rnicpi_call_find(call, cmd->handle, RNICPI_OBJECT_CQ);

	if (!cq)
		return -ENOENT;
	if (cmd->cmd.flags & RNICPI_RESIZE_COMMIT)
		return rnicpi_cq_resize_step(cq, cmd->entries, NULL);
	return rnicpi_cq_resize_step(cq, cmd->entries, &cmd->ring) ?: rnicpi_call_reply(call);
}

int rnicpi_cmd_create_srq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_create_srq *cmd = &call->cmd.create_srq;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	const struct rnicpi_srq_init init = {
		.cookie = cmd->cookie,
		.max_wr = cmd->max_wr,
		.max_sge = cmd->max_sge,
	};
	struct rnicpi_srq *srq;

	if (!pd)
		return -ENOENT;
	srq = rnicpi_create_srq(pd, &init);
	if (IS_ERR(srq))
		return PTR_ERR(srq);
	cmd->max_wr = srq->max_wr;
	cmd->max_sge = srq->max_sge;
	cmd->ring = srq->ring;
	return rnicpi_call_publish(call, &srq->object, &cmd->handle);
}

int rnicpi_cmd_arm_srq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_arm_srq *cmd = &call->cmd.arm_srq;
	struct rnicpi_srq *srq = rnicpi_call_find(call, cmd->srq, RNICPI_OBJECT_SRQ);

	return srq ? rnicpi_arm_srq(srq, cmd->limit) : -ENOENT;
}

int rnicpi_cmd_query_srq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_srq *cmd = &call->cmd.query_srq;
	struct rnicpi_srq *srq = rnicpi_call_find(call, cmd->srq, RNICPI_OBJECT_SRQ);

	if (!srq)
		return -ENOENT;
	rnicpi_query_srq(srq, &cmd->attr);
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_resize_srq(struct rnicpi_call *call)
{
	struct rnicpi_cmd_resize *cmd = &call->cmd.resize;
	struct rnicpi_srq *srq = rnicpi_call_find(call, cmd->handle, RNICPI_OBJECT_SRQ);

	if (!srq)
		return -ENOENT;
	if (cmd->cmd.flags & RNICPI_RESIZE_COMMIT)
		return rnicpi_srq_resize_step(srq, cmd->entries, NULL);
	return rnicpi_srq_resize_step(srq, cmd->entries, &cmd->ring) ?: rnicpi_call_reply(call);
}
