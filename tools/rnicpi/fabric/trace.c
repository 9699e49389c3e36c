// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi trace: a path through the fabric, hop by hop. */
#include <rnicpi/sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace.h"

#define LID_PREFIX "lid:"
#define MAX_SL 15
#define MAX_FLOW_LABEL 0xfffff

static void print_path(struct json_object *path)
{
	struct json_object *hop;

	printf("from %s to %s %s, on SL %s\n", get_text(path, "from"),
	       get(path, "gid") ? "GID" : "LID", get_text(path, "gid") ?: get_text(path, "lid"),
	       get_text(path, "sl"));
	for_each_item(hop, get(path, "hops"))
		printf("%3zu  %s:%s -> %s:%s, VL %s, %sx%s, MTU %s\n", hop_index + 1,
		       get_text(hop, "node"), get_text(hop, "port"), get_text(hop, "peer"),
		       get_text(hop, "peer_port"), get_text(hop, "vl"), get_text(hop, "width"),
		       get_text(hop, "speed"), get_text(hop, "mtu"));
	if (get(path, "reason"))
		printf("dropped at %s: %s\n", get_text(path, "end"), get_text(path, "reason"));
	else
		printf("delivered to %s\n", get_text(path, "end"));
}

static void run_trace(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' }, { "sl", required_argument, NULL, 's' },
		{ "flow-label", required_argument, NULL, 'f' },
		{ "class", required_argument, NULL, 'c' }, {}
	};
	struct json_object *path = new_report();
	struct port_name to = {};
	struct trace_options packet = {};
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, ":j", options)) != -1) {
		if (option == 'j')
			json = true;
		else if (option == 'f')
			packet.flow_label = parse_number("--flow-label", optarg, 0, MAX_FLOW_LABEL);
		else if (option == 'c')
			packet.traffic_class = parse_number("--class", optarg, 0, UINT8_MAX);
		else
			packet.sl = parse_number("--sl", optarg, 0, MAX_SL);
	}
	if (argc - optind != 2)
		usage_error("expected where from, and where to");
	if (!strncmp(argv[optind + 1], LID_PREFIX, strlen(LID_PREFIX)))
		packet.lid = parse_number("the LID", argv[optind + 1] + strlen(LID_PREFIX), 1,
					  RNICPI_SIM_MAX_LIDS);
	else
		to = parse_node_port(argv[optind + 1]);
	describe_path(path, parse_node_port(argv[optind]), to, &packet);
	if (json)
		print_json(path);
	else
		print_path(path);
	if (get(path, "reason")) {
		flush_output();
		exit(EXIT_FAILURE);
	}
	json_object_put(path);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "follow a path through the fabric, hop by hop",
	.help = "Usage: rnicpi trace NODE[:PORT] NODE[:PORT]|lid:N [OPTION]...\n"
		"\n"
		"Reads from the forwarding tables the way that a data packet would take, with each\n"
		"cable's ports, VL, rate and MTU. It sends nothing. If the packet would be dropped,\n"
		"it says where and why, and the exit status is 1.\n"
		"\n"
		"      --sl N          the packet's service level (0)\n"
		"      --flow-label N  to another subnet: its flow label, which picks routers (0)\n"
		"      --class N       and its traffic class (0)\n"
		"  -j, --json          print JSON\n",
	.run = run_trace,
};
