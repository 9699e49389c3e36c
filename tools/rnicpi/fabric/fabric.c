// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi fabric: picks an action, and moves topologies between files and the kernel. */
#include <stdlib.h>
#include <string.h>

#include "fabric.h"
#include "host/interface.h"
#include "lib/command.h"
#include "lib/progress.h"
#include "topology/topology.h"

/* A smaller fabric is up before anyone could read about it. */
#define SLOW_NODES 5000

static void read_file(struct topology *topology, int argc, char **argv)
{
	if (argc != 2)
		usage_error("expected '%s FILE'", argv[0]);
	topology_open(topology, argv[1]);
}

static void print_summary(const struct topology *topology)
{
	uint32_t switches = 0, routers = 0, adapters = 0, cables = 0;
	const struct node *node;

	for_each_node(node, topology) {
		switches += is_switch(node);
		routers += is_router(node);
		adapters += !is_switch(node) && !is_router(node);
		for (uint32_t number = 1; number <= node->num_ports; number++)
			cables += leads_cable(node, number);
	}
	printf("loaded %u switch%s, ", switches, switches == 1 ? "" : "es");
	if (routers)
		printf("%u router%s, ", routers, routers == 1 ? "" : "s");
	printf("%u adapter%s and %u cable%s\n", adapters, adapters == 1 ? "" : "s", cables,
	       cables == 1 ? "" : "s");
}

static void load(int argc, char **argv)
{
	struct topology topology = {};

	read_file(&topology, argc, argv);
	if (topology.count >= SLOW_NODES)
		progress_start("bringing up %u nodes", topology.count);
	topology_load(&topology);
	progress_end();
	forget_default_interfaces();
	print_summary(&topology);
	topology_free(&topology);
}

static void check(int argc, char **argv)
{
	struct topology topology = {};

	read_file(&topology, argc, argv);
	topology_write(&topology, stdout);
	topology_free(&topology);
}

static void dump(int argc, char **argv)
{
	struct topology topology = {};

	if (argc > 1)
		usage_error("unexpected argument '%s'", argv[1]);
	topology_fetch(&topology);
	topology_write(&topology, stdout);
	topology_free(&topology);
}

static void draw(int argc, char **argv)
{
	struct topology topology = {};

	if (argc > 1)
		read_file(&topology, argc, argv);
	else
		topology_fetch(&topology);
	topology_draw(&topology);
	topology_free(&topology);
}

static void generate(int argc, char **argv)
{
	struct topology topology = {};

	topology_generate(&topology, argc, argv);
	topology_write(&topology, stdout);
	topology_free(&topology);
}

static const struct {
	const char *name;
	void (*run)(int argc, char **argv);
} actions[] = {
	{ "load", load },
	{ "check", check },
	{ "dump", dump },
	{ "draw", draw },
	{ "generate", generate },
	{ "show", fabric_show },
	{ "set", fabric_set },
};

static void run_fabric(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(argv[1], actions[i].name)) {
			actions[i].run(argc - 1, argv + 1);
			return;
		}
	}
	usage_error("expected load, check, dump, draw, generate, show or set");
}

const struct command fabric_command = {
	.name = "fabric",
	.summary = "load, generate, list, draw or configure the simulated subnet",
	.help = "Usage: rnicpi fabric load FILE     replace the fabric; - is standard input\n"
		"       rnicpi fabric check FILE    print what load would make of FILE\n"
		"       rnicpi fabric dump          print the fabric, as a file to load\n"
		"       rnicpi fabric draw [FILE]   print it, or FILE, for Graphviz\n"
		"       rnicpi fabric generate SHAPE [--link 4xQDR]\n"
		"       rnicpi fabric show [--json] [NODE]\n"
		"       rnicpi fabric set SETTING...\n"
		"\n"
		"FILE is from ibnetdiscover or iblinkinfo, or for ibsim. Its first two adapters\n"
		"become sim0 and sim1. load and set need CAP_NET_ADMIN. The shapes are:\n"
		"\n"
		"  star N                        N adapters on one switch\n"
		"  fat-tree N [--radix R]        N adapters under switches of R ports (36)\n"
		"  ring N [--adapters K]         N switches, with K adapters each (1)\n"
		"  torus XxY[xZ] [--adapters K]  likewise\n"
		"\n"
		"The settings are:\n"
		"\n"
		"  lmc N                   give each adapter's port 2^N LIDs\n"
		"  timing on|off           links carry their true rates, with credits\n"
		"  time-scale N            with timing, everything takes N times as long\n"
		"  sl2vl V0,V1,...         the VL of each SL; the rest get SL mod 8\n"
		"  arb-high VL:WEIGHT,...  the arbitration table of high priority, or none\n"
		"  arb-low VL:WEIGHT,...   and of low priority; a weight is 64 bytes\n"
		"  high-limit N            the high table yields after N times 4 KiB\n"
		"  hoq-life TIME|forever   how long a packet may block a switch's queue\n"
		"  disjoint-paths on|off   an SA's first two paths share as little as they can\n"
		"  partition PKEY [MEMBER...]\n"
		"                          last. MEMBER is all or NODE[:PORT], then perhaps\n"
		"                          =limited or =full. With none, the partition ends\n",
	.run = run_fabric,
};
