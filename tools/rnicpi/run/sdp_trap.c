// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stops another process at connect() and listen(), prepares its socket as libsdp
 * would, and lets the call go on. This guards nothing: the process could set the
 * same options itself.
 */
#include <errno.h>
#include <limits.h>
#include <linux/net.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/command.h"
#include "sdp.h"

struct call {
	pid_t thread;
	bool connects;
	uint64_t args[3];
};

/* Returns the descriptor on which the calls of this process and its children arrive. */
int trap_socket_calls(void)
{
	scmp_filter_ctx filter = allocated(seccomp_init(SCMP_ACT_ALLOW));
	int error;

	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		seccomp_arch_add(filter, SCMP_ARCH_X86);
	error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) ?:
		seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true) ?:
		seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, false) ?:
		seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), 0) ?:
		seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(listen), 0) ?:
		seccomp_load(filter);
	/* Without CAP_SYS_ADMIN, the price of a filter is that set-ID bits count for nothing. */
	if (error == -EACCES)
		error = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, true) ?: seccomp_load(filter);
	if (error == -EBUSY)
		die("another supervisor already watches these system calls");
	if (error)
		die("cannot watch system calls: %s", strerror(-error));
	return seccomp_notify_fd(filter);
}

static bool read_memory(pid_t thread, uint64_t address, void *data, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec from = { (void *)(uintptr_t)address, size }, to = { data, size };

	return process_vm_readv(thread, &to, 1, &from, 1, 0) == (ssize_t)size;
}

/* On i386, the arguments may be in memory, behind one call for all of sockets. */
static bool decode(const struct seccomp_notif *request, struct call *call)
{
	const struct seccomp_data *data = &request->data;
	char *name = allocated(seccomp_syscall_resolve_num_arch(data->arch, data->nr));
	bool packed = !strcmp(name, "socketcall");
	uint32_t words[ARRAY_SIZE(call->args)] = {};

	call->thread = request->pid;
	call->connects = packed ? data->args[0] == SYS_CONNECT : !strcmp(name, "connect");
	free(name);
	if (packed && !read_memory(call->thread, data->args[1], words,
				   call->connects ? sizeof(words) : sizeof(words[0])))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		call->args[i] = packed ? words[i] : data->args[i];
	return true;
}

/* @text is empty if the thread has gone. */
static void read_about(pid_t thread, const char *name, char *text, size_t size)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	file = fopen(path, "re");
	text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
	if (file)
		fclose(file);
}

static int copy_descriptor(pid_t thread, int fd)
{
	static const char label[] = "\nTgid:";
	char status[1024];
	const char *field;
	int process, copy;

	read_about(thread, "status", status, sizeof(status));
	field = strstr(status, label);
	process = field ? pidfd_open(strtol(field + strlen(label), NULL, 10), 0) : -1;
	if (process < 0)
		return -1;
	copy = pidfd_getfd(process, fd, 0);
	close(process);
	return copy;
}

/* Returns the errno for the call, or 0. What is wrong with its arguments is the kernel's to say. */
static int steer(int trap, const struct seccomp_notif *request, struct sdp_config *config)
{
	static char program[PATH_MAX];
	struct sockaddr_storage peer;
	struct call call;
	socklen_t size;
	int fd, error = 0;

	if (!decode(request, &call))
		return 0;
	read_about(call.thread, "cmdline", program, sizeof(program));
	sdp_config_set_program(config, program);
	fd = copy_descriptor(call.thread, call.args[0]);
	if (fd < 0) {
		if (errno == EPERM)
			sdp_log(&config->log, SDP_LOG_ERROR,
				"process %d may not be traced, so it uses plain TCP", call.thread);
		return 0;
	}
	size = call.connects ? call.args[2] : 0;
	/* If the call still waits, then the thread's number has not gone to another. */
	if (size <= sizeof(peer) && read_memory(call.thread, call.args[1], &peer, size) &&
	    !seccomp_notify_id_valid(trap, request->id))
		error = sdp_steer(config, fd, call.connects ? (struct sockaddr *)&peer : NULL,
				  size);
	close(fd);
	return error;
}

/* Receiving and answering fail only if a signal has taken the caller away. */
void serve_trapped_call(int trap, struct sdp_config *config)
{
	struct seccomp_notif_resp *response;
	struct seccomp_notif *request;

	if (seccomp_notify_alloc(&request, &response))
		die("out of memory");
	if (!seccomp_notify_receive(trap, request)) {
		response->id = request->id;
		response->error = -steer(trap, request, config);
		response->flags = response->error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		seccomp_notify_respond(trap, response);
	}
	seccomp_notify_free(request, response);
}
