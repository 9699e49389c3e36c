// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "prefix.h"

#define FIRST_MULTICAST_PREFIX 0xff00000000000000
#define HEX_DIGITS "0123456789abcdefABCDEF"

bool prefix_by_name(const char *name, uint64_t *prefix)
{
	size_t length = strcspn(name, "/");
	char address[INET6_ADDRSTRLEN];
	uint64_t halves[2] = {};

	if (length >= sizeof(address) || (name[length] && strcmp(name + length, "/64") != 0))
		return false;
	snprintf(address, sizeof(address), "%.*s", (int)length, name);
	if (!strncasecmp(address, "0x", 2) && length - 2 <= 2 * sizeof(*prefix) &&
	    strspn(address + 2, HEX_DIGITS) == length - 2)
		halves[0] = htobe64(strtoull(address, NULL, 16));
	else if (inet_pton(AF_INET6, address, halves) != 1)
		return false;
	*prefix = be64toh(halves[0]);
	return *prefix && *prefix < FIRST_MULTICAST_PREFIX && !halves[1];
}

struct prefix_text format_prefix(uint64_t prefix)
{
	const uint64_t halves[2] = { htobe64(prefix) };
	struct prefix_text result;

	inet_ntop(AF_INET6, halves, result.text, sizeof(result.text));
	return result;
}
