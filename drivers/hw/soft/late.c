// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Late work. An adapter carries a request out after the post has returned, and a
 * program that forgets this must fail here too. So some requests are held in the
 * ring until a timer expires: a QP's first ones, and after those a sample.
 *
 * The timer's tasklet does the work itself, since the program is likely to be spinning.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/moduleparam.h>

#include "internal.h"

#define FIRST_REQUESTS	100
/* Two in a row: many mistakes involve a pair of requests, and show only if one is late. */
#define SAMPLE_REQUESTS	2
/* There are this many requests between samples, and up to 2^GAP_BITS more. */
#define MIN_GAP		1280
#define GAP_BITS	9
/* A sample waits for this fraction of the time since the last, so any machine loses as little. */
#define SAMPLE_DIVISOR	128
#define LAG_FACTOR	6
#define MAX_STRETCH	16
#define KEY_FACTOR	4
#define STREAM_BACKLOG	8
#define BULK_BYTES	SZ_256K
#define LATE_OF_STREAM	2
#define RELEASE_BATCH	256
#define MAX_LATE_US	100000

static int set_late_us(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, MAX_LATE_US);
}

static unsigned int late_us = 150;
module_param_call(late_us, set_late_us, param_get_uint, &late_us, 0644);
MODULE_PARM_DESC(late_us, "Microseconds for which a late request waits; 0 makes none late");

struct rnicpi_soft_late_queue {
	spinlock_t lock; /* @qps; after a QP's lock */
	struct timerqueue_head qps;
	struct hrtimer timer;
	struct tasklet_struct tasklet;
};

static DEFINE_PER_CPU(struct rnicpi_soft_late_queue, late_queues);

u32 soft_late_ns(void)
{
	return READ_ONCE(late_us) * NSEC_PER_USEC;
}

/* Have the QP released at @deadline, unless it waits for that already. Under its lock. */
void soft_release_at(struct rnicpi_soft_qp *qp, ktime_t deadline)
{
	struct rnicpi_soft_late_queue *queue = this_cpu_ptr(&late_queues);

	if (qp->late.queue)
		return;
	qp->late.queue = queue;
	qp->late.node.expires = deadline;
	spin_lock(&queue->lock);
	if (timerqueue_add(&queue->qps, &qp->late.node))
		hrtimer_start(&queue->timer, deadline, HRTIMER_MODE_ABS_PINNED);
	spin_unlock(&queue->lock);
}

/* A change of keys takes longer, so that another QP can use the key too soon. */
static bool changes_keys(const struct rnicpi_soft_qp *qp, u32 index)
{
	const struct rnicpi_send_wqe *entry = rnicpi_soft_entry(&qp->sq.ring, index);
	u8 opcode = READ_ONCE(entry->opcode);

	return opcode < 32 && BIT(opcode) & RNICPI_WRS_LOCAL;
}

/* Entries are checked when they are fetched. This only decides when that is. */
static bool starts_bulk_stream(const struct rnicpi_soft_sq *sq, u32 index)
{
	const struct rnicpi_send_wqe *oldest = rnicpi_soft_entry(&sq->ring, index);

	if (sq->posted - index <= LATE_OF_STREAM)
		return false;
	for (u32 i = 0; i <= LATE_OF_STREAM; i++) {
		const struct rnicpi_send_wqe *entry = rnicpi_soft_entry(&sq->ring, index + i);
		const struct rnicpi_sge *first = (const struct rnicpi_sge *)(entry + 1);

		if (READ_ONCE(entry->opcode) != READ_ONCE(oldest->opcode) ||
		    !READ_ONCE(entry->count) || READ_ONCE(entry->flags) & RNICPI_SEND_INLINE ||
		    READ_ONCE(first->length) < BULK_BYTES)
			return false;
	}
	return true;
}

