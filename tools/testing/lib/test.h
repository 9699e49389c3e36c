/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that a test file includes: the harness and the helpers. pair.h has an example. */
#ifndef TEST_TEST_H
#define TEST_TEST_H

#include <kselftest_harness.h>

#include "buffer.h"
#include "census.h"
#include "check.h"
#include "lib/verbs/endpoint.h"
#include "lib/verbs/expect.h"
#include "lib/verbs/pair.h"
#include "lib/verbs/post.h"
#include "process.h"
#include "raw.h"
#include "sim.h"

/* Longer than a helper's patience, whose failures say more than a time-out does. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 100

/* So that a helper's failure names the line of the test that called it. */
#define TRACED(call) (trace_line(HERE), call)

static inline void trace_line(const char *line)
{
	test_line = line;
}

#define connect_endpoints(...) TRACED(connect_endpoints(__VA_ARGS__))
#define endpoint_open(...) TRACED(endpoint_open(__VA_ARGS__))
#define expect_census(...) TRACED(expect_census(__VA_ARGS__))
#define expect_copied(...) TRACED(expect_copied(__VA_ARGS__))
#define expect_death(...) TRACED(expect_death(__VA_ARGS__))
#define expect_event(...) TRACED(expect_event(__VA_ARGS__))
#define expect_exit(...) TRACED(expect_exit(__VA_ARGS__))
#define expect_no_event(...) TRACED(expect_no_event(__VA_ARGS__))
#define expect_no_wc(...) TRACED(expect_no_wc(__VA_ARGS__))
#define expect_pattern(...) TRACED(expect_pattern(__VA_ARGS__))
#define expect_recv(...) TRACED(expect_recv(__VA_ARGS__))
#define expect_send(...) TRACED(expect_send(__VA_ARGS__))
#define expect_state(...) TRACED(expect_state(__VA_ARGS__))
#define expect_untouched(...) TRACED(expect_untouched(__VA_ARGS__))
#define expect_wc(...) TRACED(expect_wc(__VA_ARGS__))
#define expect_why(...) TRACED(expect_why(__VA_ARGS__))
#define expect_working(...) TRACED(expect_working(__VA_ARGS__))
#define kill_child(...) TRACED(kill_child(__VA_ARGS__))
#define move_to(...) TRACED(move_to(__VA_ARGS__))
#define next_wc(...) TRACED(next_wc(__VA_ARGS__))
#define transfer_request(...) TRACED(transfer_request(__VA_ARGS__))

#endif /* TEST_TEST_H */
