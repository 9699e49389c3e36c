// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "expect.h"
#include "lib/check.h"
#include "post.h"

#define MAX_LIST 64

bool takes_receive(uint32_t opcode)
{
	return opcode == RNICPI_WR_SEND || opcode == RNICPI_WR_SEND_IMM ||
	       opcode == RNICPI_WR_SEND_INV || opcode == RNICPI_WR_WRITE_IMM;
}

bool is_atomic(uint32_t opcode)
{
	return opcode == RNICPI_WR_COMPARE_SWAP || opcode == RNICPI_WR_FETCH_ADD;
}

struct rnicpi_sge sge_at(const struct endpoint *ep, size_t offset, uint32_t length)
{
	return (struct rnicpi_sge){
		.addr = (uint64_t)(uintptr_t)ep->buf + offset,
		.length = length,
		.lkey = ep->mr ? ep->mr->lkey : 0,
	};
}

static struct rnicpi_sge request_sge(const struct endpoint *ep, const struct request *request)
{
	uint32_t length = request->length ?: is_atomic(request->opcode) ? sizeof(uint64_t) : 0;
	struct rnicpi_sge sge = sge_at(ep, request->offset, length);

	sge.lkey = request->lkey ?: sge.lkey;
	return sge;
}

struct rnicpi_send_wr make_wr(const struct endpoint *ep, const struct request *request,
			      struct rnicpi_sge *sge)
{
	struct rnicpi_send_wr wr = {
		.wr_id = request->id,
		.opcode = request->opcode,
		.flags = request->flags | (request->unsignaled ? 0 : RNICPI_SEND_SIGNALED),
		.imm_data = request->imm,
		.sg_list = sge,
	};

	*sge = request_sge(ep, request);
	wr.num_sge = !!sge->length;
	if (ep->qp->type == RNICPI_QP_UD) {
		wr.ud.ah = ep->ah;
		wr.ud.qpn = ep->peer.qpn;
		wr.ud.qkey = ep->attr.qkey;
	} else {
		wr.rdma.remote_addr = ep->peer.iova + request->remote_offset;
		wr.rdma.rkey = request->rkey ?: ep->peer.rkey;
		wr.rdma.compare_add = request->compare_add;
		wr.rdma.swap = request->swap;
	}
	return wr;
}

int post_pieces(struct endpoint *ep, const struct request *request, const struct rnicpi_sge *pieces,
		uint32_t count)
{
	struct rnicpi_sge unused;
	struct rnicpi_send_wr wr = make_wr(ep, request, &unused);
	const struct rnicpi_send_wr *bad;

	wr.sg_list = pieces;
	wr.num_sge = count;
	return rnicpi_post_send(ep->qp, &wr, &bad);
}

int post_request(struct endpoint *ep, const struct request *request)
{
	struct rnicpi_sge sge = request_sge(ep, request);

	return post_pieces(ep, request, &sge, !!sge.length);
}

void post_list(struct endpoint *ep, const struct request *requests, unsigned int count)
{
	struct rnicpi_send_wr wrs[MAX_LIST];
	struct rnicpi_sge sges[MAX_LIST];
	const struct rnicpi_send_wr *first = NULL, *bad;

	CHECK(count <= MAX_LIST);
	while (count--) {
		wrs[count] = make_wr(ep, &requests[count], &sges[count]);
		wrs[count].next = first;
		first = &wrs[count];
	}
	CHECK_OK(rnicpi_post_send(ep->qp, first, &bad));
}

int post_recv_pieces(struct endpoint *ep, uint64_t id, const struct rnicpi_sge *pieces,
		     uint32_t count)
{
	struct rnicpi_recv_wr wr = { .wr_id = id, .sg_list = pieces, .num_sge = count };
	const struct rnicpi_recv_wr *bad;

	if (ep->srq)
		return rnicpi_post_srq_recv(ep->srq, &wr, &bad);
	return rnicpi_post_recv(ep->qp, &wr, &bad);
}

int post_recv_request(struct endpoint *ep, const struct request *request)
{
	struct rnicpi_sge sge = request_sge(ep, request);

	return post_recv_pieces(ep, request->id, &sge, !!sge.length);
}

static uint32_t grh_room(const struct endpoint *ep)
{
	return ep->qp->type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;
}

void transfer_request(struct endpoint *from, struct endpoint *to, const struct request *request)
{
	uint32_t length = request->length + grh_room(to);

	if (takes_receive(request->opcode))
		post_recv(to, .id = request->id, .offset = request->remote_offset,
			  .length = length);
	CHECK_OK(post_request(from, request));
	expect_send(from, request->id, RNICPI_WC_SUCCESS);
	if (takes_receive(request->opcode))
		CHECK_EQ(length, expect_recv(to, request->id, RNICPI_WC_SUCCESS).byte_len);
}

void expect_working(struct endpoint *from, struct endpoint *to)
{
	const uint32_t offset = 128, length = 64;
	uint8_t *landing = to->buf + grh_room(to);

	memset(landing, 0, length);
	transfer(from, to, RNICPI_WR_SEND, .id = 0x600d, .offset = offset, .length = length);
	CHECK(!memcmp(landing, from->buf + offset, length));
}
