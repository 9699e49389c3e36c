// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A libFuzzer target for the topology parser. Beyond not crashing, a refusal
 * must name a line, and what is accepted must be whole and must read back the same.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "topology/topology.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_node(const struct node *node)
{
	assert(node->guid && *node->name);
	for (uint32_t i = first_end_port(node); i <= last_end_port(node); i++)
		assert(node->ports[i].guid && node->ports[i].lid <= RNICPI_SIM_MAX_LIDS);
	for (uint32_t i = 1; i <= node->num_ports; i++) {
		const struct port *port = &node->ports[i], *far;

		if (!port->peer)
			continue;
		far = &port->peer->ports[port->peer_port];
		assert(far != port && far->peer == node && far->peer_port == i);
		assert(!memcmp(&far->cable, &port->cable, sizeof(port->cable)));
	}
}

/* Returns NULL if the text is refused. */
static char *normalise(const void *text, size_t size)
{
	struct topology_file file = { .stream = fmemopen((void *)text, size, "r"), .name = "f" };
	struct topology topology = {};
	char *warnings, *result = NULL;
	size_t warnings_size, length;
	const struct node *node;

	file.warnings = open_memstream(&warnings, &warnings_size);
	if (topology_read(&topology, &file)) {
		FILE *out = open_memstream(&result, &length);

		for_each_node(node, &topology)
			check_node(node);
		topology_write(&topology, out);
		fclose(out);
		topology_free(&topology);
	} else {
		assert(!strncmp(file.error, "f:", 2) && atoi(file.error + 2) > 0);
	}
	fclose(file.stream);
	fclose(file.warnings);
	free(warnings);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *first = size ? normalise(data, size) : NULL, *second;

	if (!first)
		return 0;
	second = normalise(first, strlen(first));
	assert(second && !strcmp(first, second));
	free(first);
	free(second);
	return 0;
}
