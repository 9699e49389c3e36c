// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* RC moves the right bytes, whether kicks or the poller drive it. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <arpa/inet.h>
#include <sys/param.h>

#include "lib/test.h"
#include "lib/verbs/scenario.h"

#define IMMEDIATE htonl(0x01020304)

FIXTURE(data)
{
	struct pair pair;
};

FIXTURE_VARIANT(data)
{
	unsigned int poll_us;
};

FIXTURE_VARIANT_ADD(data, kicked) {
	.poll_us = 0,
};

FIXTURE_VARIANT_ADD(data, polled) {
	.poll_us = 100000,
};

FIXTURE_SETUP(data)
{
	const struct endpoint_opts opts = {
		.cap = { .max_send_sge = 30, .max_recv_sge = 30, .max_inline = 512 },
		.size = 5 * PAGE,
	};

	pair_open(&self->pair, &opts);
	set_poll_us(variant->poll_us);
	if (variant->poll_us)
		wake_poller(&self->pair.a);
}

FIXTURE_TEARDOWN(data)
{
	pair_close(&self->pair);
}

static const struct operation {
	uint32_t opcode;
	uint32_t send_wc;
	uint32_t recv_wc;
	uint32_t recv_flags;
} operations[] = {
	{ RNICPI_WR_SEND, RNICPI_WC_SEND, RNICPI_WC_RECV, 0 },
	{ RNICPI_WR_SEND_IMM, RNICPI_WC_SEND, RNICPI_WC_RECV, RNICPI_WC_WITH_IMM },
	{ RNICPI_WR_WRITE, RNICPI_WC_WRITE, 0, 0 },
	{ RNICPI_WR_WRITE_IMM, RNICPI_WC_WRITE, RNICPI_WC_RECV_WRITE_IMM, RNICPI_WC_WITH_IMM },
	{ RNICPI_WR_READ, RNICPI_WC_READ, 0, 0 },
};

static void expect_completions(struct endpoint *a, struct endpoint *b, const struct operation *op,
			       uint32_t length)
{
	struct rnicpi_wc wc = expect_send(a, 1, RNICPI_WC_SUCCESS);

	CHECK_EQ(op->send_wc, wc.opcode);
	CHECK_EQ(length, wc.byte_len);
	if (!op->recv_wc) {
		expect_no_wc(b->recv_cq);
		return;
	}
	wc = expect_recv(b, 2, RNICPI_WC_SUCCESS);
	CHECK_EQ(op->recv_wc, wc.opcode);
	CHECK_EQ(op->recv_flags, wc.flags);
	CHECK_EQ(length, wc.byte_len);
	if (op->recv_flags)
		CHECK_EQ(IMMEDIATE, wc.imm_data);
}

/* Checks the copy and its surroundings, and puts the old bytes back. */
static void expect_landed(struct endpoint *ep, size_t offset, size_t peer_offset, size_t length)
{
	size_t before = MIN(offset, 16), after = MIN(ep->size - offset - length, 16);

	expect_pattern(ep->buf + offset, length, ep->peer.seed, peer_offset);
	expect_pattern(ep->buf + offset - before, before, ep->self.seed, offset - before);
	expect_pattern(ep->buf + offset + length, after, ep->self.seed, offset + length);
	fill_pattern(ep->buf + offset, length, ep->self.seed, offset);
}

static void try_each_operation(struct endpoint *a, struct endpoint *b, size_t offset,
			       size_t remote_offset, uint32_t length, uint32_t flags)
{
	for (const struct operation *op = operations; op < operations + ARRAY_SIZE(operations);
	     op++) {
		if (op->opcode == RNICPI_WR_READ && (flags & RNICPI_SEND_INLINE))
			continue;
		note("opcode %u, %u bytes between %zu and %zu, MTU %u", op->opcode, length, offset,
		     remote_offset, a->attr.path_mtu);
		if (op->recv_wc)
			post_recv(b, .id = 2, .offset = remote_offset,
				  .length = b->size - remote_offset);
		post(a, op->opcode, .id = 1, .offset = offset, .remote_offset = remote_offset,
		     .length = length, .flags = flags, .imm = IMMEDIATE);
		expect_completions(a, b, op, length);
		if (op->opcode == RNICPI_WR_READ)
			expect_landed(a, offset, remote_offset, length);
		else
			expect_landed(b, remote_offset, offset, length);
	}
}

