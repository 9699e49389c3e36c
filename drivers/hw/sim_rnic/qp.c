// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A QP's life and its turn. Of iWARP's states, Idle is RESET to RTR, Closing is
 * SQD, and Terminate passes within one turn on the way to ERR.
 */
#include <net/sock.h>

#include "rnic.h"

/* RDMAP has no SEND with immediate data, and no ATOMIC WRITE. */
#define OPCODES                                                                 \
	(BIT(RNICPI_WR_SEND) | BIT(RNICPI_WR_SEND_INV) | BIT(RNICPI_WR_WRITE) | \
	 BIT(RNICPI_WR_WRITE_IMM) | RNIC_WRS_RD_ATOMIC | RNICPI_WRS_LOCAL)

/* The connection's work takes over, sends what is left, and closes. */
static void detach_conn(struct rnic_qp *qp)
{
	struct rnic_conn *conn = qp->conn;

	qp->conn = NULL;
	if (conn)
		rnic_conn_set_qp(conn, NULL);
}

static bool use_socket(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct sock *sk = qp->conn->socket.sock->sk;
	bool more = true;

	bh_lock_sock(sk);
	/* A process holds the socket only rarely and briefly, as for "ss --kill". */
	if (likely(!sock_owned_by_user(sk))) {
		more = rnic_read_stream(engine, qp);
		/* After an error, the reader ends the QP once it has read all. */
		if (likely(rnic_qp_works(qp) && !sk->sk_err))
			more |= rnic_transmit(engine, qp);
	}
	bh_unlock_sock(sk);
	return more;
}

static bool qp_run(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *soft)
{
	struct rnic_qp *qp = rnic_qp(&soft->base);
	bool more = true;

	if (unlikely(soft->base.state == RNICPI_QPS_SQD)) {
		rnicpi_soft_explain(soft, "its owner closed the connection");
		rnicpi_soft_fail(engine, soft, RNICPI_QPS_ERR);
		detach_conn(qp);
	}
	if (unlikely(!qp->conn))
		return false;
	if (likely(rnic_qp_works(qp) && rnicpi_soft_may_work(engine, soft)))
		more = use_socket(engine, qp);
	if (likely(rnic_qp_works(qp)))
		return more;

	/* It has failed for a queue of its own, so the peer has not been told. */
	if (!qp->conn->reason[0]) {
		rnic_stage_terminate(qp->conn, TERM_LOCAL, NULL);
		qp->conn->error = -ECONNABORTED;
		strscpy(qp->conn->reason, soft->reason, sizeof(qp->conn->reason));
	}
	detach_conn(qp);
	return false;
}

static int qp_modify(struct rnicpi_soft_qp *soft, const struct rnicpi_qp_attr *attr, u32 mask)
{
	struct rnic_qp *qp = rnic_qp(&soft->base);

	if (attr->state == RNICPI_QPS_RTS && !rnic_qp_works(qp) && !READ_ONCE(qp->admitted))
		return rnicpi_refuse(soft->base.object.context, -EINVAL,
				     "only a connection takes an iWARP QP to RTS");
	if (attr->state == RNICPI_QPS_RESET || attr->state == RNICPI_QPS_ERR)
		detach_conn(qp);
	return 0;
}

static const char *stall(struct rnic_qp *qp)
{
	struct rnicpi_soft_sq *sq = &qp->soft.sq;

	if (qp->rx.waiting)
		return "a message waits for a receive to be posted";
	if (qp->tx.silent && READ_ONCE(sq->ring.shared->tail) != sq->done)
		return "requests wait, because on iWARP the side that connected sends first";
	if (qp->conn->out_start != qp->conn->out_end)
		return "waiting for room in TCP";
	if (qp->tx.sending == sq->done && qp->tx.sending != sq->fetched)
		return rnic_send_blocker(qp, rnicpi_soft_send_at(&qp->soft, sq->done));
	return NULL;
}

static void qp_query(struct rnicpi_soft_qp *soft, struct rnicpi_qp_info *info)
{
	struct rnic_qp *qp = rnic_qp(&soft->base);

	if (qp->conn && soft->base.state == RNICPI_QPS_RTS)
		strscpy(info->why, stall(qp) ?: "", sizeof(info->why));
}

static struct lock_class_key rnic_qp_lock_class;

static const struct rnicpi_soft_transport rnic_transport = {
	.run = qp_run,
	.modify = qp_modify,
	.query = qp_query,
	.lock_class = &rnic_qp_lock_class,
};

static bool needs_turn(const struct rnic_qp *qp)
{
	return qp->tx.resource_count || qp->tx.sending != qp->soft.sq.tail;
}

static bool try_to_read(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			const struct rnic_conn *conn)
{
	bool can;

	if (!spin_trylock(&qp->soft.lock))
		return false;
	can = qp->conn == conn && rnic_qp_works(qp) && !qp->soft.halted && !qp->tx.silent;
	if (can && (rnic_read_stream(engine, qp) || needs_turn(qp)))
		rnicpi_soft_wake(engine, &qp->soft);
	if (!list_empty(&engine->ready)) {
		list_splice_tail_init(&engine->ready, &qp->woken);
		tasklet_hi_schedule(&qp->tasklet);
	}
	spin_unlock(&qp->soft.lock);
	return can;
}

