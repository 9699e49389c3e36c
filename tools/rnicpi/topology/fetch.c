// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks the kernel for the topology that it runs. */
#include "lib/command.h"
#include "lib/netlink.h"
#include "topology.h"

#define INCONSISTENT "the fabric was replaced meanwhile; try again"

static struct node *add_node(struct topology *topology, const struct reply *record)
{
	struct node *node = topology_add(topology, sim_get_u32(record, RNICPI_SIM_ATTR_TYPE),
					 sim_get_string(record, RNICPI_SIM_ATTR_NODE),
					 sim_get_u32(record, RNICPI_SIM_ATTR_NUM_PORTS));

	if (sim_get_u32(record, RNICPI_SIM_ATTR_INDEX) != node->index)
		die(INCONSISTENT);
	if (sim_has(record, RNICPI_SIM_ATTR_DESCRIPTION))
		snprintf(node->description, sizeof(node->description), "%s",
			 sim_get_string(record, RNICPI_SIM_ATTR_DESCRIPTION));
	snprintf(node->device, sizeof(node->device), "%s",
		 sim_get_string(record, RNICPI_SIM_ATTR_DEVICE));
	node->guid = sim_get_u64(record, RNICPI_SIM_ATTR_GUID);
	node->system_guid = sim_get_u64(record, RNICPI_SIM_ATTR_SYSTEM_GUID);
	node->vendor_id = sim_get_u32(record, RNICPI_SIM_ATTR_VENDOR_ID);
	node->device_id = sim_get_u32(record, RNICPI_SIM_ATTR_DEVICE_ID);
	node->enhanced_port0 = sim_has(record, RNICPI_SIM_ATTR_ENHANCED_PORT0);
	return node;
}

static void add_port(struct topology *topology, struct node *node, const struct reply *record)
{
	uint32_t number = sim_get_u32(record, RNICPI_SIM_ATTR_PORT);
	uint32_t peer = sim_get_u32(record, RNICPI_SIM_ATTR_PEER_INDEX);
	uint32_t peer_port = sim_get_u32(record, RNICPI_SIM_ATTR_PEER_PORT);
	struct cable cable = {
		.width = sim_get_u32(record, RNICPI_SIM_ATTR_WIDTH),
		.speed = sim_get_u32(record, RNICPI_SIM_ATTR_SPEED),
		.mtu = sim_get_u32(record, RNICPI_SIM_ATTR_MTU),
		.length_cm = sim_get_u32(record, RNICPI_SIM_ATTR_LENGTH_CM),
	};
	struct port *port;

	if (!node || number > node->num_ports)
		die(INCONSISTENT);
	port = &node->ports[number];
	port->guid = sim_get_u64(record, RNICPI_SIM_ATTR_GUID);
	/* A switch's port 0 comes before its others. */
	port->prefix = is_switch(node) && number ? node->ports[0].prefix :
						   sim_get_u64(record, RNICPI_SIM_ATTR_PREFIX);
	if (port->prefix == LINK_LOCAL_PREFIX)
		port->prefix = 0;
	port->lid = sim_get_u32(record, RNICPI_SIM_ATTR_LID);
	port->lmc = sim_get_u32(record, RNICPI_SIM_ATTR_LMC);
	port->sent_bytes = sim_get_counter(record, RNICPI_SIM_XMIT_BYTES);
	port->down = peer_port && (!sim_get_u32(record, RNICPI_SIM_ATTR_UP) ||
				   sim_get_u32(record, RNICPI_SIM_ATTR_STATE) == RNICPI_PORT_DOWN);
	/* Both ends are listed, so the later one can make the cable. */
	if (!peer_port || peer >= topology->count)
		return;
	if (peer_port > topology->nodes[peer]->num_ports)
		die(INCONSISTENT);
	cable_fill_defaults(&cable);
	topology_connect(node, number, topology->nodes[peer], peer_port, &cable);
}

void topology_fetch(struct topology *topology)
{
	struct reply reply, record;
	struct node *node = NULL;
	struct request request;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_DUMP);
	sim_send(&request, NLM_F_DUMP);
	while (sim_receive(&reply)) {
		if (sim_get_nest(&reply, RNICPI_SIM_ATTR_NODE_RECORD, 0, &record))
			node = add_node(topology, &record);
		else if (sim_get_nest(&reply, RNICPI_SIM_ATTR_PORT_RECORD, 0, &record))
			add_port(topology, node, &record);
	}
}
