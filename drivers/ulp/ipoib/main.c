// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The module: the devices that it knows, and its kind of link.
 */
#include <linux/module.h>
#include <net/rtnetlink.h>

#include <net/ipv6.h>

#include "ipoib.h"

#define SITE_SCOPE	5
#define MAX_SCOPE	14
#define USUAL_QKEY	0x0b1b

struct known_device {
	struct list_head node;
	struct rnicpi_device *device;
};

/* Under the RTNL. */
static LIST_HEAD(known_devices);

static void *add_device(struct rnicpi_device *device)
{
	struct known_device *known = kmalloc(sizeof(*known), GFP_KERNEL);

	if (!known)
		return ERR_PTR(-ENOMEM);
	known->device = device;
	rtnl_lock();
	list_add_tail(&known->node, &known_devices);
	rtnl_unlock();
	return known;
}

static void remove_device(struct rnicpi_device *device, void *data)
{
	struct known_device *known = data;
	struct ipoib_link *link;
	LIST_HEAD(doomed);

	rtnl_lock();
	list_del(&known->node);
	list_for_each_entry(link, &ipoib_links, node)
		if (link->device == device)
			unregister_netdevice_queue(link->netdev, &doomed);
	unregister_netdevice_many(&doomed);
	rtnl_unlock();
	kfree(known);
}

static struct rnicpi_client client = { .add = add_device, .remove = remove_device };

static const struct nla_policy policy[RNICPI_IPOIB_ATTR_MAX + 1] = {
	[RNICPI_IPOIB_ATTR_UNSPEC] = { .strict_start_type = RNICPI_IPOIB_ATTR_DEVICE },
	[RNICPI_IPOIB_ATTR_DEVICE] = { .type = NLA_NUL_STRING },
	[RNICPI_IPOIB_ATTR_PORT] = { .type = NLA_U32 },
	[RNICPI_IPOIB_ATTR_PKEY] = { .type = NLA_U32 },
	[RNICPI_IPOIB_ATTR_MODE] = NLA_POLICY_MAX(NLA_U32, RNICPI_IPOIB_CONNECTED),
	[RNICPI_IPOIB_ATTR_SCOPE] = NLA_POLICY_RANGE(NLA_U32, 1, MAX_SCOPE),
	[RNICPI_IPOIB_ATTR_QKEY] = { .type = NLA_U32 },
};

static u32 value_or(struct nlattr *data[], enum rnicpi_ipoib_attr type, u32 otherwise)
{
	return data[type] ? nla_get_u32(data[type]) : otherwise;
}

static struct rnicpi_device *find_device(const struct nlattr *name)
{
	struct known_device *known;

	list_for_each_entry(known, &known_devices, node)
		if (!nla_strcmp(name, known->device->attr.name))
			return known->device;
	return NULL;
}

/* A subnet has a prefix of its own in order to be routed, and ARP should then cross too. */
static u32 usual_scope(const struct ipoib_link *link)
{
	struct rnicpi_context *context = rnicpi_open_context(link->device,
		&(struct rnicpi_context_init){ .name = KBUILD_MODNAME });
	struct in6_addr gid = {};

	if (IS_ERR(context))
		return IPOIB_SUBNET_SCOPE;
	rnicpi_query_gid(context, link->port, 0, (struct rnicpi_gid *)&gid);
	rnicpi_close_context(context);
	return ipv6_addr_type(&gid) & IPV6_ADDR_LINKLOCAL ? IPOIB_SUBNET_SCOPE : SITE_SCOPE;
}

#define refuse(extack, err, words) ({ NL_SET_ERR_MSG(extack, words); err; })

