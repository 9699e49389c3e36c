/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The simulated fabric: nodes, their ports, and the cables between them.
 *
 * Nodes and cables are fixed for a fabric's life. All else changes under its
 * lock, and packets read it with none: one that meets a change may go by the
 * old value or the new, as on hardware.
 */
#ifndef _SIM_FABRIC_H
#define _SIM_FABRIC_H

#include "node.h"

struct sim_delivery;

/* The ports that share a space of LIDs, and a manager. They need not all be connected. */
struct sim_subnet {
	struct sim_fabric *fabric;
	struct sim_sm *sm;
	u64 prefix; /* that the built-in manager gives */
	u32 identity; /* tells it from another machine's that has the same prefix */
	u8 mtu_shift; /* the least of any cable */
	u32 num_switches;
	u32 num_ports;
	u32 num_ends;
	u32 num_gateways;
	struct sim_node **switches;
	struct sim_port **ports; /* in the order of their nodes */
	struct sim_port **ends; /* those that take a LID, in the order of their GUIDs */
	struct sim_port *gateways[RNICPI_SIM_MAX_GATEWAYS]; /* those of routers */
};

/**
 * struct sim_fabric_ops - how packets and news get from the fabric to the layers above it
 * @adapter_receive: a packet for a QP has reached an adapter that is attached as @device
 * @router_receive: a packet has reached a router. Returns the port that it is to leave by,
 *	or NULL.
 * @long_haul_send: a router sends by a port with no cable. Returns false if that port has
 *	no long-haul link either.
 * @mgmt_receive: a packet is for QP 0 or 1 of the node that it has reached
 * @link_changed: a cable's link has gone down or come up; under the fabric's lock
 * @long_haul_changed: a long-haul link has been opened or closed; likewise
 */
struct sim_fabric_ops {
	void (*adapter_receive)(struct sim_delivery *delivery, struct sim_port *port,
				struct rnicpi_device *device, struct sim_packet *packet);
	struct sim_port *(*router_receive)(struct sim_delivery *delivery, struct sim_port *in,
					   struct sim_packet *packet);
	bool (*long_haul_send)(struct sim_delivery *delivery, struct sim_port *from,
			       const struct sim_packet *run);
	void (*mgmt_receive)(struct sim_delivery *delivery, struct sim_port *port,
			     const struct sim_packet *packet);
	void (*link_changed)(struct sim_port *port);
	void (*long_haul_changed)(struct sim_fabric *fabric);
};

struct sim_fabric {
	const struct sim_fabric_ops *ops;
	u32 num_nodes;
	u32 num_switches;
	u32 num_ports;
	u32 num_cables;
	u32 num_subnets;
	u32 num_routers;
	u32 num_long_hauls;
	struct sim_node **nodes;
	struct sim_subnet *subnets;
	struct sim_node *routers[RNICPI_SIM_MAX_ROUTERS];
	struct sim_mgmt *mgmt;
	struct sim_clock *clock;
	struct mutex lock; /* see the top of the file */
	bool timing;
	u32 time_scale;
	spinlock_t wire_lock ____cacheline_aligned; /* the wires, the captures and the clock */
	atomic_long_t copied; /* bytes of packets that wait */
};

#define sim_for_each_node(node, fabric) \
	for (u32 at_ = 0; at_ < (fabric)->num_nodes && ((node) = (fabric)->nodes[at_]); at_++)

#define sim_for_each_router(node, fabric) \
	for (u32 at_ = 0; at_ < (fabric)->num_routers && ((node) = (fabric)->routers[at_]); at_++)

#define sim_for_each_subnet(subnet, fabric) \
	for ((subnet) = (fabric)->subnets;  \
	     (subnet) != (fabric)->subnets + (fabric)->num_subnets; (subnet)++)

#define sim_for_each_subnet_port(port, subnet) \
	for (u32 at_ = 0; at_ < (subnet)->num_ports && ((port) = (subnet)->ports[at_]); at_++)

/* fabric.c */
struct sim_fabric *sim_fabric_alloc(u32 max_nodes);
void sim_fabric_free(struct sim_fabric *fabric);
struct sim_node *sim_node_add(struct sim_fabric *fabric, enum rnicpi_node_type type,
			      const char *name, u64 guid, u8 num_ports);
void sim_connect(struct sim_port *one, struct sim_port *other);

/* subnet.c */
int sim_subnets_create(struct sim_fabric *fabric);
void sim_subnets_free(struct sim_fabric *fabric);
void sim_subnet_measure(struct sim_subnet *subnet);
struct sim_port *sim_subnet_find(const struct sim_subnet *subnet, u64 guid);

#endif /* _SIM_FABRIC_H */
