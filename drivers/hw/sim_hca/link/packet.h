/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Packets: real header fields, and a payload that stays in the sender's pages.
 */
#ifndef _SIM_PACKET_H
#define _SIM_PACKET_H

#include <linux/unaligned.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>
#include <rnicpi/mad_wire.h>
#include <rnicpi/soft.h>

#include "psn.h"

/* A BTH opcode is a transport service and an operation. */
#define SIM_SERVICE_MASK	0xe0
#define SIM_OPERATION_MASK	0x1f
#define SIM_VCRC_BYTES		2
#define SIM_AETH_BYTES		4
#define SIM_MTU_SHIFT		12
#define SIM_FIRST_MULTICAST_LID	0xc000
#define SIM_PKEY_FULL		0x8000
#define SIM_SLS			16
#define SIM_MANAGEMENT_VL	15
#define SIM_QP_SMI		0
#define SIM_QP_GSI		1

enum sim_operation_flags {
	SIM_OP_FIRST = BIT(0), /* starts a message */
	SIM_OP_LAST = BIT(1), /* ends one */
	SIM_OP_SEND = BIT(2),
	SIM_OP_WRITE = BIT(3),
	SIM_OP_READ = BIT(4), /* the request */
	SIM_OP_ATOMIC = BIT(5), /* the request; ATOMIC WRITE too */
	SIM_OP_RESPONSE = BIT(6),
	SIM_OP_IMMEDIATE = BIT(7),
	SIM_OP_INVALIDATE = BIT(8),
};

/* What follows the BTH and any DETH, in this order. */
enum sim_header {
	SIM_RETH = BIT(0),
	SIM_ATOMIC_ETH = BIT(1),
	SIM_AETH = BIT(2),
	SIM_ATOMIC_ACK_ETH = BIT(3),
	SIM_IMMEDIATE = BIT(4),
	SIM_IETH = BIT(5),
	SIM_ATOMIC_DATA = BIT(6),
};

/* An operation that does not exist has no flags. */
struct sim_operation {
	u16 flags;
	u8 without_end; /* what it becomes when later packets are cut off */
	u8 without_start; /* and when earlier ones are */
	u8 headers;
	u8 header_bytes;
};

extern const struct sim_operation sim_operations[SIM_OPERATION_MASK + 1];

/* The AETH syndrome. An ACK carries no credit count; an RNR NAK has its timer in the low bits. */
enum sim_syndrome {
	SIM_ACK = 0x1f,
	SIM_RNR_NAK = 0x20,
	SIM_NAK_SEQUENCE = 0x60,
	SIM_NAK_INVALID = 0x61,
	SIM_NAK_ACCESS = 0x62,
	SIM_NAK_OPERATIONAL = 0x63,
};

#define SIM_SYNDROME_CODE_MASK 0x1f

/**
 * struct sim_label - what a link's chance faults know a packet by; not on the wire
 * @stream: stands for the requester's QP, in its responses too; 0 if there is no label
 * @first_psn: of the stream, so that a packet's place does not depend on the program's choice
 * @attempt: stands for the retry that has sent the request
 */
struct sim_label {
	u32 stream;
	u32 first_psn;
	u16 attempt;
};

/* Both are in delivery.c, and change under sim_lock. */
extern unsigned int sim_chance_wires; /* while there are any, packets need labels */
extern u32 sim_seed_epoch; /* setting a seed starts every stream afresh */

/* Which of an arriving packet's source addresses name its sender. The link that brings it says. */
enum sim_source {
	SIM_SOURCE_LID = BIT(0),
	SIM_SOURCE_GID = BIT(1),
};

/*
 * One descriptor stands for a run of @count packets with consecutive PSNs, all
 * but the last of exactly one MTU. Its opcode is what the run would have if it
 * were one packet. A header field is set only if the opcode has that header.
 */
