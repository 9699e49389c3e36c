// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The pages behind regions: pinned user memory, or described kernel memory.
 */
#include <linux/capability.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core.h"

/* Pages pinned or unpinned between chances to reschedule. */
#define MEM_BATCH 4096UL
#define COMPARE_BATCH 32UL

struct rnicpi_mem *rnicpi_mem_alloc(struct rnicpi_context *context, unsigned long npages)
{
	struct rnicpi_mem *mem;

	mem = kvmalloc(struct_size(mem, pages, npages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mem)
		return ERR_PTR(rnicpi_refuse(context, -ENOMEM, "no memory to list %lu pages",
					     npages));
	memset(mem, 0, sizeof(*mem));
	return mem;
}

static int mem_check_range(struct rnicpi_context *context, unsigned long addr, u64 length)
{
	if (length > ULONG_MAX - addr)
		return rnicpi_refuse(context, -EINVAL, "the address range overflows");
	return rnicpi_check_limit(context, "length", length, context->device->attr.max_mr_size);
}

static unsigned long mem_count_pages(unsigned long addr, u64 length)
{
	return length ? DIV_ROUND_UP(offset_in_page(addr) + length, PAGE_SIZE) : 0;
}

static int mem_charge(struct rnicpi_context *context, struct mm_struct *mm, unsigned long npages)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	u64 pinned = atomic64_add_return(npages, &mm->pinned_vm);

	if (pinned <= limit || capable(CAP_IPC_LOCK))
		return 0;
	atomic64_sub(npages, &mm->pinned_vm);
	return rnicpi_refuse(context, -ENOMEM,
			     "this would pin %llu KiB, above the RLIMIT_MEMLOCK (ulimit -l) of %lu KiB",
			     pinned << (PAGE_SHIFT - 10), limit << (PAGE_SHIFT - 10));
}

static void mem_unpin_pages(struct rnicpi_mem *mem, bool dirty)
{
	for (unsigned long done = 0; done < mem->npages; done += MEM_BATCH) {
		unpin_user_pages_dirty_lock(mem->pages + done, min(mem->npages - done, MEM_BATCH),
					    dirty);
		cond_resched();
	}
}

static int mem_pin_pages(struct rnicpi_context *context, struct rnicpi_mem *mem,
			 unsigned long npages)
{
	unsigned int flags = FOLL_LONGTERM | (mem->writable ? FOLL_WRITE : 0);

	while (mem->npages < npages) {
		unsigned long addr = (mem->addr & PAGE_MASK) + mem->npages * PAGE_SIZE;
		int pinned = pin_user_pages_fast(addr, min(npages - mem->npages, MEM_BATCH), flags,
						 mem->pages + mem->npages);

		if (pinned > 0) {
			mem->npages += pinned;
			cond_resched();
			if (!fatal_signal_pending(current))
				continue;
		}
		mem_unpin_pages(mem, false);
		if (fatal_signal_pending(current))
			return rnicpi_refuse(context, -EINTR, "killed while pinning");
		if (pinned == -ENOMEM)
			return rnicpi_refuse(context, -ENOMEM, "no memory to pin %#lx", addr);
		return rnicpi_refuse(context, -EFAULT,
				     "the page at %#lx is not mapped for %s, or cannot be pinned",
				     addr, mem->writable ? "writing" : "reading");
	}
	return 0;
}

/* Pin memory of the calling process, and charge it. @context only takes a refusal. */
static struct rnicpi_mem *mem_pin(struct rnicpi_context *context, void __user *addr, u64 length,
				  bool writable)
{
	unsigned long start = (unsigned long)addr;
	struct mm_struct *mm = current->mm;
	struct rnicpi_mem *mem;
	unsigned long npages;
	int err;

	if (!mm || !access_ok(addr, length))
		return ERR_PTR(rnicpi_refuse(context, -EFAULT, "the range is not user memory"));

	npages = mem_count_pages(start, length);
	err = mem_charge(context, mm, npages);
	if (err)
		return ERR_PTR(err);
	mem = rnicpi_mem_alloc(context, npages);
	if (IS_ERR(mem)) {
		err = PTR_ERR(mem);
		goto refund;
	}
	mem->addr = start;
	mem->length = length;
	mem->writable = writable;
	err = mem_pin_pages(context, mem, npages);
	if (err)
		goto free;

	/* Whoever frees the region, this is the process to refund. */
	mmgrab(mm);
	mem->mm = mm;
	return mem;

free:
	kvfree(mem);
refund:
	atomic64_sub(npages, &mm->pinned_vm);
	return ERR_PTR(err);
}

static void mem_unpin(struct rnicpi_mem *mem)
{
	mem_unpin_pages(mem, mem->writable);
	atomic64_sub(mem->npages, &mem->mm->pinned_vm);
	mmdrop(mem->mm);
}

/* Pin memory of the calling process for a region. */
struct rnicpi_mem *rnicpi_mem_pin(struct rnicpi_context *context, void __user *addr, u64 length,
				  bool writable)
{
	int err = mem_check_range(context, (unsigned long)addr, length);
	struct rnicpi_mem *mem;

	if (err)
		return ERR_PTR(err);
	rnicpi_context_begin_faults(context);
	mem = mem_pin(context, addr, length, writable);
	rnicpi_context_end_faults(context);
	if (IS_ERR(mem))
		return mem;
	atomic64_add(mem->npages, &context->device->pinned_pages);
	if (!context->released)
		return mem;
	rnicpi_mem_free(context, mem);
	return ERR_PTR(rnicpi_refuse_removed(context));
}

