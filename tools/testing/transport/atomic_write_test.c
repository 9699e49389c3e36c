// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The 8-byte ATOMIC WRITE. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/keys.h"

#define VALUE 0x0102030405060708ULL

PAIR_FIXTURE(atomic_write, .size = PAGE);

static void expect_invalid(struct endpoint *a, struct endpoint *b, const struct request *request)
{
	CHECK_OK(post_request(a, request));
	expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
	expect_event(b->context, RNICPI_EVENT_QP_REQ_ERR, b->qp);
	expect_untouched(b);
	connect_endpoints(a, b);
}

TEST_PAIR(atomic_write, it_stores_eight_bytes_in_native_order_and_takes_no_receive)
{
	post_recv(b, .id = 1);
	post(a, RNICPI_WR_ATOMIC_WRITE, .remote_offset = PAGE - 8, .swap = VALUE);
	CHECK_EQ(RNICPI_WC_ATOMIC_WRITE, expect_send(a, 0, RNICPI_WC_SUCCESS).opcode);
	CHECK_EQ(VALUE, word_at(b->buf + PAGE - 8));
	expect_pattern(b->buf, PAGE - 8, b->self.seed, 0);
	expect_untouched(a);
	CHECK_EQ(1, qp_info(b->qp).recvs_posted);
}

TEST_PAIR(atomic_write, it_needs_remote_write_and_not_remote_atomic)
{
	struct rnicpi_mr *without = region_with(b, ACCESS_ALL & ~RNICPI_ACCESS_REMOTE_WRITE);
	struct rnicpi_mr *with = region_with(b, ACCESS_ALL & ~RNICPI_ACCESS_REMOTE_ATOMIC);

	expect_denied(a, b, RNICPI_WR_ATOMIC_WRITE, .rkey = without->rkey);
	expect_denied(a, b, RNICPI_WR_ATOMIC_WRITE, .remote_offset = PAGE);
	b->attr.access = ACCESS_REMOTE & ~RNICPI_ACCESS_REMOTE_WRITE;
	connect_endpoints(a, b);
	b->attr.access = RNICPI_ACCESS_REMOTE_WRITE;
	expect_invalid(a, b, REQUEST(RNICPI_WR_ATOMIC_WRITE));
	transfer(a, b, RNICPI_WR_ATOMIC_WRITE, .rkey = with->rkey, .swap = VALUE);
	CHECK_EQ(VALUE, word_at(b->buf));
}

TEST_PAIR(atomic_write, a_misaligned_address_or_memory_is_invalid)
{
	struct rnicpi_mr *shifted =
		MADE(rnicpi_reg_mr_iova(b->pd, b->buf + 4, 64, b->self.iova, ACCESS_ALL));

	expect_invalid(a, b, REQUEST(RNICPI_WR_ATOMIC_WRITE, .remote_offset = 4));
	expect_invalid(a, b, REQUEST(RNICPI_WR_ATOMIC_WRITE, .rkey = shifted->rkey));
}

TEST_PAIR(atomic_write, it_counts_against_max_rd_atomic)
{
	a->attr.max_rd_atomic = 2;
	a->attr.timeout = 0;
	connect_endpoints(a, b);
	move_to(b, RNICPI_QPS_ERR);
	for (int i = 0; i < 5; i++)
		post(a, RNICPI_WR_ATOMIC_WRITE);
	WAIT_FOR(counted(a, "tx_packets") >= 2);
	move_to(a, RNICPI_QPS_ERR);
	CHECK_EQ(2, counted(a, "tx_packets"));
}

TEST_PAIR(atomic_write, a_resend_is_answered_and_not_stored_again)
{
	a->attr.timeout = 15;
	connect_endpoints(a, b);
	set_fault("sim0", RNICPI_SIM_RX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	post(a, RNICPI_WR_ATOMIC_WRITE, .swap = VALUE);
	WAIT_FOR(word_at(b->buf) == VALUE);
	set_word(b->buf, 0);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK(counted(b, "duplicate_requests"));
	CHECK_EQ(0, word_at(b->buf));
}

#define ROUNDS 2000

static void *watch_for_tearing(void *word)
{
	uint64_t seen;

	do {
		seen = word_at(word);
		CHECK(seen == 0 || seen == UINT64_MAX || seen == VALUE);
	} while (seen != VALUE);
	return NULL;
}

TEST_PAIR(atomic_write, a_cpu_never_sees_half_of_it)
{
	pthread_t watcher;

	set_word(b->buf, 0);
	watcher = start_thread(watch_for_tearing, b->buf);
	for (int round = 0; round < ROUNDS; round++)
		transfer(a, b, RNICPI_WR_ATOMIC_WRITE, .swap = round % 2 ? 0 : UINT64_MAX);
	transfer(a, b, RNICPI_WR_ATOMIC_WRITE, .swap = VALUE);
	join_thread(watcher);
}

TEST_HARNESS_MAIN
