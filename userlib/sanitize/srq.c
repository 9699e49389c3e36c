// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include <stdlib.h>

#include "sanitizer.h"

struct rnicpi_srq *checked_create_srq(struct rnicpi_pd *pd, const struct rnicpi_srq_init *init)
{
	struct rnicpi_srq *own = UNWATCHED(rnicpi_create_srq(pd, init));
	struct srq *srq;

	if (!own)
		return NULL;
	own->max_wr = init->max_wr;
	own->max_sge = init->max_sge;
	own->queue.max_sge = init->max_sge;
	srq = must_have(calloc(1, sizeof(*srq)));
	srq->own = own;
	TAILQ_INIT(&srq->receives);
	object_of(own->cookie)->record = srq;
	enter();
	LIST_INSERT_HEAD(&all_srqs, srq, link);
	leave();
	return own;
}

int checked_resize_srq(struct rnicpi_srq *own, uint32_t max_wr)
{
	uint32_t before = own->max_wr;
	int error;

	enter();
	error = rnicpi_resize_srq(own, max_wr);
	own->max_wr = error ? before : max_wr;
	leave();
	return error;
}

int checked_query_srq(struct rnicpi_srq *own, struct rnicpi_srq_attr *attr)
{
	int error = rnicpi_query_srq(own, attr);

	attr->max_wr = own->max_wr;
	attr->max_sge = own->max_sge;
	return error;
}

/* It is on no list, and the adapter has let go of it. */
void forget_srq(struct srq *srq)
{
	confirm_requests(&srq->receives);
	drop_receives(&srq->receives, NULL);
	free(srq);
}

int checked_destroy_srq(struct rnicpi_srq *own)
{
	struct srq *srq = RECORD(srq, own);
	struct place *place = here();
	int error;

	enter();
	if (!srq->qps)
		settle_events(own->cookie, &(struct rnicpi_async_event){ .srq = own }, place);
	LIST_REMOVE(srq, link);
	leave();
	error = UNWATCHED(rnicpi_destroy_srq(own));
	enter();
	if (error)
		LIST_INSERT_HEAD(&all_srqs, srq, link);
	else
		forget_srq(srq);
	leave();
	return error;
}
