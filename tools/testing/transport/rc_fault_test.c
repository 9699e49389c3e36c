// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whichever packet the link drops, duplicates or reorders, each request runs exactly once. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define MTU 256
#define LENGTH (2 * MTU + 77)
#define SLOT ((size_t)1024)
#define MAX_REQUESTS 5
#define FIRST_VALUE 1000

/* Request i works on slot i of both buffers. */
struct workload {
	unsigned int count;
	uint32_t opcodes[MAX_REQUESTS];
	bool as_one_list;
};

FIXTURE(fault)
{
	struct pair pair;
};

FIXTURE_VARIANT(fault)
{
	struct workload work;
};

#define TWICE(opcode)                                                     \
	{                                                                 \
		.count = 2, .opcodes = { [0 ... 1] = RNICPI_WR_##opcode } \
	}

FIXTURE_VARIANT_ADD(fault, send) {
	TWICE(SEND),
};

FIXTURE_VARIANT_ADD(fault, write) {
	TWICE(WRITE),
};

FIXTURE_VARIANT_ADD(fault, write_imm) {
	TWICE(WRITE_IMM),
};

FIXTURE_VARIANT_ADD(fault, read) {
	TWICE(READ),
};

FIXTURE_VARIANT_ADD(fault, fetch_add) {
	TWICE(FETCH_ADD),
};

FIXTURE_VARIANT_ADD(fault, compare_swap) {
	TWICE(COMPARE_SWAP),
};

FIXTURE_VARIANT_ADD(fault, mixed_list) {
	.work.count = 5,
	.work.opcodes = { RNICPI_WR_WRITE, RNICPI_WR_READ, RNICPI_WR_SEND_IMM, RNICPI_WR_FETCH_ADD,
			  RNICPI_WR_READ },
	.work.as_one_list = true,
};

/* With no poller, the same requests always make the same packets. */
FIXTURE_SETUP(fault)
{
	pair_open(&self->pair, &(struct endpoint_opts){ .size = MAX_REQUESTS * SLOT });
	set_poll_us(0);
	self->pair.a.attr.path_mtu = MTU;
	self->pair.b.attr.path_mtu = MTU;
}

FIXTURE_TEARDOWN(fault)
{
	pair_close(&self->pair);
}

static void post_workload(struct endpoint *a, struct endpoint *b, const struct workload *work)
{
	struct request requests[MAX_REQUESTS];

	refill(a);
	refill(b);
	for (unsigned int i = 0; i < work->count; i++) {
		uint32_t opcode = work->opcodes[i];

		requests[i] = (struct request){ opcode,
						.id = i,
						.offset = i * SLOT,
						.remote_offset = i * SLOT,
						.length = is_atomic(opcode) ? 8 : LENGTH,
						.imm = i,
						.compare_add = FIRST_VALUE,
						.swap = 2 * FIRST_VALUE };
		if (is_atomic(opcode))
			set_word(b->buf + i * SLOT, FIRST_VALUE);
		if (takes_receive(opcode))
			post_recv(b, .id = i, .offset = i * SLOT, .length = SLOT);
	}
	/* A message that was delivered twice would take this one. */
	post_recv(b, .id = MAX_REQUESTS, .length = b->size);
	if (work->as_one_list)
		post_list(a, requests, work->count);
	else
		for (unsigned int i = 0; i < work->count; i++)
			CHECK_OK(post_request(a, &requests[i]));
}

static void expect_slot(struct endpoint *a, struct endpoint *b, uint32_t opcode, unsigned int i)
{
	struct endpoint *target = opcode == RNICPI_WR_READ ? a : b;
	size_t at = i * SLOT;

	expect_send(a, i, RNICPI_WC_SUCCESS);
	if (takes_receive(opcode)) {
		struct rnicpi_wc wc = expect_recv(b, i, RNICPI_WC_SUCCESS);

		CHECK_EQ(LENGTH, wc.byte_len);
		CHECK(opcode == RNICPI_WR_SEND || wc.imm_data == i);
	}
	if (is_atomic(opcode)) {
		CHECK_EQ(FIRST_VALUE, word_at(a->buf + at));
		CHECK_EQ(2 * FIRST_VALUE, word_at(b->buf + at));
		return;
	}
	expect_pattern(target->buf + at, LENGTH, target->peer.seed, at);
	expect_pattern(target->buf + at + LENGTH, SLOT - LENGTH, target->self.seed, at + LENGTH);
}

static void run_workload(struct endpoint *a, struct endpoint *b, const struct workload *work)
{
	start_counting(a);
	start_counting(b);
	post_workload(a, b, work);
	for (unsigned int i = 0; i < work->count; i++)
		expect_slot(a, b, work->opcodes[i], i);
}

/* The connection is still in step, and no completion was left over. */
static void expect_in_step(struct endpoint *a, struct endpoint *b)
{
	post(a, RNICPI_WR_SEND, .id = MAX_REQUESTS, .length = 1);
	expect_send(a, MAX_REQUESTS, RNICPI_WC_SUCCESS);
	CHECK_EQ(1, expect_recv(b, MAX_REQUESTS, RNICPI_WC_SUCCESS).byte_len);
	CHECK_EQ(qp_info(a->qp).attr.sq_psn, qp_info(b->qp).attr.rq_psn);
}

static void expect_counts(struct endpoint *a, struct endpoint *b, int fault, uint32_t direction)
{
	bool request = direction == RNICPI_SIM_TX;

	CHECK_EQ(fault == RNICPI_SIM_ATTR_DROP_NTH, counted(a, "link_dropped"));
	CHECK_EQ(fault == RNICPI_SIM_ATTR_DUPLICATE_NTH, counted(a, "link_duplicated"));
	CHECK_EQ(fault == RNICPI_SIM_ATTR_REORDER_NTH, counted(a, "link_reordered"));
	if (fault == RNICPI_SIM_ATTR_DROP_NTH && request)
		CHECK(counted(a, "retransmits") &&
		      counted(a, "timeouts") + counted(b, "seq_naks_sent"));
	if (fault == RNICPI_SIM_ATTR_DUPLICATE_NTH) {
		CHECK_EQ(request, counted(b, "duplicate_requests"));
		CHECK_EQ(0, counted(a, "retransmits"));
	}
}

static void try_each_packet(struct pair *pair, const struct workload *work, int fault)
{
	struct endpoint *a = &pair->a, *b = &pair->b;
	uint64_t packets[RNICPI_SIM_RX + 1];

	connect_endpoints(a, b);
	run_workload(a, b, work);
	packets[RNICPI_SIM_TX] = counted(a, "tx_packets");
	packets[RNICPI_SIM_RX] = counted(a, "rx_packets");
	CHECK(packets[RNICPI_SIM_TX] >= work->count && packets[RNICPI_SIM_RX] >= work->count / 2);

	/* A duplicate needs no time-out to mend it. */
	a->attr.timeout = fault == RNICPI_SIM_ATTR_DUPLICATE_NTH ? 0 : 11;
	for (uint32_t direction = RNICPI_SIM_TX; direction <= RNICPI_SIM_RX; direction++) {
		for (uint32_t nth = 1; nth <= packets[direction]; nth++) {
			note("%s %u", direction == RNICPI_SIM_TX ? "request" : "response", nth);
			/* The PSN wraps close to the fault. */
			a->attr.sq_psn = (1 << 24) - nth;
			b->attr.rq_psn = a->attr.sq_psn;
			connect_endpoints(a, b);
			set_fault("sim0", direction, fault, nth);
			run_workload(a, b, work);
			expect_in_step(a, b);
			expect_counts(a, b, fault, direction);
		}
	}
}

TEST_F(fault, drop_each_packet)
{
	try_each_packet(&self->pair, &variant->work, RNICPI_SIM_ATTR_DROP_NTH);
}

TEST_F(fault, duplicate_each_packet)
{
	try_each_packet(&self->pair, &variant->work, RNICPI_SIM_ATTR_DUPLICATE_NTH);
}

TEST_F(fault, reorder_each_packet)
{
	try_each_packet(&self->pair, &variant->work, RNICPI_SIM_ATTR_REORDER_NTH);
}

PAIR_FIXTURE(bulk, .size = 3 * MIB);

TEST_PAIR(bulk, faults_of_each_kind_at_once_deep_in_a_long_message)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_READ };

	a->attr.timeout = 16;
	connect_endpoints(a, b);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		bool reads = opcodes[i] == RNICPI_WR_READ;
		struct endpoint *target = reads ? a : b;
		uint32_t direction = reads ? RNICPI_SIM_TX : RNICPI_SIM_RX;

		set_fault("sim1", direction, RNICPI_SIM_ATTR_DUPLICATE_NTH, 300);
		set_fault("sim1", direction, RNICPI_SIM_ATTR_DROP_NTH, 1000);
		set_fault("sim1", direction, RNICPI_SIM_ATTR_REORDER_NTH, 2900);
		transfer(a, b, opcodes[i], .length = a->size);
		expect_copied(target, 0, 0, a->size);
		refill(target);
		CHECK_EQ(i + 1, counted(b, "link_duplicated"));
		CHECK_EQ(i + 1, counted(b, "link_dropped"));
		CHECK_EQ(i + 1, counted(b, "link_reordered"));
	}
}

PAIR_FIXTURE(held);

TEST_PAIR(held, a_packet_that_nothing_overtakes_is_released)
{
	a->attr.timeout = 0;
	connect_endpoints(a, b);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_REORDER_NTH, 1);
	transfer(a, b, RNICPI_WR_WRITE, .length = 64);
	expect_copied(b, 0, 0, 64);
	CHECK_EQ(1, counted(a, "link_reordered"));
}

TEST_PAIR(held, a_packet_outlives_its_sender_and_the_memory_it_came_from)
{
	set_poll_us(0);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_REORDER_NTH, 1);
	post_recv(b, .length = 64);
	post(a, RNICPI_WR_SEND, .length = 64);
	WAIT_FOR(counted(a, "link_reordered"));
	CHECK_OK(rnicpi_dereg_mr(a->mr));
	memset(a->buf, 0, 64);
	endpoint_close(a);
	expect_recv(b, 0, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 64);
}

TEST_HARNESS_MAIN
