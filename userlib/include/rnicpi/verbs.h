/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * librnicpi: RDMA verbs for programs. This header needs only C11 and the
 * compiler's __atomic built-ins.
 *
 * A call that makes something returns it, or NULL with errno set. Any other
 * call returns 0 or a positive errno, unless it says otherwise. After a
 * failure, rnicpi_last_refusal() gives the reason in words.
 *
 * Every call is thread-safe. The library allocates all objects; a program
 * reads their documented fields and changes none.
 */
#ifndef RNICPI_VERBS_H
#define RNICPI_VERBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "defs.h"
#include "ring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A mapped queue, as the inline calls see it. Programs leave it alone. */
struct rnicpi_queue {
	struct rnicpi_ring *ring;
	uint32_t lock;
	uint32_t mask;
	uint32_t stride;
	uint32_t head;
	uint32_t tail;
	uint32_t max_sge;
};

/**
 * struct rnicpi_context - an open device
 * @attr: the device's identity and limits
 * @fd: readable when an asynchronous event waits; may be made non-blocking
 */
struct rnicpi_context {
	struct rnicpi_device_attr attr;
	int fd;
	/* private: */
	struct rnicpi_doorbell *doorbell;
};

/**
 * struct rnicpi_pd - a protection domain
 * @context: where it lives
 * @handle: the kernel's name for it
 */
struct rnicpi_pd {
	struct rnicpi_context *context;
	uint32_t handle;
};

/**
 * struct rnicpi_mr - a memory region
 * @pd: its protection domain
 * @addr: the memory
 * @length: in bytes
 * @iova: the address by which its keys reach the first byte
 * @lkey: for local requests; posting RNICPI_WR_REG_MR updates it
 * @rkey: for the peer; likewise
 * @handle: the kernel's name for it
 */
struct rnicpi_mr {
	struct rnicpi_pd *pd;
	void *addr;
	size_t length;
	uint64_t iova;
	uint32_t lkey;
	uint32_t rkey;
	uint32_t handle;
};

/**
 * struct rnicpi_mw - a memory window
 * @pd: its protection domain
 * @type: &enum rnicpi_mw_type
 * @rkey: for the peer; posting RNICPI_WR_BIND_MW updates it
 * @handle: the kernel's name for it
 */
struct rnicpi_mw {
	struct rnicpi_pd *pd;
	uint32_t type;
	uint32_t rkey;
	uint32_t handle;
};

/**
 * struct rnicpi_ah - an address handle
 * @pd: its protection domain
 * @attr: the way to the peer
 * @handle: the kernel's name for it
 */
struct rnicpi_ah {
	struct rnicpi_pd *pd;
	struct rnicpi_ah_attr attr;
	uint32_t handle;
};

/**
 * struct rnicpi_channel - where CQs send their completion events
 * @context: where it lives
 * @fd: readable when an event waits; may be made non-blocking
 * @handle: the kernel's name for it
 */
struct rnicpi_channel {
	struct rnicpi_context *context;
	int fd;
	uint32_t handle;
};

/**
 * struct rnicpi_cq - a completion queue
 * @context: where it lives
 * @channel: its channel, or NULL
 * @cookie: the program's own
 * @entries: its capacity
 * @handle: the kernel's name for it
 */
struct rnicpi_cq {
	struct rnicpi_context *context;
	struct rnicpi_channel *channel;
	uint64_t cookie;
	uint32_t entries;
	uint32_t handle;
	/* private: */
	struct rnicpi_queue queue;
};

/**
 * struct rnicpi_srq - a shared receive queue
 * @pd: the protection domain of its receives' keys
 * @cookie: the program's own
 * @max_wr: its capacity
 * @max_sge: pieces in a receive
 * @handle: the kernel's name for it
 */
struct rnicpi_srq {
	struct rnicpi_pd *pd;
	uint64_t cookie;
	uint32_t max_wr;
	uint32_t max_sge;
	uint32_t handle;
	/* private: */
	struct rnicpi_queue queue;
};

/**
 * struct rnicpi_qp - a queue pair
 * @context: where it lives
 * @pd: its protection domain
 * @send_cq: where its sends complete
 * @recv_cq: where its receives complete
 * @srq: where its receives come from, or NULL
 * @cookie: the program's own, returned in completions
 * @cap: its capacities
 * @type: &enum rnicpi_qp_type
 * @qpn: its number
 * @handle: the kernel's name for it
 * @opcodes: bit n is set if it can do &enum rnicpi_wr_opcode n
 */
struct rnicpi_qp {
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	uint64_t cookie;
	struct rnicpi_qp_cap cap;
	uint32_t type;
	uint32_t qpn;
	uint32_t handle;
	uint32_t opcodes;
	/* private: */
	uint32_t doorbell;
	struct rnicpi_queue sq;
	struct rnicpi_queue rq;
};

/**
 * struct rnicpi_cq_init - how to make a CQ
 * @channel: for completion events, or NULL
 * @cookie: the program's own
 * @entries: the least capacity
 * @flags: &enum rnicpi_cq_flags
 * @reserved: zero
 */
