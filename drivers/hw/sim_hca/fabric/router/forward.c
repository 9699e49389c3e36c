// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a router does with a packet, and how an adapter finds a router.
 */
#include "fabric/cable/wire.h"
#include "router.h"

static struct sim_route_key key_for(const struct rnicpi_gid *gid, const struct sim_packet *packet)
{
	return (struct sim_route_key){ sim_gid_prefix(gid), packet->pkey,
				  BIT(sim_class_index(packet->traffic_class)) };
}

static const char *drop(struct sim_hop *hop, enum rnicpi_sim_port_counter counter,
			const char *reason)
{
	hop->counter = counter;
	return reason;
}

/* What holds whichever way the packet goes. */
static const char *admit(struct sim_port *in, const struct sim_packet *packet, struct sim_hop *hop)
{
	const struct sim_node *node = in->node;
	u8 sl = READ_ONCE(node->router->class_to_sl[sim_class_index(packet->traffic_class)]);

	*hop = (struct sim_hop){ .sl = sl };
	if (sim_has_option(node, RNICPI_SIM_STOPPED))
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "is stopped");
	if (!sim_port_admits_pkey(in, packet->pkey))
		return drop(hop, RNICPI_SIM_RCV_CONSTRAINT_ERRORS,
			    "is outside the packet's partition");
	if (packet->routers > node->fabric->num_routers)
		return drop(hop, RNICPI_SIM_LOOP_DROPS, "is in a routing loop");
	if (packet->hop_limit <= 1)
		return drop(hop, RNICPI_SIM_HOP_LIMIT_DROPS, "found the hop limit used up");
	if (sim_gid_prefix(&packet->sgid) == SIM_LINK_LOCAL_PREFIX)
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "passes nothing from a link-local GID");
	if (sl == RNICPI_SIM_DROP_CLASS)
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "does not carry the traffic class");
	/* Buffers then wait only for those of higher VLs, so no cycle of routers can lock up. */
	if (!sim_has_option(node, RNICPI_SIM_FLAT_VLS))
		hop->sl = min(max(sl, packet->sl) + 1, SIM_SLS - 1);
	return NULL;
}

/* The LID that the receiver's SA gives for the way back, which may be another router's. */
static u16 return_lid(struct sim_port *out, const struct sim_packet *packet)
{
	const struct sim_route_key back = key_for(&packet->sgid, packet);
	struct sim_next_hops next __uninitialized;

	next.count = 0;
	if (!sim_has_option(out->node, RNICPI_SIM_OWN_LID))
		sim_next_hops_add(&next, sim_gateway(out)->neighbours, NULL, &back);
	return next.count ? sim_next_hop_lid(&next, packet->flow_label) : out->link.lid;
}

static const char *aim_at_port(const struct sim_packet *packet, struct sim_hop *hop)
{
	struct sim_port *to = sim_subnet_find(hop->out->subnet, sim_gid_guid(&packet->dgid));

	if (!to || !to->link.lid)
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "knows no such port in that subnet");
	hop->dlid = to->link.lid | sim_path_bits(&to->link, packet->flow_label);
	hop->slid = return_lid(hop->out, packet);
	return NULL;
}

static const struct sim_static_route *find_static(struct sim_node *node, u64 prefix)
{
	const struct sim_static_routes *table =
		sim_routing_dereference(node->fabric, node->router->statics);

	for (u32 i = 0; table && i < table->count; i++)
		if (table->routes[i].prefix == prefix && sim_gateway_works(table->routes[i].out))
			return &table->routes[i];
	return NULL;
}

static const char *relay(struct sim_node *node, const struct sim_packet *packet,
			 struct sim_hop *hop)
{
	const struct sim_route_key key = key_for(&packet->dgid, packet);
	const struct sim_static_route *route = find_static(node, key.prefix);
	struct sim_next_hops next __uninitialized;
	struct sim_port *port, *via;

	next.count = 0;
	sim_for_each_port(port, node)
		if (!route && sim_gateway_works(port))
			sim_next_hops_add(&next, sim_gateway(port)->neighbours, port, &key);
	if (!route && !next.count)
		route = find_static(node, 0);
	if (!route && !next.count)
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "has no route");

	hop->out = route ? route->out : sim_next_hop_for(&next, packet->flow_label)->out;
	via = route ? route->via : sim_next_hop_for(&next, packet->flow_label)->via;
	hop->dlid = via ? via->link.lid : RNICPI_PERMISSIVE_LID;
	hop->slid = via ? hop->out->link.lid : RNICPI_PERMISSIVE_LID;
	return NULL;
}

/* For a unicast packet. Returns NULL, or words that follow the router's name and say why not. */
const char *sim_router_decide(struct sim_port *in, const struct sim_packet *packet,
			      struct sim_hop *hop)
{
	u64 prefix = sim_gid_prefix(&packet->dgid);
	const char *fault = admit(in, packet, hop);
	struct sim_port *port;

	if (fault)
		return fault;
	if (prefix == SIM_LINK_LOCAL_PREFIX)
		return drop(hop, RNICPI_SIM_ROUTE_DROPS, "passes nothing to a link-local GID");
	sim_for_each_port(port, in->node) {
		if (!port->peer || sim_port_prefix(port) != prefix || !sim_gateway_works(port))
			continue;
		if (hop->out && hop->out->subnet != port->subnet)
			return drop(hop, RNICPI_SIM_ROUTE_DROPS, "has two subnets with one prefix");
		hop->out = hop->out ?: port;
	}
	fault = hop->out ? aim_at_port(packet, hop) : relay(in->node, packet, hop);
	if (!fault && sim_port_find_pkey(hop->out, packet->pkey) < 0)
		return drop(hop, RNICPI_SIM_XMIT_CONSTRAINT_ERRORS,
			    "is outside the packet's partition on the way out");
	return fault;
}

