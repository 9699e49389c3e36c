// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "command.h"
#include "report.h"

#define LINE_WIDTH 80

static struct json_object *put(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	if (!value || (key ? json_object_object_add(parent, key, value) :
			     json_object_array_add(parent, value)))
		die("out of memory");
	return value;
}

struct json_object *new_report(void)
{
	struct json_object *report = json_object_new_object();

	if (!report)
		die("out of memory");
	return report;
}

void write_json(FILE *file, struct json_object *report)
{
	int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
		    JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = json_object_to_json_string_ext(report, flags);

	if (!text)
		die("out of memory");
	fprintf(file, "%s\n", text);
}

void print_json(struct json_object *report)
{
	write_json(stdout, report);
}

struct json_object *put_object(struct json_object *parent, const char *key)
{
	return put(parent, key, json_object_new_object());
}

struct json_object *put_array(struct json_object *parent, const char *key)
{
	return put(parent, key, json_object_new_array());
}

void put_null(struct json_object *parent, const char *key)
{
	if (json_object_object_add(parent, key, NULL))
		die("out of memory");
}

void put_bool(struct json_object *parent, const char *key, bool value)
{
	put(parent, key, json_object_new_boolean(value));
}

void put_number(struct json_object *parent, const char *key, uint64_t value)
{
	put(parent, key, json_object_new_uint64(value));
}

void put_real(struct json_object *parent, const char *key, double value)
{
	char digits[32];

	snprintf(digits, sizeof(digits), "%.6g", value);
	put(parent, key, json_object_new_double_s(value, digits));
}

/*
 * Any user picks a process's name, and root may print it. So each byte that is
 * not part of a printable character becomes \xNN, as does the backslash itself.
 * @out needs four bytes for each one of @in, and one more.
 */
void make_printable(char *out, const char *in)
{
	const char *end = in + strlen(in);

	while (in < end) {
		mbstate_t state = {};
		wchar_t character;
		ssize_t length = mbrtowc(&character, in, end - in, &state);

		if (length > 0 && iswprint(character) && character != L'\\') {
			out = mempcpy(out, in, length);
			in += length;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*in++);
		}
	}
	*out = '\0';
}

void put_text(struct json_object *parent, const char *key, const char *format, ...)
{
	char *text, *printable;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	printable = length < 0 ? NULL : malloc(4 * length + 1);
	if (!printable)
		die("out of memory");
	make_printable(printable, text);
	put(parent, key, json_object_new_string(printable));
	free(printable);
	free(text);
}

/* As text, because many JSON readers round a 64-bit number. */
void put_guid(struct json_object *parent, const char *key, uint64_t guid)
{
	put_text(parent, key, "0x%016llx", (unsigned long long)guid);
}

/* Prints the counts that are not zero, over as many lines as they need. */
void print_counts(const char *label, struct json_object *counts)
{
	int margin = printf(LABEL, label), column = margin;
	struct json_object_iter count;

	json_object_object_foreachC(counts, count) {
		char text[LINE_WIDTH];
		int length;

		if (!json_object_get_uint64(count.val))
			continue;
		length = snprintf(text, sizeof(text), "%s %s", count.key,
				  json_object_get_string(count.val));
		if (column > margin && column + length + 2 >= LINE_WIDTH)
			column = printf(",\n" LABEL, "") - 2;
		else if (column > margin)
			column += printf(", ");
		column += printf("%s", text);
	}
	puts(column > margin ? "" : "none");
}

void print_words(const char *label, struct json_object *words)
{
	struct json_object *word;

	printf(LABEL, label);
	for_each_item(word, words)
		printf("%s%s", word_index ? " " : "", json_object_get_string(word));
	putchar('\n');
}

void put_text_or_null(struct json_object *parent, const char *key, const char *text)
{
	if (*text)
		put_text(parent, key, "%s", text);
	else
		put_null(parent, key);
}
