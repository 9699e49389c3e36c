// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The requests that change keys: binds, fast registrations and invalidations.
 *
 * They run under a QP's lock, where they cannot wait for another CPU's copy
 * through the old key. So each stops new copies, and is tried again on later
 * turns until the old ones have ended.
 */
#include "internal.h"

static const char *invalidate(struct rnicpi_soft_qp *qp, struct rnicpi_soft_key *key, u32 value,
			      bool remote, bool *done)
{
	if (key->tag != (u8)value)
		return "is not registered";
	if (key->kind != RNICPI_SOFT_FAST_REGION && key->kind != RNICPI_SOFT_WINDOW_2)
		return "cannot be invalidated: it is a plain region's or a type 1 window's";
	if (remote && key->valid && key->qp_id && key->qp_id != qp->id)
		return "is bound through another QP";

	*done = soft_key_revoke(key);
	if (*done && key->kind == RNICPI_SOFT_WINDOW_2)
		soft_unbind_window(key);
	return NULL;
}

/* Without @wqe, this is a peer's invalidation of @value. */
static struct rnicpi_soft_fault change_key(struct rnicpi_soft_qp *qp, u32 value,
					   const struct rnicpi_send_wqe *wqe, bool *done)
{
	struct rnicpi_soft_fault fault = soft_fault(value, "is not registered");
	struct rnicpi_soft_key *key = rnicpi_soft_find_key(qp, value);

	*done = true;
	if (!key)
		return fault;

	spin_lock(&key->lock);
	if (key->dead)
		fault.text = "is being freed";
	else if (key->pd != qp->base.pd)
		fault.text = "belongs to another PD";
	else if (wqe && wqe->opcode == RNICPI_WR_REG_MR)
		fault.text = soft_fast_register(key, wqe, done);
	else if (wqe && wqe->opcode == RNICPI_WR_BIND_MW)
		fault = soft_bind_window(qp, key, wqe, done);
	else
		fault.text = invalidate(qp, key, value, !wqe, done);
	spin_unlock(&key->lock);
	return fault;
}

static u32 key_to_change(const struct rnicpi_soft_send *send)
{
	switch (send->wqe.opcode) {
	case RNICPI_WR_READ:
		return send->sge[0].lkey;
	case RNICPI_WR_LOCAL_INV:
		return send->wqe.invalidate_rkey;
	default:
		return send->wqe.key.new_key;
	}
}

/**
 * rnicpi_soft_run_local() - carry out a request's change to a key
 * @qp: the QP
 * @send: a request in RNICPI_WRS_LOCAL; or a READ with RNICPI_SOFT_SEND_INVALIDATE_SINK,
 *	whose data has all arrived. Its status is set if it fails.
 *
 * Return: true if it is over, or false if it must be tried again on a later turn.
 */
bool rnicpi_soft_run_local(struct rnicpi_soft_qp *qp, struct rnicpi_soft_send *send)
{
	struct rnicpi_soft_fault fault;
	bool done;

	fault = change_key(qp, key_to_change(send), &send->wqe, &done);
	if (fault.text) {
		send->status = RNICPI_WC_MW_BIND_ERR;
		rnicpi_soft_explain(qp, "key %#x %s", fault.key, fault.text);
	}
	return done;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_run_local);

/**
 * rnicpi_soft_complete_recv_inv() - invalidate a key for the peer, then complete the receive
 * @engine: the engine
 * @qp: the QP, which has taken a receive
 * @wc: as for rnicpi_soft_complete_recv(), with invalidated_rkey set
 * @solicited: likewise
 *
 * If copies through the key are under way, the QP's recv_held is set until
 * they end. Meanwhile the transport must accept no further request.
 *
 * Return: why the key is refused, if it is. The receive is then still taken.
 */
struct rnicpi_soft_fault rnicpi_soft_complete_recv_inv(struct rnicpi_soft_engine *engine,
						       struct rnicpi_soft_qp *qp,
						       struct rnicpi_wc *wc, bool solicited)
{
	struct rnicpi_soft_fault fault;
	bool done;

	fault = change_key(qp, wc->invalidated_rkey, NULL, &done);
	if (fault.text)
		return fault;
	if (done) {
		rnicpi_soft_complete_recv(qp, wc, solicited);
	} else {
		qp->held = *wc;
		qp->held_solicited = solicited;
		qp->recv_held = true;
		rnicpi_soft_wake(engine, qp);
	}
	return fault;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_complete_recv_inv);

/* Try a held completion again. A key that has been freed or reused meanwhile is dead enough. */
void soft_settle_held_recv(struct rnicpi_soft_qp *qp)
{
	bool done;

	change_key(qp, qp->held.invalidated_rkey, NULL, &done);
	if (done) {
		qp->recv_held = false;
		rnicpi_soft_complete_recv(qp, &qp->held, qp->held_solicited);
	}
}
