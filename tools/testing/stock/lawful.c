// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Less common uses of libibverbs that work on rxe, and must work either way. See verbs_test.sh. */
#include <dlfcn.h>
#include <errno.h>
#include <kselftest_harness.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "lib/stock/end.h"

#define DEEP		3000
#define OPERATIONS	(IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_BIND_MW | \
			 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_ATOMIC_WRITE)

FIXTURE(pair)
{
	struct end near, far;
	uint64_t target;
};

FIXTURE_SETUP(pair)
{
	end_open(&self->near, "sim0");
	end_open(&self->far, "sim1");
	self->target = (uintptr_t)self->far.buffer;
}

FIXTURE_TEARDOWN(pair)
{
	end_close(&self->near);
	end_close(&self->far);
}

static void connect_pair(FIXTURE_DATA(pair) * self)
{
	end_add_qp(&self->near, IBV_QPT_RC, OPERATIONS);
	end_add_qp(&self->far, IBV_QPT_RC, OPERATIONS);
	ends_connect(&self->near, &self->far);
}

static void move_to(struct end *end, enum ibv_qp_state state)
{
	MUST(!ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

static enum ibv_wc_status write_through(FIXTURE_DATA(pair) * self, uint32_t rkey)
{
	struct ibv_sge piece = end_piece(&self->near, 8);

	return end_run(&self->near, (struct ibv_send_wr){
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &piece,
		.num_sge = 1,
		.wr.rdma = { self->target, rkey },
	});
}

TEST_F_TIMEOUT(pair, thousands_of_receives_are_posted_and_polled_at_once, 200)
{
	static struct ibv_recv_wr list[DEEP], *bad;
	static struct ibv_wc wc[DEEP + 1];

	self->near.cap.max_recv_wr = DEEP;
	ASSERT_EQ(0, ibv_resize_cq(self->near.cq, DEEP));
	connect_pair(self);
	for (int i = 0; i < DEEP; i++)
		list[i] = (struct ibv_recv_wr){ i, i + 1 < DEEP ? &list[i + 1] : NULL, NULL, 0 };
	ASSERT_EQ(0, ibv_post_recv(self->near.qp, list, &bad));
	move_to(&self->near, IBV_QPS_ERR);
	for (int done = 0, count; done < DEEP; done += count) {
		count = ibv_poll_cq(self->near.cq, DEEP + 1 - done, wc + done);
		ASSERT_LE(0, count);
	}
	for (uint64_t i = 0; i < DEEP; i++)
		ASSERT_EQ(i, wc[i].wr_id);
}

TEST_F(pair, a_list_of_sends_may_be_read_only)
{
	const size_t size = 128 * sizeof(struct ibv_send_wr);
	struct ibv_send_wr *bad, *list = mmap(NULL, size, PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	self->near.cap.max_send_wr = 128;
	connect_pair(self);
	for (int i = 0; i < 127; i++)
		list[i] = (struct ibv_send_wr){ .next = &list[i + 1], .opcode = IBV_WR_RDMA_WRITE };
	list[127] = (struct ibv_send_wr){ .wr_id = 127, .send_flags = IBV_SEND_SIGNALED };
	ASSERT_EQ(0, mprotect(list, size, PROT_READ));
	ASSERT_EQ(0, ibv_post_send(self->near.qp, list, &bad));
	EXPECT_EQ(127, end_completion(&self->near).wr_id);
}

TEST_F(pair, the_extended_calls_write_and_poll)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 4, .wc_flags = IBV_WC_EX_WITH_QP_NUM };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self->near.context, &init);
	struct ibv_qp_ex *qp;

	ASSERT_NE(NULL, cq);
	ASSERT_EQ(0, ibv_destroy_cq(self->near.cq));
	self->near.cq = ibv_cq_ex_to_cq(cq);
	connect_pair(self);
	qp = ibv_qp_to_qp_ex(self->near.qp);
	ibv_wr_start(qp);
	qp->wr_flags = 0;
	ibv_wr_atomic_write(qp, self->far.mr->rkey, self->target, "8 bytes.");
	qp->wr_id = 2;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, self->far.mr->rkey, self->target + 7);
	ibv_wr_set_inline_data(qp, ", and more", 10);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}) == ENOENT)
		;
	EXPECT_EQ(IBV_WC_SUCCESS, cq->status);
	EXPECT_EQ(2, cq->wr_id);
	EXPECT_EQ(self->near.qp->qp_num, ibv_wc_read_qp_num(cq));
	ibv_end_poll(cq);
	EXPECT_STREQ("8 bytes, and more", self->far.buffer);
}

TEST_F(pair, a_window_grants_until_it_is_invalidated)
{
	struct ibv_mw *mw = ibv_alloc_mw(self->far.pd, IBV_MW_TYPE_2);
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };
	uint32_t rkey;

	ASSERT_NE(NULL, mw);
	connect_pair(self);
	rkey = ibv_inc_rkey(mw->rkey);
	wr.bind_mw = (typeof(wr.bind_mw)){
		mw, rkey, { self->far.mr, self->target, 8, IBV_ACCESS_REMOTE_WRITE }
	};
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->far, wr));
	EXPECT_EQ(EBUSY, ibv_dereg_mr(self->far.mr));
	strcpy(self->near.buffer, "granted");
	EXPECT_EQ(IBV_WC_SUCCESS, write_through(self, rkey));
	EXPECT_STREQ("granted", self->far.buffer);

	wr = (struct ibv_send_wr){ .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey };
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->far, wr));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write_through(self, rkey));
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
}

