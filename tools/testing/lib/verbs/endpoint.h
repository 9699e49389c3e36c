/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A QP with all that it needs, and connecting two of them. */
#ifndef TEST_ENDPOINT_H
#define TEST_ENDPOINT_H

#include <rnicpi/verbs.h>

#define ACCESS_REMOTE \
	(RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_READ | RNICPI_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL (RNICPI_ACCESS_LOCAL_WRITE | ACCESS_REMOTE | RNICPI_ACCESS_MW_BIND)

#define TEST_QKEY 0x11223344
#define RNR_FOR_EVER 7
#define MAX_COUNTERS 64

/* A field left zero takes the default in brackets. */
struct endpoint_opts {
	const char *device; /* ["sim0"] */
	const struct endpoint *share; /* use this one's context and PD, and close before it */
	uint32_t type; /* [RC] */
	struct rnicpi_qp_cap cap; /* [64 requests and 4 pieces each way, 64 bytes inline] */
	uint32_t qp_flags;
	uint32_t cq_entries; /* [256] */
	uint32_t cq_flags;
	bool one_cq; /* sends and receives complete on the same CQ */
	bool channel; /* the CQs have a completion channel */
	uint32_t srq_wr; /* receive from an SRQ of this depth */
	size_t size; /* of the buffer [64 KiB] */
	uint32_t access; /* of the region [ACCESS_ALL] */
};

/* What a peer needs to know. It holds no pointer, so it can go to another process. */
struct address {
	struct rnicpi_gid gid;
	uint64_t iova;
	uint32_t rkey;
	uint32_t lid;
	uint32_t qpn;
	uint32_t seed; /* the buffer starts out holding this pattern */
};

/* A test that destroys one of these objects itself sets its pointer to NULL. */
struct endpoint {
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_channel *channel;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	struct rnicpi_qp *qp;
	struct rnicpi_mr *mr;
	struct rnicpi_ah *ah; /* to the peer, once a UD QP is connected */
	uint8_t *buf;
	size_t size;
	bool shares_context;
	struct address self;
	struct address peer;
	struct rnicpi_qp_attr attr; /* change it before connecting to override a default */
	uint64_t counts_at_start[MAX_COUNTERS];
};

/* The QP is left in RESET. @opts may be NULL. */
void endpoint_open(struct endpoint *ep, const struct endpoint_opts *opts);

/* Checks the buffer's guards and closes the context, which frees whatever else is in it. */
void endpoint_close(struct endpoint *ep);

/* Sets the peer, in @ep->peer and @ep->attr, and leaves the QP's state alone. */
void endpoint_aim(struct endpoint *ep, const struct address *peer);

/* The attributes that a QP of @type needs to step up to INIT, RTR or RTS. */
uint32_t required_attrs(uint32_t type, uint32_t state);

/* One modify to @state, of @ep->attr's fields in @mask. Returns the errno. */
int try_modify(struct endpoint *ep, uint32_t state, uint32_t mask);

/* One modify for each state after @from, up to @to, which is at most RTS. */
void step_up(struct rnicpi_qp *qp, struct rnicpi_qp_attr *attr, uint32_t from, uint32_t to);

/* Steps up through INIT and RTR as far as needed; any other state takes one modify. */
void move_to(struct endpoint *ep, uint32_t state);

/* Takes both QPs to RTS by way of RESET. @a may be @b. */
void connect_endpoints(struct endpoint *a, struct endpoint *b);

/* More regions over the whole buffer, which last until the context closes. */
struct rnicpi_mr *region_with(struct endpoint *ep, uint32_t access);
struct rnicpi_mr *region_in_other_pd(struct endpoint *ep);

/* The key, both local and remote, of a region over the buffer that has been deregistered. */
uint32_t stale_key(struct endpoint *ep);

/* Gives the buffer its first pattern again. */
void refill(struct endpoint *ep);

/* The whole buffer still has its first pattern. */
void expect_untouched(const struct endpoint *ep);

/* @ep's buffer has @length bytes of the peer's pattern at @offset, and its own elsewhere. */
void expect_copied(const struct endpoint *ep, size_t offset, size_t peer_offset, size_t length);

#endif /* TEST_ENDPOINT_H */
