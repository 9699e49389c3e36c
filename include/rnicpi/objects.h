/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The objects that consumers and providers share. The core allocates them all.
 * Consumers read the documented fields and change none.
 */
#ifndef _RNICPI_OBJECTS_H
#define _RNICPI_OBJECTS_H

#include <linux/atomic.h>
#include <linux/interrupt.h>
#include <linux/kref.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/xarray.h>
#include <uapi/rnicpi/abi.h>

#define RNICPI_OBJECT_TYPES	(RNICPI_OBJECT_AH + 1)
#define RNICPI_EVENTS_KEPT	16

struct device;
struct fasync_struct;
struct mm_struct;
struct net;
struct net_device;
struct page;
struct rdma_cgroup;
struct rdmacg_device;
struct rnicpi_account;
struct rnicpi_channel;
struct rnicpi_cm_end;
struct rnicpi_cm_port;
struct rnicpi_cq;
struct rnicpi_mad_port;
struct rnicpi_net_port;
struct rnicpi_provider_ops;
struct rnicpi_recv_wqe;
struct rnicpi_shm;

/* The core's own: events on their way to a reader or a handler. */
struct rnicpi_event_queue {
	spinlock_t lock; /* this, and all the sources that feed it */
	struct list_head sources;
	wait_queue_head_t readers;
	struct fasync_struct *fasync;
	bool closed;
};

/* The core's own: one object's unread events. Raising one never allocates. */
struct rnicpi_event_source {
	struct list_head node;
	struct rnicpi_event_queue *queue;
	u64 cookie;
	u32 head;
	u32 tail;
	u32 delivered;
	u8 types[RNICPI_EVENTS_KEPT];
	u8 port;
	bool muted;
};

/* The core's own: a context or an object that counts against an rdma cgroup. */
struct rnicpi_cgroup_charge {
	struct list_head node;
	struct rdma_cgroup *cgroup; /* or NULL */
};

/**
 * struct rnicpi_device - an adapter
 * @attr: its identity and limits
 * @ops: its provider's ops table
 * @net_port: for its provider: its tie to a network interface, or NULL
 * @parent: where sysfs shows it and its interfaces, or NULL. Its provider sets that.
 */
struct rnicpi_device {
	struct rnicpi_device_attr attr;
	const struct rnicpi_provider_ops *ops;
	struct rnicpi_net_port *net_port;
	struct device *parent;
	/* private: */
	struct net *home; /* NULL for the first namespace */
	struct list_head home_node;
	struct rnicpi_port_attr *ports; /* as at registration */
	struct rnicpi_mad_port *mad_ports; /* NULL unless it has been registered with MADs */
	struct rnicpi_cm_port *cm_ports; /* NULL unless it has been registered */
	struct kref kref;
	u32 ring_format;
	bool removed;
	struct mutex lock; /* removed, users, qps, and opening a context */
	struct list_head users;
	struct xarray qps;
	struct xarray client_data;
	spinlock_t contexts_lock; /* contexts, which events walk in any context */
	struct list_head contexts;
	wait_queue_head_t contexts_closed;
	atomic_t objects[RNICPI_OBJECT_TYPES];
	atomic_t attachments;
	atomic64_t pinned_pages;
	struct mutex cgroup_lock; /* the next two, and each charge */
	struct rdmacg_device *cgroup_limits;
	struct list_head cgroup_charges[2]; /* by enum rdmacg_resource_type */
};

struct net *rnicpi_get_home(struct rnicpi_device *device);

/**
 * struct rnicpi_context - one consumer's use of a device
 * @device: the device
 * @data: the consumer's own
 * @trusted: it acts for the kernel, and so may reach kernel memory
 * @doorbell: where a program finds the doorbells
 */
struct rnicpi_context {
	struct rnicpi_device *device;
	void *data;
	bool trusted;
	struct rnicpi_ring_desc doorbell;
	/* private: */
	struct list_head node;
	struct rnicpi_account *account; /* NULL if it is trusted */
	struct rnicpi_cgroup_charge charge;
	struct rnicpi_shm *shm; /* NULL unless a program maps the rings */
	struct mutex provider_lock; /* a program's use of the provider, against a removal */
	bool released; /* the provider has let go of it and of its objects */
	struct rnicpi_event_queue events;
	struct rnicpi_event_source *port_events; /* [0] is the device's */
	void (*event_handler)(struct rnicpi_context *context, const struct rnicpi_event *event);
	struct tasklet_struct event_tasklet;
	const void *file_data;
	kuid_t uid; /* who may list its QPs */
	struct pid *pid;
	char owner[RNICPI_NAME_SIZE];
	spinlock_t reason_lock; /* reason */
	char reason[RNICPI_REASON_SIZE];
	struct rcu_head rcu;
};

/**
 * struct rnicpi_object - the start of every object
 * @context: where it lives
 * @type: what it is
 */
struct rnicpi_object {
	struct rnicpi_context *context;
	enum rnicpi_object_type type;
	/* private: */
	atomic_t users; /* objects that depend on this; -1 while it is claimed */
	u32 size; /* as charged */
	struct rnicpi_object *uses[4];
	struct rnicpi_cgroup_charge charge;
	struct rcu_head rcu;
};

