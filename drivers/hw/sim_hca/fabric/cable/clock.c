// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A fabric's events, dealt with by one job in the order of their times.
 */
#include <linux/hrtimer.h>
#include <linux/slab.h>

#include "wire.h"

/* Events between the turns of the QPs that they wake. */
#define BATCH 64

struct sim_clock {
	struct sim_fabric *fabric;
	struct timerqueue_head events;
	struct list_head woken; /* struct sim_waiter */
	struct hrtimer timer;
	struct rnicpi_soft_job job;
	bool running; /* so the job will see a new event */
	bool stopped;
};

static void clock_run_at(struct sim_clock *clock, u64 time)
{
	if (clock->running || clock->stopped)
		return;
	if (time <= ktime_get_ns())
		rnicpi_soft_queue_job(&clock->job);
	else
		hrtimer_start(&clock->timer, time, HRTIMER_MODE_ABS);
}

void sim_event_cancel(struct sim_fabric *fabric, struct sim_event *event)
{
	if (timerqueue_node_queued(&event->node))
		timerqueue_del(&fabric->clock->events, &event->node);
}

/* Events of the same time keep their order. */
void sim_event_schedule(struct sim_fabric *fabric, struct sim_event *event, sim_event_fn *fire,
			u64 time)
{
	lockdep_assert_held(&fabric->wire_lock);
	sim_event_cancel(fabric, event);
	event->fire = fire;
	event->node.expires = time;
	if (timerqueue_add(&fabric->clock->events, &event->node))
		clock_run_at(fabric->clock, time);
}

/* The job wakes them, since a QP's lock cannot be taken under wire_lock. */
void sim_clock_wake(struct sim_fabric *fabric, struct list_head *waiters)
{
	if (list_empty(waiters))
		return;
	list_splice_tail_init(waiters, &fabric->clock->woken);
	clock_run_at(fabric->clock, 0);
}

static struct sim_event *first_event(struct sim_clock *clock)
{
	struct timerqueue_node *node = timerqueue_getnext(&clock->events);

	return node ? container_of(node, struct sim_event, node) : NULL;
}

/* Wake one QP, or deal with one event. Returns false if nothing was due by @now. */
static bool clock_step(struct sim_fabric *fabric, struct rnicpi_soft_engine *engine, u64 now)
{
	struct sim_delivery *delivery = sim_delivery_begin(engine);
	struct sim_clock *clock = fabric->clock;
	struct rnicpi_soft_qp *qp = NULL;
	struct sim_waiter *waiter;
	struct sim_event *event;
	bool due;

	spin_lock(&fabric->wire_lock);
	waiter = list_first_entry_or_null(&clock->woken, struct sim_waiter, node);
	event = first_event(clock);
	due = !clock->stopped && (waiter || (event && event->node.expires <= now));
	if (due && waiter) {
		list_del_init(&waiter->node);
		qp = waiter->qp;
	} else if (due) {
		sim_event_cancel(fabric, event);
		event->fire(delivery, event);
	}
	spin_unlock(&fabric->wire_lock);

	/* The engine's RCU section keeps a QP that is being destroyed. */
	if (qp) {
		spin_lock(&qp->lock);
		rnicpi_soft_wake(engine, qp);
		spin_unlock(&qp->lock);
	}
	sim_delivery_finish(delivery);
	return due;
}

/* Returns false if the job is running on another CPU, which will see what is due. */
static bool clock_claim(struct sim_fabric *fabric)
{
	bool was_running;

	spin_lock(&fabric->wire_lock);
	was_running = fabric->clock->running;
	fabric->clock->running = true;
	spin_unlock(&fabric->wire_lock);
	return !was_running;
}

static void clock_job(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job)
{
	struct sim_clock *clock = container_of(job, struct sim_clock, job);
	struct sim_fabric *fabric = clock->fabric;
	u64 now = ktime_get_ns();
	struct sim_event *event;

	if (!clock_claim(fabric))
		return;
	for (int i = 0; i < BATCH && engine->budget > 0; i++)
		if (!clock_step(fabric, engine, now))
			break;
	/* The QPs that were woken add events, which then need not start the timer one by one. */
	rnicpi_soft_engine_drain(engine);

	spin_lock(&fabric->wire_lock);
	clock->running = false;
	event = first_event(clock);
	if (!list_empty(&clock->woken))
		clock_run_at(clock, 0);
	else if (event)
		clock_run_at(clock, event->node.expires);
	spin_unlock(&fabric->wire_lock);
}

static enum hrtimer_restart clock_ring(struct hrtimer *timer)
{
	rnicpi_soft_queue_job(&container_of(timer, struct sim_clock, timer)->job);
	return HRTIMER_NORESTART;
}

/* Its QP is halted. */
void sim_waiter_cancel(struct sim_fabric *fabric, struct sim_waiter *waiter)
{
	spin_lock_bh(&fabric->wire_lock);
	list_del_init(&waiter->node);
	spin_unlock_bh(&fabric->wire_lock);
}

int sim_clock_start(struct sim_fabric *fabric)
{
	struct sim_clock *clock = kzalloc(sizeof(*clock), GFP_KERNEL);

	if (!clock)
		return -ENOMEM;
	clock->fabric = fabric;
	timerqueue_init_head(&clock->events);
	INIT_LIST_HEAD(&clock->woken);
	clock->job.run = clock_job;
	hrtimer_setup(&clock->timer, clock_ring, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	fabric->clock = clock;
	return 0;
}

/* On return no event fires, though more may be scheduled. */
void sim_clock_stop(struct sim_fabric *fabric)
{
	spin_lock_bh(&fabric->wire_lock);
	fabric->clock->stopped = true;
	spin_unlock_bh(&fabric->wire_lock);
	hrtimer_cancel(&fabric->clock->timer);
	rnicpi_soft_stop_job(&fabric->clock->job);
}

/* Returns false once there is none. */
static bool drop_one_copy(struct sim_fabric *fabric)
{
	struct sim_event *event = first_event(fabric->clock);
	struct sim_copy *copy;

	if (!event)
		return false;
	sim_event_cancel(fabric, event);
	copy = container_of(event, struct sim_copy, event);
	list_del(&copy->node);
	__sim_copy_free(copy, 0);
	return true;
}

/* Drop the copies that are on their way. The link layer has cancelled all other events. */
void sim_clock_free(struct sim_fabric *fabric)
{
	bool more;

	do {
		spin_lock_bh(&fabric->wire_lock);
		more = drop_one_copy(fabric);
		spin_unlock_bh(&fabric->wire_lock);
		cond_resched();
	} while (more);
	kfree(fabric->clock);
	fabric->clock = NULL;
}
