// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Links: their rates, and their going down and coming up.
 */
#include "fabric/cable/wire.h"

/* Of one lane, in Mbit/s. Up to QDR a byte takes 10 bits, and from there on 64 bits take 66. */
static const struct {
	u32 nominal;
	u32 data;
} lanes[] = {
	[RNICPI_SIM_SDR] = { 2500, 2000 },
	[RNICPI_SIM_DDR] = { 5000, 4000 },
	[RNICPI_SIM_QDR] = { 10000, 8000 },
	[RNICPI_SIM_FDR10] = { 10000, 10000 },
	[RNICPI_SIM_FDR] = { 14000, 13636 },
	[RNICPI_SIM_EDR] = { 25000, 25000 },
	[RNICPI_SIM_HDR] = { 50000, 50000 },
	[RNICPI_SIM_NDR] = { 100000, 100000 },
};

u32 sim_lane_mbps(struct sim_rate rate)
{
	return lanes[rate.speed].nominal;
}

u32 sim_data_mbps(struct sim_rate rate)
{
	return lanes[rate.speed].data * rate.width;
}

u16 sim_widths_supported(const struct sim_port *port)
{
	return SIM_WIDTHS & GENMASK(port->cable.rate.width, 0);
}

u8 sim_speeds_supported(const struct sim_port *port)
{
	return GENMASK(port->cable.rate.speed - 1, 0);
}

static void set_state(struct sim_port *port, enum rnicpi_port_state state)
{
	struct sim_port_snapshot before;

	sim_port_begin_change(port, &before);
	WRITE_ONCE(port->state, state);
	sim_port_end_change(port, &before);
	sim_link_changed(port);
}

static void take_down(struct sim_port *port)
{
	struct sim_fabric *fabric = port->node->fabric;

	sim_port_count(port, RNICPI_SIM_LINK_DOWNS, 1);
	set_state(port, RNICPI_PORT_DOWN);
	spin_lock_bh(&fabric->wire_lock);
	if (port->wire)
		sim_wire_flush(port->wire);
	spin_unlock_bh(&fabric->wire_lock);
}

static void bring_up(struct sim_port *port, struct sim_rate rate)
{
	port->active = rate;
	port->mtu_shift = port->cable.mtu_shift;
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
	widths = sim_widths_supported(port) & port->widths_enabled & peer->widths_enabled;
	rate.width = widths ? __fls(widths) : 0;
	rate.speed = fls(sim_speeds_supported(port) & port->speeds_enabled & peer->speeds_enabled);
	if (port->cable.pulled || port->disabled || peer->disabled || !rate.width || !rate.speed)
		return;
	bring_up(port, rate);
	bring_up(peer, rate);
}

/* Only a change of length leaves the link up. */
void sim_link_set_cable(struct sim_port *port, const struct sim_cable *cable)
{
	bool same = cable->rate.width == port->cable.rate.width &&
		    cable->rate.speed == port->cable.rate.speed &&
		    cable->mtu_shift == port->cable.mtu_shift &&
		    cable->pulled == port->cable.pulled;

	port->cable = *cable;
	port->peer->cable = *cable;
	if (same)
		return;
	sim_subnet_measure(port->subnet);
	sim_link_train(port);
}
