// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The report as text, on standard error. */
#include <stdio.h>
#include <string.h>

#include "lib/command.h"
#include "findings.h"

#define LINE_WIDTH	80
#define INDENT		2

static void print_wrapped(const char *lead, const char *text)
{
	int column = fprintf(stderr, "%*s%s", INDENT - 1, "", lead);

	while (*text) {
		int length = strcspn(text, " ");

		if (column + 1 + length > LINE_WIDTH)
			column = fprintf(stderr, "\n%*s", INDENT - 1, "") - 1;
		column += fprintf(stderr, " %.*s", length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', stderr);
}

static void print_stack(struct json_object *stack)
{
	struct json_object *frame;

	fprintf(stderr, "%*s%s at:\n", INDENT, "", get_text(stack, "label"));
	for_each_item(frame, get(stack, "frames")) {
		fprintf(stderr, "%*s%s ", 2 * INDENT, "", get_text(frame, "function") ?: "??");
		if (get(frame, "file"))
			fprintf(stderr, "%s:%s\n", get_text(frame, "file"),
				get_text(frame, "line"));
		else
			fprintf(stderr, "(%s+%s)\n", get_text(frame, "module"),
				get_text(frame, "address"));
	}
}

static const char *plural(struct json_object *object, const char *key)
{
	return get_count(object, key) == 1 ? "" : "s";
}

static void print_finding(struct json_object *finding)
{
	struct json_object *stack;

	fprintf(stderr, "\nrnicpi sanitize: %s: %s, %s time%s\n", get_text(finding, "severity"),
		get_text(finding, "kind"), get_text(finding, "count"), plural(finding, "count"));
	print_wrapped("", get_text(finding, "message"));
	fprintf(stderr, "%*sprocess %s", INDENT, "", get_text(finding, "pid"));
	if (get(finding, "qp"))
		fprintf(stderr, ", QP %s of %s", get_text(finding, "qp"),
			get_text(finding, "device"));
	if (get(finding, "wr_id"))
		fprintf(stderr, ", wr_id %s", get_text(finding, "wr_id"));
	fputc('\n', stderr);
	for_each_item(stack, get(finding, "stacks"))
		print_stack(stack);
	print_wrapped(" To mend it:", get_text(finding, "remedy"));
}

void print_findings(struct json_object *report)
{
	struct json_object *finding;

	/* So that the reports of a client and a server do not mix. */
	setvbuf(stderr, NULL, _IOFBF, 0);
	for_each_item(finding, get(report, "findings"))
		print_finding(finding);
	if (json_object_array_length(get(report, "findings")))
		fputc('\n', stderr);
	if (json_object_get_boolean(get(report, "truncated")))
		notice("there was room for only the first %d places; the rest count as one",
		       MAX_FINDINGS);
	if (json_object_get_boolean(get(report, "still_running")))
		notice("a process is still running, and what it does from now on is not reported");
	if (get_count(report, "devices_opened"))
		notice("%s error%s, %s warning%s, %s suppressed; seed %s",
		       get_text(report, "errors"), plural(report, "errors"),
		       get_text(report, "warnings"), plural(report, "warnings"),
		       get_text(report, "suppressed"), get_text(report, "seed"));
	else
		notice("nothing was checked: no program opened our devices through libibverbs.so");
	fflush(stderr);
}
