// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random requests, checked against a reference model. See lib/model/model_parts.h. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/model/model.h"
#include "lib/test.h"

TEST(fixed_seed)
{
	struct model_tally tally = model_run(1, 120);

	model_expect_coverage(&tally);
}

TEST(any_seed)
{
	model_run_fresh(60);
}

TEST_HARNESS_MAIN
