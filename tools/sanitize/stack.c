// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From addresses to functions, files and lines, by libdw. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "findings.h"

/* Its inline calls are no part of the program. */
#define VERBS_HEADER "infiniband/verbs.h"

struct file {
	char *path;
	Dwfl_Module *module; /* NULL if it cannot be read */
	struct file *next;
};

struct position {
	const char *file; /* or NULL */
	int line;
};

static Dwfl_Module *read_module(const char *path)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	Dwfl *session = allocated(dwfl_begin(&callbacks));
	Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);

	/* A report must not wait for a server, nor tell it which programs run here. */
	unsetenv("DEBUGINFOD_URLS");
	dwfl_report_end(session, NULL, NULL);
	return module;
}

static const struct file *find_file(const struct session_frame *frame)
{
	static struct file *files;
	struct file *file;

	for (file = files; file; file = file->next)
		if (!strncmp(file->path, frame->path, sizeof(frame->path)))
			return file;
	file = allocated(malloc(sizeof(*file)));
	file->path = allocated(strndup(frame->path, sizeof(frame->path)));
	file->module = read_module(file->path);
	file->next = files;
	files = file;
	return file;
}

static bool is_in_verbs_header(struct position at)
{
	const char *found = at.file ? strstr(at.file, VERBS_HEADER) : NULL;

	return found && !strcmp(found, VERBS_HEADER);
}

static void put_frame(struct json_object *frames, const struct file *file, uint64_t address,
		      const char *function, struct position at)
{
	struct json_object *frame;

	if (is_in_verbs_header(at))
		return;
	frame = put_object(frames, NULL);
	put_text_or_null(frame, "function", function ?: "");
	put_text_or_null(frame, "file", at.file ?: "");
	if (at.file)
		put_number(frame, "line", at.line);
	else
		put_null(frame, "line");
	put_text(frame, "module", "%s", file->path);
	put_text(frame, "address", "%#" PRIx64, address);
}

static Dwarf_Word number_in(Dwarf_Die *scope, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr(scope, name, &attribute), &number);
	return number;
}

static struct position call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct position at = { .line = number_in(inlined, DW_AT_call_line) };
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL))
		at.file = dwarf_filesrc(files, number_in(inlined, DW_AT_call_file), NULL, NULL);
	return at;
}

/* libdw's own search needs an index of addresses, which clang leaves out. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = NULL;

	do
		unit = dwfl_module_nextcu(module, unit, bias);
	while (unit && dwarf_haspc(unit, address - *bias) <= 0);
	return unit;
}

/* Adds the functions that are inlined at the address, and then the one that holds them. */
static const char *put_calls(struct json_object *frames, const struct file *file, uint64_t address)
{
	const char *function = file->module ? dwfl_module_addrname(file->module, address) : NULL;
	Dwarf_Die *unit, *inner = NULL, *scopes = NULL;
	struct position at = {};
	Dwarf_Addr bias = 0;
	Dwarf_Line *line;
	int count = 0;

	unit = file->module ? find_unit(file->module, address, &bias) : NULL;
	line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
	if (line && !dwarf_lineno(line, &at.line))
		at.file = dwarf_linesrc(line, NULL, NULL);
	if (unit && dwarf_getscopes(unit, address - bias, &inner) > 0)
		count = dwarf_getscopes_die(inner, &scopes);
	for (Dwarf_Die *scope = scopes; count > 0; scope++, count--) {
		if (dwarf_tag(scope) == DW_TAG_subprogram) {
			function = dwarf_diename(scope) ?: function;
			break;
		}
		if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
			put_frame(frames, file, address, dwarf_diename(scope), at);
			at = call_of(unit, scope);
		}
	}
	put_frame(frames, file, address, function, at);
	free(inner);
	free(scopes);
	return function;
}

void put_frames(struct json_object *frames, const struct session_stack *stack)
{
	for (uint32_t i = 0; i < stack->depth && i < MAX_FRAMES; i++) {
		const struct session_frame *frame = &stack->frames[i];
		const char *function = put_calls(frames, find_file(frame), frame->address);

		if (function && !strcmp(function, "main"))
			return;
	}
}
