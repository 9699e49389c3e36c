// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory windows of both types. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/fault.h"
#include "lib/test.h"
#include "lib/verbs/keys.h"

FIXTURE(window)
{
	struct pair pair;
	struct rnicpi_mw *mw;
};

FIXTURE_VARIANT(window)
{
	uint32_t type;
};

FIXTURE_VARIANT_ADD(window, type_1) {
	.type = RNICPI_MW_TYPE_1,
};

FIXTURE_VARIANT_ADD(window, type_2) {
	.type = RNICPI_MW_TYPE_2,
};

/* The owner's region gives a peer nothing by itself. */
FIXTURE_SETUP(window)
{
	const uint32_t access = RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_MW_BIND;

	pair_open(&self->pair, &(struct endpoint_opts){ .size = 4 * PAGE, .access = access });
	self->mw = MADE(rnicpi_alloc_mw(self->pair.b.pd, variant->type));
}

FIXTURE_TEARDOWN(window)
{
	pair_close(&self->pair);
}

PAIR_FIXTURE(type_1, .size = 4 * PAGE);
PAIR_FIXTURE(type_2, .size = 4 * PAGE);

TEST_F(window, it_grants_nothing_until_bound_and_then_just_its_range)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	const uint32_t offset = PAGE + 100, length = PAGE + 7, unbound = self->mw->rkey;
	uint32_t key;

	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = unbound, .length = 1);
	bind_window(b, self->mw, .offset = offset, .length = length);
	key = self->mw->rkey;
	expect_granted(a, b, key, b->self.iova + offset, offset, length);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = key, .remote_offset = offset - 1, .length = 2);
	expect_denied(a, b, RNICPI_WR_READ, .rkey = key, .remote_offset = offset,
		      .length = length + 1);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = unbound, .remote_offset = offset, .length = 1);
}

TEST_F(window, it_grants_just_its_rights)
{
	const uint32_t opcodes[] = { RNICPI_WR_WRITE, RNICPI_WR_READ, RNICPI_WR_FETCH_ADD };
	const uint32_t rights[] = { RNICPI_ACCESS_REMOTE_WRITE, RNICPI_ACCESS_REMOTE_READ,
				    RNICPI_ACCESS_REMOTE_ATOMIC };
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++) {
		struct rnicpi_mw *with = MADE(rnicpi_alloc_mw(b->pd, variant->type));
		struct rnicpi_mw *without = MADE(rnicpi_alloc_mw(b->pd, variant->type));

		bind_window(b, with, .length = 8, .access = rights[i]);
		bind_window(b, without, .length = 8, .access = ACCESS_REMOTE & ~rights[i]);
		expect_denied(a, b, opcodes[i], .rkey = without->rkey, .length = 8);
		transfer(a, b, opcodes[i], .rkey = with->rkey, .length = 8);
		refill(a);
		refill(b);
	}
}

TEST_F(window, a_bind_across_pds_fails)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	struct rnicpi_mr *foreign = region_in_other_pd(b);

	post_bind(b, self->mw, .mr = foreign, .length = 8);
	expect_key_error(b, a, "another PD");
	post_bind(b, MADE(rnicpi_alloc_mw(foreign->pd, variant->type)), .length = 8);
	expect_key_error(b, a, "another PD");
}

TEST_F(window, a_bind_needs_the_bind_right_and_local_write_to_grant_changes)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	struct rnicpi_mr *read_only = region_with(b, RNICPI_ACCESS_MW_BIND);
	struct rnicpi_mw *mw = self->mw;

	post_bind(b, mw, .mr = region_with(b, ACCESS_FAST), .length = 8);
	expect_key_error(b, a, "lacks the right to bind");
	post_bind(b, mw, .mr = fast_region(b), .length = 8);
	expect_key_error(b, a, "lacks the right to bind");
	post_bind(b, mw, .mr = read_only, .length = 8, .access = RNICPI_ACCESS_REMOTE_WRITE);
	expect_key_error(b, a, "lacks local write");
	post_bind(b, mw, .mr = read_only, .length = 8, .access = RNICPI_ACCESS_REMOTE_ATOMIC);
	expect_key_error(b, a, "lacks local write");
	post_bind(b, mw, .length = 8, .access = RNICPI_ACCESS_MW_BIND);
	expect_key_error(b, a, "only remote rights");
	bind_window(b, mw, .mr = read_only, .length = 8,
		    .access = RNICPI_ACCESS_REMOTE_READ | RNICPI_ACCESS_LOCAL_WRITE);
}

