/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The usual fixture: endpoint a on sim0 and endpoint b on sim1.
 *
 *	PAIR_FIXTURE(uc, .type = RNICPI_QP_UC);
 *
 *	TEST_PAIR(uc, a_send_arrives)
 *	{
 *		transfer(a, b, RNICPI_WR_SEND, .length = 64);
 *		expect_copied(b, 0, 0, 64);
 *	}
 *
 * For other attributes, change a->attr or b->attr and call connect_endpoints().
 */
#ifndef TEST_PAIR_H
#define TEST_PAIR_H

#include "endpoint.h"
#include "lib/census.h"

struct pair {
	struct endpoint a;
	struct endpoint b;
	struct census before;
};

/* Opens and connects. @opts may be NULL; a device named there gets both endpoints. */
void pair_open(struct pair *pair, const struct endpoint_opts *opts);

/* Closes both, restores the simulator, and checks that nothing is left behind. */
void pair_close(struct pair *pair);

/* The parts of PAIR_FIXTURE(). Each ends in a declaration, which takes the semicolon. */
#define PAIR_DATA(name, ...) FIXTURE(name) { struct pair pair; }; struct pair
#define PAIR_SETUP(name, ...)                                                                   \
	FIXTURE_SETUP(name) { pair_open(&self->pair, &(struct endpoint_opts){ __VA_ARGS__ }); } \
	struct pair
#define PAIR_TEARDOWN(name, ...) FIXTURE_TEARDOWN(name) { pair_close(&self->pair); } struct pair

/* Takes a name, and then the initialisers of a struct endpoint_opts. */
#define PAIR_FIXTURE(...) \
	PAIR_DATA(__VA_ARGS__); PAIR_SETUP(__VA_ARGS__); PAIR_TEARDOWN(__VA_ARGS__); struct pair

#define MAYBE_UNUSED __attribute__((unused))

/* A TEST_F whose body sees a and b. Its fixture has a struct pair named pair. */
#define TEST_PAIR(fixture, name)                                                          \
	static void fixture##_##name##_body(struct __test_metadata *, struct endpoint *,  \
					    struct endpoint *);                           \
	TEST_F(fixture, name)                                                             \
	{                                                                                 \
		fixture##_##name##_body(_metadata, &self->pair.a, &self->pair.b);         \
	}                                                                                 \
	static void fixture##_##name##_body(MAYBE_UNUSED struct __test_metadata *_metadata, \
					    MAYBE_UNUSED struct endpoint *a,              \
					    MAYBE_UNUSED struct endpoint *b)

#endif /* TEST_PAIR_H */
