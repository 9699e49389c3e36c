// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <rnicpi/sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quantity.h"

const struct unit length_units[] = { { "cm", 1 }, { "m", 100 }, { "km", 100000 }, {} };
const struct unit chance_units[] = { { "%", RNICPI_SIM_ALWAYS / 100 }, {} };

const struct unit time_units[] = {
	{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 }, {}
};

const struct unit byte_units[] = {
	{ " B", 1 }, { " kB", 1000 }, { " MB", 1000000 }, { " GB", 1000000000 },
	{ " TB", 1000000000000 }, {}
};

/* Only zero may go without a unit, and only zero comes out as zero. */
bool read_quantity(const char *text, const struct unit *units, uint64_t max, uint64_t *value)
{
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end), scaled;

	if (end == text || end != unit)
		return false;
	while (units->name && strcasecmp(unit, units->name) != 0)
		units++;
	if (!units->name && (*unit || number > 0))
		return false;
	scaled = round(number * units->size);
	if (!(scaled <= max) || (number > 0 && scaled < 1))
		return false;
	*value = scaled;
	return true;
}

/* To four digits, for people. */
struct quantity_text format_quantity(uint64_t value, const struct unit *units)
{
	struct quantity_text result;

	while (units[1].name && value >= units[1].size)
		units++;
	snprintf(result.text, sizeof(result.text), "%.4g%s", (double)value / units->size,
		 units->name);
	return result;
}
