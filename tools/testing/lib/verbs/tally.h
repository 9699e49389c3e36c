/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Showing that the requests of one queue, numbered from 0, complete at most once and in order. */
#ifndef TEST_TALLY_H
#define TEST_TALLY_H

#include <rnicpi/verbs.h>

struct tally {
	uint64_t posted; /* the caller counts these */
	uint64_t next; /* the lowest ID that may yet complete */
	unsigned int successes;
	unsigned int failures; /* other than flushes */
};

/* Takes one completion, if there is one. */
bool tally_one(struct tally *tally, struct rnicpi_cq *cq, struct rnicpi_wc *wc);

#endif /* TEST_TALLY_H */
