/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The model test: rounds of random requests on several QPs, checked against a
 * reference model of memory and completions. model_parts.h shows how it is built.
 */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include <stdint.h>

/* How often each thing was seen to happen, so that a run can show what it covered. */
struct model_tally {
	unsigned int successes[32]; /* by opcode of the request */
	unsigned int statuses[16]; /* of sends and receives */
	unsigned int pauses;
	unsigned int cuts;
	unsigned int link_faults;
	uint64_t bytes;
};

struct model_tally model_run(uint64_t seed, unsigned int rounds);

/* With a fresh seed, unless RNICPI_MODEL_SEED is set. RNICPI_MODEL_ROUNDS overrides @rounds. */
void model_run_fresh(unsigned int rounds);

/* Every opcode succeeded, every status that the model knows was seen, and so on. */
void model_expect_coverage(const struct model_tally *tally);

#endif /* TEST_MODEL_H */
