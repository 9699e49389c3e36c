// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The calls on a socket, each sent to its connection or to its carrier.
 */
#include <linux/module.h>
#include <net/inet_common.h>

#include "socket.h"

/* A child whose accept failed has no carrier. */
static int sdp_release(struct socket *sock)
{
	struct sdp_sock *ssk;

	if (!sock->sk)
		return 0;
	ssk = sdp_sock(sock);
	mutex_lock(&ssk->lock);
	if (ssk->phase == SDP_PHASE_DIALING)
		sdp_cancel_dial(ssk, ECONNRESET);
	else if (ssk->phase == SDP_PHASE_LISTENING)
		sdp_stop_listening(sock);
	sdp_port_release(ssk);
	mutex_unlock(&ssk->lock);
	cancel_delayed_work_sync(&ssk->dial.work);
	if (ssk->conn)
		sdp_conn_close(ssk->conn);
	return sdp_carrier_release(sock);
}

/* @peer is 2 for accept(), which names the peer even of a connection that is over. */
static int name_of(struct socket *sock, struct sockaddr *name, int peer)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (ssk->phase == SDP_PHASE_CONNECTED && peer) {
		if (peer == 1 && sdp_conn_is_gone(ssk->conn))
			return -ENOTCONN;
		return sdp_make_name(ssk, &ssk->peer, name);
	}
	if (peer || !sdp_has_port(ssk))
		return ssk->tcp->getname(sock, name, peer);
	if (ssk->phase == SDP_PHASE_DIALING && !ssk->dial.sdp_called)
		return ssk->tcp->getname(sock, name, peer);
	if (ssk->phase == SDP_PHASE_CONNECTED || ssk->phase == SDP_PHASE_DIALING)
		return sdp_make_name(ssk, &ssk->local, name);
	return sdp_make_name(ssk, &ssk->port.addr, name);
}

static int sdp_getname(struct socket *sock, struct sockaddr *name, int peer)
{
	struct sdp_sock *ssk;
	int size;

	/* accept() asks the listener's ops about a TCP child too. */
	if (sock->ops != &sdp_ops)
		return sock->ops->getname(sock, name, peer);
	ssk = sdp_sock(sock);
	mutex_lock(&ssk->lock);
	size = name_of(sock, name, peer);
	mutex_unlock(&ssk->lock);
	return size;
}

static __poll_t sdp_poll(struct file *file, struct socket *sock, poll_table *table)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	sock_poll_wait(file, sock, table);
	switch (sdp_phase(ssk)) {
	case SDP_PHASE_CONNECTED:
		return sdp_conn_poll(ssk->conn);
	case SDP_PHASE_DIALING:
		return 0;
	case SDP_PHASE_LISTENING:
		if (READ_ONCE(ssk->listener.waiting))
			return EPOLLIN | EPOLLRDNORM;
		fallthrough;
	default:
		return ssk->tcp->poll(file, sock, NULL);
	}
}

static int sdp_shutdown(struct socket *sock, int how)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err = 0;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;
	mutex_lock(&ssk->lock);
	if (ssk->phase == SDP_PHASE_CONNECTED)
		err = sdp_conn_shutdown(ssk->conn, how);
	else if (ssk->phase == SDP_PHASE_DIALING)
		sdp_cancel_dial(ssk, ECONNRESET);
	else if (ssk->phase == SDP_PHASE_CARRIER)
		err = ssk->tcp->shutdown(sock, how);
	else if (how != SHUT_WR)
		sdp_stop_listening(sock);
	mutex_unlock(&ssk->lock);
	return err;
}

static int sdp_sendmsg(struct socket *sock, struct msghdr *msg, size_t size)
{
	long timeout = sock_sndtimeo(sock->sk, msg->msg_flags & MSG_DONTWAIT);
	struct sdp_sock *ssk = sdp_sock(sock);
	int err = sdp_await_dial(ssk, &timeout);

	if (err)
		return err;
	if (sdp_conn_of(ssk))
		return sdp_send(ssk->conn, msg, READ_ONCE(ssk->zcopy_threshold));
	/* That would connect by TCP. */
	if (msg->msg_flags & MSG_FASTOPEN && READ_ONCE(ssk->use) == RNICPI_SDP_USE_SDP)
		return -EOPNOTSUPP;
	return ssk->tcp->sendmsg(sock, msg, size);
}

static void sdp_splice_eof(struct socket *sock)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (sdp_conn_of(ssk))
		sdp_send_no_more(ssk->conn);
	else if (sdp_phase(ssk) == SDP_PHASE_CARRIER)
		ssk->tcp->splice_eof(sock);
}

static int sdp_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	long timeout = sock_rcvtimeo(sock->sk, flags & MSG_DONTWAIT);
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	if (flags & MSG_ERRQUEUE)
		return ssk->tcp->recvmsg(sock, msg, size, flags);
	err = sdp_await_dial(ssk, &timeout);
	if (err)
		return err;
	if (sdp_conn_of(ssk))
		return sdp_receive(ssk->conn, msg, size, flags);
	return ssk->tcp->recvmsg(sock, msg, size, flags);
}

static int sdp_set_rcvlowat(struct sock *sk, int bytes)
{
	struct sdp_sock *ssk = sdp_sock(sk->sk_socket);
	int err = ssk->tcp->set_rcvlowat(sk, bytes);

	if (sdp_conn_of(ssk))
		sk->sk_data_ready(sk);
	return err;
}

/* Older kernels' TCP has no such option, and the socket may yet fall back to it. */
static int sdp_set_peek_off(struct sock *sk, int offset)
{
	const struct proto_ops *tcp = sdp_sock(sk->sk_socket)->tcp;

	return tcp->set_peek_off ? tcp->set_peek_off(sk, offset) : -EOPNOTSUPP;
}

/* Without ops of their own, splice() and sendfile() go through the two for messages. */
const struct proto_ops sdp_ops = {
	.family = PF_INET_SDP,
	.owner = THIS_MODULE,
	.release = sdp_release,
	.bind = sdp_bind,
	.connect = sdp_connect,
	.socketpair = sock_no_socketpair,
	.accept = sdp_accept,
	.getname = sdp_getname,
	.poll = sdp_poll,
	.ioctl = sdp_ioctl,
	.listen = sdp_listen,
	.shutdown = sdp_shutdown,
	.setsockopt = sdp_setsockopt,
	.getsockopt = sdp_getsockopt,
	.sendmsg = sdp_sendmsg,
	.recvmsg = sdp_recvmsg,
	.mmap = sock_no_mmap,
	.splice_eof = sdp_splice_eof,
	.set_peek_off = sdp_set_peek_off,
	.set_rcvlowat = sdp_set_rcvlowat,
};
