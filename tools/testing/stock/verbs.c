// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a libibverbs program must see either way. See verbs_test.sh. */
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <kselftest_harness.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/stock/end.h"

#define NOBODY			65534
/* As Linux and the soft provider number them. */
#define KERNEL_WR_REG_MR	0x20
#define KERNEL_DMA_LKEY		0xff
#define KERNEL_ADDRESS		0xffffffff81000000

FIXTURE(pair)
{
	struct end near, far;
	struct ibv_sge piece;
	struct ibv_send_wr wr;
};

FIXTURE_SETUP(pair)
{
	end_open(&self->near, "sim0");
	end_open(&self->far, "sim1");
	self->piece = end_piece(&self->near, 8);
	self->wr = (struct ibv_send_wr){
		.opcode = IBV_WR_SEND,
		.sg_list = &self->piece,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)self->far.buffer, self->far.mr->rkey },
	};
}

FIXTURE_TEARDOWN(pair)
{
	end_close(&self->near);
	end_close(&self->far);
}

static void add_qps(FIXTURE_DATA(pair) * self, enum ibv_qp_type type)
{
	end_add_qp(&self->near, type, 0);
	end_add_qp(&self->far, type, 0);
	if (type != IBV_QPT_UD)
		ends_connect(&self->near, &self->far);
}

TEST_F(pair, inline_data_keeps_to_the_sge_limit)
{
	struct ibv_sge pieces[32] = {};
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_SEND,
		.sg_list = pieces,
		.send_flags = IBV_SEND_INLINE,
	};
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	add_qps(self, IBV_QPT_RC);
	ASSERT_EQ(0, ibv_query_qp(self->near.qp, &attr, IBV_QP_CAP, &init));
	wr.num_sge = attr.cap.max_send_sge + 1;
	/* Some releases of the rxe provider negate their own errors. */
	EXPECT_EQ(EINVAL, abs(ibv_post_send(self->near.qp, &wr, &bad)));
}

TEST_F(pair, inline_data_and_immediate)
{
	struct ibv_sge pieces[] = { { (uintptr_t)"no ", 3, 0 }, { (uintptr_t)"key", 4, 0 } };
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND_WITH_IMM,
		.sg_list = pieces,
		.num_sge = 2,
		.send_flags = IBV_SEND_INLINE,
		.imm_data = htobe32(77),
	};
	struct ibv_wc wc;

	add_qps(self, IBV_QPT_RC);
	end_post_recv(&self->far);
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, wr));
	wc = end_completion(&self->far);
	EXPECT_EQ(IBV_WC_RECV, wc.opcode);
	EXPECT_EQ(IBV_WC_WITH_IMM, wc.wc_flags & ~IBV_WC_GRH);
	EXPECT_EQ(77, be32toh(wc.imm_data));
	EXPECT_EQ(7, wc.byte_len);
	EXPECT_EQ(self->far.qp->qp_num, wc.qp_num);
	EXPECT_STREQ("no key", self->far.buffer);
}

TEST_F(pair, write_atomics_and_read)
{
	uint64_t *local = (uint64_t *)self->near.buffer;
	struct ibv_send_wr atomic = self->wr;

	add_qps(self, IBV_QPT_RC);
	*local = 5;
	self->wr.opcode = IBV_WR_RDMA_WRITE;
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));

	atomic.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	atomic.wr.atomic = (typeof(atomic.wr.atomic)){ self->wr.wr.rdma.remote_addr, 5, 30,
						       self->far.mr->rkey };
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, atomic));
	atomic.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, atomic));
	EXPECT_EQ(30, *local);

	self->wr.opcode = IBV_WR_RDMA_READ;
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	EXPECT_EQ(35, *local);
}

static void load_alternate(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(!ibv_query_qp(end->qp, &attr, IBV_QP_AV, &init));
	attr.alt_ah_attr = attr.ah_attr;
	attr.alt_ah_attr.sl = 3;
	attr.alt_port_num = 1;
	attr.alt_pkey_index = 0;
	attr.alt_timeout = 14;
	attr.path_mig_state = IBV_MIG_REARM;
	MUST(!ibv_modify_qp(end->qp, &attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE));
}

