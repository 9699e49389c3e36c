// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lib/sim.h"
#include "pair.h"

void pair_open(struct pair *pair, const struct endpoint_opts *opts)
{
	struct endpoint_opts far = opts ? *opts : (struct endpoint_opts){ 0 };

	far.device = far.device ?: "sim1";
	pair->before = take_census();
	endpoint_open(&pair->a, opts);
	endpoint_open(&pair->b, &far);
	connect_endpoints(&pair->a, &pair->b);
}

void pair_close(struct pair *pair)
{
	restore_simulator();
	endpoint_close(&pair->a);
	endpoint_close(&pair->b);
	expect_census(&pair->before);
}
