/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The ioctls of /dev/rnicpi. Documentation/reference/abi.md has the rules and the errnos.
 */
#ifndef _UAPI_RNICPI_ABI_H
#define _UAPI_RNICPI_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "defs.h"

#define RNICPI_DEVICE_PATH	"/dev/rnicpi"

/* Linux's ioctl type for RDMA. Its own commands have numbers below ours. */
#define RNICPI_IOC_TYPE		0x1b
#define RNICPI_IOC_BASE		0x40
#define RNICPI_IOC(nr)		_IO(RNICPI_IOC_TYPE, RNICPI_IOC_BASE + (nr))

#define RNICPI_CMD_MAX_SIZE	4096

/**
 * struct rnicpi_cmd - the start of every command
 * @size: of the whole command. Bytes that the kernel does not know must be zero.
 * @flags: as the command says, or 0
 * @reason: 0, or the address of RNICPI_REASON_SIZE bytes for the reason of a refusal
 */
struct rnicpi_cmd {
	__u32 size;
	__u32 flags;
	__aligned_u64 reason;
};

/**
 * struct rnicpi_ring_desc - where to find a queue
 * @map_offset: the offset for mmap(). Many queues share one mapping.
 * @map_size: the exact length for mmap()
 * @offset: of the queue in that mapping, a multiple of the page size
 * @size: of the queue in bytes, a multiple of the page size; 0 if there is none
 * @entries: a power of two
 * @stride: bytes from one entry to the next
 */
struct rnicpi_ring_desc {
	__aligned_u64 map_offset;
	__aligned_u64 map_size;
	__u32 offset;
	__u32 size;
	__u32 entries;
	__u32 stride;
};

/*
 * Run the QP whose doorbell number is the argument. This one command takes its
 * argument by value, because it is on the data path.
 */
#define RNICPI_IOC_KICK RNICPI_IOC(0)

/**
 * struct rnicpi_cmd_query_device - find the next device; needs no context
 * @cmd: header
 * @from_index: the lowest device index wanted; ENOENT if there is none
 * @reserved: zero
 * @attr: out
 */
struct rnicpi_cmd_query_device {
	struct rnicpi_cmd cmd;
	__u32 from_index;
	__u32 reserved;
	struct rnicpi_device_attr attr;
};

#define RNICPI_IOC_QUERY_DEVICE RNICPI_IOC(1)

/**
 * struct rnicpi_cmd_open_context - tie this file to a device, once
 * @cmd: header
 * @name: the device
 * @ring_format: out: how to read the queues, such as RNICPI_RING_FORMAT_SOFT
 * @reserved: zero
 * @doorbell: out
 * @attr: out
 *
 * From then on, read() of the file gives asynchronous events.
 */
struct rnicpi_cmd_open_context {
	struct rnicpi_cmd cmd;
	char name[RNICPI_NAME_SIZE];
	__u32 ring_format;
	__u32 reserved;
	struct rnicpi_ring_desc doorbell;
	struct rnicpi_device_attr attr;
};

#define RNICPI_IOC_OPEN_CONTEXT RNICPI_IOC(2)

/**
 * struct rnicpi_cmd_query_port - read a port's attributes
 * @cmd: header
 * @port: counted from 1
 * @reserved: zero
 * @attr: out
 */
struct rnicpi_cmd_query_port {
	struct rnicpi_cmd cmd;
	__u32 port;
	__u32 reserved;
	struct rnicpi_port_attr attr;
};

#define RNICPI_IOC_QUERY_PORT RNICPI_IOC(3)

/**
 * struct rnicpi_cmd_query_gid - read one GID
 * @cmd: header
 * @port: counted from 1
 * @index: into the table
 * @gid: out: zero if the entry is empty
 */
struct rnicpi_cmd_query_gid {
	struct rnicpi_cmd cmd;
	__u32 port;
	__u32 index;
	struct rnicpi_gid gid;
};

#define RNICPI_IOC_QUERY_GID RNICPI_IOC(4)

