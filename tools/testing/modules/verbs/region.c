// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Regions of kernel memory, and the DMA key. */
#include <linux/mm.h>

#include "cases.h"

#define IOVA 0x123450000ULL

/* A WRITE between two regions that start @skip bytes into memory from @alloc, and a READ back. */
static void check_regions(void *(*alloc)(size_t size), size_t size, size_t skip)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	u8 *source = random_bytes(alloc(size), size), *target = alloc(size);
	u32 length = size - 2 * skip;
	struct rnicpi_mr *from, *to;
	struct request *request;

	from = OWNED(rnicpi_reg_kernel_mr(a->pd, source + 1, length, IOVA + 5, ACCESS_DATA));
	to = OWNED(rnicpi_reg_kernel_mr(b->pd, target + skip, length, IOVA, ACCESS_DATA));
	request = new_rdma(a, RNICPI_WR_WRITE, to->rkey, IOVA, length);
	request->sge[0] = (struct rnicpi_sge){ IOVA + 5, length, from->lkey };
	expect_success(a, request);
	CHECK(!memcmp(target + skip, source + 1, length));
	CHECK(!memchr_inv(target, 0, skip) && !memchr_inv(target + skip + length, 0, skip));

	random_bytes(target, size);
	request->wr.opcode = RNICPI_WR_READ;
	expect_success(a, request);
	CHECK(!memcmp(target + skip, source + 1, length));

	expect_unreadable(a, to->rkey, IOVA - 1, 1);
	expect_unreadable(a, to->rkey, IOVA + length - 1, 2);
}

static void a_region_covers_kmalloc_memory(void)
{
	check_regions(test_kmalloc, 192, 7);
	check_regions(test_kmalloc, 5 * PAGE_SIZE, PAGE_SIZE - 3);
}

static void a_region_covers_vmalloc_memory(void)
{
	check_regions(test_vmalloc, 67 * PAGE_SIZE, PAGE_SIZE - 3);
}

static void a_zero_based_region_starts_at_0(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	const u32 access = RNICPI_ACCESS_REMOTE_READ | RNICPI_ACCESS_ZERO_BASED;
	struct rnicpi_mr *mr = OWNED(rnicpi_reg_kernel_mr(b->pd, b->buf + 100, 50, IOVA, access));

	expect_readable(a, mr->rkey, 0, b->buf + 100, 50);
	expect_unreadable(a, mr->rkey, IOVA, 1);
}

static void bad_registrations_are_refused(void)
{
	struct endpoint *a = open_endpoint();
	u32 regions = sim_usage(0).objects[RNICPI_OBJECT_MR];

	CHECK_REFUSED(-EINVAL,
		      rnicpi_reg_kernel_mr(a->pd, a->buf, 8, 0, RNICPI_ACCESS_REMOTE_WRITE));
	expect_refusal(a->context, "need local write");
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_reg_kernel_mr(a->pd, a->buf, 8, 0, BIT(19)));
	CHECK_REFUSED(-EINVAL, rnicpi_reg_kernel_mr(a->pd, a->buf, 8, U64_MAX - 3, 0));
	CHECK_REFUSED(-EINVAL, rnicpi_reg_kernel_mr(a->pd, a->buf, SIZE_MAX, 0, 0));
	CHECK_REFUSED(-EFAULT, rnicpi_reg_kernel_mr(a->pd, (void *)PAGE_SIZE, 8, 0, 0));
	/* The page after a vmalloc area is its guard. */
	CHECK_REFUSED(-EFAULT,
		      rnicpi_reg_kernel_mr(a->pd, test_vmalloc(PAGE_SIZE), PAGE_SIZE + 1, 0, 0));
	/* A kernel thread has no user memory. */
	CHECK_REFUSED(-EFAULT, rnicpi_reg_user_mr(a->pd, (void __user *)PAGE_SIZE, 8, 0, 0));
	CHECK_EQ(regions, sim_usage(0).objects[RNICPI_OBJECT_MR]);
}