TEST_F(window, a_bind_out_of_range_fails_and_leaves_the_region_free)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	const struct binding bad[] = {
		{ self->mw, .offset = -1, .length = 2 },
		{ self->mw, .offset = 1, .length = b->size },
		{ self->mw, .offset = 1, .length = UINT64_MAX },
		{ self->mw, .length = (1ULL << 32) + 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		post_binding(b, &bad[i]);
		expect_key_error(b, a, "does not cover the range");
	}
	CHECK(!window_attr(self->mw).valid);
	CHECK_OK(rnicpi_dereg_mr(b->mr));
}

TEST_F(window, a_bind_counts_from_the_regions_own_base)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	const uint64_t base = (1ULL << 32) - 150;
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr_iova(b->pd, b->buf + 9, PAGE, base, ACCESS_ALL));

	bind_window(b, self->mw, .mr = mr, .offset = 100, .length = 100);
	expect_granted(a, b, self->mw->rkey, base + 100, 109, 100);
}

TEST_F(window, the_key_is_valid_before_a_following_send_arrives)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	uint32_t key;

	post_recv(a, .id = 0);
	post_bind(b, self->mw, .length = b->size);
	post(b, RNICPI_WR_SEND_IMM, .imm = self->mw->rkey);
	key = expect_recv(a, 0, RNICPI_WC_SUCCESS).imm_data;
	expect_granted(a, b, key, b->self.iova, 0, 100);
}

TEST_F(window, a_bind_waits_for_earlier_requests_and_is_flushed_with_them)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;

	post(b, RNICPI_WR_SEND, .id = 1);
	post_bind(b, self->mw, .length = b->size);
	start_counting(a);
	WAIT_FOR(counted(a, "rnr_naks_sent") > 1);
	move_to(b, RNICPI_QPS_ERR);
	expect_send(b, 1, RNICPI_WC_WR_FLUSH_ERR);
	expect_send(b, 0, RNICPI_WC_WR_FLUSH_ERR);
	CHECK(!window_attr(self->mw).valid);
}

TEST_F(window, it_keeps_its_region_and_pd_until_it_is_freed)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(b->context));
	uint32_t key;

	MADE(rnicpi_alloc_mw(pd, variant->type));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(pd));

	bind_window(b, self->mw, .length = b->size);
	key = self->mw->rkey;
	CHECK_ERR(EBUSY, rnicpi_dereg_mr(b->mr));
	CHECK_ERR(EBUSY, rnicpi_rereg_mr(b->mr, RNICPI_REREG_ACCESS, NULL, NULL, 0, 0, 0));
	expect_granted(a, b, key, b->self.iova, 0, 100);
	CHECK_OK(rnicpi_dealloc_mw(self->mw));
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = key, .length = 1);
	CHECK_OK(rnicpi_dereg_mr(b->mr));
}

TEST_F(window, its_key_is_not_a_local_key)
{
	struct endpoint *b = &self->pair.b;

	bind_window(b, self->mw, .length = b->size);
	post(b, RNICPI_WR_SEND, .lkey = self->mw->rkey, .length = 8);
	expect_send(b, 0, RNICPI_WC_LOC_PROT_ERR);
}

TEST_PAIR(type_1, it_works_through_any_qp_of_its_pd)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_1);
	struct pair second;

	open_sibling_pair(&second, a, b);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	transfer(&second.a, &second.b, RNICPI_WR_WRITE, .rkey = mw->rkey, .length = 100,
		 .remote_offset = at_iova(&second.b, b->self.iova));
	expect_pattern(b->buf, 100, second.a.self.seed, 0);
}

TEST_PAIR(type_1, binding_again_ends_the_old_key_and_frees_the_old_region)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_1);
	uint32_t old = mw->rkey;

	bind_window(b, mw, .mr = region_with(b, ACCESS_ALL), .length = 100);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = old, .length = 1);
	CHECK_OK(rnicpi_dereg_mr(b->mr));
	expect_granted(a, b, mw->rkey, b->self.iova, 0, 100);
}

TEST_PAIR(type_1, a_failed_bind_leaves_the_old_one)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_1);
	uint32_t old = mw->rkey;

	post_bind(b, mw, .length = 8, .access = ACCESS_REMOTE | RNICPI_ACCESS_ZERO_BASED);
	expect_key_error(b, a, "cannot be zero-based");
	expect_granted(a, b, old, b->self.iova, 0, 100);
}

TEST_PAIR(type_1, it_cannot_be_invalidated_but_a_zero_length_bind_revokes_it)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_1);
	uint32_t old = mw->rkey;

	post(b, RNICPI_WR_LOCAL_INV, .imm = old);
	expect_key_error(b, a, "cannot be invalidated");
	expect_granted(a, b, old, b->self.iova, 0, 100);

	bind_window(b, mw, .length = 0);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = old, .length = 1);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = mw->rkey, .length = 1);
	CHECK_OK(rnicpi_dereg_mr(b->mr));
}

