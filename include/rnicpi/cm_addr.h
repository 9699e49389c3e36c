/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Between a struct rnicpi_cm_addr and the network stack's addresses.
 */
#ifndef _RNICPI_CM_ADDR_H
#define _RNICPI_CM_ADDR_H

#include <linux/unaligned.h>
#include <net/ipv6.h>
#include <rnicpi/cm.h>
#include <rnicpi/sockaddr.h>

static inline __be32 rnicpi_cm_ipv4(const struct rnicpi_cm_addr *addr)
{
	return get_unaligned((const __be32 *)(addr->raw + RNICPI_CM_IPV4_OFFSET));
}

static inline struct in6_addr rnicpi_cm_ipv6(const struct rnicpi_cm_addr *addr)
{
	struct in6_addr ipv6;

	memcpy(&ipv6, addr->raw, sizeof(ipv6));
	return ipv6;
}

/* For an @addr that has no address yet. */
static inline void rnicpi_cm_set_ipv4(struct rnicpi_cm_addr *addr, __be32 ipv4)
{
	addr->family = RNICPI_CM_IPV4;
	put_unaligned(ipv4, (__be32 *)(addr->raw + RNICPI_CM_IPV4_OFFSET));
}

/* Likewise. An IPv4-mapped address becomes IPv4, and only a link-local one takes @scope. */
static inline void rnicpi_cm_set_ipv6(struct rnicpi_cm_addr *addr, const struct in6_addr *ipv6,
				      u32 scope)
{
	if (ipv6_addr_v4mapped(ipv6)) {
		rnicpi_cm_set_ipv4(addr, ipv6->s6_addr32[3]);
		return;
	}
	addr->family = RNICPI_CM_IPV6;
	memcpy(addr->raw, ipv6, sizeof(addr->raw));
	if (ipv6_addr_type(ipv6) & IPV6_ADDR_LINKLOCAL)
		addr->ifindex = scope;
}

/**
 * rnicpi_cm_to_sockaddr() - give an IP address and port as a socket's name
 * @name: filled in, as far as its family goes
 * @addr: the address; for AF_INET6, IPv4 becomes IPv4-mapped
 * @family: AF_INET or AF_INET6
 *
 * Return: the size of the name.
 */
static inline int rnicpi_cm_to_sockaddr(union rnicpi_sockaddr *name,
					const struct rnicpi_cm_addr *addr, sa_family_t family)
{
	__be32 ipv4 = rnicpi_cm_ipv4(addr);

	if (family == AF_INET) {
		name->ipv4 = (struct sockaddr_in){ AF_INET, htons(addr->port), { ipv4 } };
		return sizeof(name->ipv4);
	}
	name->ipv6 = (struct sockaddr_in6){ AF_INET6, htons(addr->port), 0, rnicpi_cm_ipv6(addr) };
	if (addr->family == RNICPI_CM_IPV4)
		ipv6_addr_set_v4mapped(ipv4, &name->ipv6.sin6_addr);
	name->ipv6.sin6_scope_id = ipv6_iface_scope_id(&name->ipv6.sin6_addr, addr->ifindex);
	return sizeof(name->ipv6);
}

#endif /* _RNICPI_CM_ADDR_H */
