// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi capture: saves the frames that cross a port. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "erf.h"
#include "lib/command.h"
#include "lib/default_port.h"
#include "lib/netlink.h"

/* An untimed link outruns any disk, so bursts must fit here. */
#define RECEIVE_BUFFER (128 << 20)
/* So that a flood cannot keep a signal waiting. */
#define FRAMES_PER_POLL 256
/* A shell's status for a command that a signal ended, less the signal. */
#define SIGNALLED 128

struct capture {
	struct port_name port;
	const char *path;
	uint64_t limit;
	char **command;

	FILE *out;
	uint64_t saved;
	/* The kernel has sent its last word, with this count. */
	bool ended;
	uint64_t lost;

	int signals;
	sigset_t old_mask;
	pid_t child;
	int status;
};

static void parse_arguments(struct capture *capture, int argc, char **argv)
{
	static const struct option options[] = {
		{ "write", required_argument, NULL, 'w' },
		{ "count", required_argument, NULL, 'c' },
		{}
	};
	int own = 1, option;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	if (own == argc - 1)
		usage_error("expected a command after --");
	if (own < argc)
		capture->command = argv + own + 1;
	while ((option = next_option(own, argv, ":w:c:", options)) != -1) {
		if (option == 'w')
			capture->path = optarg;
		else
			capture->limit = parse_number("--count", optarg, 1, UINT64_MAX);
	}
	if (own - optind != 1 || !capture->path)
		usage_error("expected NODE[:PORT] and -w FILE");
	capture->port = parse_node_port(argv[optind]);
}

static void catch_signals(struct capture *capture)
{
	sigset_t mask;

	/* If it were ignored, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&mask);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGTERM);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, &capture->old_mask);
	capture->signals = signalfd(-1, &mask, SFD_CLOEXEC);
	if (capture->signals < 0)
		die("cannot catch signals: %m");
}

/* Only once the kernel has agreed, so that a refusal spares an earlier capture's file. */
static void open_file(struct capture *capture)
{
	if (capture->out)
		return;
	capture->out = strcmp(capture->path, "-") != 0 ? fopen(capture->path, "we") : stdout;
	if (!capture->out)
		die("cannot create %s: %m", capture->path);
	erf_write_header(capture->out);
}

static void take_message(struct capture *capture, const struct reply *reply)
{
	size_t size;
	const uint8_t *frame = sim_get_bytes(reply, RNICPI_SIM_ATTR_FRAME, &size);

	open_file(capture);
	if (reply->command == RNICPI_SIM_CMD_CAPTURE_STOP) {
		capture->ended = true;
		capture->lost = sim_get_u64(reply, RNICPI_SIM_ATTR_LOST);
	} else if (size && capture->saved < capture->limit) {
		erf_write_frame(capture->out, sim_get_u64(reply, RNICPI_SIM_ATTR_TIME_NS),
				sim_get_u32(reply, RNICPI_SIM_ATTR_DIRECTION) == RNICPI_SIM_RX,
				frame, size);
		capture->saved++;
	}
}

static void take_waiting(struct capture *capture, uint64_t most)
{
	struct reply reply;

	while (most-- && !capture->ended && sim_ready())
		if (sim_receive(&reply))
			take_message(capture, &reply);
}

static void start(struct capture *capture)
{
	int size = RECEIVE_BUFFER, on = 1;
	struct request request;
	struct reply reply;

	if (!capture->port.port)
		capture->port.port = first_active_port(capture->port.device) ?: 1;
	/* The kernel counts what does not fit, which says more than an error would. */
	if (setsockopt(sim_socket(), SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) ||
	    setsockopt(sim_socket(), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on)))
		die("this needs CAP_NET_ADMIN");
	sim_start(&request, RNICPI_SIM_CMD_CAPTURE_START);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, capture->port.device);
	sim_put_u32(&request, RNICPI_SIM_ATTR_PORT, capture->port.port);
	/* A refusal is queued before the send returns, so no acknowledgment is needed. */
	sim_send(&request, 0);
	if (sim_ready() && sim_receive(&reply))
		take_message(capture, &reply);
	open_file(capture);
	notice("capturing on %s:%u", capture->port.device, capture->port.port);
}

