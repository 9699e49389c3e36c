// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues. */
#include <stdlib.h>

#include "sanitizer.h"

struct rnicpi_cq *checked_create_cq(struct rnicpi_context *context,
				    const struct rnicpi_cq_init *init)
{
	struct rnicpi_cq_init exact = *init;
	struct rnicpi_cq *native;
	struct cq *cq;

	exact.flags |= RNICPI_CQ_EXACT;
	native = UNWATCHED(rnicpi_create_cq(context, &exact));
	if (!native)
		return NULL;
	cq = must_have(calloc(1, sizeof(*cq)));
	cq->native = native;
	object_of(native->cookie)->record = cq;
	enter();
	LIST_INSERT_HEAD(&all_cqs, cq, link);
	leave();
	return native;
}

int checked_resize_cq(struct rnicpi_cq *native, uint32_t entries)
{
	/* As in the kernel, it takes longer than a request does. */
	release_all();
	return UNWATCHED(rnicpi_resize_cq(native, entries));
}

int checked_destroy_cq(struct rnicpi_cq *native)
{
	struct cq *cq = RECORD(cq, native);
	struct place *place = here();
	int error;

	enter();
	if (!cq->qps)
		settle_events(native->cookie, &(struct rnicpi_async_event){ .cq = native }, place);
	LIST_REMOVE(cq, link);
	leave();
	error = UNWATCHED(rnicpi_destroy_cq(native));
	enter();
	if (error)
		LIST_INSERT_HEAD(&all_cqs, cq, link);
	else
		free(cq);
	leave();
	return error;
}

/* Whether receives complete is up to the peer, which the program may hold in check. */
void check_cq_room(const struct cq *cq, const struct request *request, uint32_t shared)
{
	uint32_t entries = cq->native->entries;

	if (cq->sends + cq->receives + shared > entries)
		report(FINDING(CQ_OVERRUN, cq->sends > entries ? ERROR : WARNING,
			       .request = request),
		       "A CQ of %u entries could overrun: %u signalled sends and %u receives are yet to be polled from it.",
		       entries, cq->sends, cq->receives + shared);
}

static void complete(struct rnicpi_wc *wc)
{
	if (wc->opcode & RNICPI_WC_RECV)
		complete_receive(wc);
	else
		complete_sends(object_of(wc->qp_cookie)->record, wc);
}

static __attribute__((flatten, noinline)) int take(struct rnicpi_cq *native, int max,
						   struct rnicpi_wc *wc)
{
	int count;

	enter();
	count = rnicpi_poll_cq(native, max, wc);
	for (int i = 0; i < count; i++)
		complete(&wc[i]);
	leave();
	return count;
}

int checked_poll_cq(struct rnicpi_cq *native, int max, struct rnicpi_wc *wc)
{
	if (max < 0 || !rnicpi_fast_cq_is_idle(&native->queue))
		return take(native, max, wc);
	note_empty_poll();
	return 0;
}

static void check_completion(const struct rnicpi_wc *wc, struct qp *qp, const char *end)
{
	bool failed = wc->status && wc->status != RNICPI_WC_WR_FLUSH_ERR;
	struct request *request;

	if (wc->opcode & RNICPI_WC_RECV)
		request = (struct request *)(uintptr_t)wc->wr_id;
	else
		request = failed ? find_send(qp, wc) : NULL;
	if (!request)
		return;
	request->reached = wc->status != RNICPI_WC_WR_FLUSH_ERR;
	if (request->srq) {
		request->taken_by = qp;
		qp->has_taken = true;
	}
	if (failed)
		report(FINDING(UNPOLLED_FAILURE, ERROR, .request = request, .qp = qp),
		       "The completion of %s, which failed with \"%s\", was not polled before %s.",
		       request_name(request), rnicpi_wc_status_str(wc->status), end);
}

/* The completions that wait, of one QP or of all, are about to be lost. */
void check_unpolled(struct cq *cq, const struct qp *only, const char *end)
{
	struct rnicpi_queue *queue = &cq->native->queue;
	uint32_t tail;

	rnicpi_fast_lock(queue);
	tail = __atomic_load_n(&queue->ring->tail, __ATOMIC_ACQUIRE); /* (A) */
	for (uint32_t i = queue->head; i != tail && tail - i <= queue->mask + 1; i++) {
		const struct rnicpi_wc *wc = rnicpi_fast_entry(queue, i);
		struct qp *qp = RECORD(qp, (const struct rnicpi_qp *)(uintptr_t)wc->qp_cookie);

		if (!only || qp == only)
			check_completion(wc, qp, end);
	}
	rnicpi_fast_unlock(queue);
}
