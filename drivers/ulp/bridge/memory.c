// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Protection domains, regions and windows.
 */
#include "bridge.h"

/* These only allow or advise. */
#define HINTS (IB_ACCESS_OPTIONAL | IB_ACCESS_HUGETLB)

BRIDGE_SAME(RNICPI_ACCESS_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
BRIDGE_SAME(RNICPI_ACCESS_REMOTE_ATOMIC, IB_ACCESS_REMOTE_ATOMIC);
BRIDGE_SAME(RNICPI_ACCESS_ZERO_BASED, IB_ZERO_BASED);
BRIDGE_SAME(RNICPI_MW_TYPE_2, IB_MW_TYPE_2);

static int alloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	struct bridge_pd *pd = bridge_of(pd, ib);

	pd->native = rnicpi_alloc_pd(bridge_context(ib->device, udata));
	return PTR_ERR_OR_ZERO(pd->native);
}

static int dealloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	return rnicpi_dealloc_pd(bridge_of(pd, ib)->native);
}

/* Takes over @native, which may be an ERR_PTR(). */
static struct ib_mr *wrap_mr(struct rnicpi_mr *native)
{
	struct bridge_mr *mr;

	if (IS_ERR(native))
		return ERR_CAST(native);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr) {
		rnicpi_dereg_mr(native);
		return ERR_PTR(-ENOMEM);
	}
	mr->native = native;
	mr->ib.lkey = native->lkey;
	mr->ib.rkey = native->rkey;
	return &mr->ib;
}

/* No key gives a peer all of memory. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct bridge_mr *mr;

	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ib.lkey = rnicpi_dma_lkey(bridge_of(pd, pd)->native);
	return &mr->ib;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 compat_dma_handle(dmah) struct ib_udata *udata)
{
	if (compat_has_dma_handle(dmah))
		return ERR_PTR(-EOPNOTSUPP);
	if (!can_do_mlock())
		return ERR_PTR(-EPERM);
	return wrap_mr(rnicpi_reg_user_mr(bridge_of(pd, pd)->native, u64_to_user_ptr(start), length,
					  iova, access & ~HINTS));
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	return wrap_mr(rnicpi_alloc_mr(bridge_of(pd, pd)->native, max_pages));
}

static int map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int nents, unsigned int *offset)
{
	struct rnicpi_mr *native = bridge_of(mr, ib)->native;
	unsigned int skipped = offset ? *offset : 0;
	int mapped = rnicpi_map_mr_dma_sg(native, sg, max(nents, 0), offset, ib->page_size);

	if (mapped >= 0) {
		ib->iova = sg_dma_address(sg) + skipped;
		ib->length = native->attr.mem->length;
	}
	return mapped;
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct bridge_mr *mr = bridge_of(mr, ib);
	int err = mr->native ? rnicpi_dereg_mr(mr->native) : 0;

	if (!err)
		kfree(mr);
	return err;
}

static int alloc_mw(struct ib_mw *ib, struct ib_udata *udata)
{
	struct bridge_mw *mw = bridge_of(mw, ib);

	mw->native = rnicpi_alloc_mw(bridge_of(pd, ib->pd)->native, (enum rnicpi_mw_type)ib->type);
	if (IS_ERR(mw->native))
		return PTR_ERR(mw->native);
	ib->rkey = mw->native->rkey;
	return 0;
}

static int dealloc_mw(struct ib_mw *ib)
{
	return rnicpi_dealloc_mw(bridge_of(mw, ib)->native);
}

const struct ib_device_ops bridge_memory_ops = {
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
	.dereg_mr = dereg_mr,
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	INIT_RDMA_OBJ_SIZE(ib_mw, bridge_mw, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, bridge_pd, ib),
};
