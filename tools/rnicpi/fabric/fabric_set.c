// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi fabric set: timing, and what the built-in subnet manager programs. */
#include <string.h>

#include "fabric.h"
#include "lib/command.h"
#include "lib/quantity.h"
#include "lib/setting.h"

#define SERVICE_LEVELS 16
#define DROPPING_VL 15
#define FULL_MEMBER 0x8000

static void put_switch(struct request *request, const struct setting *setting, char *value)
{
	if (strcmp(value, "on") != 0 && strcmp(value, "off") != 0)
		usage_error("%s needs on or off, not '%s'", setting->name, value);
	sim_put_u32(request, setting->attr, !strcmp(value, "on"));
}

static void put_sl_to_vl(struct request *request, const struct setting *setting, char *value)
{
	uint8_t lanes[SERVICE_LEVELS];

	for (int sl = 0; sl < SERVICE_LEVELS; sl++) {
		const char *lane = strsep(&value, ",");

		lanes[sl] = sl % RNICPI_SIM_DATA_VLS;
		if (lane)
			lanes[sl] = parse_number(setting->name, lane, 0, DROPPING_VL);
		if (lanes[sl] >= RNICPI_SIM_DATA_VLS && lanes[sl] != DROPPING_VL)
			usage_error("%s needs VLs from 0 to %d, or %d to drop", setting->name,
				    RNICPI_SIM_DATA_VLS - 1, DROPPING_VL);
	}
	if (value)
		usage_error("%s takes at most %d VLs", setting->name, SERVICE_LEVELS);
	sim_put(request, setting->attr, lanes, sizeof(lanes));
}

static void put_arbitration(struct request *request, const struct setting *setting, char *value)
{
	char *list = strcmp(value, "none") != 0 ? value : NULL;
	uint8_t table[RNICPI_SIM_ARBITRATION_ENTRIES][2];
	size_t count = 0;

	for (; list; count++) {
		char *weight = strsep(&list, ","), *lane = strsep(&weight, ":");

		if (!weight || count == ARRAY_SIZE(table))
			usage_error("%s needs up to %zu of VL:WEIGHT, or none", setting->name,
				    ARRAY_SIZE(table));
		table[count][0] = parse_number("a VL", lane, 0, RNICPI_SIM_DATA_VLS - 1);
		table[count][1] = parse_number("a weight", weight, 0, UINT8_MAX);
	}
	sim_put(request, setting->attr, table, count * sizeof(table[0]));
}

static void put_lifetime(struct request *request, const struct setting *setting, char *value)
{
	uint32_t code = 0;
	uint64_t time;

	if (!strcmp(value, "forever"))
		time = hoq_life_ns(HOQ_FOREVER);
	else if (!read_quantity(value, time_units, hoq_life_ns(HOQ_FOREVER - 1), &time))
		usage_error("%s needs forever or a time in ns, us, ms or s, up to 2.147s, not '%s'",
			    setting->name, value);
	while (hoq_life_ns(code) < time)
		code++;
	sim_put_u32(request, setting->attr, code);
}

static const struct setting settings[] = {
	{ "lmc", RNICPI_SIM_ATTR_LMC, .put = put_number_setting, .max = 7 },
	{ "timing", RNICPI_SIM_ATTR_TIMING, .put = put_switch },
	{ "disjoint-paths", RNICPI_SIM_ATTR_DISJOINT_PATHS, .put = put_switch },
	{ "time-scale", RNICPI_SIM_ATTR_TIME_SCALE, .put = put_number_setting, .min = 1,
	  .max = RNICPI_SIM_MAX_TIME_SCALE },
	{ "sl2vl", RNICPI_SIM_ATTR_SL_TO_VL, .put = put_sl_to_vl },
	{ "arb-high", RNICPI_SIM_ATTR_ARBITRATION_HIGH, .put = put_arbitration },
	{ "arb-low", RNICPI_SIM_ATTR_ARBITRATION_LOW, .put = put_arbitration },
	{ "high-limit", RNICPI_SIM_ATTR_HIGH_LIMIT, .put = put_number_setting, .max = UINT8_MAX },
	{ "hoq-life", RNICPI_SIM_ATTR_HOQ_LIFE, .put = put_lifetime },
	{}
};

/* Any other '=' is part of a description. */
static bool cut_suffix(char *text, const char *suffix)
{
	char *equals = strrchr(text, '=');

	if (!equals || strcmp(equals + 1, suffix) != 0)
		return false;
	*equals = '\0';
	return true;
}

static void put_member(struct request *request, char *text)
{
	size_t nest = sim_start_nest(request, RNICPI_SIM_ATTR_MEMBER);

	if (!cut_suffix(text, "full") && cut_suffix(text, "limited"))
		sim_put_flag(request, RNICPI_SIM_ATTR_LIMITED);
	if (strcmp(text, "all") != 0) {
		struct port_name name = parse_node_port(text);

		sim_put_string(request, RNICPI_SIM_ATTR_NODE, name.device);
		if (name.port)
			sim_put_u32(request, RNICPI_SIM_ATTR_PORT, name.port);
	}
	sim_end_nest(request, nest);
}

static void put_partition(struct request *request, char **words)
{
	size_t nest = sim_start_nest(request, RNICPI_SIM_ATTR_PARTITION);
	uint32_t pkey;

	if (!*words)
		usage_error("partition needs a P_Key");
	/* People write a P_Key as it shows in a full member's table. */
	pkey = parse_number("the P_Key", *words, 1, UINT16_MAX) & ~FULL_MEMBER;
	if (!pkey)
		usage_error("%s is the invalid P_Key", *words);
	sim_put_u32(request, RNICPI_SIM_ATTR_PKEY, pkey);
	while (*++words)
		put_member(request, *words);
	sim_end_nest(request, nest);
}

void fabric_set(int argc, char **argv)
{
	struct request request;
	char **rest;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_SET);
	rest = put_settings(&request, settings, argv + 1, "partition");
	if (rest < argv + argc)
		put_partition(&request, rest + 1);
	sim_call(&request);
}
