// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Completion queues.
 */
#include "core.h"

static void cq_call_handler(struct tasklet_struct *tasklet)
{
	struct rnicpi_cq *cq = from_tasklet(cq, tasklet, tasklet);

	cq->handler(cq);
}

/**
 * rnicpi_signal_cq() - deliver the completion event that a CQ was armed for
 * @cq: the CQ
 */
void rnicpi_signal_cq(struct rnicpi_cq *cq)
{
	if (cq->handler)
		tasklet_schedule(&cq->tasklet);
	else if (cq->completions.queue)
		rnicpi_event_push(&cq->completions, RNICPI_EVENT_COMPLETION);
}
EXPORT_SYMBOL_GPL(rnicpi_signal_cq);

/**
 * rnicpi_raise_cq_event() - raise an asynchronous event that names a CQ
 * @cq: the CQ
 * @type: what happened
 */
void rnicpi_raise_cq_event(struct rnicpi_cq *cq, enum rnicpi_event_type type)
{
	rnicpi_context_raise(cq->object.context, &cq->events, type);
}
EXPORT_SYMBOL_GPL(rnicpi_raise_cq_event);

static int cq_check_entries(struct rnicpi_context *context, u32 entries)
{
	if (!entries)
		return rnicpi_refuse(context, -EINVAL, "a CQ needs at least one entry");
	return rnicpi_check_limit(context, "entries", entries, context->device->attr.max_cqe);
}

struct rnicpi_cq *rnicpi_cq_create(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init,
				   struct rnicpi_channel *channel)
{
	bool stamps = rnicpi_device_can(context->device, RNICPI_DEVICE_CAP_TIMESTAMP);
	u32 unknown = init->flags & ~(RNICPI_CQ_EXACT | (stamps ? RNICPI_CQ_TIMESTAMP : 0));
	struct rnicpi_cq *cq;
	int err;

	if (unknown)
		err = rnicpi_refuse(context, -EOPNOTSUPP, "unsupported CQ flags %#x", unknown);
	else
		err = cq_check_entries(context, init->entries) ?:
		      rnicpi_check_consumer_queue(context, init->sink);
	if (err)
		return ERR_PTR(err);

	cq = rnicpi_object_alloc(context, RNICPI_OBJECT_CQ, sizeof(*cq), GFP_KERNEL);
	if (IS_ERR(cq))
		return cq;
	cq->cookie = init->cookie;
	cq->entries = init->entries;
	cq->flags = init->flags;
	cq->sink = init->sink;
	cq->signals = init->handler || channel;
	cq->handler = init->handler;
	tasklet_setup(&cq->tasklet, cq_call_handler);
	rnicpi_event_source_init(&cq->events, &context->events, cq->cookie);
	if (channel) {
		rnicpi_object_depend(&cq->object, &channel->object);
		rnicpi_event_source_init(&cq->completions, rnicpi_channel_queue(channel),
					 cq->cookie);
	}

	err = context->device->ops->create_cq(cq);
	if (err) {
		rnicpi_object_free(&cq->object);
		return ERR_PTR(err);
	}
	return cq;
}

/**
 * rnicpi_create_cq() - make a completion queue
 * @context: where
 * @init: how
 *
 * Return: the CQ, or an ERR_PTR().
 */
struct rnicpi_cq *rnicpi_create_cq(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init)
{
	return rnicpi_cq_create(context, init, NULL);
}
EXPORT_SYMBOL_GPL(rnicpi_create_cq);

/* Prepare a spare ring, or if @spare is NULL, commit to it. */
int rnicpi_cq_resize_step(struct rnicpi_cq *cq, u32 entries, struct rnicpi_ring_desc *spare)
{
	const struct rnicpi_provider_ops *ops = rnicpi_ops(&cq->object);
	struct rnicpi_context *context = cq->object.context;
	int err;

	if (!rnicpi_device_can(context->device, RNICPI_DEVICE_CAP_RESIZE_CQ))
		return rnicpi_refuse(context, -EOPNOTSUPP, "the device cannot resize a CQ");
	err = cq_check_entries(context, entries);
	if (err)
		return err;
	return spare ? ops->prepare_cq_resize(cq, entries, spare) :
		       ops->commit_cq_resize(cq, entries);
}

/**
 * rnicpi_resize_cq() - change a CQ's capacity, keeping its entries in order
 * @cq: the CQ, which may be in use, but not by another resize
 * @entries: the least capacity
 *
 * Return: 0, -EINVAL if it holds more entries than that, or another error. The
 * CQ is then unchanged.
 */
int rnicpi_resize_cq(struct rnicpi_cq *cq, u32 entries)
{
	struct rnicpi_ring_desc spare;

	return rnicpi_cq_resize_step(cq, entries, &spare) ?:
	       rnicpi_cq_resize_step(cq, entries, NULL);
}
EXPORT_SYMBOL_GPL(rnicpi_resize_cq);

/**
 * rnicpi_query_cq() - read a CQ's state
 * @cq: the CQ
 * @attr: filled in
 */
void rnicpi_query_cq(struct rnicpi_cq *cq, struct rnicpi_cq_attr *attr)
{
	*attr = (struct rnicpi_cq_attr){
		.entries = cq->entries,
		.flags = cq->flags,
		.failed = rnicpi_ops(&cq->object)->cq_failed(cq),
	};
}
EXPORT_SYMBOL_GPL(rnicpi_query_cq);

/**
 * rnicpi_destroy_cq() - free a CQ, and wait for its handler
 * @cq: the CQ
 *
 * Return: 0, or -EBUSY while a QP uses it.
 */
int rnicpi_destroy_cq(struct rnicpi_cq *cq)
{
	return rnicpi_object_destroy(&cq->object);
}
EXPORT_SYMBOL_GPL(rnicpi_destroy_cq);

/**
 * rnicpi_poll_cq() - take completions
 * @cq: a CQ with no sink
 * @max: the most to take
 * @wc: room for that many
 *
 * Return: how many were taken, or -EOVERFLOW if it is empty after an overrun.
 */
int rnicpi_poll_cq(struct rnicpi_cq *cq, int max, struct rnicpi_wc *wc)
{
	return rnicpi_ops(&cq->object)->poll_cq(cq, max, wc);
}
EXPORT_SYMBOL_GPL(rnicpi_poll_cq);

/**
 * rnicpi_arm_cq() - ask for one call of the handler, at the next new entry
 * @cq: the CQ
 * @how: which entries count; RNICPI_ARM_SOLICITED does not undo RNICPI_ARM_ALL
 *
 * Return: true if entries wait that will not cause that call, so poll again.
 */
bool rnicpi_arm_cq(struct rnicpi_cq *cq, enum rnicpi_arm how)
{
	return rnicpi_ops(&cq->object)->arm_cq(cq, how);
}
EXPORT_SYMBOL_GPL(rnicpi_arm_cq);
