// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Queue pairs. */
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bypass.h"

#define KNOWN_MASK \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
/* Up to here, the flag for an operation is the bit of its opcode. */
#define FLAGS_BY_OPCODE (2 * IBV_QP_EX_WITH_SEND_WITH_INV - 1)
/* Most adapters ignore any other flag, and programs give a QP those of their regions. */
#define QP_ACCESS (2 * IBV_ACCESS_MW_BIND - 1)

SAME(RNICPI_QP_RC, IBV_QPT_RC);
SAME(RNICPI_QP_UD, IBV_QPT_UD);
SAME(RNICPI_QPS_ERR, IBV_QPS_ERR);
SAME(RNICPI_QP_AV, IBV_QP_AV);
SAME(RNICPI_QP_DEST_QPN, IBV_QP_DEST_QPN);
SAME(1 << RNICPI_WR_SEND_INV, IBV_QP_EX_WITH_SEND_WITH_INV);

static struct ibv_qp_cap cap_to_ibv(const struct rnicpi_qp_cap *cap)
{
	return (struct ibv_qp_cap){ cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge,
				    cap->max_recv_sge, cap->max_inline };
}

static bool has_cap_net_raw(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) && sets->effective & CAP_TO_MASK(CAP_NET_RAW);
}

static int check_type(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_UC:
	case IBV_QPT_UD:
		return 0;
	case IBV_QPT_RAW_PACKET:
		return result(has_cap_net_raw() ? EOPNOTSUPP : EPERM);
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
	case IBV_QPT_DRIVER:
		return result(EOPNOTSUPP);
	default:
		return result(EINVAL);
	}
}

static int check_init(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr)
{
	int error = check_type(attr->qp_type);

	if (error)
		return error;
	if (attr->comp_mask & ~KNOWN_MASK ||
	    (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags))
		return result(EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context ||
	    !attr->send_cq || attr->send_cq->context != context || !attr->recv_cq ||
	    attr->recv_cq->context != context || (attr->srq && attr->srq->context != context))
		return result(EINVAL);
	return 0;
}

static struct rnicpi_qp *create_native(struct bypass_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	const struct rnicpi_qp_init init = {
		.send_cq = NATIVE(cq, attr->send_cq),
		.recv_cq = NATIVE(cq, attr->recv_cq),
		.srq = attr->srq ? NATIVE(srq, attr->srq) : NULL,
		.cookie = (uintptr_t)qp,
		.cap = { cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
			 cap->max_inline_data },
		.type = attr->qp_type,
		.flags = attr->sq_sig_all ? RNICPI_QP_SIGNAL_ALL : 0,
	};

	return rnicpi_create_qp(NATIVE(pd, attr->pd), &init);
}

