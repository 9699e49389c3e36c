// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define DEPTH 8

PAIR_FIXTURE(srq, .srq_wr = DEPTH, .size = 4 * PAGE);

static struct rnicpi_srq_attr srq_attr(struct rnicpi_srq *srq)
{
	struct rnicpi_srq_attr attr;

	CHECK_OK(rnicpi_query_srq(srq, &attr));
	return attr;
}

/* A second connection to b's SRQ. Its receiver has a PD and a CQ of its own. */
static void open_second(struct pair *second, struct endpoint *a, struct endpoint *b, uint32_t type)
{
	struct endpoint *receiver = &second->b;
	struct rnicpi_qp_init init = { .srq = b->srq, .type = type };

	endpoint_open(&second->a, &(struct endpoint_opts){ .share = a, .type = type });
	endpoint_open(receiver, &(struct endpoint_opts){ .share = b, .type = type });
	CHECK_OK(rnicpi_destroy_qp(receiver->qp));
	init.send_cq = receiver->send_cq;
	init.recv_cq = receiver->recv_cq;
	receiver->pd = MADE(rnicpi_alloc_pd(b->context));
	receiver->qp = MADE(rnicpi_create_qp(receiver->pd, &init));
	receiver->self.qpn = receiver->qp->qpn;
	connect_endpoints(&second->a, receiver);
}

static void close_second(struct pair *second)
{
	endpoint_close(&second->a);
	endpoint_close(&second->b);
}

static void post_receives(struct endpoint *ep, uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		post_recv(ep, .id = id, .offset = id % 64 * 100, .length = 100);
}

static void consume(struct endpoint *from, struct endpoint *to, uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++) {
		post(from, RNICPI_WR_SEND, .length = 8);
		expect_send(from, 0, RNICPI_WC_SUCCESS);
		expect_recv(to, id, RNICPI_WC_SUCCESS);
	}
}

TEST_PAIR(srq, qps_of_any_type_and_pd_take_receives_in_order_and_are_named)
{
	for (uint32_t type = RNICPI_QP_RC; type <= RNICPI_QP_UD; type++) {
		size_t header = type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;
		struct pair second;

		open_second(&second, a, b, type);
		post_receives(b, 0, 3);
		consume(a, b, 0, 1);
		consume(&second.a, &second.b, 1, 2);
		consume(a, b, 2, 3);
		expect_pattern(b->buf + 100 + header, 8, second.a.self.seed, 0);
		close_second(&second);
	}
}

TEST_PAIR(srq, an_lkey_of_the_qps_pd_and_not_the_srqs_is_refused)
{
	struct rnicpi_mr *mr;
	struct pair second;

	open_second(&second, a, b, RNICPI_QP_RC);
	mr = MADE(rnicpi_reg_mr(second.b.pd, b->buf, b->size, ACCESS_ALL));
	post_recv(b, .id = 0, .length = 8, .lkey = mr->lkey);
	post_receives(b, 1, 2);
	post(&second.a, RNICPI_WR_SEND, .length = 8);
	expect_send(&second.a, 0, RNICPI_WC_REM_OP_ERR);
	expect_recv(&second.b, 0, RNICPI_WC_LOC_PROT_ERR);
	expect_event(b->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, second.b.qp);
	expect_untouched(b);
	consume(a, b, 1, 2);
	close_second(&second);
}

TEST_PAIR(srq, a_full_queue_refuses_and_an_empty_one_makes_the_sender_wait)
{
	post_receives(b, 0, DEPTH);
	CHECK_ERR(ENOMEM, try_post_recv(b, .id = DEPTH));
	consume(a, b, 0, DEPTH);
	post(a, RNICPI_WR_SEND);
	WAIT_FOR(counted(b, "rnr_naks_sent"));
	post_recv(b, .id = 99);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 99, RNICPI_WC_SUCCESS);
}

