// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Commands about QPs, address handles and multicast groups.
 */
#include "user.h"

int rnicpi_cmd_create_qp(struct rnicpi_call *call)
{
	struct rnicpi_cmd_create_qp *cmd = &call->cmd.create_qp;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	const struct rnicpi_qp_init init = {
		.send_cq = rnicpi_call_find(call, cmd->send_cq, RNICPI_OBJECT_CQ),
		.recv_cq = rnicpi_call_find(call, cmd->recv_cq, RNICPI_OBJECT_CQ),
		.srq = cmd->srq ? rnicpi_call_find(call, cmd->srq, RNICPI_OBJECT_SRQ) : NULL,
		.cookie = cmd->cookie,
		.cap = cmd->cap,
		.type = cmd->type,
		.flags = cmd->cmd.flags,
	};
	struct rnicpi_qp *qp;

	if (!pd || !init.send_cq || !init.recv_cq || (cmd->srq && !init.srq))
		return -ENOENT;
	qp = rnicpi_create_qp(pd, &init);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	cmd->cap = qp->cap;
	cmd->qpn = qp->qpn;
	cmd->doorbell = qp->doorbell;
	cmd->opcodes = qp->opcodes;
	cmd->sq = qp->sq;
	cmd->rq = qp->rq;
	return rnicpi_call_publish(call, &qp->object, &cmd->handle);
}

int rnicpi_cmd_modify_qp(struct rnicpi_call *call)
{
	struct rnicpi_cmd_modify_qp *cmd = &call->cmd.modify_qp;
	struct rnicpi_qp *qp = rnicpi_call_find(call, cmd->qp, RNICPI_OBJECT_QP);

	return qp ? rnicpi_modify_qp(qp, &cmd->attr, cmd->mask) : -ENOENT;
}

int rnicpi_cmd_query_qp(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_qp *cmd = &call->cmd.query_qp;
	struct rnicpi_qp *qp = rnicpi_call_find(call, cmd->qp, RNICPI_OBJECT_QP);

	if (!qp)
		return -ENOENT;
	rnicpi_query_qp(qp, &cmd->info);
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_resolve_av(struct rnicpi_call *call)
{
	struct rnicpi_ah_attr *av = &call->cmd.resolve_av.attr;
	struct rnicpi_context *context = call->context;
	const struct rnicpi_provider_ops *ops = context->device->ops;
	const char *fault = rnicpi_check_av(context->device, av);

	if (fault)
		return rnicpi_refuse(context, -EINVAL, "the address %s", fault);
	return (ops->resolve_av ? ops->resolve_av(context, av) : 0) ?: rnicpi_call_reply(call);
}

int rnicpi_cmd_create_ah(struct rnicpi_call *call)
{
	struct rnicpi_cmd_ah *cmd = &call->cmd.ah;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	struct rnicpi_ah *ah;

	if (!pd)
		return -ENOENT;
	ah = rnicpi_create_ah(pd, &cmd->attr, GFP_KERNEL);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	return rnicpi_call_publish(call, &ah->object, &cmd->handle);
}

int rnicpi_cmd_query_ah(struct rnicpi_call *call)
{
	struct rnicpi_cmd_ah *cmd = &call->cmd.ah;
	struct rnicpi_ah *ah = rnicpi_call_find(call, cmd->handle, RNICPI_OBJECT_AH);

	if (!ah)
		return -ENOENT;
	cmd->attr = ah->attr;
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_attach_mcast(struct rnicpi_call *call)
{
	struct rnicpi_cmd_mcast *cmd = &call->cmd.mcast;
	struct rnicpi_qp *qp = rnicpi_call_find(call, cmd->qp, RNICPI_OBJECT_QP);

	return qp ? rnicpi_attach_mcast(qp, &cmd->gid, cmd->lid) : -ENOENT;
}

int rnicpi_cmd_detach_mcast(struct rnicpi_call *call)
{
	struct rnicpi_cmd_mcast *cmd = &call->cmd.mcast;
	struct rnicpi_qp *qp = rnicpi_call_find(call, cmd->qp, RNICPI_OBJECT_QP);

	return qp ? rnicpi_detach_mcast(qp, &cmd->gid, cmd->lid) : -ENOENT;
}
