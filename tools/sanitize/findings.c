// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Gathering the findings: one for each kind and place, whichever processes met it. */
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "findings.h"

static const struct {
	const char *name;
	const char *remedy[2];
} kinds[KINDS] = {
	[BUFFER_CHANGED] = { "buffer-changed", {
		"Poll the request's completion, or a later one of its QP, before the change.",
		"Or send the data inline." } },
	[EARLY_ACCESS] = { "early-access", {
		"Poll the request's completion before you touch its buffer.",
		"Post a receive again only when you are done with its message." } },
	[OVERLAP] = { "overlap", {
		"Give each request memory of its own, or wait for the first to complete.",
		"After a READ or an atomic on the same QP, IBV_SEND_FENCE will do." } },
	[DEREGISTERED] = { "deregistered", {
		"Poll the request's completion first.",
		"To take receives back, move the QP to ERR or destroy it." } },
	[FREED] = { "freed", {
		"Poll the request's completion first.",
		"To take receives back, move the QP to ERR or destroy it." } },
	[STALE_REGION] = { "stale-region", {
		"Deregister a region before its memory goes, and register the new memory.",
		"A cache of regions must drop the entry then." } },
	[CQ_OVERRUN] = { "cq-overrun", {
		"Make the CQ hold every signalled send and every receive of its QPs.",
		"Or poll it before you post more." } },
	[NOTHING_SIGNALLED] = { "nothing-signalled", {
		"Set IBV_SEND_SIGNALED on at least one request in each max_send_wr.",
		"Polling its completion frees the slots before it." } },
	[READ_DEPTH] = { "read-depth", {
		"Give each end a max_rd_atomic no larger than the other's max_dest_rd_atomic.",
		"Exchange the two along with the QP numbers." } },
	[DESTROYED_OBJECT] = { "destroyed-object", {
		"Destroy the object after its last use.",
		"Keep no copy of its address or its keys." } },
	[UNACKNOWLEDGED_EVENT] = { "unacknowledged-event", {
		"Call ibv_ack_cq_events() for each event from ibv_get_cq_event().",
		"Call ibv_ack_async_event() for each from ibv_get_async_event()." } },
	[UNPOLLED_FAILURE] = { "unpolled-failure", {
		"Poll the CQ until it is empty, and check each status.",
		"An unsignalled request that fails makes a completion too." } },
};

/* The program can write to the session, so no text there need end. */
#define BOUNDED(text) "%.*s", (int)sizeof(text), text

const char *kind_name(enum kind kind)
{
	return kinds[kind].name;
}

static struct json_object *describe(const struct session_finding *record)
{
	struct json_object *finding = new_report(), *stacks, *stack;

	put_text(finding, "kind", "%s", kinds[record->kind].name);
	put_text(finding, "severity", "%s", record->severity ? "error" : "warning");
	put_text(finding, "message", BOUNDED(record->text));
	put_number(finding, "count", record->count);
	put_number(finding, "pid", record->pid);
	if (*record->device) {
		put_text(finding, "device", BOUNDED(record->device));
		put_number(finding, "qp", record->qpn);
	} else {
		put_null(finding, "device");
		put_null(finding, "qp");
	}
	if (record->has_wr_id)
		put_number(finding, "wr_id", record->wr_id);
	else
		put_null(finding, "wr_id");
	stacks = put_array(finding, "stacks");
	for (int i = 0; i <= !!*record->stacks[1].label; i++) {
		stack = put_object(stacks, NULL);
		put_text(stack, "label", BOUNDED(record->stacks[i].label));
		put_frames(put_array(stack, "frames"), &record->stacks[i]);
	}
	put_text(finding, "remedy", "%s %s", kinds[record->kind].remedy[0],
		 kinds[record->kind].remedy[1]);
	return finding;
}

/* A compiler can make several calls of one line, so places are told apart by their lines. */
static char *identity_of(struct json_object *finding)
{
	struct json_object *place = json_object_array_get_idx(get(finding, "stacks"), 0), *frame;
	char *identity;
	size_t size;
	FILE *out = allocated(open_memstream(&identity, &size));

	fprintf(out, "%s %s", get_text(finding, "kind"), get_text(finding, "severity"));
	for_each_item(frame, get(place, "frames"))
		fprintf(out, " %s:%s", get_text(frame, "file") ?: get_text(frame, "module"),
			get_text(frame, "line") ?: get_text(frame, "address"));
	if (fclose(out))
		die("out of memory");
	return identity;
}

static void merge(struct json_object *by_identity, struct json_object *finding)
{
	char *identity = identity_of(finding);
	struct json_object *known = get(by_identity, identity);

	if (known) {
		json_object_int_inc(get(known, "count"), get_count(finding, "count"));
		json_object_put(finding);
	} else if (json_object_object_add(by_identity, identity, finding)) {
		die("out of memory");
	}
	free(identity);
}

static bool is_error(struct json_object *finding)
{
	return !strcmp(get_text(finding, "severity"), "error");
}

struct json_object *gather_findings(const struct session *session)
{
	struct json_object *report = new_report(), *by_identity = new_report();
	struct json_object *findings = put_array(report, "findings");
	uint32_t counts[SEVERITIES], suppressed = 0;
	static struct session_finding record;

	for (uint32_t i = 0; i < session->finding_count && i < MAX_FINDINGS; i++) {
		record = session->findings[i];
		if (record.count && record.kind < KINDS)
			merge(by_identity, describe(&record));
	}
	for (int severity = ERROR; severity >= WARNING; severity--) {
		counts[severity] = !!session->unrecorded[severity];
		json_object_object_foreach(by_identity, identity, finding) {
			(void)identity;
			if (is_error(finding) != severity)
				continue;
			if (is_suppressed(finding)) {
				suppressed++;
				continue;
			}
			counts[severity]++;
			if (json_object_array_add(findings, json_object_get(finding)))
				die("out of memory");
		}
	}
	put_number(report, "errors", counts[ERROR]);
	put_number(report, "warnings", counts[WARNING]);
	put_number(report, "suppressed", suppressed);
	put_bool(report, "truncated", session->unrecorded[ERROR] || session->unrecorded[WARNING]);
	put_number(report, "devices_opened", session->opened);
	json_object_put(by_identity);
	return report;
}
