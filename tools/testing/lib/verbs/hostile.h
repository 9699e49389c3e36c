/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For tests that corrupt their own rings. */
#ifndef TEST_HOSTILE_H
#define TEST_HOSTILE_H

#include "pair.h"

/* Two more QPs in a pair's contexts, which have a request in flight throughout. */
struct neighbours {
	struct endpoint near;
	struct endpoint far;
};

void neighbours_open(struct neighbours *neighbours, const struct pair *pair);

/* Checks that they came to no harm. */
void neighbours_close(struct neighbours *neighbours);

/* The entry that follows the first @count of a ring that is new or was reset. */
void *entry_at(const struct rnicpi_queue *queue, uint32_t count);

#endif /* TEST_HOSTILE_H */
