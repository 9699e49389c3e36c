/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The vocabulary of the verbs, shared by the kernel, the ABI and librnicpi.
 *
 * librnicpi's public header includes this file, so it uses C11 types alone.
 * Every struct has the same layout in 32-bit and 64-bit programs. Reserved
 * fields are zero. Where libibverbs has the same constant, the value is equal.
 */
#ifndef _UAPI_RNICPI_DEFS_H
#define _UAPI_RNICPI_DEFS_H

#ifdef __KERNEL__
#include <linux/types.h>
#define rnicpi_be32 __be32
#else
#include <stdint.h>
#define rnicpi_be32 uint32_t
#endif

/* Sizes of text buffers, the terminating NUL included. */
#define RNICPI_NAME_SIZE	32
#define RNICPI_REASON_SIZE	160

/* A UD receive buffer starts with room for a global route header. */
#define RNICPI_GRH_SIZE		40
#define RNICPI_MULTICAST_QPN	0xffffff
#define RNICPI_QPN_MASK		0xffffffU
#define RNICPI_PSN_MASK		0xffffffU
/*
 * Locally administered. A simulated node may have any vendor's ID, but programs
 * that saw one in a device's attributes would expect that vendor's extensions.
 */
#define RNICPI_VENDOR_ID	0x02726e
/* Our adapters' ACK delay, 4.096 us * 2^15: a responder may have to wait for a CPU. */
#define RNICPI_ACK_DELAY	15
#define RNICPI_PKEY_FULL_MEMBER	0x8000

enum rnicpi_node_type {
	RNICPI_NODE_IB_CA = 1,
	RNICPI_NODE_IB_SWITCH = 2,
	RNICPI_NODE_IB_ROUTER = 3,
	RNICPI_NODE_RNIC = 4,
	RNICPI_NODE_USNIC = 5,
	/* From here up, node types, link layers and protocols are a provider's own. */
	RNICPI_NODE_PRIVATE = 128,
};

enum rnicpi_link_layer {
	RNICPI_LINK_INFINIBAND = 1,
	RNICPI_LINK_ETHERNET = 2,
	RNICPI_LINK_OPA = 3,
	RNICPI_LINK_PRIVATE = 128,
};

enum rnicpi_protocol {
	RNICPI_PROTOCOL_IB = 1,
	RNICPI_PROTOCOL_ROCE_V2 = 2,
	RNICPI_PROTOCOL_IWARP = 3,
	RNICPI_PROTOCOL_USNIC = 4,
	RNICPI_PROTOCOL_OPA = 5,
	RNICPI_PROTOCOL_PRIVATE = 128,
};

/**
 * enum rnicpi_port_cap - what a port can do; fixed while its device exists
 * @RNICPI_PORT_CAP_RC: reliable connected QPs
 * @RNICPI_PORT_CAP_UC: unreliable connected QPs
 * @RNICPI_PORT_CAP_UD: datagram QPs and address handles
 * @RNICPI_PORT_CAP_MULTICAST: datagram QPs can attach to groups
 * @RNICPI_PORT_CAP_LID: peers are addressed by LID
 * @RNICPI_PORT_CAP_GRH_REQUIRED: every address needs a global route
 * @RNICPI_PORT_CAP_SMI: QP 0, for subnet management
 * @RNICPI_PORT_CAP_GSI: QP 1, for all other management datagrams
 * @RNICPI_PORT_CAP_SA: paths and multicast groups come from a subnet administrator
 * @RNICPI_PORT_CAP_IB_CM: connections are made by InfiniBand's CM, over QP 1
 * @RNICPI_PORT_CAP_OWN_CM: connections are made by the provider
 * @RNICPI_PORT_CAP_IP: it is on a network interface, whose addresses are its GIDs
 * @RNICPI_PORT_CAP_REMOTE_SINK: the region that a READ fills needs remote write
 */
