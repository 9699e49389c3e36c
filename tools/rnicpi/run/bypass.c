// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi bypass: runs a libibverbs program on our mapped rings. */
#include <string.h>

#include "launch.h"
#include "lib/command.h"

static void run_bypass(int argc, char **argv)
{
	char **command = argv + 1;

	if (argc > 1 && !strcmp(*command, "--"))
		command++;
	if (!*command)
		usage_error("expected a command");
	preload("librnicpi-verbs.so");
	allow_valgrind();
	become(command);
}

const struct command bypass_command = {
	.name = "bypass",
	.summary = "run a libibverbs program on mapped queues and doorbells",
	.help = "Usage: rnicpi bypass CMD [ARG]...\n"
		"\n"
		"Runs CMD with librnicpi-verbs.so preloaded. It and its children then use our\n"
		"devices through mapped rings, and get memory windows, ibv_wr_* and extended CQs.\n"
		"Other devices are not affected.\n",
	.takes_command = true,
	.run = run_bypass,
};
