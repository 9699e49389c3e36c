// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Mapping scatterlists, fast registration, and invalidation. */
#include <linux/scatterlist.h>
#include <rnicpi/soft.h>

#include "cases.h"

#define IOVA		0x40000123ULL
#define PAGES		8
#define MAX_ENTRIES	4

/* A scatterlist over PAGES blocks, its region's pages, and what mapping it should give. */
struct mapping {
	const char *name;
	struct {
		unsigned int start;
		unsigned int length;
	} entries[MAX_ENTRIES];
	unsigned int nents, max_pages, offset;
	unsigned int mapped, offset_after, length;
};

static void check_mapping(struct endpoint *a, const struct mapping *mapping, u8 *memory,
			  unsigned int block)
{
	struct endpoint *b = a->peer;
	struct rnicpi_mr *mr = OWNED(rnicpi_alloc_mr(b->pd, mapping->max_pages));
	u8 *joined = test_kmalloc(PAGES * PAGE_SIZE), *end = joined;
	unsigned int offset = mapping->offset;
	struct scatterlist sg[MAX_ENTRIES];

	sg_init_table(sg, mapping->nents);
	for (int i = 0; i < mapping->nents; i++) {
		sg_set_buf(&sg[i], memory + mapping->entries[i].start, mapping->entries[i].length);
		memcpy(end, sg_virt(&sg[i]), sg[i].length);
		end += sg[i].length;
	}
	CHECK_EQ(mapping->mapped, rnicpi_map_mr_sg(mr, sg, mapping->nents, &offset, block));
	CHECK_EQ(mapping->offset_after, offset);
	CHECK_EQ(mapping->length, mr->attr.mem->length);

	expect_success(b, new_registration(b, mr, IOVA));
	expect_readable(a, mr->rkey, IOVA, joined + mapping->offset, mapping->length);
	expect_unreadable(a, mr->rkey, IOVA + mapping->length, 1);
}

static void check_mappings(const unsigned int B)
{
	u8 *memory = random_bytes(test_kmalloc(PAGES * PAGE_SIZE), PAGES * PAGE_SIZE);
	const struct mapping mappings[] = {
		{ "part of a page", { { 10, 20 } }, 1, 1, 0, 1, 0, 20 },
		{ "one entry over three pages", { { B - 1, B + 2 } }, 1, 3, 0, 1, 0, B + 2 },
		{ "pages out of order", { { 6 * B - 50, 50 }, { B, B }, { 3 * B, 70 } },
		  3, 3, 0, 3, 0, B + 120 },
		{ "pieces that touch", { { 10, 20 }, { 30, B }, { B + 30, 5 } },
		  3, 2, 0, 3, 0, B + 25 },
		{ "an offset", { { 0, B }, { 2 * B, 100 } }, 2, 2, 1000, 2, 0, B - 900 },
		{ "an offset past a page", { { 0, 2 * B } }, 1, 1, B + 1, 1, 0, B - 1 },
		{ "an offset of a whole entry", { { 0, 100 }, { B + 7, 9 } }, 2, 1, 100, 2, 0, 9 },
		{ "a gap after an entry", { { 0, B - 1 }, { B, 10 } }, 2, 4, 0, 1, 0, B - 1 },
		{ "a gap before an entry", { { 0, B }, { 2 * B + 1, 10 } }, 2, 4, 0, 1, 0, B },
		{ "the same offset in another page", { { 0, 100 }, { B + 100, 10 } },
		  2, 4, 0, 1, 0, 100 },
		{ "full between entries", { { 0, B }, { 2 * B, B } }, 2, 1, 0, 1, 0, B },
		{ "full inside an entry", { { B - 9, 9 }, { 2 * B, 3 * B } },
		  2, 2, 0, 1, B, B + 9 },
		{ "full inside the first entry", { { 0, 3 * B } }, 1, 1, 100, 0, B, B - 100 },
	};
	struct endpoint *a = open_pair();

	for (int i = 0; i < ARRAY_SIZE(mappings); i++) {
		test_note("%s", mappings[i].name);
		check_mapping(a, &mappings[i], memory, B);
	}
}

static void scatterlists_map_up_to_a_gap_or_the_limit(void)
{
	check_mappings(PAGE_SIZE);
}

/* As NVMe's blocks are, beside pages of 16 KiB. */
static void blocks_may_be_smaller_than_pages(void)
{
	check_mappings(SZ_2K);
}