/**
 * struct rnicpi_cmd_query_pkey - read one P_Key
 * @cmd: header
 * @port: counted from 1
 * @index: into the table
 * @pkey: out: zero if the entry is empty
 * @reserved: zero
 */
struct rnicpi_cmd_query_pkey {
	struct rnicpi_cmd cmd;
	__u32 port;
	__u32 index;
	__u32 pkey;
	__u32 reserved;
};

#define RNICPI_IOC_QUERY_PKEY RNICPI_IOC(5)

/**
 * struct rnicpi_cmd_query_counter - read one counter
 * @cmd: header
 * @port: counted from 1
 * @index: below the port's num_counters
 * @counter: out
 */
struct rnicpi_cmd_query_counter {
	struct rnicpi_cmd cmd;
	__u32 port;
	__u32 index;
	struct rnicpi_counter counter;
};

#define RNICPI_IOC_QUERY_COUNTER RNICPI_IOC(6)

/**
 * struct rnicpi_cmd_query_usage - count the device's objects
 * @cmd: header
 * @usage: out
 */
struct rnicpi_cmd_query_usage {
	struct rnicpi_cmd cmd;
	struct rnicpi_usage usage;
};

#define RNICPI_IOC_QUERY_USAGE RNICPI_IOC(7)

/**
 * struct rnicpi_cmd_next_qp - find the device's next QP, in any context
 * @cmd: header
 * @from_qpn: the lowest QP number wanted; ENOENT if there is none
 * @reserved: zero
 * @info: out
 *
 * Without CAP_NET_ADMIN, only the caller's own user's QPs are found.
 */
struct rnicpi_cmd_next_qp {
	struct rnicpi_cmd cmd;
	__u32 from_qpn;
	__u32 reserved;
	struct rnicpi_qp_info info;
};

#define RNICPI_IOC_NEXT_QP RNICPI_IOC(8)

/**
 * struct rnicpi_cmd_destroy - destroy any object
 * @cmd: header
 * @handle: the object
 * @type: its &enum rnicpi_object_type
 * @async_events: out: how many of its asynchronous events were ever read
 * @completion_events: out: the same for a CQ's completion events
 *
 * Its unread events are dropped. This works after the device is removed, too.
 */
struct rnicpi_cmd_destroy {
	struct rnicpi_cmd cmd;
	__u32 handle;
	__u32 type;
	__u32 async_events;
	__u32 completion_events;
};

#define RNICPI_IOC_DESTROY RNICPI_IOC(9)

/**
 * struct rnicpi_cmd_alloc_pd - make a protection domain
 * @cmd: header
 * @handle: out; no handle is 0
 * @reserved: zero
 */
struct rnicpi_cmd_alloc_pd {
	struct rnicpi_cmd cmd;
	__u32 handle;
	__u32 reserved;
};

#define RNICPI_IOC_ALLOC_PD RNICPI_IOC(10)

/**
 * struct rnicpi_cmd_reg_mr - pin and register memory
 * @cmd: header
 * @addr: in the calling process
 * @length: in bytes
 * @iova: the address by which keys reach the first byte
 * @pd: handle
 * @access: &enum rnicpi_access; RNICPI_ACCESS_ZERO_BASED overrides @iova
 * @handle: out
 * @lkey: out
 * @rkey: out
 * @reserved: zero
 */
struct rnicpi_cmd_reg_mr {
	struct rnicpi_cmd cmd;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 iova;
	__u32 pd;
	__u32 access;
	__u32 handle;
	__u32 lkey;
	__u32 rkey;
	__u32 reserved;
};

#define RNICPI_IOC_REG_MR RNICPI_IOC(11)

/**
 * struct rnicpi_cmd_rereg_mr - change a region; its keys stay
 * @cmd: header; its flags are &enum rnicpi_rereg_mask
 * @addr: with RNICPI_REREG_RANGE
 * @length: with RNICPI_REREG_RANGE
 * @iova: with RNICPI_REREG_RANGE
 * @mr: handle
 * @pd: handle, with RNICPI_REREG_PD
 * @access: with RNICPI_REREG_ACCESS
 * @reserved: zero
 */
