// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "check.h"
#include "process.h"

#define MIN_FREE "/proc/sys/vm/min_free_kbytes"

static void die_with_parent(void)
{
	CHECK_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
}

pid_t fork_child(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child) {
		on_failure(NULL);
		die_with_parent();
	}
	return child;
}

static int wait_status(pid_t child)
{
	int status;

	CHECK_EQ(child, waitpid(child, &status, 0));
	return status;
}

void expect_exit(pid_t child)
{
	CHECK_EQ(0, wait_status(child));
}

void expect_death(pid_t child, int signal)
{
	int status = wait_status(child);

	CHECK(WIFSIGNALED(status));
	CHECK_EQ(signal, WTERMSIG(status));
}

static bool has_ended(pid_t child)
{
	siginfo_t info = { 0 };

	CHECK_EQ(0, waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT));
	return info.si_pid;
}

void kill_child(pid_t child)
{
	CHECK_EQ(0, kill(child, SIGKILL));
	WAIT_FOR(has_ended(child));
	expect_death(child, SIGKILL);
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK_OK(pthread_create(&thread, NULL, function, argument));
	return thread;
}

void join_thread(pthread_t thread)
{
	CHECK_OK(pthread_join(thread, NULL));
}

void *shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void become_user(uid_t uid)
{
	CHECK_EQ(0, setgroups(0, NULL));
	CHECK_EQ(0, setresgid(uid, uid, uid));
	CHECK_EQ(0, setresuid(uid, uid, uid));
	/* A change of user cancels the request. */
	die_with_parent();
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK_EQ(0, sched_setaffinity(0, sizeof(set), &set));
}

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		fail("%s: %m", path);
	return fd;
}

uint64_t read_number(const char *path, const char *label)
{
	int fd = open_file(path, O_RDONLY);
	char text[8192];
	ssize_t length = read(fd, text, sizeof(text) - 1);
	const char *at;

	CHECK(length > 0);
	close(fd);
	text[length] = '\0';
	at = strstr(text, label);
	if (!at)
		fail("%s has no \"%s\"", path, label);
	return strtoull(at + strlen(label), NULL, 10);
}

void write_number(const char *path, uint64_t value)
{
	int fd = open_file(path, O_WRONLY);

	if (dprintf(fd, "%llu\n", (unsigned long long)value) < 0)
		fail("%s: %m", path);
	close(fd);
}

uint64_t available_memory(void)
{
	return read_number("/proc/meminfo", "MemAvailable:") * KIB;
}

/* What the kernel keeps free is available to nobody, and takes no time to fill. */
uint64_t shrink_machine(uint64_t size)
{
	const uint64_t usual = read_number(MIN_FREE, "");

	while (available_memory() > size)
		write_number(MIN_FREE, read_number(MIN_FREE, "") + available_memory() / KIB / 16);
	return usual;
}

void restore_machine(uint64_t min_free)
{
	write_number(MIN_FREE, min_free);
}
