// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Whose each listener and connection is, and the listing of them all.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/xarray.h>
#include <net/genetlink.h>

#include "conn.h"

/* An entry stays while this is held. */
static DEFINE_MUTEX(entries_lock);
static DEFINE_XARRAY_ALLOC1(entries);
static u32 next_id;

void sdp_owner_from_current(struct sdp_owner *owner, struct sock *sk)
{
	*owner = (struct sdp_owner){
		.net = get_net(sock_net(sk)),
		.memcg = get_mem_cgroup_from_mm(current->mm),
		.pid = get_pid(task_tgid(current)),
		.uid = sk->sk_uid,
	};
}

void sdp_owner_copy(struct sdp_owner *copy, const struct sdp_owner *owner)
{
	struct mem_cgroup *payer = set_active_memcg(owner->memcg);

	*copy = (struct sdp_owner){
		.net = get_net(owner->net),
		.memcg = get_mem_cgroup_from_mm(NULL),
		.pid = get_pid(owner->pid),
		.uid = owner->uid,
	};
	set_active_memcg(payer);
}

void sdp_owner_put(struct sdp_owner *owner)
{
	put_pid(owner->pid);
	mem_cgroup_put(owner->memcg);
	put_net(owner->net);
}

int sdp_list_add(struct sdp_entry *entry)
{
	int err;

	mutex_lock(&entries_lock);
	err = xa_alloc_cyclic(&entries, &entry->id, entry, xa_limit_31b, &next_id, GFP_KERNEL);
	mutex_unlock(&entries_lock);
	return min(err, 0);
}

/* It need not have been added. */
void sdp_list_remove(struct sdp_entry *entry)
{
	mutex_lock(&entries_lock);
	xa_cmpxchg(&entries, entry->id, entry, NULL, 0);
	mutex_unlock(&entries_lock);
}

void sdp_describe(struct sdp_entry *entry, struct rnicpi_sdp_info *info)
{
	entry->describe(entry, info);
	info->pid = pid_vnr(entry->owner.pid);
}

static struct genl_family family;

static bool put_entry(struct sk_buff *skb, struct netlink_callback *dump, struct sdp_entry *entry)
{
	void *header = genlmsg_put(skb, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq, &family,
				   NLM_F_MULTI, RNICPI_SDP_CMD_LIST);
	struct rnicpi_sdp_info info;

	if (!header)
		return false;
	sdp_describe(entry, &info);
	if (nla_put(skb, RNICPI_SDP_ATTR_INFO, sizeof(info), &info)) {
		genlmsg_cancel(skb, header);
		return false;
	}
	genlmsg_end(skb, header);
	return true;
}

static int dump_entries(struct sk_buff *skb, struct netlink_callback *dump)
{
	bool sees_all = netlink_net_capable(dump->skb, CAP_NET_ADMIN);
	struct sdp_entry *entry;
	unsigned long id;

	mutex_lock(&entries_lock);
	xa_for_each_start(&entries, id, entry, dump->args[0]) {
		if (net_eq(entry->owner.net, sock_net(skb->sk)) &&
		    (sees_all || uid_eq(entry->owner.uid, current_fsuid())) &&
		    !put_entry(skb, dump, entry))
			break;
		dump->args[0] = id + 1;
		cond_resched();
	}
	mutex_unlock(&entries_lock);
	return skb->len;
}

static const struct genl_small_ops commands[] = {
	{ .cmd = RNICPI_SDP_CMD_LIST, .dumpit = dump_entries },
};

static struct genl_family family __ro_after_init = {
	.name = RNICPI_SDP_FAMILY,
	.version = 1,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = commands,
	.n_small_ops = ARRAY_SIZE(commands),
};

int __init sdp_list_init(void)
{
	return genl_register_family(&family);
}

void sdp_list_exit(void)
{
	genl_unregister_family(&family);
}
