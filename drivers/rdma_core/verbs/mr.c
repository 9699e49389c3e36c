// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Memory regions.
 */
#include "core.h"

#define MR_ACCESS                                                                   \
	(RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE | RNICPI_ACCESS_MW_BIND | \
	 RNICPI_ACCESS_ZERO_BASED | RNICPI_ACCESS_RELAXED_ORDERING)
/* As in Linux, the right to bind windows counts as one to write. */
#define MR_WRITES (RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_MW_BIND)
#define MR_REREG_MASK (RNICPI_REREG_RANGE | RNICPI_REREG_PD | RNICPI_REREG_ACCESS)

/* Check the rights and settle the base address. */
static int mr_check(struct rnicpi_context *context, struct rnicpi_mr_attr *attr, u64 length)
{
	if (attr->access & ~MR_ACCESS)
		return rnicpi_refuse(context, -EOPNOTSUPP, "unknown access flags %#x",
				     attr->access & ~MR_ACCESS);
	if (attr->access & RNICPI_ACCESS_REMOTE_CHANGE &&
	    !(attr->access & RNICPI_ACCESS_LOCAL_WRITE))
		return rnicpi_refuse(context, -EINVAL,
				     "remote write and remote atomic need local write");
	if (attr->access & RNICPI_ACCESS_ZERO_BASED)
		attr->iova = 0;
	if (length > U64_MAX - attr->iova)
		return rnicpi_refuse(context, -EINVAL, "the iova range overflows");
	return 0;
}

/*
 * Takes over @attr->mem, which may be an ERR_PTR(). The key works at once, so
 * the region starts out claimed: no window can hold it while it may yet be undone.
 */
static struct rnicpi_mr *mr_create(const struct rnicpi_mr_attr *attr, u32 max_pages)
{
	struct rnicpi_context *context = attr->pd->object.context;
	struct rnicpi_mr *mr;
	int err;

	if (IS_ERR(attr->mem))
		return ERR_CAST(attr->mem);
	mr = rnicpi_object_alloc(context, RNICPI_OBJECT_MR, sizeof(*mr), GFP_KERNEL);
	if (IS_ERR(mr)) {
		err = PTR_ERR(mr);
		goto free_mem;
	}
	mr->attr = *attr;
	mr->max_pages = max_pages;
	rnicpi_object_depend(&mr->object, &attr->pd->object);
	err = rnicpi_object_claim(&mr->object) ?: context->device->ops->reg_mr(mr);
	if (!err)
		return mr;

	rnicpi_object_free(&mr->object);
free_mem:
	rnicpi_mem_free(context, attr->mem);
	return ERR_PTR(err);
}

static struct rnicpi_mr *mr_unclaimed(struct rnicpi_mr *mr)
{
	if (!IS_ERR(mr))
		rnicpi_object_unclaim(&mr->object);
	return mr;
}

/* Takes over @attr->mem, which may be an ERR_PTR(). Only fast regions have @max_pages. */
struct rnicpi_mr *rnicpi_mr_create(const struct rnicpi_mr_attr *attr, u32 max_pages)
{
	return mr_unclaimed(mr_create(attr, max_pages));
}

/* As rnicpi_reg_user_mr(), but the region is still claimed. */
struct rnicpi_mr *rnicpi_mr_pin_claimed(struct rnicpi_pd *pd, void __user *addr, u64 length,
					u64 iova, u32 access)
{
	struct rnicpi_mr_attr attr = { .pd = pd, .iova = iova, .access = access };
	int err = mr_check(pd->object.context, &attr, length);

	if (err)
		return ERR_PTR(err);
	attr.mem = rnicpi_mem_pin(pd->object.context, addr, length, access & MR_WRITES);
	return mr_create(&attr, 0);
}

/**
 * rnicpi_reg_user_mr() - pin and register memory of the calling process
 * @pd: the region's protection domain
 * @addr: the memory, which is charged to the process's RLIMIT_MEMLOCK
 * @length: in bytes
 * @iova: the address by which the keys reach the first byte
 * @access: &enum rnicpi_access; RNICPI_ACCESS_ZERO_BASED overrides @iova
 *
 * Return: the region, or an ERR_PTR().
 */
