// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues. */
#include "internal.h"

/**
 * rnicpi_create_cq() - make a completion queue
 * @context: the open device
 * @init: what is wanted
 *
 * Return: the CQ, or NULL with errno set.
 */
struct rnicpi_cq *rnicpi_create_cq(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init)
{
	struct rnicpi_cmd_create_cq cmd = {
		.cmd.flags = init->flags,
		.entries = init->entries,
		.channel = init->channel ? init->channel->handle : 0,
	};
	struct rnicpi_cq *cq;
	int error;

	error = rn_check_reserved(init->reserved);
	if (!error && init->channel)
		error = rn_check_context(context, init->channel->context, "channel");
	if (error)
		return rn_null(error);

	cq = rn_object_alloc(context, RNICPI_OBJECT_CQ, sizeof(*cq));
	cmd.cookie = (uintptr_t)cq;
	if (!rn_object_create(cq, RNICPI_IOC_CREATE_CQ, &cmd.cmd, sizeof(cmd)))
		return NULL;
	cq->context = context;
	cq->channel = init->channel;
	cq->cookie = init->cookie;
	cq->entries = cmd.entries;
	cq->handle = cmd.handle;
	error = rn_queue_map(cq, &cq->queue, &cmd.ring);
	return error ? rn_object_abandon(cq, cq->handle, error) : cq;
}

/* Returns the tail after arming. */
static uint32_t arm_ring(struct rnicpi_ring *ring, uint32_t how)
{
	uint32_t old = __atomic_load_n(&ring->arm, __ATOMIC_ACQUIRE);
	uint32_t new;

	do {
		new = rnicpi_fast_rearm(old, __atomic_load_n(&ring->tail, __ATOMIC_RELAXED), how);
	} while (!__atomic_compare_exchange_n(&ring->arm, &old, new, false, __ATOMIC_SEQ_CST,
					      __ATOMIC_ACQUIRE));
	return __atomic_load_n(&ring->tail, __ATOMIC_SEQ_CST); /* (E) */
}

/**
 * rnicpi_arm_cq() - ask for one event on the CQ's channel; makes no system call
 * @cq: the CQ
 * @how: &enum rnicpi_arm. A CQ that is armed for all entries stays so.
 * @missed: NULL, or set to whether entries wait. Those may raise no event, so
 *	poll them before sleeping.
 *
 * Return: 0, EINVAL, EOVERFLOW after an overrun, or ENODEV.
 */
int rnicpi_arm_cq(struct rnicpi_cq *cq, uint32_t how, bool *missed)
{
	struct rnicpi_queue *queue = &cq->queue;
	enum rnicpi_refusal refusal;
	bool waiting;

	if (how != RNICPI_ARM_SOLICITED && how != RNICPI_ARM_ALL)
		return rn_refuse(EINVAL, "%u is not a way to arm a CQ", how);
	rnicpi_fast_lock(queue);
	waiting = arm_ring(queue->ring, how) != queue->head;
	refusal = rnicpi_fast_check_ring(queue->ring, RNICPI_REFUSED_CQ_OVERRUN);
	rnicpi_fast_unlock(queue);
	if (missed)
		*missed = waiting;
	return refusal ? rnicpi_slow_refuse(refusal) : 0;
}

/**
 * rnicpi_resize_cq() - change a CQ's capacity, keeping its entries
 * @cq: the CQ
 * @entries: the least capacity
 *
 * Return: 0, or an errno with nothing changed: EINVAL if more entries wait.
 */
int rnicpi_resize_cq(struct rnicpi_cq *cq, uint32_t entries)
{
	struct rnicpi_cq_attr attr;
	int error;

	rnicpi_fast_lock(&cq->queue);
	error = rn_queue_resize(cq, &cq->queue, RNICPI_IOC_RESIZE_CQ, cq->handle, entries);
	if (!error)
		cq->entries = rnicpi_query_cq(cq, &attr) ? entries : attr.entries;
	rnicpi_fast_unlock(&cq->queue);
	return error;
}

/**
 * rnicpi_query_cq() - read a CQ's state
 * @cq: the CQ
 * @attr: receives it
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_cq(struct rnicpi_cq *cq, struct rnicpi_cq_attr *attr)
{
	struct rnicpi_cmd_query_cq cmd = { .cq = cq->handle };
	int error = rn_command(cq->context->fd, RNICPI_IOC_QUERY_CQ, &cmd);

	if (!error)
		*attr = cmd.attr;
	return error;
}

/**
 * rnicpi_destroy_cq() - free a CQ, once the events read for it are acknowledged
 * @cq: the CQ
 *
 * Return: 0, or EBUSY while a QP uses it.
 */
int rnicpi_destroy_cq(struct rnicpi_cq *cq)
{
	return rn_object_destroy(cq, cq->handle);
}

static void purge(struct rnicpi_queue *queue, const struct rnicpi_qp *qp)
{
	uint32_t from, to;

	rnicpi_fast_lock(queue);
	from = __atomic_load_n(&queue->ring->tail, __ATOMIC_ACQUIRE); /* (A) */
	if (from - queue->head > queue->mask + 1)
		from = queue->head;
	to = from;
	rnicpi_fast_purge(queue->ring, queue->mask, qp, from - queue->head, &from, &to);
	rnicpi_fast_set_cq_head(queue, to);
	rnicpi_fast_unlock(queue);
}

/* Drops the completions of a QP that can make no more. */
void rn_cq_purge(const struct rnicpi_qp *qp)
{
	purge(&qp->send_cq->queue, qp);
	if (qp->recv_cq != qp->send_cq)
		purge(&qp->recv_cq->queue, qp);
}