enum rnicpi_port_cap {
	RNICPI_PORT_CAP_RC = 1 << 0,
	RNICPI_PORT_CAP_UC = 1 << 1,
	RNICPI_PORT_CAP_UD = 1 << 2,
	RNICPI_PORT_CAP_MULTICAST = 1 << 3,
	RNICPI_PORT_CAP_LID = 1 << 4,
	RNICPI_PORT_CAP_GRH_REQUIRED = 1 << 5,
	RNICPI_PORT_CAP_SMI = 1 << 6,
	RNICPI_PORT_CAP_GSI = 1 << 7,
	RNICPI_PORT_CAP_SA = 1 << 8,
	RNICPI_PORT_CAP_IB_CM = 1 << 9,
	RNICPI_PORT_CAP_OWN_CM = 1 << 10,
	RNICPI_PORT_CAP_IP = 1 << 11,
	RNICPI_PORT_CAP_REMOTE_SINK = 1 << 12,
};

/**
 * enum rnicpi_device_cap - optional verbs that have no limit to announce them
 * @RNICPI_DEVICE_CAP_ATOMIC: compare-and-swap and fetch-and-add, which are
 *	also atomic against the CPUs
 * @RNICPI_DEVICE_CAP_ATOMIC_WRITE: the 8-byte ATOMIC WRITE
 * @RNICPI_DEVICE_CAP_IMMEDIATE: immediate data
 * @RNICPI_DEVICE_CAP_INVALIDATE: local invalidate and SEND with invalidate
 * @RNICPI_DEVICE_CAP_REREG_MR: re-registration
 * @RNICPI_DEVICE_CAP_RESIZE_CQ: CQs can be resized
 * @RNICPI_DEVICE_CAP_RESIZE_SRQ: SRQs can be resized
 * @RNICPI_DEVICE_CAP_TIMESTAMP: completions can carry a time
 * @RNICPI_DEVICE_CAP_LAST_BYTE_LAST: a WRITE's last byte is stored after the rest
 * @RNICPI_DEVICE_CAP_PATH_MIGRATION: alternate paths
 */
enum rnicpi_device_cap {
	RNICPI_DEVICE_CAP_ATOMIC = 1 << 0,
	RNICPI_DEVICE_CAP_ATOMIC_WRITE = 1 << 1,
	RNICPI_DEVICE_CAP_IMMEDIATE = 1 << 2,
	RNICPI_DEVICE_CAP_INVALIDATE = 1 << 3,
	RNICPI_DEVICE_CAP_REREG_MR = 1 << 4,
	RNICPI_DEVICE_CAP_RESIZE_CQ = 1 << 5,
	RNICPI_DEVICE_CAP_RESIZE_SRQ = 1 << 6,
	RNICPI_DEVICE_CAP_TIMESTAMP = 1 << 7,
	RNICPI_DEVICE_CAP_LAST_BYTE_LAST = 1 << 8,
	RNICPI_DEVICE_CAP_PATH_MIGRATION = 1 << 9,
};

enum rnicpi_port_state {
	RNICPI_PORT_DOWN = 1,
	RNICPI_PORT_INIT = 2,
	RNICPI_PORT_ARMED = 3,
	RNICPI_PORT_ACTIVE = 4,
};

enum rnicpi_phys_state {
	RNICPI_PHYS_POLLING = 2,
	RNICPI_PHYS_DISABLED = 3,
	RNICPI_PHYS_LINK_UP = 5,
};

enum rnicpi_object_type {
	RNICPI_OBJECT_PD = 0,
	RNICPI_OBJECT_MR = 1,
	RNICPI_OBJECT_MW = 2,
	RNICPI_OBJECT_CHANNEL = 3,
	RNICPI_OBJECT_CQ = 4,
	RNICPI_OBJECT_SRQ = 5,
	RNICPI_OBJECT_QP = 6,
	RNICPI_OBJECT_AH = 7,
};

