/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * iWARP on the wire: MPA (RFC 5044 and 6581), DDP (RFC 5041) and RDMAP (RFC 5040 and 7306).
 */
#ifndef _RNIC_WIRE_H
#define _RNIC_WIRE_H

#include <linux/bits.h>
#include <linux/types.h>

#define MPA_REQUEST_KEY		"MPA ID Req Frame"
#define MPA_REPLY_KEY		"MPA ID Rep Frame"
#define MPA_MAX_PRIVATE		512

enum mpa_flags {
	MPA_MARKERS = 0x80,
	MPA_CRC = 0x40,
	MPA_REJECTED = 0x20,
	MPA_ENHANCED = 0x10,
};

struct mpa_frame {
	u8 key[16];
	u8 flags;
	u8 revision;
	__be16 private_size;
	u8 private_data[MPA_MAX_PRIVATE];
};

#define MPA_FRAME_HEADER_SIZE offsetof(struct mpa_frame, private_data)

/* With MPA_ENHANCED, the private data starts with this. */
struct mpa_depths {
	__be16 ird;
	__be16 ord;
};

#define MPA_DEPTH_MASK		0x3fff
/* In place of a depth: the programs have agreed on it by themselves. */
#define MPA_NO_DEPTH		0x3fff
/* In the IRD: either side may send first, after an empty message from the initiator. */
#define MPA_PEER_TO_PEER	0x8000
/* In the ORD: what that message may be. */
#define MPA_READY_BY_WRITE	0x8000
#define MPA_READY_BY_READ	0x4000

/* Ours: on the service port this comes next, and says which listener is meant. */
struct rnic_service_header {
	__be64 service;
	__be16 source_port;
	__be16 reserved;
} __packed;

/* A frame is a length, a DDP segment of that length, padding to four bytes, and a CRC. */
#define MPA_LENGTH_SIZE		2
#define MPA_CRC_SIZE		4
#define MPA_FRAME_SIZE(segment)	(ALIGN(MPA_LENGTH_SIZE + (segment), 4) + MPA_CRC_SIZE)
#define MPA_MAX_FRAME		MPA_FRAME_SIZE(U16_MAX)

#define DDP_TAGGED		0x80
#define DDP_LAST		0x40
#define DDP_VERSION_MASK	0x03
#define DDP_VERSION		0x01
#define RDMAP_VERSION_MASK	0xc0
#define RDMAP_VERSION		0x40
#define RDMAP_OPCODE_MASK	0x0f

/* For empty messages. It is not to be checked, but some adapters give 0 a meaning. */
#define RDMAP_EMPTY_STAG	1

enum rdmap_opcode {
	RDMAP_WRITE,
	RDMAP_READ_REQUEST,
	RDMAP_READ_RESPONSE,
	RDMAP_SEND,
	RDMAP_SEND_INV,
	RDMAP_SEND_SE,
	RDMAP_SEND_SE_INV,
	RDMAP_TERMINATE,
	RDMAP_IMMEDIATE,
	RDMAP_IMMEDIATE_SE,
	RDMAP_ATOMIC_REQUEST,
	RDMAP_ATOMIC_RESPONSE,
	RDMAP_OPCODES,
};

enum ddp_queue {
	DDP_QUEUE_SEND,
	DDP_QUEUE_REQUEST,
	DDP_QUEUE_TERMINATE,
	DDP_QUEUE_RESPONSE,
	DDP_QUEUES,
	DDP_NO_QUEUE = DDP_QUEUES, /* the message is tagged */
};

enum rdmap_atomic {
	RDMAP_FETCH_ADD = 0,
	RDMAP_COMPARE_SWAP = 2,
};

#define RDMAP_ATOMIC_MASK 0xf

struct rdmap_read {
	__be32 sink_stag;
	__be64 sink_offset;
	__be32 size;
	__be32 source_stag;
	__be64 source_offset;
} __packed;

