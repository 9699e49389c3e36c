// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sending to one neighbour, and keeping the path to it current.
 *
 * No one tells us when a peer's LID changes. So its path is asked for again
 * whenever there is cause to doubt it, and the old one is used meanwhile.
 */
#include <linux/ipv6.h>
#include <linux/wait_bit.h>
#include <net/ndisc.h>

#include "ipoib.h"

#define QUERY_GAP	(HZ / 2)
#define QUERY_MS	500
#define QUERY_RETRIES	5
/* Longer than the stack takes to find that a neighbour has gone. */
#define PATIENCE	(45 * HZ)

#define peer_of(its_dest) container_of(its_dest, struct ipoib_peer, dest)

static struct rnicpi_ah *make_ah(struct ipoib_link *link, const struct rnicpi_path_record *path)
{
	struct rnicpi_ah_attr av;
	struct rnicpi_ah *ah;

	if (rnicpi_av_from_path(link->device, link->port, path, &av))
		return NULL;
	ah = rnicpi_create_ah(link->pd, &av, GFP_KERNEL);
	return IS_ERR(ah) ? NULL : ah;
}

static void query_done(struct rnicpi_path_query *query, int err,
		       const struct rnicpi_path_record *paths, size_t count)
{
	struct ipoib_peer *peer = container_of(query, struct ipoib_peer, query);
	struct ipoib_dest *dest = &peer->dest;
	struct ipoib_link *link = dest->link;
	struct rnicpi_ah *ah = err ? NULL : make_ah(link, paths);

	spin_lock_bh(&link->lock);
	peer->querying = false;
	if (ah && dest->ah && peer->conn && ah->attr.dlid != dest->ah->attr.dlid)
		ipoib_end_conn(peer->conn);
	/* An SA that is silent says nothing against the old path. */
	if (ah || err == -ENXIO)
		ipoib_set_ah(dest, ah);
	if (dest->ah)
		ipoib_release_waiting(dest);
	else
		ipoib_drop_waiting(dest);
	spin_unlock_bh(&link->lock);
	if (atomic_dec_and_test(&link->queries))
		wake_up_var(&link->queries);
}

static void ask(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->dest.link;
	const struct rnicpi_path_record record = {
		.dgid = peer->dest.addr.gid,
		.sgid = link->gid,
		.traffic_class = link->group_attr.traffic_class,
		.pkey = cpu_to_be16(link->pkey),
	};

	rnicpi_init_path_query(&peer->query, &record, RNICPI_PATH_TRAFFIC_CLASS, 1);
	peer->query.timeout_ms = QUERY_MS;
	peer->query.retries = QUERY_RETRIES;
	peer->query.done = query_done;
	peer->dest.asked = jiffies;
	if (rnicpi_query_path(link->device, link->port, &peer->query, GFP_ATOMIC))
		return;
	peer->querying = true;
	peer->stale = false;
	atomic_inc(&link->queries);
	link->counters[IPOIB_PATH_QUERIES]++;
}

static void mark_stale(struct ipoib_peer *peer)
{
	peer->stale |= time_after(jiffies, peer->dest.asked + QUERY_GAP);
}

/* ARP and neighbour discovery stay on the datagram QP. */
static bool resolves_addresses(const struct sk_buff *skb)
{
	__be16 protocol = ((const struct ipoib_header *)skb->data)->protocol;
	struct {
		struct ipv6hdr ip;
		u8 type;
	} __packed copy, *start;

	if (protocol != htons(ETH_P_IPV6))
		return protocol != htons(ETH_P_IP);
	start = skb_header_pointer(skb, sizeof(struct ipoib_header), sizeof(copy), &copy);
	return start && start->ip.nexthdr == IPPROTO_ICMPV6 &&
	       start->type >= NDISC_ROUTER_SOLICITATION && start->type <= NDISC_REDIRECT;
}

static struct ipoib_peer *get_peer(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_dest *dest = ipoib_find_dest(link, addr);
	struct ipoib_peer *peer;

	if (dest)
		return peer_of(dest);
	peer = ipoib_add_dest(link, addr, sizeof(*peer), &link->peers);
	if (peer) {
		peer->stale = true;
		peer->next_dial = jiffies;
	}
	return peer;
}

