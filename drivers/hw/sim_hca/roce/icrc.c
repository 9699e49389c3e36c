// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * RoCEv2's invariant CRC. It covers eight bytes that stand for an LRH, and then
 * the packet from its IP header on. What a router may change counts as ones.
 */
#include <linux/udp.h>

#include "link/crc.h"
#include "link/frame.h"
#include "roce.h"

/* The UDP header lies just before @bth, and @size runs from there up to the ICRC. */
__le32 roce_icrc(const void *ip_header, const u8 *bth, size_t size)
{
	u8 head[IB_LRH_BYTES + sizeof(struct ipv6hdr) + sizeof(struct udphdr) + IB_BTH_BYTES];
	size_t headers = bth - (const u8 *)ip_header;
	u8 *ip = head + IB_LRH_BYTES, *end = ip + headers;

	memset(head, 0xff, IB_LRH_BYTES);
	memcpy(ip, ip_header, headers + IB_BTH_BYTES);
	if (headers == sizeof(struct iphdr) + sizeof(struct udphdr)) {
		ip[offsetof(struct iphdr, tos)] = 0xff;
		ip[offsetof(struct iphdr, ttl)] = 0xff;
		put_unaligned_be16(U16_MAX, ip + offsetof(struct iphdr, check));
	} else {
		/* The traffic class and the flow label. */
		put_unaligned_be32(get_unaligned_be32(ip) | GENMASK(27, 0), ip);
		ip[offsetof(struct ipv6hdr, hop_limit)] = 0xff;
	}
	put_unaligned_be16(U16_MAX, end - sizeof_field(struct udphdr, check));
	end[SIM_BTH_VARIANT_BYTE] = 0xff;
	return cpu_to_le32(~sim_crc32(crc32_le(U32_MAX, head, end + IB_BTH_BYTES - head),
				      bth + IB_BTH_BYTES, size - IB_BTH_BYTES));
}
