// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * ibv_wr_*. Requests are written beyond the ring's tail, which moves only when
 * the batch is complete, so a batch is posted whole or not at all.
 */
#include <string.h>

#include "send.h"

static struct bypass_qp *qp_of(struct ibv_qp_ex *ex)
{
	return (struct bypass_qp *)ex;
}

static void refuse(struct ibv_qp_ex *ex, enum rnicpi_refusal refusal)
{
	struct bypass_batch *batch = &qp_of(ex)->batch;

	batch->refusal = batch->refusal ?: refusal;
}

/* The caller's buffers are free once its setter returns. The address may be yet to come. */
static void write_entry(struct bypass_qp *qp, const void *pieces, size_t count)
{
	struct bypass_batch *batch = &qp->batch;
	enum rnicpi_refusal refusal = RNICPI_REFUSED_OPCODE;

	if (batch->refusal)
		return;
	batch->wr.sg_list = pieces;
	batch->wr.num_sge = count < UINT32_MAX ? count : UINT32_MAX;
	if (batch->open)
		refusal = put_send(qp->native, &batch->wr, batch->tail);
	batch->refusal = refusal == RNICPI_REFUSED_AH ? RNICPI_ACCEPTED : refusal;
	batch->written = true;
}

static void close_request(struct bypass_qp *qp)
{
	struct bypass_batch *batch = &qp->batch;

	if (!batch->open)
		return;
	if (!batch->written)
		write_entry(qp, NULL, 0);
	/* In ERR any opcode is taken, and another's operands are no address. */
	if (!batch->refusal && qp->native->type == RNICPI_QP_UD &&
	    rnicpi_fast_has_opcode(qp->native->opcodes, batch->wr.opcode)) {
		void *entry = rnicpi_fast_entry(&qp->native->sq, batch->tail);

		batch->refusal = rnicpi_fast_put_target(qp->native, &batch->wr, entry);
	}
	batch->tail++;
	batch->open = false;
}

static struct rnicpi_send_wr *open_request(struct ibv_qp_ex *ex, uint32_t opcode)
{
	struct bypass_batch *batch = &qp_of(ex)->batch;

	close_request(qp_of(ex));
	batch->open = true;
	batch->written = false;
	batch->wr = (struct rnicpi_send_wr){
		.wr_id = ex->wr_id,
		.opcode = opcode,
		.flags = ex->wr_flags & ~IBV_SEND_INLINE,
	};
	return &batch->wr;
}

static struct rnicpi_send_wr *open_rdma(struct ibv_qp_ex *ex, uint32_t opcode, uint32_t rkey,
					uint64_t remote_addr)
{
	struct rnicpi_send_wr *wr = open_request(ex, opcode);

	wr->rdma.rkey = rkey;
	wr->rdma.remote_addr = remote_addr;
	return wr;
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct bypass_qp *qp = qp_of(ex);

	rnicpi_fast_lock(&NATIVE(qp, qp)->sq);
	qp->batch.tail = qp->native->sq.tail;
	qp->batch.refusal = RNICPI_ACCEPTED;
	qp->batch.open = false;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	rnicpi_fast_unlock(&qp_of(ex)->native->sq);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct bypass_qp *qp = qp_of(ex);
	enum rnicpi_refusal refusal;
	int error;

	close_request(qp);
	refusal = qp->batch.refusal;
	error = refusal ? rnicpi_slow_refuse(refusal) : fails(post_send);
	if (!error)
		return result(publish(qp->native, qp->batch.tail));
	wr_abort(ex);
	return result(error);
}

static void wr_send(struct ibv_qp_ex *ex)
{
	open_request(ex, RNICPI_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm_data)
{
	open_request(ex, RNICPI_WR_SEND_IMM)->imm_data = imm_data;
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	open_request(ex, RNICPI_WR_SEND_INV)->invalidate_rkey = rkey;
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	open_request(ex, RNICPI_WR_LOCAL_INV)->invalidate_rkey = rkey;
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	open_rdma(ex, RNICPI_WR_READ, rkey, remote_addr);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	open_rdma(ex, RNICPI_WR_WRITE, rkey, remote_addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
			      __be32 imm_data)
{
	open_rdma(ex, RNICPI_WR_WRITE_IMM, rkey, remote_addr)->imm_data = imm_data;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
			      uint64_t compare, uint64_t swap)
{
	struct rnicpi_send_wr *wr = open_rdma(ex, RNICPI_WR_COMPARE_SWAP, rkey, remote_addr);

	wr->rdma.compare_add = compare;
	wr->rdma.swap = swap;
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
				uint64_t add)
{
	open_rdma(ex, RNICPI_WR_FETCH_ADD, rkey, remote_addr)->rdma.compare_add = add;
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
			    const void *value)
{
	struct rnicpi_send_wr *wr = open_rdma(ex, RNICPI_WR_ATOMIC_WRITE, rkey, remote_addr);

	memcpy(&wr->rdma.swap, value, sizeof(wr->rdma.swap));
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	set_bind(open_request(ex, RNICPI_WR_BIND_MW), mw, rkey, info);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct rnicpi_send_wr *wr = &qp_of(ex)->batch.wr;

	wr->ud.ah = native_ah(ah);
	wr->ud.qpn = qpn;
	wr->ud.qkey = qkey;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *pieces)
{
	write_entry(qp_of(ex), pieces, count);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	write_entry(qp_of(ex), &(struct rnicpi_sge){ addr, length, lkey }, 1);
}

/* Only their total is limited, so they are gathered first. */
static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *buffers)
{
	struct bypass_qp *qp = qp_of(ex);
	char data[qp->native->cap.max_inline + 1];
	struct rnicpi_sge whole = { .addr = (uintptr_t)data };

	for (size_t i = 0; i < count; i++) {
		if (buffers[i].length >= sizeof(data) - whole.length) {
			refuse(ex, RNICPI_REFUSED_INLINE_LENGTH);
			return;
		}
		memcpy(data + whole.length, buffers[i].addr, buffers[i].length);
		whole.length += buffers[i].length;
	}
	qp->batch.wr.flags |= RNICPI_SEND_INLINE;
	write_entry(qp, &whole, 1);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){ addr, length });
}

static void wr_send_tso(struct ibv_qp_ex *ex, void *header, uint16_t size, uint16_t mss)
{
	(void)header, (void)size, (void)mss;
	open_request(ex, IBV_WR_TSO);
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t number)
{
	(void)number;
	refuse(ex, RNICPI_REFUSED_OPCODE);
}

static void wr_newer(struct ibv_qp_ex *ex)
{
	refuse(ex, RNICPI_REFUSED_OPCODE);
}

void set_wr_ops(struct ibv_qp_ex *qp)
{
	typeof(wr_newer) *newer = wr_newer;

	/* All that follows the last builder that we know, whichever headers we were built with. */
	for (char *op = (char *)(&qp->wr_atomic_write + 1); op < (char *)&qp_of(qp)->native;
	     op += sizeof(newer))
		memcpy(op, &newer, sizeof(newer));
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_abort = wr_abort;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = wr_send_inv;
	qp->wr_send_tso = wr_send_tso;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_write_imm = wr_rdma_write_imm;
	qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_atomic_write = wr_atomic_write;
	qp->wr_bind_mw = wr_bind_mw;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_xrc_srqn = wr_set_xrc_srqn;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
}
