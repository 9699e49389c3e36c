// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi host: a network namespace that stands for a node of a cluster. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <rnicpi/verbs.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interface.h"
#include "lib/command.h"
#include "lib/default_port.h"
#include "lib/timing.h"

#define INTERFACE	"ib0"
#define NAMESPACES	"/run/netns"
#define IPV6_MIN_MTU	1280
#define CARRIER_LOOKS	1000
#define LOOK_SECONDS	0.01

/* Returns whether the program succeeded. If not, it has said why. */
#define run(...) run_program((const char *[]){ __VA_ARGS__, NULL })

static const char *unfinished;

static bool run_program(const char **command)
{
	int error, status;
	pid_t child;

	error = posix_spawnp(&child, *command, NULL, NULL, (char **)command, environ);
	if (error == ENOENT)
		notice("%s is not in PATH; install %s", *command,
		       strcmp(*command, "ip") != 0 ? "kmod" : "iproute2");
	else if (error)
		notice("cannot run %s: %s", *command, strerror(error));
	return !error && waitpid(child, &status, 0) == child && !status;
}

static void remove_unfinished(void)
{
	if (unfinished)
		run("ip", "netns", "delete", unfinished);
}

/* Returns 0, ENOENT, or EINVAL for a file whose namespace has gone. */
static int enter_host(const char *name)
{
	char path[sizeof(NAMESPACES "/") + NAME_MAX];
	int fd, error;

	snprintf(path, sizeof(path), NAMESPACES "/%s", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	error = fd < 0 || setns(fd, CLONE_NEWNET) ? errno : 0;
	if (error && error != ENOENT && error != EINVAL)
		die("cannot enter %s: %m", path);
	if (fd >= 0)
		close(fd);
	return error;
}

static void need_root(void)
{
	if (!has_capability(CAP_SYS_ADMIN) || !has_capability(CAP_NET_ADMIN))
		die("this needs CAP_SYS_ADMIN and CAP_NET_ADMIN; run it as root");
}

static void refuse_taken_name(const char *name)
{
	struct interface interface;
	int error = enter_host(name);

	if (error == ENOENT)
		return;
	if (!error && interface_find(INTERFACE, &interface))
		die("%s is a host already, on %s; choose another name, or run 'rnicpi host del %s'",
		    name, interface.device, name);
	die("the namespace %s exists with no " INTERFACE
	    ", as a host does after a fabric load; run 'rnicpi host del %s' first", name, name);
}

static void check_name(const char *name)
{
	if (!*name || *name == '-' || *name == '.' || strchr(name, '/') ||
	    strlen(name) >= NAME_MAX)
		usage_error("'%s' cannot name a host", name);
}

/* An IPv4 address is mapped into IPv6. */
static struct in6_addr parse_address(const char *text)
{
	const char *slash = strchr(text, '/');
	char *host = allocated(strndup(text, strcspn(text, "/")));
	bool ipv6 = strchr(host, ':');
	struct in6_addr address = { .s6_addr32[2] = htonl(0xffff) };

	if (!slash || (ipv6 ? inet_pton(AF_INET6, host, &address) :
			      inet_pton(AF_INET, host, &address.s6_addr32[3])) != 1)
		usage_error("expected a setting or ADDR/LEN, such as 10.0.0.1/24, not '%s'", text);
	parse_number("the prefix length", slash + 1, 0, ipv6 ? 128 : 32);
	free(host);
	return address;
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
		struct in6_addr address = parse_address(addresses[i]);

		if (!can_be_a_host(&address))
			usage_error("%s cannot be a host's; give a unicast one", addresses[i]);
		if (mtu && mtu < IPV6_MIN_MTU && !IN6_IS_ADDR_V4MAPPED(&address))
			usage_error("an IPv6 address needs an mtu of at least %d", IPV6_MIN_MTU);
		for (size_t j = 0; j < i; j++) {
			struct in6_addr earlier = parse_address(addresses[j]);

			if (IN6_ARE_ADDR_EQUAL(&earlier, &address))
				usage_error("the address of %s is given twice", addresses[i]);
		}
	}
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static void load_modules(bool bridge)
{
	/* Without -i, the installed configuration would load the bridge too. */
	if (!exists("/sys/module/sim_hca") && !run("modprobe", "-i", "sim_hca"))
		die("cannot load sim_hca; 'rnicpi doctor' says why");
	if (!bridge || (exists("/sys/module/rnicpi_bridge") && exists("/sys/module/rdma_ucm")))
		return;
	if (!run("modprobe", "-a", "rnicpi_bridge", "ib_uverbs", "rdma_ucm"))
		notice("libibverbs and librdmacm will not work; see 'rnicpi doctor'");
}

static bool port_is_active(const struct interface *interface)
{
	struct rnicpi_context *context = rnicpi_open(interface->device);
	struct rnicpi_port_attr port;

	if (!context || rnicpi_query_port(context, interface->port, &port))
		die("%s; 'rnicpi show' lists the devices, and 'rnicpi dev attach' makes more",
		    rnicpi_last_refusal());
	rnicpi_close(context);
	return port.state == RNICPI_PORT_ACTIVE;
}

static bool gets_carrier(void)
{
	struct interface now;

	for (int i = 0; i < CARRIER_LOOKS && interface_find(INTERFACE, &now); i++) {
		if (now.flags & IFF_RUNNING)
			return true;
		sleep_seconds(LOOK_SECONDS);
	}
	return false;
}

static void add_address(const char *address)
{
	/* Or an IPv6 address would be unusable for its first seconds. */
	const char *at_once = strchr(address, ':') ? "nodad" : NULL;

	if (!run("ip", "address", "add", address, "dev", INTERFACE, at_once))
		die("cannot add the address %s", address);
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
	refuse_taken_name(name);

	load_modules(bridge);
	interface.port = interface.port ?: device_default_port(interface.device);
	active = port_is_active(&interface);
	if (!run("ip", "netns", "add", name))
		die("cannot make a namespace named %s", name);
	unfinished = name;
	atexit(remove_unfinished);
	if (enter_host(name))
		die("the namespace %s went away as it was made", name);
	interface_add(&interface);
	interface_set_up("lo");
	interface_set_up(INTERFACE);
	for (size_t i = 0; i < count; i++)
		add_address(addresses[i]);
	unfinished = NULL;

	if (!active)
		notice("%s:%u is not ACTIVE yet, so %s has no carrier; see 'rnicpi doctor'",
		       interface.device, interface.port, INTERFACE);
	else if (!gets_carrier())
		notice("%s has no carrier: it cannot join partition %#x's broadcast group; see %s",
		       INTERFACE, interface.pkey, "'rnicpi fabric set partition'");
}

/* A process may keep the namespace alive, so its interfaces go first. */
static void delete_host(const char *name)
{
	struct interface *all = NULL;
	size_t count = 0;
	int error;

	need_root();
	error = enter_host(name);
	if (error == ENOENT)
		die("there is no host named %s; 'ip netns' lists them", name);
	if (!error)
		all = interface_list(&count);
	for (size_t i = 0; i < count; i++)
		interface_delete(all[i].name);
	free(all);
	if (!run("ip", "netns", "delete", name))
		die("cannot delete the namespace %s", name);
}

static void run_host(int argc, char **argv)
{
	bool adding = argc >= 4 && !strcmp(argv[1], "add");

	if (!adding && (argc != 3 || strcmp(argv[1], "del") != 0))
		usage_error("expected 'add NAME DEV ADDR/LEN' or 'del NAME'");
	check_name(argv[2]);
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
		"interface ib0 on DEV, and waits for its carrier. Run programs there with\n"
		"'ip netns exec NAME'. Both need root, and iproute2.\n"
		"\n" INTERFACE_SETTINGS
		"  --no-bridge              do not load Linux's RDMA stack\n",
	.run = run_host,
};
