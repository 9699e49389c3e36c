// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi sdp: runs a TCP program over SDP, or checks the rules for that. */
#include <errno.h>
#include <rnicpi/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch.h"
#include "lib/command.h"
#include "sdp.h"

static void print_fault(const struct sdp_config *config, const char *fault)
{
	(void)config;
	notice("%s", fault);
}

static struct sdp_endpoint parse_endpoint(const char *text)
{
	char *copy = allocated(strdup(text));
	struct sdp_rule rule = {};

	if (sdp_parse_target(copy, &rule) || strpbrk(text, "*/-"))
		usage_error("expected one IP address and port, as ADDRESS:PORT, not '%s'", text);
	free(copy);
	return (struct sdp_endpoint){ rule.address, rule.first_port };
}

static void print_match(const struct sdp_config *config, enum sdp_role role,
			const struct sdp_endpoint *endpoint)
{
	const struct sdp_rule *rule;
	enum rnicpi_sdp_use use = sdp_config_match(config, role, endpoint, &rule);

	printf("%s: %s, ", role == SDP_SERVER ? "server" : "client", sdp_use_names[use]);
	if (rule)
		printf("by line %u\n", rule->line);
	else
		puts(config->rule_count ? "as no rule matches" : "as there are no rules");
}

static void check(const char *path, int count, char **arguments)
{
	struct sdp_endpoint endpoint = {};
	static struct sdp_config config;
	int error;

	if (count == 2)
		endpoint = parse_endpoint(arguments[1]);
	else if (count)
		usage_error("after the file, expected nothing, or PROGRAM ADDRESS:PORT");
	sdp_config_init(&config, print_fault);
	error = sdp_config_read(&config, path);
	if (error)
		die("%s: %s", path, strerror(error));

	if (count) {
		sdp_config_set_program(&config, arguments[0]);
		print_match(&config, SDP_SERVER, &endpoint);
		print_match(&config, SDP_CLIENT, &endpoint);
	} else if (!config.fault_count) {
		printf("valid: %zu rule%s%s\n", config.rule_count,
		       config.rule_count == 1 ? "" : "s",
		       config.rule_count ? "" : ", so everything uses both");
	}
	flush_output();
	if (config.fault_count)
		exit(EXIT_FAILURE);
}

/* A whole path, since the command may run others from another directory. */
static void anchor_config(void)
{
	const char *named = getenv(SDP_CONFIG_VARIABLE);
	char *path;

	if (!named || !*named)
		return;
	if (access(named, R_OK))
		die(SDP_CONFIG_VARIABLE " names %s: %m", named);
	path = realpath(named, NULL);
	if (path && setenv(SDP_CONFIG_VARIABLE, path, 1))
		die("out of memory");
	free(path);
}

/* The kernel loads the module of a family for anyone who asks. */
static void load_module(void)
{
	int fd = socket(AF_INET_SDP, SOCK_STREAM, 0);
	struct rnicpi_device_attr device;

	if (fd < 0) {
		notice("warning: cannot load rnicpi_sdp, so traffic will be plain TCP");
		return;
	}
	close(fd);
	if (rnicpi_next_device(0, &device) == ENOENT && !access("/dev/rnicpi", F_OK))
		notice("warning: there is no RDMA device, so traffic will be plain TCP");
}

static void run_sdp(int argc, char **argv)
{
	static const struct option options[] = {
		{ "static", no_argument, NULL, 's' },
		{ "check", required_argument, NULL, 'c' },
		{},
	};
	const char *checked = NULL;
	bool supervised = false;
	int option;

	while ((option = next_option(argc, argv, "+:sc:", options)) != -1) {
		if (option == 's')
			supervised = true;
		else
			checked = optarg;
	}
	if (checked && supervised)
		usage_error("--check runs nothing, so it takes no --static");
	if (checked) {
		check(checked, argc - optind, argv + optind);
		return;
	}
	if (optind == argc)
		usage_error("expected a command");
	anchor_config();
	load_module();
	if (supervised)
		run_supervised(argv + optind);
	preload("libsdp.so");
	become(argv + optind);
}

const struct command sdp_command = {
	.name = "sdp",
	.summary = "run a TCP program over RDMA, by the Sockets Direct Protocol",
	.help = "Usage: rnicpi sdp [--static] CMD [ARG]...\n"
		"       rnicpi sdp --check FILE [PROGRAM ADDRESS:PORT]\n"
		"\n"
		"Runs CMD with libsdp.so preloaded. Its TCP sockets, and its children's, follow\n"
		"the rules in $" SDP_CONFIG_VARIABLE " or " SDP_CONFIG_PATH ". With neither,\n"
		"they use SDP where the peer has it, and else TCP.\n"
		"\n"
		"  -s, --static      use no library, but watch the system calls: for programs\n"
		"                    that are linked statically or do not use the C library\n"
		"  -c, --check FILE  report the bad lines of FILE, and which rules PROGRAM would\n"
		"                    match as a server on ADDRESS:PORT and as a client of it\n",
	.takes_command = true,
	.run = run_sdp,
};
