// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The opcodes of the base transport header, by name. */
#include <ctype.h>
#include <string.h>

#include "lib/command.h"
#include "opcode.h"

/* The low five bits. */
static const char *const operations[] = {
	"send-first", "send-middle", "send-last", "send-last-imm", "send-only", "send-only-imm",
	"write-first", "write-middle", "write-last", "write-last-imm", "write-only",
	"write-only-imm", "read-request", "read-response-first", "read-response-middle",
	"read-response-last", "read-response-only", "ack", "atomic-ack", "compare-swap",
	"fetch-add", [0x16] = "send-last-inv", "send-only-inv", [0x1d] = "atomic-write",
};

static const struct {
	const char *prefix;
	uint8_t bits;
	/* The operations that it has. */
	uint8_t first;
	uint8_t last;
} transports[] = {
	{ "rc-", 0x00, 0x00, 0x1d },
	{ "uc-", 0x20, 0x00, 0x0b },
	{ "ud-", 0x60, 0x04, 0x05 },
};

uint8_t parse_opcode(const char *text)
{
	if (isdigit((unsigned char)*text))
		return parse_number("opcode", text, 0, UINT8_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		size_t length = strlen(transports[i].prefix);

		if (strncasecmp(text, transports[i].prefix, length) != 0)
			continue;
		for (int op = transports[i].first; op <= transports[i].last; op++)
			if (operations[op] && !strcasecmp(text + length, operations[op]))
				return transports[i].bits | op;
	}
	usage_error("unknown opcode '%s'", text);
}
