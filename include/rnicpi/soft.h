/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What software providers share: the rings of RNICPI_RING_FORMAT_SOFT, the
 * doorbell engine, key tables and page copies. A provider adds a transport.
 * Each call has its kernel-doc at its definition, in drivers/hw/soft/ or in one of
 * the headers that this includes at its end.
 *
 * Lock order: a poller's lock, rnicpi_soft_qp.lock, then one of a key's, an
 * SRQ's, a CQ's or a late queue's lock, then a post, poll or worker's lock. Only the last
 * three are taken with interrupts off. No two QPs' locks of one class are ever held together.
 */
#ifndef _RNICPI_SOFT_H
#define _RNICPI_SOFT_H

#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/timerqueue.h>
#include <linux/wait_bit.h>
#include <rnicpi/provider.h>
#include <rnicpi/table.h>
#include <rnicpi/trace.h>
#include <uapi/rnicpi/ring.h>

#define RNICPI_SOFT_MAX_SGE	30
#define RNICPI_SOFT_MAX_MESSAGE	SZ_2G
#define RNICPI_SOFT_TAG_BITS	8
/* Key index 0 is never given out. */
#define RNICPI_SOFT_DMA_LKEY	0xff
/* The most to copy under one hold of a lock, and a QP's share of one round. */
#define RNICPI_SOFT_SLICE	SZ_64K
/* An engine's budget: a message of 1 MiB and its acknowledgments, with no thread switch. */
#define RNICPI_SOFT_BUDGET	SZ_2M
/* What a packet costs an engine's budget, besides its bytes. */
#define RNICPI_SOFT_PACKET_COST	SZ_2K

struct rnicpi_soft_engine;
struct rnicpi_soft_job_queue;
struct rnicpi_soft_late_queue;
struct rnicpi_soft_poller;
struct rnicpi_soft_qp;

/**
 * struct rnicpi_soft_job - deferred work that no program can keep from running
 * @run: does a bounded amount of work inside an engine, and so cannot sleep
 *
 * It starts out zeroed, but for @run.
 */
struct rnicpi_soft_job {
	void (*run)(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job);
	/* private: */
	struct list_head node;
	struct rnicpi_soft_job_queue *queue;
	atomic_t running;
};

/* Gives a turn to each QP of a CQ or an SRQ that has failed. */
struct rnicpi_soft_failure_job {
	struct rnicpi_soft_job job;
	struct rnicpi_object *queue;
	u32 next_doorbell;
};

struct rnicpi_soft_device {
	struct rnicpi_device base;
	struct rnicpi_table keys; /* by their top 24 bits */
	struct rnicpi_table qps; /* by number */
};

struct rnicpi_soft_context {
	struct rnicpi_context base;
	struct rnicpi_doorbell *doorbell; /* NULL if it is trusted */
	struct rnicpi_table qps; /* by doorbell number */
	struct rnicpi_soft_poller *poller;
	struct list_head watch_node;
	bool watched;
	bool quiet; /* need_kick is clear */
	unsigned int kicks;
	unsigned long active_at; /* jiffies */
	atomic64_t transport_data; /* starts out zero */
};

enum rnicpi_soft_key_kind {
	RNICPI_SOFT_REGION,
	RNICPI_SOFT_FAST_REGION,
	RNICPI_SOFT_WINDOW_1,
	RNICPI_SOFT_WINDOW_2,
};

/*
 * What one key grants. The grant changes only under @lock, while @valid is
 * clear and after @copies has been seen at zero.
 */
struct rnicpi_soft_key {
	struct rnicpi_table_entry index;
	bool valid;
	bool awaited;
	bool dead;
	u8 kind;
	u8 tag; /* its low 8 bits */
	u8 block_shift; /* with @pages, as in struct rnicpi_mem */
	u32 access;
	struct rnicpi_pd *pd;
	u64 iova;
	u64 length;
	struct page **pages;
	unsigned long start; /* of the first byte, within @pages */
	u64 qp_id; /* of the only QP that may use it, or 0 */
	spinlock_t lock; /* see above */
	/* Out of its memory, and into it. In a ping-pong, each is counted by one CPU alone. */
	struct {
		atomic_t count;
	} ____cacheline_aligned_in_smp copies[2];
};

