// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Errors and argument parsing. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command.h"

#define MAX_SECONDS 1e6

static char command_name[32] = "rnicpi";

/* Reports are UTF-8, whatever the locale. */
void use_utf8(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

void set_command_name(const char *name)
{
	snprintf(command_name, sizeof(command_name), "rnicpi %s", name);
}

/* In one write, since two processes may complain at once. */
static void complain(const char *format, va_list args)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, args);
	fprintf(stderr, "%s: %s\n", command_name, message);
}

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", command_name);
	exit(EXIT_USAGE);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %m");
}

bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Blocks the signals by which a user ends a command, unless they are ignored, and returns them. */
sigset_t hold_signals(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

/* Wraps a call that returns NULL for want of memory. */
void *allocated(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

/* getopt_long(), with bad options as usage errors. @letters must start with a colon. */
int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == ':')
		usage_error("%s needs a value", argv[optind - 1]);
	if (option == '?' && optopt > 0 && optopt < 128)
		usage_error("bad option '-%c'", optopt);
	if (option == '?')
		usage_error("bad option '%s'", argv[optind - 1]);
	return option;
}

/* The nth letter of @suffixes multiplies by 1024^n. */
static uint64_t parse_scaled(const char *what, const char *text, uint64_t min, uint64_t max,
			     const char *suffixes)
{
	const char *suffix;
	int shift = 0;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || errno || value > max >> shift ||
	    value << shift < min)
		usage_error("%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what,
			    min, max, text);
	return value << shift;
}

uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	return parse_scaled(what, text, min, max, "");
}

uint64_t parse_size(const char *what, const char *text, uint64_t min, uint64_t max)
{
	return parse_scaled(what, text, min, max, "KMG");
}

double parse_seconds(const char *what, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
		usage_error("%s needs seconds, above 0 and up to %.0f, not '%s'", what, MAX_SECONDS,
			    text);
	return seconds;
}

/* Without a port, it is 0. */
struct port_name parse_port_name(char *text)
{
	struct port_name name = { .device = text };
	char *colon = strchr(text, ':');

	if (!*text || colon == text)
		usage_error("'%s' names no device", text);
	if (colon) {
		*colon = '\0';
		name.port = parse_number("the port", colon + 1, 1, UINT32_MAX);
	}
	return name;
}

/* A description may hold colons, so only digits after the last are a port. Without, it is 0. */
struct port_name parse_node_port(char *text)
{
	struct port_name name = { .device = text };
	char *colon = strrchr(text, ':');

	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]) {
		*colon = '\0';
		name.port = parse_number("the port", colon + 1, 1, UINT32_MAX);
	}
	if (!*text)
		usage_error("the port names no device or node");
	return name;
}
