// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The keys of memory regions.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

#define FAST_ACCESS (RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE | RNICPI_ACCESS_ZERO_BASED)

static struct rnicpi_soft_mr *soft_mr(struct rnicpi_mr *base)
{
	return container_of(base, struct rnicpi_soft_mr, base);
}

static void mr_grant(struct rnicpi_soft_key *key, const struct rnicpi_mem *mem, u64 iova,
		     u32 access)
{
	key->iova = iova;
	key->length = mem->length;
	key->access = access;
	key->block_shift = mem->block_shift;
	key->start = rnicpi_mem_offset(mem);
	soft_key_publish(key);
}

static void mr_apply(struct rnicpi_soft_key *key, const struct rnicpi_mr_attr *attr)
{
	spin_lock_bh(&key->lock);
	key->pd = attr->pd;
	key->pages = attr->mem->pages;
	mr_grant(key, attr->mem, attr->iova, attr->access);
	spin_unlock_bh(&key->lock);
}

/* A consumer may map its next memory while the last is in use, so the key has its own list. */
static int alloc_page_list(struct rnicpi_soft_mr *mr)
{
	struct rnicpi_context *context = mr->base.object.context;
	size_t size = array_size(mr->base.max_pages, sizeof(*mr->key.pages));
	int err = rnicpi_charge(context, size);

	if (err)
		return err;
	mr->staged = mr->base.attr.mem;
	mr->key.pages = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (mr->key.pages)
		return 0;
	rnicpi_uncharge(context, size);
	return rnicpi_refuse(context, -ENOMEM, "no memory for the page list");
}

static void free_page_list(struct rnicpi_soft_mr *mr)
{
	if (!mr->base.max_pages)
		return;
	kvfree(mr->key.pages);
	rnicpi_uncharge(mr->base.object.context, mr->base.max_pages * sizeof(*mr->key.pages));
}

int rnicpi_soft_reg_mr(struct rnicpi_mr *base)
{
	struct rnicpi_soft_mr *mr = soft_mr(base);
	struct rnicpi_soft_key *key = &mr->key;
	int err = base->max_pages ? alloc_page_list(mr) : 0;

	if (err)
		return err;
	err = soft_key_add(key, base->attr.pd,
			   base->max_pages ? RNICPI_SOFT_FAST_REGION : RNICPI_SOFT_REGION);
	if (err) {
		free_page_list(mr);
		return err;
	}

	base->lkey = soft_key_value(key);
	base->rkey = base->lkey;
	if (!base->max_pages)
		mr_apply(key, &base->attr);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_reg_mr);

int rnicpi_soft_modify_mr(struct rnicpi_mr *base, const struct rnicpi_mr_attr *attr)
{
	struct rnicpi_soft_mr *mr = soft_mr(base);
	struct rnicpi_soft_key *key = &mr->key;
	bool busy;

	spin_lock_bh(&key->lock);
	busy = base->max_pages && key->valid;
	if (!busy) {
		mr->staged = attr->mem;
		soft_key_revoke(key);
	}
	spin_unlock_bh(&key->lock);
	if (busy)
		return rnicpi_refuse(base->object.context, -EBUSY,
				     "the region's key is valid; invalidate it first");

	soft_key_wait(key);
	if (!base->max_pages)
		mr_apply(key, attr);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_modify_mr);

/* Memory is borrowed only within an engine's run, which a grace period outlasts. */
void rnicpi_soft_move_mr(struct rnicpi_mr *base, struct rnicpi_mem *mem)
{
	/* A copy that finds the new list finds it filled in. */
	smp_store_release(&soft_mr(base)->key.pages, &mem->pages[0]);
	synchronize_rcu();
}
EXPORT_SYMBOL_GPL(rnicpi_soft_move_mr);

void rnicpi_soft_query_mr(struct rnicpi_mr *base, struct rnicpi_key_attr *attr)
{
	soft_key_query(&soft_mr(base)->key, attr);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_query_mr);

void rnicpi_soft_dereg_mr(struct rnicpi_mr *base)
{
	soft_key_remove(&soft_mr(base)->key);
	free_page_list(soft_mr(base));
}
EXPORT_SYMBOL_GPL(rnicpi_soft_dereg_mr);

/* Carry out RNICPI_WR_REG_MR, under the key's lock. Returns NULL, or why not. */
const char *soft_fast_register(struct rnicpi_soft_key *key, const struct rnicpi_send_wqe *wqe,
			       bool *done)
{
	u32 access = wqe->key.access;
	const struct rnicpi_mem *mem;
	u64 iova;

	if (key->kind != RNICPI_SOFT_FAST_REGION)
		return "is not for fast registration";
	mem = container_of(key, struct rnicpi_soft_mr, key)->staged;
	iova = access & RNICPI_ACCESS_ZERO_BASED ? 0 : wqe->key.addr;
	if (key->valid)
		return "is still valid, and must be invalidated first";
	if (!mem || !mem->length)
		return "has no memory mapped";
	if (access & ~FAST_ACCESS)
		return "cannot have those access flags";
	if (access & RNICPI_ACCESS_REMOTE_CHANGE && !(access & RNICPI_ACCESS_LOCAL_WRITE))
		return "needs local write to grant remote write or atomic";
	if (access & RNICPI_ACCESS_LOCAL_WRITE && !mem->writable)
		return "is mapped for reading only";
	if (mem->length > U64_MAX - iova)
		return "would have an iova range that overflows";

	*done = soft_key_revoke(key);
	if (*done) {
		memcpy(key->pages, mem->pages, mem->npages * sizeof(*key->pages));
		WRITE_ONCE(key->tag, (u8)wqe->key.new_key);
		mr_grant(key, mem, iova, access);
	}
	return NULL;
}
