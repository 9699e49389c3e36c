// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Arming against arriving completions, for long enough to meet the narrow races. */
/* Stages: slow */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 850

#define ROUNDS 1000000

PAIR_FIXTURE(wake_up, .channel = true);

TEST_PAIR(wake_up, none_is_lost_with_the_poller)
{
	ping_pong_asleep(a, b, ROUNDS);
}

TEST_PAIR(wake_up, none_is_lost_with_kicks_alone)
{
	set_poll_us(0);
	ping_pong_asleep(a, b, ROUNDS);
}

TEST_HARNESS_MAIN
