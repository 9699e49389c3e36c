// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * When to give a connection up. Its QP never does, so all of that is decided here,
 * by TCP's options and sysctls. Each deadline that is looked at arms the one timer.
 */
#include <net/tcp.h>

#include "conn.h"

/* A probe asks about data that has had no answer for this long, as long as TCP delays an ACK. */
#define CONFIRM_DELAY	msecs_to_jiffies(40)
/* The longest time between ticks, and between the probes of a peer that gives no credit. */
#define IDLE_TICK	(10 * HZ)
/* TCP's waits double from the first of these up to the second. */
#define MIN_RTO		(HZ / 5)
#define MAX_RTO		(120 * HZ)

/* How long TCP takes over its tcp_retries2 retransmissions. */
unsigned long sdp_retry_time(const struct net *net)
{
	unsigned long total = 0, rto = MIN_RTO;

	for (int left = READ_ONCE(net->ipv4.sysctl_tcp_retries2); left >= 0; left--) {
		total += rto;
		rto = min_t(unsigned long, 2 * rto, MAX_RTO);
	}
	return total;
}

static unsigned long later(unsigned long one, unsigned long other)
{
	return time_after(one, other) ? one : other;
}

static bool has_passed(struct sdp_conn *conn, unsigned long deadline)
{
	if (time_is_before_eq_jiffies(deadline))
		return true;
	timer_reduce(&conn->timer.tick, deadline);
	return false;
}

void sdp_tick_soon(struct sdp_conn *conn)
{
	if (conn->established && !conn->ended)
		timer_reduce(&conn->timer.tick, jiffies + CONFIRM_DELAY);
}

/* An orphan goes by these after its socket has gone. */
void sdp_take_timeouts(struct sdp_conn *conn)
{
	conn->timer.user_timeout =
		msecs_to_jiffies(READ_ONCE(inet_csk(conn->sk)->icsk_user_timeout));
	conn->timer.fin_timeout = tcp_fin_time(conn->sk);
	sdp_tick_soon(conn);
}

static void check_silence(struct sdp_conn *conn)
{
	struct sdp_timer *timer = &conn->timer;
	unsigned long pause = sdp_all_is_delivered(conn) ? IDLE_TICK : CONFIRM_DELAY;

	if (!timer->probing && has_passed(conn, timer->heard_at + pause))
		sdp_post_probe(conn);
	if (timer->probing &&
	    has_passed(conn,
		       later(timer->heard_at, timer->probed_at) +
			       (timer->user_timeout ?: sdp_retry_time(conn->entry.owner.net))))
		sdp_conn_end(conn, ETIMEDOUT, "the peer does not answer");
}

/* A peer that answers may read as late as it likes, but for these two cases. */
static void check_stall(struct sdp_conn *conn)
{
	struct sdp_timer *timer = &conn->timer;

	if (timer->user_timeout && conn->tx.unsent && sdp_credits(conn) < SDP_CREDITS_FOR_PAYLOAD &&
	    has_passed(conn, timer->moved_at + timer->user_timeout))
		sdp_conn_end(conn, ETIMEDOUT, "the peer read nothing within TCP_USER_TIMEOUT");
	/* An orphan counts against no one's descriptors. */
	else if (conn->orphaned && sdp_memory_is_spent() &&
		 has_passed(conn, timer->moved_at + sdp_retry_time(conn->entry.owner.net)))
		sdp_conn_end(conn, ETIMEDOUT, "the peer does not read, and memory has run out");
}

/* The QP repeats one probe for as long as TCP would send several. */
static void check_keepalive(struct sdp_conn *conn)
{
	const struct tcp_sock *tcp = tcp_sk(conn->sk);
	struct sdp_timer *timer = &conn->timer;
	unsigned long idle = keepalive_time_when(tcp), interval = keepalive_intvl_when(tcp);
	unsigned long start = timer->heard_at + idle, deadline;

	/* Nothing tells us when SO_KEEPALIVE is set. */
	if (!sock_flag(conn->sk, SOCK_KEEPOPEN)) {
		timer_reduce(&timer->tick, jiffies + max_t(unsigned long, idle, HZ));
		return;
	}
	if (!has_passed(conn, start))
		return;
	sdp_post_probe(conn);
	start = later(start, timer->probed_at);
	if (timer->user_timeout)
		deadline = later(start + interval, timer->heard_at + timer->user_timeout);
	else
		deadline = start + interval * keepalive_probes(tcp);
	if (has_passed(conn, deadline))
		sdp_conn_end(conn, ETIMEDOUT, "the peer does not answer keepalive probes");
}

static bool is_sending(const struct sdp_conn *conn)
{
	return sdp_unsent_bytes(conn) || !sdp_all_is_delivered(conn) ||
	       sdp_src_avail_is_out(conn) || conn->tx.state == SDP_TX_SHUT;
}

static void check_deadlines(struct sdp_conn *conn)
{
	struct sdp_timer *timer = &conn->timer;

	/* An older probe's wait does not count against new data, nor that data's against a FIN. */
	if (timer->sending != is_sending(conn)) {
		timer->sending = !timer->sending;
		timer->probed_at = jiffies;
		timer->moved_at = jiffies;
	}
	if (timer->sending) {
		check_silence(conn);
		check_stall(conn);
	} else if (conn->sk) {
		check_keepalive(conn);
	} else if (conn->orphaned && has_passed(conn, timer->moved_at + timer->fin_timeout)) {
		sdp_conn_end(conn, ETIMEDOUT, "the peer has all the data, and did not close");
	}
}

static void tick(struct timer_list *list)
{
	struct sdp_conn *conn = container_of(list, struct sdp_conn, timer.tick);

	sdp_lock(conn);
	if (!conn->ended) {
		mod_timer(list, jiffies + IDLE_TICK);
		if (time_is_before_eq_jiffies(conn->timer.moved_at + IDLE_TICK))
			sdp_buffers_free(&conn->tx.spares);
		check_deadlines(conn);
	}
	sdp_unlock(conn);
}

void sdp_timer_init(struct sdp_conn *conn)
{
	timer_setup(&conn->timer.tick, tick, 0);
}
