/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the sanitizer, which is built from these files too, puts its own version. */
#ifndef BYPASS_SEAM_H
#define BYPASS_SEAM_H

#include <rnicpi/verbs.h>
#include <stdlib.h>

/* The access flags that only allow something, and that are passed on all the same. */
#define HINTS_TAKEN 0

/* The errno with which this call of a verb is to fail, and which is then set; or 0. */
#define fails(verb) ((void)#verb, 0)

/* An object that a program sees. @context is the one that it is made in, if any. */
static inline void *new_object(void *context, size_t size)
{
	(void)context;
	return calloc(1, size);
}

static inline void free_object(void *object)
{
	free(object);
}

/* Returns an object that a program has passed. */
static inline const void *live(const void *object, const char *type)
{
	(void)type;
	return object;
}

/* Let go of the send queue's lock, having posted all before @tail. Returns the errno. */
static inline int publish(struct rnicpi_qp *qp, uint32_t tail)
{
	bool any = tail != qp->sq.tail;

	qp->sq.tail = tail;
	__atomic_store_n(&qp->sq.ring->tail, tail, __ATOMIC_RELEASE); /* (A) */
	rnicpi_fast_unlock(&qp->sq);
	return any ? rnicpi_fast_ring_doorbell(qp) : 0;
}

#endif /* BYPASS_SEAM_H */
