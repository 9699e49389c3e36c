// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Rings and entries in the rxe provider's format. */
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <string.h>
#include <sys/param.h>

#include "rxe.h"

bool rxe_ring_init(struct ring *ring, void *mapping)
{
	struct rxe_queue_buf *shared = mapping;

	ring->data = shared->data;
	ring->tail = &shared->producer_index;
	ring->head = &shared->consumer_index;
	ring->index_mask = shared->index_mask;
	ring->reserved = (*ring->tail - *ring->head) & ring->index_mask;
	ring->desc.entries = shared->index_mask + 1;
	ring->desc.stride = 1U << shared->log2_elem_size;
	return sizeof(*shared) + (uint64_t)ring->desc.entries * ring->desc.stride <=
	       ring->desc.size;
}

static void fill_dma(struct rxe_dma_info *dma, const void *pieces, uint32_t count)
{
	memcpy(dma->sge, pieces, MAX_SGE * sizeof(*dma->sge));
	dma->num_sge = count;
	for (uint32_t i = 0; i < MIN(count, MAX_SGE); i++)
		dma->length += dma->sge[i].length;
}

static void fill_target(struct rxe_send_wr *wr, const struct rnicpi_send_wqe *wqe)
{
	switch (wqe->opcode) {
	case RNICPI_WR_BIND_MW:
		wr->wr.mw.addr = wqe->key.addr;
		wr->wr.mw.length = wqe->key.length;
		wr->wr.mw.mr_lkey = wqe->key.mr_lkey;
		wr->wr.mw.mw_rkey = wqe->key.new_key;
		wr->wr.mw.rkey = wqe->key.new_key;
		wr->wr.mw.access = wqe->key.access;
		break;
	case RNICPI_WR_COMPARE_SWAP:
	case RNICPI_WR_FETCH_ADD:
		wr->wr.atomic.remote_addr = wqe->rdma.remote_addr;
		wr->wr.atomic.compare_add = wqe->rdma.compare_add;
		wr->wr.atomic.rkey = wqe->rdma.rkey;
		break;
	default:
		wr->wr.rdma.remote_addr = wqe->rdma.remote_addr;
		wr->wr.rdma.rkey = wqe->rdma.rkey;
	}
}

size_t rxe_send_entry(void *entry, const struct rnicpi_send_wqe *wqe, const struct object *ah)
{
	struct rxe_send_wqe *theirs = memset(entry, 0, sizeof(*theirs));

	theirs->wr.opcode = wqe->opcode;
	theirs->wr.send_flags = wqe->flags;
	theirs->wr.ex.invalidate_rkey = wqe->invalidate_rkey;
	fill_dma(&theirs->dma, wqe + 1, wqe->count);
	if (wqe->flags & RNICPI_SEND_INLINE) {
		theirs->dma.num_sge = wqe->count % 2;
		theirs->dma.length = wqe->count;
	} else if (wqe->opcode == RNICPI_WR_ATOMIC_WRITE) {
		theirs->dma.num_sge = 0;
	}
	if (ah) {
		theirs->wr.wr.ud.remote_qpn = wqe->ud.qpn;
		theirs->wr.wr.ud.remote_qkey = wqe->ud.qkey;
		theirs->wr.wr.ud.ah_num = ah->key;
	} else {
		fill_target(&theirs->wr, wqe);
	}
	return sizeof(*theirs);
}

size_t rxe_recv_entry(void *entry, const struct rnicpi_recv_wqe *wqe)
{
	struct rxe_recv_wqe *theirs = memset(entry, 0, sizeof(*theirs));

	fill_dma(&theirs->dma, wqe + 1, wqe->num_sge);
	return sizeof(*theirs);
}
