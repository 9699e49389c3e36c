// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Packets that wait for a path, a join, a connection, or room in a QP.
 *
 * These queues do a queueing discipline's job, but each destination has its own,
 * so that a slow peer delays no other. A packet stays charged to its socket,
 * which is what holds a sender back.
 */
#include <net/dst.h>

#include "ipoib.h"

/* For a link. It is what fq_codel allows an Ethernet interface. */
#define MAX_WAITING_BYTES	SZ_32M
/* Less than a receiver's NAPI takes at a time, so that one on this CPU keeps up. */
#define RESEND_BATCH		(NAPI_POLL_WEIGHT / 2)

/*
 * A queue may grow to the size of what is left, so stalled peers leave room for
 * the others. A packet that was taken before is never refused.
 */
void ipoib_hold(struct ipoib_dest *dest, struct sk_buff *skb)
{
	struct ipoib_link *link = dest->link;

	if (!link->resending && dest->waiting_bytes + link->waiting_bytes >= MAX_WAITING_BYTES) {
		ipoib_drop(link, skb, IPOIB_QUEUE_FULL_DROPS);
		return;
	}
	skb_dst_force(skb);
	dest->waiting_bytes += skb->truesize;
	link->waiting_bytes += skb->truesize;
	__skb_queue_tail(&dest->waiting, skb);
}

static struct sk_buff *take(struct ipoib_dest *dest, struct sk_buff_head *packets)
{
	struct sk_buff *skb = __skb_dequeue(packets);

	if (skb) {
		dest->waiting_bytes -= skb->truesize;
		dest->link->waiting_bytes -= skb->truesize;
	}
	return skb;
}

void ipoib_hold_for_room(struct ipoib_dest *dest, struct sk_buff *skb, struct ipoib_sender *sender)
{
	ipoib_hold(dest, skb);
	if (list_empty(&dest->turn_node)) {
		dest->blocked_by = sender;
		list_add_tail(&dest->turn_node, &dest->link->turns);
	}
}

void ipoib_room_made(struct ipoib_link *link)
{
	if (unlikely(!list_empty(&link->turns)))
		napi_schedule(&link->send_napi);
}

static void end_turn(struct ipoib_dest *dest)
{
	list_del_init(&dest->turn_node);
	dest->blocked_by = NULL;
}

/* What the packets waited for has come, or has gone for good. */
void ipoib_release_waiting(struct ipoib_dest *dest)
{
	end_turn(dest);
	if (skb_queue_empty(&dest->waiting))
		return;
	list_add_tail(&dest->turn_node, &dest->link->turns);
	napi_schedule(&dest->link->send_napi);
}

void ipoib_drop_waiting(struct ipoib_dest *dest)
{
	bool is_group = ipoib_is_group(&dest->addr);
	struct sk_buff *skb;

	end_turn(dest);
	while ((skb = take(dest, &dest->waiting)))
		ipoib_drop(dest->link, skb, is_group ? IPOIB_NO_GROUP_DROPS : IPOIB_NO_PATH_DROPS);
}

/* Each packet starts again. If one comes back to wait, the rest wait behind it. */
static int resend(struct ipoib_dest *dest, int most)
{
	struct sk_buff_head packets;
	struct sk_buff *skb;
	bool came_back;
	int count = 0;

	end_turn(dest);
	__skb_queue_head_init(&packets);
	skb_queue_splice_init(&dest->waiting, &packets);
	do {
		skb = take(dest, &packets);
		if (skb)
			ipoib_route(dest->link, skb);
		came_back = !skb_queue_empty(&dest->waiting);
	} while (++count < most && !came_back && !skb_queue_empty(&packets));
	skb_queue_splice_tail(&packets, &dest->waiting);
	if (!came_back)
		ipoib_release_waiting(dest);
	return count;
}

int ipoib_send_waiting(struct napi_struct *napi, int budget)
{
	struct ipoib_link *link = container_of(napi, struct ipoib_link, send_napi);
	int left = RESEND_BATCH;
	LIST_HEAD(turns);

	spin_lock(&link->lock);
	link->resending = true;
	list_splice_init(&link->turns, &turns);
	while (left && !list_empty(&turns)) {
		struct ipoib_dest *dest = list_first_entry(&turns, struct ipoib_dest, turn_node);

		if (dest->blocked_by && !ipoib_has_room(link, dest->blocked_by))
			list_move_tail(&dest->turn_node, &link->turns);
		else
			left -= resend(dest, left);
	}
	list_splice(&turns, &link->turns);
	link->resending = false;
	ipoib_flush(link);
	spin_unlock(&link->lock);

	if (!left)
		return budget;
	napi_complete(napi);
	return 0;
}
