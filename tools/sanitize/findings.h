/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a session's records to its report. */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "lib/report.h"
#include "sanitize/session.h"

static inline int64_t get_count(struct json_object *object, const char *key)
{
	return json_object_get_int64(get(object, key));
}

/* findings.c */
const char *kind_name(enum kind kind);
struct json_object *gather_findings(const struct session *session);

/* print.c */
void print_findings(struct json_object *report);

/* stack.c */
void put_frames(struct json_object *frames, const struct session_stack *stack);

/* suppress.c */
void read_suppressions(const char *path);
bool is_suppressed(struct json_object *finding);

#endif /* FINDINGS_H */
