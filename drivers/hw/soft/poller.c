// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Pollers watch the doorbells of busy contexts, so that their programs need
 * make no system call.
 *
 * A poller spins only on a CPU that has nothing else to run. Its policy is
 * SCHED_IDLE, so the scheduler treats that CPU as idle and a waking task takes
 * it at once. need_kick is clear only while the poller cannot be preempted, so
 * no doorbell ever waits for the poller to be scheduled.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>
#include <uapi/linux/sched/types.h>

#include "internal.h"

/* This many kicks within a tick are worth the cost of waking a poller. */
#define KICKS_TO_WATCH	4
/* Spinning holds up RCU grace periods, so it pauses this often. */
#define MAX_SPIN_NS	(50 * NSEC_PER_MSEC)
#define STALE_JIFFIES	2
/* What took its CPU is most often brief, so a poller looks again soon, then less often. */
#define RETRY_MIN_US	50U
#define RETRY_MAX_US	6400U

static unsigned int poll_us = 1000;
module_param(poll_us, uint, 0644);
MODULE_PARM_DESC(poll_us, "Microseconds that a poller spins without work; 0 turns polling off");

struct rnicpi_soft_poller {
	spinlock_t lock; /* all below, and its contexts' watch_node, watched and quiet */
	struct list_head contexts;
	struct list_head adopted; /* QPs whose ownership other engines passed on */
	bool spinning;
	struct task_struct *thread;
} ____cacheline_aligned;

static struct rnicpi_soft_poller *pollers;
static unsigned int poller_count;
static atomic_t next_poller;

void soft_poller_assign(struct rnicpi_soft_context *context)
{
	context->poller = &pollers[(unsigned int)atomic_inc_return(&next_poller) % poller_count];
	context->active_at = jiffies;
}

static void soft_poller_watch(struct rnicpi_soft_context *context)
{
	struct rnicpi_soft_poller *poller = context->poller;
	bool asleep;

	WRITE_ONCE(context->active_at, jiffies);
	if (READ_ONCE(context->watched) || !context->doorbell || !READ_ONCE(poll_us))
		return;

	spin_lock(&poller->lock);
	asleep = list_empty(&poller->contexts);
	if (!context->watched)
		list_add_tail(&context->watch_node, &poller->contexts);
	WRITE_ONCE(context->watched, true);
	spin_unlock(&poller->lock);
	if (asleep)
		wake_up_process(poller->thread);
}

/* Threads may race on the count. It is only a hint. */
void soft_poller_note_kick(struct rnicpi_soft_context *context)
{
	unsigned int kicks = READ_ONCE(context->kicks) + 1;

	if (time_is_before_jiffies(READ_ONCE(context->active_at))) {
		WRITE_ONCE(context->active_at, jiffies);
		kicks = 1;
	}
	WRITE_ONCE(context->kicks, kicks);
	if (kicks >= KICKS_TO_WATCH && !READ_ONCE(context->watched))
		soft_poller_watch(context);
}

/* Pass an owned QP to its poller, if that is spinning; if not, ask it to start. */
bool soft_poller_adopt(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_context *context = soft_context(qp->base.object.context);
	struct rnicpi_soft_poller *poller = context->poller;
	bool adopted;

	soft_poller_watch(context);
	/* Programs that keep every CPU busy must not meet at this lock. */
	if (!READ_ONCE(poller->spinning))
		return false;
	spin_lock(&poller->lock);
	adopted = poller->spinning;
	if (adopted)
		list_add_tail(&qp->ready, &poller->adopted);
	spin_unlock(&poller->lock);
	return adopted;
}

static void unwatch(struct rnicpi_soft_context *context)
{
	list_del(&context->watch_node);
	WRITE_ONCE(context->kicks, 0);
	WRITE_ONCE(context->watched, false);
}

/* The context has no QP and gets no kick any more. */
void soft_poller_forget(struct rnicpi_soft_context *context)
{
	spin_lock_bh(&context->poller->lock);
	if (context->watched) {
		WRITE_ONCE(context->doorbell->need_kick, 1);
		unwatch(context);
	}
	spin_unlock_bh(&context->poller->lock);
}

/* Take on new work. With @stay false, this is the last look. */
static void poller_collect(struct rnicpi_soft_poller *poller, struct rnicpi_soft_engine *engine,
			   bool stay)
{
	struct rnicpi_soft_context *context;

	spin_lock(&poller->lock);
	WRITE_ONCE(poller->spinning, stay);
	list_splice_tail_init(&poller->adopted, &engine->ready);
	list_for_each_entry(context, &poller->contexts, watch_node) {
		if (context->quiet != stay) {
			WRITE_ONCE(context->quiet, stay);
			WRITE_ONCE(context->doorbell->need_kick, !stay);
			smp_mb(); /* (C) */
		}
		if (soft_doorbell_collect(engine, context))
			WRITE_ONCE(context->active_at, jiffies);
	}
	spin_unlock(&poller->lock);
}

