// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Engines give QPs their turns, round-robin, within a budget. What is left
 * over goes to a poller that is running, or else to a worker.
 */
#include <linux/wait_bit.h>

#include "internal.h"

/* A QP that keeps a worker busy for longer than this competes with programs as an equal. */
#define URGENT_ROUNDS	8

DEFINE_PER_CPU(unsigned int, rnicpi_soft_engines_running);
EXPORT_PER_CPU_SYMBOL_GPL(rnicpi_soft_engines_running);

void soft_wake_unlocked(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	spin_lock(&qp->lock);
	rnicpi_soft_wake(engine, qp);
	spin_unlock(&qp->lock);
}

static void disown(struct rnicpi_soft_qp *qp)
{
	WRITE_ONCE(qp->owned, false);
	if (unlikely(qp->halted)) {
		/* Order the store before the look for a waiter, as wake_up_var() asks. */
		smp_mb();
		wake_up_var(&qp->owned);
	}
}

static __always_inline const char *queue_failure(struct rnicpi_qp *qp)
{
	if (qp->srq && READ_ONCE(soft_srq(qp->srq)->failed))
		return "its SRQ has failed";
	return READ_ONCE(soft_cq(qp->send_cq)->failure) ?: READ_ONCE(soft_cq(qp->recv_cq)->failure);
}

/* Returns whether the QP has more to do. */
static __always_inline bool qp_turn(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	struct rnicpi_qp *base = &qp->base;
	const char *failure = queue_failure(base);
	bool more;

	if (unlikely(failure) && base->state != RNICPI_QPS_RESET && base->state != RNICPI_QPS_ERR)
		rnicpi_soft_qp_fatal(engine, qp, failure);
	if (unlikely(qp->recv_held))
		soft_settle_held_recv(qp);

	more = qp->transport->run(engine, qp) || qp->recv_held;

	if (unlikely(base->state >= RNICPI_QPS_SQE))
		more |= soft_qp_flush(qp, &engine->budget);
	return more;
}

/* Give an owned QP a turn, under its lock. Returns whether it is still owned, having more to do. */
static __always_inline bool take_turn(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	if (qp_turn(engine, qp) && !qp->halted)
		return true;
	qp->worker_rounds = 0;
	disown(qp);
	return false;
}

/* Give the first QP a turn. Returns it, still owned and on no list, if it has more to do. */
static __always_inline struct rnicpi_soft_qp *engine_turn(struct rnicpi_soft_engine *engine)
{
	struct rnicpi_soft_qp *qp = list_first_entry(&engine->ready, struct rnicpi_soft_qp, ready);
	bool more;

	list_del(&qp->ready);
	spin_lock(&qp->lock);
	more = take_turn(engine, qp);
	spin_unlock(&qp->lock);
	return more ? qp : NULL;
}

/* Like a wake, but the first turn comes at once, in the same hold of the lock. */
static __always_inline void serve(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	spin_lock(&qp->lock);
	if (!qp->owned && !qp->halted) {
		WRITE_ONCE(qp->owned, true);
		if (take_turn(engine, qp))
			list_add_tail(&qp->ready, &engine->ready);
	}
	spin_unlock(&qp->lock);
}

void soft_engine_run(struct rnicpi_soft_engine *engine)
{
	while (!list_empty(&engine->ready) && engine->budget > 0) {
		struct rnicpi_soft_qp *qp = engine_turn(engine);

		/* Even a turn that sends nothing has a price, so every run ends. */
		engine->budget -= RNICPI_SOFT_PACKET_COST / 2;
		if (qp)
			list_add_tail(&qp->ready, &engine->ready);
	}
}

/* A QP that waits for a worker has no owner, so that a kick can get there first. */
static void give_to_worker(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp, int cpu)
{
	spin_lock(&qp->lock);
	if (qp->halted) {
		/* One more turn lets it go, with any acknowledgment that came due meanwhile. */
		list_add(&qp->ready, &engine->ready);
	} else {
		if (qp->worker_rounds < URGENT_ROUNDS)
			qp->worker_rounds += soft_queue_job(&qp->urgent_job, SOFT_URGENT, cpu);
		else
			soft_queue_job(&qp->bulk_job, SOFT_BULK, cpu);
		disown(qp);
	}
	spin_unlock(&qp->lock);
}

/* Part from every QP. Each gets a last turn, so that no acknowledgment waits for a worker. */
void soft_engine_close(struct rnicpi_soft_engine *engine, int worker_cpu)
{
	engine->budget = 0;
	while (!list_empty(&engine->ready)) {
		struct rnicpi_soft_qp *qp = engine_turn(engine);

		if (qp && (engine->workers_only || !soft_poller_adopt(qp)))
			give_to_worker(engine, qp, worker_cpu);
	}
}

/**
 * rnicpi_soft_engine_drain() - the slow part of rnicpi_soft_engine_finish()
 * @engine: the engine, which owns no QP afterwards
 */
void rnicpi_soft_engine_drain(struct rnicpi_soft_engine *engine)
{
	soft_engine_run(engine);
	soft_engine_close(engine, smp_processor_id());
}
EXPORT_SYMBOL_GPL(rnicpi_soft_engine_drain);

/**
 * rnicpi_soft_schedule() - have a worker give a QP a turn
 * @qp: a QP that has not reached rnicpi_soft_cleanup_qp()
 *
 * Context: any.
 */
void rnicpi_soft_schedule(struct rnicpi_soft_qp *qp)
{
	rnicpi_soft_queue_job(&qp->urgent_job);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_schedule);

int rnicpi_soft_kick(struct rnicpi_context *base, unsigned long doorbell)
{
	struct rnicpi_soft_context *context = soft_context(base);
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_qp *qp;

	if (!rnicpi_context_is_mapped(base) && soft_doorbell_ring(context, doorbell))
		return 0;

	rnicpi_soft_engine_start(&engine);
	/* A poller takes iWARP QPs' locks under its own, and IPoIB's come after those. */
	engine.workers_only = !context->doorbell;
	qp = soft_qp_find(context, doorbell);
	if (unlikely(qp && __this_cpu_read(rnicpi_soft_engines_running) > 1)) {
		rnicpi_soft_schedule(qp);
	} else if (qp) {
		serve(&engine, qp);
		soft_poller_note_kick(context);
	}
	rnicpi_soft_engine_finish(&engine);
	return qp ? 0 : -ENOENT;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_kick);

static void run_urgent_job(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job)
{
	serve(engine, container_of(job, struct rnicpi_soft_qp, urgent_job));
}

static void run_bulk_job(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job)
{
	serve(engine, container_of(job, struct rnicpi_soft_qp, bulk_job));
}

void soft_engine_init_qp(struct rnicpi_soft_qp *qp)
{
	qp->urgent_job.run = run_urgent_job;
	qp->bulk_job.run = run_bulk_job;
}

/**
 * rnicpi_soft_halt_qp() - stop all work for a QP
 * @qp: the QP
 *
 * On return no engine owns it or will, and no packet borrows its memory. The
 * transport must drop what arrives for a QP that is halted.
 */
void rnicpi_soft_halt_qp(struct rnicpi_soft_qp *qp)
{
	spin_lock_bh(&qp->lock);
	qp->halted = true;
	spin_unlock_bh(&qp->lock);
	wait_var_event(&qp->owned, !READ_ONCE(qp->owned));
	/* The last owner may not have left the lock yet. */
	spin_lock_bh(&qp->lock);
	spin_unlock_bh(&qp->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_halt_qp);
