// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi link: the state, rate and faults of the simulated cables. */
#include <signal.h>
#include <string.h>
#include <time.h>

#include "fabric.h"
#include "lib/command.h"
#include "lib/default_port.h"
#include "lib/quantity.h"
#include "lib/setting.h"
#include "opcode.h"
#include "topology/cable.h"

#define NS_PER_SECOND 1000000000

/* How long the cable is out before the rest of the command takes effect, if it flaps. */
static struct timespec flap_time = { .tv_sec = -1 };

static _Noreturn void bad_value(const struct setting *setting, const char *needs, const char *value)
{
	usage_error("%s needs %s, not '%s'", setting->name, needs, value);
}

static void put_state(struct request *request, const struct setting *setting, char *value)
{
	(void)value;
	sim_put_u32(request, setting->attr, !strcmp(setting->name, "up"));
}

static void put_flag(struct request *request, const struct setting *setting, char *value)
{
	(void)value;
	sim_put_flag(request, setting->attr);
}

static void put_chance(struct request *request, const struct setting *setting, char *value)
{
	uint64_t chance;

	if (!read_quantity(value, chance_units, RNICPI_SIM_ALWAYS, &chance))
		bad_value(setting, "a percentage from 0% to 100%", value);
	sim_put_u32(request, setting->attr, chance);
}

static void put_seed(struct request *request, const struct setting *setting, char *value)
{
	sim_put_u64(request, setting->attr, parse_number(setting->name, value, 0, UINT64_MAX));
}

static uint64_t parse_time(const struct setting *setting, const char *value)
{
	uint64_t time;

	if (!read_quantity(value, time_units, RNICPI_SIM_MAX_DELAY_NS, &time))
		bad_value(setting, "a time in ns, us, ms or s, up to 60s", value);
	return time;
}

static void put_delay(struct request *request, const struct setting *setting, char *value)
{
	sim_put_u64(request, setting->attr, parse_time(setting, value));
}

static void put_flap(struct request *request, const struct setting *setting, char *value)
{
	uint64_t time = parse_time(setting, value);

	flap_time = (struct timespec){ time / NS_PER_SECOND, time % NS_PER_SECOND };
	sim_put_u32(request, setting->attr, true);
}

static void put_working_lanes(struct request *request, const struct setting *setting, char *value)
{
	sim_put_u32(request, setting->attr,
		    strcmp(value, "all") != 0 ? parse_number(setting->name, value, 1, 12) : 0);
}

static void put_opcode(struct request *request, const struct setting *setting, char *value)
{
	sim_put_u32(request, setting->attr, parse_opcode(value));
}

static void put_vls(struct request *request, const struct setting *setting, char *value)
{
	char *list = strcmp(value, "none") != 0 ? value : NULL;
	uint32_t lanes = 0;

	while (list)
		lanes |= 1U << parse_number(setting->name, strsep(&list, ","), 0,
					    RNICPI_SIM_DATA_VLS - 1);
	sim_put_u32(request, setting->attr, lanes);
}

static void put_width(struct request *request, const struct setting *setting, char *value)
{
	const char *rest = value;
	uint32_t width = take_width(&rest);

	if (!width || *rest)
		bad_value(setting, WIDTH_NAMES, value);
	sim_put_u32(request, setting->attr, width);
}

static void put_speed(struct request *request, const struct setting *setting, char *value)
{
	if (!speed_by_name(value))
		bad_value(setting, SPEED_NAMES, value);
	sim_put_u32(request, setting->attr, speed_by_name(value));
}

static void put_mtu(struct request *request, const struct setting *setting, char *value)
{
	if (!mtu_by_name(value))
		bad_value(setting, MTU_NAMES, value);
	sim_put_u32(request, setting->attr, mtu_by_name(value));
}

static void put_length(struct request *request, const struct setting *setting, char *value)
{
	uint32_t length_cm;

	if (!length_by_name(value, &length_cm))
		bad_value(setting, LENGTH_NAMES, value);
	sim_put_u32(request, setting->attr, length_cm);
}

static const struct setting settings[] = {
	{ "up", RNICPI_SIM_ATTR_UP, .put = put_state, .alone = true },
	{ "down", RNICPI_SIM_ATTR_UP, .put = put_state, .alone = true },
	{ "flap", RNICPI_SIM_ATTR_UP, .put = put_flap },
	{ "lanes", RNICPI_SIM_ATTR_WORKING_LANES, .put = put_working_lanes },
	{ "symbol-errors", RNICPI_SIM_ATTR_SYMBOL_ERRORS, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "recoveries", RNICPI_SIM_ATTR_RECOVERIES, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "integrity-errors", RNICPI_SIM_ATTR_INTEGRITY_ERRORS, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "clear", RNICPI_SIM_ATTR_CLEAR, .put = put_flag, .alone = true },
	{ "loss", RNICPI_SIM_ATTR_DROP_RATE, .put = put_chance },
	{ "corrupt", RNICPI_SIM_ATTR_CORRUPT_RATE, .put = put_chance },
	{ "duplicate", RNICPI_SIM_ATTR_DUPLICATE_RATE, .put = put_chance },
	{ "reorder", RNICPI_SIM_ATTR_REORDER_RATE, .put = put_chance },
	{ "seed", RNICPI_SIM_ATTR_SEED, .put = put_seed },
	{ "delay", RNICPI_SIM_ATTR_DELAY_NS, .put = put_delay },
	{ "drop-nth", RNICPI_SIM_ATTR_DROP_NTH, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "duplicate-nth", RNICPI_SIM_ATTR_DUPLICATE_NTH, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "reorder-nth", RNICPI_SIM_ATTR_REORDER_NTH, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "corrupt-nth", RNICPI_SIM_ATTR_CORRUPT_NTH, .put = put_number_setting,
	  .max = UINT32_MAX },
	{ "opcode", RNICPI_SIM_ATTR_OPCODE, .put = put_opcode },
	{ "stall-vl", RNICPI_SIM_ATTR_STALLED_VLS, .put = put_vls },
	{ "width", RNICPI_SIM_ATTR_WIDTH, .put = put_width },
	{ "speed", RNICPI_SIM_ATTR_SPEED, .put = put_speed },
	{ "mtu", RNICPI_SIM_ATTR_MTU, .put = put_mtu },
	{ "length", RNICPI_SIM_ATTR_LENGTH_CM, .put = put_length },
	{}
};

