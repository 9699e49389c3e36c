/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a program has made. Both threads use it with no order between them, so
 * nothing leaves the tables, and no mapping or descriptor goes, until the end.
 */
#ifndef FUZZ_WORLD_H
#define FUZZ_WORLD_H

#include <rnicpi/abi.h>
#include <rnicpi/ring.h>

#include "step.h"

/* Even contexts are on sim0, odd ones on sim1. */
#define CONTEXTS 4
#define MAX_SGE 32

struct ring {
	struct rnicpi_ring *shared; /* NULL in the rxe provider's format */
	void *data;
	uint32_t *tail;
	uint32_t *head;
	uint32_t index_mask;
	uint32_t reserved; /* slots that are shown as taken in an empty queue */
	struct rnicpi_ring_desc desc;
};

struct context {
	int fd;
	unsigned int device;
	bool is_rxe;
	const struct ring *doorbell;
};

struct object {
	struct context *context;
	uint32_t type;
	uint32_t handle;
	uint32_t subtype; /* of a QP or a window; for a region, whether it is a fast one */
	bool destroyed;
	int fd; /* of a channel */
	/* Regions and windows; and an rxe context's address handles have a key */
	uint32_t key;
	uint64_t iova;
	uint64_t length;
	/* Queues; any ring may be NULL */
	const struct ring *ring; /* of a CQ or an SRQ, or a QP's send queue */
	const struct ring *rq;
	uint32_t qpn;
	uint32_t doorbell;
	struct object *send_cq;
	struct object *recv_cq;
	struct object *srq;
	struct object *peer;
};

/* Opens the context when it is first asked for. */
struct context *context_at(unsigned int index);
struct context *pick_context(struct step *step);

/* Keeps a copy of @object, and returns that. */
struct object *add_object(const struct object *object);

/* Whether there is room for more objects. */
bool world_has_room(void);

/* Stands in for an object that could not be made. */
struct object *no_object(struct context *context);

/*
 * Usually a live object of @type in @context, which may be NULL for any; if
 * there is none, a plain one is made. Rarely, any object that ever was.
 */
struct object *pick_object(struct step *step, struct context *context, uint32_t type);

/* The same, but one with this subtype, and NULL in place of making it. */
struct object *find_object(struct step *step, const struct context *context, uint32_t type,
			   int subtype);
#define ANY_SUBTYPE (-1)

const struct ring *map_ring(const struct context *context, const struct rnicpi_ring_desc *desc);
void *ring_entry(const struct ring *ring, uint32_t index);

/* Closes every file, writes to the rings that are thus orphaned, and unmaps them. */
void world_end(void);

#endif /* FUZZ_WORLD_H */
