/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Things that happen to packets later, in the order of their times.
 *
 * Times are nanoseconds of CLOCK_MONOTONIC. What follows from an event is timed
 * from when that was due, not from when it was dealt with, so a late timer
 * costs a link none of its rate.
 */
#ifndef _SIM_CLOCK_H
#define _SIM_CLOCK_H

#include <linux/timerqueue.h>

#include "fabric/topology/fabric.h"
#include "link/delivery.h"

struct sim_event;

/* It is called under wire_lock. The event is no longer scheduled, and keeps its time. */
typedef void sim_event_fn(struct sim_delivery *delivery, struct sim_event *event);

struct sim_event {
	struct timerqueue_node node;
	sim_event_fn *fire;
};

int sim_clock_start(struct sim_fabric *fabric);
void sim_clock_stop(struct sim_fabric *fabric);
void sim_clock_free(struct sim_fabric *fabric);
void sim_waiter_cancel(struct sim_fabric *fabric, struct sim_waiter *waiter);

/* Under wire_lock. */
void sim_event_schedule(struct sim_fabric *fabric, struct sim_event *event, sim_event_fn *fire,
			u64 time);
void sim_event_cancel(struct sim_fabric *fabric, struct sim_event *event);
void sim_clock_wake(struct sim_fabric *fabric, struct list_head *waiters);

#endif /* _SIM_CLOCK_H */
