// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <kunit/test.h>
#include <linux/random.h>

#include "hw/sim_hca/link/crc.h"

#define LONGEST 4200

static void folding_gives_what_the_tables_give(struct kunit *test)
{
	u8 *data = kunit_kmalloc(test, LONGEST + sizeof(u64), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, data);
	get_random_bytes(data, LONGEST + sizeof(u64));
	for (size_t size = 0; size <= LONGEST; size++) {
		const u8 *start = data + get_random_u32() % sizeof(u64);
		u32 seed = get_random_u32();

		KUNIT_ASSERT_EQ_MSG(test, sim_crc32(seed, start, size), crc32_le(seed, start, size),
				    "of %zu bytes", size);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(folding_gives_what_the_tables_give),
	{}
};

static struct kunit_suite crc_suite = { .name = "rnicpi_crc", .test_cases = cases };
kunit_test_suite(crc_suite);
