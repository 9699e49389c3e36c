// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What only the preload gives, and what it refuses. See verbs_test.sh. */
#include <dlfcn.h>
#include <errno.h>
#include <kselftest_harness.h>
#include <malloc.h>
#include <sys/timex.h>

#include "lib/stock/end.h"

#define OPERATIONS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_BIND_MW | \
		    IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_ATOMIC_WRITE)

FIXTURE(pair)
{
	struct end near, far;
	struct ibv_qp_ex *qp;
	uint64_t target;
};

FIXTURE_SETUP(pair)
{
	end_open(&self->near, "sim0");
	end_open(&self->far, "sim1");
	end_add_qp(&self->near, IBV_QPT_RC, OPERATIONS);
	end_add_qp(&self->far, IBV_QPT_RC, 0);
	ends_connect(&self->near, &self->far);
	self->qp = ibv_qp_to_qp_ex(self->near.qp);
	ASSERT_NE(NULL, self->qp);
	self->qp->wr_flags = IBV_SEND_SIGNALED;
	self->target = (uintptr_t)self->far.buffer;
}

FIXTURE_TEARDOWN(pair)
{
	end_close(&self->near);
	end_close(&self->far);
}

static void add_write(FIXTURE_DATA(pair) * self, uint32_t rkey, size_t offset, const char *text)
{
	char copy[128];

	strcpy(copy, text);
	ibv_wr_rdma_write(self->qp, rkey, self->target + offset);
	ibv_wr_set_inline_data(self->qp, copy, strlen(copy));
	explicit_bzero(copy, sizeof(copy));
}

static enum ibv_wc_status write_text(FIXTURE_DATA(pair) * self, uint32_t rkey, const char *text)
{
	ibv_wr_start(self->qp);
	add_write(self, rkey, 0, text);
	MUST(!ibv_wr_complete(self->qp));
	return end_completion(&self->near).status;
}

TEST_F(pair, a_batch_is_posted_in_order)
{
	ibv_wr_start(self->qp);
	self->qp->wr_id = 1;
	ibv_wr_atomic_write(self->qp, self->far.mr->rkey, self->target, "8 bytes.");
	self->qp->wr_id = 2;
	add_write(self, self->far.mr->rkey, 7, ", and more");
	ASSERT_EQ(0, ibv_wr_complete(self->qp));
	EXPECT_EQ(IBV_WC_ATOMIC_WRITE, end_completion(&self->near).opcode);
	EXPECT_EQ(2, end_completion(&self->near).wr_id);
	EXPECT_STREQ("8 bytes, and more", self->far.buffer);
}

TEST_F(pair, an_aborted_or_refused_batch_posts_nothing)
{
	char too_long[100] = {};

	ibv_wr_start(self->qp);
	add_write(self, self->far.mr->rkey, 0, "aborted");
	ibv_wr_abort(self->qp);

	ibv_wr_start(self->qp);
	add_write(self, self->far.mr->rkey, 0, "refused");
	ibv_wr_send(self->qp);
	ibv_wr_set_inline_data(self->qp, too_long, sizeof(too_long));
	EXPECT_EQ(EINVAL, ibv_wr_complete(self->qp));

	ibv_wr_start(self->qp);
	for (int i = 0; i < 100; i++)
		add_write(self, self->far.mr->rkey, 0, "too many");
	EXPECT_EQ(ENOMEM, ibv_wr_complete(self->qp));

	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, self->far.mr->rkey, "ok"));
	EXPECT_STREQ("ok", self->far.buffer);
}

TEST_F(pair, inline_data_may_have_more_pieces_than_a_list)
{
	struct ibv_data_buf pieces[] = { { "a", 1 }, { "b", 1 }, { "c", 1 }, { "de", 2 } };

	ibv_wr_start(self->qp);
	ibv_wr_rdma_write(self->qp, self->far.mr->rkey, self->target);
	ibv_wr_set_inline_data_list(self->qp, 4, pieces);
	ASSERT_EQ(0, ibv_wr_complete(self->qp));
	EXPECT_EQ(IBV_WC_SUCCESS, end_completion(&self->near).status);
	EXPECT_STREQ("abcde", self->far.buffer);
}

TEST_F(pair, the_next_builder_of_newer_headers_is_refused)
{
	void (**flush)(struct ibv_qp_ex *qp) = (void *)(&self->qp->wr_atomic_write + 1);

	ibv_wr_start(self->qp);
	(*flush)(self->qp);
	EXPECT_EQ(EINVAL, ibv_wr_complete(self->qp));
}

