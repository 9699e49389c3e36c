// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Multicast: the broadcast group, those that the stack listens to, and those
 * that are only sent to.
 *
 * A sender is not told when a group comes or goes. So it joins as a send-only
 * full member, which makes the group and keeps its LID while receivers come and
 * go. But RFC 4391 gives the routers what is for a group that does not exist. So
 * for such a packet it first asks as a non-member, and makes the group only if
 * there are no routers. While there are, it asks again from time to time.
 */
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <net/addrconf.h>

#include "ipoib.h"

#define ABSENT_TIME	(HZ / 2)
#define SEND_ONLY_IDLE	(10 * HZ)
#define REFUSED_TIME	(3 * HZ / 2)
/* Any user can send to any group, and each takes a LID. Beyond this, the oldest are left. */
#define MAX_KEPT	1024
/* With those whose packets still wait for the SA. */
#define MAX_SENT_TO	4096

/* What a group has of the broadcast group's, or is made with. */
#define GROUP_COMPONENTS                                                                   \
	(RNICPI_MEMBER_QKEY | RNICPI_MEMBER_PKEY | RNICPI_MEMBER_SL |                      \
	 RNICPI_MEMBER_FLOW_LABEL | RNICPI_MEMBER_TRAFFIC_CLASS | RNICPI_MEMBER_HOP_LIMIT | \
	 RNICPI_MEMBER_MTU_SELECTOR | RNICPI_MEMBER_MTU)
#define RATE		(RNICPI_MEMBER_RATE_SELECTOR | RNICPI_MEMBER_RATE)
#define EXACTLY(byte)	(RNICPI_SA_EXACTLY << RNICPI_SA_SELECTOR_SHIFT | \
			 ((byte) & RNICPI_SA_CODE_MASK))
#define GID_PREFIX_SIZE	6 /* scope, signature and P_Key */
#define ALL_ROUTERS	2

#define group_of(its_dest) container_of(its_dest, struct ipoib_group, dest)

static struct ipoib_group *get_group(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_dest *dest = ipoib_find_dest(link, addr);
	struct ipoib_group *group;

	if (dest)
		return group_of(dest);
	group = ipoib_add_dest(link, addr, sizeof(*group), &link->groups);
	if (group)
		group->renew = true;
	return group;
}

static struct ipoib_group *get_group_to_send(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_dest *dest = ipoib_find_dest(link, addr);
	struct ipoib_group *group;

	if (dest)
		return group_of(dest);
	group = link->sent_to_count < MAX_SENT_TO ? get_group(link, addr) : NULL;
	if (group) {
		group->sent_to = true;
		link->sent_to_count++;
	}
	return group;
}

static void remove_group(struct ipoib_group *group, struct list_head *doomed)
{
	group->dest.link->sent_to_count -= group->sent_to;
	ipoib_remove_dest(&group->dest, doomed);
}

static struct ipoib_addr routers_of(struct ipoib_addr addr)
{
	memset(&addr.gid.raw[GID_PREFIX_SIZE], 0, sizeof(addr.gid) - GID_PREFIX_SIZE);
	addr.gid.raw[sizeof(addr.gid) - 1] = ALL_ROUTERS;
	return addr;
}

/* No sender makes or keeps this one, since it shows whether there are routers. */
static bool is_all_routers(const struct ipoib_group *group)
{
	const struct ipoib_addr all_routers = routers_of(group->dest.addr);

	return ipoib_same_gid(&group->dest.addr.gid, &all_routers.gid);
}

static bool is_outdated(const struct ipoib_group *group)
{
	return !group->listed && (group->refused || (group->joined && is_all_routers(group))) &&
	       time_after(jiffies, group->dest.asked + ABSENT_TIME);
}

static bool may_be_routed(const struct sk_buff *skb)
{
	__be16 protocol = ((const struct ipoib_header *)skb->data)->protocol;
	union {
		struct iphdr v4;
		struct ipv6hdr v6;
	} ip;

	if (protocol == htons(ETH_P_IP))
		return !skb_copy_bits(skb, sizeof(struct ipoib_header), &ip, sizeof(ip.v4)) &&
		       ipv4_is_multicast(ip.v4.daddr) && !ipv4_is_local_multicast(ip.v4.daddr);
	return protocol == htons(ETH_P_IPV6) &&
	       !skb_copy_bits(skb, sizeof(struct ipoib_header), &ip, sizeof(ip.v6)) &&
	       ipv6_addr_is_multicast(&ip.v6.daddr) &&
	       IPV6_ADDR_MC_SCOPE(&ip.v6.daddr) > IPV6_ADDR_SCOPE_LINKLOCAL;
}

/* Returns false, and leaves the packet to the caller, if there is no such group. */
static bool try_group(struct ipoib_group *group, struct sk_buff *skb, bool is_fallback)
{
	struct ipoib_link *link = group->dest.link;

	group->dest.used = jiffies;
	if (is_outdated(group)) {
		group->renew = true;
		group->refused = false;
	}
	if (group->renew)
		ipoib_wake(link);

	if (group->refused)
		return false;
	if (!group->dest.ah)
		ipoib_hold(&group->dest, skb);
	else if (ipoib_post(&link->datagrams, skb, &group->dest))
		link->counters[IPOIB_ROUTER_FALLBACKS] += is_fallback;
	return true;
}

