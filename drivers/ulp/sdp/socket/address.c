// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Between a program's names and the connection manager's addresses.
 */
#include <net/addrconf.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "socket.h"

static int parse_ipv6(const struct sock *sk, const struct sockaddr_in6 *name, int size,
		      struct rnicpi_cm_addr *addr)
{
	const struct in6_addr *ipv6 = &name->sin6_addr;
	u32 scope = size >= sizeof(*name) ? name->sin6_scope_id : 0;

	rnicpi_cm_set_ipv6(addr, ipv6, scope ?: addr->ifindex);
	if (addr->family == RNICPI_CM_IPV4)
		return sk->sk_ipv6only ? -EINVAL : 0;
	if (ipv6_addr_any(ipv6) && !sk->sk_ipv6only)
		addr->family = RNICPI_CM_ANY;
	return ipv6_addr_type(ipv6) & IPV6_ADDR_LINKLOCAL && !addr->ifindex ? -EINVAL : 0;
}

static sa_family_t family_of(const struct sdp_sock *ssk, const struct sockaddr_unsized *name)
{
	if (ssk->native && name->sa_family == AF_INET_SDP)
		return AF_INET;
	if (ssk->native && name->sa_family == AF_INET6_SDP)
		return AF_INET6;
	return name->sa_family;
}

/* Returns the family of the socket's names from now on, or an errno. */
int sdp_parse_name(const struct sdp_sock *ssk, const struct sockaddr_unsized *name, int size,
		   struct rnicpi_cm_addr *addr)
{
	const union rnicpi_sockaddr *given = (const union rnicpi_sockaddr *)name;
	sa_family_t family = ssk->family;

	if (size < (int)sizeof(given->ipv4))
		return -EINVAL;
	/* Programs such as qperf use family 27 for IPv6 too. */
	if (ssk->native && ssk->sk->sk_family == AF_INET && !sdp_has_port(ssk))
		family = family_of(ssk, name) == AF_INET6 ? AF_INET6 : AF_INET;
	if (family == AF_INET6 && size < SIN6_LEN_RFC2133)
		return -EINVAL;
	if (family_of(ssk, name) != family)
		return -EAFNOSUPPORT;

	*addr = (struct rnicpi_cm_addr){
		.ifindex = READ_ONCE(ssk->sk->sk_bound_dev_if),
		.port = ntohs(given->ipv4.sin_port),
	};
	if (family == AF_INET6)
		return parse_ipv6(ssk->sk, &given->ipv6, size, addr) ?: family;
	rnicpi_cm_set_ipv4(addr, given->ipv4.sin_addr.s_addr);
	return family;
}

/* Returns the name's size. */
int sdp_make_name(const struct sdp_sock *ssk, const struct rnicpi_cm_addr *addr,
		  struct sockaddr *name)
{
	return rnicpi_cm_to_sockaddr(container_of(name, union rnicpi_sockaddr, any), addr,
				     ssk->family);
}

/* What TCP has the socket bound to; if nothing, then its family's wildcard and port 0. */
void sdp_carrier_address(struct socket *sock, struct rnicpi_cm_addr *addr)
{
	const struct sdp_sock *ssk = sdp_sock(sock);
	struct sockaddr_storage storage;
	const union rnicpi_sockaddr *name = (const union rnicpi_sockaddr *)&storage;
	int size = ssk->tcp->getname(sock, (struct sockaddr *)&storage, false);

	/* After a failed connection, the name still has the port that TCP has given back. */
	*addr = (struct rnicpi_cm_addr){
		.ifindex = READ_ONCE(ssk->sk->sk_bound_dev_if),
		.port = inet_csk(ssk->sk)->icsk_bind_hash ? ntohs(name->ipv4.sin_port) : 0,
	};
	if (name->any.sa_family == AF_INET6)
		parse_ipv6(ssk->sk, &name->ipv6, size, addr);
	else
		rnicpi_cm_set_ipv4(addr, name->ipv4.sin_addr.s_addr);
}

/* Ports aside. */
bool sdp_addresses_overlap(const struct rnicpi_cm_addr *a, const struct rnicpi_cm_addr *b)
{
	if (a->ifindex && b->ifindex && a->ifindex != b->ifindex)
		return false;
	if (a->family != b->family)
		return a->family == RNICPI_CM_ANY || b->family == RNICPI_CM_ANY;
	return rnicpi_cm_is_wildcard(a) || rnicpi_cm_is_wildcard(b) ||
	       !memcmp(a->raw, b->raw, sizeof(a->raw));
}

/* As on TCP, to connect to a wildcard is to connect to this host. */
void sdp_wildcard_to_loopback(struct rnicpi_cm_addr *addr)
{
	if (!rnicpi_cm_is_wildcard(addr))
		return;
	if (addr->family == RNICPI_CM_IPV4) {
		rnicpi_cm_set_ipv4(addr, htonl(INADDR_LOOPBACK));
	} else {
		addr->family = RNICPI_CM_IPV6;
		addr->raw[sizeof(addr->raw) - 1] = 1;
	}
}

bool sdp_is_own_address(struct net *net, const struct rnicpi_cm_addr *addr)
{
	struct in6_addr ipv6 = rnicpi_cm_ipv6(addr);
	struct net_device *netdev;
	bool own;

	if (addr->family == RNICPI_CM_IPV4)
		return inet_addr_type(net, rnicpi_cm_ipv4(addr)) == RTN_LOCAL;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, addr->ifindex);
	own = ipv6_mod_enabled() && ipv6_chk_addr(net, &ipv6, netdev, false);
	rcu_read_unlock();
	return own;
}

static void ignore_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
}

/* Returns 0, -ENOENT for an address that is this host's but no RDMA device's, or another errno. */
int sdp_probe_address(struct net *net, const struct rnicpi_cm_addr *addr)
{
	struct rnicpi_cm_id *id;
	int err;

	if (rnicpi_cm_is_wildcard(addr))
		return 0;
	id = sdp_create_id(net, NULL, ignore_event);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rnicpi_cm_bind(id, addr);
	rnicpi_cm_destroy(id);
	return err == -ENODEV ? -ENOENT : err;
}
