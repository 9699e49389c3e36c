// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making a cluster's nodes, and ending them. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster.h"
#include "host/interface.h"
#include "lib/command.h"
#include "lib/default_port.h"
#include "lib/progress.h"
#include "run/launch.h"
#include "topology/topology.h"

#define NODES_FILE	CLUSTER "/nodes"
#define RAILS_FILE	CLUSTER "/rails"
/* Rail r is 10.r.0.0/16. */
#define NETWORK		0x0a000000
#define PREFIX_LENGTH	16
/* So many are down before anyone could read about it. */
#define QUICK_NODES	16

struct name {
	char text[IF_NAMESIZE];
};

static bool unfinished;
static sigset_t held;

static struct name numbered(const char *stem, uint32_t number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s%u", stem, number);
	return name;
}

static struct cluster read_cluster(void)
{
	return (struct cluster){ read_number(NODES_FILE), read_number(RAILS_FILE) };
}

static struct in_addr address_of(uint32_t node, uint32_t rail)
{
	return (struct in_addr){ htonl(NETWORK + (rail << PREFIX_LENGTH) + node + 1) };
}

/* In the node's network. */
static void add_interface(const char *device, uint32_t node, uint32_t rail)
{
	struct interface interface = { .port = device_default_port(device), .pkey = DEFAULT_PKEY };
	const struct address address = {
		.bits.s6_addr32 = { 0, 0, htonl(0xffff), address_of(node, rail).s_addr },
		.prefix_length = PREFIX_LENGTH,
	};

	snprintf(interface.name, sizeof(interface.name), "%s", numbered("ib", rail).text);
	snprintf(interface.device, sizeof(interface.device), "%s", device);
	interface_add(&interface);
	/* Rails may share a plane. IPv6 would have each new node call out to all the others. */
	interface_enable(interface.name, "ipv4", "arp_ignore");
	interface_enable(interface.name, "ipv6", "disable_ipv6");
	interface_set_up(interface.name);
	interface_add_address(interface.name, &address);
}

static void make_node(struct cluster cluster, uint32_t node)
{
	struct name name = numbered("node", node);
	struct path path = host_file(name.text, "names");
	FILE *names;

	host_create(name.text);
	interface_set_up("lo");
	names = fopen(path.text, "we");
	for (uint32_t rail = 0; names && rail < cluster.rails; rail++)
		fprintf(names, "%s %s %s-ib%u\n", inet_ntoa(address_of(node, rail)),
			rail ? "" : name.text, name.text, rail);
	if (!names || fclose(names))
		die("cannot write %s: %m", path.text);
}

static void check_signals(void)
{
	if (sigtimedwait(&held, NULL, &(struct timespec){}) > 0)
		die("interrupted; taking the nodes down again");
}

static void make_nodes(struct cluster cluster, struct node **adapters)
{
	uint32_t total = cluster.nodes * cluster.rails;

	for (uint32_t i = 0; i < total; i++) {
		uint32_t node = i % cluster.nodes, rail = i / cluster.nodes;
		struct name name = numbered("node", node), device = numbered("sim", i);
		char guid[32];

		check_signals();
		if (rail)
			host_join_network(name.text);
		else
			make_node(cluster, node);
		snprintf(guid, sizeof(guid), "0x%lx", (unsigned long)adapters[i]->guid);
		adapter_attach(guid, device.text, name.text);
		add_interface(device.text, node, rail);
		progress_count("adapters up", i + 1, total);
	}
	for (uint32_t i = 0; i < total; i++) {
		struct name name = numbered("node", i % cluster.nodes);

		check_signals();
		host_join_network(name.text);
		if (!interface_gets_carrier(numbered("ib", i / cluster.nodes).text))
			die("sim%u of %s cannot join the broadcast group", i, name.text);
	}
	host_leave();
}