static void keep(struct ipoib_group *group)
{
	if (group->kept || group->listed)
		return;
	group->kept = true;
	group->renew = true;
	group->refused = false;
}

static bool send_or_fall_back(struct ipoib_group *group, struct sk_buff *skb)
{
	const struct ipoib_addr all_routers = routers_of(group->dest.addr);
	struct ipoib_group *routers;

	if (is_all_routers(group))
		return try_group(group, skb, false);
	if (may_be_routed(skb)) {
		if (try_group(group, skb, false))
			return true;
		routers = get_group_to_send(group->dest.link, &all_routers);
		if (routers && try_group(routers, skb, true))
			return true;
	}
	keep(group);
	return try_group(group, skb, false);
}

/* A program that writes the address itself, as a DHCP client does, may not know the partition. */
void ipoib_send_to_group(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_addr *to)
{
	struct ipoib_addr addr = *to;
	struct ipoib_group *group;

	put_unaligned_be16(link->pkey, &addr.gid.raw[IPOIB_PKEY_OFFSET]);
	group = get_group_to_send(link, &addr);
	if (!group)
		ipoib_drop(link, skb, IPOIB_QUEUE_FULL_DROPS);
	else if (!send_or_fall_back(group, skb))
		ipoib_drop(link, skb, IPOIB_NO_GROUP_DROPS);
}

static struct rnicpi_ah *make_ah(struct ipoib_link *link, const struct rnicpi_member_record *record)
{
	struct rnicpi_ah_attr av;
	struct rnicpi_ah *ah;

	if (rnicpi_av_from_group(link->device, link->port, record, &av))
		return NULL;
	ah = rnicpi_create_ah(link->pd, &av, GFP_KERNEL);
	return IS_ERR(ah) ? NULL : ah;
}

static void membership_changed(void *data, int err, const struct rnicpi_member_record *record)
{
	struct ipoib_group *group = data;
	struct ipoib_link *link = group->dest.link;
	struct rnicpi_ah *ah = err ? NULL : make_ah(link, record);

	spin_lock_bh(&link->lock);
	group->joined = ah;
	if (err == -ETIMEDOUT) {
		ipoib_drop_waiting(&group->dest);
	} else if (err != -ENETRESET) {
		group->refused = !ah;
		group->dest.asked = jiffies;
		ipoib_set_ah(&group->dest, ah);
		if (ah)
			group->record = *record;
		if (ah && group == link->broadcast)
			set_bit(IPOIB_REJOINED, &link->news);
		ipoib_release_waiting(&group->dest);
	}
	spin_unlock_bh(&link->lock);
	ipoib_wake(link);
}

/* The new membership comes before the old one goes, so that the SA sees no gap. */
static void join(struct ipoib_group *group, const struct rnicpi_member_record *group_attr,
		 u64 components, u8 join_state)
{
	struct ipoib_link *link = group->dest.link;
	struct rnicpi_join_init init = {
		.record = {
			.mgid = group->dest.addr.gid,
			.qkey = group_attr->qkey,
			.mtu = EXACTLY(group_attr->mtu),
			.traffic_class = group_attr->traffic_class,
			.pkey = cpu_to_be16(link->pkey),
			.rate = EXACTLY(group_attr->rate),
			.sl_flow_hops = group_attr->sl_flow_hops,
			.scope_state = join_state,
		},
		.components = components,
		.changed = membership_changed,
		.data = group,
		.port = link->port,
	};
	struct rnicpi_membership *membership;

	spin_lock_bh(&link->lock);
	group->renew = false;
	group->dest.asked = jiffies;
	link->counters[IPOIB_JOINS]++;
	spin_unlock_bh(&link->lock);

	membership = rnicpi_join_group(link->device, &init, GFP_KERNEL);
	if (IS_ERR(membership))
		membership = NULL;
	if (group->membership)
		rnicpi_leave_group(group->membership);
	group->membership = membership;
	group->join_state = join_state;
}

static void attach(struct ipoib_group *group, u16 lid)
{
	struct rnicpi_qp *qp = group->dest.link->datagrams.qp;

	if (lid == group->attached_lid)
		return;
	if (group->attached_lid)
		rnicpi_detach_mcast(qp, &group->dest.addr.gid, group->attached_lid);
	group->attached_lid = lid && !rnicpi_attach_mcast(qp, &group->dest.addr.gid, lid) ? lid : 0;
}

static void free_groups(struct list_head *doomed)
{
	struct ipoib_group *group, *next;

	list_for_each_entry_safe(group, next, doomed, dest.kind_node) {
		if (group->membership)
			rnicpi_leave_group(group->membership);
		attach(group, 0);
		ipoib_set_ah(&group->dest, NULL);
		kfree(group);
	}
}

static bool should_retry(const struct ipoib_group *group)
{
	return group->listed && group->refused &&
	       time_after(jiffies, group->dest.asked + REFUSED_TIME);
}

