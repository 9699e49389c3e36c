// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The responder of a connected QP: it keeps requests in sequence.
 */
#include "qp.h"

/* Returns whether the part of a duplicate run that is left is new. */
static noinline __cold bool trim_duplicate(struct sim_qp *qp, struct sim_packet *packet, u32 behind)
{
	sim_count(qp->link, SIM_DUPLICATE_REQUESTS, min(behind, packet->count));
	if (sim_operation(packet->opcode)->flags & (SIM_OP_READ | SIM_OP_ATOMIC)) {
		sim_resource_replay(qp, packet);
		return false;
	}
	if (behind < packet->count) {
		sim_packet_skip(packet, behind);
		return true;
	}
	/* A NAK that is pending acknowledges this too. */
	if (!qp->resp.syndrome)
		sim_queue_ack(qp, SIM_ACK);
	return false;
}

/* The expected PSN lets a QP into the connection, so only the one that is in it is told. */
static void explain_sequence(struct sim_delivery *delivery, struct sim_qp *qp,
			     const struct sim_packet *packet, const char *relation)
{
	if (packet->src_qpn == sim_attr(qp)->dest_qpn)
		sim_set_reason(delivery, "PSN %#x is %s the %#x that the peer QP expects",
			       packet->psn, relation, qp->resp.expected);
	else
		sim_set_reason(delivery, "peer QP is connected to QP %u, not to QP %u",
			       sim_attr(qp)->dest_qpn, packet->src_qpn);
}

static bool reliable_in_sequence(struct sim_delivery *delivery, struct sim_qp *qp,
				 struct sim_packet *packet)
{
	struct sim_responder *resp = &qp->resp;
	s32 ahead = psn_diff(packet->psn, resp->expected);

	if (unlikely(ahead < 0) && !trim_duplicate(qp, packet, -ahead)) {
		/* The reply is sent again, and the reason for losing that would say more. */
		if (!delivery->reason[0]) {
			explain_sequence(delivery, qp, packet, "behind");
			delivery->reason_is_weak = true;
		}
		return false;
	}
	if (likely(ahead <= 0 && !qp->soft.recv_held)) {
		resp->nak_sent = false;
		return true;
	}

	if (ahead > 0)
		explain_sequence(delivery, qp, packet, "ahead of");
	if (!resp->nak_sent)
		sim_queue_ack(qp, SIM_NAK_SEQUENCE);
	return false;
}

/* After a loss the message is given up, and the next one starts afresh. */
static bool unreliable_in_sequence(struct sim_delivery *delivery, struct sim_qp *qp,
				   const struct sim_packet *packet)
{
	struct sim_responder *resp = &qp->resp;

	if (sim_operation(packet->opcode)->flags & SIM_OP_FIRST) {
		resp->message = 0;
		resp->expected = packet->psn;
		return true;
	}
	if (resp->message && packet->psn == resp->expected)
		return true;
	resp->message = 0;
	sim_drop(delivery, qp, SIM_OTHER_DROPS, "part of the message was lost");
	return false;
}

static void serve(struct sim_delivery *delivery, struct sim_qp *qp, struct sim_packet *packet)
{
	struct sim_responder *resp = &qp->resp;
	bool reliable = sim_qp_is_reliable(qp);
	u16 flags;

	if (unlikely(qp->soft.base.state == RNICPI_QPS_RTR && !resp->established)) {
		resp->established = true;
		rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_COMM_EST);
	}
	if (reliable ? !reliable_in_sequence(delivery, qp, packet) :
		       !unreliable_in_sequence(delivery, qp, packet))
		return;
	if (unlikely(!sim_execute(delivery, qp, packet)))
		return;

	flags = sim_operation(packet->opcode)->flags;
	resp->message = flags & SIM_OP_LAST ? 0 : flags & (SIM_OP_SEND | SIM_OP_WRITE);
	resp->msn = psn_add(resp->msn, !resp->message);
	if (flags & (SIM_OP_READ | SIM_OP_ATOMIC))
		return;

	resp->expected = psn_add(resp->expected, packet->count);
	if (reliable)
		sim_queue_ack(qp, SIM_ACK);
}

void sim_receive_request(struct sim_delivery *delivery, struct sim_qp *qp,
			 struct sim_packet *packet)
{
	bool labelled = packet->label.stream;

	if (unlikely(labelled || qp->resp.label.stream))
		sim_label_replies(qp, packet);
	serve(delivery, qp, packet);
	/* When an ACK that nobody asked for would go depends on timing, so a seed allows none. */
	if (unlikely(labelled) && !packet->ack_request && qp->resp.syndrome == SIM_ACK)
		qp->resp.syndrome = 0;
	/*
	 * A reply that was not asked for waits for the QP's turn. So an ACK may cover more, and
	 * a request with no fence passes the READ before it.
	 */
	if (sim_reply_pending(qp))
		sim_reply_soon(delivery, qp, packet->ack_request ||
			       (qp->resp.syndrome && qp->resp.syndrome != SIM_ACK));
}
