// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The requester: it starts requests in order, and turns them into packets.
 */
#include <rnicpi/net.h>

#include "qp.h"

#define QKEY_USE_OWN	BIT(31)

/* The operation of each request, if it fits in one packet. */
static const u8 operations[] = {
	[RNICPI_WR_WRITE] = IB_OPCODE_RDMA_WRITE_ONLY,
	[RNICPI_WR_WRITE_IMM] = IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE,
	[RNICPI_WR_SEND] = IB_OPCODE_SEND_ONLY,
	[RNICPI_WR_SEND_IMM] = IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE,
	[RNICPI_WR_SEND_INV] = IB_OPCODE_SEND_ONLY_WITH_INVALIDATE,
	[RNICPI_WR_READ] = IB_OPCODE_RDMA_READ_REQUEST,
	[RNICPI_WR_COMPARE_SWAP] = IB_OPCODE_COMPARE_SWAP,
	[RNICPI_WR_FETCH_ADD] = IB_OPCODE_FETCH_ADD,
	[RNICPI_WR_ATOMIC_WRITE] = IB_OPCODE_ATOMIC_WRITE,
};

static void check_datagram(struct sim_qp *qp, struct rnicpi_soft_send *send)
{
	const struct rnicpi_ah_attr *av = &send->wqe.ud.av;
	struct rnicpi_device *device = qp->soft.base.object.context->device;
	const char *fault = rnicpi_check_av(device, av);

	if (!fault && av->port != qp->link->number)
		fault = "is for another port";
	if (fault) {
		send->status = RNICPI_WC_LOC_QP_OP_ERR;
		rnicpi_soft_explain(&qp->soft, "a datagram's address %s", fault);
	} else if (send->length > (device->net_port ? READ_ONCE(device->net_port->mtu) :
						     1U << qp->link->mtu_shift)) {
		send->status = RNICPI_WC_LOC_LEN_ERR;
		rnicpi_soft_explain(&qp->soft, "a datagram of %u bytes is above the MTU",
				    send->length);
	}
}

/* Returns the request that the next packet belongs to, or NULL. */
static struct rnicpi_soft_send *current_send(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;
	struct rnicpi_soft_send *send;

	if (req->sending == req->started && qp->soft.base.state != RNICPI_QPS_RTS)
		return NULL;
	if (req->sending != qp->soft.sq.fetched)
		return rnicpi_soft_send_at(&qp->soft, req->sending);
	if (!rnicpi_soft_sends_wait(&qp->soft))
		return NULL;

	send = rnicpi_soft_fetch_send(engine, &qp->soft);
	if (send && !send->status && qp->service == IB_OPCODE_UD)
		check_datagram(qp, send);
	return send;
}

/*
 * A responder that waits for a key's last copies has what follows sent again.
 * That takes one retry, so a QP that has none must wait.
 */
static bool follows_invalidation(struct sim_qp *qp)
{
	return qp->req.started != qp->soft.sq.done &&
	       rnicpi_soft_send_at(&qp->soft, qp->req.started - 1)->wqe.opcode ==
		       RNICPI_WR_SEND_INV;
}

static bool window_is_open(const struct sim_qp *qp)
{
	u64 unacked = qp->req.next - qp->req.unacked;

	return likely(unacked < SIM_MIN_SEND_WINDOW) ||
	       unacked < qp->link->ops->send_window(qp->link, &sim_attr(qp)->av);
}

/* Returns what keeps the current request from its next step, or NULL. */
const char *sim_send_blocker(struct sim_qp *qp, const struct rnicpi_soft_send *send)
{
	const struct sim_requester *req = &qp->req;
	bool is_new = req->sending == req->started;
	/* One that has failed may have any opcode. */
	bool is_rd_atomic = !send->status && sim_send_is(send, SIM_WRS_RD_ATOMIC);
	/* A retry has waited for earlier READs and atomics already. */
	const char *blocker = rnicpi_soft_send_blocker(&qp->soft, send, req->sending,
						       is_new && is_rd_atomic,
						       is_new ? req->rd_atomic_pending : 0);

	if (blocker || unlikely(send->status))
		return blocker;
	if (unlikely(!sim_attr(qp)->retry_cnt) && is_new && follows_invalidation(qp))
		return "waiting for the ACK of a SEND with invalidate";
	if (!is_rd_atomic)
		return window_is_open(qp) || sim_send_is(send, RNICPI_WRS_LOCAL) ?
			       NULL : "waiting for an ACK";
	if (!is_new)
		return NULL;
	if (req->assigned - req->unacked + psn_count(send->length, qp->mtu_shift) > PSN_WINDOW)
		return "waiting for PSNs to come free";
	return NULL;
}