TEST(a_write_on_a_failed_datagram_qp_is_flushed)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp_ex *qp;
	struct end end;

	end_open(&end, "sim0");
	end_add_qp(&end, IBV_QPT_UD, IBV_QP_EX_WITH_SEND);
	qp = ibv_qp_to_qp_ex(end.qp);
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &error, IBV_QP_STATE));
	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, 1, 8);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_completion(&end).status);
	end_close(&end);
}

TEST(a_write_that_is_posted_to_a_datagram_qp_is_refused_or_flushed)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE, .wr.rdma.remote_addr = 8 }, *bad;
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct end end;

	end_open(&end, "sim0");
	end_add_qp(&end, IBV_QPT_UD, 0);
	EXPECT_EQ(EINVAL, ibv_post_send(end.qp, &wr, &bad));
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &error, IBV_QP_STATE));
	ASSERT_EQ(0, ibv_post_send(end.qp, &wr, &bad));
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_completion(&end).status);
	end_close(&end);
}

/* As libmlx5 makes for VFIO. */
TEST(a_list_from_elsewhere_is_freed_whole)
{
	void *list = calloc(1000, sizeof(void *));
	size_t before;

	ibv_free_device_list(calloc(1, sizeof(void *)));
	before = mallinfo2().uordblks;
	ibv_free_device_list(list);
	EXPECT_GE(before - mallinfo2().uordblks, 1000 * sizeof(void *));
}

TEST_F(pair, a_type_1_window_has_bounds)
{
	struct ibv_mw *mw = ibv_alloc_mw(self->far.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { self->far.mr, self->target, 4, IBV_ACCESS_REMOTE_WRITE },
	};

	ASSERT_NE(NULL, mw);
	ASSERT_EQ(0, ibv_bind_mw(self->far.qp, mw, &bind));
	EXPECT_EQ(IBV_WC_BIND_MW, end_completion(&self->far).opcode);
	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, mw->rkey, "four"));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_text(self, mw->rkey, "fifth"));
	EXPECT_STREQ("four", self->far.buffer);
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
}

TEST_F(pair, a_bind_needs_no_other_op_and_ignores_optional_flags)
{
	struct ibv_mw *mw = ibv_alloc_mw(self->far.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { self->far.mr, self->target, 4,
			       IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING },
	};

	ASSERT_NE(NULL, mw);
	self->far.context->ops.post_send = NULL;
	ASSERT_EQ(0, ibv_bind_mw(self->far.qp, mw, &bind));
	EXPECT_EQ(IBV_WC_SUCCESS, end_completion(&self->far).status);
	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, mw->rkey, "four"));
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
}

TEST_F(pair, a_type_2_window_is_invalidated_by_a_send)
{
	struct ibv_mw *mw = ibv_alloc_mw(self->far.pd, IBV_MW_TYPE_2);
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_send_wr bind = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw = { mw, rkey, { self->far.mr, self->target, 8, IBV_ACCESS_REMOTE_WRITE } },
	};
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = rkey };
	struct ibv_wc wc;

	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->far, bind));
	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, rkey, "open"));

	end_post_recv(&self->far);
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, send));
	wc = end_completion(&self->far);
	EXPECT_TRUE(wc.wc_flags & IBV_WC_WITH_INV);
	EXPECT_EQ(rkey, wc.invalidated_rkey);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_text(self, rkey, "shut"));
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
}

static uint64_t device_clock(struct ibv_context *context)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	MUST(!ibv_query_rt_values_ex(context, &values));
	return values.raw_clock.tv_nsec;
}

TEST(an_extended_cq_has_timestamps)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 4,
		.wc_flags = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq;
	uint64_t before;
	struct end end;

	end_open(&end, "sim0");
	cq = ibv_create_cq_ex(end.context, &init);
	ASSERT_NE(NULL, cq);
	ASSERT_EQ(0, ibv_destroy_cq(end.cq));
	end.cq = ibv_cq_ex_to_cq(cq);
	end_add_qp(&end, IBV_QPT_RC, 0);
	end_post_recv(&end);
	EXPECT_EQ(ENOENT, ibv_start_poll(cq, &attr));

	before = device_clock(end.context);
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				   IBV_QP_STATE));
	while (ibv_start_poll(cq, &attr))
		;
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, cq->status);
	EXPECT_EQ(end.qp->qp_num, ibv_wc_read_qp_num(cq));
	EXPECT_LE(before, ibv_wc_read_completion_ts(cq));
	EXPECT_LE(ibv_wc_read_completion_ts(cq), device_clock(end.context));
	EXPECT_EQ(ENOENT, ibv_next_poll(cq));
	ibv_end_poll(cq);
	end_close(&end);
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	MUST(!clock_gettime(CLOCK_REALTIME, &now));
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void step_wall_clock(int seconds)
{
	struct timex step = { .modes = ADJ_SETOFFSET, .time.tv_sec = seconds };

	MUST(adjtimex(&step) >= 0);
}

