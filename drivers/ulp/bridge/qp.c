// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Queue pairs.
 */
#include "bridge.h"

/* Most adapters ignore any other flag, and programs give a QP those of their regions. */
#define QP_ACCESS (2 * IB_ACCESS_MW_BIND - 1)

BRIDGE_SAME(RNICPI_QP_RC, IB_QPT_RC);
BRIDGE_SAME(RNICPI_QP_UD, IB_QPT_UD);
BRIDGE_SAME(RNICPI_QPS_ERR, IB_QPS_ERR);
BRIDGE_SAME(RNICPI_QP_AV, IB_QP_AV);
BRIDGE_SAME(RNICPI_QP_PATH_MIG_STATE, IB_QP_PATH_MIG_STATE);
BRIDGE_SAME(RNICPI_MIG_ARMED, IB_MIG_ARMED);
BRIDGE_SAME(RNICPI_QP_DEST_QPN, IB_QP_DEST_QPN);

static struct ib_qp_cap cap_to_ib(const struct rnicpi_qp_cap *cap)
{
	return (struct ib_qp_cap){
		.max_send_wr = cap->max_send_wr,
		.max_recv_wr = cap->max_recv_wr,
		.max_send_sge = cap->max_send_sge,
		.max_recv_sge = cap->max_recv_sge,
		.max_inline_data = cap->max_inline,
	};
}

static int create_native(struct bridge_qp *qp, struct ib_qp_init_attr *attr)
{
	const struct rnicpi_qp_init init = {
		.send_cq = bridge_of(cq, attr->send_cq)->native,
		.recv_cq = bridge_of(cq, attr->recv_cq)->native,
		.srq = attr->srq ? bridge_of(srq, attr->srq)->native : NULL,
		.source = qp->user && !attr->srq ? &qp->rq.source : NULL,
		.cookie = (uintptr_t)&qp->ib,
		.cap.max_send_wr = attr->cap.max_send_wr,
		.cap.max_recv_wr = attr->cap.max_recv_wr,
		.cap.max_send_sge = attr->cap.max_send_sge,
		.cap.max_recv_sge = attr->cap.max_recv_sge,
		.cap.max_inline = attr->cap.max_inline_data,
		.type = (enum rnicpi_qp_type)attr->qp_type,
		.flags = attr->sq_sig_type == IB_SIGNAL_ALL_WR ? RNICPI_QP_SIGNAL_ALL : 0,
	};
	u32 rdma_contexts = attr->cap.max_rdma_ctxs;

	qp->native = rnicpi_create_qp(bridge_of(pd, qp->ib.pd)->native, &init);
	if (IS_ERR(qp->native))
		return PTR_ERR(qp->native);
	qp->ib.qp_num = qp->native->qpn;
	attr->cap = cap_to_ib(&qp->native->cap);
	attr->cap.max_rdma_ctxs = rdma_contexts;
	if (!qp->user) {
		bridge_cq_add_kernel_qp(attr->send_cq);
		bridge_cq_add_kernel_qp(attr->recv_cq);
	}
	return 0;
}

static int create_rings(struct bridge_qp *qp, struct ib_udata *udata)
{
	const struct rnicpi_qp_cap *cap = &qp->native->cap;
	struct rxe_create_qp_resp response;
	int err = bridge_sq_alloc(qp);

	if (!err && !qp->native->srq)
		err = bridge_rq_alloc(qp->user, &qp->rq, cap->max_recv_wr, cap->max_recv_sge);
	response.sq_mi = bridge_ring_info(&qp->sq.queue.ring);
	response.rq_mi = bridge_ring_info(&qp->rq.queue.ring);
	return err ?: bridge_respond(udata, &response, sizeof(response));
}

