/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* libsdp.conf, read and matched. The rnicpi command shares all of libsdp but its wrappers. */
#ifndef SDP_CONFIG_H
#define SDP_CONFIG_H

#include <netinet/in.h>
#include <rnicpi/sdp.h>
#include <stdbool.h>
#include <stddef.h>

#define SDP_CONFIG_VARIABLE	"LIBSDP_CONFIG_FILE"
#define SDP_CONFIG_PATH		"/etc/libsdp.conf"
/* For an address, brackets and a port. */
#define SDP_ENDPOINT_TEXT_SIZE	(INET6_ADDRSTRLEN + 8)

enum sdp_role {
	SDP_SERVER,
	SDP_CLIENT,
};

/* IPv4 is always v4-mapped here. */
struct sdp_endpoint {
	struct in6_addr address;
	unsigned int port;
};

struct sdp_rule {
	unsigned int line;
	enum rnicpi_sdp_use use;
	enum sdp_role role;
	const char *program;
	bool ignores_case;
	bool is_for_program; /* see sdp_config_set_program() */
	bool any_address;
	struct in6_addr address;
	unsigned int prefix;
	unsigned int first_port;
	unsigned int last_port;
};

enum sdp_log_level {
	SDP_LOG_DEBUG = 1,
	SDP_LOG_CALL = 2,
	SDP_LOG_MISS = 3,
	SDP_LOG_MATCH = 4,
	SDP_LOG_SUMMARY = 7,
	SDP_LOG_WARNING = 8,
	SDP_LOG_ERROR = 9,
};

enum sdp_log_destination {
	SDP_LOG_STDERR,
	SDP_LOG_SYSLOG,
	SDP_LOG_FILE,
};

struct sdp_log {
	enum sdp_log_destination destination;
	unsigned int min_level;
	const char *file;
	const char *program;
};

struct sdp_config {
	char *text; /* the rules and the log point into it */
	struct sdp_rule *rules;
	size_t rule_count;
	size_t fault_count;
	bool always_sdp; /* the environment says so, and there are no rules */
	struct sdp_log log;
	/* Gets "FILE:LINE: CAUSE", or "FILE: CAUSE". */
	void (*report)(const struct sdp_config *config, const char *fault);
};

/* config.c */
void sdp_config_init(struct sdp_config *config,
		     void (*report)(const struct sdp_config *config, const char *fault));
int sdp_config_read(struct sdp_config *config, const char *path);

/* target.c */
const char *sdp_parse_target(char *text, struct sdp_rule *rule);
bool sdp_parse_number(const char *text, unsigned int max, unsigned int *number);
bool sdp_endpoint_from(const struct sockaddr *name, size_t size, struct sdp_endpoint *endpoint);
void sdp_endpoint_text(const struct sdp_endpoint *endpoint, char text[SDP_ENDPOINT_TEXT_SIZE]);

/* match.c */
extern const char *const sdp_use_names[3];
void sdp_config_set_program(struct sdp_config *config, const char *program);
enum rnicpi_sdp_use sdp_config_match(const struct sdp_config *config, enum sdp_role role,
				     const struct sdp_endpoint *endpoint,
				     const struct sdp_rule **match);

/* log.c */
void sdp_log(const struct sdp_log *log, enum sdp_log_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* steer.c */
void sdp_config_load(struct sdp_config *config, const char *program);
int sdp_steer(const struct sdp_config *config, int fd, const struct sockaddr *peer, size_t size);

#endif /* SDP_CONFIG_H */
