/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The transport's part of a verbs device, and its entries for the layers that give it links.
 */
#ifndef _SIM_DEVICE_H
#define _SIM_DEVICE_H

#include <linux/hashtable.h>

#include "link/delivery.h"

#define SIM_MAX_RD_ATOMIC 16

struct sim_device {
	struct rnicpi_soft_device soft;
	struct sim_link *(*link)(struct sim_device *device, u32 port);
	spinlock_t groups_lock; /* changes to groups; delivery reads under RCU */
	DECLARE_HASHTABLE(groups, 6);
};

static inline struct sim_device *sim_device(struct rnicpi_device *base)
{
	return container_of(base, struct sim_device, soft.base);
}

/* device.c */
void sim_device_init(struct sim_device *device,
		     struct sim_link *(*link)(struct sim_device *device, u32 port));

/* qp.c */
int sim_create_qp(struct rnicpi_qp *base);
void sim_destroy_qp(struct rnicpi_qp *base);

/* receive.c and mcast.c, for a packet that is addressed to the link. They may cut a run short. */
void sim_receive(struct sim_delivery *delivery, struct sim_device *device, struct sim_link *link,
		 struct sim_packet *packet);
void sim_receive_mcast(struct sim_delivery *delivery, struct sim_device *device,
		       struct sim_link *link, struct sim_packet *packet);

/* mcast.c */
int sim_attach_mcast(struct rnicpi_qp *base, const struct rnicpi_gid *gid, u32 lid);
void sim_detach_mcast(struct rnicpi_qp *base, const struct rnicpi_gid *gid, u32 lid);

#endif /* _SIM_DEVICE_H */
