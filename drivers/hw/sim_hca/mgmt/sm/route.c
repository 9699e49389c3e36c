// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Shortest paths. One search from each switch finds every other switch's ports
 * toward it, and the LIDs behind it take those ports in turn.
 *
 * Each switch starts its turns at a different way. Otherwise all that one
 * level of a fat tree sent up a link would take the same link on the next.
 */
#include <linux/slab.h>

#include "sm.h"

#define UNREACHED U16_MAX

struct edge {
	u16 to;
	u8 port;
};

/* A switch, small enough that a search stays in the cache. */
struct vertex {
	u8 *table;
	u32 first_edge;
	u32 turn;
	u16 distance;
	u8 edges;
	u8 uplink; /* toward the root of its island, or 0 at the root */
};

/* The LIDs of one port, and the port of its switch that leads there. */
struct target {
	u16 lid;
	u8 count;
	u8 port;
};

struct sim_map {
	struct vertex *vertices;
	struct edge *edges;
	u16 *queue;
	u16 *masks; /* SIM_MAX_MASKS for each switch, for the multicast code to work in */
	struct target targets[RNICPI_SIM_MAX_NODE_PORTS + 1];
	u32 num_targets;
	DECLARE_BITMAP(routed, SIM_FIRST_MULTICAST_LID);
};

struct sim_map *sim_map_create(struct sim_subnet *subnet)
{
	struct sim_map *map = kvzalloc(sizeof(*map), GFP_KERNEL);
	u32 count = subnet->num_switches;

	if (!map)
		return NULL;
	map->vertices = kvcalloc(count, sizeof(*map->vertices), GFP_KERNEL);
	map->edges = kvcalloc(subnet->num_ports, sizeof(*map->edges), GFP_KERNEL);
	map->queue = kvcalloc(count, sizeof(*map->queue), GFP_KERNEL);
	map->masks = kvcalloc(count, SIM_MAX_MASKS * sizeof(*map->masks), GFP_KERNEL);
	if (map->vertices && map->edges && map->queue && map->masks)
		return map;
	sim_map_free(map);
	return NULL;
}

void sim_map_free(struct sim_map *map)
{
	if (!map)
		return;
	kvfree(map->vertices);
	kvfree(map->edges);
	kvfree(map->queue);
	kvfree(map->masks);
	kvfree(map);
}

u8 sim_map_uplink(const struct sim_map *map, const struct sim_node *node)
{
	return map->vertices[node->switch_index].uplink;
}

u16 *sim_map_masks(struct sim_map *map)
{
	return map->masks;
}

static void map_links(struct sim_map *map, struct sim_subnet *subnet)
{
	struct edge *edge = map->edges;
	struct sim_port *port;

	for (u32 i = 0; i < subnet->num_switches; i++) {
		struct vertex *vertex = &map->vertices[i];

		*vertex = (struct vertex){
			.table = sim_unicast_table(subnet->switches[i])->ports,
			.first_edge = edge - map->edges,
			.turn = i,
		};
		sim_for_each_port(port, subnet->switches[i]) {
			if (!sim_link_is_up(port) || !sim_is_switch(port->peer->node))
				continue;
			*edge++ = (struct edge){ port->peer->node->switch_index, port->number };
			vertex->edges++;
		}
	}
}

/* The switch itself comes last. */
static void list_targets(struct sim_map *map, struct sim_node *node, u8 lmc)
{
	struct target *target = map->targets;
	struct sim_port *port;

	sim_for_each_port(port, node)
		if (sim_link_is_up(port) && !sim_is_switch(port->peer->node))
			*target++ = (struct target){ port->peer->mgmt->planned_lid, BIT(lmc),
						     port->number };
	*target++ = (struct target){ node->ports[0].mgmt->planned_lid, 1, 0 };
	map->num_targets = target - map->targets;

	for (target = map->targets; target < map->targets + map->num_targets; target++)
		bitmap_set(map->routed, target->lid, target->count);
}

