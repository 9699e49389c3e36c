// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues. */
#include "bypass.h"

#define POLL_BATCH	16
#define TIMESTAMPS	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
			 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

SAME(RNICPI_WC_WR_FLUSH_ERR, IBV_WC_WR_FLUSH_ERR);
SAME(RNICPI_WC_RNR_RETRY_EXC_ERR, IBV_WC_RNR_RETRY_EXC_ERR);
SAME(RNICPI_WC_ATOMIC_WRITE, IBV_WC_ATOMIC_WRITE);
SAME(RNICPI_WC_RECV_WRITE_IMM, IBV_WC_RECV_RDMA_WITH_IMM);
SAME(RNICPI_WC_WITH_INV, IBV_WC_WITH_INV);

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct rnicpi_cq_init init = {
		.entries = attr->cqe,
		.flags = attr->wc_flags & TIMESTAMPS ? RNICPI_CQ_TIMESTAMP : 0,
	};
	struct bypass_cq *cq;

	if (attr->wc_flags & ~(uint64_t)(IBV_WC_STANDARD_FLAGS | TIMESTAMPS) ||
	    attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    (attr->comp_mask && attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return no_object(EOPNOTSUPP);
	if (attr->comp_vector >= (uint32_t)context->num_comp_vectors ||
	    (attr->channel && attr->channel->context != context))
		return no_object(EINVAL);
	cq = NEW(cq, context, create_cq);
	if (!cq)
		return NULL;
	init.channel = attr->channel ? NATIVE(comp_channel, attr->channel) : NULL;
	init.cookie = (uintptr_t)cq;
	cq->native = rnicpi_create_cq(native_context(context), &init);
	if (!cq->native)
		return abandon(cq);
	cq->ibv.context = context;
	cq->ibv.channel = attr->channel;
	cq->ibv.cq_context = attr->cq_context;
	cq->ibv.handle = cq->native->handle;
	cq->ibv.cqe = (int)cq->native->entries;
	cq->wall_offset = INT64_MIN;
	pthread_mutex_init(&cq->poll_lock, NULL);
	set_cq_ex_ops(&cq->ex);
	return &cq->ex;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
				    struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.cq_context = cq_context,
		.channel = channel,
		.comp_vector = vector,
	};

	if (!is_ours(context))
		return NEXT(ibv_create_cq)(context, entries, cq_context, channel, vector);
	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int entries)
{
	int error;

	if (!is_ours(cq->context))
		return NEXT(ibv_resize_cq)(cq, entries);
	error = fails(resize_cq) ?: rnicpi_resize_cq(NATIVE(cq, cq), entries);
	cq->cqe = (int)NATIVE(cq, cq)->entries;
	return result(error);
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	if (!is_ours(cq->context))
		return NEXT(ibv_destroy_cq)(cq);
	return finish(cq, fails(destroy_cq) ?: rnicpi_destroy_cq(NATIVE(cq, cq)));
}

static void convert(struct ibv_wc *wc, const struct rnicpi_wc *native)
{
	wc->wr_id = native->wr_id;
	wc->status = native->status;
	wc->opcode = native->opcode;
	wc->vendor_err = native->vendor_err;
	wc->byte_len = native->byte_len;
	wc->imm_data = native->imm_data;
	wc->qp_num = native->qpn;
	wc->src_qp = native->src_qpn;
	wc->wc_flags = native->flags;
	wc->pkey_index = native->pkey_index;
	wc->slid = native->slid;
	wc->sl = native->sl;
	wc->dlid_path_bits = native->dlid_path_bits;
}

static __attribute__((noinline)) int take_completions(struct ibv_cq *cq, int max, struct ibv_wc *wc)
{
	struct rnicpi_wc native[POLL_BATCH];
	int done = 0, count;

	if (fails(poll_cq))
		return -errno;
	do {
		int room = max - done < POLL_BATCH ? max - done : POLL_BATCH;

		count = rnicpi_poll_cq(NATIVE(cq, cq), room, native);
		for (int i = 0; i < count; i++)
			convert(&wc[done++], &native[i]);
	} while (count == POLL_BATCH);
	return done ?: count;
}

/* A program spins here, so an empty CQ must cost no stack frame. */
static int poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *wc)
{
	if (max >= 0 && rnicpi_fast_cq_is_idle(&NATIVE(cq, cq)->queue))
		return 0;
	return take_completions(cq, max, wc);
}

/* With no channel nobody can hear the event, but libibverbs allows the call. */
static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct rnicpi_cq *native = NATIVE(cq, cq);
	int error = fails(req_notify_cq);

	if (error || !cq->channel)
		return error;
	return result(rnicpi_arm_cq(native, solicited_only ? RNICPI_ARM_SOLICITED : RNICPI_ARM_ALL,
				    NULL));
}

void set_cq_ops(struct verbs_context *verbs)
{
	verbs->context.ops.poll_cq = poll_cq;
	verbs->context.ops.req_notify_cq = req_notify_cq;
	verbs->create_cq_ex = create_cq_ex;
}
