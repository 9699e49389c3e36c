// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "endpoint.h"
#include "expect.h"
#include "lib/buffer.h"
#include "lib/check.h"

static const struct rnicpi_qp_attr default_attr = {
	.av.port = 1,
	.port = 1,
	.qkey = TEST_QKEY,
	.rq_psn = 0x123456,
	.sq_psn = 0x123456,
	.access = ACCESS_REMOTE,
	.path_mtu = 1024,
	/* About a second, so that a starved guest resends nothing unasked. */
	.timeout = 18,
	.retry_cnt = 7,
	.rnr_retry = RNR_FOR_EVER,
	.min_rnr_timer = 12,
	.max_rd_atomic = 16,
	.max_dest_rd_atomic = 16,
};

static void create_queues(struct endpoint *ep, const struct endpoint_opts *opts)
{
	struct rnicpi_cq_init cq = { .entries = opts->cq_entries ?: 256, .flags = opts->cq_flags };
	struct rnicpi_qp_init qp = {
		.cookie = (uintptr_t)ep,
		.type = opts->type ?: RNICPI_QP_RC,
		.flags = opts->qp_flags,
		.cap.max_send_wr = opts->cap.max_send_wr ?: 64,
		.cap.max_recv_wr = opts->cap.max_recv_wr ?: 64,
		.cap.max_send_sge = opts->cap.max_send_sge ?: 4,
		.cap.max_recv_sge = opts->cap.max_recv_sge ?: 4,
		.cap.max_inline = opts->cap.max_inline ?: 64,
	};
	struct rnicpi_srq_init srq = { .max_wr = opts->srq_wr, .max_sge = qp.cap.max_recv_sge };

	if (opts->channel)
		ep->channel = MADE(rnicpi_create_channel(ep->context));
	cq.channel = ep->channel;
	ep->send_cq = MADE(rnicpi_create_cq(ep->context, &cq));
	ep->recv_cq = opts->one_cq ? ep->send_cq : MADE(rnicpi_create_cq(ep->context, &cq));
	if (opts->srq_wr)
		ep->srq = MADE(rnicpi_create_srq(ep->pd, &srq));
	qp.send_cq = ep->send_cq;
	qp.recv_cq = ep->recv_cq;
	qp.srq = ep->srq;
	ep->qp = MADE(rnicpi_create_qp(ep->pd, &qp));
}

void endpoint_open(struct endpoint *ep, const struct endpoint_opts *opts)
{
	static const struct endpoint_opts defaults;
	struct rnicpi_port_attr port;

	opts = opts ?: &defaults;
	*ep = (struct endpoint){
		.size = opts->size ?: 64 * KIB,
		.shares_context = opts->share,
		.attr = default_attr,
	};
	ep->context =
		opts->share ? opts->share->context : MADE(rnicpi_open(opts->device ?: "sim0"));
	ep->pd = opts->share ? opts->share->pd : MADE(rnicpi_alloc_pd(ep->context));
	create_queues(ep, opts);
	ep->buf = buffer_alloc(ep->size);
	ep->mr = MADE(rnicpi_reg_mr(ep->pd, ep->buf, ep->size, opts->access ?: ACCESS_ALL));

	CHECK_OK(rnicpi_query_port(ep->context, 1, &port));
	ep->self = (struct address){
		.iova = ep->mr->iova,
		.rkey = ep->mr->rkey,
		.lid = port.lid,
		.qpn = ep->qp->qpn,
		.seed = port.lid << 24 | ep->qp->qpn,
	};
	CHECK_OK(rnicpi_query_gid(ep->context, 1, 0, &ep->self.gid));
	refill(ep);
	start_counting(ep);
}

static void destroy_own_objects(struct endpoint *ep)
{
	if (ep->qp)
		CHECK_OK(rnicpi_destroy_qp(ep->qp));
	if (ep->ah)
		CHECK_OK(rnicpi_destroy_ah(ep->ah));
	if (ep->mr)
		CHECK_OK(rnicpi_dereg_mr(ep->mr));
	if (ep->srq)
		CHECK_OK(rnicpi_destroy_srq(ep->srq));
	if (ep->recv_cq && ep->recv_cq != ep->send_cq)
		CHECK_OK(rnicpi_destroy_cq(ep->recv_cq));
	if (ep->send_cq)
		CHECK_OK(rnicpi_destroy_cq(ep->send_cq));
	if (ep->channel)
		CHECK_OK(rnicpi_destroy_channel(ep->channel));
}

