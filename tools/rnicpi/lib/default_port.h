/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The port that is meant where only a device or a node is named. */
#ifndef DEFAULT_PORT_H
#define DEFAULT_PORT_H

#include <stdint.h>

/* rnicpi_default_port(). Without such a device it is 1, and the caller's own attempt says why. */
uint32_t device_default_port(const char *device);

/* These two give 0 if the node has no cable. The second falls back on the first. */
uint32_t first_cabled_port(const char *node);
uint32_t first_active_port(const char *node);

#endif /* DEFAULT_PORT_H */
