// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Receive queues: the consumer's side, of a QP's own queue or of an SRQ's.
 */
#include "internal.h"

#define RQ_STRIDE_UNIT	32
#define MIN_REST_US	50U
#define MAX_REST_US	(400U * USEC_PER_MSEC)

int soft_rq_init(struct rnicpi_context *context, struct rnicpi_soft_rq *rq,
		 struct rnicpi_recv_source *source, u32 *max_wr, u32 *max_sge)
{
	u32 stride = round_up(sizeof(struct rnicpi_recv_wqe) + *max_sge * sizeof(struct rnicpi_sge),
			      RQ_STRIDE_UNIT);
	int err = soft_ring_alloc(context, &rq->ring, source ? 0 : *max_wr, stride);

	if (err)
		return err;
	spin_lock_init(&rq->post_lock);
	rq->source = source;
	rq->head = RNICPI_RING_START;
	rq->tail = RNICPI_RING_START;
	rq->max_sge = min_t(u32, context->device->attr.max_sge,
			    (stride - sizeof(struct rnicpi_recv_wqe)) / sizeof(struct rnicpi_sge));
	*max_wr = soft_ring_capacity(*max_wr);
	*max_sge = rq->max_sge;
	return 0;
}

void soft_rq_reset(struct rnicpi_soft_rq *rq)
{
	rq->head = RNICPI_RING_START;
	rq->tail = RNICPI_RING_START;
	rq->rest_us = 0;
	spin_lock_irq(&rq->post_lock);
	soft_ring_restart(&rq->ring);
	spin_unlock_irq(&rq->post_lock);
}

/* Returns how many receives wait, or -EIO if the producer's index is impossible. */
int soft_rq_waiting(const struct rnicpi_soft_rq *rq)
{
	u32 waiting;

	if (rq->source)
		return rq->source->peek(rq->source, NULL, NULL);
	waiting = smp_load_acquire(&rq->ring.shared->tail) - rq->head; /* (A) */
	return waiting <= rq->ring.desc.entries ? waiting : -EIO;
}

/* As a source's peek op, but it leaves the pieces where they are. */
static int peek_ring(struct rnicpi_soft_rq *rq, struct rnicpi_recv_wqe *wqe,
		     const struct rnicpi_sge **pieces)
{
	const struct rnicpi_recv_wqe *entry = rnicpi_soft_entry(&rq->ring, rq->head);
	/* The program writes the tail's line for every receive, so it is read only when needed. */
	int waiting = rq->tail - rq->head ?: soft_rq_waiting(rq);

	if (waiting <= 0)
		return waiting;
	rq->tail = rq->head + waiting;
	*wqe = *entry;
	barrier(); /* from here on, read only the copy */
	*pieces = (const struct rnicpi_sge *)(entry + 1);
	return waiting;
}

/*
 * Copy the next receive out, and consume it unless it is too short. Returns how
 * many are known to be left; or -EAGAIN if there is none, -EMSGSIZE, -EIO for a corrupt
 * index, or -EBADMSG for a corrupt entry, which is consumed.
 */
int soft_rq_take(struct rnicpi_soft_rq *rq, struct rnicpi_soft_recv *recv, u32 min_length)
{
	const struct rnicpi_sge *pieces = recv->sge;
	int waiting = rq->source ? rq->source->peek(rq->source, &recv->wqe, recv->sge) :
				   peek_ring(rq, &recv->wqe, &pieces);
	bool corrupt;

	if (waiting <= 0)
		return waiting ?: -EAGAIN;
	corrupt = recv->wqe.num_sge > rq->max_sge;
	if (likely(!corrupt)) {
		recv->length = rnicpi_soft_copy_sges(recv->sge, pieces, recv->wqe.num_sge);
		if (recv->length < min_length)
			return -EMSGSIZE;
	}
	if (rq->source)
		rq->source->consume(rq->source);
	else
		smp_store_release(&rq->ring.shared->head, ++rq->head); /* (B) */
	return corrupt ? -EBADMSG : waiting - 1;
}

