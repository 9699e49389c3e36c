// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Changing a node's options, and a router's routes and long-haul links.
 */
#include <linux/slab.h>
#include <net/ipv6.h>

#include "control.h"
#include "mgmt/routing/routing.h"

#define ADAPTER_OPTIONS (RNICPI_SIM_STRICT_LIDS | RNICPI_SIM_NO_NEXT_HOP)

int sim_cmd_node_set(struct genl_info *info)
{
	const struct nlattr *options = info->attrs[RNICPI_SIM_ATTR_OPTIONS];
	const struct nlattr *classes = info->attrs[RNICPI_SIM_ATTR_CLASS_TO_SL];
	struct nla_bitfield32 change = options ? nla_get_bitfield32(options) :
						 (struct nla_bitfield32){};
	struct sim_node *node = sim_named_node(info->attrs[RNICPI_SIM_ATTR_DEVICE],
					       info->attrs[RNICPI_SIM_ATTR_NODE], info->extack);

	if (IS_ERR(node))
		return PTR_ERR(node);
	if (change.selector & ADAPTER_OPTIONS && !sim_is_adapter(node))
		return sim_refuse(info->extack, options, -EINVAL, "that setting is for an adapter");
	if ((change.selector & ~ADAPTER_OPTIONS || classes) && !sim_is_router(node))
		return sim_refuse(info->extack, options, -EINVAL, "that setting is for a router");

	mutex_lock(&sim_active_fabric->lock);
	WRITE_ONCE(node->options, (node->options & ~change.selector) | change.value);
	if (classes)
		nla_memcpy(node->router->class_to_sl, classes, RNICPI_SIM_CLASSES);
	sim_routing_changed(sim_active_fabric, true);
	mutex_unlock(&sim_active_fabric->lock);
	return 0;
}

struct sim_node *sim_named_router(const struct nlattr *name, struct netlink_ext_ack *extack)
{
	struct sim_node *node = sim_named_node(NULL, name, extack);

	if (IS_ERR(node) || sim_is_router(node))
		return node;
	return ERR_PTR(sim_refuse(extack, name, -EINVAL, "the node is not a router"));
}

static struct sim_port *named_long_haul_port(struct sim_node *node, struct genl_info *info)
{
	const struct nlattr *number = info->attrs[RNICPI_SIM_ATTR_PORT];
	struct sim_port *port = sim_node_port(node, sim_get_u32(number, 0));

	if (port && !port->peer)
		return port;
	return ERR_PTR(sim_refuse(info->extack, number, -EINVAL,
				  "a long-haul link needs a port of the router that has no cable"));
}

/* Of the next router, the first port will do that is in a subnet of this one's. */
static int read_next_hop(struct sim_node *node, struct genl_info *info,
			 struct sim_static_route *route)
{
	const struct nlattr *name = info->attrs[RNICPI_SIM_ATTR_PEER_NODE];
	u32 number = sim_get_u32(info->attrs[RNICPI_SIM_ATTR_PEER_PORT], 0);
	struct sim_node *next;

	if (!name) {
		route->out = named_long_haul_port(node, info);
		return PTR_ERR_OR_ZERO(route->out);
	}
	next = sim_named_router(name, info->extack);
	if (IS_ERR(next))
		return PTR_ERR(next);
	sim_for_each_port(route->via, next)
		sim_for_each_port(route->out, node)
			if (next != node && (!number || route->via->number == number) &&
			    route->via->peer && route->out->peer &&
			    route->via->subnet == route->out->subnet)
				return 0;
	return sim_refuse(info->extack, name, -ENETUNREACH,
			  "the next hop must be another router, in a subnet of this one's");
}

/* Puts @route in the place of the one for @prefix, or with none only removes that. */
static int replace_route(struct sim_node *node, u64 prefix, const struct sim_static_route *route,
			 struct netlink_ext_ack *extack)
{
	struct sim_static_routes *old =
		sim_routing_dereference(node->fabric, node->router->statics);
	u32 count = old ? old->count : 0;
	struct sim_static_routes *new = kzalloc(struct_size(new, routes, count + 1), GFP_KERNEL);
	int err = 0;

