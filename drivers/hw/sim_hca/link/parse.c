// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The headers of a single packet, from bytes that anyone may have sent.
 */
#include <linux/log2.h>

#include "frame.h"

#define LRH_VERSION_MASK	GENMASK(27, 24)
#define LRH_LENGTH_MASK		0x7ff
#define BTH_PAD_SHIFT		4
#define BTH_VERSION_MASK	0xf

static u32 get32(const u8 **at)
{
	*at += sizeof(u32);
	return get_unaligned_be32(*at - sizeof(u32));
}

static u64 get64(const u8 **at)
{
	*at += sizeof(u64);
	return get_unaligned_be64(*at - sizeof(u64));
}

static bool opcode_exists(u8 opcode)
{
	u16 flags = sim_operation(opcode)->flags;

	switch (opcode & SIM_SERVICE_MASK) {
	case IB_OPCODE_RC:
		return flags;
	case IB_OPCODE_UC:
		return flags & (SIM_OP_SEND | SIM_OP_WRITE) && !(flags & SIM_OP_INVALIDATE);
	default:
		return opcode == IB_OPCODE_UD_SEND_ONLY ||
		       opcode == IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE;
	}
}

static bool may_have_payload(u8 opcode)
{
	return !(sim_operation(opcode)->flags & (SIM_OP_READ | SIM_OP_ATOMIC)) &&
	       opcode != IB_OPCODE_RC_ACKNOWLEDGE && opcode != IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;
}

static void read_extended(struct sim_packet *packet, const u8 *at)
{
	u8 headers = sim_operation(packet->opcode)->headers;

	if (sim_packet_is_datagram(packet)) {
		packet->qkey = get32(&at);
		packet->src_qpn = get32(&at) & RNICPI_QPN_MASK;
	}
	if (headers & (SIM_RETH | SIM_ATOMIC_ETH)) {
		packet->va = get64(&at);
		packet->rkey = get32(&at);
	}
	if (headers & SIM_RETH)
		packet->dma_length = get32(&at);
	if (headers & SIM_ATOMIC_ETH) {
		packet->operand = get64(&at);
		packet->compare = get64(&at);
	}
	if (headers & SIM_AETH) {
		packet->syndrome = *at;
		packet->msn = get32(&at) & RNICPI_PSN_MASK;
	}
	if (headers & SIM_ATOMIC_ACK_ETH)
		packet->operand = get64(&at);
	if (headers & SIM_IMMEDIATE)
		packet->imm_data = cpu_to_be32(get32(&at));
	if (headers & SIM_IETH)
		packet->invalidate_rkey = get32(&at);
	if (headers & SIM_ATOMIC_DATA)
		memcpy(&packet->operand, at, sizeof(packet->operand));
}

/*
 * @size runs from the BTH, which is whole, up to the ICRC. The payload stays in
 * place, and @span is made for it. Returns false if the packet is malformed.
 */
bool sim_frame_read_transport(struct sim_packet *packet, struct rnicpi_soft_span *span,
			      const u8 *bth, size_t size)
{
	size_t pad = bth[1] >> BTH_PAD_SHIFT & (sizeof(u32) - 1), headers, length;
	const u8 *at = bth;

	packet->opcode = bth[0];
	headers = IB_BTH_BYTES + sim_operation(packet->opcode)->header_bytes +
		  (sim_packet_is_datagram(packet) ? IB_DETH_BYTES : 0);
	if (!opcode_exists(packet->opcode) || bth[1] & BTH_VERSION_MASK || size % sizeof(u32) ||
	    size < headers + pad)
		return false;
	length = size - headers - pad;
	if (length > (may_have_payload(packet->opcode) ? BIT(SIM_MTU_SHIFT) : 0))
		return false;

	packet->solicited = bth[1] & SIM_BTH_SOLICITED;
	packet->has_alternate = !(bth[1] & SIM_BTH_MIGRATED);
	packet->pkey = get32(&at);
	packet->dest_qpn = get32(&at) & RNICPI_QPN_MASK;
	packet->ack_request = get_unaligned_be32(at) & SIM_BTH_ACK_REQUEST;
	packet->psn = get32(&at) & RNICPI_PSN_MASK;
	read_extended(packet, at);
	if (sim_operation(packet->opcode)->headers & SIM_ATOMIC_DATA &&
	    packet->dma_length != sizeof(u64))
		return false;

	/* Only a packet that is not a message's last shows its sender's MTU. */
	rnicpi_soft_kernel_span(span, bth + headers, length);
	sim_packet_set_payload(packet, span, length, order_base_2(length));
	return true;
}

/* @size runs from the GRH to the ICRC's end. */
static bool read_grh(struct sim_packet *packet, const u8 *at, size_t size)
{
	struct ib_grh grh;
	u32 first;

	memcpy(&grh, at, sizeof(grh));
	first = be32_to_cpu(grh.version_tclass_flow);
	packet->traffic_class = first >> 20;
	packet->flow_label = first & IB_GRH_FLOWLABEL_MASK;
	packet->hop_limit = grh.hop_limit;
	memcpy(&packet->sgid, &grh.sgid, sizeof(packet->sgid));
	memcpy(&packet->dgid, &grh.dgid, sizeof(packet->dgid));
	return first >> 28 == SIM_GRH_VERSION && grh.next_hdr == SIM_GRH_NEXT_HEADER &&
	       be16_to_cpu(grh.paylen) == size - sizeof(grh);
}

/* The same for a frame from its LRH to its VCRC. Returns 0, -EBADMSG for a CRC, or -EINVAL. */
int sim_frame_read(struct sim_packet *packet, struct rnicpi_soft_span *span, const u8 *frame,
		   size_t size)
{
	size_t bth = IB_LRH_BYTES, icrc;
	const u8 *at = frame;
	u32 first, second;

	if (size < bth + IB_BTH_BYTES + IB_ICRC_BYTES + SIM_VCRC_BYTES)
		return -EINVAL;
	size -= SIM_VCRC_BYTES;
	icrc = size - IB_ICRC_BYTES;
	if (get_unaligned_le16(frame + size) != sim_frame_vcrc(frame, size))
		return -EBADMSG;
	first = get32(&at);
	second = get32(&at);
	*packet = (struct sim_packet){
		.is_smp = first >> 28 == SIM_MANAGEMENT_VL,
		.sl = first >> 20 & (SIM_SLS - 1),
		.has_grh = (first >> 16 & SIM_LNH_GRH) == SIM_LNH_GRH,
		.dlid = first,
		.slid = second,
	};
	bth += packet->has_grh ? IB_GRH_BYTES : 0;
	if (first & LRH_VERSION_MASK || !(first >> 16 & SIM_LNH_BTH) ||
	    (second >> 16 & LRH_LENGTH_MASK) * sizeof(u32) != size || icrc < bth + IB_BTH_BYTES ||
	    (packet->has_grh && !read_grh(packet, at, size - IB_LRH_BYTES)))
		return -EINVAL;
	if (get_unaligned_le32(frame + icrc) != sim_frame_icrc(frame, icrc, packet->has_grh))
		return -EBADMSG;
	return sim_frame_read_transport(packet, span, frame + bth, icrc - bth) ? 0 : -EINVAL;
}