TEST_F(pair, the_peer_follows_a_migration)
{
	struct ibv_qp_init_attr init;
	struct ibv_device_attr device;
	struct ibv_qp_attr attr;

	ASSERT_EQ(0, ibv_query_device(self->near.context, &device));
	EXPECT_TRUE(device.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG);
	add_qps(self, IBV_QPT_RC);
	load_alternate(&self->near);
	load_alternate(&self->far);
	self->wr.opcode = IBV_WR_RDMA_WRITE;
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	ASSERT_EQ(0, ibv_query_qp(self->near.qp, &attr, IBV_QP_PATH_MIG_STATE, &init));
	ASSERT_EQ(IBV_MIG_ARMED, attr.path_mig_state);

	attr.path_mig_state = IBV_MIG_MIGRATED;
	ASSERT_EQ(0, ibv_modify_qp(self->near.qp, &attr, IBV_QP_PATH_MIG_STATE));
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	EXPECT_EQ(self->far.qp, end_event(&self->far, IBV_EVENT_PATH_MIG).element.qp);
	ASSERT_EQ(0, ibv_query_qp(self->far.qp, &attr, IBV_QP_AV, &init));
	EXPECT_EQ(3, attr.ah_attr.sl);
}

TEST_F(pair, a_bad_rkey_fails_both_ends)
{
	add_qps(self, IBV_QPT_RC);
	end_post_recv(&self->far);
	self->wr.opcode = IBV_WR_RDMA_WRITE;
	self->wr.wr.rdma.rkey ^= 1;
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, end_run(&self->near, self->wr));
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_run(&self->near, self->wr));
	EXPECT_EQ(self->far.qp, end_event(&self->far, IBV_EVENT_QP_ACCESS_ERR).element.qp);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_completion(&self->far).status);
}

TEST_F(pair, a_datagram_is_answered_from_its_completion)
{
	struct ibv_ah *out = ibv_create_ah(self->near.pd, &self->far.address), *back;
	struct ibv_wc wc;

	add_qps(self, IBV_QPT_UD);
	end_post_recv(&self->far);
	self->wr.wr.ud = (typeof(self->wr.wr.ud)){ out, self->far.qp->qp_num, QKEY };
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	wc = end_completion(&self->far);
	EXPECT_EQ(IBV_WC_GRH, wc.wc_flags);
	EXPECT_EQ(sizeof(struct ibv_grh) + 8, wc.byte_len);

	back = ibv_create_ah_from_wc(self->far.pd, &wc, (struct ibv_grh *)self->far.buffer, 1);
	ASSERT_NE(NULL, back);
	end_post_recv(&self->near);
	self->piece = end_piece(&self->far, 8);
	self->wr.wr.ud = (typeof(self->wr.wr.ud)){ back, wc.src_qp, QKEY };
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->far, self->wr));
	EXPECT_EQ(self->far.address.dlid, end_completion(&self->near).slid);
	EXPECT_EQ(0, ibv_destroy_ah(out) ?: ibv_destroy_ah(back));
}

TEST_F(pair, a_bad_pkey_is_counted)
{
	struct ibv_qp_attr limited = { .qp_state = IBV_QPS_SQD, .pkey_index = 1 };
	struct ibv_ah *ah = ibv_create_ah(self->near.pd, &self->far.address);
	struct ibv_port_attr before, after;

	add_qps(self, IBV_QPT_UD);
	for (int i = 0; i < 2; i++) {
		struct ibv_qp *qp = i ? self->far.qp : self->near.qp;

		MUST(!ibv_modify_qp(qp, &limited, IBV_QP_STATE));
		MUST(!ibv_modify_qp(qp, &limited, IBV_QP_STATE | IBV_QP_PKEY_INDEX));
		MUST(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS },
				    IBV_QP_STATE));
	}
	ASSERT_EQ(0, ibv_query_port(self->far.context, 1, &before));
	self->wr.wr.ud = (typeof(self->wr.wr.ud)){ ah, self->far.qp->qp_num, QKEY };
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	after = before;
	for (int ms = 0; ms < 10000 && after.bad_pkey_cntr == before.bad_pkey_cntr; ms++)
		MUST(!usleep(1000) && !ibv_query_port(self->far.context, 1, &after));
	EXPECT_EQ(before.bad_pkey_cntr + 1, after.bad_pkey_cntr);
	EXPECT_EQ(before.qkey_viol_cntr, after.qkey_viol_cntr);
	EXPECT_EQ(0, ibv_destroy_ah(ah));
}

