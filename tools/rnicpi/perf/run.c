// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The two processes of a test: starting them, keeping them in step, and ending them. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf.h"

struct tally {
	uint64_t syscalls;
	uint64_t verified_bytes;
};

/* The initiator may be spinning on memory that only the peer would change. */
static void peer_died(int signal_number)
{
	static const char message[] = "rnicpi perf: the peer process ended early\n";
	ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	(void)signal_number;
	(void)written;
	_exit(EXIT_FAILURE);
}

static void on_child_exit(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_NOCLDSTOP };

	sigaction(SIGCHLD, &action, NULL);
	sigaddset(&action.sa_mask, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

/* Each process keeps both ends of the socket: a signal, not an end of file, tells of a death. */
static void tell(int socket, const void *data, size_t size)
{
	if (write(socket, data, size) < 0)
		die("cannot write to the other process: %m");
}

static void hear(int socket, void *data, size_t size)
{
	if (read(socket, data, size) < 0)
		die("cannot read from the other process: %m");
}

static void meet(int socket)
{
	char token = 0;

	tell(socket, &token, sizeof(token));
	hear(socket, &token, sizeof(token));
}

/* The peer starts second, so that a mistake common to both is reported once. */
static uint16_t set_up_initiator(struct perf_side *side, int socket)
{
	uint16_t port;

	perf_make_buffers(side);
	perf_open(side);
	meet(socket);
	hear(socket, &port, sizeof(port));
	return port;
}

static struct rnicpi_listener *set_up_peer(struct perf_side *side, int socket)
{
	struct rnicpi_listener *listener;

	meet(socket);
	perf_make_buffers(side);
	perf_open(side);
	listener = perf_listen(side);
	tell(socket, &listener->addr.port, sizeof(listener->addr.port));
	return listener;
}

/* A passive peer sleeps here during the test, which leaves its CPU free. */
static struct tally finish(const struct perf_side *side, int socket)
{
	meet(socket);
	return (struct tally){ rnicpi_kick_count(side->context), perf_verify(side) };
}

static _Noreturn void be_peer(struct perf_side *side, int socket, pid_t initiator)
{
	struct rnicpi_listener *listener;
	struct tally tally;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != initiator)
		_exit(EXIT_FAILURE);
	listener = set_up_peer(side, socket);
	if (side->settings->test->kind == PERF_CHURN)
		perf_serve_churn(side, listener);
	perf_accept(side, listener);
	rnicpi_stop_listening(listener);
	perf_prepare_receives(side);
	meet(socket);
	perf_respond(side);
	tally = finish(side, socket);
	tell(socket, &tally, sizeof(tally));
	for (;;)
		pause();
}

static void be_initiator(struct perf_side *side, int socket, struct perf_result *result)
{
	uint16_t port = set_up_initiator(side, socket);
	struct tally local, peers;

	if (side->settings->test->kind == PERF_CHURN) {
		perf_churn(side, port, result);
		perf_report(side->settings, result);
		return;
	}
	perf_connect(side, port);
	perf_prepare_receives(side);
	meet(socket);
	perf_initiate(side, result);
	local = finish(side, socket);
	hear(socket, &peers, sizeof(peers));
	result->syscalls = local.syscalls;
	result->peer_syscalls = peers.syscalls;
	result->verified_bytes = local.verified_bytes + peers.verified_bytes;
	perf_report(side->settings, result);
	sleep_seconds(side->settings->linger);
}

static void run_pair(struct perf_side *side, struct perf_result *result)
{
	pid_t initiator = getpid(), peer;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets))
		die("cannot make a socket: %m");
	on_child_exit(peer_died);
	peer = fork();
	if (peer < 0)
		die("cannot start the peer: %m");
	side->initiator = peer;
	if (!peer)
		be_peer(side, sockets[1], initiator);
	/* After the fork, which would make each page fault again. */
	histogram_init(&result->latency);
	be_initiator(side, sockets[0], result);
	on_child_exit(SIG_DFL);
	kill(peer, SIGKILL);
	waitpid(peer, NULL, 0);
}

static void run_alone(struct perf_side *side, struct perf_result *result)
{
	side->initiator = true;
	perf_make_buffers(side);
	perf_initiate(side, result);
	result->verified_bytes = perf_verify(side);
	perf_report(side->settings, result);
}

void perf_run(const struct perf_settings *settings)
{
	struct perf_side side = { .settings = settings };
	static struct perf_result result;

	side.total = mmap(NULL, sizeof(*side.total), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (side.total == MAP_FAILED)
		die("cannot map shared memory: %m");
	*side.total = UINT64_MAX;
	result.cycles_per_second = measure_cycles_per_second();
	if (settings->test->kind == PERF_MEMCPY)
		run_alone(&side, &result);
	else
		run_pair(&side, &result);
}
