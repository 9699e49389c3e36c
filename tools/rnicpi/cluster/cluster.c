// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi cluster: picks an action. */
#include <string.h>

#include "cluster.h"
#include "lib/command.h"

static void parse_up(int argc, char **argv)
{
	static const struct option options[] = {
		{ "topology", required_argument, NULL, 't' },
		{ "rails", required_argument, NULL, 'r' },
		{}
	};
	struct cluster cluster = { .rails = 1 };
	const char *file = NULL;
	int option;

	while ((option = next_option(argc, argv, ":", options)) != -1) {
		if (option == 't')
			file = optarg;
		else
			cluster.rails = parse_number("--rails", optarg, 1, MAX_RAILS);
	}
	if (argc - optind != 1)
		usage_error("expected 'up N'");
	cluster.nodes = parse_number("a cluster", argv[optind], 1, MAX_NODES);
	if (cluster.nodes * cluster.rails > MAX_ADAPTERS)
		usage_error("a cluster has at most %d adapters", MAX_ADAPTERS);
	cluster_up(cluster, file);
}

static void run_cluster(int argc, char **argv)
{
	const char *action = argv[1] ?: "";

	if (!strcmp(action, "up"))
		parse_up(argc - 1, argv + 1);
	else if (argc == 2 && !strcmp(action, "down"))
		cluster_down();
	else if (argc >= 4 && !strcmp(action, "exec"))
		cluster_exec(argv[2], argv + 3 + (argc > 4 && !strcmp(argv[3], "--")));
	else if (argc == 3 && !strcmp(action, "stop"))
		cluster_stop(argv[2]);
	else if (argc == 3 && !strcmp(action, "start"))
		cluster_start(argv[2]);
	else
		usage_error("expected up, exec, stop, start or down, and its arguments");
}

const struct command cluster_command = {
	.name = "cluster",
	.summary = "make nodes that each have their own adapters, and run programs on them",
	.help = "Usage: rnicpi cluster up N [--topology FILE] [--rails K]\n"
		"       rnicpi cluster exec NODE CMD [ARG]...\n"
		"       rnicpi cluster stop|start NODE\n"
		"       rnicpi cluster down\n"
		"\n"
		"up replaces the fabric, and makes node0 and so on. Each has its own adapters, host\n"
		"name, /dev/shm, IPC namespace and ib0. exec runs CMD on one, where a plain mpirun\n"
		"uses them all. stop and start turn a node's power off and on. down ends the nodes\n"
		"and their processes, and loads the earlier fabric again. All but exec need root.\n"
		"\n"
		"  --topology FILE  put the nodes on this file's adapters, and not on a fat tree\n"
		"  --rails K        give each node K adapters, on separate planes (1)\n",
	.command_after = "exec",
	.run = run_cluster,
};
