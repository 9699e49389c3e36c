/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Routers between subnets. Documentation/reference/routers.md describes the protocol
 * by which they and the SAs learn of each other, which is our own.
 *
 * Everything here changes under the fabric's lock. Packets read it under RCU.
 */
#ifndef _SIM_ROUTER_H
#define _SIM_ROUTER_H

#include <linux/in6.h>
#include <rnicpi/mad_wire.h>
#include <rnicpi/sockaddr.h>

#include "fabric/ib/forward.h"

/* A route that would pass more routers than this does not exist. */
#define SIM_MAX_METRIC		16
#define SIM_MAX_ROUTES		4096
#define SIM_MAX_ADVERT_GROUPS	1024
/* Of equally short ways, so many are used. */
#define SIM_MAX_NEXT_HOPS		4
#define SIM_ANY_CLASS		U8_MAX
#define SIM_LINK_SCOPE		2
#define SIM_ROUTED_HOP_LIMIT	U8_MAX
#define SIM_ADVERT_ATTRIBUTE	cpu_to_be16(0xff52)

/* What a router can reach. An advert has them in the order of their first two fields. */
struct sim_route {
	__be64 prefix;
	__be16 partition;
	u8 metric; /* routers on the way, this one included */
	u8 classes; /* bit n for the traffic classes from 32 n on */
	u8 mtu_shift;
	u8 is_static;
	u8 reserved[2];
	__be64 lowest; /* of those routers' GUIDs; the same from either end, so it orders routes */
	__be32 identity; /* of the subnet */
	__be32 reserved2;
};

#define SIM_ROUTE_KEY_SIZE offsetofend(struct sim_route, partition)
/* A destination may have several routes, each longer than the last and for other classes. */
#define SIM_ROUTE_ORDER_SIZE offsetofend(struct sim_route, metric)

/* What all subnets must agree on for a group. */
struct sim_group_attr {
	__be32 qkey;
	__be32 sl_flow_hops;
	__be16 pkey;
	u8 mtu;
	u8 traffic_class;
};

/* A group that an SA has, or that a router wants. An advert has them in the order of their GIDs. */
struct sim_advert_group {
	struct rnicpi_gid mgid;
	struct sim_group_attr attr;
	__be16 mlid; /* from an SA */
	u8 rate;
	u8 has_members; /* in the SA's subnet, or beyond the router */
};

union sim_entry {
	struct sim_route route;
	struct sim_advert_group group;
};

/* All that one router's port, or one SA, has to say. It never changes once it is published. */
struct sim_advert {
	struct rcu_head rcu;
	u64 router; /* its node GUID */
	u32 num_routes;
	u32 num_groups;
	union sim_entry entries[]; /* the routes come first */
};

static inline bool sim_mad_is_advert(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED &&
	       mad->mad_hdr.method == IB_MGMT_METHOD_SEND &&
	       mad->mad_hdr.attr_id == SIM_ADVERT_ATTRIBUTE;
}

struct sim_neighbour {
	struct sim_port *port; /* NULL for an SA, and at the far end of a long-haul link */
	struct sim_advert __rcu *advert;
	struct sim_advert *partial; /* the one that is arriving */
	u32 arrived; /* of its entries */
	u32 generation;
	u8 silence; /* in hello intervals */
};

/* What a router's port or an SA holds: the advertisements of all routers, and of the SA. */
struct sim_neighbours {
	struct sim_fabric *fabric;
	u32 num_routers;
	struct sim_neighbour entries[];
};

#define sim_for_each_neighbour(neighbour, neighbours) \
	for ((neighbour) = (neighbours)->entries;       \
	     (neighbour) < (neighbours)->entries + (neighbours)->num_routers; (neighbour)++)

static inline struct sim_neighbour *sim_sa_neighbour(struct sim_neighbours *neighbours)
{
	return &neighbours->entries[neighbours->num_routers];
}

#define sim_routing_dereference(fabric, pointer) \
	rcu_dereference_bh_check(pointer, lockdep_is_held(&(fabric)->lock))

/* Returns NULL if the neighbour has not advertised lately. */
static inline struct sim_advert *sim_advert_of(const struct sim_neighbours *neighbours,
					       const struct sim_neighbour *neighbour)
{
	return sim_routing_dereference(neighbours->fabric, neighbour->advert);
}

