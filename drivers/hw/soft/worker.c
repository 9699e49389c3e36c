// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each CPU's worker, which runs the jobs that no kick or poller does.
 *
 * It is normally a workqueue's thread. A real-time program that polls never lets
 * that thread run, and waits for the very work that the thread would do. So while
 * such a program has the CPU, a timer runs the jobs in softirq context instead.
 */
#include <linux/hrtimer.h>
#include <linux/sched/prio.h>
#include <linux/timer.h>

#include "internal.h"

/* After running for some time, the timer leaves the program this fraction of that time. */
#define REST_DIVISOR	4

/* In place of a job's queue, so that it cannot be queued again. */
#define JOB_STOPPED	((struct rnicpi_soft_job_queue *)ERR_PTR(-ESHUTDOWN))

struct rnicpi_soft_job_queue {
	struct list_head jobs;
	struct work_struct work;
	struct workqueue_struct *workqueue;
	struct worker *worker;
};

struct worker {
	spinlock_t lock; /* all below; taken in any context */
	struct rnicpi_soft_job_queue queues[SOFT_PRIORITIES];
	struct timer_list watchdog; /* notices a real-time task that came after the job */
	struct hrtimer timer;
	struct tasklet_struct tasklet; /* does the timer's work */
	ktime_t rest_until;
	bool timer_running;
	bool starved; /* the thread has not run since the timer last stood in for it */
	unsigned int cpu;
};

static struct workqueue_struct *workqueues[SOFT_PRIORITIES];
static DEFINE_PER_CPU(struct worker, workers);

/* See to it that the worker's jobs run even if its thread does not. Under its lock. */
static void guard_against_starvation(struct worker *worker)
{
	unsigned int cpu = cpu_online(worker->cpu) ? worker->cpu : smp_processor_id();

	if (worker->timer_running || hrtimer_is_queued(&worker->timer))
		return;
	if (cpu == smp_processor_id() && current->prio < MAX_RT_PRIO) {
		WRITE_ONCE(worker->starved, true);
		hrtimer_start(&worker->timer, worker->rest_until, HRTIMER_MODE_ABS_PINNED);
	} else if (!timer_pending(&worker->watchdog)) {
		worker->watchdog.expires = jiffies + 1;
		add_timer_on(&worker->watchdog, cpu);
	}
}

/* Returns false if the job was waiting already, or is stopped. @cpu is online. */
bool soft_queue_job(struct rnicpi_soft_job *job, enum soft_priority priority, unsigned int cpu)
{
	struct worker *worker = per_cpu_ptr(&workers, cpu);
	struct rnicpi_soft_job_queue *queue = &worker->queues[priority];
	unsigned long flags;
	bool queued;

	/* Pairs with take_job(): a job that is waiting sees what the caller has stored. */
	smp_mb();
	if (READ_ONCE(job->queue))
		return false;

	spin_lock_irqsave(&worker->lock, flags);
	queued = !cmpxchg(&job->queue, NULL, queue);
	if (queued) {
		list_add_tail(&job->node, &queue->jobs);
		queue_work_on(cpu, queue->workqueue, &queue->work);
		guard_against_starvation(worker);
	}
	spin_unlock_irqrestore(&worker->lock, flags);
	return queued;
}

/**
 * rnicpi_soft_queue_job() - have this CPU's worker run a job soon
 * @job: the job. If it is waiting already, or stopped, nothing is done. If it is
 *	running, it runs again, perhaps at the same time on another CPU.
 *
 * Context: any.
 */
void rnicpi_soft_queue_job(struct rnicpi_soft_job *job)
{
	soft_queue_job(job, SOFT_URGENT, get_cpu());
	put_cpu();
}
EXPORT_SYMBOL_GPL(rnicpi_soft_queue_job);

/**
 * rnicpi_soft_stop_job() - cancel a job for good, and wait until it is not running
 * @job: the job
 *
 * Context: process, with no lock that the job takes.
 */
void rnicpi_soft_stop_job(struct rnicpi_soft_job *job)
{
	struct rnicpi_soft_job_queue *queue;

	while ((queue = cmpxchg(&job->queue, NULL, JOB_STOPPED)) && queue != JOB_STOPPED) {
		spin_lock_irq(&queue->worker->lock);
		if (READ_ONCE(job->queue) == queue) {
			list_del(&job->node);
			WRITE_ONCE(job->queue, JOB_STOPPED);
		}
		spin_unlock_irq(&queue->worker->lock);
	}
	/* A job cannot be preempted, and has a budget. */
	atomic_cond_read_acquire(&job->running, !VAL);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_stop_job);

/* A worker on the poller's own CPU would keep it away, so it prefers the next one. */
unsigned int soft_worker_beside_poller(void)
{
	unsigned int cpu = cpumask_next(smp_processor_id(), cpu_online_mask);

	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first(cpu_online_mask);
	return READ_ONCE(per_cpu(workers, cpu).starved) ? smp_processor_id() : cpu;
}

