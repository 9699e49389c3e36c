// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Searching the advertisements. Routers, SAs and adapters all choose with this,
 * and so each can tell what the others will choose.
 */
#include <linux/bsearch.h>

#include "router.h"

static int compare_gids(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct rnicpi_gid));
}

static int compare_to_key(const struct sim_route *route, const struct sim_route_key *key)
{
	u64 prefix = be64_to_cpu(route->prefix);

	if (prefix != key->prefix)
		return prefix < key->prefix ? -1 : 1;
	return be16_to_cpu(route->partition) - (key->pkey & ~SIM_PKEY_FULL);
}

/* These two take a NULL advert too. */
static const struct sim_route *find_route(const struct sim_advert *advert,
					  const struct sim_route_key *key)
{
	u32 count = advert ? advert->num_routes : 0, first = 0;

	for (u32 end = count; first < end;) {
		u32 middle = (first + end) / 2;

		if (compare_to_key(&advert->entries[middle].route, key) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < count && !compare_to_key(&advert->entries[first].route, key); first++)
		if (advert->entries[first].route.classes & key->classes)
			return &advert->entries[first].route;
	return NULL;
}

const struct sim_advert_group *sim_advert_find_group(const struct sim_advert *advert,
						     const struct rnicpi_gid *mgid)
{
	return advert ? bsearch(mgid, advert->entries + advert->num_routes, advert->num_groups,
				sizeof(*advert->entries), compare_gids) : NULL;
}

static bool comes_before(const struct sim_next_hop *one, const struct sim_next_hop *other)
{
	if (one->route->lowest != other->route->lowest)
		return be64_to_cpu(one->route->lowest) < be64_to_cpu(other->route->lowest);
	return one->router < other->router;
}

static void consider(struct sim_next_hops *next, const struct sim_next_hop *hop)
{
	u32 at;

	if (next->count && hop->route->metric > next->hops[0].route->metric)
		return;
	if (next->count && hop->route->metric < next->hops[0].route->metric)
		next->count = 0;
	for (at = next->count; at && comes_before(hop, &next->hops[at - 1]); at--)
		if (at < SIM_MAX_NEXT_HOPS)
			next->hops[at] = next->hops[at - 1];
	if (at < SIM_MAX_NEXT_HOPS)
		next->hops[at] = *hop;
	next->count += next->count < SIM_MAX_NEXT_HOPS;
}

/* A router gives the port that has the neighbours as @out, and then passes over its own offers. */
void sim_next_hops_add(struct sim_next_hops *next, const struct sim_neighbours *neighbours,
		       struct sim_port *out, const struct sim_route_key *key)
{
	const struct sim_neighbour *neighbour;

	sim_for_each_neighbour(neighbour, neighbours) {
		const struct sim_advert *advert = sim_advert_of(neighbours, neighbour);
		const struct sim_route *route;

		if (out && neighbour->port && neighbour->port->node == out->node)
			continue;
		route = find_route(advert, key);
		if (route)
			consider(next,
				 &(struct sim_next_hop){ out, neighbour->port, route,
							 advert->router });
	}
}

/* Returns whether a group has members in the subnet of a router's port, or further that way. */
bool sim_members_lie_beyond(struct sim_port *port, const struct rnicpi_gid *mgid)
{
	struct sim_neighbours *neighbours = sim_gateway(port)->neighbours;

	for (u32 i = 0; i <= neighbours->num_routers; i++) {
		const struct sim_neighbour *neighbour = &neighbours->entries[i];
		const struct sim_advert_group *advertised =
			sim_advert_find_group(sim_advert_of(neighbours, neighbour), mgid);

		if (neighbour->port != port && advertised && advertised->has_members)
			return true;
	}
	return false;
}
