// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A single packet as the bytes on a cable.
 */
#include "crc.h"
#include "frame.h"

/* 0x100b, with the lowest bit first. */
#define VCRC_POLYNOMIAL		0xd008

static u16 vcrc_table[256] __ro_after_init;

void __init sim_frames_init(void)
{
	for (int byte = 0; byte < ARRAY_SIZE(vcrc_table); byte++) {
		u16 crc = byte;

		for (int bit = 0; bit < BITS_PER_BYTE; bit++)
			crc = crc >> 1 ^ (crc & 1 ? VCRC_POLYNOMIAL : 0);
		vcrc_table[byte] = crc;
	}
}

u16 sim_frame_vcrc(const u8 *frame, size_t size)
{
	u16 crc = U16_MAX;

	while (size--)
		crc = crc >> BITS_PER_BYTE ^ vcrc_table[(u8)crc ^ *frame++];
	return ~crc;
}

/* The fields that a switch or a router may change count as ones. */
u32 sim_frame_icrc(const u8 *frame, size_t size, bool has_grh)
{
	u8 head[IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES];
	size_t bth = IB_LRH_BYTES + (has_grh ? IB_GRH_BYTES : 0);
	size_t masked = bth + IB_BTH_BYTES;
	u8 *grh = head + IB_LRH_BYTES;

	memcpy(head, frame, masked);
	head[0] |= 0xf0;
	if (has_grh) {
		memset(head, 0xff, IB_LRH_BYTES);
		put_unaligned_be32(SIM_GRH_VERSION << 28 | GENMASK(27, 0), grh);
		grh[offsetof(struct ib_grh, hop_limit)] = 0xff;
	}
	head[bth + SIM_BTH_VARIANT_BYTE] = 0xff;
	return ~sim_crc32(crc32_le(U32_MAX, head, masked), frame + masked, size - masked);
}

void sim_frame_grh(const struct sim_packet *packet, struct ib_grh *grh)
{
	grh->version_tclass_flow = cpu_to_be32(SIM_GRH_VERSION << 28 |
					       packet->traffic_class << 20 | packet->flow_label);
	grh->paylen = cpu_to_be16(sim_packet_bytes(packet) - IB_LRH_BYTES - IB_GRH_BYTES);
	grh->next_hdr = SIM_GRH_NEXT_HEADER;
	grh->hop_limit = packet->hop_limit;
	memcpy(grh->sgid.raw, packet->sgid.raw, sizeof(grh->sgid));
	memcpy(grh->dgid.raw, packet->dgid.raw, sizeof(grh->dgid));
}

static u8 *put32(u8 *at, u32 value)
{
	put_unaligned_be32(value, at);
	return at + sizeof(value);
}

static u8 *put64(u8 *at, u64 value)
{
	put_unaligned_be64(value, at);
	return at + sizeof(value);
}

static u8 *put_routing(u8 *at, const struct sim_packet *packet, u8 vl)
{
	u32 words = sim_packet_bytes(packet) / sizeof(u32);
	struct ib_grh grh;

	at = put32(at, (u32)vl << 28 | packet->sl << 20 |
			       (packet->has_grh ? SIM_LNH_GRH : SIM_LNH_BTH) << 16 | packet->dlid);
	at = put32(at, words << 16 | packet->slid);
	if (!packet->has_grh)
		return at;
	sim_frame_grh(packet, &grh);
	memcpy(at, &grh, sizeof(grh));
	return at + sizeof(grh);
}

static u8 *put_transport(u8 *at, const struct sim_packet *packet, u32 pad)
{
	u32 flags = (packet->solicited ? SIM_BTH_SOLICITED : 0) |
		    (packet->has_alternate ? 0 : SIM_BTH_MIGRATED) | pad << 4;
	u8 headers = sim_operation(packet->opcode)->headers;

	at = put32(at, (u32)packet->opcode << 24 | flags << 16 | packet->pkey);
	at = put32(at, packet->dest_qpn);
	at = put32(at, (packet->ack_request ? SIM_BTH_ACK_REQUEST : 0) | packet->psn);
	if (sim_packet_is_datagram(packet))
		at = put32(put32(at, packet->qkey), packet->src_qpn);
	if (headers & SIM_RETH)
		at = put32(put32(put64(at, packet->va), packet->rkey), packet->dma_length);
	if (headers & SIM_ATOMIC_ETH)
		at = put64(put64(put32(put64(at, packet->va), packet->rkey), packet->operand),
			   packet->compare);
	if (headers & SIM_AETH)
		at = put32(at, (u32)packet->syndrome << 24 | packet->msn);
	if (headers & SIM_ATOMIC_ACK_ETH)
		at = put64(at, packet->operand);
	if (headers & SIM_IMMEDIATE)
		at = put32(at, be32_to_cpu(packet->imm_data));
	if (headers & SIM_IETH)
		at = put32(at, packet->invalidate_rkey);
	/* It is data, and so goes as it lies in memory. */
	if (headers & SIM_ATOMIC_DATA)
		at = memcpy(at, &packet->operand, sizeof(u64)) + sizeof(u64);
	return at;
}

/* Writes from the BTH to the padding, and returns where the ICRC goes. */
u8 *sim_frame_write_transport(const struct sim_packet *packet, u8 *bth)
{
	u32 length = packet->payload.length, pad = -length % sizeof(u32);
	u8 *at = put_transport(bth, packet, pad);
	struct rnicpi_soft_span span;

	rnicpi_soft_kernel_span(&span, at, length);
	rnicpi_soft_copy(&span, &packet->payload);
	memset(at + length, 0, pad);
	return at + length + pad;
}

/* @frame has room for sim_packet_bytes() and the VCRC. */
void sim_frame_write(const struct sim_packet *packet, u8 vl, u8 *frame)
{
	u8 *at = sim_frame_write_transport(packet, put_routing(frame, packet, vl));

	put_unaligned_le32(sim_frame_icrc(frame, at - frame, packet->has_grh), at);
	at += IB_ICRC_BYTES;
	put_unaligned_le16(sim_frame_vcrc(frame, at - frame), at);
}
