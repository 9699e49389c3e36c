// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include "bypass.h"

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct rnicpi_srq_init init = {
		.max_wr = attr->attr.max_wr,
		.max_sge = attr->attr.max_sge,
	};
	struct bypass_srq *srq;

	if (!is_ours(pd->context))
		return NEXT(ibv_create_srq)(pd, attr);
	srq = NEW(srq, pd->context, create_srq);
	if (!srq)
		return NULL;
	init.cookie = (uintptr_t)srq;
	srq->native = rnicpi_create_srq(NATIVE(pd, pd), &init);
	if (!srq->native)
		return abandon(srq);
	srq->ibv.context = pd->context;
	srq->ibv.srq_context = attr->srq_context;
	srq->ibv.pd = pd;
	srq->ibv.handle = srq->native->handle;
	attr->attr.max_wr = srq->native->max_wr;
	attr->attr.max_sge = srq->native->max_sge;
	return &srq->ibv;
}

/* Both or neither. A resize is checked against the armed limit, so that is lowered first. */
static int resize_and_arm(struct rnicpi_srq *native, uint32_t max_wr, uint32_t limit)
{
	struct rnicpi_srq_attr before;
	int error = limit > max_wr ? EINVAL : rnicpi_query_srq(native, &before);

	if (error)
		return error;
	rnicpi_arm_srq(native, limit < before.limit ? limit : before.limit);
	error = rnicpi_resize_srq(native, max_wr);
	rnicpi_arm_srq(native, error ? before.limit : limit);
	return error;
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	if (!is_ours(srq->context))
		return NEXT(ibv_modify_srq)(srq, attr, mask);
	if (fails(modify_srq))
		return errno;
	switch (mask) {
	case 0:
		return 0;
	case IBV_SRQ_LIMIT:
		return result(rnicpi_arm_srq(NATIVE(srq, srq), attr->srq_limit));
	case IBV_SRQ_MAX_WR:
		return result(rnicpi_resize_srq(NATIVE(srq, srq), attr->max_wr));
	case IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT:
		return result(resize_and_arm(NATIVE(srq, srq), attr->max_wr, attr->srq_limit));
	default:
		return result(EOPNOTSUPP);
	}
}

EXPORT int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct rnicpi_srq_attr native;
	int error;

	if (!is_ours(srq->context))
		return NEXT(ibv_query_srq)(srq, attr);
	error = fails(query_srq) ?: rnicpi_query_srq(NATIVE(srq, srq), &native);
	if (!error)
		*attr = (struct ibv_srq_attr){ native.max_wr, native.max_sge, native.limit };
	return result(error);
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	if (!is_ours(srq->context))
		return NEXT(ibv_destroy_srq)(srq);
	return finish(srq, fails(destroy_srq) ?: rnicpi_destroy_srq(NATIVE(srq, srq)));
}
