// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a cluster changes outside its nodes. Each change is noted in the cluster's folder before
 * it is made, so that "down" can undo it however "up" ended.
 */
#include <inttypes.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "cluster.h"
#include "host/interface.h"
#include "lib/command.h"
#include "lib/netlink.h"
#include "lib/timing.h"
#include "topology/topology.h"

#define FABRIC			CLUSTER "/fabric.topo"
#define DEVICES			CLUSTER "/devices"
#define DEVICE_LINE		"%s 0x%" PRIx64 "\n"
#define WAS_SHARED		CLUSTER "/was-shared"
#define MADE_NAMESPACES		CLUSTER "/made-netns"
#define NEIGHBOURS		"/proc/sys/net/ipv4/neigh/default/"
/* With its interface's buffers and its share of a node, and some to spare. */
#define KIB_PER_ADAPTER		8192UL
#define MODE_TRIES		300
#define TRY_SECONDS		0.1

/* All namespaces share one table of neighbours, which by default has room for 32 nodes. */
static const char *const neighbour_limits[] = { "gc_thresh2", "gc_thresh3" };

void machine_check_memory(uint32_t adapters)
{
	char *text = read_text("/proc/meminfo");
	const char *line = text ? strstr(text, "MemAvailable:") : NULL;
	unsigned long available = line ? strtoul(strchr(line, ' '), NULL, 10) : ULONG_MAX;

	free(text);
	if (available < adapters * KIB_PER_ADAPTER)
		die("%u adapters need %lu MiB of memory, and %lu MiB are available", adapters,
		    adapters * KIB_PER_ADAPTER >> 10, available >> 10);
}

/* Linux refuses while there is any network namespace but the first. */
static bool set_shared_mode(bool shared)
{
	struct nlmsghdr buffer[64];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct mnl_socket *socket = open_netlink(NETLINK_RDMA);
	ssize_t size;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_SYS_SET);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	mnl_attr_put_u8(request, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, shared);
	size = mnl_socket_sendto(socket, request, request->nlmsg_len);
	if (size > 0)
		size = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
	mnl_socket_close(socket);
	return size > 0 && mnl_cb_run(buffer, size, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

static void close_file(FILE *file, const char *path)
{
	if (!file || fclose(file))
		die("cannot write %s: %m", path);
}

/* The list of devices comes last, and so says that both files are whole. */
static void save_fabric(void)
{
	FILE *file = fopen(FABRIC, "we");
	struct topology topology = {};
	const struct node *node;

	topology_fetch(&topology);
	if (file)
		topology_write(&topology, file);
	close_file(file, FABRIC);
	file = fopen(DEVICES, "we");
	for_each_node(node, &topology)
		if (file && *node->device)
			fprintf(file, DEVICE_LINE, node->device, node->guid);
	close_file(file, DEVICES);
	topology_free(&topology);
}

void machine_prepare(struct cluster cluster)
{
	save_fabric();
	if (!exists(NAMESPACES))
		write_text(MADE_NAMESPACES, "%s", "");
	for (size_t i = 0; i < ARRAY_SIZE(neighbour_limits); i++) {
		struct path limit = path_of(NEIGHBOURS "%s", neighbour_limits[i]);
		unsigned long old = read_number(limit.text);

		if (!old)
			continue;
		write_text(path_of(CLUSTER "/%s", neighbour_limits[i]).text, "%lu", old);
		write_text(limit.text, "%lu",
			   old + (unsigned long)cluster.nodes * cluster.nodes * cluster.rails);
	}
	if (!devices_are_shared())
		return;
	write_text(WAS_SHARED, "%s", "");
	if (!set_shared_mode(false))
		unlink(WAS_SHARED);
}

/* A load attaches the first two adapters, which may not be those that were these devices. */
static void attach_as_before(char *lines)
{
	struct rnicpi_device_attr device;

	for_each_device(&device) {
		struct path line = path_of(DEVICE_LINE, device.name, device.node_guid);

		if (is_fabric_adapter(&device) && !strstr(lines, line.text))
			adapter_detach(device.name);
	}
	while (lines && strchr(lines, ' ')) {
		const char *name = strsep(&lines, " "), *guid = strsep(&lines, "\n");

		if (!find_adapter(name, &device))
			adapter_attach(guid, name, NULL);
	}
}

void machine_restore_fabric(void)
{
	struct topology topology = {};
	char *devices = read_text(DEVICES);

	if (devices && exists("/sys/module/sim_hca")) {
		topology_open(&topology, FABRIC);
		topology_load(&topology);
		topology_free(&topology);
		attach_as_before(devices);
	}
	free(devices);
	unlink(DEVICES);
	unlink(FABRIC);
}

/* The nodes' namespaces end in the background. */
static void restore_mode(void)
{
	for (int i = 0; exists("/sys/module/ib_core") && !set_shared_mode(true); i++) {
		if (i == MODE_TRIES) {
			notice("other network namespaces keep RDMA devices exclusive; %s",
			       "when they have gone, run 'rdma system set netns shared'");
			return;
		}
		sleep_seconds(TRY_SECONDS);
	}
}

static bool folder_is_empty(const char *path)
{
	DIR *folder = opendir(path);
	int entries = 0;

	while (folder && readdir(folder))
		entries++;
	if (folder)
		closedir(folder);
	return entries == 2;
}

void machine_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(neighbour_limits); i++) {
		struct path saved = path_of(CLUSTER "/%s", neighbour_limits[i]);
		unsigned long old = read_number(saved.text);

		if (old)
			write_text(path_of(NEIGHBOURS "%s", neighbour_limits[i]).text, "%lu", old);
		unlink(saved.text);
	}
	if (!unlink(MADE_NAMESPACES) && folder_is_empty(NAMESPACES)) {
		umount2(NAMESPACES, MNT_DETACH);
		rmdir(NAMESPACES);
	}
	if (exists(WAS_SHARED))
		restore_mode();
	unlink(WAS_SHARED);
	restore_default_interfaces();
}
