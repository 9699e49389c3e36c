// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Shared receive queues.
 */
#include "internal.h"

int rnicpi_soft_create_srq(struct rnicpi_srq *base)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);
	int err = soft_rq_init(base->object.context, &srq->rq, base->source, &base->max_wr,
			       &base->max_sge);

	spin_lock_init(&srq->lock);
	soft_failure_job_init(&srq->fail_qps, &base->object);
	base->ring = srq->rq.ring.desc;
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_create_srq);

void rnicpi_soft_destroy_srq(struct rnicpi_srq *base)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);

	rnicpi_soft_stop_job(&srq->fail_qps.job);
	WRITE_ONCE(srq->rq.ring.shared->state, RNICPI_RING_REMOVED);
	soft_ring_free(base->object.context, &srq->rq.ring);
	soft_ring_free(base->object.context, &srq->spare);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_destroy_srq);

void rnicpi_soft_arm_srq(struct rnicpi_srq *base, u32 limit)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);

	spin_lock_bh(&srq->lock);
	srq->limit = limit;
	spin_unlock_bh(&srq->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_arm_srq);

void rnicpi_soft_query_srq(struct rnicpi_srq *base, struct rnicpi_srq_attr *attr)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);

	spin_lock_bh(&srq->lock);
	attr->limit = srq->limit;
	attr->failed = srq->failed;
	spin_unlock_bh(&srq->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_query_srq);

int rnicpi_soft_prepare_srq_resize(struct rnicpi_srq *base, u32 max_wr,
				   struct rnicpi_ring_desc *desc)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);

	if (base->source)
		return 0;
	return soft_ring_prepare(base->object.context, &srq->rq.ring, &srq->spare, max_wr, desc);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_prepare_srq_resize);

int rnicpi_soft_commit_srq_resize(struct rnicpi_srq *base, u32 max_wr)
{
	struct rnicpi_context *context = base->object.context;
	struct rnicpi_soft_srq *srq = soft_srq(base);
	struct rnicpi_soft_rq *rq = &srq->rq;
	bool mapped = rnicpi_context_is_mapped(context);
	u32 head, tail;
	int err;

	if (base->source) {
		if (READ_ONCE(srq->failed))
			return rnicpi_refuse(context, -EINVAL, "the SRQ has failed");
		base->max_wr = soft_ring_capacity(max_wr);
		return 0;
	}

	/* A program does not post meanwhile, but a kernel consumer may. */
	spin_lock_bh(&srq->lock);
	head = rq->head;
	tail = READ_ONCE(rq->ring.shared->tail);
	spin_unlock_bh(&srq->lock);
	if (mapped)
		soft_ring_copy_ahead(&rq->ring, &srq->spare, head, tail);

	spin_lock_bh(&srq->lock);
	spin_lock_irq(&rq->post_lock);
	if (!mapped) {
		head = rq->head;
		tail = rq->ring.shared->tail;
	}
	if (srq->failed)
		err = rnicpi_refuse(context, -EINVAL, "the SRQ has failed");
	else
		err = soft_ring_move(context, &rq->ring, &srq->spare, max_wr, head,
				     mapped ? tail : head, tail);
	WRITE_ONCE(rq->ring.shared->head, rq->head);
	base->ring = rq->ring.desc;
	base->max_wr = base->ring.entries;
	spin_unlock_irq(&rq->post_lock);
	spin_unlock_bh(&srq->lock);

	soft_ring_free(context, &srq->spare);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_commit_srq_resize);

static void srq_fail(struct rnicpi_soft_srq *srq)
{
	if (srq->failed)
		return;
	WRITE_ONCE(srq->failed, true);
	WRITE_ONCE(srq->rq.ring.shared->state, RNICPI_RING_FAILED);
	rnicpi_raise_srq_event(&srq->base, RNICPI_EVENT_SRQ_ERR);
	rnicpi_soft_queue_job(&srq->fail_qps.job);
}

/**
 * rnicpi_soft_srq_fatal() - fail an SRQ, and soon its QPs
 * @base: the SRQ, which may have failed already
 *
 * Context: under the lock of one of its QPs that is not halted.
 */
void rnicpi_soft_srq_fatal(struct rnicpi_srq *base)
{
	struct rnicpi_soft_srq *srq = soft_srq(base);

	spin_lock(&srq->lock);
	srq_fail(srq);
	spin_unlock(&srq->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_srq_fatal);

/* As soft_rq_take(). */
int soft_srq_take(struct rnicpi_soft_srq *srq, struct rnicpi_soft_recv *recv, u32 min_length)
{
	int left;

	spin_lock(&srq->lock);
	srq->rq.tail = srq->rq.head; /* the limit needs a fresh count */
	left = srq->failed ? -EIO : soft_rq_take(&srq->rq, recv, min_length);
	if (left >= 0 && left < srq->limit) {
		srq->limit = 0;
		rnicpi_raise_srq_event(&srq->base, RNICPI_EVENT_SRQ_LIMIT_REACHED);
	} else if (left == -EIO) {
		srq_fail(srq);
	}
	spin_unlock(&srq->lock);
	return left;
}

int soft_srq_waiting(struct rnicpi_soft_srq *srq)
{
	int waiting;

	spin_lock(&srq->lock);
	waiting = soft_rq_waiting(&srq->rq);
	spin_unlock(&srq->lock);
	return waiting;
}
