// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Suppressions: lines of KIND:PATTERN, where the pattern names a frame of the place. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "findings.h"

#define MAX_FILE_SIZE	(1 << 20)
#define UTF8_MARK	"\xef\xbb\xbf"

struct rule {
	const char *kind; /* NULL for any */
	const char *pattern;
	struct rule *next;
};

static struct rule *rules;

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static const char *parse_kind(const char *path, unsigned int number, const char *word)
{
	if (!strcmp(word, "*"))
		return NULL;
	for (enum kind kind = 0; kind < KINDS; kind++)
		if (!strcasecmp(word, kind_name(kind)))
			return kind_name(kind);
	usage_error("%s:%u: '%s' is not a kind of finding, such as %s", path, number, word,
		    kind_name(0));
}

static void parse_rule(const char *path, unsigned int number, char *line)
{
	struct rule *rule = allocated(malloc(sizeof(*rule)));
	const char *kind = trim(strsep(&line, ":"));

	*rule = (struct rule){ .pattern = line ? trim(line) : "", .next = rules };
	if (!*rule->pattern)
		usage_error("%s:%u: expected KIND:PATTERN", path, number);
	rule->kind = parse_kind(path, number, kind);
	rules = rule;
}

static void drop_comment(char *line)
{
	for (char *mark = line; (mark = strchr(mark, '#')); mark++)
		if (mark == line || isspace((unsigned char)mark[-1]))
			*mark = '\0';
}

void read_suppressions(const char *path)
{
	char *text = allocated(calloc(1, MAX_FILE_SIZE + 2)), *line;
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;

	if (!file || ferror(file))
		die("cannot read %s: %m", path);
	fclose(file);
	if (size > MAX_FILE_SIZE)
		usage_error("%s is larger than 1 MiB", path);
	if (strlen(text) != size)
		usage_error("%s has NUL bytes, as UTF-16 does: save it as UTF-8", path);
	if (!strncmp(text, UTF8_MARK, strlen(UTF8_MARK)))
		text += strlen(UTF8_MARK);
	for (unsigned int number = 1; text; number++) {
		size_t length = strcspn(text, "\r\n");

		line = text;
		text = line[length] ? line + length + 1 + !strncmp(line + length, "\r\n", 2) : NULL;
		line[length] = '\0';
		drop_comment(line);
		if (*trim(line))
			parse_rule(path, number, line);
	}
}

/* A path matches whole, or from after any slash. */
static bool matches(const char *pattern, const char *text)
{
	for (; text; text = strchr(text, '/') ? strchr(text, '/') + 1 : NULL)
		if (!fnmatch(pattern, text, 0))
			return true;
	return false;
}

static bool names_frame(const char *pattern, struct json_object *frame)
{
	char *position = NULL;
	bool named;

	if (get(frame, "file") &&
	    asprintf(&position, "%s:%s", get_text(frame, "file"), get_text(frame, "line")) < 0)
		die("out of memory");
	named = matches(pattern, get_text(frame, "function")) ||
		matches(pattern, get_text(frame, "file")) || matches(pattern, position) ||
		matches(pattern, get_text(frame, "module"));
	free(position);
	return named;
}

bool is_suppressed(struct json_object *finding)
{
	struct json_object *stack, *frame;

	for (const struct rule *rule = rules; rule; rule = rule->next) {
		if (rule->kind && strcmp(rule->kind, get_text(finding, "kind")) != 0)
			continue;
		for_each_item(stack, get(finding, "stacks"))
			for_each_item(frame, get(stack, "frames"))
				if (names_frame(rule->pattern, frame))
					return true;
	}
	return false;
}
