/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Carrying a packet across the fabric, by the switches' forwarding tables. A unicast
 * packet's way over clean cables is inline, so that an adapter makes no call for it.
 */
#ifndef _SIM_FORWARD_H
#define _SIM_FORWARD_H

#include "link/delivery.h"
#include "switch.h"

/* What a hop costs an engine's budget, where there may be thousands. */
#define SIM_HOP_COST 64

/* forward.c */
__cold void sim_drop_in_loop(struct sim_delivery *delivery, struct sim_port *in,
			     const struct sim_packet *packet);
void sim_stop_at_switch(struct sim_delivery *delivery, struct sim_port *in, struct sim_port *out,
			struct sim_packet *packet);
void sim_port_receive(struct sim_delivery *delivery, struct sim_port *port,
		      struct sim_packet *packet);
void sim_resume_copy(struct sim_delivery *delivery);
void sim_copy_send_by(struct sim_delivery *delivery, struct sim_copy *copy, struct sim_port *port);
void sim_transmit_mad(struct sim_delivery *delivery, struct sim_port *port);
void sim_enter(struct sim_delivery *delivery, struct sim_port *port);

/* multicast.c */
int sim_multicast_init(void);
void sim_multicast_exit(void);
void sim_flood(struct sim_delivery *delivery, struct sim_port *first, struct sim_packet *packet);

/* slow_path.c */
bool sim_port_send_slowly(struct sim_delivery *delivery, struct sim_port *from, u8 input,
			  const struct sim_packet *run);

/* Returns whether the packet is at the far end now. If not, it was dropped or copied. */
static __always_inline bool sim_cross(struct sim_delivery *delivery, struct sim_port *from,
				      u8 input, const struct sim_packet *packet, u32 bytes)
{
	if (unlikely(sim_packet_longest(packet) >= READ_ONCE(from->fast_below)) &&
	    !sim_port_send_slowly(delivery, from, input, packet))
		return false;
	this_cpu_add(from->crossed->packets, packet->count);
	this_cpu_add(from->crossed->bytes, bytes);
	if (unlikely(sim_packet_is_multicast(packet))) {
		sim_port_count(from, RNICPI_SIM_XMIT_MULTICAST, packet->count);
		sim_port_count(from->peer, RNICPI_SIM_RCV_MULTICAST, packet->count);
	}
	return true;
}

/* Returns the port that a switch passes a packet on by, or NULL. A path passes each once. */
static __always_inline struct sim_port *sim_pass_switch(struct sim_delivery *delivery,
							struct sim_port *in,
							struct sim_packet *packet)
{
	struct sim_port *out = __sim_switch_route(in->node, packet->dlid);

	if (likely(out && out->number && out != in && packet->hops++ != in->subnet->num_switches))
		return out;
	sim_stop_at_switch(delivery, in, out, packet);
	return NULL;
}

/* Take a packet onward from @in. Returns the adapter's port that it has reached now, or NULL. */
static __always_inline struct sim_port *sim_travel(struct sim_delivery *delivery,
						   struct sim_port *in, struct sim_packet *packet,
						   u32 bytes)
{
	while (!sim_is_adapter(in->node)) {
		struct sim_port *out;

		if (likely(sim_is_switch(in->node)))
			out = sim_pass_switch(delivery, in, packet);
		else
			out = in->node->fabric->ops->router_receive(delivery, in, packet);
		if (unlikely(!out) || !sim_cross(delivery, out, in->number, packet, bytes))
			return NULL;
		in = out->peer;
	}
	return in;
}

/* The same for a packet that starts at @port. */
static __always_inline struct sim_port *sim_leave_port(struct sim_delivery *delivery,
						       struct sim_port *port,
						       struct sim_packet *packet)
{
	u32 bytes = sim_packet_bytes(packet);

	packet->hops = 0;
	if (!sim_cross(delivery, port, 0, packet, bytes))
		return NULL;
	return sim_travel(delivery, port->peer, packet, bytes);
}

#endif /* _SIM_FORWARD_H */
