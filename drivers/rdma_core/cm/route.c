// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From a peer's address to a port, a source address and a neighbour. Nothing of
 * the network stack's is kept, so no ID holds an interface up.
 */
#include <net/ip6_route.h>
#include <net/neighbour.h>
#include <net/route.h>

#include "address.h"

static int choose_port(struct cm_id *id, struct rnicpi_cm_port *port)
{
	if (!id->port)
		rnicpi_cm_set_port(id, port);
	if (id->port == port)
		return 0;
	return cm_refuse(id, -ENETUNREACH, "the route leaves by %s, and the ID is on %s",
			 port->device->attr.name, id->port->device->attr.name);
}

static int choose_active_port(struct cm_id *id, const u8 *gid)
{
	struct rnicpi_cm_port *port = id->port ?: rnicpi_cm_port_toward(gid);

	return port ? choose_port(id, port) : cm_refuse(id, -ENETDOWN, "no port is active");
}

static void first_gid(struct cm_id *id, void *gid)
{
	id->port->device->ops->query_gid(id->port->device, id->port->number, 0, gid);
}

static int route_gid(struct cm_id *id, u8 *neighbour)
{
	struct rnicpi_cm_addr *local = &id->end.id.local, *peer = &id->end.id.peer;
	int err = choose_active_port(id, peer->raw);

	if (err)
		return err;
	if (rnicpi_cm_is_wildcard(local))
		first_gid(id, local->raw);
	id->pkey = peer->pkey ?: local->pkey ?: IB_DEFAULT_PKEY_FULL;
	memcpy(neighbour + CM_GID_OFFSET, peer->raw, sizeof(peer->raw));
	return 0;
}

static int route_loopback(struct cm_id *id, u8 *neighbour)
{
	struct rnicpi_cm_port *port;
	int err;

	rcu_read_lock();
	port = rnicpi_cm_port_of_netdev(id, id->end.id.net->loopback_dev);
	rcu_read_unlock();
	err = port ? choose_port(id, port) : choose_active_port(id, NULL);
	if (err)
		return err;
	if (rnicpi_cm_is_wildcard(&id->end.id.local))
		memcpy(id->end.id.local.raw, id->end.id.peer.raw, sizeof(id->end.id.peer.raw));
	id->pkey = IB_DEFAULT_PKEY_FULL;
	first_gid(id, neighbour + CM_GID_OFFSET);
	return 0;
}

struct ip_route {
	struct dst_entry *dst;
	bool has_gateway;
};

/* These two fill in the local address, if it is a wildcard. */
static int look_up_ipv4(struct rnicpi_cm_id *id, int ifindex, struct ip_route *route)
{
	struct flowi4 flow = {
		.flowi4_oif = ifindex,
		.daddr = rnicpi_cm_ipv4(&id->peer),
		.saddr = rnicpi_cm_ipv4(&id->local),
	};
	struct rtable *found = ip_route_output_key(id->net, &flow);

	if (IS_ERR(found))
		return PTR_ERR(found);
	memcpy(id->local.raw + RNICPI_CM_IPV4_OFFSET, &flow.saddr, sizeof(flow.saddr));
	*route = (struct ip_route){ &found->dst, found->rt_uses_gateway };
	return 0;
}