static uint64_t send_ops(const struct rnicpi_qp *native)
{
	return (native->opcodes & FLAGS_BY_OPCODE) |
	       (native->opcodes & 1U << RNICPI_WR_ATOMIC_WRITE ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	bool extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct bypass_qp *qp = check_init(context, attr) ? NULL : NEW(qp, context, create_qp);

	if (!qp)
		return NULL;
	qp->native = create_native(qp, attr);
	if (!qp->native)
		return abandon(qp);
	if (extended && attr->send_ops_flags & ~send_ops(qp->native)) {
		rnicpi_destroy_qp(qp->native);
		errno = EOPNOTSUPP;
		return abandon(qp);
	}
	qp->ibv.context = context;
	qp->ibv.qp_context = attr->qp_context;
	qp->ibv.pd = attr->pd;
	qp->ibv.send_cq = attr->send_cq;
	qp->ibv.recv_cq = attr->recv_cq;
	qp->ibv.srq = attr->srq;
	qp->ibv.handle = qp->native->handle;
	qp->ibv.qp_num = qp->native->qpn;
	qp->ibv.qp_type = attr->qp_type;
	if (extended)
		set_wr_ops(&qp->ex);
	attr->cap = cap_to_ibv(&qp->native->cap);
	return &qp->ibv;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex all = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp;

	if (!is_ours(pd->context))
		return NEXT(ibv_create_qp)(pd, attr);
	qp = create_qp_ex(pd->context, &all);
	attr->cap = all.cap;
	return qp;
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct ibv_qp_ex *ex = (struct ibv_qp_ex *)qp;

	if (!is_ours(qp->context))
		return NEXT(ibv_qp_to_qp_ex)(qp);
	return ex->wr_start ? ex : no_object(EOPNOTSUPP);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	if (!is_ours(qp->context))
		return NEXT(ibv_destroy_qp)(qp);
	return finish(qp, fails(destroy_qp) ?: rnicpi_destroy_qp(NATIVE(qp, qp)));
}

/* A value that does not fit becomes one that is refused. */
static uint8_t state_from_ibv(enum ibv_qp_state state)
{
	return state <= IBV_QPS_ERR ? state : UINT8_MAX;
}

static struct rnicpi_qp_attr attr_from_ibv(const struct ibv_qp_attr *attr)
{
	return (struct rnicpi_qp_attr){
		.av = av_from_ibv(&attr->ah_attr),
		.alt_av = av_from_ibv(&attr->alt_ah_attr),
		.qkey = attr->qkey,
		.rq_psn = attr->rq_psn,
		.sq_psn = attr->sq_psn,
		.dest_qpn = attr->dest_qp_num,
		.access = attr->qp_access_flags & QP_ACCESS,
		.path_mtu = attr->path_mtu <= IBV_MTU_4096 ? 128U << attr->path_mtu : 0,
		.pkey_index = attr->pkey_index,
		.alt_pkey_index = attr->alt_pkey_index,
		.state = state_from_ibv(attr->qp_state),
		.cur_state = state_from_ibv(attr->cur_qp_state),
		.port = attr->port_num,
		.timeout = attr->timeout,
		.alt_timeout = attr->alt_timeout,
		.path_mig_state = attr->path_mig_state <= IBV_MIG_ARMED ? attr->path_mig_state :
									  UINT8_MAX,
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.min_rnr_timer = attr->min_rnr_timer,
		.max_rd_atomic = attr->max_rd_atomic,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
		.notify_drained = attr->en_sqd_async_notify,
	};
}

/* Linux has alternate paths on InfiniBand alone, and no transition that takes capacities. */
static int check_modify(struct ibv_context *context, const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_CAP)
		return result(EINVAL);
	if (mask & IBV_QP_ALT_PATH &&
	    (attr->alt_port_num != attr->alt_ah_attr.port_num ||
	     port_can(context, RNICPI_PORT_CAP_IP)))
		return result(EINVAL);
	return 0;
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct rnicpi_qp_attr native;
	int error;

	if (!is_ours(qp->context))
		return NEXT(ibv_modify_qp)(qp, attr, mask);
	native = attr_from_ibv(attr);
	/* Once a QP is connected, Linux takes a new address to name its port too. */
	if (mask & IBV_QP_AV && !(mask & IBV_QP_PORT) &&
	    !(mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RTR)) {
		mask |= IBV_QP_PORT;
		native.port = native.av.port;
	}
	error = fails(modify_qp) ?: check_modify(qp->context, attr, mask) ?:
		(mask & IBV_QP_AV ? resolve_av(qp->context, &native.av) : 0) ?:
		(mask & IBV_QP_ALT_PATH ? resolve_av(qp->context, &native.alt_av) : 0) ?:
		rnicpi_modify_qp(NATIVE(qp, qp), &native, mask);
	if (!error && mask & IBV_QP_AV)
		((struct bypass_qp *)qp)->sgid_index = attr->ah_attr.grh.sgid_index;
	if (!error && mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return result(error);
}

static struct ibv_qp_attr attr_to_ibv(const struct rnicpi_qp_attr *native)
{
	return (struct ibv_qp_attr){
		.qp_state = native->state,
		.cur_qp_state = native->state,
		.path_mtu = __builtin_ffs((int)native->path_mtu / 256),
		.qkey = native->qkey,
		.rq_psn = native->rq_psn,
		.sq_psn = native->sq_psn,
		.dest_qp_num = native->dest_qpn,
		.qp_access_flags = native->access,
		.ah_attr = av_to_ibv(&native->av),
		.alt_ah_attr = av_to_ibv(&native->alt_av),
		.path_mig_state = native->path_mig_state,
		.alt_pkey_index = native->alt_pkey_index,
		.alt_port_num = native->alt_av.port,
		.alt_timeout = native->alt_timeout,
		.pkey_index = native->pkey_index,
		.en_sqd_async_notify = native->notify_drained,
		.sq_draining = native->draining,
		.max_rd_atomic = native->max_rd_atomic,
		.max_dest_rd_atomic = native->max_dest_rd_atomic,
		.min_rnr_timer = native->min_rnr_timer,
		.port_num = native->port,
		.timeout = native->timeout,
		.retry_cnt = native->retry_cnt,
		.rnr_retry = native->rnr_retry,
	};
}

/* Older headers end the attributes before the rate limit, which is written only if asked for. */
EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init)
{
	struct rnicpi_qp_info info;
	struct ibv_qp_attr all;
	int error;

	if (!is_ours(qp->context))
		return NEXT(ibv_query_qp)(qp, attr, mask, init);
	error = mask & IBV_QP_RATE_LIMIT ? EOPNOTSUPP :
		fails(query_qp) ?: rnicpi_query_qp(NATIVE(qp, qp), &info);
	if (error)
		return result(error);
	all = attr_to_ibv(&info.attr);
	if (all.ah_attr.is_global && bypass_context(qp->context)->has_linux_gids)
		all.ah_attr.grh.sgid_index = ((struct bypass_qp *)qp)->sgid_index;
	all.cap = cap_to_ibv(&info.cap);
	memcpy(attr, &all, offsetof(struct ibv_qp_attr, rate_limit));
	*init = (struct ibv_qp_init_attr){
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = all.cap,
		.qp_type = qp->qp_type,
		.sq_sig_all = !!(info.flags & RNICPI_QP_SIGNAL_ALL),
	};
	if (mask & IBV_QP_STATE)
		qp->state = all.qp_state;
	return 0;
}

/* Only the last byte is sure to come last, which is less than this call would promise. */
EXPORT int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	return is_ours(qp->context) ? 0 : NEXT(ibv_query_qp_data_in_order)(qp, op, flags);
}

EXPORT int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	if (!is_ours(qp->context))
		return NEXT(ibv_attach_mcast)(qp, gid, lid);
	return result(fails(attach_mcast) ?:
		      rnicpi_attach_mcast(NATIVE(qp, qp), (const struct rnicpi_gid *)gid, lid));
}

EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	int error;

	if (!is_ours(qp->context))
		return NEXT(ibv_detach_mcast)(qp, gid, lid);
	error = fails(detach_mcast) ?:
		rnicpi_detach_mcast(NATIVE(qp, qp), (const struct rnicpi_gid *)gid, lid);
	return result(error == ENOENT ? EINVAL : error);
}

void set_qp_ops(struct verbs_context *verbs)
{
	verbs->create_qp_ex = create_qp_ex;
}