struct rnicpi_cmd_rereg_mr {
	struct rnicpi_cmd cmd;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 iova;
	__u32 mr;
	__u32 pd;
	__u32 access;
	__u32 reserved;
};

#define RNICPI_IOC_REREG_MR RNICPI_IOC(12)

/**
 * struct rnicpi_cmd_alloc_mr - make a region for fast registration
 * @cmd: header
 * @pd: handle
 * @max_pages: the most that it will map
 * @handle: out
 * @key: out: local and remote, and not valid until RNICPI_WR_REG_MR
 */
struct rnicpi_cmd_alloc_mr {
	struct rnicpi_cmd cmd;
	__u32 pd;
	__u32 max_pages;
	__u32 handle;
	__u32 key;
};

#define RNICPI_IOC_ALLOC_MR RNICPI_IOC(13)

/**
 * struct rnicpi_cmd_map_mr - pin the memory for the next fast registration
 * @cmd: header
 * @addr: in the calling process
 * @length: in bytes
 * @mr: handle of a region from RNICPI_IOC_ALLOC_MR; EBUSY while its key is valid
 * @access: RNICPI_ACCESS_LOCAL_WRITE if registrations may grant writes, or 0
 */
struct rnicpi_cmd_map_mr {
	struct rnicpi_cmd cmd;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 mr;
	__u32 access;
};

#define RNICPI_IOC_MAP_MR RNICPI_IOC(14)

/**
 * struct rnicpi_cmd_alloc_mw - make a memory window
 * @cmd: header
 * @pd: handle
 * @type: &enum rnicpi_mw_type
 * @handle: out
 * @rkey: out: not valid until RNICPI_WR_BIND_MW
 */
struct rnicpi_cmd_alloc_mw {
	struct rnicpi_cmd cmd;
	__u32 pd;
	__u32 type;
	__u32 handle;
	__u32 rkey;
};

#define RNICPI_IOC_ALLOC_MW RNICPI_IOC(15)

/**
 * struct rnicpi_cmd_query_key - read what a region or window grants
 * @cmd: header
 * @handle: the region or window
 * @reserved: zero
 * @attr: out
 */
struct rnicpi_cmd_query_key {
	struct rnicpi_cmd cmd;
	__u32 handle;
	__u32 reserved;
	struct rnicpi_key_attr attr;
};

#define RNICPI_IOC_QUERY_MR RNICPI_IOC(16)
#define RNICPI_IOC_QUERY_MW RNICPI_IOC(17)

/**
 * struct rnicpi_cmd_create_channel - make a channel for completion events
 * @cmd: header
 * @handle: out
 * @fd: out: pollable and close-on-exec; read() gives &struct rnicpi_event
 */
struct rnicpi_cmd_create_channel {
	struct rnicpi_cmd cmd;
	__u32 handle;
	__s32 fd;
};

#define RNICPI_IOC_CREATE_CHANNEL RNICPI_IOC(18)

/**
 * struct rnicpi_cmd_create_cq - make a completion queue
 * @cmd: header; its flags are &enum rnicpi_cq_flags
 * @cookie: returned in its events
 * @entries: in: the least capacity; out: the capacity
 * @channel: handle, or 0
 * @handle: out
 * @reserved: zero
 * @ring: out
 */
struct rnicpi_cmd_create_cq {
	struct rnicpi_cmd cmd;
	__aligned_u64 cookie;
	__u32 entries;
	__u32 channel;
	__u32 handle;
	__u32 reserved;
	struct rnicpi_ring_desc ring;
};

#define RNICPI_IOC_CREATE_CQ RNICPI_IOC(19)

/**
 * struct rnicpi_cmd_query_cq - read a CQ's state
 * @cmd: header
 * @cq: handle
 * @reserved: zero
 * @attr: out
 */
