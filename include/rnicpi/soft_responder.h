/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A responder's checks and placement, which are the same on every wire. The transport
 * turns each refusal into its own NAK or Terminate. All run under the QP's lock.
 * <rnicpi/soft.h> includes this.
 */
#ifndef _RNICPI_SOFT_RESPONDER_H
#define _RNICPI_SOFT_RESPONDER_H

/* The reasons that need a value, as formats. */
#define RNICPI_SOFT_TOO_LONG		"the message is longer than the receive of %llu bytes"
#define RNICPI_SOFT_NO_RESOURCE		"more READs and atomics than the max_dest_rd_atomic of %u"
#define RNICPI_SOFT_CANNOT_INVALIDATE	"the rkey to invalidate, %#x, %s"

/* Returns NULL if the QP allows @access, which is one remote right; or else why not. */
static inline const char *rnicpi_soft_check_access(const struct rnicpi_soft_qp *qp, u32 access)
{
	if (likely(qp->base.attr.access & access))
		return NULL;
	if (access == RNICPI_ACCESS_REMOTE_WRITE)
		return "the QP's access flags lack remote write";
	if (access == RNICPI_ACCESS_REMOTE_READ)
		return "the QP's access flags lack remote read";
	return "the QP's access flags lack remote atomic";
}

/* Returns whether the receive that the QP has taken can hold @length bytes. */
static inline bool rnicpi_soft_recv_fits(const struct rnicpi_soft_qp *qp, u64 length)
{
	return length <= qp->recv->length && length <= RNICPI_SOFT_MAX_MESSAGE;
}

/* Copy a segment of a SEND, which fits, to @offset in the receive that the QP has taken. */
static inline struct rnicpi_soft_fault
rnicpi_soft_place_send(struct rnicpi_soft_qp *qp, u32 offset,
		       const struct rnicpi_soft_payload *from)
{
	return rnicpi_soft_scatter(qp, rnicpi_soft_recv_pd(qp), qp->recv->sge, offset, from);
}

/**
 * rnicpi_soft_place_write() - check a WRITE's key, and copy a segment into its memory
 * @qp: the QP
 * @rkey: the WRITE's key
 * @addr: where the segment goes
 * @length: how much the key must cover from there; no less than the segment, and not 0
 * @from: the segment
 * @total: if it ends a message that makes no completion, the length of that; or 0
 *
 * With relaxed ordering, some bytes may be left in rnicpi_soft_qp.straggler. Until they
 * land the transport acknowledges nothing. The QP then gets a turn. A message that fits in
 * one cache line, or a segment that is only a flag, is stored at once.
 *
 * Return: why the key is refused, if it is.
 */
static inline struct rnicpi_soft_fault
rnicpi_soft_place_write(struct rnicpi_soft_qp *qp, u32 rkey, u64 addr, u32 length,
			const struct rnicpi_soft_payload *from, u32 total)
{
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_span to;

	fault = rnicpi_soft_borrow_remote(qp, rkey, addr, length, RNICPI_ACCESS_REMOTE_WRITE, &to);
	if (unlikely(fault.text))
		return fault;
	if (unlikely(to.key->access & RNICPI_ACCESS_RELAXED_ORDERING) &&
	    total > sizeof(qp->straggler.data) && from->length > sizeof(u64))
		rnicpi_soft_place_relaxed(qp, &to, from);
	else
		rnicpi_soft_copy(&to, from);
	rnicpi_soft_return_span(&to);
	return fault;
}

/* Check a READ's key as it arrives. An empty READ has neither key nor address checked. */
static inline struct rnicpi_soft_fault rnicpi_soft_check_read(struct rnicpi_soft_qp *qp, u32 rkey,
							      u64 addr, u32 length)
{
	struct rnicpi_soft_fault fault = {};
	struct rnicpi_soft_span span;

	if (!length)
		return fault;
	fault = rnicpi_soft_borrow_remote(qp, rkey, addr, length, RNICPI_ACCESS_REMOTE_READ, &span);
	if (likely(!fault.text))
		rnicpi_soft_return_span(&span);
	return fault;
}

/*
 * Returns the word that an atomic at @addr has borrowed, or NULL if either is not aligned.
 * A region's own base address can put an aligned @addr on memory that is not.
 */
static inline atomic64_t *rnicpi_soft_atomic_target(const struct rnicpi_soft_span *span, u64 addr)
{
	return IS_ALIGNED(addr | span->start, sizeof(u64)) ? rnicpi_soft_span_address(span) : NULL;
}

#endif /* _RNICPI_SOFT_RESPONDER_H */
