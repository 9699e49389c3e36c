// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sorting a fabric's ports into subnets, by the prefixes that they were given, and then by
 * planes: the parts that no cable joins.
 */
#include <linux/bitmap.h>
#include <linux/bsearch.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "fabric.h"

/* A walk along the cables of planes. */
struct walk {
	unsigned long *seen; /* switches, by their index among the nodes */
	struct sim_node **pending;
	u32 count;
	struct sim_subnet *plane;
};

static struct sim_subnet *add_subnet(struct sim_fabric *fabric, u64 prefix)
{
	struct sim_subnet *subnet = fabric->subnets + fabric->num_subnets;

	if (fabric->num_subnets == RNICPI_SIM_MAX_SUBNETS)
		return NULL;
	fabric->num_subnets++;
	subnet->fabric = fabric;
	subnet->prefix = prefix;
	subnet->identity = get_random_u32();
	return subnet;
}

static struct sim_subnet *subnet_with(struct sim_fabric *fabric, u64 prefix)
{
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric)
		if (subnet->prefix == prefix)
			return subnet;
	return add_subnet(fabric, prefix);
}

static int assign(struct sim_fabric *fabric, struct sim_port *port)
{
	struct sim_port *end = sim_end_port(port);
	struct sim_subnet *subnet = fabric->subnets;

	if (port->peer && sim_port_prefix(sim_end_port(port->peer)) != sim_port_prefix(end))
		return -EXDEV;
	/* An adapter's port with no cable is never seen, and any subnet will do for it. */
	if (sim_port_takes_lid(end))
		subnet = subnet_with(fabric, sim_port_prefix(end));
	if (!subnet)
		return -E2BIG;
	port->subnet = subnet;
	subnet->num_ports++;
	if (!sim_is_router(port->node) || !port->peer)
		return 0;
	if (subnet->num_gateways == RNICPI_SIM_MAX_GATEWAYS)
		return -E2BIG;
	subnet->gateways[subnet->num_gateways++] = port;
	return 0;
}

static void claim(struct walk *walk, struct sim_port *port)
{
	port->subnet->num_ports--;
	port->subnet = walk->plane;
	port->subnet->num_ports++;
	if (sim_is_switch(port->node) && !__test_and_set_bit(port->node->index, walk->seen))
		walk->pending[walk->count++] = port->node;
}

static void claim_plane(struct walk *walk, struct sim_port *first)
{
	claim(walk, first);
	claim(walk, first->peer);
	while (walk->count) {
		struct sim_node *node = walk->pending[--walk->count];
		struct sim_port *port;

		sim_for_each_port(port, node) {
			claim(walk, port);
			if (port->peer)
				claim(walk, port->peer);
		}
		cond_resched();
	}
}

/* For an adapter's port, when they are taken in order. */
static bool starts_a_plane(const struct walk *walk, const struct sim_port *port)
{
	const struct sim_port *peer = port->peer;

	/* Routers know a subnet by its prefix alone. */
	if (!peer || port->subnet->num_gateways)
		return false;
	if (sim_is_switch(peer->node))
		return !test_bit(peer->node->index, walk->seen);
	return peer->node == port->node ? peer->number > port->number :
					  peer->node->index > port->node->index;
}

/* A subnet keeps its first plane, and those that come when there can be no more subnets. */
static void walk_planes(struct walk *walk, struct sim_fabric *fabric)
{
	DECLARE_BITMAP(has_first, RNICPI_SIM_MAX_SUBNETS) = {};
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node) {
			if (!sim_is_adapter(node) || !starts_a_plane(walk, port))
				continue;
			walk->plane = port->subnet;
			if (__test_and_set_bit(port->subnet - fabric->subnets, has_first))
				walk->plane = add_subnet(fabric, port->subnet->prefix);
			if (!walk->plane)
				return;
			claim_plane(walk, port);
		}
	}
}

