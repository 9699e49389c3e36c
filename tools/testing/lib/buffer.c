// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "buffer.h"
#include "check.h"

#define GUARD_SEED 0x6a4d
#define GUARD_BYTES 256
#define BLOCK_WORDS 128

/* Makes the pattern from @offset to the end of its block, or @length bytes if that is less. */
static const uint8_t *pattern_piece(uint64_t *block, size_t *length, uint32_t seed, size_t offset)
{
	size_t skip = offset % sizeof(*block);
	uint64_t word = ((uint64_t)seed << 32) + offset / sizeof(*block);

	*length = MIN(*length, BLOCK_WORDS * sizeof(*block) - skip);
	for (size_t i = 0; i < howmany(skip + *length, sizeof(*block)); i++) {
		uint64_t mixed = (word + i) * 0x9e3779b97f4a7c15ULL;

		block[i] = mixed ^ mixed >> 32;
	}
	return (uint8_t *)block + skip;
}

void fill_pattern(void *memory, size_t length, uint32_t seed, size_t offset)
{
	uint64_t block[BLOCK_WORDS];

	for (size_t done = 0, step; done < length; done += step) {
		const uint8_t *piece;

		step = length - done;
		piece = pattern_piece(block, &step, seed, offset + done);
		memcpy((uint8_t *)memory + done, piece, step);
	}
}

void expect_pattern(const void *memory, size_t length, uint32_t seed, size_t offset)
{
	uint64_t block[BLOCK_WORDS];

	for (size_t done = 0, step; done < length; done += step) {
		const uint8_t *seen = (const uint8_t *)memory + done, *piece;

		step = length - done;
		piece = pattern_piece(block, &step, seed, offset + done);
		if (!memcmp(seen, piece, step))
			continue;
		for (size_t i = 0; i < step; i++)
			if (seen[i] != piece[i])
				fail("byte %zu of %zu is %#x, not %#x (pattern %#x from %zu)",
				     done + i, length, seen[i], piece[i], seed, offset);
		fail("memory changed while it was being checked");
	}
}

static size_t mapping_size(size_t size)
{
	return roundup(size, PAGE) + 2 * PAGE;
}

uint8_t *buffer_alloc(size_t size)
{
	uint8_t *mapping = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	CHECK(mapping != MAP_FAILED);
	fill_pattern(mapping + PAGE - GUARD_BYTES, GUARD_BYTES, GUARD_SEED, 0);
	fill_pattern(mapping + PAGE + size, GUARD_BYTES, GUARD_SEED, 0);
	return mapping + PAGE;
}

void buffer_free(uint8_t *buffer, size_t size)
{
	expect_pattern(buffer - GUARD_BYTES, GUARD_BYTES, GUARD_SEED, 0);
	expect_pattern(buffer + size, GUARD_BYTES, GUARD_SEED, 0);
	CHECK_EQ(0, munmap(buffer - PAGE, mapping_size(size)));
}
