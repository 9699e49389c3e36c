/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The corpus, and new programs made from it. All choices come from random(). */
#ifndef FUZZ_MUTATE_H
#define FUZZ_MUTATE_H

#include "program.h"

void corpus_add(const struct program *program);
unsigned int corpus_size(void);

void invent_program(struct program *program, bool with_rxe);

#endif /* FUZZ_MUTATE_H */