TEST_PAIR(srq, falling_below_the_limit_raises_one_event_and_disarms)
{
	for (int round = 0; round < 2; round++) {
		post_receives(b, 0, 5);
		CHECK_OK(rnicpi_arm_srq(b->srq, 3));
		consume(a, b, 0, 2);
		expect_no_event(b->context);
		CHECK_EQ(3, srq_attr(b->srq).limit);
		consume(a, b, 2, 3);
		expect_event(b->context, RNICPI_EVENT_SRQ_LIMIT_REACHED, b->srq);
		CHECK_EQ(0, srq_attr(b->srq).limit);
		consume(a, b, 3, 5);
		expect_no_event(b->context);
	}
}

TEST_PAIR(srq, a_limit_is_at_most_the_capacity_and_zero_disarms)
{
	CHECK_OK(rnicpi_arm_srq(b->srq, DEPTH));
	CHECK_ERR(EINVAL, rnicpi_arm_srq(b->srq, DEPTH + 1));
	CHECK_EQ(DEPTH, srq_attr(b->srq).limit);
	CHECK_OK(rnicpi_arm_srq(b->srq, 0));
	expect_working(a, b);
	expect_no_event(b->context);
}

TEST_PAIR(srq, resizing_keeps_the_receives_their_order_and_the_limit)
{
	post_receives(b, 0, 5);
	consume(a, b, 0, 5);
	post_receives(b, 5, 13);
	CHECK_OK(rnicpi_arm_srq(b->srq, 2));
	CHECK_OK(rnicpi_resize_srq(b->srq, 30));
	CHECK_EQ(32, srq_attr(b->srq).max_wr);
	post_receives(b, 13, 37);
	CHECK_ERR(ENOMEM, try_post_recv(b, .id = 37));
	consume(a, b, 5, 33);
	CHECK_OK(rnicpi_resize_srq(b->srq, 4));
	CHECK_ERR(ENOMEM, try_post_recv(b, .id = 37));
	consume(a, b, 33, 37);
	expect_pattern(b->buf + 3600, 8, a->self.seed, 0);
	expect_event(b->context, RNICPI_EVENT_SRQ_LIMIT_REACHED, b->srq);
}

TEST_PAIR(srq, after_a_failed_resize_the_old_queue_works)
{
	CHECK_OK(rnicpi_arm_srq(b->srq, 5));
	CHECK_ERR(EINVAL, rnicpi_resize_srq(b->srq, 4));
	CHECK_OK(rnicpi_arm_srq(b->srq, 0));
	post_receives(b, 0, 5);
	CHECK_ERR(EINVAL, rnicpi_resize_srq(b->srq, 4));
	CHECK_ERR(EINVAL, rnicpi_resize_srq(b->srq, 0));
	CHECK_ERR(EINVAL, rnicpi_resize_srq(b->srq, b->context->attr.max_wr + 1));
	CHECK_EQ(DEPTH, srq_attr(b->srq).max_wr);
	post_receives(b, 5, DEPTH);
	consume(a, b, 0, DEPTH);
}

struct resizer {
	uint64_t resizes;
	uint64_t stop;
	struct rnicpi_srq *srq;
};

static void *keep_resizing(void *argument)
{
	struct resizer *resizer = argument;

	while (!word_at(&resizer->stop)) {
		CHECK_OK(rnicpi_resize_srq(resizer->srq, DEPTH << resizer->resizes % 5));
		set_word(&resizer->resizes, resizer->resizes + 1);
		sleep_ms(1);
	}
	return NULL;
}

TEST_PAIR(srq, resizing_under_traffic_loses_and_repeats_no_receive)
{
	struct resizer resizer = { .srq = b->srq };
	pthread_t thread = start_thread(keep_resizing, &resizer);

	for (uint64_t id = 0; word_at(&resizer.resizes) < 40; id += DEPTH) {
		post_receives(b, id, id + DEPTH);
		consume(a, b, id, id + DEPTH);
	}
	set_word(&resizer.stop, 1);
	join_thread(thread);
	CHECK_EQ(0, qp_info(b->qp).recvs_posted);
}