/* Returns the words that follow the direction, if there is one. */
static char **put_direction(struct request *request, char **words)
{
	if (*words && !strcmp(*words, "tx"))
		sim_put_u32(request, RNICPI_SIM_ATTR_DIRECTION, RNICPI_SIM_TX);
	else if (*words && !strcmp(*words, "rx"))
		sim_put_u32(request, RNICPI_SIM_ATTR_DIRECTION, RNICPI_SIM_RX);
	else
		return words;
	return words + 1;
}

/* An opcode beside a percentage alone would seem to narrow it, and does not. */
static void check_opcode(char **words)
{
	bool opcode = false, nth = false;

	for (; *words; words++) {
		opcode |= !strcmp(*words, "opcode");
		nth |= !!strstr(*words, "-nth");
	}
	if (opcode && !nth)
		usage_error("opcode needs a fault such as drop-nth in the same command");
}

static void start_at(struct request *request, struct port_name name)
{
	sim_start(request, RNICPI_SIM_CMD_LINK_SET);
	sim_put_string(request, RNICPI_SIM_ATTR_NODE, name.device);
	sim_put_u32(request, RNICPI_SIM_ATTR_PORT, name.port ?: 1);
}

void link_plug(struct port_name name, bool up)
{
	struct request request;

	start_at(&request, name);
	sim_put_u32(&request, RNICPI_SIM_ATTR_UP, up);
	sim_call(&request);
}

/* A signal cuts the outage short, and does not leave the cable out. */
static void flap(struct port_name name, struct request *rest)
{
	sigset_t signals = hold_signals();
	int caught;

	link_plug(name, false);
	caught = sigtimedwait(&signals, NULL, &flap_time);
	sim_call(rest);
	if (caught > 0)
		raise(caught);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

static void run_link(int argc, char **argv)
{
	struct request request;
	struct port_name name;

	if (argc < 3 || strcmp(argv[1], "set") != 0)
		usage_error("expected 'set NODE:PORT' and settings");
	name = parse_node_port(argv[2]);
	/* Not the first that is active, or "up" would miss the cable that "down" pulled. */
	name.port = name.port ?: first_cabled_port(name.device);
	start_at(&request, name);
	put_settings(&request, settings, put_direction(&request, argv + 3), NULL);
	check_opcode(argv + 3);
	if (flap_time.tv_sec < 0)
		sim_call(&request);
	else
		flap(name, &request);
}

const struct command link_command = {
	.name = "link",
	.summary = "pull a simulated cable, change its rate, or put faults on it",
	.help = "Usage: rnicpi link set NODE[:PORT] [tx|rx] SETTING...\n"
		"\n"
		"Changes the cable at a port (by default the first with one). NODE is a device, or\n"
		"a node's name, GUID or description. What is not named stays. Needs CAP_NET_ADMIN.\n"
		"\n"
		"  down, up          pull the cable, or plug it in\n"
		"  flap TIME         pull it, and plug it in after so long\n"
		"  lanes N|all       only N lanes work, so the link comes back narrower\n"
		"  width 4x          " WIDTH_NAMES "\n"
		"  speed QDR         " SPEED_NAMES "\n"
		"  mtu N             " MTU_NAMES "\n"
		"  length 100m       with timing, each metre delays by 5 ns\n"
		"\n"
		"Faults are for what the port sends (tx), receives (rx), or by default both:\n"
		"\n"
		"  clear             end all faults first\n"
		"  loss P%           drop each packet with this chance\n"
		"  corrupt P%        flip one of its bits, so that its CRC is wrong\n"
		"  duplicate P%      deliver it twice\n"
		"  reorder P%        hold it until the next one has passed, or for 20 ms\n"
		"  seed N            start the chances again from this seed\n"
		"  drop-nth N        drop the Nth packet from now, once; 0 cancels. Likewise\n"
		"                    corrupt-nth, duplicate-nth and reorder-nth\n"
		"  opcode NAME|N     those four count only such packets, say rc-write-last\n"
		"  delay TIME        add to each packet's journey, say 50us\n"
		"  stall-vl V,...    with timing, withhold these lanes' credits; or none\n"
		"  symbol-errors N   the receiving port counts N more. Likewise recoveries and\n"
		"                    integrity-errors\n",
	.run = run_link,
};
