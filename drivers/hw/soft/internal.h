/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of rnicpi_soft share.
 */
#ifndef _RNICPI_SOFT_PRIVATE_H
#define _RNICPI_SOFT_PRIVATE_H

#include <rnicpi/soft.h>
/* This needs the objects first. */
#include <rnicpi/queue_rules.h>

#define SOFT_ENTRIES_PER_SLICE	1024
#define SOFT_FLUSH_COST		(RNICPI_SOFT_PACKET_COST / 4)

static inline struct rnicpi_soft_device *soft_device(struct rnicpi_device *base)
{
	return container_of(base, struct rnicpi_soft_device, base);
}

static inline struct rnicpi_soft_context *soft_context(struct rnicpi_context *base)
{
	return container_of(base, struct rnicpi_soft_context, base);
}

static inline struct rnicpi_soft_cq *soft_cq(struct rnicpi_cq *base)
{
	return container_of(base, struct rnicpi_soft_cq, base);
}

static inline struct rnicpi_soft_srq *soft_srq(struct rnicpi_srq *base)
{
	return container_of(base, struct rnicpi_soft_srq, base);
}

static inline u32 soft_key_value(const struct rnicpi_soft_key *key)
{
	return key->index.number << RNICPI_SOFT_TAG_BITS | READ_ONCE(key->tag);
}

static inline struct rnicpi_soft_qp *soft_qp_find(struct rnicpi_soft_context *context,
						  unsigned long number)
{
	return rnicpi_table_find(&context->qps, number, struct rnicpi_soft_qp, doorbell);
}

static inline struct rnicpi_soft_fault soft_fault(u32 key, const char *text)
{
	return (struct rnicpi_soft_fault){ .text = text, .key = key };
}

/* ring.c */
u32 soft_ring_capacity(u32 entries);
int soft_ring_alloc(struct rnicpi_context *context, struct rnicpi_soft_ring *ring, u32 entries,
		    u32 stride);
void soft_ring_restart(struct rnicpi_soft_ring *ring);
void soft_ring_free(struct rnicpi_context *context, struct rnicpi_soft_ring *ring);
int soft_ring_prepare(struct rnicpi_context *context, const struct rnicpi_soft_ring *ring,
		      struct rnicpi_soft_ring *spare, u32 entries, struct rnicpi_ring_desc *desc);
void soft_ring_copy_ahead(const struct rnicpi_soft_ring *ring, struct rnicpi_soft_ring *spare,
			  u32 head, u32 tail);
int soft_ring_move(struct rnicpi_context *context, struct rnicpi_soft_ring *ring,
		   struct rnicpi_soft_ring *spare, u32 entries, u32 head, u32 copied, u32 tail);

/* worker.c */
enum soft_priority {
	SOFT_URGENT, /* programs spin, so work that waited for its fair share would wait a tick */
	SOFT_BULK,
	SOFT_PRIORITIES
};

int soft_workers_init(void);
void soft_workers_exit(void);
bool soft_queue_job(struct rnicpi_soft_job *job, enum soft_priority priority, unsigned int cpu);
unsigned int soft_worker_beside_poller(void);

/* engine.c */
void soft_engine_init_qp(struct rnicpi_soft_qp *qp);
void soft_engine_run(struct rnicpi_soft_engine *engine);
void soft_engine_close(struct rnicpi_soft_engine *engine, int worker_cpu);
void soft_wake_unlocked(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp);

/* poller.c */
int soft_poller_init(void);
void soft_poller_exit(void);
void soft_poller_assign(struct rnicpi_soft_context *context);
void soft_poller_note_kick(struct rnicpi_soft_context *context);
void soft_poller_forget(struct rnicpi_soft_context *context);
bool soft_poller_adopt(struct rnicpi_soft_qp *qp);

/* context.c */
bool soft_doorbell_ring(struct rnicpi_soft_context *context, u32 number);
bool soft_doorbell_collect(struct rnicpi_soft_engine *engine, struct rnicpi_soft_context *context);

/* key.c */
int soft_key_add(struct rnicpi_soft_key *key, struct rnicpi_pd *pd, enum rnicpi_soft_key_kind kind);
void soft_key_remove(struct rnicpi_soft_key *key);
bool soft_key_revoke(struct rnicpi_soft_key *key);
void soft_key_wait(struct rnicpi_soft_key *key);
void soft_key_publish(struct rnicpi_soft_key *key);
void soft_key_query(struct rnicpi_soft_key *key, struct rnicpi_key_attr *attr);

/* mr.c */
const char *soft_fast_register(struct rnicpi_soft_key *key, const struct rnicpi_send_wqe *wqe,
			       bool *done);

/* mw.c */
struct rnicpi_soft_fault soft_bind_window(struct rnicpi_soft_qp *qp, struct rnicpi_soft_key *key,
					  const struct rnicpi_send_wqe *wqe, bool *done);
void soft_unbind_window(struct rnicpi_soft_key *key);

/* local.c */
void soft_settle_held_recv(struct rnicpi_soft_qp *qp);

/* cq.c */
void soft_cq_push(struct rnicpi_cq *base, struct rnicpi_soft_qp *qp, struct rnicpi_wc *wc,
		  bool solicited);
void soft_cq_purge(struct rnicpi_cq *base, struct rnicpi_soft_qp *qp);

/* qp.c */
void soft_failure_job_init(struct rnicpi_soft_failure_job *failure, struct rnicpi_object *queue);
bool soft_qp_flush(struct rnicpi_soft_qp *qp, long *budget);

/* sq.c */
int soft_sq_init(struct rnicpi_soft_qp *qp);
void soft_sq_cleanup(struct rnicpi_soft_qp *qp);
void soft_sq_reset(struct rnicpi_soft_qp *qp);
bool soft_sq_flush(struct rnicpi_soft_qp *qp, long *budget);

/* late.c */
void soft_late_init(void);
void soft_late_exit(void);
void soft_late_reset(struct rnicpi_soft_qp *qp);
void soft_late_cancel(struct rnicpi_soft_qp *qp);
u32 soft_late_ns(void);
void soft_release_at(struct rnicpi_soft_qp *qp, ktime_t deadline);
void soft_release_sends(struct rnicpi_soft_qp *qp);
void soft_catch_up_senders(struct rnicpi_cq *cq);

/* rq.c */
int soft_rq_init(struct rnicpi_context *context, struct rnicpi_soft_rq *rq,
		 struct rnicpi_recv_source *source, u32 *max_wr, u32 *max_sge);
void soft_rq_reset(struct rnicpi_soft_rq *rq);
int soft_rq_waiting(const struct rnicpi_soft_rq *rq);
int soft_rq_take(struct rnicpi_soft_rq *rq, struct rnicpi_soft_recv *recv, u32 min_length);
bool soft_rq_flush(struct rnicpi_soft_qp *qp, long *budget);

/* srq.c */
int soft_srq_take(struct rnicpi_soft_srq *srq, struct rnicpi_soft_recv *recv, u32 min_length);
int soft_srq_waiting(struct rnicpi_soft_srq *srq);

#endif /* _RNICPI_SOFT_PRIVATE_H */
