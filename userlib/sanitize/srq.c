// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include <stdlib.h>

#include "sanitizer.h"

struct rnicpi_srq *checked_create_srq(struct rnicpi_pd *pd, const struct rnicpi_srq_init *init)
{
	struct rnicpi_srq *native = UNWATCHED(rnicpi_create_srq(pd, init));
	struct srq *srq;

	if (!native)
		return NULL;
	native->max_wr = init->max_wr;
	native->max_sge = init->max_sge;
	native->queue.max_sge = init->max_sge;
	srq = must_have(calloc(1, sizeof(*srq)));
	srq->native = native;
	TAILQ_INIT(&srq->receives);
	object_of(native->cookie)->record = srq;
	enter();
	LIST_INSERT_HEAD(&all_srqs, srq, link);
	leave();
	return native;
}

int checked_resize_srq(struct rnicpi_srq *native, uint32_t max_wr)
{
	uint32_t before = native->max_wr;
	int error;

	enter();
	error = rnicpi_resize_srq(native, max_wr);
	native->max_wr = error ? before : max_wr;
	leave();
	return error;
}

int checked_query_srq(struct rnicpi_srq *native, struct rnicpi_srq_attr *attr)
{
	int error = rnicpi_query_srq(native, attr);

	attr->max_wr = native->max_wr;
	attr->max_sge = native->max_sge;
	return error;
}

/* It is on no list, and the adapter has let go of it. */
void forget_srq(struct srq *srq)
{
	confirm_requests(&srq->receives);
	drop_receives(&srq->receives, NULL);
	free(srq);
}

int checked_destroy_srq(struct rnicpi_srq *native)
{
	struct srq *srq = RECORD(srq, native);
	struct place *place = here();
	int error;

	enter();
	if (!srq->qps)
		settle_events(native->cookie, &(struct rnicpi_async_event){ .srq = native }, place);
	LIST_REMOVE(srq, link);
	leave();
	error = UNWATCHED(rnicpi_destroy_srq(native));
	enter();
	if (error)
		LIST_INSERT_HEAD(&all_srqs, srq, link);
	else
		forget_srq(srq);
	leave();
	return error;
}
