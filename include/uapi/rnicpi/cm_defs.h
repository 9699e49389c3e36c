/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The vocabulary of the connection manager. The rules of defs.h hold here too.
 */
#ifndef _UAPI_RNICPI_CM_DEFS_H
#define _UAPI_RNICPI_CM_DEFS_H

#include "defs.h"

/* Room for private data. A transport carries less: see Documentation/reference/connections.md. */
#define RNICPI_CM_PRIVATE_SIZE		256
#define RNICPI_CM_MAX_BACKLOG		4096
#define RNICPI_CM_DEFAULT_TIMEOUT_MS	10000
#define RNICPI_CM_MAX_TIMEOUT_MS	3600000

/* A port space is the service ID of its port 0. These are the ones that Linux has. */
#define RNICPI_CM_SPACE_TCP		0x01060000
#define RNICPI_CM_SPACE_UDP		0x01110000
#define RNICPI_CM_SPACE_IB		0x013f0000

/* What a datagram QP gets from the connection manager, unless it has left RESET. */
#define RNICPI_CM_QKEY			0x01234567

/**
 * enum rnicpi_cm_flags - what an ID is for
 * @RNICPI_CM_DATAGRAM: connecting only finds the peer's datagram QP
 * @RNICPI_CM_BARE: a request has no header, so addresses are GIDs, the active
 *	side has no port number, and 0 is a port like any other
 */
enum rnicpi_cm_flags {
	RNICPI_CM_DATAGRAM = 1 << 0,
	RNICPI_CM_BARE = 1 << 1,
};

enum rnicpi_cm_family {
	/* For binding: every address of every family. */
	RNICPI_CM_ANY = 0,
	RNICPI_CM_IPV4 = 1,
	RNICPI_CM_IPV6 = 2,
	RNICPI_CM_GID = 3,
};

/**
 * struct rnicpi_cm_addr - one end of a connection
 * @raw: in network order, with IPv4 in the last four bytes; zero is the family's wildcard
 * @ifindex: the interface, which a link-local IPv6 address needs; or 0
 * @family: &enum rnicpi_cm_family
 * @port: in host order; binding to 0 picks one
 * @pkey: the partition of a GID; 0 is the default one, or any for a listener
 * @reserved: zero
 */
struct rnicpi_cm_addr {
	uint8_t raw[16];
	uint32_t ifindex;
	uint16_t family;
	uint16_t port;
	uint16_t pkey;
	uint16_t reserved[3];
};

/**
 * struct rnicpi_cm_params - one side's parameters; all zero gives the defaults
 * @timeout_ms: for the whole exchange, retries included, or 0. A peer that asks
 *	for time gets more.
 * @mask: which of the six QP attributes below count, &enum rnicpi_qp_attr_mask
 * @private_size: bytes in @private_data. InfiniBand sends no size, so the peer
 *	gets the most that the message holds, filled up with zeros.
 * @max_rd_atomic: by default the device's limit; the passive side has the last word
 * @max_dest_rd_atomic: likewise
 * @retry_cnt: by default 7. The active side's holds for both.
 * @rnr_retry: for the peer's QP; by default 7, which is for ever
 * @timeout: by default what the path needs, or what the active side chose
 * @min_rnr_timer: by default 12, which is 0.64 ms
 * @reserved: zero
 * @private_data: for the peer
 */
struct rnicpi_cm_params {
	uint32_t timeout_ms;
	uint32_t mask;
	uint16_t private_size;
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint8_t timeout;
	uint8_t min_rnr_timer;
	uint8_t reserved[16];
	uint8_t private_data[RNICPI_CM_PRIVATE_SIZE];
};

enum rnicpi_cm_state {
	RNICPI_CM_IDLE = 0,
	RNICPI_CM_BOUND = 1,
	RNICPI_CM_LISTENING = 2,
	RNICPI_CM_RESOLVING = 3,
	RNICPI_CM_RESOLVED = 4,
	RNICPI_CM_REQUESTED = 5,
	RNICPI_CM_CONNECTING = 6,
	RNICPI_CM_ESTABLISHED = 7,
	RNICPI_CM_DISCONNECTING = 8,
	RNICPI_CM_CLOSED = 9,
};

