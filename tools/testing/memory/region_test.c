// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ordinary memory regions, and objects that are in use. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

PAIR_FIXTURE(region, .channel = true);

TEST_PAIR(region, remote_write_or_atomic_needs_local_write)
{
	CHECK_REFUSED(EINVAL, rnicpi_reg_mr(a->pd, a->buf, PAGE, RNICPI_ACCESS_REMOTE_WRITE));
	CHECK_REFUSED(EINVAL, rnicpi_reg_mr(a->pd, a->buf, PAGE, RNICPI_ACCESS_REMOTE_ATOMIC));
	MADE(rnicpi_reg_mr(a->pd, a->buf, PAGE, RNICPI_ACCESS_REMOTE_READ));
}

TEST_PAIR(region, local_read_is_always_allowed)
{
	transfer(a, b, RNICPI_WR_WRITE, .length = 64, .lkey = region_with(a, 0)->lkey);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(region, read_only_memory_registers_only_for_reading)
{
	uint32_t rkey;

	CHECK_EQ(0, mprotect(b->buf, b->size, PROT_READ));
	CHECK_REFUSED(EFAULT, rnicpi_reg_mr(b->pd, b->buf, b->size, RNICPI_ACCESS_LOCAL_WRITE));
	rkey = region_with(b, RNICPI_ACCESS_REMOTE_READ)->rkey;
	transfer(a, b, RNICPI_WR_READ, .length = 64, .rkey = rkey);
	expect_copied(a, 0, 0, 64);
}

TEST_PAIR(region, a_region_ends_at_its_bytes_and_not_at_its_pages)
{
	const size_t start = PAGE - 3, length = 10;
	uint32_t rkey = MADE(rnicpi_reg_mr(b->pd, b->buf + start, length, ACCESS_ALL))->rkey;

	for (int shift = -1; shift <= 1; shift++) {
		connect_endpoints(a, b);
		post(a, RNICPI_WR_WRITE, .remote_offset = start + shift, .length = length,
		     .rkey = rkey);
		expect_send(a, 0, shift ? RNICPI_WC_REM_ACCESS_ERR : RNICPI_WC_SUCCESS);
	}
	expect_copied(b, start, 0, length);
}

TEST_PAIR(region, an_empty_region_grants_no_byte)
{
	uint32_t rkey = MADE(rnicpi_reg_mr(b->pd, b->buf, 0, ACCESS_ALL))->rkey;

	post(a, RNICPI_WR_WRITE, .length = 1, .rkey = rkey);
	expect_send(a, 0, RNICPI_WC_REM_ACCESS_ERR);
}

/* Both regions start at byte 5 of their buffers, and both keys count from @iova. */
static void expect_based_at(struct endpoint *a, struct endpoint *b, uint64_t iova, uint32_t access)
{
	const size_t size = 3 * PAGE;
	struct rnicpi_mr *from = MADE(rnicpi_reg_mr_iova(a->pd, a->buf + 5, size, iova, access));
	struct rnicpi_mr *to = MADE(rnicpi_reg_mr_iova(b->pd, b->buf + 5, size, iova, access));
	uint64_t base = access & RNICPI_ACCESS_ZERO_BASED ? 0 : iova;
	struct rnicpi_sge piece = { base + 100, 2 * PAGE, from->lkey };
	struct rnicpi_key_attr attr;

	note("iova %#llx", (unsigned long long)iova);
	CHECK_OK(rnicpi_query_mr(to, &attr));
	CHECK(attr.iova == base && attr.length == size && attr.key == to->rkey && attr.valid);

	connect_endpoints(a, b);
	a->peer.iova = base;
	a->peer.rkey = to->rkey;
	CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_WRITE, .remote_offset = PAGE), &piece, 1));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, PAGE + 5, 105, 2 * PAGE);
	refill(b);

	/* Their addresses in the program mean nothing to these keys. */
	post(a, RNICPI_WR_WRITE, .offset = 5, .length = 1, .lkey = from->lkey);
	expect_send(a, 0, RNICPI_WC_LOC_PROT_ERR);
	connect_endpoints(a, b);
	post(a, RNICPI_WR_WRITE, .remote_offset = 5, .length = 1, .rkey = to->rkey);
	expect_send(a, 0, RNICPI_WC_REM_ACCESS_ERR);
}

