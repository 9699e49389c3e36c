/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The protocol by which routers and SAs learn routes and groups from their neighbours.
 */
#ifndef _SIM_ROUTING_H
#define _SIM_ROUTING_H

#include "fabric/router/router.h"
#include "mgmt/mgmt.h"

/* advert.c */
struct sim_advert *sim_advert_alloc(u64 router, u32 routes, u32 groups);
void sim_advert_sort_groups(struct sim_advert *advert);
int sim_router_compose(struct sim_node *node, struct sim_advert **adverts);

/* neighbour.c */
struct sim_neighbours *sim_neighbours_create(struct sim_subnet *subnet, struct sim_port *port);
void sim_neighbours_free(struct sim_neighbours *neighbours);
bool sim_neighbours_publish(struct sim_neighbours *neighbours, struct sim_neighbour *neighbour,
			    struct sim_advert *advert);
bool sim_neighbours_age(struct sim_neighbours *neighbours, const struct sim_neighbour *self,
			bool hello_due);
void sim_neighbours_clear(struct sim_neighbours *neighbours);
void sim_advert_send(struct sim_port *from, bool from_sa, const struct sim_advert *advert);
bool sim_advert_receive(struct sim_port *port, u16 slid, const struct ib_mad *mad);

/* routing.c */
int sim_routing_init(struct sim_fabric *fabric);
void sim_routing_work(struct work_struct *work);
void sim_routing_cleanup(struct sim_fabric *fabric);
void sim_routing_changed(struct sim_fabric *fabric, bool advertise_all);
void sim_routing_settle(struct sim_fabric *fabric);

#endif /* _SIM_ROUTING_H */
