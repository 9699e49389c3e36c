// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The performance management agent. A manager's clearing of a counter moves the
 * zero that this agent counts from, and leaves the port's own count alone.
 */
#include <linux/slab.h>
#include <rdma/ib_pma.h>

#include "mgmt/mgmt.h"

#define PMA_CLASS_VERSION	1
#define ALL_PORTS		0xff
#define RESPONSE_TIME		16
#define NS_PER_TICK		4
#define CAP_QP1_DROPS		cpu_to_be16(BIT(15))
#define CAP2_EXTENDED_ERRORS	BIT(1)
#define RCV_ERROR_DETAILS	cpu_to_be16(0x15)
#define XMIT_DISCARD_DETAILS	cpu_to_be16(0x16)

/* What follows from a port's own counters, and is cleared apart from them. */
enum {
	PMA_XMIT_UNICAST = RNICPI_SIM_PORT_COUNTERS,
	PMA_RCV_UNICAST,
	PMA_PHYSICAL_ERRORS,
	PMA_DLID_ERRORS,
	PMA_COUNTERS
};

/* A counter on the wire. It stops at its largest value. Those left out are always zero. */
struct field {
	u8 counter;
	u8 offset; /* in bytes */
	u8 bits;
	u8 unit;
	u8 select; /* the bit that clears it: the second mask's follow the first's 16 */
};

static const struct field basic_fields[] = {
	{ RNICPI_SIM_SYMBOL_ERRORS, 4, 16, 1, 0 },
	{ RNICPI_SIM_LINK_RECOVERIES, 6, 8, 1, 1 },
	{ RNICPI_SIM_LINK_DOWNS, 7, 8, 1, 2 },
	{ RNICPI_SIM_RCV_ERRORS, 8, 16, 1, 3 },
	{ RNICPI_SIM_RELAY_ERRORS, 12, 16, 1, 5 },
	{ RNICPI_SIM_XMIT_DISCARDS, 14, 16, 1, 6 },
	{ RNICPI_SIM_XMIT_CONSTRAINT_ERRORS, 16, 8, 1, 7 },
	{ RNICPI_SIM_RCV_CONSTRAINT_ERRORS, 17, 8, 1, 8 },
	{ RNICPI_SIM_INTEGRITY_ERRORS, 19, 4, 1, 9 },
	{ RNICPI_SIM_GMP_DROPS, 20, 16, 1, 17 },
	{ RNICPI_SIM_VL15_DROPS, 22, 16, 1, 11 },
	{ RNICPI_SIM_XMIT_BYTES, 24, 32, sizeof(u32), 12 },
	{ RNICPI_SIM_RCV_BYTES, 28, 32, sizeof(u32), 13 },
	{ RNICPI_SIM_XMIT_PACKETS, 32, 32, 1, 14 },
	{ RNICPI_SIM_RCV_PACKETS, 36, 32, 1, 15 },
	{ RNICPI_SIM_XMIT_WAIT_NS, 40, 32, NS_PER_TICK, 16 },
	{}
};

