// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Saying in words why a QP is stalled or has failed.
 */
#include "qp.h"

/* Keep the reason on the oldest packet, since the later ones fail because of it. */
void sim_keep_reason(struct sim_qp *qp, const struct sim_delivery *delivery, u64 psn)
{
	if (qp->reason[0] && (psn > qp->req.reason_psn || delivery->reason_is_weak))
		return;
	strscpy(qp->reason, delivery->reason, sizeof(qp->reason));
	qp->req.reason_psn = psn;
}

static const char *stall(struct sim_qp *qp)
{
	const struct sim_requester *req = &qp->req;
	struct rnicpi_soft_sq *sq = &qp->soft.sq;

	if (req->rnr_waiting || req->rnr_retries)
		return "waiting to send again";
	if (!list_empty(&qp->waiter.node))
		return "waiting for room on its link";
	if (qp->reason[0])
		return sim_qp_is_reliable(qp) ? "waiting for an answer" :
						"the last message was not delivered";
	if (qp->soft.base.state == RNICPI_QPS_SQD && !req->draining &&
	    READ_ONCE(sq->ring.shared->tail) != sq->done)
		return "requests wait because the QP is in SQD";
	/* With nothing in flight, nothing is going to lift the block. */
	if (req->started == sq->done && req->started != sq->fetched)
		return sim_send_blocker(qp, rnicpi_soft_send_at(&qp->soft, req->started));
	return NULL;
}

/* @reason holds the cause of a failure already. What the peer or the fabric said is added. */
void sim_qp_explain(struct sim_qp *qp, char reason[RNICPI_REASON_SIZE])
{
	size_t length;

	if (sim_qp_can_send(qp))
		strscpy(reason, stall(qp) ?: "", RNICPI_REASON_SIZE);
	length = strlen(reason);
	if (length && qp->reason[0])
		scnprintf(reason + length, RNICPI_REASON_SIZE - length, ": %s", qp->reason);
}
