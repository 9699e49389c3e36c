// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The sanitizer's tree of ranges, beside a plain search of the same ones. */
#include <stdio.h>
#include <stdlib.h>

#include "span.h"

#define SPANS	300
#define STEPS	100000

static struct span spans[SPANS];
static bool in_tree[SPANS];

static bool count(struct span *span, void *found)
{
	(void)span;
	++*(int *)found;
	return false;
}

/* Most are short, and many are the same. */
static struct span pick(void)
{
	uint64_t start = random() % 2000;

	return (struct span){ .start = start, .end = start + 1 + random() % (1 << random() % 10) };
}

int main(void)
{
	struct span_tree tree = {};

	for (int step = 0; step < STEPS; step++) {
		int i = random() % SPANS, expected = 0, found = 0;
		const struct span range = pick();

		if (in_tree[i]) {
			span_remove(&tree, &spans[i]);
		} else {
			spans[i] = pick();
			span_add(&tree, &spans[i]);
		}
		in_tree[i] = !in_tree[i];
		for (i = 0; i < SPANS; i++)
			expected += in_tree[i] && spans[i].start < range.end &&
				    spans[i].end > range.start;
		span_find(&tree, range.start, range.end, count, &found);
		if (found != expected) {
			printf("step %d: found %d ranges, and not %d\n", step, found, expected);
			return 1;
		}
	}
	return 0;
}
