// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A connection's life, its lock, and waiting for it.
 */
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/sched/stat.h>

#include "conn.h"

#define MAX_SPINS_FAILED 7

static void conn_free(struct kref *kref)
{
	struct sdp_conn *conn = container_of(kref, struct sdp_conn, kref);

	sdp_list_remove(&conn->entry);
	sdp_owner_put(&conn->entry.owner);
	sdp_buffers_free(&conn->rx.posted);
	sdp_buffers_free(&conn->rx.filled);
	sdp_buffers_free(&conn->tx.waiting);
	sdp_buffers_free(&conn->tx.posted);
	sdp_buffers_free(&conn->tx.spares);
	sdp_buffers_free(&conn->tx.reserve);
	kfree(conn);
}

static void tear_down(struct work_struct *work)
{
	struct sdp_conn *conn = container_of(work, struct sdp_conn, teardown);

	/* This sends the DREQ, and waits for the handler that may be opening the queues. */
	if (conn->id)
		rnicpi_cm_destroy(conn->id);
	timer_delete_sync(&conn->flush_timer);
	timer_delete_sync(&conn->timer.tick);
	sdp_clones_free(conn);
	sdp_close_queues(conn);
	kref_put(&conn->kref, conn_free);
}

/* Undoes a count in sdp_conn.users. */
void sdp_conn_leave(struct sdp_conn *conn)
{
	if (refcount_dec_and_test(&conn->users))
		queue_work(sdp_teardown_queue, &conn->teardown);
}

static void tell_socket(struct sock *sk, u32 events)
{
	if (events & SDP_NEWS_URGENT)
		sk_send_sigurg(sk);
	if (events & SDP_NEWS_STATE) {
		sk->sk_state_change(sk);
		sk_wake_async(sk, SOCK_WAKE_WAITD, POLL_IN);
	} else if (events & SDP_NEWS_READABLE) {
		sk->sk_data_ready(sk);
	}
	if (events & SDP_NEWS_WRITABLE) {
		sk_set_bit(SOCKWQ_ASYNC_NOSPACE, sk);
		sk->sk_write_space(sk);
	}
}

static void notify_socket(struct sdp_conn *conn)
{
	if (conn->sk)
		tell_socket(conn->sk, conn->events);
	if (conn->dialer && conn->events & SDP_NEWS_STATE)
		mod_delayed_work(sdp_queue, conn->dialer, 0);
	conn->events = 0;
	WRITE_ONCE(conn->changes, conn->changes + 1);
	if (wq_has_sleeper(&conn->waiters))
		__wake_up_sync(&conn->waiters, TASK_NORMAL);
}

/* Sends what can now be sent, and wakes whoever it concerns. */
void sdp_unlock(struct sdp_conn *conn)
	__releases(&conn->lock)
{
	bool kick;

	if (conn->established)
		sdp_transmit(conn);
	if (conn->events)
		notify_socket(conn);
	kick = conn->needs_kick && !conn->ended;
	conn->needs_kick = false;
	if (kick)
		refcount_inc(&conn->users);
	spin_unlock_bh(&conn->lock);
	if (kick) {
		rnicpi_kick(conn->qp);
		sdp_conn_leave(conn);
	}
}

/* Sleeping and waking take longer than a quick peer's answer does. */
static bool spin(struct sdp_conn *conn, u32 seen)
{
	u64 deadline = local_clock() + (u64)READ_ONCE(sdp_busy_poll_us) * NSEC_PER_USEC;

	while (READ_ONCE(conn->changes) == seen) {
		if (need_resched() || !single_task_running() || local_clock() >= deadline)
			return false;
		cpu_relax();
	}
	return true;
}

static long sleep(struct sdp_conn *conn, u32 seen, long timeout, int state)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(&conn->waiters, &wait, state);
	if (READ_ONCE(conn->changes) == seen)
		timeout = schedule_timeout(timeout);
	finish_wait(&conn->waiters, &wait);
	return timeout;
}

/*
 * Waits for news without the lock, and without the mutex @yield if there is one.
 * Returns 0, -EAGAIN if there is no time left, or the errno for a signal.
 */
int sdp_wait(struct sdp_conn *conn, long *timeout, int state, struct mutex *yield)
	__must_hold(&conn->lock)
{
	bool spins = !conn->spins_to_skip, answered;
	u32 seen = conn->changes;

	if (!*timeout)
		return -EAGAIN;
	if (signal_pending_state(state, current))
		return sock_intr_errno(*timeout);
	sdp_unlock(conn);
	if (yield)
		mutex_unlock(yield);
	answered = spins && num_online_cpus() > 1 && spin(conn, seen);
	if (!answered)
		*timeout = sleep(conn, seen, *timeout, state);
	if (yield)
		mutex_lock(yield);
	sdp_lock(conn);

	/* Each spin in vain doubles the number of waits that go without one. */
	if (answered) {
		conn->spins_failed = 0;
	} else if (spins) {
		conn->spins_to_skip = BIT(conn->spins_failed) - 1;
		conn->spins_failed = min(conn->spins_failed + 1, MAX_SPINS_FAILED);
	} else if (conn->spins_to_skip) {
		conn->spins_to_skip--;
	}
	return 0;
}

