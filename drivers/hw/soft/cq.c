// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Completion queues: the producer's side, and a kernel consumer's.
 */
#include <linux/timekeeping.h>

#include "internal.h"

#define ARM_HOW_MASK	3U

static bool cq_is_polled_here(const struct rnicpi_cq *base)
{
	return !rnicpi_context_is_mapped(base->object.context) && !base->sink;
}

static void cq_take_ring(struct rnicpi_soft_cq *cq, u32 entries)
{
	cq->base.ring = cq->ring.desc;
	cq->base.entries = cq->base.flags & RNICPI_CQ_EXACT ? entries : soft_ring_capacity(entries);
}

int rnicpi_soft_create_cq(struct rnicpi_cq *base)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);
	int err;

	spin_lock_init(&cq->lock);
	mutex_init(&cq->move_lock);
	spin_lock_init(&cq->poll_lock);
	soft_failure_job_init(&cq->fail_qps, &base->object);
	cq->head = RNICPI_RING_START;
	cq->tail = RNICPI_RING_START;
	err = soft_ring_alloc(base->object.context, &cq->ring, base->sink ? 0 : base->entries,
			      sizeof(struct rnicpi_wc));
	cq_take_ring(cq, base->entries);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_create_cq);

void rnicpi_soft_destroy_cq(struct rnicpi_cq *base)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);

	rnicpi_soft_stop_job(&cq->fail_qps.job);
	smp_store_release(&cq->ring.shared->state, RNICPI_RING_REMOVED); /* after the last entry */
	soft_ring_free(base->object.context, &cq->ring);
	soft_ring_free(base->object.context, &cq->spare);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_destroy_cq);

bool rnicpi_soft_cq_failed(struct rnicpi_cq *base)
{
	return READ_ONCE(soft_cq(base)->failure);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_cq_failed);

int rnicpi_soft_prepare_cq_resize(struct rnicpi_cq *base, u32 entries,
				  struct rnicpi_ring_desc *desc)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);

	soft_catch_up_senders(base);
	if (base->sink)
		return 0;
	return soft_ring_prepare(base->object.context, &cq->ring, &cq->spare, entries, desc);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_prepare_cq_resize);

int rnicpi_soft_commit_cq_resize(struct rnicpi_cq *base, u32 entries)
{
	struct rnicpi_context *context = base->object.context;
	struct rnicpi_soft_cq *cq = soft_cq(base);
	u32 head, copied;
	int err;

	if (base->sink) {
		if (rnicpi_soft_cq_failed(base))
			return rnicpi_refuse(context, -EINVAL, "the CQ has failed");
		cq_take_ring(cq, entries);
		return 0;
	}

	mutex_lock(&cq->move_lock);
	spin_lock_bh(&cq->lock);
	head = READ_ONCE(cq->ring.shared->head);
	copied = cq->tail;
	spin_unlock_bh(&cq->lock);
	soft_ring_copy_ahead(&cq->ring, &cq->spare, head, copied);

	spin_lock_bh(&cq->lock);
	spin_lock_irq(&cq->poll_lock);
	/*
	 * A kernel consumer may have polled meanwhile, unlike a program. If the entries were
	 * too many to copy, the old head is kept, so that the move is refused.
	 */
	if (!rnicpi_context_is_mapped(context) && copied - head <= entries) {
		if (cq->ring.shared->head - head > copied - head)
			copied = cq->ring.shared->head;
		head = cq->ring.shared->head;
	}
	if (cq->failure)
		err = rnicpi_refuse(context, -EINVAL, "the CQ has failed");
	else
		err = soft_ring_move(context, &cq->ring, &cq->spare, entries, head, copied,
				     cq->tail);
	if (!err) {
		cq->head = head;
		cq_take_ring(cq, entries);
	}
	spin_unlock_irq(&cq->poll_lock);
	spin_unlock_bh(&cq->lock);
	mutex_unlock(&cq->move_lock);

	soft_ring_free(context, &cq->spare);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_commit_cq_resize);

