// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The calls that work with interrupts off and a lock held, and what makes posted
 * work go on. The debug kernel reports any call that might sleep or deadlock here.
 */
#include <linux/scatterlist.h>

#include "cases.h"

static DEFINE_SPINLOCK(lock);

/* Returns what the call does. Interrupts must still be off after it. */
#define LOCKED(call)                                 \
	({                                           \
		typeof(call) result;                 \
		bool still_off;                      \
						     \
		spin_lock_irq(&lock);                \
		result = (call);                     \
		still_off = irqs_disabled();         \
		spin_unlock_irq(&lock);              \
		CHECK(still_off);                    \
		result;                              \
	})

static void check_locked_send(struct endpoint *a)
{
	struct endpoint *b = a->peer;
	struct request *send = new_request(a, RNICPI_WR_SEND, 0, 100);
	struct receive *receive = new_receive(b, 0, SZ_1K);
	struct rnicpi_wc wc;

	CHECK(!LOCKED(rnicpi_arm_cq(b->recv_cq, RNICPI_ARM_ALL)));
	if (b->srq)
		CHECK_OK(LOCKED(rnicpi_post_srq_recv(b->srq, &receive->wr, NULL)));
	else
		CHECK_OK(LOCKED(rnicpi_post_recv(b->qp, &receive->wr, NULL)));
	CHECK_OK(LOCKED(rnicpi_post_send(a->qp, &send->wr, NULL)));

	WAIT_FOR(atomic_read(&b->completion_calls));
	CHECK_EQ(1, LOCKED(rnicpi_poll_cq(b->recv_cq, 1, &wc)));
	CHECK(wc.wr_id == receive->wr.wr_id && wc.status == RNICPI_WC_SUCCESS);
	WAIT_FOR(LOCKED(rnicpi_poll_cq(a->send_cq, 1, &wc)));
	CHECK(wc.wr_id == send->wr.wr_id && wc.status == RNICPI_WC_SUCCESS);
	expect_bytes(b, a->ah ? RNICPI_GRH_SIZE : 0, a->buf, 100);
}

static void post_poll_and_arm_work_with_interrupts_off(void)
{
	check_locked_send(open_pair());
	check_locked_send(open_pair(.srq = true));
	check_locked_send(open_pair(.type = RNICPI_QP_UC));
}

static int destroy_ah(struct rnicpi_ah *ah)
{
	rnicpi_destroy_ah(ah);
	return 0;
}

static void address_handles_work_with_interrupts_off(void)
{
	struct endpoint *a = open_pair(.type = RNICPI_QP_UD);
	u32 handles = sim_usage(0).objects[RNICPI_OBJECT_AH];
	struct rnicpi_ah_attr attr = a->peer->address;

	a->ah = OWNED(LOCKED(rnicpi_create_ah(a->pd, &attr, GFP_ATOMIC)));
	check_locked_send(a);
	test_cancel(a->ah);
	LOCKED(destroy_ah(a->ah));

	/* A global route makes it read the GID table. */
	attr.flags = RNICPI_AH_GRH;
	CHECK_OK(destroy(MADE(LOCKED(rnicpi_create_ah(a->pd, &attr, GFP_ATOMIC)))));
	attr.sgid_index = 1;
	CHECK_REFUSED(-EINVAL, LOCKED(rnicpi_create_ah(a->pd, &attr, GFP_ATOMIC)));
	expect_refusal(a->context, "GID table");
	CHECK_EQ(handles, sim_usage(0).objects[RNICPI_OBJECT_AH]);
}

static int post_for_reason(struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr, char *reason)
{
	int err = rnicpi_post_send(qp, wr, NULL);

	rnicpi_last_refusal(qp->object.context, reason);
	return err;
}

static void lookups_and_mapping_work_with_interrupts_off(void)
{
	struct endpoint *a = open_endpoint();
	struct rnicpi_mr *mr = OWNED(rnicpi_alloc_mr(a->pd, 1));
	struct request *send = new_request(a, RNICPI_WR_SEND, 0, 0);
	char reason[RNICPI_REASON_SIZE];
	struct scatterlist sg;
	struct rnicpi_gid gid;
	u16 pkey;

	CHECK_OK(LOCKED(rnicpi_query_gid(a->context, 1, 0, &gid)));
	CHECK(!memcmp(&gid, &a->address.dgid, sizeof(gid)));
	CHECK_OK(LOCKED(rnicpi_query_pkey(a->context, 1, 0, &pkey)));
	CHECK_EQ(0xffff, pkey);
	sg_init_one(&sg, a->buf, 100);
	CHECK_EQ(1, LOCKED(rnicpi_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE)));
	CHECK_EQ(-EINVAL, LOCKED(post_for_reason(a->qp, &send->wr, reason)));
	CHECK(strstr(reason, "RESET"));
}