static const struct field extended_fields[] = {
	{ RNICPI_SIM_XMIT_BYTES, 8, 64, sizeof(u32), 0 },
	{ RNICPI_SIM_RCV_BYTES, 16, 64, sizeof(u32), 1 },
	{ RNICPI_SIM_XMIT_PACKETS, 24, 64, 1, 2 },
	{ RNICPI_SIM_RCV_PACKETS, 32, 64, 1, 3 },
	{ PMA_XMIT_UNICAST, 40, 64, 1, 4 },
	{ PMA_RCV_UNICAST, 48, 64, 1, 5 },
	{ RNICPI_SIM_XMIT_MULTICAST, 56, 64, 1, 6 },
	{ RNICPI_SIM_RCV_MULTICAST, 64, 64, 1, 7 },
	{ RNICPI_SIM_SYMBOL_ERRORS, 72, 64, 1, 16 },
	{ RNICPI_SIM_LINK_RECOVERIES, 80, 64, 1, 17 },
	{ RNICPI_SIM_LINK_DOWNS, 88, 64, 1, 18 },
	{ RNICPI_SIM_RCV_ERRORS, 96, 64, 1, 19 },
	{ RNICPI_SIM_RELAY_ERRORS, 112, 64, 1, 21 },
	{ RNICPI_SIM_XMIT_DISCARDS, 120, 64, 1, 22 },
	{ RNICPI_SIM_XMIT_CONSTRAINT_ERRORS, 128, 64, 1, 23 },
	{ RNICPI_SIM_RCV_CONSTRAINT_ERRORS, 136, 64, 1, 24 },
	{ RNICPI_SIM_INTEGRITY_ERRORS, 144, 64, 1, 25 },
	{ RNICPI_SIM_VL15_DROPS, 160, 64, 1, 27 },
	{ RNICPI_SIM_XMIT_WAIT_NS, 168, 64, NS_PER_TICK, 28 },
	{ RNICPI_SIM_GMP_DROPS, 176, 64, 1, 29 },
	{}
};

static const struct field rcv_error_fields[] = {
	{ PMA_PHYSICAL_ERRORS, 4, 16, 1, 0 },
	{ RNICPI_SIM_MALFORMED_FRAMES, 6, 16, 1, 1 },
	{ PMA_DLID_ERRORS, 10, 16, 1, 3 },
	{ RNICPI_SIM_NO_VL_DROPS, 12, 16, 1, 4 },
	{ RNICPI_SIM_LOOP_DROPS, 14, 16, 1, 5 },
	{}
};

static const struct field xmit_discard_fields[] = {
	{ RNICPI_SIM_INACTIVE_DISCARDS, 4, 16, 1, 0 },
	{ RNICPI_SIM_MTU_DISCARDS, 6, 16, 1, 1 },
	{ RNICPI_SIM_HOQ_DROPS, 10, 16, 1, 3 },
	{}
};

/* The ports that a request names. */
struct selection {
	struct sim_port *first;
	struct sim_port *last;
};

static bool select_ports(struct sim_port *asked, u8 number, struct selection *ports)
{
	struct sim_node *node = asked->node;

	if (number == ALL_PORTS)
		*ports = (struct selection){ &node->ports[1], &node->ports[node->num_ports] };
	else if (!number && !sim_is_switch(node))
		*ports = (struct selection){ asked, asked };
	else if (number <= node->num_ports)
		*ports = (struct selection){ &node->ports[number], &node->ports[number] };
	else
		return false;
	return true;
}

static int prepare_zeros(struct selection ports)
{
	for (struct sim_port *port = ports.first; port <= ports.last; port++) {
		port->mgmt->zeros = port->mgmt->zeros ?:
				   kcalloc(PMA_COUNTERS, sizeof(u64), GFP_KERNEL);
		if (!port->mgmt->zeros)
			return -ENOMEM;
	}
	return 0;
}

/* Packets count meanwhile, so the difference may be a little off, but never below zero. */
static u64 less(u64 total, u64 part)
{
	return total - min(total, part);
}

static u64 read_counter(struct sim_port *port, unsigned int counter)
{
	switch (counter) {
	case PMA_XMIT_UNICAST:
		return less(sim_port_counter(port, RNICPI_SIM_XMIT_PACKETS),
			    sim_port_counter(port, RNICPI_SIM_XMIT_MULTICAST));
	case PMA_RCV_UNICAST:
		return less(sim_port_counter(port, RNICPI_SIM_RCV_PACKETS),
			    sim_port_counter(port, RNICPI_SIM_RCV_MULTICAST));
	case PMA_PHYSICAL_ERRORS:
		return sim_port_counter(port, RNICPI_SIM_RCV_ERRORS);
	case PMA_DLID_ERRORS:
		return less(sim_port_counter(port, RNICPI_SIM_RELAY_ERRORS),
			    sim_port_counter(port, RNICPI_SIM_NO_VL_DROPS) +
			    sim_port_counter(port, RNICPI_SIM_LOOP_DROPS));
	default:
		return sim_port_counter(port, counter);
	}
}

