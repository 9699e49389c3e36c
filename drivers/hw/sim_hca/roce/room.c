// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Holding QPs back while the network stack's queues are full.
 */
#include <net/sock.h>

#include "roce.h"

#define ROOM_POLL_NS (100 * NSEC_PER_USEC)

int roce_queued(struct sim_roce *roce)
{
	return sk_wmem_alloc_get(roce->ipv4->sk) +
	       (roce->ipv6 ? sk_wmem_alloc_get(roce->ipv6->sk) : 0);
}

static bool is_full(struct sim_roce *roce)
{
	return roce_queued(roce) >= ROCE_MAX_QUEUED;
}

/* It polls, because a callback in a packet could outlive the module. */
bool roce_has_room(struct sim_link *link, u8 sl, struct sim_waiter *waiter)
{
	struct sim_roce *roce = roce_of_link(link);

	if (likely(!is_full(roce)))
		return true;
	spin_lock(&roce->waiters_lock);
	if (list_empty(&roce->waiters))
		hrtimer_start(&roce->room_timer, ROOM_POLL_NS, HRTIMER_MODE_REL_SOFT);
	if (list_empty(&waiter->node))
		list_add_tail(&waiter->node, &roce->waiters);
	spin_unlock(&roce->waiters_lock);
	return false;
}

enum hrtimer_restart roce_look_for_room(struct hrtimer *timer)
{
	struct sim_roce *roce = container_of(timer, struct sim_roce, room_timer);
	struct sim_waiter *waiter, *next;

	spin_lock(&roce->waiters_lock);
	if (!list_empty(&roce->waiters) && is_full(roce)) {
		hrtimer_start(timer, ROOM_POLL_NS, HRTIMER_MODE_REL_SOFT);
	} else {
		list_for_each_entry_safe(waiter, next, &roce->waiters, node) {
			list_del_init(&waiter->node);
			rnicpi_soft_schedule(waiter->qp);
		}
	}
	spin_unlock(&roce->waiters_lock);
	return HRTIMER_NORESTART;
}

void roce_cancel_waiter(struct sim_link *link, struct sim_waiter *waiter)
{
	struct sim_roce *roce = roce_of_link(link);

	spin_lock_bh(&roce->waiters_lock);
	list_del_init(&waiter->node);
	spin_unlock_bh(&roce->waiters_lock);
}
