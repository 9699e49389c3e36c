// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Send queues: the consumer's side, apart from what soft_send.h has.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "internal.h"

/* Requests in flight on one QP. More wait in the ring. */
#define MAX_IN_FLIGHT		64U
/* Most QPs of a large program are idle, so the room for that many comes as it is needed. */
#define FIRST_CACHE_BYTES	SZ_512

static void *alloc_cache(struct rnicpi_soft_qp *qp, u32 slots, gfp_t gfp)
{
	struct rnicpi_context *context = qp->base.object.context;
	size_t size = slots * qp->sq.slot_size;
	void *cache;

	if (rnicpi_charge(context, size))
		return NULL;
	cache = kmalloc(size, gfp | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!cache) {
		rnicpi_uncharge(context, size);
		rnicpi_refuse(context, -ENOMEM, "no memory for the send queue");
	}
	return cache;
}

static void free_cache(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->sq;

	if (sq->cache)
		rnicpi_uncharge(qp->base.object.context, (sq->cache_mask + 1) * sq->slot_size);
	kfree(sq->cache);
}

int soft_sq_init(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_context *context = qp->base.object.context;
	const struct rnicpi_device_attr *limits = &context->device->attr;
	struct rnicpi_qp_cap *cap = &qp->base.cap;
	struct rnicpi_soft_sq *sq = &qp->sq;
	u32 room, slots;
	int err;

	room = max_t(u32, max(cap->max_send_sge, 1U) * sizeof(struct rnicpi_sge), cap->max_inline);
	room = round_up(room, sizeof(struct rnicpi_send_wqe));
	err = soft_ring_alloc(context, &sq->ring, cap->max_send_wr,
			      sizeof(struct rnicpi_send_wqe) + room);
	if (err)
		return err;

	sq->slot_size = sizeof(struct rnicpi_soft_send) + room;
	slots = rounddown_pow_of_two(clamp(FIRST_CACHE_BYTES / sq->slot_size, 1U,
					   sq->ring.desc.entries));
	sq->cache_mask = slots - 1;
	sq->memcg = get_mem_cgroup_from_mm(NULL);
	sq->cache = alloc_cache(qp, slots, GFP_KERNEL);
	if (!sq->cache)
		return -ENOMEM;

	spin_lock_init(&sq->post_lock);
	timerqueue_init(&qp->late.node);
	soft_sq_reset(qp);
	cap->max_send_wr = sq->ring.desc.entries;
	cap->max_send_sge = min_t(u32, room / sizeof(struct rnicpi_sge), limits->max_sge);
	cap->max_inline = min(room, limits->max_inline);
	qp->base.sq = sq->ring.desc;
	return 0;
}

/* This undoes a soft_sq_init() that failed, too. */
void soft_sq_cleanup(struct rnicpi_soft_qp *qp)
{
	free_cache(qp);
	mem_cgroup_put(qp->sq.memcg);
	soft_ring_free(qp->base.object.context, &qp->sq.ring);
}

void soft_sq_reset(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->sq;

	sq->done = RNICPI_RING_START;
	sq->fetched = RNICPI_RING_START;
	sq->tail = RNICPI_RING_START;
	sq->posted = RNICPI_RING_START;
	soft_late_reset(qp);
	spin_lock_irq(&sq->post_lock);
	WRITE_ONCE(sq->polled, RNICPI_RING_START);
	soft_ring_restart(&sq->ring);
	spin_unlock_irq(&sq->post_lock);
}

/**
 * rnicpi_soft_grow_send_cache() - double a request cache that is full, for rnicpi_soft_fetch_send()
 * @qp: the QP
 *
 * Return: false at the limit, or without the memory. Requests then wait in the ring.
 */
bool rnicpi_soft_grow_send_cache(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->sq;
	u32 mask = 2 * sq->cache_mask + 1;
	struct mem_cgroup *payer;
	void *cache;

	if (mask >= MAX_IN_FLIGHT)
		return false;
	payer = set_active_memcg(sq->memcg);
	cache = alloc_cache(qp, mask + 1, GFP_NOWAIT);
	set_active_memcg(payer);
	if (!cache)
		return false;

	for (u32 i = sq->done; i != sq->fetched; i++)
		memcpy(cache + (i & mask) * sq->slot_size, rnicpi_soft_send_at(qp, i),
		       sq->slot_size);
	free_cache(qp);
	sq->cache = cache;
	sq->cache_mask = mask;
	return true;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_grow_send_cache);

static u8 completion_opcode(u8 opcode)
{
	static const u8 opcodes[] = {
		[RNICPI_WR_WRITE] = RNICPI_WC_WRITE,
		[RNICPI_WR_WRITE_IMM] = RNICPI_WC_WRITE,
		[RNICPI_WR_READ] = RNICPI_WC_READ,
		[RNICPI_WR_COMPARE_SWAP] = RNICPI_WC_COMPARE_SWAP,
		[RNICPI_WR_FETCH_ADD] = RNICPI_WC_FETCH_ADD,
		[RNICPI_WR_LOCAL_INV] = RNICPI_WC_LOCAL_INV,
		[RNICPI_WR_BIND_MW] = RNICPI_WC_BIND_MW,
		[RNICPI_WR_ATOMIC_WRITE] = RNICPI_WC_ATOMIC_WRITE,
		[RNICPI_WR_REG_MR] = RNICPI_WC_REG_MR,
	};

	/* The gaps are the SENDs, and opcodes that exist only to be flushed. */
	static_assert(RNICPI_WC_SEND == 0);
	return opcode < ARRAY_SIZE(opcodes) ? opcodes[opcode] : RNICPI_WC_SEND;
}

/**
 * rnicpi_soft_report_send() - make the completion, for rnicpi_soft_complete_send()
 * @qp: the QP
 * @send: the request that has just ended
 * @status: its result
 */
void rnicpi_soft_report_send(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_send *send,
			     enum rnicpi_wc_status status)
{
	struct rnicpi_wc wc = {
		.wr_id = send->wqe.wr_id,
		.byte_len = send->length,
		.sq_head = qp->sq.done,
		.status = status,
		.opcode = completion_opcode(send->wqe.opcode),
	};

	soft_cq_push(qp->base.send_cq, qp, &wc, false);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_report_send);

/*
 * Flush what is posted now, within the budget. With a corrupt tail, that is
 * what was last known to be. Returns whether any is left.
 */
bool soft_sq_flush(struct rnicpi_soft_qp *qp, long *budget)
{
	struct rnicpi_soft_sq *sq = &qp->sq;

	rnicpi_soft_refresh_sq(qp);
	soft_release_sends(qp);
	for (; sq->done != sq->tail && *budget > 0; *budget -= SOFT_FLUSH_COST) {
		if (sq->done == sq->fetched) {
			struct rnicpi_send_wqe *entry = rnicpi_soft_entry(&sq->ring, sq->fetched);
			struct rnicpi_soft_send *send = rnicpi_soft_send_at(qp, sq->fetched++);

			send->wqe = *entry;
			barrier(); /* from here on, read only the copy */
			send->length = 0;
		}
		rnicpi_soft_complete_send(qp, RNICPI_WC_WR_FLUSH_ERR);
	}
	return sq->done != sq->tail;
}
