/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What describes a cable, as it is spelled in files and on the command line. */
#ifndef CABLE_H
#define CABLE_H

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_MTU 4096
#define WIDTH_NAMES "1x, 2x, 4x, 8x or 12x"
#define SPEED_NAMES "SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR"
#define MTU_NAMES "256, 512, 1024, 2048 or 4096"
#define LENGTH_NAMES "a length such as 50cm, 100m or 2km, up to 20000km"

/* Zero means not given. */
struct cable {
	uint32_t width;
	uint32_t speed;
	uint32_t mtu;
	uint32_t length_cm;
};

void cable_fill_defaults(struct cable *cable);
const char *speed_name(uint32_t speed);

/* These return 0 for what they do not know. */
uint32_t speed_by_name(const char *name);
uint32_t mtu_by_name(const char *name);
/* Takes "4x" from the front of *@text. */
uint32_t take_width(const char **text);

bool length_by_name(const char *name, uint32_t *length_cm);

#endif /* CABLE_H */