static void report(const struct field *field, struct selection ports, bool clear, u8 *data)
{
	unsigned int size = BITS_TO_BYTES(field->bits);
	u64 sum = 0;

	for (struct sim_port *port = ports.first; port <= ports.last; port++) {
		u64 count = read_counter(port, field->counter);

		if (clear)
			port->mgmt->zeros[field->counter] = count;
		sum += less(count, port->mgmt->zeros ? port->mgmt->zeros[field->counter] : 0);
	}
	sum = min(sum / field->unit, GENMASK_ULL(field->bits - 1, 0));
	/* Half a byte is the high one. */
	sum <<= size * BITS_PER_BYTE - field->bits;
	for (int i = size - 1; i >= 0; i--, sum >>= BITS_PER_BYTE)
		data[field->offset + i] = sum;
}

/* All layouts start alike. Each has its second mask, if any, in a place of its own. */
static u16 counters(struct sim_port *port, const struct ib_pma_mad *request, u8 *data,
		    const struct field *fields, u16 select2)
{
	const struct ib_pma_portcounters *asked = (const void *)request->data;
	struct selection ports;
	u32 cleared = 0;

	memcpy(data, asked, offsetofend(struct ib_pma_portcounters, counter_select));
	if (!select_ports(port, asked->port_select, &ports))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (request->mad_hdr.method == IB_MGMT_METHOD_SET)
		cleared = be16_to_cpu(asked->counter_select) | (u32)select2 << 16;
	if (cleared && prepare_zeros(ports))
		return IB_MGMT_MAD_STATUS_BUSY;
	for (; fields->bits; fields++)
		report(fields, ports, cleared & BIT(fields->select), data);
	return 0;
}

static u16 class_port_info(struct ib_class_port_info *info)
{
	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = PMA_CLASS_VERSION;
	info->capability_mask = IB_PMA_CLASS_CAP_ALLPORTSELECT | IB_PMA_CLASS_CAP_EXT_WIDTH |
				IB_PMA_CLASS_CAP_XMIT_WAIT | CAP_QP1_DROPS;
	ib_set_cpi_capmask2(info, CAP2_EXTENDED_ERRORS);
	ib_set_cpi_resp_time(info, RESPONSE_TIME);
	return 0;
}

static u16 serve(struct sim_port *port, const struct ib_pma_mad *request, u8 *data)
{
	const struct ib_pma_portcounters_ext *extended = (const void *)request->data;
	const struct ib_pma_portcounters *basic = (const void *)request->data;
	const struct ib_mad_hdr *header = &request->mad_hdr;

	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    header->class_version != PMA_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	if (header->attr_id == IB_PMA_PORT_COUNTERS)
		return counters(port, request, data, basic_fields, basic->reserved1);
	if (header->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		return counters(port, request, data, extended_fields,
				be32_to_cpu(extended->reserved1));
	if (header->attr_id == RCV_ERROR_DETAILS)
		return counters(port, request, data, rcv_error_fields, 0);
	if (header->attr_id == XMIT_DISCARD_DETAILS)
		return counters(port, request, data, xmit_discard_fields, 0);
	if (header->attr_id == IB_PMA_CLASS_PORT_INFO && header->method == IB_MGMT_METHOD_GET)
		return class_port_info((struct ib_class_port_info *)data);
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

void sim_pma_process(struct sim_port *port, const struct ib_mad *mad, struct ib_mad *reply)
{
	struct ib_pma_mad *resource = (struct ib_pma_mad *)reply;

	sim_mad_start_reply(mad, reply);
	memset(resource->data, 0, sizeof(resource->data));
	reply->mad_hdr.status =
		cpu_to_be16(serve(port, (const struct ib_pma_mad *)mad, resource->data));
}
