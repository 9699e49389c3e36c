/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counting what is held, to show that a test left nothing behind. */
#ifndef TEST_CENSUS_H
#define TEST_CENSUS_H

#include <rnicpi/verbs.h>

struct census {
	struct rnicpi_usage devices[2];
	uint64_t pinned_kib;
};

/* VmPin of this process. */
uint64_t pinned_kib(void);

/* Page pins held in the whole system, as Linux counts them. Only root may ask. */
uint64_t system_pins(void);

struct rnicpi_usage device_usage(const char *device);

/* Of sim0, sim1 and this process. */
struct census take_census(void);

/* Waits until the counts are those of @before again. */
void expect_census(const struct census *before);

#endif /* TEST_CENSUS_H */