struct rnicpi_mr *rnicpi_reg_user_mr(struct rnicpi_pd *pd, void __user *addr, u64 length, u64 iova,
				     u32 access)
{
	return mr_unclaimed(rnicpi_mr_pin_claimed(pd, addr, length, iova, access));
}
EXPORT_SYMBOL_GPL(rnicpi_reg_user_mr);

/**
 * rnicpi_reg_kernel_mr() - register kernel memory
 * @pd: the region's protection domain, in a trusted context
 * @addr: kmalloc, vmalloc or page memory, which must outlive the region
 * @length: in bytes
 * @iova: the address by which the keys reach the first byte; peers learn it,
 *	so it should not be a kernel address
 * @access: &enum rnicpi_access; RNICPI_ACCESS_ZERO_BASED overrides @iova
 *
 * Return: the region, or an ERR_PTR().
 */
struct rnicpi_mr *rnicpi_reg_kernel_mr(struct rnicpi_pd *pd, void *addr, size_t length, u64 iova,
				       u32 access)
{
	struct rnicpi_mr_attr attr = { .pd = pd, .iova = iova, .access = access };
	int err = mr_check(pd->object.context, &attr, length);

	if (err)
		return ERR_PTR(err);
	attr.mem = rnicpi_mem_describe(pd->object.context, addr, length);
	return rnicpi_mr_create(&attr, 0);
}
EXPORT_SYMBOL_GPL(rnicpi_reg_kernel_mr);

/**
 * rnicpi_reg_held_mr() - register memory that is pinned already
 * @pd: the region's protection domain
 * @mem: from rnicpi_hold_user_mem(); it must outlive the region
 * @iova: the address by which the keys reach the first byte
 * @access: &enum rnicpi_access; RNICPI_ACCESS_ZERO_BASED overrides @iova
 *
 * Return: the region, or an ERR_PTR().
 */
struct rnicpi_mr *rnicpi_reg_held_mr(struct rnicpi_pd *pd, struct rnicpi_mem *mem, u64 iova,
				     u32 access)
{
	struct rnicpi_mr_attr attr = { .pd = pd, .mem = mem, .iova = iova, .access = access };
	struct rnicpi_context *context = pd->object.context;
	int err = mr_check(context, &attr, mem->length) ?:
		  rnicpi_check_limit(context, "length", mem->length,
				     context->device->attr.max_mr_size);

	if (!err && access & RNICPI_ACCESS_LOCAL_WRITE && !mem->writable)
		err = rnicpi_refuse(context, -EINVAL, "the memory is not pinned for writing");
	return err ? ERR_PTR(err) : rnicpi_mr_create(&attr, 0);
}
EXPORT_SYMBOL_GPL(rnicpi_reg_held_mr);

/**
 * rnicpi_move_mr() - give a program its memory back, while requests still use the keys
 * @mr: from rnicpi_reg_held_mr()
 * @clone: of its memory; it must outlive the region
 *
 * No request fails for this. What one writes meanwhile may reach either memory.
 *
 * Return: 0, and the old memory is then not in use; or -EOPNOTSUPP.
 */
int rnicpi_move_mr(struct rnicpi_mr *mr, struct rnicpi_mem *clone)
{
	const struct rnicpi_provider_ops *ops = rnicpi_ops(&mr->object);

	if (!ops->move_mr)
		return rnicpi_refuse(mr->object.context, -EOPNOTSUPP, "a region cannot move");
	ops->move_mr(mr, clone);
	mr->attr.mem = clone;
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_move_mr);

/* Takes over @attr->mem if it is new. That may be an ERR_PTR(). */
int rnicpi_mr_modify(struct rnicpi_mr *mr, const struct rnicpi_mr_attr *attr)
{
	struct rnicpi_mr_attr old = mr->attr;
	int err;

	if (IS_ERR(attr->mem))
		return PTR_ERR(attr->mem);
	err = rnicpi_ops(&mr->object)->modify_mr(mr, attr);
	if (!err) {
		mr->attr = *attr;
		rnicpi_object_move(&mr->object, &old.pd->object, &attr->pd->object);
	}
	if (attr->mem != old.mem)
		rnicpi_mem_free(mr->object.context, err ? attr->mem : old.mem);
	return err;
}