struct rnicpi_soft_mr {
	struct rnicpi_mr base;
	struct rnicpi_soft_key key;
	const struct rnicpi_mem *staged; /* for the next fast registration */
};

struct rnicpi_soft_mw {
	struct rnicpi_mw base;
	struct rnicpi_soft_key key;
	struct rnicpi_mr *region;
};

/* The kernel's own record of a ring. Of @shared, it believes nothing. */
struct rnicpi_soft_ring {
	struct rnicpi_ring *shared;
	struct rnicpi_ring_desc desc;
};

struct rnicpi_soft_cq {
	struct rnicpi_cq base;
	spinlock_t lock; /* the producer's side */
	struct rnicpi_soft_ring ring;
	u32 tail;
	u32 head; /* as last seen */
	const char *failure; /* once it has failed: what its QPs are told */
	struct mutex move_lock; /* for a purge or a resize, which pause; before either spinlock */
	spinlock_t poll_lock; /* a kernel consumer's side, and the gap */
	bool purging;
	u32 gap_start, gap_end; /* the slots that a purge has emptied so far */
	struct rnicpi_soft_ring spare;
	struct rnicpi_soft_failure_job fail_qps;
};

struct rnicpi_soft_rq {
	struct rnicpi_soft_ring ring;
	u32 head;
	u32 tail; /* as last seen */
	u32 max_sge;
	u32 rest_us; /* until the next look at @source, for a QP in ERR */
	struct rnicpi_recv_source *source; /* with it, @ring has no entries */
	spinlock_t post_lock; /* a kernel consumer's side */
};

struct rnicpi_soft_srq {
	struct rnicpi_srq base;
	spinlock_t lock; /* the consumer's side */
	struct rnicpi_soft_rq rq;
	u32 limit;
	bool failed;
	struct rnicpi_soft_ring spare;
	struct rnicpi_soft_failure_job fail_qps;
};

/**
 * struct rnicpi_soft_send - the private copy of a send request
 * @start: the transport's own
 * @end: the transport's own
 * @length: of the message
 * @status: a failure found already, which the QP's why explains
 * @wqe: the entry; if @status is 0, its opcode, flags and count are checked
 * @sge: its pieces, or its inline data
 */
struct rnicpi_soft_send {
	u64 start;
	u64 end;
	u32 length;
	enum rnicpi_wc_status status;
	struct rnicpi_send_wqe wqe;
	struct rnicpi_sge sge[];
};

/* The private copy of a receive. */
struct rnicpi_soft_recv {
	u64 length;
	struct rnicpi_recv_wqe wqe;
	struct rnicpi_sge sge[];
};

/*
 * Requests from @done up to @fetched are in flight, and have copies in @cache.
 * Those up to @tail may be fetched, and those from there up to @posted are late.
 */
struct rnicpi_soft_sq {
	struct rnicpi_soft_ring ring;
	void *cache;
	struct mem_cgroup *memcg; /* pays for @cache */
	u32 cache_mask;
	u32 slot_size;
	u32 done;
	u32 fetched;
	u32 tail;
	u32 posted; /* the ring's tail, as last seen */
	u32 late_at; /* the next request that will be late */
	u32 polled; /* how far a kernel consumer has seen completions */
	spinlock_t post_lock; /* a kernel consumer's side */
};

struct rnicpi_soft_late {
	struct timerqueue_node node;
	struct rnicpi_soft_late_queue *queue; /* from the start of a wait until the release */
	u32 end; /* of the present run of late requests */
	u32 delay_ns;
	bool twice; /* another wait follows this one */
	bool sampling; /* its first requests are over */
};

