// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * "rdma link add", for the devices that sit on an interface.
 */
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "bridge.h"

static int add_link(const char *kind, const char *name, struct net_device *netdev)
{
	return rnicpi_add_device(netdev, kind, name) ?: bridge_keep_if_registered(name);
}

static int add_roce(const char *name, struct net_device *netdev)
{
	return add_link("roce", name, netdev);
}

static int add_iwarp(const char *name, struct net_device *netdev)
{
	return add_link("iwarp", name, netdev);
}

static struct rdma_link_ops roce_link = { .type = "rnicpi_roce", .newlink = add_roce };
static struct rdma_link_ops iwarp_link = { .type = "rnicpi_iwarp", .newlink = add_iwarp };

MODULE_ALIAS_RDMA_LINK("rnicpi_roce");
MODULE_ALIAS_RDMA_LINK("rnicpi_iwarp");

void bridge_links_init(void)
{
	rdma_link_register(&roce_link);
	rdma_link_register(&iwarp_link);
}

void bridge_links_exit(void)
{
	rdma_link_unregister(&iwarp_link);
	rdma_link_unregister(&roce_link);
}