static void set_mtu(struct endpoint *a, struct endpoint *b, uint32_t mtu)
{
	a->attr.path_mtu = mtu;
	b->attr.path_mtu = mtu;
	connect_endpoints(a, b);
}

TEST_PAIR(data, sizes_around_each_mtu)
{
	for (uint32_t mtu = 256; mtu <= 4096; mtu *= 2) {
		set_mtu(a, b, mtu);
		for (uint32_t packets = 1; packets <= 3; packets++)
			for (int more = -1; more <= 1; more++)
				try_each_operation(a, b, 0, 0, packets * mtu + more, 0);
	}
	expect_untouched(a);
	expect_untouched(b);
}

TEST_PAIR(data, padding_is_neither_placed_nor_counted)
{
	for (uint32_t length = 0; length <= 17; length++)
		try_each_operation(a, b, 32, 64, length, 0);
}

TEST_PAIR(data, any_alignment_across_pages)
{
	const size_t offsets[] = { 0, 1, 7, PAGE - 9, PAGE - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(offsets); j++) {
			try_each_operation(a, b, offsets[i], offsets[j], 10, 0);
			try_each_operation(a, b, offsets[i], offsets[j], PAGE + 3, 0);
		}
	}
}

TEST_PAIR(data, a_whole_region_and_its_last_byte)
{
	try_each_operation(a, b, 0, 0, a->size, 0);
	try_each_operation(a, b, a->size - 1, b->size - 1, 1, 0);
}

TEST_PAIR(data, inline_sizes_up_to_two_packets)
{
	const uint32_t lengths[] = { 0, 1, 15, 16, 17, 64, 255, 256, 257, 511, 512 };

	set_mtu(a, b, 256);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		try_each_operation(a, b, 3, PAGE - 5, lengths[i], RNICPI_SEND_INLINE);
}

TEST_PAIR(data, with_a_global_route_header)
{
	a->attr.av.flags = RNICPI_AH_GRH;
	b->attr.av.flags = RNICPI_AH_GRH;
	a->attr.av.hop_limit = 1;
	b->attr.av.hop_limit = 1;
	connect_endpoints(a, b);
	transfer(a, b, RNICPI_WR_SEND, .length = 3000);
	expect_copied(b, 0, 0, 3000);
	transfer(a, b, RNICPI_WR_READ, .remote_offset = PAGE, .length = 3000);
	expect_copied(a, 0, PAGE, 3000);
}

/* Cuts @length bytes into pieces, some empty, and lays them out backwards with gaps. */
static void cut(struct endpoint *ep, struct rnicpi_sge *pieces, uint32_t count, uint32_t length,
		unsigned int *seed)
{
	size_t end = ep->size;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t size =
			rand_r(seed) % 4 ? rand_r(seed) % (2 * length / (count - i) + 1) : 0;

		size = i + 1 < count ? MIN(size, length) : length;
		length -= size;
		end -= size + 3;
		pieces[i] = sge_at(ep, end, size);
		if (!size)
			pieces[i].lkey = 0xbad;
	}
}

static void gather(uint8_t *message, const struct rnicpi_sge *pieces, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		message = mempcpy(message, (void *)(uintptr_t)pieces[i].addr, pieces[i].length);
}

static void refill_pieces(struct endpoint *ep, const struct rnicpi_sge *pieces, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		size_t offset = pieces[i].addr - (uintptr_t)ep->buf;

		fill_pattern(ep->buf + offset, pieces[i].length, ep->self.seed, offset);
	}
}

