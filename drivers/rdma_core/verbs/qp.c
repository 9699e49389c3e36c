// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queue pairs: making, finding, querying and posting. qp_modify.c changes them.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/pid.h>

#include "core.h"
#include "qp_state.h"

/**
 * rnicpi_raise_qp_event() - raise an asynchronous event that names a QP
 * @qp: the QP
 * @type: what happened
 */
void rnicpi_raise_qp_event(struct rnicpi_qp *qp, enum rnicpi_event_type type)
{
	rnicpi_context_raise(qp->object.context, &qp->events, type);
}
EXPORT_SYMBOL_GPL(rnicpi_raise_qp_event);

static int qp_check_cap(struct rnicpi_context *context, const struct rnicpi_qp_cap *cap)
{
	const struct rnicpi_device_attr *attr = &context->device->attr;

	return rnicpi_check_limit(context, "max_send_wr", cap->max_send_wr, attr->max_wr) ?:
	       rnicpi_check_limit(context, "max_recv_wr", cap->max_recv_wr, attr->max_wr) ?:
	       rnicpi_check_limit(context, "max_send_sge", cap->max_send_sge, attr->max_sge) ?:
	       rnicpi_check_limit(context, "max_recv_sge", cap->max_recv_sge, attr->max_sge) ?:
	       rnicpi_check_limit(context, "max_inline", cap->max_inline, attr->max_inline);
}

static int qp_check_init(struct rnicpi_context *context, const struct rnicpi_qp_init *init)
{
	if (init->flags & ~(RNICPI_QP_SIGNAL_ALL | RNICPI_QP_PROMPT))
		return rnicpi_refuse(context, -EOPNOTSUPP, "unknown QP flags %#x", init->flags);
	if (!rnicpi_any_port_can(context->device, rnicpi_qp_type_cap(init->type)))
		return rnicpi_refuse(context, -EOPNOTSUPP, "%s has no QPs of type %u",
				     context->device->attr.name, init->type);
	if (!init->send_cq || !init->recv_cq)
		return rnicpi_refuse(context, -EINVAL, "a QP needs a send CQ and a receive CQ");
	if (init->send_cq->object.context != context || init->recv_cq->object.context != context ||
	    (init->srq && init->srq->object.context != context))
		return rnicpi_refuse(context, -EINVAL, "a CQ or the SRQ is in another context");
	if (context->device->ops->cq_failed(init->send_cq) ||
	    context->device->ops->cq_failed(init->recv_cq))
		return rnicpi_refuse(context, -EINVAL, "the CQ has overrun");
	return rnicpi_check_consumer_queue(context, init->source);
}

static void qp_init(struct rnicpi_qp *qp, struct rnicpi_pd *pd, const struct rnicpi_qp_init *init)
{
	qp->pd = pd;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	qp->srq = init->srq;
	qp->cookie = init->cookie;
	qp->type = init->type;
	qp->flags = init->flags;
	qp->persistent = init->persistent;
	qp->source = init->source;
	mutex_init(&qp->lock);
	INIT_LIST_HEAD(&qp->groups);
	rnicpi_event_source_init(&qp->events, &pd->object.context->events, qp->cookie);

	rnicpi_object_depend(&qp->object, &pd->object);
	rnicpi_object_depend(&qp->object, &qp->send_cq->object);
	rnicpi_object_depend(&qp->object, &qp->recv_cq->object);
	if (qp->srq)
		rnicpi_object_depend(&qp->object, &qp->srq->object);
}

/**
 * rnicpi_create_qp() - make a queue pair, in RESET
 * @pd: its protection domain
 * @init: how
 *
 * Return: the QP, or an ERR_PTR().
 */
struct rnicpi_qp *rnicpi_create_qp(struct rnicpi_pd *pd, const struct rnicpi_qp_init *init)
{
	struct rnicpi_context *context = pd->object.context;
	struct rnicpi_device *device = context->device;
	struct rnicpi_qp_cap cap = init->cap;
	struct rnicpi_qp *qp;
	int err;

	if (init->srq) {
		cap.max_recv_wr = 0;
		cap.max_recv_sge = 0;
	}
	err = qp_check_init(context, init) ?: qp_check_cap(context, &cap);
	if (err)
		return ERR_PTR(err);

	qp = rnicpi_object_alloc(context, RNICPI_OBJECT_QP, sizeof(*qp), GFP_KERNEL);
	if (IS_ERR(qp))
		return qp;
	qp_init(qp, pd, init);
	qp->cap = cap;
	err = device->ops->create_qp(qp);
	if (err) {
		rnicpi_object_free(&qp->object);
		return ERR_PTR(err);
	}

	err = xa_insert(&device->qps, qp->qpn, qp, GFP_KERNEL_ACCOUNT);
	if (err) {
		rnicpi_object_finish(&qp->object);
		return ERR_PTR(rnicpi_refuse(context, -ENOMEM, "no memory to list the QP"));
	}
	return qp;
}
EXPORT_SYMBOL_GPL(rnicpi_create_qp);

