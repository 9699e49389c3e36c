// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi show: which devices to list, and in what form. */
#include <errno.h>
#include <stdio.h>

#include "lib/command.h"
#include "show.h"

/* Returns false, having added nothing, if there is no such device or it goes meanwhile. */
static bool add_device(struct json_object *devices, const char *name)
{
	struct rnicpi_context *context = rnicpi_open(name);
	size_t index = json_object_array_length(devices);
	int error = context ? describe_device(put_object(devices, NULL), context) : errno;

	if (error && error != ENOENT && error != ENODEV)
		die("%s: %s", name, rnicpi_last_refusal());
	if (context) {
		if (error)
			json_object_array_del_idx(devices, index, 1);
		rnicpi_close(context);
	}
	return !error;
}

static void add_all_devices(struct json_object *devices)
{
	struct rnicpi_device_attr attr;
	uint32_t index = 0;
	int error;

	while (!(error = rnicpi_next_device(index, &attr))) {
		add_device(devices, attr.name);
		index = attr.index + 1;
	}
	if (error != ENOENT)
		die("%s", rnicpi_last_refusal());
}

static void print_devices(struct json_object *devices)
{
	struct json_object *device;

	if (!json_object_array_length(devices))
		puts("no devices");
	for_each_item(device, devices) {
		if (device_index)
			putchar('\n');
		print_device(device);
	}
}

static void run_show(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	struct json_object *report = new_report();
	struct json_object *devices = put_array(report, "devices");
	bool json = false;

	while (next_option(argc, argv, ":j", options) != -1)
		json = true;
	if (argc - optind > 1)
		usage_error("unexpected argument '%s'", argv[optind + 1]);
	if (optind == argc)
		add_all_devices(devices);
	else if (!add_device(devices, argv[optind]))
		die("%s", rnicpi_last_refusal());
	describe_ids(put_array(report, "ids"), argv[optind]);
	describe_sockets(put_array(report, "sdp_sockets"), argv[optind]);
	if (json) {
		print_json(report);
	} else {
		print_devices(devices);
		print_ids(get(report, "ids"));
		print_sockets(get(report, "sdp_sockets"));
	}
	json_object_put(report);
}

const struct command show_command = {
	.name = "show",
	.summary = "list devices, ports, counters and QPs, and why a QP stalled or failed",
	.help = "Usage: rnicpi show [--json] [DEV]\n"
		"\n"
		"Lists every device, or DEV, with its ports, the counters that are not zero, and\n"
		"its QPs. A QP that is stalled or has failed comes with the reason. Then come this\n"
		"network namespace's listeners, connections and SDP sockets. Without\n"
		"CAP_NET_ADMIN, only your own are listed.\n"
		"\n"
		"  -j, --json  print JSON, which adds limits, all counters and QP attributes\n",
	.run = run_show,
};