static noinline __cold void report(struct sim_delivery *delivery, struct sim_port *in,
				   const struct sim_packet *packet, const struct sim_hop *hop,
				   const char *fault)
{
	sim_port_count(hop->out ?: in, hop->counter, packet->count);
	sim_set_reason(delivery, "%s %s, for %pI6c", in->node->name, fault, packet->dgid.raw);
}

/* The ICRC covers none of these. */
static void rewrite(struct sim_packet *packet, const struct sim_hop *hop)
{
	packet->dlid = hop->dlid;
	packet->slid = hop->slid;
	packet->sl = hop->sl;
	packet->hop_limit--;
	packet->hops = 0;
	packet->routers++;
}

/* Returns the group's LID beyond a port, or 0 if the packet is not to go there. */
static u16 group_lid(struct sim_port *out, const struct sim_packet *packet)
{
	struct sim_neighbours *neighbours = sim_gateway(out)->neighbours;
	const struct sim_advert_group *known;

	if (!READ_ONCE(sim_gateway(out)->on_tree) || sim_port_find_pkey(out, packet->pkey) < 0)
		return 0;
	if (!sim_has_option(out->node, RNICPI_SIM_FLOODS) &&
	    !sim_members_lie_beyond(out, &packet->dgid))
		return 0;
	if (!out->peer)
		return SIM_FIRST_MULTICAST_LID;
	known = sim_advert_find_group(sim_advert_of(neighbours, sim_sa_neighbour(neighbours)),
				      &packet->dgid);
	return known ? be16_to_cpu(known->mlid) : 0;
}

/* The switch that sent the packet may have other branches to take, so each port gets a copy. */
static noinline void spread(struct sim_delivery *delivery, struct sim_port *in,
			    const struct sim_packet *packet)
{
	const char *fault;
	struct sim_hop hop;
	struct sim_port *out;

	if (!sim_group_is_wide(&packet->dgid) || !sim_packet_is_datagram(packet) ||
	    !READ_ONCE(sim_gateway(in)->on_tree))
		return;
	fault = admit(in, packet, &hop);
	if (fault) {
		report(delivery, in, packet, &hop, fault);
		return;
	}
	sim_for_each_port(out, in->node) {
		struct sim_copy *copy;

		hop.dlid = out == in ? 0 : group_lid(out, packet);
		hop.slid = out->link.lid;
		if (!sim_lid_is_multicast(hop.dlid))
			continue;
		copy = sim_copy_make(in->node->fabric, packet);
		if (!copy) {
			sim_port_drop(out, RNICPI_SIM_XMIT_DISCARDS, "there is no room for a copy");
			continue;
		}
		sim_port_count(out, RNICPI_SIM_GROUP_FORWARDS, 1);
		rewrite(&copy->packet, &hop);
		sim_copy_send_by(delivery, copy, out);
	}
}

static bool is_for_the_port(const struct sim_port *in, const struct sim_packet *packet)
{
	/* A long-haul link has no LIDs, and no address of its own. */
	if (!in->peer)
		return packet->is_smp;
	return packet->is_smp || !packet->has_grh || !sim_port_has_lid(in, packet->dlid) ||
	       sim_port_find_gid(in, &packet->dgid) >= 0;
}

/* A packet has reached a router. Returns the port that it is now ready to leave by, or NULL. */
noinline __flatten struct sim_port *sim_router_receive(struct sim_delivery *delivery,
						       struct sim_port *in,
						       struct sim_packet *packet)
{
	const char *fault;
	struct sim_hop hop;

	if (unlikely(packet->has_grh && sim_gid_is_group(&packet->dgid))) {
		spread(delivery, in, packet);
		return NULL;
	}
	if (unlikely(is_for_the_port(in, packet))) {
		sim_port_receive(delivery, in, packet);
		return NULL;
	}
	fault = sim_router_decide(in, packet, &hop);
	if (unlikely(fault)) {
		report(delivery, in, packet, &hop, fault);
		return NULL;
	}
	rewrite(packet, &hop);
	return hop.out;
}

/*
 * Programs that swap addresses by hand put the peer's own LID in the packet, and often
 * a hop limit of 1. So for another subnet the adapter fills both in, unless they are sound.
 */
noinline __flatten void sim_find_next_hop(const struct sim_port *port, struct sim_packet *packet)
{
	const struct sim_route_key key = key_for(&packet->dgid, packet);
	const struct sim_subnet *subnet = port->subnet;
	struct sim_port *first = NULL;
	struct sim_next_hops next __uninitialized;

	if (!sim_gid_is_foreign(port, &packet->dgid) ||
	    sim_has_option(port->node, RNICPI_SIM_NO_NEXT_HOP))
		return;
	for (u32 i = 0; i < subnet->num_gateways; i++) {
		struct sim_port *gateway = subnet->gateways[i];

		if (packet->hop_limit > 1 && sim_port_has_lid(gateway, packet->dlid))
			return;
		if (!first && sim_gateway_works(gateway))
			first = gateway;
	}
	if (!first)
		return;
	next.count = 0;
	sim_next_hops_add(&next, sim_gateway(first)->neighbours, NULL, &key);
	packet->dlid = next.count ? sim_next_hop_lid(&next, packet->flow_label) : first->link.lid;
	if (packet->hop_limit <= 1)
		packet->hop_limit = SIM_ROUTED_HOP_LIMIT;
}
