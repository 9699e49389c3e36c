// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which of a fabric's adapters the nodes get. */
#include <stdlib.h>

#include "cluster.h"
#include "lib/command.h"
#include "topology/topology.h"

/* Each node points at another of its plane, and one of them at itself. */
static uint32_t plane_of(uint32_t *links, uint32_t index)
{
	while (links[index] != index) {
		links[index] = links[links[index]];
		index = links[index];
	}
	return index;
}

/* An adapter is in the plane of its first cable, since that is where its interface goes. */
static const struct node *first_peer(const struct node *adapter)
{
	for (uint32_t number = 1; number <= adapter->num_ports; number++)
		if (adapter->ports[number].peer)
			return adapter->ports[number].peer;
	return NULL;
}

static bool is_adapter(const struct node *node)
{
	return node->type == RNICPI_NODE_IB_CA;
}

static uint32_t *find_planes(const struct topology *topology)
{
	uint32_t *links = allocated(calloc(topology->count, sizeof(*links)));
	const struct node *node;

	for_each_node(node, topology)
		links[node->index] = node->index;
	for_each_node(node, topology) {
		for (uint32_t number = 1; number <= node->num_ports; number++) {
			const struct node *peer = node->ports[number].peer;

			if (!peer)
				continue;
			if (is_adapter(node) ? peer == first_peer(node) : !is_adapter(peer))
				links[plane_of(links, node->index)] = plane_of(links, peer->index);
		}
	}
	for_each_node(node, topology)
		links[node->index] = plane_of(links, node->index);
	return links;
}

/* Returns how many adapters it took, of the first planes that have @each. */
static uint32_t take(const struct topology *topology, const uint32_t *planes, uint32_t each,
		     uint32_t wanted, struct node **chosen)
{
	uint32_t *sizes = allocated(calloc(topology->count, sizeof(*sizes))), count = 0;
	struct node *node, *member;

	for_each_node(node, topology)
		sizes[planes[node->index]] += is_adapter(node) && first_peer(node);
	for_each_node(node, topology) {
		uint32_t plane = planes[node->index], end = count + each;

		if (count == wanted || !is_adapter(node) || sizes[plane] < each)
			continue;
		sizes[plane] = 0;
		for_each_node(member, topology)
			if (count < end && is_adapter(member) && planes[member->index] == plane)
				chosen[count++] = member;
	}
	free(sizes);
	return count;
}

/* A plane for each rail if there are so many. Otherwise a node's adapters follow each other. */
struct node **choose_adapters(const struct topology *topology, struct cluster cluster)
{
	uint32_t total = cluster.nodes * cluster.rails, *planes = find_planes(topology);
	struct node **chosen = allocated(calloc(2 * (size_t)total, sizeof(struct node *)));
	struct node **in_order = chosen + total;

	if (take(topology, planes, cluster.nodes, total, chosen) < total) {
		if (take(topology, planes, total, total, in_order) < total)
			die("the file has too few adapters that reach each other: %u %s needed",
			    total, total == 1 ? "is" : "are");
		for (uint32_t i = 0; i < total; i++)
			chosen[i % cluster.rails * cluster.nodes + i / cluster.rails] = in_order[i];
	}
	free(planes);
	return chosen;
}
