// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Shared receive queues.
 */
#include "bridge.h"

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct bridge_srq *srq = bridge_of(srq, ib);
	int err = rnicpi_destroy_srq(srq->native);

	if (!err)
		bridge_ring_free(srq->user, &srq->rq.queue.ring);
	return err;
}

static int create_ring(struct bridge_srq *srq, struct ib_udata *udata)
{
	int err = bridge_rq_alloc(srq->user, &srq->rq, srq->native->max_wr, srq->native->max_sge);
	const struct rxe_create_srq_resp response = { .mi = bridge_ring_info(&srq->rq.queue.ring) };

	return err ?: bridge_respond(udata, &response, sizeof(response));
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	struct bridge_srq *srq = bridge_of(srq, ib);
	const struct rnicpi_srq_init init = {
		.cookie = (uintptr_t)ib,
		.max_wr = attr->attr.max_wr,
		.max_sge = attr->attr.max_sge,
		.source = udata ? &srq->rq.source : NULL,
	};
	int err;

	if (attr->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	srq->user = bridge_user(udata);
	bridge_rq_init(&srq->rq);
	mutex_init(&srq->modify_lock);
	srq->native = rnicpi_create_srq(bridge_of(pd, ib->pd)->native, &init);
	if (IS_ERR(srq->native))
		return PTR_ERR(srq->native);
	attr->attr.max_wr = srq->native->max_wr;
	attr->attr.max_sge = srq->native->max_sge;
	err = srq->user ? create_ring(srq, udata) : 0;
	if (err)
		destroy_srq(ib, udata);
	return err;
}

static int resize(struct bridge_srq *srq, u32 max_wr, struct ib_udata *udata)
{
	u32 before = srq->native->max_wr;
	int err = rnicpi_resize_srq(srq->native, max_wr);

	if (err || !srq->user)
		return err;
	err = bridge_rq_resize(srq->user, &srq->rq, srq->native->max_wr, max_wr, udata);
	/* With a source, that only sets a number. */
	if (err)
		rnicpi_resize_srq(srq->native, before);
	return err;
}

/* Both or neither. A resize is checked against the armed limit, so that is lifted first. */
static int resize_and_arm(struct bridge_srq *srq, u32 max_wr, u32 limit, struct ib_udata *udata)
{
	struct rnicpi_srq_attr before;
	int err;

	if (limit > max_wr)
		return -EINVAL;
	rnicpi_query_srq(srq->native, &before);
	rnicpi_arm_srq(srq->native, min(limit, before.limit));
	err = resize(srq, max_wr, udata);
	rnicpi_arm_srq(srq->native, err ? before.limit : limit);
	return err;
}

static int modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	struct bridge_srq *srq = bridge_of(srq, ib);
	int err = mask ? -EOPNOTSUPP : 0;

	mutex_lock(&srq->modify_lock);
	if (mask == IB_SRQ_LIMIT)
		err = rnicpi_arm_srq(srq->native, attr->srq_limit);
	else if (mask == IB_SRQ_MAX_WR)
		err = resize(srq, attr->max_wr, udata);
	else if (mask == (IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		err = resize_and_arm(srq, attr->max_wr, attr->srq_limit, udata);
	if (!err && mask & IB_SRQ_MAX_WR)
		attr->max_wr = srq->native->max_wr;
	mutex_unlock(&srq->modify_lock);
	return err;
}

static int query_srq(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	struct rnicpi_srq_attr native;

	rnicpi_query_srq(bridge_of(srq, ib)->native, &native);
	attr->max_wr = native.max_wr;
	attr->max_sge = native.max_sge;
	attr->srq_limit = native.limit;
	return 0;
}

const struct ib_device_ops bridge_srq_ops = {
	.create_srq = create_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,
	.destroy_srq = destroy_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, bridge_srq, ib),
};
