/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What providers and consumers of management datagrams share: addresses, and
 * the formats that the kernel's own headers lack.
 */
#ifndef _RNICPI_MAD_WIRE_H
#define _RNICPI_MAD_WIRE_H

#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <uapi/rnicpi/defs.h>

#define RNICPI_PERMISSIVE_LID	0xffff
#define RNICPI_SA_CLASS_VERSION	2

/**
 * struct rnicpi_mad_addr - the far end of a MAD; for one that arrived, the way back
 * @av: the way there, with the local port. A directed route leaves by that port.
 * @qpn: the far QP: 0 for subnet management, and usually 1 otherwise
 * @qkey: unused with QP 0, and usually IB_QP1_QKEY
 * @pkey_index: into the local port's table; unused with QP 0
 */
struct rnicpi_mad_addr {
	struct rnicpi_ah_attr av;
	u32 qpn;
	u32 qkey;
	u16 pkey_index;
};

/**
 * enum rnicpi_mad_result - what an adapter's own agents made of a MAD
 * @RNICPI_MAD_UNCLAIMED: it is not theirs
 * @RNICPI_MAD_CONSUMED: it was theirs, and has no reply
 * @RNICPI_MAD_REPLIED: it was theirs, and the reply is filled in
 */
enum rnicpi_mad_result {
	RNICPI_MAD_UNCLAIMED,
	RNICPI_MAD_CONSUMED,
	RNICPI_MAD_REPLIED,
};

/* Returns whether the MAD belongs on QP 0. */
static inline bool rnicpi_mad_is_smp(const struct ib_mad_hdr *header)
{
	return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool rnicpi_mad_is_directed(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

enum rnicpi_sa_method {
	RNICPI_SA_GET_TABLE = 0x12,
	RNICPI_SA_DELETE = 0x15,
};

enum rnicpi_sa_attribute {
	RNICPI_SA_NODE_RECORD = 0x11,
	RNICPI_SA_PORT_RECORD = 0x12,
	RNICPI_SA_PATH_RECORD = 0x35,
	RNICPI_SA_MEMBER_RECORD = 0x38,
};

/* In the status of the MAD header. */
enum rnicpi_sa_status {
	RNICPI_SA_NO_RESOURCES = 0x100,
	RNICPI_SA_INVALID_REQUEST = 0x200,
	RNICPI_SA_NO_RECORDS = 0x300,
	RNICPI_SA_TOO_MANY_RECORDS = 0x400,
	RNICPI_SA_INVALID_GID = 0x500,
	RNICPI_SA_TOO_FEW_COMPONENTS = 0x600,
	RNICPI_SA_DENIED = 0x700,
};

/* An MTU, rate or lifetime is a byte: one of these in the top two bits, and a code. */
enum rnicpi_sa_selector {
	RNICPI_SA_GREATER,
	RNICPI_SA_LESS,
	RNICPI_SA_EXACTLY,
	RNICPI_SA_BEST,
};

#define RNICPI_SA_SELECTOR_SHIFT	6
#define RNICPI_SA_CODE_MASK		0x3f
#define RNICPI_SA_REVERSIBLE		0x80

/* The SA's PathRecord, as on the wire. */
struct rnicpi_path_record {
	__be64 service_id;
	struct rnicpi_gid dgid;
	struct rnicpi_gid sgid;
	__be16 dlid;
	__be16 slid;
	__be32 flow_hops; /* raw traffic: 1, reserved: 3, flow label: 20, hop limit: 8 */
	u8 traffic_class;
	u8 reversible_count; /* reversible: 1, paths wanted: 7 */
	__be16 pkey;
	__be16 qos_sl; /* QoS class: 12, SL: 4 */
	u8 mtu;
	u8 rate;
	u8 lifetime;
	u8 preference;
	u8 reserved[6];
} __packed;

/* Which fields of a &struct rnicpi_path_record a query sets, in host order. */
enum rnicpi_path_component {
	RNICPI_PATH_SERVICE_ID = BIT(0) | BIT(1),
	RNICPI_PATH_DGID = BIT(2),
	RNICPI_PATH_SGID = BIT(3),
	RNICPI_PATH_DLID = BIT(4),
	RNICPI_PATH_SLID = BIT(5),
	RNICPI_PATH_RAW_TRAFFIC = BIT(6),
	RNICPI_PATH_FLOW_LABEL = BIT(8),
	RNICPI_PATH_HOP_LIMIT = BIT(9),
	RNICPI_PATH_TRAFFIC_CLASS = BIT(10),
	RNICPI_PATH_REVERSIBLE = BIT(11),
	RNICPI_PATH_COUNT = BIT(12),
	RNICPI_PATH_PKEY = BIT(13),
	RNICPI_PATH_QOS_CLASS = BIT(14),
	RNICPI_PATH_SL = BIT(15),
	RNICPI_PATH_MTU_SELECTOR = BIT(16),
	RNICPI_PATH_MTU = BIT(17),
	RNICPI_PATH_RATE_SELECTOR = BIT(18),
	RNICPI_PATH_RATE = BIT(19),
	RNICPI_PATH_LIFETIME_SELECTOR = BIT(20),
	RNICPI_PATH_LIFETIME = BIT(21),
	RNICPI_PATH_PREFERENCE = BIT(22),
};

/* The SA's MCMemberRecord, as on the wire. */
struct rnicpi_member_record {
	struct rnicpi_gid mgid;
	struct rnicpi_gid port_gid;
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 lifetime;
	__be32 sl_flow_hops; /* SL: 4, flow label: 20, hop limit: 8 */
	u8 scope_state; /* scope: 4, &enum rnicpi_join_state: 4 */
	u8 proxy_join; /* the top bit */
	u8 reserved[6];
} __packed;

/* Which fields of a &struct rnicpi_member_record a request sets, in host order. */
enum rnicpi_member_component {
	RNICPI_MEMBER_MGID = BIT(0),
	RNICPI_MEMBER_PORT_GID = BIT(1),
	RNICPI_MEMBER_QKEY = BIT(2),
	RNICPI_MEMBER_MLID = BIT(3),
	RNICPI_MEMBER_MTU_SELECTOR = BIT(4),
	RNICPI_MEMBER_MTU = BIT(5),
	RNICPI_MEMBER_TRAFFIC_CLASS = BIT(6),
	RNICPI_MEMBER_PKEY = BIT(7),
	RNICPI_MEMBER_RATE_SELECTOR = BIT(8),
	RNICPI_MEMBER_RATE = BIT(9),
	RNICPI_MEMBER_LIFETIME_SELECTOR = BIT(10),
	RNICPI_MEMBER_LIFETIME = BIT(11),
	RNICPI_MEMBER_SL = BIT(12),
	RNICPI_MEMBER_FLOW_LABEL = BIT(13),
	RNICPI_MEMBER_HOP_LIMIT = BIT(14),
	RNICPI_MEMBER_SCOPE = BIT(15),
	RNICPI_MEMBER_JOIN_STATE = BIT(16),
	RNICPI_MEMBER_PROXY_JOIN = BIT(17),
};

enum rnicpi_join_state {
	RNICPI_JOIN_FULL = BIT(0),
	RNICPI_JOIN_NON_MEMBER = BIT(1),
	RNICPI_JOIN_SEND_ONLY = BIT(2),
	RNICPI_JOIN_SEND_ONLY_FULL = BIT(3),
};

#define RNICPI_JOIN_STATE_MASK 0xf

#endif /* _RNICPI_MAD_WIRE_H */
