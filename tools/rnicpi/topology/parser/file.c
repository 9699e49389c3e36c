// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads a topology file line by line, and tells the kinds of line apart. */
#include <ctype.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "parser.h"

#define MAX_LINE 65536
/* Enough for the largest fabric, with the longest names and a blank line after each. */
#define MAX_MIB 256
#define MAX_LINES (1 << 22)
#define MAX_INCLUDE_DEPTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct keyword headers[] = {
	{ "switch", RNICPI_NODE_IB_SWITCH },
	{ "ca", RNICPI_NODE_IB_CA },
	{ "hca", RNICPI_NODE_IB_CA },
	{ "rt", RNICPI_NODE_IB_ROUTER },
	{}
};

static const struct keyword guid_assignments[] = {
	{ "switchguid", RNICPI_NODE_IB_SWITCH },
	{ "switchguids", RNICPI_NODE_IB_SWITCH },
	{ "caguid", RNICPI_NODE_IB_CA },
	{ "hcaguid", RNICPI_NODE_IB_CA },
	{ "hcaguids", RNICPI_NODE_IB_CA },
	{ "rtguid", RNICPI_NODE_IB_ROUTER },
	{}
};

static bool read_stream(struct parser *parser, FILE *stream, const char *name);

static bool read_guids(struct parser *parser, const struct keyword *keyword, char *text)
{
	struct next_guids guids = { .place = parser->place };

	if (take_char(&text, '+')) {
		warn_once(parser, WARN_RELATIVE_GUID, "ignoring GUIDs given as offsets");
		return true;
	}
	if (!take_char(&text, '=') || !take_number(&text, 16, &guids.node) ||
	    (take_char(&text, '(') &&
	     (!take_number(&text, 16, &guids.port) || !take_char(&text, ')'))) ||
	    !at_end(text))
		return refuse(parser, "expected %s=0x and up to 16 hexadecimal digits",
			      keyword->word);
	if (!guids.node)
		return refuse(parser, "a GUID cannot be zero");
	parser->next_guids[keyword->type] = guids;
	return true;
}

static bool read_value(struct parser *parser, char *text, int base, uint64_t max, uint64_t *value)
{
	if (!take_number(&text, base, value) || !at_end(text) || *value > max)
		return refuse(parser, "expected a number up to %#llx after the '='",
			      (unsigned long long)max);
	return true;
}

static bool read_id(struct parser *parser, char *text, uint32_t max, uint32_t *id)
{
	uint64_t value;

	if (!read_value(parser, text, 0, max, &value))
		return false;
	*id = value;
	return true;
}

static bool read_default_mask(struct parser *parser, char *text, char which)
{
	uint64_t value;

	return read_value(parser, text, 0, UINT32_MAX, &value) &&
	       set_mask(parser, &parser->masks, which, value);
}

/* Beside the file that names it or, failing that, from the current directory as ibsim does. */
static FILE *open_included(const struct parser *parser, const char *name, char **path)
{
	char *including = allocated(strdup(parser->place.file));
	FILE *stream = NULL;

	if (asprintf(path, "%s/%s", dirname(including), name) < 0)
		die("out of memory");
	free(including);
	if (*name != '/' && strchr(parser->place.file, '/'))
		stream = fopen(*path, "re");
	if (stream)
		return stream;
	strcpy(*path, name); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy): it is shorter */
	return fopen(name, "re");
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool read_include(struct parser *parser, char *text)
{
	const char *name = take_quoted(&text);
	struct place place = parser->place;
	char *path, **kept;
	FILE *stream;
	bool good;

	if (!name || !at_end(text))
		return refuse(parser, "expected include \"FILE\"");
	if (!parser->file->may_include)
		return refuse(parser, "this text may not include files");
	if (parser->include_depth == MAX_INCLUDE_DEPTH)
		return refuse(parser, "files are included more than %d deep; is there a cycle?",
			      MAX_INCLUDE_DEPTH);
	stream = open_included(parser, name, &path);
	if (!stream) {
		report_error(parser, "cannot open %s: %m", name);
		free(path);
		return false;
	}
	/* Places point at the name until the last check is done. */
	kept = allocated(tsearch(path, &parser->file_names, compare_names));
	if (*kept != path)
		free(path);
	parser->include_depth++;
	good = read_stream(parser, stream, *kept);
	parser->include_depth--;
	parser->place = place;
	fclose(stream);
	return good;
}

/* "[12]" starts a port line. So does "[x]" before a peer, but not a log's "[12:00:01]". */
static bool is_port_line(char *text)
{
	uint64_t number;

	if (!take_char(&text, '['))
		return false;
	if (take_number(&text, 10, &number) && (take_char(&text, ']') || at_end(text)))
		return true;
	text += strcspn(text, "]\"");
	take_char(&text, ']');
	if (take_char(&text, '('))
		return true;
	text = take_char(&text, '"') ? strchr(text, '"') : NULL;
	return text && (text[1] == '[' || at_end(text + 1));
}

