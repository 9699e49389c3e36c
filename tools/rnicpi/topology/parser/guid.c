// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A GUID belongs to one node, to one port, or to a node and one of its ports. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "lib/command.h"
#include "parser.h"

/* Above every default_guid(). */
#define SPARE_GUIDS 0x06726e0100000000

struct claim {
	uint64_t guid;
	const struct node *node;
	bool by_port;
	struct place place;
};

static int compare_claims(const void *a, const void *b)
{
	uint64_t first = ((const struct claim *)a)->guid, second = ((const struct claim *)b)->guid;

	return (first > second) - (first < second);
}

/* Returns NULL, or the claim that is in the way. A node claims before its ports. */
static const struct claim *claim_guid(struct parser *parser, const struct node *node, bool by_port,
				      uint64_t guid)
{
	struct claim *claim = allocated(malloc(sizeof(*claim))), *first;

	*claim = (struct claim){ guid, node, by_port, parser->place };
	first = *(struct claim **)allocated(tsearch(claim, &parser->guids, compare_claims));
	if (first == claim)
		return NULL;
	free(claim);
	if (first->node != node || first->by_port == by_port)
		return first;
	first->by_port = true;
	return NULL;
}

static bool insist(struct parser *parser, const struct node *node, bool by_port, uint64_t guid)
{
	const struct claim *first = claim_guid(parser, node, by_port, guid);

	if (first)
		return refuse(parser,
			      "the GUID %#" PRIx64 " is repeated; \"%s\" has it at %s:%" PRIu64,
			      guid, first->node->name, first->place.file, first->place.line);
	return true;
}

bool set_node_guid(struct parser *parser, struct node *node, uint64_t guid)
{
	node->guid = guid;
	return insist(parser, node, false, guid);
}

bool set_port_guid(struct parser *parser, struct node *node, uint32_t port, uint64_t guid)
{
	node->ports[port].guid = guid;
	return insist(parser, node, true, guid);
}

/* The file may have used the usual number, as when it gives its adapters 1, 2 and 3. */
static uint64_t pick(struct parser *parser, const struct node *node, bool by_port, uint64_t guid,
		     uint64_t *spare)
{
	while (!guid || claim_guid(parser, node, by_port, guid))
		guid = *spare += 0x100;
	return guid;
}

void fill_in_guids(struct parser *parser)
{
	/* So that the files of two machines, which name their prefixes, get different GUIDs. */
	uint64_t machine = (parser->first_prefix & UINT8_MAX) << 24;
	uint64_t spare = SPARE_GUIDS + machine;
	struct node *node;

	for_each_node(node, parser->topology) {
		if (!node->guid)
			node->guid = pick(parser, node, false, default_guid(node) + machine,
					  &spare);
		for (uint32_t i = first_end_port(node); i <= last_end_port(node); i++)
			if (!node->ports[i].guid)
				node->ports[i].guid = pick(parser, node, true, node->guid + i,
							   &spare);
	}
}
