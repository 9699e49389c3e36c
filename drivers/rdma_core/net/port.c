// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeping a port in step with its interface.
 */
#include <linux/ethtool.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/ib_mad.h>

#include "net.h"

/* IPv6, UDP, the longest transport headers and the ICRC. Linux's RoCE allows as much. */
#define HEADER_ROOM	96
#define DEFAULT_MBPS	10000

LIST_HEAD(rnicpi_net_ports);

static u32 speed_of(struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;

	if (__ethtool_get_link_ksettings(netdev, &settings) || (int)settings.base.speed <= 0)
		return DEFAULT_MBPS;
	return settings.base.speed;
}

/* Verbs give a rate as lanes of an InfiniBand speed. Linux divides each rate so too. */
static u32 lanes_for(u32 mbps)
{
	if (mbps <= SPEED_14000 || mbps == SPEED_25000)
		return 1;
	return mbps == SPEED_50000 ? 2 : 4;
}

/* Under the RTNL. */
void rnicpi_net_follow(struct rnicpi_net_port *port, struct net_device *netdev)
{
	bool active = netif_running(netdev) && netif_carrier_ok(netdev);
	u32 room = clamp_t(int, (int)netdev->mtu - HEADER_ROOM, SZ_256, SZ_4K);

	write_seqlock_irq(&port->lock);
	strscpy(port->name, netdev->name, sizeof(port->name));
	write_sequnlock_irq(&port->lock);
	rnicpi_function_show_netdev(port->device->parent, netdev);
	WRITE_ONCE(port->mtu, rounddown_pow_of_two(room));
	WRITE_ONCE(port->mbps, active ? speed_of(netdev) : DEFAULT_MBPS);
	WRITE_ONCE(port->enabled, netif_running(netdev));
	rnicpi_net_update_gids(port, netdev);
	if (active == port->active)
		return;
	WRITE_ONCE(port->active, active);
	rnicpi_raise_port_event(port->device, 1,
				active ? RNICPI_EVENT_PORT_ACTIVE : RNICPI_EVENT_PORT_ERR);
}

/* Under the RTNL. */
void rnicpi_net_let_go(struct rnicpi_net_port *port)
{
	rnicpi_function_show_netdev(port->device->parent, NULL);
	dev_put(rcu_replace_pointer(port->netdev, NULL, lockdep_rtnl_is_held()));
}

/**
 * rnicpi_net_describe() - fill in what a port has from its interface
 * @device: a device on an interface
 * @attr: as for the query_port op. The provider adds the protocol, its
 *	capabilities, its counters and the longest message.
 */
void rnicpi_net_describe(struct rnicpi_device *device, struct rnicpi_port_attr *attr)
{
	struct rnicpi_net_port *port = device->net_port;
	bool active = READ_ONCE(port->active);
	u32 mbps = READ_ONCE(port->mbps);
	unsigned int sequence;

	attr->guid = device->attr.node_guid;
	attr->caps = RNICPI_PORT_CAP_IP;
	attr->link_layer = RNICPI_LINK_ETHERNET;
	attr->state = active ? RNICPI_PORT_ACTIVE : RNICPI_PORT_DOWN;
	attr->phys_state = READ_ONCE(port->enabled) ? RNICPI_PHYS_POLLING : RNICPI_PHYS_DISABLED;
	if (active)
		attr->phys_state = RNICPI_PHYS_LINK_UP;
	attr->max_mtu = SZ_4K;
	attr->active_mtu = READ_ONCE(port->mtu);
	attr->gid_table_len = RNICPI_NET_GIDS;
	attr->pkey_table_len = 1;
	attr->width = lanes_for(mbps);
	attr->lane_mbps = mbps / attr->width;
	attr->ifindex = port->ifindex;
	static_assert(sizeof(attr->netdev) == sizeof(port->name));
	do {
		sequence = read_seqbegin(&port->lock);
		memcpy(attr->netdev, port->name, sizeof(attr->netdev));
	} while (read_seqretry(&port->lock, sequence));
}
EXPORT_SYMBOL_GPL(rnicpi_net_describe);

/**
 * rnicpi_net_query_pkey() - the query_pkey op of a device on an interface
 * @device: the device
 * @port: 1
 * @index: 0
 *
 * Return: the default P_Key.
 */
u16 rnicpi_net_query_pkey(struct rnicpi_device *device, u32 port, u32 index)
{
	return IB_DEFAULT_PKEY_FULL;
}
EXPORT_SYMBOL_GPL(rnicpi_net_query_pkey);

/**
 * rnicpi_get_netdev() - find the interface that a port is on
 * @device: the device
 * @port: counted from 1
 *
 * Context: any.
 * Return: the interface, to be given to dev_put() by the time that the device is
 * removed; or NULL if the port has none, or has lost it.
 */
struct net_device *rnicpi_get_netdev(struct rnicpi_device *device, u32 port)
{
	struct net_device *netdev;

	if (!device->net_port || port != 1)
		return NULL;
	rcu_read_lock();
	netdev = rcu_dereference(device->net_port->netdev);
	dev_hold(netdev);
	rcu_read_unlock();
	return netdev;
}
EXPORT_SYMBOL_GPL(rnicpi_get_netdev);

bool rnicpi_is_on_netdev(const struct rnicpi_device *device, const struct net_device *netdev)
{
	return device->net_port && rcu_access_pointer(device->net_port->netdev) == netdev;
}

/* An interface that moves to another namespace is unregistered from this one. */
static int netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct rnicpi_net_port *port;

	list_for_each_entry(port, &rnicpi_net_ports, node) {
		if (!rnicpi_is_on_netdev(port->device, netdev))
			continue;
		switch (event) {
		case NETDEV_UNREGISTER:
			rnicpi_net_let_go(port);
			rnicpi_net_reap_soon();
			break;
		case NETDEV_UP:
		case NETDEV_DOWN:
		case NETDEV_CHANGE:
		case NETDEV_CHANGEMTU:
		case NETDEV_CHANGENAME:
			rnicpi_net_follow(port, netdev);
			break;
		}
	}
	return NOTIFY_DONE;
}

static int addresses_changed(struct net_device *netdev)
{
	struct rnicpi_net_port *port;

	rcu_read_lock();
	list_for_each_entry_rcu(port, &rnicpi_net_ports, node)
		if (rnicpi_is_on_netdev(port->device, netdev))
			rnicpi_net_update_gids(port, netdev);
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static int ipv4_changed(struct notifier_block *block, unsigned long event, void *address)
{
	return addresses_changed(((struct in_ifaddr *)address)->ifa_dev->dev);
}

static int ipv6_changed(struct notifier_block *block, unsigned long event, void *address)
{
	return addresses_changed(((struct inet6_ifaddr *)address)->idev->dev);
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_changed };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_changed };

int rnicpi_net_watch(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	/* These fail only for a block that is registered already. */
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void rnicpi_net_unwatch(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
