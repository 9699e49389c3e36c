/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files for devices on network interfaces share.
 *
 * Lock order: rnicpi_net_lock, then devices_lock or the RTNL.
 */
#ifndef _RNICPI_CORE_NET_H
#define _RNICPI_CORE_NET_H

#include <rnicpi/ip_gid.h>
#include <rnicpi/net.h>

#include "core.h"

/* It changes under rnicpi_net_lock and the RTNL together, and may be read under RCU. */
extern struct list_head rnicpi_net_ports;

/* device.c */
bool rnicpi_net_is_name(const char *name, size_t length);
int rnicpi_net_add(struct net *net, int ifindex, const char *kind_name, const char *name,
		   struct netlink_ext_ack *extack);
int rnicpi_net_delete(const char *name, struct netlink_ext_ack *extack);
void rnicpi_net_reap_soon(void);
void rnicpi_net_finish_reaping(void);

/* port.c */
void rnicpi_net_follow(struct rnicpi_net_port *port, struct net_device *netdev);
void rnicpi_net_let_go(struct rnicpi_net_port *port);
int rnicpi_net_watch(void);
void rnicpi_net_unwatch(void);

/* gid.c */
void rnicpi_net_update_gids(struct rnicpi_net_port *port, struct net_device *netdev);

#endif /* _RNICPI_CORE_NET_H */