static void report_error(struct sdp_conn *conn)
{
	if (conn->sk && conn->error) {
		WRITE_ONCE(conn->sk->sk_err, conn->error);
		sk_error_report(conn->sk);
	}
}

/* @error is a positive errno, or 0 for an orderly end. The first end counts. */
void sdp_conn_end(struct sdp_conn *conn, int error, const char *reason)
{
	if (conn->ended)
		return;
	/* With both streams whole, only the acknowledgment of our DisConn is missing. */
	if (error == ECONNRESET && conn->rx.finished)
		error = conn->tx.state >= SDP_TX_DISCONN_SENT ? 0 : EPIPE;
	if (error)
		strscpy(conn->info.why, reason, sizeof(conn->info.why));
	conn->error = error;
	conn->ended = true;
	conn->rx.src_avail_left = 0;
	conn->events |= SDP_NEWS_STATE;
	report_error(conn);
	sdp_conn_leave(conn);
}

/* A peer that sent DisConn, and timed out waiting for ours, has lost no data. */
void sdp_conn_peer_left(struct sdp_conn *conn)
{
	bool harmless = conn->rx.finished && !sdp_unsent_bytes(conn) &&
			!conn->tx.wrote_after_disconn;

	sdp_conn_end(conn, harmless ? 0 : ECONNRESET, "the peer reset the connection");
}

void sdp_conn_abort(struct sdp_conn *conn, int error, const char *reason)
{
	sdp_lock(conn);
	/* Poll first, since the peer counts all that has arrived as delivered. */
	sdp_poll_queues(conn);
	sdp_conn_end(conn, error, reason);
	sdp_unlock(conn);
}

void sdp_conn_flush_in(struct sdp_conn *conn, unsigned int ms)
{
	if (!conn->ended)
		timer_reduce(&conn->flush_timer, jiffies + msecs_to_jiffies(ms));
}

static void flush_timer_expired(struct timer_list *timer)
{
	struct sdp_conn *conn = container_of(timer, struct sdp_conn, flush_timer);

	sdp_lock(conn);
	conn->rx.credit_delayed = false;
	conn->tx.due = conn->tx.unsent;
	sdp_unlock(conn);
}

/* Both QPs are ready. */
void sdp_conn_start(struct sdp_conn *conn)
{
	conn->established = true;
	conn->events |= SDP_NEWS_STATE;
	conn->timer.heard_at = jiffies;
	sdp_note_progress(conn);
	sdp_poll_queues(conn);
}

static enum rnicpi_sdp_state state_of(const struct sdp_conn *conn)
{
	if (conn->ended)
		return RNICPI_SDP_CLOSED;
	if (!conn->established)
		return RNICPI_SDP_CONNECTING;
	if (conn->tx.state == SDP_TX_OPEN)
		return conn->rx.finished ? RNICPI_SDP_RECEIVE_CLOSED : RNICPI_SDP_ESTABLISHED;
	return conn->rx.finished ? RNICPI_SDP_CLOSING : RNICPI_SDP_SEND_CLOSED;
}

static u32 count_buffers(const struct list_head *list)
{
	const struct list_head *node;
	u32 count = 0;

	list_for_each(node, list)
		count++;
	return count;
}

static void describe(struct sdp_entry *entry, struct rnicpi_sdp_info *info)
{
	struct sdp_conn *conn = container_of(entry, struct sdp_conn, entry);

	sdp_lock(conn);
	*info = conn->info;
	info->state = state_of(conn);
	info->unsent = sdp_unsent_bytes(conn);
	info->unread = conn->rx.unread;
	info->credits = sdp_credits(conn);
	info->memory = SDP_BUFFER_SIZE * (conn->rx.buffers + count_buffers(&conn->tx.waiting) +
					  count_buffers(&conn->tx.posted) +
					  count_buffers(&conn->tx.spares) +
					  count_buffers(&conn->tx.reserve));
	spin_unlock_bh(&conn->lock);
}

static struct sdp_conn *conn_alloc(const struct sdp_owner *owner, u32 receives)
{
	struct sdp_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);

	if (!conn)
		return NULL;
	spin_lock_init(&conn->lock);
	init_waitqueue_head(&conn->waiters);
	mutex_init(&conn->rx.reader);
	mutex_init(&conn->tx.writer);
	INIT_LIST_HEAD(&conn->rx.posted);
	INIT_LIST_HEAD(&conn->rx.filled);
	INIT_LIST_HEAD(&conn->tx.waiting);
	INIT_LIST_HEAD(&conn->tx.posted);
	INIT_LIST_HEAD(&conn->tx.spares);
	timer_setup(&conn->flush_timer, flush_timer_expired, 0);
	sdp_timer_init(conn);
	sdp_clones_init(conn);
	INIT_WORK(&conn->teardown, tear_down);
	kref_init(&conn->kref);
	sdp_owner_copy(&conn->entry.owner, owner);
	conn->entry.describe = describe;

	/* They wait here until there is a QP. */
	conn->rx.buffers = sdp_buffers_alloc(&conn->rx.posted, receives);
	if (conn->rx.buffers < SDP_MIN_RECEIVES || sdp_list_add(&conn->entry)) {
		conn_free(&conn->kref);
		return NULL;
	}
	kref_get(&conn->kref);
	refcount_set(&conn->users, 2);
	return conn;
}