struct interrupt_work {
	struct endpoint *ep;
	struct request *send;
	struct receive *receive;
	bool in_hardirq;
	int err;
};

/* From here on, lockdep holds every lock on these paths to the rules of interrupts. */
static void work_in_interrupt(void *data)
{
	struct interrupt_work *work = data;
	struct endpoint *ep = work->ep;
	struct rnicpi_ah *ah = rnicpi_create_ah(ep->pd, &ep->address, GFP_ATOMIC);
	struct rnicpi_wc wc;

	work->in_hardirq = in_hardirq();
	work->send->wr.ud.ah = ah;
	rnicpi_arm_cq(ep->recv_cq, RNICPI_ARM_ALL);
	work->err = PTR_ERR_OR_ZERO(ah) ?: rnicpi_poll_cq(ep->send_cq, 1, &wc) ?:
		    rnicpi_post_recv(ep->qp, &work->receive->wr, NULL) ?:
		    rnicpi_post_send(ep->qp, &work->send->wr, NULL);
	if (!IS_ERR(ah))
		rnicpi_destroy_ah(ah);
}

static void an_interrupt_handler_may_use_the_data_path(void)
{
	struct endpoint *a = open_endpoint(.type = RNICPI_QP_UD);
	struct interrupt_work work = { .ep = a };

	connect_endpoints(a, a);
	work.send = new_request(a, RNICPI_WR_SEND, SZ_4K, 100);
	work.receive = new_receive(a, 0, SZ_1K);
	test_interrupt_other_cpu(work_in_interrupt, &work);
	CHECK(work.in_hardirq);
	CHECK_OK(work.err);
	WAIT_FOR(atomic_read(&a->completion_calls));
	expect_received(a, work.receive->wr.wr_id);
	expect_bytes(a, RNICPI_GRH_SIZE, a->buf + SZ_4K, 100);
}

static void a_post_alone_makes_progress(void)
{
	/* More than an engine moves in one run. */
	const size_t size = 5 * SZ_1M;
	struct endpoint *a = open_pair(), *b = a->peer;
	u8 *source = memset(test_vmalloc(size), 0x5a, size), *target = test_vmalloc(size);
	struct rnicpi_mr *from = OWNED(rnicpi_reg_kernel_mr(a->pd, source, size, 0, 0));
	struct rnicpi_mr *to = OWNED(rnicpi_reg_kernel_mr(b->pd, target, size, 0, ACCESS_DATA));
	struct request *write = new_rdma(a, RNICPI_WR_WRITE, to->rkey, 0, size);

	write->sge[0] = (struct rnicpi_sge){ 0, size, from->lkey };
	post(a, write);
	/* No verb is called until the data is there. */
	WAIT_FOR(READ_ONCE(target[size - 1]));
	expect_wc(a->send_cq, a->qp, write->wr.wr_id, RNICPI_WC_SUCCESS);
	CHECK(!memchr_inv(target, 0x5a, size));
}

static void a_kick_does_the_work_at_once(void)
{
	struct endpoint *a = open_pair(.qp_flags = RNICPI_QP_PROMPT);
	struct request *write = new_request(a, RNICPI_WR_WRITE, 0, BUFFER_SIZE);
	struct rnicpi_wc wc;
	int err, polled;

	/* The post wakes this CPU's worker, which cannot run meanwhile. */
	preempt_disable();
	err = rnicpi_post_send(a->qp, &write->wr, NULL);
	rnicpi_kick(a->qp);
	polled = rnicpi_poll_cq(a->send_cq, 1, &wc);
	preempt_enable();

	CHECK_OK(err);
	CHECK_EQ(1, polled);
	CHECK_EQ(RNICPI_WC_SUCCESS, wc.status);
	expect_bytes(a->peer, 0, a->buf, BUFFER_SIZE);
}

const struct test_case any_context_cases[] = {
	CASE(post_poll_and_arm_work_with_interrupts_off),
	CASE(address_handles_work_with_interrupts_off),
	CASE(lookups_and_mapping_work_with_interrupts_off),
	CASE(an_interrupt_handler_may_use_the_data_path),
	CASE(a_post_alone_makes_progress),
	CASE(a_kick_does_the_work_at_once),
	{}
};