TEST_PAIR(data, unequal_pieces_are_gathered_and_scattered_in_list_order)
{
	static uint8_t sent[3 * PAGE], received[3 * PAGE];
	struct rnicpi_sge local[30], remote[30];
	unsigned int seed = 1;

	for (uint32_t count = 1; count <= 30; count++) {
		uint32_t length = 1 + rand_r(&seed) % sizeof(sent), remote_count = 31 - count;

		note("%u bytes in %u pieces", length, count);
		cut(a, local, count, length, &seed);
		cut(b, remote, remote_count, length, &seed);
		gather(sent, local, count);

		CHECK_OK(post_recv_pieces(b, 0, remote, remote_count));
		CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_SEND), local, count));
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		CHECK_EQ(length, expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
		gather(received, remote, remote_count);
		CHECK(!memcmp(sent, received, length));
		refill_pieces(b, remote, remote_count);

		CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_WRITE), local, count));
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		CHECK(!memcmp(sent, b->buf, length));
		fill_pattern(b->buf, length, b->self.seed, 0);

		CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_READ), local, count));
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		gather(received, local, count);
		expect_pattern(received, length, b->self.seed, 0);
		refill_pieces(a, local, count);
	}
	expect_untouched(a);
	expect_untouched(b);
}

static uint64_t run_atomic(struct endpoint *a, uint32_t opcode, uint64_t compare_add, uint64_t swap)
{
	struct rnicpi_wc wc;
	uint64_t result;

	/* Only the target must be aligned; this result straddles two pages. */
	post(a, opcode, .offset = PAGE - 3, .remote_offset = 8, .compare_add = compare_add,
	     .swap = swap);
	wc = expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK_EQ(opcode == RNICPI_WR_FETCH_ADD ? RNICPI_WC_FETCH_ADD : RNICPI_WC_COMPARE_SWAP,
		 wc.opcode);
	CHECK_EQ(sizeof(result), wc.byte_len);
	memcpy(&result, a->buf + PAGE - 3, sizeof(result));
	return result;
}

TEST_PAIR(data, fetch_and_add_returns_the_old_value_and_wraps)
{
	set_word(b->buf + 8, UINT32_MAX);
	CHECK_EQ(UINT32_MAX, run_atomic(a, RNICPI_WR_FETCH_ADD, 1, 0));
	CHECK_EQ(1ULL << 32, run_atomic(a, RNICPI_WR_FETCH_ADD, UINT64_MAX, 0));
	CHECK_EQ(UINT32_MAX, word_at(b->buf + 8));
	fill_pattern(b->buf + 8, 8, b->self.seed, 8);
	expect_untouched(b);
}

TEST_PAIR(data, compare_and_swap_swaps_only_on_a_match)
{
	const uint64_t old = 0x0102030405060708, new = 0xf1f2f3f4f5f6f7f8;

	set_word(b->buf + 8, old);
	CHECK_EQ(old, run_atomic(a, RNICPI_WR_COMPARE_SWAP, old ^ 1ULL << 63, new));
	CHECK_EQ(old, word_at(b->buf + 8));
	CHECK_EQ(old, run_atomic(a, RNICPI_WR_COMPARE_SWAP, old, new));
	CHECK_EQ(new, word_at(b->buf + 8));
}

TEST_PAIR(data, completions_come_in_posting_order_and_only_if_signalled)
{
	const uint32_t opcodes[] = { RNICPI_WR_READ, RNICPI_WR_SEND, RNICPI_WR_FETCH_ADD,
				     RNICPI_WR_WRITE, RNICPI_WR_WRITE_IMM };
	struct request requests[64];

	for (int round = 0; round < 4; round++) {
		for (uint32_t i = 0; i < ARRAY_SIZE(requests); i++) {
			uint32_t opcode = opcodes[i % ARRAY_SIZE(opcodes)];

			requests[i] = (struct request){ opcode, .id = i, .unsignaled = i % 3,
							.length = is_atomic(opcode) ? 8 : 99 * i };
			if (takes_receive(opcode))
				post_recv(b, .id = i, .length = b->size);
		}
		post_list(a, requests, ARRAY_SIZE(requests));
		for (uint32_t i = 0; i < ARRAY_SIZE(requests); i++) {
			if (!requests[i].unsignaled)
				expect_send(a, i, RNICPI_WC_SUCCESS);
			if (takes_receive(requests[i].opcode))
				expect_recv(b, i, RNICPI_WC_SUCCESS);
		}
	}
	expect_no_wc(a->send_cq);
}

