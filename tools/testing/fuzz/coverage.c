// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coverage.h"
#include "lib/check.h"
#include "lib/debug/kcov.h"

#define EDGE_BITS 20
/* Modules lie together, in much less than this, so the low bits of an address name it. */
#define ADDRESS_MASK ((1U << 26) - 1)
#define MAX_SYMBOLS 8192

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t points[(ADDRESS_MASK + 1) / 8], edges[(1 << EDGE_BITS) / 8];
static unsigned int point_count, edge_count;

static bool is_set(const uint8_t *bits, uint32_t index)
{
	return bits[index / 8] & 1 << index % 8;
}

static void mark(uint8_t *bits, uint32_t index, unsigned int *count)
{
	if (is_set(bits, index))
		return;
	bits[index / 8] |= 1 << index % 8;
	++*count;
}

void coverage_collect(void)
{
	static __thread struct kcov_trace *trace;
	uint32_t previous = 0;

	if (!trace)
		trace = kcov_start();
	if (!trace->count)
		return;
	pthread_mutex_lock(&lock);
	for (uint64_t i = 0, count = trace->count; i < count; i++) {
		uint32_t point = trace->addresses[i] & ADDRESS_MASK;

		mark(points, point, &point_count);
		mark(edges, (point ^ previous * 0x85ebca6b) * 0x9e3779b1 >> (32 - EDGE_BITS),
		     &edge_count);
		previous = point;
	}
	trace->count = 0;
	pthread_mutex_unlock(&lock);
}

unsigned int coverage_points(void)
{
	return point_count;
}

unsigned int coverage_edges(void)
{
	return edge_count;
}

struct symbol {
	uint32_t start;
	char name[128];
};

static int compare_symbols(const void *a, const void *b)
{
	return (int)((const struct symbol *)a)->start - (int)((const struct symbol *)b)->start;
}

static size_t read_module_functions(struct symbol *symbols)
{
	FILE *file = MADE(fopen("/proc/kallsyms", "r"));
	size_t count = 0;
	char line[512];

	while (count < MAX_SYMBOLS && fgets(line, sizeof(line), file)) {
		uint64_t address;

		if (strchr(line, '[') &&
		    sscanf(line, "%lx %*[tT] %127s", &address, symbols[count].name) == 2)
			symbols[count++].start = address & ADDRESS_MASK;
	}
	fclose(file);
	qsort(symbols, count, sizeof(*symbols), compare_symbols);
	return count;
}

void coverage_report(void)
{
	static struct symbol symbols[MAX_SYMBOLS];
	size_t count = read_module_functions(symbols);

	for (size_t i = 0; i < count; i++) {
		uint32_t end = i + 1 < count ? symbols[i + 1].start : ADDRESS_MASK;
		unsigned int reached = 0;

		/* A point is a return address, so a function's last may be the next one's start. */
		for (uint32_t point = symbols[i].start + 1; point <= end; point++)
			reached += is_set(points, point);
		if (reached)
			printf("reached %s %u\n", symbols[i].name, reached);
	}
}
