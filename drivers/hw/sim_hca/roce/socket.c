// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The UDP sockets that hold port 4791 on a device's interface.
 */
#include <rnicpi/sockaddr.h>

#include "link/udp.h"
#include "roce.h"

static int bind_port(struct socket *sock, int ifindex)
{
	union rnicpi_sockaddr address = {};

	address.ipv4.sin_family = sock->sk->sk_family;
	address.ipv4.sin_port = htons(ROCE_UDP_PORT);
	return sock_bindtoindex(sock->sk, ifindex, true) ?:
	       kernel_bind(sock, (struct sockaddr_unsized *)&address, sizeof(address));
}

static struct socket *open_socket(struct sim_roce *roce, int family)
{
	struct rnicpi_net_port *port = roce_base(roce)->net_port;
	struct socket *sock = sim_udp_socket(port->net, family, roce, roce_arrive);
	int err;

	if (IS_ERR(sock))
		return sock;
	/* The ICRC does the checksum's job. */
	if (family == AF_INET6)
		udp_set_no_check6_rx(sock->sk, true);
	err = bind_port(sock, port->ifindex);
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

int roce_open_sockets(struct sim_roce *roce, struct netlink_ext_ack *extack)
{
	struct socket *sock = open_socket(roce, AF_INET);

	if (!IS_ERR(sock)) {
		roce->ipv4 = sock;
		sock = open_socket(roce, AF_INET6);
		if (!IS_ERR(sock))
			roce->ipv6 = sock;
		if (!IS_ERR(sock) || PTR_ERR(sock) == -EAFNOSUPPORT)
			return 0;
		roce_close_sockets(roce);
	}
	if (PTR_ERR(sock) == -EADDRINUSE)
		NL_SET_ERR_MSG(extack,
			       "UDP port 4791 is taken in this namespace; if rdma_rxe has it, unload that or use another namespace");
	return PTR_ERR(sock);
}

/* On return nothing arrives any more. */
void roce_close_sockets(struct sim_roce *roce)
{
	sock_release(roce->ipv4);
	if (roce->ipv6)
		sock_release(roce->ipv6);
	synchronize_net();
}
