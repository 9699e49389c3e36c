/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An adapter of the fabric as a verbs device: it joins the transport to the node's ports.
 */
#ifndef _SIM_ADAPTER_H
#define _SIM_ADAPTER_H

#include "fabric/topology/fabric.h"
#include "transport/device.h"

#define SIM_ANY_NUMBER (-1)

struct sim_adapter {
	struct sim_device device;
	struct sim_node *node;
	int number; /* the N of simN */
};

/* A network namespace that stands for a machine. Where NULL is passed, it is the first. */
struct sim_host {
	const char *name;
	struct net *net;
};

/* Which fabric is in use, and which of its nodes are attached. It is taken before a fabric's. */
extern struct mutex sim_lock;

static inline struct sim_adapter *sim_adapter(struct rnicpi_device *base)
{
	return container_of(sim_device(base), struct sim_adapter, device);
}

static inline const char *sim_adapter_name(const struct sim_adapter *adapter)
{
	return adapter->device.soft.base.attr.name;
}

/* Returns NULL if the node is not attached. */
static inline struct sim_adapter *sim_node_adapter(struct sim_node *node)
{
	struct rnicpi_device *base =
		rcu_dereference_protected(node->device, lockdep_is_held(&sim_lock));

	return base ? sim_adapter(base) : NULL;
}

/* attach.c */
int sim_adapter_attach(struct sim_node *node, int number, const struct sim_host *host);
void sim_adapter_move(struct sim_adapter *adapter, const struct sim_host *host);
int sim_adapter_reset(struct sim_adapter *adapter);
void sim_adapter_detach(struct sim_adapter *adapter);

/* link.c */
extern const struct sim_link_ops sim_adapter_link_ops;
void sim_adapter_receive(struct sim_delivery *delivery, struct sim_port *port,
			 struct rnicpi_device *base, struct sim_packet *packet);

/* ops.c */
extern const struct rnicpi_provider_ops sim_adapter_ops;

#endif /* _SIM_ADAPTER_H */
