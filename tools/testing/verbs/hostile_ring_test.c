// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A program that corrupts its rings fails its own QP, and harms no other. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/hostile.h"
#include "lib/verbs/scenario.h"

/* The key that lets kernel consumers name any memory. */
#define KERNEL_DMA_KEY 0x000000ff

FIXTURE(hostile)
{
	struct pair pair;
	struct neighbours neighbours;
};

FIXTURE_SETUP(hostile)
{
	pair_open(&self->pair, &(struct endpoint_opts){ .size = 4 * PAGE });
	neighbours_open(&self->neighbours, &self->pair);
}

FIXTURE_TEARDOWN(hostile)
{
	neighbours_close(&self->neighbours);
	pair_close(&self->pair);
}

struct send_entry {
	struct rnicpi_send_wqe wqe;
	struct rnicpi_sge sge;
};

static void store(uint32_t *word, uint32_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static void kick(struct endpoint *ep)
{
	CHECK_OK(raw_kick(ep->context->fd, ep->qp->doorbell));
}

/* Connects afresh, and writes a good WRITE as the first entry without publishing it. */
static struct send_entry *draft_write(struct endpoint *a, struct endpoint *b)
{
	struct send_entry *entry = entry_at(&a->qp->sq, 0);

	connect_endpoints(a, b);
	*entry = (struct send_entry){
		.wqe = { .wr_id = 1,
			 .opcode = RNICPI_WR_WRITE,
			 .flags = RNICPI_SEND_SIGNALED,
			 .count = 1,
			 .rdma = { .remote_addr = b->self.iova, .rkey = b->self.rkey } },
		.sge = sge_at(a, 0, 64),
	};
	return entry;
}

static void publish_draft(struct endpoint *a, uint32_t status)
{
	store(&a->qp->sq.ring->tail, RNICPI_RING_START + 1);
	kick(a);
	expect_send(a, 1, status);
	expect_state(a->qp, status ? RNICPI_QPS_ERR : RNICPI_QPS_RTS);
}

TEST_PAIR(hostile, an_entry_written_without_the_library_works)
{
	struct send_entry *entry = draft_write(a, b);

	/* Fields that the opcode does not use are ignored. */
	entry->wqe.imm_data = UINT32_MAX;
	entry->wqe.rdma.swap = UINT64_MAX;
	entry->wqe.pad[5] = UINT64_MAX;
	publish_draft(a, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(hostile, an_unknown_opcode_fails_the_qp)
{
	for (unsigned int opcode = 0; opcode <= UINT8_MAX; opcode += opcode < 35 ? 1 : 11) {
		if (opcode < 32 && (a->qp->opcodes & 1U << opcode))
			continue;
		note("opcode %u", opcode);
		draft_write(a, b)->wqe.opcode = opcode;
		publish_draft(a, RNICPI_WC_LOC_QP_OP_ERR);
	}
	expect_untouched(b);
}

TEST_PAIR(hostile, an_unknown_flag_fails_the_qp)
{
	for (uint8_t flag = RNICPI_SEND_INLINE << 1; flag; flag <<= 1) {
		draft_write(a, b)->wqe.flags |= flag;
		publish_draft(a, RNICPI_WC_LOC_QP_OP_ERR);
	}
	expect_untouched(b);
}

static void expect_bad_counts(struct endpoint *a, struct endpoint *b, uint8_t flags, uint32_t limit)
{
	const uint16_t counts[] = { limit + 1, 0x1001, 0x8000, UINT16_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct send_entry *entry = draft_write(a, b);

		note("count %u", counts[i]);
		entry->wqe.flags = flags;
		entry->wqe.count = counts[i];
		publish_draft(a, RNICPI_WC_LOC_QP_OP_ERR);
	}
	expect_untouched(b);
}

TEST_PAIR(hostile, too_many_pieces_fail_the_qp)
{
	expect_bad_counts(a, b, 0, a->qp->cap.max_send_sge);
}

TEST_PAIR(hostile, too_much_inline_data_fails_the_qp)
{
	expect_bad_counts(a, b, RNICPI_SEND_INLINE, a->qp->cap.max_inline);
}

TEST_PAIR(hostile, inline_data_without_a_payload_fails_the_qp)
{
	const uint8_t opcodes[] = { RNICPI_WR_READ, RNICPI_WR_FETCH_ADD, RNICPI_WR_LOCAL_INV };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct send_entry *entry = draft_write(a, b);

		entry->wqe.opcode = opcodes[i];
		entry->wqe.flags = RNICPI_SEND_INLINE;
		entry->wqe.count = 8;
		publish_draft(a, RNICPI_WC_LOC_QP_OP_ERR);
	}
}

TEST_PAIR(hostile, extreme_addresses_and_lengths_fail_the_qp)
{
	draft_write(a, b)->sge.addr = UINT64_MAX;
	publish_draft(a, RNICPI_WC_LOC_PROT_ERR);
	/* With a whole packet inside the region, the responder would be the first to refuse it. */
	draft_write(a, b)->sge = sge_at(a, a->size - 64, 1U << 31);
	publish_draft(a, RNICPI_WC_LOC_PROT_ERR);
	draft_write(a, b)->sge.length = UINT32_MAX;
	publish_draft(a, RNICPI_WC_LOC_LEN_ERR);
	draft_write(a, b)->wqe.rdma.remote_addr = UINT64_MAX;
	publish_draft(a, RNICPI_WC_REM_ACCESS_ERR);
	expect_untouched(b);
}

TEST_PAIR(hostile, the_kernels_key_is_no_key_to_a_program)
{
	draft_write(a, b)->sge.lkey = KERNEL_DMA_KEY;
	publish_draft(a, RNICPI_WC_LOC_PROT_ERR);
	draft_write(a, b)->wqe.rdma.rkey = KERNEL_DMA_KEY;
	publish_draft(a, RNICPI_WC_REM_ACCESS_ERR);

	connect_endpoints(a, b);
	post(a, RNICPI_WR_READ, .length = 8, .lkey = KERNEL_DMA_KEY);
	expect_send(a, 0, RNICPI_WC_LOC_PROT_ERR);

	connect_endpoints(a, b);
	post_recv(b, .length = 8, .lkey = KERNEL_DMA_KEY);
	post(a, RNICPI_WR_SEND, .length = 8);
	expect_recv(b, 0, RNICPI_WC_LOC_PROT_ERR);
	expect_untouched(a);
	expect_untouched(b);
}

TEST_PAIR(hostile, a_receive_with_too_many_pieces_fails_both_qps)
{
	const uint32_t counts[] = { b->qp->cap.max_recv_sge + 1, 0x10001, 1U << 28, UINT32_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		connect_endpoints(a, b);
		post_recv(b, .id = 1, .length = 64);
		store(&((struct rnicpi_recv_wqe *)entry_at(&b->qp->rq, 0))->num_sge, counts[i]);
		post(a, RNICPI_WR_SEND, .length = 64);
		expect_send(a, 0, RNICPI_WC_REM_OP_ERR);
		expect_recv(b, 1, RNICPI_WC_LOC_QP_OP_ERR);
	}
	expect_untouched(b);
}

/* Each is more than a queue ahead of a consumer that has taken one entry. */
static uint32_t impossible_index(const struct rnicpi_queue *queue, unsigned int which)
{
	const uint32_t indices[] = { queue->mask + 3, 1U << 31, UINT32_MAX, 0 };

	return RNICPI_RING_START + indices[which];
}

TEST_PAIR(hostile, an_impossible_send_tail_is_fatal_to_the_qp)
{
	for (unsigned int which = 0; which < 4; which++) {
		connect_endpoints(a, b);
		transfer(a, b, RNICPI_WR_WRITE);
		store(&a->qp->sq.ring->tail, impossible_index(&a->qp->sq, which));
		kick(a);
		expect_event(a->context, RNICPI_EVENT_QP_FATAL, a->qp);
		expect_state(a->qp, RNICPI_QPS_ERR);
		kick(a);
		expect_no_wc(a->send_cq);
	}
	connect_endpoints(a, b);
	expect_working(a, b);
}

TEST_PAIR(hostile, an_impossible_receive_tail_is_fatal_to_the_qp)
{
	for (unsigned int which = 0; which < 4; which++) {
		connect_endpoints(a, b);
		transfer(a, b, RNICPI_WR_SEND);
		store(&b->qp->rq.ring->tail, impossible_index(&b->qp->rq, which));
		post(a, RNICPI_WR_SEND);
		expect_event(b->context, RNICPI_EVENT_QP_FATAL, b->qp);
		expect_state(b->qp, RNICPI_QPS_ERR);
		expect_no_wc(b->recv_cq);
	}
	connect_endpoints(a, b);
	expect_working(a, b);
}

TEST_PAIR(hostile, an_impossible_cq_head_is_an_overrun)
{
	struct rnicpi_cq *cq = b->recv_cq;

	store(&cq->queue.ring->head, 1U << 31);
	for (uint32_t i = 0; i <= cq->entries; i++) {
		post_recv(b, .id = i);
		post(a, RNICPI_WR_SEND);
		if (i < cq->entries)
			expect_send(a, 0, RNICPI_WC_SUCCESS);
	}
	expect_state(b->qp, RNICPI_QPS_ERR);
	CHECK_EQ(RNICPI_RING_FAILED, cq->queue.ring->state);
}

TEST_PAIR(hostile, the_kernel_does_not_believe_its_own_words_in_a_ring)
{
	post_recv(b, .id = 1, .length = 64);
	store(&b->qp->rq.ring->head, 0x7777);
	store(&b->qp->rq.ring->state, RNICPI_QPS_ERR);
	store(&b->recv_cq->queue.ring->tail, 0x7777);
	store(&b->recv_cq->queue.ring->arm, UINT32_MAX);
	store(&a->qp->sq.ring->head, 0x7777);
	post(a, RNICPI_WR_SEND, .length = 64);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	expect_no_wc(b->recv_cq);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(hostile, forging_the_state_does_not_make_a_qp_send)
{
	move_to(a, RNICPI_QPS_RESET);
	move_to(a, RNICPI_QPS_RTR);
	store(&a->qp->sq.ring->state, RNICPI_QPS_RTS);
	post(a, RNICPI_WR_WRITE, .length = 64);
	kick(a);
	CHECK_EQ(RNICPI_QPS_RTR, qp_info(a->qp).attr.state);
	expect_untouched(b);
}

TEST_PAIR(hostile, garbage_in_the_doorbells_loses_no_request)
{
	struct rnicpi_doorbell *doorbell = a->context->doorbell;

	set_poll_us(100000);
	for (uint32_t round = 0; round < 8; round++) {
		wake_poller(a);
		for (size_t i = 0; i < ARRAY_SIZE(doorbell->leaf); i++)
			__atomic_or_fetch(&doorbell->leaf[i],
					  round % 2 ? ~0ULL : word_at(a->buf + 8 * i),
					  __ATOMIC_SEQ_CST);
		memset(doorbell->middle, 0xff, sizeof(doorbell->middle));
		set_word(&doorbell->top, UINT64_MAX);
		expect_working(a, b);
	}
}

TEST_F(hostile, forging_need_kick_stalls_no_other_context)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;

	set_poll_us(0);
	store(&a->context->doorbell->need_kick, 0);
	post(a, RNICPI_WR_WRITE, .id = 1);
	expect_working(b, a);
	store(&a->context->doorbell->need_kick, 1);
	kick(a);
	expect_send(a, 1, RNICPI_WC_SUCCESS);
}

TEST_HARNESS_MAIN
