// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A port's addresses, tables and counters.
 */
#include "link/delivery.h"
#include "node.h"

#define DEFAULT_HOQ_LIFE	16
#define DEFAULT_VL_STALL_COUNT	7
#define DEFAULT_WEIGHT		64

const struct sim_cable sim_default_cable = { { 4, RNICPI_SIM_EDR }, SIM_MTU_SHIFT };

const struct sim_qos sim_default_qos = {
	.sl_to_vl = { 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7 },
	.arbitration.low = {
		{ 0, DEFAULT_WEIGHT }, { 1, DEFAULT_WEIGHT }, { 2, DEFAULT_WEIGHT },
		{ 3, DEFAULT_WEIGHT }, { 4, DEFAULT_WEIGHT }, { 5, DEFAULT_WEIGHT },
		{ 6, DEFAULT_WEIGHT }, { 7, DEFAULT_WEIGHT },
	},
	.hoq_life = DEFAULT_HOQ_LIFE,
};

void sim_port_init(struct sim_port *port, struct sim_node *node, u8 number)
{
	port->node = node;
	port->number = number;
	sim_link_init(&port->link, number);
	port->state = number ? RNICPI_PORT_DOWN : RNICPI_PORT_INIT;
	port->phy.cable = sim_default_cable;
	port->phy.active = port->phy.cable.rate;
	port->phy.widths_enabled = U16_MAX;
	port->phy.speeds_enabled = U16_MAX;
	port->ib.data_vls = RNICPI_SIM_DATA_VLS;
	port->ib.vl_stall_count = DEFAULT_VL_STALL_COUNT;
	port->ib.qos = sim_default_qos;
	put_unaligned_be64(SIM_LINK_LOCAL_PREFIX, port->ib.gids[0].raw);
	sim_port_set_guid(port, 0, sim_is_switch(node) ? node->guid : node->guid + number);
}

/* A GUID of zero empties the entry. Entry 0 is never empty, and keeps the prefix. */
void sim_port_set_guid(struct sim_port *port, unsigned int index, u64 guid)
{
	u8 *gid = port->ib.gids[index].raw;

	put_unaligned_be64(guid ? get_unaligned_be64(port->ib.gids[0].raw) : 0, gid);
	put_unaligned_be64(guid, gid + sizeof(u64));
}

void sim_port_set_prefix(struct sim_port *port, u64 prefix)
{
	for (int i = 0; i < SIM_GID_TABLE_LEN; i++)
		if (get_unaligned_be64(port->ib.gids[i].raw + sizeof(u64)))
			put_unaligned_be64(prefix, port->ib.gids[i].raw);
}

/* Returns the VLs for what leaves by this port, having come in by port @input. */
u8 *sim_port_sl_to_vl(struct sim_port *port, u8 input)
{
	u8 (*rows)[SIM_SLS] = smp_load_acquire(&port->ib.sl_to_vl_by_input); /* see its maker */

	return rows ? rows[input] : port->ib.qos.sl_to_vl;
}

/* For every input. */
void sim_port_set_sl_to_vl(struct sim_port *port, const u8 *sl_to_vl)
{
	memcpy(port->ib.qos.sl_to_vl, sl_to_vl, SIM_SLS);
	for (int i = 0; port->ib.sl_to_vl_by_input && i <= port->node->num_ports; i++)
		memcpy(port->ib.sl_to_vl_by_input[i], sl_to_vl, SIM_SLS);
}

/* A drop is counted once, under its cause if that has a counter. */
static u64 count_causes(struct sim_port *port, enum rnicpi_sim_port_counter total)
{
	const atomic64_t *counts = port->counts;

	if (total == RNICPI_SIM_XMIT_DISCARDS)
		return atomic64_read(&counts[RNICPI_SIM_INACTIVE_DISCARDS]) +
		       atomic64_read(&counts[RNICPI_SIM_MTU_DISCARDS]) +
		       atomic64_read(&counts[RNICPI_SIM_HOQ_DROPS]);
	if (total == RNICPI_SIM_RELAY_ERRORS)
		return atomic64_read(&counts[RNICPI_SIM_NO_VL_DROPS]);
	return 0;
}

/* What crosses without a copy is counted once, by its sender, for both ends. */
u64 sim_port_counter(struct sim_port *port, enum rnicpi_sim_port_counter counter)
{
	bool sent = counter == RNICPI_SIM_XMIT_PACKETS || counter == RNICPI_SIM_XMIT_BYTES;
	bool bytes = counter == RNICPI_SIM_XMIT_BYTES || counter == RNICPI_SIM_RCV_BYTES;
	struct sim_port *sender = sent ? port : port->peer;
	u64 count = atomic64_read(&port->counts[counter]) + count_causes(port, counter);
	int cpu;

	if (counter > RNICPI_SIM_RCV_BYTES || !sender)
		return count;
	for_each_possible_cpu(cpu) {
		const struct sim_traffic *crossed = per_cpu_ptr(sender->crossed, cpu);

		count += bytes ? READ_ONCE(crossed->bytes) : READ_ONCE(crossed->packets);
	}
	return count;
}

/* Count and trace a drop whose sender cannot be told. */
void sim_port_drop(struct sim_port *port, enum rnicpi_sim_port_counter counter, const char *cause)
{
	sim_port_count(port, counter, 1);
	sim_trace_drop(port->node->name, port->number, cause);
}