static int map_one(struct rnicpi_mr *mr, void *memory, u32 length, unsigned int *offset)
{
	struct scatterlist sg;

	sg_init_one(&sg, memory, length);
	return rnicpi_map_mr_sg(mr, &sg, 1, offset, PAGE_SIZE);
}

/* Returns a valid region over the first 100 bytes of @ep's buffer. */
static struct rnicpi_mr *registered_region(struct endpoint *ep)
{
	struct rnicpi_mr *mr = OWNED(rnicpi_alloc_mr(ep->pd, 2));

	CHECK_EQ(1, map_one(mr, ep->buf, 100, NULL));
	CHECK_EQ(RNICPI_WC_REG_MR, expect_success(ep, new_registration(ep, mr, IOVA)).opcode);
	return mr;
}

static void bad_mappings_are_refused(void)
{
	struct endpoint *a = open_pair();
	struct rnicpi_mr *mr = OWNED(rnicpi_alloc_mr(a->pd, 1));
	unsigned int offset = 101;
	struct scatterlist sg;

	CHECK_REFUSED(-EINVAL, rnicpi_alloc_mr(a->pd, 0));
	CHECK_REFUSED(-EINVAL, rnicpi_alloc_mr(a->pd, sim_device(0)->attr.max_fast_reg_pages + 1));
	CHECK_EQ(-EINVAL, map_one(a->mr, a->buf, 100, NULL));
	CHECK_EQ(-EINVAL, map_one(mr, a->buf, 100, &offset));
	CHECK_EQ(-EINVAL, rnicpi_map_mr_sg(mr, NULL, 0, NULL, PAGE_SIZE));
	sg_init_one(&sg, a->buf, 100);
	CHECK_EQ(-EINVAL, rnicpi_map_mr_sg(mr, &sg, 1, NULL, 256));
	CHECK_EQ(-EINVAL, rnicpi_map_mr_sg(mr, &sg, 1, NULL, 3 * SZ_1K));
	CHECK_EQ(-EINVAL, rnicpi_map_user_mr(mr, (void __user *)PAGE_SIZE, 8, 0));
	expect_failure(a, new_registration(a, mr, IOVA), RNICPI_WC_MW_BIND_ERR);
}

static void mapping_again_leaves_a_valid_key_alone(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct rnicpi_mr *mr = registered_region(b);
	struct request *invalidation = new_invalidation(b, mr->rkey);
	struct request *registration = new_registration(b, mr, IOVA);
	u32 old_key = mr->rkey;

	CHECK_EQ(1, map_one(mr, b->buf + SZ_4K + 9, 200, NULL));
	expect_readable(a, old_key, IOVA, b->buf, 100);

	/* As Linux's storage protocols do it: both in one list. */
	invalidation->wr.next = &registration->wr;
	CHECK_EQ(RNICPI_WC_LOCAL_INV, expect_success(b, invalidation).opcode);
	expect_wc(b->send_cq, b->qp, registration->wr.wr_id, RNICPI_WC_SUCCESS);
	CHECK_EQ(rnicpi_next_key(old_key), mr->rkey);
	expect_readable(a, mr->rkey, IOVA, b->buf + SZ_4K + 9, 200);
	expect_unreadable(a, old_key, IOVA, 1);
}

static void a_registration_serves_the_next_request_in_its_list(void)
{
	struct endpoint *a = open_pair();
	struct rnicpi_mr *mr = OWNED(rnicpi_alloc_mr(a->pd, 1));
	struct request *registration = new_registration(a, mr, IOVA);
	struct request *write = new_request(a, RNICPI_WR_WRITE, 0, 100);

	CHECK_EQ(1, map_one(mr, a->buf + 300, 100, NULL));
	write->sge[0] = (struct rnicpi_sge){ IOVA, 100, registration->wr.reg.key };
	registration->wr.flags = 0;
	registration->wr.next = &write->wr;
	post(a, registration);
	expect_wc(a->send_cq, a->qp, write->wr.wr_id, RNICPI_WC_SUCCESS);
	expect_bytes(a->peer, 0, a->buf + 300, 100);
}

static void a_valid_key_cannot_be_registered(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct rnicpi_mr *mr = registered_region(b);
	u32 key = mr->rkey;

	expect_failure(b, new_registration(b, mr, 0), RNICPI_WC_MW_BIND_ERR);
	expect_readable(a, key, IOVA, b->buf, 100);
}

