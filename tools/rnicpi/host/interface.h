/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Our IPoIB interfaces in this network namespace, over rtnetlink. A refusal is fatal. */
#ifndef INTERFACE_H
#define INTERFACE_H

#include <net/if.h>
#include <netinet/in.h>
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

/* An IPv4 address is mapped into IPv6. */
struct address {
	struct in6_addr bits;
	uint8_t prefix_length;
};

/* interface.c */
void interface_add(const struct interface *interface);
void interface_set_mode(const char *name, uint32_t mode);
void interface_set_up(const char *name);
void interface_add_address(const char *name, const struct address *address);
/* Sets a sysctl, such as ipv4's arp_ignore, to 1. One that the kernel lacks is left out. */
void interface_enable(const char *name, const char *family, const char *setting);
bool interface_gets_carrier(const char *name);
void interface_delete(const char *name);
/* Returns an array to free. */
struct interface *interface_list(size_t *count);
bool interface_find(const char *name, struct interface *found);

/* defaults.c */
void set_default_interfaces(bool on);
void forget_default_interfaces(void);
void restore_default_interfaces(void);
void drop_default_interface(const char *device);

/* ipoib.c */
/* The port is 0 if @port_name has none. */
struct interface interface_on(const char *name, char *port_name);
/* Takes the settings at the start of a list that ends with NULL, and returns the rest. */
char **parse_interface_settings(struct interface *interface, char **words);

#define DEFAULT_PKEY 0xffff

#define INTERFACE_SETTINGS                                                                       \
	"  mode datagram|connected  connected allows an MTU of 65520 (datagram)\n"               \
	"  pkey P_KEY               the partition (0xffff)\n"                                    \
	"  scope N                  of its multicast groups, from 1 to 14. 2 is one subnet;\n"   \
	"                           the default is 5 if the subnet has a prefix of its own\n"    \
	"  qkey Q_KEY               of a broadcast group that it has to make (0xb1b)\n"          \
	"  mtu N                    (the most that the mode allows)\n"

#endif /* INTERFACE_H */
