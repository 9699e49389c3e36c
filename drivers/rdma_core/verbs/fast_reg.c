// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Regions for fast registration, and choosing their memory.
 */
#include <linux/log2.h>
#include <linux/scatterlist.h>
#include <linux/uio.h>

#include "core.h"

#define MIN_BLOCK_SIZE 512

/**
 * rnicpi_alloc_mr() - make a region for fast registration
 * @pd: its protection domain
 * @max_pages: the most that it will map
 *
 * Give it memory with rnicpi_map_mr_sg() in a trusted context, and otherwise
 * with rnicpi_map_user_mr(). Then post RNICPI_WR_REG_MR.
 *
 * Return: the region, or an ERR_PTR().
 */
struct rnicpi_mr *rnicpi_alloc_mr(struct rnicpi_pd *pd, u32 max_pages)
{
	struct rnicpi_context *context = pd->object.context;
	u32 limit = context->device->attr.max_fast_reg_pages;
	struct rnicpi_mr_attr attr = { .pd = pd };
	int err;

	if (!limit)
		err = rnicpi_refuse(context, -EOPNOTSUPP, "the device has no fast registration");
	else if (!max_pages)
		err = rnicpi_refuse(context, -EINVAL, "max_pages is 0");
	else
		err = rnicpi_check_limit(context, "max_pages", max_pages, limit);
	if (err)
		return ERR_PTR(err);

	if (context->trusted)
		attr.mem = rnicpi_mem_alloc(context, max_pages);
	return rnicpi_mr_create(&attr, max_pages);
}
EXPORT_SYMBOL_GPL(rnicpi_alloc_mr);

/**
 * rnicpi_map_user_mr() - pin the calling process's memory for the next fast registration
 * @mr: from rnicpi_alloc_mr(), in a context that is not trusted
 * @addr: the memory
 * @length: in bytes
 * @access: RNICPI_ACCESS_LOCAL_WRITE if registrations may grant writes, or 0
 *
 * Return: 0, -EBUSY while the region's key is valid, or an error of registration.
 */
int rnicpi_map_user_mr(struct rnicpi_mr *mr, void __user *addr, u64 length, u32 access)
{
	struct rnicpi_context *context = mr->object.context;
	struct rnicpi_mr_attr attr = mr->attr;
	int err;

	if (access & ~RNICPI_ACCESS_LOCAL_WRITE)
		return rnicpi_refuse(context, -EOPNOTSUPP, "a mapping takes only local write");
	if (!mr->max_pages || context->trusted)
		return rnicpi_refuse(context, -EINVAL,
				     "the region is not for fast registration of user memory");
	err = rnicpi_check_limit(context, "length", length,
				 mr->max_pages * PAGE_SIZE - offset_in_page(addr));
	if (err)
		return err;
	attr.mem = rnicpi_mem_pin(context, addr, length, access);
	return rnicpi_mr_modify(mr, &attr);
}
EXPORT_SYMBOL_GPL(rnicpi_map_user_mr);

/* Add a piece, if it joins the rest without a gap. Returns the bytes added. */
static unsigned int mem_append(struct rnicpi_mem *mem, u32 max_blocks, void *addr,
			       unsigned int length)
{
	unsigned int block_size = BIT(mem->block_shift);
	unsigned int filled = (mem->addr + mem->length) & (block_size - 1);
	unsigned int added = 0;

	if (!mem->npages)
		mem->addr = (unsigned long)addr;
	else if (filled ? addr != mem->blocks[mem->npages - 1] + filled :
			  !IS_ALIGNED((unsigned long)addr, block_size))
		return 0;

	while (added < length) {
		unsigned int offset = (unsigned long)(addr + added) & (block_size - 1);

		if (!offset || !mem->npages) {
			if (mem->npages == max_blocks)
				break;
			mem->blocks[mem->npages++] = addr + added - offset;
		}
		added += min(length - added, block_size - offset);
	}
	mem->length += added;
	return added;
}

static struct kvec by_page(struct scatterlist *sg)
{
	return (struct kvec){ sg_virt(sg), sg->length };
}

static struct kvec by_dma_address(struct scatterlist *sg)
{
	return (struct kvec){ (void *)(uintptr_t)sg_dma_address(sg), sg_dma_len(sg) };
}

static int map_list(struct rnicpi_mr *mr, struct scatterlist *sgl, unsigned int nents,
		    unsigned int *offset, unsigned int block_size,
		    struct kvec (*entry_of)(struct scatterlist *sg))
{
	struct rnicpi_context *context = mr->object.context;
	unsigned int used = offset ? *offset : 0;
	struct rnicpi_mem *mem = mr->attr.mem;
	struct scatterlist *sg;
	unsigned int i;

	if (!mr->max_pages || !context->trusted)
		return rnicpi_refuse(context, -EINVAL,
				     "the region is not for fast registration of kernel memory");
	if (!nents || used > entry_of(sgl).iov_len)
		return rnicpi_refuse(context, -EINVAL, "the list is empty, or the offset too big");
	if (!is_power_of_2(block_size) || block_size < MIN_BLOCK_SIZE)
		return rnicpi_refuse(context, -EINVAL, "a block cannot be of %u bytes", block_size);

	mem->block_shift = ilog2(block_size);
	mem->addr = 0;
	mem->length = 0;
	mem->npages = 0;
	mem->writable = true;
	for_each_sg(sgl, sg, nents, i) {
		struct kvec entry = entry_of(sg);

		used += mem_append(mem, mr->max_pages, entry.iov_base + used, entry.iov_len - used);
		if (used < entry.iov_len)
			break;
		used = 0;
	}
	if (offset)
		*offset = used;
	return i;
}

/**
 * rnicpi_map_mr_sg() - choose the kernel memory for the next fast registration
 * @mr: from rnicpi_alloc_mr(), in a trusted context, with no RNICPI_WR_REG_MR
 *	outstanding. A registration that is still valid is not affected.
 * @sgl: the memory, which must stay until the key is invalidated
 * @nents: entries in @sgl
 * @offset: NULL, or in: bytes to skip in the first entry; out: bytes used of
 *	the first entry that was not mapped whole
 * @block_size: what counts as a page, whatever the kernel's: a power of two, from 512
 *
 * Mapping stops at a gap inside a block, or when the region is full.
 * @mr->attr.mem->length then says how much was mapped.
 *
 * Return: how many entries were mapped to their end, or -EINVAL.
 */
int rnicpi_map_mr_sg(struct rnicpi_mr *mr, struct scatterlist *sgl, unsigned int nents,
		     unsigned int *offset, unsigned int block_size)
{
	return map_list(mr, sgl, nents, offset, block_size, by_page);
}
EXPORT_SYMBOL_GPL(rnicpi_map_mr_sg);

/**
 * rnicpi_map_mr_dma_sg() - as rnicpi_map_mr_sg(), but by the list's DMA fields alone
 * @mr: the region
 * @sgl: its DMA addresses are kernel addresses, as under rnicpi_dma_lkey()
 * @nents: mapped entries in @sgl
 * @offset: as there
 * @block_size: as there
 *
 * Return: how many entries were mapped to their end, or -EINVAL.
 */
int rnicpi_map_mr_dma_sg(struct rnicpi_mr *mr, struct scatterlist *sgl, unsigned int nents,
			 unsigned int *offset, unsigned int block_size)
{
	return map_list(mr, sgl, nents, offset, block_size, by_dma_address);
}
EXPORT_SYMBOL_GPL(rnicpi_map_mr_dma_sg);
