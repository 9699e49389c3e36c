/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Delivering packets.
 */
#ifndef _SIM_PASS_H
#define _SIM_PASS_H

#include "fabric/topology/fabric.h"

#define SIM_QP_SMI 0
#define SIM_QP_GSI 1

/* A switch at which a multicast packet has ports still to leave by. */
struct sim_branch {
	u16 switch_index;
	u16 hops;
	u8 in;
	u8 next; /* the port to go on by */
};

/**
 * struct sim_delivery - one delivery, on one CPU, inside an engine's run
 * @engine: where receivers are woken
 * @packet: for the sender to fill in
 * @buffer: the memory that @packet borrows
 * @reply: a receiver's reply, which goes next
 * @reply_span: the memory that @reply borrows, if it has a payload
 * @reply_port: where @reply leaves from; NULL if there is none
 * @copies: packets that links have copied, and that have reached the far end
 * @copy: the one that is going on now, unless a link has taken it over
 * @flooded: ports that multicast packets have left by
 * @branches: of the multicast packet that is going on now; one for each switch
 * @ip_header: of a packet that has come over RoCE
 * @reason: why the packet was dropped or refused. This reaches the sender
 *	beside the wire, and only ever explains.
 * @reason_is_weak: to any other
 */
struct sim_delivery {
	struct rnicpi_soft_engine *engine;
	struct sim_packet packet;
	struct rnicpi_soft_buffer buffer;
	struct sim_packet reply;
	struct rnicpi_soft_span reply_span;
	struct sim_port *reply_port;
	struct list_head copies;
	struct sim_copy *copy;
	u32 flooded;
	const void *ip_header;
	char reason[RNICPI_REASON_SIZE];
	bool reason_is_weak;
	struct sim_branch *branches;
};

/* A QP that waits until a timed port has room. */
struct sim_waiter {
	struct list_head node;
	struct rnicpi_soft_qp *qp;
};

extern struct sim_delivery __percpu *sim_deliveries;

static inline struct sim_delivery *sim_delivery_begin(struct rnicpi_soft_engine *engine)
{
	struct sim_delivery *delivery = this_cpu_ptr(sim_deliveries);

	delivery->engine = engine;
	delivery->flooded = 0;
	delivery->reason[0] = '\0';
	return delivery;
}

/* fault.c; both change under sim_lock */
extern unsigned int sim_chance_wires; /* while there are any, packets need labels */
extern u32 sim_seed_epoch; /* setting a seed starts every stream afresh */

/* roce/ */
void sim_roce_source(struct sim_roce *roce, u32 index, struct rnicpi_gid *gid);
void sim_roce_transmit(struct sim_delivery *delivery, struct sim_roce *roce, const struct sim_packet *run);
bool sim_roce_has_room(struct sim_roce *roce, struct sim_waiter *waiter);
void sim_roce_cancel_waiter(struct sim_roce *roce, struct sim_waiter *waiter);

/* router/ */
struct sim_port *sim_router_receive(struct sim_delivery *delivery, struct sim_port *in,
				    struct sim_packet *packet);
void sim_find_next_hop(const struct sim_port *port, struct sim_packet *packet);
bool sim_long_haul_send(struct sim_delivery *delivery, struct sim_port *from, const struct sim_packet *run);

/* The address is checked, and is from this port. */
static inline void sim_packet_address(struct sim_packet *packet, const struct sim_port *port,
				      const struct rnicpi_ah_attr *av)
{
	packet->dlid = av->dlid;
	packet->slid = port->lid | sim_path_bits(port, av->src_path_bits);
	packet->sl = av->sl;
	packet->is_smp = false;
	packet->routers = 0;
	packet->label.stream = 0;
	packet->has_grh = av->flags & RNICPI_AH_GRH;
	if (packet->has_grh) {
		packet->traffic_class = av->traffic_class;
		packet->hop_limit = av->hop_limit;
		packet->flow_label = av->flow_label;
		if (port->roce)
			sim_roce_source(port->roce, av->sgid_index, &packet->sgid);
		else
			packet->sgid = port->gids[av->sgid_index];
		packet->dgid = av->dgid;
	}
}

/* forward.c */
int sim_deliveries_init(void);
void sim_deliveries_exit(void);
__cold __printf(2, 3) void sim_set_reason(struct sim_delivery *delivery, const char *format, ...);
struct sim_port *sim_switch_route(struct sim_node *node, u16 dlid);
void sim_transmit(struct sim_delivery *delivery, struct sim_port *port);
void sim_transmit_mad(struct sim_delivery *delivery, struct sim_port *port);
void sim_enter(struct sim_delivery *delivery, struct sim_port *port);
void sim_delivery_finish(struct sim_delivery *delivery);

/* timing.c */
bool sim_port_wait_for_room(struct sim_port *port, u8 sl, struct sim_waiter *waiter);
void sim_waiter_cancel(struct sim_fabric *fabric, struct sim_waiter *waiter);

/* Returns whether an adapter may send more. If not, the waiter's QP is woken when it may. */
static inline bool sim_port_has_room(struct sim_port *port, u8 sl, struct sim_waiter *waiter)
{
	if (port->roce)
		return sim_roce_has_room(port->roce, waiter);
	return likely(!READ_ONCE(port->wire)) || READ_ONCE(port->fast_below) ||
	       !sim_port_wait_for_room(port, sl, waiter);
}

/* The transport's entry, for a packet that has reached an adapter. It may cut the run short. */
void sim_receive(struct sim_delivery *delivery, struct sim_port *port, struct sim_packet *packet);

/* Management's entry, for a packet that is for QP 0 or 1 of the node that it has reached. */
void sim_mgmt_receive(struct sim_delivery *delivery, struct sim_port *port,
		      const struct sim_packet *packet);
/* Its entry for a packet with a wrong P_Key or Q_Key. */
void sim_key_violation(struct sim_port *port, const struct sim_packet *packet, bool is_qkey);

#endif /* _SIM_PASS_H */