/* Bytes of a WRITE that have yet to land in a region with relaxed ordering. */
struct rnicpi_soft_straggler {
	u32 length;
	u32 rkey;
	u64 addr;
	u64 messages;
	u8 data[64];
};

/**
 * struct rnicpi_soft_engine - one bounded run of work, on one CPU
 * @ready: the QPs that it owns, in the order of their turns
 * @budget: bytes that it may still copy
 * @workers_only: what is left over goes to a worker, even if a poller is spinning
 *
 * An engine lives on the stack of a kick, a worker or a poller, under
 * rcu_read_lock_bh(). Only the engine that owns a QP sends its requests, which
 * keeps them in order while its lock is dropped.
 *
 * A packet that one sends into the network stack may come out at IPoIB, which
 * kicks. Such a kick is left to a worker, so turns never nest.
 */
struct rnicpi_soft_engine {
	struct list_head ready;
	long budget;
	bool workers_only;
};

/**
 * struct rnicpi_soft_transport - a provider's part of a QP, called under its lock
 * @run: take one turn, of about RNICPI_SOFT_SLICE, and charge it to the
 *	budget. It may drop the lock to send. If rnicpi_soft_may_work() is
 *	false it sends only an acknowledgment that it owes. Returns whether it
 *	has more to do, judged after it last took the lock.
 * @modify: follow a modification, or refuse it. The QP has its old state and
 *	attributes still. No engine owns a QP that enters RESET. Optional.
 * @query: as the query_qp op, after the generic part is filled in. Optional.
 * @await_acks: give the acknowledgments that are on their way time to arrive,
 *	before the owner moves the QP to ERR. It alone is called without the
 *	lock, and may sleep. Optional.
 * @lock_class: for a transport that enters the network stack with the lock
 *	held, where it may meet IPoIB's locks, which come before other QPs'. Optional.
 */
struct rnicpi_soft_transport {
	bool (*run)(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp);
	int (*modify)(struct rnicpi_soft_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask);
	void (*query)(struct rnicpi_soft_qp *qp, struct rnicpi_qp_info *info);
	void (*await_acks)(struct rnicpi_soft_qp *qp);
	struct lock_class_key *lock_class;
};

/* Its sender and its peer's are often on two CPUs, so what each writes has lines of its own. */
struct rnicpi_soft_qp {
	struct rnicpi_qp base;
	const struct rnicpi_soft_transport *transport;
	struct rnicpi_table *keys; /* its device's */
	struct rnicpi_soft_recv *recv;
	u64 id; /* never used again */
	struct rnicpi_table_entry number;
	struct rnicpi_table_entry doorbell;
	struct rnicpi_soft_job bulk_job;

	/* The state, the attributes, all below, and the transport's. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	unsigned int worker_rounds;
	struct list_head ready;
	bool owned; /* by an engine */
	bool halted; /* for a reset, or for good */
	bool recv_taken;
	bool recv_held; /* its completion waits for a key's last copies to end */
	bool held_solicited;
	bool last_wqe_raised;
	struct rnicpi_soft_job urgent_job;

	struct rnicpi_soft_sq sq ____cacheline_aligned_in_smp;
	struct rnicpi_soft_late late;
	char reason[RNICPI_REASON_SIZE];
	struct rnicpi_soft_rq rq ____cacheline_aligned_in_smp;
	struct rnicpi_soft_straggler straggler;
	struct rnicpi_wc held;
};

/* Memory that a key granted; or, without @pages, the kernel address @start. */
struct rnicpi_soft_span {
	struct rnicpi_soft_key *key;
	union {
		struct page **pages;
		void **blocks; /* if there is a @block_shift */
	};
	unsigned long start;
	u32 length;
	bool writable;
	u8 block_shift;
};

/* Spans that are borrowed for one delivery. */
struct rnicpi_soft_buffer {
	u32 count;
	struct rnicpi_soft_span spans[RNICPI_SOFT_MAX_SGE];
};

