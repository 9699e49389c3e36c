// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finding the QP for an arriving packet, and checking that the QP may take it.
 */
#include "qp.h"

/* Count the delivery's packet as dropped, and tell its sender why. */
void sim_drop(struct sim_delivery *delivery, struct sim_qp *qp, enum sim_counter counter,
	      const char *format, ...)
{
	struct va_format text = { .fmt = format };
	va_list args;

	sim_count(qp->link, counter, 1);
	va_start(args, format);
	text.va = &args;
	sim_set_qp_reason(delivery, qp, &text);
	va_end(args);
}

void sim_set_qp_reason(struct sim_delivery *delivery, struct sim_qp *qp, struct va_format *text)
{
	sim_set_reason(delivery, "%pV at %s QP %u", text,
		       qp->soft.base.object.context->device->attr.name, qp->soft.number.number);
}

static noinline __cold void drop_for_pkey(struct sim_delivery *delivery, struct sim_qp *qp,
					  const struct sim_packet *packet, u16 pkey)
{
	sim_report_key_violation(qp, packet, false);
	sim_drop(delivery, qp, SIM_BAD_PKEY_DROPS, "P_Key %#06x cannot talk to P_Key %#06x",
		 packet->pkey, pkey);
}

static noinline __cold void drop_for_sender(struct sim_delivery *delivery, struct sim_qp *qp,
					    const struct sim_packet *packet)
{
	const struct rnicpi_ah_attr *av = &sim_attr(qp)->av;

	if (packet->source & SIM_SOURCE_GID &&
	    memcmp(&packet->sgid, &av->dgid, sizeof(av->dgid)))
		sim_drop(delivery, qp, SIM_OTHER_DROPS, "peer QP is connected to another GID");
	else
		sim_drop(delivery, qp, SIM_OTHER_DROPS,
			 "peer QP is connected to LID %u, not to LID %u", av->dlid, packet->slid);
}

static __always_inline bool qp_accepts(struct sim_delivery *delivery, struct sim_link *link,
				       struct sim_qp *qp, const struct sim_packet *packet)
{
	const struct rnicpi_qp_attr *attr = sim_attr(qp);
	enum rnicpi_qp_state state = qp->soft.base.state;

	if (qp->soft.halted)
		sim_drop(delivery, qp, SIM_NO_QP_DROPS, "peer QP is being reset or destroyed");
	else if (state < RNICPI_QPS_RTR || state == RNICPI_QPS_ERR)
		sim_drop(delivery, qp, SIM_NO_QP_DROPS, "peer QP is in %s",
			 rnicpi_qp_state_name(state));
	else if ((packet->opcode & SIM_SERVICE_MASK) != qp->service)
		sim_drop(delivery, qp, SIM_NO_QP_DROPS, "peer QP is of another type");
	else if (unlikely(attr->path_mig_state) && !sim_follow_peer(delivery, link, qp, packet))
		return false;
	else if (link != qp->link)
		sim_drop(delivery, qp, SIM_NO_QP_DROPS, "peer QP is on another port");
	else if (!sim_pkeys_match(packet->pkey, link->pkeys[attr->pkey_index]))
		drop_for_pkey(delivery, qp, packet, link->pkeys[attr->pkey_index]);
	else if (qp->service != IB_OPCODE_UD && !sim_is_from_peer(&attr->av, packet))
		drop_for_sender(delivery, qp, packet);
	else
		return true;
	return false;
}

static __always_inline void deliver(struct sim_delivery *delivery, struct sim_link *link,
				    struct sim_qp *qp, struct sim_packet *packet)
{
	spin_lock(&qp->soft.lock);
	if (likely(qp_accepts(delivery, link, qp, packet))) {
		if (qp->service == IB_OPCODE_UD)
			sim_receive_datagram(delivery, qp, packet);
		else if (sim_qp_is_reliable(qp) &&
			 sim_operation(packet->opcode)->flags & SIM_OP_RESPONSE)
			sim_receive_response(delivery, qp, packet);
		else
			sim_receive_request(delivery, qp, packet);
	}
	spin_unlock(&qp->soft.lock);
}

void sim_deliver(struct sim_delivery *delivery, struct sim_link *link, struct sim_qp *qp,
		 struct sim_packet *packet)
{
	deliver(delivery, link, qp, packet);
}

noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.sim_receive")
void sim_receive(struct sim_delivery *delivery, struct sim_device *device, struct sim_link *link,
		 struct sim_packet *packet)
{
	struct rnicpi_soft_qp *qp = rnicpi_soft_find_qp(&device->soft, packet->dest_qpn);

	if (likely(qp)) {
		deliver(delivery, link, sim_qp(&qp->base), packet);
		return;
	}
	sim_count(link, SIM_NO_QP_DROPS, 1);
	sim_set_reason(delivery, "%s has no QP %u", device->soft.base.attr.name, packet->dest_qpn);
}