static int destroy_user_qp(struct bridge_qp *qp)
{
	const struct rnicpi_qp_attr failed = { .state = RNICPI_QPS_ERR };
	int err;

	/* A poll cannot report that the device has gone, but a flushed request does. */
	if (!READ_ONCE(bridge_of(device, qp->ib.device)->registered))
		rnicpi_modify_qp(qp->native, &failed, RNICPI_QP_STATE);
	err = rnicpi_destroy_qp(qp->native);
	if (err)
		return err;
	bridge_ring_free(qp->user, &qp->sq.queue.ring);
	bridge_ring_free(qp->user, &qp->rq.queue.ring);
	return 0;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	int err;

	if (attr->create_flags || attr->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (attr->qp_type <= IB_QPT_GSI && !udata)
		return bridge_mad_create_qp(qp, attr);
	if (attr->qp_type < IB_QPT_RC || attr->qp_type > IB_QPT_UD)
		return -EOPNOTSUPP;
	if (!attr->send_cq || !attr->recv_cq)
		return -EINVAL;
	qp->user = bridge_user(udata);
	bridge_rq_init(&qp->rq);
	err = create_native(qp, attr);
	if (err || !qp->user)
		return err;
	err = create_rings(qp, udata);
	if (err)
		destroy_user_qp(qp);
	return err;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	int err;

	if (qp->user)
		return destroy_user_qp(qp);
	if (!qp->native) {
		bridge_mad_destroy_qp(qp);
		return 0;
	}
	err = rnicpi_destroy_qp(qp->native);
	if (err)
		return err;
	bridge_cq_remove_kernel_qp(ib->send_cq);
	bridge_cq_remove_kernel_qp(ib->recv_cq);
	return 0;
}

static void reset_rings(struct bridge_qp *qp)
{
	bridge_sq_reset(&qp->sq);
	if (!qp->native->srq)
		bridge_rq_reset(&qp->rq);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	struct rnicpi_qp_attr native = {
		.qkey = attr->qkey,
		.rq_psn = attr->rq_psn,
		.sq_psn = attr->sq_psn,
		.dest_qpn = attr->dest_qp_num,
		.access = attr->qp_access_flags & QP_ACCESS,
		.path_mtu = ib_mtu_enum_to_int(attr->path_mtu),
		.pkey_index = attr->pkey_index,
		.alt_pkey_index = attr->alt_pkey_index,
		.state = attr->qp_state,
		.cur_state = attr->cur_qp_state,
		.port = attr->port_num,
		.timeout = attr->timeout,
		.alt_timeout = attr->alt_timeout,
		.path_mig_state = min_t(u32, attr->path_mig_state, U8_MAX),
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.min_rnr_timer = attr->min_rnr_timer,
		.max_rd_atomic = attr->max_rd_atomic,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
		.notify_drained = attr->en_sqd_async_notify,
	};
	int err;

	if (ib->qp_type == BRIDGE_STAND_IN)
		return bridge_iwarp_disconnect(ib);
	if (mask & IB_QP_CAP)
		return -EINVAL;
	if (!qp->native) {
		if (mask & IB_QP_STATE)
			WRITE_ONCE(qp->mad_state, attr->qp_state);
		return 0;
	}
	err = (mask & IB_QP_AV ? bridge_av_from_ib(ib->device, &native.av, &attr->ah_attr) : 0) ?:
	      (mask & IB_QP_ALT_PATH ?
	       bridge_av_from_ib(ib->device, &native.alt_av, &attr->alt_ah_attr) : 0) ?:
	      rnicpi_modify_qp(qp->native, &native, mask);
	if (!err && qp->user && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET)
		reset_rings(qp);
	return err;
}

static void attr_to_ib(struct ib_qp_attr *attr, const struct rnicpi_qp_attr *native)
{
	attr->qp_state = native->state;
	attr->cur_qp_state = native->state;
	attr->path_mtu = native->path_mtu ? ib_mtu_int_to_enum(native->path_mtu) : 0;
	attr->qkey = native->qkey;
	attr->rq_psn = native->rq_psn;
	attr->sq_psn = native->sq_psn;
	attr->dest_qp_num = native->dest_qpn;
	attr->qp_access_flags = native->access;
	attr->pkey_index = native->pkey_index;
	attr->en_sqd_async_notify = native->notify_drained;
	attr->sq_draining = native->draining;
	attr->max_rd_atomic = native->max_rd_atomic;
	attr->max_dest_rd_atomic = native->max_dest_rd_atomic;
	attr->min_rnr_timer = native->min_rnr_timer;
	attr->port_num = native->port;
	attr->timeout = native->timeout;
	attr->alt_pkey_index = native->alt_pkey_index;
	attr->alt_port_num = native->alt_av.port;
	attr->alt_timeout = native->alt_timeout;
	attr->path_mig_state = native->path_mig_state;
	attr->retry_cnt = native->retry_cnt;
	attr->rnr_retry = native->rnr_retry;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	struct rnicpi_qp_info info = { .attr.state = qp->mad_state, .attr.port = ib->port };

	if (qp->native)
		rnicpi_query_qp(qp->native, &info);
	memset(attr, 0, sizeof(*attr));
	attr_to_ib(attr, &info.attr);
	bridge_av_to_ib(ib->device, &attr->ah_attr, &info.attr.av,
			rdma_protocol_roce(ib->device, 1) ? ib->av_sgid_attr : NULL);
	bridge_av_to_ib(ib->device, &attr->alt_ah_attr, &info.attr.alt_av, NULL);
	attr->cap = cap_to_ib(&info.cap);
	*init = (struct ib_qp_init_attr){
		.qp_context = ib->qp_context,
		.send_cq = ib->send_cq,
		.recv_cq = ib->recv_cq,
		.srq = ib->srq,
		.cap = attr->cap,
		.sq_sig_type = info.flags & RNICPI_QP_SIGNAL_ALL ? IB_SIGNAL_ALL_WR :
								   IB_SIGNAL_REQ_WR,
		.qp_type = ib->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

/* ib_core lets only a UD QP get this far. */
static int attach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	return rnicpi_attach_mcast(bridge_of(qp, ib)->native, (struct rnicpi_gid *)gid, lid);
}

/*
 * uverbs counts a RoCE group once for each LID that a program has named, and
 * never frees the QP unless it can detach each.
 */
static int detach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct bridge_qp *qp = bridge_of(qp, ib);
	int err = rnicpi_detach_mcast(qp->native, (struct rnicpi_gid *)gid, lid);

	return qp->user && err == -ENOENT ? 0 : err;
}

const struct ib_device_ops bridge_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_qp, bridge_qp, ib),
};