/* One look and a little work. Returns whether there was any. */
static bool poller_round(struct rnicpi_soft_poller *poller, struct rnicpi_soft_engine *engine)
{
	bool busy;

	__rnicpi_soft_enter();
	poller_collect(poller, engine, true);
	busy = !list_empty(&engine->ready);
	engine->budget = 2 * RNICPI_SOFT_SLICE;
	soft_engine_run(engine);
	__rnicpi_soft_leave();
	return busy;
}

static void poller_leave(struct rnicpi_soft_poller *poller, struct rnicpi_soft_engine *engine)
{
	__rnicpi_soft_enter();
	poller_collect(poller, engine, false);
	/* Every post is a kick from here on, so only the last few requests are done here. */
	engine->budget = 4 * RNICPI_SOFT_PACKET_COST;
	soft_engine_run(engine);
	soft_engine_close(engine, soft_worker_beside_poller());
	__rnicpi_soft_leave();
}

static bool cpu_is_free(void)
{
	return !need_resched() && single_task_running();
}

enum spin_end {
	SPIN_NO_CPU,
	SPIN_PAUSED,
	SPIN_IDLE,
};

static enum spin_end poller_spin(struct rnicpi_soft_poller *poller)
{
	u64 patience = (u64)READ_ONCE(poll_us) * NSEC_PER_USEC;
	enum spin_end end = patience ? SPIN_NO_CPU : SPIN_IDLE;
	struct rnicpi_soft_engine engine = { .ready = LIST_HEAD_INIT(engine.ready) };
	u64 start, now, last_work;

	preempt_disable();
	if (patience && cpu_is_free()) {
		start = local_clock();
		last_work = start;
		do {
			bool busy = poller_round(poller, &engine);

			now = local_clock();
			if (busy)
				last_work = now;
			else
				cpu_relax();
			end = now - last_work < patience ? SPIN_PAUSED : SPIN_IDLE;
		} while (end == SPIN_PAUSED && now - start < MAX_SPIN_NS && cpu_is_free());
		poller_leave(poller, &engine);
	}
	preempt_enable();
	return end;
}

/* Stop watching the contexts that have gone quiet. Returns whether any is left. */
static bool poller_prune(struct rnicpi_soft_poller *poller, bool all)
{
	struct rnicpi_soft_context *context, *next;
	bool any;

	spin_lock_bh(&poller->lock);
	list_for_each_entry_safe(context, next, &poller->contexts, watch_node)
		if (all || time_after(jiffies, READ_ONCE(context->active_at) + STALE_JIFFIES))
			unwatch(context);
	any = !list_empty(&poller->contexts);
	/* Under the lock, so that the next soft_poller_watch() wakes it. */
	if (!any)
		set_current_state(TASK_IDLE);
	spin_unlock_bh(&poller->lock);
	return any;
}

static int poller_thread(void *data)
{
	struct rnicpi_soft_poller *poller = data;
	enum spin_end end = SPIN_NO_CPU;
	unsigned int retry_us = RETRY_MIN_US;

	while (!kthread_should_stop()) {
		if (!poller_prune(poller, end == SPIN_IDLE)) {
			if (!kthread_should_stop())
				schedule();
			__set_current_state(TASK_RUNNING);
			retry_us = RETRY_MIN_US;
		} else if (end == SPIN_NO_CPU) {
			/* Waking from this sleep lets the scheduler find an idle CPU. */
			usleep_range_state(retry_us, 2 * retry_us, TASK_IDLE);
			retry_us = min(2 * retry_us, RETRY_MAX_US);
		} else {
			schedule();
			retry_us = RETRY_MIN_US;
		}
		end = list_empty(&poller->contexts) ? SPIN_NO_CPU : poller_spin(poller);
	}
	return 0;
}

void soft_poller_exit(void)
{
	for (unsigned int i = 0; i < poller_count && pollers[i].thread; i++)
		kthread_stop(pollers[i].thread);
	kfree(pollers);
}

int soft_poller_init(void)
{
	const struct sched_attr idle = { .sched_policy = SCHED_IDLE };

	/* A poller is of use only beside a program that has a CPU of its own. */
	poller_count = max(num_present_cpus() / 2, 1U);
	pollers = kcalloc(poller_count, sizeof(*pollers), GFP_KERNEL);
	if (!pollers)
		return -ENOMEM;

	for (unsigned int i = 0; i < poller_count; i++) {
		struct rnicpi_soft_poller *poller = &pollers[i];
		struct task_struct *thread;
		int err;

		spin_lock_init(&poller->lock);
		INIT_LIST_HEAD(&poller->contexts);
		INIT_LIST_HEAD(&poller->adopted);
		thread = kthread_run(poller_thread, poller, "rnicpi_poll/%u", i);
		err = PTR_ERR_OR_ZERO(thread);
		if (!err) {
			poller->thread = thread;
			err = sched_setattr_nocheck(thread, &idle);
		}
		if (err) {
			soft_poller_exit();
			return err;
		}
	}
	return 0;
}