/*
 * Returns a connection for sdp_conn_call() or sdp_conn_answer(), until the end of
 * which the caller counts as a user; or NULL.
 */
struct sdp_conn *sdp_conn_create(const struct sdp_owner *owner, u32 receives)
{
	struct mem_cgroup *payer;
	struct sdp_conn *conn;

	if (sdp_memory_is_spent())
		return NULL;
	payer = set_active_memcg(owner->memcg);
	conn = conn_alloc(owner, sdp_memory_is_short() ? SDP_MIN_RECEIVES : receives);
	set_active_memcg(payer);
	return conn;
}

void sdp_conn_attach(struct sdp_conn *conn, struct sock *sk)
{
	if (!(sk->sk_userlocks & SOCK_SNDBUF_LOCK))
		WRITE_ONCE(sk->sk_sndbuf, SDP_DEFAULT_SNDBUF);
	if (!(sk->sk_userlocks & SOCK_RCVBUF_LOCK))
		WRITE_ONCE(sk->sk_rcvbuf, SDP_DEFAULT_RCVBUF);
	sdp_lock(conn);
	conn->dialer = NULL;
	conn->sk = sk;
	report_error(conn);
	sdp_take_timeouts(conn);
	sdp_unlock(conn);
}

/* Resets a connection that has no socket, and lets go of it. */
void sdp_conn_discard(struct sdp_conn *conn)
{
	sdp_lock(conn);
	conn->dialer = NULL;
	sdp_conn_end(conn, ECONNABORTED, "its socket was closed");
	sdp_unlock(conn);
	kref_put(&conn->kref, conn_free);
}

static void shut_sending(struct sdp_conn *conn)
{
	if (conn->tx.state == SDP_TX_OPEN)
		conn->tx.state = SDP_TX_SHUT;
	conn->tx.due = conn->tx.unsent;
	sdp_tick_soon(conn);
}

/* As on TCP, a peer that closed in order is still there until this end writes or closes. */
static bool is_gone(const struct sdp_conn *conn)
{
	return conn->ended && (conn->error || conn->tx.state != SDP_TX_OPEN);
}

int sdp_conn_shutdown(struct sdp_conn *conn, int how)
{
	int err;

	sdp_lock(conn);
	err = is_gone(conn) ? -ENOTCONN : 0;
	if (how != SHUT_WR)
		conn->rx.shut = true;
	if (how != SHUT_RD)
		shut_sending(conn);
	conn->events |= SDP_NEWS_STATE;
	sdp_unlock(conn);
	return err;
}

/* Its socket goes. What was written is still delivered, as on TCP. */
void sdp_conn_close(struct sdp_conn *conn)
{
	struct sock *sk = conn->sk;
	bool lingers = sock_flag(sk, SOCK_LINGER);
	long timeout = lingers && !(current->flags & PF_EXITING) ? sk->sk_lingertime : 0;

	sdp_lock(conn);
	sdp_take_timeouts(conn);
	conn->sk = NULL;
	conn->orphaned = true;
	conn->timer.moved_at = jiffies;
	if (conn->rx.unread || conn->rx.src_avail_left || (lingers && !sk->sk_lingertime))
		sdp_conn_end(conn, ECONNABORTED, "its socket was closed abortively");
	shut_sending(conn);
	while (!conn->ended && conn->tx.state != SDP_TX_DONE &&
	       !sdp_wait(conn, &timeout, TASK_INTERRUPTIBLE, NULL))
		;
	sdp_unlock(conn);
	kref_put(&conn->kref, conn_free);
}

bool sdp_conn_is_gone(struct sdp_conn *conn)
{
	bool gone;

	sdp_lock(conn);
	gone = is_gone(conn);
	spin_unlock_bh(&conn->lock);
	return gone;
}

__poll_t sdp_conn_poll(struct sdp_conn *conn)
{
	bool receiving, sending;
	__poll_t mask = 0;

	sdp_lock(conn);
	receiving = !conn->ended && !conn->rx.finished && !conn->rx.shut;
	sending = conn->tx.state == SDP_TX_OPEN && !conn->error;
	if (!receiving)
		mask |= sending ? EPOLLRDHUP : EPOLLRDHUP | EPOLLHUP;
	if (!receiving || sdp_is_readable(conn))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (!sdp_can_write(conn) || sdp_is_writable(conn))
		mask |= EPOLLOUT | EPOLLWRNORM;
	else
		conn->tx.blocked = true;
	if (conn->rx.urgent == SDP_URGENT_PRESENT)
		mask |= EPOLLPRI;
	if (READ_ONCE(conn->sk->sk_err) || !skb_queue_empty_lockless(&conn->sk->sk_error_queue))
		mask |= EPOLLERR;
	spin_unlock_bh(&conn->lock);
	return mask;
}
