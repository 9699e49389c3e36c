/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A fabric's nodes and cables, whether they come from a file, a generator or the kernel. */
#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include <rnicpi/defs.h>
#include <rnicpi/sim.h>
#include <stdio.h>

#include "cable.h"
#include "prefix.h"

#define NO_ID UINT32_MAX

struct port {
	/* These three are for all but a switch's outer ports. Zero means not given. */
	uint64_t guid;
	uint32_t lid;
	uint32_t lmc;

	/* Of its subnet, on any port that has a cable and on port 0. Zero is link-local. */
	uint64_t prefix;

	/* NULL without a cable. Both ends hold the same description of it. */
	struct node *peer;
	uint32_t peer_port;
	struct cable cable;

	/* Only the kernel knows these. */
	bool down;
	uint64_t sent_bytes;
};

struct node {
	char name[RNICPI_SIM_MAX_TEXT + 1];
	char description[RNICPI_SIM_MAX_TEXT + 1];
	char device[RNICPI_NAME_SIZE];
	enum rnicpi_node_type type;
	uint32_t index;
	uint64_t guid;
	uint64_t system_guid;
	/* Or NO_ID. */
	uint32_t vendor_id;
	uint32_t device_id;
	bool enhanced_port0;
	uint32_t num_ports;
	/* Indexed by number, so only a switch uses the first. */
	struct port ports[];
};

struct topology {
	struct node **nodes;
	uint32_t count;
	uint32_t capacity;
};

#define for_each_node(node, topology) \
	for (uint32_t node##_index = 0; \
	     node##_index < (topology)->count && ((node) = (topology)->nodes[node##_index]); \
	     node##_index++)

static inline bool is_switch(const struct node *node)
{
	return node->type == RNICPI_NODE_IB_SWITCH;
}

static inline bool is_router(const struct node *node)
{
	return node->type == RNICPI_NODE_IB_ROUTER;
}

/* The ports that have a GUID and a LID run from the first of these to the last. */
static inline uint32_t first_end_port(const struct node *node)
{
	return is_switch(node) ? 0 : 1;
}

static inline uint32_t last_end_port(const struct node *node)
{
	return is_switch(node) ? 0 : node->num_ports;
}

/* True at just one end of each cable. */
static inline bool leads_cable(const struct node *node, uint32_t number)
{
	const struct port *port = &node->ports[number];

	if (port->peer == node)
		return number < port->peer_port;
	return port->peer && node->index < port->peer->index;
}

struct node *topology_add(struct topology *topology, enum rnicpi_node_type type, const char *name,
			  uint32_t num_ports);
void topology_connect(struct node *a, uint32_t a_port, struct node *b, uint32_t b_port,
		      const struct cable *cable);
void topology_free(struct topology *topology);
uint64_t default_guid(const struct node *node);

/**
 * struct topology_file - text to read a topology from
 * @stream: the text
 * @name: for messages, and for finding included files
 * @warnings: where they go
 * @may_include: whether the text may name other files
 * @error: after a refusal, "FILE:LINE: cause"
 */
struct topology_file {
	FILE *stream;
	const char *name;
	FILE *warnings;
	bool may_include;
	char error[1024];
};

/* Each of these fills an empty topology. */
bool topology_read(struct topology *topology, struct topology_file *file);
void topology_generate(struct topology *topology, int argc, char **argv);
void topology_open(struct topology *topology, const char *path);
void topology_generate_rails(struct topology *topology, uint32_t adapters, uint32_t rails);
void topology_fetch(struct topology *topology);

void topology_write(const struct topology *topology, FILE *out);
void topology_draw(const struct topology *topology);
void topology_load(const struct topology *topology);

#endif /* TOPOLOGY_H */