/*
 * Read from within TCP's delivery, which saves a short message a trip through the
 * tasklet. The socket is locked already, so the QP's lock can only be tried, and
 * any turn is left to the tasklet. Returns whether it could.
 */
bool rnic_qp_read_at_once(struct rnic_conn *conn)
{
	struct rnicpi_soft_engine engine;
	struct rnic_qp *qp;
	bool can;

	rnicpi_soft_engine_start(&engine);
	qp = READ_ONCE(conn->qp);
	can = qp && try_to_read(&engine, qp, conn);
	rnicpi_soft_engine_finish(&engine);
	return can;
}

static void socket_woke(struct tasklet_struct *tasklet)
{
	struct rnic_qp *qp = from_tasklet(qp, tasklet, tasklet);
	struct rnicpi_soft_engine engine;

	rnicpi_soft_engine_start(&engine);
	engine.budget = 8 * RNICPI_SOFT_SLICE;
	spin_lock(&qp->soft.lock);
	list_splice_tail_init(&qp->woken, &engine.ready);
	rnicpi_soft_wake(&engine, &qp->soft);
	spin_unlock(&qp->soft.lock);
	rnicpi_soft_engine_finish(&engine);
}

static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	rnicpi_soft_schedule(&container_of(timer, struct rnic_qp, timer)->soft);
	return HRTIMER_NORESTART;
}

/* Under the QP's lock. Returns false if its timer was due by then already. */
bool rnic_qp_wake_within(struct rnic_qp *qp, u64 ns)
{
	ktime_t when = ktime_add_ns(ktime_get(), ns);

	if (hrtimer_is_queued(&qp->timer) && !ktime_after(hrtimer_get_expires(&qp->timer), when))
		return false;
	hrtimer_start(&qp->timer, when, HRTIMER_MODE_ABS);
	return true;
}

int rnic_create_qp(struct rnicpi_qp *base)
{
	struct rnic_qp *qp = rnic_qp(base);

	base->opcodes = OPCODES;
	INIT_LIST_HEAD(&qp->woken);
	tasklet_setup(&qp->tasklet, socket_woke);
	hrtimer_setup(&qp->timer, timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	return rnicpi_soft_init_qp(&qp->soft, &rnic_transport);
}

void rnic_destroy_qp(struct rnicpi_qp *base)
{
	struct rnic_qp *qp = rnic_qp(base);

	rnicpi_soft_catch_up(&qp->soft);
	rnicpi_soft_halt_qp(&qp->soft);
	spin_lock_bh(&qp->soft.lock);
	detach_conn(qp);
	spin_unlock_bh(&qp->soft.lock);
	tasklet_kill(&qp->tasklet);
	hrtimer_cancel(&qp->timer);
	rnicpi_soft_cleanup_qp(&qp->soft);
}

/* Takes the ID's QP to RTS, on the agreed parameters. It stays quiet until rnic_qp_take(). */
int rnic_qp_prepare(struct rnic_conn *conn)
{
	const struct rnicpi_qp_attr attr = {
		.state = RNICPI_QPS_RTS,
		.max_rd_atomic = conn->params.max_rd_atomic,
		.max_dest_rd_atomic = conn->params.max_dest_rd_atomic,
	};
	struct rnic_qp *qp = rnic_qp(conn->end->qp);
	int err;

	rnic_socket_persist(conn->socket.sock, qp->soft.base.persistent);
	WRITE_ONCE(qp->admitted, true);
	err = rnicpi_cm_modify_qp(conn->end, &attr,
				  RNICPI_QP_STATE | RNICPI_QP_MAX_RD_ATOMIC |
				  RNICPI_QP_MAX_DEST_RD_ATOMIC);
	WRITE_ONCE(qp->admitted, false);
	return err;
}

/* If the QP's owner has stopped it meanwhile, the connection's work finds that it has none. */
void rnic_qp_take(struct rnic_conn *conn, bool initiates)
{
	struct rnic_qp *qp = rnic_qp(conn->end->qp);
	struct rnicpi_soft_engine engine;

	rnicpi_soft_engine_start(&engine);
	spin_lock(&qp->soft.lock);
	if (rnic_qp_works(qp) && !qp->soft.halted) {
		qp->tx = (struct rnic_sender){
			.sending = qp->soft.sq.done,
			.written = qp->soft.sq.done,
		};
		qp->rx = (struct rnic_receiver){};
		qp->conn = conn;
		rnic_start_stream(qp, initiates);
		rnic_conn_set_qp(conn, qp);
		rnicpi_soft_wake(&engine, &qp->soft);
	}
	spin_unlock(&qp->soft.lock);
	rnicpi_soft_engine_finish(&engine);
}
