// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting requests that are mostly valid, straight into the rings. */
#include <string.h>
#include <sys/param.h>

#include "fuzz/fabric.h"
#include "fuzz/ops.h"
#include "fuzz/rxe.h"
#include "lib/buffer.h"
#include "lib/raw.h"
#include "lib/verbs/post.h"

#define LONGEST_ENTRY 1024
/* More than it takes to wake a poller. */
#define EAGER_KICKS 6

struct send_entry {
	struct rnicpi_send_wqe wqe;
	struct rnicpi_sge pieces[MAX_SGE];
};

struct recv_entry {
	struct rnicpi_recv_wqe wqe;
	struct rnicpi_sge pieces[MAX_SGE];
};

static void set_bit(uint64_t *words, uint32_t bit)
{
	__atomic_fetch_or(&words[bit / 64], 1ULL << bit % 64, __ATOMIC_SEQ_CST);
}

void notify(const struct object *qp)
{
	const struct ring *ring = qp->context->doorbell;
	struct rnicpi_doorbell *doorbell = ring ? (void *)ring->shared : NULL;
	uint32_t number = qp->doorbell;

	if (qp->context->is_rxe) {
		for (int left = poller_is_allowed() ? EAGER_KICKS : 1; left; left--)
			uverbs_doorbell(qp);
		return;
	}
	if (doorbell && poller_is_allowed()) {
		set_bit(doorbell->leaf, number);
		set_bit(doorbell->middle, number / 64);
		set_bit(&doorbell->top, number / 64 / 64);
		if (!__atomic_load_n(&doorbell->need_kick, __ATOMIC_SEQ_CST)) {
			__atomic_fetch_add(&depth.polled_posts, 1, __ATOMIC_RELAXED);
			return;
		}
	}
	for (int left = poller_is_allowed() ? EAGER_KICKS : 1; left; left--)
		raw_kick(qp->context->fd, number);
}

/* @entry has LONGEST_ENTRY bytes, and its pieces follow a header of @size. */
static void produce(const struct step *step, const struct ring *ring, void *entry, size_t size,
		    unsigned int copies)
{
	uint32_t tail = *ring->tail;

	spoil(step, entry, size + 2 * sizeof(struct rnicpi_sge));
	for (; copies; copies--)
		memcpy(ring_entry(ring, tail++), entry, MIN(LONGEST_ENTRY, ring->desc.stride));
	__atomic_store_n(ring->tail, tail & ring->index_mask, __ATOMIC_RELEASE);
}

static void produce_recv(const struct step *step, const struct ring *ring,
			 const struct recv_entry *entry, unsigned int copies)
{
	uint64_t words[LONGEST_ENTRY / sizeof(uint64_t)] = { 0 };

	memcpy(words, entry, sizeof(*entry));
	produce(step, ring, words,
		ring->shared ? sizeof(entry->wqe) : rxe_recv_entry(words, &entry->wqe), copies);
}

static void produce_send(struct step *step, const struct object *qp, const struct send_entry *entry,
			 unsigned int copies)
{
	uint64_t words[LONGEST_ENTRY / sizeof(uint64_t)] = { 0 };
	size_t size = sizeof(entry->wqe);

	memcpy(words, entry, sizeof(*entry));
	if (qp->context->is_rxe)
		size = rxe_send_entry(words, &entry->wqe, qp->subtype != RNICPI_QP_UD ? NULL :
				      pick_object(step, qp->context, RNICPI_OBJECT_AH));
	produce(step, qp->ring, words, size, copies);
}

static uint32_t capacity_of(const struct ring *ring)
{
	return ring->shared ? ring->desc.entries : ring->index_mask - ring->reserved;
}

static unsigned int pick_copies(struct step *step, const struct ring *ring)
{
	unsigned int copies = CHOOSE(step, 1, 1, 1, 1, 2, 2, 3, 4, 8, 20, 70);

	return MIN(copies, capacity_of(ring));
}

/* Where @length bytes go in a region or window: mostly inside it, and often at its very end. */
static uint64_t pick_place(struct step *step, const struct object *memory, uint64_t length)
{
	uint64_t slack = memory->length - MIN(length, memory->length);
	uint8_t choice = take(step);

	if (choice >= 252)
		return memory->iova - 1 - choice % 4;
	if (choice >= 240)
		return memory->iova + slack + 1 + choice % 4 * 7;
	if (choice >= 176)
		return memory->iova + slack;
	return memory->iova + MIN(slack, choice * (choice % 4 ? 24U : 25U));
}

