// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A connection's life, and the work that sees it through each stage but the stream.
 * Only that work frees it.
 */
#include <linux/vmalloc.h>
#include <net/tcp.h>
#include <rnicpi/account.h>

#include "rnic.h"

#define OUT_ROOM	(RNIC_OUT_SIZE + RNIC_TERMINATE_ROOM)
#define BUFFERS_SIZE	(OUT_ROOM + MPA_MAX_FRAME)

static void kick(struct rnic_conn *conn)
{
	mod_delayed_work(rnic_queue, &conn->work, 0);
}

static int socket_woke(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	struct rnic_conn *conn = container_of(wait, struct rnic_conn, socket.wait);

	if (likely(conn->qp))
		tasklet_hi_schedule(&conn->qp->tasklet);
	else
		kick(conn);
	return 0;
}

static void data_ready(struct sock *sk)
{
	struct rnic_conn *conn = sk->sk_user_data;

	if (sock_owned_by_user_nocheck(sk) || !rnic_qp_read_at_once(conn))
		conn->tcp_data_ready(sk);
}

/* TCP calls back only under the socket's lock. */
static void set_data_ready(struct rnic_conn *conn, void (*callback)(struct sock *sk), void *data)
{
	struct sock *sk = conn->socket.sock->sk;

	lock_sock(sk);
	sk->sk_user_data = data;
	sk->sk_data_ready = callback;
	release_sock(sk);
}

/* Under the QP's lock. Without a QP, the connection may be freed as soon as this returns. */
void rnic_conn_set_qp(struct rnic_conn *conn, struct rnic_qp *qp)
{
	struct wait_queue_head *queue = &conn->socket.sock->wq.wait;

	spin_lock_irq(&queue->lock);
	WRITE_ONCE(conn->qp, qp);
	if (!qp)
		kick(conn);
	spin_unlock_irq(&queue->lock);
}

static bool has_qp(struct rnic_conn *conn)
{
	struct wait_queue_head *queue = &conn->socket.sock->wq.wait;
	bool has;

	spin_lock_irq(&queue->lock);
	has = conn->qp;
	spin_unlock_irq(&queue->lock);
	return has;
}

void rnic_conn_enter(struct rnic_conn *conn, enum rnic_conn_state state, u32 timeout_ms)
{
	conn->state = state;
	conn->deadline = jiffies + msecs_to_jiffies(timeout_ms) + 1;
	kick(conn);
}

static void pending_remove(struct rnic_conn *conn)
{
	if (!conn->pending)
		return;
	conn->pending->count--;
	conn->pending = NULL;
	list_del(&conn->pending_node);
}

/* Evict a connection of the same user, so that one user cannot make another lose data. */
static struct rnic_conn *oldest_like(const struct rnic_conn *conn, struct rnic_pending *pending)
{
	struct rnic_conn *other;

	list_for_each_entry(other, &pending->conns, pending_node)
		if (other->payer == conn->payer)
			return other;
	return list_first_entry(&pending->conns, struct rnic_conn, pending_node);
}

/* The oldest gives way, so that silent peers can neither keep others out nor fill the memory. */
static void pending_add(struct rnic_conn *conn, struct rnic_pending *pending)
{
	if (conn->pending == pending)
		return;
	pending_remove(conn);
	if (pending->count == pending->limit) {
		if (pending == &conn->device->half_open)
			rnic_count(conn->device, RNIC_HALF_OPEN_DROPS, 1);
		rnic_conn_close(oldest_like(conn, pending), false);
	}
	list_add_tail(&conn->pending_node, &pending->conns);
	pending->count++;
	conn->pending = pending;
}

/* From here on, the listener's backlog bounds how many there are. */
void rnic_conn_adopt(struct rnic_conn *conn, struct rnicpi_cm_end *end)
{
	pending_remove(conn);
	conn->end = end;
	end->transport = conn;
}

/* The QP's owner pays until the connection is freed, which may be long after the QP. */
int rnic_conn_make_buffers(struct rnic_conn *conn, struct rnicpi_qp *qp)
{
	struct rnicpi_account *payer;

	if (conn->out)
		return 0;
	payer = rnicpi_charge_owner(qp->object.context, BUFFERS_SIZE);
	if (IS_ERR(payer))
		return PTR_ERR(payer);
	conn->out = __vmalloc(BUFFERS_SIZE, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!conn->out) {
		rnicpi_uncharge_owner(payer, BUFFERS_SIZE);
		return -ENOMEM;
	}
	conn->payer = payer;
	conn->in = conn->out + OUT_ROOM;
	return 0;
}

/* Parts from the ID. If it is done @gently, all that was sent still reaches the peer. */
void rnic_conn_close(struct rnic_conn *conn, bool gently)
{
	if (conn->end)
		conn->end->transport = NULL;
	conn->end = NULL;
	rnic_socket_persist(conn->socket.sock, false);
	if (!gently)
		pending_remove(conn);
	rnic_conn_enter(conn, gently ? CONN_CLOSING : CONN_DEAD, RNIC_CLOSE_MS);
}

void rnic_conn_fail(struct rnic_conn *conn, int err, const char *reason)
{
	struct rnicpi_cm_end *end = conn->end;

	rnic_conn_close(conn, conn->state == CONN_STREAMING || conn->out_end);
	if (end)
		rnicpi_cm_report_end(end, err, "%s", reason);
}

