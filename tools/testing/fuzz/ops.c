// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "lib/check.h"
#include "ops.h"

#define OP(name, weight) { #name, op_##name, weight }

const struct op_kind op_kinds[] = {
	OP(send, 600),
	OP(recv, 50),
	OP(pair, 24),
	OP(connect, 50),
	OP(modify_qp, 60),
	OP(mcast, 20),
	OP(cm_connect, 16),
	OP(cm_command, 80),
	OP(cm_close, 2),
	OP(create, 44),
	OP(destroy, 24),
	OP(query, 40),
	OP(map_mr, 10),
	OP(rereg_mr, 16),
	OP(poll_cq, 8),
	OP(arm_cq, 30),
	OP(arm_srq, 10),
	OP(resize, 14),
	OP(events, 20),
	OP(mmap, 4),
	OP(open, 2),
	OP(close, 1),
	OP(wait, 10),
	OP(rewrite, 30),
	OP(index, 14),
	OP(doorbell, 10),
	OP(link_fault, 12),
	OP(plug, 1),
	OP(poller, 0),
	OP(rxe, 0),
	{ 0 },
};

struct depth depth;

uint8_t op_kind_named(const char *name)
{
	for (uint8_t kind = 0; op_kinds[kind].name; kind++)
		if (!strcmp(op_kinds[kind].name, name))
			return kind;
	fail("there is no operation \"%s\"", name);
}