	if (!new)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++)
		if (old->routes[i].prefix != prefix)
			new->routes[new->count++] = old->routes[i];
	if (!route && new->count == count)
		err = sim_refuse(extack, NULL, -ENOENT, "the router has no such static route");
	if (new->count == RNICPI_SIM_MAX_STATIC_ROUTES && !err)
		err = sim_refuse(extack, NULL, -ENOSPC, "a router has at most 256 static routes");
	if (err) {
		kfree(new);
		return err;
	}
	if (route)
		new->routes[new->count++] = *route;
	rcu_assign_pointer(node->router->statics, new);
	if (old)
		kfree_rcu(old, rcu);
	sim_routing_changed(node->fabric, false);
	return 0;
}

int sim_cmd_static_route(struct genl_info *info)
{
	struct sim_node *node = sim_named_router(info->attrs[RNICPI_SIM_ATTR_NODE], info->extack);
	const struct nlattr *prefix = info->attrs[RNICPI_SIM_ATTR_PREFIX];
	struct sim_static_route route = { .prefix = prefix ? nla_get_u64(prefix) : 0 };
	bool adds = info->genlhdr->cmd == RNICPI_SIM_CMD_STATIC_ROUTE_SET;
	int err = PTR_ERR_OR_ZERO(node);

	if (!err && route.prefix == SIM_LINK_LOCAL_PREFIX)
		err = sim_refuse(info->extack, prefix, -EINVAL,
				 "the link-local prefix has no route");
	if (!err && adds)
		err = read_next_hop(node, info, &route);
	if (err)
		return err;
	mutex_lock(&sim_active_fabric->lock);
	err = replace_route(node, route.prefix, adds ? &route : NULL, info->extack);
	mutex_unlock(&sim_active_fabric->lock);
	return err;
}

static bool read_address(const struct nlattr *attr, union rnicpi_sockaddr *address)
{
	if (!attr)
		return false;
	nla_memcpy(address, attr, sizeof(*address));
	return address->ipv4.sin_port &&
	       ((address->any.sa_family == AF_INET && nla_len(attr) == sizeof(address->ipv4)) ||
		(address->any.sa_family == AF_INET6 && nla_len(attr) == sizeof(address->ipv6)));
}

static bool is_one_host(const union rnicpi_sockaddr *address)
{
	__be32 ipv4 = address->ipv4.sin_addr.s_addr;

	if (address->any.sa_family == AF_INET)
		return ipv4 && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return ipv6_addr_type(&address->ipv6.sin6_addr) & IPV6_ADDR_UNICAST;
}

int sim_cmd_long_haul_set(struct genl_info *info)
{
	struct sim_node *node = sim_named_router(info->attrs[RNICPI_SIM_ATTR_NODE], info->extack);
	struct sim_port *port = IS_ERR(node) ? ERR_CAST(node) : named_long_haul_port(node, info);
	const struct nlattr *ours = info->attrs[RNICPI_SIM_ATTR_LOCAL_ADDRESS];
	const struct nlattr *theirs = info->attrs[RNICPI_SIM_ATTR_PEER_ADDRESS];
	union rnicpi_sockaddr local, peer;
	int err;

	if (IS_ERR(port))
		return PTR_ERR(port);
	if (!ours && !theirs) {
		sim_long_haul_close(port);
		return 0;
	}
	if (!read_address(ours, &local) || !read_address(theirs, &peer) ||
	    local.any.sa_family != peer.any.sa_family || !is_one_host(&peer))
		return sim_refuse(info->extack, NULL, -EINVAL,
				  "both addresses need a port and the same family, and the peer is one host");
	if (rcu_access_pointer(sim_gateway(port)->long_haul))
		return sim_refuse(info->extack, NULL, -EEXIST,
				  "the port has a long-haul link already");
	err = sim_long_haul_open(port, genl_info_net(info), &local, &peer);
	if (err == -EADDRINUSE)
		GENL_SET_ERR_MSG(info, "the local UDP port is taken");
	else if (err == -EADDRNOTAVAIL)
		GENL_SET_ERR_MSG(info, "the local address is not this machine's");
	return err;
}
