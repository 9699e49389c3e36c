// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loading, traffic, killing and unloading, over and over. */
/* Stages: slow debug-unload */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"

FIXTURE(cycles)
{
	uint64_t pins;
};

FIXTURE_SETUP(cycles)
{
	self->pins = system_pins();
}

FIXTURE_TEARDOWN(cycles)
{
	WAIT_FOR(system_pins() == self->pins);
}

TEST_F_TIMEOUT(cycles, a_hundred_leave_nothing_behind, 1700)
{
	for (unsigned int cycle = 0; cycle < 100; cycle++) {
		struct census before = take_census();
		pid_t child = fork_traffic();

		note("cycle %u", cycle);
		sleep_ms(cycle % 20);
		kill_child(child);
		expect_census(&before);
		reload_modules();
	}
}

TEST_HARNESS_MAIN
