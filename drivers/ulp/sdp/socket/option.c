// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Options and ioctls. The carrier keeps and checks all that TCP has.
 */
#include <asm/ioctls.h>
#include <linux/ipv6.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "socket.h"

static int set_use(struct socket *sock, int use)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err = 0;

	if (use < RNICPI_SDP_USE_TCP || use > RNICPI_SDP_USE_BOTH ||
	    (ssk->native && use != RNICPI_SDP_USE_SDP))
		return -EINVAL;
	mutex_lock(&ssk->lock);
	if (ssk->phase == SDP_PHASE_CARRIER && sdp_carrier_is_unused(sock))
		WRITE_ONCE(ssk->use, use);
	else
		err = -EISCONN;
	mutex_unlock(&ssk->lock);
	return err;
}

static int set_sdp_option(struct socket *sock, int name, sockptr_t given, unsigned int size)
{
	int value;

	if (size < sizeof(value))
		return -EINVAL;
	if (copy_from_sockptr(&value, given, sizeof(value)))
		return -EFAULT;
	switch (name) {
	case SDP_ZCOPY_THRESH:
		if (value > SDP_MAX_SRC_AVAIL || (value < SZ_4K && value && value != -1))
			return -EINVAL;
		WRITE_ONCE(sdp_sock(sock)->zcopy_threshold, value);
		return 0;
	case RNICPI_SDP_USE:
		return set_use(sock, value);
	case SO_KEEPALIVE:
		/* The first libsdp gave it this level. */
		return sock_setsockopt(sock, SOL_SOCKET, name, KERNEL_SOCKPTR(&value), size);
	default:
		return -ENOPROTOOPT;
	}
}

static bool is_sdp_option(int level, int name)
{
	return level == SOL_SDP ||
	       (level == SOL_TCP && (name == SDP_ZCOPY_THRESH || name == SDP_LAST_BIND_ERR));
}

static void apply_tcp_option(struct sdp_conn *conn, int name)
{
	int nonagle = tcp_sk(conn->sk)->nonagle;

	sdp_lock(conn);
	if ((name == TCP_NODELAY && nonagle & TCP_NAGLE_OFF) ||
	    (name == TCP_CORK && !(nonagle & TCP_NAGLE_CORK)))
		conn->tx.due = conn->tx.unsent;
	sdp_take_timeouts(conn);
	sdp_unlock(conn);
}

int sdp_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	if (is_sdp_option(level, name))
		return set_sdp_option(sock, name, value, size);
	/* That would replace our ops. */
	if (level == SOL_IPV6 && name == IPV6_ADDRFORM)
		return -EBUSY;
	err = ssk->tcp->setsockopt(sock, level, name, value, size);
	if (!err && level == SOL_TCP && sdp_conn_of(ssk))
		apply_tcp_option(ssk->conn, name);
	return err;
}

/* As much as the caller has room for. */
static int give(const void *data, size_t data_size, char __user *value, int __user *size)
{
	int room;

	if (get_user(room, size))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	room = min_t(size_t, room, data_size);
	return put_user(room, size) || copy_to_user(value, data, room) ? -EFAULT : 0;
}

static int give_int(int number, char __user *value, int __user *size)
{
	return give(&number, sizeof(number), value, size);
}

static int describe(struct sdp_sock *ssk, struct rnicpi_sdp_info *info)
{
	int err = 0;

	mutex_lock(&ssk->lock);
	if (ssk->phase == SDP_PHASE_CONNECTED)
		sdp_describe(&ssk->conn->entry, info);
	else if (ssk->phase == SDP_PHASE_LISTENING)
		sdp_describe(&ssk->listener.entry, info);
	else
		err = -ENOTCONN;
	mutex_unlock(&ssk->lock);
	return err;
}

static int get_sdp_option(struct sdp_sock *ssk, int name, char __user *value, int __user *size)
{
	struct rnicpi_sdp_info info;

	switch (name) {
	case SDP_ZCOPY_THRESH:
		return give_int(READ_ONCE(ssk->zcopy_threshold), value, size);
	case SDP_LAST_BIND_ERR:
		return give_int(READ_ONCE(ssk->last_bind_error), value, size);
	case RNICPI_SDP_USE:
		return give_int(READ_ONCE(ssk->use), value, size);
	case RNICPI_SDP_INFO:
		return describe(ssk, &info) ?: give(&info, sizeof(info), value, size);
	case SO_KEEPALIVE:
		return give_int(sock_flag(ssk->sk, SOCK_KEEPOPEN), value, size);
	default:
		return -ENOPROTOOPT;
	}
}

