// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The memory behind a region: small and huge pages, and what fork() does to them. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/test.h"

#define HUGE_PAGE (PAGE / 8 * PAGE) /* what a page of 8-byte entries maps */
#define HUGE_POOL "/proc/sys/vm/nr_hugepages"

/* The region starts and ends inside a page, and crosses from one huge page to the next. */
#define LENGTH (16 * PAGE)
#define START (HUGE_PAGE - LENGTH / 2 - 100)

enum backing { SMALL_PAGES, TRANSPARENT_HUGE_PAGES, HUGETLB_PAGES };

FIXTURE(backing)
{
	struct pair pair;
	uint8_t *memory;
	uint64_t pool;
};

FIXTURE_VARIANT(backing)
{
	enum backing kind;
};

FIXTURE_VARIANT_ADD(backing, small) {
	.kind = SMALL_PAGES,
};

FIXTURE_VARIANT_ADD(backing, transparent_huge) {
	.kind = TRANSPARENT_HUGE_PAGES,
};

FIXTURE_VARIANT_ADD(backing, hugetlb) {
	.kind = HUGETLB_PAGES,
};

static uint8_t *map_anonymous(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static uint64_t huge_kib(void)
{
	return read_number("/proc/self/smaps_rollup", "AnonHugePages:");
}

static uint8_t *map_two_huge_pages(enum backing kind)
{
	const bool huge = kind == TRANSPARENT_HUGE_PAGES;
	const uint64_t kib = huge_kib();
	uint8_t *memory;

	if (kind == HUGETLB_PAGES)
		return map_anonymous(2 * HUGE_PAGE, MAP_HUGETLB);
	memory = (uint8_t *)roundup((uintptr_t)map_anonymous(3 * HUGE_PAGE, 0), HUGE_PAGE);
	CHECK_EQ(0, madvise(memory, 2 * HUGE_PAGE, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE));
	memset(memory + START, 1, LENGTH);
	CHECK_EQ(huge ? 2 * HUGE_PAGE / KIB : 0, huge_kib() - kib);
	return memory;
}

FIXTURE_SETUP(backing)
{
	self->pool = read_number(HUGE_POOL, "");
	/* Two for the parent, and two for the copies that a fork makes. */
	if (variant->kind == HUGETLB_PAGES)
		write_number(HUGE_POOL, self->pool + 4);
	pair_open(&self->pair, &(struct endpoint_opts){ .size = LENGTH });
	self->memory = map_two_huge_pages(variant->kind) + START;
	fill_pattern(self->memory, LENGTH, 1, 0);
}

FIXTURE_TEARDOWN(backing)
{
	pair_close(&self->pair);
	write_number(HUGE_POOL, self->pool);
}

/* Registers @memory in the place of b's buffer. */
static uint32_t key_for(struct endpoint *b, void *memory, uint32_t access)
{
	return MADE(rnicpi_reg_mr_iova(b->pd, memory, LENGTH, b->self.iova, access))->rkey;
}

static void expect_peer_reads(struct pair *pair, uint32_t key, uint32_t seed)
{
	transfer(&pair->a, &pair->b, RNICPI_WR_READ, .rkey = key, .length = LENGTH);
	expect_pattern(pair->a.buf, LENGTH, seed, 0);
	refill(&pair->a);
}

static void expect_peer_writes(struct pair *pair, uint32_t key, const uint8_t *memory)
{
	transfer(&pair->a, &pair->b, RNICPI_WR_WRITE, .rkey = key, .length = LENGTH);
	expect_pattern(memory, LENGTH, pair->a.self.seed, 0);
}

/* The child keeps its share of the memory until it is told to check that it still has it. */
static pid_t fork_witness(const uint8_t *memory, uint64_t *go)
{
	pid_t child = fork_child();

	if (child)
		return child;
	WAIT_FOR(word_at(go));
	expect_pattern(memory, LENGTH, 1, 0);
	_exit(0);
}

TEST_F(backing, a_region_reaches_its_own_bytes_and_unpins_them_all)
{
	const uint64_t pins = system_pins();
	struct endpoint *b = &self->pair.b;
	const uint8_t before = self->memory[-1], after = self->memory[LENGTH];
	struct rnicpi_mr *mr =
		MADE(rnicpi_reg_mr_iova(b->pd, self->memory, LENGTH, b->self.iova, ACCESS_ALL));

	expect_peer_reads(&self->pair, mr->rkey, 1);
	expect_peer_writes(&self->pair, mr->rkey, self->memory);
	CHECK_EQ(before, self->memory[-1]);
	CHECK_EQ(after, self->memory[LENGTH]);
	CHECK_OK(rnicpi_dereg_mr(mr));
	WAIT_FOR(system_pins() == pins);
}

TEST_F(backing, after_a_fork_a_writable_region_is_the_parents_alone)
{
	uint32_t key = key_for(&self->pair.b, self->memory, ACCESS_ALL);
	uint64_t *go = shared_alloc(sizeof(*go));
	pid_t child = fork_witness(self->memory, go);

	fill_pattern(self->memory, LENGTH, 2, 0);
	expect_peer_reads(&self->pair, key, 2);
	expect_peer_writes(&self->pair, key, self->memory);
	set_word(go, 1);
	expect_exit(child);
}

TEST_F(backing, after_a_fork_a_read_only_region_follows_the_parents_stores)
{
	uint32_t key = key_for(&self->pair.b, self->memory, RNICPI_ACCESS_REMOTE_READ);
	uint64_t *go = shared_alloc(sizeof(*go));
	pid_t child = fork_witness(self->memory, go);

	fill_pattern(self->memory, LENGTH, 2, 0);
	expect_peer_reads(&self->pair, key, 2);
	set_word(go, 1);
	expect_exit(child);
}

TEST_F(backing, a_read_only_region_of_pages_shared_with_a_child_follows_the_parents_stores)
{
	uint64_t *go = shared_alloc(sizeof(*go));
	pid_t child = fork_witness(self->memory, go);
	uint32_t key = key_for(&self->pair.b, self->memory, RNICPI_ACCESS_REMOTE_READ);

	fill_pattern(self->memory, LENGTH, 2, 0);
	expect_peer_reads(&self->pair, key, 2);
	set_word(go, 1);
	expect_exit(child);
}

TEST(a_read_only_region_of_untouched_memory_follows_later_stores)
{
	uint8_t *memory = map_anonymous(LENGTH, 0);
	struct pair pair;
	uint32_t key;

	pair_open(&pair, &(struct endpoint_opts){ .size = LENGTH });
	key = key_for(&pair.b, memory, RNICPI_ACCESS_REMOTE_READ);
	fill_pattern(memory, LENGTH, 2, 0);
	expect_peer_reads(&pair, key, 2);
	pair_close(&pair);
}

TEST_HARNESS_MAIN
