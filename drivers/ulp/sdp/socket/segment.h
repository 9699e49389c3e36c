/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The SYN and the SYN-ACK that TCP would have exchanged, made only to be shown
 * to a firewall. Every call wants RCU.
 */
#ifndef _SDP_SEGMENT_H
#define _SDP_SEGMENT_H

#include "socket.h"

/* One end of the handshake. All but @addr are NULL if it is on another host. */
struct sdp_party {
	const struct rnicpi_cm_addr *addr;
	struct sock *sk;
	struct dst_entry *route; /* to the other end */
	struct net_device *indev;
	u8 next_hop[MAX_ADDR_LEN];
};

struct dst_entry *sdp_route_out(struct sock *sk, const struct rnicpi_cm_addr *local,
				const struct rnicpi_cm_addr *peer);
bool sdp_find_next_hop(struct sdp_party *local, const struct rnicpi_cm_addr *peer);
bool sdp_route_in(struct sk_buff *skb);
struct sk_buff *sdp_segment_make(const struct rnicpi_cm_addr *from, const struct rnicpi_cm_addr *to,
				 bool is_answer);
void sdp_segment_frame(struct sk_buff *skb, const u8 *next_hop, bool outgoing);
bool sdp_segment_is_between(const struct sk_buff *skb, const struct rnicpi_cm_addr *from,
			    const struct rnicpi_cm_addr *to);

static inline bool sdp_segment_is_ipv4(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IP);
}

#endif /* _SDP_SEGMENT_H */
