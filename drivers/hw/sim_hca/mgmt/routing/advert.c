// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a router says on each of its ports: distance vectors with a split horizon,
 * and the groups that are wanted behind it on the tree.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "routing.h"

/* Of a static route, so that any short way that is really known comes first. */
#define STATIC_METRIC 8

struct candidate {
	struct sim_route route;
	struct sim_port *out;
};

/* All that a router can reach, by every way. It is gathered twice: first only to be counted. */
struct reach {
	struct sim_node *node;
	struct candidate *all;
	u32 count;
	u32 attached; /* those of them that are its own subnets */
	u8 classes;
};

struct sim_advert *sim_advert_alloc(u64 router, u32 routes, u32 groups)
{
	struct sim_advert *advert =
		kvzalloc(struct_size(advert, entries, routes + groups), GFP_KERNEL);

	if (advert)
		advert->router = router;
	return advert;
}

static bool is_in_partition(const struct sim_port *port, __be16 partition)
{
	return sim_port_find_pkey(port, be16_to_cpu(partition) | SIM_PKEY_FULL) >= 0;
}

/* @route is as the next router would make it. */
static void add_candidate(struct reach *reach, struct sim_port *out, struct sim_route route)
{
	route.classes &= reach->classes;
	if (route.metric >= SIM_MAX_METRIC || !route.classes ||
	    !is_in_partition(out, route.partition))
		return;
	route.metric++;
	route.lowest = cpu_to_be64(min(be64_to_cpu(route.lowest), reach->node->guid));
	if (out->peer)
		route.mtu_shift = min(route.mtu_shift, out->subnet->mtu_shift);
	if (reach->all)
		reach->all[reach->count] = (struct candidate){ route, out };
	reach->count++;
	reach->attached += route.metric == 1;
}

static void add_in_every_partition(struct reach *reach, struct sim_port *out, u64 prefix,
				   bool is_static)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		add_candidate(reach, out, (struct sim_route){
			.prefix = cpu_to_be64(prefix),
			.partition = cpu_to_be16(out->link.pkeys[i] & ~SIM_PKEY_FULL),
			.metric = is_static ? STATIC_METRIC - 1 : 0,
			.classes = SIM_ANY_CLASS,
			.mtu_shift = SIM_MTU_SHIFT,
			.is_static = is_static,
			.lowest = cpu_to_be64(U64_MAX),
			.identity = cpu_to_be32(is_static ? 0 : out->subnet->identity),
		});
}

static void add_learned(struct reach *reach, struct sim_port *out)
{
	const struct sim_neighbours *neighbours = sim_gateway(out)->neighbours;
	const struct sim_neighbour *neighbour;

	sim_for_each_neighbour(neighbour, neighbours) {
		const struct sim_advert *advert = sim_advert_of(neighbours, neighbour);

		if (!advert || (neighbour->port && neighbour->port->node == out->node))
			continue;
		for (u32 i = 0; i < advert->num_routes; i++)
			add_candidate(reach, out, advert->entries[i].route);
	}
}

static void gather(struct reach *reach)
{
	struct sim_node *node = reach->node;
	const struct sim_static_routes *statics =
		sim_routing_dereference(node->fabric, node->router->statics);
	struct sim_port *port;

	reach->count = 0;
	reach->attached = 0;
	sim_for_each_port(port, node) {
		if (!sim_gateway_works(port))
			continue;
		if (port->peer && sim_port_prefix(port) != SIM_LINK_LOCAL_PREFIX)
			add_in_every_partition(reach, port, sim_port_prefix(port), false);
		add_learned(reach, port);
		cond_resched();
	}
	for (u32 i = 0; statics && i < statics->count; i++)
		if (statics->routes[i].prefix && sim_gateway_works(statics->routes[i].out))
			add_in_every_partition(reach, statics->routes[i].out,
					       statics->routes[i].prefix, true);
}

/* By destination, and then the shortest first. */
static int compare_candidates(const void *one, const void *other)
{
	const struct candidate *first = one, *second = other;

	return memcmp(first, second, SIM_ROUTE_ORDER_SIZE) ?:
	       first->out->number - second->out->number;
}

static bool share_a_link(const struct sim_port *one, const struct sim_port *other)
{
	return one == other || (one->peer && other->peer && one->subnet == other->subnet);
}

/*
 * Sums up equally long ways to one destination, for the classes that are still @open, and
 * closes those that they carry. A class for which one of them is back by @port is not offered.
 */
static bool merge(const struct candidate *first, const struct candidate *end,
		  const struct sim_port *port, u8 *open, struct sim_route *route)
{
	u8 back = 0;

	route->classes = 0;
	for (; first < end; first++) {
		if (!(first->route.classes & *open))
			continue;
		if (share_a_link(first->out, port)) {
			back |= first->route.classes;
			continue;
		}
		if (!route->classes)
			*route = first->route;
		route->classes |= first->route.classes;
		route->mtu_shift = min(route->mtu_shift, first->route.mtu_shift);
		route->lowest = cpu_to_be64(min(be64_to_cpu(route->lowest),
						be64_to_cpu(first->route.lowest)));
	}
	route->classes &= *open & ~back;
	*open &= ~(route->classes | back);
	return route->classes && is_in_partition(port, route->partition);
}

/* However much a router hears, it keeps room for its own subnets. */
static void write_routes(const struct reach *reach, const struct sim_port *port,
			 struct sim_advert *advert)
{
	const struct candidate *first = reach->all, *end = first, *last = first + reach->count;
	int room_for_others = SIM_MAX_ROUTES - (int)reach->attached;
	u8 open = SIM_ANY_CLASS;
	struct sim_route route;

