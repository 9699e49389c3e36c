// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi host: a network namespace that stands for a node of a cluster. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/cluster.h"
#include "host.h"
#include "interface.h"
#include "lib/command.h"
#include "lib/default_port.h"

#define INTERFACE	"ib0"
#define IPV6_MIN_MTU	1280

static const char *unfinished;

static void remove_unfinished(void)
{
	if (!unfinished)
		return;
	host_destroy(unfinished);
	publish_hosts();
}

static void refuse_taken_name(const char *name)
{
	struct interface interface;
	int error = host_join_network(name);

	if (error == ENOENT)
		return;
	if (!error && interface_find(INTERFACE, &interface))
		die("%s is a host already, on %s; choose another name, or run 'rnicpi host del %s'",
		    name, interface.device, name);
	die("the namespace %s exists with no " INTERFACE
	    ", as a host does after a fabric load; run 'rnicpi host del %s' first", name, name);
}

static struct address parse_address(const char *text)
{
	const char *slash = strchr(text, '/');
	char *host = allocated(strndup(text, strcspn(text, "/")));
	bool ipv6 = strchr(host, ':');
	struct in6_addr address = { .s6_addr32[2] = htonl(0xffff) };

	if (!slash || (ipv6 ? inet_pton(AF_INET6, host, &address) :
			      inet_pton(AF_INET, host, &address.s6_addr32[3])) != 1)
		usage_error("expected a setting or ADDR/LEN, such as 10.0.0.1/24, not '%s'", text);
	free(host);
	return (struct address){
		address, parse_number("the prefix length", slash + 1, 0, ipv6 ? 128 : 32)
	};
}

static bool can_be_a_host(const struct in6_addr *address)
{
	uint32_t ipv4 = ntohl(address->s6_addr32[3]);

	if (IN6_IS_ADDR_V4MAPPED(address))
		return ipv4 && !IN_MULTICAST(ipv4);
	return !IN6_IS_ADDR_UNSPECIFIED(address) && !IN6_IS_ADDR_LOOPBACK(address) &&
	       !IN6_IS_ADDR_MULTICAST(address);
}

/* For these the kernel would give only an errno. */
static void check_addresses(char **addresses, size_t count, uint32_t mtu)
{
	if (!count)
		usage_error("expected ADDR/LEN, such as 10.0.0.1/24");
	for (size_t i = 0; i < count; i++) {
		struct in6_addr address = parse_address(addresses[i]).bits;

		if (!can_be_a_host(&address))
			usage_error("%s cannot be a host's; give a unicast one", addresses[i]);
		if (mtu && mtu < IPV6_MIN_MTU && !IN6_IS_ADDR_V4MAPPED(&address))
			usage_error("an IPv6 address needs an mtu of at least %d", IPV6_MIN_MTU);
		for (size_t j = 0; j < i; j++) {
			struct in6_addr earlier = parse_address(addresses[j]).bits;

			if (IN6_ARE_ADDR_EQUAL(&earlier, &address))
				usage_error("the address of %s is given twice", addresses[i]);
		}
	}
}

static void write_names(const char *name, char **addresses, size_t count)
{
	struct path path = host_file(name, "names");
	FILE *file;

	/* Such a name would not come out of /etc/hosts as it went in. */
	if (strpbrk(name, " \t\r\n#"))
		return;
	file = fopen(path.text, "we");
	for (size_t i = 0; file && i < count; i++)
		fprintf(file, "%.*s %s\n", (int)strcspn(addresses[i], "/"), addresses[i], name);
	if (!file || fclose(file))
		die("cannot write %s: %m", path.text);
}

static void take_adapter(const char *device, const char *name)
{
	struct rnicpi_device_attr attr;

	if (!find_adapter(device, &attr))
		return;
	if (attr.home != RNICPI_HOME_FIRST) {
		notice("%s stays another host's; 'rnicpi dev attach' makes more devices", device);
		return;
	}
	drop_default_interface(device);
	adapter_move(device, name);
}

