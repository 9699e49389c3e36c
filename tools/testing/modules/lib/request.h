/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Building requests, posting them, and checking their completions. */
#ifndef TEST_REQUEST_H
#define TEST_REQUEST_H

#include "endpoint.h"

struct request {
	struct rnicpi_send_wr wr;
	struct rnicpi_sge sge[MAX_PIECES];
};

struct receive {
	struct rnicpi_recv_wr wr;
	struct rnicpi_sge sge[MAX_PIECES];
};

struct rnicpi_sge dma_sge(struct endpoint *ep, const void *memory, u32 length);

/*
 * Each has an ID of its own and one piece, in @ep's buffer under the DMA key. A
 * request is signalled, and aims at the same offset in the peer's buffer.
 */
struct request *new_request(struct endpoint *ep, enum rnicpi_wr_opcode opcode, size_t offset,
			    u32 length);
struct receive *new_receive(struct endpoint *ep, size_t offset, u32 length);

/* The same with the start of @ep's buffer, and this place at the peer. */
struct request *new_rdma(struct endpoint *ep, enum rnicpi_wr_opcode opcode, u32 rkey, u64 iova,
			 u32 length);
struct request *new_invalidation(struct endpoint *ep, u32 key);
struct request *new_registration(struct endpoint *ep, struct rnicpi_mr *mr, u64 iova);

/* Each returns the ID. A receive goes to the SRQ if there is one. */
u64 post(struct endpoint *ep, const struct request *request);
u64 post_receive(struct endpoint *ep, const struct receive *receive);

/* Waits for the next completion, which must be this one of @qp. */
struct rnicpi_wc next_wc(struct rnicpi_cq *cq, struct rnicpi_qp *qp, u64 id,
			 enum rnicpi_wc_status status);
struct rnicpi_wc post_and_wait(struct endpoint *ep, const struct request *request,
			       enum rnicpi_wc_status status);

#define expect_wc(...) TRACED(next_wc(__VA_ARGS__))
#define expect_result(...) TRACED(post_and_wait(__VA_ARGS__))
#define expect_success(ep, request) expect_result(ep, request, RNICPI_WC_SUCCESS)

struct rnicpi_wc expect_received(struct endpoint *ep, u64 id);
void expect_empty(struct rnicpi_cq *cq);

/* The request fails with @status. The QPs are then connected again. */
void expect_failure(struct endpoint *ep, const struct request *request,
		    enum rnicpi_wc_status status);

/* A READ through @rkey brings these bytes. */
void expect_readable(struct endpoint *ep, u32 rkey, u64 iova, const void *bytes, u32 length);
void expect_unreadable(struct endpoint *ep, u32 rkey, u64 iova, u32 length);

/* A SEND gets to the peer, and brings the right bytes. */
void expect_working(struct endpoint *ep);

#endif /* TEST_REQUEST_H */
