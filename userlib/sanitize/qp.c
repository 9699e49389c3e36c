// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queue pairs. The lock is not held over a reset, which takes the send queue's, nor over
 * a destruction, which may wait for another thread to acknowledge an event.
 */
#include <stdlib.h>

#include "sanitizer.h"

static void attach(struct qp *qp, struct rnicpi_qp *native)
{
	qp->native = native;
	qp->qpn = native->qpn;
	qp->type = native->type;
	qp->device = &native->context->attr;
	qp->send_cq = RECORD(cq, native->send_cq);
	qp->recv_cq = RECORD(cq, native->recv_cq);
	qp->srq = native->srq ? RECORD(srq, native->srq) : NULL;
	TAILQ_INIT(&qp->sends);
	TAILQ_INIT(&qp->receives);
	object_of(native->cookie)->record = qp;
	LIST_INSERT_HEAD(&all_qps, qp, link);
	qp->send_cq->qps++;
	qp->recv_cq->qps++;
	if (!qp->srq)
		return;
	qp->srq->qps++;
	if (!qp->srq->smallest_cq ||
	    native->recv_cq->entries < qp->srq->smallest_cq->native->entries)
		qp->srq->smallest_cq = qp->recv_cq;
}

/* The sanitizer decides when a request goes, so the kernel is to add no delay. */
struct rnicpi_qp *checked_create_qp(struct rnicpi_pd *pd, const struct rnicpi_qp_init *init)
{
	struct rnicpi_qp_init prompt = *init;
	struct rnicpi_qp *native;
	struct qp *qp;

	prompt.flags |= RNICPI_QP_PROMPT;
	native = UNWATCHED(rnicpi_create_qp(pd, &prompt));
	if (!native)
		return NULL;
	native->cap.max_send_wr = init->cap.max_send_wr;
	native->cap.max_send_sge = init->cap.max_send_sge;
	native->cap.max_inline = init->cap.max_inline;
	if (!native->srq) {
		native->cap.max_recv_wr = init->cap.max_recv_wr;
		native->cap.max_recv_sge = init->cap.max_recv_sge;
	}
	native->sq.max_sge = native->cap.max_send_sge;
	native->rq.max_sge = native->cap.max_recv_sge;

	qp = must_have(calloc(1, sizeof(*qp)));
	qp->signals_all = init->flags & RNICPI_QP_SIGNAL_ALL;
	enter();
	attach(qp, native);
	leave();
	return native;
}

int checked_query_qp(struct rnicpi_qp *native, struct rnicpi_qp_info *info)
{
	int error = rnicpi_query_qp(native, info);

	if (!error)
		info->cap = native->cap;
	return error;
}

/* The requests that are held still go, as they do in the kernel before any command. */
static void begin_end(struct qp *qp, const char *end)
{
	confirm_requests(&qp->sends);
	confirm_requests(&qp->receives);
	check_unpolled(qp->send_cq, qp, end);
	if (qp->recv_cq != qp->send_cq)
		check_unpolled(qp->recv_cq, qp, end);
	release(qp);
	qp->ending = true;
}

static void drop_requests(struct qp *qp)
{
	drop_sends(qp);
	drop_receives(&qp->receives, NULL);
	if (qp->has_taken)
		drop_receives(&qp->srq->receives, qp);
	qp->has_taken = false;
}

static int enter_reset(struct qp *qp, const struct rnicpi_qp_attr *attr, uint32_t mask)
{
	int error;

	enter();
	begin_end(qp, "its QP was reset");
	leave();
	error = rnicpi_modify_qp(qp->native, attr, mask);
	enter();
	if (!error) {
		drop_requests(qp);
		qp->peer = NULL;
		qp->depths_known = false;
	}
	qp->ending = false;
	leave();
	return error;
}

int checked_modify_qp(struct rnicpi_qp *native, const struct rnicpi_qp_attr *attr, uint32_t mask)
{
	struct qp *qp = RECORD(qp, native);
	struct place *place;
	int error;

	if (mask & RNICPI_QP_STATE && attr->state == RNICPI_QPS_RESET)
		return enter_reset(qp, attr, mask);
	/* What was posted before a failure, or in SQE, is flushed and never sent. */
	enter();
	if (qp_state(qp) == RNICPI_QPS_SQE)
		release(qp);
	leave();
	error = rnicpi_modify_qp(native, attr, mask);
	if (error)
		return error;
	place = mask & RNICPI_QP_MAX_RD_ATOMIC ? here() : NULL;
	enter();
	if (mask & RNICPI_QP_AV)
		qp->peer = find_peer(&attr->av);
	if (mask & RNICPI_QP_RQ_PSN)
		qp->first_psn = attr->rq_psn & RNICPI_PSN_MASK;
	if (place)
		compare_depths(qp, place);
	/* What is held is flushed, as if the adapter had not got to it. */
	if (mask & RNICPI_QP_STATE && attr->state == RNICPI_QPS_ERR)
		release(qp);
	leave();
	return 0;
}

/* The adapter has let go of it. */
void forget_qp(struct qp *qp)
{
	drop_requests(qp);
	qp->send_cq->qps--;
	qp->recv_cq->qps--;
	if (qp->srq) {
		qp->srq->qps--;
		if (qp->srq->smallest_cq == qp->recv_cq && !qp->recv_cq->qps)
			qp->srq->smallest_cq = NULL;
	}
	LIST_REMOVE(qp, link);
	free(qp);
}

int checked_destroy_qp(struct rnicpi_qp *native)
{
	struct qp *qp = RECORD(qp, native);
	struct place *place = here();
	int error;

	enter();
	settle_events(native->cookie, &(struct rnicpi_async_event){ .qp = native }, place);
	begin_end(qp, "its QP was destroyed");
	leave();
	error = UNWATCHED(rnicpi_destroy_qp(native));
	enter();
	if (error)
		qp->ending = false;
	else
		forget_qp(qp);
	leave();
	return error;
}
