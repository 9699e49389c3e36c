// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Contexts and their doorbells.
 */
#include <linux/bitops.h>

#include "internal.h"

int rnicpi_soft_open_context(struct rnicpi_context *base)
{
	struct rnicpi_soft_context *context = soft_context(base);

	rnicpi_table_init(&context->qps, 0, RNICPI_DOORBELLS - 1);
	soft_poller_assign(context);
	if (base->trusted)
		return 0;

	context->doorbell = rnicpi_alloc_ring(base, sizeof(*context->doorbell), &base->doorbell);
	if (!context->doorbell)
		return -ENOMEM;
	context->doorbell->need_kick = 1;
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_open_context);

void rnicpi_soft_close_context(struct rnicpi_context *base)
{
	struct rnicpi_soft_context *context = soft_context(base);

	soft_poller_forget(context);
	rnicpi_free_ring(base, context->doorbell, &base->doorbell);
	rnicpi_table_destroy(&context->qps);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_close_context);

/* The barriers keep the order of the levels, and are those of (C). */
static void set_doorbell_bit(u64 *words, u32 bit)
{
	smp_mb__before_atomic(); /* see above */
	set_bit(bit, (unsigned long *)words);
	smp_mb__after_atomic(); /* see above */
}

/* Ring for a program that has no mapping of its doorbells. Returns whether a poller will answer. */
bool soft_doorbell_ring(struct rnicpi_soft_context *context, u32 number)
{
	struct rnicpi_doorbell *doorbell = context->doorbell;

	if (!READ_ONCE(context->quiet))
		return false;
	set_doorbell_bit(doorbell->leaf, number);
	set_doorbell_bit(doorbell->middle, number / 64);
	set_doorbell_bit(&doorbell->top, number / 64 / 64);
	return !READ_ONCE(doorbell->need_kick);
}

static bool ring_doorbell(struct rnicpi_soft_engine *engine, struct rnicpi_soft_context *context,
			  unsigned long doorbell)
{
	struct rnicpi_soft_qp *qp = soft_qp_find(context, doorbell);

	if (qp)
		soft_wake_unlocked(engine, qp);
	return qp;
}

static unsigned int take_lowest_bit(u64 *bits)
{
	unsigned int bit = __ffs64(*bits);

	*bits &= *bits - 1;
	return bit;
}

/* Wake the QPs whose doorbells have rung. Returns whether there were any. */
bool soft_doorbell_collect(struct rnicpi_soft_engine *engine, struct rnicpi_soft_context *context)
{
	struct rnicpi_doorbell *doorbell = context->doorbell;
	bool any = false;
	u64 top;

	if (!READ_ONCE(doorbell->top))
		return false;
	top = xchg(&doorbell->top, 0) & GENMASK_ULL(ARRAY_SIZE(doorbell->middle) - 1, 0);
	while (top) {
		unsigned int i = take_lowest_bit(&top);
		u64 middle = xchg(&doorbell->middle[i], 0);

		while (middle) {
			unsigned int j = i * 64 + take_lowest_bit(&middle);
			u64 leaf = xchg(&doorbell->leaf[j], 0);

			while (leaf)
				any |= ring_doorbell(engine, context,
						     j * 64 + take_lowest_bit(&leaf));
		}
	}
	return any;
}
