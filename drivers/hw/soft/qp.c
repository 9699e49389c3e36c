// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What all software QPs have in common: their life, their state, and failing.
 */
#include <linux/slab.h>

#include "internal.h"

#define WAKE_BATCH 1024

static atomic64_t last_qp_id;

static void qp_free_queues(struct rnicpi_soft_qp *qp)
{
	soft_sq_cleanup(qp);
	soft_ring_free(qp->base.object.context, &qp->rq.ring);
	kfree(qp->recv);
}

static int qp_make_queues(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_context *context = qp->base.object.context;
	struct rnicpi_qp_cap *cap = &qp->base.cap;
	struct rnicpi_srq *srq = qp->base.srq;
	int err;

	err = soft_sq_init(qp);
	if (!err && !srq)
		err = soft_rq_init(context, &qp->rq, qp->base.source, &cap->max_recv_wr,
				   &cap->max_recv_sge);
	if (err)
		return err;
	qp->base.rq = qp->rq.ring.desc;
	qp->recv = kmalloc(struct_size(qp->recv, sge, srq ? srq->max_sge : cap->max_recv_sge),
			   GFP_KERNEL_ACCOUNT);
	return qp->recv ? 0 : rnicpi_refuse(context, -ENOMEM, "no memory for the receive queue");
}

static void qp_set_state(struct rnicpi_soft_qp *qp, enum rnicpi_qp_state state)
{
	trace_rnicpi_qp_state(&qp->base, state);
	WRITE_ONCE(qp->base.state, state);
	WRITE_ONCE(qp->sq.ring.shared->state, state);
	if (!qp->base.srq)
		WRITE_ONCE(qp->rq.ring.shared->state, state);
	smp_mb(); /* (D) */
}

static void qp_purge_completions(struct rnicpi_soft_qp *qp)
{
	soft_cq_purge(qp->base.send_cq, qp);
	if (qp->base.recv_cq != qp->base.send_cq)
		soft_cq_purge(qp->base.recv_cq, qp);
}

/* For a QP in SQE or ERR. Returns whether the budget ran out first. */
bool soft_qp_flush(struct rnicpi_soft_qp *qp, long *budget)
{
	return soft_sq_flush(qp, budget) ||
	       (qp->base.state == RNICPI_QPS_ERR && !qp->recv_held && soft_rq_flush(qp, budget));
}

/* One QP's queues are short enough for one hold of its lock. */
static void qp_flush_whole(struct rnicpi_soft_qp *qp)
{
	long budget = LONG_MAX;

	soft_qp_flush(qp, &budget);
}

static void qp_release(struct rnicpi_soft_qp *qp)
{
	rnicpi_table_remove(&soft_context(qp->base.object.context)->qps, &qp->doorbell);
	rnicpi_soft_stop_job(&qp->urgent_job);
	rnicpi_soft_stop_job(&qp->bulk_job);

	spin_lock_bh(&qp->lock);
	/* The flush that a removal begins gets no further turn. */
	if (qp->base.state == RNICPI_QPS_ERR)
		qp_flush_whole(qp);
	/* A program that outlives its device then kicks, and so learns of it. */
	qp_set_state(qp, RNICPI_QPS_ERR);
	soft_late_cancel(qp);
	spin_unlock_bh(&qp->lock);
	qp_purge_completions(qp);
	qp_free_queues(qp);
}

/**
 * rnicpi_soft_init_qp() - give a QP its queues, its doorbell and its number
 * @qp: the QP; its transport must be ready for a turn in RESET
 * @transport: the provider's part
 *
 * A provider that numbers its QPs itself sets qpn, before or after this.
 *
 * Return: 0 or -ENOMEM.
 */
int rnicpi_soft_init_qp(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_transport *transport)
{
	struct rnicpi_soft_context *context = soft_context(qp->base.object.context);
	struct rnicpi_soft_device *device = soft_device(context->base.device);
	int err;

	spin_lock_init(&qp->lock);
	if (transport->lock_class)
		lockdep_set_class(&qp->lock, transport->lock_class);
	qp->transport = transport;
	qp->keys = &device->keys;
	qp->id = atomic64_inc_return(&last_qp_id);
	soft_engine_init_qp(qp);

	err = qp_make_queues(qp);
	if (!err && rnicpi_table_add(&context->qps, &qp->doorbell))
		err = rnicpi_refuse(&context->base, -ENOMEM, "no memory for a doorbell");
	if (err) {
		qp_free_queues(qp);
		return err;
	}
	qp->base.doorbell = qp->doorbell.number;

	if (rnicpi_table_add(&device->qps, &qp->number)) {
		/* A doorbell may have given it a turn already. */
		rnicpi_soft_halt_qp(qp);
		qp_release(qp);
		return rnicpi_refuse(&context->base, -ENOMEM, "no memory for a QP number");
	}
	qp->base.qpn = qp->base.qpn ?: qp->number.number;
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_init_qp);

/**
 * rnicpi_soft_cleanup_qp() - undo rnicpi_soft_init_qp()
 * @qp: a halted QP, whose timers have been stopped
 */
void rnicpi_soft_cleanup_qp(struct rnicpi_soft_qp *qp)
{
	rnicpi_table_remove(&soft_device(qp->base.object.context->device)->qps, &qp->number);
	qp_release(qp);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_cleanup_qp);

/**
 * rnicpi_soft_explain() - record why a QP fails, or is about to
 * @qp: the QP
 * @format: the words
 * @...: their arguments
 */
