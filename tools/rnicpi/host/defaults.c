// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The default interfaces: an address on sim0 and on sim1, whenever they are in the first
 * namespace. A file holds the identity of the namespace that is to have the interfaces.
 */
#include <arpa/inet.h>
#include <rnicpi/verbs.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "interface.h"
#include "lib/command.h"
#include "lib/default_port.h"

#define WANTED		STATE "/default-interfaces"
#define NETWORK		0xac1f0000 /* 172.31.0.0 */
#define PREFIX_LENGTH	24

static const struct {
	const char *device;
	const char *interface;
} defaults[] = { { "sim0", "ibsim0" }, { "sim1", "ibsim1" } };

static unsigned long own_namespace(void)
{
	struct stat status;

	if (stat("/proc/thread-self/ns/net", &status))
		die("cannot find this network namespace: %m");
	return status.st_ino;
}

static void add(size_t index)
{
	const char *name = defaults[index].interface;
	struct interface interface = {
		.port = device_default_port(defaults[index].device),
		.pkey = DEFAULT_PKEY,
	};
	const struct address address = {
		.bits.s6_addr32 = { 0, 0, htonl(0xffff), htonl(NETWORK + 1 + index) },
		.prefix_length = PREFIX_LENGTH,
	};

	snprintf(interface.name, sizeof(interface.name), "%s", name);
	snprintf(interface.device, sizeof(interface.device), "%s", defaults[index].device);
	interface_add(&interface);
	/* Each hears the other, answers ARP only for itself, and sends nothing unasked. */
	interface_enable(name, "ipv4", "accept_local");
	interface_enable(name, "ipv4", "arp_ignore");
	interface_enable(name, "ipv6", "disable_ipv6");
	interface_set_up(name);
	interface_add_address(name, &address);
}

void restore_default_interfaces(void)
{
	bool added[ARRAY_SIZE(defaults)] = {};
	struct rnicpi_device_attr device;

	if (read_number(WANTED) != own_namespace())
		return;
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		added[i] = !if_nametoindex(defaults[i].interface) &&
			   find_adapter(defaults[i].device, &device) &&
			   device.home == RNICPI_HOME_FIRST;
		if (added[i])
			add(i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (added[i] && port_is_active(defaults[i].device, 0))
			interface_gets_carrier(defaults[i].interface);
}

void drop_default_interface(const char *device)
{
	struct interface interface;

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (!strcmp(device, defaults[i].device) && exists(WANTED) &&
		    interface_find(defaults[i].interface, &interface))
			interface_delete(interface.name);
}

void forget_default_interfaces(void)
{
	unlink(WANTED);
}

void set_default_interfaces(bool on)
{
	lock_state();
	if (on) {
		write_text(WANTED, "%lu\n", own_namespace());
		restore_default_interfaces();
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
			drop_default_interface(defaults[i].device);
		forget_default_interfaces();
	}
	unlock_state();
}
