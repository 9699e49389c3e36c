// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes a topology from a file, and hands one to the kernel. */
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "lib/netlink.h"
#include "topology.h"

/* "-" is standard input. */
void topology_open(struct topology *topology, const char *path)
{
	struct topology_file file = {
		.stream = stdin,
		.name = "(standard input)",
		.warnings = stderr,
		.may_include = true,
	};

	if (strcmp(path, "-") != 0) {
		file.name = path;
		file.stream = fopen(path, "re");
		if (!file.stream)
			die("cannot open %s: %m", path);
	}
	/* With the place first, as a compiler has it, so that an editor can go there. */
	if (!topology_read(topology, &file)) {
		fprintf(stderr, "%s\n", file.error);
		exit(EXIT_FAILURE);
	}
	if (file.stream != stdin)
		fclose(file.stream);
}

static void put_cable(struct request *request, const struct port *port)
{
	sim_put_u32(request, RNICPI_SIM_ATTR_PEER_INDEX, port->peer->index);
	sim_put_u32(request, RNICPI_SIM_ATTR_PEER_PORT, port->peer_port);
	sim_put_u32(request, RNICPI_SIM_ATTR_WIDTH, port->cable.width);
	sim_put_u32(request, RNICPI_SIM_ATTR_SPEED, port->cable.speed);
	sim_put_u32(request, RNICPI_SIM_ATTR_MTU, port->cable.mtu);
	if (port->cable.length_cm)
		sim_put_u32(request, RNICPI_SIM_ATTR_LENGTH_CM, port->cable.length_cm);
}

static void put_port(struct request *request, const struct node *node, uint32_t number)
{
	const struct port *port = &node->ports[number];
	size_t nest;

	if (!port->guid && !leads_cable(node, number))
		return;
	nest = sim_start_nest(request, RNICPI_SIM_ATTR_PORT_RECORD);
	sim_put_u32(request, RNICPI_SIM_ATTR_PORT, number);
	if (port->guid)
		sim_put_u64(request, RNICPI_SIM_ATTR_GUID, port->guid);
	if (port->guid && port->prefix)
		sim_put_u64(request, RNICPI_SIM_ATTR_PREFIX, port->prefix);
	if (port->lid)
		sim_put_u32(request, RNICPI_SIM_ATTR_LID, port->lid);
	if (port->lmc)
		sim_put_u32(request, RNICPI_SIM_ATTR_LMC, port->lmc);
	if (leads_cable(node, number))
		put_cable(request, port);
	sim_end_nest(request, nest);
}

static void put_node(struct request *request, const struct node *node)
{
	size_t nest = sim_start_nest(request, RNICPI_SIM_ATTR_NODE_RECORD);

	sim_put_string(request, RNICPI_SIM_ATTR_NODE, node->name);
	sim_put_string(request, RNICPI_SIM_ATTR_DESCRIPTION, node->description);
	sim_put_u32(request, RNICPI_SIM_ATTR_TYPE, node->type);
	sim_put_u32(request, RNICPI_SIM_ATTR_NUM_PORTS, node->num_ports);
	sim_put_u64(request, RNICPI_SIM_ATTR_GUID, node->guid);
	if (node->system_guid)
		sim_put_u64(request, RNICPI_SIM_ATTR_SYSTEM_GUID, node->system_guid);
	if (node->vendor_id != NO_ID)
		sim_put_u32(request, RNICPI_SIM_ATTR_VENDOR_ID, node->vendor_id);
	if (node->device_id != NO_ID)
		sim_put_u32(request, RNICPI_SIM_ATTR_DEVICE_ID, node->device_id);
	if (node->enhanced_port0)
		sim_put_flag(request, RNICPI_SIM_ATTR_ENHANCED_PORT0);
	for (uint32_t number = first_end_port(node); number <= node->num_ports; number++)
		put_port(request, node, number);
	sim_end_nest(request, nest);
}

void topology_load(const struct topology *topology)
{
	const struct node *node;
	struct request request;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_LOAD);
	for_each_node(node, topology)
		put_node(&request, node);
	sim_call(&request);
}
