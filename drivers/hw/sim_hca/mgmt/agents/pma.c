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
/* In the byte after the constraint errors. */
#define SELECT2_XMIT_WAIT	BIT(16)

/* A counter on the wire. It stops at its largest value. */
struct field {
	u8 counter;
	u8 offset;
	u8 size;
	u8 unit;
	u32 select;
};

#define FIELD(layout, member, counter, unit, select)             \
	{ RNICPI_SIM_##counter, offsetof(struct layout, member), \
	  sizeof_field(struct layout, member), unit, select }
#define BASIC(...) FIELD(ib_pma_portcounters, __VA_ARGS__)
#define EXTENDED(...) FIELD(ib_pma_portcounters_ext, __VA_ARGS__)

static const struct field basic_fields[] = {
	BASIC(link_downed_counter, LINK_DOWNS, 1, BIT(2)),
	BASIC(port_rcv_errors, RCV_ERRORS, 1, BIT(3)),
	BASIC(port_rcv_switch_relay_errors, RELAY_ERRORS, 1, BIT(5)),
	BASIC(port_xmit_discards, XMIT_DISCARDS, 1, BIT(6)),
	BASIC(port_xmit_constraint_errors, XMIT_CONSTRAINT_ERRORS, 1, BIT(7)),
	BASIC(port_rcv_constraint_errors, RCV_CONSTRAINT_ERRORS, 1, BIT(8)),
	BASIC(vl15_dropped, VL15_DROPS, 1, BIT(11)),
	BASIC(port_xmit_data, XMIT_BYTES, sizeof(u32), BIT(12)),
	BASIC(port_rcv_data, RCV_BYTES, sizeof(u32), BIT(13)),
	BASIC(port_xmit_packets, XMIT_PACKETS, 1, BIT(14)),
	BASIC(port_rcv_packets, RCV_PACKETS, 1, BIT(15)),
	BASIC(port_xmit_wait, XMIT_WAIT_NS, NS_PER_TICK, SELECT2_XMIT_WAIT),
};

static const struct field extended_fields[] = {
	EXTENDED(port_xmit_data, XMIT_BYTES, sizeof(u32), BIT(0)),
	EXTENDED(port_rcv_data, RCV_BYTES, sizeof(u32), BIT(1)),
	EXTENDED(port_xmit_packets, XMIT_PACKETS, 1, BIT(2)),
	EXTENDED(port_rcv_packets, RCV_PACKETS, 1, BIT(3)),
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
				   kcalloc(RNICPI_SIM_PORT_COUNTERS, sizeof(u64), GFP_KERNEL);
		if (!port->mgmt->zeros)
			return -ENOMEM;
	}
	return 0;
}

static void report(const struct field *field, struct selection ports, bool clear, u8 *data)
{
	u64 sum = 0;

	for (struct sim_port *port = ports.first; port <= ports.last; port++) {
		u64 count = sim_port_counter(port, field->counter);

		if (clear)
			port->mgmt->zeros[field->counter] = count;
		sum += count - (port->mgmt->zeros ? port->mgmt->zeros[field->counter] : 0);
	}
	sum = min(sum / field->unit, GENMASK_ULL(field->size * BITS_PER_BYTE - 1, 0));
	for (int i = field->size - 1; i >= 0; i--, sum >>= BITS_PER_BYTE)
		data[field->offset + i] = sum;
}

/* Both layouts start alike. */
static u16 counters(struct sim_port *port, const struct ib_pma_mad *request, u8 *data,
		    const struct field *fields, size_t count)
{
	const struct ib_pma_portcounters *asked = (const void *)request->data;
	u32 cleared = 0;
	struct selection ports;

	memcpy(data, asked, offsetofend(struct ib_pma_portcounters, counter_select));
	if (!select_ports(port, asked->port_select, &ports))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (request->mad_hdr.method == IB_MGMT_METHOD_SET)
		cleared = be16_to_cpu(asked->counter_select) | asked->reserved1 << 16;
	if (cleared && prepare_zeros(ports))
		return IB_MGMT_MAD_STATUS_BUSY;
	for (size_t i = 0; i < count; i++)
		report(&fields[i], ports, cleared & fields[i].select, data);
	return 0;
}

static u16 class_port_info(struct ib_class_port_info *info)
{
	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = PMA_CLASS_VERSION;
	info->capability_mask = IB_PMA_CLASS_CAP_ALLPORTSELECT | IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF |
				IB_PMA_CLASS_CAP_XMIT_WAIT;
	ib_set_cpi_resp_time(info, RESPONSE_TIME);
	return 0;
}

static u16 serve(struct sim_port *port, const struct ib_pma_mad *request, u8 *data)
{
	const struct ib_mad_hdr *header = &request->mad_hdr;

	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    header->class_version != PMA_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	if (header->attr_id == IB_PMA_PORT_COUNTERS)
		return counters(port, request, data, basic_fields, ARRAY_SIZE(basic_fields));
	if (header->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		return counters(port, request, data, extended_fields, ARRAY_SIZE(extended_fields));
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
