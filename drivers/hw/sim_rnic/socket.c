// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * TCP sockets, and the CM's addresses as they take them.
 */
#include <net/tcp.h>
#include <rnicpi/cm_addr.h>

#include "rnic.h"

/* A socket for RNICPI_CM_ANY has both families, if the kernel has. */
struct socket *rnic_socket_create(struct rnic_device *device, u16 family)
{
	struct net *net = maybe_get_net(device->soft.base.net_port->net);
	int err = -EAFNOSUPPORT;
	struct socket *sock;

	if (!net)
		return ERR_PTR(-ENODEV);
	if (family != RNICPI_CM_IPV4)
		err = sock_create_kern(net, AF_INET6, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err == -EAFNOSUPPORT && family != RNICPI_CM_IPV6)
		err = sock_create_kern(net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &sock);
	/* TCP's timers go on after a close, and need the namespace. */
	if (!err)
		sk_net_refcnt_upgrade(sock->sk);
	put_net(net);
	if (err)
		return ERR_PTR(err);

	/* Accepted sockets inherit all this. */
	sock->sk->sk_ipv6only = family == RNICPI_CM_IPV6;
	sock_set_reuseaddr(sock->sk);
	tcp_sock_set_nodelay(sock->sk);
	sock_set_keepalive(sock->sk);
	return sock;
}

/* For as long as a persistent QP has the socket, TCP must give up for no reason of its own. */
void rnic_socket_persist(struct socket *sock, bool persists)
{
	tcp_sock_set_user_timeout(sock->sk, persists ? INT_MAX : 0);
}

static void to_socket(union rnicpi_sockaddr *address, struct socket *sock,
		      const struct rnicpi_cm_addr *addr, u16 port)
{
	rnicpi_cm_to_sockaddr(address, addr, sock->sk->sk_family);
	address->ipv4.sin_port = htons(port);
}

int rnic_socket_bind(struct socket *sock, const struct rnicpi_cm_addr *addr, u16 port)
{
	union rnicpi_sockaddr address = {};

	to_socket(&address, sock, addr, port);
	return kernel_bind(sock, (struct sockaddr_unsized *)&address, sizeof(address));
}

/* This only starts it. */
int rnic_socket_connect(struct socket *sock, const struct rnicpi_cm_addr *addr, u16 port)
{
	union rnicpi_sockaddr address = {};
	int err;

	to_socket(&address, sock, addr, port);
	err = kernel_connect(sock, (struct sockaddr_unsized *)&address, sizeof(address),
			     O_NONBLOCK);
	return err == -EINPROGRESS ? 0 : err;
}

static void set_address(struct rnicpi_cm_addr *addr, const struct sock *sk, __be32 ipv4,
			const struct in6_addr *ipv6, __be16 port)
{
	*addr = (struct rnicpi_cm_addr){ .port = ntohs(port) };
	if (sk->sk_family == AF_INET)
		rnicpi_cm_set_ipv4(addr, ipv4);
	else
		rnicpi_cm_set_ipv6(addr, ipv6, sk->sk_bound_dev_if);
}

void rnic_socket_names(struct socket *sock, struct rnicpi_cm_addr *local,
		       struct rnicpi_cm_addr *peer)
{
	const struct sock *sk = sock->sk;

	set_address(local, sk, sk->sk_rcv_saddr, &sk->sk_v6_rcv_saddr, inet_sk(sk)->inet_sport);
	set_address(peer, sk, sk->sk_daddr, &sk->sk_v6_daddr, sk->sk_dport);
}

/* A wait queue, unlike the socket's callbacks, is not inherited, and is left without a race. */
void rnic_socket_watch(struct rnic_socket *socket, struct socket *sock, wait_queue_func_t woken)
{
	socket->sock = sock;
	/* A QP's turn cannot sleep, and may have interrupted any task. */
	sock->sk->sk_allocation = GFP_ATOMIC;
	sock->sk->sk_use_task_frag = false;
	init_waitqueue_func_entry(&socket->wait, woken);
	add_wait_queue(&sock->wq.wait, &socket->wait);
}

/* Returns whether the peer has acknowledged all that TCP was given. */
bool rnic_socket_has_delivered(const struct rnic_socket *socket)
{
	const struct tcp_sock *tcp = tcp_sk(socket->sock->sk);

	/* Without the socket's lock the answer may be stale, and every caller asks again. */
	return data_race(tcp->snd_una == tcp->write_seq);
}

void rnic_socket_close(struct rnic_socket *socket)
{
	remove_wait_queue(&socket->sock->wq.wait, &socket->wait);
	sock_release(socket->sock);
}
