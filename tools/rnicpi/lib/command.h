/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the subcommands share: their description, errors and argument parsing. */
#ifndef COMMAND_H
#define COMMAND_H

#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define QUOTE(text) #text
#define STRINGIFY(macro) QUOTE(macro)
#define EXIT_USAGE 2

/* run() gets the subcommand's name in argv[0], and returns only on success. */
struct command {
	const char *name;
	const char *summary;
	const char *help;
	/* Its arguments are another program's, which may have a --help of its own. */
	bool takes_command;
	/* Or they are only after this action and one more word. */
	const char *command_after;
	void (*run)(int argc, char **argv);
};

extern const struct command capture_command, dev_command, doctor_command, fabric_command;
extern const struct command host_command, ipoib_command, link_command, route_command, sdp_command;
extern const struct command bypass_command, perf_command, sanitize_command, show_command;
extern const struct command cluster_command, trace_command;

/* DEV:PORT or NODE:PORT on the command line. */
struct port_name {
	const char *device;
	uint32_t port;
};

void use_utf8(void);
void set_command_name(const char *name);
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void flush_output(void);
bool has_capability(unsigned int capability);
sigset_t hold_signals(void);
void *allocated(void *memory) __attribute__((returns_nonnull));

int next_option(int argc, char **argv, const char *letters, const struct option *options);
uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max);
uint64_t parse_size(const char *what, const char *text, uint64_t min, uint64_t max);
double parse_seconds(const char *what, const char *text);
struct port_name parse_port_name(char *text);
struct port_name parse_node_port(char *text);

#endif /* COMMAND_H */
