// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tests of the kernel verbs, on sim0 and sim1. */
#include <linux/module.h>

#include "cases.h"

const struct test_case *const test_lists[] = {
	allocation_cases, any_context_cases, client_cases, connect_cases, drain_cases,
	fast_reg_cases, handler_cases, late_cases, provider_cases, query_cases, queue_cases,
	region_cases, transfer_cases, user_cases, window_cases, NULL
};

MODULE_DESCRIPTION("Tests of rnicpi's kernel verbs");
