// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The two calls at which a socket's way is chosen. It stays one socket with one
 * descriptor, so every other call goes straight to the kernel.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config.h"

#define EXPORT __attribute__((visibility("default")))

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct sdp_config config;
static typeof(connect) *next_connect;
static typeof(listen) *next_listen;

static void load(void)
{
	int error = errno;

	next_connect = dlsym(RTLD_NEXT, "connect");
	next_listen = dlsym(RTLD_NEXT, "listen");
	sdp_config_load(&config, program_invocation_name);
	errno = error;
}

/* Before the program can change its root or its user. Another constructor may connect sooner. */
static void __attribute__((constructor)) start(void)
{
	pthread_once(&once, load);
}

/* A bad pointer must give the kernel's EFAULT, and no crash. A sandbox may forbid the test. */
static bool can_read(const struct sockaddr *name, socklen_t size)
{
	size_t offset = (uintptr_t)name % getpagesize();

	if (!name || size > sizeof(struct sockaddr_storage))
		return false;
	return !madvise((char *)name - offset, offset + size, MADV_POPULATE_READ) ||
	       (errno != ENOMEM && errno != EINVAL && errno != EFAULT);
}

static bool steer(int fd, const struct sockaddr *peer, socklen_t size, bool listening)
{
	int before = errno, error = 0;

	start();
	if (listening || can_read(peer, size))
		error = sdp_steer(&config, fd, peer, size);
	errno = error ?: before;
	return !error;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int connect(int fd, __CONST_SOCKADDR_ARG name, socklen_t size)
{
	return steer(fd, name.__sockaddr__, size, false) ? next_connect(fd, name, size) : -1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int listen(int fd, int backlog)
{
	return steer(fd, NULL, 0, true) ? next_listen(fd, backlog) : -1;
}

/*
 * AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc().
 * This one does not.
 */
EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
