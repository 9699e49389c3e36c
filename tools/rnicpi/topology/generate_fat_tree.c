// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Fat trees with full bandwidth at every level. A pod is some leaves and some
 * spines, with a cable from each leaf to each spine. A tree of two levels is
 * one pod. In a tree of three, the nth spines of all pods share a group of cores.
 *
 * OpenSM's ftree wants all switches of a level cabled alike, so the pods are
 * equal and the adapters are spread over all leaves.
 */
#include "generate.h"
#include "lib/command.h"

#define DEFAULT_RADIX 36

struct fat_tree {
	uint32_t adapters;
	uint32_t radix;
	uint32_t pods;
	uint32_t leaves_per_pod;
	uint32_t spines_per_pod;
	uint32_t cores_per_group;
	/* Cables side by side between a spine and a core. */
	uint32_t trunk;
};

static uint32_t divide_up(uint32_t a, uint32_t b)
{
	return (a + b - 1) / b;
}

static uint32_t at_least_two(uint32_t count)
{
	return count < 2 ? 2 : count;
}

/* As few as have the ports. One for each leaf of a pod always does. */
static void plan_cores(struct fat_tree *tree)
{
	do {
		tree->cores_per_group++;
		tree->trunk = divide_up(tree->leaves_per_pod, tree->cores_per_group);
	} while (tree->trunk * tree->pods > tree->radix ||
		 tree->leaves_per_pod + tree->trunk * tree->cores_per_group > tree->radix);
}

/* Returns NULL, or the limit that the tree would pass. */
static const char *plan(struct fat_tree *tree, uint32_t adapters, uint32_t radix)
{
	uint32_t leaves = at_least_two(divide_up(adapters, radix / 2));

	*tree = (struct fat_tree){ .adapters = adapters, .radix = radix, .pods = 1 };
	if (leaves > radix)
		tree->pods = divide_up(leaves, radix / 2);
	if (tree->pods > radix)
		return "three levels at that radix";
	tree->leaves_per_pod = divide_up(leaves, tree->pods);
	leaves = tree->leaves_per_pod * tree->pods;
	/* Two, so that even the smallest tree has a way round a pulled cable. */
	tree->spines_per_pod = at_least_two(divide_up(adapters, leaves));
	if (tree->pods > 1)
		plan_cores(tree);
	return exceeded_limit(adapters, leaves + tree->spines_per_pod *
					(tree->pods + tree->cores_per_group), radix);
}

/* A leaf's adapters come first, and its spines start at the middle port. */
static void cable_leaf(struct generator *generator, const struct fat_tree *tree, uint32_t leaf,
		       uint32_t first_leaf, uint32_t first_spine)
{
	uint32_t leaves = tree->pods * tree->leaves_per_pod;
	uint32_t adapters = tree->adapters / leaves + (leaf < tree->adapters % leaves);
	uint32_t spine = first_spine + leaf / tree->leaves_per_pod * tree->spines_per_pod;

	for (uint32_t port = 1; port <= adapters; port++)
		place_adapter(generator, first_leaf + leaf, port);
	for (uint32_t i = 0; i < tree->spines_per_pod; i++)
		add_cable(generator, first_leaf + leaf, tree->radix / 2 + 1 + i, spine + i,
			  leaf % tree->leaves_per_pod + 1);
}

static void cable_spine(struct generator *generator, const struct fat_tree *tree, uint32_t spine,
			uint32_t first_spine, uint32_t first_core)
{
	uint32_t core = first_core + spine % tree->spines_per_pod * tree->cores_per_group;
	uint32_t core_port = spine / tree->spines_per_pod * tree->trunk + 1;

	for (uint32_t i = 0; i < tree->cores_per_group * tree->trunk; i++)
		add_cable(generator, first_spine + spine, tree->leaves_per_pod + 1 + i,
			  core + i / tree->trunk, core_port + i % tree->trunk);
}

static void build(struct generator *generator, const struct fat_tree *tree)
{
	uint32_t leaves = tree->pods * tree->leaves_per_pod;
	uint32_t spines = tree->pods * tree->spines_per_pod;
	uint32_t first_leaf, first_spine, first_core;

	add_adapters(generator, tree->adapters, tree->adapters - 1);
	first_leaf = add_switches(generator, "leaf", leaves, tree->radix);
	first_spine = add_switches(generator, "spine", spines, tree->radix);
	first_core = add_switches(generator, "core", tree->spines_per_pod * tree->cores_per_group,
				  tree->radix);
	for (uint32_t leaf = 0; leaf < leaves; leaf++)
		cable_leaf(generator, tree, leaf, first_leaf, first_spine);
	for (uint32_t spine = 0; spine < spines; spine++)
		cable_spine(generator, tree, spine, first_spine, first_core);
}

void add_fat_tree(struct generator *generator, uint32_t adapters)
{
	uint32_t radix = generator->radix ?: DEFAULT_RADIX;
	struct fat_tree tree;
	const char *limit;

	while ((limit = plan(&tree, adapters, radix))) {
		radix += 2;
		if (generator->radix || radix > RNICPI_SIM_MAX_NODE_PORTS)
			usage_error("that takes more than %s", limit);
	}
	build(generator, &tree);
}

void generate_fat_tree(struct generator *generator, char *size)
{
	add_fat_tree(generator, parse_number("a fat tree", size, 2, RNICPI_SIM_MAX_LIDS));
}
