/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of rnicpi fabric that have a file of their own. */
#ifndef FABRIC_H
#define FABRIC_H

#include "lib/command.h"
#include "lib/report.h"

#define HOQ_FOREVER 20

static inline uint64_t hoq_life_ns(uint32_t code)
{
	return 4096ULL << code;
}

void describe_fabric(struct json_object *fabric);
void describe_node(struct json_object *node, const char *name);

void link_plug(struct port_name name, bool up);

/* argv[0] is the action. */
void fabric_set(int argc, char **argv);
void fabric_show(int argc, char **argv);

#endif /* FABRIC_H */