/* Returns 0 once all is sent, and a FIN after it. */
static int finish_sending(struct rnic_conn *conn)
{
	struct msghdr message = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct socket *sock = conn->socket.sock;

	while (conn->out_start != conn->out_end) {
		struct kvec piece = { conn->out + conn->out_start,
				      conn->out_end - conn->out_start };
		int sent = kernel_sendmsg(sock, &message, &piece, 1, piece.iov_len);

		if (sent < 0)
			return sent;
		conn->out_start += sent;
	}
	if (conn->shut_down)
		return 0;
	kernel_sock_shutdown(sock, SHUT_WR);
	conn->shut_down = true;
	vfree(conn->out);
	conn->out = NULL;
	return 0;
}

/* Closing with data unread would reset the stream, and the peer could lose our last frames. */
static bool is_closed(struct rnic_conn *conn)
{
	struct msghdr message = {};
	int err = finish_sending(conn), read;

	if (err && err != -EAGAIN)
		return true;
	iov_iter_discard(&message.msg_iter, ITER_DEST, SZ_16M);
	read = sock_recvmsg(conn->socket.sock, &message, MSG_DONTWAIT | MSG_TRUNC);
	if (read > 0)
		kick(conn);
	return read <= 0 && read != -EAGAIN && (read || !err);
}

/*
 * Requests have succeeded that only TCP holds. It would give up a closed socket
 * within minutes, and reset it at the peer's next word, so this one stays open
 * until they have arrived. Returns whether there is still something to wait for.
 */
static bool linger(struct rnic_conn *conn)
{
	struct rnic_device *device = conn->device;

	if (is_closed(conn) || device->closing)
		return false;
	if (conn->streamed && !(conn->shut_down && rnic_socket_has_delivered(&conn->socket))) {
		conn->deadline = jiffies + msecs_to_jiffies(RNIC_CLOSE_MS);
		pending_add(conn, &device->delivering);
		return true;
	}
	if (time_after_eq(jiffies, conn->deadline))
		return false;
	pending_add(conn, &device->half_closed);
	return true;
}

static void conn_free(struct rnic_conn *conn)
{
	struct rnic_device *device = conn->device;

	set_data_ready(conn, conn->tcp_data_ready, NULL);
	rnic_socket_close(&conn->socket);
	cancel_delayed_work(&conn->work);
	pending_remove(conn);
	list_del(&conn->node);
	vfree(conn->out);
	rnicpi_uncharge_owner(conn->payer, BUFFERS_SIZE);
	kfree(conn);
	if (device->closing && list_empty(&device->conns))
		complete(&device->conns_gone);
}

static void time_out(struct rnic_conn *conn)
{
	if (conn->state == CONN_AWAITING_REQUEST)
		rnic_count(conn->device, RNIC_HALF_OPEN_DROPS, 1);
	rnic_conn_fail(conn, -ETIMEDOUT,
		       conn->state == CONN_REQUESTED ? "the request was not answered in time" :
						       "the peer did not answer in time");
}

/* Returns whether the connection is over. */
static bool advance(struct rnic_conn *conn)
{
	unsigned long next;

	if (conn->state < CONN_STREAMING)
		rnic_handshake(conn);
	if (conn->state < CONN_STREAMING && time_after_eq(jiffies, conn->deadline))
		time_out(conn);
	if (has_qp(conn))
		return false;
	if (conn->state == CONN_STREAMING)
		rnic_conn_fail(conn, conn->error,
			       conn->reason[0] ? conn->reason : "it was closed here");
	if (conn->state == CONN_DEAD || (conn->state == CONN_CLOSING && !linger(conn)))
		return true;
	next = conn->state == CONN_PAUSING ? conn->redial_at : conn->deadline;
	/* This leaves alone a kick that came during the run. */
	queue_delayed_work(rnic_queue, &conn->work, max_t(long, next - jiffies, 0));
	return false;
}

static void conn_work(struct work_struct *work)
{
	struct rnic_conn *conn = container_of(to_delayed_work(work), struct rnic_conn, work);

	rnicpi_cm_lock();
	if (advance(conn))
		conn_free(conn);
	rnicpi_cm_unlock();
}

/* Takes the socket over, unless it returns NULL. */
struct rnic_conn *rnic_conn_create(struct rnic_device *device, struct socket *sock,
				   enum rnic_conn_state state, u32 timeout_ms)
{
	struct rnic_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);

	if (!conn)
		return NULL;
	conn->device = device;
	INIT_DELAYED_WORK(&conn->work, conn_work);
	list_add_tail(&conn->node, &device->conns);
	if (state == CONN_AWAITING_REQUEST)
		pending_add(conn, &device->half_open);
	rnic_socket_watch(&conn->socket, sock, socket_woke);
	conn->tcp_data_ready = sock->sk->sk_data_ready;
	set_data_ready(conn, data_ready, conn);
	rnic_conn_enter(conn, state, timeout_ms);
	return conn;
}

/* For a device that has no IDs, QPs or listeners left. This takes the mutex itself. */
void rnic_conns_end(struct rnic_device *device)
{
	struct rnic_conn *conn;
	bool any;

	rnicpi_cm_lock();
	device->closing = true;
	any = !list_empty(&device->conns);
	list_for_each_entry(conn, &device->conns, node)
		rnic_conn_close(conn, conn->state == CONN_CLOSING);
	rnicpi_cm_unlock();
	if (any)
		wait_for_completion(&device->conns_gone);
}
