/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Waiting for completions, states and events, and checking them. */
#ifndef TEST_EXPECT_H
#define TEST_EXPECT_H

#include "endpoint.h"

bool poll_one(struct rnicpi_cq *cq, struct rnicpi_wc *wc);
struct rnicpi_wc next_wc(struct rnicpi_cq *cq);

/* Waits for a successful completion without ever giving up the CPU. */
struct rnicpi_wc spin_for_wc(struct rnicpi_cq *cq);

/* The next completion is this one. Each returns it, for further checks. */
struct rnicpi_wc expect_wc(struct rnicpi_cq *cq, uint64_t id, uint32_t status);
struct rnicpi_wc expect_send(struct endpoint *ep, uint64_t id, uint32_t status);
struct rnicpi_wc expect_recv(struct endpoint *ep, uint64_t id, uint32_t status);

/* These two look once, so first wait for something that would have come later. */
void expect_no_wc(struct rnicpi_cq *cq);
void expect_no_event(struct rnicpi_context *context);

/* The next asynchronous event is this one, and is acknowledged. @object may be NULL. */
void expect_event(struct rnicpi_context *context, uint32_t type, const void *object);

struct rnicpi_qp_info qp_info(struct rnicpi_qp *qp);

/* These two wait until it is so. */
void expect_state(struct rnicpi_qp *qp, uint32_t state);
void expect_why(struct rnicpi_qp *qp, const char *phrase);

bool readable_within(int fd, uint64_t ns);

/* A counter of port 1. It never starts again, so compare two readings. */
uint64_t counter(struct rnicpi_context *context, const char *name);

/* The growth of a counter of @ep's port since start_counting(), or since @ep was opened. */
uint64_t counted(const struct endpoint *ep, const char *name);
void start_counting(struct endpoint *ep);

#endif /* TEST_EXPECT_H */
