// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What Linux's kernel-doc promises its own consumers, tried on sim0 through the bridge. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "../lib/harness.h"

#define DEPTH 8

/* Its RC QP is connected to itself. */
struct loop {
	struct ib_client client;
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
};

static struct ib_device *sim0;

static int note_device(struct ib_device *device)
{
	if (!strcmp(dev_name(&device->dev), "sim0"))
		sim0 = device;
	return 0;
}

static void close_loop(void *data)
{
	struct loop *loop = data;

	if (loop->qp)
		ib_destroy_qp(loop->qp);
	if (loop->mr)
		ib_dereg_mr(loop->mr);
	if (loop->srq)
		ib_destroy_srq(loop->srq);
	if (loop->cq)
		ib_destroy_cq(loop->cq);
	if (loop->pd)
		ib_dealloc_pd(loop->pd);
	ib_unregister_client(&loop->client);
}

static void connect_to_itself(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |
				   IB_ACCESS_RELAXED_ORDERING,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 },
		.dest_qp_num = qp->qp_num,
		.path_mtu = IB_MTU_1024,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.port_num = 1,
	};
	struct ib_port_attr port;

	CHECK_OK(ib_query_port(qp->device, 1, &port));
	rdma_ah_set_dlid(&attr.ah_attr, port.lid);
	attr.qp_state = IB_QPS_INIT;
	CHECK_OK(ib_modify_qp(qp, &attr,
			      IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS));
	attr.qp_state = IB_QPS_RTR;
	CHECK_OK(ib_modify_qp(qp, &attr,
			      IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
			      IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER));
	attr.qp_state = IB_QPS_RTS;
	CHECK_OK(ib_modify_qp(qp, &attr,
			      IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			      IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC));
}

static struct loop *open_loop(void)
{
	struct loop *loop = test_kmalloc(sizeof(*loop));
	struct ib_qp_init_attr init = {
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH, .max_send_sge = 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};

	sim0 = NULL;
	loop->client = (struct ib_client){ .name = KBUILD_MODNAME, .add = note_device };
	CHECK_OK(ib_register_client(&loop->client));
	test_defer(close_loop, loop);
	loop->device = MADE(sim0);
	loop->pd = MADE(ib_alloc_pd(loop->device, 0));
	loop->cq = MADE(ib_create_cq(loop->device, NULL, NULL, NULL,
				     &(struct ib_cq_init_attr){ .cqe = DEPTH }));
	loop->mr = MADE(ib_alloc_mr(loop->pd, IB_MR_TYPE_MEM_REG, 4));
	init.send_cq = loop->cq;
	init.recv_cq = loop->cq;
	loop->qp = MADE(ib_create_qp(loop->pd, &init));
	connect_to_itself(loop->qp);
	return loop;
}

static enum ib_wc_status run(struct loop *loop, const struct ib_send_wr *wr)
{
	struct ib_wc wc;

	CHECK_OK(ib_post_send(loop->qp, wr, NULL));
	WAIT_FOR(ib_poll_cq(loop->cq, 1, &wc) == 1);
	return wc.status;
}

/* Registers what is mapped, and returns a copy of it that a READ has made. */
static u8 *register_and_read(struct loop *loop)
{
	struct ib_mr *mr = loop->mr;
	u8 *copy = test_kmalloc(mr->length);
	struct ib_sge sink = { (uintptr_t)copy, mr->length, loop->pd->local_dma_lkey };
	const struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_REMOTE_READ,
	};
	const struct ib_rdma_wr read = {
		.wr = { .opcode = IB_WR_RDMA_READ, .sg_list = &sink, .num_sge = 1 },
		.remote_addr = mr->iova,
		.rkey = mr->rkey,
	};

	CHECK_EQ(IB_WC_SUCCESS, run(loop, &reg.wr));
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &read.wr));
	return copy;
}

static u8 *random_pages(unsigned int count)
{
	u8 *pages = test_kmalloc(count * PAGE_SIZE);

	get_random_bytes(pages, count * PAGE_SIZE);
	return pages;
}

static void set_dma(struct loop *loop, struct scatterlist *sg, void *data, unsigned int length)
{
	sg_dma_address(sg) = ib_dma_map_single(loop->device, data, length, DMA_TO_DEVICE);
	sg_dma_len(sg) = length;
}

static void a_list_needs_only_its_dma_fields(void)
{
	u8 *first = random_pages(1), *second = random_pages(2), *copy;
	struct loop *loop = open_loop();
	unsigned int offset = 10;
	struct scatterlist sg[2];

	sg_init_table(sg, ARRAY_SIZE(sg));
	set_dma(loop, &sg[0], first + PAGE_SIZE - 100, 100);
	set_dma(loop, &sg[1], second, PAGE_SIZE + 7);
	CHECK_EQ(2, ib_map_mr_sg(loop->mr, sg, 2, &offset, PAGE_SIZE));
	CHECK_EQ(0, offset);
	CHECK_EQ(sg_dma_address(sg) + 10, loop->mr->iova);
	CHECK_EQ(90 + PAGE_SIZE + 7, loop->mr->length);
	copy = register_and_read(loop);
	CHECK(!memcmp(copy, first + PAGE_SIZE - 90, 90));
	CHECK(!memcmp(copy + 90, second, PAGE_SIZE + 7));
}

