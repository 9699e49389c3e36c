// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Making, freeing and resizing rings.
 */
#include <linux/log2.h>

#include "internal.h"

u32 soft_ring_capacity(u32 entries)
{
	return roundup_pow_of_two(max(entries, 1U));
}

int soft_ring_alloc(struct rnicpi_context *context, struct rnicpi_soft_ring *ring, u32 entries,
		    u32 stride)
{
	entries = soft_ring_capacity(entries);
	ring->shared = rnicpi_alloc_ring(context,
					 size_add(sizeof(*ring->shared), size_mul(entries, stride)),
					 &ring->desc);
	if (!ring->shared)
		return -ENOMEM;
	ring->desc.entries = entries;
	ring->desc.stride = stride;
	soft_ring_restart(ring);
	return 0;
}

void soft_ring_restart(struct rnicpi_soft_ring *ring)
{
	WRITE_ONCE(ring->shared->head, RNICPI_RING_START);
	WRITE_ONCE(ring->shared->tail, RNICPI_RING_START);
}

void soft_ring_free(struct rnicpi_context *context, struct rnicpi_soft_ring *ring)
{
	rnicpi_free_ring(context, ring->shared, &ring->desc);
	ring->shared = NULL;
}

int soft_ring_prepare(struct rnicpi_context *context, const struct rnicpi_soft_ring *ring,
		      struct rnicpi_soft_ring *spare, u32 entries, struct rnicpi_ring_desc *desc)
{
	int err;

	soft_ring_free(context, spare);
	err = soft_ring_alloc(context, spare, entries, ring->desc.stride);
	if (!err)
		*desc = spare->desc;
	return err;
}

static void copy_entry(struct rnicpi_soft_ring *to, const struct rnicpi_soft_ring *from, u32 index)
{
	memcpy(rnicpi_soft_entry(to, index), rnicpi_soft_entry(from, index), from->desc.stride);
}

/* A ring may hold a million entries, so those that it has now are copied with no lock. */
void soft_ring_copy_ahead(const struct rnicpi_soft_ring *ring, struct rnicpi_soft_ring *spare,
			  u32 head, u32 tail)
{
	if (!spare->shared || tail - head > spare->desc.entries)
		return;
	for (u32 i = head; i != tail; i++) {
		copy_entry(spare, ring, i);
		if (!(i % SOFT_ENTRIES_PER_SLICE))
			cond_resched();
	}
}

/*
 * Move the entries from @head to @tail into the spare ring, which has those
 * before @copied already, and swap the two. Both sides are locked out. Whatever
 * the result, the caller then frees the spare.
 */
int soft_ring_move(struct rnicpi_context *context, struct rnicpi_soft_ring *ring,
		   struct rnicpi_soft_ring *spare, u32 entries, u32 head, u32 copied, u32 tail)
{
	if (!spare->shared || spare->desc.entries != soft_ring_capacity(entries))
		return rnicpi_refuse(context, -EINVAL, "no ring of that size was prepared");
	if (tail - head > ring->desc.entries || tail - copied > tail - head)
		return rnicpi_refuse(context, -EINVAL, "the ring's indices are corrupt");
	if (tail - head > entries)
		return rnicpi_refuse(context, -EINVAL, "the queue holds %u entries, more than %u",
				     tail - head, entries);

	for (u32 i = copied; i != tail; i++)
		copy_entry(spare, ring, i);
	WRITE_ONCE(spare->shared->head, head);
	WRITE_ONCE(spare->shared->tail, tail);
	WRITE_ONCE(spare->shared->state, READ_ONCE(ring->shared->state));
	WRITE_ONCE(spare->shared->arm, READ_ONCE(ring->shared->arm));
	swap(*ring, *spare);
	return 0;
}