void rnicpi_soft_explain(struct rnicpi_soft_qp *qp, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(qp->reason, sizeof(qp->reason), format, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_explain);

/**
 * rnicpi_soft_fail() - put a QP into an error state
 * @engine: the engine
 * @qp: the QP
 * @state: RNICPI_QPS_SQE or RNICPI_QPS_ERR
 *
 * The caller completes the culprit before it drops the lock. The rest is
 * flushed on the QP's next turn, when no packet borrows its memory.
 */
void rnicpi_soft_fail(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
		      enum rnicpi_qp_state state)
{
	rnicpi_soft_land(qp);
	qp_set_state(qp, state);
	rnicpi_soft_wake(engine, qp);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_fail);

/**
 * rnicpi_soft_qp_fatal() - fail a QP for a cause that no completion can report
 * @engine: the engine
 * @qp: the QP
 * @reason: the cause
 */
void rnicpi_soft_qp_fatal(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
			  const char *reason)
{
	rnicpi_soft_explain(qp, "%s", reason);
	rnicpi_soft_fail(engine, qp, RNICPI_QPS_ERR);
	rnicpi_raise_qp_event(&qp->base, RNICPI_EVENT_QP_FATAL);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_qp_fatal);

static bool qp_uses(const struct rnicpi_qp *qp, const struct rnicpi_object *queue)
{
	return &qp->send_cq->object == queue || &qp->recv_cq->object == queue ||
	       (qp->srq && &qp->srq->object == queue);
}

/* A queue fails once, so this never runs on two CPUs at a time. Each QP then fails itself. */
static void wake_queue_users(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job)
{
	struct rnicpi_soft_failure_job *failure = container_of(job, typeof(*failure), job);
	struct rnicpi_soft_context *context = soft_context(failure->queue->context);

	do {
		struct rnicpi_soft_qp *qp = soft_qp_find(context, failure->next_doorbell);

		if (qp && qp_uses(&qp->base, failure->queue))
			soft_wake_unlocked(engine, qp);
	} while (++failure->next_doorbell % WAKE_BATCH);
	if (failure->next_doorbell < RNICPI_DOORBELLS)
		rnicpi_soft_queue_job(job);
}

void soft_failure_job_init(struct rnicpi_soft_failure_job *failure, struct rnicpi_object *queue)
{
	failure->job.run = wake_queue_users;
	failure->queue = queue;
}

static void qp_reset(struct rnicpi_soft_qp *qp)
{
	soft_late_cancel(qp);
	soft_sq_reset(qp);
	qp->straggler.length = 0;
	if (!qp->base.srq)
		soft_rq_reset(&qp->rq);
	qp->recv_taken = false;
	qp->recv_held = false;
	qp->last_wqe_raised = false;
	qp->halted = false;
}

static int qp_modify_locked(struct rnicpi_soft_qp *qp, enum rnicpi_qp_state from,
			    const struct rnicpi_qp_attr *attr, u32 mask)
{
	int err;

	if (qp->base.state != from && attr->state != RNICPI_QPS_RESET)
		return -EAGAIN;
	rnicpi_soft_land(qp);
	/* What was posted in SQE must not be sent, even if its flush has had no turn yet. */
	if (from == RNICPI_QPS_SQE && attr->state == RNICPI_QPS_RTS)
		qp_flush_whole(qp);
	err = qp->transport->modify ? qp->transport->modify(qp, attr, mask) : 0;
	if (err)
		return err;

	if (attr->state == RNICPI_QPS_ERR && from < RNICPI_QPS_SQE)
		rnicpi_soft_explain(qp, "its owner moved it to ERR");
	qp->base.attr = *attr;
	qp_set_state(qp, attr->state);
	if (attr->state == RNICPI_QPS_RESET)
		qp_reset(qp);
	return 0;
}

int rnicpi_soft_modify_qp(struct rnicpi_qp *base, enum rnicpi_qp_state from,
			  const struct rnicpi_qp_attr *attr, u32 mask)
{
	struct rnicpi_soft_qp *qp = rnicpi_soft_qp(base);
	struct rnicpi_soft_engine engine;
	int err;

	if (from == RNICPI_QPS_RTS)
		rnicpi_soft_catch_up(qp);
	if (attr->state == RNICPI_QPS_ERR && qp->transport->await_acks)
		qp->transport->await_acks(qp);
	if (attr->state == RNICPI_QPS_RESET) {
		rnicpi_soft_halt_qp(qp);
		qp_purge_completions(qp);
	}

	rnicpi_soft_engine_start(&engine);
	spin_lock(&qp->lock);
	err = qp_modify_locked(qp, from, attr, mask);
	if (!err)
		rnicpi_soft_wake(&engine, qp);
	spin_unlock(&qp->lock);
	rnicpi_soft_engine_finish(&engine);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_modify_qp);

void rnicpi_soft_query_qp(struct rnicpi_qp *base, struct rnicpi_qp_info *info)
{
	struct rnicpi_soft_qp *qp = rnicpi_soft_qp(base);
	int waiting;

	spin_lock_bh(&qp->lock);
	info->attr.state = base->state;
	info->sends_posted = min(READ_ONCE(qp->sq.ring.shared->tail) - qp->sq.done,
				 base->cap.max_send_wr);
	waiting = base->srq ? soft_srq_waiting(soft_srq(base->srq)) : soft_rq_waiting(&qp->rq);
	info->recvs_posted = max(waiting, 0) + qp->recv_taken;
	if (base->state >= RNICPI_QPS_SQE)
		strscpy(info->why, qp->reason, sizeof(info->why));
	if (qp->transport->query)
		qp->transport->query(qp, info);
	spin_unlock_bh(&qp->lock);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_query_qp);
