// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The keys of memory windows. A bound window keeps its region from being
 * changed or freed, and so can point straight at the region's pages.
 */
#include "internal.h"

#define WINDOW_ACCESS (RNICPI_ACCESS_REMOTE | RNICPI_ACCESS_ZERO_BASED)

static struct rnicpi_soft_mw *soft_mw(struct rnicpi_mw *base)
{
	return container_of(base, struct rnicpi_soft_mw, base);
}

int rnicpi_soft_alloc_mw(struct rnicpi_mw *base)
{
	struct rnicpi_soft_key *key = &soft_mw(base)->key;
	int err;

	err = soft_key_add(key, base->pd,
			   base->type == RNICPI_MW_TYPE_1 ? RNICPI_SOFT_WINDOW_1 :
							    RNICPI_SOFT_WINDOW_2);
	base->rkey = soft_key_value(key);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_alloc_mw);

void rnicpi_soft_query_mw(struct rnicpi_mw *base, struct rnicpi_key_attr *attr)
{
	soft_key_query(&soft_mw(base)->key, attr);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_query_mw);

/* Let the region go. The key is revoked, and its copies have ended. */
void soft_unbind_window(struct rnicpi_soft_key *key)
{
	struct rnicpi_soft_mw *mw = container_of(key, struct rnicpi_soft_mw, key);

	if (mw->region)
		rnicpi_object_unuse(&mw->region->object);
	mw->region = NULL;
}

void rnicpi_soft_dealloc_mw(struct rnicpi_mw *base)
{
	struct rnicpi_soft_key *key = &soft_mw(base)->key;

	soft_key_remove(key);
	soft_unbind_window(key);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_dealloc_mw);

static const char *bind_check(const struct rnicpi_soft_key *key, const struct rnicpi_send_wqe *wqe)
{
	if (key->kind < RNICPI_SOFT_WINDOW_1)
		return "is not a window's";
	/* Local write means nothing for a window, but adapters take it and programs pass it. */
	if (wqe->key.access & ~(WINDOW_ACCESS | RNICPI_ACCESS_LOCAL_WRITE))
		return "can grant only remote rights";
	if (key->kind == RNICPI_SOFT_WINDOW_1 && wqe->key.access & RNICPI_ACCESS_ZERO_BASED)
		return "is of type 1, and cannot be zero-based";
	if (key->kind == RNICPI_SOFT_WINDOW_1)
		return NULL;
	if (key->valid)
		return "is of type 2 and still bound";
	if (!wqe->key.length)
		return "is of type 2, and cannot be bound to nothing";
	return NULL;
}

/* Make the window's region one in use, and find its part of the pages. */
static const char *bind_region(struct rnicpi_soft_qp *qp, const struct rnicpi_send_wqe *wqe,
			       struct rnicpi_soft_span *span, struct rnicpi_mr **region)
{
	u32 needed = RNICPI_ACCESS_MW_BIND;
	const char *fault;

	if (wqe->key.access & RNICPI_ACCESS_REMOTE_CHANGE)
		needed |= RNICPI_ACCESS_LOCAL_WRITE;
	/* Only a plain region can have the right to bind. */
	fault = rnicpi_soft_borrow(qp, qp->base.pd, wqe->key.mr_lkey, wqe->key.addr,
				   wqe->key.length, needed, span);
	if (fault)
		return fault;
	*region = &container_of(span->key, struct rnicpi_soft_mr, key)->base;
	if (!rnicpi_object_use(&(*region)->object))
		fault = "is being changed or freed";
	rnicpi_soft_return_span(span);
	return fault;
}

/* Carry out RNICPI_WR_BIND_MW, under the key's lock. */
struct rnicpi_soft_fault soft_bind_window(struct rnicpi_soft_qp *qp, struct rnicpi_soft_key *key,
					  const struct rnicpi_send_wqe *wqe, bool *done)
{
	const char *fault = bind_check(key, wqe);
	struct rnicpi_mr *region = NULL;
	struct rnicpi_soft_span span;

	if (fault)
		return soft_fault(wqe->key.new_key, fault);
	fault = wqe->key.length ? bind_region(qp, wqe, &span, &region) : NULL;
	if (fault)
		return soft_fault(wqe->key.mr_lkey, fault);

	*done = soft_key_revoke(key);
	if (*done) {
		soft_unbind_window(key);
		WRITE_ONCE(key->tag, (u8)wqe->key.new_key);
	}
	if (*done && region) {
		container_of(key, struct rnicpi_soft_mw, key)->region = region;
		key->access = wqe->key.access & WINDOW_ACCESS;
		key->iova = key->access & RNICPI_ACCESS_ZERO_BASED ? 0 : wqe->key.addr;
		key->length = wqe->key.length;
		key->pages = span.pages;
		key->block_shift = span.block_shift;
		key->start = span.start;
		key->qp_id = key->kind == RNICPI_SOFT_WINDOW_2 ? qp->id : 0;
		soft_key_publish(key);
	} else if (region) {
		rnicpi_object_unuse(&region->object);
	}
	return soft_fault(0, NULL);
}
