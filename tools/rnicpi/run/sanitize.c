// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi sanitize, whose work is done by the program of tools/sanitize/. */
#include "launch.h"
#include "lib/command.h"

static void run_sanitize(int argc, char **argv)
{
	(void)argc;
	argv[0] = installed_path("rnicpi-sanitize");
	become(argv);
}

const struct command sanitize_command = {
	.name = "sanitize",
	.summary = "run a libibverbs program on an unkind adapter, and name its mistakes",
	.help = "Usage: rnicpi sanitize [OPTION]... CMD [ARG]...\n"
		"\n"
		"Runs CMD and its children on the least kind adapter that the rules allow. When CMD\n"
		"ends, says on standard error what they did wrong. The status is CMD's if that\n"
		"failed, and otherwise 3 if there was an error. A warning leaves it alone.\n"
		"\n"
		"  --seed N             repeat the adapter's choices of an earlier run\n"
		"  --json FILE          write the report there too\n"
		"  --suppressions FILE  silence places, by lines such as 'overlap:post_recv'\n"
		"  --fail VERB:N        make each process's Nth call of a verb fail, as in\n"
		"                       ibv_reg_mr:2; this may be repeated\n",
	.takes_command = true,
	.run = run_sanitize,
};
