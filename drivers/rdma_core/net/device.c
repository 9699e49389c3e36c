// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The life of devices on network interfaces, and the kinds that there are.
 */
#include <linux/ctype.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/kmod.h>
#include <linux/rtnetlink.h>
#include <linux/unaligned.h>
#include <net/addrconf.h>

#include "net.h"

#define refuse(extack, err, text)               \
	({                                      \
		NL_SET_ERR_MSG(extack, text);   \
		(err);                          \
	})

static DEFINE_MUTEX(rnicpi_net_lock);
static LIST_HEAD(kinds);

/* A name goes into sysfs paths and module aliases. */
bool rnicpi_net_is_name(const char *name, size_t length)
{
	bool valid = length && length < RNICPI_NAME_SIZE && isalnum(name[0]);

	for (size_t i = 0; valid && i < length; i++)
		valid = isascii(name[i]) && (isalnum(name[i]) || memchr("_-.", name[i], 3));
	return valid;
}

static struct rnicpi_net_kind *find_kind(const char *name)
{
	struct rnicpi_net_kind *kind;

	list_for_each_entry(kind, &kinds, node)
		if (!strcmp(kind->name, name))
			return kind;
	return NULL;
}

/* As other adapters do, from the MAC address; but VLANs share theirs, and lo has none. */
static u64 choose_guid(const struct net_device *netdev)
{
	struct rnicpi_net_port *other;
	u8 eui[sizeof(u64)], mac[ETH_ALEN];

	ether_addr_copy(mac, netdev->dev_addr);
	if (!is_valid_ether_addr(mac))
		eth_random_addr(mac);
	addrconf_addr_eui48(eui, mac);
	list_for_each_entry(other, &rnicpi_net_ports, node) {
		if (other->device->attr.node_guid == get_unaligned_be64(eui)) {
			eth_random_addr(mac);
			addrconf_addr_eui48(eui, mac);
		}
	}
	return get_unaligned_be64(eui);
}

static int tie(struct rnicpi_net_port *port, struct netlink_ext_ack *extack)
{
	struct net_device *netdev = __dev_get_by_index(port->net, port->ifindex);
	struct rnicpi_device_attr *attr = &port->device->attr;
	struct rnicpi_net_port *other;

	if (!netdev)
		return refuse(extack, -ENODEV, "there is no such interface");
	if (netdev->type != ARPHRD_ETHER && netdev->type != ARPHRD_LOOPBACK)
		return refuse(extack, -EINVAL, "the interface is neither Ethernet nor loopback");
	list_for_each_entry(other, &rnicpi_net_ports, node)
		if (other->kind == port->kind && rnicpi_is_on_netdev(other->device, netdev))
			return refuse(extack, -EBUSY, "the interface has a device of that kind");

	attr->node_guid = choose_guid(netdev);
	attr->system_guid = attr->node_guid;
	dev_hold(netdev);
	rcu_assign_pointer(port->netdev, netdev);
	list_add_tail_rcu(&port->node, &rnicpi_net_ports);
	rnicpi_net_follow(port, netdev);
	return 0;
}

static void untie(struct rnicpi_net_port *port)
{
	rtnl_lock();
	rnicpi_net_let_go(port);
	list_del_rcu(&port->node);
	rtnl_unlock();
	synchronize_net();
}

static int open_and_register(struct rnicpi_net_port *port, struct netlink_ext_ack *extack)
{
	int err = port->kind->open(port->device, extack);

	if (err)
		return err;
	rnicpi_move_device(port->device, port->net);
	err = rnicpi_register_device(port->device);
	if (err == -EEXIST)
		NL_SET_ERR_MSG(extack, "a device has that name");
	if (err)
		port->kind->close(port->device);
	return err;
}

static int add(struct net *net, int ifindex, struct rnicpi_net_kind *kind, const char *name,
	       struct device *function, struct netlink_ext_ack *extack)
{
	struct rnicpi_device *device = rnicpi_alloc_device(kind->device_size, kind->ops);
	struct rnicpi_net_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!device) {
		kfree(port);
		return -ENOMEM;
	}
	err = port ? 0 : -ENOMEM;
	if (err)
		goto put;
	*port = (struct rnicpi_net_port){
		.net = net,
		.ifindex = ifindex,
		.device = device,
		.kind = kind,
	};
	seqlock_init(&port->lock);
	device->net_port = port;
	device->parent = function;
	device->attr.num_ports = 1;
	strscpy(device->attr.name, name, sizeof(device->attr.name));

	rtnl_lock();
	err = tie(port, extack);
	rtnl_unlock();
	if (err)
		goto put;
	err = open_and_register(port, extack);
	if (!err)
		return 0;
	untie(port);
put:
	rnicpi_put_device(device);
	return err;
}

