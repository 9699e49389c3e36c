/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The adapters that are attached as verbs devices.
 */
#ifndef _SIM_DEVICE_H
#define _SIM_DEVICE_H

#include <linux/hashtable.h>

#include "fabric/topology/fabric.h"

#define SIM_MAX_RD_ATOMIC	16
#define SIM_ANY_NUMBER		(-1)

struct sim_device {
	struct rnicpi_soft_device soft;
	struct sim_node *node;
	int number; /* the N of simN */
	struct rnicpi_table qps; /* by number */
	spinlock_t groups_lock; /* changes to groups; delivery reads under RCU */
	DECLARE_HASHTABLE(groups, 6);
};

/* Which fabric is in use, and which of its nodes are attached. It is taken before a fabric's. */
extern struct mutex sim_lock;
extern struct sim_fabric *sim_current;
extern u32 sim_generation;

static inline struct sim_device *sim_device(struct rnicpi_device *base)
{
	return container_of(base, struct sim_device, soft.base);
}

static inline struct sim_port *sim_device_port(struct rnicpi_device *base, u32 number)
{
	return &sim_device(base)->node->ports[number];
}

static inline struct sim_device *sim_node_device(struct sim_node *node)
{
	return rcu_dereference_protected(node->device, lockdep_is_held(&sim_lock));
}

/* device.c */
void sim_device_init(struct sim_device *device);
void sim_device_cleanup(struct sim_device *device);
int sim_device_attach(struct sim_node *node, int number);
void sim_device_detach(struct sim_device *device);

/* ops.c */
extern const struct rnicpi_provider_ops sim_infiniband_ops;

/* counters.c */
int sim_make_counters(struct sim_node *node);
void sim_query_counter(struct rnicpi_device *base, u32 number, u32 index,
		       struct rnicpi_counter *counter);

/* roce/device.c */
extern struct rnicpi_net_kind sim_roce_kind;

/* current.c */
int sim_current_init(void);
void sim_current_exit(void);
int sim_fabric_replace(struct sim_fabric *fabric);

#endif /* _SIM_DEVICE_H */