TEST_PAIR(data, psns_wrap_inside_any_message)
{
	for (uint32_t before_wrap = 1; before_wrap <= 15; before_wrap++) {
		a->attr.sq_psn = (1 << 24) - before_wrap;
		b->attr.rq_psn = a->attr.sq_psn;
		connect_endpoints(a, b);
		try_each_operation(a, b, 0, 0, 3 * a->attr.path_mtu, 0);
		CHECK_EQ(15 - before_wrap, qp_info(a->qp).attr.sq_psn);
		CHECK_EQ(15 - before_wrap, qp_info(b->qp).attr.rq_psn);
	}
	CHECK_EQ(0, counted(a, "retransmits"));
}

TEST_PAIR(data, a_qp_talks_to_its_own_device_without_the_cable)
{
	struct endpoint near;

	endpoint_open(&near, &(struct endpoint_opts){ .share = a });
	connect_endpoints(a, &near);
	set_fault("sim0", RNICPI_SIM_TX | RNICPI_SIM_RX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	try_each_operation(a, &near, 1, 2, 5000, 0);
	try_each_operation(&near, a, 3, 4, 5000, 0);
	CHECK_EQ(0, counted(a, "link_dropped"));
	endpoint_close(&near);
}

TEST_PAIR(data, a_qp_talks_to_itself)
{
	connect_endpoints(a, a);
	try_each_operation(a, a, 1, 2 * PAGE, 5000, 0);
	set_word(a->buf + 8, 40);
	CHECK_EQ(40, run_atomic(a, RNICPI_WR_FETCH_ADD, 2, 0));
	CHECK_EQ(42, word_at(a->buf + 8));
}

/* Several times what one kick copies. */
TEST_F(data, long_messages)
{
	const uint32_t length = 5 * MIB + 1;
	struct pair big;

	pair_open(&big, &(struct endpoint_opts){ .size = length + PAGE });
	if (variant->poll_us)
		wake_poller(&big.a);
	transfer(&big.a, &big.b, RNICPI_WR_SEND, .offset = 1, .length = length);
	expect_pattern(big.b.buf, length, big.a.self.seed, 1);
	transfer(&big.a, &big.b, RNICPI_WR_WRITE_IMM, .offset = 2, .length = length);
	expect_pattern(big.b.buf, length, big.a.self.seed, 2);
	transfer(&big.a, &big.b, RNICPI_WR_READ, .length = length);
	expect_pattern(big.a.buf, length, big.a.self.seed, 2);
	pair_close(&big);
}

static void echo_until_killed(struct endpoint *ep)
{
	for (;;) {
		uint32_t length;

		post_recv(ep, .length = ep->size);
		length = expect_recv(ep, 0, RNICPI_WC_SUCCESS).byte_len;
		post(ep, RNICPI_WR_WRITE_IMM, .length = length, .remote_offset = 2 * PAGE);
		expect_send(ep, 0, RNICPI_WC_SUCCESS);
	}
}

TEST_PAIR(data, two_processes_exchange_messages)
{
	pid_t child = fork_peer(a, NULL, echo_until_killed);

	for (uint32_t length = 1; length < 2 * PAGE; length += 131) {
		post_recv(a, .id = 1);
		post(a, RNICPI_WR_SEND, .offset = length % 5, .length = length);
		expect_send(a, 0, RNICPI_WC_SUCCESS);
		CHECK_EQ(length, expect_recv(a, 1, RNICPI_WC_SUCCESS).byte_len);
		expect_pattern(a->buf + 2 * PAGE, length, a->self.seed, length % 5);
	}
	kill_child(child);
}

TEST_HARNESS_MAIN
