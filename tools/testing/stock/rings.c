// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A program that writes into the rings of libibverbs' rxe provider. See verbs_test.sh. */
#include <errno.h>
#include <kselftest_harness.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "lib/stock/end.h"

#define KERNEL_ADDRESS	0xffffffff81000000
#define SCRIBBLES	60

/* A context numbers its rings in the order that they are made. */
enum { CQ = 1, SQ, RQ };

FIXTURE(pair)
{
	struct end near, far;
};

static void open_pair(FIXTURE_DATA(pair) * self, enum ibv_qp_type type)
{
	end_open(&self->near, "sim0");
	end_open(&self->far, "sim1");
	end_add_qp(&self->near, type, 0);
	end_add_qp(&self->far, type, 0);
	if (type != IBV_QPT_UD)
		ends_connect(&self->near, &self->far);
}

static void close_pair(FIXTURE_DATA(pair) * self)
{
	end_close(&self->near);
	end_close(&self->far);
}

FIXTURE_SETUP(pair)
{
	open_pair(self, IBV_QPT_RC);
}

FIXTURE_TEARDOWN(pair)
{
	close_pair(self);
}

static void *map(const struct end *end, int number, size_t size, int flags)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, end->context->cmd_fd,
		    (off_t)number * getpagesize());
}

static size_t size_of(const struct rxe_queue_buf *ring)
{
	return sizeof(*ring) + ((ring->index_mask + 1UL) << ring->log2_elem_size);
}

static struct rxe_queue_buf *ring_of(const struct end *end, int number)
{
	struct rxe_queue_buf *head = map(end, number, sizeof(*head), MAP_SHARED), *ring;

	MUST(head != MAP_FAILED);
	ring = map(end, number, size_of(head), MAP_SHARED);
	MUST(ring != MAP_FAILED && !munmap(head, sizeof(*head)));
	return ring;
}

/* Returns the errno. */
static int ring_doorbell(const struct end *end)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp, requests, pieces, request_size;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		(uintptr_t)&response, end->qp->handle, 0, 0, sizeof(struct ibv_send_wr),
	};

	return write(end->context->cmd_fd, &command, sizeof(command)) < 0 ? errno : 0;
}

/* A signalled WRITE of nothing, for the caller to spoil. It is posted at the next doorbell. */
static struct rxe_send_wqe *add_write(FIXTURE_DATA(pair) * self, struct rxe_queue_buf *sq)
{
	struct rxe_send_wqe *entry = (void *)sq->data + (sq->producer_index << sq->log2_elem_size);

	memset(entry, 0, 1UL << sq->log2_elem_size);
	entry->wr.send_flags = IBV_SEND_SIGNALED;
	entry->wr.wr.rdma.remote_addr = (uintptr_t)self->far.buffer;
	entry->wr.wr.rdma.rkey = self->far.mr->rkey;
	sq->producer_index = (sq->producer_index + 1) & sq->index_mask;
	return entry;
}

static void expect_working(struct end *end)
{
	MUST(end_run(end, (struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE }) == IBV_WC_SUCCESS);
}

