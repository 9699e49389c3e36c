// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An adapter's port as the transport's link.
 */
#include "adapter.h"
#include "fabric/ib/egress.h"
#include "fabric/router/router.h"
#include "link/frame.h"
#include "mgmt/mgmt.h"

/* Packets of data that may wait for an ACK, so that a silent peer costs little. */
#define SEND_WINDOW 4096

static struct sim_port *port_of(struct sim_link *link)
{
	return container_of(link, struct sim_port, link);
}

/* Beyond a router the GID names the sender. Only a strict adapter asks which router it was. */
static __always_inline u8 source_of(const struct sim_port *port, const struct sim_packet *packet)
{
	if (likely(!packet->has_grh) || !sim_gid_is_foreign(port, &packet->sgid))
		return SIM_SOURCE_LID;
	return SIM_SOURCE_GID |
	       (sim_has_option(port->node, RNICPI_SIM_STRICT_LIDS) ? SIM_SOURCE_LID : 0);
}

static __always_inline void receive(struct sim_delivery *delivery, struct sim_port *port,
				    struct rnicpi_device *base, struct sim_packet *packet)
{
	struct sim_link *link = &port->link;

	sim_count(link, SIM_RX_PACKETS, packet->count);
	sim_count(link, SIM_RX_BYTES, packet->payload.length);
	packet->source = source_of(port, packet);
	if (sim_lid_is_multicast(packet->dlid)) {
		sim_receive_mcast(delivery, sim_device(base), link, packet);
	} else if (packet->has_grh && sim_port_find_gid(port, &packet->dgid) < 0) {
		sim_count(link, SIM_OTHER_DROPS, 1);
		sim_set_reason(delivery, "%s has no GID %pI6c", base->attr.name, packet->dgid.raw);
	} else {
		sim_receive(delivery, sim_device(base), link, packet);
	}
}

void sim_adapter_receive(struct sim_delivery *delivery, struct sim_port *port,
			 struct rnicpi_device *base, struct sim_packet *packet)
{
	receive(delivery, port, base, packet);
}

static void transmit(struct sim_delivery *delivery, struct sim_link *link, struct sim_packet *run)
{
	struct sim_port *port = port_of(link), *end = port;
	struct rnicpi_device *base;

	if (run->has_grh) {
		run->sgid = port->ib.gids[run->sgid_index];
		if (port->subnet->num_gateways)
			sim_find_next_hop(port, run);
	}
	/* An adapter loops back what is meant for itself. */
	if (!sim_link_has_lid(link, run->dlid)) {
		if (unlikely(sim_lid_is_multicast(run->dlid)))
			sim_port_receive(delivery, port, run);
		end = sim_leave_port(delivery, port, run);
		if (!end)
			return;
	}

	/* The usual case takes no call through the fabric's ops. */
	base = rcu_dereference_bh(end->node->device);
	if (likely(base && sim_port_has_lid(end, run->dlid) && run->dest_qpn > SIM_QP_GSI))
		receive(delivery, end, base, run);
	else
		sim_port_receive(delivery, end, run);
}

static bool has_room(struct sim_link *link, u8 sl, struct sim_waiter *waiter)
{
	return sim_port_has_room(port_of(link), sl, waiter);
}

static void cancel_waiter(struct sim_link *link, struct sim_waiter *waiter)
{
	sim_waiter_cancel(port_of(link)->node->fabric, waiter);
}

/* A long-haul link is a real network, where a loss has the whole window sent again. */
static u32 send_window(struct sim_link *link, const struct rnicpi_ah_attr *av)
{
	if (av->flags & RNICPI_AH_GRH && READ_ONCE(port_of(link)->node->fabric->num_long_hauls))
		return SIM_MIN_SEND_WINDOW;
	return SEND_WINDOW;
}

static void write_grh(struct sim_link *link, const struct sim_packet *packet, struct ib_grh *grh)
{
	sim_frame_grh(packet, grh);
}

static void key_violation(struct sim_link *link, const struct sim_packet *packet, bool is_qkey)
{
	sim_key_violation(port_of(link), packet, is_qkey);
}

const struct sim_link_ops sim_adapter_link_ops = {
	.transmit = transmit,
	.has_room = has_room,
	.cancel_waiter = cancel_waiter,
	.send_window = send_window,
	.write_grh = write_grh,
	.key_violation = key_violation,
};