static struct rnicpi_soft_job *take_job(struct rnicpi_soft_job_queue *queue)
{
	struct rnicpi_soft_job *job;

	spin_lock_irq(&queue->worker->lock);
	job = list_first_entry_or_null(&queue->jobs, struct rnicpi_soft_job, node);
	if (job) {
		list_del(&job->node);
		atomic_inc(&job->running);
		xchg(&job->queue, NULL);
	}
	spin_unlock_irq(&queue->worker->lock);
	return job;
}

static void run_first_job(struct rnicpi_soft_job_queue *queue)
{
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_job *job;

	rnicpi_soft_engine_start(&engine);
	job = take_job(queue);
	if (job) {
		job->run(&engine, job);
		atomic_dec_return_release(&job->running);
	}
	rnicpi_soft_engine_finish(&engine);
}

/* One job at a time, so that other work on this CPU gets its turns. */
static void worker_thread(struct work_struct *work)
{
	struct rnicpi_soft_job_queue *queue = container_of(work, typeof(*queue), work);

	WRITE_ONCE(queue->worker->starved, false);
	run_first_job(queue);
	if (!list_empty(&queue->jobs))
		queue_work_on(queue->worker->cpu, queue->workqueue, work);
	cond_resched();
}

/* Under the worker's lock. */
static void guard_waiting_jobs(struct worker *worker)
{
	if (!list_empty(&worker->queues[SOFT_URGENT].jobs) ||
	    !list_empty(&worker->queues[SOFT_BULK].jobs))
		guard_against_starvation(worker);
}

static void watchdog_expired(struct timer_list *watchdog)
{
	struct worker *worker = container_of(watchdog, struct worker, watchdog);

	spin_lock_irq(&worker->lock);
	guard_waiting_jobs(worker);
	spin_unlock_irq(&worker->lock);
}

/* Linux 6.1 leaves a timer's softirq to ksoftirqd, which is starved too, but never a tasklet. */
static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	struct worker *worker = container_of(timer, struct worker, timer);

	spin_lock(&worker->lock);
	worker->timer_running = true;
	spin_unlock(&worker->lock);
	tasklet_hi_schedule(&worker->tasklet);
	return HRTIMER_NORESTART;
}

static void worker_tasklet(struct tasklet_struct *tasklet)
{
	struct worker *worker = from_tasklet(worker, tasklet, tasklet);
	ktime_t start = ktime_get(), end;

	for (int priority = 0; priority < SOFT_PRIORITIES; priority++)
		run_first_job(&worker->queues[priority]);
	end = ktime_get();

	spin_lock_irq(&worker->lock);
	worker->timer_running = false;
	worker->rest_until = end + ktime_divns(end - start, REST_DIVISOR);
	guard_waiting_jobs(worker);
	spin_unlock_irq(&worker->lock);
}

static void worker_init(struct worker *worker, unsigned int cpu)
{
	spin_lock_init(&worker->lock);
	worker->cpu = cpu;
	timer_setup(&worker->watchdog, watchdog_expired, TIMER_PINNED);
	hrtimer_setup(&worker->timer, timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED);
	tasklet_setup(&worker->tasklet, worker_tasklet);
	for (int priority = 0; priority < SOFT_PRIORITIES; priority++) {
		struct rnicpi_soft_job_queue *queue = &worker->queues[priority];

		INIT_LIST_HEAD(&queue->jobs);
		INIT_WORK(&queue->work, worker_thread);
		queue->workqueue = workqueues[priority];
		queue->worker = worker;
	}
}

int soft_workers_init(void)
{
	/* Storage protocols write dirty pages out through these. */
	const unsigned int flags = WQ_PERCPU | WQ_MEM_RECLAIM;
	unsigned int cpu;

	workqueues[SOFT_URGENT] = alloc_workqueue("rnicpi_urgent", flags | WQ_HIGHPRI, 1);
	if (!workqueues[SOFT_URGENT])
		return -ENOMEM;
	workqueues[SOFT_BULK] = alloc_workqueue("rnicpi_bulk", flags | WQ_CPU_INTENSIVE, 1);
	if (!workqueues[SOFT_BULK]) {
		destroy_workqueue(workqueues[SOFT_URGENT]);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		worker_init(per_cpu_ptr(&workers, cpu), cpu);
	return 0;
}

/* Every job is stopped, so nothing starts a timer again. */
void soft_workers_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		timer_delete_sync(&per_cpu(workers, cpu).watchdog);
		hrtimer_cancel(&per_cpu(workers, cpu).timer);
		tasklet_kill(&per_cpu(workers, cpu).tasklet);
	}
	for (int priority = 0; priority < SOFT_PRIORITIES; priority++)
		destroy_workqueue(workqueues[priority]);
}
