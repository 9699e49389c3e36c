/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The generic netlink family that controls the simulated fabric. All commands
 * but FABRIC_GET, ROUTE_GET and the dumps need CAP_NET_ADMIN. A refusal changes
 * nothing, and is explained in an extended acknowledgment. Routers have told each
 * other of a change by the time of its acknowledgment, unless links delay that.
 *
 * One set of attributes serves every level of nesting. Nests carry
 * NLA_F_NESTED, and "X..." means that X may be repeated. 64-bit values are
 * aligned to 4 bytes only.
 *
 * "A node" is DEVICE or NODE. "A port" is a node and PORT.
 */
#ifndef _UAPI_RNICPI_SIM_H
#define _UAPI_RNICPI_SIM_H

#define RNICPI_SIM_FAMILY	"rnicpi_sim"
#define RNICPI_SIM_VERSION	1

/* Bytes in a node's name or description, without the NUL. */
#define RNICPI_SIM_MAX_TEXT		64
#define RNICPI_SIM_MAX_NODE_PORTS	254
#define RNICPI_SIM_MAX_LIDS		49151
#define RNICPI_SIM_MAX_SWITCHES		8192
#define RNICPI_SIM_MAX_ROUTERS		256
#define RNICPI_SIM_MAX_SUBNETS		64
/* Ports of routers in one subnet. */
#define RNICPI_SIM_MAX_GATEWAYS		32
#define RNICPI_SIM_MAX_STATIC_ROUTES	256
/* A router tells traffic classes apart by their top three bits. */
#define RNICPI_SIM_CLASSES		8
#define RNICPI_SIM_DROP_CLASS		255
#define RNICPI_SIM_MAX_PORTS		1048576
#define RNICPI_SIM_MAX_PARTITIONS	62
#define RNICPI_SIM_DATA_VLS		8
#define RNICPI_SIM_ARBITRATION_ENTRIES	8
#define RNICPI_SIM_MAX_TIME_SCALE	1000000
#define RNICPI_SIM_MAX_DELAY_NS		60000000000ULL
#define RNICPI_SIM_MAX_LENGTH_CM	2000000000U
/* A probability of one. */
#define RNICPI_SIM_ALWAYS		1000000000U

