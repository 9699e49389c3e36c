// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory regions and windows. */
#include "internal.h"

static int query_key(const struct rnicpi_pd *pd, unsigned long request, uint32_t handle,
		     struct rnicpi_key_attr *attr)
{
	struct rnicpi_cmd_query_key cmd = { .handle = handle };
	int error = rn_command(pd->context->fd, request, &cmd);

	if (!error)
		*attr = cmd.attr;
	return error;
}

/**
 * rnicpi_reg_mr() - pin memory, and make keys that reach it by its own addresses
 * @pd: the protection domain
 * @addr: the memory
 * @length: in bytes
 * @access: &enum rnicpi_access. Remote writes and atomics need local write too.
 *
 * Return: the region, or NULL with errno set: ENOMEM above RLIMIT_MEMLOCK,
 * EFAULT if the memory is unmapped, or is read-only and @access writes or binds.
 */
struct rnicpi_mr *rnicpi_reg_mr(struct rnicpi_pd *pd, void *addr, size_t length, uint32_t access)
{
	return rnicpi_reg_mr_iova(pd, addr, length, (uintptr_t)addr, access);
}

/**
 * rnicpi_reg_mr_iova() - pin memory, and make keys that reach it by other addresses
 * @pd: the protection domain
 * @addr: the memory
 * @length: in bytes
 * @iova: the address by which both keys reach the first byte
 * @access: &enum rnicpi_access; RNICPI_ACCESS_ZERO_BASED overrides @iova
 *
 * Return: as for rnicpi_reg_mr().
 */
struct rnicpi_mr *rnicpi_reg_mr_iova(struct rnicpi_pd *pd, void *addr, size_t length, uint64_t iova,
				     uint32_t access)
{
	struct rnicpi_mr *mr = rn_object_alloc(pd->context, RNICPI_OBJECT_MR, sizeof(*mr));
	struct rnicpi_cmd_reg_mr cmd = {
		.addr = (uintptr_t)addr,
		.length = length,
		.iova = iova,
		.pd = pd->handle,
		.access = access,
	};

	if (!rn_object_create(mr, RNICPI_IOC_REG_MR, &cmd.cmd, sizeof(cmd)))
		return NULL;
	mr->pd = pd;
	mr->addr = addr;
	mr->length = length;
	mr->iova = access & RNICPI_ACCESS_ZERO_BASED ? 0 : iova;
	mr->lkey = cmd.lkey;
	mr->rkey = cmd.rkey;
	mr->handle = cmd.handle;
	return mr;
}

/**
 * rnicpi_rereg_mr() - change a region, keeping its keys
 * @mr: the region
 * @mask: &enum rnicpi_rereg_mask; the arguments that it leaves out are ignored
 * @pd: with RNICPI_REREG_PD
 * @addr: with RNICPI_REREG_RANGE
 * @length: with RNICPI_REREG_RANGE
 * @iova: with RNICPI_REREG_RANGE
 * @access: with RNICPI_REREG_ACCESS
 *
 * Return: 0, or an errno with nothing changed: EBUSY while a window is bound.
 */
int rnicpi_rereg_mr(struct rnicpi_mr *mr, uint32_t mask, struct rnicpi_pd *pd, void *addr,
		    size_t length, uint64_t iova, uint32_t access)
{
	struct rnicpi_cmd_rereg_mr cmd = { .cmd.flags = mask, .mr = mr->handle };
	struct rnicpi_context *context = mr->pd->context;
	struct rnicpi_key_attr attr;
	int error;

	if (mask & RNICPI_REREG_PD) {
		if (!pd)
			return rn_refuse(EINVAL, "RNICPI_REREG_PD needs a PD");
		error = rn_check_context(context, pd->context, "PD");
		if (error)
			return error;
		cmd.pd = pd->handle;
	}
	if (mask & RNICPI_REREG_RANGE) {
		cmd.addr = (uintptr_t)addr;
		cmd.length = length;
		cmd.iova = iova;
	}
	if (mask & RNICPI_REREG_ACCESS)
		cmd.access = access;
	error = rn_command(context->fd, RNICPI_IOC_REREG_MR, &cmd);
	if (error)
		return error;

	if (mask & RNICPI_REREG_PD)
		mr->pd = pd;
	if (mask & RNICPI_REREG_RANGE) {
		mr->addr = addr;
		mr->length = length;
	}
	/* The base follows from the old and new rights as well as the range. */
	if (!rnicpi_query_mr(mr, &attr))
		mr->iova = attr.iova;
	return 0;
}

