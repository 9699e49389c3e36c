// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Making, mapping and resizing programs' rings.
 */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rnicpi/account.h>

#include "bridge.h"

/* A ring that does not fit is refused. It is no reason to kill a process. */
#define RING_GFP	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
/* Offsets must fit a 32-bit program's off_t. */
#define RING_NUMBERS	XA_LIMIT(1, S32_MAX >> PAGE_SHIFT)
#define COPY_SLICE	1024

/* Fills in a zeroed @ring. Whatever the result, bridge_ring_free() undoes it. */
int bridge_ring_alloc(struct bridge_context *user, struct bridge_ring *ring, u32 capacity,
		      size_t entry_size)
{
	struct rnicpi_account *payer;
	u32 number;
	int err;

	ring->capacity = capacity;
	ring->mask = roundup_pow_of_two(capacity + 1) - 1;
	ring->shift = order_base_2(entry_size);
	ring->size = PAGE_ALIGN(sizeof(*ring->shared) + ((size_t)(ring->mask + 1) << ring->shift));
	payer = rnicpi_charge_owner(user->native, ring->size);
	if (IS_ERR(payer))
		return PTR_ERR(payer);
	ring->payer = payer;
	ring->shared = __vmalloc(ring->size, RING_GFP);
	if (!ring->shared)
		return -ENOMEM;
	ring->shared->log2_elem_size = ring->shift;
	ring->shared->index_mask = ring->mask;

	mutex_lock(&user->lock);
	err = xa_alloc(&user->rings, &number, ring->shared, RING_NUMBERS, GFP_KERNEL_ACCOUNT);
	mutex_unlock(&user->lock);
	if (err)
		return -ENOMEM;
	ring->number = number;
	return 0;
}

/* The pages stay, as the program's own, for as long as it has them mapped. */
void bridge_ring_free(struct bridge_context *user, struct bridge_ring *ring)
{
	if (ring->number) {
		mutex_lock(&user->lock);
		xa_erase(&user->rings, ring->number);
		mutex_unlock(&user->lock);
	}
	vfree(ring->shared);
	rnicpi_uncharge_owner(ring->payer, ring->size);
}

struct mminfo bridge_ring_info(const struct bridge_ring *ring)
{
	return (struct mminfo){ .offset = (u64)ring->number << PAGE_SHIFT, .size = ring->size };
}

/* A vmalloc area ends in a guard page, at which a mapping that is too long is refused. */
static int insert_pages(struct vm_area_struct *vma, const void *memory)
{
	int err = 0;

	for (unsigned long at = 0; !err && at < vma->vm_end - vma->vm_start; at += PAGE_SIZE) {
		struct page *page = vmalloc_to_page(memory + at);

		err = page ? vm_insert_page(vma, vma->vm_start + at, page) : -EINVAL;
		cond_resched();
	}
	return err;
}

int bridge_ring_mmap(struct ib_ucontext *ib, struct vm_area_struct *vma)
{
	struct bridge_context *user = bridge_of(context, ib);
	const void *memory;
	int err;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	mutex_lock(&user->lock);
	memory = xa_load(&user->rings, vma->vm_pgoff);
	err = memory ? insert_pages(vma, memory) : -EINVAL;
	mutex_unlock(&user->lock);
	return err;
}

static void copy_entry(struct bridge_ring *to, const struct bridge_ring *from, u32 index)
{
	memcpy(bridge_entry(to, index), bridge_entry(from, index), BIT(from->shift));
}

/*
 * Move a queue's entries into @spare, and swap the two rings; or give -EINVAL if there are
 * more than @most. The provider keeps the program's side still meanwhile.
 */
int bridge_queue_move(struct bridge_queue *queue, struct bridge_ring *spare, u32 most, bool is_cq)
{
	u32 head, tail, next;

	spin_lock_bh(&queue->lock);
	head = queue->index - (is_cq ? bridge_unpolled(queue) : 0);
	tail = queue->index + (is_cq ? 0 : bridge_waiting(queue));
	spin_unlock_bh(&queue->lock);

	/* There may be a million, so those that are there now are copied with no lock. */
	for (next = head; tail - head <= most && next != tail; next++) {
		copy_entry(spare, &queue->ring, next);
		if (!(next % COPY_SLICE))
			cond_resched();
	}

	spin_lock_bh(&queue->lock);
	if (is_cq)
		tail = queue->index;
	if (tail - head <= most) {
		for (; next != tail; next++)
			copy_entry(spare, &queue->ring, next);
		WRITE_ONCE(spare->shared->producer_index, tail & spare->mask);
		if (is_cq)
			WRITE_ONCE(spare->shared->consumer_index, head & spare->mask);
		else
			bridge_free_up_to(spare, queue->index);
		swap(queue->ring, *spare);
	}
	spin_unlock_bh(&queue->lock);
	return tail - head <= most ? 0 : -EINVAL;
}

/* Write the provider's part of a command's response. */
int bridge_respond(struct ib_udata *udata, const void *response, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	return copy_to_user(udata->outbuf, response, size) ? -EFAULT : 0;
}
