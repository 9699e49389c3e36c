// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * connect(): starting to dial, waiting for that, and answering as TCP would.
 */
#include "socket.h"

static bool is_dialing(const struct sdp_sock *ssk)
{
	return sdp_phase(ssk) == SDP_PHASE_DIALING;
}

static bool is_connecting(const struct sdp_sock *ssk)
{
	return is_dialing(ssk) ||
	       (BIT(READ_ONCE(ssk->sk->sk_state)) & (TCPF_SYN_SENT | TCPF_SYN_RECV) &&
		!READ_ONCE(ssk->dial.deferred));
}

static int wait_while(bool (*holds)(const struct sdp_sock *ssk), struct sdp_sock *ssk,
		      long *timeout)
{
	long left;

	if (!holds(ssk))
		return 0;
	if (!*timeout)
		return -EAGAIN;
	left = wait_event_interruptible_timeout(*sk_sleep(ssk->sk), !holds(ssk), *timeout);
	if (left < 0)
		return sock_intr_errno(*timeout);
	*timeout = left;
	return left ? 0 : -EAGAIN;
}

/* Returns 0 once the socket is in another phase, -EAGAIN, or the errno for a signal. */
int sdp_await_dial(struct sdp_sock *ssk, long *timeout)
{
	return wait_while(is_dialing, ssk, timeout);
}

/* As on TCP, one call returns 0, even after another has said EINPROGRESS. */
static int report_connected(struct sdp_sock *ssk, bool waited)
{
	bool again = ssk->connect_returned && !waited;

	ssk->connect_returned = true;
	return again ? -EISCONN : 0;
}

/* The carrier must not start a connection of its own, so it is asked under our lock. */
static int collect_failure(struct socket *sock, struct sockaddr_unsized *name, int size)
{
	if (sock->state != SS_CONNECTING)
		return -ECONNABORTED;
	return sdp_sock(sock)->tcp->connect(sock, name, size, O_NONBLOCK);
}

/* What the next two may return, besides an errno or 0. */
#define ASK_CARRIER 1

static int begin(struct socket *sock, struct sockaddr_unsized *name, int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (ssk->phase == SDP_PHASE_CONNECTED)
		return report_connected(ssk, false);
	if (ssk->phase == SDP_PHASE_LISTENING)
		return -EISCONN;
	if (ssk->phase == SDP_PHASE_DIALING)
		return -EALREADY;
	if (ssk->use == RNICPI_SDP_USE_SDP && sock->state == SS_CONNECTING)
		return collect_failure(sock, name, size);
	if (ssk->use == RNICPI_SDP_USE_SDP)
		return sdp_start_dialing(sock, name, size) ?: -EINPROGRESS;
	if (ssk->use == RNICPI_SDP_USE_TCP || !sdp_carrier_is_unused(sock) ||
	    sdp_start_dialing(sock, name, size))
		return ASK_CARRIER;
	return -EINPROGRESS;
}

static int conclude(struct socket *sock, struct sockaddr_unsized *name, int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (ssk->phase == SDP_PHASE_CONNECTED)
		return report_connected(ssk, true);
	if (ssk->use == RNICPI_SDP_USE_SDP || ssk->phase != SDP_PHASE_CARRIER)
		return collect_failure(sock, name, size);
	return ssk->dial.deferred ? 0 : ASK_CARRIER;
}

static int dissolve(struct socket *sock, struct sockaddr_unsized *name, int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);

	if (ssk->phase == SDP_PHASE_CONNECTED) {
		sdp_conn_abort(ssk->conn, ECONNABORTED, "its socket was disconnected");
		ssk->connect_returned = true;
		return 0;
	}
	if (ssk->phase == SDP_PHASE_DIALING)
		sdp_cancel_dial(ssk, ECONNRESET);
	else if (ssk->phase == SDP_PHASE_LISTENING)
		sdp_stop_listening(sock);
	return ssk->tcp->connect(sock, name, size, 0);
}

int sdp_connect(struct socket *sock, struct sockaddr_unsized *name, int size, int flags)
{
	long timeout = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	struct sdp_sock *ssk = sdp_sock(sock);
	int result;

	if (size < (int)sizeof(name->sa_family))
		return -EINVAL;
	mutex_lock(&ssk->lock);
	result = name->sa_family == AF_UNSPEC ? dissolve(sock, name, size) :
						begin(sock, name, size);
	mutex_unlock(&ssk->lock);

	if (timeout && (result == -EINPROGRESS || result == -EALREADY)) {
		int err = wait_while(is_connecting, ssk, &timeout);

		if (err)
			return err == -EAGAIN ? result : err;
		mutex_lock(&ssk->lock);
		result = conclude(sock, name, size);
		mutex_unlock(&ssk->lock);
	}
	return result == ASK_CARRIER ? ssk->tcp->connect(sock, name, size, flags) : result;
}