static int new_link(compat_newlink_args(netdev, params), struct netlink_ext_ack *extack)
{
	struct nlattr **tb = compat_newlink(params, tb), **data = compat_newlink(params, data);
	struct ipoib_link *link = netdev_priv(netdev);
	u32 pkey, mode;

	/* An adapter is the machine's, so a user namespace's own root is not enough. */
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (!data || !data[RNICPI_IPOIB_ATTR_DEVICE])
		return refuse(extack, -EINVAL, "it needs an RDMA device: use 'rnicpi ipoib add'");
	if (tb[IFLA_ADDRESS] || tb[IFLA_BROADCAST])
		return refuse(extack, -EOPNOTSUPP, "its addresses come from its port");
	link->device = find_device(data[RNICPI_IPOIB_ATTR_DEVICE]);
	if (!link->device)
		return refuse(extack, -ENODEV, "there is no such RDMA device");
	link->port = value_or(data, RNICPI_IPOIB_ATTR_PORT, 1);
	if (!rnicpi_port_can(link->device, link->port, RNICPI_PORT_CAP_UD) ||
	    !rnicpi_port_can(link->device, link->port, RNICPI_PORT_CAP_MULTICAST) ||
	    !rnicpi_port_can(link->device, link->port, RNICPI_PORT_CAP_SA))
		return refuse(extack, -ENODEV, "the device has no such InfiniBand port");
	pkey = value_or(data, RNICPI_IPOIB_ATTR_PKEY, IB_DEFAULT_PKEY_FULL);
	if (pkey > U16_MAX || !(pkey & ~RNICPI_PKEY_FULL_MEMBER))
		return refuse(extack, -EINVAL, "the P_Key names no partition");
	mode = value_or(data, RNICPI_IPOIB_ATTR_MODE, RNICPI_IPOIB_DATAGRAM);
	if (mode == RNICPI_IPOIB_CONNECTED && !ipoib_can_connect(link))
		return refuse(extack, -EOPNOTSUPP, "that port cannot do connected mode");
	if (mode == RNICPI_IPOIB_DATAGRAM && netdev->mtu > IPOIB_MAX_DATAGRAM_MTU)
		return refuse(extack, -EINVAL, "that MTU needs connected mode");

	link->pkey = pkey | RNICPI_PKEY_FULL_MEMBER;
	link->scope = value_or(data, RNICPI_IPOIB_ATTR_SCOPE, usual_scope(link));
	link->first_qkey = value_or(data, RNICPI_IPOIB_ATTR_QKEY, USUAL_QKEY);
	link->connected = mode == RNICPI_IPOIB_CONNECTED;
	link->chosen_mtu = tb[IFLA_MTU] ? netdev->mtu : 0;
	SET_NETDEV_DEV(netdev, link->device->parent);
	return register_netdevice(netdev);
}

static int change_link(struct net_device *netdev, struct nlattr *tb[], struct nlattr *data[],
		       struct netlink_ext_ack *extack)
{
	struct ipoib_link *link = netdev_priv(netdev);

	if (!data)
		return 0;
	for (int type = RNICPI_IPOIB_ATTR_DEVICE; type <= RNICPI_IPOIB_ATTR_MAX; type++)
		if (data[type] && type != RNICPI_IPOIB_ATTR_MODE)
			return refuse(extack, -EOPNOTSUPP, "only the mode can be changed");
	return ipoib_set_mode(link, value_or(data, RNICPI_IPOIB_ATTR_MODE, link->connected));
}

static size_t info_size(const struct net_device *netdev)
{
	return nla_total_size(RNICPI_NAME_SIZE) +
	       (RNICPI_IPOIB_ATTR_MAX - 1) * nla_total_size(sizeof(u32));
}

static int fill_info(struct sk_buff *skb, const struct net_device *netdev)
{
	const struct ipoib_link *link = netdev_priv(netdev);

	return nla_put_string(skb, RNICPI_IPOIB_ATTR_DEVICE, link->device_name) ?:
	       nla_put_u32(skb, RNICPI_IPOIB_ATTR_PORT, link->port) ?:
	       nla_put_u32(skb, RNICPI_IPOIB_ATTR_PKEY, link->pkey) ?:
	       nla_put_u32(skb, RNICPI_IPOIB_ATTR_MODE, READ_ONCE(link->connected)) ?:
	       nla_put_u32(skb, RNICPI_IPOIB_ATTR_SCOPE, link->scope) ?:
	       nla_put_u32(skb, RNICPI_IPOIB_ATTR_QKEY, link->first_qkey);
}

static struct rtnl_link_ops link_ops __read_mostly = {
	.kind = RNICPI_IPOIB_KIND,
	.priv_size = sizeof(struct ipoib_link),
	.setup = ipoib_setup,
	.maxtype = RNICPI_IPOIB_ATTR_MAX,
	.policy = policy,
	.newlink = new_link,
	.changelink = change_link,
	.get_size = info_size,
	.fill_info = fill_info,
};

static int __init ipoib_init(void)
{
	int err;

	ipoib_queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!ipoib_queue)
		return -ENOMEM;
	err = rnicpi_register_client(&client);
	if (err)
		goto no_client;
	err = rtnl_link_register(&link_ops);
	if (!err)
		return 0;

	rnicpi_unregister_client(&client);
no_client:
	destroy_workqueue(ipoib_queue);
	return err;
}

static void __exit ipoib_exit(void)
{
	rtnl_link_unregister(&link_ops);
	rnicpi_unregister_client(&client);
	destroy_workqueue(ipoib_queue);
}

module_init(ipoib_init);
module_exit(ipoib_exit);

MODULE_ALIAS_RTNL_LINK(RNICPI_IPOIB_KIND);
MODULE_DESCRIPTION("IP over InfiniBand on rnicpi devices");
MODULE_LICENSE("Dual BSD/GPL");
