// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A program's receive queue, or its SRQ. The provider takes receives as messages come.
 */
#include <uapi/rnicpi/ring.h>

#include "bridge.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct rnicpi_sge) &&
	      offsetof(struct rxe_sge, length) == offsetof(struct rnicpi_sge, length) &&
	      offsetof(struct rxe_sge, lkey) == offsetof(struct rnicpi_sge, lkey));

static int peek(struct rnicpi_recv_source *source, struct rnicpi_recv_wqe *wqe,
		struct rnicpi_sge *sge)
{
	struct bridge_rq *rq = container_of(source, struct bridge_rq, source);
	struct bridge_queue *queue = &rq->queue;
	int waiting;

	spin_lock(&queue->lock);
	/* A listing may ask before the ring is there. */
	waiting = queue->ring.shared ? bridge_waiting(queue) : 0;
	if (waiting > queue->ring.capacity)
		waiting = -EIO;
	if (waiting > 0 && wqe) {
		const struct rxe_recv_wqe *entry = bridge_entry(&queue->ring, queue->index);

		wqe->wr_id = READ_ONCE(entry->wr_id);
		wqe->num_sge = READ_ONCE(entry->dma.num_sge);
		memcpy(sge, entry->dma.sge, min(wqe->num_sge, rq->max_sge) * sizeof(*sge));
	}
	spin_unlock(&queue->lock);
	return waiting;
}

static void consume(struct rnicpi_recv_source *source)
{
	struct bridge_queue *queue = &container_of(source, struct bridge_rq, source)->queue;

	spin_lock(&queue->lock);
	bridge_free_up_to(&queue->ring, ++queue->index);
	spin_unlock(&queue->lock);
}

void bridge_rq_init(struct bridge_rq *rq)
{
	spin_lock_init(&rq->queue.lock);
	rq->source = (struct rnicpi_recv_source){ .peek = peek, .consume = consume };
}

static int alloc_ring(struct bridge_context *user, struct bridge_ring *ring, u32 max_wr,
		      u32 max_sge)
{
	return bridge_ring_alloc(user, ring, max_wr,
				 sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge));
}

/* Whatever the result, the caller frees the queue's ring in the end. */
int bridge_rq_alloc(struct bridge_context *user, struct bridge_rq *rq, u32 max_wr, u32 max_sge)
{
	struct bridge_ring ring = {};
	int err = alloc_ring(user, &ring, max_wr, max_sge);

	spin_lock_bh(&rq->queue.lock);
	rq->max_sge = max_sge;
	rq->queue.ring = ring;
	if (!err)
		bridge_free_up_to(&ring, 0);
	spin_unlock_bh(&rq->queue.lock);
	return err;
}

/* The provider has no room in its response, and says where it wants the new ring described. */
int bridge_rq_resize(struct bridge_context *user, struct bridge_rq *rq, u32 capacity, u32 most,
		     struct ib_udata *udata)
{
	struct rxe_modify_srq_cmd command;
	struct bridge_ring spare = {};
	struct mminfo info;
	int err;

	if (udata->inlen < sizeof(command))
		return -EINVAL;
	if (copy_from_user(&command, udata->inbuf, sizeof(command)))
		return -EFAULT;
	err = alloc_ring(user, &spare, capacity, rq->max_sge);
	info = bridge_ring_info(&spare);
	if (!err && copy_to_user(u64_to_user_ptr(command.mmap_info_addr), &info, sizeof(info)))
		err = -EFAULT;
	err = err ?: bridge_queue_move(&rq->queue, &spare, most, false);
	bridge_ring_free(user, &spare);
	return err;
}

void bridge_rq_reset(struct bridge_rq *rq)
{
	struct bridge_queue *queue = &rq->queue;

	spin_lock_bh(&queue->lock);
	queue->index += bridge_waiting(queue);
	bridge_free_up_to(&queue->ring, queue->index);
	spin_unlock_bh(&queue->lock);
}