/**
 * enum rnicpi_sim_cmd - commands
 * @RNICPI_SIM_CMD_UNSPEC: unused
 * @RNICPI_SIM_CMD_LINK_SET: change the cable at a port. UP, WIDTH, SPEED, MTU,
 *	LENGTH_CM and WORKING_LANES are the cable's. The faults, from CLEAR to
 *	STALLED_VLS and from SYMBOL_ERRORS to INTEGRITY_ERRORS, are for DIRECTION.
 *	What is not named stays. The built-in subnet manager has dealt with the
 *	change by the time of the acknowledgment.
 * @RNICPI_SIM_CMD_DEV_ATTACH: make the adapter NODE a verbs device, with the
 *	name simN in DEVICE, or else the first that is free; the reply has it in DEVICE.
 *	With HOST and NETNS_FD, the device starts in that host, as after DEV_MOVE.
 * @RNICPI_SIM_CMD_DEV_DETACH: remove the verbs device DEVICE, whoever uses it.
 *	Its adapter stays in the fabric.
 * @RNICPI_SIM_CMD_DEV_FAIL: inject the fatal error FAILURE into DEVICE, at QPN
 * @RNICPI_SIM_CMD_FABRIC_LOAD: replace the fabric by NODE_RECORD..., all in one
 *	message. The old devices are removed, the settings return to their
 *	defaults, and the first two adapters are attached. The ports are active
 *	by the time of the acknowledgment.
 * @RNICPI_SIM_CMD_FABRIC_DUMP: a dump of all nodes in their order, or of the one
 *	that is named. A message with one NODE_RECORD, which has no ports, is
 *	followed by a message with one PORT_RECORD for each port that has a
 *	cable or a LID or could have one: all of an adapter's, and port 0 of a switch.
 * @RNICPI_SIM_CMD_FABRIC_SET: change those named of LMC, TIMING, TIME_SCALE,
 *	SL_TO_VL, ARBITRATION_HIGH, ARBITRATION_LOW, HIGH_LIMIT, HOQ_LIFE, DISJOINT_PATHS
 *	and one PARTITION. All but the timing need the built-in manager in every subnet.
 * @RNICPI_SIM_CMD_FABRIC_GET: the reply has those settings, with PARTITION...
 *	holding only PKEY; SWITCHES, ADAPTERS, ROUTERS, SUBNETS and CABLES;
 *	ACTIVE_CABLES; and SM_STANDBY if another manager is in charge of any subnet
 * @RNICPI_SIM_CMD_ROUTE_GET: take one step of the path of a data packet for LID
 *	with SL, at a port: the one that it leaves an adapter by, or enters a
 *	switch by. The reply has a PORT_RECORD, without counters, for the port that
 *	it goes to (0: the switch itself) and its VL, LID and SL; or REASON if it is
 *	dropped. With GID and SOURCE_GID, and perhaps FLOW_LABEL and TRAFFIC_CLASS, it
 *	is for another subnet: the first step then needs no LID, and a router has one.
 * @RNICPI_SIM_CMD_CAPTURE_START: send the frames that cross a port, both ways,
 *	to this socket, until it is closed. A cable has one capture at a time.
 * @RNICPI_SIM_CMD_CAPTURE_FRAME: from the kernel: FRAME, TIME_NS and DIRECTION
 * @RNICPI_SIM_CMD_CAPTURE_STOP: end this socket's capture. The kernel sends the
 *	same command after the last frame, with LOST, and does so unasked when
 *	the fabric goes away.
 * @RNICPI_SIM_CMD_NODE_SET: change a node's OPTIONS, and a router's CLASS_TO_SL
 * @RNICPI_SIM_CMD_STATIC_ROUTE_SET: have the router NODE send what is for PREFIX, or
 *	without one what has no other route, to the router PEER_NODE (at PEER_PORT, if
 *	that is given), or else by the long-haul link at its own PORT
 * @RNICPI_SIM_CMD_STATIC_ROUTE_DELETE: remove that route of NODE for PREFIX
 * @RNICPI_SIM_CMD_LONG_HAUL_SET: carry a router's port that has no cable over UDP,
 *	between LOCAL_ADDRESS and PEER_ADDRESS, in the caller's network namespace.
 *	With neither, end that link.
 * @RNICPI_SIM_CMD_ROUTER_DUMP: a dump of what the router NODE knows, with one
 *	ROUTE_RECORD or GROUP_RECORD in each message
 * @RNICPI_SIM_CMD_DEV_MOVE: give DEVICE to the network namespace NETNS_FD, which
 *	is a host from then on, and describe it as "HOST DEVICE". With neither of
 *	those, give it back to the first namespace.
 */
enum rnicpi_sim_cmd {
	RNICPI_SIM_CMD_UNSPEC,
	RNICPI_SIM_CMD_LINK_SET,
	RNICPI_SIM_CMD_DEV_ATTACH,
	RNICPI_SIM_CMD_DEV_DETACH,
	RNICPI_SIM_CMD_DEV_FAIL,
	RNICPI_SIM_CMD_FABRIC_LOAD,
	RNICPI_SIM_CMD_FABRIC_DUMP,
	RNICPI_SIM_CMD_FABRIC_SET,
	RNICPI_SIM_CMD_FABRIC_GET,
	RNICPI_SIM_CMD_ROUTE_GET,
	RNICPI_SIM_CMD_CAPTURE_START,
	RNICPI_SIM_CMD_CAPTURE_FRAME,
	RNICPI_SIM_CMD_CAPTURE_STOP,
	RNICPI_SIM_CMD_NODE_SET,
	RNICPI_SIM_CMD_STATIC_ROUTE_SET,
	RNICPI_SIM_CMD_STATIC_ROUTE_DELETE,
	RNICPI_SIM_CMD_LONG_HAUL_SET,
	RNICPI_SIM_CMD_ROUTER_DUMP,
	RNICPI_SIM_CMD_DEV_MOVE,
};

