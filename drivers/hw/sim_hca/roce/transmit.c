// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Turning a run of packets into UDP datagrams. The ICRC covers the IP header,
 * so that is written here too.
 */
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

#include "link/frame.h"
#include "roce.h"

/* What a trip through the stack costs an engine's budget. */
#define DATAGRAM_COST	SZ_4K

struct ip_path {
	struct dst_entry *dst;
	struct sock *sk;
	bool is_ipv4;
	bool counts; /* against ROCE_MAX_QUEUED */
	u8 hop_limit;
	__be16 source_port;
};

/* Naming the interface would hide the route to another address of this namespace. */
static struct dst_entry *route_ipv4(struct rnicpi_net_port *port, const struct sim_packet *run,
				    const struct ip_path *path)
{
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		.saddr = rnicpi_gid_ipv4(&run->sgid),
		.daddr = rnicpi_gid_ipv4(&run->dgid),
		.fl4_sport = path->source_port,
		.fl4_dport = htons(ROCE_UDP_PORT),
	};
	struct rtable *route;

	if (inet_addr_type(port->net, flow.daddr) != RTN_LOCAL)
		flow.flowi4_oif = port->ifindex;
	route = ip_route_output_key(port->net, &flow);
	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

static struct dst_entry *route_ipv6(struct rnicpi_net_port *port, const struct sim_packet *run,
				    const struct ip_path *path)
{
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.saddr = rnicpi_gid_ipv6(&run->sgid),
		.daddr = rnicpi_gid_ipv6(&run->dgid),
		.fl6_sport = path->source_port,
		.fl6_dport = htons(ROCE_UDP_PORT),
	};

	if (!ipv6_mod_enabled())
		return ERR_PTR(-EAFNOSUPPORT);
	if (ipv6_addr_type(&flow.daddr) & IPV6_ADDR_LINKLOCAL ||
	    !ipv6_chk_addr(port->net, &flow.daddr, NULL, 0))
		flow.flowi6_oif = port->ifindex;
	/* Without a socket that is bound to it, the interface is only a preference. */
	return ip6_dst_lookup_flow(port->net, path->sk, &flow, NULL);
}

static size_t header_bytes(const struct ip_path *path)
{
	return (path->is_ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)) +
	       sizeof(struct udphdr);
}

static bool neighbour_is_known(const struct sim_packet *run, const struct ip_path *path, bool ask)
{
	const u8 *end = run->dgid.raw + sizeof(run->dgid);
	struct neighbour *neighbour =
		dst_neigh_lookup(path->dst, path->is_ipv4 ? end - sizeof(__be32) : run->dgid.raw);
	bool known;

	if (!neighbour)
		return false;
	if (ask)
		neigh_event_send(neighbour, NULL);
	known = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	neigh_release(neighbour);
	return known;
}

/* Returns words that follow the device's name and say why there is no route, or NULL. */
static const char *find_route(struct sim_roce *roce, const struct sim_packet *run,
			      struct ip_path *path)
{
	struct rnicpi_net_port *port = roce_base(roce)->net_port;
	struct socket *sock;

	path->is_ipv4 = rnicpi_gid_is_ipv4(&run->dgid);
	sock = path->is_ipv4 ? roce->ipv4 : roce->ipv6;
	if (!sock || !memchr_inv(&run->sgid, 0, sizeof(run->sgid)) ||
	    path->is_ipv4 != rnicpi_gid_is_ipv4(&run->sgid))
		return "has lost the address that the QP sends from";

	path->sk = sock->sk;
	/* Routers spread flows by this port, and one QP's packets must stay in order. */
	path->source_port = htons(rdma_get_udp_sport(run->flow_label, run->src_qpn, run->dest_qpn));
	path->dst = path->is_ipv4 ? route_ipv4(port, run, path) : route_ipv6(port, run, path);
	if (IS_ERR(path->dst))
		return "has no route to the peer";
	/* What waits for absent hosts has a bound of its own, and must not stop other QPs. */
	path->counts = roce_queued(roce) < ROCE_MAX_QUEUED / 4 ||
		      neighbour_is_known(run, path, false);
	path->hop_limit = run->hop_limit ?:
			 path->is_ipv4 ? ip4_dst_hoplimit(path->dst) : ip6_dst_hoplimit(path->dst);
	return NULL;
}

int roce_resolve_av(struct rnicpi_context *context, struct rnicpi_ah_attr *av)
{
	struct sim_roce *roce = roce_of(context->device);
	struct sim_packet probe = { .dgid = av->dgid, .flow_label = av->flow_label };
	const char *fault;
	struct ip_path path;
	bool known;

	if (rnicpi_gid_is_ip_group(&av->dgid))
		return 0;
	rnicpi_net_query_gid(context->device, 1, av->sgid_index, &probe.sgid);
	rcu_read_lock();
	fault = find_route(roce, &probe, &path);
	known = !fault && (READ_ONCE(path.dst->dev)->flags & IFF_LOOPBACK ||
			   neighbour_is_known(&probe, &path, true));
	rcu_read_unlock();
	if (fault)
		return rnicpi_refuse(context, -ENETUNREACH, "%s %s", context->device->attr.name,
				     fault);
	dst_release(path.dst);
	if (!known)
		return rnicpi_refuse(context, -EAGAIN, "the next hop has not answered");
	av->hop_limit = path.hop_limit;
	return 0;
}

