/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All that a test of whole fabrics includes. Each test loads its own, and the
 * program puts the first one back when it ends.
 */
#ifndef TEST_SUBNET_H
#define TEST_SUBNET_H

#include "lib/verbs/endpoint.h"

/* Runs rnicpi with these words, which are split at spaces, and expects this exit status. */
void expect_rnicpi(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define rnicpi(...) (test_line = HERE, expect_rnicpi(0, __VA_ARGS__))
#define rnicpi_refuses(...) (test_line = HERE, expect_rnicpi(1, __VA_ARGS__))

void load_shape(const char *shape);
void load_text(const char *text);

/* A counter of the port, as in enum rnicpi_sim_port_counter. */
uint64_t port_count(const char *node, uint32_t port, int counter);
#define COUNT(node, port, counter) port_count(node, port, RNICPI_SIM_##counter)
uint32_t lid_of(const char *node, uint32_t port);

struct rnicpi_port_attr port_attr(const struct endpoint *ep);

/* Opens @a and @b on these devices, and connects them. @a may be @b. */
void open_between(struct endpoint *a, const char *from, struct endpoint *b, const char *to,
		  struct endpoint_opts opts);
/* The same on sim0 and sim1, with the initialisers of a struct endpoint_opts. */
#define OPEN_PAIR(a, b, ...) \
	open_between(a, "sim0", b, "sim1", (struct endpoint_opts){ __VA_ARGS__ })

/* Connects them again, with an ACK time-out of a millisecond and no retry. */
void connect_impatiently(struct endpoint *a, struct endpoint *b);
/* A WRITE from @a, which is so connected, fails with this phrase in the QP's why. */
void expect_lost(struct endpoint *a, uint32_t length, const char *phrase);

#endif /* TEST_SUBNET_H */
