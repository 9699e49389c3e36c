// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The attributes that are blocks of a table.
 */
#include <linux/bitfield.h>
#include <linux/slab.h>

#include "sma.h"

#define WORDS_PER_BLOCK		(IB_SMP_DATA_SIZE / sizeof(__be16))
#define HIGH_HALF		GENMASK(31, 16)
#define LOW_HALF		GENMASK(15, 0)

#define SL_OUTPUT		GENMASK(7, 0)
#define SL_INPUT		GENMASK(15, 8)
#define SL_ALL_OUTPUTS		BIT(16)
#define SL_ALL_INPUTS		BIT(17)

#define ARBITRATION_LOW		1
#define ARBITRATION_HIGH	3

#define MULTICAST_POSITION	GENMASK(31, 28)
#define MULTICAST_BLOCK		GENMASK(8, 0)

/* The first GUID is the port's own, and stays. */
u16 sma_guid_info(const struct sma_call *call)
{
	struct sim_port *port = sim_end_port(call->port);
	struct sim_port_snapshot before;

	if (call->modifier)
		return SMA_BAD_VALUE;
	if (call->set) {
		sim_port_begin_change(port, &before);
		for (int i = 1; i < SIM_GID_TABLE_LEN; i++)
			sim_port_set_guid(port, i, get_unaligned_be64(call->set + i * sizeof(u64)));
		sim_port_end_change(port, &before);
	}
	for (int i = 0; i < SIM_GID_TABLE_LEN; i++)
		memcpy(call->get + i * sizeof(u64), port->ib.gids[i].raw + sizeof(u64),
		       sizeof(u64));
	return 0;
}

u16 sma_pkey_table(const struct sma_call *call)
{
	struct sim_port *port = sma_port(call, FIELD_GET(HIGH_HALF, call->modifier));
	u32 first = (call->modifier & LOW_HALF) * WORDS_PER_BLOCK;
	struct sim_port_snapshot before;
	const __be16 *new = call->set;
	__be16 *block = call->get;

	if (!port || first >= SIM_PKEY_TABLE_LEN)
		return SMA_BAD_VALUE;
	if (new) {
		sim_port_begin_change(port, &before);
		for (int i = 0; i < WORDS_PER_BLOCK; i++)
			WRITE_ONCE(port->link.pkeys[first + i], be16_to_cpu(new[i]));
		sim_port_end_change(port, &before);
	}
	for (int i = 0; i < WORDS_PER_BLOCK; i++)
		block[i] = cpu_to_be16(port->link.pkeys[first + i]);
	return 0;
}

/* A port has one row for all inputs, until a manager makes one differ. */
static int set_row(struct sim_port *port, u8 input, const u8 *vls)
{
	u8 (*rows)[SIM_SLS] = port->ib.sl_to_vl_by_input;

	if (!rows && !memcmp(port->ib.qos.sl_to_vl, vls, SIM_SLS))
		return 0;
	if (!rows) {
		rows = kmalloc_array(port->node->num_ports + 1, SIM_SLS, GFP_KERNEL);
		if (!rows)
			return -ENOMEM;
		for (int i = 0; i <= port->node->num_ports; i++)
			memcpy(rows[i], port->ib.qos.sl_to_vl, SIM_SLS);
		smp_store_release(&port->ib.sl_to_vl_by_input, rows); /* for sim_port_sl_to_vl() */
	}
	memcpy(rows[input], vls, SIM_SLS);
	return 0;
}

static int set_sl_to_vl(const struct sma_call *call, struct sim_port *output, u8 input)
{
	bool all_inputs = !sim_is_switch(output->node) || call->modifier & SL_ALL_INPUTS;
	bool all_outputs = sim_is_switch(output->node) && call->modifier & SL_ALL_OUTPUTS;
	const u8 *nibbles = call->set;
	struct sim_port *port;
	u8 vls[SIM_SLS];

	for (int sl = 0; sl < SIM_SLS; sl++)
		vls[sl] = sl % 2 ? nibbles[sl / 2] & 0xf : nibbles[sl / 2] >> 4;
	sim_for_each_port(port, output->node) {
		if (port != output && !all_outputs)
			continue;
		if (all_inputs)
			sim_port_set_sl_to_vl(port, vls);
		else if (set_row(port, input, vls))
			return -ENOMEM;
		sim_port_refresh(port);
	}
	return 0;
}