static int look_up_ipv6(struct rnicpi_cm_id *id, int ifindex, struct ip_route *route)
{
	struct flowi6 flow = {
		.flowi6_oif = ifindex,
		.daddr = rnicpi_cm_ipv6(&id->peer),
		.saddr = rnicpi_cm_ipv6(&id->local),
	};
	struct dst_entry *dst;

	if (!ipv6_mod_enabled())
		return -EAFNOSUPPORT;
	dst = ip6_dst_lookup_flow(id->net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	memcpy(id->local.raw, &flow.saddr, sizeof(flow.saddr));
	*route = (struct ip_route){ dst, ((struct rt6_info *)dst)->rt6i_flags & RTF_GATEWAY };
	return 0;
}

static int use_netdev(struct cm_id *id, const struct net_device *netdev)
{
	struct rnicpi_cm_port *port = netdev ? rnicpi_cm_port_of_netdev(id, netdev) : NULL;

	if (!port)
		return cm_refuse(id, -ENODEV, "the route leaves by %s, which is on no RDMA device",
				 netdev ? netdev->name : "the loopback interface");
	if (!netif_running(netdev) || !netif_carrier_ok(netdev))
		return cm_refuse(id, -ENETDOWN, "%s is down", netdev->name);
	id->pkey = cm_netdev_pkey(netdev);
	return choose_port(id, port);
}

/* Both addresses are this namespace's, so the route names neither interface. */
static int use_local_route(struct cm_id *id, u8 *neighbour)
{
	struct rnicpi_cm_id *public = &id->end.id;
	struct net_device *target = rnicpi_cm_netdev_with(public->net, &public->peer);

	if (!target || !rnicpi_cm_port_of_netdev(id, target))
		return cm_refuse(id, -ENODEV, "the peer's address is on no RDMA device");
	memcpy(neighbour, target->dev_addr, target->addr_len);
	return use_netdev(id, rnicpi_cm_netdev_with(public->net, &public->local));
}

static int ask_neighbour(struct cm_id *id, struct dst_entry *dst, u8 *neighbour)
{
	const struct rnicpi_cm_addr *peer = &id->end.id.peer;
	u32 offset = peer->family == RNICPI_CM_IPV4 ? RNICPI_CM_IPV4_OFFSET : 0;
	struct neighbour *entry = dst_neigh_lookup(dst, peer->raw + offset);
	int err = -EAGAIN;

	if (!entry)
		return cm_refuse(id, -ENOBUFS, "the table of neighbours is full");
	if (id->asked_neighbours && READ_ONCE(entry->nud_state) & NUD_FAILED) {
		err = cm_refuse(id, -EHOSTUNREACH, "no host has that address");
	} else if (!neigh_event_send(entry, NULL) && READ_ONCE(entry->nud_state) & NUD_VALID) {
		neigh_ha_snapshot(neighbour, entry, entry->dev);
		err = 0;
	}
	id->asked_neighbours = true;
	neigh_release(entry);
	return err;
}

static int use_route(struct cm_id *id, const struct ip_route *route, u8 *neighbour)
{
	struct net_device *netdev = READ_ONCE(route->dst->dev);
	int err;

	if (netdev->flags & IFF_LOOPBACK)
		return use_local_route(id, neighbour);
	err = use_netdev(id, netdev);
	if (err || !id->port->ops->resolve)
		return err;
	if (route->has_gateway && cm_port_can(id->port, RNICPI_PORT_CAP_IP))
		return 0;
	if (route->has_gateway)
		return cm_refuse(id, -EHOSTUNREACH,
				 "the peer is behind an IP router, which InfiniBand cannot cross");
	return ask_neighbour(id, route->dst, neighbour);
}

static int route_ip(struct cm_id *id, u8 *neighbour)
{
	struct rnicpi_cm_id *public = &id->end.id;
	int ifindex = public->peer.ifindex ?: public->local.ifindex;
	struct ip_route route;
	int err;

	if (rnicpi_cm_needs_interface(&public->peer) && !ifindex)
		return cm_refuse(id, -EINVAL, "a link-local address needs its interface");
	err = public->peer.family == RNICPI_CM_IPV4 ? look_up_ipv4(public, ifindex, &route) :
						      look_up_ipv6(public, ifindex, &route);
	if (err)
		return cm_refuse(id, err, "there is no route to that address");
	if (rnicpi_cm_needs_interface(&public->local))
		public->local.ifindex = ifindex;

	rcu_read_lock();
	err = use_route(id, &route, neighbour);
	rcu_read_unlock();
	dst_release(route.dst);
	return err;
}

/* @neighbour has MAX_ADDR_LEN bytes. Returns -EAGAIN while it is being asked for. */
int rnicpi_cm_route(struct cm_id *id, u8 *neighbour)
{
	if (id->end.id.peer.family == RNICPI_CM_GID)
		return route_gid(id, neighbour);
	if (rnicpi_cm_is_loopback(&id->end.id.peer))
		return route_loopback(id, neighbour);
	return route_ip(id, neighbour);
}