struct sim_packet {
	/* LRH */
	u16 dlid;
	u16 slid;
	u8 sl;
	bool has_grh;
	bool is_smp; /* it is on VL 15; any other packet's VL follows from its SL, hop by hop */
	u8 source; /* not on the wire: enum sim_source */
	u16 hops; /* likewise: the switches that it has passed */
	u16 routers; /* likewise */
	/* GRH */
	u8 traffic_class;
	u8 hop_limit;
	u8 sgid_index; /* not on the wire: the link makes @sgid of it */
	u32 flow_label;
	struct rnicpi_gid sgid;
	struct rnicpi_gid dgid;
	/* BTH */
	u8 opcode;
	bool solicited;
	bool ack_request;
	bool has_alternate; /* MigReq is clear */
	u16 pkey;
	u32 dest_qpn;
	u32 psn;
	/* DETH; off the wire, any packet has @src_qpn, which then only explains */
	u32 qkey;
	u32 src_qpn;
	/* RETH and AtomicETH; @operand is also an ATOMIC WRITE's data, and AtomicAckETH */
	u32 rkey;
	u32 dma_length;
	u64 va;
	u64 operand;
	u64 compare;
	/* AETH */
	u8 syndrome;
	u32 msn;
	/* ImmDt or IETH */
	union {
		__be32 imm_data;
		u32 invalidate_rkey;
	};

	u32 count;
	u8 mtu_shift;
	struct sim_label label;
	struct rnicpi_soft_payload payload;
};

/* The permissive LID counts too. */
static inline bool sim_lid_is_multicast(u16 lid)
{
	return lid >= SIM_FIRST_MULTICAST_LID;
}

/* The permissive LID is above the groups', but names one port. */
static inline bool sim_lid_is_group(u16 lid)
{
	return sim_lid_is_multicast(lid) && lid != RNICPI_PERMISSIVE_LID;
}

static inline bool sim_packet_is_multicast(const struct sim_packet *packet)
{
	return sim_lid_is_group(packet->dlid);
}

static inline bool sim_pkeys_match(u16 one, u16 other)
{
	return one & ~SIM_PKEY_FULL && !((one ^ other) & ~SIM_PKEY_FULL) &&
	       (one | other) & SIM_PKEY_FULL;
}

static inline const struct sim_operation *sim_operation(u8 opcode)
{
	return &sim_operations[opcode & SIM_OPERATION_MASK];
}

/* Returns the opcode for part of what @opcode covers. */
static inline u8 sim_opcode_part(u8 opcode, bool has_start, bool has_end)
{
	u8 operation = opcode & SIM_OPERATION_MASK;

	if (!has_start)
		operation = sim_operations[operation].without_start;
	if (!has_end)
		operation = sim_operations[operation].without_end;
	return (opcode & SIM_SERVICE_MASK) | operation;
}

static inline void sim_packet_set_payload(struct sim_packet *packet,
					  const struct rnicpi_soft_span *spans, u32 length,
					  unsigned int mtu_shift)
{
	packet->payload = (struct rnicpi_soft_payload){ .spans = spans, .length = length };
	packet->mtu_shift = mtu_shift;
	packet->count = psn_count(length, mtu_shift);
}

static inline bool sim_packet_is_datagram(const struct sim_packet *packet)
{
	return (packet->opcode & SIM_SERVICE_MASK) == IB_OPCODE_UD;
}

/* Returns the size of the longest payload in a run. */
static inline u32 sim_packet_longest(const struct sim_packet *run)
{
	return min(run->payload.length, 1U << run->mtu_shift);
}

/* Returns the bytes of all of a run's packets, each from its LRH to its ICRC. */
static inline u32 sim_packet_bytes(const struct sim_packet *run)
{
	u32 each = IB_LRH_BYTES + IB_BTH_BYTES + IB_ICRC_BYTES + (run->has_grh ? IB_GRH_BYTES : 0) +
		   (sim_packet_is_datagram(run) ? IB_DETH_BYTES : 0);
	/* The first response and the last both have an AETH. */
	bool twice = run->opcode == IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY && run->count > 1;

	return run->count * each + sim_operation(run->opcode)->header_bytes +
	       (twice ? SIM_AETH_BYTES : 0) + round_up(run->payload.length, sizeof(u32));
}

void sim_packet_skip(struct sim_packet *run, u32 count);
bool sim_packet_split(struct sim_packet *run, struct sim_packet *first);

#endif /* _SIM_PACKET_H */
