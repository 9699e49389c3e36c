// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Receives. In the ring, each has the address of its record for a wr_id. */
#include <stdlib.h>

#include "sanitizer.h"

/* The poison must be in place before the adapter can take the receive. */
static struct rnicpi_recv_wr track_receive(struct request *request, const struct rnicpi_recv_wr *wr,
					   const struct rnicpi_context *context)
{
	struct rnicpi_recv_wr copy = *wr;

	request->opcode = WR_RECEIVE;
	request->wr_id = wr->wr_id;
	track_buffers(request, wr->sg_list, wr->num_sge, context);
	copy.wr_id = (uintptr_t)request;
	return copy;
}

static void free_receive(struct request *request, uint32_t start, uint32_t end)
{
	struct qp *qp = request->qp;

	/* Many programs free their buffers first when they shut down, and only risk a message. */
	if (request->withdrawn && !request->reached)
		demote(request->place, request->withdrawn);
	end_request(request, start, end);
	if (qp) {
		qp->posted--;
		qp->recv_cq->receives--;
	} else {
		request->srq->posted--;
	}
	TAILQ_REMOVE(qp ? &qp->receives : &request->srq->receives, request, link);
	free(request);
}

/* As on an adapter, a receive keeps its slot until its completion is polled. */
int checked_post_recv(struct rnicpi_qp *native, const struct rnicpi_recv_wr *wr)
{
	struct qp *qp = RECORD(qp, native);
	struct place *place = here();
	struct request *request;
	struct rnicpi_recv_wr copy;
	int error;

	if (native->srq || wr->num_sge > native->rq.max_sge)
		return rnicpi_post_recv(native, wr, NULL);
	enter();
	if (qp->posted >= native->cap.max_recv_wr && qp_state(qp) != RNICPI_QPS_RESET) {
		leave();
		return rnicpi_slow_refuse(RNICPI_REFUSED_RECV_FULL);
	}
	request = new_request(place, wr->num_sge);
	request->qp = qp;
	TAILQ_INSERT_TAIL(&qp->receives, request, link);
	qp->posted++;
	qp->recv_cq->receives++;
	copy = track_receive(request, wr, native->context);
	error = rnicpi_post_recv(native, &copy, NULL);
	if (error)
		free_receive(request, 0, 0);
	else
		check_cq_room(qp->recv_cq, request, 0);
	leave();
	return error;
}

/* The ring tells how full it is, since a QP that goes can take a receive with it. */
int checked_post_srq_recv(struct rnicpi_srq *native, const struct rnicpi_recv_wr *wr)
{
	struct srq *srq = RECORD(srq, native);
	struct place *place = here();
	struct request *request;
	struct rnicpi_recv_wr copy;
	int error;

	if (wr->num_sge > native->queue.max_sge)
		return rnicpi_post_srq_recv(native, wr, NULL);
	enter();
	if (native->queue.tail - __atomic_load_n(&native->queue.ring->head, __ATOMIC_RELAXED) >=
	    native->max_wr) {
		leave();
		return rnicpi_slow_refuse(RNICPI_REFUSED_RECV_FULL);
	}
	request = new_request(place, wr->num_sge);
	request->srq = srq;
	TAILQ_INSERT_TAIL(&srq->receives, request, link);
	srq->posted++;
	copy = track_receive(request, wr, native->pd->context);
	error = rnicpi_post_srq_recv(native, &copy, NULL);
	if (error)
		free_receive(request, 0, 0);
	else if (srq->smallest_cq)
		check_cq_room(srq->smallest_cq, request, srq->posted);
	leave();
	return error;
}

/* A WRITE with immediate data does not use its receive's buffer, but may be aimed there. */
static bool was_written(struct request *request)
{
	if (!request->count)
		return false;
	confirm_memory(request->pieces, false);
	return starts_written(request->pieces);
}

/* Gives the completion the program's own wr_id. */
void complete_receive(struct rnicpi_wc *wc)
{
	struct request *request = (struct request *)(uintptr_t)wc->wr_id;
	const struct qp *qp = object_of(wc->qp_cookie)->record;
	bool has_data = !wc->status && (wc->opcode == RNICPI_WC_RECV || was_written(request));
	bool lacks_grh = qp->type == RNICPI_QP_UD && !(wc->flags & RNICPI_WC_GRH);

	wc->wr_id = request->wr_id;
	request->reached = wc->status != RNICPI_WC_WR_FLUSH_ERR;
	if (!wc->status)
		note_reply();
	free_receive(request, has_data && lacks_grh ? RNICPI_GRH_SIZE : 0,
		     has_data ? wc->byte_len : 0);
}

/* The adapter has let go of all of them, or of those that one QP has taken. */
void drop_receives(struct request_list *list, const struct qp *taken_by)
{
	for (struct request *request = TAILQ_FIRST(list), *next; request; request = next) {
		next = TAILQ_NEXT(request, link);
		if (!taken_by || request->taken_by == taken_by)
			free_receive(request, 0, 0);
	}
}
