// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A kernel consumer's posts. They fill the same rings as a program does, and
 * only schedule the work, so they are safe in any context.
 */
#include "internal.h"

static u64 total_length(const struct rnicpi_sge *sge, u32 count)
{
	u64 total = 0;

	while (count--)
		total += sge++->length;
	return total;
}

static const char *check_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr)
{
	u32 opcode_bit = (u32)wr->opcode < 32 ? BIT(wr->opcode) : 0;

	if (!(opcode_bit & qp->opcodes))
		return "the QP cannot do that opcode";
	if (wr->flags & ~RNICPI_SEND_FLAGS)
		return "the request has an unknown flag";
	if (wr->invalidate_sink && (wr->opcode != RNICPI_WR_READ || !wr->num_sge))
		return "only a READ that has a buffer can invalidate its sink";
	if (wr->flags & RNICPI_SEND_INLINE) {
		if (!(opcode_bit & RNICPI_WRS_WITH_PAYLOAD))
			return "only a SEND or a WRITE can be inline";
		if (total_length(wr->sg_list, wr->num_sge) > qp->cap.max_inline)
			return "the inline data is above the QP's max_inline";
	} else if (wr->num_sge > qp->cap.max_send_sge) {
		return "the request has more SGEs than the QP's max_send_sge";
	}
	if (wr->num_sge > 1 && wr->opcode == RNICPI_WR_READ &&
	    wr->num_sge > qp->object.context->device->attr.max_sge_rd)
		return "the READ has more SGEs than the device's max_sge_rd";
	if (qp->type == RNICPI_QP_UD && (!wr->ud.ah || wr->ud.ah->pd != qp->pd))
		return "the request needs an address handle of the QP's PD";
	if (wr->opcode == RNICPI_WR_BIND_MW && (!wr->bind.mw || (wr->bind.length && !wr->bind.mr)))
		return "the bind needs a window and a region";
	if (wr->opcode == RNICPI_WR_BIND_MW && (wr->bind.rkey ^ wr->bind.mw->rkey) > U8_MAX)
		return "the new key may differ from the window's only in its low 8 bits";
	if (wr->opcode == RNICPI_WR_REG_MR &&
	    (!wr->reg.mr || (wr->reg.key ^ wr->reg.mr->rkey) > U8_MAX))
		return "the new key may differ from the region's only in its low 8 bits";
	return NULL;
}

static void write_operands(const struct rnicpi_qp *qp, struct rnicpi_send_wqe *wqe,
			   const struct rnicpi_send_wr *wr)
{
	if (qp->type == RNICPI_QP_UD) {
		wqe->ud.av = wr->ud.ah->attr;
		wqe->ud.qpn = wr->ud.qpn;
		wqe->ud.qkey = wr->ud.qkey;
	} else if (wr->opcode == RNICPI_WR_BIND_MW) {
		wqe->key.addr = wr->bind.addr;
		wqe->key.length = wr->bind.length;
		wqe->key.new_key = wr->bind.rkey;
		wqe->key.mr_lkey = wr->bind.mr ? wr->bind.mr->lkey : 0;
		wqe->key.access = wr->bind.access;
		wr->bind.mw->rkey = wr->bind.rkey;
	} else if (wr->opcode == RNICPI_WR_REG_MR) {
		wqe->key.addr = wr->reg.iova;
		wqe->key.new_key = wr->reg.key;
		wqe->key.access = wr->reg.access;
		wr->reg.mr->lkey = wr->reg.key;
		wr->reg.mr->rkey = wr->reg.key;
	} else {
		wqe->rdma.remote_addr = wr->rdma.remote_addr;
		wqe->rdma.compare_add = wr->rdma.compare_add;
		wqe->rdma.swap = wr->rdma.swap;
		wqe->rdma.rkey = wr->rdma.rkey;
	}
}

static void write_send(const struct rnicpi_qp *qp, struct rnicpi_send_wqe *wqe,
		       const struct rnicpi_send_wr *wr)
{
	void *pieces = wqe + 1;

	wqe->wr_id = wr->wr_id;
	wqe->opcode = wr->opcode;
	wqe->flags = wr->flags | (wr->invalidate_sink ? RNICPI_SOFT_SEND_INVALIDATE_SINK : 0);
	wqe->imm_data = wr->imm_data;
	write_operands(qp, wqe, wr);

	if (!(wr->flags & RNICPI_SEND_INLINE)) {
		wqe->count = wr->num_sge;
		memcpy(pieces, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
		return;
	}
	wqe->count = 0;
	for (const struct rnicpi_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		memcpy(pieces + wqe->count, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->count += sge->length;
	}
}

static int post_one_send(struct rnicpi_soft_qp *qp, const struct rnicpi_send_wr *wr)
{
	enum rnicpi_qp_state state = READ_ONCE(qp->base.state);
	struct rnicpi_context *context = qp->base.object.context;
	struct rnicpi_soft_ring *ring = &qp->sq.ring;
	u32 tail = ring->shared->tail;
	struct rnicpi_send_wqe *wqe = rnicpi_soft_entry(ring, tail);
	const char *fault = check_send(&qp->base, wr);

	if (state < RNICPI_QPS_RTS)
		return rnicpi_refuse(context, -EINVAL, "a QP in %s cannot send",
				     rnicpi_qp_state_name(state));
	if (fault && state < RNICPI_QPS_SQE)
		return rnicpi_refuse(context, -EINVAL, "%s", fault);
	if (tail - smp_load_acquire(&qp->sq.polled) >= ring->desc.entries) /* (B) */
		return rnicpi_refuse(context, -ENOMEM, "the send queue is full");

	/* Linux drains a failed QP with a request that need make no sense. */
	if (fault)
		*wqe = (struct rnicpi_send_wqe){ .wr_id = wr->wr_id, .opcode = U8_MAX };
	else
		write_send(&qp->base, wqe, wr);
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
	struct rnicpi_recv_wqe *wqe = rnicpi_soft_entry(&rq->ring, shared->tail);
	void *pieces = wqe + 1;

	if (wr->num_sge > rq->max_sge)
		return rnicpi_refuse(context, -EINVAL, "the receive has %u SGEs, more than %u",
				     wr->num_sge, rq->max_sge);
	if (shared->tail - smp_load_acquire(&shared->head) >= rq->ring.desc.entries) /* (B) */
		return rnicpi_refuse(context, -ENOMEM, "the receive queue is full");

	wqe->wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	memcpy(pieces, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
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
		return rnicpi_refuse(context, -EINVAL, "a QP %s takes no receives",
				     base->srq ? "with an SRQ" : "in RESET");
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
