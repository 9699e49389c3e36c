// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Node records and port records: what each port's own agent would say, under its LID.
 */
#include "mgmt/agents/sma.h"
#include "sa.h"

/* The first component of both records. Any of a port's LIDs will do for it. */
#define COMPONENT_LID		BIT_ULL(0)
#define COMPONENT_CAP_MASK	BIT_ULL(7)
/* In the modifier: a port needs only the capabilities that the query has, and may have more. */
#define MATCH_CAPABILITIES	BIT(31)

struct node_record {
	__be16 lid;
	__be16 reserved;
	struct ib_node_info info;
	u8 description[IB_SMP_DATA_SIZE];
	u8 padding[4];
} __packed;

struct port_record {
	__be16 lid;
	u8 number;
	u8 options;
	u8 info[IB_SMP_DATA_SIZE];
	u8 padding[4];
} __packed;

/* The bits of each component, in their order. */
static const u16 node_components[] = { 16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512, 0 };
static const u16 port_components[] = {
	16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4,
	4, 4, 8, 8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 3, 5, 3, 5, 4, 4, 0
};

static bool bits_are_equal(const u8 *one, const u8 *other, u32 first, u32 count)
{
	for (u32 bit = first; bit < first + count; bit++)
		if ((one[bit / BITS_PER_BYTE] ^ other[bit / BITS_PER_BYTE]) &
		    0x80 >> bit % BITS_PER_BYTE)
			return false;
	return true;
}

/* Adds the record if it has the query's values for these components. */
static u16 offer(struct sa_call *call, u64 components, const u16 *widths, const void *record,
		 size_t size)
{
	for (u32 first = 0; *widths; first += *widths++, components >>= 1)
		if (components & 1 && !bits_are_equal(record, call->query, first, *widths))
			return 0;
	if (components)
		return RNICPI_SA_INVALID_REQUEST;
	if (call->method == IB_MGMT_METHOD_GET && call->size > IB_MGMT_SA_HDR)
		return RNICPI_SA_TOO_MANY_RECORDS;
	return sa_add_record(call, record, size);
}

static u16 offer_node(struct sa_call *call, struct sim_port *end)
{
	struct node_record record = { .lid = cpu_to_be16(end->link.lid) };

	sma_node_info(&(struct sma_call){ .port = end, .get = &record.info });
	sma_node_description(&(struct sma_call){ .port = end, .get = record.description });
	return offer(call, call->components & ~COMPONENT_LID, node_components, &record,
		     sizeof(record));
}

static u16 offer_port(struct sa_call *call, struct sim_port *port)
{
	const size_t cap_mask = offsetof(struct ib_port_info, cap_mask);
	const struct port_record *query = call->query;
	u64 components = call->components & ~COMPONENT_LID;
	struct sim_port *end = sim_end_port(port);
	struct port_record record = { .lid = cpu_to_be16(end->link.lid), .number = port->number };

	sma_port_info(&(struct sma_call){
		.port = end,
		.modifier = port->number,
		.get = record.info,
		.hides_m_key = true,
	});
	if (components & COMPONENT_CAP_MASK && call->modifier & MATCH_CAPABILITIES) {
		if (get_unaligned_be32(query->info + cap_mask) &
		    ~get_unaligned_be32(record.info + cap_mask))
			return 0;
		components &= ~COMPONENT_CAP_MASK;
	}
	return offer(call, components, port_components, &record, sizeof(record));
}

/* A manager knows only what it can reach, and tells only of what the asker can talk to. */
static bool is_known(const struct sa_call *call, const struct sim_port *end)
{
	bool reached = end == call->sm->home;

	for (u32 i = 1; !reached && sim_is_switch(end->node) && i <= end->node->num_ports; i++)
		reached = sim_link_is_up(&end->node->ports[i]);
	if (!end->link.lid || !(reached || sim_link_is_up(end)))
		return false;
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (sim_port_find_pkey(end, call->asker->link.pkeys[i]) >= 0)
			return true;
	return false;
}

static u16 search(struct sa_call *call, bool outer_ports,
		  u16 (*consider)(struct sa_call *call, struct sim_port *port))
{
	u16 lid = get_unaligned_be16(call->query), status = 0;
	struct sim_port *port;
	bool wanted = false;

	if (call->method != IB_MGMT_METHOD_GET && call->method != RNICPI_SA_GET_TABLE)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	/* A switch's port 0 comes before its others. */
	sim_for_each_subnet_port(port, call->sm->subnet) {
		bool is_end = port == sim_end_port(port);

		if (is_end)
			wanted = (!(call->components & COMPONENT_LID) ||
				  sim_port_has_lid(port, lid)) && is_known(call, port);
		if (wanted && (is_end || outer_ports))
			status = consider(call, port);
		if (status)
			break;
		cond_resched();
	}
	return status;
}

u16 sa_node_records(struct sa_call *call)
{
	return search(call, false, offer_node);
}

u16 sa_port_records(struct sa_call *call)
{
	return search(call, true, offer_port);
}
