// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The agent. Of all that a caller sends, only the node's name is looked at as root. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "lib/command.h"
#include "run/launch.h"

/* A caller that says nothing, or reads no complaint, holds a process of root's for no longer. */
#define CALL_SECONDS	30
#define MAX_GROUPS	65536
#define MAX_STRINGS	(16 << 20)
#define END_MS		10000

static struct ucred peer_of(int socket)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		die("cannot tell who is at a socket's other end: %m");
	return peer;
}

/* Takes the caller's streams as its own, and returns the file of strings. */
static int receive_call(int caller, struct call *call)
{
	struct iovec piece = { call, sizeof(*call) };
	union call_control control = {};
	struct msghdr message = {
		.msg_iov = &piece,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int fds[CALL_FDS];

	if (recvmsg(caller, &message, MSG_CMSG_CLOEXEC) != sizeof(*call) ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(fds)) ||
	    control.header.cmsg_type != SCM_RIGHTS)
		exit(EXIT_FAILURE);
	memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(fds[fd], fd);
	call->node[NAME_MAX] = '\0';
	return fds[CALL_FDS - 1];
}

/* The caller may have ended since, and left its number to another user's process. */
static void take_limits(struct ucred peer)
{
	int process = open(path_of("/proc/%d", peer.pid).text, O_RDONLY | O_CLOEXEC);
	struct rlimit limit;
	struct stat status;

	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		if (prlimit(peer.pid, resource, NULL, &limit) || setrlimit(resource, &limit))
			die("cannot take on the caller's limits: %m");
	if (fstatat(process, "task", &status, 0) || status.st_uid != peer.uid)
		die("the caller has gone");
	close(process);
}

/* A change of user leaves the capabilities of an agent that was not root. */
static void become_the_caller(int caller, struct ucred peer)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	socklen_t size = MAX_GROUPS * sizeof(gid_t);
	gid_t *groups = allocated(malloc(size));

	take_limits(peer);
	if (getsockopt(caller, SOL_SOCKET, SO_PEERGROUPS, groups, &size) ||
	    setgroups(size / sizeof(gid_t), groups) || setresgid(peer.gid, peer.gid, peer.gid) ||
	    setresuid(peer.uid, peer.uid, peer.uid) || syscall(SYS_capset, &header, none))
		die("cannot become the caller: %m");
	free(groups);
}

/* The command's words end with a NULL, and so do all the strings. */
static char **read_strings(int file, uint32_t words)
{
	char *text = allocated(calloc(1, MAX_STRINGS + 1)), **strings;
	ssize_t size = pread(file, text, MAX_STRINGS, 0);
	size_t count = 0;

	if (size <= 0 || size == MAX_STRINGS)
		die("the command and its environment are too long");
	strings = allocated(calloc(size + 2, sizeof(*strings)));
	for (char *next = text; next < text + size; next += strlen(next) + 1) {
		strings[count] = next;
		count += count == words ? 2 : 1;
	}
	if (!words || count <= words)
		die("the call has no command");
	return strings;
}

static _Noreturn void run_command(const struct call *call, int file)
{
	char **strings = read_strings(file, call->words);

	setsid();
	umask(call->umask);
	environ = strings + call->words + 2;
	if (chdir(*strings))
		die("cannot go to %s: %m", *strings);
	set_node_environment(call->node);
	become(strings + 1);
}

/* The command ends with its caller. */
static void supervise(int caller, pid_t command)
{
	struct pollfd waited[] = {
		{ .fd = syscall(SYS_pidfd_open, command, 0), .events = POLLIN },
		{ .fd = caller, .events = POLLIN },
	};
	int status = 0;

	while (poll(waited, ARRAY_SIZE(waited), -1) > 0 && !waited[0].revents) {
		uint32_t number;

		if (recv(caller, &number, sizeof(number), 0) != sizeof(number)) {
			number = SIGKILL;
			waited[1].fd = -1;
		}
		/* It may not have its own group yet. */
		if (kill(-command, (int)number))
			kill(command, (int)number);
	}
	waitpid(command, &status, 0);
	send(caller, &status, sizeof(status), MSG_NOSIGNAL);
}

static _Noreturn void serve(int caller)
{
	struct ucred peer = peer_of(caller);
	struct call call;
	pid_t command;
	int file;

	dup2(STDOUT_FILENO, STDIN_FILENO);
	signal(SIGCHLD, SIG_DFL);
	alarm(CALL_SECONDS);
	file = receive_call(caller, &call);
	/* A root that has dropped its capabilities would get them back. */
	if (!peer.uid)
		die("this needs CAP_SYS_ADMIN");
	check_host_name(call.node);
	host_enter(call.node);
	become_the_caller(caller, peer);
	alarm(0);
	command = fork();
	if (command < 0)
		die("cannot start a process: %m");
	if (!command)
		run_command(&call, file);
	supervise(caller, command);
	exit(EXIT_SUCCESS);
}

/* It listens on its standard input. */
void agent_run(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGCHLD ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	set_command_name("cluster");
	prctl(PR_SET_NAME, AGENT_NAME);
	for (;;) {
		int caller = accept4(STDIN_FILENO, NULL, NULL, SOCK_CLOEXEC);

		if (caller < 0 && errno == ENOTSOCK)
			die("only 'rnicpi cluster up' starts this");
		if (caller >= 0 && !fork())
			serve(caller);
		close(caller);
	}
}

/* It listens itself, so that agent_stop() learns its number from the socket. */
static _Noreturn void detach(int listener)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || listen(listener, SOMAXCONN) || chdir("/") || setsid() < 0)
		_exit(EXIT_FAILURE);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(fd == STDIN_FILENO ? listener : null, fd);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	/* Afresh, so that it has nothing of the command that started it. */
	execl("/proc/self/exe", AGENT_NAME, NULL);
	_exit(EXIT_FAILURE);
}

void agent_start(void)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0), ready[2], agent;
	pid_t child;
	char byte;

	if (bind(listener, (const struct sockaddr *)&agent_address, sizeof(agent_address)) ||
	    chmod(AGENT, 0666) || pipe(ready))
		die("cannot make " AGENT ": %m");
	child = fork();
	if (!child)
		detach(listener);
	close(listener);
	close(ready[1]);
	agent = child > 0 && !read(ready[0], &byte, 1) ? connect_to_agent() : -1;
	if (agent < 0)
		die("cannot start the cluster's agent");
	close(agent);
	close(ready[0]);
}

void agent_stop(void)
{
	int agent = connect_to_agent();

	if (agent >= 0) {
		struct pollfd process = {
			.fd = syscall(SYS_pidfd_open, peer_of(agent).pid, 0),
			.events = POLLIN,
		};

		if (!syscall(SYS_pidfd_send_signal, process.fd, SIGKILL, NULL, 0))
			poll(&process, 1, END_MS);
		close(process.fd);
		close(agent);
	}
	unlink(AGENT);
}
