/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A cheap clock, and the distribution of intervals measured with it. */
#ifndef TIMING_H
#define TIMING_H

#include <stdint.h>
#include <time.h>

/* Each power of two has 2^HISTOGRAM_BITS buckets, so a percentile is within 0.1%. */
#define HISTOGRAM_BITS 10

struct histogram {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint64_t buckets[(65 - HISTOGRAM_BITS) << HISTOGRAM_BITS];
};

static inline uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* In a guest, clock_gettime() can take longer than the operation being timed. */
static inline uint64_t cycles(void)
{
#if __has_builtin(__builtin_ia32_rdtsc)
	return __builtin_ia32_rdtsc();
#else
	return nanoseconds();
#endif
}

void sleep_seconds(double seconds);
double measure_cycles_per_second(void);

void histogram_init(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t value);
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int per_mille);

#endif /* TIMING_H */
