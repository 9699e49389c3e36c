// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "request.h"

/* Above 32 bits, so that a truncated ID shows. */
static u64 last_id = 1ULL << 40;

struct rnicpi_sge dma_sge(struct endpoint *ep, const void *memory, u32 length)
{
	return (struct rnicpi_sge){ (uintptr_t)memory, length, rnicpi_dma_lkey(ep->pd) };
}

struct request *new_request(struct endpoint *ep, enum rnicpi_wr_opcode opcode, size_t offset,
			    u32 length)
{
	struct request *request = test_kmalloc(sizeof(*request));
	struct rnicpi_send_wr *wr = &request->wr;

	request->sge[0] = dma_sge(ep, ep->buf + offset, length);
	wr->sg_list = request->sge;
	wr->num_sge = !!length;
	wr->wr_id = ++last_id;
	wr->opcode = opcode;
	wr->flags = RNICPI_SEND_SIGNALED;
	if (ep->ah) {
		wr->ud.ah = ep->ah;
		wr->ud.qpn = ep->peer->qp->qpn;
		wr->ud.qkey = TEST_QKEY;
	} else if (ep->peer && ep->peer->mr) {
		wr->rdma.remote_addr = BUFFER_IOVA + offset;
		wr->rdma.rkey = ep->peer->mr->rkey;
	}
	return request;
}

struct request *new_rdma(struct endpoint *ep, enum rnicpi_wr_opcode opcode, u32 rkey, u64 iova,
			 u32 length)
{
	struct request *request = new_request(ep, opcode, 0, length);

	request->wr.rdma.remote_addr = iova;
	request->wr.rdma.rkey = rkey;
	return request;
}

struct request *new_invalidation(struct endpoint *ep, u32 key)
{
	struct request *request = new_request(ep, RNICPI_WR_LOCAL_INV, 0, 0);

	request->wr.invalidate_rkey = key;
	return request;
}

struct request *new_registration(struct endpoint *ep, struct rnicpi_mr *mr, u64 iova)
{
	struct request *request = new_request(ep, RNICPI_WR_REG_MR, 0, 0);

	request->wr.reg.mr = mr;
	request->wr.reg.iova = iova;
	request->wr.reg.key = rnicpi_next_key(mr->rkey);
	request->wr.reg.access = ACCESS_DATA;
	return request;
}

struct receive *new_receive(struct endpoint *ep, size_t offset, u32 length)
{
	struct receive *receive = test_kmalloc(sizeof(*receive));

	receive->sge[0] = dma_sge(ep, ep->buf + offset, length);
	receive->wr.sg_list = receive->sge;
	receive->wr.num_sge = 1;
	receive->wr.wr_id = ++last_id;
	return receive;
}

u64 post(struct endpoint *ep, const struct request *request)
{
	CHECK_OK(rnicpi_post_send(ep->qp, &request->wr, NULL));
	return request->wr.wr_id;
}

u64 post_receive(struct endpoint *ep, const struct receive *receive)
{
	if (ep->srq)
		CHECK_OK(rnicpi_post_srq_recv(ep->srq, &receive->wr, NULL));
	else
		CHECK_OK(rnicpi_post_recv(ep->qp, &receive->wr, NULL));
	return receive->wr.wr_id;
}

struct rnicpi_wc next_wc(struct rnicpi_cq *cq, struct rnicpi_qp *qp, u64 id,
			 enum rnicpi_wc_status status)
{
	struct rnicpi_wc wc;
	int polled;

	WAIT_FOR((polled = rnicpi_poll_cq(cq, 1, &wc)));
	CHECK_EQ(1, polled);
	CHECK_EQ(id, wc.wr_id);
	test_check(HERE, wc.status == status, "the status is %u, not %u: %s", wc.status, status,
		   qp_info(qp)->why);
	CHECK_EQ(qp->qpn, wc.qpn);
	CHECK_EQ(qp->cookie, wc.qp_cookie);
	CHECK_EQ(cq == qp->recv_cq, !!(wc.opcode & RNICPI_WC_RECV));
	return wc;
}

struct rnicpi_wc post_and_wait(struct endpoint *ep, const struct request *request,
			       enum rnicpi_wc_status status)
{
	return next_wc(ep->send_cq, ep->qp, post(ep, request), status);
}

struct rnicpi_wc expect_received(struct endpoint *ep, u64 id)
{
	return next_wc(ep->recv_cq, ep->qp, id, RNICPI_WC_SUCCESS);
}

void expect_empty(struct rnicpi_cq *cq)
{
	struct rnicpi_wc wc;

	CHECK_EQ(0, rnicpi_poll_cq(cq, 1, &wc));
}

void expect_failure(struct endpoint *ep, const struct request *request,
		    enum rnicpi_wc_status status)
{
	post_and_wait(ep, request, status);
	expect_unchanged(ep);
	expect_unchanged(ep->peer);
	connect_endpoints(ep, ep->peer);
}

void expect_readable(struct endpoint *ep, u32 rkey, u64 iova, const void *bytes, u32 length)
{
	/* The buffer may hold these bytes already. */
	memcpy(ep->expected, random_bytes(ep->buf, length), length);
	post_and_wait(ep, new_rdma(ep, RNICPI_WR_READ, rkey, iova, length), RNICPI_WC_SUCCESS);
	expect_bytes(ep, 0, bytes, length);
}

void expect_unreadable(struct endpoint *ep, u32 rkey, u64 iova, u32 length)
{
	expect_failure(ep, new_rdma(ep, RNICPI_WR_READ, rkey, iova, length),
		       RNICPI_WC_REM_ACCESS_ERR);
}

void expect_working(struct endpoint *ep)
{
	const u32 length = 100, skip = ep->ah ? RNICPI_GRH_SIZE : 0;
	u64 id = post_receive(ep->peer, new_receive(ep->peer, SZ_4K, skip + length));

	memcpy(ep->expected, random_bytes(ep->buf, length), length);
	post_and_wait(ep, new_request(ep, RNICPI_WR_SEND, 0, length), RNICPI_WC_SUCCESS);
	CHECK_EQ(skip + length, expect_received(ep->peer, id).byte_len);
	expect_bytes(ep->peer, SZ_4K + skip, ep->buf, length);
}
