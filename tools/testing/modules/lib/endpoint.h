/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A QP with all that it needs. Whatever is made here goes when the case ends. */
#ifndef TEST_ENDPOINT_H
#define TEST_ENDPOINT_H

#include <linux/sizes.h>
#include <rnicpi/provider.h>
#include <rnicpi/verbs.h>

#include "harness.h"

#define ACCESS_DATA	(RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE)
#define ACCESS_ALL	(ACCESS_DATA | RNICPI_ACCESS_MW_BIND)
#define BUFFER_SIZE	(2 * PAGE_SIZE) /* the most that kmalloc takes from a slab */
#define BUFFER_IOVA	0x7700000000ULL
#define QUEUE_DEPTH	16
#define MAX_PIECES	4
#define MAX_INLINE	64
#define PATH_MTU	1024
#define TEST_QKEY	0x11223344
#define OWNER_NAME	"verbs test"
#define EVENTS_KEPT	8

struct endpoint_opts {
	unsigned int device;
	enum rnicpi_qp_type type; /* 0 is RC */
	u32 cq_entries; /* 0 is enough for both queues */
	u32 cq_flags;
	u32 qp_flags;
	bool srq;
	bool for_user; /* the caller's process opens the context, and there is no @mr */
};

/* The CQs' cookies and the context's data point here. */
struct endpoint {
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	struct rnicpi_qp *qp;
	struct rnicpi_mr *mr;
	struct rnicpi_ah *ah; /* to the peer, on a UD QP */
	struct rnicpi_ah_attr address; /* of this endpoint */
	struct endpoint *peer;
	u32 qp_flags;
	u8 *buf; /* starts out random */
	u8 *expected; /* what @buf should hold */

	/* The handlers call these if they are set, and then count. */
	void (*on_completion)(struct endpoint *ep, struct rnicpi_cq *cq);
	void (*on_event)(struct endpoint *ep);
	void *data;
	atomic_t completion_calls;
	atomic_t events_raised;
	unsigned int events_checked;
	struct rnicpi_event events[EVENTS_KEPT];
};

/* OWNED() is MADE() for an object that is destroyed when the case ends, or by destroy(). */
void *own(void *object);
int destroy(void *object);
#define OWNED(call) own(MADE(call))

struct rnicpi_context *own_context(struct rnicpi_context *context);

/* The QP is left in RESET. */
struct endpoint *endpoint_with(const struct endpoint_opts *opts);
#define open_endpoint(...) TRACED(endpoint_with(&(struct endpoint_opts){ __VA_ARGS__ }))

/* Returns an endpoint on sim0 that is connected to one like it on sim1. */
struct endpoint *pair_with(struct endpoint_opts opts);
#define open_pair(...) TRACED(pair_with((struct endpoint_opts){ __VA_ARGS__ }))

/* Returns a new QP on @ep's queues. */
struct rnicpi_qp *create_qp_on(struct endpoint *ep, enum rnicpi_qp_type type);

/* Takes both QPs to RTS by way of RESET. @a may be @b. */
void connect_endpoints(struct endpoint *a, struct endpoint *b);
void move_to(struct rnicpi_qp *qp, enum rnicpi_qp_state state);
struct rnicpi_qp_info *qp_info(struct rnicpi_qp *qp);

void *random_bytes(void *memory, size_t size);

/* @ep's buffer has these bytes at @offset, and has not changed elsewhere. */
void expect_bytes(struct endpoint *ep, size_t offset, const void *bytes, size_t length);
void expect_unchanged(struct endpoint *ep);

/* Waits for the next asynchronous event, which must be this one. */
void expect_event(struct endpoint *ep, enum rnicpi_event_type type, u64 cookie);
void expect_refusal(struct rnicpi_context *context, const char *phrase);

#endif /* TEST_ENDPOINT_H */
