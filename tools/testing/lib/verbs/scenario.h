/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Situations that several tests need, in quick and in slow versions. */
#ifndef TEST_SCENARIO_H
#define TEST_SCENARIO_H

#include <sys/types.h>

#include "endpoint.h"

bool poller_watches(const struct rnicpi_context *context);

/* Posts empty WRITEs until the poller watches @ep's context. */
void wake_poller(struct endpoint *ep);

/*
 * Starts a process with an endpoint of its own on sim1, connects @ep to it, and
 * has it run @body. The process exits when @body returns, closing nothing.
 */
pid_t fork_peer(struct endpoint *ep, const struct endpoint_opts *opts,
		void (*body)(struct endpoint *));

/* Starts a process whose two QPs keep each other busy, and returns once they do. */
pid_t fork_traffic(void);

/* Two threads send to each other in turn, and sleep on their channels in between. */
void ping_pong_asleep(struct endpoint *a, struct endpoint *b, unsigned int rounds);

/* Returns the errno. */
int unload_module(const char *name);

/* Unloads all three modules, loads them again, and moves data. */
void reload_modules(void);

#endif /* TEST_SCENARIO_H */