static int split_planes(struct sim_fabric *fabric)
{
	struct walk walk = {
		.seen = bitmap_zalloc(fabric->num_nodes, GFP_KERNEL),
		.pending = kvcalloc(fabric->num_switches, sizeof(*walk.pending), GFP_KERNEL),
	};
	int err = walk.seen && walk.pending ? 0 : -ENOMEM;

	if (!err)
		walk_planes(&walk, fabric);
	kvfree(walk.pending);
	bitmap_free(walk.seen);
	return err;
}

static void enlist(struct sim_port *port)
{
	struct sim_subnet *subnet = port->subnet;

	subnet->ports[subnet->num_ports++] = port;
	if (sim_port_takes_lid(port))
		subnet->ends[subnet->num_ends++] = port;
	if (!port->number) {
		port->node->switch_index = subnet->num_switches;
		subnet->switches[subnet->num_switches++] = port->node;
	}
}

static int compare_to_end(const void *guid, const void *end)
{
	u64 one = *(const u64 *)guid, other = sim_port_guid(*(struct sim_port *const *)end);

	return (one > other) - (one < other);
}

static int compare_ends(const void *one, const void *other)
{
	return compare_to_end(&(u64){ sim_port_guid(*(struct sim_port *const *)one) }, other);
}

static int make_lists(struct sim_subnet *subnet)
{
	u32 switches = min(subnet->num_ports, subnet->fabric->num_switches);

	subnet->ports = kvcalloc(subnet->num_ports, sizeof(*subnet->ports), GFP_KERNEL);
	subnet->ends = kvcalloc(subnet->num_ports, sizeof(*subnet->ends), GFP_KERNEL);
	subnet->switches = kvcalloc(switches, sizeof(*subnet->switches), GFP_KERNEL);
	subnet->num_ports = 0;
	return subnet->ports && subnet->ends && subnet->switches ? 0 : -ENOMEM;
}

/*
 * For a fabric that has all its nodes and cables. Returns -EXDEV if a cable's ends
 * differ in prefix, -E2BIG for too many subnets or routers in one, or -ENOMEM.
 */
int sim_subnets_create(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;
	struct sim_node *node;
	struct sim_port *port;
	int err = 0;

	fabric->subnets = kvcalloc(RNICPI_SIM_MAX_SUBNETS, sizeof(*subnet), GFP_KERNEL);
	if (!fabric->subnets)
		return -ENOMEM;
	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node)
			err = err ?: assign(fabric, port);
		cond_resched();
	}
	if (!fabric->num_subnets)
		add_subnet(fabric, SIM_LINK_LOCAL_PREFIX);
	err = err ?: split_planes(fabric);
	sim_for_each_subnet(subnet, fabric)
		err = err ?: make_lists(subnet);
	if (err)
		return err;

	sim_for_each_node(node, fabric)
		sim_for_each_port(port, node)
			enlist(port);
	sim_for_each_subnet(subnet, fabric) {
		sort(subnet->ends, subnet->num_ends, sizeof(*subnet->ends), compare_ends, NULL);
		sim_subnet_measure(subnet);
	}
	return 0;
}

void sim_subnets_free(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric) {
		kvfree(subnet->ports);
		kvfree(subnet->ends);
		kvfree(subnet->switches);
	}
	kvfree(fabric->subnets);
}

/* After a cable's MTU has changed. */
void sim_subnet_measure(struct sim_subnet *subnet)
{
	struct sim_port *port;

	subnet->mtu_shift = SIM_MTU_SHIFT;
	sim_for_each_subnet_port(port, subnet)
		if (port->peer)
			subnet->mtu_shift = min(subnet->mtu_shift, port->phy.cable.mtu_shift);
}

/* Returns the port whose own GUID this is, or NULL. */
struct sim_port *sim_subnet_find(const struct sim_subnet *subnet, u64 guid)
{
	struct sim_port **found = __inline_bsearch(&guid, subnet->ends, subnet->num_ends,
						   sizeof(*found), compare_to_end);

	return found ? *found : NULL;
}
