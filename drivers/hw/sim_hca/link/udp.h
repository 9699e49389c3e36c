/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The socket of a link that runs over UDP.
 */
#ifndef _SIM_UDP_H
#define _SIM_UDP_H

#include <net/udp_tunnel.h>

/*
 * Returns an unbound socket for one IP version, or an ERR_PTR(). Its datagrams go
 * straight to @receive, which finds @owner in the socket's user data.
 *
 * Linux's tunnel helpers are not used, because they are modules that InfiniBand has no need of.
 */
static inline struct socket *sim_udp_socket(struct net *net, int family, void *owner,
					    int (*receive)(struct sock *sk, struct sk_buff *skb))
{
	struct socket *sock;
	int err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, &sock);

	if (err)
		return ERR_PTR(err);
	sock->sk->sk_ipv6only = family == AF_INET6;
	rcu_assign_sk_user_data(sock->sk, owner);
	udp_sk(sock->sk)->encap_type = 1;
	udp_sk(sock->sk)->encap_rcv = receive;
	udp_tunnel_encap_enable(sock->sk);
	return sock;
}

#endif /* _SIM_UDP_H */
