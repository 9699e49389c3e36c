// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Who gets a MAD that has arrived: a send that waits for it, an agent, the tap
 * or nobody, in that order.
 */
#include "port.h"

static bool expects_get_response(const struct ib_mad *mad)
{
	const struct ib_mad_hdr *header = &mad->mad_hdr;

	if (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET)
		return false;
	if (mad_is_response(header) || (header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
					header->status & IB_SMP_DIRECTION))
		return false;
	/* One answer will do for all of a message's segments. */
	return !rnicpi_rmpp_is_active(mad) ||
	       (mad_rmpp(mad)->rmpp_type == IB_MGMT_RMPP_TYPE_DATA &&
		mad_rmpp(mad)->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_FIRST);
}

/* For a MAD that nobody wants, after its hop processing. */
void rnicpi_mad_refuse(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
		       const struct ib_mad *mad, u16 status)
{
	struct ib_mad reply = *mad;

	if (!expects_get_response(mad)) {
		mad_count(port, unclaimed);
		return;
	}
	reply.mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	reply.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	reply.mad_hdr.status = cpu_to_be16(status);
	if (mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply.mad_hdr.status |= IB_SMP_DIRECTION;
	if (rnicpi_rmpp_is_active(mad))
		memset(mad_rmpp(&reply), 0, sizeof(struct ib_rmpp_hdr));
	mad_count(port, refused);
	rnicpi_mad_transmit(port, from, &reply);
}

static bool offer_to_sends(struct rnicpi_mad_port *port, const struct rnicpi_mad_message *message)
{
	const struct ib_mad_hdr *header = &message->mad->mad_hdr;
	struct mad_send *send = rnicpi_mad_find_send(port, &message->from, message->mad);

	if (!send || !send->wants_response)
		return false;
	/* A busy SA is asked again when the time-out has given it a rest. */
	if (!send->to_sa || !(be16_to_cpu(header->status) & IB_MGMT_MAD_STATUS_BUSY))
		rnicpi_mad_finish_send(send, 0, message);
	return true;
}

static bool offer_to_agents(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
			    const struct ib_mad *mad)
{
	struct rnicpi_mad_message message = { .mad = mad, .size = sizeof(*mad), .from = *from };
	struct rnicpi_mad_agent *agent;

	if (rnicpi_rmpp_is_active(mad))
		return rnicpi_rmpp_receive(port, from, mad);
	if (mad_is_response(&mad->mad_hdr))
		return offer_to_sends(port, &message);
	agent = rnicpi_mad_find_agent(port, mad);
	return agent && agent->init.handler(agent, &message, agent->init.data);
}

void rnicpi_mad_dispatch(struct rnicpi_mad_port *port, const struct mad_packet *packet)
{
	const struct ib_mad_hdr *header = &packet->mad.mad_hdr;
	bool known = header->base_version == IB_MGMT_BASE_VERSION;
	const struct rnicpi_mad_addr *from = &packet->peer;
	/* The tap does its own hop processing, so ours works on a copy. */
	struct ib_mad mad = packet->mad;
	bool ends_here = rnicpi_mad_end_route(port, &mad);

	if (!rnicpi_mad_port_carries(port, header->mgmt_class) ||
	    rnicpi_mad_is_smp(header) != !from->qpn) {
		mad_count(port, malformed);
		return;
	}
	if (known && ends_here) {
		if (offer_to_agents(port, from, &mad))
			return;
		if (mad_answers_us(header)) {
			mad_count(port, unmatched);
			return;
		}
	}
	if (rnicpi_tap_offer(port, packet))
		return;
	if (known && ends_here)
		rnicpi_mad_refuse(port, from, &mad, IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	else if (ends_here && expects_get_response(&mad))
		rnicpi_mad_refuse(port, from, &mad, IB_MGMT_MAD_STATUS_BAD_VERSION);
	else
		mad_count(port, malformed);
}