static uint32_t pick_length(struct step *step, const struct object *memory)
{
	uint32_t length = CHOOSE(step, 64, 0, 1, 8, 40, 255, 256, 257, 1000, 1024, 1025, PAGE,
				 PAGE + 1, 3 * PAGE, 70 * KIB, 1U << 31);

	return rarely(step) ? length : MIN(length, memory->length);
}

/* A plain region unless the choice says otherwise, since a fast one is often not valid. */
static const struct object *pick_region(struct step *step, struct context *context)
{
	uint8_t choice = take(step);

	if (choice >= 208)
		return pick_object(step, context, choice % 2 ? RNICPI_OBJECT_MR : RNICPI_OBJECT_MW);
	return find_object(step, context, RNICPI_OBJECT_MR, 0) ?:
	       fuzz_make_object(PLAIN, context, RNICPI_OBJECT_MR);
}

/* Fills every piece, so that a count that is changed later finds valid ones. */
static void fill_pieces(struct rnicpi_sge *pieces, const struct object *memory, uint64_t addr,
			uint32_t length)
{
	for (int i = 0; i < MAX_SGE; i++)
		pieces[i] = (struct rnicpi_sge){ addr, length, memory->key };
}

static uint32_t pick_count(struct step *step, const struct ring *ring, size_t header_size)
{
	uint32_t room = (ring->desc.stride - header_size) / sizeof(struct rnicpi_sge);
	uint32_t count = CHOOSE(step, 1, 1, 1, 1, 2, 3, 0, 30);

	return MIN(count, room);
}

static const struct ring *receive_ring(const struct object *qp)
{
	return qp->srq ? qp->srq->ring : qp->rq;
}

void op_recv(struct step *step)
{
	const struct object *qp = pick_qp(step), *memory = pick_region(step, qp->context);
	const struct ring *ring = receive_ring(qp);
	uint32_t length = pick_length(step, memory);
	struct recv_entry entry = { 0 };

	if (!ring)
		return;
	fill_pieces(entry.pieces, memory, pick_place(step, memory, length), length);
	entry.wqe.num_sge = pick_count(step, ring, sizeof(entry.wqe));
	produce_recv(step, ring, &entry, pick_copies(step, ring));
	if (ring->shared && ring->shared->state == RNICPI_QPS_ERR)
		notify(qp);
}

/* Tops the queue up to @wanted receives of a whole region. */
static void provide_receives(const struct object *qp, uint32_t wanted)
{
	const struct object *memory = pick_region(PLAIN, qp->context);
	const struct ring *ring = receive_ring(qp);
	struct recv_entry entry = { .wqe.num_sge = 1 };
	uint32_t posted;

	if (!ring)
		return;
	fill_pieces(entry.pieces, memory, memory->iova, memory->length);
	posted = (*ring->tail - *ring->head - ring->reserved) & ring->index_mask;
	wanted = MIN(wanted, capacity_of(ring));
	if (posted < wanted)
		produce_recv(PLAIN, ring, &entry, wanted - posted);
}

/* A key that can be invalidated. */
static struct object *pick_grant(struct step *step, struct context *context)
{
	return take(step) % 2 ? pick_fast_mr(step, context) :
				pick_object(step, context, RNICPI_OBJECT_MW);
}

static void fill_key_change(struct step *step, struct context *context, struct rnicpi_send_wqe *wqe)
{
	struct object *grant;

	wqe->key.access = pick_access(step) & ~RNICPI_ACCESS_MW_BIND;
	if (wqe->opcode == RNICPI_WR_REG_MR) {
		grant = pick_fast_mr(step, context);
		wqe->key.addr = CHOOSE(step, PAGE, 0, 1, UINT64_MAX - grant->length, UINT64_MAX);
	} else {
		const struct object *region = pick_region(step, context);

		grant = pick_object(step, context, RNICPI_OBJECT_MW);
		wqe->key.access &= ~RNICPI_ACCESS_LOCAL_WRITE;
		wqe->key.length = pick_length(step, region);
		wqe->key.addr = pick_place(step, region, wqe->key.length);
		wqe->key.mr_lkey = region->key;
		grant->length = wqe->key.length;
	}
	grant->key = rnicpi_next_key(grant->key);
	grant->iova = wqe->key.access & RNICPI_ACCESS_ZERO_BASED ? 0 : wqe->key.addr;
	wqe->key.new_key = grant->key;
}