/* The adapters go before their namespaces, or each would pass through the first. */
static void take_down(void)
{
	struct cluster cluster = read_cluster();

	host_leave();
	agent_stop();
	for (uint32_t node = 0; node < cluster.nodes; node++) {
		struct name name = numbered("node", node);

		if (exists(host_file(name.text, "").text))
			write_text(host_file(name.text, "stopped").text, "%s", "");
	}
	end_processes(NULL);
	machine_restore_fabric();
	for (uint32_t node = 0; node < cluster.nodes; node++)
		if (exists(host_file(numbered("node", node).text, "").text))
			host_destroy(numbered("node", node).text);
	publish_hosts();
	machine_restore();
	unlink(NODES_FILE);
	unlink(RAILS_FILE);
	if (rmdir(CLUSTER))
		die("cannot remove " CLUSTER ": %m");
}

/* The command may have died with its socket half read, and it cannot exit twice. */
static void undo_unfinished(void)
{
	if (!unfinished)
		return;
	host_leave();
	unlock_state();
	if (!run("/proc/self/exe", "cluster", "down"))
		notice("the nodes could not be taken down; run 'rnicpi cluster down'");
}

static void refuse_conflicts(struct cluster cluster)
{
	struct dirent **hosts;

	if (exists(CLUSTER))
		die("a cluster is up already; run 'rnicpi cluster down' first");
	if (list_hosts(&hosts))
		die("the host %s would lose its adapter; run 'rnicpi host del %s' first",
		    hosts[0]->d_name, hosts[0]->d_name);
	free(hosts);
	for (uint32_t node = 0; node < cluster.nodes; node++)
		if (exists(netns_file(numbered("node", node).text).text))
			die("the namespace node%u exists; run 'ip netns delete node%u' first", node,
			    node);
}

static void load_without_devices(const struct topology *topology)
{
	struct rnicpi_device_attr device;

	topology_load(topology);
	for_each_device(&device)
		if (is_fabric_adapter(&device))
			adapter_detach(device.name);
}

void cluster_up(struct cluster cluster, const char *file)
{
	struct topology topology = {};
	struct node **adapters;

	if (file)
		topology_open(&topology, file);
	else
		topology_generate_rails(&topology, cluster.nodes, cluster.rails);
	adapters = choose_adapters(&topology, cluster);
	need_root();
	lock_state();
	refuse_conflicts(cluster);
	machine_check_memory(cluster.nodes * cluster.rails);
	load_modules(true);

	held = hold_signals();
	if (mkdir(CLUSTER, 0755))
		die("cannot make " CLUSTER ": %m");
	unfinished = true;
	atexit(undo_unfinished);
	write_text(NODES_FILE, "%u\n", cluster.nodes);
	write_text(RAILS_FILE, "%u\n", cluster.rails);
	machine_prepare(cluster);
	load_without_devices(&topology);
	make_nodes(cluster, adapters);
	publish_hosts();
	agent_start();
	unfinished = false;

	if (cluster.nodes > 1)
		printf("node0 to node%u are up\n", cluster.nodes - 1);
	else
		puts("node0 is up");
	free(adapters);
	topology_free(&topology);
}

void cluster_down(void)
{
	need_root();
	need_to_be_outside();
	lock_state();
	if (!exists(CLUSTER)) {
		notice("no cluster is up");
		return;
	}
	hold_signals();
	if (read_cluster().nodes > QUICK_NODES)
		progress_start("taking the nodes down");
	take_down();
	progress_end();
}

bool is_cluster_node(const char *name)
{
	for (uint32_t node = read_cluster().nodes; node--;)
		if (!strcmp(numbered("node", node).text, name))
			return true;
	return false;
}

/* As a node's network manager would, when a device has come back from a reset. */
void cluster_restore_interface(const char *device)
{
	struct cluster cluster = read_cluster();

	for (uint32_t i = 0; i < cluster.nodes * cluster.rails; i++) {
		uint32_t node = i % cluster.nodes, rail = i / cluster.nodes;
		struct rnicpi_device_attr attr;

		if (strcmp(numbered("sim", i).text, device) != 0 ||
		    host_join_network(numbered("node", node).text) ||
		    !find_adapter(device, &attr) || attr.home != RNICPI_HOME_HERE)
			continue;
		add_interface(device, node, rail);
		if (port_is_active(device, 0))
			interface_gets_carrier(numbered("ib", rail).text);
	}
}