/* Bit 6 is kept for on-demand paging. */
enum rnicpi_access {
	RNICPI_ACCESS_LOCAL_WRITE = 1 << 0,
	RNICPI_ACCESS_REMOTE_WRITE = 1 << 1,
	RNICPI_ACCESS_REMOTE_READ = 1 << 2,
	RNICPI_ACCESS_REMOTE_ATOMIC = 1 << 3,
	RNICPI_ACCESS_MW_BIND = 1 << 4,
	RNICPI_ACCESS_ZERO_BASED = 1 << 5,
	/* For a region: a WRITE's last byte says nothing of its others. */
	RNICPI_ACCESS_RELAXED_ORDERING = 1 << 20,
};

/* What a re-registration changes. */
enum rnicpi_rereg_mask {
	RNICPI_REREG_RANGE = 1 << 0,
	RNICPI_REREG_PD = 1 << 1,
	RNICPI_REREG_ACCESS = 1 << 2,
};

enum rnicpi_mw_type {
	RNICPI_MW_TYPE_1 = 1,
	RNICPI_MW_TYPE_2 = 2,
};

enum rnicpi_cq_flags {
	RNICPI_CQ_TIMESTAMP = 1 << 0,
	/* Its capacity is not rounded up. */
	RNICPI_CQ_EXACT = 1 << 1,
};

enum rnicpi_arm {
	RNICPI_ARM_SOLICITED = 1,
	RNICPI_ARM_ALL = 3,
};

/* 9 and 10 are kept for XRC. The management QPs are the core's, and not verbs objects. */
enum rnicpi_qp_type {
	RNICPI_QP_RC = 2,
	RNICPI_QP_UC = 3,
	RNICPI_QP_UD = 4,
};

enum rnicpi_qp_flags {
	RNICPI_QP_SIGNAL_ALL = 1 << 0,
	/* No request is made late on purpose, so its owner's mistakes may not show. */
	RNICPI_QP_PROMPT = 1 << 1,
};

enum rnicpi_qp_state {
	RNICPI_QPS_RESET = 0,
	RNICPI_QPS_INIT = 1,
	RNICPI_QPS_RTR = 2,
	RNICPI_QPS_RTS = 3,
	RNICPI_QPS_SQD = 4,
	RNICPI_QPS_SQE = 5,
	RNICPI_QPS_ERR = 6,
};

/* Which fields of &struct rnicpi_qp_attr a modify sets. */
enum rnicpi_qp_attr_mask {
	RNICPI_QP_STATE = 1 << 0,
	RNICPI_QP_CUR_STATE = 1 << 1,
	RNICPI_QP_NOTIFY_DRAINED = 1 << 2,
	RNICPI_QP_ACCESS = 1 << 3,
	RNICPI_QP_PKEY_INDEX = 1 << 4,
	RNICPI_QP_PORT = 1 << 5,
	RNICPI_QP_QKEY = 1 << 6,
	RNICPI_QP_AV = 1 << 7,
	RNICPI_QP_PATH_MTU = 1 << 8,
	RNICPI_QP_TIMEOUT = 1 << 9,
	RNICPI_QP_RETRY_CNT = 1 << 10,
	RNICPI_QP_RNR_RETRY = 1 << 11,
	RNICPI_QP_RQ_PSN = 1 << 12,
	RNICPI_QP_MAX_RD_ATOMIC = 1 << 13,
	RNICPI_QP_ALT_PATH = 1 << 14,
	RNICPI_QP_MIN_RNR_TIMER = 1 << 15,
	RNICPI_QP_SQ_PSN = 1 << 16,
	RNICPI_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	RNICPI_QP_PATH_MIG_STATE = 1 << 18,
	RNICPI_QP_DEST_QPN = 1 << 20,
};

enum rnicpi_wr_opcode {
	RNICPI_WR_WRITE = 0,
	RNICPI_WR_WRITE_IMM = 1,
	RNICPI_WR_SEND = 2,
	RNICPI_WR_SEND_IMM = 3,
	RNICPI_WR_READ = 4,
	RNICPI_WR_COMPARE_SWAP = 5,
	RNICPI_WR_FETCH_ADD = 6,
	RNICPI_WR_LOCAL_INV = 7,
	RNICPI_WR_BIND_MW = 8,
	RNICPI_WR_SEND_INV = 9,
	RNICPI_WR_ATOMIC_WRITE = 15,
	RNICPI_WR_REG_MR = 16,
};

