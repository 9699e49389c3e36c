// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a reliable responder sends: responses to READs and atomics in the order of
 * their requests, and after them a pending ACK or NAK. A responder that
 * has failed still sends these, or its peer would never learn why.
 */
#include "qp.h"

static void aim_read(struct sim_resource *resource, const struct sim_packet *request)
{
	resource->va = request->va;
	resource->rkey = request->rkey;
	resource->left = request->dma_length;
	resource->next_psn = request->psn;
	resource->opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
}

/* Accept a READ or an atomic, and its PSNs. */
struct sim_resource *sim_resource_add(struct sim_qp *qp, const struct sim_packet *request)
{
	u8 operation = request->opcode & SIM_OPERATION_MASK;
	struct sim_responder *resp = &qp->resp;
	struct sim_resource *resource = &qp->resources[resp->next_resource];

	aim_read(resource, request);
	/* An ATOMIC WRITE is answered as an empty READ is. */
	if (operation != IB_OPCODE_RDMA_READ_REQUEST)
		resource->left = 0;
	if (operation == IB_OPCODE_COMPARE_SWAP || operation == IB_OPCODE_FETCH_ADD)
		resource->opcode = IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;
	resource->request = operation;
	resource->first_psn = request->psn;
	resource->attempt = resp->label.attempt;
	resource->packets = psn_count(resource->left, qp->mtu_shift);

	resp->in_use |= BIT(resp->next_resource);
	resp->to_send |= BIT(resp->next_resource);
	resp->next_resource = (resp->next_resource + 1) % SIM_MAX_RD_ATOMIC;
	resp->expected = psn_add(resp->expected, resource->packets);
	/* The response acknowledges all before it. */
	resp->syndrome = 0;
	return resource;
}

/* A duplicate READ reads again, from where it asks. A duplicate atomic gets the saved result. */
void sim_resource_replay(struct sim_qp *qp, const struct sim_packet *request)
{
	u8 operation = request->opcode & SIM_OPERATION_MASK;
	bool is_read = operation == IB_OPCODE_RDMA_READ_REQUEST;
	u32 packets = is_read ? psn_count(request->dma_length, qp->mtu_shift) : 1;
	struct sim_responder *resp = &qp->resp;

	/* Newest first, since the PSNs of old resources come round again. */
	for (int age = 1; age <= SIM_MAX_RD_ATOMIC; age++) {
		int slot = (resp->next_resource + SIM_MAX_RD_ATOMIC - age) % SIM_MAX_RD_ATOMIC;
		struct sim_resource *resource = &qp->resources[slot];
		u32 skipped = (request->psn - resource->first_psn) & RNICPI_PSN_MASK;

		if (resource->request != operation ||
		    !rnicpi_range_within(skipped, packets, 0, resource->packets))
			continue;
		if (is_read && !(sim_attr(qp)->access & RNICPI_ACCESS_REMOTE_READ))
			return;
		if (is_read)
			aim_read(resource, request);
		else
			resource->next_psn = resource->first_psn;
		resource->attempt = resp->label.attempt;
		resp->to_send |= BIT(slot);
		return;
	}
}

/* The key was good when the READ came, and has been revoked since. */
static void fail_read(struct rnicpi_soft_engine *engine, struct sim_qp *qp, u32 psn,
		      struct rnicpi_soft_fault fault)
{
	if (qp->soft.base.state != RNICPI_QPS_ERR) {
		rnicpi_soft_explain(&qp->soft, "refused a request: rkey %#x %s", fault.key,
				    fault.text);
		rnicpi_soft_fail(engine, &qp->soft, RNICPI_QPS_ERR);
		rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_QP_ACCESS_ERR);
	}
	qp->resp.to_send = 0;
	sim_queue_ack(qp, SIM_NAK_ACCESS);
	qp->resp.nak_psn = psn;
}

