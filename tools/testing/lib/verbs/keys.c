// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "expect.h"
#include "keys.h"
#include "lib/buffer.h"
#include "lib/check.h"

void post_binding(struct endpoint *ep, const struct binding *binding)
{
	const struct rnicpi_mr *mr = binding->mr ?: ep->mr;
	const struct rnicpi_send_wr wr = {
		.opcode = RNICPI_WR_BIND_MW,
		.flags = RNICPI_SEND_SIGNALED,
		.bind.mw = binding->mw,
		.bind.mr = mr,
		.bind.addr = mr->iova + binding->offset,
		.bind.length = binding->length,
		.bind.rkey = rnicpi_next_key(binding->mw->rkey),
		.bind.access = binding->access ?: ACCESS_REMOTE,
	};

	CHECK_OK(rnicpi_post_send(ep->qp, &wr, NULL));
}

void post_fast_reg(struct endpoint *ep, struct rnicpi_mr *mr, uint64_t iova, uint32_t access)
{
	const struct rnicpi_send_wr wr = {
		.opcode = RNICPI_WR_REG_MR,
		.flags = RNICPI_SEND_SIGNALED,
		.reg.mr = mr,
		.reg.iova = iova,
		.reg.key = rnicpi_next_key(mr->rkey),
		.reg.access = access,
	};

	CHECK_OK(rnicpi_post_send(ep->qp, &wr, NULL));
}

void complete_binding(struct endpoint *ep, const struct binding *binding)
{
	post_binding(ep, binding);
	CHECK_EQ(RNICPI_WC_BIND_MW, expect_send(ep, 0, RNICPI_WC_SUCCESS).opcode);
}

void fast_reg(struct endpoint *ep, struct rnicpi_mr *mr, uint64_t iova, uint32_t access)
{
	post_fast_reg(ep, mr, iova, access);
	CHECK_EQ(RNICPI_WC_REG_MR, expect_send(ep, 0, RNICPI_WC_SUCCESS).opcode);
}

struct rnicpi_mw *bound_window(struct endpoint *ep, uint32_t type)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(ep->pd, type));

	bind_window(ep, mw, .length = ep->size);
	return mw;
}

struct rnicpi_mr *fast_region(struct endpoint *ep)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(ep->pd, ep->size / PAGE));

	CHECK_OK(rnicpi_map_mr(mr, ep->buf, ep->size, RNICPI_ACCESS_LOCAL_WRITE));
	fast_reg(ep, mr, ep->self.iova, ACCESS_FAST);
	return mr;
}

void expect_granted(struct endpoint *peer, struct endpoint *owner, uint32_t rkey, uint64_t iova,
		    size_t offset, uint32_t length)
{
	transfer(peer, owner, RNICPI_WR_WRITE, .rkey = rkey, .remote_offset = at_iova(owner, iova),
		 .length = length);
	expect_copied(owner, offset, 0, length);
	refill(owner);
}

void expect_request_denied(struct endpoint *peer, struct endpoint *owner,
			   const struct request *request)
{
	CHECK_OK(post_request(peer, request));
	expect_send(peer, request->id, RNICPI_WC_REM_ACCESS_ERR);
	expect_event(owner->context, RNICPI_EVENT_QP_ACCESS_ERR, owner->qp);
	expect_untouched(peer);
	expect_untouched(owner);
	connect_endpoints(peer, owner);
}

void expect_key_error(struct endpoint *ep, struct endpoint *peer, const char *why)
{
	note("%s", why);
	expect_send(ep, 0, RNICPI_WC_MW_BIND_ERR);
	CHECK_EQ(ep->qp->type == RNICPI_QP_RC ? RNICPI_QPS_ERR : RNICPI_QPS_SQE,
		 qp_info(ep->qp).attr.state);
	expect_why(ep->qp, why);
	connect_endpoints(ep, peer);
}

void open_sibling_pair(struct pair *pair, struct endpoint *a, struct endpoint *b)
{
	endpoint_open(&pair->a, &(struct endpoint_opts){ .share = a, .size = PAGE });
	endpoint_open(&pair->b, &(struct endpoint_opts){ .share = b, .size = PAGE });
	connect_endpoints(&pair->a, &pair->b);
}

struct rnicpi_key_attr region_attr(struct rnicpi_mr *mr)
{
	struct rnicpi_key_attr attr;

	CHECK_OK(rnicpi_query_mr(mr, &attr));
	return attr;
}

struct rnicpi_key_attr window_attr(struct rnicpi_mw *mw)
{
	struct rnicpi_key_attr attr;

	CHECK_OK(rnicpi_query_mw(mw, &attr));
	return attr;
}
