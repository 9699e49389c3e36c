/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Part of soft.h: taking send requests, and ending them. Each entry is copied
 * once, and only the copy is checked and used.
 */
#ifndef _RNICPI_SOFT_SEND_H
#define _RNICPI_SOFT_SEND_H

/* In the entry of a READ, for rnicpi_send_wr.invalidate_sink. A program cannot set it. */
#define RNICPI_SOFT_SEND_INVALIDATE_SINK BIT(7)

bool rnicpi_soft_grow_send_cache(struct rnicpi_soft_qp *qp);
void rnicpi_soft_hold(struct rnicpi_soft_qp *qp);
void rnicpi_soft_report_send(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_send *send,
			     enum rnicpi_wc_status status);

static inline void *rnicpi_soft_entry(const struct rnicpi_soft_ring *ring, u32 index)
{
	return (void *)(ring->shared + 1) +
	       (size_t)(index & (ring->desc.entries - 1)) * ring->desc.stride;
}

/* Returns the length of the pieces, which it reads once. */
static inline u64 rnicpi_soft_copy_sges(struct rnicpi_sge *to, const struct rnicpi_sge *from,
					u32 count)
{
	u64 total = 0;

	for (; count; count--, to++, from++) {
		*to = *from;
		barrier(); /* from here on, read only the copy */
		total += to->length;
	}
	return total;
}

/* Returns the copy of a request that is in flight. */
static inline struct rnicpi_soft_send *rnicpi_soft_send_at(struct rnicpi_soft_qp *qp, u32 index)
{
	return qp->sq.cache + (index & qp->sq.cache_mask) * qp->sq.slot_size;
}

/* Returns whether rnicpi_soft_fetch_send() may find anything, at less cost. */
static inline bool rnicpi_soft_sends_wait(const struct rnicpi_soft_qp *qp)
{
	const struct rnicpi_soft_sq *sq = &qp->sq;

	return sq->fetched != sq->tail || READ_ONCE(sq->ring.shared->tail) != sq->posted;
}

/* Look at the producer's index. Returns false if it is impossible. */
static inline bool rnicpi_soft_refresh_sq(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->sq;
	u32 tail = smp_load_acquire(&sq->ring.shared->tail); /* (A) */

	if (unlikely(tail - sq->fetched > sq->ring.desc.entries - (sq->fetched - sq->done)))
		return false;
	sq->posted = tail;
	sq->tail = tail;
	if (unlikely((s32)(tail - sq->late_at) > 0))
		rnicpi_soft_hold(qp);
	return true;
}

static inline enum rnicpi_wc_status
rnicpi_soft_reject(struct rnicpi_soft_qp *qp, enum rnicpi_wc_status status, const char *fault)
{
	rnicpi_soft_explain(qp, "a send request %s", fault);
	return status;
}

static inline enum rnicpi_wc_status rnicpi_soft_copy_pieces(struct rnicpi_soft_qp *qp,
							    struct rnicpi_soft_send *send,
							    const struct rnicpi_sge *pieces)
{
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	u64 length = wqe->count;

	if (wqe->flags & RNICPI_SEND_INLINE) {
		if (length > qp->base.cap.max_inline)
			return rnicpi_soft_reject(qp, RNICPI_WC_LOC_QP_OP_ERR,
						  "has too much inline data");
		memcpy(send->sge, pieces, length);
	} else {
		if (wqe->count > qp->base.cap.max_send_sge)
			return rnicpi_soft_reject(qp, RNICPI_WC_LOC_QP_OP_ERR, "has too many SGEs");
		length = rnicpi_soft_copy_sges(send->sge, pieces, wqe->count);
	}

	if (length > RNICPI_SOFT_MAX_MESSAGE)
		return rnicpi_soft_reject(qp, RNICPI_WC_LOC_LEN_ERR, "is longer than 2 GiB");
	if ((wqe->opcode == RNICPI_WR_COMPARE_SWAP || wqe->opcode == RNICPI_WR_FETCH_ADD) &&
	    length != sizeof(u64))
		return rnicpi_soft_reject(qp, RNICPI_WC_LOC_LEN_ERR,
					  "for an atomic has no 8-byte buffer");
	send->length = length;
	return RNICPI_WC_SUCCESS;
}