static void cq_fail(struct rnicpi_soft_cq *cq, const char *reason)
{
	WRITE_ONCE(cq->failure, reason);
	cq->head = cq->tail - cq->ring.desc.entries; /* so that it looks full */
	rnicpi_raise_cq_event(&cq->base, RNICPI_EVENT_CQ_ERR);
	smp_store_release(&cq->ring.shared->state, RNICPI_RING_FAILED); /* after the last entry */
	rnicpi_soft_queue_job(&cq->fail_qps.job);
}

/**
 * rnicpi_soft_cq_fatal() - fail a CQ as if it had overrun, and soon its QPs
 * @base: the CQ, which may have failed already
 *
 * Context: under the lock of one of its QPs that is not halted.
 */
void rnicpi_soft_cq_fatal(struct rnicpi_cq *base)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);

	spin_lock(&cq->lock);
	if (!cq->failure)
		cq_fail(cq, "its CQ had a fatal error");
	spin_unlock(&cq->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_cq_fatal);

/* A head that makes no sense is an overrun too. */
static bool cq_has_room(struct rnicpi_soft_cq *cq)
{
	if (likely(cq->tail - cq->head < cq->base.entries))
		return true;
	if (cq->failure)
		return false;
	cq->head = smp_load_acquire(&cq->ring.shared->head); /* (B) */
	if (cq->tail - cq->head < cq->base.entries)
		return true;

	cq_fail(cq, "its CQ overran");
	return false;
}

static void cq_signal(struct rnicpi_soft_cq *cq, bool solicited)
{
	u32 *word = &cq->ring.shared->arm;
	u32 arm;

	smp_mb(); /* (E) */
	arm = READ_ONCE(*word);
	/* Whoever armed it with the new tail has seen this entry already. */
	if (!(arm & ARM_HOW_MASK) || (arm & ~ARM_HOW_MASK) == rnicpi_arm_word(cq->tail, 0))
		return;
	if (!solicited && (arm & ARM_HOW_MASK) == RNICPI_ARM_SOLICITED)
		return;
	/* An arming that slips in here is answered by this same event. */
	xchg(word, 0);
	rnicpi_signal_cq(&cq->base);
}

static bool cq_put_in_ring(struct rnicpi_soft_cq *cq, const struct rnicpi_wc *wc)
{
	if (unlikely(!cq_has_room(cq)))
		return false;
	*(struct rnicpi_wc *)rnicpi_soft_entry(&cq->ring, cq->tail) = *wc;
	return true;
}

/* No poll is ever seen, so send slots are free at once. The ring only counts, for arming. */
static bool cq_put_in_sink(struct rnicpi_soft_cq *cq, struct rnicpi_soft_qp *qp,
			   const struct rnicpi_wc *wc)
{
	u32 freed = 0;

	if (unlikely(cq->failure))
		return false;
	if (!(wc->opcode & RNICPI_WC_RECV)) {
		freed = wc->sq_head - qp->sq.polled;
		smp_store_release(&qp->sq.polled, wc->sq_head); /* (B) */
	}
	if (likely(cq->base.sink->put(cq->base.sink, wc, freed)))
		return true;
	cq_fail(cq, "its CQ overran");
	return false;
}

/* Fills in the entry's QP and time. */
void soft_cq_push(struct rnicpi_cq *base, struct rnicpi_soft_qp *qp, struct rnicpi_wc *wc,
		  bool solicited)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);

	/* A kernel consumer's poll needs the QP, and swaps in the cookie. */
	wc->qp_cookie = cq_is_polled_here(base) ? (uintptr_t)qp : qp->base.cookie;
	wc->qpn = qp->base.qpn;
	trace_rnicpi_complete(&qp->base, wc);

	spin_lock(&cq->lock);
	if (base->flags & RNICPI_CQ_TIMESTAMP)
		wc->timestamp = ktime_get_ns();
	if (likely(base->sink ? cq_put_in_sink(cq, qp, wc) : cq_put_in_ring(cq, wc))) {
		smp_store_release(&cq->ring.shared->tail, ++cq->tail); /* (A) */
		if (base->signals)
			cq_signal(cq, solicited || wc->status);
	}
	spin_unlock(&cq->lock);
}

