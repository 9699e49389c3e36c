// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check.h"
#include "netlink.h"
#include "process.h"
#include "sim.h"

#define POLL_US_PATH "/sys/module/rnicpi_soft/parameters/poll_us"

static bool faults_set, poll_us_set;
static uint64_t first_poll_us;

static void start_link_set(struct message *message, const char *device)
{
	start_message(message, RNICPI_SIM_CMD_LINK_SET);
	put_string(message, RNICPI_SIM_ATTR_DEVICE, device);
	put_u32(message, RNICPI_SIM_ATTR_PORT, 1);
}

void set_fault(const char *device, uint32_t direction, int fault, uint32_t nth)
{
	struct message message;

	faults_set = true;
	on_failure(restore_simulator);
	start_link_set(&message, device);
	put_u32(&message, RNICPI_SIM_ATTR_DIRECTION, direction);
	put_u32(&message, fault, nth);
	CHECK_OK(exchange(&message, NULL, NULL));
}

static void clear_faults(const char *device)
{
	struct message message;

	start_link_set(&message, device);
	put_attr(&message, RNICPI_SIM_ATTR_CLEAR, "", 0);
	CHECK_OK(exchange(&message, NULL, NULL));
}

static int command_with_name(uint8_t command, uint16_t type, const char *name)
{
	struct message message;

	start_message(&message, command);
	put_string(&message, type, name);
	return exchange(&message, NULL, NULL);
}

int detach_device(const char *device)
{
	return command_with_name(RNICPI_SIM_CMD_DEV_DETACH, RNICPI_SIM_ATTR_DEVICE, device);
}

int attach_node(const char *node)
{
	return command_with_name(RNICPI_SIM_CMD_DEV_ATTACH, RNICPI_SIM_ATTR_NODE, node);
}

void set_poll_us(unsigned int us)
{
	if (!poll_us_set)
		first_poll_us = read_number(POLL_US_PATH, "");
	poll_us_set = true;
	on_failure(restore_simulator);
	write_number(POLL_US_PATH, us);
}

void restore_simulator(void)
{
	if (poll_us_set)
		write_number(POLL_US_PATH, first_poll_us);
	poll_us_set = false;
	if (faults_set) {
		clear_faults("sim0");
		clear_faults("sim1");
	}
	faults_set = false;
}
