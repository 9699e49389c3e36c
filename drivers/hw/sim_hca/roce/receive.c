// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From UDP datagrams to packets. They are taken in batches, in a tasklet, so
 * that one ACK answers many, and no arrival is handled inside a transmission.
 */
#include <net/sock.h>

#include "link/frame.h"
#include "roce.h"

#define MAX_ARRIVALS	4096
#define BATCH		64
/* What the QPs that a batch wakes may send before a worker takes over. */
#define BATCH_BUDGET	(8 * RNICPI_SOFT_SLICE)
#define REPLY_HOP_LIMIT	64
/* RoCE has no SL. Adapters report the kind of header in its place, and UCX relies on that. */
#define SL_FOR_IPV6	1
#define SL_FOR_IPV4	2
/* The largest MTU, and more than any headers need. */
#define MAX_DATAGRAM	(BIT(SIM_MTU_SHIFT) + 128)

/* The skb starts at its UDP header. */
int roce_arrive(struct sock *sk, struct sk_buff *skb)
{
	struct sim_roce *roce = rcu_dereference_sk_user_data(sk);
	bool too_long = skb->len > MAX_DATAGRAM;

	if (unlikely(too_long || skb_queue_len_lockless(&roce->arrivals) >= MAX_ARRIVALS)) {
		sim_count(&roce->link, too_long ? SIM_MALFORMED_DROPS : SIM_OTHER_DROPS, 1);
		sim_trace_drop(roce_base(roce)->attr.name, 1,
			       too_long ? "it is too long" : "the receive backlog is full");
		kfree_skb(skb);
		return 0;
	}
	skb_dst_drop(skb);
	skb_queue_tail(&roce->arrivals, skb);
	tasklet_hi_schedule(&roce->receiver);
	return 0;
}

/* Returns false if there are options or extension headers, which RoCE does not have. */
static bool read_ip(const struct sk_buff *skb, struct sim_packet *packet)
{
	size_t length = skb->data - skb_network_header(skb);

	packet->has_grh = true;
	packet->source = SIM_SOURCE_GID;
	if (ip_hdr(skb)->version == IPVERSION) {
		const struct iphdr *ip = ip_hdr(skb);

		packet->sl = SL_FOR_IPV4;
		packet->sgid = rnicpi_gid_of_ipv4(ip->saddr);
		packet->dgid = rnicpi_gid_of_ipv4(ip->daddr);
		packet->traffic_class = ip->tos;
		packet->hop_limit = ip->ttl;
		return length == sizeof(*ip);
	}
	packet->sl = SL_FOR_IPV6;
	packet->sgid = rnicpi_gid_of_ipv6(&ipv6_hdr(skb)->saddr);
	packet->dgid = rnicpi_gid_of_ipv6(&ipv6_hdr(skb)->daddr);
	packet->traffic_class = ip6_tclass(ip6_flowinfo(ipv6_hdr(skb)));
	packet->flow_label = ntohl(ip6_flowlabel(ipv6_hdr(skb)));
	packet->hop_limit = ipv6_hdr(skb)->hop_limit;
	/* An IPv6 packet must not pass for an IPv4 peer's. */
	return length == sizeof(struct ipv6hdr) && !rnicpi_gid_is_ipv4(&packet->sgid) &&
	       !rnicpi_gid_is_ipv4(&packet->dgid);
}

/* Returns the counter for a packet that is to be dropped, or SIM_RX_PACKETS. */
static enum sim_counter parse(struct sk_buff *skb, struct sim_packet *packet,
			      struct rnicpi_soft_span *span)
{
	const u8 *bth;
	size_t size;

	if (skb->len < sizeof(struct udphdr) + IB_BTH_BYTES + IB_ICRC_BYTES)
		return SIM_MALFORMED_DROPS;
	if (skb_linearize(skb))
		return SIM_OTHER_DROPS;
	*packet = (struct sim_packet){};
	if (!read_ip(skb, packet))
		return SIM_MALFORMED_DROPS;
	bth = skb->data + sizeof(struct udphdr);
	size = skb->len - sizeof(struct udphdr) - IB_ICRC_BYTES;
	if (roce_icrc(skb_network_header(skb), bth, size) !=
	    get_unaligned((const __le32 *)(bth + size)))
		return SIM_BAD_ICRC_DROPS;
	if (!sim_frame_read_transport(packet, span, bth, size))
		return SIM_MALFORMED_DROPS;
	/* The end of the batch brings an ACK in any case. */
	packet->ack_request = false;
	return SIM_RX_PACKETS;
}

