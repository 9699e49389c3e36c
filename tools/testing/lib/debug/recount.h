/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A census for tight loops on the debug kernel, where opening a context is slow. */
#ifndef TEST_RECOUNT_H
#define TEST_RECOUNT_H

#include "lib/verbs/pair.h"

/* These are take_census() and expect_census(), but ask through the pair's contexts. */
struct census recount(const struct pair *pair);
void expect_recount(const struct pair *pair, const struct census *before);

#endif /* TEST_RECOUNT_H */