static void fill_datagram(struct step *step, const struct object *peer, struct rnicpi_send_wqe *wqe)
{
	wqe->ud.av = pick_path(step, peer->context->device);
	wqe->ud.qpn = peer->qpn;
	wqe->ud.qkey = CHOOSE(step, FUZZ_QKEY, FUZZ_QKEY, FUZZ_QKEY, 1U << 31, 0);
	if (sometimes(step)) {
		pick_group(step, &wqe->ud.av.dgid, &wqe->ud.av.dlid);
		wqe->ud.av.flags = RNICPI_AH_GRH;
		wqe->ud.qpn = RNICPI_MULTICAST_QPN;
	}
}

static void fill_remote(struct step *step, const struct object *peer, struct rnicpi_send_wqe *wqe,
			uint64_t length)
{
	const struct object *memory = pick_region(step, peer->context);

	wqe->rdma.remote_addr = pick_place(step, memory, length);
	wqe->rdma.rkey = memory->key;
	wqe->rdma.compare_add = 1;
	if (wqe->opcode == RNICPI_WR_SEND_INV)
		wqe->invalidate_rkey = pick_grant(step, peer->context)->key;
}

static void fill_transfer(struct step *step, struct object *qp, const struct ring *ring,
			  struct send_entry *entry)
{
	const struct object *memory = pick_region(step, qp->context);
	struct rnicpi_send_wqe *wqe = &entry->wqe;
	uint32_t length = pick_length(step, memory), count = pick_count(step, ring, sizeof(*wqe));

	if (!rarely(step) && (is_atomic(wqe->opcode) || wqe->opcode == RNICPI_WR_ATOMIC_WRITE)) {
		length = sizeof(uint64_t);
		count = 1;
	}
	fill_pieces(entry->pieces, memory, pick_place(step, memory, length), length);
	wqe->count = count;
	if (take(step) >= 208 && RNICPI_WRS_WITH_PAYLOAD & 1U << wqe->opcode) {
		wqe->flags |= RNICPI_SEND_INLINE;
		wqe->count = MIN(length, ring->desc.stride - sizeof(*wqe));
	}
	if (qp->subtype == RNICPI_QP_UD)
		fill_datagram(step, peer_of(qp), wqe);
	else
		fill_remote(step, peer_of(qp), wqe, (uint64_t)length * count);
}

static uint8_t pick_opcode(struct step *step, const struct object *qp)
{
	uint8_t opcode = CHOOSE(step, RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_READ,
				RNICPI_WR_SEND_IMM, RNICPI_WR_WRITE_IMM, RNICPI_WR_COMPARE_SWAP,
				RNICPI_WR_FETCH_ADD, RNICPI_WR_ATOMIC_WRITE, RNICPI_WR_BIND_MW,
				RNICPI_WR_REG_MR, RNICPI_WR_LOCAL_INV, RNICPI_WR_SEND_INV,
				RNICPI_WR_READ);
	bool any = rarely(step);

	if (!any && qp->subtype == RNICPI_QP_UD)
		return opcode % 2 ? RNICPI_WR_SEND_IMM : RNICPI_WR_SEND;
	if (!any && qp->subtype == RNICPI_QP_UC && (opcode == RNICPI_WR_READ || is_atomic(opcode)))
		return RNICPI_WR_WRITE;
	return opcode;
}

void op_send(struct step *step)
{
	struct object *qp = pick_qp(step), *peer = peer_of(qp);
	const struct ring *ring = qp->ring;
	struct send_entry entry = { 0 };
	bool kicks, polls;
	unsigned int copies;

	if (!ring || qp->type != RNICPI_OBJECT_QP)
		return;
	entry.wqe.opcode = pick_opcode(step, qp);
	entry.wqe.flags = take(step) % RNICPI_SEND_INLINE ^ RNICPI_SEND_SIGNALED;
	copies = pick_copies(step, ring);
	kicks = take(step) < 224;
	polls = !rarely(step);
	/* A QP that has failed would flush the rest of most programs. */
	if (take(step) < 192 && state_of(qp) > RNICPI_QPS_SQD)
		connect_qps(PLAIN, qp, peer);
	if (take(step) < 208 && takes_receive(entry.wqe.opcode))
		provide_receives(peer, copies);

	if (entry.wqe.opcode == RNICPI_WR_BIND_MW || entry.wqe.opcode == RNICPI_WR_REG_MR)
		fill_key_change(step, qp->context, &entry.wqe);
	else if (entry.wqe.opcode == RNICPI_WR_LOCAL_INV)
		entry.wqe.invalidate_rkey = pick_grant(step, qp->context)->key;
	else
		fill_transfer(step, qp, ring, &entry);
	produce_send(step, qp, &entry, copies);
	if (kicks)
		notify(qp);
	if (polls) {
		drain_cq(qp->send_cq);
		drain_cq(peer->recv_cq);
	}
}
