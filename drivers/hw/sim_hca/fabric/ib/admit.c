// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Whether a link passes a packet, and whether it needs to look at all.
 */
#include "egress.h"
#include "state.h"

static struct sim_obstacle obstacle(struct sim_port *port, enum rnicpi_sim_port_counter counter,
				    const char *text)
{
	return (struct sim_obstacle){ .text = text, .port = port, .counter = counter };
}

/* For any packet with this SL that came in by port @input. */
struct sim_obstacle sim_link_obstacle(struct sim_port *from, u8 input, u8 sl, bool is_smp)
{
	u8 state = READ_ONCE(from->state);

	if (!from->peer)
		return obstacle(from, RNICPI_SIM_INACTIVE_DISCARDS, "has no cable");
	if (state == RNICPI_PORT_DOWN)
		return obstacle(from, RNICPI_SIM_INACTIVE_DISCARDS, "is down");
	if (is_smp)
		return (struct sim_obstacle){};
	if (state != RNICPI_PORT_ACTIVE)
		return obstacle(from, RNICPI_SIM_INACTIVE_DISCARDS, "is not active");
	if (READ_ONCE(from->peer->state) < RNICPI_PORT_ARMED)
		return obstacle(from->peer, RNICPI_SIM_RELAY_ERRORS, "is not active");
	if (READ_ONCE(sim_port_sl_to_vl(from, input)[sl]) >= READ_ONCE(from->ib.data_vls))
		return obstacle(sim_is_switch(from->node) ? &from->node->ports[input] : from,
				RNICPI_SIM_NO_VL_DROPS, "has no VL for the packet's SL");
	return (struct sim_obstacle){};
}

struct sim_obstacle sim_packet_obstacle(struct sim_port *from, u8 input,
					const struct sim_packet *packet)
{
	struct sim_obstacle found = sim_link_obstacle(from, input, packet->sl, packet->is_smp);

	if (found.text || packet->is_smp)
		return found;
	if (sim_packet_longest(packet) > 1U << from->link.mtu_shift)
		return obstacle(from, RNICPI_SIM_MTU_DISCARDS,
				"has an MTU below the packet's size");
	if (from->ib.enforces_outbound && sim_port_find_pkey(from, packet->pkey) < 0)
		return obstacle(from, RNICPI_SIM_XMIT_CONSTRAINT_ERRORS,
				"is outside the packet's partition");
	if (from->peer->ib.enforces_inbound && !sim_port_admits_pkey(from->peer, packet->pkey))
		return obstacle(from->peer, RNICPI_SIM_RCV_CONSTRAINT_ERRORS,
				"is outside the packet's partition");
	return found;
}

static bool maps_every_sl(struct sim_port *port)
{
	int inputs = port->ib.sl_to_vl_by_input ? port->node->num_ports + 1 : 1;

	for (int input = 0; input < inputs; input++) {
		const u8 *vls = sim_port_sl_to_vl(port, input);

		for (int sl = 0; sl < SIM_SLS; sl++)
			if (vls[sl] >= port->ib.data_vls)
				return false;
	}
	return true;
}

/* Decide again whether the port's packets can skip all of the above. Under wire_lock. */
void __sim_port_refresh(struct sim_port *port)
{
	bool fast = port->peer && port->state == RNICPI_PORT_ACTIVE &&
		    port->peer->state >= RNICPI_PORT_ARMED && !port->ib.enforces_outbound &&
		    !port->peer->ib.enforces_inbound && !sim_wire_needs_copies(port) &&
		    maps_every_sl(port);

	WRITE_ONCE(port->fast_below, fast ? BIT(port->link.mtu_shift) + 1 : 0);
	WRITE_ONCE(port->link.may_block, port->wire && !fast);
}

/* The same, for both directions of the cable. What waits for them gets another look too. */
void sim_port_refresh(struct sim_port *port)
{
	struct sim_port *ends[] = { port, port->peer };

	if (!port->peer)
		return;
	spin_lock_bh(&port->node->fabric->wire_lock);
	for (int i = 0; i < ARRAY_SIZE(ends); i++) {
		__sim_port_refresh(ends[i]);
		if (ends[i]->wire)
			sim_egress_poke(sim_egress(ends[i]->wire), ktime_get_ns());
	}
	spin_unlock_bh(&port->node->fabric->wire_lock);
}
