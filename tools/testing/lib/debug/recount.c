// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "lib/check.h"
#include "recount.h"

struct census recount(const struct pair *pair)
{
	struct census census = { .pinned_kib = pinned_kib() };

	CHECK_OK(rnicpi_query_usage(pair->a.context, &census.devices[0]));
	CHECK_OK(rnicpi_query_usage(pair->b.context, &census.devices[1]));
	/* take_census() counts the contexts that it opens, and no connections. */
	census.devices[0].contexts++;
	census.devices[1].contexts++;
	census.devices[0].connections = 0;
	census.devices[1].connections = 0;
	return census;
}

void expect_recount(const struct pair *pair, const struct census *before)
{
	struct census now = recount(pair);

	if (memcmp(before, &now, sizeof(now)))
		expect_census(before);
}