TEST_F(pair, only_a_ring_can_be_mapped)
{
	size_t beyond = size_of(ring_of(&self->near, SQ)) + getpagesize();

	EXPECT_EQ(MAP_FAILED, map(&self->near, 0, 1, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map(&self->near, RQ + 1, 1, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map(&self->near, SQ, beyond, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map(&self->near, SQ, 1, MAP_PRIVATE));
	ASSERT_EQ(0, ibv_destroy_qp(self->near.qp));
	self->near.qp = NULL;
	EXPECT_EQ(MAP_FAILED, map(&self->near, SQ, 1, MAP_SHARED));
}

/* In strict mode any system call but read, write and exit is fatal, and the file is closed. */
TEST_F(pair, a_poll_and_a_receive_need_no_system_call)
{
	const struct ibv_send_wr send = { .opcode = IBV_WR_SEND };
	struct ibv_wc wc;
	int status;

	end_post_recv(&self->far);
	ASSERT_EQ(IBV_WC_SUCCESS, end_run(&self->near, send));
	if (!fork()) {
		close(self->far.context->cmd_fd);
		MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
		end_post_recv(&self->far);
		syscall(SYS_exit, ibv_poll_cq(self->far.cq, 1, &wc) != 1 || wc.status);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

TEST_F(pair, sizes_beyond_the_entry_are_refused)
{
	struct rxe_queue_buf *sq = ring_of(&self->near, SQ);

	add_write(self, sq)->dma.num_sge = 1000;
	EXPECT_EQ(EINVAL, ring_doorbell(&self->near));
	add_write(self, sq)->dma.length = 1 << 20;
	EXPECT_EQ(EINVAL, ring_doorbell(&self->near));
	expect_working(&self->near);
}

TEST_F(pair, inline_data_never_comes_from_an_address_in_the_entry)
{
	struct rxe_send_wqe *entry = add_write(self, ring_of(&self->near, SQ));
	const struct rxe_sge piece = { KERNEL_ADDRESS, sizeof(piece), 0 };

	entry->wr.send_flags |= IBV_SEND_INLINE;
	entry->dma.num_sge = 1;
	entry->dma.length = sizeof(piece);
	entry->dma.sge[0] = piece;
	ASSERT_EQ(0, ring_doorbell(&self->near));
	ASSERT_EQ(IBV_WC_SUCCESS, end_completion(&self->near).status);
	EXPECT_EQ(0, memcmp(self->far.buffer, &piece, sizeof(piece)));
}

TEST_F(pair, a_refusal_keeps_what_came_before_and_drops_what_came_after)
{
	struct rxe_queue_buf *sq = ring_of(&self->near, SQ);

	add_write(self, sq)->wr.wr_id = 1;
	add_write(self, sq)->wr.opcode = IBV_WR_TSO;
	add_write(self, sq)->wr.wr_id = 3;
	EXPECT_EQ(EINVAL, ring_doorbell(&self->near));
	add_write(self, sq)->wr.wr_id = 4;
	EXPECT_EQ(0, ring_doorbell(&self->near));
	EXPECT_EQ(1, end_completion(&self->near).wr_id);
	EXPECT_EQ(4, end_completion(&self->near).wr_id);
}

TEST_F(pair, an_impossible_send_index_is_refused)
{
	ring_of(&self->near, SQ)->producer_index = END_DEPTH + 1;
	EXPECT_EQ(EIO, ring_doorbell(&self->near));
	expect_working(&self->near);
}

static void send_nothing(struct end *end)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND };

	MUST(!ibv_post_send(end->qp, &wr, &bad));
}

TEST_F(pair, an_impossible_receive_index_fails_the_qp)
{
	ring_of(&self->far, RQ)->producer_index = END_DEPTH + 1;
	send_nothing(&self->near);
	EXPECT_EQ(self->far.qp, end_event(&self->far, IBV_EVENT_QP_FATAL).element.qp);
}

TEST_F(pair, a_receive_with_too_many_pieces_fails)
{
	end_post_recv(&self->far);
	((struct rxe_recv_wqe *)ring_of(&self->far, RQ)->data)->dma.num_sge = ~0U;
	send_nothing(&self->near);
	EXPECT_EQ(IBV_WC_LOC_QP_OP_ERR, end_completion(&self->far).status);
}

TEST_F(pair, a_datagram_needs_a_handle_that_exists)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND };
	struct rxe_send_wqe *entry;

	close_pair(self);
	open_pair(self, IBV_QPT_UD);
	wr.wr.ud.ah = ibv_create_ah(self->near.pd, &self->far.address);
	ASSERT_EQ(0, ibv_post_send(self->near.qp, &wr, &bad));
	ASSERT_EQ(0, ibv_destroy_ah(wr.wr.ud.ah));
	entry = add_write(self, ring_of(&self->near, SQ));
	entry->wr = ((struct rxe_send_wqe *)ring_of(&self->near, SQ)->data)->wr;
	ASSERT_NE(0, entry->wr.wr.ud.ah_num);
	EXPECT_EQ(EINVAL, ring_doorbell(&self->near));
}

/* Small numbers pass more checks than others. */
static void scribble(void *memory, size_t size)
{
	for (int count = rand() % 4; count; count--)
		((uint32_t *)memory)[rand() % (size / 4)] = rand() % 2 ? rand() % 18 : mrand48();
}

static void scribble_under_traffic(FIXTURE_DATA(pair) * self)
{
	struct rxe_queue_buf *rings[] = { ring_of(&self->near, SQ), ring_of(&self->far, RQ),
					  ring_of(&self->near, CQ), ring_of(&self->far, CQ) };

	for (int i = 0; i < END_DEPTH; i++)
		end_post_recv(&self->far);
	scribble(rings[1]->data, 256);
	for (int i = 0; i < END_DEPTH / 2; i++) {
		struct rxe_send_wqe *entry = add_write(self, rings[0]);

		entry->wr.opcode = rand() % 17;
		scribble(&entry->wr, 56);
		scribble(&entry->dma, 64);
		ring_doorbell(&self->near);
	}
	for (int i = 0; i < 4; i++) {
		scribble(&rings[i]->producer_index, 4);
		scribble(&rings[i]->consumer_index, 4);
	}
	ring_doorbell(&self->near);
	ibv_resize_cq(self->far.cq, 1 + rand() % 100);
	for (int i = 0; i < 4; i++)
		munmap(rings[i], size_of(rings[i]));
}

/* The kernel's log is the other witness. */
TEST_F_TIMEOUT(pair, scribbles_do_no_harm_to_another_pair, 600)
{
	for (int i = 0; i < SCRIBBLES; i++) {
		FIXTURE_DATA(pair) victim;

		open_pair(&victim, i % 3 ? IBV_QPT_RC : IBV_QPT_UD);
		scribble_under_traffic(&victim);
		close_pair(&victim);
	}
	expect_working(&self->near);
	for (int i = 0; i < BUFFER_SIZE; i++)
		ASSERT_EQ(0, self->far.buffer[i]);
}

TEST_HARNESS_MAIN
