// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting lists of requests. */
#include "send.h"

static inline void convert_operands(struct rnicpi_send_wr *native, const struct ibv_send_wr *wr)
{
	switch ((int)wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		native->rdma.remote_addr = wr->wr.atomic.remote_addr;
		native->rdma.compare_add = wr->wr.atomic.compare_add;
		native->rdma.swap = wr->wr.atomic.swap;
		native->rdma.rkey = wr->wr.atomic.rkey;
		return;
	case IBV_WR_BIND_MW:
		set_bind(native, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return;
	case IBV_WR_LOCAL_INV:
		native->num_sge = 0;
		break;
	/* Only ibv_wr_atomic_write() can give the first its data, and the other is not theirs. */
	case IBV_WR_ATOMIC_WRITE:
	case RNICPI_WR_REG_MR:
		native->opcode = UINT32_MAX;
		break;
	default:
		break;
	}
	native->rdma.remote_addr = wr->wr.rdma.remote_addr;
	native->rdma.compare_add = 0;
	native->rdma.swap = 0;
	native->rdma.rkey = wr->wr.rdma.rkey;
}

static inline enum rnicpi_refusal put_one(const struct rnicpi_qp *qp, const struct ibv_send_wr *wr,
					  uint32_t index)
{
	struct rnicpi_send_wr native;

	native.bind.rkey = 0;
	native.bind.access = 0;
	native.sg_list = (const struct rnicpi_sge *)wr->sg_list;
	native.wr_id = wr->wr_id;
	native.num_sge = wr->num_sge;
	native.opcode = wr->opcode;
	native.flags = wr->send_flags;
	native.imm_data = wr->imm_data;
	convert_operands(&native, wr);
	/* Another opcode's operands lie where the address handle would. */
	if (qp->type == RNICPI_QP_UD && rnicpi_fast_has_opcode(qp->opcodes, native.opcode)) {
		native.ud.ah = native_ah(wr->wr.ud.ah);
		native.ud.qpn = wr->wr.ud.remote_qpn;
		native.ud.qkey = wr->wr.ud.remote_qkey;
	}
	return put_send(qp, &native, index);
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
	struct rnicpi_qp *qp = NATIVE(qp, ibv);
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
		struct rnicpi_recv_wr native = convert_recv(wr);
		int error = rnicpi_post_recv(NATIVE(qp, qp), &native, NULL);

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
		struct rnicpi_recv_wr native = convert_recv(wr);
		int error = rnicpi_post_srq_recv(NATIVE(srq, srq), &native, NULL);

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
