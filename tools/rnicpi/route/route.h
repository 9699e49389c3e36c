/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of rnicpi route, some of which rnicpi fabric show has too. */
#ifndef ROUTE_H
#define ROUTE_H

#include "lib/netlink.h"
#include "lib/report.h"

/* setting.c */
void put_routing_settings(struct request *request, char **words);
void describe_routing_settings(struct json_object *settings, const struct reply *node);
void print_changed_settings(struct json_object *node);

/* long_haul.c */
void put_long_haul(struct request *request, char **words);
void describe_long_haul(struct json_object *port, const struct reply *record);
void print_long_haul(struct json_object *port);

/* list.c */
void put_gid(struct json_object *parent, const char *key, const struct reply *record);
/* Of one router, or with NULL of all. */
void list_routers(const char *name, bool json);

#endif /* ROUTE_H */