/**
 * struct rnicpi_pd - a protection domain
 * @object: common part
 */
struct rnicpi_pd {
	struct rnicpi_object object;
};

/**
 * struct rnicpi_mem - the pages behind a region
 * @mm: the process that is charged for pinning them; NULL for kernel memory
 * @addr: where the memory starts, in that process or in the kernel
 * @length: in bytes
 * @npages: entries in @pages or @blocks
 * @writable: whether the pages may be written
 * @held: it is the consumer's own, and a region only borrows it
 * @block_shift: 0 if there are @pages; or else log2 of the size of @blocks
 * @pages: the memory starts at rnicpi_mem_offset() of the first
 * @blocks: instead of pages, from rnicpi_map_mr_sg(): aligned kernel addresses
 */
struct rnicpi_mem {
	struct mm_struct *mm;
	unsigned long addr;
	u64 length;
	unsigned long npages;
	bool writable;
	bool held;
	u8 block_shift;
	union {
		DECLARE_FLEX_ARRAY(struct page *, pages);
		DECLARE_FLEX_ARRAY(void *, blocks);
	};
};

/* Returns where the memory starts within its first page or block. */
static inline unsigned long rnicpi_mem_offset(const struct rnicpi_mem *mem)
{
	return mem->addr & (BIT(mem->block_shift ?: PAGE_SHIFT) - 1);
}

/**
 * struct rnicpi_mr_attr - what a region grants
 * @pd: its protection domain
 * @mem: its memory; for fast registration, what the next RNICPI_WR_REG_MR
 *	will grant, or NULL
 * @iova: the address by which its keys reach the first byte
 * @access: &enum rnicpi_access
 */
struct rnicpi_mr_attr {
	struct rnicpi_pd *pd;
	struct rnicpi_mem *mem;
	u64 iova;
	u32 access;
};

/**
 * struct rnicpi_mr - a memory region
 * @object: common part
 * @attr: what it grants
 * @lkey: for local requests; posting RNICPI_WR_REG_MR updates it
 * @rkey: for the peer; likewise
 * @max_pages: non-zero if it is for fast registration
 */
struct rnicpi_mr {
	struct rnicpi_object object;
	struct rnicpi_mr_attr attr;
	u32 lkey;
	u32 rkey;
	u32 max_pages;
};

/**
 * struct rnicpi_mw - a memory window
 * @object: common part
 * @pd: its protection domain
 * @type: its type
 * @rkey: for the peer; posting RNICPI_WR_BIND_MW updates it
 */
struct rnicpi_mw {
	struct rnicpi_object object;
	struct rnicpi_pd *pd;
	enum rnicpi_mw_type type;
	u32 rkey;
};

/**
 * struct rnicpi_ah - an address handle
 * @object: common part
 * @pd: its protection domain
 * @attr: the way to the peer
 */
struct rnicpi_ah {
	struct rnicpi_object object;
	struct rnicpi_pd *pd;
	struct rnicpi_ah_attr attr;
};

/**
 * struct rnicpi_cq_sink - a CQ's entries, where the consumer keeps them in a format of its own
 * @put: store a completion, and return false if there is no room. @freed is the number of
 *	its QP's send slots that it frees. It is called with bottom halves off.
 *
 * Such a CQ is never polled or purged. The consumer resizes its own storage.
 */
struct rnicpi_cq_sink {
	bool (*put)(struct rnicpi_cq_sink *sink, const struct rnicpi_wc *wc, u32 freed);
};

/**
 * struct rnicpi_recv_source - receives that the consumer keeps in a format of its own
 * @peek: return how many wait, or -EIO if the queue is corrupt. Unless @wqe is NULL, also
 *	copy the oldest, and as many of its pieces as the queue has room for.
 * @consume: drop the oldest
 *
 * Both are called with bottom halves off. The provider checks what it is given. It
 * looks by itself for new receives, even to flush them, so nothing is posted.
 */
struct rnicpi_recv_source {
	int (*peek)(struct rnicpi_recv_source *source, struct rnicpi_recv_wqe *wqe,
		    struct rnicpi_sge *sge);
	void (*consume)(struct rnicpi_recv_source *source);
};

/**
 * struct rnicpi_cq - a completion queue
 * @object: common part
 * @cookie: the consumer's own
 * @entries: its capacity
 * @flags: &enum rnicpi_cq_flags
 * @signals: it has a handler or a channel, so arming it means something
 * @ring: where a program finds its entries
 * @sink: where they go instead, or NULL
 */
struct rnicpi_cq {
	struct rnicpi_object object;
	u64 cookie;
	u32 entries;
	u32 flags;
	bool signals;
	struct rnicpi_ring_desc ring;
	struct rnicpi_cq_sink *sink;
	/* private: */
	void (*handler)(struct rnicpi_cq *cq);
	struct tasklet_struct tasklet;
	struct rnicpi_event_source completions;
	struct rnicpi_event_source events;
};

