// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A treap in the order of the spans' starts, in which each node knows the last end below it. */
#include <stddef.h>

#include "span.h"

static void update(struct span *span)
{
	span->last_end = span->end;
	for (int side = 0; side < 2; side++)
		if (span->children[side] && span->children[side]->last_end > span->last_end)
			span->last_end = span->children[side]->last_end;
}

static struct span **link_to(struct span_tree *tree, const struct span *span)
{
	struct span *parent = span->parent;

	return parent ? &parent->children[parent->children[1] == span] : &tree->root;
}

/* It takes its parent's place. */
static void raise_span(struct span_tree *tree, struct span *span)
{
	struct span *parent = span->parent;
	bool side = parent->children[1] == span;
	struct span *moved = span->children[!side];

	*link_to(tree, parent) = span;
	span->parent = parent->parent;
	span->children[!side] = parent;
	parent->parent = span;
	parent->children[side] = moved;
	if (moved)
		moved->parent = parent;
	update(parent);
	update(span);
}

/* Apart from the seed's choices, since it only balances the trees. */
static uint32_t next_priority(void)
{
	static uint64_t state;

	state = state * 6364136223846793005ULL + 1;
	return state >> 32;
}

void span_add(struct span_tree *tree, struct span *span)
{
	struct span **link = &tree->root, *parent = NULL;

	while (*link) {
		parent = *link;
		if (span->end > parent->last_end)
			parent->last_end = span->end;
		link = &parent->children[span->start >= parent->start];
	}
	*span = (struct span){ span->start, span->end, span->end, next_priority(), parent, {} };
	*link = span;
	while (span->parent && span->priority > span->parent->priority)
		raise_span(tree, span);
}

void span_remove(struct span_tree *tree, struct span *span)
{
	struct span **children = span->children, *heir;

	while (children[0] && children[1])
		raise_span(tree, children[children[1]->priority > children[0]->priority]);
	heir = children[0] ?: children[1];
	*link_to(tree, span) = heir;
	if (heir)
		heir->parent = span->parent;
	for (struct span *above = span->parent; above; above = above->parent) {
		uint64_t before = above->last_end;

		update(above);
		if (above->last_end == before)
			break;
	}
}

static struct span *find_below(struct span *span, uint64_t start, uint64_t end,
			       bool (*wanted)(struct span *span, void *data), void *data)
{
	for (; span && span->last_end > start; span = span->children[1]) {
		struct span *found;

		if (span->start < end && span->end > start && (!wanted || wanted(span, data)))
			return span;
		found = find_below(span->children[0], start, end, wanted, data);
		if (found || span->start >= end)
			return found;
	}
	return NULL;
}

/* Returns a span that overlaps the range, and that any @wanted accepts; or NULL. */
struct span *span_find(const struct span_tree *tree, uint64_t start, uint64_t end,
		       bool (*wanted)(struct span *span, void *data), void *data)
{
	return find_below(tree->root, start, end, wanted, data);
}