/* When @head reaches the slots that a purge has emptied, it skips them, and the purge is over. */
static u32 cq_cross_gap(struct rnicpi_soft_cq *cq, u32 head)
{
	if (likely(!cq->purging) || head != cq->gap_start)
		return head;
	cq->purging = false;
	return cq->gap_end;
}

static void cq_purge_slice(struct rnicpi_soft_cq *cq, struct rnicpi_soft_qp *qp)
{
	u32 head = cq->ring.shared->head;

	rnicpi_fast_purge(cq->ring.shared, cq->ring.desc.entries - 1, qp,
			  min_t(u32, cq->gap_start - head, SOFT_ENTRIES_PER_SLICE), &cq->gap_start,
			  &cq->gap_end);
	smp_store_release(&cq->ring.shared->head, cq_cross_gap(cq, head)); /* (B) */
}

/* A CQ may hold a million entries, so polls are let in between slices. */
void soft_cq_purge(struct rnicpi_cq *base, struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);

	if (!cq_is_polled_here(base))
		return;

	mutex_lock(&cq->move_lock);
	spin_lock_irq(&cq->poll_lock);
	cq->gap_end = smp_load_acquire(&cq->ring.shared->tail); /* (A) */
	cq->gap_start = cq->gap_end;
	cq->purging = true;
	while (cq->purging) {
		cq_purge_slice(cq, qp);
		spin_unlock_irq(&cq->poll_lock);
		cond_resched();
		spin_lock_irq(&cq->poll_lock);
	}
	spin_unlock_irq(&cq->poll_lock);
	mutex_unlock(&cq->move_lock);
}

int rnicpi_soft_poll_cq(struct rnicpi_cq *base, int max, struct rnicpi_wc *wc)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);
	unsigned long flags;
	u32 head, tail;
	int count = 0;
	bool failed;

	spin_lock_irqsave(&cq->poll_lock, flags);
	failed = smp_load_acquire(&cq->ring.shared->state); /* before the last entry is missed */
	tail = smp_load_acquire(&cq->ring.shared->tail); /* (A) */
	for (head = cq->ring.shared->head; head != tail && count < max; count++, wc++) {
		struct rnicpi_soft_qp *qp;

		*wc = *(struct rnicpi_wc *)rnicpi_soft_entry(&cq->ring, head);
		head = cq_cross_gap(cq, head + 1);
		qp = (struct rnicpi_soft_qp *)(uintptr_t)wc->qp_cookie;
		wc->qp_cookie = qp->base.cookie;
		if (!(wc->opcode & RNICPI_WC_RECV))
			smp_store_release(&qp->sq.polled, wc->sq_head); /* (B) */
	}
	smp_store_release(&cq->ring.shared->head, head); /* (B) */
	spin_unlock_irqrestore(&cq->poll_lock, flags);
	return !count && head == tail && failed ? -EOVERFLOW : count;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_poll_cq);

bool rnicpi_soft_arm_cq(struct rnicpi_cq *base, enum rnicpi_arm how)
{
	struct rnicpi_soft_cq *cq = soft_cq(base);
	struct rnicpi_ring *shared;
	unsigned long flags;
	bool missed;
	u32 old;

	spin_lock_irqsave(&cq->poll_lock, flags);
	shared = cq->ring.shared;
	old = READ_ONCE(shared->arm);
	/* Success is the full barrier of (E). */
	while (!try_cmpxchg(&shared->arm, &old,
			    rnicpi_fast_rearm(old, READ_ONCE(shared->tail), how)))
		;
	missed = READ_ONCE(shared->tail) != shared->head;
	spin_unlock_irqrestore(&cq->poll_lock, flags);
	return missed;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_arm_cq);
