// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * WRITEs into a region with relaxed ordering. Some of a message's bytes land after
 * its last one: when a timer expires, or before the QP executes anything else.
 */
#include <linux/hash.h>

#include "internal.h"

/* As with late requests, waiting for every message would make a stream crawl. */
#define FIRST_MESSAGES	100
#define SAMPLE_BITS	5
/* A QP's first messages are delayed for longer than a busy host may stop a guest's CPU. */
#define SLOW_MESSAGES	16

/* Returns for how long bytes of the next message are kept back, or 0. */
static u64 next_delay_ns(struct rnicpi_soft_straggler *straggler)
{
	u64 count = straggler->messages++;

	if (count < SLOW_MESSAGES)
		return 32ULL * soft_late_ns();
	if (count < FIRST_MESSAGES)
		return 4ULL * soft_late_ns();
	return hash_64(count, SAMPLE_BITS) ? 0 : soft_late_ns() / 2;
}

/**
 * rnicpi_soft_place_relaxed() - the rare case of rnicpi_soft_place_write()
 * @qp: the QP, which has no bytes waiting to land
 * @to: where the message's last segment goes
 * @from: that segment
 */
void rnicpi_soft_place_relaxed(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_span *to,
			       const struct rnicpi_soft_payload *from)
{
	struct rnicpi_soft_straggler *straggler = &qp->straggler;
	struct rnicpi_soft_payload piece = *from;
	u64 delay_ns = next_delay_ns(straggler);
	struct rnicpi_soft_span span;

	if (!delay_ns) {
		rnicpi_soft_copy(to, from);
		return;
	}
	piece.length = min(sizeof(straggler->data), from->length - sizeof(u64));
	straggler->length = piece.length;
	straggler->rkey = soft_key_value(to->key);
	straggler->addr = to->key->iova + (to->start - to->key->start);
	rnicpi_soft_kernel_span(&span, straggler->data, piece.length);
	rnicpi_soft_copy(&span, &piece);

	span = *to;
	span.start += piece.length;
	span.length -= piece.length;
	piece.offset += piece.length;
	piece.length = from->length - piece.length;
	rnicpi_soft_copy(&span, &piece);
	soft_release_at(qp, ktime_get() + delay_ns);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_place_relaxed);

/**
 * rnicpi_soft_land_straggler() - the rare case of rnicpi_soft_land()
 * @qp: the QP
 *
 * The bytes are lost if their key has been revoked, or their QP halted.
 */
void rnicpi_soft_land_straggler(struct rnicpi_soft_qp *qp)
{
	struct rnicpi_soft_straggler *straggler = &qp->straggler;
	struct rnicpi_soft_span from, to;
	const struct rnicpi_soft_payload payload = { .spans = &from, .length = straggler->length };

	straggler->length = 0;
	if (qp->halted || rnicpi_soft_borrow(qp, qp->base.pd, straggler->rkey, straggler->addr,
					     payload.length, RNICPI_ACCESS_REMOTE_WRITE, &to))
		return;
	rnicpi_soft_kernel_span(&from, straggler->data, payload.length);
	rnicpi_soft_copy(&to, &payload);
	rnicpi_soft_return_span(&to);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_land_straggler);
