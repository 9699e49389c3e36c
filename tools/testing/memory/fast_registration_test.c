// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fast registration, and local and remote invalidation. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/keys.h"

#define IOVA 0xabcd00001234ULL

PAIR_FIXTURE(fast, .size = 4 * PAGE);

static int map(struct rnicpi_mr *mr, void *memory, size_t length)
{
	return rnicpi_map_mr(mr, memory, length, RNICPI_ACCESS_LOCAL_WRITE);
}

TEST_PAIR(fast, a_region_grants_nothing_until_registered_and_then_just_its_mapping)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(b->pd, 2));
	const uint32_t first_key = mr->rkey;

	CHECK_OK(map(mr, b->buf + 100, PAGE));
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = first_key, .remote_offset = 100, .length = 1);
	fast_reg(b, mr, IOVA, RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE_WRITE);
	expect_granted(a, b, mr->rkey, IOVA, 100, PAGE);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = mr->rkey, .remote_offset = at_iova(b, IOVA),
		      .length = PAGE + 1);
	expect_denied(a, b, RNICPI_WR_READ, .rkey = mr->rkey, .remote_offset = at_iova(b, IOVA),
		      .length = 1);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = first_key, .remote_offset = at_iova(b, IOVA),
		      .length = 1);
}

TEST_PAIR(fast, one_queue_registers_uses_and_invalidates_without_waiting)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(a->pd, 4));

	CHECK_OK(map(mr, a->buf, a->size));
	move_to(a, RNICPI_QPS_SQD);
	post_fast_reg(a, mr, a->self.iova, ACCESS_FAST);
	post(a, RNICPI_WR_READ, .id = 1, .lkey = mr->lkey, .length = a->size);
	post(a, RNICPI_WR_LOCAL_INV, .id = 2, .imm = mr->lkey);
	post(a, RNICPI_WR_WRITE, .id = 3, .lkey = mr->lkey, .length = 1);
	CHECK_OK(try_modify(a, RNICPI_QPS_RTS, 0));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_WC_LOCAL_INV, expect_send(a, 2, RNICPI_WC_SUCCESS).opcode);
	expect_send(a, 3, RNICPI_WC_LOC_PROT_ERR);
	expect_copied(a, 0, 0, a->size);
}

TEST_PAIR(fast, a_region_is_used_again_for_other_memory_and_pins_only_that)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(b->pd, 1));
	const uint64_t kib = pinned_kib();

	for (size_t page = 0; page < 4; page++) {
		CHECK_OK(map(mr, b->buf + page * PAGE, PAGE));
		fast_reg(b, mr, IOVA, ACCESS_FAST | RNICPI_ACCESS_ZERO_BASED);
		expect_granted(a, b, mr->rkey, 0, page * PAGE, PAGE);
		transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = mr->rkey);
		CHECK_EQ(kib + PAGE / KIB, pinned_kib());
	}
}

TEST_PAIR(fast, a_valid_region_is_neither_mapped_nor_registered_again)
{
	struct rnicpi_mr *mr = fast_region(b);
	const uint32_t key = mr->rkey;

	CHECK_ERR(EBUSY, map(mr, b->buf + PAGE, PAGE));
	post_fast_reg(b, mr, IOVA, ACCESS_FAST);
	expect_key_error(b, a, "still valid");
	expect_granted(a, b, key, b->self.iova, 0, b->size);
}

TEST_PAIR(fast, a_mapping_must_fit_and_only_such_a_region_takes_one)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(b->pd, 2));

	CHECK_ERR(EINVAL, map(mr, b->buf + 1, 2 * PAGE));
	CHECK_OK(map(mr, b->buf + 1, 2 * PAGE - 1));
	CHECK_ERR(EINVAL, map(b->mr, b->buf, PAGE));
	CHECK_ERR(EINVAL, rnicpi_rereg_mr(mr, RNICPI_REREG_ACCESS, NULL, NULL, 0, 0, 0));
}

