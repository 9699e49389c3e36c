/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Ranges of addresses, in a tree that finds those which overlap another. */
#ifndef SANITIZE_SPAN_H
#define SANITIZE_SPAN_H

#include <stdbool.h>
#include <stdint.h>

struct span {
	uint64_t start;
	uint64_t end;
	/* private: */
	uint64_t last_end; /* in its subtree */
	uint32_t priority;
	struct span *parent;
	struct span *children[2];
};

struct span_tree {
	struct span *root;
};

void span_add(struct span_tree *tree, struct span *span);
void span_remove(struct span_tree *tree, struct span *span);
struct span *span_find(const struct span_tree *tree, uint64_t start, uint64_t end,
		       bool (*wanted)(struct span *span, void *data), void *data);

#endif /* SANITIZE_SPAN_H */