struct rnicpi_cq_init {
	struct rnicpi_channel *channel;
	uint64_t cookie;
	uint32_t entries;
	uint32_t flags;
	uint64_t reserved[4];
};

/**
 * struct rnicpi_srq_init - how to make an SRQ
 * @cookie: the program's own
 * @max_wr: the least capacity
 * @max_sge: the least number of pieces in a receive
 * @reserved: zero
 */
struct rnicpi_srq_init {
	uint64_t cookie;
	uint32_t max_wr;
	uint32_t max_sge;
	uint64_t reserved[4];
};

/**
 * struct rnicpi_qp_init - how to make a QP
 * @send_cq: where sends complete
 * @recv_cq: where receives complete
 * @srq: where receives come from, or NULL
 * @cookie: the program's own
 * @cap: the least capacities
 * @type: &enum rnicpi_qp_type
 * @flags: &enum rnicpi_qp_flags
 * @reserved: zero
 */
struct rnicpi_qp_init {
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	uint64_t cookie;
	struct rnicpi_qp_cap cap;
	uint32_t type;
	uint32_t flags;
	uint64_t reserved[4];
};

/**
 * struct rnicpi_send_wr - a program's request for the send queue
 * @next: the next in the list, or NULL
 * @sg_list: the local buffer; the local opcodes and ATOMIC WRITE have none
 * @wr_id: returned in the completion
 * @num_sge: entries in @sg_list
 * @opcode: &enum rnicpi_wr_opcode
 * @flags: &enum rnicpi_send_flags
 * @imm_data: in network order, for the opcodes with immediate data
 * @invalidate_rkey: for RNICPI_WR_LOCAL_INV and RNICPI_WR_SEND_INV
 * @rdma: for WRITE, READ and the atomics; ATOMIC WRITE stores @rdma.swap
 * @ud: on a datagram QP
 * @bind: for RNICPI_WR_BIND_MW, of either type. Take @bind.rkey from
 *	rnicpi_next_key(). @bind.mr may be NULL if @bind.length is 0.
 * @reg: for RNICPI_WR_REG_MR. Take @reg.key from rnicpi_next_key().
 */
struct rnicpi_send_wr {
	const struct rnicpi_send_wr *next;
	const struct rnicpi_sge *sg_list;
	uint64_t wr_id;
	uint32_t num_sge;
	uint32_t opcode;
	uint32_t flags;
	union {
		uint32_t imm_data;
		uint32_t invalidate_rkey;
	};
	union {
		struct {
			uint64_t remote_addr;
			uint64_t compare_add;
			uint64_t swap;
			uint32_t rkey;
		} rdma;
		struct {
			const struct rnicpi_ah *ah;
			uint32_t qpn;
			uint32_t qkey;
		} ud;
		struct {
			struct rnicpi_mw *mw;
			const struct rnicpi_mr *mr;
			uint64_t addr;
			uint64_t length;
			uint32_t rkey;
			uint32_t access;
		} bind;
		struct {
			struct rnicpi_mr *mr;
			uint64_t iova;
			uint32_t key;
			uint32_t access;
		} reg;
		/* private: fixes the size */
		uint64_t pad[6];
	};
};

/**
 * struct rnicpi_recv_wr - a request for a receive queue
 * @next: the next in the list, or NULL
 * @sg_list: the buffer
 * @wr_id: returned in the completion
 * @num_sge: entries in @sg_list
 */
struct rnicpi_recv_wr {
	const struct rnicpi_recv_wr *next;
	const struct rnicpi_sge *sg_list;
	uint64_t wr_id;
	uint32_t num_sge;
};

/**
 * struct rnicpi_async_event - an asynchronous event
 * @type: &enum rnicpi_event_type
 * @port: the port of a port event, or 0
 * @cq: the CQ that it names, or NULL
 * @srq: the SRQ that it names, or NULL
 * @qp: the QP that it names, or NULL
 * @reserved: zero
 */
struct rnicpi_async_event {
	uint32_t type;
	uint32_t port;
	struct rnicpi_cq *cq;
	struct rnicpi_srq *srq;
	struct rnicpi_qp *qp;
	uint64_t reserved[2];
};

/* Each call has its kernel-doc at its definition, in userlib/librnicpi/. */

const char *rnicpi_last_refusal(void);
const char *rnicpi_wc_status_str(uint32_t status);
const char *rnicpi_event_str(uint32_t type);
const char *rnicpi_qp_state_str(uint32_t state);
const char *rnicpi_port_state_str(uint32_t state);

int rnicpi_next_device(uint32_t from_index, struct rnicpi_device_attr *attr);
struct rnicpi_context *rnicpi_open(const char *name);
void rnicpi_close(struct rnicpi_context *context);
uint64_t rnicpi_kick_count(const struct rnicpi_context *context);