/**
 * enum rnicpi_sim_attr - attributes
 * @RNICPI_SIM_ATTR_UNSPEC: unused
 * @RNICPI_SIM_ATTR_DEVICE: string: a verbs device, such as "sim0"
 * @RNICPI_SIM_ATTR_NODE: string: in a NODE_RECORD, the node's unique name.
 *	Elsewhere the first of these that matches: a verbs device, a name, a
 *	node GUID written "0x...", and a description that only one node has.
 * @RNICPI_SIM_ATTR_PORT: u32: counted from 1; a switch also has port 0
 * @RNICPI_SIM_ATTR_DIRECTION: u32: &enum rnicpi_sim_direction; both if absent
 * @RNICPI_SIM_ATTR_CLEAR: flag: end all faults first
 * @RNICPI_SIM_ATTR_DROP_NTH: u32: drop the Nth packet from now, once; 0 cancels
 * @RNICPI_SIM_ATTR_DUPLICATE_NTH: u32: likewise, deliver it twice
 * @RNICPI_SIM_ATTR_REORDER_NTH: u32: likewise, hold it until the next packet
 *	has passed, or for 20 ms if none comes
 * @RNICPI_SIM_ATTR_CORRUPT_NTH: u32: likewise, flip one of its bits
 * @RNICPI_SIM_ATTR_OPCODE: u32: the Nth faults of this message count only the
 *	packets with this BTH opcode
 * @RNICPI_SIM_ATTR_DROP_RATE: u32: the chance for each packet, in parts of RNICPI_SIM_ALWAYS
 * @RNICPI_SIM_ATTR_DUPLICATE_RATE: u32: likewise
 * @RNICPI_SIM_ATTR_REORDER_RATE: u32: likewise
 * @RNICPI_SIM_ATTR_CORRUPT_RATE: u32: likewise
 * @RNICPI_SIM_ATTR_SEED: u64: start the chances again from this seed; at first it is 0
 * @RNICPI_SIM_ATTR_DELAY_NS: u64: added to each packet's journey, timing or not
 * @RNICPI_SIM_ATTR_STALLED_VLS: u32: with timing, bit n withholds the credits of VL n
 * @RNICPI_SIM_ATTR_UP: u32: 0 if the cable is pulled, or 1
 * @RNICPI_SIM_ATTR_WIDTH: u32: lanes: 1, 2, 4, 8 or 12; by default 4
 * @RNICPI_SIM_ATTR_SPEED: u32: &enum rnicpi_sim_speed; by default EDR
 * @RNICPI_SIM_ATTR_MTU: u32: 256, 512, 1024, 2048 or, by default, 4096
 * @RNICPI_SIM_ATTR_LENGTH_CM: u32: with timing, each metre delays by 5 ns
 * @RNICPI_SIM_ATTR_FAILURE: u32: &enum rnicpi_sim_failure
 * @RNICPI_SIM_ATTR_QPN: u32: a QP's number
 * @RNICPI_SIM_ATTR_NODE_RECORD: nest: NODE, TYPE, NUM_PORTS and GUID; optionally
 *	DESCRIPTION, SYSTEM_GUID, VENDOR_ID, DEVICE_ID and ENHANCED_PORT0; in a
 *	load PORT_RECORD...; in a dump INDEX, OPTIONS, a router's CLASS_TO_SL,
 *	DEVICE if it is attached, and WRITTEN_DESCRIPTION if it has one
 * @RNICPI_SIM_ATTR_PORT_RECORD: nest: PORT. For all but a switch's outer
 *	ports, optionally GUID (by default the node's plus PORT), PREFIX, and LID and
 *	LMC, which the built-in subnet manager keeps if it can. For a cable,
 *	PEER_INDEX and PEER_PORT, and optionally WIDTH, SPEED, MTU and LENGTH_CM;
 *	in a load, one end is enough, and the first end to give a value wins.
 *	From the kernel it also has STATE, GID beside a GUID, the two addresses of a
 *	long-haul link, and for a cable UP, PEER_NODE,
 *	ACTIVE_WIDTH, ACTIVE_SPEED, ACTIVE_MTU, COUNTERS, and those faults of
 *	what it sends that are set: the rates, DELAY_NS, STALLED_VLS and WORKING_LANES.
 * @RNICPI_SIM_ATTR_INDEX: u32: a node's place among the NODE_RECORDs, from 0
 * @RNICPI_SIM_ATTR_TYPE: u32: RNICPI_NODE_IB_CA, _SWITCH or _ROUTER
 * @RNICPI_SIM_ATTR_NUM_PORTS: u32: without a switch's port 0
 * @RNICPI_SIM_ATTR_GUID: u64: not zero; unique, but a port may have its own node's
 * @RNICPI_SIM_ATTR_DESCRIPTION: string: any bytes; by default the name
 * @RNICPI_SIM_ATTR_SYSTEM_GUID: u64: by default the node's GUID
 * @RNICPI_SIM_ATTR_VENDOR_ID: u32: 24 bits
 * @RNICPI_SIM_ATTR_DEVICE_ID: u32: 16 bits
 * @RNICPI_SIM_ATTR_ENHANCED_PORT0: flag: of a switch
 * @RNICPI_SIM_ATTR_LID: u32: 16 bits
 * @RNICPI_SIM_ATTR_LMC: u32: 0 to 7. An adapter's port has 2^LMC LIDs. A load
 *	takes the highest among the adapters for them all.
 * @RNICPI_SIM_ATTR_PEER_INDEX: u32: the INDEX of the node at the far end
 * @RNICPI_SIM_ATTR_PEER_NODE: string: its name
 * @RNICPI_SIM_ATTR_PEER_PORT: u32: its port
 * @RNICPI_SIM_ATTR_STATE: u32: &enum rnicpi_port_state
 * @RNICPI_SIM_ATTR_ACTIVE_WIDTH: u32: as WIDTH; a subnet manager may have lowered it
 * @RNICPI_SIM_ATTR_ACTIVE_SPEED: u32: likewise
 * @RNICPI_SIM_ATTR_ACTIVE_MTU: u32: likewise
 * @RNICPI_SIM_ATTR_COUNTERS: binary: u64s, indexed by &enum rnicpi_sim_port_counter
 * @RNICPI_SIM_ATTR_TIMING: u32: 1 if links carry their true rates, or by default 0
 * @RNICPI_SIM_ATTR_TIME_SCALE: u32: with timing, rates are divided by this, and
 *	delays, lifetimes and ACK time-outs multiplied; by default 1
 * @RNICPI_SIM_ATTR_SL_TO_VL: binary: 16 bytes, the VL of each SL; 15 drops
 * @RNICPI_SIM_ATTR_ARBITRATION_HIGH: binary: pairs of bytes, a VL and its weight
 *	in units of 64 bytes; up to RNICPI_SIM_ARBITRATION_ENTRIES pairs
 * @RNICPI_SIM_ATTR_ARBITRATION_LOW: binary: likewise
 * @RNICPI_SIM_ATTR_HIGH_LIMIT: u32: units of 4 KiB that the high table may send
 *	before the low one has a packet; 0 is one packet, and 255 no limit
 * @RNICPI_SIM_ATTR_HOQ_LIFE: u32: a switch drops what has been at the head of a
 *	queue for 4.096 us * 2^HOQ_LIFE; 20 to 31 are for ever
 * @RNICPI_SIM_ATTR_PARTITION: nest: PKEY and MEMBER..., which replace its members.
 *	With none, the partition ends. Every port stays at least a limited
 *	member of the default partition, 0x7fff, which always has index 0.
 * @RNICPI_SIM_ATTR_PKEY: u32: 1 to 0x7fff
 * @RNICPI_SIM_ATTR_MEMBER: nest: a port; a node, for all its ports; or neither,
 *	for all nodes. Also LIMITED, if it is. A later member overrides an earlier.
 * @RNICPI_SIM_ATTR_LIMITED: flag
 * @RNICPI_SIM_ATTR_SWITCHES: u32: how many
 * @RNICPI_SIM_ATTR_ADAPTERS: u32: how many
 * @RNICPI_SIM_ATTR_CABLES: u32: how many
 * @RNICPI_SIM_ATTR_ACTIVE_CABLES: u32: how many have both ends ACTIVE
 * @RNICPI_SIM_ATTR_SM_STANDBY: flag
 * @RNICPI_SIM_ATTR_SL: u32: 0 to 15
 * @RNICPI_SIM_ATTR_VL: u32
 * @RNICPI_SIM_ATTR_REASON: string
 * @RNICPI_SIM_ATTR_FRAME: binary: from the LRH to the VCRC
 * @RNICPI_SIM_ATTR_TIME_NS: u64: CLOCK_REALTIME
 * @RNICPI_SIM_ATTR_LOST: u64: frames for which the socket had no room
 * @RNICPI_SIM_ATTR_PREFIX: u64: the first half of a subnet's GIDs; by default the link-local
 *	one. A cable's ends must agree. Ports with the same prefix are one subnet, unless
 *	it has no router and is in planes that no cable joins: then each plane is one.
 * @RNICPI_SIM_ATTR_ROUTERS: u32: how many
 * @RNICPI_SIM_ATTR_SUBNETS: u32: how many
 * @RNICPI_SIM_ATTR_DISJOINT_PATHS: u32: by default 1: the first two paths that an SA
 *	gives for two ports share as little as they can
 * @RNICPI_SIM_ATTR_OPTIONS: bitfield32: &enum rnicpi_sim_option
 * @RNICPI_SIM_ATTR_CLASS_TO_SL: binary: RNICPI_SIM_CLASSES bytes, each an SL or
 *	RNICPI_SIM_DROP_CLASS; by default all 0
 * @RNICPI_SIM_ATTR_LOCAL_ADDRESS: binary: a sockaddr_in or a sockaddr_in6
 * @RNICPI_SIM_ATTR_PEER_ADDRESS: binary: likewise
 * @RNICPI_SIM_ATTR_GID: binary: 16 bytes
 * @RNICPI_SIM_ATTR_SOURCE_GID: binary: likewise
 * @RNICPI_SIM_ATTR_FLOW_LABEL: u32: 20 bits
 * @RNICPI_SIM_ATTR_TRAFFIC_CLASS: u32: 8 bits
 * @RNICPI_SIM_ATTR_ROUTE_RECORD: nest: KIND, the PORT that it leaves by, PREFIX unless it
 *	is the default route, and PEER_NODE and PEER_PORT of the next router. What
 *	another router has offered also has PKEY, METRIC, CLASSES and MTU.
 * @RNICPI_SIM_ATTR_KIND: u32: &enum rnicpi_sim_route_kind
 * @RNICPI_SIM_ATTR_METRIC: u32: routers on the way, this one included
 * @RNICPI_SIM_ATTR_CLASSES: u32: bit n if the way carries the traffic classes from 32 n on
 * @RNICPI_SIM_ATTR_GROUP_RECORD: nest: a PORT; the GID of a group there; WANTED; and REASON
 *	if the group has other parameters beyond the router
 * @RNICPI_SIM_ATTR_WANTED: flag: the router passes the group's packets to that port
 * @RNICPI_SIM_ATTR_HOST: string: a host's name
 * @RNICPI_SIM_ATTR_NETNS_FD: u32: the sender's descriptor of a network namespace
 * @RNICPI_SIM_ATTR_WRITTEN_DESCRIPTION: string: what software has put in the place of
 *	DESCRIPTION, until the device is detached or moved
 * @RNICPI_SIM_ATTR_WORKING_LANES: u32: the link trains to no more lanes than this, from
 *	1 to 12, though both ends support more; 0, or CLEAR, mends them all
 * @RNICPI_SIM_ATTR_SYMBOL_ERRORS: u32: the receiving port counts so many more, at once
 * @RNICPI_SIM_ATTR_RECOVERIES: u32: likewise, for recoveries of the link
 * @RNICPI_SIM_ATTR_INTEGRITY_ERRORS: u32: likewise, for local link integrity errors
 */