/* Part of a list of spans. */
struct rnicpi_soft_payload {
	const struct rnicpi_soft_span *spans;
	u32 offset;
	u32 length;
};

/* Why a key was refused: words to follow "lkey 0x1234". Without @text, it was not. */
struct rnicpi_soft_fault {
	const char *text;
	u32 key;
};

enum rnicpi_soft_fault_kind {
	RNICPI_SOFT_KEY_INVALID,
	RNICPI_SOFT_KEY_FOREIGN,
	RNICPI_SOFT_KEY_RIGHTS,
	RNICPI_SOFT_KEY_RANGE,
};

/* Ops for a provider's table, which RNICPI_SOFT_OPS fills in. */
int rnicpi_soft_open_context(struct rnicpi_context *base);
void rnicpi_soft_close_context(struct rnicpi_context *base);
int rnicpi_soft_kick(struct rnicpi_context *base, unsigned long doorbell);
int rnicpi_soft_reg_mr(struct rnicpi_mr *base);
int rnicpi_soft_modify_mr(struct rnicpi_mr *base, const struct rnicpi_mr_attr *attr);
void rnicpi_soft_move_mr(struct rnicpi_mr *base, struct rnicpi_mem *mem);
void rnicpi_soft_query_mr(struct rnicpi_mr *base, struct rnicpi_key_attr *attr);
void rnicpi_soft_dereg_mr(struct rnicpi_mr *base);
int rnicpi_soft_alloc_mw(struct rnicpi_mw *base);
void rnicpi_soft_query_mw(struct rnicpi_mw *base, struct rnicpi_key_attr *attr);
void rnicpi_soft_dealloc_mw(struct rnicpi_mw *base);
int rnicpi_soft_create_cq(struct rnicpi_cq *base);
int rnicpi_soft_prepare_cq_resize(struct rnicpi_cq *base, u32 entries,
				  struct rnicpi_ring_desc *desc);
int rnicpi_soft_commit_cq_resize(struct rnicpi_cq *base, u32 entries);
bool rnicpi_soft_cq_failed(struct rnicpi_cq *base);
void rnicpi_soft_destroy_cq(struct rnicpi_cq *base);
int rnicpi_soft_poll_cq(struct rnicpi_cq *base, int max, struct rnicpi_wc *wc);
bool rnicpi_soft_arm_cq(struct rnicpi_cq *base, enum rnicpi_arm how);
int rnicpi_soft_create_srq(struct rnicpi_srq *base);
int rnicpi_soft_prepare_srq_resize(struct rnicpi_srq *base, u32 max_wr,
				   struct rnicpi_ring_desc *desc);
int rnicpi_soft_commit_srq_resize(struct rnicpi_srq *base, u32 max_wr);
void rnicpi_soft_arm_srq(struct rnicpi_srq *base, u32 limit);
void rnicpi_soft_query_srq(struct rnicpi_srq *base, struct rnicpi_srq_attr *attr);
void rnicpi_soft_destroy_srq(struct rnicpi_srq *base);
int rnicpi_soft_post_srq_recv(struct rnicpi_srq *base, const struct rnicpi_recv_wr *wr,
			      const struct rnicpi_recv_wr **bad_wr);
int rnicpi_soft_modify_qp(struct rnicpi_qp *base, enum rnicpi_qp_state from,
			  const struct rnicpi_qp_attr *attr, u32 mask);
void rnicpi_soft_query_qp(struct rnicpi_qp *base, struct rnicpi_qp_info *info);
int rnicpi_soft_post_send(struct rnicpi_qp *base, const struct rnicpi_send_wr *wr,
			  const struct rnicpi_send_wr **bad_wr);
int rnicpi_soft_post_recv(struct rnicpi_qp *base, const struct rnicpi_recv_wr *wr,
			  const struct rnicpi_recv_wr **bad_wr);

