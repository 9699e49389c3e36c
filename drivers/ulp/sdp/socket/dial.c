// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Dialing: attempts by SDP, and perhaps by TCP. One way has a head start, and then
 * the first to connect wins. After the first step a work item does it all, so that
 * none of it needs the program to wait.
 */
#include <linux/moduleparam.h>
#include <net/inet_common.h>

#include "socket.h"

/* For each of resolving and the handshake. With TCP to try too, less is waited. */
#define STEP_MS		10000
#define STEP_MS_BOTH	3000
/* How long a listener with a full backlog is called again. */
#define BUSY_TIME	(60 * HZ)
#define BUSY_TIME_BOTH	(3 * HZ)
#define MIN_PAUSE	msecs_to_jiffies(20)
#define MAX_PAUSE	HZ
/* What SDP has left once TCP has failed, in head starts: the listener may use SDP alone. */
#define GRACE		5
#define MAX_HEAD_START_MS 60000

static int set_head_start(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, MAX_HEAD_START_MS);
}

static unsigned int head_start_ms = 200;
module_param_call(head_start_ms, set_head_start, param_get_uint, &head_start_ms, 0644);
MODULE_PARM_DESC(head_start_ms, "How long SDP is tried before TCP is tried too (default 200)");

/* A fixed SO_RCVBUF is there from the start. Other connections grow when they need to. */
u32 sdp_first_receives(const struct sock *sk)
{
	if (sk->sk_userlocks & SOCK_RCVBUF_LOCK)
		return sdp_receives_for(READ_ONCE(sk->sk_rcvbuf));
	return SDP_MIN_RECEIVES;
}

void sdp_take_conn(struct sdp_sock *ssk, struct sdp_conn *conn)
{
	ssk->local = conn->info.local;
	ssk->peer = conn->info.peer;
	ssk->conn = conn;
	sdp_conn_attach(conn, ssk->sk);
	sdp_set_phase(ssk, SDP_PHASE_CONNECTED);
}

static void wait_for_turn(struct sdp_dial *dial, unsigned int head_starts)
{
	dial->racing = true;
	dial->turn_at = jiffies + msecs_to_jiffies(head_starts * READ_ONCE(head_start_ms));
}

static void announce(struct sdp_sock *ssk)
{
	remove_wait_queue(sk_sleep(ssk->sk), &ssk->dial.tcp_watch);
	sdp_owner_put(&ssk->dial.owner);
	ssk->sk->sk_state_change(ssk->sk);
	sk_wake_async(ssk->sk, SOCK_WAKE_IO, POLL_OUT);
}

static void call_by_tcp(struct sdp_sock *ssk)
{
	struct sdp_dial *dial = &ssk->dial;
	int err;

	lock_sock(ssk->sk);
	err = __inet_stream_connect(ssk->sk->sk_socket, (struct sockaddr_unsized *)&dial->name,
				    dial->name_size, O_NONBLOCK, false);
	release_sock(ssk->sk);
	WRITE_ONCE(dial->deferred, !err);
	dial->tcp_called = true;
	dial->tcp_error = err == -EINPROGRESS ? 0 : -err;
}

/* Wants the carrier's lock, and leaves it as it was before call_by_tcp(). */
static void reset_carrier(struct sock *sk)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	__inet_stream_connect(sk->sk_socket, (struct sockaddr_unsized *)&nowhere, sizeof(nowhere),
			      O_NONBLOCK, false);
	WRITE_ONCE(sk->sk_err, 0);
}

/* Returns false if it is too late, as the listener has TCP's connection. */
static bool withdraw_tcp(struct sdp_sock *ssk)
{
	struct sock *sk = ssk->sk;
	bool in_time;

	if (!ssk->dial.tcp_called)
		return true;
	lock_sock(sk);
	in_time = BIT(sk->sk_state) & (TCPF_SYN_SENT | TCPF_CLOSE);
	if (in_time)
		reset_carrier(sk);
	release_sock(sk);
	return in_time;
}

static void drop_attempt(struct sdp_dial *dial)
{
	if (dial->attempt)
		sdp_conn_discard(dial->attempt);
	dial->attempt = NULL;
}

/* With @error, the carrier is left as a TCP socket whose connecting has failed. */
static void hand_to_carrier(struct sdp_sock *ssk, int error)
{
	struct sock *sk = ssk->sk;

	drop_attempt(&ssk->dial);
	lock_sock(sk);
	if (error && sk->sk_state == TCP_CLOSE) {
		sk->sk_socket->state = SS_CONNECTING;
		WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
		WRITE_ONCE(sk->sk_err, error);
	}
	release_sock(sk);
	sdp_set_phase(ssk, SDP_PHASE_CARRIER);
	sdp_port_rest(ssk);
	announce(ssk);
}