/* Make one slice of the oldest response that is due. Returns false if its key is refused. */
static bool build_response(struct sim_delivery *delivery, struct sim_qp *qp)
{
	struct sim_packet *packet = &delivery->reply;
	struct sim_responder *resp = &qp->resp;
	int slot = (resp->next_resource + __ffs(ror16(resp->to_send, resp->next_resource))) %
		   SIM_MAX_RD_ATOMIC;
	struct sim_resource *resource = &qp->resources[slot];
	u32 length = min_t(u32, resource->left, RNICPI_SOFT_SLICE);
	struct rnicpi_soft_fault fault;

	if (length) {
		fault = rnicpi_soft_borrow_remote(&qp->soft, resource->rkey, resource->va, length,
						  RNICPI_ACCESS_REMOTE_READ, &delivery->reply_span);
		if (unlikely(fault.text)) {
			fail_read(delivery->engine, qp, resource->next_psn, fault);
			return false;
		}
	}
	sim_packet_set_payload(packet, &delivery->reply_span, length, qp->mtu_shift);
	packet->opcode = sim_opcode_part(resource->opcode, true, length == resource->left);
	packet->psn = resource->next_psn;
	packet->syndrome = SIM_ACK;
	packet->operand = resource->va;
	packet->label.attempt = resource->attempt;

	if (length == resource->left) {
		resp->to_send &= ~BIT(slot);
		resp->in_use &= ~BIT(slot);
	} else {
		resource->opcode = sim_opcode_part(resource->opcode, false, true);
		resource->next_psn = psn_add(resource->next_psn, packet->count);
		resource->va += length;
		resource->left -= length;
	}
	return true;
}

static void build_ack(struct sim_packet *packet, struct sim_qp *qp)
{
	struct sim_responder *resp = &qp->resp;
	u8 syndrome = resp->syndrome;

	if (syndrome == SIM_NAK_SEQUENCE)
		sim_count(qp->link, SIM_SEQ_NAKS_SENT, 1);
	else if ((syndrome & ~SIM_SYNDROME_CODE_MASK) == SIM_RNR_NAK)
		sim_count(qp->link, SIM_RNR_NAKS_SENT, 1);

	resp->syndrome = 0;
	packet->opcode = IB_OPCODE_RC_ACKNOWLEDGE;
	packet->psn = syndrome == SIM_ACK ? psn_add(resp->expected, -1) : resp->nak_psn;
	packet->syndrome = syndrome;
	packet->label.attempt = resp->label.attempt;
	sim_packet_set_payload(packet, NULL, 0, qp->mtu_shift);
}

/* Leave the next reply in the delivery. Returns false if none may go yet. */
static __always_inline bool build_reply(struct sim_delivery *delivery, struct sim_qp *qp)
{
	struct sim_packet *packet = &delivery->reply;

	if (!qp->resp.to_send || !build_response(delivery, qp)) {
		/* The ACK of a SEND with invalidate says that the key is dead. */
		if (!qp->resp.syndrome || qp->soft.recv_held)
			return false;
		build_ack(packet, qp);
	}
	packet->solicited = false;
	packet->ack_request = false;
	packet->msn = qp->resp.msn;
	sim_address(packet, qp, &sim_attr(qp)->av, sim_attr(qp)->dest_qpn);
	packet->label.stream = qp->resp.label.stream;
	packet->label.first_psn = qp->resp.label.first_psn;
	sim_trace_transmit(qp, packet);
	delivery->reply_link = qp->link;
	return true;
}

static bool one_reply_will_do(const struct sim_qp *qp)
{
	const struct sim_responder *resp = &qp->resp;

	return !resp->to_send || (!resp->syndrome && is_power_of_2(resp->to_send) &&
				  qp->resources[__ffs(resp->to_send)].left <= RNICPI_SOFT_SLICE);
}

/*
 * A request has left a reply pending. Another CPU may own the QP, so the reply
 * goes at once only if it can neither overtake one of that CPU's nor be overtaken.
 */
void sim_reply_soon(struct sim_delivery *delivery, struct sim_qp *qp, bool urgent)
{
	if (urgent && !qp->resp.replying && one_reply_will_do(qp) && sim_may_reply(qp))
		build_reply(delivery, qp);
	if (sim_reply_pending(qp)) {
		qp->reply_waits = true;
		rnicpi_soft_wake(delivery->engine, &qp->soft);
	}
}

noinline void sim_reply_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
	__must_hold(&qp->soft.lock)
{
	long turn_end = engine->budget - RNICPI_SOFT_SLICE;
	bool responds;

	do {
		struct sim_delivery *delivery = sim_delivery_begin(engine);

		responds = qp->resp.to_send;
		if (responds &&
		    (engine->budget <= turn_end || !rnicpi_soft_may_work(engine, &qp->soft)))
			return;
		if (!sim_may_reply(qp) || !build_reply(delivery, qp))
			return;
		qp->resp.replying = true;
		spin_unlock(&qp->soft.lock);
		sim_delivery_finish(delivery);
		spin_lock(&qp->soft.lock);
		qp->resp.replying = false;
	} while (responds);
}
