/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For providers whose devices sit on network interfaces. The core adds and
 * deletes such a device, and keeps its one port's state, MTU and GIDs in step
 * with the interface. Each call has its kernel-doc at its definition.
 */
#ifndef _RNICPI_NET_H
#define _RNICPI_NET_H

#include <linux/netdevice.h>
#include <linux/seqlock.h>
#include <rnicpi/provider.h>

#define RNICPI_NET_GIDS 128

/* This lets "rnicpi dev add" load the module. */
#define MODULE_ALIAS_RNICPI_KIND(name) MODULE_ALIAS("rnicpi-kind-" name)

/**
 * struct rnicpi_net_kind - what "rnicpi dev add" can make
 * @name: the word that users type
 * @ops: the ops table of its devices
 * @device_size: as for rnicpi_alloc_device()
 * @open: set up a device that has its name, GUIDs and interface, and fill in its
 *	other attributes. The core then registers it.
 * @close: undo that; it is not registered
 */
struct rnicpi_net_kind {
	const char *name;
	const struct rnicpi_provider_ops *ops;
	size_t device_size;
	int (*open)(struct rnicpi_device *device, struct netlink_ext_ack *extack);
	void (*close)(struct rnicpi_device *device);
	/* private: */
	struct list_head node;
};

/**
 * struct rnicpi_net_port - a device's tie to its interface
 * @net: the interface's namespace, which lasts until the close op has returned
 * @ifindex: its number there
 * @mtu: the most data that a packet with InfiniBand's headers can carry on it
 */
struct rnicpi_net_port {
	struct net *net;
	int ifindex;
	u32 mtu;
	/* private: */
	struct list_head node;
	struct rnicpi_device *device;
	struct rnicpi_net_kind *kind;
	struct net_device __rcu *netdev; /* NULL once it has left the namespace */
	seqlock_t lock; /* name and gids */
	char name[IFNAMSIZ];
	u32 mbps;
	bool enabled;
	bool active;
	bool unwanted; /* it is to be deleted */
	struct rnicpi_gid gids[RNICPI_NET_GIDS];
	struct rnicpi_gid former_gids[RNICPI_NET_GIDS];
};

int rnicpi_register_kind(struct rnicpi_net_kind *kind);
void rnicpi_unregister_kind(struct rnicpi_net_kind *kind);

/* The rest works in any context. The last two are for the ops table. */

int rnicpi_net_gid_index(struct rnicpi_device *device, const struct rnicpi_gid *gid);
void rnicpi_net_describe(struct rnicpi_device *device, struct rnicpi_port_attr *attr);
void rnicpi_net_query_gid(struct rnicpi_device *device, u32 port, u32 index,
			  struct rnicpi_gid *gid);
u16 rnicpi_net_query_pkey(struct rnicpi_device *device, u32 port, u32 index);

#endif /* _RNICPI_NET_H */
