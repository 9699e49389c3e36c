// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds what is cabled together without a router between, and gives each such
 * island its prefix. Those that need none share the link-local one.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/command.h"
#include "parser.h"

#define FIRST_DEFAULT_PREFIX 0xfec0000000000001

/* Each port starts as an island of its own. Only a root's other fields count. */
struct island {
	struct island *parent;
	const struct cable_end *named_by;
	uint64_t prefix;
	uint32_t gateways;
	bool is_routed;
};

struct survey {
	struct parser *parser;
	struct island **ports; /* each node's, by its index */
	const struct island *named[RNICPI_SIM_MAX_SUBNETS];
	uint32_t count;
};

static struct island *island_of(const struct survey *survey, const struct node *node, uint32_t port)
{
	struct island *island = &survey->ports[node->index][is_switch(node) ? 0 : port];

	for (; island->parent; island = island->parent)
		island->parent = island->parent->parent ?: island->parent;
	return island;
}

static void join_islands(const struct survey *survey)
{
	const struct parser *parser = survey->parser;

	for (const struct cable_end *end = parser->ends; end < parser->ends + parser->num_ends;
	     end++) {
		struct island *one = island_of(survey, end->node, end->port);
		struct island *other = island_of(survey, end->node->ports[end->port].peer,
						 end->peer_port);

		if (one != other)
			other->parent = one;
	}
}

static const struct island *holder_of(const struct survey *survey, uint64_t prefix)
{
	for (uint32_t i = 0; i < survey->count; i++)
		if (survey->named[i]->prefix == prefix)
			return survey->named[i];
	return NULL;
}

static bool give_prefix(struct survey *survey, struct island *island, uint64_t prefix)
{
	if (survey->count == RNICPI_SIM_MAX_SUBNETS)
		return refuse(survey->parser, "more than %d subnets", RNICPI_SIM_MAX_SUBNETS);
	island->prefix = prefix;
	survey->named[survey->count++] = island;
	return true;
}

static bool take_named_prefix(struct survey *survey, const struct cable_end *end)
{
	struct island *island = island_of(survey, end->node, end->port);
	const struct island *holder = holder_of(survey, end->prefix);
	struct parser *parser = survey->parser;

	if (holder == island)
		return true;
	if (island->prefix)
		return refuse(parser, "this subnet has the prefix %s already, from %s:%" PRIu64,
			      format_prefix(island->prefix).text, island->named_by->place.file,
			      island->named_by->place.line);
	if (holder)
		return refuse(parser,
			      "the prefix %s is repeated; another subnet has it at %s:%" PRIu64,
			      format_prefix(end->prefix).text, holder->named_by->place.file,
			      holder->named_by->place.line);
	island->named_by = end;
	parser->first_prefix = parser->first_prefix ?: end->prefix;
	return give_prefix(survey, island, end->prefix);
}

/* A dump of one subnet may show a router by its one port there, and that needs no prefix. */
static void count_gateways(const struct survey *survey, const struct node *router)
{
	uint32_t cables = 0;

	for (uint32_t number = 1; number <= router->num_ports; number++)
		cables += !!router->ports[number].peer;
	for (uint32_t number = 1; number <= router->num_ports; number++) {
		struct island *island = island_of(survey, router, number);

		island->gateways += !!router->ports[number].peer;
		island->is_routed |= cables > 1;
	}
}

static bool take_default_prefix(struct survey *survey, const struct cable_end *end)
{
	struct island *island = island_of(survey, end->node, end->port);
	uint64_t prefix = FIRST_DEFAULT_PREFIX;

	if (island->gateways > RNICPI_SIM_MAX_GATEWAYS)
		return refuse(survey->parser, "this subnet has more than %d ports of routers",
			      RNICPI_SIM_MAX_GATEWAYS);
	if (island->prefix || !island->is_routed)
		return true;
	while (holder_of(survey, prefix))
		prefix++;
	return give_prefix(survey, island, prefix);
}

static bool give_prefixes(struct survey *survey)
{
	struct parser *parser = survey->parser;
	const struct cable_end *end, *last = parser->ends + parser->num_ends;
	const struct node *node;

	for (end = parser->ends; end < last; end++) {
		parser->place = end->place;
		if (end->prefix && !take_named_prefix(survey, end))
			return false;
	}
	for_each_node(node, parser->topology)
		if (is_router(node))
			count_gateways(survey, node);
	for (end = parser->ends; end < last; end++) {
		parser->place = end->place;
		if (!take_default_prefix(survey, end))
			return false;
	}
	return true;
}

bool find_subnets(struct parser *parser)
{
	struct survey survey = { .parser = parser };
	struct node *node;
	bool good;

	if (!parser->num_ends)
		return true;
	survey.ports = allocated(calloc(parser->topology->count, sizeof(struct island *)));
	for_each_node(node, parser->topology)
		survey.ports[node->index] =
			allocated(calloc(last_end_port(node) + 1, sizeof(struct island)));
	join_islands(&survey);
	good = give_prefixes(&survey);
	for_each_node(node, parser->topology) {
		for (uint32_t number = first_end_port(node); number <= node->num_ports; number++) {
			uint64_t prefix = island_of(&survey, node, number)->prefix;

			node->ports[number].prefix = prefix == LINK_LOCAL_PREFIX ? 0 : prefix;
		}
	}
	for_each_node(node, parser->topology)
		free(survey.ports[node->index]);
	free(survey.ports);
	return good;
}