void ipoib_renew_groups(struct ipoib_link *link)
{
	struct ipoib_group *group;

	spin_lock_bh(&link->lock);
	list_for_each_entry(group, &link->groups, dest.kind_node) {
		group->renew = true;
		group->joined = false;
	}
	spin_unlock_bh(&link->lock);
}

/*
 * The SM makes the broadcast group of the usual scope. For any other scope, a
 * refusal is followed by an attempt to make it.
 */
void ipoib_update_broadcast(struct ipoib_link *link)
{
	const struct rnicpi_member_record usual = {
		.qkey = cpu_to_be32(link->first_qkey),
		.mtu = IB_MTU_2048,
		.sl_flow_hops = cpu_to_be32(link->scope > IPOIB_SUBNET_SCOPE ? U8_MAX : 0),
	};
	struct ipoib_group *group;
	bool create, due;

	spin_lock_bh(&link->lock);
	group = link->broadcast ?: get_group(link, &link->broadcast_addr);
	link->broadcast = group;
	if (group)
		group->listed = true;
	create = group && group->refused && link->scope != IPOIB_SUBNET_SCOPE &&
		 !link->creates_broadcast;
	due = group && (create || group->renew || !group->membership || should_retry(group));
	if (due)
		group->refused = false;
	spin_unlock_bh(&link->lock);
	if (!due)
		return;
	link->creates_broadcast = create;
	join(group, &usual, create ? GROUP_COMPONENTS : RNICPI_MEMBER_PKEY, RNICPI_JOIN_FULL);
}

static void read_list(struct ipoib_link *link)
{
	struct netdev_hw_addr *entry;
	struct ipoib_group *group;

	netif_addr_lock_bh(link->netdev);
	spin_lock(&link->lock);
	list_for_each_entry(group, &link->groups, dest.kind_node)
		group->listed = group == link->broadcast;
	netdev_for_each_mc_addr(entry, link->netdev) {
		const struct ipoib_addr *addr = (const struct ipoib_addr *)entry->addr;

		if (!ipoib_is_group(addr))
			continue;
		group = get_group(link, addr);
		if (group)
			group->listed = true;
		else
			set_bit(IPOIB_LIST_CHANGED, &link->news);
	}
	spin_unlock(&link->lock);
	netif_addr_unlock_bh(link->netdev);
}

static bool is_unwanted(const struct ipoib_group *group)
{
	return !group->listed && skb_queue_empty(&group->dest.waiting) &&
	       (group->join_state == RNICPI_JOIN_FULL ||
		group->dest.link->sent_to_count > MAX_KEPT ||
		time_after(jiffies, group->dest.used + SEND_ONLY_IDLE));
}

static u8 wanted_state(const struct ipoib_group *group)
{
	if (group->listed)
		return RNICPI_JOIN_FULL;
	return group->kept ? RNICPI_JOIN_SEND_ONLY_FULL : RNICPI_JOIN_SEND_ONLY;
}

static void update_group(struct ipoib_group *group, struct list_head *doomed)
{
	struct ipoib_link *link = group->dest.link;
	/* Subnets need not agree on rates, so a group that spans them may have any. */
	u64 components = GROUP_COMPONENTS | (link->scope > IPOIB_SUBNET_SCOPE ? 0 : RATE);
	bool due, over;
	u8 join_state;
	u16 lid;

	spin_lock_bh(&link->lock);
	group->kept |= group->joined && !is_all_routers(group);
	join_state = wanted_state(group);
	over = is_unwanted(group);
	due = group != link->broadcast && (group->renew || !group->membership ||
					   group->join_state != join_state || should_retry(group));
	lid = group->listed && group->dest.ah ? be16_to_cpu(group->record.mlid) : 0;
	if (over)
		remove_group(group, doomed);
	spin_unlock_bh(&link->lock);
	if (over)
		return;
	attach(group, lid);
	if (join_state == RNICPI_JOIN_SEND_ONLY)
		components = RNICPI_MEMBER_PKEY;
	if (due)
		join(group, &link->group_attr, components, join_state);
}

void ipoib_update_groups(struct ipoib_link *link)
{
	struct ipoib_group *group, *next;
	LIST_HEAD(doomed);

	if (test_and_clear_bit(IPOIB_LIST_CHANGED, &link->news))
		read_list(link);
	/* Others only add to the list, and wake us when they do. */
	spin_lock_bh(&link->lock);
	list_for_each_entry_safe(group, next, &link->groups, dest.kind_node) {
		spin_unlock_bh(&link->lock);
		update_group(group, &doomed);
		cond_resched();
		spin_lock_bh(&link->lock);
	}
	spin_unlock_bh(&link->lock);
	free_groups(&doomed);
}

void ipoib_leave_groups(struct ipoib_link *link, bool broadcast_too)
{
	struct ipoib_group *group, *next;
	LIST_HEAD(doomed);

	spin_lock_bh(&link->lock);
	if (broadcast_too)
		link->broadcast = NULL;
	list_for_each_entry_safe(group, next, &link->groups, dest.kind_node)
		if (group != link->broadcast)
			remove_group(group, &doomed);
	spin_unlock_bh(&link->lock);
	free_groups(&doomed);
}
