// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fatal errors that rnicpi dev fail injects. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include "lib/subnet/subnet.h"
#include "lib/test.h"

PAIR_FIXTURE(fatal, .size = PAGE);
PAIR_FIXTURE(shared, .size = PAGE, .srq_wr = 4);

TEST_PAIR(fatal, a_qp_flushes_and_can_be_used_again)
{
	post_recv(a, .id = 1, .length = 8);
	rnicpi("dev fail sim0 qp %u", a->qp->qpn);
	expect_event(a->context, RNICPI_EVENT_QP_FATAL, a->qp);
	expect_recv(a, 1, RNICPI_WC_WR_FLUSH_ERR);
	expect_why(a->qp, "injected");
	rnicpi_refuses("dev fail sim0 qp %u", a->qp->qpn);
	rnicpi_refuses("dev fail sim0 srq %u", a->qp->qpn);
	rnicpi_refuses("dev fail sim0 qp 1");
	expect_no_event(a->context);
	connect_endpoints(a, b);
	expect_working(a, b);
}

TEST_PAIR(fatal, a_cq_keeps_what_it_has_and_takes_no_more)
{
	struct rnicpi_wc wc;

	post_recv(b, .id = 1, .length = 8);
	post_recv(b, .id = 2, .length = 8);
	post(a, RNICPI_WR_SEND);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	rnicpi("dev fail sim1 recv-cq %u", b->qp->qpn);
	expect_event(b->context, RNICPI_EVENT_CQ_ERR, b->recv_cq);
	expect_event(b->context, RNICPI_EVENT_QP_FATAL, b->qp);
	expect_why(b->qp, "its CQ had a fatal error");
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	CHECK_EQ(-EOVERFLOW, rnicpi_poll_cq(b->recv_cq, 1, &wc));
	expect_no_wc(b->send_cq);

	rnicpi("dev fail sim0 send-cq %u", a->qp->qpn);
	expect_event(a->context, RNICPI_EVENT_CQ_ERR, a->send_cq);
}

TEST_PAIR(shared, an_srq_takes_its_qps_with_it)
{
	rnicpi("dev fail sim1 srq %u", b->qp->qpn);
	expect_event(b->context, RNICPI_EVENT_SRQ_ERR, b->srq);
	expect_event(b->context, RNICPI_EVENT_QP_FATAL, b->qp);
	expect_event(b->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, b->qp);
	expect_why(b->qp, "its SRQ has failed");
	expect_no_event(a->context);
}

TEST_PAIR(fatal, a_device_goes_and_comes_back_under_its_name)
{
	struct endpoint again;

	rnicpi("dev fail sim1");
	expect_event(b->context, RNICPI_EVENT_DEVICE_FATAL, NULL);
	endpoint_open(&again, &(struct endpoint_opts){ .device = "sim1" });
	CHECK_EQ(b->self.lid, again.self.lid);
	connect_endpoints(a, &again);
	expect_working(a, &again);
	endpoint_close(&again);
}

TEST_HARNESS_MAIN
