// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Completion queues. One that serves QP 0 or QP 1 has those completions beside ours.
 */
#include "bridge.h"

#define POLL_BATCH 8

BRIDGE_SAME(RNICPI_WC_WR_FLUSH_ERR, IB_WC_WR_FLUSH_ERR);
BRIDGE_SAME(RNICPI_WC_RNR_RETRY_EXC_ERR, IB_WC_RNR_RETRY_EXC_ERR);
BRIDGE_SAME(RNICPI_WC_LOCAL_INV, IB_WC_LOCAL_INV);
BRIDGE_SAME(RNICPI_WC_RECV_WRITE_IMM, IB_WC_RECV_RDMA_WITH_IMM);
BRIDGE_SAME(RNICPI_WC_GRH | RNICPI_WC_WITH_IMM, IB_WC_GRH | IB_WC_WITH_IMM);

/*
 * ib_free_cq() cancels what the handler has queued before it destroys the CQ, so
 * no handler may run once the last QP has gone. A pool's CQ may get another.
 */
static void signal_kernel_user(struct bridge_cq *cq)
{
	cq->signal_held = !cq->kernel_qps;
	if (cq->kernel_qps)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

void bridge_cq_add_kernel_qp(struct ib_cq *ib)
{
	struct bridge_cq *cq = bridge_of(cq, ib);

	spin_lock_bh(&cq->handler_lock);
	cq->kernel_qps++;
	if (cq->signal_held)
		signal_kernel_user(cq);
	spin_unlock_bh(&cq->handler_lock);
}

void bridge_cq_remove_kernel_qp(struct ib_cq *ib)
{
	struct bridge_cq *cq = bridge_of(cq, ib);

	spin_lock_bh(&cq->handler_lock);
	cq->kernel_qps--;
	spin_unlock_bh(&cq->handler_lock);
}

static void cq_signalled(struct rnicpi_cq *native)
{
	struct bridge_cq *cq = bridge_of(cq, (struct ib_cq *)(uintptr_t)native->cookie);

	if (cq->user) {
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	} else if (cq->ib.comp_handler) {
		spin_lock(&cq->handler_lock);
		signal_kernel_user(cq);
		spin_unlock(&cq->handler_lock);
	}
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct bridge_cq *cq = bridge_of(cq, ib);
	int err = rnicpi_destroy_cq(cq->native);

	if (err)
		return err;
	bridge_ring_free(cq->user, &cq->queue.ring);
	kvfree(cq->mads.kfifo.data);
	return 0;
}

static int take_size(struct bridge_cq *cq, u32 entries, struct ib_udata *udata)
{
	if (cq->user)
		return bridge_user_cq_resize(cq, entries, udata);
	cq->ib.cqe = cq->native->entries;
	return 0;
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct compat_cq_caller *caller)
{
	struct ib_udata *udata = compat_cq_udata(caller);
	struct bridge_cq *cq = bridge_of(cq, ib);
	const struct rnicpi_cq_init init = {
		.handler = cq_signalled,
		.cookie = (uintptr_t)ib,
		.entries = attr->cqe,
		.sink = udata ? &cq->sink : NULL,
	};
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	cq->user = bridge_user(udata);
	bridge_user_cq_init(cq);
	mutex_init(&cq->resize_lock);
	spin_lock_init(&cq->handler_lock);
	spin_lock_init(&cq->mad_lock);
	cq->native = rnicpi_create_cq(bridge_context(ib->device, udata), &init);
	if (IS_ERR(cq->native))
		return PTR_ERR(cq->native);
	err = take_size(cq, attr->cqe, udata);
	if (err)
		destroy_cq(ib, udata);
	return err;
}

static int resize_cq(struct ib_cq *ib, compat_cq_size entries, struct ib_udata *udata)
{
	struct bridge_cq *cq = bridge_of(cq, ib);
	int err;

	mutex_lock(&cq->resize_lock);
	err = rnicpi_resize_cq(cq->native, entries) ?: take_size(cq, entries, udata);
	mutex_unlock(&cq->resize_lock);
	return err;
}

static void convert(struct ib_wc *wc, const struct rnicpi_wc *native)
{
	*wc = (struct ib_wc){
		.wr_id = native->wr_id,
		.status = native->status,
		.opcode = native->opcode == RNICPI_WC_REG_MR ? IB_WC_REG_MR : native->opcode,
		.vendor_err = native->vendor_err,
		.byte_len = native->byte_len,
		.qp = (struct ib_qp *)(uintptr_t)native->qp_cookie,
		.ex.imm_data = native->imm_data,
		.src_qp = native->src_qpn,
		.slid = native->slid,
		.wc_flags = native->flags,
		.pkey_index = native->pkey_index,
		.sl = native->sl,
		.dlid_path_bits = native->dlid_path_bits,
		.port_num = native->port,
	};
	/* Ours has libibverbs' value, which is not the kernel's. */
	if (native->flags & RNICPI_WC_WITH_INV)
		wc->wc_flags ^= RNICPI_WC_WITH_INV | IB_WC_WITH_INVALIDATE;
}

static int poll_cq(struct ib_cq *ib, int max, struct ib_wc *wc)
{
	struct bridge_cq *cq = bridge_of(cq, ib);
	struct rnicpi_wc native[POLL_BATCH];
	int done = 0;

	if (READ_ONCE(cq->mad_qps) && max > 0)
		done = kfifo_out_spinlocked(&cq->mads, wc, max, &cq->mad_lock);
	while (done < max) {
		int count = rnicpi_poll_cq(cq->native, min(max - done, POLL_BATCH), native);

		if (count < 0)
			return done ?: count;
		for (int i = 0; i < count; i++)
			convert(&wc[done++], &native[i]);
		if (count < POLL_BATCH)
			break;
	}
	return done;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	bool solicited = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct bridge_cq *cq = bridge_of(cq, ib);
	bool missed = rnicpi_arm_cq(cq->native, solicited ? RNICPI_ARM_SOLICITED : RNICPI_ARM_ALL);
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->mad_lock, irq_flags);
	cq->mad_armed |= !solicited;
	missed |= !kfifo_is_empty(&cq->mads);
	spin_unlock_irqrestore(&cq->mad_lock, irq_flags);
	return missed && flags & IB_CQ_REPORT_MISSED_EVENTS;
}

const struct ib_device_ops bridge_cq_ops = {
	.create_cq = create_cq,
	.compat_resize_cq = resize_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, bridge_cq, ib),
};