/**
 * struct rnicpi_srq - a shared receive queue
 * @object: common part
 * @pd: the protection domain of its receives' keys
 * @cookie: the consumer's own
 * @max_wr: its capacity
 * @max_sge: pieces in a receive
 * @ring: where a program finds its entries
 * @source: where they come from instead, or NULL
 */
struct rnicpi_srq {
	struct rnicpi_object object;
	struct rnicpi_pd *pd;
	u64 cookie;
	u32 max_wr;
	u32 max_sge;
	struct rnicpi_ring_desc ring;
	struct rnicpi_recv_source *source;
	/* private: */
	struct rnicpi_event_source events;
};

/**
 * struct rnicpi_qp - a queue pair
 * @object: common part
 * @pd: its protection domain
 * @send_cq: where its sends complete
 * @recv_cq: where its receives complete
 * @srq: where its receives come from, or NULL
 * @cookie: the consumer's own
 * @type: its type
 * @flags: &enum rnicpi_qp_flags
 * @cap: its capacities
 * @qpn: its number
 * @opcodes: bit n is set if it can do &enum rnicpi_wr_opcode n
 * @state: the provider may move it to SQE or ERR at any time
 * @attr: as last modified
 * @doorbell: its doorbell number
 * @sq: where a program finds its send queue
 * @rq: where a program finds its receive queue
 * @source: where its receives come from instead, or NULL
 * @persistent: the provider never gives up on a peer that is silent
 */
struct rnicpi_qp {
	struct rnicpi_object object;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	u64 cookie;
	enum rnicpi_qp_type type;
	u32 flags;
	struct rnicpi_qp_cap cap;
	u32 qpn;
	u32 opcodes;
	enum rnicpi_qp_state state;
	struct rnicpi_qp_attr attr;
	u32 doorbell;
	struct rnicpi_ring_desc sq;
	struct rnicpi_ring_desc rq;
	struct rnicpi_recv_source *source;
	bool persistent;
	/* private: */
	struct mutex lock; /* modify, query, groups */
	struct list_head groups;
	struct rnicpi_cm_end *cm; /* the ID that drives it, under the CM's mutex */
	struct rnicpi_event_source events;
};

/**
 * struct rnicpi_send_wr - a kernel consumer's send request; librnicpi has its own
 * @next: the next in the list, or NULL
 * @sg_list: the local buffer; inline data is at kernel addresses
 * @wr_id: returned in the completion
 * @num_sge: entries in @sg_list
 * @opcode: what to do
 * @flags: &enum rnicpi_send_flags
 * @will_kick: the caller follows the post with rnicpi_kick(), so no worker is needed
 * @invalidate_sink: for a READ, with RNICPI_DEVICE_CAP_INVALIDATE: invalidate the key of
 *	its first piece before it completes
 * @imm_data: for the opcodes with immediate data
 * @invalidate_rkey: for RNICPI_WR_LOCAL_INV and RNICPI_WR_SEND_INV
 * @rdma: for WRITE, READ and the atomics; ATOMIC WRITE stores @rdma.swap
 * @ud: on a datagram QP
 * @bind: for RNICPI_WR_BIND_MW; @bind.mr may be NULL if @bind.length is 0
 * @reg: for RNICPI_WR_REG_MR
 */
struct rnicpi_send_wr {
	const struct rnicpi_send_wr *next;
	const struct rnicpi_sge *sg_list;
	u64 wr_id;
	u32 num_sge;
	enum rnicpi_wr_opcode opcode;
	u32 flags;
	bool will_kick;
	bool invalidate_sink;
	union {
		__be32 imm_data;
		u32 invalidate_rkey;
	};
	union {
		struct {
			u64 remote_addr;
			u64 compare_add;
			u64 swap;
			u32 rkey;
		} rdma;
		struct {
			const struct rnicpi_ah *ah;
			u32 qpn;
			u32 qkey;
		} ud;
		struct {
			struct rnicpi_mw *mw;
			const struct rnicpi_mr *mr;
			u64 addr;
			u64 length;
			u32 rkey;
			u32 access;
		} bind;
		struct {
			struct rnicpi_mr *mr;
			u64 iova;
			u32 key;
			u32 access;
		} reg;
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
	u64 wr_id;
	u32 num_sge;
};

/**
 * rnicpi_port_can() - ask what a port can do
 * @device: the device
 * @port: counted from 1
 * @cap: the capability
 *
 * Code outside providers branches on this, never on node type, link layer or
 * protocol.
 *
 * Return: true if the port exists and has the capability.
 */
static inline bool rnicpi_port_can(const struct rnicpi_device *device, u32 port,
				   enum rnicpi_port_cap cap)
{
	return port - 1 < device->attr.num_ports && device->ports[port - 1].caps & cap;
}

/**
 * rnicpi_device_can() - ask what a device can do
 * @device: the device
 * @cap: the capability
 *
 * Return: true if the device has it.
 */
static inline bool rnicpi_device_can(const struct rnicpi_device *device, enum rnicpi_device_cap cap)
{
	return device->attr.caps & cap;
}

#endif /* _RNICPI_OBJECTS_H */