/* The stack keeps a lowered MTU for ten minutes, which a short outage must not cause. */
static void send_connected(struct ipoib_peer *peer, struct sk_buff *skb)
{
	struct ipoib_link *link = peer->dest.link;
	bool has_conn = ipoib_want_conn(peer);

	if (has_conn && peer->conn->established)
		ipoib_post(&peer->conn->sender, skb, &peer->dest);
	else if (has_conn && !peer->failing)
		ipoib_hold(&peer->dest, skb);
	else if (ipoib_fits(&link->datagrams, skb) || !peer->failing ||
		 time_after(jiffies, peer->failing_since + PATIENCE))
		ipoib_post(&link->datagrams, skb, &peer->dest);
	else if (has_conn)
		ipoib_hold(&peer->dest, skb);
	else
		ipoib_drop(link, skb, IPOIB_TOO_BIG_DROPS);
}

void ipoib_send_to_peer(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_addr *to)
{
	struct ipoib_peer *peer = get_peer(link, to);
	bool resolving = resolves_addresses(skb);

	if (!peer) {
		ipoib_drop(link, skb, IPOIB_NO_PATH_DROPS);
		return;
	}
	peer->dest.used = jiffies;
	if (resolving || !peer->dest.ah)
		mark_stale(peer);
	if (peer->stale && !peer->querying)
		ask(peer);

	if (!peer->dest.ah && !peer->querying)
		ipoib_drop(link, skb, IPOIB_NO_PATH_DROPS);
	else if (!peer->dest.ah)
		ipoib_hold(&peer->dest, skb);
	else if (resolving || !(to->flags & IPOIB_FLAG_RC))
		ipoib_post(&link->datagrams, skb, &peer->dest);
	else
		send_connected(peer, skb);
}

void ipoib_mark_paths_stale(struct ipoib_link *link)
{
	struct ipoib_peer *peer;

	list_for_each_entry(peer, &link->peers, dest.kind_node)
		peer->stale = true;
}

/* For a packet that names its sender, as every multicast does. */
void ipoib_heard_from(struct ipoib_link *link, const struct rnicpi_gid *gid,
		      const struct rnicpi_wc *wc)
{
	struct ipoib_addr addr = { .gid = *gid };
	struct ipoib_dest *dest;

	if (wc->src_qpn == RNICPI_MULTICAST_QPN)
		return;
	put_unaligned_be24(wc->src_qpn, addr.qpn);
	spin_lock(&link->lock);
	dest = link->ready ? ipoib_find_dest(link, &addr) : NULL;
	if (dest && dest->ah && dest->ah->attr.dlid != wc->slid && !peer_of(dest)->querying &&
	    (wc->slid != peer_of(dest)->odd_lid || time_after(jiffies, dest->asked + QUERY_GAP))) {
		peer_of(dest)->odd_lid = wc->slid;
		ask(peer_of(dest));
	}
	spin_unlock(&link->lock);
}

/* Frees the peers that are idle, or @all of a link that is not ready. */
void ipoib_reap_peers(struct ipoib_link *link, bool all)
{
	struct ipoib_peer *peer, *next;
	LIST_HEAD(doomed);

	spin_lock_bh(&link->lock);
	list_for_each_entry_safe(peer, next, &link->peers, dest.kind_node) {
		if (!all &&
		    (peer->querying || time_before(jiffies, peer->dest.used + IPOIB_IDLE_TIME)))
			continue;
		if (peer->querying)
			rnicpi_cancel_path_query(link->device, link->port, &peer->query);
		if (peer->conn)
			ipoib_end_conn(peer->conn);
		ipoib_remove_dest(&peer->dest, &doomed);
	}
	spin_unlock_bh(&link->lock);

	if (all)
		wait_var_event(&link->queries, !atomic_read(&link->queries));
	list_for_each_entry_safe(peer, next, &doomed, dest.kind_node) {
		ipoib_set_ah(&peer->dest, NULL);
		kfree(peer);
	}
}