static void delete(struct rnicpi_net_port *port)
{
	rnicpi_unregister_device(port->device);
	port->kind->close(port->device);
	untie(port);
	rnicpi_remove_function_soon(port->device->parent);
	rnicpi_put_device(port->device);
}

static void reap_orphans(void)
{
	struct rnicpi_net_port *port, *next;

	list_for_each_entry_safe(port, next, &rnicpi_net_ports, node)
		if (!rcu_access_pointer(port->netdev) || READ_ONCE(port->unwanted))
			delete(port);
}

int rnicpi_net_add(struct net *net, int ifindex, const char *kind_name, const char *name,
		   struct netlink_ext_ack *extack)
{
	struct device *function = rnicpi_add_function(0, RNICPI_LINK_ETHERNET);
	struct rnicpi_net_kind *kind;
	int err;

	if (IS_ERR(function))
		return PTR_ERR(function);
	mutex_lock(&rnicpi_net_lock);
	if (!find_kind(kind_name)) {
		mutex_unlock(&rnicpi_net_lock);
		request_module("rnicpi-kind-%s", kind_name);
		mutex_lock(&rnicpi_net_lock);
	}
	/* A name is free as soon as its device's interface has gone. */
	reap_orphans();
	kind = find_kind(kind_name);
	err = kind ? add(net, ifindex, kind, name, function, extack) :
		     refuse(extack, -EOPNOTSUPP, "no module provides that kind of device");
	mutex_unlock(&rnicpi_net_lock);
	if (err)
		rnicpi_remove_function(function);
	return err;
}

/**
 * rnicpi_add_device() - make a device on an interface, as "rnicpi dev add" does
 * @netdev: the interface
 * @kind: such as "roce"
 * @name: the device's
 *
 * Context: process, and not within a client's ops. The caller has checked the privilege.
 * Return: 0, -EINVAL for a bad name, -EEXIST if it is taken, or another error.
 */
int rnicpi_add_device(struct net_device *netdev, const char *kind, const char *name)
{
	if (!rnicpi_net_is_name(name, strlen(name)))
		return -EINVAL;
	return rnicpi_net_add(dev_net(netdev), netdev->ifindex, kind, name, NULL);
}
EXPORT_SYMBOL_GPL(rnicpi_add_device);

/**
 * rnicpi_delete_device_soon() - have a device on an interface deleted
 * @device: the device. Its name and its interface are free for the next that is added.
 *
 * Context: any.
 */
void rnicpi_delete_device_soon(struct rnicpi_device *device)
{
	if (!device->net_port)
		return;
	WRITE_ONCE(device->net_port->unwanted, true);
	rnicpi_net_reap_soon();
}
EXPORT_SYMBOL_GPL(rnicpi_delete_device_soon);

int rnicpi_net_delete(const char *name, struct netlink_ext_ack *extack)
{
	struct rnicpi_net_port *port;
	int err = -ENODEV;

	mutex_lock(&rnicpi_net_lock);
	list_for_each_entry(port, &rnicpi_net_ports, node) {
		if (!strcmp(port->device->attr.name, name)) {
			delete(port);
			err = 0;
			break;
		}
	}
	mutex_unlock(&rnicpi_net_lock);
	rnicpi_await_functions();
	return err ? refuse(extack, err, "no device on an interface has that name") : 0;
}

static void reap(struct work_struct *work)
{
	mutex_lock(&rnicpi_net_lock);
	reap_orphans();
	mutex_unlock(&rnicpi_net_lock);
}

/* A removal waits for clients, which take the RTNL, so a notifier cannot do it. */
static DECLARE_WORK(reap_work, reap);

void rnicpi_net_reap_soon(void)
{
	queue_work(system_dfl_wq, &reap_work);
}

void rnicpi_net_finish_reaping(void)
{
	flush_work(&reap_work);
}

/**
 * rnicpi_register_kind() - let users add devices of a kind
 * @kind: the kind
 *
 * Return: 0, or -EEXIST if its name is taken.
 */
int rnicpi_register_kind(struct rnicpi_net_kind *kind)
{
	int err;

	mutex_lock(&rnicpi_net_lock);
	err = find_kind(kind->name) ? -EEXIST : 0;
	if (!err)
		list_add(&kind->node, &kinds);
	mutex_unlock(&rnicpi_net_lock);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_register_kind);

/**
 * rnicpi_unregister_kind() - delete a kind's devices, and forget it
 * @kind: a registered kind
 */
void rnicpi_unregister_kind(struct rnicpi_net_kind *kind)
{
	struct rnicpi_net_port *port, *next;

	mutex_lock(&rnicpi_net_lock);
	list_del(&kind->node);
	list_for_each_entry_safe(port, next, &rnicpi_net_ports, node)
		if (port->kind == kind)
			delete(port);
	mutex_unlock(&rnicpi_net_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_unregister_kind);