static struct ibv_context_ops unwrapped;
static unsigned int wrapped_calls;

static int traced_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *wc)
{
	int count = unwrapped.poll_cq(cq, max, wc);

	wrapped_calls += count;
	return count;
}

static int traced_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	wrapped_calls++;
	return unwrapped.post_send(qp, wr, bad);
}

/* The ops that are not wrapped are taken away, as a mock might. */
TEST_F(pair, a_tracer_may_replace_the_ops)
{
	struct ibv_context *context = self->near.context;
	struct ibv_ah *ah;

	unwrapped = context->ops;
	context->ops = (struct ibv_context_ops){
		.poll_cq = traced_poll_cq,
		.post_send = traced_post_send,
	};
	add_qps(self, IBV_QPT_UD);
	ah = ibv_create_ah(self->near.pd, &self->far.address);
	ASSERT_NE(NULL, ah);
	end_post_recv(&self->far);
	self->wr.wr.ud = (typeof(self->wr.wr.ud)){ ah, self->far.qp->qp_num, QKEY };
	EXPECT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	EXPECT_EQ(IBV_WC_SUCCESS, end_completion(&self->far).status);
	EXPECT_EQ(2, wrapped_calls);
	EXPECT_EQ(0, ibv_destroy_ah(ah));
}

TEST_F(pair, an_srq_is_resized_and_raises_its_events)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq_attr attr = { .max_wr = 64, .srq_limit = 2 };
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	self->far.srq = ibv_create_srq(self->far.pd, &init);
	ASSERT_NE(NULL, self->far.srq);
	add_qps(self, IBV_QPT_RC);
	end_post_recv(&self->far);
	end_post_recv(&self->far);
	ASSERT_EQ(0, ibv_modify_srq(self->far.srq, &attr, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT));
	ASSERT_EQ(0, ibv_query_srq(self->far.srq, &init.attr));
	EXPECT_EQ(64, init.attr.max_wr);
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, self->wr));
	EXPECT_EQ(self->far.srq, end_event(&self->far, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq);
	ASSERT_EQ(0, ibv_modify_qp(self->far.qp, &error, IBV_QP_STATE));
	EXPECT_EQ(self->far.qp, end_event(&self->far, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp);
}

TEST_F(pair, port_events)
{
	ASSERT_EQ(0, system("rnicpi link set sim1 down && rnicpi link set sim1 up"));
	EXPECT_EQ(1, end_event(&self->far, IBV_EVENT_PORT_ERR).element.port_num);
	EXPECT_EQ(1, end_event(&self->far, IBV_EVENT_PORT_ACTIVE).element.port_num);
}

TEST(a_removal_is_an_event_and_then_errors)
{
	struct end end;

	end_open(&end, "sim1");
	ASSERT_EQ(0, system("rnicpi dev detach sim1 && rnicpi dev attach hca1 >/dev/null"));
	end_event(&end, IBV_EVENT_DEVICE_FATAL);
	EXPECT_EQ(NULL, ibv_alloc_pd(end.context));
	EXPECT_EQ(0, ibv_close_device(end.context));
}

TEST_F(pair, the_kernels_key_cannot_be_read_from)
{
	add_qps(self, IBV_QPT_RC);
	self->piece = (struct ibv_sge){ KERNEL_ADDRESS, 8, KERNEL_DMA_LKEY };
	self->wr.opcode = IBV_WR_RDMA_WRITE;
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, end_run(&self->near, self->wr));
}

TEST_F(pair, the_kernels_key_cannot_be_written_to)
{
	add_qps(self, IBV_QPT_RC);
	self->piece = (struct ibv_sge){ KERNEL_ADDRESS, 8, KERNEL_DMA_LKEY };
	self->wr.opcode = IBV_WR_RDMA_READ;
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, end_run(&self->near, self->wr));
}

TEST_F(pair, the_kernels_opcodes_are_refused)
{
	struct ibv_send_wr *bad;

	add_qps(self, IBV_QPT_RC);
	for (int opcode = IBV_WR_TSO; opcode <= KERNEL_WR_REG_MR + 1; opcode++) {
		self->wr.opcode = opcode;
		EXPECT_EQ(EINVAL, ibv_post_send(self->near.qp, &self->wr, &bad));
	}
}

