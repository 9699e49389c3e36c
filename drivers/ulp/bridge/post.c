// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Kernel users' posts. Lists of pieces pass through as they are.
 */
#include "bridge.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct rnicpi_sge) &&
	      offsetof(struct ib_sge, length) == offsetof(struct rnicpi_sge, length) &&
	      offsetof(struct ib_sge, lkey) == offsetof(struct rnicpi_sge, lkey));
BRIDGE_SAME(RNICPI_WR_WRITE, IB_WR_RDMA_WRITE);
BRIDGE_SAME(RNICPI_WR_SEND_INV, IB_WR_SEND_WITH_INV);
BRIDGE_SAME(RNICPI_SEND_FENCE, IB_SEND_FENCE);
BRIDGE_SAME(RNICPI_SEND_INLINE, IB_SEND_INLINE);

/* The wire has no masks. RDS gives all its atomics as masked ones, most often with none in use. */
static int drop_masks(struct rnicpi_send_wr *native, const struct ib_atomic_wr *wr)
{
	if (wr->wr.opcode == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD) {
		native->opcode = RNICPI_WR_FETCH_ADD;
		/* No carry leaves the top bit anyway. */
		return wr->compare_add_mask << 1 ? -EINVAL : 0;
	}
	native->opcode = RNICPI_WR_COMPARE_SWAP;
	return (wr->compare_add_mask & wr->swap_mask) == U64_MAX ? 0 : -EINVAL;
}

static int convert_connected(struct rnicpi_send_wr *native, const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_RDMA_READ_WITH_INV:
		native->opcode = RNICPI_WR_READ;
		native->invalidate_sink = true;
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		native->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		native->rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		if (drop_masks(native, atomic_wr(wr)))
			return -EINVAL;
		fallthrough;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		native->rdma.remote_addr = atomic_wr(wr)->remote_addr;
		native->rdma.compare_add = atomic_wr(wr)->compare_add;
		native->rdma.swap = atomic_wr(wr)->swap;
		native->rdma.rkey = atomic_wr(wr)->rkey;
		return 0;
	case IB_WR_REG_MR:
		native->opcode = RNICPI_WR_REG_MR;
		native->reg.mr = bridge_of(mr, reg_wr(wr)->mr)->native;
		native->reg.iova = reg_wr(wr)->mr->iova;
		native->reg.key = reg_wr(wr)->key;
		native->reg.access = reg_wr(wr)->access & ~IB_ACCESS_OPTIONAL;
		fallthrough;
	case IB_WR_LOCAL_INV:
		/* Callers leave these unset. */
		native->num_sge = 0;
		return 0;
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		return 0;
	default:
		return -EINVAL;
	}
}

/* A drain's request is a WRITE with no address, even on a datagram QP. */
static void convert_datagram(struct rnicpi_send_wr *native, const struct ib_send_wr *wr)
{
	if (wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM)
		return;
	native->ud.ah = ud_wr(wr)->ah ? bridge_of(ah, ud_wr(wr)->ah)->native : NULL;
	native->ud.qpn = ud_wr(wr)->remote_qpn;
	native->ud.qkey = ud_wr(wr)->remote_qkey;
}

static int post_one(struct bridge_qp *qp, const struct ib_send_wr *wr, bool will_kick)
{
	struct rnicpi_send_wr native = {
		.sg_list = (const struct rnicpi_sge *)wr->sg_list,
		.wr_id = wr->wr_id,
		.num_sge = wr->num_sge,
		.opcode = (enum rnicpi_wr_opcode)wr->opcode,
		.flags = wr->send_flags,
		.imm_data = wr->ex.imm_data,
		.will_kick = will_kick,
	};

	if (!qp->native)
		return bridge_mad_send(qp, wr);
	if (qp->ib.qp_type == IB_QPT_UD)
		convert_datagram(&native, wr);
	else if (convert_connected(&native, wr))
		return -EINVAL;
	return rnicpi_post_send(qp->native, &native, NULL);
}

/*
 * A work item that holds no spinlock is spared a second one, as when a target answers a
 * command. Any other caller would be preempted by the handlers that it wakes.
 */
static bool may_kick(const struct bridge_qp *qp)
{
	return qp->native && preemptible() && current_work();
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	bool kick;
	int err = 0;

	/* A program's requests are in its ring, and an empty post is its doorbell. */
	if (qp->user) {
		*bad_wr = wr;
		return wr ? -EINVAL : bridge_sq_doorbell(qp);
	}
	kick = may_kick(qp);
	for (; wr; wr = wr->next) {
		err = post_one(qp, wr, kick);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	if (kick)
		rnicpi_kick(qp->native);
	return err;
}

static struct rnicpi_recv_wr convert_recv(const struct ib_recv_wr *wr)
{
	return (struct rnicpi_recv_wr){
		.sg_list = (const struct rnicpi_sge *)wr->sg_list,
		.wr_id = wr->wr_id,
		.num_sge = wr->num_sge,
	};
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct bridge_qp *qp = bridge_of(qp, ib);

	for (; wr; wr = wr->next) {
		struct rnicpi_recv_wr native = convert_recv(wr);
		int err = qp->native ? rnicpi_post_recv(qp->native, &native, NULL) :
				       bridge_mad_recv(qp, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

static int post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		struct rnicpi_recv_wr native = convert_recv(wr);
		int err = rnicpi_post_srq_recv(bridge_of(srq, ib)->native, &native, NULL);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

const struct ib_device_ops bridge_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};
