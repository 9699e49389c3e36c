// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A port's GIDs are its interface's addresses, and its groups are the
 * interface's too. An address keeps its index for as long as it is there.
 */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "net.h"

struct survey {
	struct rnicpi_net_port *port;
	DECLARE_BITMAP(held, RNICPI_NET_GIDS);
	bool changed;
};

static const struct rnicpi_gid no_gid;

static int find(const struct rnicpi_net_port *port, const struct rnicpi_gid *gid)
{
	for (int i = 0; i < RNICPI_NET_GIDS; i++)
		if (rnicpi_gids_equal(&port->gids[i], gid))
			return i;
	return -EADDRNOTAVAIL;
}

static void keep(struct survey *survey, struct rnicpi_gid gid)
{
	int index = find(survey->port, &gid);

	if (index >= 0)
		__set_bit(index, survey->held);
}

/* QPs hold an index, so another address gets a used one only as a last resort. */
static int find_room(const struct rnicpi_net_port *port, const struct rnicpi_gid *gid)
{
	for (int i = 0; i < RNICPI_NET_GIDS; i++)
		if (rnicpi_gids_equal(&port->former_gids[i], gid) ||
		    rnicpi_gids_equal(&port->former_gids[i], &no_gid))
			return i;
	return find(port, &no_gid);
}

static void enter(struct survey *survey, struct rnicpi_gid gid)
{
	int index = find(survey->port, &gid) < 0 ? find_room(survey->port, &gid) : -EEXIST;

	if (index >= 0) {
		survey->port->former_gids[index] = gid;
		survey->port->gids[index] = gid;
		survey->changed = true;
	}
}

static void visit_addresses(struct net_device *netdev, struct survey *survey,
			    void (*visit)(struct survey *survey, struct rnicpi_gid gid))
{
	struct in_device *ipv4 = __in_dev_get_rcu(netdev);
	struct inet6_dev *ipv6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *address6;
	const struct in_ifaddr *address;

	if (ipv4)
		in_dev_for_each_ifa_rcu(address, ipv4)
			visit(survey, rnicpi_gid_of_ipv4(address->ifa_local));
	if (ipv6)
		list_for_each_entry_rcu(address6, &ipv6->addr_list, if_list)
			if (READ_ONCE(address6->state) != INET6_IFADDR_STATE_DEAD)
				visit(survey, rnicpi_gid_of_ipv6(&address6->addr));
}

/* Any context. */
void rnicpi_net_update_gids(struct rnicpi_net_port *port, struct net_device *netdev)
{
	struct survey survey = { .port = port };
	unsigned long flags, index;

	rcu_read_lock();
	write_seqlock_irqsave(&port->lock, flags);
	visit_addresses(netdev, &survey, keep);
	for_each_clear_bit(index, survey.held, RNICPI_NET_GIDS) {
		survey.changed |= !rnicpi_gids_equal(&port->gids[index], &no_gid);
		port->gids[index] = no_gid;
	}
	visit_addresses(netdev, &survey, enter);
	write_sequnlock_irqrestore(&port->lock, flags);
	rcu_read_unlock();
	if (survey.changed)
		rnicpi_raise_port_event(port->device, 1, RNICPI_EVENT_GID_CHANGE);
}

/**
 * rnicpi_net_gid_index() - find an address in the GID table
 * @device: a device on an interface
 * @gid: the address
 *
 * Return: its index, or -EADDRNOTAVAIL if the interface does not hold it.
 */
int rnicpi_net_gid_index(struct rnicpi_device *device, const struct rnicpi_gid *gid)
{
	struct rnicpi_net_port *port = device->net_port;
	unsigned int sequence;
	int index;

	if (rnicpi_gids_equal(gid, &no_gid))
		return -EADDRNOTAVAIL;
	do {
		sequence = read_seqbegin(&port->lock);
		index = find(port, gid);
	} while (read_seqretry(&port->lock, sequence));
	return index;
}
EXPORT_SYMBOL_GPL(rnicpi_net_gid_index);

/**
 * rnicpi_net_query_gid() - the query_gid op of a device on an interface
 * @device: the device
 * @port: 1
 * @index: below RNICPI_NET_GIDS
 * @gid: filled in
 */
void rnicpi_net_query_gid(struct rnicpi_device *device, u32 port, u32 index, struct rnicpi_gid *gid)
{
	struct rnicpi_net_port *net_port = device->net_port;
	unsigned int sequence;

	do {
		sequence = read_seqbegin(&net_port->lock);
		*gid = net_port->gids[index];
	} while (read_seqretry(&net_port->lock, sequence));
}
EXPORT_SYMBOL_GPL(rnicpi_net_query_gid);

static int change_group(struct net_device *netdev, const struct rnicpi_gid *gid, bool join)
{
	struct in_device *ipv4 = __in_dev_get_rtnl(netdev);
	struct in6_addr group = rnicpi_gid_ipv6(gid);

	if (!rnicpi_gid_is_ipv4(gid))
		return join ? ipv6_dev_mc_inc(netdev, &group) : ipv6_dev_mc_dec(netdev, &group);
	if (!ipv4)
		return -EAFNOSUPPORT;
	if (join)
		ip_mc_inc_group(ipv4, rnicpi_gid_ipv4(gid));
	else
		ip_mc_dec_group(ipv4, rnicpi_gid_ipv4(gid));
	return 0;
}

/* The interface counts its joins. This takes the RTNL, so no QP's lock may be held. */
int rnicpi_net_set_group(struct rnicpi_device *device, const struct rnicpi_gid *gid, bool join)
{
	struct net_device *netdev;
	int err;

	if (!device->net_port)
		return 0;
	rtnl_lock();
	netdev = rtnl_dereference(device->net_port->netdev);
	err = netdev ? change_group(netdev, gid, join) : -ENODEV;
	rtnl_unlock();
	return err;
}
