// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The model test, for long enough to reach its rare cases. */
/* Stages: slow */
/* Needs: guest */
#include "lib/model/model.h"
#include "lib/test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1700

TEST(any_seed)
{
	model_run_fresh(4000);
}

TEST_HARNESS_MAIN
