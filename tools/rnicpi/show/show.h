/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef SHOW_H
#define SHOW_H

#include <rnicpi/cm_defs.h>
#include <rnicpi/verbs.h>

#include "lib/report.h"

void put_node_type(struct json_object *parent, const char *key, uint32_t type);
int describe_device(struct json_object *device, struct rnicpi_context *context);
void print_device(struct json_object *device);
void describe_ids(struct json_object *ids, const char *device);
void print_ids(struct json_object *ids);
void describe_end(struct json_object *end, const struct rnicpi_cm_addr *addr);
void print_end(const char *label, struct json_object *end);
void describe_sockets(struct json_object *sockets, const char *device);
void print_sockets(struct json_object *sockets);

#endif /* SHOW_H */
