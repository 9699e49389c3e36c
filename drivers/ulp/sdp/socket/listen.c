// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Listening and accepting, by SDP and perhaps by the carrier's TCP too.
 */
#include <linux/module.h>

#include "socket.h"

static void describe(struct sdp_entry *entry, struct rnicpi_sdp_info *info)
{
	struct sdp_sock *ssk = container_of(entry, struct sdp_sock, listener.entry);

	*info = (struct rnicpi_sdp_info){
		.local = ssk->port.addr,
		.state = RNICPI_SDP_LISTENING,
		.waiting = READ_ONCE(ssk->listener.waiting),
	};
}

/* As on TCP, there is room for one more than was asked for. */
bool sdp_listener_has_room(struct sdp_listener *listener)
{
	bool room;

	mutex_lock(&listener->tentative_lock);
	room = READ_ONCE(listener->waiting) + listener->tentative_count <=
	       READ_ONCE(listener->backlog);
	mutex_unlock(&listener->tentative_lock);
	return room;
}

static void queue_child(struct sdp_sock *ssk, struct sdp_conn *conn)
{
	struct sdp_listener *listener = &ssk->listener;

	spin_lock(&listener->lock);
	list_add_tail(&conn->accept_node, &listener->children);
	WRITE_ONCE(listener->waiting, listener->waiting + 1);
	spin_unlock(&listener->lock);
	ssk->sk->sk_data_ready(ssk->sk);
}

/*
 * A child is queued at once, so that accept() overlaps the rest of the handshake. But
 * one whose client may yet choose TCP is kept back, or the program could get both.
 */
void sdp_listener_add(struct sdp_sock *ssk, struct sdp_conn *conn)
{
	struct sdp_listener *listener = &ssk->listener;

	if (!conn->tentative) {
		queue_child(ssk, conn);
		return;
	}
	sdp_lock(conn);
	conn->dialer = &listener->review;
	sdp_unlock(conn);
	mutex_lock(&listener->tentative_lock);
	/* A client that has chosen SDP takes data already, so wait as for an ACK. */
	conn->confirm_by = jiffies + sdp_retry_time(conn->entry.owner.net);
	list_add_tail(&conn->accept_node, &listener->tentative);
	listener->tentative_count++;
	mutex_unlock(&listener->tentative_lock);
	mod_delayed_work(sdp_queue, &listener->review, 0);
}

static void review_child(struct sdp_sock *ssk, struct sdp_conn *conn, bool last_chance)
{
	bool confirmed, ended;

	sdp_lock(conn);
	confirmed = conn->rx.mseq;
	ended = conn->ended;
	if (confirmed) {
		conn->tentative = false;
		conn->dialer = NULL;
	}
	sdp_unlock(conn);
	if (!confirmed && !ended && !last_chance)
		return;
	list_del(&conn->accept_node);
	ssk->listener.tentative_count--;
	if (confirmed)
		queue_child(ssk, conn);
	else
		sdp_conn_discard(conn);
}

static void review_children(struct sdp_sock *ssk, bool stopping)
{
	struct sdp_listener *listener = &ssk->listener;
	struct sdp_conn *conn, *next;

	mutex_lock(&listener->tentative_lock);
	list_for_each_entry_safe(conn, next, &listener->tentative, accept_node)
		review_child(ssk, conn, stopping || time_is_before_jiffies(conn->confirm_by));
	if (listener->tentative_count)
		queue_delayed_work(sdp_queue, &listener->review, HZ);
	mutex_unlock(&listener->tentative_lock);
}

static void review(struct work_struct *work)
{
	review_children(container_of(work, struct sdp_sock, listener.review.work), false);
}

void sdp_listener_init(struct sdp_sock *ssk)
{
	mutex_init(&ssk->listener.tentative_lock);
	INIT_LIST_HEAD(&ssk->listener.tentative);
	INIT_DELAYED_WORK(&ssk->listener.review, review);
	spin_lock_init(&ssk->listener.lock);
	INIT_LIST_HEAD(&ssk->listener.children);
	ssk->listener.entry.describe = describe;
}

static struct sdp_conn *take_child(struct sdp_listener *listener)
{
	struct sdp_conn *conn;

	spin_lock(&listener->lock);
	conn = list_first_entry_or_null(&listener->children, struct sdp_conn, accept_node);
	if (conn) {
		list_del(&conn->accept_node);
		WRITE_ONCE(listener->waiting, listener->waiting - 1);
	}
	spin_unlock(&listener->lock);
	return conn;
}

/*
 * With SDP alone the carrier is only said to listen, for SO_ACCEPTCONN and for
 * the errors of other calls. It is not hashed, so no SYN finds it.
 */
static void change_carrier_state(struct sock *sk, int from, int to)
{
	lock_sock(sk);
	if (sk->sk_state == from && sk_unhashed(sk))
		inet_sk_set_state(sk, to);
	release_sock(sk);
}

static void stop_carrier(struct socket *sock)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (ssk->use == RNICPI_SDP_USE_BOTH)
		ssk->tcp->shutdown(sock, SHUT_RD);
	else
		change_carrier_state(sock->sk, TCP_LISTEN, TCP_CLOSE);
}

static void unlist(struct sdp_listener *listener)
{
	sdp_list_remove(&listener->entry);
	sdp_owner_put(&listener->entry.owner);
}

