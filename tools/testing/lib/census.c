// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <unistd.h>

#include "census.h"
#include "check.h"
#include "process.h"
#include "raw.h"

uint64_t pinned_kib(void)
{
	return read_number("/proc/self/status", "VmPin:");
}

uint64_t system_pins(void)
{
	write_number("/proc/sys/vm/stat_refresh", 1);
	return read_number("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_number("/proc/vmstat", "nr_foll_pin_released");
}

struct rnicpi_usage device_usage(const char *device)
{
	struct rnicpi_cmd_query_usage query = { 0 };
	int fd = raw_open_context(device, NULL);

	CHECK_OK(RAW(fd, QUERY_USAGE, &query));
	close(fd);
	return query.usage;
}

struct census take_census(void)
{
	struct census census = {
		.devices = { device_usage("sim0"), device_usage("sim1") },
		.pinned_kib = pinned_kib(),
	};

	/* Those of earlier tests end in their own time. */
	census.devices[0].connections = 0;
	census.devices[1].connections = 0;
	return census;
}

static void expect_usage(int device, const struct rnicpi_usage *before,
			 const struct rnicpi_usage *now)
{
	note("the census of sim%d", device);
	CHECK_EQ(before->contexts, now->contexts);
	CHECK_EQ(before->pinned_pages, now->pinned_pages);
	for (size_t type = 0; type < sizeof(now->objects) / sizeof(*now->objects); type++) {
		note("the census of sim%d, object type %zu", device, type);
		CHECK_EQ(before->objects[type], now->objects[type]);
	}
}

void expect_census(const struct census *before)
{
	struct patience patience = { 0 };
	struct census now;

	do {
		now = take_census();
		if (!memcmp(before, &now, sizeof(now)))
			return;
	} while (be_patient(&patience));
	expect_usage(0, &before->devices[0], &now.devices[0]);
	expect_usage(1, &before->devices[1], &now.devices[1]);
	fail("VmPin is %llu KiB, not %llu", (unsigned long long)now.pinned_kib,
	     (unsigned long long)before->pinned_kib);
}