void endpoint_close(struct endpoint *ep)
{
	if (ep->shares_context)
		destroy_own_objects(ep);
	else if (ep->context)
		rnicpi_close(ep->context);
	if (ep->buf)
		buffer_free(ep->buf, ep->size);
	*ep = (struct endpoint){ 0 };
}

void endpoint_aim(struct endpoint *ep, const struct address *peer)
{
	ep->peer = *peer;
	ep->attr.dest_qpn = peer->qpn;
	ep->attr.av.dlid = peer->lid;
	if (ep->attr.av.flags & RNICPI_AH_GRH)
		ep->attr.av.dgid = peer->gid;
	if (ep->qp->type != RNICPI_QP_UD)
		return;
	if (ep->ah)
		CHECK_OK(rnicpi_destroy_ah(ep->ah));
	ep->ah = MADE(rnicpi_create_ah(ep->pd, &ep->attr.av));
}

uint32_t required_attrs(uint32_t type, uint32_t state)
{
	const uint32_t path =
		RNICPI_QP_AV | RNICPI_QP_PATH_MTU | RNICPI_QP_DEST_QPN | RNICPI_QP_RQ_PSN;
	const uint32_t responder = RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_MIN_RNR_TIMER;
	const uint32_t requester = RNICPI_QP_TIMEOUT | RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY |
				   RNICPI_QP_MAX_RD_ATOMIC;
	bool datagram = type == RNICPI_QP_UD, reliable = type == RNICPI_QP_RC;

	switch (state) {
	case RNICPI_QPS_INIT:
		return RNICPI_QP_PKEY_INDEX | RNICPI_QP_PORT |
		       (datagram ? RNICPI_QP_QKEY : RNICPI_QP_ACCESS);
	case RNICPI_QPS_RTR:
		return (datagram ? 0 : path) | (reliable ? responder : 0);
	case RNICPI_QPS_RTS:
		return RNICPI_QP_SQ_PSN | (reliable ? requester : 0);
	default:
		return 0;
	}
}

int try_modify(struct endpoint *ep, uint32_t state, uint32_t mask)
{
	ep->attr.state = state;
	return rnicpi_modify_qp(ep->qp, &ep->attr, RNICPI_QP_STATE | mask);
}

void step_up(struct rnicpi_qp *qp, struct rnicpi_qp_attr *attr, uint32_t from, uint32_t to)
{
	while (from++ < to) {
		uint32_t mask = RNICPI_QP_STATE | required_attrs(qp->type, from);

		attr->state = from;
		CHECK_OK(rnicpi_modify_qp(qp, attr, mask));
	}
}

void move_to(struct endpoint *ep, uint32_t state)
{
	uint32_t now = qp_info(ep->qp).attr.state;

	if (now >= state || state > RNICPI_QPS_RTS)
		CHECK_OK(try_modify(ep, state, 0));
	else
		step_up(ep->qp, &ep->attr, now, state);
}

void connect_endpoints(struct endpoint *a, struct endpoint *b)
{
	move_to(a, RNICPI_QPS_RESET);
	move_to(b, RNICPI_QPS_RESET);
	endpoint_aim(a, &b->self);
	endpoint_aim(b, &a->self);
	move_to(a, RNICPI_QPS_RTS);
	if (b != a)
		move_to(b, RNICPI_QPS_RTS);
}

struct rnicpi_mr *region_with(struct endpoint *ep, uint32_t access)
{
	return MADE(rnicpi_reg_mr(ep->pd, ep->buf, ep->size, access));
}

struct rnicpi_mr *region_in_other_pd(struct endpoint *ep)
{
	struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(ep->context));

	return MADE(rnicpi_reg_mr(pd, ep->buf, ep->size, ACCESS_ALL));
}

uint32_t stale_key(struct endpoint *ep)
{
	struct rnicpi_mr *mr = region_with(ep, ACCESS_ALL);
	uint32_t key = mr->rkey;

	CHECK_EQ(key, mr->lkey);
	CHECK_OK(rnicpi_dereg_mr(mr));
	return key;
}

void refill(struct endpoint *ep)
{
	fill_pattern(ep->buf, ep->size, ep->self.seed, 0);
}

void expect_untouched(const struct endpoint *ep)
{
	expect_pattern(ep->buf, ep->size, ep->self.seed, 0);
}

void expect_copied(const struct endpoint *ep, size_t offset, size_t peer_offset, size_t length)
{
	size_t end = offset + length;

	expect_pattern(ep->buf + offset, length, ep->peer.seed, peer_offset);
	expect_pattern(ep->buf, offset, ep->self.seed, 0);
	expect_pattern(ep->buf + end, ep->size - end, ep->self.seed, end);
}
