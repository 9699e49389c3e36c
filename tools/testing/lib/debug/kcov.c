// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kcov.h"
#include "lib/check.h"

#define TRACE_WORDS (1UL << 16)

/* The header's number depends on the size of a long, and the kernel knows only its own. */
#define KCOV_INIT_TRACE_64 _IOR('c', 1, uint64_t)

struct kcov_trace *kcov_start(void)
{
	int fd = open("/sys/kernel/debug/kcov", O_RDWR | O_CLOEXEC);
	struct kcov_trace *trace;

	if (fd < 0)
		fail("no KCOV, so this is not the debug kernel: %m");
	CHECK_EQ(0, ioctl(fd, KCOV_INIT_TRACE_64, TRACE_WORDS));
	trace = mmap(NULL, TRACE_WORDS * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		     0);
	CHECK(trace != MAP_FAILED);
	CHECK_EQ(0, ioctl(fd, KCOV_ENABLE, KCOV_TRACE_PC));
	close(fd);
	return trace;
}
