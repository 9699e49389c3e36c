// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each kind of packet arrives. capture_test.sh looks for these very values on the cable. */
/* Stages: slow */
/* Needs: guest */
#include <arpa/inet.h>

#include "lib/test.h"

/* A first packet, a middle one, and a last one that needs padding. */
#define THREE_PACKETS (2 * 4096 + 5)

PAIR_FIXTURE(rc, .type = RNICPI_QP_RC);
PAIR_FIXTURE(uc, .type = RNICPI_QP_UC);
PAIR_FIXTURE(ud, .type = RNICPI_QP_UD);

TEST_PAIR(rc, sends)
{
	transfer(a, b, RNICPI_WR_SEND, .length = 0);
	transfer(a, b, RNICPI_WR_SEND_IMM, .length = 1, .imm = htonl(0x01020304));
	transfer(a, b, RNICPI_WR_SEND, .length = THREE_PACKETS);
	expect_copied(b, 0, 0, THREE_PACKETS);
}

TEST_PAIR(rc, writes)
{
	transfer(a, b, RNICPI_WR_WRITE, .length = 77);
	transfer(a, b, RNICPI_WR_WRITE_IMM, .length = 78, .imm = htonl(0x05060708));
	transfer(a, b, RNICPI_WR_WRITE, .length = THREE_PACKETS);
	expect_copied(b, 0, 0, THREE_PACKETS);
}

TEST_PAIR(rc, reads)
{
	transfer(a, b, RNICPI_WR_READ, .length = 79);
	transfer(a, b, RNICPI_WR_READ, .length = THREE_PACKETS);
	expect_copied(a, 0, 0, THREE_PACKETS);
}

TEST_PAIR(rc, atomics)
{
	uint64_t *target = (uint64_t *)b->buf;

	*target = 1000;
	transfer(a, b, RNICPI_WR_FETCH_ADD, .compare_add = 234);
	transfer(a, b, RNICPI_WR_COMPARE_SWAP, .compare_add = 1234, .swap = 5678);
	CHECK_EQ(5678, *target);
}

TEST_PAIR(uc, a_send)
{
	transfer(a, b, RNICPI_WR_SEND, .length = 82);
	expect_copied(b, 0, 0, 82);
}

TEST_PAIR(ud, with_and_without_a_grh)
{
	for (uint32_t flags = 0; flags <= RNICPI_AH_GRH; flags += RNICPI_AH_GRH) {
		a->attr.av.flags = flags;
		a->attr.av.sl = 5;
		a->attr.av.traffic_class = 165;
		a->attr.av.flow_label = 99999;
		a->attr.av.hop_limit = 9;
		connect_endpoints(a, b);
		post_recv(b, .length = 200);
		post(a, RNICPI_WR_SEND, .length = 83);
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		CHECK_EQ(flags ? RNICPI_WC_GRH : 0, expect_recv(b, 0, RNICPI_WC_SUCCESS).flags);
	}
}

TEST_HARNESS_MAIN