u16 sma_sl_to_vl(const struct sma_call *call)
{
	struct sim_port *output = sma_port(call, FIELD_GET(SL_OUTPUT, call->modifier));
	struct sim_port *input = sma_port(call, FIELD_GET(SL_INPUT, call->modifier));
	u8 *nibbles = call->get;
	const u8 *vls;

	if (!output || !input)
		return SMA_BAD_VALUE;
	if (call->set && set_sl_to_vl(call, output, input->number))
		return IB_MGMT_MAD_STATUS_BUSY;
	vls = sim_port_sl_to_vl(output, input->number);
	for (int sl = 0; sl < SIM_SLS; sl += 2)
		nibbles[sl / 2] = vls[sl] << 4 | vls[sl + 1];
	return 0;
}

u16 sma_vl_arbitration(const struct sma_call *call)
{
	struct sim_port *port = sma_port(call, call->modifier & LOW_HALF);
	u32 block = FIELD_GET(HIGH_HALF, call->modifier);
	const struct ib_vl_weight_elem *new = call->set;
	struct ib_vl_weight_elem *table;

	if (!port || (block != ARBITRATION_LOW && block != ARBITRATION_HIGH))
		return SMA_BAD_VALUE;
	table = block == ARBITRATION_LOW ? port->ib.qos.arbitration.low :
					   port->ib.qos.arbitration.high;
	if (new) {
		for (int i = 0; i < RNICPI_SIM_ARBITRATION_ENTRIES; i++)
			table[i] = (struct ib_vl_weight_elem){ new[i].vl & 0xf, new[i].weight };
		sim_port_refresh(port);
	}
	memcpy(call->get, table, RNICPI_SIM_ARBITRATION_ENTRIES * sizeof(*table));
	return 0;
}

u16 sma_unicast_table(const struct sma_call *call)
{
	u32 first = call->modifier * IB_SMP_DATA_SIZE;
	struct sim_node *node = call->port->node;
	struct sim_table *table;

	if (!sim_is_switch(node))
		return SMA_UNSUPPORTED;
	if (call->modifier >= SIM_FIRST_MULTICAST_LID / IB_SMP_DATA_SIZE)
		return SMA_BAD_VALUE;
	if (call->set && sim_switch_grow_unicast(node, first + IB_SMP_DATA_SIZE))
		return IB_MGMT_MAD_STATUS_BUSY;

	table = sim_unicast_table(node);
	if (call->set)
		memcpy(table->ports + first, call->set, IB_SMP_DATA_SIZE);
	if (table && first < table->size)
		memcpy(call->get, table->ports + first, IB_SMP_DATA_SIZE);
	else
		memset(call->get, SIM_NO_ROUTE, IB_SMP_DATA_SIZE);
	return 0;
}

u16 sma_multicast_table(const struct sma_call *call)
{
	u32 first = (call->modifier & MULTICAST_BLOCK) * WORDS_PER_BLOCK;
	u32 position = FIELD_GET(MULTICAST_POSITION, call->modifier);
	struct sim_node *node = call->port->node;
	const __be16 *new = call->set;
	__be16 *block = call->get;
	struct sim_table *table;

	if (!sim_is_switch(node))
		return SMA_UNSUPPORTED;
	if (first >= SIM_MULTICAST_LIDS || position >= sim_switch_masks(node))
		return SMA_BAD_VALUE;
	if (new && sim_switch_grow_multicast(node, first + WORDS_PER_BLOCK))
		return IB_MGMT_MAD_STATUS_BUSY;

	table = sim_multicast_table(node);
	for (int i = 0; table && first < table->size && i < WORDS_PER_BLOCK; i++) {
		u16 *mask = &table->masks[(first + i) * sim_switch_masks(node) + position];

		if (new)
			WRITE_ONCE(*mask, be16_to_cpu(new[i]));
		block[i] = cpu_to_be16(*mask);
	}
	return 0;
}
