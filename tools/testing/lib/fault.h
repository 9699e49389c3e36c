/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Page faults that last until a test lets them go. */
#ifndef TEST_FAULT_H
#define TEST_FAULT_H

#include <linux/userfaultfd.h>
#include <stdint.h>

void *untouched_pages(unsigned int count);

/*
 * @mode is UFFDIO_REGISTER_MODE_MISSING for the first touch, or _WP for writes. The
 * descriptor is readable once a fault waits, and closing it lets the fault go on.
 */
int hold_faults(void *page, uint64_t mode);

#endif /* TEST_FAULT_H */