/* Of a receive on a failed QP. @offset is from the device's clock. */
static uint64_t next_wall_stamp(struct end *end, struct ibv_cq_ex *cq, uint64_t *offset)
{
	uint64_t stamp;

	end_post_recv(end);
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		;
	stamp = ibv_wc_read_completion_wallclock_ns(cq);
	*offset = stamp - ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

TEST(wall_clock_timestamps_never_go_back)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 4,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	uint64_t first, offset, stamp, before;
	struct ibv_cq_ex *cq;
	struct end end;

	end_open(&end, "sim0");
	cq = ibv_create_cq_ex(end.context, &init);
	ASSERT_NE(NULL, cq);
	ASSERT_EQ(0, ibv_destroy_cq(end.cq));
	end.cq = ibv_cq_ex_to_cq(cq);
	end_add_qp(&end, IBV_QPT_RC, 0);
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				   IBV_QP_STATE));
	next_wall_stamp(&end, cq, &first);
	for (int i = 0; i < 100; i++) {
		before = wall_clock();
		stamp = next_wall_stamp(&end, cq, &offset);
		ASSERT_EQ(first, offset);
		ASSERT_TRUE(before <= stamp && stamp <= wall_clock());
	}

	step_wall_clock(1);
	stamp = next_wall_stamp(&end, cq, &offset);
	step_wall_clock(-1);
	EXPECT_EQ(first + 1000000000, offset);
	EXPECT_LT(stamp, next_wall_stamp(&end, cq, &offset));
	end_close(&end);
}

TEST_F(pair, rxe_works_in_the_same_process)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	struct ibv_sge piece;
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .sg_list = &piece, .num_sge = 1 };
	struct end a, b;

	end_open(&a, "rxe0");
	end_open(&b, "rxe0");
	end_add_qp(&a, IBV_QPT_RC, 0);
	end_add_qp(&b, IBV_QPT_RC, 0);
	ends_connect(&a, &b);
	end_post_recv(&b);
	strcpy(a.buffer, "by rxe");
	piece = end_piece(&a, 7);
	EXPECT_EQ(IBV_WC_SUCCESS, end_run(&a, wr));
	EXPECT_EQ(7, end_completion(&b).byte_len);
	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, self->far.mr->rkey, b.buffer));
	EXPECT_STREQ("by rxe", self->far.buffer);

	init.send_cq = a.cq;
	init.recv_cq = a.cq;
	EXPECT_EQ(NULL, ibv_create_qp(self->near.pd, &init));
	wr = (struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW, .bind_mw.bind_info.mr = a.mr };
	EXPECT_EQ(EINVAL, ibv_post_send(self->near.qp, &wr, &bad));
	end_close(&a);
	end_close(&b);
}

#define EXPECT_NO_OBJECT(call)                  \
	do {                                    \
		errno = 0;                      \
		EXPECT_EQ(NULL, (void *)(call));\
		EXPECT_EQ(EOPNOTSUPP, errno);   \
	} while (0)

TEST_F(pair, unsupported_exported_calls)
{
	struct ibv_context *context = self->near.context;
	struct ibv_pd *pd = self->near.pd;
	uint8_t mac[ETHERNET_LL_SIZE];
	struct ibv_ece ece = {};
	uint16_t vlan;

	EXPECT_NO_OBJECT(ibv_reg_dmabuf_mr(pd, 0, 1, 0, 0, 0));
	EXPECT_NO_OBJECT(ibv_import_device(context->cmd_fd));
	EXPECT_NO_OBJECT(ibv_import_pd(context, pd->handle));
	EXPECT_NO_OBJECT(ibv_import_mr(pd, self->near.mr->handle));
	EXPECT_NO_OBJECT(ibv_import_dm(context, 0));
	EXPECT_NO_OBJECT(ibv_qp_to_qp_ex(self->far.qp));
	EXPECT_EQ(EOPNOTSUPP, ibv_query_ece(self->near.qp, &ece));
	EXPECT_EQ(EOPNOTSUPP, ibv_set_ece(self->near.qp, &ece));
	EXPECT_EQ(-EOPNOTSUPP,
		  ibv_resolve_eth_l2_from_gid(context, &self->far.address, mac, &vlan));
}

