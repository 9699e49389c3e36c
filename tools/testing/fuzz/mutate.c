// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/check.h"
#include "mutate.h"
#include "ops.h"

static struct program *corpus;
static unsigned int corpus_count;

void corpus_add(const struct program *program)
{
	corpus = MADE(reallocarray(corpus, corpus_count + 1, sizeof(*corpus)));
	corpus[corpus_count++] = *program;
}

unsigned int corpus_size(void)
{
	return corpus_count;
}

static unsigned int below(unsigned int limit)
{
	return random() % limit;
}

static bool one_in(unsigned int chances)
{
	return !below(chances);
}

/* Later programs reached what is harder to reach, so they are favoured. */
static const struct program *pick_program(void)
{
	unsigned int first = below(corpus_count), second = below(corpus_count);

	return &corpus[MAX(first, second)];
}

static uint8_t pick_kind(void)
{
	unsigned int total = 0, kind;
	int ticket;

	for (kind = 0; op_kinds[kind].name; kind++)
		total += op_kinds[kind].weight;
	ticket = below(total);
	for (kind = 0; (ticket -= op_kinds[kind].weight) >= 0; kind++)
		;
	return kind;
}

static void pick_manner(struct op *op, unsigned int rarity)
{
	op->thread = one_in(rarity) ? RACE_ONCE + below(2) : IN_ORDER;
	op->fail_nth = one_in(3 * rarity) ? 1 + below(1 + below(40)) : 0;
	op->spoil_how = one_in(rarity) ? random() : 0;
	op->spoil_at = op->spoil_how ? random() : 0;
}

static struct op invent_op(void)
{
	struct op op = { .kind = pick_kind() };
	unsigned int sparseness = 1 + below(4);

	pick_manner(&op, 12);
	if (op_kinds[op.kind].run == op_rewrite && !one_in(4))
		op.thread = RACE_REPEATEDLY;
	for (size_t i = 0; i < sizeof(op.args); i++)
		op.args[i] = one_in(sparseness) ? random() : 0;
	return op;
}

/* A full program loses its last operation. */
static void insert_op(struct program *program, unsigned int at, struct op op)
{
	program->length = MIN(program->length + 1, MAX_OPS);
	if (at >= program->length)
		return;
	memmove(&program->ops[at + 1], &program->ops[at], (program->length - 1 - at) * sizeof(op));
	program->ops[at] = op;
}

static void remove_op(struct program *program, unsigned int at)
{
	program->length--;
	memmove(&program->ops[at], &program->ops[at + 1],
		(program->length - at) * sizeof(struct op));
}

static void splice(struct program *program, unsigned int at)
{
	const struct program *donor = pick_program();
	unsigned int from = below(donor->length);

	for (unsigned int left = 1 + below(8); left && from < donor->length; left--)
		insert_op(program, at++, donor->ops[from++]);
}

static void mutate_once(struct program *program)
{
	unsigned int at = below(program->length), gap = below(program->length + 1);
	struct op *op = &program->ops[at];

	switch (below(12)) {
	case 0 ... 2:
		insert_op(program, gap, invent_op());
		break;
	case 3:
		insert_op(program, gap, *op);
		break;
	case 4:
		splice(program, gap);
		break;
	case 5 ... 7:
		if (program->length > 1)
			remove_op(program, at);
		break;
	case 8:
		pick_manner(op, 2);
		break;
	default:
		/* Most operations use only their first few arguments. */
		for (unsigned int left = 1 + below(3); left; left--)
			op->args[below(1 + below(sizeof(op->args)))] = one_in(4) ? 0 : random();
	}
}

/*
 * The operations that hold for a whole program come first. KCOV does not see the poller's
 * work, so coverage must not decide how often it runs.
 */
static void decide_on_setting(struct program *program, bool with_rxe)
{
	const struct op poller = { .kind = op_kind_named("poller") };
	const struct op rxe = { .kind = op_kind_named("rxe"), .args = { below(4) } };

	while (program->length > 1 && !op_kinds[program->ops[0].kind].weight)
		remove_op(program, 0);
	if (one_in(5))
		insert_op(program, 0, poller);
	if (with_rxe && one_in(2))
		insert_op(program, 0, rxe);
}

void invent_program(struct program *program, bool with_rxe)
{
	if (corpus_count < 16 || one_in(4)) {
		program->length = MAX_OPS / 4 + below(MAX_OPS / 2);
		for (unsigned int i = 0; i < program->length; i++)
			program->ops[i] = invent_op();
	} else {
		*program = *pick_program();
		for (unsigned int left = 4 + below(60); left; left--)
			mutate_once(program);
	}
	decide_on_setting(program, with_rxe);
}
