// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a reliable responder sends: answers to READs and atomics in the order of
 * their requests, and after them the ACK or NAK that it owes. A responder that
 * has failed still sends these, or its peer would never learn why.
 */
#include "qp.h"

static void aim_read(struct sim_answer *answer, const struct sim_packet *request)
{
	answer->va = request->va;
	answer->rkey = request->rkey;
	answer->left = request->dma_length;
	answer->next_psn = request->psn;
	answer->opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
}

/* Accept a READ or an atomic, and its PSNs. */
struct sim_answer *sim_answer_add(struct sim_qp *qp, const struct sim_packet *request)
{
	u8 operation = request->opcode & SIM_OPERATION_MASK;
	struct sim_responder *resp = &qp->resp;
	struct sim_answer *answer = &resp->answers[resp->next_answer];

	aim_read(answer, request);
	/* An ATOMIC WRITE is answered as an empty READ is. */
	if (operation != IB_OPCODE_RDMA_READ_REQUEST)
		answer->left = 0;
	if (operation == IB_OPCODE_COMPARE_SWAP || operation == IB_OPCODE_FETCH_ADD)
		answer->opcode = IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;
	answer->request = operation;
	answer->first_psn = request->psn;
	answer->attempt = resp->label.attempt;
	answer->packets = psn_count(answer->left, qp->mtu_shift);

	resp->unanswered |= BIT(resp->next_answer);
	resp->to_send |= BIT(resp->next_answer);
	resp->next_answer = (resp->next_answer + 1) % SIM_MAX_RD_ATOMIC;
	resp->expected = psn_add(resp->expected, answer->packets);
	/* The answer acknowledges all before it. */
	resp->syndrome = 0;
	return answer;
}

/* A duplicate READ reads again, from where it asks. A duplicate atomic gets the saved result. */
void sim_answer_again(struct sim_qp *qp, const struct sim_packet *request)
{
	u8 operation = request->opcode & SIM_OPERATION_MASK;
	bool is_read = operation == IB_OPCODE_RDMA_READ_REQUEST;
	u32 packets = is_read ? psn_count(request->dma_length, qp->mtu_shift) : 1;
	struct sim_responder *resp = &qp->resp;

	/* Newest first, since the PSNs of old answers come round again. */
	for (int age = 1; age <= SIM_MAX_RD_ATOMIC; age++) {
		int slot = (resp->next_answer + SIM_MAX_RD_ATOMIC - age) % SIM_MAX_RD_ATOMIC;
		struct sim_answer *answer = &resp->answers[slot];
		u32 skipped = (request->psn - answer->first_psn) & PSN_MASK;

		if (answer->request != operation ||
		    !rnicpi_range_within(skipped, packets, 0, answer->packets))
			continue;
		if (is_read && !(sim_attr(qp)->access & RNICPI_ACCESS_REMOTE_READ))
			return;
		if (is_read)
			aim_read(answer, request);
		else
			answer->next_psn = answer->first_psn;
		answer->attempt = resp->label.attempt;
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
	sim_owe(qp, SIM_NAK_ACCESS);
	qp->resp.nak_psn = psn;
}

/* Make one slice of the oldest answer that is due. Returns false if its key is refused. */
static bool build_answer(struct sim_pass *pass, struct sim_qp *qp)
{
	struct sim_packet *packet = &pass->reply;
	struct sim_responder *resp = &qp->resp;
	int slot = (resp->next_answer + __ffs(ror16(resp->to_send, resp->next_answer))) %
		   SIM_MAX_RD_ATOMIC;
	struct sim_answer *answer = &resp->answers[slot];
	u32 length = min_t(u32, answer->left, RNICPI_SOFT_SLICE);
	struct rnicpi_soft_fault fault;

	if (length) {
		fault = rnicpi_soft_borrow_remote(&qp->soft, answer->rkey, answer->va, length,
						  RNICPI_ACCESS_REMOTE_READ, &pass->reply_span);
		if (unlikely(fault.text)) {
			fail_read(pass->engine, qp, answer->next_psn, fault);
			return false;
		}
	}
	sim_packet_set_payload(packet, &pass->reply_span, length, qp->mtu_shift);
	packet->opcode = sim_opcode_part(answer->opcode, true, length == answer->left);
	packet->psn = answer->next_psn;
	packet->syndrome = SIM_ACK;
	packet->operand = answer->va;
	packet->label.attempt = answer->attempt;

	if (length == answer->left) {
		resp->to_send &= ~BIT(slot);
		resp->unanswered &= ~BIT(slot);
	} else {
		answer->opcode = sim_opcode_part(answer->opcode, false, true);
		answer->next_psn = psn_add(answer->next_psn, packet->count);
		answer->va += length;
		answer->left -= length;
	}
	return true;
}

static void build_ack(struct sim_packet *packet, struct sim_qp *qp)
{
	struct sim_responder *resp = &qp->resp;
	u8 syndrome = resp->syndrome;

	if (syndrome == SIM_NAK_SEQUENCE)
		sim_count(qp->port, SIM_SEQ_NAKS_SENT, 1);
	else if ((syndrome & ~SIM_SYNDROME_CODE_MASK) == SIM_RNR_NAK)
		sim_count(qp->port, SIM_RNR_NAKS_SENT, 1);

	resp->syndrome = 0;
	packet->opcode = IB_OPCODE_RC_ACKNOWLEDGE;
	packet->psn = syndrome == SIM_ACK ? psn_add(resp->expected, -1) : resp->nak_psn;
	packet->syndrome = syndrome;
	packet->label.attempt = resp->label.attempt;
	sim_packet_set_payload(packet, NULL, 0, qp->mtu_shift);
}

/* Leave the next reply in the pass. Returns false if none may go yet. */
static __always_inline bool build_reply(struct sim_pass *pass, struct sim_qp *qp)
{
	struct sim_packet *packet = &pass->reply;

	if (!qp->resp.to_send || !build_answer(pass, qp)) {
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
	pass->reply_port = qp->port;
	return true;
}

static bool one_reply_will_do(const struct sim_responder *resp)
{
	return !resp->to_send || (!resp->syndrome && is_power_of_2(resp->to_send) &&
				  resp->answers[__ffs(resp->to_send)].left <= RNICPI_SOFT_SLICE);
}

/*
 * A request has left a reply owing. Another CPU may own the QP, so the reply
 * goes at once only if it can neither overtake one of that CPU's nor be overtaken.
 */
void sim_reply_soon(struct sim_pass *pass, struct sim_qp *qp, bool urgent)
{
	if (urgent && !qp->resp.replying && one_reply_will_do(&qp->resp) && sim_may_reply(qp))
		build_reply(pass, qp);
	if (sim_owes_reply(qp)) {
		qp->reply_waits = true;
		rnicpi_soft_wake(pass->engine, &qp->soft);
	}
}

noinline void sim_reply_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
	__must_hold(&qp->soft.lock)
{
	long turn_end = engine->budget - RNICPI_SOFT_SLICE;
	bool answers;

	do {
		struct sim_pass *pass = sim_pass_begin(engine);

		answers = qp->resp.to_send;
		if (answers &&
		    (engine->budget <= turn_end || !rnicpi_soft_may_work(engine, &qp->soft)))
			return;
		if (!sim_may_reply(qp) || !build_reply(pass, qp))
			return;
		qp->resp.replying = true;
		rnicpi_soft_unlock(&qp->soft);
		sim_pass_finish(pass);
		rnicpi_soft_lock(&qp->soft);
		qp->resp.replying = false;
	} while (answers);
}