static void run_command(struct capture *capture)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&actions);
	if (capture->out == stdout)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &capture->old_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&capture->child, capture->command[0], &actions, &attributes,
			     capture->command, environ);
	if (errno)
		die("cannot run %s: %m", capture->command[0]);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
}

/* Waits for a signal, and returns true if it ends the capture. */
static bool take_signal(struct capture *capture)
{
	struct signalfd_siginfo info;
	int status;

	if (read(capture->signals, &info, sizeof(info)) != sizeof(info))
		die("cannot read a signal: %m");
	if (info.ssi_signo != SIGCHLD) {
		/* A terminal's interrupt has reached the command too. */
		if (capture->child && info.ssi_code != SI_KERNEL)
			kill(capture->child, SIGTERM);
		return true;
	}
	if (!capture->child || waitpid(capture->child, &status, WNOHANG) <= 0)
		return false;
	capture->child = 0;
	capture->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
	return true;
}

static void follow(struct capture *capture)
{
	struct pollfd fds[] = {
		{ .fd = capture->signals, .events = POLLIN },
		{ .fd = sim_socket(), .events = POLLIN },
	};

	/* Flushed before each wait, so that Wireshark can follow a pipe. */
	while (!capture->ended && capture->saved < capture->limit && !fflush(capture->out) &&
	       !ferror(capture->out)) {
		if (poll(fds, ARRAY_SIZE(fds), sim_ready() ? 0 : -1) < 0)
			die("cannot wait: %m");
		if (fds[0].revents && take_signal(capture))
			return;
		take_waiting(capture, FRAMES_PER_POLL);
	}
}

static void stop(struct capture *capture)
{
	struct request request;

	if (capture->ended) {
		notice("the fabric has gone");
		return;
	}
	/* Make room for the kernel's last word. After it, no frame is added. */
	take_waiting(capture, FRAMES_PER_POLL);
	sim_start(&request, RNICPI_SIM_CMD_CAPTURE_STOP);
	sim_send(&request, 0);
	take_waiting(capture, UINT64_MAX);
}

static void run_capture(int argc, char **argv)
{
	struct capture capture = { .limit = UINT64_MAX };
	int error = 0;

	parse_arguments(&capture, argc, argv);
	catch_signals(&capture);
	start(&capture);
	if (capture.command)
		run_command(&capture);
	follow(&capture);
	stop(&capture);
	if (fflush(capture.out) || ferror(capture.out))
		error = errno ?: EIO;
	while (capture.child)
		take_signal(&capture);
	if (error)
		die("cannot write %s: %s", capture.path, strerror(error));
	if (capture.ended)
		notice("%" PRIu64 " frames saved, %" PRIu64 " lost", capture.saved, capture.lost);
	else
		notice("%" PRIu64 " frames saved, and an unknown number lost", capture.saved);
	exit(capture.status);
}

const struct command capture_command = {
	.name = "capture",
	.summary = "save the frames on a cable, for Wireshark",
	.help = "Usage: rnicpi capture NODE[:PORT] -w FILE [-c COUNT] [-- CMD...]\n"
		"\n"
		"Saves the frames that cross a port (by default the first that is active) as a pcap\n"
		"file, until it is interrupted. What the port sends is on interface 0, and what it\n"
		"receives on 1.\n"
		"With CMD, it captures while that runs, and exits as CMD does. Needs CAP_NET_ADMIN.\n"
		"\n"
		"  -w, --write FILE   where to; - is standard output\n"
		"  -c, --count COUNT  stop after so many frames\n",
	.run = run_capture,
};