enum rnicpi_sim_attr {
	RNICPI_SIM_ATTR_UNSPEC,
	RNICPI_SIM_ATTR_DEVICE,
	RNICPI_SIM_ATTR_NODE,
	RNICPI_SIM_ATTR_PORT,
	RNICPI_SIM_ATTR_DIRECTION,
	RNICPI_SIM_ATTR_CLEAR,
	RNICPI_SIM_ATTR_DROP_NTH,
	RNICPI_SIM_ATTR_DUPLICATE_NTH,
	RNICPI_SIM_ATTR_REORDER_NTH,
	RNICPI_SIM_ATTR_CORRUPT_NTH,
	RNICPI_SIM_ATTR_OPCODE,
	RNICPI_SIM_ATTR_DROP_RATE,
	RNICPI_SIM_ATTR_DUPLICATE_RATE,
	RNICPI_SIM_ATTR_REORDER_RATE,
	RNICPI_SIM_ATTR_CORRUPT_RATE,
	RNICPI_SIM_ATTR_SEED,
	RNICPI_SIM_ATTR_DELAY_NS,
	RNICPI_SIM_ATTR_STALLED_VLS,
	RNICPI_SIM_ATTR_UP,
	RNICPI_SIM_ATTR_WIDTH,
	RNICPI_SIM_ATTR_SPEED,
	RNICPI_SIM_ATTR_MTU,
	RNICPI_SIM_ATTR_LENGTH_CM,
	RNICPI_SIM_ATTR_FAILURE,
	RNICPI_SIM_ATTR_QPN,
	RNICPI_SIM_ATTR_NODE_RECORD,
	RNICPI_SIM_ATTR_PORT_RECORD,
	RNICPI_SIM_ATTR_INDEX,
	RNICPI_SIM_ATTR_TYPE,
	RNICPI_SIM_ATTR_NUM_PORTS,
	RNICPI_SIM_ATTR_GUID,
	RNICPI_SIM_ATTR_DESCRIPTION,
	RNICPI_SIM_ATTR_SYSTEM_GUID,
	RNICPI_SIM_ATTR_VENDOR_ID,
	RNICPI_SIM_ATTR_DEVICE_ID,
	RNICPI_SIM_ATTR_ENHANCED_PORT0,
	RNICPI_SIM_ATTR_LID,
	RNICPI_SIM_ATTR_LMC,
	RNICPI_SIM_ATTR_PEER_INDEX,
	RNICPI_SIM_ATTR_PEER_NODE,
	RNICPI_SIM_ATTR_PEER_PORT,
	RNICPI_SIM_ATTR_STATE,
	RNICPI_SIM_ATTR_ACTIVE_WIDTH,
	RNICPI_SIM_ATTR_ACTIVE_SPEED,
	RNICPI_SIM_ATTR_ACTIVE_MTU,
	RNICPI_SIM_ATTR_COUNTERS,
	RNICPI_SIM_ATTR_TIMING,
	RNICPI_SIM_ATTR_TIME_SCALE,
	RNICPI_SIM_ATTR_SL_TO_VL,
	RNICPI_SIM_ATTR_ARBITRATION_HIGH,
	RNICPI_SIM_ATTR_ARBITRATION_LOW,
	RNICPI_SIM_ATTR_HIGH_LIMIT,
	RNICPI_SIM_ATTR_HOQ_LIFE,
	RNICPI_SIM_ATTR_PARTITION,
	RNICPI_SIM_ATTR_PKEY,
	RNICPI_SIM_ATTR_MEMBER,
	RNICPI_SIM_ATTR_LIMITED,
	RNICPI_SIM_ATTR_SWITCHES,
	RNICPI_SIM_ATTR_ADAPTERS,
	RNICPI_SIM_ATTR_CABLES,
	RNICPI_SIM_ATTR_ACTIVE_CABLES,
	RNICPI_SIM_ATTR_SM_STANDBY,
	RNICPI_SIM_ATTR_SL,
	RNICPI_SIM_ATTR_VL,
	RNICPI_SIM_ATTR_REASON,
	RNICPI_SIM_ATTR_FRAME,
	RNICPI_SIM_ATTR_TIME_NS,
	RNICPI_SIM_ATTR_LOST,
	RNICPI_SIM_ATTR_PREFIX,
	RNICPI_SIM_ATTR_ROUTERS,
	RNICPI_SIM_ATTR_SUBNETS,
	RNICPI_SIM_ATTR_DISJOINT_PATHS,
	RNICPI_SIM_ATTR_OPTIONS,
	RNICPI_SIM_ATTR_CLASS_TO_SL,
	RNICPI_SIM_ATTR_LOCAL_ADDRESS,
	RNICPI_SIM_ATTR_PEER_ADDRESS,
	RNICPI_SIM_ATTR_GID,
	RNICPI_SIM_ATTR_SOURCE_GID,
	RNICPI_SIM_ATTR_FLOW_LABEL,
	RNICPI_SIM_ATTR_TRAFFIC_CLASS,
	RNICPI_SIM_ATTR_ROUTE_RECORD,
	RNICPI_SIM_ATTR_KIND,
	RNICPI_SIM_ATTR_METRIC,
	RNICPI_SIM_ATTR_CLASSES,
	RNICPI_SIM_ATTR_GROUP_RECORD,
	RNICPI_SIM_ATTR_WANTED,
	RNICPI_SIM_ATTR_HOST,
	RNICPI_SIM_ATTR_NETNS_FD,
	RNICPI_SIM_ATTR_WRITTEN_DESCRIPTION,
	RNICPI_SIM_ATTR_WORKING_LANES,
	RNICPI_SIM_ATTR_SYMBOL_ERRORS,
	RNICPI_SIM_ATTR_RECOVERIES,
	RNICPI_SIM_ATTR_INTEGRITY_ERRORS,
	/* private: */
	__RNICPI_SIM_ATTR_COUNT,
};