static void write_ip(struct sk_buff *skb, const struct sim_packet *packet,
		     const struct ip_path *path)
{
	if (path->is_ipv4) {
		skb->protocol = htons(ETH_P_IP);
		*ip_hdr(skb) = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(struct iphdr) / sizeof(u32),
			.tos = packet->traffic_class,
			.tot_len = htons(skb->len),
			.frag_off = htons(IP_DF),
			.ttl = path->hop_limit,
			.protocol = IPPROTO_UDP,
			.saddr = rnicpi_gid_ipv4(&packet->sgid),
			.daddr = rnicpi_gid_ipv4(&packet->dgid),
		};
	} else {
		skb->protocol = htons(ETH_P_IPV6);
		*ipv6_hdr(skb) = (struct ipv6hdr){
			.payload_len = htons(skb->len - sizeof(struct ipv6hdr)),
			.nexthdr = IPPROTO_UDP,
			.hop_limit = path->hop_limit,
			.saddr = rnicpi_gid_ipv6(&packet->sgid),
			.daddr = rnicpi_gid_ipv6(&packet->dgid),
		};
		ip6_flow_hdr(ipv6_hdr(skb), packet->traffic_class, htonl(packet->flow_label));
	}
}

/* For a packet of a whole page, the slab would give two, and may clear them twice. */
static struct sk_buff *make_skb(size_t size)
{
	size_t whole = SKB_DATA_ALIGN(size) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	void *memory = whole > PAGE_SIZE ? netdev_alloc_frag(whole) : NULL;
	struct sk_buff *skb;

	if (!memory)
		return alloc_skb(size, GFP_ATOMIC | __GFP_NOWARN);
	skb = build_skb(memory, whole);
	if (!skb)
		skb_free_frag(memory);
	return skb;
}

static struct sk_buff *build(const struct sim_packet *packet, const struct ip_path *path)
{
	size_t size = sim_packet_bytes(packet) - IB_LRH_BYTES - IB_GRH_BYTES;
	size_t room = LL_RESERVED_SPACE(READ_ONCE(path->dst->dev)), headers = header_bytes(path);
	struct sk_buff *skb = make_skb(room + headers + size);
	u8 *bth, *icrc;

	if (!skb)
		return NULL;
	skb_reserve(skb, room);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, headers - sizeof(struct udphdr));
	bth = skb_put(skb, headers + size) + headers;
	write_ip(skb, packet, path);
	*udp_hdr(skb) = (struct udphdr){
		.source = path->source_port,
		.dest = htons(ROCE_UDP_PORT),
		.len = htons(sizeof(struct udphdr) + size),
	};
	icrc = sim_frame_write_transport(packet, bth);
	put_unaligned(roce_icrc(skb->data, bth, icrc - bth), (__le32 *)icrc);
	return skb;
}

static bool send_one(const struct sim_packet *packet, const struct ip_path *path)
{
	struct sk_buff *skb = build(packet, path);
	int result;

	if (!skb)
		return false;
	skb_dst_set(skb, dst_clone(path->dst));
	if (path->counts)
		skb_set_owner_w(skb, path->sk);
	result = (path->is_ipv4 ? ip_local_out : ip6_local_out)(sock_net(path->sk), path->sk, skb);
	return !net_xmit_eval(result);
}

void roce_transmit(struct sim_delivery *delivery, struct sim_link *link, struct sim_packet *run)
{
	struct sim_roce *roce = roce_of_link(link);
	struct sim_packet rest, packet;
	const char *fault;
	struct ip_path path;
	bool more;

	rnicpi_net_query_gid(roce_base(roce), 1, run->sgid_index, &run->sgid);
	rest = *run;
	delivery->engine->budget -= run->count * DATAGRAM_COST;
	/* Routes are read under RCU, which an engine's own section does not stand for. */
	rcu_read_lock();
	if (sim_packet_longest(run) > READ_ONCE(roce_base(roce)->net_port->mtu))
		fault = "is on an interface whose MTU is too small for the packet";
	else
		fault = find_route(roce, run, &path);
	if (fault) {
		rcu_read_unlock();
		sim_count(&roce->link, SIM_SEND_DROPS, run->count);
		sim_set_reason(delivery, "%s %s", roce_base(roce)->attr.name, fault);
		return;
	}
	do {
		more = sim_packet_split(&rest, &packet);
		if (send_one(&packet, &path))
			continue;
		sim_count(&roce->link, SIM_SEND_DROPS, 1);
		sim_trace_drop(roce_base(roce)->attr.name, 1, "the network stack did not take it");
	} while (more);
	rcu_read_unlock();
	dst_release(path.dst);
}
