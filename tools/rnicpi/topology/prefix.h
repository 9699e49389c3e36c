/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A subnet's prefix, as it is spelled in files and on the command line. */
#ifndef PREFIX_H
#define PREFIX_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define LINK_LOCAL_PREFIX 0xfe80000000000000
#define PREFIX_NAMES "64 bits that are neither zero nor multicast, such as fec0:0:0:1::"

struct prefix_text {
	char text[INET6_ADDRSTRLEN];
};

/* It also takes "/64" at the end, and OpenSM's 0xfec0000000000001. */
bool prefix_by_name(const char *name, uint64_t *prefix);
struct prefix_text format_prefix(uint64_t prefix);

#endif /* PREFIX_H */
