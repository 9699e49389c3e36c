// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The table of destinations.
 */
#include <linux/jhash.h>

#include "ipoib.h"

#define MAX_DESTS 65536

static u32 hash_of(const struct ipoib_link *link, const struct ipoib_addr *addr)
{
	return jhash(&addr->gid, sizeof(addr->gid), link->hash_seed ^ ipoib_qpn(addr));
}

struct ipoib_dest *ipoib_find_dest(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_dest *dest;

	hash_for_each_possible(link->dests, dest, node, hash_of(link, addr))
		if (ipoib_qpn(&dest->addr) == ipoib_qpn(addr) &&
		    ipoib_same_gid(&dest->addr.gid, &addr->gid))
			return dest;
	return NULL;
}

/* Returns a zeroed struct of @size that starts with the destination, or NULL. */
void *ipoib_add_dest(struct ipoib_link *link, const struct ipoib_addr *addr, size_t size,
		     struct list_head *kind)
{
	struct ipoib_dest *dest = link->dest_count < MAX_DESTS ? kzalloc(size, GFP_ATOMIC) : NULL;

	if (!dest)
		return NULL;
	dest->link = link;
	dest->addr = *addr;
	dest->addr.flags = 0;
	dest->used = jiffies;
	dest->asked = jiffies;
	__skb_queue_head_init(&dest->waiting);
	INIT_LIST_HEAD(&dest->turn_node);
	hash_add(link->dests, &dest->node, hash_of(link, addr));
	list_add_tail(&dest->kind_node, kind);
	link->dest_count++;
	return dest;
}

/* No packet finds it any more. A callback may still give it an address handle. */
void ipoib_remove_dest(struct ipoib_dest *dest, struct list_head *doomed)
{
	hash_del(&dest->node);
	list_move_tail(&dest->kind_node, doomed);
	dest->link->dest_count--;
	ipoib_drop_waiting(dest);
}

/* A post copies its address, so the old handle may go at once. */
void ipoib_set_ah(struct ipoib_dest *dest, struct rnicpi_ah *ah)
{
	if (dest->ah)
		rnicpi_destroy_ah(dest->ah);
	dest->ah = ah;
}
