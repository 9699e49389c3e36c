// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Listing what a router knows: its routes, and the groups on each of its ports.
 */
#include "control.h"
#include "mgmt/routing/routing.h"
#include "mgmt/mgmt.h"

/* Each part of a dump walks the whole list, and passes over what earlier ones have given. */
struct listing {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	long seen;
	bool full;
	void *header;
	struct nlattr *nest;
};

/* Returns whether the record is to be filled in, after which end_record() follows. */
static bool start_record(struct listing *listing, int type, const struct sim_port *port)
{
	struct netlink_callback *cb = listing->cb;

	if (listing->full || listing->seen++ < cb->args[0])
		return false;
	/* No record comes near this, so its attributes need no checks of their own. */
	listing->full = skb_tailroom(listing->skb) < SZ_512;
	if (listing->full)
		return false;
	listing->header = genlmsg_put(listing->skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				      &sim_family, NLM_F_MULTI, RNICPI_SIM_CMD_ROUTER_DUMP);
	listing->nest = nla_nest_start(listing->skb, type);
	nla_put_u32(listing->skb, RNICPI_SIM_ATTR_PORT, port->number);
	return true;
}

static void end_record(struct listing *listing)
{
	nla_nest_end(listing->skb, listing->nest);
	genlmsg_end(listing->skb, listing->header);
	listing->cb->args[0] = listing->seen;
}

static void list_route(struct listing *listing, enum rnicpi_sim_route_kind kind,
		       const struct sim_static_route *route, const struct sim_route *learned)
{
	struct sk_buff *skb = listing->skb;

	if (!start_record(listing, RNICPI_SIM_ATTR_ROUTE_RECORD, route->out))
		return;
	nla_put_u32(skb, RNICPI_SIM_ATTR_KIND, kind);
	if (route->prefix)
		sim_put_u64(skb, RNICPI_SIM_ATTR_PREFIX, route->prefix);
	if (route->via) {
		nla_put_string(skb, RNICPI_SIM_ATTR_PEER_NODE, route->via->node->name);
		nla_put_u32(skb, RNICPI_SIM_ATTR_PEER_PORT, route->via->number);
	}
	if (learned) {
		nla_put_u32(skb, RNICPI_SIM_ATTR_PKEY, be16_to_cpu(learned->partition));
		nla_put_u32(skb, RNICPI_SIM_ATTR_METRIC, learned->metric + 1);
		nla_put_u32(skb, RNICPI_SIM_ATTR_CLASSES, learned->classes);
		nla_put_u32(skb, RNICPI_SIM_ATTR_MTU, BIT(learned->mtu_shift));
	}
	end_record(listing);
}

static bool is_attached(const struct sim_port *port)
{
	return port->peer && sim_gateway_works(port);
}

/* Returns whether the router has a port in another subnet with that prefix. */
static bool is_repeated(struct sim_node *node, u64 prefix, u32 identity)
{
	struct sim_port *port;

	sim_for_each_port(port, node)
		if (is_attached(port) && sim_port_prefix(port) == prefix &&
		    port->subnet->identity != identity)
			return true;
	return false;
}

static void list_learned(struct listing *listing, struct sim_port *port)
{
	const struct sim_neighbours *neighbours = sim_gateway(port)->neighbours;
	const struct sim_neighbour *neighbour;

	sim_for_each_neighbour(neighbour, neighbours) {
		const struct sim_advert *advert = sim_advert_of(neighbours, neighbour);

		if (!advert || (neighbour->port && neighbour->port->node == port->node))
			continue;
		for (u32 i = 0; i < advert->num_routes && !listing->full; i++) {
			const struct sim_route *learned = &advert->entries[i].route;
			const struct sim_static_route route = { be64_to_cpu(learned->prefix), port,
								neighbour->port };
			bool repeated = !learned->is_static &&
					is_repeated(port->node, route.prefix,
						    be32_to_cpu(learned->identity));

			list_route(listing, repeated ? RNICPI_SIM_ROUTE_REPEATED :
						       RNICPI_SIM_ROUTE_LEARNED, &route, learned);
		}
	}
}

