/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef TRACE_H
#define TRACE_H

#include "lib/command.h"
#include "lib/report.h"

struct trace_options {
	uint32_t lid; /* in place of a node to go to, unless it is 0 */
	uint32_t sl;
	uint32_t flow_label;
	uint32_t traffic_class;
};

void describe_path(struct json_object *path, struct port_name from, struct port_name to,
		   const struct trace_options *options);

#endif /* TRACE_H */
