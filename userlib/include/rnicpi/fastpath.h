/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The data path, for RNICPI_RING_FORMAT_SOFT. The letters in comments are the
 * ordering rules of ring.h. Programs use the four documented calls; the names
 * with "fast" and "slow" only serve those.
 *
 * An emulated CPU pays dearly for each call, atomic and string instruction, so
 * a request that succeeds makes no call but the kick. Calls add 41% to SEND latency.
 */
#ifndef RNICPI_FASTPATH_H
#define RNICPI_FASTPATH_H

#ifndef RNICPI_VERBS_H
#error "include <rnicpi/verbs.h> instead"
#endif

#include "queue_rules.h"

/* The library defines this as extern, to export the calls. */
#ifndef RNICPI_LINKAGE
#define RNICPI_LINKAGE static
#endif

int rnicpi_slow_refuse(enum rnicpi_refusal refusal);
int rnicpi_slow_kick(struct rnicpi_qp *qp);
void rnicpi_slow_lock(struct rnicpi_queue *queue);

static inline RNICPI_FAST bool rnicpi_fast_trylock(struct rnicpi_queue *queue)
{
	return !__atomic_exchange_n(&queue->lock, 1, __ATOMIC_ACQUIRE);
}

static inline RNICPI_FAST void rnicpi_fast_lock(struct rnicpi_queue *queue)
{
	if (rnicpi_unlikely(!rnicpi_fast_trylock(queue)))
		rnicpi_slow_lock(queue);
}

static inline RNICPI_FAST void rnicpi_fast_unlock(struct rnicpi_queue *queue)
{
	__atomic_store_n(&queue->lock, 0, __ATOMIC_RELEASE);
}

static inline RNICPI_FAST void *rnicpi_fast_entry(const struct rnicpi_queue *queue, uint32_t index)
{
	return (char *)(queue->ring + 1) + (size_t)(index & queue->mask) * queue->stride;
}

/* A doorbell word. A 32-bit ABI promises less alignment than atomic operations need. */
struct rnicpi_fast_word {
	uint64_t bits __attribute__((__aligned__(8)));
};

static inline RNICPI_FAST void rnicpi_fast_set_bit(void *words, uint32_t bit)
{
	struct rnicpi_fast_word *word = (struct rnicpi_fast_word *)words + bit / 64;

	__atomic_fetch_or(&word->bits, 1ULL << bit % 64, __ATOMIC_SEQ_CST);
}

static inline RNICPI_FAST void rnicpi_fast_set_bit_if_clear(void *words, uint32_t bit)
{
	struct rnicpi_fast_word *word = (struct rnicpi_fast_word *)words + bit / 64;

	if (!(__atomic_load_n(&word->bits, __ATOMIC_SEQ_CST) >> bit % 64 & 1))
		rnicpi_fast_set_bit(words, bit);
}

static inline RNICPI_FAST int rnicpi_fast_ring_doorbell(struct rnicpi_qp *qp)
{
	struct rnicpi_doorbell *doorbell = qp->context->doorbell;
	uint32_t bit = qp->doorbell;

	if (!__atomic_load_n(&doorbell->need_kick, __ATOMIC_RELAXED)) {
		rnicpi_fast_set_bit(doorbell->leaf, bit);
		rnicpi_fast_set_bit_if_clear(doorbell->middle, bit / 64);
		rnicpi_fast_set_bit_if_clear(&doorbell->top, bit / 64 / 64);
		/* (C): all of these are sequentially consistent, which is the barrier. */
		if (!__atomic_load_n(&doorbell->need_kick, __ATOMIC_SEQ_CST))
			return 0;
	}
	return rnicpi_slow_kick(qp);
}

static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr, uint32_t index,
		     uint32_t state)
{
	const struct rnicpi_queue *sq = &qp->sq;
	struct rnicpi_send_wqe *wqe = (struct rnicpi_send_wqe *)rnicpi_fast_entry(sq, index);
	enum rnicpi_refusal refusal = rnicpi_fast_check_send(qp, wr, state, &qp->context->attr);

	if (rnicpi_unlikely(refusal))
		return refusal;
	if (rnicpi_unlikely(index - __atomic_load_n(&sq->head, __ATOMIC_ACQUIRE) > sq->mask))
		return RNICPI_REFUSED_SEND_FULL;
	refusal = rnicpi_fast_encode_send(qp, wr, state, wqe);
	/* Only a program's region records its own address and length. */
	if (rnicpi_unlikely(wr->opcode == RNICPI_WR_REG_MR) && !refusal && wr->reg.mr &&
	    rnicpi_fast_has_opcode(qp->opcodes, RNICPI_WR_REG_MR)) {
		wr->reg.mr->iova = wr->reg.access & RNICPI_ACCESS_ZERO_BASED ? 0 : wr->reg.iova;
		wqe->key.length = wr->reg.mr->length;
	}
	return refusal;
}

