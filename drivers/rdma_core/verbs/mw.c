// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Memory windows. Binding is a work request, and so the provider's job.
 */
#include "core.h"

/**
 * rnicpi_alloc_mw() - make a memory window, not yet bound
 * @pd: its protection domain
 * @type: its type
 *
 * Return: the window, or an ERR_PTR().
 */
struct rnicpi_mw *rnicpi_alloc_mw(struct rnicpi_pd *pd, enum rnicpi_mw_type type)
{
	struct rnicpi_context *context = pd->object.context;
	struct rnicpi_mw *mw;
	int err;

	if (type != RNICPI_MW_TYPE_1 && type != RNICPI_MW_TYPE_2)
		return ERR_PTR(rnicpi_refuse(context, -EINVAL, "there is no window type %u", type));
	mw = rnicpi_object_alloc(context, RNICPI_OBJECT_MW, sizeof(*mw), GFP_KERNEL);
	if (IS_ERR(mw))
		return mw;
	mw->pd = pd;
	mw->type = type;
	rnicpi_object_depend(&mw->object, &pd->object);
	err = context->device->ops->alloc_mw(mw);
	if (err) {
		rnicpi_object_free(&mw->object);
		return ERR_PTR(err);
	}
	return mw;
}
EXPORT_SYMBOL_GPL(rnicpi_alloc_mw);

/**
 * rnicpi_query_mw() - read what a window's key grants now
 * @mw: the window
 * @attr: filled in
 */
void rnicpi_query_mw(struct rnicpi_mw *mw, struct rnicpi_key_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	rnicpi_ops(&mw->object)->query_mw(mw, attr);
}
EXPORT_SYMBOL_GPL(rnicpi_query_mw);

/**
 * rnicpi_dealloc_mw() - free a window, bound or not
 * @mw: the window
 *
 * Return: 0.
 */
int rnicpi_dealloc_mw(struct rnicpi_mw *mw)
{
	return rnicpi_object_destroy(&mw->object);
}
EXPORT_SYMBOL_GPL(rnicpi_dealloc_mw);