static void make(const char *name, const struct interface *interface, char **addresses,
		 size_t count)
{
	unfinished = name;
	atexit(remove_unfinished);
	host_create(name);
	interface_add(interface);
	interface_set_up("lo");
	interface_set_up(INTERFACE);
	for (size_t i = 0; i < count; i++) {
		struct address address = parse_address(addresses[i]);

		interface_add_address(INTERFACE, &address);
	}
	write_names(name, addresses, count);
	host_leave();
	take_adapter(interface->device, name);
	publish_hosts();
	unfinished = NULL;
}

static void add(const char *name, char *port, char **words)
{
	struct interface interface = interface_on(INTERFACE, port);
	bool bridge = true, active;
	char **addresses = words;
	size_t count = 0;

	while (*(words = parse_interface_settings(&interface, words))) {
		if (!strcmp(*words, "--no-bridge"))
			bridge = false;
		else
			addresses[count++] = *words;
		words++;
	}
	check_addresses(addresses, count, interface.mtu);
	need_root();
	lock_state();
	refuse_taken_name(name);

	load_modules(bridge);
	interface.port = interface.port ?: device_default_port(interface.device);
	active = port_is_active(interface.device, interface.port);
	make(name, &interface, addresses, count);
	unlock_state();

	host_join_network(name);
	if (!active)
		notice("%s:%u is not ACTIVE yet, so %s has no carrier; see 'rnicpi doctor'",
		       interface.device, interface.port, INTERFACE);
	else if (!interface_gets_carrier(INTERFACE))
		notice("%s has no carrier: it cannot join partition %#x's broadcast group; see %s",
		       INTERFACE, interface.pkey, "'rnicpi fabric set partition'");
}

/* A process may keep the namespace alive, so these do not wait for its end. */
static void empty_network(void)
{
	struct rnicpi_device_attr device;
	size_t count;
	struct interface *all = interface_list(&count);

	for (size_t i = 0; i < count; i++)
		interface_delete(all[i].name);
	free(all);
	for_each_device(&device)
		if (is_fabric_adapter(&device) && device.home == RNICPI_HOME_HERE)
			adapter_move(device.name, NULL);
}

static void delete_host(const char *name)
{
	int error;

	need_root();
	lock_state();
	if (is_cluster_node(name))
		die("%s is the cluster's; run 'rnicpi cluster stop %s', or 'rnicpi cluster down'",
		    name, name);
	error = host_join_network(name);
	if (error == ENOENT)
		die("there is no host named %s; 'ip netns' lists them", name);
	if (!error)
		empty_network();
	host_leave();
	host_destroy(name);
	publish_hosts();
	restore_default_interfaces();
}

static void run_host(int argc, char **argv)
{
	bool adding = argc >= 4 && !strcmp(argv[1], "add");

	if (!adding && (argc != 3 || strcmp(argv[1], "del") != 0))
		usage_error("expected 'add NAME DEV ADDR/LEN' or 'del NAME'");
	check_host_name(argv[2]);
	if (adding)
		add(argv[2], argv[3], argv + 4);
	else
		delete_host(argv[2]);
}

const struct command host_command = {
	.name = "host",
	.summary = "add or delete a network namespace that behaves like a cluster node",
	.help = "Usage: rnicpi host add NAME DEV[:PORT] ADDR/LEN... [SETTING]... [--no-bridge]\n"
		"       rnicpi host del NAME\n"
		"\n"
		"add loads the modules that are needed, makes the namespace NAME with the IPoIB\n"
		"interface ib0 on DEV, gives it that adapter, and waits for its carrier. Run\n"
		"programs there with 'rnicpi cluster exec NAME' or 'ip netns exec NAME'. del gives\n"
		"the adapter back. Both need root.\n"
		"\n" INTERFACE_SETTINGS
		"  --no-bridge              do not load Linux's RDMA stack\n",
	.run = run_host,
};
