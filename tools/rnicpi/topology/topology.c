// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "topology.h"

#define GUID_BASE 0x06726e0000000000

struct node *topology_add(struct topology *topology, enum rnicpi_node_type type, const char *name,
			  uint32_t num_ports)
{
	struct node *node = allocated(calloc(1, sizeof(*node) +
						(num_ports + 1) * sizeof(struct port)));

	if (topology->count == topology->capacity) {
		topology->capacity = 2 * topology->capacity + 64;
		topology->nodes = allocated(reallocarray(topology->nodes, topology->capacity,
							 sizeof(struct node *)));
	}
	memcpy(node->name, name, strnlen(name, RNICPI_SIM_MAX_TEXT));
	memcpy(node->description, node->name, sizeof(node->name));
	node->type = type;
	node->index = topology->count;
	node->vendor_id = NO_ID;
	node->device_id = NO_ID;
	node->num_ports = num_ports;
	topology->nodes[topology->count++] = node;
	return node;
}

static void plug(struct port *port, struct node *peer, uint32_t peer_port,
		 const struct cable *cable)
{
	port->peer = peer;
	port->peer_port = peer_port;
	port->cable = *cable;
}

void topology_connect(struct node *a, uint32_t a_port, struct node *b, uint32_t b_port,
		      const struct cable *cable)
{
	plug(&a->ports[a_port], b, b_port, cable);
	plug(&b->ports[b_port], a, a_port, cable);
}

void topology_free(struct topology *topology)
{
	for (uint32_t i = 0; i < topology->count; i++)
		free(topology->nodes[i]);
	free(topology->nodes);
	*topology = (struct topology){};
}

/* Locally administered, and spaced so that a node's ports can take the numbers after it. */
uint64_t default_guid(const struct node *node)
{
	return GUID_BASE + (node->index + 1ULL) * 0x100;
}