/**
 * rnicpi_post_send() - queue a list of requests, and ring the doorbell once
 * @qp: in RTS or a later state
 * @wr: the first request; the list and any inline data are copied
 * @bad_wr: NULL, or where to store the first request that was not posted
 *
 * A request keeps its slot until its completion, or a later one, is polled.
 *
 * Return: 0, ENOMEM if the queue is full, EINVAL, or ENODEV.
 */
RNICPI_LINKAGE inline RNICPI_FAST int
rnicpi_post_send(struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
		 const struct rnicpi_send_wr **bad_wr)
{
	enum rnicpi_refusal refusal = RNICPI_ACCEPTED;
	const struct rnicpi_send_wr *first = wr;
	struct rnicpi_queue *sq = &qp->sq;
	uint32_t state, tail;
	int error = 0;

	rnicpi_fast_lock(sq);
	state = __atomic_load_n(&sq->ring->state, __ATOMIC_RELAXED);
	for (tail = sq->tail; wr; wr = wr->next, tail++) {
		refusal = rnicpi_fast_put_send(qp, wr, tail, state);
		if (rnicpi_unlikely(refusal))
			break;
	}
	sq->tail = tail;
	__atomic_store_n(&sq->ring->tail, tail, __ATOMIC_RELEASE); /* (A) */
	rnicpi_fast_unlock(sq);

	if (wr != first)
		error = rnicpi_fast_ring_doorbell(qp);
	if (rnicpi_unlikely(error || refusal)) {
		if (bad_wr)
			*bad_wr = error ? first : wr;
		return error ? error : rnicpi_slow_refuse(refusal);
	}
	return 0;
}

/* Leaves *list at the first request that was not queued. The caller publishes the tail. */
static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_recvs(struct rnicpi_queue *rq, const struct rnicpi_recv_wr **list)
{
	for (; *list; *list = (*list)->next, rq->tail++) {
		const struct rnicpi_recv_wr *wr = *list;

		if (rnicpi_unlikely(wr->num_sge > rq->max_sge))
			return RNICPI_REFUSED_SGE_COUNT;
		if (rq->tail - rq->head > rq->mask) {
			rq->head = __atomic_load_n(&rq->ring->head, __ATOMIC_ACQUIRE); /* (B) */
			if (rnicpi_unlikely(rq->tail - rq->head > rq->mask))
				return RNICPI_REFUSED_RECV_FULL;
		}
		rnicpi_fast_encode_recv(wr, rnicpi_fast_entry(rq, rq->tail));
	}
	return RNICPI_ACCEPTED;
}

/**
 * rnicpi_post_recv() - queue a list of receives
 * @qp: not in RESET, and without an SRQ
 * @wr: the first receive; the list is copied
 * @bad_wr: NULL, or where to store the first receive that was not posted
 *
 * Return: 0, ENOMEM if the queue is full, EINVAL, or ENODEV.
 */
RNICPI_LINKAGE inline RNICPI_FAST int
rnicpi_post_recv(struct rnicpi_qp *qp, const struct rnicpi_recv_wr *wr,
		 const struct rnicpi_recv_wr **bad_wr)
{
	enum rnicpi_refusal refusal = RNICPI_REFUSED_RECV_STATE;
	const struct rnicpi_recv_wr *first = wr;
	struct rnicpi_queue *rq = &qp->rq;
	struct rnicpi_ring *ring = rq->ring;
	int error = 0;

	if (rnicpi_unlikely(qp->srq)) {
		refusal = RNICPI_REFUSED_HAS_SRQ;
	} else {
		rnicpi_fast_lock(rq);
		if (__atomic_load_n(&ring->state, __ATOMIC_RELAXED) != RNICPI_QPS_RESET)
			refusal = rnicpi_fast_put_recvs(rq, &wr);
		__atomic_store_n(&ring->tail, rq->tail, __ATOMIC_SEQ_CST); /* (A), (D) */
		rnicpi_fast_unlock(rq);
		if (rnicpi_unlikely(__atomic_load_n(&ring->state, __ATOMIC_SEQ_CST) ==
				    RNICPI_QPS_ERR))
			error = rnicpi_slow_kick(qp);
	}
	if (rnicpi_unlikely(error || refusal)) {
		if (bad_wr)
			*bad_wr = error ? first : wr;
		return error ? error : rnicpi_slow_refuse(refusal);
	}
	return 0;
}

/* For a CQ or SRQ, which is refused with "failed" if it has failed. */
static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_check_ring(const struct rnicpi_ring *ring, enum rnicpi_refusal failed)
{
	uint32_t state = __atomic_load_n(&ring->state, __ATOMIC_ACQUIRE);

	if (rnicpi_unlikely(state != RNICPI_RING_OK))
		return state == RNICPI_RING_REMOVED ? RNICPI_REFUSED_REMOVED : failed;
	return RNICPI_ACCEPTED;
}