struct rnicpi_cmd_query_cq {
	struct rnicpi_cmd cmd;
	__u32 cq;
	__u32 reserved;
	struct rnicpi_cq_attr attr;
};

#define RNICPI_IOC_QUERY_CQ RNICPI_IOC(20)

enum rnicpi_resize_flags {
	RNICPI_RESIZE_COMMIT = 1 << 0,
};

/**
 * struct rnicpi_cmd_resize - resize a CQ or an SRQ, in two steps
 * @cmd: header; its flags are &enum rnicpi_resize_flags
 * @handle: the CQ or SRQ
 * @entries: the least capacity; the same in both steps
 * @ring: out, from the first step
 *
 * The first step builds a spare ring, which the program maps. The second, with
 * RNICPI_RESIZE_COMMIT, moves the entries there, indices unchanged, and frees
 * the old ring; the program must leave the queue alone meanwhile. Whichever
 * step fails, the old ring goes on working.
 */
struct rnicpi_cmd_resize {
	struct rnicpi_cmd cmd;
	__u32 handle;
	__u32 entries;
	struct rnicpi_ring_desc ring;
};

#define RNICPI_IOC_RESIZE_CQ RNICPI_IOC(21)
#define RNICPI_IOC_RESIZE_SRQ RNICPI_IOC(22)

/**
 * struct rnicpi_cmd_create_srq - make a shared receive queue
 * @cmd: header
 * @cookie: returned in its events
 * @pd: handle
 * @max_wr: in: the least capacity; out: the capacity
 * @max_sge: likewise
 * @handle: out
 * @ring: out
 */
struct rnicpi_cmd_create_srq {
	struct rnicpi_cmd cmd;
	__aligned_u64 cookie;
	__u32 pd;
	__u32 max_wr;
	__u32 max_sge;
	__u32 handle;
	struct rnicpi_ring_desc ring;
};

#define RNICPI_IOC_CREATE_SRQ RNICPI_IOC(23)

/**
 * struct rnicpi_cmd_arm_srq - ask for one event when an SRQ runs low
 * @cmd: header
 * @srq: handle
 * @limit: signal when a message leaves fewer receives than this; 0 disarms
 */
struct rnicpi_cmd_arm_srq {
	struct rnicpi_cmd cmd;
	__u32 srq;
	__u32 limit;
};

#define RNICPI_IOC_ARM_SRQ RNICPI_IOC(24)

/**
 * struct rnicpi_cmd_query_srq - read an SRQ's state
 * @cmd: header
 * @srq: handle
 * @reserved: zero
 * @attr: out
 */
struct rnicpi_cmd_query_srq {
	struct rnicpi_cmd cmd;
	__u32 srq;
	__u32 reserved;
	struct rnicpi_srq_attr attr;
};

#define RNICPI_IOC_QUERY_SRQ RNICPI_IOC(25)

/**
 * struct rnicpi_cmd_create_qp - make a queue pair, in RESET
 * @cmd: header; its flags are &enum rnicpi_qp_flags
 * @cookie: returned in its completions and events
 * @type: &enum rnicpi_qp_type
 * @pd: handle
 * @send_cq: handle
 * @recv_cq: handle
 * @srq: handle, or 0
 * @cap: in: the least capacities; out: the capacities
 * @handle: out
 * @qpn: out
 * @doorbell: out: its doorbell number in this context
 * @opcodes: out: bit n is set if it can do &enum rnicpi_wr_opcode n
 * @sq: out
 * @rq: out
 */
struct rnicpi_cmd_create_qp {
	struct rnicpi_cmd cmd;
	__aligned_u64 cookie;
	__u32 type;
	__u32 pd;
	__u32 send_cq;
	__u32 recv_cq;
	__u32 srq;
	struct rnicpi_qp_cap cap;
	__u32 handle;
	__u32 qpn;
	__u32 doorbell;
	__u32 opcodes;
	struct rnicpi_ring_desc sq;
	struct rnicpi_ring_desc rq;
};

#define RNICPI_IOC_CREATE_QP RNICPI_IOC(26)