TEST_PAIR(type_2, only_the_qp_that_bound_it_serves_it_or_takes_its_invalidation)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_2);
	struct pair second;

	open_sibling_pair(&second, a, b);
	expect_denied(&second.a, &second.b, RNICPI_WR_WRITE, .rkey = mw->rkey, .length = 1,
		      .remote_offset = at_iova(&second.b, b->self.iova));
	post_recv(&second.b, .id = 0);
	post(&second.a, RNICPI_WR_SEND_INV, .imm = mw->rkey);
	expect_recv(&second.b, 0, RNICPI_WC_REM_INV_REQ_ERR);
	expect_granted(a, b, mw->rkey, b->self.iova, 0, 100);
}

TEST_PAIR(type_2, it_is_bound_again_only_after_invalidation_and_never_to_nothing)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_2);
	uint32_t old = mw->rkey;

	post_bind(b, mw, .length = 8);
	expect_key_error(b, a, "still bound");
	transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = old);
	post_bind(b, mw, .length = 0);
	expect_key_error(b, a, "bound to nothing");
	bind_window(b, mw, .length = 100);
	expect_granted(a, b, mw->rkey, b->self.iova, 0, 100);
}

TEST_PAIR(type_2, it_may_be_zero_based)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(b->pd, RNICPI_MW_TYPE_2));

	bind_window(b, mw, .offset = PAGE - 3, .length = 100,
		    .access = ACCESS_REMOTE | RNICPI_ACCESS_ZERO_BASED);
	expect_granted(a, b, mw->rkey, 1, PAGE - 2, 99);
	expect_denied(a, b, RNICPI_WR_WRITE, .rkey = mw->rkey, .remote_offset = PAGE, .length = 1);
}

TEST_PAIR(type_2, without_its_qp_it_is_useless_and_stays_bound_until_invalidated)
{
	struct rnicpi_mw *mw = bound_window(b, RNICPI_MW_TYPE_2);
	struct pair second;

	CHECK_OK(rnicpi_destroy_qp(b->qp));
	open_sibling_pair(&second, a, b);
	expect_denied(&second.a, &second.b, RNICPI_WR_WRITE, .rkey = mw->rkey, .length = 1,
		      .remote_offset = at_iova(&second.b, b->self.iova));
	CHECK_ERR(EBUSY, rnicpi_dereg_mr(b->mr));
	transfer(&second.b, &second.a, RNICPI_WR_LOCAL_INV, .imm = mw->rkey);
	CHECK_OK(rnicpi_dereg_mr(b->mr));
}

struct registration {
	int fd;
	struct rnicpi_cmd_reg_mr *cmd;
};

static void *register_and_fail(void *argument)
{
	const struct registration *call = argument;

	CHECK_ERR(EFAULT, ioctl(call->fd, RNICPI_IOC_REG_MR, call->cmd) ? errno : 0);
	return NULL;
}

PAIR_FIXTURE(unfinished, .size = PAGE);

/* The reply gives the lkey, and then sticks on a page that is about to be read-only. */
TEST_PAIR(unfinished, a_region_whose_registration_may_yet_fail_takes_no_window)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(b->pd, RNICPI_MW_TYPE_1));
	char *last_page = (char *)untouched_pages(2) + PAGE;
	struct rnicpi_cmd_reg_mr *cmd =
		(void *)(last_page - offsetof(struct rnicpi_cmd_reg_mr, rkey));
	struct registration call = { b->context->fd, cmd };
	struct rnicpi_mr early = *b->mr;
	pthread_t thread;
	int faults;

	*cmd = (struct rnicpi_cmd_reg_mr){ .cmd.size = sizeof(*cmd), .addr = (uintptr_t)b->buf,
					   .length = b->size, .iova = b->self.iova,
					   .pd = b->pd->handle, .access = ACCESS_ALL };
	faults = hold_faults(last_page, UFFDIO_REGISTER_MODE_WP);
	thread = start_thread(register_and_fail, &call);
	CHECK(readable_within(faults, PATIENCE_NS));
	early.lkey = cmd->lkey;
	post_bind(b, mw, .mr = &early, .length = b->size);
	CHECK_EQ(RNICPI_WC_MW_BIND_ERR, next_wc(b->send_cq).status);

	CHECK_EQ(0, mprotect(last_page, PAGE, PROT_READ));
	close(faults);
	join_thread(thread);
	expect_why(b->qp, "is being changed or freed");
}

TEST_HARNESS_MAIN