static void start_send(struct sim_qp *qp, struct rnicpi_soft_send *send)
{
	struct sim_requester *req = &qp->req;

	send->start = req->assigned;
	send->end = send->start + psn_count(send->length, qp->mtu_shift);
	req->assigned = send->end;
	req->started++;
	if (sim_send_is(send, SIM_WRS_RD_ATOMIC))
		req->rd_atomic_pending++;
}

/* A READ that is retried asks only for what has not arrived. */
static void build_read_or_atomic(struct sim_qp *qp, const struct rnicpi_soft_send *send, u32 offset,
				 struct sim_packet *packet)
{
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	bool adds = wqe->opcode == RNICPI_WR_FETCH_ADD;

	packet->opcode = qp->service | operations[wqe->opcode];
	packet->solicited = false;
	packet->va = wqe->rdma.remote_addr + offset;
	packet->rkey = wqe->rdma.rkey;
	packet->dma_length = send->length - offset;
	packet->operand = adds ? wqe->rdma.compare_add : wqe->rdma.swap;
	packet->compare = adds ? 0 : wqe->rdma.compare_add;
	sim_packet_set_payload(packet, NULL, 0, qp->mtu_shift);
}

/* Each transmission looks the keys up again. Returns false if one is refused. */
static bool build_data(struct sim_delivery *delivery, struct sim_qp *qp,
		       struct rnicpi_soft_send *send, u32 offset)
{
	u32 length = min_t(u32, send->length - offset, RNICPI_SOFT_SLICE);
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	struct sim_packet *packet = &delivery->packet;
	bool last = offset + length == send->length;
	struct rnicpi_soft_fault fault;

	fault = rnicpi_soft_gather(&qp->soft, send, offset, length, &delivery->buffer);
	if (unlikely(fault.text)) {
		send->status = RNICPI_WC_LOC_PROT_ERR;
		rnicpi_soft_explain(&qp->soft, "lkey %#x %s", fault.key, fault.text);
		return false;
	}
	sim_packet_set_payload(packet, delivery->buffer.spans, length, qp->mtu_shift);
	packet->opcode = sim_opcode_part(qp->service | operations[wqe->opcode], !offset, last);
	packet->solicited = last && wqe->flags & RNICPI_SEND_SOLICITED;
	packet->imm_data = wqe->imm_data;
	if (qp->service == IB_OPCODE_UD) {
		packet->qkey = wqe->ud.qkey & QKEY_USE_OWN ? sim_attr(qp)->qkey : wqe->ud.qkey;
	} else {
		packet->va = wqe->rdma.remote_addr;
		packet->rkey = wqe->rdma.rkey;
		packet->dma_length = send->length;
	}
	return true;
}

/* Send the next run of packets. The lock is dropped meanwhile. */
static noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.send_run")
void send_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp, struct rnicpi_soft_send *send)
	__must_hold(&qp->soft.lock)
{
	struct sim_delivery *delivery = sim_delivery_begin(engine);
	struct sim_packet *packet = &delivery->packet;
	struct sim_requester *req = &qp->req;
	struct sim_link *link = qp->link;
	u64 psn = req->next, end;
	u32 offset = (psn - send->start) << qp->mtu_shift;

	if (sim_send_is(send, SIM_WRS_RD_ATOMIC)) {
		build_read_or_atomic(qp, send, offset, packet);
		req->next = send->end;
	} else if (build_data(delivery, qp, send, offset)) {
		req->next += packet->count;
	} else {
		return;
	}
	packet->psn = psn & RNICPI_PSN_MASK;

	if (req->next == send->end)
		req->sending++;
	/* Small packets that others follow can share an ACK. */
	packet->ack_request = sim_qp_is_reliable(qp) &&
			      (req->sending == qp->soft.sq.tail || link->is_external ||
			       packet->payload.length == RNICPI_SOFT_SLICE);
	if (unlikely(psn < req->high))
		sim_count(qp->link, SIM_RETRANSMITS, packet->count);
	end = req->next;
	req->high = max(req->high, end);
	if (psn == req->unacked)
		sim_restart_timeout(qp);

	if (qp->service == IB_OPCODE_UD)
		sim_address(packet, qp, &send->wqe.ud.av, send->wqe.ud.qpn & RNICPI_QPN_MASK);
	else
		sim_address(packet, qp, &sim_attr(qp)->av, sim_attr(qp)->dest_qpn);
	if (unlikely(READ_ONCE(sim_chance_wires)))
		sim_label_request(qp, packet);
	sim_trace_transmit(qp, packet);
	spin_unlock(&qp->soft.lock);
	sim_link_transmit(delivery, link, packet);
	rnicpi_soft_return_buffer(&delivery->buffer);
	sim_delivery_finish(delivery);
	spin_lock(&qp->soft.lock);
	if (!sim_qp_is_reliable(qp) && !offset)
		qp->reason[0] = '\0';
	if (unlikely(delivery->reason[0]) && req->unacked < end)
		sim_keep_reason(qp, delivery, max(psn, req->unacked));

	/* Without ACKs, a request is over once its data has been consumed or copied. */
	if (!sim_qp_is_reliable(qp) && sim_qp_can_send(qp))
		sim_acknowledge(qp, end);
}

