// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject.h"
#include "lib/check.h"
#include "lib/process.h"

#define DEBUGFS "/sys/kernel/debug/"

static __thread int control;

void allow_injection(void)
{
	write_number(DEBUGFS "failslab/verbose", 0);
	write_number(DEBUGFS "failslab/ignore-gfp-wait", 0);
	write_number(DEBUGFS "fail_page_alloc/verbose", 0);
	write_number(DEBUGFS "fail_page_alloc/ignore-gfp-wait", 0);
	write_number(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", 0);
	write_number(DEBUGFS "fail_page_alloc/min-order", 0);
	write_number(DEBUGFS "fail_usercopy/verbose", 0);
}

void start_injection(unsigned int nth)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", nth);

	control = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	CHECK(control >= 0);
	CHECK_EQ(length, write(control, text, length));
}

unsigned int stop_injection(void)
{
	int saved_errno = errno;
	char text[16] = "";
	/* If the fault was next in line, it strikes the copy that this makes. */
	bool was_next = pread(control, text, sizeof(text) - 1, 0) < 0;

	/* Likewise. */
	while (write(control, "0", 1) < 0)
		CHECK_ERR(EFAULT, errno);
	close(control);
	errno = saved_errno;
	return was_next ? 1 : strtoul(text, NULL, 10);
}