static enum sim_counter receive_mad(struct sim_roce *roce, const struct sim_packet *packet,
				    int gid_index)
{
	const struct rnicpi_mad_addr from = {
		.av = {
			.dgid = packet->sgid,
			.flow_label = packet->flow_label,
			.sgid_index = gid_index,
			.flags = RNICPI_AH_GRH,
			.port = 1,
			.hop_limit = REPLY_HOP_LIMIT,
			.traffic_class = packet->traffic_class,
		},
		.qpn = packet->src_qpn,
		.qkey = IB_QP1_QKEY,
	};
	struct ib_mad mad;

	if (packet->opcode != IB_OPCODE_UD_SEND_ONLY || packet->payload.length != sizeof(mad))
		return SIM_MALFORMED_DROPS;
	if (!sim_pkeys_match(packet->pkey, IB_DEFAULT_PKEY_FULL))
		return SIM_BAD_PKEY_DROPS;
	if (packet->qkey != IB_QP1_QKEY)
		return SIM_BAD_QKEY_DROPS;
	memcpy(&mad, rnicpi_soft_span_address(packet->payload.spans), sizeof(mad));
	return rnicpi_receive_mad(roce_base(roce), &from, &mad) ? SIM_RX_PACKETS : SIM_OTHER_DROPS;
}

/* Returns as parse() does. The transport counts its own drops. */
static enum sim_counter deliver(struct sim_delivery *delivery, struct sim_roce *roce,
				struct sim_packet *packet)
{
	int index;

	if (rnicpi_gid_is_ip_group(&packet->dgid)) {
		sim_receive_mcast(delivery, &roce->device, &roce->link, packet);
		return SIM_RX_PACKETS;
	}
	index = rnicpi_net_gid_index(roce_base(roce), &packet->dgid);
	if (index < 0)
		return SIM_OTHER_DROPS;
	if (packet->dest_qpn == SIM_QP_GSI)
		return receive_mad(roce, packet, index);
	sim_receive(delivery, &roce->device, &roce->link, packet);
	return SIM_RX_PACKETS;
}

static void receive_one(struct rnicpi_soft_engine *engine, struct sim_roce *roce,
			struct sk_buff *skb)
{
	struct sim_delivery *delivery = sim_delivery_begin(engine);
	struct sim_packet *packet = &delivery->packet;
	struct sim_link *link = &roce->link;
	struct rnicpi_soft_span span;
	enum sim_counter fate = parse(skb, packet, &span);

	sim_count(link, SIM_RX_PACKETS, 1);
	if (likely(fate == SIM_RX_PACKETS)) {
		sim_count(link, SIM_RX_BYTES, packet->payload.length);
		roce->ip_header = skb_network_header(skb);
		fate = deliver(delivery, roce, packet);
		sim_delivery_finish(delivery);
	}
	if (unlikely(fate != SIM_RX_PACKETS)) {
		sim_count(link, fate, 1);
		sim_trace_drop(roce_base(roce)->attr.name, 1, sim_counter_name(fate));
	}
	consume_skb(skb);
}

void roce_receive(struct tasklet_struct *tasklet)
{
	struct sim_roce *roce = from_tasklet(roce, tasklet, receiver);
	struct rnicpi_soft_engine engine;
	struct sk_buff *skb;

	rnicpi_soft_engine_start(&engine);
	engine.budget = BATCH_BUDGET;
	for (int i = 0; i < BATCH && engine.budget > 0 && (skb = skb_dequeue(&roce->arrivals)); i++)
		receive_one(&engine, roce, skb);
	rnicpi_soft_engine_finish(&engine);
	if (!skb_queue_empty_lockless(&roce->arrivals))
		tasklet_hi_schedule(tasklet);
}

/* An IPv6 header has a GRH's layout. An IPv4 header goes into the last 20 bytes. */
void roce_write_grh(struct sim_link *link, const struct sim_packet *packet, struct ib_grh *grh)
{
	size_t size = rnicpi_gid_is_ipv4(&packet->sgid) ? sizeof(struct iphdr) : sizeof(*grh);

	memcpy((u8 *)(grh + 1) - size, roce_of_link(link)->ip_header, size);
}
