// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The words of "route set". */
#include <linux/netlink.h>
#include <rnicpi/defs.h>
#include <stdio.h>
#include <string.h>

#include "lib/command.h"
#include "route.h"

#define MAX_SL 15

/* Each has its default word first, and then the one that sets the option. */
static const struct choice {
	const char *name;
	const char *words[2];
	enum rnicpi_sim_option option;
	enum rnicpi_node_type type;
} choices[] = {
	{ "lid-match", { "relaxed", "strict" }, RNICPI_SIM_STRICT_LIDS, RNICPI_NODE_IB_CA },
	{ "next-hop", { "on", "off" }, RNICPI_SIM_NO_NEXT_HOP, RNICPI_NODE_IB_CA },
	{ "running", { "on", "off" }, RNICPI_SIM_STOPPED, RNICPI_NODE_IB_ROUTER },
	{ "return-lid", { "path", "own" }, RNICPI_SIM_OWN_LID, RNICPI_NODE_IB_ROUTER },
	{ "advertise", { "on", "off" }, RNICPI_SIM_SILENT, RNICPI_NODE_IB_ROUTER },
	{ "multicast", { "prune", "flood" }, RNICPI_SIM_FLOODS, RNICPI_NODE_IB_ROUTER },
	{ "vl-steps", { "on", "off" }, RNICPI_SIM_FLAT_VLS, RNICPI_NODE_IB_ROUTER },
	{ "credits", { "on", "off" }, RNICPI_SIM_LOSSY, RNICPI_NODE_IB_ROUTER },
};

#define for_each_choice(choice) \
	for (const struct choice *(choice) = choices; (choice) < choices + ARRAY_SIZE(choices); \
	     (choice)++)

static void put_classes(struct request *request, char *list)
{
	uint8_t sls[RNICPI_SIM_CLASSES] = {};

	for (int i = 0; list; i++) {
		const char *word = strsep(&list, ",");

		if (i == RNICPI_SIM_CLASSES)
			usage_error("class2sl takes at most %d SLs", RNICPI_SIM_CLASSES);
		sls[i] = !strcmp(word, "drop") ? RNICPI_SIM_DROP_CLASS :
						 parse_number("an SL", word, 0, MAX_SL);
	}
	sim_put(request, RNICPI_SIM_ATTR_CLASS_TO_SL, sls, sizeof(sls));
}

static void choose(struct nla_bitfield32 *options, const char *name, const char *word)
{
	for_each_choice(choice) {
		if (strcmp(name, choice->name) != 0)
			continue;
		if (options->selector & choice->option)
			usage_error("%s is given twice", name);
		if (!strcmp(word, choice->words[1]))
			options->value |= choice->option;
		else if (strcmp(word, choice->words[0]) != 0)
			usage_error("%s needs %s or %s, not '%s'", name, choice->words[0],
				    choice->words[1], word);
		options->selector |= choice->option;
		return;
	}
	usage_error("unknown setting '%s'", name);
}

void put_routing_settings(struct request *request, char **words)
{
	struct nla_bitfield32 options = {};

	if (!*words)
		usage_error("nothing to set");
	for (; *words; words += 2) {
		if (!words[1])
			usage_error("%s needs a value", *words);
		if (!strcmp(*words, "class2sl"))
			put_classes(request, words[1]);
		else
			choose(&options, words[0], words[1]);
	}
	sim_put(request, RNICPI_SIM_ATTR_OPTIONS, &options, sizeof(options));
}

void describe_routing_settings(struct json_object *settings, const struct reply *node)
{
	struct nla_bitfield32 options = {};
	struct json_object *sls;
	size_t size;
	const uint8_t *bytes = sim_get_bytes(node, RNICPI_SIM_ATTR_OPTIONS, &size);

	if (size == sizeof(options))
		memcpy(&options, bytes, size);
	for_each_choice(choice)
		if (choice->type == sim_get_u32(node, RNICPI_SIM_ATTR_TYPE))
			put_text(settings, choice->name, "%s",
				 choice->words[!!(options.value & choice->option)]);
	bytes = sim_get_bytes(node, RNICPI_SIM_ATTR_CLASS_TO_SL, &size);
	sls = size ? put_array(settings, "class2sl") : NULL;
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == RNICPI_SIM_DROP_CLASS)
			put_text(sls, NULL, "drop");
		else
			put_number(sls, NULL, bytes[i]);
	}
}

void print_changed_settings(struct json_object *node)
{
	struct json_object *settings = get(node, "routing"), *sl;
	bool maps = false;

	for_each_choice(choice)
		if (!strcmp(get_text(settings, choice->name) ?: "", choice->words[1]))
			printf(LABEL "%s\n", choice->name, choice->words[1]);
	if (!get(settings, "class2sl"))
		return;
	for_each_item(sl, get(settings, "class2sl"))
		maps |= strcmp(json_object_get_string(sl), "0") != 0;
	if (maps)
		print_words("class2sl", get(settings, "class2sl"));
}
