// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * rnicpi sanitize: runs a command under librnicpi-sanitize.so, and reports what that found.
 * It is a program of its own, so that no other subcommand waits for libdw to load.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/command.h"
#include "fault.h"
#include "findings.h"
#include "run/launch.h"

#define SIGNAL_STATUS	128
#define LINGER_MS	10000
#define LOOK_MS		10

static const int passed_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

static char *directory, *path;
static int session_fd;
static pid_t child;

static void remove_session(void)
{
	unlink(path);
	rmdir(directory);
}

/* A child may change its user. So any may open the file, and only its name is secret. */
static struct session *make_session(void)
{
	const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
	struct session *session;
	char *relative;
	int fd;

	if (asprintf(&relative, "%s/rnicpi-sanitize.XXXXXX", parent) < 0)
		die("out of memory");
	if (!mkdtemp(relative))
		die("cannot make %s: %m", relative);
	directory = allocated(realpath(relative, NULL));
	if (asprintf(&path, "%s/XXXXXX", directory) < 0)
		die("out of memory");
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0 || fchmod(fd, 0666) || chmod(directory, 0711) ||
	    ftruncate(fd, sizeof(*session)) || setenv(SESSION_VARIABLE, path, 1))
		session = MAP_FAILED;
	else
		session = mmap(NULL, sizeof(*session), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (session == MAP_FAILED) {
		notice("cannot make %s: %m", path);
		remove_session();
		exit(EXIT_FAILURE);
	}
	free(relative);
	session_fd = fd;
	return session;
}

struct options {
	uint64_t seed;
	const char *json;
	uint32_t fault_count;
	struct session_fault faults[MAX_FAULTS];
};

static void parse_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "json", required_argument, NULL, 'j' },
		{ "suppressions", required_argument, NULL, 'x' },
		{ "fail", required_argument, NULL, 'f' },
		{},
	};
	uint32_t seed;
	int letter;

	if (getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0)
		die("cannot pick a seed: %m");
	options->seed = seed;
	while ((letter = next_option(argc, argv, "+:", known)) != -1) {
		if (letter == 's')
			options->seed = parse_number("the seed", optarg, 0, UINT64_MAX);
		else if (letter == 'j')
			options->json = optarg;
		else if (letter == 'x')
			read_suppressions(optarg);
		else if (options->fault_count == MAX_FAULTS)
			usage_error("--fail can be given at most %d times", MAX_FAULTS);
		else
			options->faults[options->fault_count++] = parse_fault(optarg);
	}
	if (optind == argc)
		usage_error("expected a command");
}

/* A terminal's signal has reached the command already. */
static void pass_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code != SI_KERNEL)
		kill(child, number);
}

/* A signal ends the command and not us, so that a program which hangs still gets its report. */
static int supervise(char **command)
{
	const struct sigaction pass = { .sa_sigaction = pass_signal,
					.sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t all, before;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		become(command);
	}
	for (size_t i = 0; child > 0 && i < ARRAY_SIZE(passed_signals); i++)
		sigaction(passed_signals[i], &pass, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		notice("cannot run %s: %m", *command);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(passed_signals); i++)
		signal(passed_signals[i], SIG_DFL);
	return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A server in the background makes its last mistakes after its script has ended. */
static bool others_have_ended(void)
{
	for (int waited = 0; flock(session_fd, LOCK_EX | LOCK_NB); waited += LOOK_MS) {
		if (waited >= LINGER_MS)
			return false;
		usleep(LOOK_MS * 1000);
	}
	return true;
}

static void note_idle_faults(const struct options *options, const struct session *session)
{
	for (uint32_t i = 0; i < options->fault_count; i++)
		if (!session->faults[i].struck)
			notice("no process made call %" PRIu64 " of ibv_%s, so that did not fail",
			       options->faults[i].call, options->faults[i].verb);
}

int main(int argc, char **argv)
{
	struct options options = {};
	struct json_object *report;
	struct session *session;
	FILE *json = NULL;
	bool complete;
	int status;

	use_utf8();
	set_command_name("sanitize");
	parse_options(argc, argv, &options);
	if (options.json)
		json = fopen(options.json, "we");
	if (options.json && !json)
		die("cannot write %s: %m", options.json);
	preload_instead("librnicpi-sanitize.so", "librnicpi-verbs.so");
	allow_valgrind();
	session = make_session();
	session->seed = options.seed;
	session->fault_count = options.fault_count;
	memcpy(session->faults, options.faults, sizeof(options.faults));

	notice("seed %" PRIu64, options.seed);
	status = supervise(argv + optind);
	remove_session();
	complete = others_have_ended();
	report = gather_findings(session);
	put_bool(report, "still_running", !complete);
	if (!status && get_count(report, "errors"))
		status = FOUND_STATUS;
	put_number(report, "seed", options.seed);
	put_number(report, "status", status);
	print_findings(report);
	note_idle_faults(&options, session);
	if (json) {
		write_json(json, report);
		if (fclose(json))
			die("cannot write %s: %m", options.json);
	}
	return status;
}
