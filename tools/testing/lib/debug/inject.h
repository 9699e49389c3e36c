/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Making one allocation or user copy of the calling thread fail, on the debug kernel. */
#ifndef TEST_INJECT_H
#define TEST_INJECT_H

#include <stdbool.h>

/* Lets every kind of allocation fail, and without a backtrace in the kernel's log. */
void allow_injection(void);

/* The @nth from now will fail, counting from 1. */
void start_injection(unsigned int nth);

/* Returns how many more it would have taken: 0 if the fault was injected. Keeps errno. */
unsigned int stop_injection(void);

#endif /* TEST_INJECT_H */
