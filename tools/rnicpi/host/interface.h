/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Our IPoIB interfaces in this network namespace, over rtnetlink. A refusal is fatal. */
#ifndef INTERFACE_H
#define INTERFACE_H

#include <net/if.h>
#include <rnicpi/defs.h>
#include <stdbool.h>
#include <stddef.h>

struct interface {
	char name[IF_NAMESIZE];
	char device[RNICPI_NAME_SIZE];
	uint32_t port;
	uint32_t pkey;
	uint32_t mode;
	uint32_t scope; /* 0 leaves it to the port */
	uint32_t qkey; /* 0 for the usual */
	uint32_t mtu; /* 0 leaves it to the mode */
	unsigned int flags;
};

/* interface.c */
void interface_add(const struct interface *interface);
void interface_set_mode(const char *name, uint32_t mode);
void interface_set_up(const char *name);
void interface_delete(const char *name);
/* Returns an array to free. */
struct interface *interface_list(size_t *count);
bool interface_find(const char *name, struct interface *found);

/* ipoib.c */
/* The port is 0 if @port_name has none. */
struct interface interface_on(const char *name, char *port_name);
/* Takes the settings at the start of a list that ends with NULL, and returns the rest. */
char **parse_interface_settings(struct interface *interface, char **words);

#define INTERFACE_SETTINGS                                                                       \
	"  mode datagram|connected  connected allows an MTU of 65520 (datagram)\n"               \
	"  pkey P_KEY               the partition (0xffff)\n"                                    \
	"  scope N                  of its multicast groups, from 1 to 14. 2 is one subnet;\n"   \
	"                           the default is 5 if the subnet has a prefix of its own\n"    \
	"  qkey Q_KEY               of a broadcast group that it has to make (0xb1b)\n"          \
	"  mtu N                    (the most that the mode allows)\n"

#endif /* INTERFACE_H */
