// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which rule holds for a program and an address. */
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "config.h"

const char *const sdp_use_names[] = {
	[RNICPI_SDP_USE_TCP] = "tcp",
	[RNICPI_SDP_USE_SDP] = "sdp",
	[RNICPI_SDP_USE_BOTH] = "both",
};

/* Apart from matching, since fnmatch() may allocate and connect() may be called in a handler. */
void sdp_config_set_program(struct sdp_config *config, const char *program)
{
	config->log.program = basename(program);
	for (size_t i = 0; i < config->rule_count; i++) {
		struct sdp_rule *rule = &config->rules[i];

		rule->is_for_program = !fnmatch(rule->program, config->log.program,
						rule->ignores_case ? FNM_CASEFOLD : 0);
	}
}

static bool covers_address(const struct sdp_rule *rule, const struct in6_addr *address)
{
	const uint8_t *wanted = rule->address.s6_addr, *other = address->s6_addr;
	unsigned int bytes = rule->prefix / CHAR_BIT, bits = rule->prefix % CHAR_BIT;

	if (rule->any_address)
		return true;
	return IN6_IS_ADDR_V4MAPPED(&rule->address) == IN6_IS_ADDR_V4MAPPED(address) &&
	       !memcmp(wanted, other, bytes) &&
	       (!bits || !((wanted[bytes] ^ other[bytes]) >> (CHAR_BIT - bits)));
}

/* @match gets the first rule that holds, or NULL. */
enum rnicpi_sdp_use sdp_config_match(const struct sdp_config *config, enum sdp_role role,
				     const struct sdp_endpoint *endpoint,
				     const struct sdp_rule **match)
{
	for (size_t i = 0; i < config->rule_count; i++) {
		const struct sdp_rule *rule = &config->rules[i];

		if (rule->role == role && rule->is_for_program &&
		    endpoint->port >= rule->first_port && endpoint->port <= rule->last_port &&
		    covers_address(rule, &endpoint->address)) {
			*match = rule;
			return rule->use;
		}
	}
	*match = NULL;
	return config->always_sdp ? RNICPI_SDP_USE_SDP : RNICPI_SDP_USE_BOTH;
}