/* The provider adds its owner, its queries, and the making and size of its QPs. */
#define RNICPI_SOFT_OPS                                                          \
	.ring_format = RNICPI_RING_FORMAT_SOFT,                                  \
	.takes_consumer_queues = true,                                           \
	.dma_lkey = RNICPI_SOFT_DMA_LKEY,                                        \
	.context_size = sizeof(struct rnicpi_soft_context),                      \
	.object_size[RNICPI_OBJECT_MR] = sizeof(struct rnicpi_soft_mr),          \
	.object_size[RNICPI_OBJECT_MW] = sizeof(struct rnicpi_soft_mw),          \
	.object_size[RNICPI_OBJECT_CQ] = sizeof(struct rnicpi_soft_cq),          \
	.object_size[RNICPI_OBJECT_SRQ] = sizeof(struct rnicpi_soft_srq),        \
	.open_context = rnicpi_soft_open_context,                                \
	.close_context = rnicpi_soft_close_context,                              \
	.kick = rnicpi_soft_kick,                                                \
	.reg_mr = rnicpi_soft_reg_mr,                                            \
	.modify_mr = rnicpi_soft_modify_mr,                                      \
	.move_mr = rnicpi_soft_move_mr,                                          \
	.query_mr = rnicpi_soft_query_mr,                                        \
	.dereg_mr = rnicpi_soft_dereg_mr,                                        \
	.alloc_mw = rnicpi_soft_alloc_mw,                                        \
	.query_mw = rnicpi_soft_query_mw,                                        \
	.dealloc_mw = rnicpi_soft_dealloc_mw,                                    \
	.create_cq = rnicpi_soft_create_cq,                                      \
	.prepare_cq_resize = rnicpi_soft_prepare_cq_resize,                      \
	.commit_cq_resize = rnicpi_soft_commit_cq_resize,                        \
	.cq_failed = rnicpi_soft_cq_failed,                                      \
	.destroy_cq = rnicpi_soft_destroy_cq,                                    \
	.poll_cq = rnicpi_soft_poll_cq,                                          \
	.arm_cq = rnicpi_soft_arm_cq,                                            \
	.create_srq = rnicpi_soft_create_srq,                                    \
	.prepare_srq_resize = rnicpi_soft_prepare_srq_resize,                    \
	.commit_srq_resize = rnicpi_soft_commit_srq_resize,                      \
	.arm_srq = rnicpi_soft_arm_srq,                                          \
	.query_srq = rnicpi_soft_query_srq,                                      \
	.destroy_srq = rnicpi_soft_destroy_srq,                                  \
	.post_srq_recv = rnicpi_soft_post_srq_recv,                              \
	.modify_qp = rnicpi_soft_modify_qp,                                      \
	.query_qp = rnicpi_soft_query_qp,                                        \
	.post_send = rnicpi_soft_post_send,                                      \
	.post_recv = rnicpi_soft_post_recv

/* Devices and QPs. These may sleep. */
void rnicpi_soft_init_device(struct rnicpi_soft_device *device);
void rnicpi_soft_cleanup_device(struct rnicpi_soft_device *device);
int rnicpi_soft_init_qp(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_transport *transport);
void rnicpi_soft_catch_up(struct rnicpi_soft_qp *qp);
void rnicpi_soft_halt_qp(struct rnicpi_soft_qp *qp);
void rnicpi_soft_cleanup_qp(struct rnicpi_soft_qp *qp);

/* Engines. */
DECLARE_PER_CPU(unsigned int, rnicpi_soft_engines_running);
void rnicpi_soft_engine_drain(struct rnicpi_soft_engine *engine);
void rnicpi_soft_schedule(struct rnicpi_soft_qp *qp);
void rnicpi_soft_queue_job(struct rnicpi_soft_job *job);
void rnicpi_soft_stop_job(struct rnicpi_soft_job *job);