enum rnicpi_send_flags {
	RNICPI_SEND_FENCE = 1 << 0,
	RNICPI_SEND_SIGNALED = 1 << 1,
	RNICPI_SEND_SOLICITED = 1 << 2,
	RNICPI_SEND_INLINE = 1 << 3,
};

enum rnicpi_wc_status {
	RNICPI_WC_SUCCESS = 0,
	RNICPI_WC_LOC_LEN_ERR = 1,
	RNICPI_WC_LOC_QP_OP_ERR = 2,
	RNICPI_WC_LOC_PROT_ERR = 4,
	RNICPI_WC_WR_FLUSH_ERR = 5,
	RNICPI_WC_MW_BIND_ERR = 6,
	RNICPI_WC_BAD_RESP_ERR = 7,
	RNICPI_WC_LOC_ACCESS_ERR = 8,
	RNICPI_WC_REM_INV_REQ_ERR = 9,
	RNICPI_WC_REM_ACCESS_ERR = 10,
	RNICPI_WC_REM_OP_ERR = 11,
	RNICPI_WC_RETRY_EXC_ERR = 12,
	RNICPI_WC_RNR_RETRY_EXC_ERR = 13,
};

/* Receive opcodes have the RNICPI_WC_RECV bit. */
enum rnicpi_wc_opcode {
	RNICPI_WC_SEND = 0,
	RNICPI_WC_WRITE = 1,
	RNICPI_WC_READ = 2,
	RNICPI_WC_COMPARE_SWAP = 3,
	RNICPI_WC_FETCH_ADD = 4,
	RNICPI_WC_BIND_MW = 5,
	RNICPI_WC_LOCAL_INV = 6,
	RNICPI_WC_ATOMIC_WRITE = 9,
	RNICPI_WC_REG_MR = 64,
	RNICPI_WC_RECV = 128,
	RNICPI_WC_RECV_WRITE_IMM = 129,
};

enum rnicpi_wc_flags {
	RNICPI_WC_GRH = 1 << 0,
	RNICPI_WC_WITH_IMM = 1 << 1,
	RNICPI_WC_WITH_INV = 1 << 3,
};

enum rnicpi_event_type {
	RNICPI_EVENT_CQ_ERR = 0,
	RNICPI_EVENT_QP_FATAL = 1,
	RNICPI_EVENT_QP_REQ_ERR = 2,
	RNICPI_EVENT_QP_ACCESS_ERR = 3,
	RNICPI_EVENT_COMM_EST = 4,
	RNICPI_EVENT_SQ_DRAINED = 5,
	RNICPI_EVENT_PATH_MIG = 6,
	RNICPI_EVENT_PATH_MIG_ERR = 7,
	RNICPI_EVENT_DEVICE_FATAL = 8,
	RNICPI_EVENT_PORT_ACTIVE = 9,
	RNICPI_EVENT_PORT_ERR = 10,
	RNICPI_EVENT_LID_CHANGE = 11,
	RNICPI_EVENT_PKEY_CHANGE = 12,
	RNICPI_EVENT_SM_CHANGE = 13,
	RNICPI_EVENT_SRQ_ERR = 14,
	RNICPI_EVENT_SRQ_LIMIT_REACHED = 15,
	RNICPI_EVENT_QP_LAST_WQE_REACHED = 16,
	RNICPI_EVENT_CLIENT_REREGISTER = 17,
	RNICPI_EVENT_GID_CHANGE = 18,
	RNICPI_EVENT_COMPLETION = 64,
};

/**
 * struct rnicpi_event - a completion event or an asynchronous event
 * @cookie: the cookie of the CQ, SRQ or QP; 0 for a port or device event
 * @type: &enum rnicpi_event_type
 * @port: the port of a port event, or 0
 */
struct rnicpi_event {
	uint64_t cookie;
	uint32_t type;
	uint32_t port;
};