/* By name, as the oldest headers lack them. */
static void *call_newer(const char *name, void *object)
{
	void *(*function)(void *object, long b, long c, long d, long e);

	function = dlsym(RTLD_DEFAULT, name);
	MUST(function);
	return function(object, 0, 0, 0, 0);
}

TEST_F(pair, a_newer_buffer_is_registered_within_its_bounds)
{
	struct ibv_mr *(*reg)(void *pd, void *buffer, void *addr, size_t length, int access);
	char *(*alloc)(void *pd, size_t size, void **buffer);
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	struct ibv_mr *mr;
	void *buffer;
	char *start;

	alloc = dlsym(RTLD_DEFAULT, "ibv_alloc_buf");
	reg = dlsym(RTLD_DEFAULT, "ibv_reg_buf_mr");
	start = alloc(self->far.pd, 100, &buffer);
	ASSERT_NE(NULL, start);
	EXPECT_EQ(NULL, reg(self->far.pd, buffer, start + 1, 100, access));
	EXPECT_EQ(NULL, reg(self->far.pd, buffer, start - 1, 1, access));
	EXPECT_EQ(NULL, reg(self->near.pd, buffer, start, 1, access));
	EXPECT_EQ(EINVAL, errno);
	mr = reg(self->far.pd, buffer, start + 1, 99, access);
	ASSERT_NE(NULL, mr);

	self->target = (uintptr_t)start + 1;
	EXPECT_EQ(IBV_WC_SUCCESS, write_text(self, mr->rkey, "new"));
	EXPECT_STREQ("new", start + 1);
	EXPECT_EQ(-1, (int)(long)call_newer("ibv_export_buf_dmabuf_fd", buffer));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
	call_newer("ibv_free_buf", buffer);
}

TEST_F(pair, unsupported_newer_calls)
{
	struct ibv_context *context = self->near.context;

	EXPECT_NO_OBJECT(call_newer("ibv_alloc_dmah", context));
	EXPECT_NO_OBJECT(call_newer("ibv_create_comp_cntr", context));
	EXPECT_EQ(EOPNOTSUPP, (int)(long)call_newer("_ibv_query_comp_cntr_caps", context));
	EXPECT_EQ(EOPNOTSUPP, (int)(long)call_newer("ibv_query_port_speed", context));
	EXPECT_EQ(EOPNOTSUPP, (int)(long)call_newer("ibv_qp_attach_comp_cntr", self->near.qp));
}

TEST_F(pair, unsupported_inline_calls)
{
	struct ibv_context *context = self->near.context;
	struct ibv_sge piece = end_piece(&self->near, 1);
	struct ibv_pd *pd = self->near.pd;

	EXPECT_NO_OBJECT(ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){}));
	EXPECT_NO_OBJECT(ibv_open_qp(context, &(struct ibv_qp_open_attr){}));
	EXPECT_NO_OBJECT(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){}));
	EXPECT_NO_OBJECT(ibv_alloc_td(context, &(struct ibv_td_init_attr){}));
	EXPECT_NO_OBJECT(ibv_alloc_parent_domain(context, &(struct ibv_parent_domain_init_attr){}));
	EXPECT_NO_OBJECT(ibv_alloc_null_mr(pd));
	EXPECT_NO_OBJECT(ibv_create_wq(context, &(struct ibv_wq_init_attr){}));
	EXPECT_NO_OBJECT(ibv_create_rwq_ind_table(context,
						  &(struct ibv_rwq_ind_table_init_attr){}));
	EXPECT_NO_OBJECT(ibv_create_counters(context, &(struct ibv_counters_init_attr){}));
	EXPECT_NO_OBJECT(ibv_create_flow(self->near.qp, &(struct ibv_flow_attr){}));
	EXPECT_NO_OBJECT(ibv_create_flow_action_esp(context, &(struct ibv_flow_action_esp_attr){}));
	EXPECT_NO_OBJECT(ibv_reg_mr(pd, self->near.buffer, 1, IBV_ACCESS_ON_DEMAND));
	EXPECT_EQ(EOPNOTSUPP, ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &piece, 1));
	EXPECT_EQ(EOPNOTSUPP, ibv_modify_cq(self->near.cq, &(struct ibv_modify_cq_attr){}));
	EXPECT_EQ(EOPNOTSUPP,
		  ibv_modify_qp_rate_limit(self->near.qp, &(struct ibv_qp_rate_limit_attr){}));
}

TEST_HARNESS_MAIN