/**
 * enum rnicpi_cm_event_type - an ID's events come in this order
 * @RNICPI_CM_EVENT_REQUEST: a listener has made this new ID, to accept or reject
 * @RNICPI_CM_EVENT_RESOLVED: the device and the way to the peer are known
 * @RNICPI_CM_EVENT_ESTABLISHED: both QPs are ready
 * @RNICPI_CM_EVENT_ALT_PATH: an alternate path is loaded, or the error says why not
 * @RNICPI_CM_EVENT_FAILED: resolving, connecting or accepting did not work
 * @RNICPI_CM_EVENT_DISCONNECTED: the connection has ended, and the QP is in ERR
 * @RNICPI_CM_EVENT_TIME_WAIT_OVER: its packets have died, so the QP may be used again
 * @RNICPI_CM_EVENT_DEVICE_REMOVED: the ID is closed
 */
enum rnicpi_cm_event_type {
	RNICPI_CM_EVENT_REQUEST = 0,
	RNICPI_CM_EVENT_RESOLVED = 1,
	RNICPI_CM_EVENT_ESTABLISHED = 2,
	RNICPI_CM_EVENT_ALT_PATH = 3,
	RNICPI_CM_EVENT_FAILED = 4,
	RNICPI_CM_EVENT_DISCONNECTED = 5,
	RNICPI_CM_EVENT_TIME_WAIT_OVER = 6,
	RNICPI_CM_EVENT_DEVICE_REMOVED = 7,
};

/* Why a peer refused, by InfiniBand's codes. It has more. */
enum rnicpi_cm_reject_reason {
	RNICPI_CM_REJECT_NO_RESOURCES = 3,
	RNICPI_CM_REJECT_TIMEOUT = 4,
	RNICPI_CM_REJECT_NO_LISTENER = 8,
	RNICPI_CM_REJECT_STALE = 10,
	RNICPI_CM_REJECT_CONSUMER = 28,
};

/**
 * struct rnicpi_cm_event - what has happened to an ID
 * @cookie: the ID's; a new ID starts with its listener's
 * @id: its handle
 * @listener: the listener's handle, in a request
 * @type: &enum rnicpi_cm_event_type
 * @error: a positive errno, or 0
 * @reject_reason: &enum rnicpi_cm_reject_reason, with ECONNREFUSED
 * @reserved: zero
 * @peer: the peer's parameters and private data, in a request, in the active side's
 *	RNICPI_CM_EVENT_ESTABLISHED, and with ECONNREFUSED
 * @why: the error in words
 */
struct rnicpi_cm_event {
	uint64_t cookie;
	uint32_t id;
	uint32_t listener;
	uint32_t type;
	uint32_t error;
	uint32_t reject_reason;
	uint32_t reserved;
	struct rnicpi_cm_params peer;
	char why[RNICPI_REASON_SIZE];
};

/**
 * struct rnicpi_cm_info - all that is known about an ID; what is not yet known is zero
 * @space: its port space
 * @local: this end
 * @peer: the other end
 * @av: the way to the peer
 * @id: its handle
 * @flags: &enum rnicpi_cm_flags
 * @state: &enum rnicpi_cm_state
 * @port: of the device, counted from 1
 * @qp_type: &enum rnicpi_qp_type: its QP's, or what a request asks for
 * @qpn: its QP
 * @peer_qpn: the peer's QP
 * @peer_qkey: the Q_Key of the peer's datagram QP
 * @path_mtu: in bytes
 * @pid: the process that made it or its listener; 0 for the kernel
 * @waiting: requests in a listener's backlog
 * @reserved: zero
 * @device: the device's name
 * @why: in words, why it failed or ended
 */
struct rnicpi_cm_info {
	uint64_t space;
	struct rnicpi_cm_addr local;
	struct rnicpi_cm_addr peer;
	struct rnicpi_ah_attr av;
	uint32_t id;
	uint32_t flags;
	uint32_t state;
	uint32_t port;
	uint32_t qp_type;
	uint32_t qpn;
	uint32_t peer_qpn;
	uint32_t peer_qkey;
	uint32_t path_mtu;
	uint32_t pid;
	uint32_t waiting;
	uint32_t reserved[8];
	char device[RNICPI_NAME_SIZE];
	char why[RNICPI_REASON_SIZE];
};

#endif /* _UAPI_RNICPI_CM_DEFS_H */
