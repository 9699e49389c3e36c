// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The words and numbers of a line, and complaints about it. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "parser.h"

/* Text that has been through a web page has these for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

/* A message may quote the file, which must not get to steer the terminal. */
static void format_message(const struct parser *parser, char *message, size_t size,
			   const char *kind, const char *format, va_list args)
{
	int length = snprintf(message, size, "%.512s:%" PRIu64 ": %s", parser->place.file,
			      parser->place.line, kind);

	vsnprintf(message + length, size - length, format, args);
	for (; *message; message++)
		if (iscntrl((unsigned char)*message))
			*message = '?';
}

void report_error(struct parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_message(parser, parser->file->error, sizeof(parser->file->error), "", format, args);
	va_end(args);
}

void warn_once(struct parser *parser, enum warning warning, const char *format, ...)
{
	char message[sizeof(parser->file->error)];
	va_list args;

	if (parser->warned & 1U << warning)
		return;
	parser->warned |= 1U << warning;
	va_start(args, format);
	format_message(parser, message, sizeof(message), "warning: ", format, args);
	va_end(args);
	fprintf(parser->file->warnings, "%s\n", message);
}

/* A terminal's code for a colour counts as a blank too. */
static size_t blank_size(const char *text)
{
	if (text[0] == '\033' && text[1] == '[') {
		size_t size = 2 + strspn(text + 2, "0123456789;");

		return text[size] == 'm' || text[size] == 'K' ? size + 1 : 0;
	}
	if (text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1])
		return 2;
	return *text == ' ' || *text == '\t' || *text == '\f' || *text == '\v';
}

char *skip_blanks(char *text)
{
	size_t size;

	while ((size = blank_size(text)))
		text += size;
	return text;
}

char *trim_blanks(char *text)
{
	char *start = skip_blanks(text), *end = start;

	for (text = start; *text; text = skip_blanks(text))
		end = ++text;
	*end = '\0';
	return start;
}

/* Nothing is left but a comment. */
bool at_end(char *text)
{
	text = skip_blanks(text);
	return !*text || *text == '#';
}

bool take_char(char **text, char wanted)
{
	char *start = skip_blanks(*text);

	if (*start != wanted)
		return false;
	*text = start + 1;
	return true;
}

/* @word is in lower case, and matches any case. A number may follow at once. */
bool take_word(char **text, const char *word)
{
	char *end = skip_blanks(*text);

	for (; *word; word++, end++)
		if (tolower((unsigned char)*end) != *word)
			return false;
	if (isalpha((unsigned char)*end) || *end == '_')
		return false;
	*text = end;
	return true;
}

/* Returns NULL if none is there. */
const struct keyword *take_keyword(char **text, const struct keyword *keywords)
{
	for (; keywords->word; keywords++)
		if (take_word(text, keywords->word))
			return keywords;
	return NULL;
}

/* Takes "NAME=". */
bool take_assignment(char **text, const char *name)
{
	char *rest = *text;

	if (!take_word(&rest, name) || !take_char(&rest, '='))
		return false;
	*text = rest;
	return true;
}

/* With a @base of 0 it is decimal, or hexadecimal after 0x. */
bool take_number(char **text, int base, uint64_t *value)
{
	char *start = skip_blanks(*text), *end;

	if (!base)
		base = start[0] == '0' && (start[1] == 'x' || start[1] == 'X') ? 16 : 10;
	if (!isxdigit((unsigned char)*start))
		return false;
	errno = 0;
	*value = strtoull(start, &end, base);
	if (errno || end == start)
		return false;
	*text = end;
	return true;
}

/* Returns what is between the quotes, or NULL. */
char *take_quoted(char **text)
{
	char *start = skip_blanks(*text);
	char *end = *start == '"' ? strchr(start + 1, '"') : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	*text = end + 1;
	return start + 1;
}

/* Returns all up to the next blank, which at the end of the line is nothing. */
char *take_token(char **text)
{
	char *start = skip_blanks(*text), *end = start;

	while (*end && !blank_size(end))
		end++;
	*text = end + blank_size(end);
	*end = '\0';
	return start;
}
