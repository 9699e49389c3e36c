// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * How long a wire takes.
 */
#include "wire.h"

#define CM_PER_NS 20

/* Before the time scale. */
static u64 true_delay(const struct sim_wire *wire)
{
	return wire->faults.delay_ns +
	       (wire->from->timed ? wire->from->phy.cable.length_cm / CM_PER_NS : 0);
}

u64 sim_wire_delay(const struct sim_wire *wire)
{
	return true_delay(wire) * wire->from->link.time_scale;
}

u64 sim_wire_time_to_send(const struct sim_wire *wire, u32 bytes)
{
	const struct sim_port *from = wire->from;

	if (!from->timed)
		return 0;
	return (u64)bytes * BITS_PER_BYTE * NSEC_PER_USEC * from->link.time_scale /
	       sim_data_mbps(from->phy.active);
}

/* Returns how much a full wire holds. */
u64 sim_wire_bytes_in_flight(const struct sim_wire *wire)
{
	return true_delay(wire) * sim_data_mbps(wire->from->phy.active) /
	       (BITS_PER_BYTE * NSEC_PER_USEC);
}
