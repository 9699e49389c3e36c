// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The modules stay while anything uses them, and go once nothing does. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/scenario.h"

TEST(a_process_killed_in_mid_transfer_leaves_nothing_and_the_modules_unload)
{
	struct census before = take_census();
	uint64_t pins = system_pins();

	for (unsigned int delay_ms = 0; delay_ms < 10; delay_ms += 3) {
		pid_t child = fork_traffic();

		CHECK(system_pins() > pins);
		sleep_ms(delay_ms);
		kill_child(child);
		expect_census(&before);
		WAIT_FOR(system_pins() == pins);
	}
	reload_modules();
}

TEST(an_open_context_keeps_its_provider_loaded)
{
	struct pair pair;

	pair_open(&pair, NULL);
	CHECK_ERR(EWOULDBLOCK, unload_module("sim_hca"));
	expect_working(&pair.a, &pair.b);
	pair_close(&pair);
}

static uint64_t users_of_the_modules(void)
{
	return read_number("/sys/module/rnicpi/refcnt", "") +
	       read_number("/sys/module/rnicpi_soft/refcnt", "");
}

TEST(a_file_a_channel_and_a_mapping_each_keep_the_core_loaded)
{
	uint64_t idle = users_of_the_modules();
	struct rnicpi_cmd_create_channel channel = { 0 };
	struct rnicpi_cmd_open_context context;
	int fd = raw_open();
	char *doorbell;

	CHECK(users_of_the_modules() > idle);
	close(fd);

	fd = raw_open_context("sim0", NULL);
	CHECK_OK(RAW(fd, CREATE_CHANNEL, &channel));
	close(fd);
	CHECK(users_of_the_modules() > idle);
	close(channel.fd);

	fd = raw_open_context("sim0", &context);
	doorbell = raw_map(fd, &context.doorbell);
	close(fd);
	CHECK(users_of_the_modules() > idle);
	CHECK_EQ(0, munmap(doorbell - context.doorbell.offset, context.doorbell.map_size));
	CHECK_EQ(idle, users_of_the_modules());
}

TEST(the_modules_unload_while_the_link_holds_a_packet)
{
	struct pair pair;

	pair_open(&pair, NULL);
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_REORDER_NTH, 1);
	post(&pair.a, RNICPI_WR_WRITE, .length = 64);
	WAIT_FOR(counted(&pair.a, "link_reordered"));
	rnicpi_close(pair.a.context);
	rnicpi_close(pair.b.context);
	reload_modules();
}

TEST_HARNESS_MAIN
