// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "buffer.h"
#include "check.h"
#include "fault.h"

void *untouched_pages(unsigned int count)
{
	void *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

int hold_faults(void *page, uint64_t mode)
{
	const struct uffdio_range range = { (uintptr_t)page, PAGE };
	struct uffdio_writeprotect protect = { range, UFFDIO_WRITEPROTECT_MODE_WP };
	struct uffdio_register watch = { .range = range, .mode = mode };
	struct uffdio_api api = { .api = UFFD_API };
	int faults = syscall(SYS_userfaultfd, O_NONBLOCK);

	CHECK(faults >= 0);
	CHECK_EQ(0, ioctl(faults, UFFDIO_API, &api));
	CHECK_EQ(0, ioctl(faults, UFFDIO_REGISTER, &watch));
	if (mode == UFFDIO_REGISTER_MODE_WP)
		CHECK_EQ(0, ioctl(faults, UFFDIO_WRITEPROTECT, &protect));
	return faults;
}