static void a_send_invalidates_the_receivers_key(void)
{
	struct endpoint *a = open_pair(), *b = a->peer;
	struct request *send = new_request(a, RNICPI_WR_SEND_INV, 0, 10);
	u64 id = post_receive(b, new_receive(b, 500, 10));
	struct rnicpi_mr *mr = registered_region(b);
	struct rnicpi_key_attr attr;
	struct rnicpi_wc wc;

	rnicpi_query_mr(mr, &attr);
	CHECK(attr.valid && attr.key == mr->rkey && attr.iova == IOVA && attr.length == 100);
	send->wr.invalidate_rkey = mr->rkey;
	expect_success(a, send);
	wc = expect_received(b, id);
	CHECK_EQ(RNICPI_WC_WITH_INV, wc.flags);
	CHECK_EQ(mr->rkey, wc.invalidated_rkey);
	expect_bytes(b, 500, a->buf, 10);
	rnicpi_query_mr(mr, &attr);
	CHECK(!attr.valid);
	expect_unreadable(a, mr->rkey, IOVA, 1);
}

/* Returns a READ of the peer's first 100 bytes into @mr. */
static struct request *new_invalidating_read(struct endpoint *ep, struct rnicpi_mr *mr)
{
	struct request *read = new_request(ep, RNICPI_WR_READ, 0, 100);

	read->sge[0] = (struct rnicpi_sge){ IOVA, 100, mr->lkey };
	read->wr.invalidate_sink = true;
	return read;
}

static bool is_valid(struct rnicpi_mr *mr)
{
	struct rnicpi_key_attr attr;

	rnicpi_query_mr(mr, &attr);
	return attr.valid;
}

static void a_read_that_invalidates_its_sink_is_one_request(void)
{
	struct endpoint *a = open_pair();
	struct rnicpi_mr *mr = registered_region(a);
	struct request *filler = new_request(a, RNICPI_WR_WRITE, 0, 0);
	struct request *read = new_invalidating_read(a, mr);

	filler->wr.flags = 0;
	for (int i = 0; i < QUEUE_DEPTH - 1; i++)
		post(a, filler);
	CHECK_EQ(RNICPI_WC_READ, expect_success(a, read).opcode);
	expect_bytes(a, 0, a->peer->buf, 100);
	CHECK(!is_valid(mr));
	expect_empty(a->send_cq);

	/* Its failures have its own ID: the sink is invalid by now, and this one is plain. */
	expect_failure(a, read, RNICPI_WC_LOC_PROT_ERR);
	read->sge[0] = (struct rnicpi_sge){ BUFFER_IOVA, 100, a->mr->lkey };
	expect_failure(a, read, RNICPI_WC_MW_BIND_ERR);
	read->wr.num_sge = 0;
	CHECK_EQ(-EINVAL, rnicpi_post_send(a->qp, &read->wr, NULL));
}

static void end_copy(void *key)
{
	atomic_dec(&((struct rnicpi_soft_key *)key)->copies[true].count);
}

static void such_a_read_waits_for_other_copies_into_its_sink(void)
{
	struct endpoint *a = open_pair();
	struct rnicpi_mr *mr = registered_region(a);
	struct rnicpi_soft_key *key = &container_of(mr, struct rnicpi_soft_mr, base)->key;
	struct request *read = new_invalidating_read(a, mr);
	struct request *write = new_request(a, RNICPI_WR_WRITE, 200, 10);

	atomic_inc(&key->copies[true].count);
	test_defer(end_copy, key);
	read->wr.next = &write->wr;
	post(a, read);
	WAIT_FOR(!is_valid(mr));
	expect_empty(a->send_cq);

	test_cancel(key);
	end_copy(key);
	expect_wc(a->send_cq, a->qp, read->wr.wr_id, RNICPI_WC_SUCCESS);
	expect_wc(a->send_cq, a->qp, write->wr.wr_id, RNICPI_WC_SUCCESS);
	expect_bytes(a->peer, 200, a->buf + 200, 10);
}

const struct test_case fast_reg_cases[] = {
	CASE(scatterlists_map_up_to_a_gap_or_the_limit),
	CASE(blocks_may_be_smaller_than_pages),
	CASE(bad_mappings_are_refused),
	CASE(mapping_again_leaves_a_valid_key_alone),
	CASE(a_registration_serves_the_next_request_in_its_list),
	CASE(a_valid_key_cannot_be_registered),
	CASE(a_send_invalidates_the_receivers_key),
	CASE(a_read_that_invalidates_its_sink_is_one_request),
	CASE(such_a_read_waits_for_other_copies_into_its_sink),
	{}
};
