// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes cables of the port lines, each of which gives one end's view. */
#include <inttypes.h>

#include "parser.h"

/* Ends settle on what both can do. Returns false if they differed. */
static bool negotiate(uint32_t *value, uint32_t other)
{
	bool equal = !*value || !other || *value == other;

	if (!*value || (other && other < *value))
		*value = other;
	return equal;
}

static void merge(struct parser *parser, struct cable *cable, const struct cable *other)
{
	bool equal = negotiate(&cable->width, other->width);

	equal &= negotiate(&cable->speed, other->speed);
	equal &= negotiate(&cable->mtu, other->mtu);
	equal &= negotiate(&cable->length_cm, other->length_cm);
	if (!equal)
		warn_once(parser, WARN_UNEQUAL_ENDS,
			  "the ends of this cable differ; such cables get the lower value");
}

/* Only for a refusal, so a search will do. */
static const struct place *first_use(struct parser *parser, const struct node *node, uint32_t port)
{
	const struct cable_end *end = parser->ends;

	while ((end->node != node || end->port != port) &&
	       (end->peer_port != port || find_node(parser, end->peer_name) != node))
		end++;
	return &end->place;
}

static bool check_free(struct parser *parser, const struct node *node, uint32_t number,
		       const struct node *peer, uint32_t peer_port)
{
	const struct port *port = &node->ports[number];
	const struct place *first;

	if (!port->peer || (port->peer == peer && port->peer_port == peer_port))
		return true;
	first = first_use(parser, node, number);
	return refuse(parser,
		      "port %u of \"%s\" is used twice: for \"%s\"[%u] here, and for \"%s\"[%u] at %s:%"
		      PRIu64, number, node->name, peer->name, peer_port, port->peer->name,
		      port->peer_port, first->file, first->line);
}

/* What a port line says of the far port counts if that port has not spoken for itself. */
static bool describe_peer(struct parser *parser, const struct cable_end *end, struct node *peer)
{
	uint32_t number = is_switch(peer) ? 0 : end->peer_port;
	struct port *port = &peer->ports[number];

	port->lid = port->lid ?: end->peer_lid;
	if (!end->peer_guid || is_switch(peer) || end->peer_guid == port->guid)
		return true;
	if (!port->guid)
		return set_port_guid(parser, peer, number, end->peer_guid);
	warn_once(parser, WARN_PEER_GUID, "port %u of \"%s\" gives itself another GUID, which wins",
		  number, peer->name);
	return true;
}

static bool join(struct parser *parser, const struct cable_end *end)
{
	struct node *peer = find_node(parser, end->peer_name);
	struct cable cable = end->cable;

	parser->place = end->place;
	if (!peer)
		return refuse(parser, "the peer \"%s\" is not defined", end->peer_name);
	if (!check_port(parser, peer, end->peer_port))
		return false;
	if (peer == end->node && end->peer_port == end->port)
		return refuse(parser, "port %u of \"%s\" is its own peer", end->port, peer->name);
	if (!check_free(parser, end->node, end->port, peer, end->peer_port) ||
	    !check_free(parser, peer, end->peer_port, end->node, end->port))
		return false;
	merge(parser, &cable, &end->node->ports[end->port].cable);
	topology_connect(end->node, end->port, peer, end->peer_port, &cable);
	return describe_peer(parser, end, peer);
}

bool join_cables(struct parser *parser)
{
	struct node *node;

	for (size_t i = 0; i < parser->num_ends; i++)
		if (!join(parser, &parser->ends[i]))
			return false;
	for_each_node(node, parser->topology)
		for (uint32_t number = 1; number <= node->num_ports; number++)
			cable_fill_defaults(&node->ports[number].cable);
	return true;
}