static void the_dma_fields_overrule_the_page(void)
{
	struct loop *loop = open_loop();
	u8 *pages = random_pages(2);
	struct scatterlist sg;

	sg_init_one(&sg, pages, 200);
	set_dma(loop, &sg, pages + PAGE_SIZE, 200);
	CHECK_EQ(1, ib_map_mr_sg(loop->mr, &sg, 1, NULL, PAGE_SIZE));
	CHECK(!memcmp(register_and_read(loop), pages + PAGE_SIZE, 200));
}

static void a_read_with_invalidate_takes_one_slot(void)
{
	const u32 rights = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ;
	struct loop *loop = open_loop();
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = loop->mr, .access = rights };
	struct ib_rdma_wr empty = { .wr.opcode = IB_WR_RDMA_READ }, read = empty;
	u8 *page = random_pages(1);
	struct ib_wc wcs[DEPTH];
	struct scatterlist sg;
	struct ib_sge sink;

	sg_init_table(&sg, 1);
	set_dma(loop, &sg, page, 200);
	CHECK_EQ(1, ib_map_mr_sg(loop->mr, &sg, 1, NULL, PAGE_SIZE));
	reg.key = loop->mr->rkey;
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &reg.wr));

	sink = (struct ib_sge){ loop->mr->iova, 100, loop->mr->lkey };
	read.wr = (struct ib_send_wr){
		.wr_id = 7, .opcode = IB_WR_RDMA_READ_WITH_INV, .sg_list = &sink, .num_sge = 1
	};
	read.remote_addr = loop->mr->iova + 100;
	read.rkey = loop->mr->rkey;
	for (int i = 0; i < DEPTH - 1; i++)
		CHECK_OK(ib_post_send(loop->qp, &empty.wr, NULL));
	CHECK_OK(ib_post_send(loop->qp, &read.wr, NULL));
	for (int i = 0; i < DEPTH; i++)
		WAIT_FOR(ib_poll_cq(loop->cq, 1, &wcs[i]) == 1);
	CHECK_EQ(7, wcs[DEPTH - 1].wr_id);
	CHECK_EQ(IB_WC_SUCCESS, wcs[DEPTH - 1].status);
	CHECK_EQ(IB_WC_RDMA_READ, wcs[DEPTH - 1].opcode);
	CHECK(!memcmp(page, page + 100, 100));
	/* Only an invalid key can be registered. */
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &reg.wr));
}

static void a_masked_atomic_works_if_it_masks_nothing(void)
{
	const u32 rights = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC;
	struct loop *loop = open_loop();
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = loop->mr, .access = rights };
	u64 *words = (u64 *)random_pages(1), first = words[0];
	struct ib_sge sink = { (uintptr_t)&words[1], sizeof(u64), loop->pd->local_dma_lkey };
	struct ib_atomic_wr atomic = { .wr = { .sg_list = &sink, .num_sge = 1 } };
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	set_dma(loop, &sg, (u8 *)words, sizeof(u64));
	CHECK_EQ(1, ib_map_mr_sg(loop->mr, &sg, 1, NULL, PAGE_SIZE));
	reg.key = loop->mr->rkey;
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &reg.wr));
	atomic.remote_addr = loop->mr->iova;
	atomic.rkey = loop->mr->rkey;

	atomic.wr.opcode = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD;
	atomic.compare_add = 5;
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &atomic.wr));
	CHECK(words[0] == first + 5 && words[1] == first);
	atomic.compare_add_mask = BIT(31);
	CHECK_EQ(-EINVAL, ib_post_send(loop->qp, &atomic.wr, NULL));

	atomic.wr.opcode = IB_WR_MASKED_ATOMIC_CMP_AND_SWP;
	atomic.compare_add = first + 5;
	atomic.swap = 42;
	atomic.compare_add_mask = U64_MAX;
	CHECK_EQ(-EINVAL, ib_post_send(loop->qp, &atomic.wr, NULL));
	atomic.swap_mask = U64_MAX;
	CHECK_EQ(IB_WC_SUCCESS, run(loop, &atomic.wr));
	CHECK(words[0] == 42 && words[1] == first + 5);
}

static void modifying_an_srq_gives_back_its_size(void)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ib_srq_attr attr = { .max_wr = 100 };
	struct loop *loop = open_loop();

	loop->srq = MADE(ib_create_srq(loop->pd, &init));
	CHECK_OK(ib_modify_srq(loop->srq, &attr, IB_SRQ_MAX_WR));
	CHECK_EQ(128, attr.max_wr);
}

static const struct test_case cases[] = {
	CASE(a_list_needs_only_its_dma_fields),
	CASE(the_dma_fields_overrule_the_page),
	CASE(a_read_with_invalidate_takes_one_slot),
	CASE(a_masked_atomic_works_if_it_masks_nothing),
	CASE(modifying_an_srq_gives_back_its_size),
	{}
};

const struct test_case *const test_lists[] = { cases, NULL };

MODULE_DESCRIPTION("Tests of rnicpi's bridge, by Linux's kernel verbs");
