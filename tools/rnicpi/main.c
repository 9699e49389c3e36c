// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The rnicpi command: picks a subcommand. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/cluster.h"
#include "lib/command.h"

static const struct command *const commands[] = {
	&show_command,
	&doctor_command,
	&perf_command,
	&bypass_command,
	&sanitize_command,
	&sdp_command,
	&cluster_command,
	&host_command,
	&ipoib_command,
	&fabric_command,
	&link_command,
	&route_command,
	&dev_command,
	&trace_command,
	&capture_command,
};

static bool asks_for_help(const char *argument)
{
	return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

static void print_overview(void)
{
	puts("Usage: rnicpi COMMAND [ARGUMENT]...\n"
	     "       rnicpi --help | --version\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nEach command has its own --help. The exit status is 0 on success, 1 on a failure\n"
	     "and 2 on a usage error.");
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	usage_error("unknown command '%s'", name);
}

static void run_command(int argc, char **argv)
{
	const struct command *command = find_command(argv[0]);

	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (asks_for_help(argv[i])) {
			fputs(command->help, stdout);
			return;
		}
		if (command->takes_command ||
		    (i == 2 && command->command_after && !strcmp(argv[1], command->command_after)))
			break;
	}
	set_command_name(command->name);
	command->run(argc, argv);
}

int main(int argc, char **argv)
{
	use_utf8();
	if (argc && !strcmp(basename(*argv), RSH_NAME))
		cluster_rsh(argv + 1);
	if (argc && !strcmp(*argv, AGENT_NAME))
		agent_run();
	if (argc < 2)
		usage_error("no command given");
	if (asks_for_help(argv[1]))
		print_overview();
	else if (!strcmp(argv[1], "--version"))
		puts("rnicpi " RNICPI_VERSION);
	else
		run_command(argc - 1, argv + 1);
	flush_output();
	return EXIT_SUCCESS;
}
