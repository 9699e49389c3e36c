// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What can be said of an address.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "address.h"

/**
 * rnicpi_cm_is_loopback() - say whether an address is one of IP's loopback addresses
 * @addr: the address
 *
 * Return: whether it is.
 */
bool rnicpi_cm_is_loopback(const struct rnicpi_cm_addr *addr)
{
	struct in6_addr ipv6 = rnicpi_cm_ipv6(addr);

	if (addr->family == RNICPI_CM_IPV4)
		return ipv4_is_loopback(rnicpi_cm_ipv4(addr));
	return addr->family == RNICPI_CM_IPV6 && ipv6_addr_loopback(&ipv6);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_is_loopback);

bool rnicpi_cm_needs_interface(const struct rnicpi_cm_addr *addr)
{
	struct in6_addr ipv6 = rnicpi_cm_ipv6(addr);

	return addr->family == RNICPI_CM_IPV6 && ipv6_addr_type(&ipv6) & IPV6_ADDR_LINKLOCAL;
}

static bool is_multicast(const struct rnicpi_cm_addr *addr)
{
	if (addr->family == RNICPI_CM_IPV4)
		return ipv4_is_multicast(rnicpi_cm_ipv4(addr)) ||
		       ipv4_is_lbcast(rnicpi_cm_ipv4(addr));
	return addr->raw[0] == 0xff;
}

/* Returns NULL, or words that follow "the address" and say what is wrong. */
const char *rnicpi_cm_check_addr(const struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	bool is_gid = addr->family == RNICPI_CM_GID;

	if (addr->family > RNICPI_CM_GID)
		return "has an unknown family";
	if (memchr_inv(addr->reserved, 0, sizeof(addr->reserved)))
		return "has a reserved field set";
	if (addr->family == RNICPI_CM_ANY && !rnicpi_cm_is_wildcard(addr))
		return "has no family";
	if (addr->family == RNICPI_CM_IPV4 && memchr_inv(addr->raw, 0, RNICPI_CM_IPV4_OFFSET))
		return "is IPv4, which belongs in the last four bytes";
	if (is_multicast(addr))
		return "is a group's";
	if (is_gid ? addr->ifindex : addr->pkey)
		return is_gid ? "is a GID, which has no interface" : "has a P_Key, but is no GID";
	if (!is_gid && cm_has_flag(id, RNICPI_CM_BARE))
		return "must be a GID in a bare port space";
	if (addr->ifindex > INT_MAX)
		return "names an interface that does not exist";
	return NULL;
}

/* Returns the interface that holds an IP address, or NULL. The caller is an RCU reader. */
struct net_device *rnicpi_cm_netdev_with(struct net *net, const struct rnicpi_cm_addr *addr)
{
	struct net_device *named = NULL, *holder = NULL;
	struct in6_addr ipv6 = rnicpi_cm_ipv6(addr);

	if (addr->ifindex) {
		named = dev_get_by_index_rcu(net, addr->ifindex);
		if (!named)
			return NULL;
	}
	if (addr->family == RNICPI_CM_IPV4)
		holder = __ip_dev_find(net, rnicpi_cm_ipv4(addr), false);
	else if (ipv6_mod_enabled())
		holder = ipv6_dev_find(net, &ipv6, named);
	return named && holder != named ? NULL : holder;
}
