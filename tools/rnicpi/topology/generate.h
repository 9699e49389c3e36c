/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the generators of regular topologies share. */
#ifndef GENERATE_H
#define GENERATE_H

#include "topology.h"

struct generator {
	struct topology *topology;
	struct cable cable;
	/* From the options; 0 if not given. */
	uint32_t radix;
	uint32_t adapters_per_switch;
	/* Of a fabric that has several planes: the one in hand, and the index of its first node. */
	uint32_t rail;
	uint32_t first_node;
	/* Adapters take their places in the order that the places are offered. */
	uint32_t places;
	uint32_t far_place;
};

/* Returns NULL, or the limit that so many nodes would pass. */
const char *exceeded_limit(uint64_t adapters, uint64_t switches, uint64_t radix);
void add_adapters(struct generator *generator, uint32_t count, uint32_t far_place);
uint32_t add_switches(struct generator *generator, const char *prefix, uint32_t count,
		      uint32_t radix);
void place_adapter(struct generator *generator, uint32_t node, uint32_t port);
void add_cable(struct generator *generator, uint32_t a, uint32_t a_port, uint32_t b,
	       uint32_t b_port);

void add_fat_tree(struct generator *generator, uint32_t adapters);
void generate_fat_tree(struct generator *generator, char *size);

#endif /* GENERATE_H */
