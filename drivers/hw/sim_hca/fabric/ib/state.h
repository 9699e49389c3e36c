/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The state of an InfiniBand link: training it, changing it, and what it lets pass.
 */
#ifndef _SIM_STATE_H
#define _SIM_STATE_H

#include "fabric/topology/fabric.h"

/* What a port's users are told about, as it was before a change. */
struct sim_port_snapshot {
	struct rnicpi_gid gids[SIM_GID_TABLE_LEN];
	u16 pkeys[SIM_PKEY_TABLE_LEN];
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 state;
};

/* Why a port does not pass a packet: words to follow "switch0 port 1". */
struct sim_obstacle {
	const char *text; /* NULL if there is none */
	struct sim_port *port;
	enum rnicpi_sim_port_counter counter;
};

/* admit.c */
struct sim_obstacle sim_link_obstacle(struct sim_port *from, u8 input, u8 sl, bool is_smp);
struct sim_obstacle sim_packet_obstacle(struct sim_port *from, u8 input,
					const struct sim_packet *packet);
void __sim_port_refresh(struct sim_port *port);
void sim_port_refresh(struct sim_port *port);

/* event.c */
void sim_port_event(struct sim_port *port, enum rnicpi_event_type type);
void sim_port_begin_change(const struct sim_port *port, struct sim_port_snapshot *before);
void sim_port_end_change(struct sim_port *port, const struct sim_port_snapshot *before);

/* train.c */
void sim_link_train(struct sim_port *port);
void sim_link_set_cable(struct sim_port *port, const struct sim_cable *cable);

#endif /* _SIM_STATE_H */