TEST_PAIR(fast, a_bad_registration_fails)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(b->pd, 1));
	struct rnicpi_mr *foreign = MADE(rnicpi_alloc_mr(MADE(rnicpi_alloc_pd(b->context)), 1));

	post_fast_reg(b, mr, IOVA, ACCESS_FAST);
	expect_key_error(b, a, "no memory mapped");
	CHECK_OK(rnicpi_map_mr(mr, b->buf, PAGE, 0));
	post_fast_reg(b, mr, IOVA, ACCESS_FAST);
	expect_key_error(b, a, "for reading only");
	post_fast_reg(b, mr, IOVA, RNICPI_ACCESS_REMOTE_WRITE);
	expect_key_error(b, a, "needs local write");
	post_fast_reg(b, mr, IOVA, RNICPI_ACCESS_MW_BIND);
	expect_key_error(b, a, "access flags");
	post_fast_reg(b, mr, UINT64_MAX - 1, 0);
	expect_key_error(b, a, "overflows");
	CHECK(!region_attr(mr).valid);

	CHECK_OK(map(foreign, b->buf, PAGE));
	post_fast_reg(b, foreign, IOVA, ACCESS_FAST);
	expect_key_error(b, a, "another PD");
	post_fast_reg(b, region_with(b, ACCESS_ALL), IOVA, ACCESS_FAST);
	expect_key_error(b, a, "not for fast registration");
}

TEST_PAIR(fast, a_local_invalidation_ends_the_key_and_may_be_repeated)
{
	const uint32_t keys[] = { fast_region(b)->rkey, bound_window(b, RNICPI_MW_TYPE_2)->rkey };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = keys[i]);
		expect_denied(a, b, RNICPI_WR_WRITE, .rkey = keys[i], .length = 1);
		transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = keys[i]);
	}
}

TEST_PAIR(fast, a_send_with_invalidate_ends_the_key_and_reports_it)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_2);
	struct rnicpi_mr *mr = fast_region(b);
	const uint32_t keys[] = { mr->rkey, mw->rkey }, lengths[] = { 3000, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct rnicpi_wc wc;

		post_recv(b, .length = b->size);
		post(a, RNICPI_WR_SEND_INV, .imm = keys[i], .length = lengths[i]);
		wc = expect_recv(b, 0, RNICPI_WC_SUCCESS);
		CHECK(!(i ? window_attr(mw) : region_attr(mr)).valid);
		CHECK_EQ(RNICPI_WC_WITH_INV, wc.flags);
		CHECK_EQ(keys[i], wc.invalidated_rkey);
		CHECK_EQ(lengths[i], wc.byte_len);
		CHECK_EQ(RNICPI_WC_SEND, expect_send(a, 0, RNICPI_WC_SUCCESS).opcode);
		expect_copied(b, 0, 0, lengths[i]);
		refill(b);
		expect_denied(a, b, RNICPI_WR_WRITE, .rkey = keys[i], .length = 1);
	}
}

TEST_PAIR(fast, a_send_may_invalidate_the_key_of_its_own_receive)
{
	struct rnicpi_mr *mr = fast_region(b);

	post_recv(b, .lkey = mr->lkey, .length = b->size);
	post(a, RNICPI_WR_SEND_INV, .imm = mr->rkey, .length = a->size);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, b->size);
	CHECK(!region_attr(mr).valid);
}

TEST_PAIR(fast, invalidating_a_bad_key_fails_from_either_side_and_revokes_nothing)
{
	struct rnicpi_mr *mr = fast_region(b);
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(b->context));
	const struct {
		uint32_t key;
		const char *why;
	} bad[] = {
		{ stale_key(b), "is not registered" },
		{ rnicpi_next_key(mr->rkey), "is not registered" },
		{ b->mr->rkey, "cannot be invalidated" },
		{ bound_window(b, RNICPI_MW_TYPE_1)->rkey, "cannot be invalidated" },
		{ MADE(rnicpi_alloc_mr(pd, 1))->rkey, "another PD" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		post(b, RNICPI_WR_LOCAL_INV, .imm = bad[i].key);
		expect_key_error(b, a, bad[i].why);

		post_recv(b, .id = 1);
		post(a, RNICPI_WR_SEND_INV, .imm = bad[i].key);
		expect_recv(b, 1, RNICPI_WC_REM_INV_REQ_ERR);
		expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
		expect_why(b->qp, bad[i].why);
		expect_no_event(b->context);
		connect_endpoints(a, b);
	}
	CHECK(region_attr(mr).valid);
	CHECK(region_attr(b->mr).valid);
}

TEST_HARNESS_MAIN
