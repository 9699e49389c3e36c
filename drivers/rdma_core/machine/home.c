// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The network namespace that a device belongs to, and who may see it. A host is a namespace
 * that stands for a machine, and so sees only its own devices. Any other sees them all.
 */
#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "core.h"

struct home {
	struct list_head devices;
	bool is_host;
};

static unsigned int home_id;
/* The lists, and each device's home. A device holds no reference, or its home would never end. */
static DEFINE_SPINLOCK(homes_lock);

static struct home *home_of(const struct net *net)
{
	return net_generic(net, home_id);
}

static void leave_home(struct rnicpi_device *device)
{
	list_del_init(&device->home_node);
	WRITE_ONCE(device->home, NULL);
}

/* The caller holds @net. */
void rnicpi_set_home(struct rnicpi_device *device, struct net *net)
{
	unsigned long flags;

	spin_lock_irqsave(&homes_lock, flags);
	leave_home(device);
	if (!net_eq(net, &init_net)) {
		list_add(&device->home_node, &home_of(net)->devices);
		WRITE_ONCE(device->home, net);
	}
	spin_unlock_irqrestore(&homes_lock, flags);
}

/**
 * rnicpi_get_home() - find the network namespace that a device belongs to
 * @device: the device
 *
 * Return: the namespace, to be given to put_net(). It is the first, once the device's own ends.
 */
struct net *rnicpi_get_home(struct rnicpi_device *device)
{
	struct net *net;

	spin_lock_irq(&homes_lock);
	net = device->home ? maybe_get_net(device->home) : NULL;
	spin_unlock_irq(&homes_lock);
	return net ?: get_net(&init_net);
}
EXPORT_SYMBOL_GPL(rnicpi_get_home);

/**
 * rnicpi_make_host() - let programs in a network namespace see only its own devices, for good
 * @net: any namespace but the first
 */
void rnicpi_make_host(struct net *net)
{
	WRITE_ONCE(home_of(net)->is_host, true);
}
EXPORT_SYMBOL_GPL(rnicpi_make_host);

/* As the calling process sees it. */
enum rnicpi_home rnicpi_locate_device(const struct rnicpi_device *device)
{
	const struct net *home = READ_ONCE(device->home);

	if (!home)
		return RNICPI_HOME_FIRST;
	return net_eq(home, current->nsproxy->net_ns) ? RNICPI_HOME_HERE : RNICPI_HOME_ELSEWHERE;
}

bool rnicpi_device_is_visible(const struct rnicpi_device *device)
{
	return !READ_ONCE(home_of(current->nsproxy->net_ns)->is_host) ||
	       rnicpi_locate_device(device) == RNICPI_HOME_HERE;
}

/* A host that has been given an interface on another adapter connects by that one too. */
bool rnicpi_device_may_be_opened(const struct rnicpi_device *device)
{
	bool may = rnicpi_device_is_visible(device);
	struct net_device *netdev;

	rcu_read_lock();
	for_each_netdev_rcu(current->nsproxy->net_ns, netdev)
		may |= device->parent && netdev->dev.parent == device->parent;
	rcu_read_unlock();
	return may;
}

static int __net_init home_init(struct net *net)
{
	INIT_LIST_HEAD(&home_of(net)->devices);
	return 0;
}

/* ib_core takes its own view of these back to the first namespace, so no client is told. */
static void __net_exit home_exit(struct net *net)
{
	struct rnicpi_device *device, *next;

	spin_lock_irq(&homes_lock);
	list_for_each_entry_safe(device, next, &home_of(net)->devices, home_node)
		leave_home(device);
	spin_unlock_irq(&homes_lock);
}

static struct pernet_operations home_ops = {
	.init = home_init,
	.exit = home_exit,
	.id = &home_id,
	.size = sizeof(struct home),
};

int rnicpi_homes_init(void)
{
	return register_pernet_subsys(&home_ops);
}

void rnicpi_homes_exit(void)
{
	unregister_pernet_subsys(&home_ops);
}
