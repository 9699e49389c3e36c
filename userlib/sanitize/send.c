// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Send requests, from their post to their completion. */
#include <stdlib.h>

#include "sanitizer.h"

static struct request_list unproven = TAILQ_HEAD_INITIALIZER(unproven);

/* The ring is a power of two, and the queue is only as deep as was asked. */
enum rnicpi_refusal checked_put_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
				     uint32_t index, uint32_t state)
{
	if (state >= RNICPI_QPS_RTS &&
	    index - __atomic_load_n(&qp->sq.head, __ATOMIC_ACQUIRE) >= qp->cap.max_send_wr)
		return RNICPI_REFUSED_SEND_FULL;
	return rnicpi_fast_put_send(qp, wr, index, state);
}

static void track_send(struct request *request, const struct rnicpi_send_wqe *wqe)
{
	uint32_t length = wqe->count;

	if (request->opcode == RNICPI_WR_ATOMIC_WRITE)
		length = sizeof(uint64_t);
	else if (!(wqe->flags & RNICPI_SEND_INLINE))
		length = track_buffers(request, (const struct rnicpi_sge *)(wqe + 1), wqe->count,
				       request->qp->native->context);
	if (request_is(request, WRS_WRITE | WRS_RD_ATOMIC))
		track_target(request, add_piece(request), wqe->rdma.rkey, wqe->rdma.remote_addr,
			     length);
}

static struct request *add_send(struct qp *qp, uint32_t index, struct place *place)
{
	const struct rnicpi_send_wqe *wqe = rnicpi_fast_entry(&qp->native->sq, index);
	struct request *request =
		new_request(place, wqe->flags & RNICPI_SEND_INLINE ? 1 : wqe->count + 1);
	/* In ERR a QP takes any opcode, and then the operands are not written. */
	bool supported = rnicpi_fast_has_opcode(qp->native->opcodes, wqe->opcode);

	request->qp = qp;
	request->index = index;
	request->wr_id = wqe->wr_id;
	request->opcode = supported ? wqe->opcode : RNICPI_WR_LOCAL_INV;
	request->signalled = qp->signals_all || wqe->flags & RNICPI_SEND_SIGNALED;
	request->held = true;
	if (wqe->flags & RNICPI_SEND_FENCE || !qp->responses_due) {
		qp->fence = index;
		qp->reads_since_fence = 0;
	}
	TAILQ_INSERT_TAIL(&qp->sends, request, link);
	if (!request_is(request, RNICPI_WRS_LOCAL))
		track_send(request, wqe);

	if (request_is(request, WRS_RD_ATOMIC)) {
		qp->responses_due++;
		qp->reads_since_fence++;
		check_depth(qp, request);
	}
	if (request->signalled) {
		qp->signalled++;
		qp->send_cq->sends++;
		check_cq_room(qp->send_cq, request, 0);
	}
	return request;
}

/* In ERR every request makes a completion. */
static void check_signalling(const struct qp *qp, const struct request *last)
{
	const struct rnicpi_qp *native = qp->native;

	if (!qp->signalled && native->sq.tail - native->sq.head == native->cap.max_send_wr &&
	    qp_state(qp) == RNICPI_QPS_RTS)
		report(FINDING(NOTHING_SIGNALLED, ERROR, .request = last),
		       "All %u slots of the send queue hold unsignalled requests, so none will ever come free.",
		       native->cap.max_send_wr);
}

__attribute__((flatten)) int publish(struct rnicpi_qp *native, uint32_t tail)
{
	struct qp *qp = RECORD(qp, native);
	struct request *first = NULL, *last = NULL;
	struct place *place = here();
	int error = 0;

	enter();
	start_timer();
	for (; native->sq.tail != tail; native->sq.tail++) {
		last = add_send(qp, native->sq.tail, place);
		first = first ?: last;
	}
	if (last) {
		check_signalling(qp, last);
		error = hold(qp, first);
	}
	leave();
	rnicpi_fast_unlock(&native->sq);
	return error;
}

/* The adapter is about to get the request. */
void note_release(struct request *request)
{
	for_each_piece(piece, request) {
		confirm_memory(piece, false);
		check_piece(piece);
	}
	request->held = false;
	request->unproven = request->count && !request_is(request, WRS_RD_ATOMIC);
	if (request->unproven)
		TAILQ_INSERT_TAIL(&unproven, request, unproven_link);
}

static void end_send(struct request *request, uint32_t written)
{
	end_request(request, 0, written);
	if (request->unproven)
		TAILQ_REMOVE(&unproven, request, unproven_link);
	request->unproven = false;
}

/* Whatever comes from a peer may say that it has any message which has been sent. */
void note_reply(void)
{
	while (!TAILQ_EMPTY(&unproven))
		end_send(TAILQ_FIRST(&unproven), 0);
}

static void free_send(struct qp *qp, struct request *request, uint32_t written)
{
	end_send(request, written);
	if (request_is(request, WRS_RD_ATOMIC)) {
		qp->responses_due--;
		qp->reads_since_fence -= (int32_t)(request->index - qp->fence) >= 0;
	}
	qp->signalled -= request->signalled;
	qp->send_cq->sends -= request->signalled;
	TAILQ_REMOVE(&qp->sends, request, link);
	free(request);
}

/* Returns the request that a completion is for. */
struct request *find_send(struct qp *qp, const struct rnicpi_wc *wc)
{
	struct request *request;

	TAILQ_FOREACH(request, &qp->sends, link)
		if (request->index + 1 == wc->sq_head)
			break;
	return request;
}

/* The completion also ends the unsignalled requests before its own, which have succeeded. */
void complete_sends(struct qp *qp, const struct rnicpi_wc *wc)
{
	struct request *request, *next;

	for (request = TAILQ_FIRST(&qp->sends); request; request = next) {
		int32_t left = (int32_t)(wc->sq_head - request->index);
		bool failed = left == 1 && wc->status;

		if (left <= 0)
			break;
		next = TAILQ_NEXT(request, link);
		if (!failed && request_is(request, WRS_RD_ATOMIC))
			note_reply();
		free_send(qp, request, failed ? 0 : UINT32_MAX);
	}
}

/* The adapter has let go of them. A change since their release may have been for that end. */
void drop_sends(struct qp *qp)
{
	unhold(qp);
	for (struct request *request = TAILQ_FIRST(&qp->sends), *next; request; request = next) {
		next = TAILQ_NEXT(request, link);
		for_each_piece(piece, request)
			if (!piece->writes && !request->held)
				abandon_guard(piece);
		free_send(qp, request, 0);
	}
}
