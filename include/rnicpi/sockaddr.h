/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _RNICPI_SOCKADDR_H
#define _RNICPI_SOCKADDR_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>

/**
 * union rnicpi_sockaddr - a socket address of either IP version
 * @any: for its family
 * @ipv4: for AF_INET. Its port is at the same place as that of @ipv6.
 * @ipv6: for AF_INET6
 */
union rnicpi_sockaddr {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

#endif /* _RNICPI_SOCKADDR_H */
