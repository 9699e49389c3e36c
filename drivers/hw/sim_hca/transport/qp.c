// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A QP's life and its turn.
 */
#include <linux/log2.h>
#include <linux/slab.h>

#include "qp.h"

#define TIMEOUT_UNIT_NS	4096ULL

#define UD_OPCODES (BIT(RNICPI_WR_SEND) | BIT(RNICPI_WR_SEND_IMM))
#define UC_OPCODES (UD_OPCODES | BIT(RNICPI_WR_WRITE) | BIT(RNICPI_WR_WRITE_IMM) | RNICPI_WRS_LOCAL)
#define RC_OPCODES (UC_OPCODES | BIT(RNICPI_WR_SEND_INV) | SIM_WRS_RD_ATOMIC)

static struct sim_device *qp_device(struct sim_qp *qp)
{
	return sim_device(qp->soft.base.object.context->device);
}

static noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.qp_run")
bool qp_run(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *soft)
{
	struct sim_qp *qp = sim_qp(&soft->base);
	bool more;

	if (qp->reply_waits && sim_reply_pending(qp))
		sim_reply_run(engine, qp);
	more = sim_requester_run(engine, qp);
	if (!qp->reply_waits)
		return more;
	qp->reply_waits = sim_reply_pending(qp);
	return more || (qp->reply_waits && sim_may_reply(qp));
}

static void requester_start_at(struct sim_qp *qp, u32 psn)
{
	struct sim_requester *req = &qp->req;

	req->started = qp->soft.sq.done;
	req->sending = qp->soft.sq.done;
	req->unacked = psn;
	req->next = psn;
	req->high = psn;
	req->assigned = psn;
}

/* Rounded up, with one more tick because the present one is partly over. */
static unsigned long timeout_jiffies(u8 code)
{
	return code ? nsecs_to_jiffies(TIMEOUT_UNIT_NS << code) + 2 : 0;
}

void sim_qp_take_path(struct sim_qp *qp, const struct rnicpi_qp_attr *attr)
{
	qp->link = qp_device(qp)->link(qp_device(qp), attr->port);
	qp->req.timeout = timeout_jiffies(attr->timeout);
}

static int qp_modify(struct rnicpi_soft_qp *soft, const struct rnicpi_qp_attr *attr, u32 mask)
{
	enum rnicpi_qp_state from = soft->base.state;
	struct sim_qp *qp = sim_qp(&soft->base);
	struct sim_requester *req = &qp->req;

	if (attr->state == RNICPI_QPS_RESET) {
		/* A timer that is still running only gives the QP a turn. */
		memset(req, 0, sizeof(*req));
		memset(&qp->resp, 0, sizeof(qp->resp));
		memset(qp->resources, 0, SIM_MAX_RD_ATOMIC * sizeof(*qp->resources));
		qp->reason[0] = '\0';
		return 0;
	}
	if (attr->state == RNICPI_QPS_ERR) {
		/* Its owner expects no further access to its memory. */
		qp->resp.to_send = 0;
		if (from < RNICPI_QPS_SQE)
			qp->reason[0] = '\0';
		return 0;
	}
	if (from == RNICPI_QPS_SQD && req->draining)
		return rnicpi_refuse(soft->base.object.context, -EBUSY,
				     "the send queue has not drained yet");
	if (sim_modify_migration(qp, attr, mask))
		return -EAGAIN;

	sim_qp_take_path(qp, attr);
	req->draining = from == RNICPI_QPS_RTS && attr->state == RNICPI_QPS_SQD;
	if (mask & RNICPI_QP_PATH_MTU)
		qp->mtu_shift = ilog2(attr->path_mtu);
	if (mask & RNICPI_QP_RQ_PSN)
		qp->resp.expected = attr->rq_psn;
	if (mask & RNICPI_QP_SQ_PSN)
		requester_start_at(qp, attr->sq_psn);
	else if (from == RNICPI_QPS_SQE)
		requester_start_at(qp, req->next & RNICPI_PSN_MASK);
	return 0;
}

static void qp_query(struct rnicpi_soft_qp *soft, struct rnicpi_qp_info *info)
{
	struct sim_qp *qp = sim_qp(&soft->base);

	info->attr.sq_psn = qp->req.assigned & RNICPI_PSN_MASK;
	info->attr.rq_psn = qp->resp.expected;
	info->attr.draining = qp->req.draining && soft->base.state == RNICPI_QPS_SQD;
	sim_qp_explain(qp, info->why);
}

static const struct rnicpi_soft_transport sim_transport = {
	.run = qp_run,
	.modify = qp_modify,
	.query = qp_query,
	.await_acks = sim_await_acks,
};

int sim_create_qp(struct rnicpi_qp *base)
{
	struct sim_qp *qp = sim_qp(base);
	struct sim_device *device = qp_device(qp);
	int err;

	switch (base->type) {
	case RNICPI_QP_RC:
		qp->service = IB_OPCODE_RC;
		base->opcodes = RC_OPCODES;
		break;
	case RNICPI_QP_UC:
		qp->service = IB_OPCODE_UC;
		base->opcodes = UC_OPCODES;
		break;
	case RNICPI_QP_UD:
		qp->service = IB_OPCODE_UD;
		base->opcodes = UD_OPCODES;
		break;
	}
	qp->link = device->link(device, 1);
	qp->mtu_shift = SIM_MTU_SHIFT;
	qp->waiter.qp = &qp->soft;
	INIT_LIST_HEAD(&qp->waiter.node);
	sim_completer_init(qp);
	sim_label_new_qp(qp);

	qp->resources = kcalloc(SIM_MAX_RD_ATOMIC, sizeof(*qp->resources), GFP_KERNEL_ACCOUNT);
	if (!qp->resources)
		return rnicpi_refuse(base->object.context, -ENOMEM,
				     "no memory for the responder's resources");
	err = rnicpi_soft_init_qp(&qp->soft, &sim_transport);
	if (err)
		kfree(qp->resources);
	return err;
}

/*
 * A delivery that has found the QP already sees that it is halted, and the
 * memory lasts until that delivery is over. Only a QP that is not halted arms
 * its timers, and only they schedule work after that.
 */
void sim_destroy_qp(struct rnicpi_qp *base)
{
	struct sim_qp *qp = sim_qp(base);

	rnicpi_soft_catch_up(&qp->soft);
	rnicpi_soft_halt_qp(&qp->soft);
	timer_delete_sync(&qp->ack_timer);
	hrtimer_cancel(&qp->rnr_timer);
	qp->link->ops->cancel_waiter(qp->link, &qp->waiter);
	rnicpi_soft_cleanup_qp(&qp->soft);
	kfree(qp->resources);
}