	for (; first < last && advert->num_routes < SIM_MAX_ROUTES; first = end) {
		while (end < last && !memcmp(first, end, SIM_ROUTE_ORDER_SIZE))
			end++;
		if (merge(first, end, port, &open, &route) &&
		    (route.metric == 1 || room_for_others-- > 0))
			advert->entries[advert->num_routes++].route = route;
		if (end < last && memcmp(first, end, SIM_ROUTE_KEY_SIZE))
			open = SIM_ANY_CLASS;
	}
}

/*
 * The tree's root is the subnet with the lowest prefix. A router is on it by its way
 * to the root, and by each port that is its subnet's first way there.
 */
static void find_tree(const struct reach *reach)
{
	const struct candidate *root = reach->all, *last = root + reach->count;
	struct sim_port *port;

	while (root < last && (root->route.is_static ||
			       root->route.partition != cpu_to_be16(IB_DEFAULT_PKEY_PARTIAL)))
		root++;
	sim_for_each_port(port, reach->node) {
		struct sim_next_hops next = {};

		if (root < last)
			sim_next_hops_add(&next, sim_gateway(port)->neighbours, NULL,
					  &(struct sim_route_key){ be64_to_cpu(root->route.prefix),
								   IB_DEFAULT_PKEY_FULL,
								   SIM_ANY_CLASS });
		WRITE_ONCE(sim_gateway(port)->on_tree,
			   (root < last && root->out == port) ||
			   (next.count && next.hops[0].via == port));
	}
}

/* Returns how many. Without @to they are only counted. */
static u32 copy_groups(const struct sim_advert *from, bool as_members, union sim_entry *to)
{
	u32 count = 0;

	for (u32 i = 0; from && i < from->num_groups; i++) {
		struct sim_advert_group advertised = from->entries[from->num_routes + i].group;

		if (as_members && !advertised.has_members)
			continue;
		advertised.mlid = 0;
		advertised.has_members = as_members;
		if (to)
			to[count].group = advertised;
		count++;
	}
	return count;
}

/* Likewise. A router that floods listens to every group of the port's own subnet too. */
static u32 gather_groups(struct sim_port *port, union sim_entry *to)
{
	struct sim_neighbours *neighbours = sim_gateway(port)->neighbours;
	struct sim_port *other;
	u32 count = 0;

	if (!sim_gateway(port)->on_tree)
		return 0;
	if (sim_has_option(port->node, RNICPI_SIM_FLOODS))
		count = copy_groups(sim_advert_of(neighbours, sim_sa_neighbour(neighbours)), false,
				    to);
	sim_for_each_port(other, port->node) {
		neighbours = sim_gateway(other)->neighbours;
		if (other == port || !sim_gateway(other)->on_tree)
			continue;
		for (u32 i = 0; i <= neighbours->num_routers; i++)
			if (neighbours->entries[i].port != other)
				count += copy_groups(sim_advert_of(neighbours,
								   &neighbours->entries[i]),
						     true, to ? to + count : NULL);
	}
	return count;
}

static int compare_groups(const void *one, const void *other)
{
	const struct sim_advert_group *first = one, *second = other;

	return memcmp(&first->mgid, &second->mgid, sizeof(first->mgid)) ?:
	       second->has_members - first->has_members ?: memcmp(first, second, sizeof(*first));
}

/* This also leaves one for each group, and no more than an advert may have. */
void sim_advert_sort_groups(struct sim_advert *advert)
{
	union sim_entry *all = advert->entries + advert->num_routes;
	u32 kept = 0;

	sort(all, advert->num_groups, sizeof(*all), compare_groups, NULL);
	for (u32 i = 0; i < advert->num_groups && kept < SIM_MAX_ADVERT_GROUPS; i++)
		if (!kept || memcmp(&all[i], &all[kept - 1], sizeof(struct rnicpi_gid)))
			all[kept++] = all[i];
	advert->num_groups = kept;
}

static struct sim_advert *compose(const struct reach *reach, struct sim_port *port)
{
	struct sim_advert *advert = sim_advert_alloc(reach->node->guid,
						     min_t(u32, reach->count, SIM_MAX_ROUTES),
						     gather_groups(port, NULL));

	if (!advert || sim_has_option(reach->node, RNICPI_SIM_SILENT))
		return advert;
	write_routes(reach, port, advert);
	advert->num_groups = gather_groups(port, advert->entries + advert->num_routes);
	sim_advert_sort_groups(advert);
	return advert;
}

/* Fills in an advert for each port that works, by its number. Returns 0 or -ENOMEM. */
int sim_router_compose(struct sim_node *node, struct sim_advert **adverts)
{
	struct reach reach = { .node = node };
	struct sim_port *port;
	int err = 0;

	for (int i = 0; i < RNICPI_SIM_CLASSES; i++)
		reach.classes |= node->router->class_to_sl[i] == RNICPI_SIM_DROP_CLASS ? 0 : BIT(i);
	gather(&reach);
	reach.all = kvmalloc_array(reach.count + 1, sizeof(*reach.all), GFP_KERNEL | __GFP_NOWARN);
	if (!reach.all)
		return -ENOMEM;
	gather(&reach);
	sort(reach.all, reach.count, sizeof(*reach.all), compare_candidates, NULL);
	find_tree(&reach);
	sim_for_each_port(port, node) {
		if (!sim_gateway_works(port))
			continue;
		adverts[port->number] = compose(&reach, port);
		err = adverts[port->number] ? err : -ENOMEM;
		cond_resched();
	}
	kvfree(reach.all);
	return err;
}
