/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each subnet's built-in manager. It sets the ports and switches directly, with no
 * SMPs, so it is quick and reaches every island of the subnet. All of it is
 * under the fabric's lock.
 */
#ifndef _SIM_SM_H
#define _SIM_SM_H

#include <rnicpi/mad_wire.h>

#include "fabric/ib/forward.h"
#include "fabric/ib/state.h"
#include "mgmt/port.h"

#define SIM_DEFAULT_PARTITION	IB_DEFAULT_PKEY_PARTIAL
/* The default partition has the first two entries of a P_Key table, and the rest one each. */
#define SIM_FIRST_PARTITION	2
/* 4.096 us * 2^18 is about a second. */
#define SIM_SUBNET_TIMEOUT	18
#define SIM_JOIN_RECEIVES	(RNICPI_JOIN_FULL | RNICPI_JOIN_NON_MEMBER)

/* For all subnets. A partition's place here is its bit in a port, and its P_Key index. */
struct sim_sm_settings {
	u8 lmc;
	bool disjoint_paths;
	struct sim_qos qos;
	u16 partitions[SIM_PKEY_TABLE_LEN];
};

/* A QP's attachment to a group. */
struct sim_listener {
	struct hlist_node node;
	struct sim_node *adapter;
	struct rnicpi_gid gid;
	u16 mlid;
};

struct sim_member {
	struct list_head node;
	struct sim_port *port;
	struct rnicpi_gid gid;
	u8 join_state;
	bool by_advert; /* a router, which has no GID here */
};

/* A multicast group that the SA knows. */
struct sim_group {
	struct rnicpi_member_record record; /* with no port and no join state */
	struct list_head members;
	bool permanent;
	bool mismatch_logged;
};

struct sim_sm {
	struct sim_subnet *subnet;
	struct sim_port *home; /* where it and the SA answer */
	const struct sim_sm_settings *settings;
	struct sim_neighbours *neighbours; /* NULL without routers */
	u32 external_sms; /* ports on which other managers run; it stands by while there is one */
	u32 sweeps;
	bool stale; /* the subnet has changed since the last sweep */
	bool returning; /* from standing by */
	u16 top_lid;
	struct sim_map *map;
	struct xarray groups; /* by MLID, from 0 */
};

static inline bool sim_link_is_up(const struct sim_port *port)
{
	return port->peer && port->state != RNICPI_PORT_DOWN;
}

/* sm.c */
int sim_sms_init(struct sim_fabric *fabric);
void sim_sms_cleanup(struct sim_fabric *fabric);
int sim_sm_prepare(struct sim_sm *sm, u8 lmc);
void sim_sm_commit(struct sim_sm *sm);
int sim_sms_catch_up(struct sim_fabric *fabric);
void sim_sm_count_rival(struct sim_sm *sm, bool arrives);

/* lid.c */
int sim_lids_plan(struct sim_subnet *subnet, u8 lmc);

/* route.c */
struct sim_map *sim_map_create(struct sim_subnet *subnet);
void sim_map_free(struct sim_map *map);
struct sim_node *sim_route_unicast(struct sim_sm *sm);
u8 sim_map_uplink(const struct sim_map *map, const struct sim_node *node);
u16 *sim_map_masks(struct sim_map *map);

/* group.c */
struct sim_group *sim_group_find(struct sim_sm *sm, const struct rnicpi_gid *mgid);
struct sim_group *sim_group_create(struct sim_sm *sm, const struct rnicpi_member_record *record);
struct sim_member *sim_group_member(struct sim_group *group, const struct rnicpi_gid *gid);
void sim_group_changed(struct sim_sm *sm, struct sim_group *group);
int sim_broadcast_groups_add(struct sim_fabric *fabric, u16 partition);
void sim_broadcast_groups_end(struct sim_fabric *fabric, u16 partition);
void sim_groups_forget_members(struct sim_sm *sm);
void sim_groups_free(struct sim_sm *sm);
int sim_listener_add(struct sim_node *adapter, const struct rnicpi_gid *gid, u16 mlid);
void sim_listener_remove(struct sim_node *adapter, const struct rnicpi_gid *gid, u16 mlid);
void sim_route_groups(struct sim_sm *sm, bool all);

/* sa/routers.c */
void sim_sa_follow_routers(struct sim_sm *sm);
struct sim_advert *sim_sa_compose(struct sim_sm *sm);

#endif /* _SIM_SM_H */