/**
 * struct rnicpi_gid - a global identifier
 * @raw: subnet prefix, then interface ID, in network order
 */
struct rnicpi_gid {
	uint8_t raw[16];
};

/**
 * struct rnicpi_sge - one piece of a local buffer
 * @addr: its address within the region; for inline data, a pointer
 * @length: its size; an empty piece is skipped and its key is not checked
 * @lkey: the region's local key
 */
struct rnicpi_sge {
	uint64_t addr;
	uint32_t length;
	uint32_t lkey;
};

enum rnicpi_ah_flags {
	RNICPI_AH_GRH = 1 << 0,
};

/**
 * struct rnicpi_ah_attr - the way to a peer
 * @dgid: destination GID, with RNICPI_AH_GRH
 * @flow_label: 20 bits, with RNICPI_AH_GRH
 * @dlid: destination LID, on a port with RNICPI_PORT_CAP_LID
 * @sgid_index: source GID, with RNICPI_AH_GRH
 * @flags: &enum rnicpi_ah_flags
 * @port: the local port, counted from 1
 * @sl: service level, 0 to 15
 * @src_path_bits: low bits of the source LID
 * @hop_limit: with RNICPI_AH_GRH; on a port with RNICPI_PORT_CAP_IP, 0 is the route's
 * @traffic_class: with RNICPI_AH_GRH
 * @static_rate: InfiniBand's rate code, or 0 for the port's own rate
 * @reserved: zero
 */
struct rnicpi_ah_attr {
	struct rnicpi_gid dgid;
	uint32_t flow_label;
	uint32_t dlid;
	uint16_t sgid_index;
	uint8_t flags;
	uint8_t port;
	uint8_t sl;
	uint8_t src_path_bits;
	uint8_t hop_limit;
	uint8_t traffic_class;
	uint8_t static_rate;
	uint8_t reserved[3];
};

/**
 * enum rnicpi_home - the network namespace that a device belongs to
 * @RNICPI_HOME_FIRST: the first
 * @RNICPI_HOME_HERE: the caller's, which is not the first
 * @RNICPI_HOME_ELSEWHERE: a third. Programs in a host see no such device, nor the first's.
 */
enum rnicpi_home {
	RNICPI_HOME_FIRST = 0,
	RNICPI_HOME_HERE = 1,
	RNICPI_HOME_ELSEWHERE = 2,
};

/**
 * struct rnicpi_device_attr - a device's identity and limits
 * @name: such as "sim0"
 * @provider: the module that drives it
 * @node_guid: in host order
 * @system_guid: in host order
 * @caps: &enum rnicpi_device_cap
 * @max_mr_size: bytes in a region
 * @index: a number that no earlier device had
 * @node_type: &enum rnicpi_node_type
 * @num_ports: ports, which are counted from 1
 * @max_pd: PDs on the device
 * @max_mr: regions on the device
 * @max_mw: windows on the device, or 0
 * @max_cq: CQs on the device
 * @max_srq: SRQs on the device, or 0
 * @max_qp: QPs on the device
 * @max_ah: address handles on the device
 * @max_wr: entries in a send, receive or shared receive queue
 * @max_cqe: entries in a CQ
 * @max_sge: pieces in a request
 * @max_inline: bytes of inline data in a request
 * @max_rd_atomic: READs and atomics in flight on a QP, in each direction
 * @max_fast_reg_pages: pages in a fast-registration region, or 0
 * @max_mcast_attach: attachments of QPs to groups on the device
 * @max_sge_rd: pieces in a READ; a provider may leave it 0, for @max_sge
 * @vendor_id: an OUI; a provider may leave it 0, for RNICPI_VENDOR_ID
 * @device_id: the vendor's number for the part
 * @pci_domain: the device is the PCI function 00:00.0 of this domain; 0 if it is none
 * @home: &enum rnicpi_home, when the device was queried or opened
 * @reserved: zero
 */
