/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One-line posts between an endpoint's buffer and its peer's:
 *
 *	post_recv(b, .id = 1, .length = 64);
 *	post(a, RNICPI_WR_SEND, .id = 2, .offset = 8, .length = 64);
 */
#ifndef TEST_POST_H
#define TEST_POST_H

#include "endpoint.h"

struct request {
	uint32_t opcode;
	uint64_t id;
	size_t offset; /* in the endpoint's buffer */
	uint32_t length; /* 0 posts no SGE, but an atomic then takes 8 bytes */
	int64_t remote_offset; /* from the start of the peer's buffer */
	uint32_t flags;
	bool unsignaled;
	uint32_t imm; /* immediate data, or the key to invalidate */
	uint64_t compare_add;
	uint64_t swap;
	uint32_t lkey; /* 0 is the endpoint's own */
	uint32_t rkey; /* 0 is the peer's own */
};

struct rnicpi_sge sge_at(const struct endpoint *ep, size_t offset, uint32_t length);

/* For a test that must adjust or chain requests. The result points at @sge. */
struct rnicpi_send_wr make_wr(const struct endpoint *ep, const struct request *request,
			      struct rnicpi_sge *sge);

int post_request(struct endpoint *ep, const struct request *request);

/* Posts up to 64 requests as one list, so that the adapter finds them all at once. */
void post_list(struct endpoint *ep, const struct request *requests, unsigned int count);

/* Posts @request with these pieces in place of its own. Returns the errno. */
int post_pieces(struct endpoint *ep, const struct request *request, const struct rnicpi_sge *pieces,
		uint32_t count);
int post_recv_pieces(struct endpoint *ep, uint64_t id, const struct rnicpi_sge *pieces,
		     uint32_t count);

/* Posts to the SRQ if the endpoint has one. */
int post_recv_request(struct endpoint *ep, const struct request *request);

/* Posts, with a receive at the peer's @remote_offset if one is needed, and expects success. */
void transfer_request(struct endpoint *from, struct endpoint *to, const struct request *request);

/* A SEND gets through and brings the right bytes. It changes the start of @to's buffer. */
void expect_working(struct endpoint *from, struct endpoint *to);

bool takes_receive(uint32_t opcode);
bool is_atomic(uint32_t opcode);

#define REQUEST(...) (&(struct request){ .opcode = __VA_ARGS__ })

/* The try_ forms return the errno; the others expect none. */
#define try_post(ep, ...) post_request(ep, REQUEST(__VA_ARGS__))
#define try_post_recv(ep, ...) post_recv_request(ep, REQUEST(0, __VA_ARGS__))
#define post(ep, ...) check_errno(HERE, "post", 0, try_post(ep, __VA_ARGS__))
#define post_recv(ep, ...) check_errno(HERE, "post_recv", 0, try_post_recv(ep, __VA_ARGS__))
#define transfer(from, to, ...) transfer_request(from, to, REQUEST(__VA_ARGS__))

#endif /* TEST_POST_H */