/* For a transport, inside an engine and under the QP's lock. */
__cold __printf(2, 3)
void rnicpi_soft_explain(struct rnicpi_soft_qp *qp, const char *format, ...);
__cold
void rnicpi_soft_fail(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
		      enum rnicpi_qp_state state);
__cold
void rnicpi_soft_qp_fatal(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
			  const char *reason);
void rnicpi_soft_cq_fatal(struct rnicpi_cq *base);
void rnicpi_soft_srq_fatal(struct rnicpi_srq *base);
int rnicpi_soft_take_recv(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
			  u32 min_length);
void rnicpi_soft_complete_recv(struct rnicpi_soft_qp *qp, struct rnicpi_wc *wc, bool solicited);
void rnicpi_soft_fail_recv(struct rnicpi_soft_qp *qp, enum rnicpi_wc_status status);
struct rnicpi_soft_fault rnicpi_soft_complete_recv_inv(struct rnicpi_soft_engine *engine,
						       struct rnicpi_soft_qp *qp,
						       struct rnicpi_wc *wc, bool solicited);
bool rnicpi_soft_run_local(struct rnicpi_soft_qp *qp, struct rnicpi_soft_send *send);

static inline struct rnicpi_soft_qp *rnicpi_soft_qp(struct rnicpi_qp *base)
{
	return container_of(base, struct rnicpi_soft_qp, base);
}

/* Returns the QP with that number, which may be halted, or NULL. Inside an engine. */
static inline struct rnicpi_soft_qp *rnicpi_soft_find_qp(struct rnicpi_soft_device *device, u32 qpn)
{
	return rnicpi_table_find(&device->qps, qpn, struct rnicpi_soft_qp, number);
}

/* The section that engines run in. A poller's engine outlives it, to let softirqs run. */
static inline void __rnicpi_soft_enter(void)
	__acquires(RCU_BH)
{
	rcu_read_lock_bh();
	__this_cpu_inc(rnicpi_soft_engines_running);
}

static inline void __rnicpi_soft_leave(void)
	__releases(RCU_BH)
{
	__this_cpu_dec(rnicpi_soft_engines_running);
	rcu_read_unlock_bh();
}

/* Begin a run, in which QPs can be woken; in process or softirq context. */
static inline void rnicpi_soft_engine_start(struct rnicpi_soft_engine *engine)
	__acquires(RCU_BH)
{
	__rnicpi_soft_enter();
	INIT_LIST_HEAD(&engine->ready);
	engine->budget = RNICPI_SOFT_BUDGET;
	engine->workers_only = false;
}

/* Give the woken QPs their turns, and end the run. No QP's lock is held. */
static inline void rnicpi_soft_engine_finish(struct rnicpi_soft_engine *engine)
	__releases(RCU_BH)
{
	if (!list_empty(&engine->ready))
		rnicpi_soft_engine_drain(engine);
	__rnicpi_soft_leave();
}

/* Give the QP a turn soon: on this engine, or on the one that owns it. Under its lock. */
static inline void rnicpi_soft_wake(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	if (qp->owned || qp->halted)
		return;
	WRITE_ONCE(qp->owned, true);
	list_add_tail(&qp->ready, &engine->ready);
}

static inline bool rnicpi_soft_may_work(const struct rnicpi_soft_engine *engine,
					const struct rnicpi_soft_qp *qp)
{
	return engine->budget > 0 && !qp->halted;
}

/* Returns the PD against which the keys of the QP's receives are checked. */
static inline struct rnicpi_pd *rnicpi_soft_recv_pd(const struct rnicpi_soft_qp *qp)
{
	return qp->base.srq ? qp->base.srq->pd : qp->base.pd;
}

/* What every packet needs is inline: calls cost an emulated guest 37% of its WRITE rate. */
#include <rnicpi/soft_memory.h>
#include <rnicpi/soft_responder.h>
#include <rnicpi/soft_send.h>

#endif /* _RNICPI_SOFT_H */
