// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <rnicpi/sim.h>
#include <stdlib.h>
#include <strings.h>

#include "cable.h"
#include "lib/command.h"
#include "lib/quantity.h"

static const char *const speeds[] = {
	[RNICPI_SIM_SDR] = "SDR",
	[RNICPI_SIM_DDR] = "DDR",
	[RNICPI_SIM_QDR] = "QDR",
	[RNICPI_SIM_FDR10] = "FDR10",
	[RNICPI_SIM_FDR] = "FDR",
	[RNICPI_SIM_EDR] = "EDR",
	[RNICPI_SIM_HDR] = "HDR",
	[RNICPI_SIM_NDR] = "NDR",
	[RNICPI_SIM_XDR] = "XDR",
};

void cable_fill_defaults(struct cable *cable)
{
	cable->width = cable->width ?: 4;
	cable->speed = cable->speed ?: RNICPI_SIM_EDR;
	cable->mtu = cable->mtu ?: DEFAULT_MTU;
}

const char *speed_name(uint32_t speed)
{
	return speed && speed < ARRAY_SIZE(speeds) ? speeds[speed] : "???";
}

uint32_t speed_by_name(const char *name)
{
	for (uint32_t speed = RNICPI_SIM_SDR; speed < ARRAY_SIZE(speeds); speed++)
		if (!strcasecmp(name, speeds[speed]))
			return speed;
	return 0;
}

uint32_t mtu_by_name(const char *name)
{
	char *end;
	unsigned long mtu = strtoul(name, &end, 10);

	if (!isdigit((unsigned char)*name) || *end || mtu < 256 || mtu > 4096 || (mtu & (mtu - 1)))
		return 0;
	return mtu;
}

uint32_t take_width(const char **text)
{
	char *end;
	unsigned long lanes = strtoul(*text, &end, 10);

	if (!isdigit((unsigned char)**text) || (*end != 'x' && *end != 'X') ||
	    (lanes != 1 && lanes != 2 && lanes != 4 && lanes != 8 && lanes != 12))
		return 0;
	*text = end + 1;
	return lanes;
}

bool length_by_name(const char *name, uint32_t *length_cm)
{
	uint64_t value;

	if (!read_quantity(name, length_units, RNICPI_SIM_MAX_LENGTH_CM, &value))
		return false;
	*length_cm = value;
	return true;
}
