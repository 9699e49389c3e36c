// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writing to shared memory what no correct program would. */
#include <sys/param.h>

#include "fuzz/ops.h"
#include "lib/raw.h"

#define REWRITES 256

static const struct ring *pick_ring(struct step *step, const struct object *qp)
{
	const struct object *other = NULL;

	switch (CHOOSE(step, 0, 0, 1, 1, 2)) {
	case 0:
		return qp->ring;
	case 1:
		other = qp->srq;
		break;
	default:
		other = qp->recv_cq;
	}
	return other ? other->ring : qp->rq;
}

/*
 * Flips one word of the entries around the tail to and fro. On the second
 * thread, that catches a kernel that checks an entry and then reads it again.
 */
void op_rewrite(struct step *step)
{
	const struct ring *ring = pick_ring(step, pick_qp(step));
	/* Words 2 and 3 hold the opcode and the counts; pieces start at 4 or 16. */
	uint32_t word = CHOOSE(step, 2, 2, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 17, 18, 19);
	uint32_t bits = CHOOSE(step, 0xffU << 24, 1 << 16, 0x20 << 16, 0x800, 1, 4, 0x10,
			       0x100, 1U << 31, UINT32_MAX);
	unsigned int flips = REWRITES + take(step) % 2;

	if (!ring)
		return;
	/* The rxe provider's entries have their counts and pieces further on. */
	if (!ring->shared)
		word = take(step);
	word %= ring->desc.stride / sizeof(word);
	for (; flips; flips--) {
		uint32_t tail = __atomic_load_n(ring->tail, __ATOMIC_RELAXED);

		for (uint32_t back = 1; back <= MIN(ring->desc.entries, 4); back++)
			__atomic_fetch_xor((uint32_t *)ring_entry(ring, tail - back) + word, bits,
					   __ATOMIC_RELAXED);
	}
}

void op_index(struct step *step)
{
	const struct object *qp = pick_qp(step);
	const struct ring *ring = pick_ring(step, qp);
	uint32_t *word, entries;

	if (!ring)
		return;
	entries = ring->desc.entries;
	word = take(step) % 3 == 1 ? ring->head : ring->tail;
	if (ring->shared && sometimes(step))
		word = take(step) % 2 ? &ring->shared->state : &ring->shared->arm;
	__atomic_fetch_add(word, CHOOSE(step, 1, -1, entries, entries + 1, -entries, 1U << 31, 3),
			   __ATOMIC_SEQ_CST);
	if (!sometimes(step))
		notify(qp);
}

void op_doorbell(struct step *step)
{
	const struct context *context = pick_context(step);
	uint64_t bits = CHOOSE(step, UINT64_MAX, 1, 2, 1ULL << 63, 0);
	struct rnicpi_doorbell *doorbell;

	raw_kick(context->fd, edge_value(take(step)));
	if (!context->doorbell)
		return;
	doorbell = (void *)context->doorbell->shared;
	doorbell->leaf[CHOOSE(step, 0, 0, 1, RNICPI_DOORBELLS / 64 - 1)] = bits;
	doorbell->middle[CHOOSE(step, 0, 0, 1, RNICPI_DOORBELLS / 4096 - 1)] = bits;
	__atomic_store_n(&doorbell->top, bits, __ATOMIC_SEQ_CST);
	if (rarely(step))
		doorbell->need_kick ^= 1;
}