/**
 * rnicpi_post_srq_recv() - queue a list of receives for the QPs that share a queue
 * @srq: the queue
 * @wr: the first receive; the list is copied
 * @bad_wr: NULL, or where to store the first receive that was not posted
 *
 * Return: 0, ENOMEM if the queue is full, EINVAL, EIO if it has failed, or ENODEV.
 */
RNICPI_LINKAGE inline RNICPI_FAST int
rnicpi_post_srq_recv(struct rnicpi_srq *srq, const struct rnicpi_recv_wr *wr,
		     const struct rnicpi_recv_wr **bad_wr)
{
	struct rnicpi_queue *rq = &srq->queue;
	enum rnicpi_refusal refusal;

	rnicpi_fast_lock(rq);
	refusal = rnicpi_fast_check_ring(rq->ring, RNICPI_REFUSED_SRQ_FAILED);
	if (!refusal)
		refusal = rnicpi_fast_put_recvs(rq, &wr);
	__atomic_store_n(&rq->ring->tail, rq->tail, __ATOMIC_RELEASE); /* (A) */
	rnicpi_fast_unlock(rq);
	if (rnicpi_unlikely(refusal)) {
		if (bad_wr)
			*bad_wr = wr;
		return rnicpi_slow_refuse(refusal);
	}
	return 0;
}

/* Shows the compiler the sign, or it warns that a caller reads a completion that is not set. */
static inline RNICPI_FAST int rnicpi_fast_refuse_poll(enum rnicpi_refusal refusal)
{
	int result = -rnicpi_slow_refuse(refusal);

	if (result >= 0)
		__builtin_unreachable();
	return result;
}

/* Needs no lock: the ring that a resize replaces stays readable. */
static inline RNICPI_FAST bool rnicpi_fast_cq_is_idle(const struct rnicpi_queue *queue)
{
	const struct rnicpi_ring *ring = __atomic_load_n(&queue->ring, __ATOMIC_ACQUIRE);
	uint32_t head = __atomic_load_n(&queue->head, __ATOMIC_RELAXED);
	uint32_t tail = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);

	return !((tail ^ head) | __atomic_load_n(&ring->state, __ATOMIC_RELAXED));
}

static inline RNICPI_FAST void rnicpi_fast_set_cq_head(struct rnicpi_queue *queue, uint32_t head)
{
	__atomic_store_n(&queue->head, head, __ATOMIC_RELAXED);
	__atomic_store_n(&queue->ring->head, head, __ATOMIC_RELEASE); /* (B) */
}

static inline RNICPI_FAST void
rnicpi_fast_get_wc(struct rnicpi_wc *wc, const struct rnicpi_wc *entry)
{
	struct rnicpi_qp *qp = (struct rnicpi_qp *)(uintptr_t)entry->qp_cookie;

	*wc = *entry;
	wc->qp_cookie = qp->cookie;
	if (!(wc->opcode & RNICPI_WC_RECV))
		__atomic_store_n(&qp->sq.head, wc->sq_head, __ATOMIC_RELEASE);
}

/**
 * rnicpi_poll_cq() - take completions, oldest first, without waiting
 * @cq: the queue
 * @max: the most to take
 * @wc: room for @max completions
 *
 * Return: how many were taken, or -EINVAL. Once its entries are taken, a CQ
 * that has overrun gives -EOVERFLOW, and one on a removed device -ENODEV. A
 * program that has overwritten the ring may get -EIO.
 */
RNICPI_LINKAGE inline RNICPI_FAST int
rnicpi_poll_cq(struct rnicpi_cq *cq, int max, struct rnicpi_wc *wc)
{
	struct rnicpi_queue *queue = &cq->queue;
	enum rnicpi_refusal refusal;
	uint32_t head, waiting;
	int taken = 0;

	if (rnicpi_unlikely(max < 0))
		return rnicpi_fast_refuse_poll(RNICPI_REFUSED_POLL_COUNT);
	if (rnicpi_fast_cq_is_idle(queue))
		return 0;

	rnicpi_fast_lock(queue);
	/* The state before the tail, or a failure could be reported ahead of the last entries. */
	refusal = rnicpi_fast_check_ring(queue->ring, RNICPI_REFUSED_CQ_OVERRUN);
	head = queue->head;
	waiting = __atomic_load_n(&queue->ring->tail, __ATOMIC_ACQUIRE) - head; /* (A) */
	if (rnicpi_unlikely(waiting > queue->mask + 1)) {
		refusal = RNICPI_REFUSED_CQ_CORRUPT;
		waiting = 0;
	}
	for (; taken < max && (uint32_t)taken < waiting; taken++, head++)
		rnicpi_fast_get_wc(wc + taken, (struct rnicpi_wc *)rnicpi_fast_entry(queue, head));
	rnicpi_fast_set_cq_head(queue, head);
	rnicpi_fast_unlock(queue);

	if (rnicpi_unlikely(refusal && !waiting))
		return rnicpi_fast_refuse_poll(refusal);
	return taken;
}

#endif /* RNICPI_FASTPATH_H */
