// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A node's record: its header, and a line for each cabled port. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "parser.h"

struct name {
	const char *text;
	struct node *node;
	struct place place;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

struct node *find_node(struct parser *parser, const char *name)
{
	struct name **found = tfind(&(struct name){ .text = name }, &parser->names, compare_names);

	return found ? (*found)->node : NULL;
}

void forget_names(struct parser *parser)
{
	tdestroy(parser->names, free);
}

static bool remember_name(struct parser *parser, struct node *node)
{
	struct name *name = allocated(malloc(sizeof(*name))), **first;

	*name = (struct name){ node->name, node, parser->place };
	first = allocated(tsearch(name, &parser->names, compare_names));
	if (*first == name)
		return true;
	free(name);
	return refuse(parser, "the name \"%s\" is repeated; it is first at %s:%" PRIu64, node->name,
		      (*first)->place.file, (*first)->place.line);
}

static bool check_name(struct parser *parser, const char *name)
{
	if (!*name || strlen(name) > RNICPI_SIM_MAX_TEXT)
		return refuse(parser, "a name must have 1 to %d bytes, not %zu",
			      RNICPI_SIM_MAX_TEXT, strlen(name));
	return true;
}

bool check_port(struct parser *parser, const struct node *node, uint64_t port)
{
	if (!port || port > node->num_ports)
		return refuse(parser, "\"%s\" has no port %" PRIu64 "; its ports are 1 to %u",
			      node->name, port, node->num_ports);
	return true;
}

static bool check_limits(struct parser *parser)
{
	if (parser->switches > RNICPI_SIM_MAX_SWITCHES)
		return refuse(parser, "more than %d switches", RNICPI_SIM_MAX_SWITCHES);
	if (parser->routers > RNICPI_SIM_MAX_ROUTERS)
		return refuse(parser, "more than %d routers", RNICPI_SIM_MAX_ROUTERS);
	if (parser->ports > RNICPI_SIM_MAX_PORTS)
		return refuse(parser, "more than %d ports", RNICPI_SIM_MAX_PORTS);
	if (parser->switches + (parser->adapter_ports << parser->lmc) > RNICPI_SIM_MAX_LIDS)
		return refuse(parser, "more than the %d LIDs of a subnet, at LMC %u",
			      RNICPI_SIM_MAX_LIDS, parser->lmc);
	return true;
}

static bool count_node(struct parser *parser, const struct node *node)
{
	parser->routers += is_router(node);
	parser->ports += node->num_ports + is_switch(node);
	if (is_switch(node))
		parser->switches++;
	else
		parser->adapter_ports += node->num_ports;
	return check_limits(parser);
}

/* As in ibsim, the vendor and device stay for later nodes. GUIDs are used up. */
static bool apply_assignments(struct parser *parser, struct node *node)
{
	struct next_guids guids = parser->next_guids[node->type];
	struct place header = parser->place;

	node->vendor_id = parser->vendor_id;
	node->device_id = parser->device_id;
	node->system_guid = parser->system_guid;
	parser->system_guid = 0;
	parser->next_guids[node->type] = (struct next_guids){};
	if (!guids.node)
		return true;
	parser->place = guids.place;
	if (!set_node_guid(parser, node, guids.node) ||
	    (guids.port && is_switch(node) && !set_port_guid(parser, node, 0, guids.port)))
		return false;
	parser->place = header;
	return true;
}

/* Sets parser->node. */
bool start_node(struct parser *parser, enum rnicpi_node_type type, const char *name,
		uint32_t ports)
{
	parser->node = topology_add(parser->topology, type, name, ports);
	memset(parser->listed, 0, sizeof(parser->listed));
	return remember_name(parser, parser->node) && count_node(parser, parser->node);
}

/* @text follows the type. */
bool read_header(struct parser *parser, enum rnicpi_node_type type, char *text)
{
	uint64_t ports;
	char *name;

	if (!take_number(&text, 10, &ports))
		return refuse(parser, "expected the number of ports after the node's type");
	name = take_quoted(&text);
	if (!name)
		return refuse(parser, "expected the node's name, in straight double quotes");
	if (!check_name(parser, name))
		return false;
	if (!at_end(text))
		return refuse(parser, "expected a '#' or nothing after the node's name");
	if (!ports || ports > RNICPI_SIM_MAX_NODE_PORTS)
		return refuse(parser, "a node has 1 to %d ports, not %" PRIu64,
			      RNICPI_SIM_MAX_NODE_PORTS, ports);
	return start_node(parser, type, name, ports) && apply_assignments(parser, parser->node) &&
	       (!take_char(&text, '#') || read_header_comment(parser, text));
}

/* "[PORT]", then perhaps a chassis's "[ext N]", then perhaps "(GUID)". */
static bool read_port(struct parser *parser, char **text, uint64_t *port, uint64_t *guid)
{
	uint64_t external;

	if (take_char(text, '[') && (!take_number(text, 10, port) || !take_char(text, ']')))
		return refuse(parser, "expected a port's number between '[' and ']'");
	if (take_char(text, '[') && (!take_word(text, "ext") || !take_number(text, 10, &external) ||
				     !take_char(text, ']')))
		return refuse(parser, "expected [ext N] or no second bracket after a port");
	if (take_char(text, '(') && (!take_number(text, 16, guid) || !take_char(text, ')')))
		return refuse(parser, "expected a GUID in hexadecimal between '(' and ')'");
	return true;
}

static bool read_own_port(struct parser *parser, struct cable_end *end, char **text)
{
	struct node *node = end->node;
	uint64_t port = 0, guid = 0;

	if (!read_port(parser, text, &port, &guid) || !check_port(parser, node, port))
		return false;
	end->port = port;
	if (parser->listed[port])
		return refuse(parser, "port %u of \"%s\" is used twice", end->port, node->name);
	parser->listed[port] = true;
	return !guid || is_switch(node) || set_port_guid(parser, node, port, guid);
}

static bool read_peer(struct parser *parser, struct cable_end *end, char **text)
{
	const char *name = take_quoted(text);
	uint64_t port = 1;

	if (!name)
		return refuse(parser, "expected the peer's name, in straight double quotes");
	if (!check_name(parser, name) || !read_port(parser, text, &port, &end->peer_guid))
		return false;
	if (port > RNICPI_SIM_MAX_NODE_PORTS)
		return refuse(parser, "\"%s\" has no port %" PRIu64, name, port);
	memcpy(end->peer_name, name, strlen(name) + 1);
	end->peer_port = port;
	return true;
}

void add_cable_end(struct parser *parser, const struct cable_end *end)
{
	if (parser->num_ends == parser->max_ends) {
		parser->max_ends = 2 * parser->max_ends + 64;
		parser->ends =
			allocated(reallocarray(parser->ends, parser->max_ends, sizeof(*end)));
	}
	parser->ends[parser->num_ends++] = *end;
}

bool read_port_line(struct parser *parser, char *text)
{
	struct cable_end end = { .place = parser->place, .node = parser->node };

	if (!end.node)
		return refuse(parser, "a port line needs a Switch, Ca, Hca or Rt line above it");
	if (!read_own_port(parser, &end, &text) || !read_peer(parser, &end, &text) ||
	    !read_port_tail(parser, &end, text) || !check_limits(parser))
		return false;
	add_cable_end(parser, &end);
	return true;
}