TEST_PAIR(srq, a_qp_in_err_reports_its_last_receive_once_and_flushes_no_others)
{
	struct pair second;

	open_second(&second, a, b, RNICPI_QP_RC);
	for (int round = 0; round < 2; round++) {
		connect_endpoints(a, b);
		post_receives(b, 0, 2);
		move_to(b, RNICPI_QPS_ERR);
		expect_event(b->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, b->qp);
		move_to(b, RNICPI_QPS_ERR);
		post(b, RNICPI_WR_SEND);
		expect_send(b, 0, RNICPI_WC_WR_FLUSH_ERR);
		consume(&second.a, &second.b, 0, 2);
		expect_no_wc(b->recv_cq);
		expect_no_event(b->context);
	}
	close_second(&second);
}

TEST_PAIR(srq, a_half_filled_receive_is_flushed_before_the_last_wqe_event)
{
	struct rnicpi_wc wc;

	a->attr.timeout = 0;
	connect_endpoints(a, b);
	post_recv(b, .id = 1, .length = b->size);
	post_recv(b, .id = 2, .length = b->size);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 2);
	post(a, RNICPI_WR_SEND, .length = 2 * a->attr.path_mtu);
	WAIT_FOR(!memcmp(a->buf, b->buf, a->attr.path_mtu));

	move_to(b, RNICPI_QPS_ERR);
	expect_event(b->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, b->qp);
	CHECK(poll_one(b->recv_cq, &wc));
	CHECK_EQ(1, wc.wr_id);
	CHECK_EQ(RNICPI_WC_WR_FLUSH_ERR, wc.status);
	expect_no_wc(b->recv_cq);
}

TEST_PAIR(srq, resetting_a_qp_leaves_the_receives)
{
	post_receives(b, 0, 2);
	connect_endpoints(a, b);
	consume(a, b, 0, 2);
}

TEST_PAIR(srq, a_queue_in_use_stays_and_works)
{
	CHECK_ERR(EBUSY, rnicpi_destroy_srq(b->srq));
	expect_working(a, b);
	post_receives(b, 0, 2);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	CHECK_OK(rnicpi_dereg_mr(b->mr));
	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(b->pd));
	CHECK_OK(rnicpi_destroy_srq(b->srq));
	CHECK_OK(rnicpi_dealloc_pd(b->pd));
	expect_no_wc(b->recv_cq);
}

TEST_PAIR(srq, a_corrupt_index_fails_the_queue_and_the_qp_that_finds_it)
{
	struct rnicpi_async_event event;
	uint32_t seen = 0;

	b->srq->queue.ring->tail = RNICPI_RING_START + DEPTH + 1;
	CHECK_ERR(EINVAL, rnicpi_resize_srq(b->srq, 4 * DEPTH));
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_REM_OP_ERR);
	for (int i = 0; i < 3; i++) {
		CHECK(readable_within(b->context->fd, PATIENCE_NS));
		CHECK_OK(rnicpi_get_async_event(b->context, &event));
		rnicpi_ack_async_event(&event);
		CHECK(event.type == RNICPI_EVENT_SRQ_ERR ? event.srq == b->srq : event.qp == b->qp);
		seen |= 1 << event.type;
	}
	CHECK_EQ(1 << RNICPI_EVENT_SRQ_ERR | 1 << RNICPI_EVENT_QP_FATAL |
		 1 << RNICPI_EVENT_QP_LAST_WQE_REACHED, seen);
	CHECK(srq_attr(b->srq).failed);
	CHECK_ERR(EIO, try_post_recv(b, .id = 0));
	expect_untouched(b);
}

TEST_PAIR(srq, a_corrupt_entry_fails_one_qp_and_not_the_queue)
{
	struct rnicpi_recv_wqe *first = rnicpi_fast_entry(&b->srq->queue, RNICPI_RING_START);

	post_receives(b, 0, 2);
	first->num_sge = b->srq->max_sge + 1;
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_REM_OP_ERR);
	expect_recv(b, 0, RNICPI_WC_LOC_QP_OP_ERR);
	connect_endpoints(a, b);
	consume(a, b, 1, 2);
}

TEST_HARNESS_MAIN