/* A poller that is behind a stream works beside the program, as an adapter would. */
static bool lags_already(const struct rnicpi_soft_qp *qp)
{
	return qp->sq.posted - qp->sq.done >= STREAM_BACKLOG &&
	       READ_ONCE(soft_context(qp->base.object.context)->quiet);
}

/**
 * rnicpi_soft_hold() - keep back a late request and those behind it, for rnicpi_soft_fetch_send()
 * @qp: a QP whose next late request has been posted
 */
void rnicpi_soft_hold(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_late *late = &qp->late;
	ktime_t now;
	u64 factor;

	if (qp->base.flags & RNICPI_QP_PROMPT || !soft_late_ns()) {
		qp->sq.late_at = qp->sq.posted + MIN_GAP;
		late->end = qp->sq.late_at + SAMPLE_REQUESTS;
		return;
	}
	/* The newest of a stream show its mistakes. A backlog of the rest would only slow it. */
	while (starts_bulk_stream(&qp->sq, qp->sq.late_at))
		qp->sq.late_at++;
	qp->sq.tail = qp->sq.late_at;
	if (late->queue)
		return;
	if (late->sampling && lags_already(qp)) {
		soft_release_sends(qp);
		return;
	}

	now = ktime_get();
	if (!late->sampling)
		late->delay_ns = soft_late_ns() / 2;
	else if (late->end - qp->sq.late_at == SAMPLE_REQUESTS)
		late->delay_ns = min_t(u64, ktime_divns(now - late->node.expires, SAMPLE_DIVISOR),
				       soft_late_ns() / 2);
	late->twice = late->delay_ns == soft_late_ns() / 2;
	factor = changes_keys(qp, qp->sq.late_at) ? KEY_FACTOR : 1;
	soft_release_at(qp, now + factor * late->delay_ns);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_hold);

/* Let all that has been seen go ahead, and choose the next late request. Under the QP's lock. */
void soft_release_sends(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_late *late = &qp->late;
	struct rnicpi_soft_sq *sq = &qp->sq;

	if (sq->tail == sq->posted)
		return;
	sq->tail = sq->posted;
	sq->late_at = sq->posted;
	if ((s32)(late->end - sq->posted) > 0)
		return;
	sq->late_at += MIN_GAP + hash_32(late->end + qp->doorbell.number, GAP_BITS);
	late->end = sq->late_at + SAMPLE_REQUESTS;
	late->sampling = true;
}

static void catch_up(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	spin_lock(&qp->lock);
	if (!qp->halted && qp->base.state == RNICPI_QPS_RTS && rnicpi_soft_refresh_sq(qp) &&
	    qp->sq.fetched != qp->sq.posted) {
		soft_release_sends(qp);
		rnicpi_soft_wake(engine, qp);
	}
	spin_unlock(&qp->lock);
}

/**
 * rnicpi_soft_catch_up() - start the requests that wait, before a command on their QP
 * @qp: the QP
 *
 * A command takes an adapter longer than a request does. Stock programs count on
 * that: mckey leaves its group and destroys its QP right after its last post.
 */
void rnicpi_soft_catch_up(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_engine engine;

	rnicpi_soft_engine_start(&engine);
	catch_up(&engine, qp);
	rnicpi_soft_engine_finish(&engine);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_catch_up);

/* The same for a command on a CQ, as rdma-core's test of a resize needs. */
void soft_catch_up_senders(struct rnicpi_cq *cq)
{
	struct rnicpi_soft_context *context = soft_context(cq->object.context);

	for (u32 number = 0; number < RNICPI_DOORBELLS; cond_resched()) {
		struct rnicpi_soft_engine engine;

		rnicpi_soft_engine_start(&engine);
		do {
			struct rnicpi_soft_qp *qp = soft_qp_find(context, number);

			if (qp && qp->base.send_cq == cq)
				catch_up(&engine, qp);
		} while (++number % RELEASE_BATCH);
		rnicpi_soft_engine_finish(&engine);
	}
}

