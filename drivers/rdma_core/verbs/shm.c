// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The memory that a context shares with its program.
 *
 * Each ring has its own pages, at an offset that is never used again. Small
 * rings are packed together, so that a program needs few mappings, and pages
 * are mapped as they are touched.
 *
 * Mappings hold a file of their own and not /dev/rnicpi, so closing that frees
 * the context whatever is still mapped.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core.h"

#define SHM_MAPPING_SIZE	SZ_8M
#define SHM_LARGEST_PACKED	SZ_1M

/* A ring that does not fit is refused. It is no reason to kill a process. */
#define RING_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct rnicpi_shm {
	struct file *file;
	struct rnicpi_account *account; /* frozen rings outlive their context */
	struct mutex lock; /* all below */
	struct xarray rings; /* struct shm_ring, by the index of its last page */
	u64 packed_next; /* the free part of the mapping being filled */
	u64 packed_end;
	u64 end; /* of all offsets given out */
	struct page *junk; /* stands in for the pages of freed rings */
	bool frozen;
};

struct shm_ring {
	void *addr;
	struct rnicpi_ring_desc desc;
};

static pgoff_t first_page(const struct rnicpi_ring_desc *desc)
{
	return (desc->map_offset + desc->offset) >> PAGE_SHIFT;
}

static pgoff_t last_page(const struct rnicpi_ring_desc *desc)
{
	return first_page(desc) + (desc->size >> PAGE_SHIFT) - 1;
}

/* Returns the first ring that does not end before this page. */
static struct shm_ring *shm_find(struct rnicpi_shm *shm, unsigned long page)
{
	return xa_find(&shm->rings, &page, ULONG_MAX, XA_PRESENT);
}

/* A ring of one page, as most receive queues are, is spared the cost of a vmalloc area. */
static void *ring_memory_alloc(size_t size)
{
	return size == PAGE_SIZE ? (void *)get_zeroed_page(RING_GFP) :
				   __vmalloc(size, RING_GFP | __GFP_ZERO);
}

static void ring_memory_free(const struct shm_ring *ring)
{
	if (ring->desc.size == PAGE_SIZE)
		free_page((unsigned long)ring->addr);
	else
		vfree(ring->addr);
}

static struct page *ring_page(const struct shm_ring *ring, pgoff_t index)
{
	return ring->desc.size == PAGE_SIZE ? virt_to_page(ring->addr) :
					      vmalloc_to_page(ring->addr + index * PAGE_SIZE);
}

static void shm_ring_free(struct rnicpi_shm *shm, struct shm_ring *ring)
{
	rnicpi_account_uncharge(shm->account, ring->desc.size);
	ring_memory_free(ring);
	kfree(ring);
}

static void shm_place(struct rnicpi_shm *shm, struct rnicpi_ring_desc *desc)
{
	if (desc->size > SHM_LARGEST_PACKED) {
		desc->map_offset = shm->end;
		desc->map_size = desc->size;
		desc->offset = 0;
		shm->end += desc->size;
		return;
	}
	if (desc->size > shm->packed_end - shm->packed_next) {
		shm->packed_next = shm->end;
		shm->end += SHM_MAPPING_SIZE;
		shm->packed_end = shm->end;
	}
	desc->map_offset = shm->packed_end - SHM_MAPPING_SIZE;
	desc->map_size = SHM_MAPPING_SIZE;
	desc->offset = shm->packed_next - desc->map_offset;
	shm->packed_next += desc->size;
}

static void *shm_alloc(struct rnicpi_shm *shm, size_t size, struct rnicpi_ring_desc *desc)
{
	struct shm_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	int err;

	if (!ring)
		return NULL;
	ring->desc.size = size;
	ring->addr = ring_memory_alloc(size);
	if (!ring->addr)
		goto free;

	mutex_lock(&shm->lock);
	shm_place(shm, &ring->desc);
	err = xa_insert(&shm->rings, last_page(&ring->desc), ring, GFP_KERNEL_ACCOUNT);
	mutex_unlock(&shm->lock);
	if (err)
		goto free;
	*desc = ring->desc;
	return ring->addr;

free:
	ring_memory_free(ring);
	kfree(ring);
	return NULL;
}

/**
 * rnicpi_alloc_ring() - get zeroed memory for a queue, charged to its cgroup and its user
 * @context: whose program, if it has one, can map the memory
 * @size: in bytes, below 2 GiB
 * @desc: filled in, but for entries and stride, which are the provider's
 *
 * Return: the memory, or NULL after rnicpi_refuse().
 */
