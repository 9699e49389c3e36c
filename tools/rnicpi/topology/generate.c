// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi fabric generate: stars, rings and tori, and what fat trees share with them. */
#include <string.h>

#include "generate.h"
#include "lib/command.h"

#define MAX_DIMENSIONS 3

const char *exceeded_limit(uint64_t adapters, uint64_t switches, uint64_t radix)
{
	if (radix > RNICPI_SIM_MAX_NODE_PORTS)
		return STRINGIFY(RNICPI_SIM_MAX_NODE_PORTS) " ports on a switch";
	if (switches > RNICPI_SIM_MAX_SWITCHES)
		return STRINGIFY(RNICPI_SIM_MAX_SWITCHES) " switches";
	if (adapters + switches > RNICPI_SIM_MAX_LIDS)
		return STRINGIFY(RNICPI_SIM_MAX_LIDS) " LIDs";
	if (adapters + switches * (radix + 1) > RNICPI_SIM_MAX_PORTS)
		return STRINGIFY(RNICPI_SIM_MAX_PORTS) " ports";
	return NULL;
}

/* Returns the index of the first. */
static uint32_t add_nodes(struct generator *generator, enum rnicpi_node_type type,
			  const char *prefix, uint32_t count, uint32_t ports)
{
	struct topology *topology = generator->topology;

	for (uint32_t i = 0; i < count; i++) {
		struct node *node;
		char name[RNICPI_SIM_MAX_TEXT];

		if (generator->rail)
			snprintf(name, sizeof(name), "rail%u-%s%u", generator->rail, prefix, i);
		else
			snprintf(name, sizeof(name), "%s%u", prefix, i);
		node = topology_add(topology, type, name, ports);
		node->guid = default_guid(node);
		node->ports[first_end_port(node)].guid = node->guid + first_end_port(node);
		/* UCX expects a path between any two ports that have the same prefix. */
		for (uint32_t port = 0; generator->rail && port <= ports; port++)
			node->ports[port].prefix = LINK_LOCAL_PREFIX + generator->rail;
	}
	return topology->count - count;
}

/* Before any switch, so that hcaN is node N. */
void add_adapters(struct generator *generator, uint32_t count, uint32_t far_place)
{
	generator->first_node = add_nodes(generator, RNICPI_NODE_IB_CA, "hca", count, 1);
	generator->far_place = far_place ?: 1;
}

uint32_t add_switches(struct generator *generator, const char *prefix, uint32_t count,
		      uint32_t radix)
{
	return add_nodes(generator, RNICPI_NODE_IB_SWITCH, prefix, count, radix);
}

void add_cable(struct generator *generator, uint32_t a, uint32_t a_port, uint32_t b,
	       uint32_t b_port)
{
	struct node **nodes = generator->topology->nodes;

	topology_connect(nodes[a], a_port, nodes[b], b_port, &generator->cable);
}

/* hca0 and hca1 become the devices, so hca1 jumps the queue to be far from hca0. */
void place_adapter(struct generator *generator, uint32_t node, uint32_t port)
{
	uint32_t place = generator->places++, adapter = place;

	if (place == generator->far_place)
		adapter = 1;
	else if (place && place < generator->far_place)
		adapter = place + 1;
	add_cable(generator, generator->first_node + adapter, 1, node, port);
}

static void generate_star(struct generator *generator, char *size)
{
	uint32_t count = parse_number("a star", size, 1, RNICPI_SIM_MAX_NODE_PORTS), hub;

	add_adapters(generator, count, 1);
	hub = add_switches(generator, "switch", 1, count);
	for (uint32_t port = 1; port <= count; port++)
		place_adapter(generator, hub, port);
}

