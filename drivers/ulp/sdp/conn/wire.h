/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The messages of SDP, version 2.2. Each is one SEND, but for the two that
 * travel as the connection manager's private data.
 */
#ifndef _SDP_WIRE_H
#define _SDP_WIRE_H

#include <linux/types.h>

#define SDP_SERVICE_BASE	0x10000
#define SDP_VERSION		0x22
#define SDP_HELLO_SIZE		92
#define SDP_HELLO_ACK_SIZE	196

/* A message needs this many credits, so that each kind leaves room for the next. */
#define SDP_CREDITS_FOR_PAYLOAD	3
#define SDP_CREDITS_FOR_CONTROL	2
#define SDP_CREDITS_FOR_UPDATE	1

enum sdp_mid {
	SDP_HELLO = 0x00,
	SDP_HELLO_ACK = 0x01,
	SDP_DISCONN = 0x02,
	SDP_ABORT_CONN = 0x03,
	SDP_SEND_SM = 0x04,
	SDP_RDMA_RD_COMPL = 0x06,
	SDP_SRC_AVAIL_CANCEL = 0x08,
	SDP_CH_RCV_BUF = 0x0b,
	SDP_CH_RCV_BUF_ACK = 0x0c,
	SDP_SRC_AVAIL = 0xfe,
	SDP_DATA = 0xff,
};

/* The payload's last byte is urgent. */
#define SDP_OOB_PRES	0x01
/* An urgent byte is on its way. */
#define SDP_OOB_PEND	0x02

/*
 * Our own flag, in a byte that others reserve. In a Hello: the client may yet choose
 * TCP. In a HelloAck: so may the listener, and it waits for the client's first message.
 */
#define SDP_TENTATIVE	0x01

/* The header of every message. Sizes of messages and of buffers include it. */
struct sdp_bsdh {
	u8 mid;
	u8 flags;
	__be16 bufs;
	__be32 length;
	__be32 mseq;
	__be32 mseq_ack;
} __packed;

/* The payload that follows is the start of what it describes. */
struct sdp_src_avail {
	__be32 length;
	__be32 rkey;
	__be64 addr;
} __packed;

struct sdp_hello {
	struct sdp_bsdh bsdh;
	u8 version;
	u8 ip_version; /* in the high four bits */
	u8 flags;
	u8 max_adverts;
	__be32 wanted_buffer_size;
	__be32 buffer_size;
	__be16 port;
	__be16 reserved2;
	u8 source[16];
	u8 destination[16];
} __packed;

struct sdp_hello_ack {
	struct sdp_bsdh bsdh;
	u8 version;
	u8 reserved;
	u8 flags;
	u8 max_adverts;
	__be32 buffer_size;
} __packed;

#endif /* _SDP_WIRE_H */
