/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decimal numbers with a unit, such as 1.5ms. */
#ifndef QUANTITY_H
#define QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* A table of these runs from small to large, and ends with a NULL name. */
struct unit {
	const char *name;
	uint64_t size;
};

/* In centimetres, nanoseconds, parts of RNICPI_SIM_ALWAYS, and bytes. */
extern const struct unit length_units[], time_units[], chance_units[], byte_units[];

struct quantity_text {
	char text[32];
};

bool read_quantity(const char *text, const struct unit *units, uint64_t max, uint64_t *value);
struct quantity_text format_quantity(uint64_t value, const struct unit *units);

#endif /* QUANTITY_H */
