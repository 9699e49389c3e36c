// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A test's memory: what it holds before the run, and what it must hold after. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf.h"

/* As in perftest, a stream of small messages walks through a page, by whole cache lines. */
#define CACHE_LINE 64

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* Differs between the sides and from place to place, so that misplaced data shows. */
static uint8_t pattern(bool initiator, size_t offset)
{
	return ((offset + 1) * 0x9e3779b97f4a7c15ULL >> 56) + initiator * 0x55;
}

/* The side whose data arrives here. A copy has only one. */
static bool source_is_initiator(const struct perf_side *side)
{
	return side->settings->test->kind == PERF_MEMCPY || !side->initiator;
}

/* Its messages end in a sequence number, for the other side to poll. */
static bool polls_last_byte(const struct perf_test *test)
{
	return test->kind == PERF_PING_PONG && test->opcode == RNICPI_WR_WRITE;
}

void perf_make_buffers(struct perf_side *side)
{
	const struct perf_settings *settings = side->settings;
	struct perf_buffers *buffers = &side->buffers;
	size_t half = round_up(settings->size, sysconf(_SC_PAGESIZE));
	bool source = source_is_initiator(side);

	buffers->stride = round_up(settings->size, CACHE_LINE);
	buffers->slots = settings->test->kind == PERF_STREAM ? half / buffers->stride : 1;
	buffers->length = 2 * half;
	buffers->out = mmap(NULL, buffers->length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffers->out == MAP_FAILED)
		die("cannot allocate two buffers of %zu bytes: %m", half);
	buffers->in = buffers->out + half;
	for (size_t i = 0; i < half; i++) {
		buffers->out[i] = pattern(side->initiator, i);
		buffers->in[i] = ~pattern(source, i);
	}
	if (polls_last_byte(settings->test))
		buffers->in[settings->size - 1] = 0;
	if (settings->test->opcode == RNICPI_WR_FETCH_ADD && !side->initiator)
		memset(buffers->out, 0, half);
}

static void verify_bytes(const struct perf_side *side, size_t offset)
{
	size_t end = offset + side->settings->size;
	bool source = source_is_initiator(side);

	for (size_t i = offset; i < end; i++) {
		uint8_t expected = pattern(source, i);

		if (i == end - 1 && polls_last_byte(side->settings->test))
			expected = *side->total;
		if (side->buffers.in[i] != expected)
			die("wrong data: byte %zu is 0x%02x, not 0x%02x", i, side->buffers.in[i],
			    expected);
	}
}

/* The peer has the sum, and the initiator what it was before the last addition. */
static void verify_counter(const struct perf_side *side, size_t offset, uint64_t additions)
{
	uint64_t expected = side->initiator ? additions - 1 : additions, value;

	memcpy(&value, (side->initiator ? side->buffers.in : side->buffers.out) + offset,
	       sizeof(value));
	if (value != expected)
		die("wrong data: the counter at byte %zu is %" PRIu64 ", not %" PRIu64, offset,
		    value, expected);
}

static bool receives_data(const struct perf_side *side)
{
	const struct perf_test *test = side->settings->test;

	if (test->kind == PERF_PING_PONG || test->opcode == RNICPI_WR_FETCH_ADD)
		return true;
	return side->initiator == (test->opcode == RNICPI_WR_READ);
}

/* Dies if what arrived on this side is wrong. Returns how many bytes it checked. */
uint64_t perf_verify(const struct perf_side *side)
{
	const struct perf_buffers *buffers = &side->buffers;
	uint64_t total = *side->total, slot;

	if (!receives_data(side))
		return 0;
	for (slot = 0; slot < buffers->slots && slot < total; slot++) {
		if (side->settings->test->opcode == RNICPI_WR_FETCH_ADD)
			verify_counter(side, slot * buffers->stride,
				       (total - slot - 1) / buffers->slots + 1);
		else
			verify_bytes(side, slot * buffers->stride);
	}
	return slot * side->settings->size;
}
