// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Timers that run under the CM's mutex, so that cancelling one never waits.
 */
#include "cm.h"

#define TIMER_BUDGET 64

static void run_timers(struct work_struct *work);

static struct timerqueue_head timers;
static DECLARE_DELAYED_WORK(timer_work, run_timers);

static void plan(ktime_t when)
{
	s64 wait_ns = max_t(s64, ktime_sub(when, ktime_get()), 0);

	mod_delayed_work(rnicpi_cm_queue, &timer_work, nsecs_to_jiffies(wait_ns) + !!wait_ns);
}

static void run_timers(struct work_struct *work)
{
	struct timerqueue_node *next;
	ktime_t now = ktime_get();

	rnicpi_cm_lock();
	for (int left = TIMER_BUDGET; (next = timerqueue_getnext(&timers)); left--) {
		struct cm_timer *timer = container_of(next, struct cm_timer, node);

		if (!left || ktime_after(next->expires, now)) {
			plan(next->expires);
			break;
		}
		timerqueue_del(&timers, next);
		timer->expire(timer);
	}
	rnicpi_cm_unlock();
}

void rnicpi_cm_timer_init(struct cm_timer *timer, void (*expire)(struct cm_timer *timer))
{
	timerqueue_init(&timer->node);
	timer->expire = expire;
}

void rnicpi_cm_timer_cancel(struct cm_timer *timer)
{
	if (timerqueue_node_queued(&timer->node))
		timerqueue_del(&timers, &timer->node);
}

void rnicpi_cm_timer_set(struct cm_timer *timer, ktime_t when)
{
	rnicpi_cm_timer_cancel(timer);
	timer->node.expires = when;
	if (timerqueue_add(&timers, &timer->node))
		plan(when);
}

void rnicpi_cm_timers_exit(void)
{
	cancel_delayed_work_sync(&timer_work);
}