/* A change of keys is made once, and a retry passes over it. */
static noinline bool step_local(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
				struct rnicpi_soft_send *send)
{
	struct sim_requester *req = &qp->req;

	engine->budget -= RNICPI_SOFT_PACKET_COST;
	if (req->sending == req->started) {
		if (!rnicpi_soft_run_local(&qp->soft, send))
			return false;
		/* Its failure waits for earlier requests. */
		if (send->status)
			return true;
		req->started++;
		req->locals_done++;
	}
	req->sending++;
	sim_complete_locals(qp);
	return true;
}

/* Take one step of a request that is not blocked. Returns whether the turn may go on. */
static bool step(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
		 struct rnicpi_soft_send *send)
{
	struct sim_requester *req = &qp->req;

	if (unlikely(send->status)) {
		qp->reason[0] = '\0';
		sim_fail_send(engine, qp, send->status);
		return false;
	}
	if (unlikely(sim_send_is(send, RNICPI_WRS_LOCAL)))
		return step_local(engine, qp, send);

	if (req->sending == req->started)
		start_send(qp, send);
	send_run(engine, qp, send);
	return true;
}

static bool link_has_room(struct sim_qp *qp, const struct rnicpi_soft_send *send)
{
	u8 sl = qp->service == IB_OPCODE_UD ? send->wqe.ud.av.sl : sim_attr(qp)->av.sl;

	return sim_link_has_room(qp->link, sl, &qp->waiter);
}

static void end_turn(struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;

	/* The timer is left running when ACKs come, so that traffic seldom touches it. */
	if (req->timeout && req->unacked != req->high && !req->rnr_waiting)
		timer_reduce(&qp->ack_timer, req->deadline);

	if (unlikely(req->draining) && req->started == qp->soft.sq.done) {
		req->draining = false;
		if (sim_attr(qp)->notify_drained)
			rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_SQ_DRAINED);
	}
}

/* Returns whether there is more to send. If the QP is blocked, what lifts that wakes it. */
bool sim_requester_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	long turn_end = engine->budget - RNICPI_SOFT_SLICE;
	bool go_on = true, more = false;

	if (sim_qp_can_send(qp) && qp->req.unacked != qp->req.high) {
		if (unlikely(qp->req.sink_busy)) {
			sim_retry_sink(engine, qp);
			return true;
		}
		sim_check_timeout(engine, qp);
	}

	while (sim_qp_can_send(qp) && !qp->req.rnr_waiting) {
		struct rnicpi_soft_send *send = current_send(engine, qp);

		if (!send || sim_send_blocker(qp, send) || !link_has_room(qp, send))
			break;
		more = !go_on || engine->budget <= turn_end ||
		       !rnicpi_soft_may_work(engine, &qp->soft);
		if (more)
			break;
		go_on = step(engine, qp, send);
	}

	if (!sim_qp_can_send(qp))
		return more;
	end_turn(qp);
	/* A timer that fires during a turn gives the QP no other. */
	return more || unlikely(qp->req.sink_busy) ||
	       (unlikely(qp->req.rnr_waiting) && !hrtimer_is_queued(&qp->rnr_timer));
}
