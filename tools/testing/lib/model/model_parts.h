/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * model_world.c	makes the memory and the QPs, and connects them
 * model_plan.c		invents a round's requests, some of them faulty
 * model_predict.c	is the reference: what each request must do
 * model_check.c	compares completions and memory with that
 * model.c		runs the rounds
 *
 * All memory is one buffer, which has a shadow that only the model changes.
 * Requests on different QPs never touch the same bytes, so the result does not
 * depend on timing, and neither does any random choice.
 */
#ifndef TEST_MODEL_PARTS_H
#define TEST_MODEL_PARTS_H

#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/verbs/endpoint.h"
#include "model.h"

#define MODEL_QPS 16
#define MAX_JOBS 12 /* for one QP in one round */
#define MAX_RECEIVES (4 * MAX_JOBS)
#define MAX_PIECES 30
#define UD_MTU 4096
#define SMALL_MESSAGE (12 * KIB + 1)

/* Payloads come from the source, which never changes. Each round's sinks are in the scratch. */
#define ARENA_SIZE (384 * KIB)
#define SOURCE_SIZE (512 * KIB)
#define SCRATCH_SIZE (5 * MIB)

struct pieces {
	struct rnicpi_sge sge[MAX_PIECES];
	uint32_t count;
	uint32_t length;
};

struct receive {
	struct pieces pieces;
	uint64_t id;
	bool completed;
};

struct receive_queue {
	struct receive receives[MAX_RECEIVES];
	unsigned int count;
};

/* A send request, and how it must end. */
struct job {
	struct rnicpi_send_wr wr;
	struct pieces pieces;
	struct pieces receive; /* for the peer, if the message gets that far */
	uint32_t status;
};

/* A completion that a QP's receive queue must give, and the data that comes with it. */
struct arrival {
	struct rnicpi_wc wc;
	uint8_t *payload;
	uint32_t skip;
};

/* The ways to a QP's arena. */
enum grant_kind { GRANT_REGION, GRANT_WINDOW, GRANT_FAST, GRANT_KINDS };

struct grant {
	uint64_t iova;
	uint32_t key;
	bool valid;
};

struct side {
	struct endpoint control; /* has the context and PD, and a QP outside the model */
	struct rnicpi_cq *cqs[2];
	struct rnicpi_srq *srq;
	struct receive_queue shared;
	uint32_t key; /* for the source and the scratch */
	uint32_t read_only_key; /* for all memory, with no rights */
	uint32_t foreign_key; /* for all memory, in another PD */
	uint32_t stale_key;
};

enum flaw {
	FLAW_NONE,
	/* The requester finds these by itself. */
	FLAW_LKEY,
	FLAW_LOCAL_RANGE,
	FLAW_LENGTH,
	FLAW_KEY_STILL_VALID,
	/* These need the responder. */
	FLAW_RKEY,
	FLAW_REMOTE_RANGE,
	FLAW_MISALIGNED,
	FLAW_SHORT_RECEIVE,
	FLAW_RECEIVE_KEY,
	FLAW_QKEY,
	FLAWS,
};

/* What is to happen to a QP in one round. */
struct script {
	struct job jobs[MAX_JOBS];
	unsigned int count;
	unsigned int completed;
	unsigned int pause_at; /* enter SQD before posting this job, unless it is 0 */
	bool cut; /* enter @cut_to as soon as all is posted */
	uint32_t cut_to;
	bool late_receives; /* post them after the peer's sends */
	bool changes_keys; /* it may change its grants, which the peer then does not use */
	size_t extent; /* the peer keeps to this much of the arena */
	struct arrival arrivals[MAX_RECEIVES];
	unsigned int arrival_count;
	unsigned int arrived;
	uint64_t last_receive_id;
	struct receive_queue own;
};

struct model_qp {
	struct endpoint ep;
	struct model_qp *peer;
	struct side *side;
	uint32_t type;
	bool signal_all;
	uint32_t state; /* that it must be in once its round is over */
	uint8_t *arena; /* for the peer's RDMA and atomics */
	struct rnicpi_mr *region;
	struct rnicpi_mr *fast;
	struct rnicpi_mw *window;
	struct grant grants[GRANT_KINDS];
	struct script script;
};

struct unsure_range {
	uint8_t *start;
	size_t length;
};

struct world {
	uint64_t random;
	uint64_t last_id;
	uint8_t *memory; /* the arenas, the source, the scratch */
	uint8_t *shadow;
	uint8_t *source;
	uint8_t *scratch;
	size_t size;
	size_t scratch_used;
	bool link_faults; /* in this round */
	struct side sides[2];
	struct model_qp qps[MODEL_QPS]; /* peers are neighbours */
	/* Where a request that failed midway may have stored any part of its data. */
	struct unsure_range unsure[MODEL_QPS * MAX_JOBS * MAX_PIECES];
	unsigned int unsure_count;
	struct model_tally tally;
};

/* The loop's variable is qp. */
#define for_each_qp() for (struct model_qp *qp = model->qps; qp < model->qps + MODEL_QPS; qp++)

extern struct world *model;

uint64_t model_random(void);

static inline uint32_t below(uint32_t limit)
{
	return model_random() % limit;
}

static inline bool one_in(uint32_t n)
{
	return !below(n);
}

static inline uint8_t *sge_memory(const struct rnicpi_sge *sge)
{
	return (uint8_t *)(uintptr_t)sge->addr;
}

static inline uint8_t *shadow_of(const uint8_t *memory)
{
	return model->shadow + (memory - model->memory);
}

static inline struct receive_queue *receive_queue_of(struct model_qp *qp)
{
	return qp->ep.qp->srq ? &qp->side->shared : &qp->script.own;
}

/* Whether the round leaves the pair in need of a new connection. */
static inline bool connection_ends(const struct model_qp *qp)
{
	return qp->state == RNICPI_QPS_ERR || qp->peer->state == RNICPI_QPS_ERR ||
	       qp->script.cut || qp->peer->script.cut;
}

void model_open(uint64_t seed);
void model_connect(struct model_qp *qp);
void model_close(void);

void model_plan_round(void);

void model_predict(struct model_qp *qp, struct job *job);
void model_predict_flush(struct model_qp *qp, const struct pieces *receive);
void model_scatter(const struct pieces *pieces, uint32_t skip, const uint8_t *data,
		   uint32_t length);

/* Checks completions until none is due; receives that must flush count only with @flushes. */
void model_await(bool flushes);
void model_check_memory(const uint8_t *start, size_t length, const char *what);
void model_check_round(void);

#endif /* TEST_MODEL_PARTS_H */