static void fall_back(struct sdp_sock *ssk)
{
	if (!ssk->dial.tcp_called)
		call_by_tcp(ssk);
	hand_to_carrier(ssk, ssk->dial.tcp_error);
}

/* Wants the socket's lock. The work item may still run once, and will find nothing to do. */
void sdp_cancel_dial(struct sdp_sock *ssk, int error)
{
	if (ssk->dial.tcp_called) {
		lock_sock(ssk->sk);
		reset_carrier(ssk->sk);
		release_sock(ssk->sk);
	}
	hand_to_carrier(ssk, error);
}

static bool tcp_is_calling(const struct sdp_dial *dial)
{
	return dial->tcp_called && !dial->tcp_error;
}

static void attempt_failed(struct sdp_sock *ssk, int error)
{
	struct sdp_dial *dial = &ssk->dial;

	drop_attempt(dial);
	if (error == EBUSY && !tcp_is_calling(dial) && time_before(jiffies, dial->give_up_at)) {
		dial->racing = false;
		dial->pause = clamp_val(2 * dial->pause, MIN_PAUSE, MAX_PAUSE);
		mod_delayed_work(sdp_queue, &dial->work, dial->pause);
	} else if (ssk->use == RNICPI_SDP_USE_BOTH) {
		fall_back(ssk);
	} else {
		hand_to_carrier(ssk, error == EBUSY ? ETIMEDOUT : error);
	}
}

static void start_attempt(struct sdp_sock *ssk)
{
	struct sdp_conn *conn = sdp_conn_create(&ssk->dial.owner, sdp_first_receives(ssk->sk));
	int err = -ENOBUFS;

	ssk->dial.attempt = conn;
	ssk->dial.sdp_called = true;
	if (conn) {
		conn->timeout_ms = ssk->use == RNICPI_SDP_USE_BOTH ? STEP_MS_BOTH : STEP_MS;
		conn->tentative = ssk->dial.may_race;
		conn->dialer = &ssk->dial.work;
		ssk->local = ssk->port.addr;
		err = sdp_conn_call(conn, &ssk->local, &ssk->peer);
	}
	/* What the connection manager calls invalid here is a group's address. */
	if (err)
		attempt_failed(ssk, err == -EINVAL ? ENETUNREACH : -err);
}

/* Only a listener that serves TCP too leaves a connection tentative, and firewalls guard those. */
static void attempt_worked(struct sdp_sock *ssk)
{
	struct sdp_conn *conn = ssk->dial.attempt;

	if ((conn->tentative &&
	     sdp_ask_firewall(ssk->sk, &conn->info.local, NULL, &conn->info.peer)) ||
	    !withdraw_tcp(ssk)) {
		fall_back(ssk);
		return;
	}
	sdp_lock(conn);
	sdp_post_confirmation(conn);
	sdp_unlock(conn);
	ssk->dial.attempt = NULL;
	sdp_take_conn(ssk, conn);
	announce(ssk);
}

static void check_attempt(struct sdp_sock *ssk)
{
	struct sdp_conn *conn = ssk->dial.attempt;
	bool established, ended;
	int error;

	sdp_lock(conn);
	established = conn->established;
	ended = conn->ended;
	error = conn->error;
	sdp_unlock(conn);
	if (ssk->dial.may_race && (established || error == ECONNREFUSED || error == EBUSY))
		sdp_host_answered(sock_net(ssk->sk), &ssk->peer);
	if (established)
		attempt_worked(ssk);
	else if (ended)
		attempt_failed(ssk, error);
}

/* TCP has connected or failed before SDP had a reply. */
static void tcp_finished_first(struct sdp_sock *ssk)
{
	struct sdp_dial *dial = &ssk->dial;

	if (!dial->tcp_goes_first && !dial->deferred &&
	    (!dial->tcp_error || dial->tcp_error == ECONNREFUSED))
		sdp_host_was_silent(sock_net(ssk->sk), &ssk->peer);
	fall_back(ssk);
}

static void tcp_failed(struct sdp_sock *ssk)
{
	wait_for_turn(&ssk->dial, ssk->dial.tcp_goes_first ? 1 : GRACE);
	if (!ssk->dial.sdp_called)
		start_attempt(ssk);
}

static void check_tcp(struct sdp_sock *ssk)
{
	struct sdp_dial *dial = &ssk->dial;
	int state;

	lock_sock(ssk->sk);
	state = ssk->sk->sk_state;
	if (state == TCP_CLOSE)
		dial->tcp_error = -sock_error(ssk->sk) ?: ECONNABORTED;
	release_sock(ssk->sk);
	if (state == TCP_CLOSE)
		tcp_failed(ssk);
	else if (state != TCP_SYN_SENT)
		tcp_finished_first(ssk);
}