static inline enum rnicpi_wc_status rnicpi_soft_copy_request(struct rnicpi_soft_qp *qp,
							     struct rnicpi_soft_send *send,
							     const struct rnicpi_send_wqe *entry)
{
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	u32 opcode_bit;

	send->wqe = *entry;
	barrier(); /* from here on, read only the copy */
	send->length = 0;

	opcode_bit = wqe->opcode < 32 ? BIT(wqe->opcode) : 0;
	if (!(opcode_bit & qp->base.opcodes))
		return rnicpi_soft_reject(qp, RNICPI_WC_LOC_QP_OP_ERR,
					  "has an opcode that this QP lacks");
	if (unlikely(wqe->flags & ~RNICPI_SEND_FLAGS) &&
	    rnicpi_context_is_mapped(qp->base.object.context))
		return rnicpi_soft_reject(qp, RNICPI_WC_LOC_QP_OP_ERR, "has an unknown flag");
	if (wqe->flags & RNICPI_SEND_INLINE && !(opcode_bit & RNICPI_WRS_WITH_PAYLOAD))
		return rnicpi_soft_reject(qp, RNICPI_WC_LOC_QP_OP_ERR,
					  "is inline, but sends no data");
	if (unlikely(opcode_bit & RNICPI_WRS_LOCAL))
		return RNICPI_WC_SUCCESS;
	if (unlikely(wqe->opcode == RNICPI_WR_ATOMIC_WRITE)) {
		send->length = sizeof(u64);
		return RNICPI_WC_SUCCESS;
	}
	return rnicpi_soft_copy_pieces(qp, send, (const struct rnicpi_sge *)(entry + 1));
}

/**
 * rnicpi_soft_fetch_send() - copy the next request out of the ring
 * @engine: the engine, which owns the QP
 * @qp: the QP; a corrupt index fails it
 *
 * The copies of earlier requests may move, so nothing may still point into them.
 *
 * Return: the copy, or NULL if none waits, too many are in flight, or the next is late.
 * The QP gets a turn when that is due.
 */
static inline struct rnicpi_soft_send *rnicpi_soft_fetch_send(struct rnicpi_soft_engine *engine,
							      struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->sq;
	const struct rnicpi_send_wqe *entry;
	struct rnicpi_soft_send *send;

	if (sq->fetched == sq->tail && !rnicpi_soft_refresh_sq(qp))
		rnicpi_soft_qp_fatal(engine, qp, "the send ring's tail is corrupt");
	if (sq->fetched == sq->tail ||
	    (unlikely(sq->fetched - sq->done > sq->cache_mask) && !rnicpi_soft_grow_send_cache(qp)))
		return NULL;

	entry = rnicpi_soft_entry(&sq->ring, sq->fetched);
	send = rnicpi_soft_send_at(qp, sq->fetched++);
	send->status = rnicpi_soft_copy_request(qp, send, entry);
	trace_rnicpi_post_send(&qp->base, send->wqe.wr_id, send->wqe.opcode, send->length);
	return send;
}

/**
 * rnicpi_soft_send_blocker() - apply the rules of order that every transport has
 * @qp: the QP
 * @send: the request that is to start next
 * @index: its place in the queue
 * @is_rd_atomic: it is a READ or an atomic
 * @rd_atomic_pending: how many of those are in flight
 *
 * Return: in words, what keeps it from starting; or NULL.
 */
static inline const char *rnicpi_soft_send_blocker(const struct rnicpi_soft_qp *qp,
						   const struct rnicpi_soft_send *send, u32 index,
						   bool is_rd_atomic, u32 rd_atomic_pending)
{
	/* Failures complete in order, and an earlier request may still need an invalidated key. */
	if (unlikely(send->status || send->wqe.opcode == RNICPI_WR_LOCAL_INV))
		return index == qp->sq.done ? NULL : "waiting for earlier requests";
	if (send->wqe.flags & RNICPI_SEND_FENCE && rd_atomic_pending)
		return "a fenced request waits for READs and atomics";
	if (is_rd_atomic && rd_atomic_pending >= qp->base.attr.max_rd_atomic)
		return "a READ or atomic waits, because max_rd_atomic allows no more";
	return NULL;
}

/**
 * rnicpi_soft_complete_send() - end the oldest request in flight
 * @qp: the QP. For a failure it is in SQE or ERR already, since a program may
 *	ask as soon as it sees the completion.
 * @status: the result
 */
static inline void rnicpi_soft_complete_send(struct rnicpi_soft_qp *qp,
					     enum rnicpi_wc_status status)
{
	const struct rnicpi_soft_send *send = rnicpi_soft_send_at(qp, qp->sq.done++);

	if (status || send->wqe.flags & RNICPI_SEND_SIGNALED ||
	    qp->base.flags & RNICPI_QP_SIGNAL_ALL)
		rnicpi_soft_report_send(qp, send, status);
}

#endif /* _RNICPI_SOFT_SEND_H */
