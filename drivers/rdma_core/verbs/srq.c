// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Shared receive queues.
 */
#include "core.h"

/**
 * rnicpi_raise_srq_event() - raise an asynchronous event that names an SRQ
 * @srq: the SRQ
 * @type: what happened
 */
void rnicpi_raise_srq_event(struct rnicpi_srq *srq, enum rnicpi_event_type type)
{
	rnicpi_context_raise(srq->object.context, &srq->events, type);
}
EXPORT_SYMBOL_GPL(rnicpi_raise_srq_event);

static int srq_check_max_wr(struct rnicpi_context *context, u32 max_wr)
{
	if (!max_wr)
		return rnicpi_refuse(context, -EINVAL, "an SRQ needs at least one entry");
	return rnicpi_check_limit(context, "max_wr", max_wr, context->device->attr.max_wr);
}

/**
 * rnicpi_create_srq() - make a shared receive queue
 * @pd: the protection domain of its receives' keys
 * @init: how
 *
 * Return: the SRQ, or an ERR_PTR().
 */
struct rnicpi_srq *rnicpi_create_srq(struct rnicpi_pd *pd, const struct rnicpi_srq_init *init)
{
	struct rnicpi_context *context = pd->object.context;
	struct rnicpi_srq *srq;
	int err;

	err = srq_check_max_wr(context, init->max_wr) ?:
	      rnicpi_check_consumer_queue(context, init->source) ?:
	      rnicpi_check_limit(context, "max_sge", init->max_sge, context->device->attr.max_sge);
	if (err)
		return ERR_PTR(err);

	srq = rnicpi_object_alloc(context, RNICPI_OBJECT_SRQ, sizeof(*srq), GFP_KERNEL);
	if (IS_ERR(srq))
		return srq;
	srq->pd = pd;
	srq->cookie = init->cookie;
	srq->max_wr = init->max_wr;
	srq->max_sge = init->max_sge;
	srq->source = init->source;
	rnicpi_event_source_init(&srq->events, &context->events, srq->cookie);
	rnicpi_object_depend(&srq->object, &pd->object);

	err = context->device->ops->create_srq(srq);
	if (err) {
		rnicpi_object_free(&srq->object);
		return ERR_PTR(err);
	}
	return srq;
}
EXPORT_SYMBOL_GPL(rnicpi_create_srq);

/**
 * rnicpi_arm_srq() - ask for one RNICPI_EVENT_SRQ_LIMIT_REACHED
 * @srq: the SRQ
 * @limit: raise it when a message leaves fewer receives than this; 0 disarms
 *
 * Return: 0, or -EINVAL if the limit is above the capacity.
 */
int rnicpi_arm_srq(struct rnicpi_srq *srq, u32 limit)
{
	int err = rnicpi_check_limit(srq->object.context, "SRQ limit", limit, srq->max_wr);

	if (!err)
		rnicpi_ops(&srq->object)->arm_srq(srq, limit);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_arm_srq);

/* Prepare a spare ring, or if @spare is NULL, commit to it. */
int rnicpi_srq_resize_step(struct rnicpi_srq *srq, u32 max_wr, struct rnicpi_ring_desc *spare)
{
	const struct rnicpi_provider_ops *ops = rnicpi_ops(&srq->object);
	struct rnicpi_context *context = srq->object.context;
	struct rnicpi_srq_attr attr;
	int err;

	if (!rnicpi_device_can(context->device, RNICPI_DEVICE_CAP_RESIZE_SRQ))
		return rnicpi_refuse(context, -EOPNOTSUPP, "the device cannot resize an SRQ");
	rnicpi_query_srq(srq, &attr);
	err = srq_check_max_wr(context, max_wr) ?:
	      rnicpi_check_limit(context, "the armed SRQ limit", attr.limit, max_wr);
	if (err)
		return err;
	return spare ? ops->prepare_srq_resize(srq, max_wr, spare) :
		       ops->commit_srq_resize(srq, max_wr);
}

/**
 * rnicpi_resize_srq() - change an SRQ's capacity, keeping its receives in order
 * @srq: the SRQ, which may be in use, but not by another resize
 * @max_wr: the least capacity
 *
 * Return: 0, -EINVAL if that is below its receives or its armed limit, or
 * another error. The SRQ is then unchanged.
 */
int rnicpi_resize_srq(struct rnicpi_srq *srq, u32 max_wr)
{
	struct rnicpi_ring_desc spare;

	return rnicpi_srq_resize_step(srq, max_wr, &spare) ?:
	       rnicpi_srq_resize_step(srq, max_wr, NULL);
}
EXPORT_SYMBOL_GPL(rnicpi_resize_srq);

/**
 * rnicpi_query_srq() - read an SRQ's state
 * @srq: the SRQ
 * @attr: filled in
 */
void rnicpi_query_srq(struct rnicpi_srq *srq, struct rnicpi_srq_attr *attr)
{
	*attr = (struct rnicpi_srq_attr){ .max_wr = srq->max_wr, .max_sge = srq->max_sge };
	rnicpi_ops(&srq->object)->query_srq(srq, attr);
}
EXPORT_SYMBOL_GPL(rnicpi_query_srq);

/**
 * rnicpi_destroy_srq() - free an SRQ; its receives do not complete
 * @srq: the SRQ
 *
 * Return: 0, or -EBUSY while a QP uses it.
 */
int rnicpi_destroy_srq(struct rnicpi_srq *srq)
{
	return rnicpi_object_destroy(&srq->object);
}
EXPORT_SYMBOL_GPL(rnicpi_destroy_srq);

/**
 * rnicpi_post_srq_recv() - queue a list of receives on an SRQ
 * @srq: the SRQ
 * @wr: the first
 * @bad_wr: NULL, or set to the first that failed; those before it stay posted
 *
 * Return: 0, -ENOMEM if the queue is full, or -EINVAL.
 */
int rnicpi_post_srq_recv(struct rnicpi_srq *srq, const struct rnicpi_recv_wr *wr,
			 const struct rnicpi_recv_wr **bad_wr)
{
	return rnicpi_ops(&srq->object)->post_srq_recv(srq, wr, bad_wr ?: &wr);
}
EXPORT_SYMBOL_GPL(rnicpi_post_srq_recv);
