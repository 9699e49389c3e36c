// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Receiving on a datagram QP.
 */
#include "qp.h"

static struct rnicpi_soft_fault place(struct sim_qp *qp, u32 offset,
				      const struct rnicpi_soft_payload *payload)
{
	return rnicpi_soft_place_send(&qp->soft, offset, payload);
}

static struct rnicpi_soft_fault place_grh(struct sim_qp *qp, const struct sim_packet *packet)
{
	struct ib_grh grh = {};
	struct rnicpi_soft_span span;
	const struct rnicpi_soft_payload payload = { .spans = &span, .length = sizeof(grh) };

	qp->link->ops->write_grh(qp->link, packet, &grh);
	rnicpi_soft_kernel_span(&span, &grh, sizeof(grh));
	return place(qp, 0, &payload);
}

static bool take_recv(struct sim_delivery *delivery, struct sim_qp *qp, u32 length)
{
	int err = rnicpi_soft_take_recv(delivery->engine, &qp->soft, length);

	if (err == -EAGAIN)
		sim_drop(delivery, qp, SIM_NO_RECEIVE_DROPS, "no receive posted");
	else if (err == -EMSGSIZE)
		sim_drop(delivery, qp, SIM_OTHER_DROPS,
			 "the receive is shorter than %u bytes, which includes 40 for a GRH",
			 length);
	else if (err)
		sim_drop(delivery, qp, SIM_OTHER_DROPS, "the receive queue is corrupt");
	return !err;
}

void sim_receive_datagram(struct sim_delivery *delivery, struct sim_qp *qp,
			  const struct sim_packet *packet)
{
	bool immediate = sim_operation(packet->opcode)->flags & SIM_OP_IMMEDIATE;
	struct rnicpi_soft_fault fault = {};
	struct rnicpi_wc wc = {
		.opcode = RNICPI_WC_RECV,
		.byte_len = RNICPI_GRH_SIZE + packet->payload.length,
		.src_qpn = packet->src_qpn,
		.slid = packet->slid,
		.sl = packet->sl,
		.dlid_path_bits = sim_dlid_path_bits(qp->link, packet->dlid),
		.pkey_index = sim_attr(qp)->pkey_index,
		.port = qp->link->number,
	};

	if (packet->qkey != sim_attr(qp)->qkey) {
		sim_report_key_violation(qp, packet, true);
		sim_drop(delivery, qp, SIM_BAD_QKEY_DROPS, "Q_Key %#x is not the one expected",
			 packet->qkey);
		return;
	}
	if (!take_recv(delivery, qp, wc.byte_len))
		return;

	if (packet->has_grh) {
		wc.flags |= RNICPI_WC_GRH;
		fault = place_grh(qp, packet);
	}
	if (!fault.text)
		fault = place(qp, RNICPI_GRH_SIZE, &packet->payload);
	if (fault.text) {
		sim_drop(delivery, qp, SIM_OTHER_DROPS, "the receive's lkey %s", fault.text);
		rnicpi_soft_explain(&qp->soft, "a receive's lkey %#x %s", fault.key, fault.text);
		rnicpi_soft_fail(delivery->engine, &qp->soft, RNICPI_QPS_ERR);
		rnicpi_soft_fail_recv(&qp->soft, RNICPI_WC_LOC_PROT_ERR);
		return;
	}

	if (immediate) {
		wc.flags |= RNICPI_WC_WITH_IMM;
		wc.imm_data = packet->imm_data;
	}
	rnicpi_soft_complete_recv(&qp->soft, &wc, packet->solicited);
}