/**
 * rnicpi_soft_take_recv() - make sure that the QP holds a receive, in @qp->recv
 * @engine: the engine
 * @qp: the QP; it keeps a receive until that completes
 * @min_length: leave the next receive in its queue if it is shorter than this
 *
 * Return: 0; -EAGAIN if none is posted; -EMSGSIZE if it is too short; or -EIO if
 * the queue is corrupt, and the QP has failed for that.
 */
__flatten int rnicpi_soft_take_recv(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
				    u32 min_length)
{
	int left;

	if (qp->recv_taken)
		return 0;
	if (qp->base.srq)
		left = soft_srq_take(soft_srq(qp->base.srq), qp->recv, min_length);
	else
		left = soft_rq_take(&qp->rq, qp->recv, min_length);

	if (likely(left >= 0)) {
		qp->recv_taken = true;
		trace_rnicpi_post_recv(&qp->base, qp->recv->wqe.wr_id, qp->recv->length);
		return 0;
	}
	if (left == -EBADMSG) {
		rnicpi_soft_explain(qp, "a receive has too many SGEs");
		rnicpi_soft_fail(engine, qp, RNICPI_QPS_ERR);
		rnicpi_soft_fail_recv(qp, RNICPI_WC_LOC_QP_OP_ERR);
		return -EIO;
	}
	if (left == -EIO)
		rnicpi_soft_qp_fatal(engine, qp, "the receive ring's tail is corrupt");
	return left;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_take_recv);

/**
 * rnicpi_soft_complete_recv() - end the receive that the QP holds
 * @qp: the QP
 * @wc: the completion, but for its wr_id, QP and time
 * @solicited: whether the sender asked for an event
 */
void rnicpi_soft_complete_recv(struct rnicpi_soft_qp *qp, struct rnicpi_wc *wc, bool solicited)
{
	wc->wr_id = qp->recv->wqe.wr_id;
	qp->recv_taken = false;
	soft_cq_push(qp->base.recv_cq, qp, wc, solicited);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_complete_recv);

/**
 * rnicpi_soft_fail_recv() - end the receive that the QP holds with a failure
 * @qp: the QP, which is in ERR already
 * @status: the failure
 */
void rnicpi_soft_fail_recv(struct rnicpi_soft_qp *qp, enum rnicpi_wc_status status)
{
	struct rnicpi_wc wc = { .status = status, .opcode = RNICPI_WC_RECV };

	rnicpi_soft_complete_recv(qp, &wc, false);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_fail_recv);

/* A source has no doorbell. So a failed QP looks again, less often while it finds nothing. */
static void look_again(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_rq *rq = &qp->rq;

	if (qp->halted || qp->late.queue)
		return;
	rq->rest_us = clamp_t(u32, rq->rest_us + rq->rest_us / 2, MIN_REST_US, MAX_REST_US);
	soft_release_at(qp, ktime_add_us(ktime_get(), rq->rest_us));
}

/* As soft_sq_flush(). An SRQ's other receives stay, for its other QPs. */
bool soft_rq_flush(struct rnicpi_soft_qp *qp, long *budget)
{
	if (qp->recv_taken)
		rnicpi_soft_fail_recv(qp, RNICPI_WC_WR_FLUSH_ERR);
	if (qp->base.srq) {
		if (!qp->last_wqe_raised)
			rnicpi_raise_qp_event(&qp->base, RNICPI_EVENT_QP_LAST_WQE_REACHED);
		qp->last_wqe_raised = true;
		return false;
	}
	for (int waiting = soft_rq_waiting(&qp->rq); waiting > 0; waiting--) {
		int left;

		if (*budget <= 0)
			return true;
		left = soft_rq_take(&qp->rq, qp->recv, 0);
		if (left < 0 && left != -EBADMSG)
			break;
		rnicpi_soft_fail_recv(qp, RNICPI_WC_WR_FLUSH_ERR);
		*budget -= SOFT_FLUSH_COST;
		qp->rq.rest_us = 0;
	}
	if (qp->rq.source)
		look_again(qp);
	return false;
}
