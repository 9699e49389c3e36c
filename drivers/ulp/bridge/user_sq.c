// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A program's send queue. At each doorbell its new entries are posted like any kernel
 * consumer's. Their slots stay taken until they complete, as an adapter's would.
 */
#include "bridge.h"

BRIDGE_SAME(RNICPI_WR_FETCH_ADD, IB_UVERBS_WR_ATOMIC_FETCH_AND_ADD);
BRIDGE_SAME(RNICPI_WR_BIND_MW, IB_UVERBS_WR_BIND_MW);
BRIDGE_SAME(RNICPI_WR_SEND_INV, IB_UVERBS_WR_SEND_WITH_INV);

/* Whatever the result, the caller frees the ring in the end. */
int bridge_sq_alloc(struct bridge_qp *qp)
{
	const struct rnicpi_qp_cap *cap = &qp->native->cap;
	size_t room = max_t(size_t, cap->max_send_sge * sizeof(struct rxe_sge), cap->max_inline);
	struct bridge_queue *queue = &qp->sq.queue;
	int err;

	spin_lock_init(&queue->lock);
	err = bridge_ring_alloc(qp->user, &queue->ring, cap->max_send_wr,
				sizeof(struct rxe_send_wqe) + room);
	if (!err)
		bridge_free_up_to(&queue->ring, 0);
	return err;
}

static void free_slots(struct bridge_sq *sq, u32 count)
{
	sq->freed += count;
	bridge_free_up_to(&sq->queue.ring, sq->freed);
}

/* With bottom halves off. */
void bridge_sq_free_slots(struct bridge_sq *sq, u32 count)
{
	spin_lock(&sq->queue.lock);
	free_slots(sq, count);
	spin_unlock(&sq->queue.lock);
}

void bridge_sq_reset(struct bridge_sq *sq)
{
	spin_lock_bh(&sq->queue.lock);
	sq->queue.index += bridge_waiting(&sq->queue);
	free_slots(sq, sq->queue.index - sq->freed);
	spin_unlock_bh(&sq->queue.lock);
}

/* An entry has keys where a post has objects. A post takes nothing but the keys from those. */
static noinline int post_bind(struct bridge_qp *qp, struct rnicpi_send_wr *wr,
			      const struct rxe_send_wr *theirs)
{
	struct rnicpi_mw mw = { .rkey = READ_ONCE(theirs->wr.mw.mw_rkey) };
	const struct rnicpi_mr mr = { .lkey = READ_ONCE(theirs->wr.mw.mr_lkey) };

	wr->bind.mw = &mw;
	wr->bind.mr = &mr;
	wr->bind.addr = READ_ONCE(theirs->wr.mw.addr);
	wr->bind.length = READ_ONCE(theirs->wr.mw.length);
	wr->bind.rkey = (mw.rkey & ~U8_MAX) | (READ_ONCE(theirs->wr.mw.rkey) & U8_MAX);
	wr->bind.access = READ_ONCE(theirs->wr.mw.access);
	return rnicpi_post_send(qp->native, wr, NULL);
}

/* The lock keeps the handle from being destroyed until its address has been copied. */
static int post_datagram(struct bridge_qp *qp, struct rnicpi_send_wr *wr,
			 const struct rxe_send_wr *theirs)
{
	struct xarray *handles = &qp->user->address_handles;
	int err;

	wr->ud.qpn = READ_ONCE(theirs->wr.ud.remote_qpn);
	wr->ud.qkey = READ_ONCE(theirs->wr.ud.remote_qkey);
	xa_lock(handles);
	wr->ud.ah = xa_load(handles, READ_ONCE(theirs->wr.ud.ah_num));
	err = rnicpi_post_send(qp->native, wr, NULL);
	xa_unlock(handles);
	return err;
}

static int post_entry(struct bridge_qp *qp, const struct rxe_send_wqe *entry)
{
	const struct rxe_send_wr *theirs = &entry->wr;
	const struct rnicpi_sge data = {
		.addr = (uintptr_t)entry->dma.inline_data,
		.length = READ_ONCE(entry->dma.length),
	};
	struct rnicpi_send_wr wr = {
		.sg_list = (const struct rnicpi_sge *)entry->dma.sge,
		.wr_id = READ_ONCE(theirs->wr_id),
		.num_sge = READ_ONCE(entry->dma.num_sge),
		.opcode = READ_ONCE(theirs->opcode),
		.flags = READ_ONCE(theirs->send_flags),
		.imm_data = READ_ONCE(theirs->ex.imm_data),
		.will_kick = true,
	};
	/* The ibv_wr_* calls put data in the entry with no flag to say so. */
	bool has_data = !wr.num_sge && data.length;

	if (wr.opcode == RNICPI_WR_ATOMIC_WRITE && has_data) {
		wr.rdma.swap = READ_ONCE(*(const u64 *)entry->dma.inline_data);
	} else if ((u32)wr.opcode > RNICPI_WR_SEND_INV) {
		return -EINVAL;
	} else if (has_data || wr.flags & RNICPI_SEND_INLINE) {
		/* The pieces of an inline request are kernel addresses, so they must be ours. */
		wr.flags |= RNICPI_SEND_INLINE;
		wr.sg_list = &data;
		wr.num_sge = 1;
	}

	if (wr.opcode == RNICPI_WR_BIND_MW)
		return post_bind(qp, &wr, theirs);
	if (qp->ib.qp_type == IB_QPT_UD)
		return post_datagram(qp, &wr, theirs);
	wr.rdma.remote_addr = READ_ONCE(theirs->wr.rdma.remote_addr);
	if (wr.opcode == RNICPI_WR_COMPARE_SWAP || wr.opcode == RNICPI_WR_FETCH_ADD) {
		wr.rdma.compare_add = READ_ONCE(theirs->wr.atomic.compare_add);
		wr.rdma.swap = READ_ONCE(theirs->wr.atomic.swap);
		wr.rdma.rkey = READ_ONCE(theirs->wr.atomic.rkey);
	} else {
		wr.rdma.rkey = READ_ONCE(theirs->wr.rdma.rkey);
	}
	return rnicpi_post_send(qp->native, &wr, NULL);
}

/* A request that is refused is discarded, with all behind it. */
int bridge_sq_doorbell(struct bridge_qp *qp)
{
	struct bridge_queue *queue = &qp->sq.queue;
	u32 waiting;
	int err = 0;

	spin_lock_bh(&queue->lock);
	waiting = bridge_waiting(queue);
	if (waiting > queue->ring.capacity)
		err = -EIO;
	while (waiting && !err) {
		err = post_entry(qp, bridge_entry(&queue->ring, queue->index));
		if (!err) {
			queue->index++;
			waiting--;
		}
	}
	if (err) {
		queue->index += waiting;
		free_slots(&qp->sq, waiting);
	}
	spin_unlock_bh(&queue->lock);
	rnicpi_kick(qp->native);
	return err;
}
