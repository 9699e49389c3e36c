// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The widths and speeds of links.
 */
#include "port.h"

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
	[RNICPI_SIM_XDR] = { 200000, 200000 },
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
	return SIM_WIDTHS & GENMASK(port->phy.cable.rate.width, 0);
}

u16 sim_speeds_supported(const struct sim_port *port)
{
	return GENMASK(port->phy.cable.rate.speed - 1, 0);
}
