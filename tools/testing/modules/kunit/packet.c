// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <kunit/test.h>

#include "hw/sim_hca/link/packet.h"

#define FIRST_PSN	0xfffffe
#define MTU_SHIFT	8
#define MTU		256U

/* InfiniBand's numbers for the packets of each message that may take several. */
static const struct message {
	u8 first, middle, last, only;
	u16 kind;
	u16 at_end;
} messages[] = {
	{ 0x00, 0x01, 0x02, 0x04, SIM_OP_SEND },
	{ 0x00, 0x01, 0x03, 0x05, SIM_OP_SEND, SIM_OP_IMMEDIATE },
	{ 0x00, 0x01, 0x16, 0x17, SIM_OP_SEND, SIM_OP_INVALIDATE },
	{ 0x06, 0x07, 0x08, 0x0a, SIM_OP_WRITE },
	{ 0x06, 0x07, 0x09, 0x0b, SIM_OP_WRITE, SIM_OP_IMMEDIATE },
	{ 0x0d, 0x0e, 0x0f, 0x10, SIM_OP_RESPONSE },
};

/* And for the rest. */
static const u16 single_packets[SIM_OPERATION_MASK + 1] = {
	[0x0c] = SIM_OP_READ,	[0x11] = SIM_OP_RESPONSE, [0x12] = SIM_OP_RESPONSE,
	[0x13] = SIM_OP_ATOMIC, [0x14] = SIM_OP_ATOMIC,	  [0x1d] = SIM_OP_ATOMIC,
};

#define MESSAGES_END (messages + ARRAY_SIZE(messages))

static u8 opcode_of(const struct message *message, bool has_start, bool has_end)
{
	if (has_start)
		return has_end ? message->only : message->first;
	return has_end ? message->last : message->middle;
}

static void every_opcode_has_its_flags(struct kunit *test)
{
	u16 flags[SIM_OPERATION_MASK + 1];

	for (int i = 0; i < ARRAY_SIZE(flags); i++)
		flags[i] = single_packets[i] ? single_packets[i] | SIM_OP_FIRST | SIM_OP_LAST : 0;
	for (const struct message *message = messages; message < MESSAGES_END; message++) {
		flags[message->first] = message->kind | SIM_OP_FIRST;
		flags[message->middle] = message->kind;
		flags[message->last] = message->kind | message->at_end | SIM_OP_LAST;
		flags[message->only] = flags[message->last] | SIM_OP_FIRST;
	}
	for (int opcode = 0; opcode <= U8_MAX; opcode++)
		KUNIT_EXPECT_EQ_MSG(test, sim_operation(opcode)->flags, flags[opcode % 32],
				    "opcode %#x", opcode);
}

static void a_part_has_only_the_ends_that_it_keeps(struct kunit *test)
{
	for (const struct message *message = messages; message < MESSAGES_END; message++) {
		for (unsigned int bits = 0; bits < 16; bits++) {
			bool start = bits & 1, end = bits & 2;
			bool keep_start = bits & 4, keep_end = bits & 8;
			u8 whole = IB_OPCODE_UC | opcode_of(message, start, end);
			u8 part = opcode_of(message, start && keep_start, end && keep_end);

			KUNIT_EXPECT_EQ_MSG(test, sim_opcode_part(whole, keep_start, keep_end),
					    IB_OPCODE_UC | part, "opcode %#x", whole);
		}
	}
}

static struct sim_packet make_run(u8 opcode, u32 length)
{
	struct sim_packet run = {
		.opcode = opcode,
		.psn = FIRST_PSN,
		.solicited = true,
		.ack_request = true,
		.dest_qpn = 0xabcdef,
	};

	sim_packet_set_payload(&run, NULL, length, MTU_SHIFT);
	return run;
}

static void check_split(struct kunit *test, const struct message *message, u32 length)
{
	struct sim_packet run = make_run(message->only, length), packet;
	bool last = false;

	for (u32 i = 0; !last; i++) {
		last = (i + 1) * MTU >= length;
		KUNIT_ASSERT_EQ(test, sim_packet_split(&run, &packet), !last);
		KUNIT_EXPECT_EQ(test, packet.opcode, opcode_of(message, !i, last));
		KUNIT_EXPECT_EQ(test, packet.psn, (FIRST_PSN + i) % (1 << 24));
		KUNIT_EXPECT_EQ(test, packet.count, 1);
		KUNIT_EXPECT_EQ(test, packet.payload.offset, i * MTU);
		KUNIT_EXPECT_EQ(test, packet.payload.length, last ? length - i * MTU : MTU);
		KUNIT_EXPECT_EQ(test, packet.solicited, last);
		KUNIT_EXPECT_EQ(test, packet.ack_request, last);
		KUNIT_EXPECT_EQ(test, packet.dest_qpn, 0xabcdef);
	}
}

static void a_run_splits_into_packets_of_one_mtu(struct kunit *test)
{
	static const u32 lengths[] = { 0, 1, MTU, MTU + 1, 2 * MTU, 3 * MTU - 1, 5 * MTU + 7 };

	for (const struct message *message = messages; message < MESSAGES_END; message++)
		for (int i = 0; i < ARRAY_SIZE(lengths); i++)
			check_split(test, message, lengths[i]);
}

static void skipping_leaves_the_rest_of_a_run(struct kunit *test)
{
	struct sim_packet run = make_run(IB_OPCODE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE, 1U << 31);

	KUNIT_EXPECT_EQ(test, run.count, 0x800000);
	sim_packet_skip(&run, 3);
	sim_packet_skip(&run, 0x800000 - 5);
	KUNIT_EXPECT_EQ(test, run.opcode, IB_OPCODE_RC_RDMA_WRITE_LAST_WITH_IMMEDIATE);
	KUNIT_EXPECT_EQ(test, run.psn, 0x7ffffc);
	KUNIT_EXPECT_EQ(test, run.count, 2);
	KUNIT_EXPECT_EQ(test, run.payload.offset, (1U << 31) - 2 * MTU);
	KUNIT_EXPECT_EQ(test, run.payload.length, 2 * MTU);
	KUNIT_EXPECT_TRUE(test, run.solicited && run.ack_request);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_opcode_has_its_flags),
	KUNIT_CASE(a_part_has_only_the_ends_that_it_keeps),
	KUNIT_CASE(a_run_splits_into_packets_of_one_mtu),
	KUNIT_CASE(skipping_leaves_the_rest_of_a_run),
	{}
};

static struct kunit_suite packet_suite = { .name = "rnicpi_packet", .test_cases = cases };
kunit_test_suite(packet_suite);
