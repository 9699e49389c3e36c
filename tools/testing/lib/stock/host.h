/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The two hosts of hosts.sh, for a program that plays both. */
#ifndef TEST_HOST_H
#define TEST_HOST_H

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "lib/check.h"

#define NEAR	"192.0.2.1"
#define FAR	"192.0.2.2"
#define FAR6	"2001:db8::2"

/* What is made from here on is that host's. */
#define enter(host) enter_namespace("/run/netns/" host)

static inline void enter_namespace(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	CHECK(fd >= 0);
	CHECK_EQ(0, setns(fd, CLONE_NEWNET));
	close(fd);
}

#endif /* TEST_HOST_H */