/* A router's port. */
struct sim_gateway {
	struct sim_neighbours *neighbours;
	struct sim_neighbour *self;
	struct sim_long_haul __rcu *long_haul;
	bool on_tree; /* of all subnets, which multicast follows */
};

struct sim_static_route {
	u64 prefix; /* 0 for the default route */
	struct sim_port *out;
	struct sim_port *via; /* NULL on a long-haul link */
};

struct sim_static_routes {
	struct rcu_head rcu;
	u32 count;
	struct sim_static_route routes[];
};

struct sim_router {
	struct sim_static_routes __rcu *statics; /* NULL at first */
	u8 class_to_sl[RNICPI_SIM_CLASSES];
	struct sim_gateway gateways[]; /* by port number */
};

static inline struct sim_gateway *sim_gateway(const struct sim_port *port)
{
	return &port->node->router->gateways[port->number];
}

static inline bool sim_gateway_works(const struct sim_port *port)
{
	return READ_ONCE(port->state) == RNICPI_PORT_ACTIVE &&
	       !sim_has_option(port->node, RNICPI_SIM_STOPPED);
}

static inline u8 sim_class_index(u8 traffic_class)
{
	return traffic_class / (256 / RNICPI_SIM_CLASSES);
}

static inline bool sim_group_is_wide(const struct rnicpi_gid *mgid)
{
	return (mgid->raw[1] & 0xf) > SIM_LINK_SCOPE;
}

/* Where a packet wants to go. */
struct sim_route_key {
	u64 prefix;
	u16 pkey;
	u8 classes;
};

struct sim_next_hop {
	struct sim_port *out;
	struct sim_port *via; /* as a neighbour's port */
	const struct sim_route *route;
	u64 router;
};

/*
 * The shortest that have been found, in an order that everyone agrees on. On a packet's
 * way only @count is cleared: clearing the rest costs as much as the search.
 */
struct sim_next_hops {
	u32 count;
	struct sim_next_hop hops[SIM_MAX_NEXT_HOPS];
};

static inline const struct sim_next_hop *sim_next_hop_for(const struct sim_next_hops *next,
							  u32 flow_label)
{
	return &next->hops[flow_label % next->count];
}

/* What is left of the flow label picks among that router's LIDs. */
static inline u16 sim_next_hop_lid(const struct sim_next_hops *next, u32 flow_label)
{
	const struct sim_port *via = sim_next_hop_for(next, flow_label)->via;

	return via->link.lid | sim_path_bits(&via->link, flow_label / next->count);
}

/* A router's decision on one packet. */
struct sim_hop {
	struct sim_port *out;
	u16 dlid;
	u16 slid;
	u8 sl;
	enum rnicpi_sim_port_counter counter; /* for a drop, at @out if that is set */
};

/* lookup.c */
void sim_next_hops_add(struct sim_next_hops *next, const struct sim_neighbours *neighbours,
		       struct sim_port *out, const struct sim_route_key *key);
const struct sim_advert_group *sim_advert_find_group(const struct sim_advert *advert,
						     const struct rnicpi_gid *mgid);
bool sim_members_lie_beyond(struct sim_port *port, const struct rnicpi_gid *mgid);

/* forward.c */
const char *sim_router_decide(struct sim_port *in, const struct sim_packet *packet,
			      struct sim_hop *hop);
struct sim_port *sim_router_receive(struct sim_delivery *delivery, struct sim_port *in,
				    struct sim_packet *packet);
void sim_find_next_hop(const struct sim_port *port, struct sim_packet *packet);

/* udp.c */
bool sim_udp_send(struct sock *sk, const union rnicpi_sockaddr *to, const void *data, u32 size);

/* long_haul.c; the first is for packets, and only the last wants the fabric's lock */
bool sim_long_haul_send(struct sim_delivery *delivery, struct sim_port *from,
			const struct sim_packet *run);
int sim_long_haul_open(struct sim_port *port, struct net *net, const union rnicpi_sockaddr *local,
		       const union rnicpi_sockaddr *peer);
void sim_long_haul_close(struct sim_port *port);
void sim_long_hauls_close(struct sim_fabric *fabric);
bool sim_long_haul_addresses(const struct sim_port *port, union rnicpi_sockaddr *local,
			     union rnicpi_sockaddr *peer);

#endif /* _SIM_ROUTER_H */