/* Returns the memory for a re-registration: the old one, if it will do. */
static struct rnicpi_mem *rereg_mem(struct rnicpi_mr *mr, bool new_range, unsigned long addr,
				    u64 length, bool writable)
{
	struct rnicpi_context *context = mr->object.context;
	struct rnicpi_mem *old = mr->attr.mem;

	if (!new_range) {
		if (old->writable || !writable)
			return old;
		if (old->mm != current->mm)
			return ERR_PTR(rnicpi_refuse(context, -EINVAL,
						     "another process registered this memory"));
		addr = old->addr;
		length = old->length;
	}
	if (!old->mm)
		return rnicpi_mem_describe(context, (void *)addr, length);
	return rnicpi_mem_pin(context, (void __user *)addr, length, writable);
}

/**
 * rnicpi_rereg_mr() - change a region, all at once or not at all; its keys stay
 * @mr: a region that is not for fast registration
 * @mask: what to change, &enum rnicpi_rereg_mask
 * @pd: with RNICPI_REREG_PD
 * @addr: with RNICPI_REREG_RANGE: a user or a kernel address, as at registration
 * @length: with RNICPI_REREG_RANGE
 * @iova: with RNICPI_REREG_RANGE
 * @access: with RNICPI_REREG_ACCESS
 *
 * Return: 0, -EBUSY while a window is bound, or an error of registration.
 */
int rnicpi_rereg_mr(struct rnicpi_mr *mr, u32 mask, struct rnicpi_pd *pd, unsigned long addr,
		    u64 length, u64 iova, u32 access)
{
	struct rnicpi_context *context = mr->object.context;
	struct rnicpi_mr_attr attr = mr->attr;
	bool new_range = mask & RNICPI_REREG_RANGE;
	int err;

	if (mask & ~MR_REREG_MASK ||
	    !rnicpi_device_can(context->device, RNICPI_DEVICE_CAP_REREG_MR))
		return rnicpi_refuse(context, -EOPNOTSUPP, "cannot re-register with %#x", mask);
	if (!mask)
		return rnicpi_refuse(context, -EINVAL, "the re-registration changes nothing");
	if (mr->max_pages)
		return rnicpi_refuse(context, -EINVAL, "the region is for fast registration");

	if (mask & RNICPI_REREG_PD) {
		if (pd->object.context != context)
			return rnicpi_refuse(context, -EINVAL, "the PD is in another context");
		attr.pd = pd;
	}
	if (mask & RNICPI_REREG_ACCESS)
		attr.access = access;
	if (new_range)
		attr.iova = iova;
	err = mr_check(context, &attr, new_range ? length : attr.mem->length) ?:
	      rnicpi_object_claim(&mr->object);
	if (err)
		return err;

	attr.mem = rereg_mem(mr, new_range, addr, length, attr.access & MR_WRITES);
	err = rnicpi_mr_modify(mr, &attr);
	rnicpi_object_unclaim(&mr->object);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_rereg_mr);

/**
 * rnicpi_query_mr() - read what a region's key grants now
 * @mr: the region
 * @attr: filled in
 */
void rnicpi_query_mr(struct rnicpi_mr *mr, struct rnicpi_key_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	rnicpi_ops(&mr->object)->query_mr(mr, attr);
}
EXPORT_SYMBOL_GPL(rnicpi_query_mr);

/**
 * rnicpi_dereg_mr() - free a region; its memory is not touched afterwards
 * @mr: the region
 *
 * Return: 0, or -EBUSY while a window is bound to it.
 */
int rnicpi_dereg_mr(struct rnicpi_mr *mr)
{
	return rnicpi_object_destroy(&mr->object);
}
EXPORT_SYMBOL_GPL(rnicpi_dereg_mr);

/**
 * rnicpi_dma_lkey() - get the local key under which an address is a kernel address
 * @pd: the protection domain of the QP or SRQ that will use it
 *
 * The key works only in trusted contexts, and never as a remote key.
 *
 * Return: the key.
 */
u32 rnicpi_dma_lkey(const struct rnicpi_pd *pd)
{
	return rnicpi_ops(&pd->object)->dma_lkey;
}
EXPORT_SYMBOL_GPL(rnicpi_dma_lkey);
