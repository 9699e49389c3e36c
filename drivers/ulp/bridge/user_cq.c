// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A program's CQ. Completions go straight into its ring, so a poll is no system call.
 */
#include "bridge.h"

static bool put_completion(struct rnicpi_cq_sink *sink, const struct rnicpi_wc *wc, u32 freed)
{
	struct bridge_queue *queue = &container_of(sink, struct bridge_cq, sink)->queue;
	bool has_room;

	/* First, since the program may post as soon as it sees the completion. */
	if (freed)
		bridge_sq_free_slots(&bridge_of(qp, (struct ib_qp *)(uintptr_t)wc->qp_cookie)->sq,
				     freed);

	spin_lock(&queue->lock);
	has_room = bridge_unpolled(queue) < queue->ring.capacity;
	if (has_room) {
		struct ib_uverbs_wc *entry = bridge_entry(&queue->ring, queue->index++);

		/* Our opcodes and flags have libibverbs' values. */
		*entry = (struct ib_uverbs_wc){
			.wr_id = wc->wr_id,
			.status = wc->status,
			.opcode = wc->opcode,
			.vendor_err = wc->vendor_err,
			.byte_len = wc->byte_len,
			.ex.imm_data = wc->imm_data,
			.qp_num = wc->qpn,
			.src_qp = wc->src_qpn,
			.wc_flags = wc->flags,
			.pkey_index = wc->pkey_index,
			.slid = wc->slid,
			.sl = wc->sl,
			.dlid_path_bits = wc->dlid_path_bits,
			.port_num = wc->port,
		};
		/* The provider loads this with acquire. */
		smp_store_release(&queue->ring.shared->producer_index,
				  queue->index & queue->ring.mask);
	}
	spin_unlock(&queue->lock);
	return has_room;
}

void bridge_user_cq_init(struct bridge_cq *cq)
{
	spin_lock_init(&cq->queue.lock);
	cq->sink.put = put_completion;
}

/* This gives a new CQ its first ring, too. */
int bridge_user_cq_resize(struct bridge_cq *cq, u32 entries, struct ib_udata *udata)
{
	u32 capacity = min_t(u32, roundup_pow_of_two(entries + 1) - 1,
			     cq->native->object.context->device->attr.max_cqe);
	struct rxe_create_cq_resp response;
	struct bridge_ring spare = {};
	int err;

	static_assert(sizeof(response) == sizeof(struct rxe_resize_cq_resp));
	err = bridge_ring_alloc(cq->user, &spare, capacity, sizeof(struct ib_uverbs_wc));
	response.mi = bridge_ring_info(&spare);
	err = err ?: bridge_respond(udata, &response, sizeof(response));
	if (!err && cq->queue.ring.shared)
		err = bridge_queue_move(&cq->queue, &spare, entries, true);
	else if (!err)
		swap(cq->queue.ring, spare);
	cq->ib.cqe = cq->queue.ring.capacity;
	bridge_ring_free(cq->user, &spare);
	return err;
}