struct rnicpi_device_attr {
	char name[RNICPI_NAME_SIZE];
	char provider[RNICPI_NAME_SIZE];
	uint64_t node_guid;
	uint64_t system_guid;
	uint64_t caps;
	uint64_t max_mr_size;
	uint32_t index;
	uint32_t node_type;
	uint32_t num_ports;
	uint32_t max_pd;
	uint32_t max_mr;
	uint32_t max_mw;
	uint32_t max_cq;
	uint32_t max_srq;
	uint32_t max_qp;
	uint32_t max_ah;
	uint32_t max_wr;
	uint32_t max_cqe;
	uint32_t max_sge;
	uint32_t max_inline;
	uint32_t max_rd_atomic;
	uint32_t max_fast_reg_pages;
	uint32_t max_mcast_attach;
	uint32_t max_sge_rd;
	uint32_t vendor_id;
	uint32_t device_id;
	uint32_t pci_domain;
	uint32_t home;
	uint32_t reserved[18];
};

/**
 * struct rnicpi_port_attr - a port's identity and present state
 * @guid: in host order
 * @caps: &enum rnicpi_port_cap
 * @link_layer: &enum rnicpi_link_layer
 * @protocol: &enum rnicpi_protocol
 * @state: &enum rnicpi_port_state
 * @max_mtu: in bytes
 * @active_mtu: in bytes
 * @max_msg_size: in bytes
 * @lid: base LID, or 0
 * @lmc: the port answers to 2^@lmc LIDs
 * @sm_lid: where the subnet manager is, or 0
 * @gid_table_len: entries, of which some may be empty
 * @pkey_table_len: entries, of which some may be empty
 * @width: lanes
 * @lane_mbps: nominal rate of one lane, in Mbit/s
 * @num_counters: how many counters the port has
 * @phys_state: &enum rnicpi_phys_state
 * @sm_sl: the service level for reaching the subnet manager
 * @subnet_timeout: a packet crosses the subnet within 4.096 us * 2^@subnet_timeout
 * @cap_mask: InfiniBand's capability mask, with RNICPI_PORT_CAP_GSI
 * @data_vls: how many virtual lanes it can have for data, or 0
 * @ifindex: with RNICPI_PORT_CAP_IP: its interface, in the namespace that has that
 * @netdev: the name of that interface
 * @pkey_violations: packets dropped for their P_Key, up to 65,535; a manager may clear it
 * @qkey_violations: likewise, for their Q_Key
 * @reserved: zero
 */
struct rnicpi_port_attr {
	uint64_t guid;
	uint64_t caps;
	uint32_t link_layer;
	uint32_t protocol;
	uint32_t state;
	uint32_t max_mtu;
	uint32_t active_mtu;
	uint32_t max_msg_size;
	uint32_t lid;
	uint32_t lmc;
	uint32_t sm_lid;
	uint32_t gid_table_len;
	uint32_t pkey_table_len;
	uint32_t width;
	uint32_t lane_mbps;
	uint32_t num_counters;
	uint32_t phys_state;
	uint32_t sm_sl;
	uint32_t subnet_timeout;
	uint32_t cap_mask;
	uint32_t data_vls;
	uint32_t ifindex;
	char netdev[16];
	uint32_t pkey_violations;
	uint32_t qkey_violations;
	uint32_t reserved[2];
};

/**
 * struct rnicpi_counter - one of a port's counters
 * @name: lower case, such as "tx_packets"
 * @value: the count since the port came to exist
 */
struct rnicpi_counter {
	char name[RNICPI_NAME_SIZE];
	uint64_t value;
};

/**
 * struct rnicpi_usage - what all users together hold on a device
 * @pinned_pages: pages of registered user memory
 * @contexts: open contexts, the asker's included
 * @connections: what the InfiniBand CM keeps, those in time-wait included
 * @objects: indexed by &enum rnicpi_object_type
 */
struct rnicpi_usage {
	uint64_t pinned_pages;
	uint32_t contexts;
	uint32_t connections;
	uint32_t objects[16];
};

