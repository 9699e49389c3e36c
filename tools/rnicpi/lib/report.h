/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A command gathers its report as a JSON tree, and prints either that or text
 * made from it, so the two forms cannot disagree.
 */
#ifndef REPORT_H
#define REPORT_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The start of a line of text that gives one fact. */
#define LABEL "    %-14s"

/* The body also sees ITEM_index. */
#define for_each_item(item, array) \
	for (size_t item##_index = 0; ((item) = json_object_array_get_idx(array, item##_index)); \
	     item##_index++)

struct json_object *new_report(void);
void write_json(FILE *file, struct json_object *report);
void print_json(struct json_object *report);
void print_counts(const char *label, struct json_object *counts);
void print_words(const char *label, struct json_object *words);
void make_printable(char *out, const char *in);

/* These add to an object under @key, or to an array if @key is NULL. */
struct json_object *put_object(struct json_object *parent, const char *key);
struct json_object *put_array(struct json_object *parent, const char *key);
void put_null(struct json_object *parent, const char *key);
void put_bool(struct json_object *parent, const char *key, bool value);
void put_number(struct json_object *parent, const char *key, uint64_t value);
void put_real(struct json_object *parent, const char *key, double value);
void put_guid(struct json_object *parent, const char *key, uint64_t guid);
void put_text_or_null(struct json_object *parent, const char *key, const char *text);
void put_text(struct json_object *parent, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static inline struct json_object *get(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

/* A number comes as its digits. */
static inline const char *get_text(struct json_object *object, const char *key)
{
	return json_object_get_string(get(object, key));
}

static inline double get_real(struct json_object *object, const char *key)
{
	return json_object_get_double(get(object, key));
}

#endif /* REPORT_H */
