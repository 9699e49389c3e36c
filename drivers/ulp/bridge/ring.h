/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The queues of programs, in the format that libibverbs' rxe provider maps.
 *
 * A program can write all of a ring at any time. So the bridge keeps its own index and
 * sizes, masks what it reads, and leaves the checks of requests to the verbs below it.
 */
#ifndef _RNICPI_BRIDGE_RING_H
#define _RNICPI_BRIDGE_RING_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <rnicpi/verbs.h>

struct bridge_context;
struct bridge_cq;
struct bridge_qp;

struct bridge_ring {
	struct rxe_queue_buf *shared;
	struct rnicpi_account *payer;
	u32 size;
	u32 number; /* its offset for mmap(), in pages */
	u32 capacity; /* below the number of slots, which is a power of two */
	u32 mask;
	u32 shift;
};

struct bridge_queue {
	spinlock_t lock; /* all below; after the provider's locks, but before its post lock */
	struct bridge_ring ring;
	u32 index; /* the bridge's side, which runs freely */
};

struct bridge_sq {
	struct bridge_queue queue;
	u32 freed; /* it follows the queue's index */
};

struct bridge_rq {
	struct rnicpi_recv_source source;
	struct bridge_queue queue;
	u32 max_sge;
};

static inline void *bridge_entry(const struct bridge_ring *ring, u32 index)
{
	return ring->shared->data + ((size_t)(index & ring->mask) << ring->shift);
}

/* Returns how many entries the program has put in. More than the capacity is corruption. */
static inline u32 bridge_waiting(const struct bridge_queue *queue)
{
	/* The provider stores this index after the entries, with release. */
	return (smp_load_acquire(&queue->ring.shared->producer_index) - queue->index) &
	       queue->ring.mask;
}

/* Returns how many entries the program has yet to take out. */
static inline u32 bridge_unpolled(const struct bridge_queue *queue)
{
	/* The provider stores this index when it has read the entries, with release. */
	return (queue->index - smp_load_acquire(&queue->ring.shared->consumer_index)) &
	       queue->ring.mask;
}

/* The provider would fill all slots but one. Those beyond the capacity are shown as taken. */
static inline void bridge_free_up_to(const struct bridge_ring *ring, u32 index)
{
	/* The entries have been read. */
	smp_store_release(&ring->shared->consumer_index, (index + ring->capacity + 1) & ring->mask);
}

/* ring.c */
int bridge_ring_alloc(struct bridge_context *user, struct bridge_ring *ring, u32 capacity,
		      size_t entry_size);
void bridge_ring_free(struct bridge_context *user, struct bridge_ring *ring);
struct mminfo bridge_ring_info(const struct bridge_ring *ring);
int bridge_ring_mmap(struct ib_ucontext *ib, struct vm_area_struct *vma);
int bridge_queue_move(struct bridge_queue *queue, struct bridge_ring *spare, u32 most,
		      bool is_cq);
int bridge_respond(struct ib_udata *udata, const void *response, size_t size);

/* user_cq.c */
void bridge_user_cq_init(struct bridge_cq *cq);
int bridge_user_cq_resize(struct bridge_cq *cq, u32 entries, struct ib_udata *udata);

/* user_rq.c */
void bridge_rq_init(struct bridge_rq *rq);
int bridge_rq_alloc(struct bridge_context *user, struct bridge_rq *rq, u32 max_wr, u32 max_sge);
int bridge_rq_resize(struct bridge_context *user, struct bridge_rq *rq, u32 capacity, u32 most,
		     struct ib_udata *udata);
void bridge_rq_reset(struct bridge_rq *rq);

/* user_sq.c */
int bridge_sq_alloc(struct bridge_qp *qp);
void bridge_sq_reset(struct bridge_sq *sq);
void bridge_sq_free_slots(struct bridge_sq *sq, u32 count);
int bridge_sq_doorbell(struct bridge_qp *qp);

#endif /* _RNICPI_BRIDGE_RING_H */
