// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting lists of requests. */
#include "send.h"

static inline void convert_operands(struct rnicpi_send_wr *own, const struct ibv_send_wr *wr)
{
	switch ((int)wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		own->rdma.remote_addr = wr->wr.atomic.remote_addr;
		own->rdma.compare_add = wr->wr.atomic.compare_add;
		own->rdma.swap = wr->wr.atomic.swap;
		own->rdma.rkey = wr->wr.atomic.rkey;
		return;
	case IBV_WR_BIND_MW:
		set_bind(own, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return;
	case IBV_WR_LOCAL_INV:
		own->num_sge = 0;
		break;
	/* Only ibv_wr_atomic_write() can give the first its data, and the other is not theirs. */
	case IBV_WR_ATOMIC_WRITE:
	case RNICPI_WR_REG_MR:
		own->opcode = UINT32_MAX;
		break;
	default:
		break;
	}
	own->rdma.remote_addr = wr->wr.rdma.remote_addr;
	own->rdma.compare_add = 0;
	own->rdma.swap = 0;
	own->rdma.rkey = wr->wr.rdma.rkey;
}

static inline enum rnicpi_refusal put_one(const struct rnicpi_qp *qp, const struct ibv_send_wr *wr,
					  uint32_t index)
{
	struct rnicpi_send_wr own;

	own.bind.rkey = 0;
	own.bind.access = 0;
	own.sg_list = (const struct rnicpi_sge *)wr->sg_list;
	own.wr_id = wr->wr_id;
	own.num_sge = wr->num_sge;
	own.opcode = wr->opcode;
	own.flags = wr->send_flags;
	own.imm_data = wr->imm_data;
	convert_operands(&own, wr);
	/* Another opcode's operands lie where the address handle would. */
	if (qp->type == RNICPI_QP_UD && rnicpi_fast_has_opcode(qp->opcodes, own.opcode)) {
		own.ud.ah = own_ah(wr->wr.ud.ah);
		own.ud.qpn = wr->wr.ud.remote_qpn;
		own.ud.qkey = wr->wr.ud.remote_qkey;
	}
	return put_send(qp, &own, index);
}

static int refuse_send(int error, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (bad_wr)
		*bad_wr = wr;
	return result(error);
}

int bypass_post_send(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad_wr)
{
	enum rnicpi_refusal refusal = RNICPI_ACCEPTED;
	struct rnicpi_qp *qp = OWN(qp, ibv);
	struct ibv_send_wr *wr = first;
	uint32_t tail;
	int error;

	if (fails(post_send))
		return refuse_send(errno, first, bad_wr);
	rnicpi_fast_lock(&qp->sq);
	for (tail = qp->sq.tail; wr; wr = wr->next, tail++) {
		refusal = put_one(qp, wr, tail);
		if (refusal)
			break;
	}
	error = publish(qp, tail);
	if (!error && !refusal)
		return 0;
	return refuse_send(error ?: rnicpi_slow_refuse(refusal), error ? first : wr, bad_wr);
}

static inline struct rnicpi_recv_wr convert_recv(const struct ibv_recv_wr *wr)
{
	return (struct rnicpi_recv_wr){
		.sg_list = (const struct rnicpi_sge *)wr->sg_list,
		.wr_id = wr->wr_id,
		.num_sge = wr->num_sge,
	};
}

static int refuse_recv(int error, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (bad_wr)
		*bad_wr = wr;
	return result(error);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (fails(post_recv))
		return refuse_recv(errno, wr, bad_wr);
	for (; wr; wr = wr->next) {
		struct rnicpi_recv_wr own = convert_recv(wr);
		int error = rnicpi_post_recv(OWN(qp, qp), &own, NULL);

		if (error)
			return refuse_recv(error, wr, bad_wr);
	}
	return 0;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (fails(post_srq_recv))
		return refuse_recv(errno, wr, bad_wr);
	for (; wr; wr = wr->next) {
		struct rnicpi_recv_wr own = convert_recv(wr);
		int error = rnicpi_post_srq_recv(OWN(srq, srq), &own, NULL);

		if (error)
			return refuse_recv(error, wr, bad_wr);
	}
	return 0;
}

void set_post_ops(struct verbs_context *verbs)
{
	verbs->context.ops.post_send = bypass_post_send;
	verbs->context.ops.post_recv = post_recv;
	verbs->context.ops.post_srq_recv = post_srq_recv;
}