#define RNICPI_SIM_ATTR_MAX (__RNICPI_SIM_ATTR_COUNT - 1)

/* As seen from the named port. Each direction counts its own packets. */
enum rnicpi_sim_direction {
	RNICPI_SIM_TX = 1 << 0,
	RNICPI_SIM_RX = 1 << 1,
};

/**
 * enum rnicpi_sim_option - how a node departs from what makes routing work; at first in none
 * @RNICPI_SIM_STRICT_LIDS: an adapter's connected QPs check the SLID of routed packets too
 * @RNICPI_SIM_NO_NEXT_HOP: an adapter sends to the LID that it is given, whatever the GID
 * @RNICPI_SIM_STOPPED: a router passes nothing and says nothing, with its links up
 * @RNICPI_SIM_OWN_LID: a router writes its port's base LID as the SLID
 * @RNICPI_SIM_SILENT: a router offers no route, and asks for no group
 * @RNICPI_SIM_FLOODS: a router passes groups on whether they have members there or not
 * @RNICPI_SIM_FLAT_VLS: a router does not move packets to the next SL
 * @RNICPI_SIM_LOSSY: with timing, a router drops what it has no room for
 */
enum rnicpi_sim_option {
	RNICPI_SIM_STRICT_LIDS = 1 << 0,
	RNICPI_SIM_NO_NEXT_HOP = 1 << 1,
	RNICPI_SIM_STOPPED = 1 << 2,
	RNICPI_SIM_OWN_LID = 1 << 3,
	RNICPI_SIM_SILENT = 1 << 4,
	RNICPI_SIM_FLOODS = 1 << 5,
	RNICPI_SIM_FLAT_VLS = 1 << 6,
	RNICPI_SIM_LOSSY = 1 << 7,
};

