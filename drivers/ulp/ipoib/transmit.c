// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Posting packets, and freeing them once they are sent.
 *
 * The sender's own CPU runs the adapter, so a send has usually completed by the
 * time the kick returns, and the CQ need not be armed.
 */
#include <linux/icmpv6.h>
#include <linux/ip.h>
#include <net/dst.h>
#include <net/icmp.h>

#include "ipoib.h"

#define MAX_PIECES	18
#define MAX_TOO_BIG	16
#define REAP_BATCH	4

/* In a packet on ipoib_link.too_big. */
#define refused_mtu(skb) (*(u32 *)(skb)->cb)

u32 ipoib_max_pieces(const struct ipoib_link *link)
{
	return min_t(u32, link->device->attr.max_sge, MAX_PIECES);
}

void ipoib_drop(struct ipoib_link *link, struct sk_buff *skb, enum ipoib_counter reason)
{
	link->counters[reason]++;
	link->netdev->stats.tx_dropped++;
	kfree_skb(skb);
}

static void complete_send(struct ipoib_link *link, const struct rnicpi_wc *wc)
{
	struct ipoib_sender *sender = (void *)(uintptr_t)wc->qp_cookie;
	struct sk_buff *skb = __skb_dequeue(&sender->in_flight);
	struct net_device_stats *stats = &link->netdev->stats;

	link->in_flight--;
	ipoib_room_made(link);
	sender->progressed = jiffies;
	if (likely(wc->status == RNICPI_WC_SUCCESS)) {
		stats->tx_packets++;
		stats->tx_bytes += skb->len;
		consume_skb(skb);
		return;
	}
	stats->tx_errors++;
	kfree_skb(skb);
	WRITE_ONCE(sender->failed, true);
	ipoib_wake(link);
}

static void reap(struct ipoib_link *link)
{
	struct rnicpi_wc wc[REAP_BATCH];
	int count;

	while (link->in_flight) {
		count = rnicpi_poll_cq(link->send_cq, REAP_BATCH, wc);
		for (int i = 0; i < count; i++)
			complete_send(link, &wc[i]);
		if (count < 0 || (!count && !rnicpi_arm_cq(link->send_cq, RNICPI_ARM_ALL)))
			break;
	}
}

void ipoib_sends_done(struct rnicpi_cq *cq)
{
	struct ipoib_link *link = cq->object.context->data;

	spin_lock(&link->lock);
	reap(link);
	spin_unlock(&link->lock);
}

/* Sends what has been posted. No handler runs meanwhile, since bottom halves are off. */
void ipoib_flush(struct ipoib_link *link)
{
	if (!link->unkicked)
		return;
	rnicpi_kick(link->unkicked->qp);
	link->unkicked = NULL;
	reap(link);
}

/* The QP has been reset or destroyed. */
void ipoib_forget_sends(struct ipoib_link *link, struct ipoib_sender *sender)
{
	spin_lock_bh(&link->lock);
	if (link->unkicked == sender)
		link->unkicked = NULL;
	link->in_flight -= skb_queue_len(&sender->in_flight);
	link->netdev->stats.tx_errors += skb_queue_len(&sender->in_flight);
	__skb_queue_purge(&sender->in_flight);
	ipoib_room_made(link);
	spin_unlock_bh(&link->lock);
}

/* The ICMP error may leave by this interface, so it is left to the work. */
static void refuse_too_big(struct ipoib_link *link, struct sk_buff *skb, u32 mtu)
{
	if (!skb_dst_force(skb) || skb_queue_len(&link->too_big) >= MAX_TOO_BIG) {
		ipoib_drop(link, skb, IPOIB_TOO_BIG_DROPS);
		return;
	}
	link->counters[IPOIB_TOO_BIG_DROPS]++;
	link->netdev->stats.tx_dropped++;
	refused_mtu(skb) = mtu;
	__skb_queue_tail(&link->too_big, skb);
	ipoib_wake(link);
}

void ipoib_report_too_big(struct ipoib_link *link)
{
	struct sk_buff_head packets;
	struct sk_buff *skb;

	__skb_queue_head_init(&packets);
	spin_lock_bh(&link->lock);
	skb_queue_splice_init(&link->too_big, &packets);
	spin_unlock(&link->lock);

	rcu_read_lock();
	while ((skb = __skb_dequeue(&packets))) {
		u32 mtu = refused_mtu(skb);

		/* ICMP would take what is there for the IP layer's own. */
		memset(skb->cb, 0, sizeof(skb->cb));
		skb_pull(skb, sizeof(struct ipoib_header));
		skb_dst_update_pmtu_no_confirm(skb, mtu);
		if (skb->protocol == htons(ETH_P_IP))
			icmp_ndo_send(skb, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, htonl(mtu));
		else if (skb->protocol == htons(ETH_P_IPV6))
			icmpv6_ndo_send(skb, ICMPV6_PKT_TOOBIG, 0, mtu);
		kfree_skb(skb);
	}
	rcu_read_unlock();
	local_bh_enable();
}

