// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Hosts that have answered by TCP and not by SDP. This is only a hint of which to
 * try first, so a host may take another's place in the table.
 */
#include <linux/jhash.h>
#include <net/netns/hash.h>

#include "socket.h"

#define HOSTS		512
/* The first is short, as the host may only have been slow. Each repeat doubles it. */
#define MIN_MEMORY	(10 * HZ)
#define MAX_MEMORY	(600 * HZ)

struct silent_host {
	u64 net_cookie;
	struct in6_addr address;
	u32 ifindex;
	u32 memory;
	u64 until;
};

static DEFINE_SPINLOCK(hosts_lock);
static struct silent_host hosts[HOSTS];

static struct silent_host *place_of(const struct net *net, const struct rnicpi_cm_addr *addr)
{
	return &hosts[jhash(addr->raw, sizeof(addr->raw), net_hash_mix(net)) % HOSTS];
}

static bool is_host(const struct silent_host *host, const struct net *net,
		    const struct rnicpi_cm_addr *addr)
{
	return host->memory && host->net_cookie == net->net_cookie &&
	       host->ifindex == addr->ifindex &&
	       !memcmp(&host->address, addr->raw, sizeof(addr->raw));
}

bool sdp_host_is_silent(const struct net *net, const struct rnicpi_cm_addr *addr)
{
	const struct silent_host *host = place_of(net, addr);
	bool silent;

	spin_lock(&hosts_lock);
	silent = is_host(host, net, addr) && time_is_after_jiffies64(host->until);
	spin_unlock(&hosts_lock);
	return silent;
}

void sdp_host_was_silent(const struct net *net, const struct rnicpi_cm_addr *addr)
{
	struct silent_host *host = place_of(net, addr);

	spin_lock(&hosts_lock);
	if (!is_host(host, net, addr))
		*host = (struct silent_host){ net->net_cookie, rnicpi_cm_ipv6(addr), addr->ifindex,
					      MIN_MEMORY };
	else if (time_is_before_jiffies64(host->until))
		host->memory = min_t(u32, 2 * host->memory, MAX_MEMORY);
	host->until = get_jiffies_64() + host->memory;
	spin_unlock(&hosts_lock);
}

void sdp_host_answered(const struct net *net, const struct rnicpi_cm_addr *addr)
{
	struct silent_host *host = place_of(net, addr);

	spin_lock(&hosts_lock);
	if (is_host(host, net, addr))
		host->memory = 0;
	spin_unlock(&hosts_lock);
}
