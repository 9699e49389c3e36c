// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A kernel consumer's posts. They fill the same rings as a program does, and
 * only schedule the work, so they are safe in any context.
 */
#include "internal.h"
#include <rnicpi/refusals.h>

static int refuse(struct rnicpi_context *context, enum rnicpi_refusal refusal)
{
	return rnicpi_refuse(context, -data_path_refusals[refusal].error, "%s",
			     data_path_refusals[refusal].reason);
}

/* Programs have no invalidate_sink, and the upper bits of their new keys are ignored. */
static const char *check_kernel_send(const struct rnicpi_send_wr *wr)
{
	if (wr->invalidate_sink && (wr->opcode != RNICPI_WR_READ || !wr->num_sge))
		return "only a READ that has a buffer can invalidate its sink";
	if (wr->opcode == RNICPI_WR_BIND_MW && wr->bind.mw &&
	    (wr->bind.rkey ^ wr->bind.mw->rkey) > U8_MAX)
		return "the new key may differ from the window's only in its low 8 bits";
	if (wr->opcode == RNICPI_WR_REG_MR && wr->reg.mr &&
	    (wr->reg.key ^ wr->reg.mr->rkey) > U8_MAX)
		return "the new key may differ from the region's only in its low 8 bits";
	return NULL;
}

static int post_one_send(struct rnicpi_soft_qp *qp, const struct rnicpi_send_wr *wr)
{
	enum rnicpi_qp_state state = READ_ONCE(qp->base.state);
	struct rnicpi_context *context = qp->base.object.context;
	struct rnicpi_soft_ring *ring = &qp->sq.ring;
	u32 tail = ring->shared->tail;
	struct rnicpi_send_wqe *wqe = rnicpi_soft_entry(ring, tail);
	enum rnicpi_refusal refusal;
	const char *fault;

	refusal = rnicpi_fast_check_send(&qp->base, wr, state, &context->device->attr);
	if (refusal)
		return refuse(context, refusal);
	fault = state == RNICPI_QPS_ERR ? NULL : check_kernel_send(wr);
	if (fault)
		return rnicpi_refuse(context, -EINVAL, "%s", fault);
	if (tail - smp_load_acquire(&qp->sq.polled) >= ring->desc.entries) /* (B) */
		return refuse(context, RNICPI_REFUSED_SEND_FULL);
	refusal = rnicpi_fast_encode_send(&qp->base, wr, state, wqe);
	if (refusal)
		return refuse(context, refusal);
	if (wr->invalidate_sink)
		wqe->flags |= RNICPI_SOFT_SEND_INVALIDATE_SINK;
	smp_store_release(&ring->shared->tail, tail + 1); /* (A) */
	return 0;
}

int rnicpi_soft_post_send(struct rnicpi_qp *base, const struct rnicpi_send_wr *wr,
			  const struct rnicpi_send_wr **bad_wr)
{
	struct rnicpi_soft_qp *qp = rnicpi_soft_qp(base);
	bool needs_worker = false;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->sq.post_lock, flags);
	for (; wr; wr = wr->next) {
		needs_worker |= !wr->will_kick;
		err = post_one_send(qp, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	spin_unlock_irqrestore(&qp->sq.post_lock, flags);
	if (needs_worker)
		rnicpi_soft_schedule(qp);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_post_send);

static int post_one_recv(struct rnicpi_context *context, struct rnicpi_soft_rq *rq,
			 const struct rnicpi_recv_wr *wr)
{
	struct rnicpi_ring *shared = rq->ring.shared;

	if (wr->num_sge > rq->max_sge)
		return refuse(context, RNICPI_REFUSED_SGE_COUNT);
	if (shared->tail - smp_load_acquire(&shared->head) >= rq->ring.desc.entries) /* (B) */
		return refuse(context, RNICPI_REFUSED_RECV_FULL);
	rnicpi_fast_encode_recv(wr, rnicpi_soft_entry(&rq->ring, shared->tail));
	smp_store_release(&shared->tail, shared->tail + 1); /* (A) */
	return 0;
}

static int post_recvs(struct rnicpi_context *context, struct rnicpi_soft_rq *rq,
		      const struct rnicpi_recv_wr *wr, const struct rnicpi_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->post_lock, flags);
	for (; wr; wr = wr->next) {
		err = post_one_recv(context, rq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	spin_unlock_irqrestore(&rq->post_lock, flags);
	return err;
}

int rnicpi_soft_post_recv(struct rnicpi_qp *base, const struct rnicpi_recv_wr *wr,
			  const struct rnicpi_recv_wr **bad_wr)
{
	struct rnicpi_context *context = base->object.context;
	struct rnicpi_soft_qp *qp = rnicpi_soft_qp(base);
	int err;

	if (base->srq || READ_ONCE(base->state) == RNICPI_QPS_RESET) {
		*bad_wr = wr;
		return refuse(context,
			      base->srq ? RNICPI_REFUSED_HAS_SRQ : RNICPI_REFUSED_RECV_STATE);
	}
	err = post_recvs(context, &qp->rq, wr, bad_wr);
	smp_mb(); /* (D) */
	if (READ_ONCE(base->state) == RNICPI_QPS_ERR)
		rnicpi_soft_schedule(qp);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_post_recv);

int rnicpi_soft_post_srq_recv(struct rnicpi_srq *base, const struct rnicpi_recv_wr *wr,
			      const struct rnicpi_recv_wr **bad_wr)
{
	return post_recvs(base->object.context, &soft_srq(base)->rq, wr, bad_wr);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_post_srq_recv);