/* Along each axis an odd port leads to the next switch, and the even one after it leads back. */
static void generate_rings(struct generator *generator, const uint32_t *sizes, uint32_t axes)
{
	uint32_t each = generator->adapters_per_switch ?: 1, first;
	uint64_t count = 1, opposite = 0;
	const char *limit;

	for (uint32_t axis = 0; axis < axes; axis++) {
		opposite += sizes[axis] / 2 * count;
		count *= sizes[axis];
	}
	limit = exceeded_limit(count * each, count, 2 * axes + each);
	if (limit)
		usage_error("that takes more than %s", limit);
	add_adapters(generator, count * each, opposite * each);
	first = add_switches(generator, "switch", count, 2 * axes + each);
	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t axis = 0, step = 1; axis < axes; step *= sizes[axis++]) {
			uint32_t at = i / step % sizes[axis];
			uint32_t next = i - at * step + (at + 1) % sizes[axis] * step;

			if (next != i)
				add_cable(generator, first + i, 2 * axis + 1, first + next,
					  2 * axis + 2);
		}
		for (uint32_t k = 1; k <= each; k++)
			place_adapter(generator, first + i, 2 * axes + k);
	}
}

static void generate_ring(struct generator *generator, char *size)
{
	uint32_t count = parse_number("a ring", size, 2, RNICPI_SIM_MAX_SWITCHES);

	generate_rings(generator, &count, 1);
}

static void generate_torus(struct generator *generator, char *size)
{
	uint32_t sizes[MAX_DIMENSIONS], axes = 0;

	while (size && axes < MAX_DIMENSIONS)
		sizes[axes++] = parse_number("each side of a torus", strsep(&size, "xX"), 1,
					     RNICPI_SIM_MAX_SWITCHES);
	if (size || axes < 2)
		usage_error("a torus needs XxY or XxYxZ");
	generate_rings(generator, sizes, axes);
}

static const struct shape {
	const char *name;
	void (*generate)(struct generator *generator, char *size);
	bool takes_adapters;
	bool takes_radix;
} shapes[] = {
	{ "star", generate_star, false, false },
	{ "ring", generate_ring, true, false },
	{ "fat-tree", generate_fat_tree, false, true },
	{ "torus", generate_torus, true, false },
};

static const struct shape *find_shape(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (!strcmp(name, shapes[i].name))
			return &shapes[i];
	usage_error("unknown shape '%s'", name);
}

static void parse_rate(struct cable *cable, const char *text)
{
	const char *speed = text;

	cable->width = take_width(&speed);
	cable->speed = speed_by_name(speed);
	if (!cable->width || !cable->speed)
		usage_error("--link needs a width and a speed, such as 4xQDR, not '%s'", text);
}

static void parse_options(struct generator *generator, int argc, char **argv)
{
	static const struct option options[] = {
		{ "adapters", required_argument, NULL, 'a' },
		{ "radix", required_argument, NULL, 'r' },
		{ "link", required_argument, NULL, 'l' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, ":", options)) != -1) {
		if (option == 'a')
			generator->adapters_per_switch = parse_number("--adapters", optarg, 1,
								      RNICPI_SIM_MAX_NODE_PORTS);
		else if (option == 'r')
			generator->radix = parse_number("--radix", optarg, 4,
							RNICPI_SIM_MAX_NODE_PORTS);
		else
			parse_rate(&generator->cable, optarg);
	}
}

void topology_generate(struct topology *topology, int argc, char **argv)
{
	struct generator generator = { .topology = topology };
	const struct shape *shape;

	cable_fill_defaults(&generator.cable);
	parse_options(&generator, argc, argv);
	if (argc - optind != 2)
		usage_error("expected a shape and its size");
	shape = find_shape(argv[optind]);
	if (generator.radix && !shape->takes_radix)
		usage_error("--radix is for a fat tree");
	if (generator.adapters_per_switch && !shape->takes_adapters)
		usage_error("--adapters is for a ring or a torus");
	shape->generate(&generator, argv[optind + 1]);
}

/* A fat tree for each rail. */
void topology_generate_rails(struct topology *topology, uint32_t adapters, uint32_t rails)
{
	for (uint32_t rail = 0; rail < rails; rail++) {
		struct generator generator = { .topology = topology, .rail = rail };

		cable_fill_defaults(&generator.cable);
		add_fat_tree(&generator, adapters < 2 ? 2 : adapters);
	}
}
