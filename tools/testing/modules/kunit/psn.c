// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <kunit/test.h>

#include "hw/sim_hca/link/psn.h"

#define MODULUS 0x1000000

static const u32 edges[] = { 0, 1, 0x123456, 0x7fffff, 0x800000, 0x800001, 0xfffffe, 0xffffff };

static void addition_wraps_at_24_bits(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, psn_add(0xfffffe, 1), 0xffffff);
	KUNIT_EXPECT_EQ(test, psn_add(0xffffff, 1), 0);
	KUNIT_EXPECT_EQ(test, psn_add(0xffffff, 0x800000), 0x7fffff);
	KUNIT_EXPECT_EQ(test, psn_add(0, -1), 0xffffff);
}

static void a_difference_undoes_an_addition(struct kunit *test)
{
	static const s32 distances[] = { -0x800000, -0x7fffff, -2, -1, 0, 1, 2, 0x7fffff };

	for (int i = 0; i < ARRAY_SIZE(edges); i++) {
		for (int j = 0; j < ARRAY_SIZE(distances); j++) {
			u32 psn = (edges[i] + MODULUS + distances[j]) % MODULUS;

			KUNIT_EXPECT_EQ(test, psn_add(edges[i], distances[j]), psn);
			KUNIT_EXPECT_EQ_MSG(test, psn_diff(psn, edges[i]), distances[j],
					    "from %#x", edges[i]);
		}
	}
}

static void a_whole_window_ahead_is_behind(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(edges); i++) {
		KUNIT_EXPECT_GT(test, psn_diff(psn_add(edges[i], PSN_WINDOW - 1), edges[i]), 0);
		KUNIT_EXPECT_LT(test, psn_diff(psn_add(edges[i], PSN_WINDOW), edges[i]), 0);
	}
}

static void a_message_takes_one_psn_per_packet(struct kunit *test)
{
	for (unsigned int shift = 8; shift <= 12; shift++) {
		u32 mtu = 1U << shift;

		KUNIT_EXPECT_EQ(test, psn_count(0, shift), 1);
		KUNIT_EXPECT_EQ(test, psn_count(1, shift), 1);
		KUNIT_EXPECT_EQ(test, psn_count(mtu, shift), 1);
		KUNIT_EXPECT_EQ(test, psn_count(mtu + 1, shift), 2);
		KUNIT_EXPECT_EQ(test, psn_count(1U << 31, shift), (1U << 31) / mtu);
		KUNIT_EXPECT_EQ(test, psn_count(U32_MAX, shift), U32_MAX / mtu + 1);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(addition_wraps_at_24_bits),
	KUNIT_CASE(a_difference_undoes_an_addition),
	KUNIT_CASE(a_whole_window_ahead_is_behind),
	KUNIT_CASE(a_message_takes_one_psn_per_packet),
	{}
};

static struct kunit_suite psn_suite = { .name = "rnicpi_psn", .test_cases = cases };
kunit_test_suite(psn_suite);