/**
 * rnicpi_alloc_mr() - make a region for fast registration
 * @pd: the protection domain
 * @max_pages: the most that it will map
 *
 * Its key grants nothing until rnicpi_map_mr() and then RNICPI_WR_REG_MR.
 *
 * Return: the region, or NULL with errno set.
 */
struct rnicpi_mr *rnicpi_alloc_mr(struct rnicpi_pd *pd, uint32_t max_pages)
{
	struct rnicpi_mr *mr = rn_object_alloc(pd->context, RNICPI_OBJECT_MR, sizeof(*mr));
	struct rnicpi_cmd_alloc_mr cmd = { .pd = pd->handle, .max_pages = max_pages };

	if (!rn_object_create(mr, RNICPI_IOC_ALLOC_MR, &cmd.cmd, sizeof(cmd)))
		return NULL;
	mr->pd = pd;
	mr->lkey = cmd.key;
	mr->rkey = cmd.key;
	mr->handle = cmd.handle;
	return mr;
}

/**
 * rnicpi_map_mr() - pin the memory for a region's next fast registration
 * @mr: from rnicpi_alloc_mr()
 * @addr: the memory
 * @length: in bytes
 * @access: RNICPI_ACCESS_LOCAL_WRITE if registrations may grant writes, or 0
 *
 * Return: 0, EBUSY while the region's key is valid, or another errno.
 */
int rnicpi_map_mr(struct rnicpi_mr *mr, void *addr, size_t length, uint32_t access)
{
	struct rnicpi_cmd_map_mr cmd = {
		.addr = (uintptr_t)addr,
		.length = length,
		.mr = mr->handle,
		.access = access,
	};
	int error = rn_command(mr->pd->context->fd, RNICPI_IOC_MAP_MR, &cmd);

	if (error)
		return error;
	mr->addr = addr;
	mr->length = length;
	return 0;
}

/**
 * rnicpi_query_mr() - read what a region's key grants now
 * @mr: the region
 * @attr: receives that
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_mr(struct rnicpi_mr *mr, struct rnicpi_key_attr *attr)
{
	return query_key(mr->pd, RNICPI_IOC_QUERY_MR, mr->handle, attr);
}

/**
 * rnicpi_check_mr() - ask whether this process still has a region's pages
 * @mr: the region
 * @addr: within its memory
 * @length: in bytes
 *
 * A region keeps the pages that it pinned, whatever is mapped at their address later.
 *
 * Return: 0, ESTALE if the range is now unmapped or has other pages, or EINVAL.
 */
int rnicpi_check_mr(struct rnicpi_mr *mr, const void *addr, uint32_t length)
{
	struct rnicpi_cmd_check_mr cmd = {
		.addr = (uintptr_t)addr,
		.length = length,
		.mr = mr->handle,
	};

	return rn_command(mr->pd->context->fd, RNICPI_IOC_CHECK_MR, &cmd);
}

/**
 * rnicpi_dereg_mr() - free a region; its memory is not touched afterwards
 * @mr: the region
 *
 * Return: 0, or EBUSY while a window is bound to it.
 */
int rnicpi_dereg_mr(struct rnicpi_mr *mr)
{
	return rn_object_destroy(mr, mr->handle);
}

/**
 * rnicpi_alloc_mw() - make a memory window, which RNICPI_WR_BIND_MW then binds
 * @pd: the protection domain
 * @type: &enum rnicpi_mw_type
 *
 * Return: the window, or NULL with errno set.
 */
struct rnicpi_mw *rnicpi_alloc_mw(struct rnicpi_pd *pd, uint32_t type)
{
	struct rnicpi_mw *mw = rn_object_alloc(pd->context, RNICPI_OBJECT_MW, sizeof(*mw));
	struct rnicpi_cmd_alloc_mw cmd = { .pd = pd->handle, .type = type };

	if (!rn_object_create(mw, RNICPI_IOC_ALLOC_MW, &cmd.cmd, sizeof(cmd)))
		return NULL;
	mw->pd = pd;
	mw->type = type;
	mw->rkey = cmd.rkey;
	mw->handle = cmd.handle;
	return mw;
}

/**
 * rnicpi_query_mw() - read what a window's key grants now
 * @mw: the window
 * @attr: receives that
 *
 * Return: 0 or an errno.
 */
int rnicpi_query_mw(struct rnicpi_mw *mw, struct rnicpi_key_attr *attr)
{
	return query_key(mw->pd, RNICPI_IOC_QUERY_MW, mw->handle, attr);
}

/**
 * rnicpi_dealloc_mw() - free a window, bound or not
 * @mw: the window
 *
 * Return: 0 or an errno.
 */
int rnicpi_dealloc_mw(struct rnicpi_mw *mw)
{
	return rn_object_destroy(mw, mw->handle);
}
