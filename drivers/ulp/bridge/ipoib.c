// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Our IPoIB interfaces, for Linux's RDMA CM. It asks ib_core's clients which
 * interface a request is for, and it copies a multicast group's parameters from the
 * broadcast group, which Linux's own SA client must therefore have joined.
 */
#include <linux/inetdevice.h>
#include <linux/unaligned.h>
#include <net/addrconf.h>
#include <net/rtnetlink.h>
#include <rdma/ib_sa.h>
#include <uapi/rnicpi/ipoib.h>

#include "bridge.h"

#define GID_OFFSET	4
#define PKEY_OFFSET	4
#define RETRY_TIME	HZ

/* One that is up. */
struct interface {
	struct list_head node;
	struct net_device *netdev;
	union ib_gid gid;
	union ib_gid broadcast;
	struct ib_device *device; /* NULL until it is found */
	u32 port;
	struct ib_sa_multicast *membership;
	bool lost;
};

static void join_all(struct work_struct *work);

/* The two lists. It is taken under the RTNL, and under ib_core's locks. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(interfaces);
static LIST_HEAD(devices);
static DECLARE_DELAYED_WORK(join_work, join_all);
static struct ib_sa_client sa_client;

static u16 pkey_of(const struct interface *interface)
{
	return get_unaligned_be16(interface->broadcast.raw + PKEY_OFFSET);
}

static void find_port(struct interface *interface)
{
	struct bridge_device *device;
	struct rnicpi_gid gid;

	list_for_each_entry(device, &devices, ipoib_node) {
		for (u32 port = 1; port <= device->ib.phys_port_cnt; port++) {
			if (!rnicpi_query_gid(device->context, port, 0, &gid) &&
			    !memcmp(&gid, &interface->gid, sizeof(gid))) {
				interface->device = &device->ib;
				interface->port = port;
			}
		}
	}
}

static int membership_changed(int status, struct ib_sa_multicast *membership)
{
	struct interface *interface = membership->context;

	if (status) {
		WRITE_ONCE(interface->lost, true);
		queue_delayed_work(system_dfl_wq, &join_work,
				   status == -ENETRESET ? 0 : RETRY_TIME);
	}
	return 0;
}

static void leave(struct interface *interface)
{
	if (interface->membership)
		ib_sa_free_multicast(interface->membership);
	interface->membership = NULL;
	interface->lost = false;
}

static void join(struct interface *interface)
{
	struct ib_sa_multicast *membership;
	struct ib_sa_mcmember_rec record = {
		.mgid = interface->broadcast,
		.port_gid = interface->gid,
		.pkey = cpu_to_be16(pkey_of(interface)),
		.join_state = RNICPI_JOIN_FULL,
	};

	if (!interface->device)
		find_port(interface);
	if (READ_ONCE(interface->lost))
		leave(interface);
	if (!interface->device || interface->membership)
		return;
	membership = ib_sa_join_multicast(&sa_client, interface->device, interface->port, &record,
					  IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
					  IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_JOIN_STATE,
					  GFP_KERNEL, membership_changed, interface);
	if (IS_ERR(membership))
		queue_delayed_work(system_dfl_wq, &join_work, RETRY_TIME);
	else
		interface->membership = membership;
}

static void join_all(struct work_struct *work)
{
	struct interface *interface;

	mutex_lock(&lock);
	list_for_each_entry(interface, &interfaces, node)
		join(interface);
	mutex_unlock(&lock);
}

static void forget(const struct net_device *netdev)
{
	struct interface *interface;

	list_for_each_entry(interface, &interfaces, node) {
		if (interface->netdev == netdev) {
			leave(interface);
			list_del(&interface->node);
			kfree(interface);
			return;
		}
	}
}

static void remember(struct net_device *netdev)
{
	struct interface *interface = kzalloc(sizeof(*interface), GFP_KERNEL);

	if (!interface)
		return;
	interface->netdev = netdev;
	memcpy(&interface->gid, netdev->dev_addr + GID_OFFSET, sizeof(interface->gid));
	memcpy(&interface->broadcast, netdev->broadcast + GID_OFFSET, sizeof(interface->broadcast));
	list_add_tail(&interface->node, &interfaces);
	join(interface);
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);

	if (!netdev->rtnl_link_ops || strcmp(netdev->rtnl_link_ops->kind, RNICPI_IPOIB_KIND))
		return NOTIFY_DONE;
	if (event == NETDEV_CHANGE) {
		mod_delayed_work(system_dfl_wq, &join_work, 0);
	} else if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGEADDR) {
		mutex_lock(&lock);
		forget(netdev);
		if (event != NETDEV_DOWN && netif_running(netdev))
			remember(netdev);
		mutex_unlock(&lock);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed };

static bool has_address(struct net_device *netdev, const struct sockaddr *addr)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)addr;
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)addr;
	struct net_device *holder = NULL;

	rcu_read_lock();
	if (addr->sa_family == AF_INET)
		holder = __ip_dev_find(dev_net(netdev), ipv4->sin_addr.s_addr, false);
	else if (addr->sa_family == AF_INET6 && ipv6_mod_enabled())
		holder = ipv6_dev_find(dev_net(netdev), &ipv6->sin6_addr, netdev);
	rcu_read_unlock();
	return holder == netdev;
}

static struct net_device *find_netdev(struct ib_device *device, u32 port, u16 pkey,
				      const union ib_gid *gid, const struct sockaddr *addr,
				      void *data)
{
	struct net_device *found = NULL;
	struct interface *interface;

	mutex_lock(&lock);
	list_for_each_entry(interface, &interfaces, node) {
		if (interface->device == device && interface->port == port &&
		    pkey_of(interface) == (pkey | RNICPI_PKEY_FULL_MEMBER) &&
		    has_address(interface->netdev, addr)) {
			found = interface->netdev;
			dev_hold(found);
			break;
		}
	}
	mutex_unlock(&lock);
	return found;
}

static int add_device(struct ib_device *ib)
{
	if (ib->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	mutex_lock(&lock);
	list_add_tail(&bridge_of(device, ib)->ipoib_node, &devices);
	mutex_unlock(&lock);
	mod_delayed_work(system_dfl_wq, &join_work, 0);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct interface *interface;

	mutex_lock(&lock);
	list_del(&bridge_of(device, ib)->ipoib_node);
	list_for_each_entry(interface, &interfaces, node) {
		if (interface->device == ib) {
			leave(interface);
			interface->device = NULL;
		}
	}
	mutex_unlock(&lock);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
	.get_net_dev_by_params = find_netdev,
};

static void unregister_clients(void)
{
	ib_unregister_client(&client);
	cancel_delayed_work_sync(&join_work);
	ib_sa_unregister_client(&sa_client);
}

/* Clients are asked in the order that they came, and ib_ipoib claims too much. */
int bridge_ipoib_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_sa_register_client(&sa_client);
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		unregister_clients();
	return err;
}

void bridge_ipoib_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	unregister_clients();
}
