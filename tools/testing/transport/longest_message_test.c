// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Messages of 2^31 bytes, and one more. */
/* Stages: slow */
/* Needs: guest */
#include "lib/test.h"

#define LONGEST (1U << 31)
#define PIECES 16
#define PIECE (LONGEST / PIECES)

/* A 32-bit program has room for one such buffer, so the sender repeats a shorter one. */
FIXTURE(longest)
{
	struct pair pair;
	struct rnicpi_sge pieces[PIECES + 1];
};

FIXTURE_VARIANT(longest)
{
	uint32_t mtu;
};

/* At this MTU the message takes half of all PSNs. */
FIXTURE_VARIANT_ADD(longest, mtu_256) {
	.mtu = 256,
};

FIXTURE_VARIANT_ADD(longest, mtu_4096) {
	.mtu = 4096,
};

FIXTURE_SETUP(longest)
{
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;
	const struct endpoint_opts sender = { .size = PIECE + PIECES, .cap.max_send_sge = 30 };
	struct rnicpi_port_attr port;

	self->pair.before = take_census();
	endpoint_open(b, &(struct endpoint_opts){ .device = "sim1", .size = LONGEST + PAGE });
	endpoint_open(a, &sender);
	CHECK_OK(rnicpi_query_port(a->context, 1, &port));
	CHECK_EQ(LONGEST, port.max_msg_size);
	a->attr.path_mtu = variant->mtu;
	b->attr.path_mtu = variant->mtu;
	for (size_t i = 0; i <= PIECES; i++)
		self->pieces[i] = sge_at(a, i, i < PIECES ? PIECE : 1);
}

FIXTURE_TEARDOWN(longest)
{
	pair_close(&self->pair);
}

static void run(struct endpoint *a, uint32_t opcode, const struct rnicpi_sge *pieces)
{
	struct rnicpi_wc wc;

	CHECK_OK(post_pieces(a, REQUEST(opcode), pieces, PIECES));
	while (!poll_one(a->send_cq, &wc))
		sleep_ms(10);
	CHECK_EQ(RNICPI_WC_SUCCESS, wc.status);
	CHECK_EQ(LONGEST, wc.byte_len);
}

static void expect_pieces_arrived(struct endpoint *b)
{
	for (size_t i = 0; i < PIECES; i++)
		expect_pattern(b->buf + i * PIECE, PIECE, b->peer.seed, i);
	expect_pattern(b->buf + LONGEST, PAGE, b->self.seed, LONGEST);
}

TEST_F_TIMEOUT(longest, it_is_legal_and_one_byte_more_is_not, 850)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_READ };
	struct endpoint *a = &self->pair.a, *b = &self->pair.b;

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		connect_endpoints(a, b);
		CHECK_OK(post_pieces(a, REQUEST(opcodes[i]), self->pieces, PIECES + 1));
		expect_send(a, 0, RNICPI_WC_LOC_LEN_ERR);
	}
	CHECK_EQ(0, counted(a, "tx_packets"));
	connect_endpoints(a, b);

	post_recv(b, .length = b->size);
	run(a, RNICPI_WR_SEND, self->pieces);
	CHECK_EQ(LONGEST, expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
	expect_pieces_arrived(b);

	refill(b);
	run(a, RNICPI_WR_WRITE, self->pieces);
	expect_pieces_arrived(b);

	/* The pieces overlap, so the first byte of each survives, and all of the last. */
	refill(b);
	run(a, RNICPI_WR_READ, self->pieces);
	for (size_t i = 0; i < PIECES; i++)
		expect_pattern(a->buf + i, i < PIECES - 1 ? 1 : PIECE, b->self.seed, i * PIECE);
	CHECK_EQ(0, counted(a, "retransmits"));
}

PAIR_FIXTURE(bystander);

static void send_longest_until_killed(void)
{
	const struct endpoint_opts opts = { .size = PIECE, .cap = { 1, 1, PIECES, PIECES, 0 } };
	struct rnicpi_sge pieces[PIECES];
	struct endpoint ep;

	endpoint_open(&ep, &opts);
	connect_endpoints(&ep, &ep);
	for (size_t i = 0; i < PIECES; i++)
		pieces[i] = sge_at(&ep, 0, PIECE);
	CHECK_OK(post_recv_pieces(&ep, 0, pieces, PIECES));
	CHECK_OK(post_pieces(&ep, REQUEST(RNICPI_WR_SEND), pieces, PIECES));
	for (;;)
		raw_kick(ep.context->fd, ep.qp->doorbell);
}

TEST_PAIR(bystander, on_one_cpu_the_longest_message_lets_others_by_and_dies_with_its_process)
{
	uint64_t sent;
	pid_t child;

	set_poll_us(0);
	pin_to_cpu(0);
	child = fork_child();
	if (!child)
		send_longest_until_killed();
	/* The child is on a's port, where b's messages add nothing to this count. */
	WAIT_FOR(counted(a, "tx_bytes") > 16 * MIB);
	for (int i = 0; i < 10; i++)
		transfer(b, a, RNICPI_WR_SEND, .length = b->size);
	expect_copied(a, 0, 0, a->size);
	kill_child(child);

	sent = counted(a, "tx_bytes");
	printf("# killed after %llu MiB\n", (unsigned long long)(sent / MIB));
	CHECK(sent < LONGEST);
	expect_working(b, a);
	CHECK_EQ(sent, counted(a, "tx_bytes"));
}

TEST_HARNESS_MAIN