/**
 * enum rnicpi_sim_route_kind - where a route comes from
 * @RNICPI_SIM_ROUTE_ATTACHED: the router has a port in that subnet
 * @RNICPI_SIM_ROUTE_STATIC: STATIC_ROUTE_SET
 * @RNICPI_SIM_ROUTE_LEARNED: another router offers it
 * @RNICPI_SIM_ROUTE_REPEATED: it is not used, as the router has a port in another subnet
 *	with the same prefix
 */
enum rnicpi_sim_route_kind {
	RNICPI_SIM_ROUTE_ATTACHED,
	RNICPI_SIM_ROUTE_STATIC,
	RNICPI_SIM_ROUTE_LEARNED,
	RNICPI_SIM_ROUTE_REPEATED,
};

enum rnicpi_sim_speed {
	RNICPI_SIM_SDR = 1,
	RNICPI_SIM_DDR,
	RNICPI_SIM_QDR,
	RNICPI_SIM_FDR10,
	RNICPI_SIM_FDR,
	RNICPI_SIM_EDR,
	RNICPI_SIM_HDR,
	RNICPI_SIM_NDR,
	RNICPI_SIM_XDR,
};

/**
 * enum rnicpi_sim_failure - what a fatal error strikes
 * @RNICPI_SIM_FAIL_DEVICE: the device, which is removed and comes back under its name
 * @RNICPI_SIM_FAIL_QP: the QP
 * @RNICPI_SIM_FAIL_SEND_CQ: the QP's send CQ, and so all the QPs that use it
 * @RNICPI_SIM_FAIL_RECV_CQ: likewise its receive CQ
 * @RNICPI_SIM_FAIL_SRQ: likewise its SRQ
 */
