// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi route: routers' tables, their settings and their long-haul links. */
#include <string.h>

#include "lib/command.h"
#include "route.h"
#include "topology/prefix.h"

static void show(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	bool json = false;

	while (next_option(argc, argv, ":j", options) != -1)
		json = true;
	if (argc - optind > 1)
		usage_error("unexpected argument '%s'", argv[optind + 1]);
	list_routers(argv[optind], json);
}

static void start_route(struct request *request, enum rnicpi_sim_cmd command, char **words)
{
	uint64_t prefix;

	sim_start(request, command);
	sim_put_string(request, RNICPI_SIM_ATTR_NODE, words[0]);
	if (!strcmp(words[1], "default"))
		return;
	if (!prefix_by_name(words[1], &prefix))
		usage_error("a prefix is default, or " PREFIX_NAMES ", not '%s'", words[1]);
	sim_put_u64(request, RNICPI_SIM_ATTR_PREFIX, prefix);
}

static void add_route(int argc, char **argv)
{
	struct request request;
	struct port_name next;

	if (argc != 5 || (strcmp(argv[3], "via") != 0 && strcmp(argv[3], "port") != 0))
		usage_error("expected 'add ROUTER PREFIX', and 'via ROUTER' or 'port N'");
	start_route(&request, RNICPI_SIM_CMD_STATIC_ROUTE_SET, argv + 1);
	if (!strcmp(argv[3], "port")) {
		sim_put_u32(&request, RNICPI_SIM_ATTR_PORT,
			    parse_number("the port", argv[4], 1, RNICPI_SIM_MAX_NODE_PORTS));
	} else {
		next = parse_node_port(argv[4]);
		sim_put_string(&request, RNICPI_SIM_ATTR_PEER_NODE, next.device);
		sim_put_u32(&request, RNICPI_SIM_ATTR_PEER_PORT, next.port);
	}
	sim_call(&request);
}

static void delete_route(int argc, char **argv)
{
	struct request request;

	if (argc != 3)
		usage_error("expected 'del ROUTER PREFIX'");
	start_route(&request, RNICPI_SIM_CMD_STATIC_ROUTE_DELETE, argv + 1);
	sim_call(&request);
}

static void set_node(int argc, char **argv)
{
	struct request request;

	if (argc < 2)
		usage_error("expected 'set NODE' and settings");
	sim_start(&request, RNICPI_SIM_CMD_NODE_SET);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, argv[1]);
	put_routing_settings(&request, argv + 2);
	sim_call(&request);
}

static void long_haul(int argc, char **argv)
{
	struct port_name name = argc > 1 ? parse_node_port(argv[1]) : (struct port_name){};
	struct request request;

	if (!name.port)
		usage_error("expected 'long-haul ROUTER:PORT'");
	sim_start(&request, RNICPI_SIM_CMD_LONG_HAUL_SET);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, name.device);
	sim_put_u32(&request, RNICPI_SIM_ATTR_PORT, name.port);
	put_long_haul(&request, argv + 2);
	sim_call(&request);
}

static void run_route(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int argc, char **argv);
	} actions[] = {
		{ "show", show }, { "add", add_route }, { "del", delete_route },
		{ "set", set_node }, { "long-haul", long_haul },
	};

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(argv[1], actions[i].name)) {
			actions[i].run(argc - 1, argv + 1);
			return;
		}
	}
	if (argc > 1 && *argv[1] != '-')
		usage_error("expected show, add, del, set or long-haul");
	show(argc, argv);
}

const struct command route_command = {
	.name = "route",
	.summary = "list and edit the routers between subnets",
	.help = "Usage: rnicpi route [show] [--json]        what every router knows\n"
		"       rnicpi route show [--json] ROUTER\n"
		"       rnicpi route add ROUTER PREFIX|default via ROUTER[:PORT] | port N\n"
		"       rnicpi route del ROUTER PREFIX|default\n"
		"       rnicpi route set NODE SETTING...\n"
		"       rnicpi route long-haul ROUTER:PORT local [HOST]:PORT peer HOST:PORT | off\n"
		"\n"
		"Routers learn their routes by themselves, and add overrides that. long-haul carries\n"
		"a port that has no cable over UDP, to a router on another machine. All but show\n"
		"need CAP_NET_ADMIN. The first value of a setting is its default.\n"
		"\n"
		"For a router:\n"
		"  running on|off         off: it dies, and its links stay up\n"
		"  advertise on|off       tell other routers and the SAs what it reaches\n"
		"  return-lid path|own    its SLID is the one that the receiver's SA expects\n"
		"  multicast prune|flood  pass groups on only toward their members\n"
		"  class2sl S0,...,S7     the SL, or drop, for each 32 traffic classes (0)\n"
		"  vl-steps on|off        move each packet to the next SL, against deadlocks\n"
		"  credits on|off         off: with timing, drop what finds its queue full\n"
		"\n"
		"For an adapter:\n"
		"  lid-match relaxed|strict  strict: connected QPs check routed packets' SLIDs\n"
		"  next-hop on|off           find the router, if a program names another LID\n",
	.run = run_route,
};
