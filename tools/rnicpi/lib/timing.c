// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "timing.h"

#define CALIBRATION_SECONDS 0.02
#define CALIBRATION_TRIES 16

struct instant {
	uint64_t cycles;
	uint64_t nanoseconds;
};

void sleep_seconds(double seconds)
{
	struct timespec time = { .tv_sec = seconds };

	time.tv_nsec = (seconds - time.tv_sec) * 1e9;
	nanosleep(&time, NULL);
}

/* An interrupt may come between the two clocks, so keep the tightest of several readings. */
static struct instant read_both_clocks(void)
{
	uint64_t tightest = UINT64_MAX;
	struct instant best = {};

	for (int i = 0; i < CALIBRATION_TRIES; i++) {
		uint64_t before = cycles();
		uint64_t now = nanoseconds();
		uint64_t spread = cycles() - before;

		if (spread < tightest) {
			tightest = spread;
			best = (struct instant){ before + spread / 2, now };
		}
	}
	return best;
}

double measure_cycles_per_second(void)
{
	struct instant start = read_both_clocks(), end;

	sleep_seconds(CALIBRATION_SECONDS);
	end = read_both_clocks();
	return 1e9 * (end.cycles - start.cycles) / (end.nanoseconds - start.nanoseconds);
}

/* This touches every page too, so that no timed operation pays for a fault. */
void histogram_init(struct histogram *histogram)
{
	memset(histogram, 0, sizeof(*histogram));
	histogram->min = UINT64_MAX;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	histogram->buckets[(shift << HISTOGRAM_BITS) + (value >> shift)]++;
	histogram->count++;
	if (value < histogram->min)
		histogram->min = value;
	if (value > histogram->max)
		histogram->max = value;
}

static uint64_t top_of_bucket(unsigned int bucket)
{
	unsigned int shift = bucket >> HISTOGRAM_BITS ? (bucket >> HISTOGRAM_BITS) - 1 : 0;

	return ((bucket - (shift << HISTOGRAM_BITS) + 1ULL) << shift) - 1;
}

/* The least value that @per_mille of the samples do not exceed, rounded up. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = (histogram->count * per_mille + 999) / 1000;
	uint64_t seen = histogram->buckets[0], value;
	unsigned int bucket = 0;

	while (seen < rank)
		seen += histogram->buckets[++bucket];
	value = top_of_bucket(bucket);
	return value < histogram->max ? value : histogram->max;
}