enum rnicpi_sim_failure {
	RNICPI_SIM_FAIL_DEVICE,
	RNICPI_SIM_FAIL_QP,
	RNICPI_SIM_FAIL_SEND_CQ,
	RNICPI_SIM_FAIL_RECV_CQ,
	RNICPI_SIM_FAIL_SRQ,
};

/**
 * enum rnicpi_sim_port_counter - what a port has counted since the fabric was loaded
 * @RNICPI_SIM_XMIT_PACKETS: put on the cable
 * @RNICPI_SIM_XMIT_BYTES: their bytes, from the LRH to the ICRC
 * @RNICPI_SIM_RCV_PACKETS: taken from the cable
 * @RNICPI_SIM_RCV_BYTES: their bytes
 * @RNICPI_SIM_RCV_ERRORS: arrived with a wrong CRC
 * @RNICPI_SIM_RELAY_ERRORS: arrived with a DLID that has no route, that loops or
 *	that is not the adapter's; or with an SL that has no VL
 * @RNICPI_SIM_XMIT_DISCARDS: not sent: the port was not active, the packet was
 *	above the MTU, or it ran out of lifetime or of room
 * @RNICPI_SIM_XMIT_CONSTRAINT_ERRORS: not sent, for their P_Key
 * @RNICPI_SIM_RCV_CONSTRAINT_ERRORS: not taken in, for their P_Key
 * @RNICPI_SIM_VL15_DROPS: subnet management packets that were malformed or had no room
 * @RNICPI_SIM_LINK_DOWNS: times that the link went down
 * @RNICPI_SIM_XMIT_WAIT_NS: time with data to send and no credit for it
 * @RNICPI_SIM_HOQ_DROPS: the discards that were for the head-of-queue lifetime
 * @RNICPI_SIM_LOOP_DROPS: the relay errors that were for a forwarding loop; at a router,
 *	what had passed more routers than there are
 * @RNICPI_SIM_GMP_DROPS: other management packets that were malformed, had no room
 *	or had nobody to take them
 * @RNICPI_SIM_FAULT_DROPS: sent, and lost to an injected fault
 * @RNICPI_SIM_ROUTE_DROPS: a router had no way for them
 * @RNICPI_SIM_HOP_LIMIT_DROPS: reached a router with a hop limit below 2
 * @RNICPI_SIM_GROUP_FORWARDS: multicast packets that a router passed to this port
 * @RNICPI_SIM_MALFORMED_FRAMES: came by a long-haul link, and made no sense
 * @RNICPI_SIM_STRANGER_FRAMES: came to a long-haul link's address, but not from its peer
 * @RNICPI_SIM_XMIT_MULTICAST: the packets sent that were for a multicast LID
 * @RNICPI_SIM_RCV_MULTICAST: likewise, received
 * @RNICPI_SIM_SYMBOL_ERRORS: one for each packet that a fault has corrupted, and those injected
 * @RNICPI_SIM_LINK_RECOVERIES: injected
 * @RNICPI_SIM_INTEGRITY_ERRORS: injected
 * @RNICPI_SIM_INACTIVE_DISCARDS: the discards that were because the port was not active
 * @RNICPI_SIM_MTU_DISCARDS: the discards that were for the MTU
 * @RNICPI_SIM_NO_VL_DROPS: the relay errors that were for an SL with no VL
 * @RNICPI_SIM_PORT_COUNTERS: how many there are; later releases may add more
 */
