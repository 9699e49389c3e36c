// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The three processes of rnicpi sdp --static. The front is the one that the user
 * started: it passes signals on, and ends as the command does. The supervisor is
 * the ancestor of all the command's processes, which lets it reach into them, and
 * stays until the last has gone, so that a daemon is still served.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch.h"
#include "lib/command.h"
#include "sdp.h"

struct supervisor {
	pid_t command; /* 0 once it has ended */
	int front; /* takes signal numbers from the front, and gives it the command's status */
	int trap;
	int signals;
};

static bool tell(int fd, int value)
{
	return send(fd, &value, sizeof(value), MSG_NOSIGNAL) == sizeof(value);
}

static bool hear(int fd, int *value)
{
	return recv(fd, value, sizeof(*value), 0) == sizeof(*value);
}

/* Returns as fork() does, with each side's end of a socket pair in @link. */
static pid_t fork_linked(int *link)
{
	int pair[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		die("cannot make a socket pair: %m");
	child = fork();
	if (child < 0)
		die("cannot start a process: %m");
	*link = pair[!child];
	close(pair[!!child]);
	return child;
}

static int open_signals(const sigset_t *set)
{
	int fd = signalfd(-1, set, SFD_CLOEXEC);

	if (fd < 0)
		die("cannot wait for signals: %m");
	return fd;
}

static void start_command(struct supervisor *supervisor, char **command, const sigset_t *mask)
{
	int link, number, process;

	supervisor->command = fork_linked(&link);
	if (!supervisor->command) {
		if (!tell(link, trap_socket_calls()) || !hear(link, &number))
			exit(EXIT_FAILURE);
		sigprocmask(SIG_SETMASK, mask, NULL);
		become(command);
	}
	if (!hear(link, &number))
		exit(EXIT_FAILURE);
	process = pidfd_open(supervisor->command, 0);
	supervisor->trap = process < 0 ? -1 : pidfd_getfd(process, number, 0);
	if (supervisor->trap < 0)
		die("--static needs the right to trace its children: %m");
	tell(link, 0);
	close(process);
	close(link);
}

/* Whoever reads from a pipe that the command inherited must not wait for us too. */
static void close_all_but(int first, int second)
{
	int low = first < second ? first : second, high = first + second - low;

	close_range(STDERR_FILENO + 1, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

static void silence(int fd)
{
	int null = open("/dev/null", O_RDWR);

	if (null >= 0 && null != fd) {
		dup2(null, fd);
		close(null);
	}
}

/* So that none of ours gets such a number. The command still finds it closed. */
static void hold_standard_descriptors(void)
{
	int fd;

	do {
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static void reap(struct supervisor *supervisor)
{
	struct signalfd_siginfo info;
	int status;
	pid_t child;

	if (read(supervisor->signals, &info, sizeof(info)) < 0)
		return;
	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		if (child == supervisor->command) {
			supervisor->command = 0;
			silence(STDERR_FILENO);
			tell(supervisor->front, status);
		}
	}
}

/* If the front has been killed, that was meant for the command. */
static void obey_front(struct supervisor *supervisor)
{
	int number;

	if (!hear(supervisor->front, &number)) {
		number = SIGKILL;
		close(supervisor->front);
		supervisor->front = -1;
	}
	if (supervisor->command)
		kill(supervisor->command, number);
}

static _Noreturn void supervise(int front, char **command, const sigset_t *mask)
{
	struct supervisor supervisor = { .front = front };
	struct sdp_config config;
	sigset_t children;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sdp_config_load(&config, *command);
	start_command(&supervisor, command, mask);
	/* Out of the job, so that stopping or killing that leaves no daemon unserved. */
	setsid();
	close_all_but(front, supervisor.trap);
	silence(STDIN_FILENO);
	silence(STDOUT_FILENO);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	supervisor.signals = open_signals(&children);

	for (;;) {
		struct pollfd fds[] = {
			{ supervisor.trap, POLLIN, 0 },
			{ supervisor.signals, POLLIN, 0 },
			{ supervisor.front, POLLIN, 0 },
		};

		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[0].revents & POLLIN)
			serve_trapped_call(supervisor.trap, &config);
		if (fds[1].revents)
			reap(&supervisor);
		if (fds[2].revents)
			obey_front(&supervisor);
		if (fds[0].revents & POLLHUP && !supervisor.command)
			exit(EXIT_SUCCESS);
	}
}

static _Noreturn void end_like(int status)
{
	sigset_t fatal;

	if (WIFSIGNALED(status)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){});
		signal(WTERMSIG(status), SIG_DFL);
		sigemptyset(&fatal);
		sigaddset(&fatal, WTERMSIG(status));
		sigprocmask(SIG_UNBLOCK, &fatal, NULL);
		raise(WTERMSIG(status));
	}
	exit(WEXITSTATUS(status));
}

void run_supervised(char **command)
{
	static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
					 SIGALRM, SIGWINCH, SIGCHLD };
	struct pollfd fds[] = { { .events = POLLIN }, { .events = POLLIN } };
	struct signalfd_siginfo info;
	sigset_t caught, before;
	int status;

	hold_standard_descriptors();
	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&caught, passed_on[i]);
	sigprocmask(SIG_BLOCK, &caught, &before);
	/* Were it ignored, no status could be had. */
	signal(SIGCHLD, SIG_DFL);
	if (!fork_linked(&fds[0].fd))
		supervise(fds[0].fd, command, &before);
	close_all_but(fds[0].fd, fds[0].fd);
	silence(STDIN_FILENO);
	silence(STDOUT_FILENO);
	fds[1].fd = open_signals(&caught);

	while (!fds[0].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		/* What the terminal sends has reached the command too. */
		if (fds[1].revents && read(fds[1].fd, &info, sizeof(info)) > 0 &&
		    info.ssi_code <= SI_USER)
			tell(fds[0].fd, info.ssi_signo);
	}
	if (!hear(fds[0].fd, &status))
		exit(EXIT_FAILURE);
	end_like(status);
}
