// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sending a datagram from a bound UDP socket, in atomic context. The socket's own
 * sendmsg may sleep: in a security module, or for a cgroup's program.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp.h>

#include "router.h"

#define HEADROOM (LL_MAX_HEADER + sizeof(struct ipv6hdr) + sizeof(struct udphdr))

static int send_ipv4(struct sock *sk, struct sk_buff *skb, const struct sockaddr_in *to)
{
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		.saddr = inet_sk(sk)->inet_saddr,
		.daddr = to->sin_addr.s_addr,
		.fl4_sport = udp_hdr(skb)->source,
		.fl4_dport = to->sin_port,
	};
	struct rtable *route = ip_route_output_key(sock_net(sk), &flow);

	if (IS_ERR(route)) {
		kfree_skb(skb);
		return PTR_ERR(route);
	}
	skb_dst_set(skb, &route->dst);
	udp_set_csum(false, skb, flow.saddr, flow.daddr, skb->len);
	skb_push(skb, sizeof(struct iphdr));
	skb_reset_network_header(skb);
	*ip_hdr(skb) = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(struct iphdr) / sizeof(u32),
		.ttl = ip4_dst_hoplimit(&route->dst),
		.protocol = IPPROTO_UDP,
		.saddr = flow.saddr,
		.daddr = flow.daddr,
	};
	__ip_select_ident(sock_net(sk), ip_hdr(skb), 1);
	return ip_local_out(sock_net(sk), sk, skb);
}

static int send_ipv6(struct sock *sk, struct sk_buff *skb, const struct sockaddr_in6 *to)
{
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.flowi6_oif = to->sin6_scope_id ?: READ_ONCE(sk->sk_bound_dev_if),
		.saddr = inet6_sk(sk)->saddr,
		.daddr = to->sin6_addr,
		.fl6_sport = udp_hdr(skb)->source,
		.fl6_dport = to->sin6_port,
	};
	struct dst_entry *dst = ip6_dst_lookup_flow(sock_net(sk), sk, &flow, NULL);

	if (IS_ERR(dst)) {
		kfree_skb(skb);
		return PTR_ERR(dst);
	}
	skb_dst_set(skb, dst);
	udp6_set_csum(false, skb, &flow.saddr, &flow.daddr, skb->len);
	skb_push(skb, sizeof(struct ipv6hdr));
	skb_reset_network_header(skb);
	*ipv6_hdr(skb) = (struct ipv6hdr){
		.nexthdr = IPPROTO_UDP,
		.hop_limit = ip6_dst_hoplimit(dst),
		.saddr = flow.saddr,
		.daddr = flow.daddr,
	};
	ip6_flow_hdr(ipv6_hdr(skb), 0, 0);
	return ip6_local_out(sock_net(sk), sk, skb);
}

/* Returns whether the stack took it. IP fragments it if it must, and it counts against @sk. */
bool sim_udp_send(struct sock *sk, const union rnicpi_sockaddr *to, const void *data, u32 size)
{
	struct sk_buff *skb = alloc_skb(HEADROOM + size, GFP_ATOMIC | __GFP_NOWARN);
	int result;

	if (!skb)
		return false;
	skb_set_owner_w(skb, sk);
	skb->ignore_df = true;
	skb_reserve(skb, HEADROOM);
	skb_put_data(skb, data, size);
	skb_push(skb, sizeof(struct udphdr));
	skb_reset_transport_header(skb);
	/* The port is at the same place in both families. */
	*udp_hdr(skb) = (struct udphdr){
		.source = inet_sk(sk)->inet_sport,
		.dest = to->ipv4.sin_port,
		.len = htons(skb->len),
	};
	result = to->any.sa_family == AF_INET ? send_ipv4(sk, skb, &to->ipv4) :
						send_ipv6(sk, skb, &to->ipv6);
	return !net_xmit_eval(result);
}
