// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Has the agent run a command, and stands in for that command meanwhile. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "lib/command.h"

/* As ssh's, when the machine has gone. */
#define EXIT_LOST	255
#define EXIT_SIGNALLED	128

int connect_to_agent(void)
{
	int agent = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (agent < 0)
		die("cannot open a socket: %m");
	if (!connect(agent, (const struct sockaddr *)&agent_address, sizeof(agent_address)))
		return agent;
	close(agent);
	return -1;
}

/* Returns how many. */
static uint32_t put_strings(FILE *file, char **strings)
{
	uint32_t count = 0;

	for (; strings[count]; count++)
		fwrite(strings[count], strlen(strings[count]) + 1, 1, file);
	return count;
}

static void send_call(int agent, const char *name, char **command)
{
	int fds[CALL_FDS] = { 0, 1, 2, memfd_create("call", MFD_CLOEXEC) };
	FILE *strings = fdopen(fds[CALL_FDS - 1], "w");
	char *folder = getcwd(NULL, 0);
	struct call call = { .umask = umask(0) };
	struct iovec piece = { &call, sizeof(call) };
	union call_control control = {
		.header = { CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS },
	};
	const struct msghdr message = {
		.msg_iov = &piece,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	if (!strings || !folder)
		die("cannot describe the command: %m");
	snprintf(call.node, sizeof(call.node), "%s", name);
	put_strings(strings, (char *[]){ folder, NULL });
	call.words = put_strings(strings, command);
	put_strings(strings, environ);
	memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
	if (fflush(strings) || sendmsg(agent, &message, MSG_NOSIGNAL) < 0)
		die("cannot ask the cluster's agent: %m");
	fclose(strings);
	free(folder);
}

void call_agent(const char *name, char **command)
{
	int agent = geteuid() ? connect_to_agent() : -1, status;
	sigset_t signals = hold_signals();
	struct pollfd waited[] = {
		{ .fd = agent, .events = POLLIN },
		{ .fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN },
	};
	struct signalfd_siginfo caught;

	if (agent < 0)
		die("this needs CAP_SYS_ADMIN, or a cluster that root has brought up");
	send_call(agent, name, command);
	while (poll(waited, ARRAY_SIZE(waited), -1) < 0 || !waited[0].revents)
		if (waited[1].revents && read(waited[1].fd, &caught, sizeof(caught)) > 0)
			send(agent, &caught.ssi_signo, sizeof(caught.ssi_signo), MSG_NOSIGNAL);
	if (recv(agent, &status, sizeof(status), 0) != sizeof(status))
		exit(EXIT_LOST);
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
}
