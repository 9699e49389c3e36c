/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tracing the code that a thread runs in our modules, which alone have KCOV's calls. */
#ifndef TEST_KCOV_H
#define TEST_KCOV_H

#include <stdint.h>

struct kcov_trace {
	uint64_t count; /* set it to 0 to start again */
	uint64_t addresses[];
};

/* Traces the calling thread for the rest of its life. */
struct kcov_trace *kcov_start(void);

#endif /* TEST_KCOV_H */
