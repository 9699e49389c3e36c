// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What routers know, for programs and for people. The keys here are a promise. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/fabric.h"
#include "lib/command.h"
#include "route.h"
#include "topology/topology.h"

#define DEFAULT_PARTITION "0x7fff"
#define ALL_CLASSES 0xff

void put_gid(struct json_object *parent, const char *key, const struct reply *record)
{
	char text[INET6_ADDRSTRLEN];
	size_t size;
	const uint8_t *gid = sim_get_bytes(record, RNICPI_SIM_ATTR_GID, &size);

	if (size == sizeof(struct in6_addr))
		put_text(parent, key, "%s", inet_ntop(AF_INET6, gid, text, sizeof(text)));
}

static void describe_route(struct json_object *route, const struct reply *record)
{
	static const char *const kinds[] = {
		[RNICPI_SIM_ROUTE_ATTACHED] = "attached",
		[RNICPI_SIM_ROUTE_STATIC] = "static",
		[RNICPI_SIM_ROUTE_LEARNED] = "learned",
		[RNICPI_SIM_ROUTE_REPEATED] = "repeated",
	};
	uint64_t prefix = sim_get_u64(record, RNICPI_SIM_ATTR_PREFIX);
	uint32_t kind = sim_get_u32(record, RNICPI_SIM_ATTR_KIND);

	put_text(route, "prefix", "%s", prefix ? format_prefix(prefix).text : "default");
	put_text(route, "kind", "%s", kind < ARRAY_SIZE(kinds) ? kinds[kind] : "unknown");
	put_number(route, "port", sim_get_u32(record, RNICPI_SIM_ATTR_PORT));
	if (sim_has(record, RNICPI_SIM_ATTR_PEER_NODE)) {
		put_text(route, "via", "%s", sim_get_string(record, RNICPI_SIM_ATTR_PEER_NODE));
		put_number(route, "via_port", sim_get_u32(record, RNICPI_SIM_ATTR_PEER_PORT));
	}
	if (sim_has(record, RNICPI_SIM_ATTR_METRIC)) {
		put_number(route, "routers", sim_get_u32(record, RNICPI_SIM_ATTR_METRIC));
		put_text(route, "partition", "0x%04x", sim_get_u32(record, RNICPI_SIM_ATTR_PKEY));
		put_number(route, "classes", sim_get_u32(record, RNICPI_SIM_ATTR_CLASSES));
		put_number(route, "mtu", sim_get_u32(record, RNICPI_SIM_ATTR_MTU));
	}
}

static void describe_group(struct json_object *group, const struct reply *record)
{
	put_gid(group, "gid", record);
	put_number(group, "port", sim_get_u32(record, RNICPI_SIM_ATTR_PORT));
	put_bool(group, "wanted", sim_has(record, RNICPI_SIM_ATTR_WANTED));
	put_text_or_null(group, "mismatch", sim_get_string(record, RNICPI_SIM_ATTR_REASON));
}

static void describe_router(struct json_object *router, const char *name)
{
	struct json_object *routes, *groups;
	struct reply reply, record;
	struct request request;

	describe_node(router, name);
	routes = put_array(router, "routes");
	groups = put_array(router, "groups");
	sim_start(&request, RNICPI_SIM_CMD_ROUTER_DUMP);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, name);
	sim_send(&request, NLM_F_DUMP);
	while (sim_receive(&reply)) {
		if (sim_get_nest(&reply, RNICPI_SIM_ATTR_ROUTE_RECORD, 0, &record))
			describe_route(put_object(routes, NULL), &record);
		else if (sim_get_nest(&reply, RNICPI_SIM_ATTR_GROUP_RECORD, 0, &record))
			describe_group(put_object(groups, NULL), &record);
	}
}

static void print_route(struct json_object *route)
{
	printf("    %-24s %-8s port %s", get_text(route, "prefix"), get_text(route, "kind"),
	       get_text(route, "port"));
	if (get(route, "via"))
		printf(", via %s:%s", get_text(route, "via"), get_text(route, "via_port"));
	if (get(route, "routers")) {
		printf(", %s routers, MTU %s", get_text(route, "routers"), get_text(route, "mtu"));
		if (strcmp(get_text(route, "partition"), DEFAULT_PARTITION) != 0)
			printf(", partition %s", get_text(route, "partition"));
		if (get_real(route, "classes") != ALL_CLASSES)
			printf(", classes %#04x", (unsigned int)get_real(route, "classes"));
	}
	if (!strcmp(get_text(route, "kind"), "repeated"))
		fputs(": another subnet of this router has the same prefix", stdout);
	putchar('\n');
}

static void print_router(struct json_object *router)
{
	struct json_object *item;

	printf("%s\n", get_text(router, "name"));
	print_changed_settings(router);
	for_each_item(item, get(router, "ports"))
		print_long_haul(item);
	for_each_item(item, get(router, "routes"))
		print_route(item);
	for_each_item(item, get(router, "groups"))
		printf("    group %s, port %s: %s\n", get_text(item, "gid"), get_text(item, "port"),
		       get_text(item, "mismatch") ?:
		       get_real(item, "wanted") ? "wanted" : "not wanted");
}

static void describe_all(struct json_object *routers)
{
	struct topology topology = {};
	const struct node *node;
	char guid[32];

	topology_fetch(&topology);
	for_each_node(node, &topology) {
		snprintf(guid, sizeof(guid), "0x%016" PRIx64, node->guid);
		if (is_router(node))
			describe_router(put_object(routers, NULL), guid);
	}
	topology_free(&topology);
}

void list_routers(const char *name, bool json)
{
	struct json_object *report = new_report(), *routers = put_array(report, "routers"), *router;

	if (name)
		describe_router(put_object(routers, NULL), name);
	else
		describe_all(routers);
	if (json)
		print_json(report);
	else if (!json_object_array_length(routers))
		puts("the fabric has no router");
	for_each_item(router, routers)
		if (!json)
			print_router(router);
	json_object_put(report);
}
