// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writes a topology for Graphviz. */
#include <inttypes.h>
#include <string.h>

#include "lib/quantity.h"
#include "lib/report.h"
#include "topology.h"

#define MAX_EXTRA_PEN_WIDTH 5.0

/* Inside a label's quotes, Graphviz acts on backslashes and on HTML's entities. */
static void draw_text(const char *text)
{
	char printable[4 * RNICPI_SIM_MAX_TEXT + 1];

	make_printable(printable, text);
	for (const char *c = printable; *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
		if (*c == '&')
			fputs("amp;", stdout);
	}
}

static void draw_node(const struct node *node)
{
	uint32_t lid = 0;

	printf("\tn%u [label=\"", node->index);
	draw_text(node->name);
	if (*node->description && strcmp(node->description, node->name) != 0) {
		fputs("\\n", stdout);
		draw_text(node->description);
	}
	if (*node->device)
		printf("\\n%s", node->device);
	for (uint32_t number = first_end_port(node); number <= last_end_port(node); number++) {
		if (node->ports[number].lid) {
			printf(lid ? ", %u" : "\\nLID %u", node->ports[number].lid);
			lid = node->ports[number].lid;
		}
	}
	printf("\"%s%s];\n",
	       is_switch(node) ? ", shape=box" : is_router(node) ? ", shape=diamond" : "",
	       *node->device ? ", style=filled, fillcolor=lightblue" : "");
}

static uint64_t traffic(const struct port *port)
{
	return port->peer ? port->sent_bytes + port->peer->ports[port->peer_port].sent_bytes : 0;
}

static void draw_cable(const struct node *node, uint32_t number, uint64_t most_traffic)
{
	const struct port *port = &node->ports[number];
	uint64_t bytes = traffic(port);

	printf("\tn%u -- n%u [taillabel=%u, headlabel=%u, label=\"%ux%s", node->index,
	       port->peer->index, number, port->peer_port, port->cable.width,
	       speed_name(port->cable.speed));
	if (bytes)
		printf("\\n%s", format_quantity(bytes, byte_units).text);
	if (port->down)
		fputs("\\ndown\", color=red, fontcolor=red, style=dashed", stdout);
	else
		fputs(bytes ? "\", color=blue" : "\"", stdout);
	if (bytes)
		printf(", penwidth=%.1f", 1 + MAX_EXTRA_PEN_WIDTH * bytes / most_traffic);
	puts("];");
}

/* Returns the prefix of a node's subnet, or 0 if it is in several, or in the link-local one. */
static uint64_t only_prefix(const struct node *node)
{
	uint64_t prefix = 0;

	for (uint32_t number = 1; number <= node->num_ports && !is_router(node); number++) {
		const struct port *port = &node->ports[number];

		if (port->peer && prefix && port->prefix != prefix)
			return 0;
		prefix = port->peer ? port->prefix : prefix;
	}
	return prefix;
}

/* Graphviz joins subgraphs that have the same name. */
static void draw_in_subnet(const struct node *node)
{
	uint64_t prefix = only_prefix(node);

	if (prefix)
		printf("\tsubgraph cluster_%016" PRIx64 " { label=\"%s/64\"; n%u; }\n", prefix,
		       format_prefix(prefix).text, node->index);
}

void topology_draw(const struct topology *topology)
{
	uint64_t most_traffic = 1;
	const struct node *node;

	puts("graph fabric {\n"
	     "\tgraph [rankdir=BT, overlap=false];\n"
	     "\tedge [color=gray50, fontsize=10];");
	for_each_node(node, topology) {
		draw_node(node);
		draw_in_subnet(node);
		for (uint32_t number = 1; number <= node->num_ports; number++)
			if (traffic(&node->ports[number]) > most_traffic)
				most_traffic = traffic(&node->ports[number]);
	}
	for_each_node(node, topology)
		for (uint32_t number = 1; number <= node->num_ports; number++)
			if (leads_cable(node, number))
				draw_cable(node, number, most_traffic);
	puts("}");
}
