// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Making and routing the segments that a firewall is asked about.
 */
#include <linux/etherdevice.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "segment.h"

#define HOP_LIMIT	64
#define WINDOW		64240
/* Some rules take a SYN that has no usual MSS for an attack. */
#define MSS		1460
#define SEGMENT_SIZE	(sizeof(struct tcphdr) + TCPOLEN_MSS)

static struct dst_entry *route_ipv4(struct sock *sk, const struct rnicpi_cm_addr *local,
				    const struct rnicpi_cm_addr *peer)
{
	struct flowi4 flow = {
		.flowi4_oif = READ_ONCE(sk->sk_bound_dev_if),
		.flowi4_mark = READ_ONCE(sk->sk_mark),
		.flowi4_uid = sk->sk_uid,
		.flowi4_proto = IPPROTO_TCP,
		.saddr = rnicpi_cm_ipv4(local),
		.daddr = rnicpi_cm_ipv4(peer),
		.fl4_sport = htons(local->port),
		.fl4_dport = htons(peer->port),
	};
	struct rtable *route = ip_route_output_flow(sock_net(sk), &flow, sk);

	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

static struct dst_entry *route_ipv6(struct sock *sk, const struct rnicpi_cm_addr *local,
				    const struct rnicpi_cm_addr *peer)
{
	struct flowi6 flow = {
		.flowi6_oif = READ_ONCE(sk->sk_bound_dev_if),
		.flowi6_mark = READ_ONCE(sk->sk_mark),
		.flowi6_uid = sk->sk_uid,
		.flowi6_proto = IPPROTO_TCP,
		.saddr = rnicpi_cm_ipv6(local),
		.daddr = rnicpi_cm_ipv6(peer),
		.fl6_sport = htons(local->port),
		.fl6_dport = htons(peer->port),
	};

	if (!ipv6_mod_enabled())
		return ERR_PTR(-EAFNOSUPPORT);
	if ((ipv6_addr_type(&flow.saddr) | ipv6_addr_type(&flow.daddr)) & IPV6_ADDR_LINKLOCAL)
		flow.flowi6_oif = peer->ifindex ?: local->ifindex;
	return ip6_dst_lookup_flow(sock_net(sk), sk, &flow, NULL);
}

/* Returns the route that the socket's TCP would take, with a reference; or NULL. */
struct dst_entry *sdp_route_out(struct sock *sk, const struct rnicpi_cm_addr *local,
				const struct rnicpi_cm_addr *peer)
{
	struct dst_entry *route = peer->family == RNICPI_CM_IPV4 ? route_ipv4(sk, local, peer) :
								   route_ipv6(sk, local, peer);

	return IS_ERR(route) ? NULL : route;
}

/* Rules can name its MAC address. Returns false while that is being asked for. */
bool sdp_find_next_hop(struct sdp_party *local, const struct rnicpi_cm_addr *peer)
{
	u32 offset = peer->family == RNICPI_CM_IPV4 ? RNICPI_CM_IPV4_OFFSET : 0;
	struct neighbour *neighbour;
	bool known;

	if (local->route->dev->type != ARPHRD_ETHER)
		return true;
	neighbour = dst_neigh_lookup(local->route, peer->raw + offset);
	if (!neighbour)
		return false;
	known = !neigh_event_send(neighbour, NULL) && READ_ONCE(neighbour->nud_state) & NUD_VALID;
	neigh_ha_snapshot(local->next_hop, neighbour, neighbour->dev);
	neigh_release(neighbour);
	return known;
}

static bool route_in_ipv6(struct sk_buff *skb)
{
	struct flowi6 flow = {
		.flowi6_iif = skb->dev->ifindex,
		.flowi6_mark = skb->mark,
		.flowi6_proto = IPPROTO_TCP,
		.saddr = ipv6_hdr(skb)->saddr,
		.daddr = ipv6_hdr(skb)->daddr,
	};
	struct dst_entry *route;

	if (!ipv6_mod_enabled())
		return false;
	route = ip6_route_input_lookup(dev_net(skb->dev), skb->dev, &flow, skb,
				       RT6_LOOKUP_F_HAS_SADDR);
	skb_dst_set(skb, route);
	return !route->error && ((struct rt6_info *)route)->rt6i_flags & RTF_LOCAL;
}

/* Gives a segment from another host its route, and says whether that ends here. */
bool sdp_route_in(struct sk_buff *skb)
{
	if (!sdp_segment_is_ipv4(skb))
		return route_in_ipv6(skb);
	return !ip_route_input_noref(skb, ip_hdr(skb)->daddr, ip_hdr(skb)->saddr, 0, skb->dev) &&
	       skb_rtable(skb)->rt_type == RTN_LOCAL;
}

static __sum16 push_ipv4(struct sk_buff *skb, __be32 from, __be32 to, __wsum sum)
{
	struct iphdr *header = skb_push(skb, sizeof(*header));

	*header = (struct iphdr){
		.version = 4,
		.ihl = sizeof(*header) / 4,
		.tot_len = htons(skb->len),
		.frag_off = htons(IP_DF),
		.ttl = HOP_LIMIT,
		.protocol = IPPROTO_TCP,
	};
	header->saddr = from;
	header->daddr = to;
	ip_send_check(header);
	skb->protocol = htons(ETH_P_IP);
	return tcp_v4_check(SEGMENT_SIZE, from, to, sum);
}

static __sum16 push_ipv6(struct sk_buff *skb, struct in6_addr from, struct in6_addr to, __wsum sum)
{
	struct ipv6hdr *header = skb_push(skb, sizeof(*header));

	ip6_flow_hdr(header, 0, 0);
	header->payload_len = htons(SEGMENT_SIZE);
	header->nexthdr = IPPROTO_TCP;
	header->hop_limit = HOP_LIMIT;
	header->saddr = from;
	header->daddr = to;
	IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	skb->protocol = htons(ETH_P_IPV6);
	return tcp_v6_check(SEGMENT_SIZE, &from, &to, sum);
}

/*
 * Returns a SYN or a SYN-ACK, or NULL. Its checksum is wrong, so that a rule which
 * rejects it sends nothing, and no host takes it if a rule sends it on.
 */
struct sk_buff *sdp_segment_make(const struct rnicpi_cm_addr *from, const struct rnicpi_cm_addr *to,
				 bool is_answer)
{
	u32 headroom = LL_MAX_HEADER + sizeof(struct ipv6hdr);
	struct sk_buff *skb = alloc_skb(headroom + SEGMENT_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	struct tcphdr *header;
	__wsum sum;

	if (!skb)
		return NULL;
	skb_put_zero(skb, headroom);
	skb_pull(skb, headroom);
	skb_reset_transport_header(skb);
	header = skb_put_zero(skb, SEGMENT_SIZE);
	header->source = htons(from->port);
	header->dest = htons(to->port);
	header->seq = htonl(get_random_u32());
	header->doff = SEGMENT_SIZE / 4;
	header->syn = 1;
	header->ack = is_answer;
	header->window = htons(WINDOW);
	put_unaligned_be32(TCPOPT_MSS << 24 | TCPOLEN_MSS << 16 | MSS, header + 1);

	sum = csum_partial(header, SEGMENT_SIZE, (__force __wsum)1);
	if (to->family == RNICPI_CM_IPV4)
		header->check = push_ipv4(skb, rnicpi_cm_ipv4(from), rnicpi_cm_ipv4(to), sum);
	else
		header->check = push_ipv6(skb, rnicpi_cm_ipv6(from), rnicpi_cm_ipv6(to), sum);
	skb_reset_network_header(skb);
	skb_reset_mac_header(skb);
	return skb;
}

/* Puts an Ethernet header before the data, if the segment's device has those. */
void sdp_segment_frame(struct sk_buff *skb, const u8 *next_hop, bool outgoing)
{
	struct ethhdr *header;

	if (skb->dev->type != ARPHRD_ETHER)
		return;
	skb_set_mac_header(skb, -ETH_HLEN);
	skb_reset_mac_len(skb);
	header = eth_hdr(skb);
	memcpy(header->h_dest, outgoing ? next_hop : skb->dev->dev_addr, ETH_ALEN);
	memcpy(header->h_source, outgoing ? skb->dev->dev_addr : next_hop, ETH_ALEN);
	header->h_proto = skb->protocol;
}

/* False once NAT has changed it. */
bool sdp_segment_is_between(const struct sk_buff *skb, const struct rnicpi_cm_addr *from,
			    const struct rnicpi_cm_addr *to)
{
	if (tcp_hdr(skb)->source != htons(from->port) || tcp_hdr(skb)->dest != htons(to->port))
		return false;
	if (sdp_segment_is_ipv4(skb))
		return ip_hdr(skb)->saddr == rnicpi_cm_ipv4(from) &&
		       ip_hdr(skb)->daddr == rnicpi_cm_ipv4(to);
	return !memcmp(&ipv6_hdr(skb)->saddr, from->raw, sizeof(from->raw)) &&
	       !memcmp(&ipv6_hdr(skb)->daddr, to->raw, sizeof(to->raw));
}
