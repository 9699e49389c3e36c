// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The netlink family that adds and deletes devices on interfaces.
 */
#include <linux/module.h>
#include <net/genetlink.h>
#include <uapi/rnicpi/net.h>

#include "net.h"

static int check_name(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const char *name = nla_data(attr);
	int length = nla_len(attr) - 1;

	if (length > 0 && !name[length] && rnicpi_net_is_name(name, length))
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, attr,
			    "a name is a letter or digit, and up to 30 more of those or _ - .");
	return -EINVAL;
}

static const struct nla_policy policy[RNICPI_NET_ATTR_MAX + 1] = {
	[RNICPI_NET_ATTR_NAME] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_name),
	[RNICPI_NET_ATTR_KIND] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_name),
	[RNICPI_NET_ATTR_IFINDEX] = { .type = NLA_U32 },
};

static int dev_add(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RNICPI_NET_ATTR_NAME) ||
	    GENL_REQ_ATTR_CHECK(info, RNICPI_NET_ATTR_KIND) ||
	    GENL_REQ_ATTR_CHECK(info, RNICPI_NET_ATTR_IFINDEX))
		return -EINVAL;
	return rnicpi_net_add(genl_info_net(info),
			      nla_get_u32(info->attrs[RNICPI_NET_ATTR_IFINDEX]),
			      nla_data(info->attrs[RNICPI_NET_ATTR_KIND]),
			      nla_data(info->attrs[RNICPI_NET_ATTR_NAME]), info->extack);
}

static int dev_del(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RNICPI_NET_ATTR_NAME))
		return -EINVAL;
	return rnicpi_net_delete(nla_data(info->attrs[RNICPI_NET_ATTR_NAME]), info->extack);
}

static const struct genl_small_ops ops[] = {
	{ .cmd = RNICPI_NET_CMD_DEV_ADD, .doit = dev_add, .flags = GENL_ADMIN_PERM },
	{ .cmd = RNICPI_NET_CMD_DEV_DEL, .doit = dev_del, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family __ro_after_init = {
	.name = RNICPI_NET_FAMILY,
	.version = RNICPI_NET_VERSION,
	.maxattr = RNICPI_NET_ATTR_MAX,
	.policy = policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
};

/* The namespace's interfaces have gone, and their devices may still have sockets in it. */
static void __net_exit namespace_exit(struct net *net)
{
	rnicpi_net_finish_reaping();
}

static struct pernet_operations namespace_ops = { .exit = namespace_exit };

int __init rnicpi_net_init(void)
{
	int err = register_pernet_subsys(&namespace_ops);

	if (err)
		return err;
	err = rnicpi_net_watch();
	if (err)
		goto no_watch;
	err = genl_register_family(&family);
	if (!err)
		return 0;

	rnicpi_net_unwatch();
no_watch:
	unregister_pernet_subsys(&namespace_ops);
	return err;
}

void rnicpi_net_exit(void)
{
	genl_unregister_family(&family);
	rnicpi_net_unwatch();
	unregister_pernet_subsys(&namespace_ops);
}

MODULE_ALIAS_GENL_FAMILY(RNICPI_NET_FAMILY);