/**
 * struct rnicpi_key_attr - what a region's or window's key grants now
 * @iova: address of the first byte
 * @length: in bytes
 * @key: the remote key
 * @access: &enum rnicpi_access
 * @valid: 0 if the key is invalidated or not yet bound, and so grants nothing
 * @reserved: zero
 */
struct rnicpi_key_attr {
	uint64_t iova;
	uint64_t length;
	uint32_t key;
	uint32_t access;
	uint32_t valid;
	uint32_t reserved;
};

/**
 * struct rnicpi_cq_attr - a CQ's present state
 * @entries: its capacity
 * @flags: &enum rnicpi_cq_flags
 * @failed: non-zero after an overrun
 * @reserved: zero
 */
struct rnicpi_cq_attr {
	uint32_t entries;
	uint32_t flags;
	uint32_t failed;
	uint32_t reserved;
};

/**
 * struct rnicpi_srq_attr - an SRQ's present state
 * @max_wr: its capacity
 * @max_sge: pieces in a receive
 * @limit: the armed limit, or 0
 * @failed: non-zero after RNICPI_EVENT_SRQ_ERR
 */
struct rnicpi_srq_attr {
	uint32_t max_wr;
	uint32_t max_sge;
	uint32_t limit;
	uint32_t failed;
};

/**
 * enum rnicpi_mig_state - where a connected QP is in path migration
 * @RNICPI_MIG_MIGRATED: it has no alternate path. Setting this moves a QP to the one it has.
 * @RNICPI_MIG_REARM: it has one, and waits for a packet that says the peer has too
 * @RNICPI_MIG_ARMED: it moves there when its retries run out, or when the peer does
 */
enum rnicpi_mig_state {
	RNICPI_MIG_MIGRATED = 0,
	RNICPI_MIG_REARM = 1,
	RNICPI_MIG_ARMED = 2,
};

/**
 * struct rnicpi_qp_cap - a QP's capacities; creation may raise them
 * @max_send_wr: entries in the send queue
 * @max_recv_wr: entries in the receive queue; ignored with an SRQ
 * @max_send_sge: pieces in a send request
 * @max_recv_sge: pieces in a receive; ignored with an SRQ
 * @max_inline: bytes of inline data in a request
 */
struct rnicpi_qp_cap {
	uint32_t max_send_wr;
	uint32_t max_recv_wr;
	uint32_t max_send_sge;
	uint32_t max_recv_sge;
	uint32_t max_inline;
};

/**
 * struct rnicpi_qp_attr - what modify sets and query reports
 * @av: the way to a connected QP's peer
 * @alt_av: the alternate path
 * @qkey: a datagram QP's Q_Key
 * @rq_psn: the next PSN expected; bits above 24 are dropped
 * @sq_psn: the next PSN to send; bits above 24 are dropped
 * @dest_qpn: the peer's QP number
 * @access: the remote operations that the QP serves, &enum rnicpi_access
 * @path_mtu: in bytes: 256, 512, 1024, 2048 or 4096
 * @pkey_index: into the port's P_Key table
 * @alt_pkey_index: the same for the alternate path
 * @state: &enum rnicpi_qp_state
 * @cur_state: a modify fails unless the QP is in this state
 * @port: counted from 1
 * @timeout: wait 4.096 us * 2^@timeout for an acknowledgment; 0 is for ever
 * @alt_timeout: the same for the alternate path
 * @retry_cnt: resends after a time-out or a sequence error, 0 to 7
 * @rnr_retry: resends when the peer has no receive, 0 to 6; 7 is for ever
 * @min_rnr_timer: InfiniBand's code for the wait that an RNR NAK asks for
 * @max_rd_atomic: READs and atomics that the QP may have in flight
 * @max_dest_rd_atomic: READs and atomics that the QP serves at once
 * @path_mig_state: &enum rnicpi_mig_state
 * @notify_drained: raise RNICPI_EVENT_SQ_DRAINED in SQD
 * @draining: from query: in SQD, with messages still in flight
 * @reserved: zero
 */