void soft_late_reset(struct rnicpi_soft_qp *qp)
{
	qp->sq.late_at = qp->sq.posted;
	qp->late.end = qp->sq.posted + FIRST_REQUESTS;
	qp->late.sampling = false;
}

/* For a halted QP. A tasklet that has taken it already is in an RCU section. */
void soft_late_cancel(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_late_queue *queue = qp->late.queue;

	lockdep_assert_held(&qp->lock);
	if (!queue)
		return;
	spin_lock(&queue->lock);
	if (!RB_EMPTY_NODE(&qp->late.node.node)) {
		timerqueue_del(&queue->qps, &qp->late.node);
		qp->late.queue = NULL;
	}
	spin_unlock(&queue->lock);
}

/* Returns NULL, having set the timer for the next QP, if none is due by @now. */
static struct rnicpi_soft_qp *take_due(struct rnicpi_soft_late_queue *queue, ktime_t now)
{
	struct timerqueue_node *first;

	spin_lock(&queue->lock);
	first = timerqueue_getnext(&queue->qps);
	if (first && first->expires > now) {
		hrtimer_start(&queue->timer, first->expires, HRTIMER_MODE_ABS_PINNED);
		first = NULL;
	} else if (first) {
		timerqueue_del(&queue->qps, first);
	}
	spin_unlock(&queue->lock);
	return first ? container_of(first, struct rnicpi_soft_qp, late.node) : NULL;
}

/*
 * The program gets nothing of a wait that its CPU spends stopped, as a guest's may, or in
 * getting in and out of the kernel. The timer's own lag shows how slow the machine is.
 */
static void wait_again(struct rnicpi_soft_qp *qp)
{
	u64 least = qp->late.delay_ns, most = MAX_STRETCH * least;
	ktime_t now = ktime_get();
	u64 wait = LAG_FACTOR * (now - qp->late.node.expires);

	/* A busy QP's delay is not extended. A change of keys outlasts any other request's. */
	if (qp->late.sampling) {
		most = least;
	} else if (changes_keys(qp, qp->sq.late_at)) {
		least = most;
		most *= KEY_FACTOR;
		wait *= KEY_FACTOR;
	}
	qp->late.twice = false;
	soft_release_at(qp, now + clamp(wait, least, most));
}

static void end_wait(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	qp->late.queue = NULL;
	if (qp->late.twice && !qp->halted) {
		wait_again(qp);
		return;
	}
	rnicpi_soft_land(qp);
	soft_release_sends(qp);
	rnicpi_soft_wake(engine, qp);
}

static void release_due(struct tasklet_struct *tasklet)
{
	struct rnicpi_soft_late_queue *queue = from_tasklet(queue, tasklet, tasklet);
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_qp *qp;
	ktime_t now = ktime_get();
	unsigned int count = 0;

	rnicpi_soft_engine_start(&engine);
	while ((qp = take_due(queue, count++ < RELEASE_BATCH ? now : 0))) {
		spin_lock(&qp->lock);
		end_wait(&engine, qp);
		spin_unlock(&qp->lock);
	}
	rnicpi_soft_engine_finish(&engine);
}

/* Linux 6.1 leaves a timer's softirq to ksoftirqd, which a program can starve, but not this. */
static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	tasklet_hi_schedule(&container_of(timer, struct rnicpi_soft_late_queue, timer)->tasklet);
	return HRTIMER_NORESTART;
}

void soft_late_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct rnicpi_soft_late_queue *queue = per_cpu_ptr(&late_queues, cpu);

		spin_lock_init(&queue->lock);
		timerqueue_init_head(&queue->qps);
		hrtimer_setup(&queue->timer, timer_expired, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED);
		tasklet_setup(&queue->tasklet, release_due);
	}
}

/* No QP is left, so nothing starts a timer again. */
void soft_late_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		hrtimer_cancel(&per_cpu(late_queues, cpu).timer);
		tasklet_kill(&per_cpu(late_queues, cpu).tasklet);
	}
}
