// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes nodes and the ends of cables of a listing's ports, which may be in any order. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "parser.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PORT_AT(pointer) (*(struct listed_port *const *)(pointer))

static int compare_guids(const void *a, const void *b)
{
	return COMPARE(PORT_AT(a)->guid, PORT_AT(b)->guid);
}

/* "iblinkinfo --line" names no types, but only a switch has one GUID for several ports. */
static void infer_types(struct listed_port **ports, size_t count)
{
	qsort(ports, count, sizeof(struct listed_port *), compare_guids);
	for (size_t i = 0; i < count; i++) {
		bool shares = (i && ports[i - 1]->guid == ports[i]->guid) ||
			      (i + 1 < count && ports[i + 1]->guid == ports[i]->guid);

		if (!ports[i]->type)
			ports[i]->type = shares ? RNICPI_NODE_IB_SWITCH : RNICPI_NODE_IB_CA;
	}
}

/* Without a heading, an adapter's ports are known by one description and GUIDs that count up. */
static int compare_nodes(const struct listed_port *a, const struct listed_port *b)
{
	if (a->type != b->type)
		return COMPARE(a->type, b->type);
	if (a->type == RNICPI_NODE_IB_SWITCH)
		return COMPARE(a->guid, b->guid);
	if (a->heading || b->heading)
		return COMPARE(a->heading, b->heading);
	return COMPARE(a->guid - a->local.port, b->guid - b->local.port) ?:
	       strcmp(a->local.description, b->local.description);
}

static int compare_ports(const void *first, const void *second)
{
	const struct listed_port *a = PORT_AT(first), *b = PORT_AT(second);

	return compare_nodes(a, b) ?: COMPARE(a->local.port, b->local.port) ?: COMPARE(a, b);
}

/* Each port learns the lowest of its node, and that one how many the node has. */
static bool group_ports(struct parser *parser, struct listed_port **ports, size_t count)
{
	qsort(ports, count, sizeof(struct listed_port *), compare_ports);
	for (size_t i = 0; i < count; i++) {
		struct listed_port *port = ports[i], *before = i ? ports[i - 1] : NULL;

		port->lowest = before && !compare_nodes(before, port) ? before->lowest : port;
		port->lowest->num_ports = port->local.port;
		parser->place = port->place;
		if (port->lowest != port && before->local.port == port->local.port)
			return refuse(parser,
				      "port %u of \"%s\" is listed twice; it is first at %s:%"
				      PRIu64, port->local.port, port->local.description,
				      before->place.file, before->place.line);
	}
	return true;
}

/* No listing has a node's own GUID, so it shares its lowest port's. */
static bool make_node(struct parser *parser, struct listed_port *lowest)
{
	static const char letters[] = {
		[RNICPI_NODE_IB_CA] = 'H',
		[RNICPI_NODE_IB_SWITCH] = 'S',
		[RNICPI_NODE_IB_ROUTER] = 'R',
	};
	char name[RNICPI_SIM_MAX_TEXT + 1];
	struct node *node;

	snprintf(name, sizeof(name), "%c-%016" PRIx64, letters[lowest->type], lowest->guid);
	if (!start_node(parser, lowest->type, name, lowest->num_ports))
		return false;
	node = parser->node;
	lowest->node = node;
	memcpy(node->description, lowest->local.description, sizeof(node->description));
	return set_node_guid(parser, node, lowest->guid);
}

static bool add_port(struct parser *parser, const struct listed_port *port)
{
	uint32_t number = port->type == RNICPI_NODE_IB_SWITCH ? 0 : port->local.port;
	struct node *node;

	parser->place = port->place;
	if (!port->lowest->node && !make_node(parser, port->lowest))
		return false;
	node = port->lowest->node;
	node->ports[number].lid = port->local.lid;
	return node->ports[number].guid || set_port_guid(parser, node, number, port->guid);
}

static int compare_ends(const struct listed_end *a, const struct listed_end *b)
{
	if (a->guid || b->guid)
		return COMPARE(a->guid, b->guid) ?: COMPARE(a->port, b->port);
	return COMPARE(a->lid, b->lid) ?: COMPARE(a->port, b->port) ?:
	       strcmp(a->description, b->description);
}

static int compare_cables(const void *first, const void *second)
{
	const struct listed_port *a = PORT_AT(first), *b = PORT_AT(second);

	return compare_ends(&a->local, &b->local) ?: compare_ends(&a->peer, &b->peer);
}

/* A whole listing has each cable twice, so the peer is the port that lists it the other way. */
static bool add_cable(struct parser *parser, struct listed_port **ports, size_t count,
		      const struct listed_port *port)
{
	const struct listed_port reverse = { .local = port->peer, .peer = port->local };
	const struct listed_port *key = &reverse;
	struct listed_port **peer =
		bsearch(&key, ports, count, sizeof(struct listed_port *), compare_cables);
	struct cable_end end = {
		.place = port->place,
		.node = port->lowest->node,
		.port = port->local.port,
		.peer_port = port->peer.port,
		.cable = port->cable,
	};

	parser->place = port->place;
	if (!peer)
		return refuse(parser,
			      "no line lists this cable from its other end; the listing must be whole, and not of only some nodes");
	if ((peer > ports && !compare_cables(peer - 1, peer)) ||
	    (peer + 1 < ports + count && !compare_cables(peer + 1, peer)))
		return refuse(parser,
			      "several ports have this peer's LID and description; use iblinkinfo --line, which gives GUIDs");
	memcpy(end.peer_name, (*peer)->lowest->node->name, sizeof(end.peer_name));
	add_cable_end(parser, &end);
	return true;
}

static bool gather(struct parser *parser, struct listed_port **ports, size_t count)
{
	size_t ends = parser->num_ends;

	infer_types(ports, count);
	if (!group_ports(parser, ports, count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!add_port(parser, &parser->listing[i]))
			return false;
	qsort(ports, count, sizeof(struct listed_port *), compare_cables);
	for (size_t i = 0; i < count; i++)
		if (parser->listing[i].peer.port &&
		    !add_cable(parser, ports, count, &parser->listing[i]))
			return false;
	parser->place = parser->listing->place;
	return parser->num_ends > ends ||
	       refuse(parser, "no port in this listing has a cable; is it from iblinkinfo -d?");
}

bool gather_listing(struct parser *parser)
{
	struct listed_port **ports;
	bool good;

	if (!parser->num_listed)
		return true;
	ports = allocated(calloc(parser->num_listed, sizeof(struct listed_port *)));
	for (size_t i = 0; i < parser->num_listed; i++)
		ports[i] = &parser->listing[i];
	good = gather(parser, ports, parser->num_listed);
	free(ports);
	return good;
}