/* Skipping a mistyped header would hand its ports to the node before it. */
static bool read_stray_line(struct parser *parser, char *text)
{
	const char *peer_port = strstr(text, "\"[");
	char *first;
	uint64_t ports;

	if (peer_port && isdigit((unsigned char)peer_port[2]))
		return refuse(parser, "a port line must start with [PORT]");
	first = take_token(&text);
	if (take_number(&text, 10, &ports) && take_quoted(&text) && at_end(text))
		return refuse(parser, "'%.64s' is no type of node; expected Switch, Ca, Hca or Rt",
			      first);
	warn_once(parser, WARN_STRAY_LINE,
		  "ignoring this line, and any others that are not part of the format");
	return true;
}

static bool read_other_line(struct parser *parser, char *text)
{
	if (take_assignment(&text, "width"))
		return read_default_mask(parser, text, 'w');
	if (take_assignment(&text, "speed"))
		return read_default_mask(parser, text, 's');
	if (take_assignment(&text, "extspeed"))
		return read_default_mask(parser, text, 'e');
	if (take_word(&text, "include"))
		return read_include(parser, text);
	if (take_assignment(&text, "module") || (text[0] == '@' && text[1] == '['))
		return refuse(parser, "ibsim's modules and aliases are not supported");
	if (take_word(&text, "do"))
		warn_once(parser, WARN_DO, "ignoring ibsim's 'do' commands");
	else if (!take_word(&text, "chassis") && !take_word(&text, "non-chassis") &&
		 !take_word(&text, "hostname"))
		return read_stray_line(parser, text);
	return true;
}

static bool read_line(struct parser *parser, char *text)
{
	const struct keyword *keyword;

	/* On any line, since files get joined. */
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text = skip_blanks(text);
	if (at_end(text))
		return true;
	if (is_port_line(text))
		return read_port_line(parser, text);
	if (is_listing_line(text))
		return read_listing_line(parser, text);
	keyword = take_keyword(&text, headers);
	if (keyword)
		return read_header(parser, keyword->type, text);
	keyword = take_keyword(&text, guid_assignments);
	if (keyword) {
		parser->node = NULL;
		return read_guids(parser, keyword, text);
	}
	if (take_assignment(&text, "vendid"))
		return read_id(parser, text, 0xffffff, &parser->vendor_id);
	if (take_assignment(&text, "devid"))
		return read_id(parser, text, 0xffff, &parser->device_id);
	if (take_assignment(&text, "sysimgguid"))
		return read_value(parser, text, 16, UINT64_MAX, &parser->system_guid);
	return read_other_line(parser, text);
}

/* A line ends with LF, CR or both. The last has an end even if it is empty. */
static bool get_line(struct parser *parser, FILE *stream, char *line)
{
	size_t length = 0;
	int c;

	while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			return refuse(parser, "a NUL byte: this is UTF-16 or no text; use UTF-8");
		if (length == MAX_LINE)
			return refuse(parser, "the line is longer than %d bytes", MAX_LINE);
		line[length++] = c;
	}
	line[length] = '\0';
	parser->bytes_read += length;
	if (parser->bytes_read > MAX_MIB << 20)
		return refuse(parser, "the topology is larger than %d MiB", MAX_MIB);
	if (c != EOF && ++parser->lines_read > MAX_LINES)
		return refuse(parser, "the topology has more than %d lines", MAX_LINES);
	if (c == '\r') {
		c = getc_unlocked(stream);
		if (c != '\n')
			ungetc(c, stream);
	}
	return !ferror(stream) || refuse(parser, "cannot read: %m");
}

static bool read_stream(struct parser *parser, FILE *stream, const char *name)
{
	char *line = allocated(malloc(MAX_LINE + 1));
	bool good = true;

	parser->place = (struct place){ .file = name };
	parser->node = NULL;
	while (good && !feof(stream)) {
		parser->place.line++;
		good = get_line(parser, stream, line) && read_line(parser, line);
	}
	parser->node = NULL;
	free(line);
	return good;
}

static bool read_all(struct parser *parser)
{
	if (!read_stream(parser, parser->file->stream, parser->file->name) ||
	    !gather_listing(parser))
		return false;
	if (!parser->topology->count) {
		parser->place.line = 1;
		return refuse(parser, "no node: expected a line such as Switch 8 \"NAME\"");
	}
	if (!join_cables(parser) || !find_subnets(parser))
		return false;
	fill_in_guids(parser);
	return true;
}

/* After a refusal the topology is empty again. */
bool topology_read(struct topology *topology, struct topology_file *file)
{
	struct parser parser = {
		.topology = topology,
		.file = file,
		.vendor_id = NO_ID,
		.device_id = NO_ID,
	};
	bool good = read_all(&parser);

	forget_names(&parser);
	tdestroy(parser.guids, free);
	tdestroy(parser.file_names, free);
	free(parser.ends);
	free(parser.listing);
	if (!good)
		topology_free(topology);
	return good;
}