/* Wants the socket's lock. */
void sdp_stop_listening(struct socket *sock)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_conn *conn;

	sdp_service_leave(ssk);
	review_children(ssk, true);
	cancel_delayed_work_sync(&ssk->listener.review);
	while ((conn = take_child(&ssk->listener)))
		sdp_conn_discard(conn);
	unlist(&ssk->listener);
	sdp_port_rest(ssk);
	stop_carrier(sock);
	sdp_set_phase(ssk, SDP_PHASE_CARRIER);
	sock->sk->sk_state_change(sock->sk);
}

static int start_sdp(struct socket *sock)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_listener *listener = &ssk->listener;
	int err = sdp_port_prepare(sock, true);

	if (err)
		return err;
	/* With TCP too, an address of no RDMA device just gets no SDP clients. */
	if (!ssk->native && ssk->use == RNICPI_SDP_USE_SDP)
		err = sdp_probe_address(sock_net(sock->sk), &ssk->port.addr);
	sdp_owner_from_current(&listener->entry.owner, sock->sk);
	err = err ?: sdp_list_add(&listener->entry) ?: sdp_service_join(ssk);
	if (err) {
		unlist(listener);
		sdp_port_rest(ssk);
	}
	return err == -ENOENT ? -EADDRNOTAVAIL : err;
}

static int listen(struct socket *sock, int backlog)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err = 0;

	if (ssk->phase != SDP_PHASE_LISTENING &&
	    (ssk->phase != SDP_PHASE_CARRIER || sock->state != SS_UNCONNECTED))
		return -EINVAL;
	if (ssk->use != RNICPI_SDP_USE_SDP)
		err = ssk->tcp->listen(sock, backlog);
	WRITE_ONCE(ssk->listener.backlog, backlog);
	if (err || ssk->use == RNICPI_SDP_USE_TCP || ssk->phase == SDP_PHASE_LISTENING)
		return err;

	err = start_sdp(sock);
	if (err) {
		stop_carrier(sock);
		return err;
	}
	change_carrier_state(sock->sk, TCP_CLOSE, TCP_LISTEN);
	sdp_set_phase(ssk, SDP_PHASE_LISTENING);
	/* A client may have come already, when no poll would have seen it. */
	if (READ_ONCE(ssk->listener.waiting))
		sock->sk->sk_data_ready(sock->sk);
	return 0;
}

int sdp_listen(struct socket *sock, int backlog)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	mutex_lock(&ssk->lock);
	err = listen(sock, backlog);
	mutex_unlock(&ssk->lock);
	return err;
}

/* The child came with our ops, and a hold on our module. */
static int accept_tcp(struct socket *sock, struct socket *child, int flags)
{
	const struct proto_ops *tcp = sdp_sock(sock)->tcp;
	int err = compat_accept(tcp, sock, child, flags);

	if (!err) {
		__module_get(tcp->owner);
		child->ops = tcp;
		module_put(THIS_MODULE);
	}
	return err;
}

static int accept_sdp(struct sdp_sock *parent, struct socket *child)
{
	struct sdp_sock *ssk;
	int err;

	if (!READ_ONCE(parent->listener.waiting))
		return -EAGAIN;
	err = sdp_carrier_create(sock_net(parent->sk), parent->sk->sk_family, child);
	if (err)
		return err;
	sdp_carrier_inherit(child->sk, parent->sk);
	ssk = sdp_sock(child);
	ssk->native = parent->native;
	ssk->zcopy_threshold = READ_ONCE(parent->zcopy_threshold);
	ssk->use = RNICPI_SDP_USE_SDP;
	ssk->family = parent->family;
	ssk->connect_returned = true;
	sdp_take_conn(ssk, take_child(&parent->listener));
	sdp_port_inherit(ssk, parent);
	return 0;
}

static bool has_tcp_child(const struct sock *sk)
{
	return !reqsk_queue_empty(&inet_csk(sk)->icsk_accept_queue);
}

/* The two kinds take turns, so that neither starves. */
static int accept_either(struct socket *sock, struct socket *child)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_listener *listener = &ssk->listener;
	bool by_tcp;

	if (ssk->phase != SDP_PHASE_LISTENING)
		return -EINVAL;
	by_tcp = has_tcp_child(sock->sk) &&
		 (listener->tcp_goes_first || !READ_ONCE(listener->waiting));
	listener->tcp_goes_first = !by_tcp;
	return by_tcp ? accept_tcp(sock, child, O_NONBLOCK) : accept_sdp(ssk, child);
}

static long wait_for_child(struct sdp_sock *ssk, long timeout)
{
	DEFINE_WAIT(wait);

	prepare_to_wait_exclusive(sk_sleep(ssk->sk), &wait, TASK_INTERRUPTIBLE);
	if (sdp_phase(ssk) == SDP_PHASE_LISTENING && !READ_ONCE(ssk->listener.waiting) &&
	    !has_tcp_child(ssk->sk))
		timeout = schedule_timeout(timeout);
	finish_wait(sk_sleep(ssk->sk), &wait);
	return timeout;
}

int sdp_accept(struct socket *sock, struct socket *child, compat_accept_args(how))
{
	long timeout = sock_rcvtimeo(sock->sk, compat_accept_flags(how) & O_NONBLOCK);
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	if (READ_ONCE(ssk->use) == RNICPI_SDP_USE_TCP)
		return accept_tcp(sock, child, compat_accept_flags(how));
	for (;;) {
		mutex_lock(&ssk->lock);
		err = accept_either(sock, child);
		mutex_unlock(&ssk->lock);
		if (err != -EAGAIN || !timeout)
			return err;
		if (signal_pending(current))
			return sock_intr_errno(timeout);
		timeout = wait_for_child(ssk, timeout);
	}
}
