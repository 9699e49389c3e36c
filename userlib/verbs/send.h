/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the two ways of sending share. They use the parts of librnicpi's inline
 * post, so that a request is converted straight into the ring.
 */
#ifndef BYPASS_SEND_H
#define BYPASS_SEND_H

#include "bypass.h"

SAME(RNICPI_WR_SEND_INV, IBV_WR_SEND_WITH_INV);
SAME(RNICPI_WR_ATOMIC_WRITE, IBV_WR_ATOMIC_WRITE);
SAME(RNICPI_SEND_FENCE, IBV_SEND_FENCE);
SAME(RNICPI_SEND_INLINE, IBV_SEND_INLINE);
SAME(offsetof(struct rnicpi_sge, lkey), offsetof(struct ibv_sge, lkey));
SAME(sizeof(struct rnicpi_sge), sizeof(struct ibv_sge));

static inline enum rnicpi_refusal put_send(const struct rnicpi_qp *qp,
					   const struct rnicpi_send_wr *wr, uint32_t index)
{
	return rnicpi_fast_put_send(qp, wr, index,
				    __atomic_load_n(&qp->sq.ring->state, __ATOMIC_RELAXED));
}

/* Another device's objects become none, and so are refused. */
static inline const struct rnicpi_ah *native_ah(const struct ibv_ah *ah)
{
	return ah && is_ours(ah->context) ? NATIVE(ah, ah) : NULL;
}

static inline void set_bind(struct rnicpi_send_wr *wr, const struct ibv_mw *mw, uint32_t rkey,
			    const struct ibv_mw_bind_info *info)
{
	wr->num_sge = 0;
	wr->bind.mw = mw && is_ours(mw->context) ? NATIVE(mw, mw) : NULL;
	wr->bind.mr = info->mr && is_ours(info->mr->context) ? NATIVE(mr, info->mr) : NULL;
	wr->bind.addr = info->addr;
	wr->bind.length = info->length;
	wr->bind.rkey = rkey;
	wr->bind.access = info->mw_access_flags & ~IBV_ACCESS_OPTIONAL_RANGE;
}

#endif /* BYPASS_SEND_H */
