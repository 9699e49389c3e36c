/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Guarded memory, and patterns that show where each byte came from. */
#ifndef TEST_BUFFER_H
#define TEST_BUFFER_H

#include <stddef.h>
#include <stdint.h>

/* Of the guests that tools/vm/run boots. */
#ifdef __aarch64__
#define PAGE 16384
#else
#define PAGE 4096
#endif
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Page-aligned, with guard bytes on both sides that buffer_free() checks. */
uint8_t *buffer_alloc(size_t size);
void buffer_free(uint8_t *buffer, size_t size);

/* Each @seed names an endless string of bytes; these use it from byte @offset on. */
void fill_pattern(void *memory, size_t length, uint32_t seed, size_t offset);
void expect_pattern(const void *memory, size_t length, uint32_t seed, size_t offset);

/* The 64-bit word at @memory, which another CPU may be changing. */
static inline uint64_t word_at(const void *memory)
{
	return __atomic_load_n((const uint64_t *)memory, __ATOMIC_ACQUIRE);
}

static inline void set_word(void *memory, uint64_t value)
{
	__atomic_store_n((uint64_t *)memory, value, __ATOMIC_RELEASE);
}

#endif /* TEST_BUFFER_H */
