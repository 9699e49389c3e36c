// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Link training: taking a link down, and bringing it up.
 */
#include "egress.h"
#include "state.h"

static void set_state(struct sim_port *port, enum rnicpi_port_state state)
{
	struct sim_port_snapshot before;

	sim_port_begin_change(port, &before);
	WRITE_ONCE(port->state, state);
	sim_port_end_change(port, &before);
	port->node->fabric->ops->link_changed(port);
}

static void take_down(struct sim_port *port)
{
	struct sim_fabric *fabric = port->node->fabric;

	sim_port_count(port, RNICPI_SIM_LINK_DOWNS, 1);
	set_state(port, RNICPI_PORT_DOWN);
	spin_lock_bh(&fabric->wire_lock);
	if (port->wire)
		sim_egress_flush(sim_egress(port->wire));
	spin_unlock_bh(&fabric->wire_lock);
}

static void bring_up(struct sim_port *port, struct sim_rate rate)
{
	port->phy.active = rate;
	port->link.mtu_shift = port->phy.cable.mtu_shift;
	set_state(port, RNICPI_PORT_INIT);
}

/* Take the link down, and bring it up to INIT if it can, at the best rate that both ends allow. */
void sim_link_train(struct sim_port *port)
{
	struct sim_port *peer = port->peer;
	struct sim_rate rate;
	u16 widths;

	if (!peer)
		return;
	if (port->state != RNICPI_PORT_DOWN) {
		take_down(port);
		take_down(peer);
	}
	widths = sim_widths_supported(port) & port->phy.widths_enabled & peer->phy.widths_enabled;
	if (port->phy.cable.working_lanes)
		widths &= GENMASK(port->phy.cable.working_lanes, 0);
	rate.width = widths ? __fls(widths) : 0;
	rate.speed = fls(sim_speeds_supported(port) & port->phy.speeds_enabled &
			 peer->phy.speeds_enabled);
	if (port->phy.cable.pulled || port->phy.disabled || peer->phy.disabled || !rate.width ||
	    !rate.speed)
		return;
	bring_up(port, rate);
	bring_up(peer, rate);
}

/* Only a change of length leaves the link up. */
void sim_link_set_cable(struct sim_port *port, const struct sim_cable *cable)
{
	bool same = cable->rate.width == port->phy.cable.rate.width &&
		    cable->rate.speed == port->phy.cable.rate.speed &&
		    cable->mtu_shift == port->phy.cable.mtu_shift &&
		    cable->working_lanes == port->phy.cable.working_lanes &&
		    cable->pulled == port->phy.cable.pulled;

	port->phy.cable = *cable;
	port->peer->phy.cable = *cable;
	if (same)
		return;
	sim_subnet_measure(port->subnet);
	sim_link_train(port);
}