TEST_F(pair, each_queue_holds_what_it_reports_and_no_more)
{
	struct ibv_send_wr *bad_send, send = { .opcode = IBV_WR_RDMA_WRITE };
	struct ibv_recv_wr *bad_recv, recv = {};

	connect_pair(self);
	for (int i = 0; i < END_DEPTH; i++) {
		ASSERT_EQ(0, ibv_post_send(self->near.qp, &send, &bad_send));
		ASSERT_EQ(0, ibv_post_recv(self->near.qp, &recv, &bad_recv));
	}
	EXPECT_EQ(ENOMEM, abs(ibv_post_send(self->near.qp, &send, &bad_send)));
	EXPECT_EQ(ENOMEM, abs(ibv_post_recv(self->near.qp, &recv, &bad_recv)));
}

TEST_F(pair, a_reset_empties_both_queues)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE };

	connect_pair(self);
	for (int i = 0; i < END_DEPTH; i++) {
		ASSERT_EQ(0, ibv_post_send(self->near.qp, &wr, &bad));
		end_post_recv(&self->near);
	}
	move_to(&self->near, IBV_QPS_RESET);
	ASSERT_EQ(0, ibv_modify_qp(self->near.qp, &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
						       IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	move_to(&self->near, IBV_QPS_ERR);
	wr.wr_id = 7;
	ASSERT_EQ(0, ibv_post_send(self->near.qp, &wr, &bad));
	EXPECT_EQ(7, end_completion(&self->near).wr_id);
	end_post_recv(&self->near);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_completion(&self->near).status);
	EXPECT_EQ(0, ibv_poll_cq(self->near.cq, 1, &(struct ibv_wc){}));
}

TEST_F(pair, a_receive_is_flushed_long_after_its_qp_failed)
{
	connect_pair(self);
	move_to(&self->near, IBV_QPS_ERR);
	sleep(1);
	end_post_recv(&self->near);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, end_completion(&self->near).status);
}

TEST_F(pair, a_refused_send_is_never_sent_and_keeps_no_slot)
{
	struct ibv_send_wr *bad, wr = { .wr_id = 1, .send_flags = IBV_SEND_SIGNALED };

	end_add_qp(&self->near, IBV_QPT_RC, 0);
	end_add_qp(&self->far, IBV_QPT_RC, 0);
	for (int i = 0; i < 3 * END_DEPTH; i++)
		ASSERT_EQ(EINVAL, ibv_post_send(self->near.qp, &wr, &bad));
	ends_connect(&self->near, &self->far);
	wr.wr_id = 2;
	ASSERT_EQ(0, ibv_post_send(self->near.qp, &wr, &bad));
	EXPECT_EQ(2, end_completion(&self->near).wr_id);
}

TEST_F(pair, every_event_is_an_edge)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(self->near.context);
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	ASSERT_EQ(0, ibv_destroy_cq(self->near.cq));
	self->near.cq = ibv_create_cq(self->near.context, 4, NULL, channel, 0);
	connect_pair(self);
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, channel->fd, &event));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, ibv_req_notify_cq(self->near.cq, 0));
		ASSERT_EQ(IBV_WC_SUCCESS, write_through(self, self->far.mr->rkey));
		EXPECT_EQ(1, epoll_wait(epoll, &event, 1, 10000));
	}
}

/* Each must be the function that this program is linked to, whoever provides that. */
TEST(a_function_is_the_same_when_it_is_looked_up)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);

	EXPECT_EQ((void *)ibv_alloc_pd, dlsym(library, "ibv_alloc_pd"));
	EXPECT_EQ((void *)ibv_alloc_pd, dlvsym(library, "ibv_alloc_pd", "IBVERBS_1.1"));
	EXPECT_EQ((void *)ibv_alloc_pd, dlvsym(RTLD_DEFAULT, "ibv_alloc_pd", "IBVERBS_1.1"));
	EXPECT_EQ((void *)ibv_alloc_pd, dlsym(RTLD_NEXT, "ibv_alloc_pd"));
	EXPECT_EQ((void *)_ibv_query_gid_ex, dlsym(library, "_ibv_query_gid_ex"));
	EXPECT_EQ((void *)ibv_wc_status_str, dlsym(library, "ibv_wc_status_str"));
	EXPECT_EQ(NULL, dlerror());
	EXPECT_NE((void *)ibv_alloc_pd, dlvsym(library, "ibv_alloc_pd", "IBVERBS_1.0"));
	EXPECT_EQ(NULL, dlsym(library, "ibv_absent"));
	EXPECT_NE(NULL, dlerror());
}

TEST_HARNESS_MAIN
