// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Empty messages, and how messages are cut into packets. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

PAIR_FIXTURE(length);

static uint32_t psns_used(struct endpoint *a, struct endpoint *b)
{
	uint32_t next = qp_info(a->qp).attr.sq_psn;

	CHECK_EQ(next, qp_info(b->qp).attr.rq_psn);
	return next - a->attr.sq_psn;
}

TEST_PAIR(length, an_empty_read_or_write_checks_neither_address_nor_key)
{
	a->peer.iova = UINT64_MAX;
	a->peer.rkey = stale_key(b);
	transfer(a, b, RNICPI_WR_READ);
	transfer(a, b, RNICPI_WR_WRITE);
	transfer(a, b, RNICPI_WR_WRITE_IMM);
	CHECK_EQ(3, psns_used(a, b));
}

TEST_PAIR(length, an_empty_message_takes_one_psn_and_one_receive)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_SEND_IMM, RNICPI_WR_WRITE_IMM };
	const struct rnicpi_sge empty = { .lkey = 0xbad };
	uint64_t id = 0;

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		for (uint32_t pieces = 0; pieces <= 1; pieces++) {
			post_recv(b, .id = ++id, .length = 64 * pieces);
			CHECK_OK(post_pieces(a, REQUEST(opcodes[i]), &empty, pieces));
			expect_send(a, 0, RNICPI_WC_SUCCESS);
			CHECK_EQ(0, expect_recv(b, id, RNICPI_WC_SUCCESS).byte_len);
			CHECK_EQ(id, psns_used(a, b));
		}
	}
	expect_untouched(b);
}

TEST_PAIR(length, write_with_immediate_leaves_the_buffers_of_its_receive_alone)
{
	post_recv(b, .id = 1, .offset = 2 * PAGE, .length = PAGE);
	post_recv(b, .id = 2, .length = 1, .lkey = stale_key(b));
	post_recv(b, .id = 3);
	for (uint64_t id = 1; id <= 3; id++) {
		post(a, RNICPI_WR_WRITE_IMM, .length = 3000);
		CHECK_EQ(3000, expect_recv(b, id, RNICPI_WC_SUCCESS).byte_len);
	}
	expect_copied(b, 0, 0, 3000);
}

TEST_PAIR(length, a_message_takes_one_packet_and_psn_for_each_mtu)
{
	uint32_t mtu = a->attr.path_mtu;

	transfer(a, b, RNICPI_WR_SEND, .length = 3 * mtu);
	CHECK_EQ(3, psns_used(a, b));
	transfer(a, b, RNICPI_WR_WRITE, .length = 3 * mtu + 1);
	CHECK_EQ(7, psns_used(a, b));
	CHECK_EQ(7, counted(a, "tx_packets"));
	CHECK_EQ(7, counted(b, "rx_packets"));
	ASSERT_GT(counted(a, "tx_bytes"), 6ULL * mtu);
	CHECK_EQ(counted(a, "tx_bytes"), counted(b, "rx_bytes"));
}

TEST_PAIR(length, a_read_takes_one_psn_for_each_response)
{
	transfer(a, b, RNICPI_WR_READ, .length = 4 * a->attr.path_mtu + 1);
	CHECK_EQ(5, psns_used(a, b));
	CHECK_EQ(1, counted(a, "tx_packets"));
	CHECK_EQ(5, counted(a, "rx_packets"));
}

static void expect_invalid_with_mtu(struct endpoint *a, struct endpoint *b, uint32_t mtu,
				    uint32_t length)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE };

	a->attr.path_mtu = mtu;
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		connect_endpoints(a, b);
		post_recv(b, .length = b->size);
		post(a, opcodes[i], .length = length);
		expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
		expect_state(b->qp, RNICPI_QPS_ERR);
		expect_untouched(b);
	}
}

TEST_PAIR(length, a_first_packet_below_the_mtu_is_invalid)
{
	expect_invalid_with_mtu(a, b, b->attr.path_mtu / 2, b->attr.path_mtu);
}

TEST_PAIR(length, a_first_packet_above_the_mtu_is_invalid)
{
	expect_invalid_with_mtu(a, b, b->attr.path_mtu * 2, b->attr.path_mtu * 4);
}

TEST_PAIR(length, a_last_packet_above_the_mtu_is_invalid)
{
	expect_invalid_with_mtu(a, b, b->attr.path_mtu * 2, b->attr.path_mtu + 1);
}

TEST_PAIR(length, one_small_packet_suits_unequal_mtus)
{
	a->attr.path_mtu = 256;
	connect_endpoints(a, b);
	expect_working(a, b);
	expect_working(b, a);
}

TEST_PAIR(length, a_read_response_of_the_wrong_mtu_is_bad)
{
	const uint32_t mtus[] = { 512, 2048 };

	for (size_t i = 0; i < ARRAY_SIZE(mtus); i++) {
		b->attr.path_mtu = mtus[i];
		connect_endpoints(a, b);
		post(a, RNICPI_WR_READ, .length = PAGE);
		expect_send(a, 0, RNICPI_WC_BAD_RESP_ERR);
		expect_pattern(a->buf + PAGE, a->size - PAGE, a->self.seed, PAGE);
	}
}

TEST_PAIR(length, lengths_whose_sum_wraps_are_too_long)
{
	const struct rnicpi_sge pieces[] = { sge_at(a, 0, 64), sge_at(a, 0, UINT32_MAX) };

	CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_WRITE), pieces, ARRAY_SIZE(pieces)));
	expect_send(a, 0, RNICPI_WC_LOC_LEN_ERR);
	CHECK_EQ(0, counted(a, "tx_packets"));
}

TEST_HARNESS_MAIN