enum rnicpi_sim_port_counter {
	RNICPI_SIM_XMIT_PACKETS,
	RNICPI_SIM_XMIT_BYTES,
	RNICPI_SIM_RCV_PACKETS,
	RNICPI_SIM_RCV_BYTES,
	RNICPI_SIM_RCV_ERRORS,
	RNICPI_SIM_RELAY_ERRORS,
	RNICPI_SIM_XMIT_DISCARDS,
	RNICPI_SIM_XMIT_CONSTRAINT_ERRORS,
	RNICPI_SIM_RCV_CONSTRAINT_ERRORS,
	RNICPI_SIM_VL15_DROPS,
	RNICPI_SIM_LINK_DOWNS,
	RNICPI_SIM_XMIT_WAIT_NS,
	RNICPI_SIM_HOQ_DROPS,
	RNICPI_SIM_LOOP_DROPS,
	RNICPI_SIM_GMP_DROPS,
	RNICPI_SIM_FAULT_DROPS,
	RNICPI_SIM_ROUTE_DROPS,
	RNICPI_SIM_HOP_LIMIT_DROPS,
	RNICPI_SIM_GROUP_FORWARDS,
	RNICPI_SIM_MALFORMED_FRAMES,
	RNICPI_SIM_STRANGER_FRAMES,
	RNICPI_SIM_XMIT_MULTICAST,
	RNICPI_SIM_RCV_MULTICAST,
	RNICPI_SIM_SYMBOL_ERRORS,
	RNICPI_SIM_LINK_RECOVERIES,
	RNICPI_SIM_INTEGRITY_ERRORS,
	RNICPI_SIM_INACTIVE_DISCARDS,
	RNICPI_SIM_MTU_DISCARDS,
	RNICPI_SIM_NO_VL_DROPS,
	RNICPI_SIM_PORT_COUNTERS
};

#endif /* _UAPI_RNICPI_SIM_H */
