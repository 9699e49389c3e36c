/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * Sockets Direct Protocol. Documentation/guides/sdp.md is the guide, and the rules of
 * defs.h hold here too.
 */
#ifndef _UAPI_RNICPI_SDP_H
#define _UAPI_RNICPI_SDP_H

#include "cm_defs.h"

/* For socket(). Addresses are the usual ones, of AF_INET and AF_INET6. */
#define AF_INET_SDP		27
#define AF_INET6_SDP		28
#define PF_INET_SDP		AF_INET_SDP
#define PF_INET6_SDP		AF_INET6_SDP

/* Set as the TCP_ULP of a TCP socket before connect() or listen(), this lets it use SDP. */
#define RNICPI_SDP_ULP		"sdp"

/* The options of SDP. The first two work at SOL_TCP too. */
#define SOL_SDP			27
/* int: the least write that goes without a copy; 0 is never, and -1 the module's default. */
#define SDP_ZCOPY_THRESH	80
/* int, read only: the last bind's negative errno; -ENOENT for an address of no RDMA device. */
#define SDP_LAST_BIND_ERR	81
/* int: &enum rnicpi_sdp_use */
#define RNICPI_SDP_USE		100
/* &struct rnicpi_sdp_info, read only; ENOTCONN unless the socket is an SDP end or listener. */
#define RNICPI_SDP_INFO		101

/**
 * enum rnicpi_sdp_use - what a socket's next connect() or listen() uses
 * @RNICPI_SDP_USE_TCP: plain TCP
 * @RNICPI_SDP_USE_SDP: SDP alone, as a socket of SDP's own families always does
 * @RNICPI_SDP_USE_BOTH: SDP if the peer has it, and else TCP; the default of a TCP socket
 */
enum rnicpi_sdp_use {
	RNICPI_SDP_USE_TCP = 0,
	RNICPI_SDP_USE_SDP = 1,
	RNICPI_SDP_USE_BOTH = 2,
};

/**
 * enum rnicpi_sdp_state - where a socket stands
 * @RNICPI_SDP_LISTENING: it takes connections
 * @RNICPI_SDP_CONNECTING: the Hello is not yet answered, or the answer not confirmed
 * @RNICPI_SDP_ESTABLISHED: both directions are open
 * @RNICPI_SDP_SEND_CLOSED: this end has shut down, and the peer may still send
 * @RNICPI_SDP_RECEIVE_CLOSED: the peer has shut down, and this end may still send
 * @RNICPI_SDP_CLOSING: both have shut down, and data is still on its way
 * @RNICPI_SDP_CLOSED: the connection is over
 */
enum rnicpi_sdp_state {
	RNICPI_SDP_LISTENING = 0,
	RNICPI_SDP_CONNECTING = 1,
	RNICPI_SDP_ESTABLISHED = 2,
	RNICPI_SDP_SEND_CLOSED = 3,
	RNICPI_SDP_RECEIVE_CLOSED = 4,
	RNICPI_SDP_CLOSING = 5,
	RNICPI_SDP_CLOSED = 6,
};

/**
 * struct rnicpi_sdp_info - a listener, or one end of a connection
 * @local: this end
 * @peer: the other end
 * @sent_copied: bytes written, that go through buffers
 * @sent_zero_copied: bytes that the peer has fetched from the writer's memory
 * @received_copied: bytes that came through buffers
 * @received_zero_copied: bytes fetched into the reader's memory
 * @state: &enum rnicpi_sdp_state
 * @pid: the process that connected or listened, or 0 if that cannot be seen from here
 * @qpn: its QP
 * @unsent: bytes that wait for credit
 * @unread: bytes that wait for a reader
 * @credits: how many messages the peer has room for
 * @memory: bytes of buffers that it holds
 * @waiting: a listener's SDP connections that are not yet accepted
 * @reserved: zero
 * @device: the device's name
 * @why: in words, why it was reset or has failed
 */
struct rnicpi_sdp_info {
	struct rnicpi_cm_addr local;
	struct rnicpi_cm_addr peer;
	uint64_t sent_copied;
	uint64_t sent_zero_copied;
	uint64_t received_copied;
	uint64_t received_zero_copied;
	uint32_t state;
	uint32_t pid;
	uint32_t qpn;
	uint32_t unsent;
	uint32_t unread;
	uint32_t credits;
	uint32_t memory;
	uint32_t waiting;
	uint32_t reserved[8];
	char device[RNICPI_NAME_SIZE];
	char why[RNICPI_REASON_SIZE];
};

/*
 * A dump of this generic netlink family lists the sockets of the asker's network
 * namespace: without CAP_NET_ADMIN, only its user's.
 */
#define RNICPI_SDP_FAMILY	"rnicpi_sdp"
#define RNICPI_SDP_CMD_LIST	1
/* &struct rnicpi_sdp_info */
#define RNICPI_SDP_ATTR_INFO	1

#endif /* _UAPI_RNICPI_SDP_H */