void rnicpi_qp_release(struct rnicpi_qp *qp)
{
	struct rnicpi_device *device = qp->object.context->device;

	/* The lock waits for a listing that is looking at this QP. */
	mutex_lock(&device->lock);
	xa_cmpxchg(&device->qps, qp->qpn, qp, NULL, 0);
	mutex_unlock(&device->lock);

	rnicpi_cm_forget_qp(qp);
	rnicpi_mcast_detach_all(qp);
	device->ops->destroy_qp(qp);
}

/**
 * rnicpi_destroy_qp() - free a QP, and purge its completions from its CQs
 * @qp: the QP, in any state. If an ID drives it, that is disconnected.
 *
 * Return: 0, or -EBUSY while it is attached to a multicast group.
 */
int rnicpi_destroy_qp(struct rnicpi_qp *qp)
{
	return rnicpi_object_destroy(&qp->object);
}
EXPORT_SYMBOL_GPL(rnicpi_destroy_qp);

/**
 * rnicpi_query_qp() - read a QP's state, and why it is stalled or failed
 * @qp: the QP
 * @info: filled in
 */
void rnicpi_query_qp(struct rnicpi_qp *qp, struct rnicpi_qp_info *info)
{
	struct rnicpi_context *context = qp->object.context;

	memset(info, 0, sizeof(*info));
	info->cap = qp->cap;
	info->qpn = qp->qpn;
	info->type = qp->type;
	info->flags = qp->flags;
	info->pid = context->pid ? pid_vnr(context->pid) : 0;
	strscpy(info->owner, context->owner, sizeof(info->owner));

	mutex_lock(&qp->lock);
	info->attr = qp->attr;
	info->attr.state = READ_ONCE(qp->state);
	context->device->ops->query_qp(qp, info);
	info->attr.cur_state = info->attr.state;
	mutex_unlock(&qp->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_query_qp);

/* PSNs and keys let a program join another's connection, so users see only their own. */
int rnicpi_next_qp(struct rnicpi_context *context, u32 from_qpn, struct rnicpi_qp_info *info)
{
	bool sees_all = ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
	struct rnicpi_device *device = context->device;
	struct rnicpi_qp *qp;
	unsigned long qpn;

	mutex_lock(&device->lock);
	xa_for_each_start(&device->qps, qpn, qp, from_qpn) {
		if (sees_all || qp->object.context == context ||
		    uid_eq(qp->object.context->uid, current_euid())) {
			rnicpi_query_qp(qp, info);
			break;
		}
		cond_resched();
	}
	mutex_unlock(&device->lock);
	return qp ? 0 : rnicpi_refuse(context, -ENOENT, "there are no more QPs");
}

/**
 * rnicpi_post_send() - queue a list of requests, and schedule the work
 * @qp: a QP in RTS or a later state. In ERR, any opcode flushes.
 * @wr: the first
 * @bad_wr: NULL, or set to the first that failed; those before it stay posted
 *
 * A request's slot is free once its completion, or a later one, is polled.
 *
 * Return: 0, -ENOMEM if the queue is full, or -EINVAL.
 */
int rnicpi_post_send(struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
		     const struct rnicpi_send_wr **bad_wr)
{
	return rnicpi_ops(&qp->object)->post_send(qp, wr, bad_wr ?: &wr);
}
EXPORT_SYMBOL_GPL(rnicpi_post_send);

/**
 * rnicpi_post_recv() - queue a list of receives
 * @qp: a QP that has no SRQ and is not in RESET
 * @wr: the first
 * @bad_wr: NULL, or set to the first that failed; those before it stay posted
 *
 * Return: 0, -ENOMEM if the queue is full, or -EINVAL.
 */
int rnicpi_post_recv(struct rnicpi_qp *qp, const struct rnicpi_recv_wr *wr,
		     const struct rnicpi_recv_wr **bad_wr)
{
	return rnicpi_ops(&qp->object)->post_recv(qp, wr, bad_wr ?: &wr);
}
EXPORT_SYMBOL_GPL(rnicpi_post_recv);

/**
 * rnicpi_kick() - do a QP's posted work now, on this CPU, for a bounded time
 * @qp: the QP
 *
 * This only saves the switch to a worker, and hurries no late request. Handlers of
 * any consumer may run before it returns. Called from within a provider's own work,
 * as when RoCE is tunnelled over IPoIB, it leaves the work to a worker. In a context
 * that acts for a program, it leaves the work to a poller if one is spinning.
 *
 * Context: process or softirq context, with interrupts on.
 */
void rnicpi_kick(struct rnicpi_qp *qp)
{
	rnicpi_ops(&qp->object)->kick(qp->object.context, qp->doorbell);
}
EXPORT_SYMBOL_GPL(rnicpi_kick);
