// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi fabric show: prints the described fabric, or node, for people. */
#include <stdio.h>

#include "fabric.h"
#include "lib/command.h"
#include "lib/quantity.h"
#include "route/route.h"

static void print_arbitration(const char *label, struct json_object *table)
{
	struct json_object *entry;

	printf(LABEL, label);
	for_each_item(entry, table)
		printf("%s%s:%s", entry_index ? "," : "", get_text(entry, "vl"),
		       get_text(entry, "weight"));
	puts(json_object_array_length(table) ? "" : "none");
}

static void print_fabric(struct json_object *fabric)
{
	printf("switches %s, adapters %s, cables %s (%s active)\n", get_text(fabric, "switches"),
	       get_text(fabric, "adapters"), get_text(fabric, "cables"),
	       get_text(fabric, "active_cables"));
	if (get_real(fabric, "routers") || get_real(fabric, "subnets") > 1)
		printf("routers %s, subnets %s\n", get_text(fabric, "routers"),
		       get_text(fabric, "subnets"));
	printf(LABEL "%s\n", "manager",
	       get_real(fabric, "sm_standby") ? "another; the built-in one stands by" : "built in");
	printf(LABEL "%s\n", "lmc", get_text(fabric, "lmc"));
	printf(LABEL "%s\n", "timing", get_real(fabric, "timing") ? "on" : "off");
	printf(LABEL "%s\n", "time-scale", get_text(fabric, "time_scale"));
	print_words("sl2vl", get(fabric, "sl2vl"));
	print_arbitration("arb-high", get(fabric, "arb_high"));
	print_arbitration("arb-low", get(fabric, "arb_low"));
	printf(LABEL "%s\n", "high-limit", get_text(fabric, "high_limit"));
	printf(LABEL "%s\n", "hoq-life",
	       get(fabric, "hoq_life_ns") ?
		       format_quantity(get_real(fabric, "hoq_life_ns"), time_units).text :
		       "forever");
	if (!get_real(fabric, "disjoint_paths"))
		printf(LABEL " off\n", "disjoint-paths");
	print_words("partitions", get(fabric, "partitions"));
}

static void print_chance(struct json_object *faults, const char *label, const char *key)
{
	if (get_real(faults, key))
		printf(LABEL "%s%% of what it sends\n", label, get_text(faults, key));
}

static void print_faults(struct json_object *faults)
{
	print_chance(faults, "loss", "loss_percent");
	print_chance(faults, "corrupt", "corrupt_percent");
	print_chance(faults, "duplicate", "duplicate_percent");
	print_chance(faults, "reorder", "reorder_percent");
	if (get_real(faults, "delay_ns"))
		printf(LABEL "%s\n", "delay",
		       format_quantity(get_real(faults, "delay_ns"), time_units).text);
	if (get_real(faults, "lanes"))
		printf(LABEL "at most %s\n", "lanes", get_text(faults, "lanes"));
	if (json_object_array_length(get(faults, "stalled_vls")))
		print_words("stall-vl", get(faults, "stalled_vls"));
}

static void print_cable(struct json_object *port)
{
	printf(LABEL "to %s:%s, %sx%s, MTU %s", "cable", get_text(port, "peer"),
	       get_text(port, "peer_port"), get_text(port, "width"), get_text(port, "speed"),
	       get_text(port, "mtu"));
	if (get_real(port, "length_cm"))
		printf(", %s", format_quantity(get_real(port, "length_cm"), length_units).text);
	if (get_real(port, "up"))
		printf("\n" LABEL "%sx%s, MTU %s\n", "running at", get_text(port, "active_width"),
		       get_text(port, "active_speed"), get_text(port, "active_mtu"));
	else
		puts(", pulled");
	print_faults(get(port, "faults"));
}

static void print_node(struct json_object *node)
{
	struct json_object *port;

	printf("%s: %s, GUID %s\n", get_text(node, "name"), get_text(node, "node_type"),
	       get_text(node, "node_guid"));
	printf(LABEL "%s\n", "description", get_text(node, "description"));
	if (get(node, "device"))
		printf(LABEL "%s\n", "device", get_text(node, "device"));
	print_changed_settings(node);
	for_each_item(port, get(node, "ports")) {
		printf("  port %s: %s", get_text(port, "port"), get_text(port, "state"));
		if (get_real(port, "lid"))
			printf(", LID %s, LMC %s", get_text(port, "lid"), get_text(port, "lmc"));
		putchar('\n');
		if (get_real(port, "lid"))
			printf(LABEL "%s\n", "GID", get_text(port, "gid"));
		print_long_haul(port);
		if (get(port, "peer"))
			print_cable(port);
		print_counts("counters", get(port, "counters"));
	}
}

void fabric_show(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	struct json_object *report = new_report();
	bool json = false;

	while (next_option(argc, argv, ":j", options) != -1)
		json = true;
	if (argc - optind > 1)
		usage_error("unexpected argument '%s'", argv[optind + 1]);
	if (optind == argc)
		describe_fabric(report);
	else
		describe_node(report, argv[optind]);
	if (json)
		print_json(report);
	else if (optind == argc)
		print_fabric(report);
	else
		print_node(report);
	json_object_put(report);
}
