/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Windows and fast registration, and finding out what a key grants. */
#ifndef TEST_KEYS_H
#define TEST_KEYS_H

#include "pair.h"
#include "post.h"

#define ACCESS_FAST (RNICPI_ACCESS_LOCAL_WRITE | ACCESS_REMOTE)

/* A field left zero takes the default in brackets. */
struct binding {
	struct rnicpi_mw *mw;
	const struct rnicpi_mr *mr; /* [the endpoint's own] */
	int64_t offset; /* from the region's base */
	uint64_t length;
	uint32_t access; /* [ACCESS_REMOTE] */
};

/* These two post a signalled request with ID 0, for the object's next key. */
void post_binding(struct endpoint *ep, const struct binding *binding);
void post_fast_reg(struct endpoint *ep, struct rnicpi_mr *mr, uint64_t iova, uint32_t access);

/* These two also expect success. */
void complete_binding(struct endpoint *ep, const struct binding *binding);
void fast_reg(struct endpoint *ep, struct rnicpi_mr *mr, uint64_t iova, uint32_t access);

#define BINDING(...) (&(struct binding){ .mw = __VA_ARGS__ })
#define post_bind(ep, ...) post_binding(ep, BINDING(__VA_ARGS__))
#define bind_window(ep, ...) complete_binding(ep, BINDING(__VA_ARGS__))

/* Each grants every remote right to the whole buffer, by the buffer's own addresses. */
struct rnicpi_mw *bound_window(struct endpoint *ep, uint32_t type);
struct rnicpi_mr *fast_region(struct endpoint *ep);

/* The request's remote_offset that gives the address @iova. */
static inline int64_t at_iova(const struct endpoint *owner, uint64_t iova)
{
	return iova - owner->self.iova;
}

/* A WRITE to @iova through @rkey changes just these bytes of @owner's buffer. It is refilled. */
void expect_granted(struct endpoint *peer, struct endpoint *owner, uint32_t rkey, uint64_t iova,
		    size_t offset, uint32_t length);

/* The request is a remote access error and changes nothing. The two are then connected again. */
void expect_request_denied(struct endpoint *peer, struct endpoint *owner,
			   const struct request *request);

#define expect_denied(peer, owner, ...) \
	(test_line = HERE, expect_request_denied(peer, owner, REQUEST(__VA_ARGS__)))

/* @ep's request with ID 0 fails to change a key, for this reason. They are connected again. */
void expect_key_error(struct endpoint *ep, struct endpoint *peer, const char *why);

/* Another RC connection between the PDs of @a and @b, which lasts until their contexts close. */
void open_sibling_pair(struct pair *pair, struct endpoint *a, struct endpoint *b);

struct rnicpi_key_attr region_attr(struct rnicpi_mr *mr);
struct rnicpi_key_attr window_attr(struct rnicpi_mw *mw);

#endif /* TEST_KEYS_H */