static u8 tcp_state_of(const struct sdp_conn *conn)
{
	if (conn->error || (conn->ended && conn->tx.state != SDP_TX_OPEN))
		return TCP_CLOSE;
	if (conn->tx.state == SDP_TX_OPEN)
		return conn->rx.finished ? TCP_CLOSE_WAIT : TCP_ESTABLISHED;
	if (conn->rx.finished)
		return TCP_LAST_ACK;
	return conn->tx.state == SDP_TX_DONE ? TCP_FIN_WAIT2 : TCP_FIN_WAIT1;
}

static void fill_tcp_info(const struct sdp_conn *conn, struct tcp_info *info)
{
	const struct sdp_tx *tx = &conn->tx;

	info->tcpi_state = tcp_state_of(conn);
	info->tcpi_snd_mss = tx->max_payload;
	info->tcpi_rcv_mss = SDP_BUFFER_SIZE;
	info->tcpi_advmss = SDP_BUFFER_SIZE;
	info->tcpi_unacked = sdp_all_is_delivered(conn) ? 0 : tx->mseq_stream - tx->mseq_delivered;
	info->tcpi_last_ack_recv = jiffies_to_msecs(jiffies - conn->timer.heard_at);
	info->tcpi_notsent_bytes = sdp_unsent_bytes(conn);
	info->tcpi_bytes_sent = conn->info.sent_copied + conn->info.sent_zero_copied - tx->unsent;
	info->tcpi_bytes_acked = info->tcpi_bytes_sent - tx->in_flight;
	info->tcpi_bytes_received = conn->info.received_copied + conn->info.received_zero_copied;
	info->tcpi_segs_out = tx->mseq;
	info->tcpi_segs_in = conn->rx.mseq;
}

/* The carrier has never been connected, so it has nothing to add. */
static int give_tcp_info(struct sdp_conn *conn, char __user *value, int __user *size)
{
	struct tcp_info info;

	memset(&info, 0, sizeof(info));
	sdp_lock(conn);
	fill_tcp_info(conn, &info);
	sdp_unlock(conn);
	return give(&info, sizeof(info), value, size);
}

static struct dst_entry *route_to_peer(struct sdp_sock *ssk)
{
	struct flowi6 flow6 = { .flowi6_oif = ssk->peer.ifindex };
	struct flowi4 flow4 = {};
	struct rtable *route;

	memcpy(&flow6.daddr, ssk->peer.raw, sizeof(flow6.daddr));
	memcpy(&flow6.saddr, ssk->local.raw, sizeof(flow6.saddr));
	if (ssk->peer.family != RNICPI_CM_IPV4)
		return ipv6_mod_enabled() ?
		       ip6_dst_lookup_flow(sock_net(ssk->sk), NULL, &flow6, NULL) :
		       ERR_PTR(-EAFNOSUPPORT);
	flow4.daddr = flow6.daddr.s6_addr32[3];
	flow4.saddr = flow6.saddr.s6_addr32[3];
	route = ip_route_output_key(sock_net(ssk->sk), &flow4);
	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

static int give_mtu(struct sdp_sock *ssk, char __user *value, int __user *size)
{
	struct dst_entry *dst = route_to_peer(ssk);
	int mtu;

	if (IS_ERR(dst))
		return -ENOTCONN;
	mtu = dst_mtu(dst);
	dst_release(dst);
	return give_int(mtu, value, size);
}

static bool asks_for_mtu(const struct sock *sk, int level, int name)
{
	return (level == SOL_IP && name == IP_MTU) ||
	       (level == SOL_IPV6 && name == IPV6_MTU && sk->sk_family == AF_INET6);
}

int sdp_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *size)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_conn *conn = sdp_conn_of(ssk);

	if (is_sdp_option(level, name))
		return get_sdp_option(ssk, name, value, size);
	if (conn && level == SOL_TCP && name == TCP_MAXSEG)
		return give_int(conn->tx.max_payload, value, size);
	if (conn && level == SOL_TCP && name == TCP_INFO)
		return give_tcp_info(conn, value, size);
	if (conn && asks_for_mtu(sock->sk, level, name))
		return give_mtu(ssk, value, size);
	return ssk->tcp->getsockopt(sock, level, name, value, size);
}

int sdp_ioctl(struct socket *sock, unsigned int command, unsigned long argument)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_conn *conn = sdp_conn_of(ssk);
	int answer = -1;

	if (conn) {
		sdp_lock(conn);
		if (command == SIOCINQ)
			answer = sdp_readable_bytes(conn);
		else if (command == SIOCOUTQ)
			answer = sdp_unsent_bytes(conn) + conn->tx.in_flight;
		else if (command == SIOCOUTQNSD)
			answer = sdp_unsent_bytes(conn);
		else if (command == SIOCATMARK)
			answer = sdp_at_mark(conn);
		sdp_unlock(conn);
	}
	if (answer < 0)
		return ssk->tcp->ioctl(sock, command, argument);
	return put_user(answer, (int __user *)argument);
}
