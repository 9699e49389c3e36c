/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each list is in the file of its name, and ends with an empty entry. */
#ifndef TEST_CASES_H
#define TEST_CASES_H

#include "../lib/devices.h"
#include "../lib/endpoint.h"
#include "../lib/harness.h"
#include "../lib/request.h"

extern const struct test_case allocation_cases[];
extern const struct test_case any_context_cases[];
extern const struct test_case client_cases[];
extern const struct test_case connect_cases[];
extern const struct test_case drain_cases[];
extern const struct test_case fast_reg_cases[];
extern const struct test_case handler_cases[];
extern const struct test_case late_cases[];
extern const struct test_case provider_cases[];
extern const struct test_case query_cases[];
extern const struct test_case queue_cases[];
extern const struct test_case region_cases[];
extern const struct test_case transfer_cases[];
extern const struct test_case user_cases[];
extern const struct test_case window_cases[];

#endif /* TEST_CASES_H */
