// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The addresses of a long-haul link. */
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "lib/command.h"
#include "route.h"

/* "HOST:PORT", or "[HOST]:PORT" for IPv6. Returns a list to free. */
static struct addrinfo *look_up(char *text, int family)
{
	const struct addrinfo hints = {
		.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
		.ai_family = family,
		.ai_socktype = SOCK_DGRAM,
	};
	char *colon = strrchr(text, ':');
	struct addrinfo *found;
	int error;

	if (!colon || (*text == '[' ? colon[-1] != ']' : strchr(text, ':') != colon))
		usage_error("expected HOST:PORT or [HOST]:PORT, not '%s'", text);
	parse_number("the UDP port", colon + 1, 1, UINT16_MAX);
	*(*text == '[' ? colon - 1 : colon) = '\0';
	text += *text == '[';
	error = getaddrinfo(*text ? text : NULL, colon + 1, &hints, &found);
	if (error)
		die("cannot look up %s: %s", text, gai_strerror(error));
	return found;
}

/* "local ADDRESS peer ADDRESS", or "off". */
void put_long_haul(struct request *request, char **words)
{
	struct addrinfo *local, *peer;

	if (words[0] && !strcmp(words[0], "off") && !words[1])
		return;
	if (!words[0] || strcmp(words[0], "local") != 0 || !words[1] || !words[2] ||
	    strcmp(words[2], "peer") != 0 || !words[3] || words[4])
		usage_error("expected 'local [HOST]:PORT peer HOST:PORT', or 'off'");
	peer = look_up(words[3], AF_UNSPEC);
	local = look_up(words[1], peer->ai_family);
	sim_put(request, RNICPI_SIM_ATTR_LOCAL_ADDRESS, local->ai_addr, local->ai_addrlen);
	sim_put(request, RNICPI_SIM_ATTR_PEER_ADDRESS, peer->ai_addr, peer->ai_addrlen);
	freeaddrinfo(local);
	freeaddrinfo(peer);
}

static void put_address(struct json_object *link, const char *key, const struct reply *record,
			enum rnicpi_sim_attr type)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	size_t size;
	const void *address = sim_get_bytes(record, type, &size);

	getnameinfo(address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	put_text(link, key, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

void describe_long_haul(struct json_object *port, const struct reply *record)
{
	struct json_object *link;

	if (!sim_has(record, RNICPI_SIM_ATTR_PEER_ADDRESS))
		return;
	link = put_object(port, "long_haul");
	put_address(link, "local", record, RNICPI_SIM_ATTR_LOCAL_ADDRESS);
	put_address(link, "peer", record, RNICPI_SIM_ATTR_PEER_ADDRESS);
}

void print_long_haul(struct json_object *port)
{
	struct json_object *link = get(port, "long_haul");

	if (link)
		printf(LABEL "port %s, from %s to %s\n", "long-haul", get_text(port, "port"),
		       get_text(link, "local"), get_text(link, "peer"));
}