TEST_PAIR(region, both_keys_count_from_its_own_iova)
{
	expect_based_at(a, b, 0x1234, ACCESS_ALL);
	expect_based_at(a, b, (1ULL << 32) - PAGE - 1, ACCESS_ALL);
	expect_based_at(a, b, UINT64_MAX - 3 * PAGE, ACCESS_ALL);
}

TEST_PAIR(region, both_keys_count_from_zero_if_it_is_zero_based)
{
	expect_based_at(a, b, 0x1234, ACCESS_ALL | RNICPI_ACCESS_ZERO_BASED);
}

TEST_PAIR(region, keys_and_qp_numbers_are_not_reused_soon)
{
	const struct rnicpi_qp_init init = { a->send_cq, a->recv_cq, .type = RNICPI_QP_RC };
	uint32_t first_key = 0, first_qpn = 0;

	for (int i = 0; i < 300; i++) {
		struct rnicpi_mr *mr = MADE(rnicpi_reg_mr(a->pd, a->buf, 1, 0));
		struct rnicpi_qp *qp = MADE(rnicpi_create_qp(a->pd, &init));

		CHECK(mr->rkey != first_key && qp->qpn != first_qpn);
		first_key = first_key ?: mr->rkey;
		first_qpn = first_qpn ?: qp->qpn;
		CHECK_OK(rnicpi_dereg_mr(mr));
		CHECK_OK(rnicpi_destroy_qp(qp));
	}
}

TEST_PAIR(region, a_region_keeps_its_pages_when_they_are_unmapped)
{
	uint8_t *memory = buffer_alloc(PAGE);
	struct rnicpi_mr *mr =
		MADE(rnicpi_reg_mr_iova(b->pd, memory, PAGE, b->self.iova, ACCESS_ALL));

	CHECK(mmap(memory, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
		   -1, 0) == memory);
	fill_pattern(memory, PAGE, 1, 0);
	transfer(a, b, RNICPI_WR_WRITE, .length = PAGE, .rkey = mr->rkey);
	transfer(a, b, RNICPI_WR_READ, .offset = PAGE, .length = PAGE, .rkey = mr->rkey);
	expect_pattern(a->buf + PAGE, PAGE, a->self.seed, 0);
	expect_pattern(memory, PAGE, 1, 0);
}

TEST_PAIR(region, a_fork_leaves_a_region_with_the_parent)
{
	uint64_t *written = shared_alloc(sizeof(*written));
	pid_t child = fork_child();

	if (!child) {
		WAIT_FOR(word_at(written));
		expect_untouched(b);
		_exit(0);
	}
	/* A store would give the parent a new page, if the two still shared it. */
	refill(b);
	transfer(a, b, RNICPI_WR_WRITE, .length = b->size);
	expect_copied(b, 0, 0, b->size);
	set_word(written, 1);
	expect_exit(child);
}

TEST_PAIR(region, a_pd_cq_or_channel_in_use_stays_and_works)
{
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(a->pd));
	CHECK_ERR(EBUSY, rnicpi_destroy_cq(a->send_cq));
	CHECK_ERR(EBUSY, rnicpi_destroy_cq(a->recv_cq));
	CHECK_ERR(EBUSY, rnicpi_destroy_channel(a->channel));
	expect_working(a, b);
	expect_working(b, a);
}

TEST_PAIR(region, an_object_is_in_use_until_its_last_user_goes)
{
	CHECK_OK(rnicpi_destroy_qp(a->qp));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(a->pd));
	CHECK_OK(rnicpi_dereg_mr(a->mr));
	CHECK_OK(rnicpi_dealloc_pd(a->pd));
	CHECK_OK(rnicpi_destroy_cq(a->send_cq));
	CHECK_ERR(EBUSY, rnicpi_destroy_channel(a->channel));
	CHECK_OK(rnicpi_destroy_cq(a->recv_cq));
	CHECK_OK(rnicpi_destroy_channel(a->channel));

	CHECK_OK(rnicpi_dereg_mr(b->mr));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(b->pd));
}

TEST_HARNESS_MAIN
