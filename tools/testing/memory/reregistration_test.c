// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Changing a region's range, base, PD and rights. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <sys/mman.h>

#include "lib/test.h"
#include "lib/verbs/keys.h"

#define EVERYTHING (RNICPI_REREG_RANGE | RNICPI_REREG_PD | RNICPI_REREG_ACCESS)

PAIR_FIXTURE(rereg, .size = 4 * PAGE);

static int set_access(struct rnicpi_mr *mr, uint32_t access)
{
	return rnicpi_rereg_mr(mr, RNICPI_REREG_ACCESS, NULL, NULL, 0, 0, access);
}

static int set_pd(struct rnicpi_mr *mr, struct rnicpi_pd *pd)
{
	return rnicpi_rereg_mr(mr, RNICPI_REREG_PD, pd, NULL, 0, 0, 0);
}

TEST_PAIR(rereg, a_new_range_and_base_govern_both_keys_and_the_pins)
{
	const uint64_t base = (1ULL << 32) - 100, kib = pinned_kib();
	const struct rnicpi_sge source = { base + 50, 100, b->mr->lkey };

	CHECK_OK(rnicpi_rereg_mr(b->mr, RNICPI_REREG_RANGE, NULL, b->buf + PAGE, 300, base, 0));
	CHECK_EQ(kib - 3 * PAGE / KIB, pinned_kib());
	expect_granted(a, b, b->self.rkey, base, PAGE, 300);
	expect_denied(a, b, RNICPI_WR_WRITE, .remote_offset = at_iova(b, base), .length = 301);
	expect_denied(a, b, RNICPI_WR_WRITE, .remote_offset = PAGE, .length = 1);

	CHECK_OK(post_pieces(b, REQUEST(RNICPI_WR_WRITE), &source, 1));
	expect_send(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(a, 0, PAGE + 50, 100);
}

TEST_PAIR(rereg, new_rights_govern_later_accesses)
{
	CHECK_OK(set_access(b->mr, RNICPI_ACCESS_REMOTE_READ));
	expect_denied(a, b, RNICPI_WR_WRITE, .length = 1);
	CHECK_OK(set_access(b->mr, ACCESS_ALL));
	expect_granted(a, b, b->self.rkey, b->self.iova, 0, 100);
	CHECK_OK(set_access(b->mr, ACCESS_ALL | RNICPI_ACCESS_ZERO_BASED));
	CHECK_EQ(0, b->mr->iova);
	expect_granted(a, b, b->self.rkey, 7, 7, 100);
}

TEST_PAIR(rereg, a_new_pd_governs_later_accesses_and_the_old_one_is_free)
{
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(b->context));

	CHECK_OK(set_pd(b->mr, pd));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(pd));
	expect_denied(a, b, RNICPI_WR_WRITE, .length = 1);
	CHECK_OK(set_pd(b->mr, b->pd));
	CHECK_OK(rnicpi_dealloc_pd(pd));
	expect_granted(a, b, b->self.rkey, b->self.iova, 0, 100);
}

TEST_PAIR(rereg, one_bad_value_applies_none)
{
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(b->context));
	const struct census before = take_census();
	uint8_t *unmapped = buffer_alloc(PAGE);
	struct rnicpi_mr *mr = b->mr;

	buffer_free(unmapped, PAGE);
	CHECK_ERR(EFAULT, rnicpi_rereg_mr(mr, EVERYTHING, pd, unmapped, PAGE, 0, 0));
	CHECK_ERR(EINVAL, rnicpi_rereg_mr(mr, EVERYTHING, pd, b->buf, PAGE, UINT64_MAX, 0));
	CHECK_ERR(EINVAL, rnicpi_rereg_mr(mr, EVERYTHING, pd, b->buf, PAGE, 0, ACCESS_REMOTE));
	CHECK_ERR(ENOENT, rnicpi_rereg_mr(mr, EVERYTHING, a->pd, b->buf, PAGE, 0, 0));
	expect_census(&before);
	CHECK_OK(rnicpi_dealloc_pd(pd));
	expect_granted(a, b, b->self.rkey, b->self.iova, 0, b->size);
}

/* Untouched memory is the shared zero page until something pins it for writing. */
TEST_PAIR(rereg, adding_write_pins_the_memory_again_for_writing)
{
	uint8_t *memory = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr_iova(b->pd, memory, PAGE, b->self.iova, 0));

	CHECK_ERR(EFAULT, set_access(mr, ACCESS_ALL));
	CHECK_EQ(0, region_attr(mr).access);
	CHECK_EQ(0, mprotect(memory, PAGE, PROT_READ | PROT_WRITE));
	CHECK_OK(set_access(mr, ACCESS_ALL));
	transfer(a, b, RNICPI_WR_WRITE, .rkey = mr->rkey, .length = PAGE);
	expect_pattern(memory, PAGE, a->self.seed, 0);
}

TEST_HARNESS_MAIN
