// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints a described device for people. */
#include <stdio.h>

#include "show.h"

static void print_table(const char *label, struct json_object *table, const char *key)
{
	struct json_object *entry;

	for_each_item(entry, table)
		printf(LABEL "[%s] %s\n", entry_index ? "" : label, get_text(entry, "index"),
		       get_text(entry, key));
}

static void print_port(struct json_object *port)
{
	printf("  port %s: %s, link layer %s, protocol %s\n", get_text(port, "port"),
	       get_text(port, "state"), get_text(port, "link_layer"), get_text(port, "protocol"));
	printf(LABEL "%s\n", "physical", get_text(port, "phys_state"));
	if (get(port, "netdev"))
		printf(LABEL "%s\n", "interface", get_text(port, "netdev"));
	if (get_real(port, "lid")) {
		printf(LABEL "%s, LMC %s, subnet manager at %s\n", "LID", get_text(port, "lid"),
		       get_text(port, "lmc"), get_text(port, "sm_lid"));
		printf(LABEL "SL %s, subnet time-out %s, capability mask %s\n", "management",
		       get_text(port, "sm_sl"), get_text(port, "subnet_timeout"),
		       get_text(port, "cap_mask"));
	}
	print_table("GIDs", get(port, "gids"), "gid");
	print_table("P_Keys", get(port, "pkeys"), "pkey");
	printf(LABEL "%s of %s\n", "MTU", get_text(port, "active_mtu"), get_text(port, "max_mtu"));
	printf(LABEL "%g Gbit/s (%sx)\n", "rate", get_real(port, "rate_mbps") / 1000,
	       get_text(port, "width"));
	print_words("capabilities", get(port, "capabilities"));
	print_counts("counters", get(port, "counters"));
}

static void print_queue(const char *name, struct json_object *queue)
{
	printf(", %s %s", name, get_text(queue, "posted"));
	if (get_real(queue, "capacity"))
		printf("/%s", get_text(queue, "capacity"));
}

static void print_qp(struct json_object *qp)
{
	struct json_object *peer = get(qp, "peer");

	printf("  QP %s: %s %s", get_text(qp, "qpn"), get_text(qp, "type"), get_text(qp, "state"));
	if (peer && get(peer, "gid"))
		printf(", peer QP %s at %s", get_text(peer, "qpn"), get_text(peer, "gid"));
	else if (peer)
		printf(", peer QP %s at LID %s", get_text(peer, "qpn"), get_text(peer, "lid"));
	print_queue("sends", get(qp, "send_queue"));
	print_queue("receives", get(qp, "recv_queue"));
	printf(", owner %s[%s]\n", get_text(qp, "owner"),
	       get_real(qp, "pid") ? get_text(qp, "pid") : "kernel");
	if (get(qp, "why"))
		printf(LABEL "%s\n", "why", get_text(qp, "why"));
}

void print_device(struct json_object *device)
{
	struct json_object *item;

	printf("%s: %s, provider %s, GUID %s\n", get_text(device, "name"),
	       get_text(device, "node_type"), get_text(device, "provider"),
	       get_text(device, "node_guid"));
	print_words("capabilities", get(device, "capabilities"));
	printf(LABEL "%s, pinning %s pages\n", "contexts", get_text(device, "contexts"),
	       get_text(device, "pinned_pages"));
	print_counts("objects", get(device, "objects"));
	for_each_item(item, get(device, "ports"))
		print_port(item);
	for_each_item(item, get(device, "qps"))
		print_qp(item);
}
