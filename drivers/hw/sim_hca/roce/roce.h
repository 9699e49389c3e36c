/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * RoCEv2: a device whose one link is UDP on a network interface.
 */
#ifndef _SIM_ROCE_H
#define _SIM_ROCE_H

#include <linux/interrupt.h>
#include <linux/skbuff.h>
#include <rnicpi/ip_gid.h>
#include <rnicpi/net.h>

#include "transport/qp.h"

#define ROCE_UDP_PORT	4791
/* What may wait in the stack's queues. More would overflow them, and be lost. */
#define ROCE_MAX_QUEUED	SZ_1M

struct sim_roce {
	struct sim_device device;
	struct sim_link link;
	struct socket *ipv4;
	struct socket *ipv6; /* NULL if the kernel has no IPv6 */
	struct sk_buff_head arrivals;
	struct tasklet_struct receiver;
	const void *ip_header; /* of the packet that @receiver is delivering */
	spinlock_t waiters_lock; /* waiters; taken under a QP's lock */
	struct list_head waiters;
	struct hrtimer room_timer;
	u32 cap_mask;
};

static inline struct sim_roce *roce_of(struct rnicpi_device *base)
{
	return container_of(sim_device(base), struct sim_roce, device);
}

static inline struct rnicpi_device *roce_base(struct sim_roce *roce)
{
	return &roce->device.soft.base;
}

static inline struct sim_roce *roce_of_link(struct sim_link *link)
{
	return container_of(link, struct sim_roce, link);
}

/* device.c */
extern struct rnicpi_net_kind sim_roce_kind;

/* icrc.c */
__le32 roce_icrc(const void *ip_header, const u8 *bth, size_t size);

/* socket.c */
int roce_open_sockets(struct sim_roce *roce, struct netlink_ext_ack *extack);
void roce_close_sockets(struct sim_roce *roce);

/* receive.c */
int roce_arrive(struct sock *sk, struct sk_buff *skb);
void roce_receive(struct tasklet_struct *tasklet);
void roce_write_grh(struct sim_link *link, const struct sim_packet *packet, struct ib_grh *grh);

/* transmit.c */
void roce_transmit(struct sim_delivery *delivery, struct sim_link *link, struct sim_packet *run);
int roce_resolve_av(struct rnicpi_context *context, struct rnicpi_ah_attr *av);

/* room.c */
int roce_queued(struct sim_roce *roce);
bool roce_has_room(struct sim_link *link, u8 sl, struct sim_waiter *waiter);
void roce_cancel_waiter(struct sim_link *link, struct sim_waiter *waiter);
enum hrtimer_restart roce_look_for_room(struct hrtimer *timer);

#endif /* _SIM_ROCE_H */
