// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fuzzer's command line and its main loop. It runs in the debug guest. */
#include <getopt.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "coverage.h"
#include "execute.h"
#include "fabric.h"
#include "lib/check.h"
#include "lib/sim.h"
#include "mutate.h"
#include "ops.h"

#define NS_PER_S (1000 * NS_PER_MS)
#define PROGRESS_SECONDS 30
#define HANG_SECONDS 150

static const char usage[] =
	"Usage: rnicpi-fuzz [OPTION]... [FILE]...\n"
	"Runs the programs in each FILE, and then invents more.\n"
	"\n"
	"  --repeat N    run each program of the files N times (default 1)\n"
	"  --seconds N   invent programs for this long\n"
	"  --programs N  or invent this many\n"
	"  --seed N      for the inventing (default 1)\n"
	"  --rxe         half of those use the rxe provider's rings too, through the bridge\n"
	"  --points N    how many coverage points there are, for the progress lines\n"
	"  --journal     also print each program before it runs, those worth keeping, and\n"
	"                at the end the coverage of each function\n";

static unsigned long repeat = 1, seconds, programs, seed = 1, all_points, executions;
static bool journal, with_rxe;
static uint64_t started_at;
static char running[PROGRAM_TEXT_SIZE];

static void print_failure(int signal)
{
	dprintf(STDOUT_FILENO, "failed (%s): %s\n",
		signal == SIGALRM ? "hang" : sigabbrev_np(signal), running);
	_exit(1);
}

static void wait_until_read(void)
{
	int unread;

	while (!ioctl(STDOUT_FILENO, FIONREAD, &unread) && unread)
		sched_yield();
}

/*
 * The program may kill the kernel. Once the pipe's reader comes back for the
 * end of the line, it has passed the rest on to the host.
 */
static void announce(void)
{
	dprintf(STDOUT_FILENO, "running %s", running);
	wait_until_read();
	dprintf(STDOUT_FILENO, "\n");
	wait_until_read();
}

static unsigned long elapsed_seconds(void)
{
	return (now_ns() - started_at) / NS_PER_S;
}

static void print_progress(void)
{
	printf("%lu s: %lu programs, corpus %u, edges %u, points %u", elapsed_seconds(), executions,
	       corpus_size(), coverage_edges(), coverage_points());
	if (all_points)
		printf("/%lu", all_points);
	printf("; completions %lu good (%lu in rxe's rings), %lu bad", depth.successes,
	       depth.rxe_successes, depth.failures);
	printf("; %lu posts polled; %lu ends connected\n", depth.polled_posts, depth.connections);
}

static void try_program(const struct program *program)
{
	static unsigned long next_progress = PROGRESS_SECONDS;
	unsigned int edges = coverage_edges();

	program_format(program, running);
	if (journal)
		announce();
	alarm(HANG_SECONDS);
	execute(program);
	alarm(0);
	executions++;

	if (coverage_edges() > edges) {
		corpus_add(program);
		if (journal)
			printf("keep %s\n", running);
	}
	if (elapsed_seconds() >= next_progress) {
		print_progress();
		next_progress = elapsed_seconds() + PROGRESS_SECONDS;
	}
}

static void replay(const char *path)
{
	FILE *file = fopen(path, "r");
	struct program program;

	if (!file)
		fail("%s: %m", path);
	while (program_read(file, &program))
		for (unsigned long i = 0; i < repeat; i++)
			try_program(&program);
	fclose(file);
}

static void invent(void)
{
	uint64_t deadline = now_ns() + seconds * NS_PER_S;
	struct program program;

	srandom(seed);
	for (unsigned long done = 0; done < programs || now_ns() < deadline; done++) {
		invent_program(&program, with_rxe);
		try_program(&program);
	}
}

static void parse_options(int argc, char **argv)
{
	unsigned long *const numbers[] = { &repeat, &seconds, &programs, &seed, &all_points };
	static const struct option options[] = {
		{ "repeat", required_argument, NULL, 'n' },
		{ "seconds", required_argument, NULL, 'n' },
		{ "programs", required_argument, NULL, 'n' },
		{ "seed", required_argument, NULL, 'n' },
		{ "points", required_argument, NULL, 'n' },
		{ "rxe", no_argument, NULL, 'r' },
		{ "journal", no_argument, NULL, 'j' },
		{ 0 },
	};
	int option, index;

	while ((option = getopt_long(argc, argv, "", options, &index)) != -1) {
		char *end = NULL;

		if (option == 'n')
			*numbers[index] = strtoul(optarg, &end, 10);
		if (option == '?' || (end && (*end || end == optarg))) {
			fputs(usage, stderr);
			exit(2);
		}
		journal |= option == 'j';
		with_rxe |= option == 'r';
	}
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	setlinebuf(stdout);
	/* They would go with the first device that a program removes, and spoil the census. */
	if (!access("/run/rnicpi/default-interfaces", F_OK))
		CHECK_EQ(0, system("rnicpi ipoib defaults off && rmmod rnicpi_ipoib"));
	execute_init();
	signal(SIGABRT, print_failure);
	signal(SIGALRM, print_failure);
	signal(SIGBUS, print_failure);
	signal(SIGSEGV, print_failure);

	started_at = now_ns();
	while (optind < argc)
		replay(argv[optind++]);
	invent();
	restore_simulator();
	if (seconds)
		fabric_check_connections();
	print_progress();
	if (journal)
		coverage_report();
	return 0;
}