/*
 * Does the calling process map a range within @mem to the same pages? This takes no page
 * fault. Returns 0, -ESTALE if it has others, or -EFAULT if it has none at present.
 */
int rnicpi_mem_compare(const struct rnicpi_mem *mem, unsigned long addr, u32 length)
{
	struct page *const *own = mem->pages + PFN_DOWN(addr) - PFN_DOWN(mem->addr);
	unsigned long left = mem_count_pages(addr, length);
	struct page *pages[COMPARE_BATCH];
	int err = 0;

	for (addr &= PAGE_MASK; left && !err; cond_resched()) {
		int count = get_user_pages_fast_only(addr, min(left, COMPARE_BATCH), 0, pages);

		if (count <= 0)
			return -EFAULT;
		for (int i = 0; i < count; i++) {
			if (pages[i] != *own++)
				err = -ESTALE;
			put_page(pages[i]);
		}
		addr += count * PAGE_SIZE;
		left -= count;
	}
	return err;
}

/* List the pages of kernel memory. It may be slab memory, so they get no reference. */
struct rnicpi_mem *rnicpi_mem_describe(struct rnicpi_context *context, void *addr, size_t length)
{
	unsigned long npages = mem_count_pages((unsigned long)addr, length);
	struct rnicpi_mem *mem;
	int err;

	if (!context->trusted)
		return ERR_PTR(rnicpi_refuse(context, -EPERM,
					     "a user's context cannot register kernel memory"));
	err = mem_check_range(context, (unsigned long)addr, length);
	if (err)
		return ERR_PTR(err);
	mem = rnicpi_mem_alloc(context, npages);
	if (IS_ERR(mem))
		return mem;

	mem->addr = (unsigned long)addr;
	mem->length = length;
	mem->npages = npages;
	mem->writable = true;
	for (unsigned long i = 0; i < npages; i++, addr += PAGE_SIZE) {
		if (is_vmalloc_addr(addr))
			mem->pages[i] = vmalloc_to_page(addr);
		else
			mem->pages[i] = virt_addr_valid(addr) ? virt_to_page(addr) : NULL;
		if (!mem->pages[i]) {
			kvfree(mem);
			return ERR_PTR(rnicpi_refuse(context, -EFAULT,
						     "the range is not kmalloc or vmalloc memory"));
		}
	}
	return mem;
}

void rnicpi_mem_free(struct rnicpi_context *context, struct rnicpi_mem *mem)
{
	if (!mem || mem->held)
		return;
	if (mem->mm) {
		mem_unpin(mem);
		atomic64_sub(mem->npages, &context->device->pinned_pages);
	}
	kvfree(mem);
}

/**
 * rnicpi_hold_user_mem() - pin memory of the calling process, apart from any device
 * @addr: the memory, which is charged to the process's RLIMIT_MEMLOCK
 * @length: in bytes
 * @writable: whether a region may write it
 *
 * A page fault can take as long as the program likes. A consumer that calls this
 * holds nothing meanwhile that the removal of a device would wait for.
 *
 * Return: memory for rnicpi_reg_held_mr(), or an ERR_PTR().
 */
struct rnicpi_mem *rnicpi_hold_user_mem(void __user *addr, u32 length, bool writable)
{
	struct rnicpi_mem *mem = mem_pin(NULL, addr, length, writable);

	if (!IS_ERR(mem))
		mem->held = true;
	return mem;
}
EXPORT_SYMBOL_GPL(rnicpi_hold_user_mem);

/**
 * rnicpi_clone_held_mem() - copy held memory to pages of the kernel's
 * @mem: from rnicpi_hold_user_mem()
 *
 * Return: memory for rnicpi_move_mr(), or an ERR_PTR().
 */
struct rnicpi_mem *rnicpi_clone_held_mem(const struct rnicpi_mem *mem)
{
	struct rnicpi_mem *clone = rnicpi_mem_alloc(NULL, mem->npages);

	if (IS_ERR(clone))
		return clone;
	clone->addr = rnicpi_mem_offset(mem);
	clone->length = mem->length;
	clone->writable = mem->writable;
	clone->held = true;
	for (; clone->npages < mem->npages; clone->npages++) {
		struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

		if (!page) {
			rnicpi_free_held_mem(clone);
			return ERR_PTR(-ENOMEM);
		}
		copy_highpage(page, mem->pages[clone->npages]);
		clone->pages[clone->npages] = page;
		cond_resched();
	}
	return clone;
}
EXPORT_SYMBOL_GPL(rnicpi_clone_held_mem);

/**
 * rnicpi_free_held_mem() - unpin held memory, or free a clone
 * @mem: memory that no region has
 */
void rnicpi_free_held_mem(struct rnicpi_mem *mem)
{
	if (mem->mm)
		mem_unpin(mem);
	else
		for (unsigned long i = 0; i < mem->npages; i++)
			__free_page(mem->pages[i]);
	kvfree(mem);
}
EXPORT_SYMBOL_GPL(rnicpi_free_held_mem);
