// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From the environment and the rules to what one socket uses. The kernel does the rest. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"

/* Whoever wrote the line may not know yet where the log is. */
static void report_fault(const struct sdp_config *config, const char *fault)
{
	const struct sdp_log to_stderr = { .program = config->log.program };

	sdp_log(&to_stderr, SDP_LOG_ERROR, "%s", fault);
	if (config->log.destination != SDP_LOG_STDERR)
		sdp_log(&config->log, SDP_LOG_ERROR, "%s", fault);
}

void sdp_config_load(struct sdp_config *config, const char *program)
{
	const char *named = secure_getenv(SDP_CONFIG_VARIABLE);
	const char *path = named && *named ? named : SDP_CONFIG_PATH;
	int error = 0;

	sdp_config_init(config, report_fault);
	sdp_config_set_program(config, program);
	config->always_sdp = secure_getenv("SIMPLE_LIBSDP") || secure_getenv("ALWAYS_USE_SDP");
	if (!config->always_sdp)
		error = sdp_config_read(config, path);
	if (error && (error != ENOENT || path == named))
		sdp_log(&config->log, SDP_LOG_ERROR, "%s: %s; using both", path, strerror(error));
	sdp_config_set_program(config, program);
	sdp_log(&config->log, SDP_LOG_DEBUG, "%s: %zu rules", path, config->rule_count);
}

static bool has_option(int fd, int name, int wanted)
{
	socklen_t size = sizeof(int);
	int value;

	return !getsockopt(fd, SOL_SOCKET, name, &value, &size) && value == wanted;
}

/* For root, asking for a missing module would run modprobe at each connect. */
static bool module_is_absent(void)
{
	return access("/sys/module/rnicpi_sdp", F_OK) && !access("/sys/module", F_OK);
}

/* Anyone may have the module loaded by asking for its family. */
static bool load_module(void)
{
	int fd = socket(AF_INET_SDP, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && !close(fd);
}

static int adopt(int fd, enum rnicpi_sdp_use use)
{
	int error = 0;

	if (module_is_absent() && (use == RNICPI_SDP_USE_BOTH || !load_module()))
		error = ENOENT;
	else if (setsockopt(fd, SOL_TCP, TCP_ULP, RNICPI_SDP_ULP, sizeof(RNICPI_SDP_ULP)))
		error = errno;
	/* Its way has been settled before. */
	if (error == EEXIST || error == EISCONN)
		return 0;
	return error == ENOENT ? EAFNOSUPPORT : error;
}

static int apply(const struct sdp_log *log, int fd, enum rnicpi_sdp_use use, const char *call,
		 const char *where)
{
	int error = use == RNICPI_SDP_USE_TCP ? 0 : adopt(fd, use), value = use;
	const char *cause = error == EAFNOSUPPORT ? "rnicpi_sdp is not loaded" :
						    strerrordesc_np(error);

	if (error && use == RNICPI_SDP_USE_SDP) {
		sdp_log(log, SDP_LOG_ERROR, "%s %s: refused, as SDP is required: %s", call, where,
			cause);
		return error;
	}
	if (error) {
		sdp_log(log, SDP_LOG_WARNING, "%s %s: using plain TCP: %s", call, where, cause);
		return 0;
	}
	/* This fails only on a socket that is plain TCP, or whose way is settled. */
	setsockopt(fd, SOL_SDP, RNICPI_SDP_USE, &value, sizeof(value));
	sdp_log(log, SDP_LOG_SUMMARY, "%s %s: using %s", call, where, sdp_use_names[use]);
	return 0;
}

static bool find_own_endpoint(int fd, struct sdp_endpoint *endpoint)
{
	struct sockaddr_in6 name = {};
	socklen_t size = sizeof(name);

	return !getsockname(fd, (struct sockaddr *)&name, &size) &&
	       sdp_endpoint_from((struct sockaddr *)&name, size, endpoint);
}

/*
 * Prepares any descriptor for connect() to @peer, or with NULL for listen().
 * Returns 0, or the errno with which that call must fail.
 */
int sdp_steer(const struct sdp_config *config, int fd, const struct sockaddr *peer, size_t size)
{
	const char *call = peer ? "connect to" : "listen on";
	char where[SDP_ENDPOINT_TEXT_SIZE];
	struct sdp_endpoint endpoint;
	const struct sdp_rule *rule;
	enum rnicpi_sdp_use use;

	if (!(peer ? sdp_endpoint_from(peer, size, &endpoint) : find_own_endpoint(fd, &endpoint)) ||
	    !has_option(fd, SO_PROTOCOL, IPPROTO_TCP) || !has_option(fd, SO_TYPE, SOCK_STREAM))
		return 0;
	sdp_endpoint_text(&endpoint, where);
	sdp_log(&config->log, SDP_LOG_CALL, "%s %s: descriptor %d", call, where, fd);
	use = sdp_config_match(config, peer ? SDP_CLIENT : SDP_SERVER, &endpoint, &rule);
	if (rule)
		sdp_log(&config->log, SDP_LOG_MATCH, "%s %s: line %u matches", call, where,
			rule->line);
	else
		sdp_log(&config->log, SDP_LOG_MISS, "%s %s: no rule matches", call, where);
	return apply(&config->log, fd, use, call, where);
}