TEST_F(pair, the_management_qps_are_refused)
{
	struct ibv_qp_init_attr init = {
		.send_cq = self->near.cq,
		.recv_cq = self->near.cq,
		.cap = { 1, 1, 1, 1, 0 },
	};

	for (; init.qp_type < IBV_QPT_RC; init.qp_type++)
		EXPECT_EQ(NULL, ibv_create_qp(self->near.pd, &init));
}

TEST(locked_memory_is_limited)
{
	const size_t limit = 1 << 20;
	void *memory = calloc(2, limit);
	struct ibv_mr *mr;
	struct end end;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	ASSERT_EQ(0, setuid(NOBODY));
	end_open(&end, "sim0");
	EXPECT_EQ(NULL, ibv_reg_mr(end.pd, memory, 2 * limit, IBV_ACCESS_LOCAL_WRITE));
	EXPECT_EQ(ENOMEM, errno);
	mr = ibv_reg_mr(end.pd, memory, limit / 2, IBV_ACCESS_LOCAL_WRITE);
	ASSERT_NE(NULL, mr);
	EXPECT_EQ(0, ibv_dereg_mr(mr));
	end_close(&end);
}

static struct ibv_qp *failed_qp(struct end *end)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	end_add_qp(end, IBV_QPT_RC, 0);
	MUST(!ibv_modify_qp(end->qp, &error, IBV_QP_STATE));
	return end->qp;
}

/* A full queue has room again once its receives have been flushed. */
static void flush_one(struct ibv_qp *qp, uint64_t id)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = id };
	int error;

	do {
		error = ibv_post_recv(qp, &wr, &bad);
	} while (abs(error) == ENOMEM);
	MUST(!error);
}

static bool is_preloaded(void)
{
	return dlsym(RTLD_DEFAULT, "rnicpi_open");
}

TEST_F(pair, an_overrun_cq_gives_what_it_holds)
{
	int held = self->near.cq->cqe;
	struct ibv_wc wc[held + 8];

	failed_qp(&self->near);
	for (int i = 0; i <= held; i++)
		flush_one(self->near.qp, i);
	end_event(&self->near, IBV_EVENT_CQ_ERR);
	EXPECT_EQ(held, ibv_poll_cq(self->near.cq, held + 8, wc));
	/* The rxe provider's poll has no way to fail. */
	EXPECT_EQ(is_preloaded() ? -EOVERFLOW : 0, ibv_poll_cq(self->near.cq, 1, wc));
}

struct survivor {
	struct end *end;
	uint32_t qpn;
	uint64_t count;
};

static void *poll_in_order(void *data)
{
	const struct survivor *survivor = data;

	for (uint64_t next = 0; next < survivor->count;) {
		struct ibv_wc wc = end_completion(survivor->end);

		MUST(wc.qp_num != survivor->qpn || wc.wr_id == next++);
	}
	return NULL;
}

/* The debug kernel would also report a completion's QP being read once it was freed. */
/* Its thousands of system calls are slow on the debug kernel. */
TEST_F_TIMEOUT(pair, qps_are_destroyed_and_the_cq_resized_under_a_poll, 200)
{
	struct survivor survivor = { .end = &self->near, .count = 3000 };
	struct ibv_qp *doomed[10];
	struct ibv_wc wc;
	pthread_t thread;

	ASSERT_EQ(0, ibv_resize_cq(self->near.cq, 8192));
	for (int i = 0; i < 10; i++)
		doomed[i] = failed_qp(&self->near);
	survivor.qpn = failed_qp(&self->near)->qp_num;
	for (uint64_t id = 0; id < survivor.count; id++) {
		flush_one(doomed[id % 10], id);
		flush_one(self->near.qp, id);
	}

	ASSERT_EQ(0, ibv_destroy_qp(doomed[0]));
	ASSERT_EQ(0, pthread_create(&thread, NULL, poll_in_order, &survivor));
	for (int i = 1; i < 10; i++) {
		MUST(!ibv_destroy_qp(doomed[i]));
		MUST(!ibv_resize_cq(self->near.cq, 8192 << i % 2));
	}
	pthread_join(thread, NULL);
	/* Only the preload can take a destroyed QP's completions out of a CQ. */
	while (ibv_poll_cq(self->near.cq, 1, &wc))
		ASSERT_TRUE(!is_preloaded() && wc.qp_num != survivor.qpn);
}

TEST_HARNESS_MAIN