bool rnicpi_device_can(const struct rnicpi_context *context, uint64_t cap);
bool rnicpi_port_can(struct rnicpi_context *context, uint32_t port, uint64_t cap);
bool rnicpi_qp_can(const struct rnicpi_qp *qp, uint32_t opcode);
uint32_t rnicpi_default_port(struct rnicpi_context *context);
int rnicpi_query_port(struct rnicpi_context *context, uint32_t port, struct rnicpi_port_attr *attr);
int rnicpi_query_gid(struct rnicpi_context *context, uint32_t port, uint32_t index,
		     struct rnicpi_gid *gid);
int rnicpi_query_pkey(struct rnicpi_context *context, uint32_t port, uint32_t index,
		      uint16_t *pkey);
int rnicpi_query_counter(struct rnicpi_context *context, uint32_t port, uint32_t index,
			 struct rnicpi_counter *counter);
int rnicpi_query_usage(struct rnicpi_context *context, struct rnicpi_usage *usage);
int rnicpi_next_qp(struct rnicpi_context *context, uint32_t from_qpn, struct rnicpi_qp_info *info);

int rnicpi_get_async_event(struct rnicpi_context *context, struct rnicpi_async_event *event);
void rnicpi_ack_async_event(const struct rnicpi_async_event *event);

struct rnicpi_pd *rnicpi_alloc_pd(struct rnicpi_context *context);
int rnicpi_dealloc_pd(struct rnicpi_pd *pd);

struct rnicpi_mr *rnicpi_reg_mr(struct rnicpi_pd *pd, void *addr, size_t length, uint32_t access);
struct rnicpi_mr *rnicpi_reg_mr_iova(struct rnicpi_pd *pd, void *addr, size_t length, uint64_t iova,
				     uint32_t access);
int rnicpi_rereg_mr(struct rnicpi_mr *mr, uint32_t mask, struct rnicpi_pd *pd, void *addr,
		    size_t length, uint64_t iova, uint32_t access);
struct rnicpi_mr *rnicpi_alloc_mr(struct rnicpi_pd *pd, uint32_t max_pages);
int rnicpi_map_mr(struct rnicpi_mr *mr, void *addr, size_t length, uint32_t access);
int rnicpi_query_mr(struct rnicpi_mr *mr, struct rnicpi_key_attr *attr);
int rnicpi_check_mr(struct rnicpi_mr *mr, const void *addr, uint32_t length);
int rnicpi_dereg_mr(struct rnicpi_mr *mr);

struct rnicpi_mw *rnicpi_alloc_mw(struct rnicpi_pd *pd, uint32_t type);
int rnicpi_query_mw(struct rnicpi_mw *mw, struct rnicpi_key_attr *attr);
int rnicpi_dealloc_mw(struct rnicpi_mw *mw);

struct rnicpi_ah *rnicpi_create_ah(struct rnicpi_pd *pd, const struct rnicpi_ah_attr *attr);
int rnicpi_query_ah(struct rnicpi_ah *ah, struct rnicpi_ah_attr *attr);
int rnicpi_destroy_ah(struct rnicpi_ah *ah);
int rnicpi_resolve_av(struct rnicpi_context *context, struct rnicpi_ah_attr *av,
		      uint32_t timeout_ms);

struct rnicpi_channel *rnicpi_create_channel(struct rnicpi_context *context);
int rnicpi_get_cq_event(struct rnicpi_channel *channel, struct rnicpi_cq **cq);
void rnicpi_ack_cq_events(struct rnicpi_cq *cq, uint32_t count);
int rnicpi_destroy_channel(struct rnicpi_channel *channel);

struct rnicpi_cq *rnicpi_create_cq(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init);
int rnicpi_arm_cq(struct rnicpi_cq *cq, uint32_t how, bool *missed);
int rnicpi_resize_cq(struct rnicpi_cq *cq, uint32_t entries);
int rnicpi_query_cq(struct rnicpi_cq *cq, struct rnicpi_cq_attr *attr);
int rnicpi_destroy_cq(struct rnicpi_cq *cq);

struct rnicpi_srq *rnicpi_create_srq(struct rnicpi_pd *pd, const struct rnicpi_srq_init *init);
int rnicpi_arm_srq(struct rnicpi_srq *srq, uint32_t limit);
int rnicpi_resize_srq(struct rnicpi_srq *srq, uint32_t max_wr);
int rnicpi_query_srq(struct rnicpi_srq *srq, struct rnicpi_srq_attr *attr);
int rnicpi_destroy_srq(struct rnicpi_srq *srq);

struct rnicpi_qp *rnicpi_create_qp(struct rnicpi_pd *pd, const struct rnicpi_qp_init *init);
int rnicpi_modify_qp(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr, uint32_t mask);
int rnicpi_query_qp(struct rnicpi_qp *qp, struct rnicpi_qp_info *info);
int rnicpi_attach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, uint32_t lid);
int rnicpi_detach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, uint32_t lid);
int rnicpi_destroy_qp(struct rnicpi_qp *qp);

/* The data path: rnicpi_post_send(), _post_recv(), _post_srq_recv() and _poll_cq(). */
#include "fastpath.h"

#ifdef __cplusplus
}
#endif

#endif /* RNICPI_VERBS_H */
