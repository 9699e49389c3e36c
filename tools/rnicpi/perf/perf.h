/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of rnicpi perf. The initiator times the test; the peer is its child process. */
#ifndef PERF_H
#define PERF_H

#include <rnicpi/cm.h>

#include "lib/command.h"
#include "lib/timing.h"

enum perf_kind {
	PERF_PING_PONG, /* the peer answers each message with one of its own */
	PERF_ONE_BY_ONE, /* each request completes before the next is posted */
	PERF_STREAM, /* the send queue is kept full */
	PERF_CHURN, /* no data: connections are made and closed */
	PERF_MEMCPY, /* no RDMA: the ceiling for a stream */
};

struct perf_test {
	const char *name;
	enum perf_kind kind;
	enum rnicpi_wr_opcode opcode;
};

struct perf_settings {
	const struct perf_test *test;
	struct port_name local;
	struct port_name peer;
	uint64_t iterations; /* UINT64_MAX with a duration */
	double duration;
	double linger;
	uint32_t size;
	uint32_t depth;
	uint32_t cq_mod;
	bool use_inline;
	bool json;
};

struct perf_result {
	double cycles_per_second;
	uint64_t cycles;
	uint64_t operations;
	uint64_t syscalls;
	uint64_t peer_syscalls;
	uint64_t verified_bytes;
	struct histogram latency;
};

/* Data leaves from @out and arrives in @in. Requests take the slots of each in turn. */
struct perf_buffers {
	uint8_t *out;
	uint8_t *in;
	size_t length; /* of both together, from @out */
	uint32_t stride;
	uint32_t slots;
};

/* What each side tells the other. */
struct perf_address {
	uint64_t out;
	uint64_t in;
	uint64_t rkey;
};

/* One side of a test. */
struct perf_side {
	const struct perf_settings *settings;
	bool initiator;
	struct perf_buffers buffers;
	struct rnicpi_context *context;
	struct rnicpi_conn_init init;
	struct rnicpi_mr *mr;
	struct rnicpi_qp *qp;
	uint32_t recv_depth;
	struct perf_address local;
	struct perf_address remote;
	/*
	 * Shared by both processes: the number of operations. It is UINT64_MAX
	 * until the initiator is about to post the last one.
	 */
	_Atomic uint64_t *total;
};

/* buffers.c */
void perf_make_buffers(struct perf_side *side);
uint64_t perf_verify(const struct perf_side *side);

/* connect.c */
void perf_require(const struct perf_side *side, bool success, const char *action);
char *perf_address_text(const struct port_name *name);
void perf_open(struct perf_side *side);
struct rnicpi_listener *perf_listen(struct perf_side *side);
void perf_accept(struct perf_side *side, struct rnicpi_listener *listener);
void perf_connect(struct perf_side *side, uint16_t port);

/* churn.c */
void perf_churn(struct perf_side *side, uint16_t port, struct perf_result *result);
_Noreturn void perf_serve_churn(struct perf_side *side, struct rnicpi_listener *listener);

/* loops.c */
void perf_prepare_receives(struct perf_side *side);
void perf_initiate(struct perf_side *side, struct perf_result *result);
void perf_respond(struct perf_side *side);

/* run.c */
void perf_run(const struct perf_settings *settings);

/* report.c */
void perf_report(const struct perf_settings *settings, const struct perf_result *result);

#endif /* PERF_H */
