// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Choosing among the LIDs of two ports, so that two paths do not fail together.
 */
#include "sa.h"

/* Of each port's LIDs, so many are looked at. */
#define MAX_CHOICES	8U
#define MAX_CABLES	16

/* The first cables between switches that packets for one LID take, each by its lower port. */
struct leg {
	u32 count;
	const struct sim_port *cables[MAX_CABLES];
};

static void follow(struct leg *leg, const struct sim_port *from, u16 dlid)
{
	const struct sim_port *at = from->number ? from->peer : from;

	leg->count = 0;
	while (at && sim_is_switch(at->node) && leg->count < MAX_CABLES) {
		const struct sim_port *out = sim_switch_route(at->node, dlid);

		at = out ? out->peer : NULL;
		if (at && sim_is_switch(at->node))
			leg->cables[leg->count++] = min(out, at);
	}
}

static u32 shared(const struct leg *one, const struct leg *other)
{
	u32 count = 0;

	for (u32 i = 0; i < one->count; i++)
		for (u32 j = 0; j < other->count; j++)
			count += one->cables[i] == other->cables[j];
	return count;
}

/*
 * Returns the source's path bits whose way back has the most in common with the way
 * out. A path that came back by other cables would be cut by a fault on either.
 */
u8 sa_reverse_path_bits(const struct sim_port *from, const struct sim_port *to, u8 dlid_bits)
{
	u8 best = sim_path_bits(&from->link, dlid_bits);
	struct leg out, back;
	u32 most;

	follow(&out, from, to->link.lid | sim_path_bits(&to->link, dlid_bits));
	follow(&back, to, from->link.lid | best);
	most = shared(&out, &back);
	for (u32 bits = 0; most < out.count && bits < min(1U << from->link.lmc, MAX_CHOICES);
	     bits++) {
		follow(&back, to, from->link.lid | bits);
		if (shared(&out, &back) > most) {
			most = shared(&out, &back);
			best = bits;
		}
	}
	return best;
}

/* Returns the destination's path bits whose path has the least in common with that of 0. */
u8 sa_furthest_bits(const struct sim_port *from, const struct sim_port *to)
{
	struct leg first[2], other[2];
	u32 least = U32_MAX;
	u8 best = 1;

	follow(&first[0], from, to->link.lid);
	follow(&first[1], to, from->link.lid | sa_reverse_path_bits(from, to, 0));
	for (u32 bits = 1; least && bits < min(1U << to->link.lmc, MAX_CHOICES); bits++) {
		u32 count = 0;

		follow(&other[0], from, to->link.lid | bits);
		follow(&other[1], to, from->link.lid | sa_reverse_path_bits(from, to, bits));
		for (int i = 0; i < 4; i++)
			count += shared(&first[i / 2], &other[i % 2]);
		if (count < least) {
			least = count;
			best = bits;
		}
	}
	return best;
}
