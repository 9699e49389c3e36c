// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The CM's IDs, described and printed. The keys are a promise: add, never change. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <rnicpi/cm.h>
#include <stdio.h>
#include <string.h>

#include "lib/command.h"
#include "show.h"

void describe_end(struct json_object *end, const struct rnicpi_cm_addr *addr)
{
	bool ipv4 = addr->family == RNICPI_CM_IPV4;
	char text[INET6_ADDRSTRLEN] = "*";

	if (addr->family != RNICPI_CM_ANY)
		inet_ntop(ipv4 ? AF_INET : AF_INET6,
			  addr->raw + (ipv4 ? sizeof(addr->raw) - sizeof(struct in_addr) : 0), text,
			  sizeof(text));
	put_text(end, "address", "%s%s", addr->family == RNICPI_CM_GID ? "gid:" : "", text);
	put_number(end, "port", addr->port);
}

static void describe_id(struct json_object *id, const struct rnicpi_cm_info *info)
{
	put_number(id, "id", info->id);
	put_text(id, "state", "%s", rnicpi_cm_state_str(info->state));
	put_text(id, "space", "%#" PRIx64, info->space);
	put_text_or_null(id, "device", info->device);
	describe_end(put_object(id, "local"), &info->local);
	if (info->peer.family == RNICPI_CM_ANY)
		put_null(id, "peer");
	else
		describe_end(put_object(id, "peer"), &info->peer);
	put_number(id, "qpn", info->qpn);
	put_number(id, "waiting", info->waiting);
	put_number(id, "pid", info->pid);
	put_text_or_null(id, "why", info->why);
}

/* @device is NULL for all. */
void describe_ids(struct json_object *ids, const char *device)
{
	struct rnicpi_cm *cm = rnicpi_cm_open();
	struct rnicpi_cm_info info = {};
	int error = cm ? 0 : errno;

	while (!error && !(error = rnicpi_cm_next(cm, info.id + 1, &info)))
		if (!device || !*info.device || !strcmp(device, info.device))
			describe_id(put_object(ids, NULL), &info);
	if (error != ENOENT)
		die("%s", rnicpi_last_refusal());
	rnicpi_cm_close(cm);
}

void print_end(const char *label, struct json_object *end)
{
	if (end)
		printf("%s %s port %s", label, get_text(end, "address"), get_text(end, "port"));
}

void print_ids(struct json_object *ids)
{
	struct json_object *id;

	for_each_item(id, ids) {
		printf("%s  ID %s: %s", id_index ? "" : "\nconnection manager:\n",
		       get_text(id, "id"),
		       get_text(id, "state"));
		print_end(",", get(id, "local"));
		print_end(" to", get(id, "peer"));
		if (get_real(id, "qpn"))
			printf(", QP %s of %s", get_text(id, "qpn"), get_text(id, "device"));
		if (get_real(id, "waiting"))
			printf(", %s waiting", get_text(id, "waiting"));
		printf(", owner %s\n", get_real(id, "pid") ? get_text(id, "pid") : "kernel");
		if (get(id, "why"))
			printf(LABEL "%s\n", "why", get_text(id, "why"));
	}
}