static void reregistration_governs_later_access(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct rnicpi_pd *other = OWNED(rnicpi_alloc_pd(b->context));
	struct rnicpi_mr *mr = OWNED(rnicpi_reg_kernel_mr(other, b->buf, 64, 0, ACCESS_DATA));
	u8 *memory = random_bytes(test_vmalloc(2 * PAGE_SIZE), 2 * PAGE_SIZE) + PAGE_SIZE - 10;
	struct rnicpi_key_attr attr;

	expect_unreadable(a, mr->rkey, 0, 64);
	CHECK_OK(rnicpi_rereg_mr(mr, RNICPI_REREG_PD, b->pd, 0, 0, 0, 0));
	CHECK_OK(destroy(other));
	expect_readable(a, mr->rkey, 0, b->buf, 64);

	CHECK_OK(rnicpi_rereg_mr(mr, RNICPI_REREG_RANGE, NULL, (uintptr_t)memory, 300, IOVA, 0));
	expect_readable(a, mr->rkey, IOVA, memory, 300);
	expect_unreadable(a, mr->rkey, 0, 1);

	CHECK_EQ(-EFAULT, rnicpi_rereg_mr(mr, RNICPI_REREG_RANGE | RNICPI_REREG_ACCESS, NULL,
					  PAGE_SIZE, 8, 0, 0));
	CHECK_EQ(-EINVAL, rnicpi_rereg_mr(mr, RNICPI_REREG_PD, a->pd, 0, 0, 0, 0));
	expect_readable(a, mr->rkey, IOVA, memory, 300);

	CHECK_OK(rnicpi_rereg_mr(mr, RNICPI_REREG_ACCESS, NULL, 0, 0, 0, RNICPI_ACCESS_MW_BIND));
	expect_unreadable(a, mr->rkey, IOVA, 1);
	rnicpi_query_mr(mr, &attr);
	CHECK(attr.valid && attr.key == mr->rkey && attr.iova == IOVA && attr.length == 300);
	CHECK_EQ(RNICPI_ACCESS_MW_BIND, attr.access);
}

static void a_deregistered_key_is_dead(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct request *request = new_request(a, RNICPI_WR_WRITE, 0, 8);
	u32 rkey = b->mr->rkey;

	request->sge[0] = (struct rnicpi_sge){ BUFFER_IOVA, 8, a->mr->lkey };
	CHECK_OK(destroy(a->mr));
	expect_failure(a, request, RNICPI_WC_LOC_PROT_ERR);
	CHECK_OK(destroy(b->mr));
	b->mr = NULL;
	expect_unreadable(a, rkey, BUFFER_IOVA, 8);
}

static void the_dma_key_is_no_rkey(void)
{
	static const enum rnicpi_wr_opcode opcodes[] = {
		RNICPI_WR_WRITE,     RNICPI_WR_READ,	     RNICPI_WR_COMPARE_SWAP,
		RNICPI_WR_FETCH_ADD, RNICPI_WR_ATOMIC_WRITE,
	};
	struct endpoint *a = open_pair(), *b = a->peer;
	u32 key = rnicpi_dma_lkey(b->pd);

	for (int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		test_note("opcode %u", opcodes[i]);
		expect_failure(a, new_rdma(a, opcodes[i], key, (uintptr_t)b->buf, 8),
			       RNICPI_WC_REM_ACCESS_ERR);
	}
}

static void the_dma_key_cannot_be_invalidated(void)
{
	struct endpoint *a = open_pair();

	expect_failure(a, new_invalidation(a, rnicpi_dma_lkey(a->pd)), RNICPI_WC_MW_BIND_ERR);
	expect_working(a);
}

const struct test_case region_cases[] = {
	CASE(a_region_covers_kmalloc_memory),
	CASE(a_region_covers_vmalloc_memory),
	CASE(a_zero_based_region_starts_at_0),
	CASE(bad_registrations_are_refused),
	CASE(reregistration_governs_later_access),
	CASE(a_deregistered_key_is_dead),
	CASE(the_dma_key_is_no_rkey),
	CASE(the_dma_key_cannot_be_invalidated),
	{}
};