void *rnicpi_alloc_ring(struct rnicpi_context *context, size_t size, struct rnicpi_ring_desc *desc)
{
	size_t cost = context->shm ? PAGE_ALIGN(size) : kmalloc_size_roundup(size);
	void *ring = NULL;

	memset(desc, 0, sizeof(*desc));
	if (size <= INT_MAX) {
		if (rnicpi_charge(context, cost))
			return NULL;
		ring = context->shm ? shm_alloc(context->shm, cost, desc) :
				      kvzalloc(size, RING_GFP);
		if (ring)
			desc->size = cost;
		else
			rnicpi_uncharge(context, cost);
	}
	if (!ring)
		rnicpi_refuse(context, -ENOMEM, "no memory for a ring of %zu bytes", size);
	return ring;
}
EXPORT_SYMBOL_GPL(rnicpi_alloc_ring);

/**
 * rnicpi_free_ring() - undo rnicpi_alloc_ring()
 * @context: the same context
 * @ring: the memory, or NULL
 * @desc: its description
 *
 * Pages that the program has touched stay, still charged, until it unmaps them.
 */
void rnicpi_free_ring(struct rnicpi_context *context, void *ring,
		      const struct rnicpi_ring_desc *desc)
{
	struct rnicpi_shm *shm = context->shm;

	if (!ring)
		return;
	if (!shm) {
		rnicpi_uncharge(context, desc->size);
		kvfree(ring);
		return;
	}
	mutex_lock(&shm->lock);
	if (!shm->frozen)
		shm_ring_free(shm, xa_erase(&shm->rings, last_page(desc)));
	mutex_unlock(&shm->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_free_ring);

/* Keep all rings as they are, for a program that outlives its device. */
void rnicpi_shm_freeze(struct rnicpi_shm *shm)
{
	mutex_lock(&shm->lock);
	shm->frozen = true;
	mutex_unlock(&shm->lock);
}

static vm_fault_t shm_get_page(struct rnicpi_shm *shm, pgoff_t index, struct page **page)
{
	struct shm_ring *ring = shm_find(shm, index);
	u64 offset = (u64)index << PAGE_SHIFT;

	if (ring && index >= first_page(&ring->desc)) {
		*page = ring_page(ring, index - first_page(&ring->desc));
	} else {
		/* A ring may yet be put here, and a stand-in would hide it. */
		if (offset >= shm->end || (offset >= shm->packed_next && offset < shm->packed_end))
			return VM_FAULT_SIGBUS;
		if (!shm->junk)
			shm->junk = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!shm->junk)
			return VM_FAULT_OOM;
		*page = shm->junk;
	}
	get_page(*page);
	return 0;
}

static vm_fault_t shm_fault(struct vm_fault *vmf)
{
	struct rnicpi_shm *shm = vmf->vma->vm_file->private_data;
	vm_fault_t result;

	mutex_lock(&shm->lock);
	result = shm_get_page(shm, vmf->pgoff, &vmf->page);
	mutex_unlock(&shm->lock);
	return result;
}

static const struct vm_operations_struct shm_vm_ops = {
	.fault = shm_fault,
};

int rnicpi_shm_mmap(struct rnicpi_shm *shm, struct vm_area_struct *vma)
{
	struct shm_ring *ring;
	bool exact;

	mutex_lock(&shm->lock);
	ring = shm_find(shm, vma->vm_pgoff);
	exact = ring && ring->desc.map_offset >> PAGE_SHIFT == vma->vm_pgoff &&
		ring->desc.map_size == vma->vm_end - vma->vm_start;
	mutex_unlock(&shm->lock);
	if (!exact || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &shm_vm_ops;
	vma_set_file(vma, shm->file);
	return 0;
}

static int shm_release(struct inode *inode, struct file *file)
{
	struct rnicpi_shm *shm = file->private_data;
	struct shm_ring *ring;
	unsigned long index;

	xa_for_each(&shm->rings, index, ring) {
		shm_ring_free(shm, ring);
		cond_resched();
	}
	xa_destroy(&shm->rings);
	if (shm->junk)
		put_page(shm->junk);
	rnicpi_account_put(shm->account);
	mutex_destroy(&shm->lock);
	kfree(shm);
	return 0;
}

static const struct file_operations shm_fops = {
	.owner = THIS_MODULE,
	.release = shm_release,
};

struct rnicpi_shm *rnicpi_shm_create(struct rnicpi_account *account)
{
	struct rnicpi_shm *shm = kzalloc(sizeof(*shm), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!shm)
		return ERR_PTR(-ENOMEM);
	mutex_init(&shm->lock);
	xa_init_flags(&shm->rings, XA_FLAGS_ACCOUNT);
	file = anon_inode_getfile("[rnicpi-rings]", &shm_fops, shm, O_RDWR);
	if (IS_ERR(file)) {
		kfree(shm);
		return ERR_CAST(file);
	}
	shm->file = file;
	shm->account = rnicpi_account_get(account);
	return shm;
}

void rnicpi_shm_put(struct rnicpi_shm *shm)
{
	fput(shm->file);
}