struct rdmap_atomic_request {
	__be32 operation;
	__be32 id;
	__be32 stag;
	__be64 offset;
	__be64 operand;
	__be64 operand_mask;
	__be64 compare;
	__be64 compare_mask;
} __packed;

struct rdmap_atomic_response {
	__be32 id;
	__be64 original;
} __packed;

/* The start of the frame at fault may follow. */
struct rdmap_terminate {
	__be16 cause;
	__be16 flags;
} __packed;

#define TERMINATE_HAS_LENGTH	0x8000
#define TERMINATE_HAS_DDP	0x4000
#define TERMINATE_HAS_READ	0x2000

/* A frame, as far as its headers can reach. */
struct rnic_header {
	__be16 length;
	u8 ddp;
	u8 rdmap;
	__be32 stag; /* of a tagged message; or the one that a SEND invalidates */
	union {
		__be64 tagged_offset;
		struct {
			__be32 queue;
			__be32 msn;
			__be32 offset;
		} __packed;
	} __packed;
	union {
		struct rdmap_read read;
		struct rdmap_atomic_request atomic;
		struct rdmap_atomic_response atomic_response;
		struct {
			__be32 immediate;
			__be32 immediate_rest;
		} __packed;
		struct {
			struct rdmap_terminate terminate;
			u8 culprit[4];
		} __packed;
	} __packed;
} __packed;

/* These count the frame's length field too. */
#define TAGGED_HEADER_SIZE	offsetofend(struct rnic_header, tagged_offset)
#define UNTAGGED_HEADER_SIZE	offsetofend(struct rnic_header, offset)

/* A layer and an error type of four bits each, and a code. */
enum terminate_cause {
	TERM_LOCAL = 0x0000,

	TERM_PROTECTION = 0x0100,
	TERM_INVALID_STAG = 0x0100,
	TERM_BOUNDS = 0x0101,
	TERM_RIGHTS = 0x0102,
	TERM_FOREIGN_STAG = 0x0103,
	TERM_CANNOT_INVALIDATE = 0x0109,

	TERM_RDMAP_VERSION = 0x0205,
	TERM_OPCODE = 0x0206,
	TERM_STREAM = 0x0207,

	TERM_DDP = 0x1000,

	TERM_TAGGED = 0x1100,
	TERM_TAGGED_STAG = 0x1100,
	TERM_TAGGED_BOUNDS = 0x1101,
	TERM_TAGGED_FOREIGN = 0x1102,
	TERM_TAGGED_VERSION = 0x1104,

	TERM_QUEUE = 0x1201,
	TERM_NO_BUFFER = 0x1202,
	TERM_MSN = 0x1203,
	TERM_OFFSET = 0x1204,
	TERM_TOO_LONG = 0x1205,
	TERM_UNTAGGED_VERSION = 0x1206,

	TERM_CRC = 0x2002,
	TERM_LOW_IRD = 0x2006,
	TERM_NO_READY_MESSAGE = 0x2007,
};

#define TERM_TYPE_MASK 0xff00

static inline enum ddp_queue rdmap_queue(u8 opcode)
{
	switch (opcode) {
	case RDMAP_WRITE:
	case RDMAP_READ_RESPONSE:
		return DDP_NO_QUEUE;
	case RDMAP_READ_REQUEST:
	case RDMAP_ATOMIC_REQUEST:
		return DDP_QUEUE_REQUEST;
	case RDMAP_TERMINATE:
		return DDP_QUEUE_TERMINATE;
	case RDMAP_ATOMIC_RESPONSE:
		return DDP_QUEUE_RESPONSE;
	default:
		return DDP_QUEUE_SEND;
	}
}

static inline u32 rdmap_header_size(u8 opcode)
{
	return rdmap_queue(opcode) == DDP_NO_QUEUE ? TAGGED_HEADER_SIZE : UNTAGGED_HEADER_SIZE;
}

#endif /* _RNIC_WIRE_H */
