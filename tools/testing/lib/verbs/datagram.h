/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Datagrams to any QP or group. */
#ifndef TEST_DATAGRAM_H
#define TEST_DATAGRAM_H

#include "endpoint.h"

#define GROUP_LID 0xc001

/* A field left zero takes the default in brackets. */
struct datagram {
	uint32_t length;
	const struct rnicpi_ah *ah; /* [to the peer] */
	uint32_t qpn; /* [the peer's] */
	uint32_t qkey; /* [the sender's] */
};

/* The header in the first 40 bytes of a receive, in network order. */
struct grh {
	uint32_t version_class_flow;
	uint16_t payload_length;
	uint8_t next_header;
	uint8_t hop_limit;
	struct rnicpi_gid sgid;
	struct rnicpi_gid dgid;
};

/* Sends the start of @ep's buffer, and expects the sender to see success. */
void send_datagram(struct endpoint *ep, const struct datagram *datagram);

#define SEND_DATAGRAM(ep, ...) \
	(test_line = HERE, send_datagram(ep, &(struct datagram){ __VA_ARGS__ }))

/* A different multicast GID for each number. */
struct rnicpi_gid group_gid(uint32_t number);

#endif /* TEST_DATAGRAM_H */