static void start_tcp(struct sdp_sock *ssk)
{
	call_by_tcp(ssk);
	if (ssk->dial.deferred)
		fall_back(ssk);
	else if (ssk->dial.tcp_error)
		tcp_failed(ssk);
}

static void take_turn(struct sdp_sock *ssk)
{
	struct sdp_dial *dial = &ssk->dial;

	dial->racing = false;
	if (!dial->tcp_called)
		start_tcp(ssk);
	else if (!dial->sdp_called)
		start_attempt(ssk);
	else
		tcp_finished_first(ssk);
}

/* It leaves alone a run of the work item that an event has asked for. */
static void await_turn(struct sdp_sock *ssk)
{
	struct sdp_dial *dial = &ssk->dial;

	if (ssk->phase == SDP_PHASE_DIALING && dial->racing)
		queue_delayed_work(sdp_queue, &dial->work, max_t(long, dial->turn_at - jiffies, 0));
}

static void go_on_dialing(struct work_struct *work)
{
	struct sdp_sock *ssk = container_of(work, struct sdp_sock, dial.work.work);
	struct sdp_dial *dial = &ssk->dial;

	mutex_lock(&ssk->lock);
	if (ssk->phase == SDP_PHASE_DIALING && dial->attempt)
		check_attempt(ssk);
	else if (ssk->phase == SDP_PHASE_DIALING && dial->sdp_called)
		start_attempt(ssk);
	if (ssk->phase == SDP_PHASE_DIALING && tcp_is_calling(dial))
		check_tcp(ssk);
	if (ssk->phase == SDP_PHASE_DIALING && dial->racing &&
	    time_is_before_eq_jiffies(dial->turn_at))
		take_turn(ssk);
	await_turn(ssk);
	mutex_unlock(&ssk->lock);
}

static int carrier_woke(wait_queue_entry_t *watch, unsigned int mode, int flags, void *key)
{
	mod_delayed_work(sdp_queue, &container_of(watch, struct sdp_dial, tcp_watch)->work, 0);
	return 0;
}

void sdp_dial_init(struct sdp_sock *ssk)
{
	INIT_DELAYED_WORK(&ssk->dial.work, go_on_dialing);
	init_waitqueue_func_entry(&ssk->dial.tcp_watch, carrier_woke);
}

static void plan(struct sdp_sock *ssk)
{
	bool both = ssk->use == RNICPI_SDP_USE_BOTH;
	struct sdp_dial *dial = &ssk->dial;
	struct net *net = sock_net(ssk->sk);

	dial->give_up_at = jiffies + (both ? BUSY_TIME_BOTH : BUSY_TIME);
	dial->pause = 0;
	dial->racing = false;
	dial->sdp_called = false;
	dial->tcp_called = false;
	dial->tcp_error = 0;
	WRITE_ONCE(dial->deferred, false);
	/* This host always answers. */
	dial->may_race = both && !sdp_is_own_address(net, &ssk->peer);
	dial->tcp_goes_first = dial->may_race && sdp_host_is_silent(net, &ssk->peer);
	if (dial->may_race)
		wait_for_turn(dial, 1);
}

/* Wants the socket's lock. After 0, the outcome is the socket's next phase. */
int sdp_start_dialing(struct socket *sock, const struct sockaddr_unsized *name, int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int family = sdp_parse_name(ssk, name, size, &ssk->peer);
	int err = family < 0 ? family : sdp_port_prepare(sock, false);
	struct sdp_dial *dial = &ssk->dial;

	if (err)
		return err;
	if (family != ssk->family)
		ssk->port.addr.family = RNICPI_CM_ANY;
	ssk->family = family;
	sdp_wildcard_to_loopback(&ssk->peer);
	dial->name_size = min_t(int, size, sizeof(dial->name));
	memcpy(&dial->name, name, dial->name_size);
	plan(ssk);
	sdp_owner_from_current(&dial->owner, sock->sk);
	WRITE_ONCE(sock->sk->sk_err, 0);
	/* An earlier dial's timer would put this one's off. */
	cancel_delayed_work(&dial->work);
	add_wait_queue(sk_sleep(sock->sk), &dial->tcp_watch);
	sdp_set_phase(ssk, SDP_PHASE_DIALING);
	if (dial->tcp_goes_first)
		start_tcp(ssk);
	else
		start_attempt(ssk);
	await_turn(ssk);
	return 0;
}
