// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From text to an address. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include <rnicpi/cm.h>

#include "internal.h"

#define GID_PREFIX "gid:"

/* Returns ENOENT if no device has that name. */
static int parse_device(const char *text, struct rnicpi_cm_addr *addr)
{
	size_t length = strcspn(text, ":");
	char name[RNICPI_NAME_SIZE] = "", *end = "";
	struct rnicpi_context *context;
	unsigned long port = 0;
	int error;

	if (text[length])
		port = strtoul(text + length + 1, &end, 10);
	if (!length || length >= sizeof(name) || *end || port > UINT8_MAX)
		return rn_refuse(ENOENT, "no device is named %s", text);
	memcpy(name, text, length);
	context = rnicpi_open(name);
	if (!context)
		return errno;
	if (!text[length])
		port = rnicpi_default_port(context);
	addr->family = RNICPI_CM_GID;
	error = rnicpi_query_gid(context, port, 0, (struct rnicpi_gid *)addr->raw);
	rnicpi_close(context);
	return error;
}

static int parse_host(const char *text, int flags, int family, struct rnicpi_cm_addr *addr)
{
	const struct addrinfo hints = {
		.ai_flags = flags, .ai_family = family, .ai_socktype = SOCK_STREAM
	};
	struct addrinfo *found;
	int error = getaddrinfo(text, NULL, &hints, &found);

	if (error)
		return rn_refuse(ENXIO, "no device or host is named %s: %s", text,
				 gai_strerror(error));
	if (found->ai_family == AF_INET) {
		const struct in_addr *ipv4 = &((struct sockaddr_in *)found->ai_addr)->sin_addr;

		addr->family = RNICPI_CM_IPV4;
		memcpy(addr->raw + sizeof(addr->raw) - sizeof(*ipv4), ipv4, sizeof(*ipv4));
	} else {
		const struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)found->ai_addr;

		addr->family = RNICPI_CM_IPV6;
		addr->ifindex = ipv6->sin6_scope_id;
		memcpy(addr->raw, &ipv6->sin6_addr, sizeof(addr->raw));
	}
	freeaddrinfo(found);
	return 0;
}

/**
 * rnicpi_cm_parse_addr() - turn text into an address
 * @host: NULL or "", for every address; an IPv4 or IPv6 address, which may end
 *	in "%INTERFACE"; "gid:" and a GID, or a name whose IPv6 address is one; "DEV:PORT",
 *	for that port's GID, or "DEV", for that of rnicpi_default_port(); or a host's
 *	name, for its first address
 * @port: the port
 * @addr: receives the address
 *
 * Return: 0, ENXIO if the text names nothing, or another errno.
 */
int rnicpi_cm_parse_addr(const char *host, uint16_t port, struct rnicpi_cm_addr *addr)
{
	int error;

	*addr = (struct rnicpi_cm_addr){ .port = port };
	if (!host || !*host)
		return 0;
	if (!strncasecmp(host, GID_PREFIX, strlen(GID_PREFIX))) {
		if (parse_host(host + strlen(GID_PREFIX), 0, AF_INET6, addr) || addr->ifindex)
			return rn_refuse(ENXIO, "%s is not a GID", host + strlen(GID_PREFIX));
		addr->family = RNICPI_CM_GID;
		return 0;
	}
	if (!parse_host(host, AI_NUMERICHOST, AF_UNSPEC, addr))
		return 0;
	error = parse_device(host, addr);
	return error == ENOENT ? parse_host(host, 0, AF_UNSPEC, addr) : error;
}