struct rnicpi_qp_attr {
	struct rnicpi_ah_attr av;
	struct rnicpi_ah_attr alt_av;
	uint32_t qkey;
	uint32_t rq_psn;
	uint32_t sq_psn;
	uint32_t dest_qpn;
	uint32_t access;
	uint32_t path_mtu;
	uint16_t pkey_index;
	uint16_t alt_pkey_index;
	uint8_t state;
	uint8_t cur_state;
	uint8_t port;
	uint8_t timeout;
	uint8_t alt_timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint8_t min_rnr_timer;
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t path_mig_state;
	uint8_t notify_drained;
	uint8_t draining;
	uint8_t reserved[31];
};

/**
 * struct rnicpi_qp_info - all that is known about a QP
 * @attr: its attributes and state
 * @cap: its capacities
 * @qpn: its number
 * @type: &enum rnicpi_qp_type
 * @flags: &enum rnicpi_qp_flags
 * @pid: the process that opened its context; 0 for the kernel
 * @sends_posted: requests that have not completed
 * @recvs_posted: receives that wait, in its own queue or its SRQ
 * @reserved: zero
 * @owner: the name of that process or kernel consumer
 * @why: in words, why it is stalled or failed; empty if it is neither
 */
struct rnicpi_qp_info {
	struct rnicpi_qp_attr attr;
	struct rnicpi_qp_cap cap;
	uint32_t qpn;
	uint32_t type;
	uint32_t flags;
	uint32_t pid;
	uint32_t sends_posted;
	uint32_t recvs_posted;
	uint32_t reserved[5];
	char owner[RNICPI_NAME_SIZE];
	char why[RNICPI_REASON_SIZE];
};

/**
 * struct rnicpi_wc - a completion
 * @wr_id: from the request
 * @qp_cookie: the cookie of the QP that it completed on
 * @timestamp: CLOCK_MONOTONIC in ns, on a CQ with RNICPI_CQ_TIMESTAMP
 * @byte_len: bytes received, written by the peer, or requested
 * @imm_data: with RNICPI_WC_WITH_IMM
 * @invalidated_rkey: with RNICPI_WC_WITH_INV
 * @qpn: the local QP
 * @src_qpn: a datagram's sender
 * @slid: a datagram's source LID
 * @vendor_err: more detail on a failure, or 0 if the provider has none
 * @sq_head: belongs to the ring format
 * @pkey_index: the P_Key that a datagram matched
 * @status: &enum rnicpi_wc_status. After a failure, only @wr_id, @qp_cookie,
 *	@qpn, @vendor_err and the RNICPI_WC_RECV bit of @opcode are valid.
 * @opcode: &enum rnicpi_wc_opcode
 * @flags: &enum rnicpi_wc_flags
 * @sl: a datagram's service level. RoCE has none, and gives 1 for IPv6 and 2 for IPv4.
 * @dlid_path_bits: low bits of the LID that a datagram was sent to
 * @port: the port that a datagram arrived on
 * @reserved: zero
 */
struct rnicpi_wc {
	uint64_t wr_id;
	uint64_t qp_cookie;
	uint64_t timestamp;
	uint32_t byte_len;
	union {
		rnicpi_be32 imm_data;
		uint32_t invalidated_rkey;
	};
	uint32_t qpn;
	uint32_t src_qpn;
	uint32_t slid;
	uint32_t vendor_err;
	uint32_t sq_head;
	uint16_t pkey_index;
	uint8_t status;
	uint8_t opcode;
	uint8_t flags;
	uint8_t sl;
	uint8_t dlid_path_bits;
	uint8_t port;
	uint32_t reserved;
};

/**
 * rnicpi_next_key() - the key to use for the next bind or fast registration
 * @key: the present key
 *
 * The low eight bits of a key are the owner's to choose.
 *
 * Return: @key with those bits counted on.
 */
static inline uint32_t rnicpi_next_key(uint32_t key)
{
	return (key & ~0xffU) | ((key + 1) & 0xffU);
}

#endif /* _UAPI_RNICPI_DEFS_H */