/**
 * struct rnicpi_cmd_modify_qp - change a QP's state and attributes
 * @cmd: header
 * @qp: handle
 * @mask: &enum rnicpi_qp_attr_mask
 * @attr: the values
 *
 * Entering RESET sets the indices of both rings to 0. The kernel never takes
 * entries out of a mapped CQ, so the program purges the QP's completions, here
 * and after it destroys the QP.
 */
struct rnicpi_cmd_modify_qp {
	struct rnicpi_cmd cmd;
	__u32 qp;
	__u32 mask;
	struct rnicpi_qp_attr attr;
};

#define RNICPI_IOC_MODIFY_QP RNICPI_IOC(27)

/**
 * struct rnicpi_cmd_query_qp - read a QP's state
 * @cmd: header
 * @qp: handle
 * @reserved: zero
 * @info: out
 */
struct rnicpi_cmd_query_qp {
	struct rnicpi_cmd cmd;
	__u32 qp;
	__u32 reserved;
	struct rnicpi_qp_info info;
};

#define RNICPI_IOC_QUERY_QP RNICPI_IOC(28)

/**
 * struct rnicpi_cmd_ah - make an address handle, or read one back
 * @cmd: header
 * @pd: handle, to create; ignored by query
 * @handle: out from create, in to query
 * @attr: in to create, out from query
 * @reserved: zero
 */
struct rnicpi_cmd_ah {
	struct rnicpi_cmd cmd;
	__u32 pd;
	__u32 handle;
	struct rnicpi_ah_attr attr;
	__u32 reserved;
};

#define RNICPI_IOC_CREATE_AH RNICPI_IOC(29)
#define RNICPI_IOC_QUERY_AH RNICPI_IOC(30)

/**
 * struct rnicpi_cmd_mcast - attach a datagram QP to a group, or detach it
 * @cmd: header
 * @qp: handle
 * @lid: the group's LID, on a port with RNICPI_PORT_CAP_LID
 * @gid: the group
 */
struct rnicpi_cmd_mcast {
	struct rnicpi_cmd cmd;
	__u32 qp;
	__u32 lid;
	struct rnicpi_gid gid;
};

#define RNICPI_IOC_ATTACH_MCAST RNICPI_IOC(31)
#define RNICPI_IOC_DETACH_MCAST RNICPI_IOC(32)

/**
 * struct rnicpi_cmd_open_cm - make a connection channel; needs no context
 * @cmd: header
 * @fd: out: close-on-exec; cm_abi.h has its commands
 * @reserved: zero
 */
struct rnicpi_cmd_open_cm {
	struct rnicpi_cmd cmd;
	__s32 fd;
	__u32 reserved;
};

#define RNICPI_IOC_OPEN_CM RNICPI_IOC(33)

/**
 * struct rnicpi_cmd_resolve_av - look an address up in the IP routes
 * @cmd: header
 * @attr: in; and out, with the route's hop limit
 * @reserved: zero
 *
 * It gives EAGAIN while the next hop has not answered. The address of a group, or
 * on a port that has no IP routes, is only checked.
 */
struct rnicpi_cmd_resolve_av {
	struct rnicpi_cmd cmd;
	struct rnicpi_ah_attr attr;
	__u32 reserved;
};

#define RNICPI_IOC_RESOLVE_AV RNICPI_IOC(34)

/**
 * struct rnicpi_cmd_check_mr - ask whether the caller still has a region's pages
 * @cmd: header
 * @addr: within the memory that was registered, by the caller's own addresses
 * @length: in bytes
 * @mr: the region
 *
 * It gives ESTALE if that range is now unmapped, or has other pages.
 */
struct rnicpi_cmd_check_mr {
	struct rnicpi_cmd cmd;
	__aligned_u64 addr;
	__u32 length;
	__u32 mr;
};

#define RNICPI_IOC_CHECK_MR RNICPI_IOC(35)

#endif /* _UAPI_RNICPI_ABI_H */
