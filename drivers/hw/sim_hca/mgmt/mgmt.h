/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Management inside the fabric: each node's agents, and the built-in subnet
 * manager and administrator. All of it runs in process context, under the
 * fabric's lock, unless it says otherwise.
 */
#ifndef _SIM_MGMT_H
#define _SIM_MGMT_H

#include <linux/hashtable.h>
#include <rnicpi/mad_wire.h>

#include "mgmt/sm/sm.h"

/* A MAD that has reached a node. The address has the port that it came in by. */
struct sim_mad {
	struct list_head node;
	struct sim_port *port;
	struct rnicpi_mad_addr from;
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	};
};

/* See routing/routing.c. */
struct sim_routing {
	struct delayed_work work;
	unsigned long next_hello;
	u32 generation; /* of the last advert that was sent */
	bool changed;
	bool advertise_all;
};

struct sim_mgmt {
	struct sim_fabric *fabric;
	struct sim_port_mgmt *ports; /* of all nodes */
	spinlock_t lock; /* down to stopped; packets take it */
	struct list_head inbox;
	u32 inbox_count;
	u32 inbox_adverts;
	struct list_head new_traps;
	bool stopped;
	struct work_struct inbox_work;
	struct delayed_work trap_work;
	struct list_head traps; /* sent, and not yet repressed */
	u64 last_trap_tid;
	struct delayed_work sa_work;
	struct list_head sa_transfers;
	struct delayed_work sweep_work;
	struct sim_sm_settings settings;
	struct sim_routing routing;
	DECLARE_HASHTABLE(listeners, 8); /* struct sim_listener, by MLID */
};

extern struct workqueue_struct *sim_mgmt_queue;

/* A request's reply starts as a copy of it. */
static inline void sim_mad_start_reply(const struct ib_mad *request, struct ib_mad *reply)
{
	u8 method = request->mad_hdr.method;

	*reply = *request;
	reply->mad_hdr.method = method == IB_MGMT_METHOD_SET ? IB_MGMT_METHOD_GET_RESP :
							       method | IB_MGMT_METHOD_RESP;
}

/* InfiniBand's code for an MTU of 2^@shift bytes is 1 for 256. */
#define SIM_MTU_CODE_BIAS 7

/* mgmt.c */
int sim_mgmt_init(void);
void sim_mgmt_exit(void);
int sim_mgmt_start(struct sim_fabric *fabric);
void sim_mgmt_stop(struct sim_fabric *fabric);
void sim_mgmt_free(struct sim_fabric *fabric);
void sim_link_changed(struct sim_port *port);
void sim_long_haul_changed(struct sim_fabric *fabric);
void sim_mgmt_modify_port(struct sim_port *port, u32 set, u32 clear);
void sim_mgmt_set_description(struct sim_node *node, const char *text);

/* dispatch.c */
void sim_inbox_serve(struct sim_mgmt *mgmt, u32 limit);
void sim_inbox_work(struct work_struct *work);
enum rnicpi_mad_result sim_agents_process(struct sim_port *port, u16 slid, const struct ib_mad *mad,
					  struct ib_mad *reply);
void sim_mgmt_receive(struct sim_delivery *delivery, struct sim_port *port,
		      const struct sim_packet *packet);
void sim_mad_drop(struct sim_port *port, const struct ib_mad *mad);
void sim_mad_send(struct sim_node *node, const struct rnicpi_mad_addr *to,
		  const struct ib_mad *mad);

/* directed.c */
void sim_directed_receive(struct sim_mad *item);

/* sma.c */
enum rnicpi_mad_result sim_sma_process(struct sim_port *port, u16 slid, const struct ib_smp *smp,
				       struct ib_smp *reply);

/* port_info.c */
u32 sim_port_cap_mask(const struct sim_port *port);
u8 sim_port_phys_state(const struct sim_port *port);

/* pma.c */
void sim_pma_process(struct sim_port *port, const struct ib_mad *mad, struct ib_mad *reply);

/* trap.c */
void sim_trap_link_change(struct sim_port *port);
void sim_trap_capability_change(struct sim_port *port);
void sim_trap_description_change(struct sim_port *port);
void sim_m_key_violation(struct sim_port *port, u16 slid, const struct ib_smp *smp);
void sim_key_violation(struct sim_port *port, const struct sim_packet *packet, bool is_qkey);
void sim_trap_repress(struct sim_port *port, __be64 tid);
void sim_trap_work(struct work_struct *work);
void sim_traps_free(struct sim_mgmt *mgmt);

/* sa.c */
void sim_sa_receive(struct sim_mad *item);
void sim_sa_work(struct work_struct *work);
void sim_sa_end_transfers(struct sim_sm *sm);

#endif /* _SIM_MGMT_H */
