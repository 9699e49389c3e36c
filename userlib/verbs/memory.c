// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection domains, regions and windows. */
#include <sys/resource.h>
#include <unistd.h>

#include "bypass.h"

/* These only allow or advise. */
#define HINTS (IBV_ACCESS_OPTIONAL_RANGE | IBV_ACCESS_HUGETLB)
/* Linux knows two flags for FLUSH above these, which the oldest headers lack. */
#define KNOWN_ACCESS (((IBV_ACCESS_HUGETLB << 3) - 1) | IBV_ACCESS_OPTIONAL_RANGE)
#define KNOWN_CHANGES \
	(IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS)

SAME(RNICPI_ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE);
SAME(RNICPI_ACCESS_ZERO_BASED, IBV_ACCESS_ZERO_BASED);
SAME(RNICPI_ACCESS_RELAXED_ORDERING, IBV_ACCESS_RELAXED_ORDERING);
SAME(RNICPI_REREG_RANGE, IBV_REREG_MR_CHANGE_TRANSLATION);
SAME(RNICPI_REREG_ACCESS, IBV_REREG_MR_CHANGE_ACCESS);
SAME(RNICPI_MW_TYPE_2, IBV_MW_TYPE_2);

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct bypass_pd *pd;

	if (!is_ours(context))
		return NEXT(ibv_alloc_pd)(context);
	pd = NEW(pd, context, alloc_pd);
	if (!pd)
		return NULL;
	pd->native = rnicpi_alloc_pd(native_context(context));
	if (!pd->native)
		return abandon(pd);
	pd->ibv = (struct ibv_pd){ .context = context, .handle = pd->native->handle };
	return &pd->ibv;
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	if (!is_ours(pd->context))
		return NEXT(ibv_dealloc_pd)(pd);
	return finish(pd, fails(dealloc_pd) ?: rnicpi_dealloc_pd(NATIVE(pd, pd)));
}

static uint32_t native_access(unsigned int access)
{
	return access & (HINTS_TAKEN | ~HINTS);
}

static void describe_mr(struct bypass_mr *mr, struct ibv_pd *pd)
{
	mr->ibv = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.addr = mr->native->addr,
		.length = mr->native->length,
		.handle = mr->native->handle,
		.lkey = mr->native->lkey,
		.rkey = mr->native->rkey,
	};
}

/* Linux tells a process that may lock no memory from one that has used its share. */
static int pinning_error(int error)
{
	struct rlimit limit;

	if (error == ENOMEM && !getrlimit(RLIMIT_MEMLOCK, &limit) && !limit.rlim_cur)
		error = EPERM;
	return error;
}

struct ibv_mr *reg_native_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     unsigned int access)
{
	struct bypass_mr *mr;

	/* An adapter translates whole pages. */
	if (((uintptr_t)addr ^ iova) % getpagesize() || access & ~KNOWN_ACCESS)
		return no_object(EINVAL);
	mr = NEW(mr, pd->context, reg_mr);
	if (!mr)
		return NULL;
	mr->native = rnicpi_reg_mr_iova(NATIVE(pd, pd), addr, length, iova, native_access(access));
	if (!mr->native) {
		errno = pinning_error(errno);
		return abandon(mr);
	}
	describe_mr(mr, pd);
	return &mr->ibv;
}

EXPORT struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	if (!is_ours(pd->context))
		return NEXT(ibv_reg_mr)(pd, addr, length, access);
	return reg_native_mr(pd, addr, length, (uintptr_t)addr, access);
}

EXPORT struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
					int access)
{
	if (!is_ours(pd->context))
		return NEXT(ibv_reg_mr_iova)(pd, addr, length, iova, access);
	return reg_native_mr(pd, addr, length, iova, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned int access)
{
	if (!is_ours(pd->context))
		return NEXT(ibv_reg_mr_iova2)(pd, addr, length, iova, access);
	return reg_native_mr(pd, addr, length, iova, access);
}

static bool is_sound_change(int flags, const void *addr, size_t length, int access)
{
	if (flags & ~KNOWN_CHANGES ||
	    (flags & IBV_REREG_MR_CHANGE_TRANSLATION && !(addr && length)))
		return false;
	return !(access & ~(flags & IBV_REREG_MR_CHANGE_ACCESS ? KNOWN_ACCESS : 0));
}

/* After any failure the region is as it was, which is what this code tells the caller. */
EXPORT int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			int access)
{
	int error = EINVAL;

	if (!is_ours(mr->context))
		return NEXT(ibv_rereg_mr)(mr, flags, pd, addr, length, access);
	if (!(flags & IBV_REREG_MR_CHANGE_PD))
		pd = mr->pd;
	if (pd && pd->context == mr->context && is_sound_change(flags, addr, length, access))
		error = fails(rereg_mr) ?:
			rnicpi_rereg_mr(NATIVE(mr, mr), flags, NATIVE(pd, pd), addr, length,
					(uintptr_t)addr, native_access(access));
	if (result(pinning_error(error)))
		return IBV_REREG_MR_ERR_INPUT;
	describe_mr((struct bypass_mr *)mr, pd);
	return 0;
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	if (!is_ours(mr->context))
		return NEXT(ibv_dereg_mr)(mr);
	return finish(mr, fails(dereg_mr) ?: rnicpi_dereg_mr(NATIVE(mr, mr)));
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct bypass_mw *mw = NEW(mw, pd->context, alloc_mw);

	if (!mw)
		return NULL;
	mw->native = rnicpi_alloc_mw(NATIVE(pd, pd), type);
	if (!mw->native)
		return abandon(mw);
	mw->ibv = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.rkey = mw->native->rkey,
		.handle = mw->native->handle,
		.type = type,
	};
	return &mw->ibv;
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad_wr, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw.mw = mw,
		.bind_mw.rkey = ibv_inc_rkey(mw->rkey),
		.bind_mw.bind_info = bind->bind_info,
	};
	int error = qp->context == mw->context ? bypass_post_send(qp, &wr, &bad_wr) :
						 result(EINVAL);

	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return finish(mw, fails(dealloc_mw) ?: rnicpi_dealloc_mw(NATIVE(mw, mw)));
}

void set_memory_ops(struct verbs_context *verbs)
{
	verbs->context.ops.alloc_mw = alloc_mw;
	verbs->context.ops.bind_mw = bind_mw;
	verbs->context.ops.dealloc_mw = dealloc_mw;
}