static u32 describe(struct ipoib_link *link, const struct sk_buff *skb, struct rnicpi_sge *sge)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	sge[0] = (struct rnicpi_sge){ (uintptr_t)skb->data, skb_headlen(skb), link->lkey };
	for (int i = 0; i < info->nr_frags; i++)
		sge[i + 1] = (struct rnicpi_sge){ (uintptr_t)skb_frag_address(&info->frags[i]),
						  skb_frag_size(&info->frags[i]), link->lkey };
	return info->nr_frags + 1;
}

static int settle_csum(const struct ipoib_sender *sender, struct sk_buff *skb)
{
	u32 start = skb_checksum_start_offset(skb) - sizeof(struct ipoib_header);

	if (!sender->lazy_csum || start < sizeof(struct iphdr) || start >= IPOIB_HEADERS_SIZE ||
	    start + skb->csum_offset + sizeof(__sum16) > IPOIB_HEADERS_SIZE)
		return skb_checksum_help(skb);
	if (skb_cow_head(skb, 0))
		return -ENOMEM;
	((struct ipoib_header *)skb->data)->reserved =
		cpu_to_be16(FIELD_PREP(IPOIB_CSUM_START, start) |
			    FIELD_PREP(IPOIB_CSUM_OFFSET, skb->csum_offset));
	return 0;
}

/* Address resolution need not wait behind the packets for a full connection. */
static bool is_behind_others(const struct ipoib_dest *dest, const struct ipoib_sender *sender)
{
	return !list_empty(&dest->turn_node) && (!dest->blocked_by || dest->blocked_by == sender);
}

/* Returns false if the packet waits, or is dropped. The caller ends with ipoib_flush(). */
bool ipoib_post(struct ipoib_sender *sender, struct sk_buff *skb, struct ipoib_dest *dest)
{
	struct ipoib_link *link = dest->link;
	bool is_datagram = sender == &link->datagrams;
	struct rnicpi_sge sge[MAX_PIECES];
	struct rnicpi_send_wr wr = { .sg_list = sge, .opcode = RNICPI_WR_SEND, .will_kick = true };
	const struct rnicpi_send_wr *bad_wr;

	if (!ipoib_fits(sender, skb)) {
		refuse_too_big(link, skb, sender->mtu);
		return false;
	}
	if (link->unkicked != sender || !ipoib_has_room(link, sender))
		ipoib_flush(link);
	if (unlikely(!ipoib_has_room(link, sender) || is_behind_others(dest, sender))) {
		ipoib_hold_for_room(dest, skb, sender);
		return false;
	}
	if ((skb->ip_summed == CHECKSUM_PARTIAL && settle_csum(sender, skb)) ||
	    (skb_shinfo(skb)->nr_frags >= ipoib_max_pieces(link) && skb_linearize(skb)))
		goto full;

	skb_tx_timestamp(skb);
	__skb_pull(skb, sizeof(struct ipoib_addr));
	wr.num_sge = describe(link, skb, sge);
	if (is_datagram) {
		wr.ud.ah = dest->ah;
		wr.ud.qpn = ipoib_qpn(&dest->addr);
		wr.ud.qkey = be32_to_cpu(link->group_attr.qkey);
	}
	if (rnicpi_post_send(sender->qp, &wr, &bad_wr))
		goto full;

	skb_dst_drop(skb);
	if (skb_queue_empty(&sender->in_flight))
		sender->progressed = jiffies;
	WRITE_ONCE(sender->used, jiffies);
	__skb_queue_tail(&sender->in_flight, skb);
	link->counters[IPOIB_CONNECTED_SENDS] += !is_datagram;
	link->in_flight++;
	link->unkicked = sender;
	return true;
full:
	ipoib_drop(link, skb, IPOIB_QUEUE_FULL_DROPS);
	return false;
}

void ipoib_route(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_addr *to = &((const struct ipoib_header *)skb->data)->to;

	if (link->ready && ipoib_is_group(to))
		ipoib_send_to_group(link, skb, to);
	else if (link->ready && ipoib_qpn(to) != RNICPI_MULTICAST_QPN)
		ipoib_send_to_peer(link, skb, to);
	else
		ipoib_drop(link, skb, IPOIB_NO_PATH_DROPS);
}

netdev_tx_t ipoib_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);
	bool refused;
	u64 drops;

	spin_lock(&link->lock);
	drops = link->counters[IPOIB_QUEUE_FULL_DROPS];
	if (likely(pskb_may_pull(skb, sizeof(struct ipoib_header))))
		ipoib_route(link, skb);
	else
		ipoib_drop(link, skb, IPOIB_NO_PATH_DROPS);
	refused = link->counters[IPOIB_QUEUE_FULL_DROPS] != drops;
	if (!netdev_xmit_more())
		ipoib_flush(link);
	spin_unlock(&link->lock);
	/* As from a full queueing discipline: TCP keeps the data, and others get ENOBUFS. */
	return refused ? NET_XMIT_DROP : NETDEV_TX_OK;
}
