/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One end of a connection, made with libibverbs alone. A failure to set up aborts the test. */
#ifndef END_H
#define END_H

#include <infiniband/verbs.h>

#define BUFFER_SIZE	8192
#define END_DEPTH	16
#define QKEY		0x1234
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)

#define MUST(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah_attr address;
	char *buffer;
	struct ibv_qp_cap cap; /* for its next QP */
	uint8_t extra_reads; /* in flight, besides one */
};

__attribute__((noreturn)) void give_up(const char *file, int line, const char *condition);

/* Makes all but the SRQ and the QP. */
void end_open(struct end *end, const char *device);
void end_close(struct end *end);

/* @operations are for ibv_wr_*, or 0. A datagram QP is ready for use. */
void end_add_qp(struct end *end, enum ibv_qp_type type, uint64_t operations);
void ends_connect(struct end *a, struct end *b);

struct ibv_sge end_piece(const struct end *end, uint32_t length);
void end_post_recv(struct end *end);
struct ibv_wc end_completion(struct end *end);
/* Posts @wr, signalled, and returns its completion's status. */
enum ibv_wc_status end_run(struct end *end, struct ibv_send_wr wr);
/* Passes over events of other types. */
struct ibv_async_event end_event(struct end *end, enum ibv_event_type type);

#endif /* END_H */