/* The LIDs of one port take different paths too, which is what an LMC is for. */
static void spread(const struct sim_map *map, struct vertex *vertex, const u8 *ports,
		   u32 count)
{
	const struct target *end = map->targets + map->num_targets;
	u32 first = vertex->turn % count;

	for (const struct target *target = map->targets; target < end; target++) {
		for (u32 i = 0, choice = first; i < target->count; i++) {
			WRITE_ONCE(vertex->table[target->lid + i], ports[choice]);
			choice = choice + 1 == count ? 0 : choice + 1;
		}
		first = first + 1 == count ? 0 : first + 1;
	}
	/* Little is sent to a switch, so its LID takes no turn from the adapters. */
	if (count > 1)
		vertex->turn += map->num_targets - 1;
}

/* Note a switch's unreached neighbours. Returns how many of its ports lead one hop nearer. */
static u32 look_around(struct sim_map *map, const struct vertex *vertex, u8 *ports,
		       u32 *queued)
{
	const struct edge *edge = map->edges + vertex->first_edge, *end = edge + vertex->edges;
	u32 count = 0;

	for (; edge < end; edge++) {
		struct vertex *neighbour = &map->vertices[edge->to];

		if (neighbour->distance == UNREACHED) {
			neighbour->distance = vertex->distance + 1;
			map->queue[(*queued)++] = edge->to;
		} else if (neighbour->distance < vertex->distance) {
			ports[count++] = edge->port;
		}
	}
	return count;
}

/*
 * Returns how many switches the island has. The search from its first switch also
 * gives the tree that multicast uses.
 */
static u32 route_to(struct sim_map *map, u32 root, u32 switches)
{
	struct vertex *vertices = map->vertices;
	bool first_of_island = !vertices[root].uplink;
	u8 ports[RNICPI_SIM_MAX_NODE_PORTS];
	u32 queued = 1;

	for (u32 i = 0; i < switches; i++)
		vertices[i].distance = UNREACHED;
	vertices[root].distance = 0;
	map->queue[0] = root;
	for (u32 next = 0; next < queued; next++) {
		struct vertex *vertex = &vertices[map->queue[next]];
		u32 count = look_around(map, vertex, ports, &queued);

		if (count)
			spread(map, vertex, ports, count);
		if (count && first_of_island)
			vertex->uplink = ports[0];
	}

	for (u32 i = 0; i < map->num_targets; i++)
		memset(vertices[root].table + map->targets[i].lid, map->targets[i].port,
		       map->targets[i].count);
	for (u32 i = 0; queued < switches && i < switches; i++)
		if (vertices[i].distance == UNREACHED)
			spread(map, &vertices[i], &(u8){ SIM_NO_ROUTE }, 1);
	return queued;
}

/*
 * Returns the first switch of the largest island, or NULL. Tables change in place,
 * so packets in flight may meet a passing loop, as on hardware.
 */
struct sim_node *sim_route_unicast(struct sim_sm *sm)
{
	struct sim_subnet *subnet = sm->subnet;
	struct sim_map *map = sm->map;
	struct sim_node *centre = NULL;
	unsigned int start, end;
	u32 size, largest = 0;

	map_links(map, subnet);
	bitmap_zero(map->routed, SIM_FIRST_MULTICAST_LID);
	for (u32 i = 0; i < subnet->num_switches; i++) {
		list_targets(map, subnet->switches[i], sm->settings->lmc);
		size = route_to(map, i, subnet->num_switches);
		if (size > largest) {
			largest = size;
			centre = subnet->switches[i];
		}
		cond_resched();
	}
	for (u32 i = 0; i < subnet->num_switches; i++) {
		for_each_clear_bitrange(start, end, map->routed, sm->top_lid + 1)
			memset(map->vertices[i].table + start, SIM_NO_ROUTE, end - start);
		WRITE_ONCE(subnet->switches[i]->top_lid, sm->top_lid);
		cond_resched();
	}
	return centre;
}