static void list_routes(struct listing *listing, struct sim_node *node)
{
	const struct sim_static_routes *statics =
		sim_routing_dereference(node->fabric, node->router->statics);
	struct sim_port *port;

	sim_for_each_port(port, node) {
		const struct sim_static_route route = { sim_port_prefix(port), port };

		if (is_attached(port))
			list_route(listing,
				   is_repeated(node, route.prefix, port->subnet->identity) ?
					    RNICPI_SIM_ROUTE_REPEATED : RNICPI_SIM_ROUTE_ATTACHED,
				   &route, NULL);
	}
	for (u32 i = 0; statics && i < statics->count; i++)
		list_route(listing, RNICPI_SIM_ROUTE_STATIC, &statics->routes[i], NULL);
	sim_for_each_port(port, node)
		list_learned(listing, port);
}

static void put_mismatch(struct sk_buff *skb, const struct sim_group_attr *here,
			 const struct sim_group_attr *beyond)
{
	char text[RNICPI_REASON_SIZE];

	if (here->qkey != beyond->qkey)
		snprintf(text, sizeof(text), "its Q_Key is %#x here, and %#x beyond the router",
			 be32_to_cpu(here->qkey), be32_to_cpu(beyond->qkey));
	else if (here->mtu != beyond->mtu)
		snprintf(text, sizeof(text), "its MTU is %d here, and %d beyond the router",
			 ib_mtu_enum_to_int(here->mtu & RNICPI_SA_CODE_MASK),
			 ib_mtu_enum_to_int(beyond->mtu & RNICPI_SA_CODE_MASK));
	else if (here->pkey != beyond->pkey)
		snprintf(text, sizeof(text), "its P_Key is %#x here, and %#x beyond the router",
			 be16_to_cpu(here->pkey), be16_to_cpu(beyond->pkey));
	else if (memcmp(here, beyond, sizeof(*here)))
		strscpy(text,
			"its SL, flow label, hop limit or traffic class differs beyond the router",
			sizeof(text));
	else
		return;
	nla_put_string(skb, RNICPI_SIM_ATTR_REASON, text);
}

/* Those of the port's subnet; on a long-haul link, those that the far end wants. */
static void list_groups(struct listing *listing, struct sim_port *port)
{
	struct sim_gateway *gateway = sim_gateway(port);
	struct sim_neighbours *neighbours = gateway->neighbours;
	const struct sim_advert *self = sim_advert_of(neighbours, gateway->self);
	const struct sim_neighbour *from = port->peer ? sim_sa_neighbour(neighbours) :
							&neighbours->entries[1];
	const struct sim_advert *advert = sim_advert_of(neighbours, from);

	for (u32 i = 0; advert && i < advert->num_groups; i++) {
		const struct sim_advert_group *here =
			&advert->entries[advert->num_routes + i].group;
		const struct sim_advert_group *beyond = sim_advert_find_group(self, &here->mgid);

		if (!start_record(listing, RNICPI_SIM_ATTR_GROUP_RECORD, port))
			continue;
		nla_put(listing->skb, RNICPI_SIM_ATTR_GID, sizeof(here->mgid), &here->mgid);
		if (gateway->on_tree && sim_members_lie_beyond(port, &here->mgid))
			nla_put_flag(listing->skb, RNICPI_SIM_ATTR_WANTED);
		if (beyond)
			put_mismatch(listing->skb, &here->attr, &beyond->attr);
		end_record(listing);
	}
}

int sim_cmd_router_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct listing listing = { .skb = skb, .cb = cb };
	int err = mutex_lock_killable(&sim_lock);
	struct sim_node *node;
	struct sim_port *port;

	if (err)
		return err;
	node = sim_named_router(nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RNICPI_SIM_ATTR_NODE),
				cb->extack);
	if (!IS_ERR(node)) {
		mutex_lock(&sim_active_fabric->lock);
		list_routes(&listing, node);
		sim_for_each_port(port, node)
			list_groups(&listing, port);
		mutex_unlock(&sim_active_fabric->lock);
	}
	mutex_unlock(&sim_lock);
	return PTR_ERR_OR_ZERO(node) ?: skb->len;
}
