// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turning a node off and on, and ending its processes. */
#include <fcntl.h>
#include <rnicpi/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cluster.h"
#include "fabric/fabric.h"
#include "host/interface.h"
#include "lib/timing.h"

#define KILL_ROUNDS	6000
#define ROUND_SECONDS	0.01

/* The inodes of namespaces. A process that has left one of a node's may still be in another. */
struct namespaces {
	ino_t *inodes;
	size_t count;
};

static void note_namespace(struct namespaces *set, const char *path, dev_t nsfs)
{
	struct stat status;

	if (stat(path, &status) || status.st_dev != nsfs)
		return;
	set->inodes = allocated(reallocarray(set->inodes, set->count + 1, sizeof(ino_t)));
	set->inodes[set->count++] = status.st_ino;
}

/* Of one host, or of all that are off, or of all. */
static struct namespaces namespaces_of(const char *name, bool only_stopped)
{
	struct namespaces set = {};
	struct dirent **hosts;
	/* Also those whose network namespace has lost its name. */
	int count = scandir(HOSTS, &hosts, NULL, NULL);
	struct stat own;

	if (stat("/proc/self/ns/net", &own))
		die("cannot find this network namespace: %m");
	for (int i = 0; i < count; i++) {
		const char *host = hosts[i]->d_name;

		if (name ? !strcmp(host, name) :
			   !only_stopped || exists(host_file(host, "stopped").text)) {
			note_namespace(&set, netns_file(host).text, own.st_dev);
			note_namespace(&set, host_file(host, "uts").text, own.st_dev);
			note_namespace(&set, host_file(host, "ipc").text, own.st_dev);
		}
		free(hosts[i]);
	}
	if (count >= 0)
		free(hosts);
	return set;
}

static bool thread_is_inside(int threads, const char *thread, const struct namespaces *set)
{
	static const char *const kinds[] = { "net", "uts", "ipc" };
	struct stat status;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		if (fstatat(threads, path_of("%s/ns/%s", thread, kinds[kind]).text, &status, 0))
			return false;
		for (size_t i = 0; i < set->count; i++)
			if (set->inodes[i] == status.st_ino)
				return true;
	}
	return false;
}

/* Its first thread may have ended. */
static bool is_inside(int process, const struct namespaces *set)
{
	DIR *threads = fdopendir(openat(process, "task", O_RDONLY | O_CLOEXEC));
	const struct dirent *thread;
	bool inside = false;

	while (threads && !inside && (thread = readdir(threads)))
		inside = thread->d_name[0] != '.' &&
			 thread_is_inside(dirfd(threads), thread->d_name, set);
	if (threads)
		closedir(threads);
	return inside;
}

/* A node's mounts are its own, so from there the nodes' could not be changed. */
void need_to_be_outside(void)
{
	struct namespaces all = namespaces_of(NULL, false);
	int self = open("/proc/self", O_RDONLY | O_CLOEXEC);

	if (is_inside(self, &all))
		die("run this outside the nodes");
	close(self);
	free(all.inodes);
}

/* By descriptor, so that a number which has been used again is not hit. */
static bool kill_any(const struct namespaces *set)
{
	DIR *processes = allocated(opendir("/proc"));
	struct dirent *entry;
	bool found = false;

	while ((entry = readdir(processes))) {
		int process = -1;

		if (strtol(entry->d_name, NULL, 10) > 0)
			process = openat(dirfd(processes), entry->d_name, O_RDONLY | O_CLOEXEC);
		if (process < 0)
			continue;
		if (is_inside(process, set))
			found |= !syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
		close(process);
	}
	closedir(processes);
	return found;
}

void end_processes(const char *name)
{
	struct namespaces set = namespaces_of(name, true);

	for (int round = 0; kill_any(&set); round++) {
		if (round == KILL_ROUNDS)
			die("a process of %s does not end", name ?: "a node");
		sleep_seconds(ROUND_SECONDS);
	}
	free(set.inodes);
}

static void prepare(const char *name)
{
	check_host_name(name);
	need_root();
	need_to_be_outside();
	lock_state();
	hold_signals();
	host_join(name);
}

static bool link_is_up(const char *device, uint32_t number)
{
	struct rnicpi_context *context = rnicpi_open(device);
	struct rnicpi_port_attr port = {};

	if (context) {
		rnicpi_query_port(context, number, &port);
		rnicpi_close(context);
	}
	return port.phys_state == RNICPI_PHYS_LINK_UP;
}

static uint32_t fabric_ports(const struct rnicpi_device_attr *device)
{
	if (device->home != RNICPI_HOME_HERE || !is_fabric_adapter(device))
		return 0;
	return device->num_ports;
}

/* The cables come first, so that no peer hears a goodbye. */
void cluster_stop(const char *name)
{
	struct path path = host_file(name, "stopped");
	struct rnicpi_device_attr device;
	FILE *pulled;

	prepare(name);
	pulled = fopen(path.text, "ae");
	if (!pulled)
		die("cannot write %s: %m", path.text);
	for_each_device(&device) {
		for (uint32_t port = fabric_ports(&device); port; port--) {
			if (!link_is_up(device.name, port))
				continue;
			if (fprintf(pulled, " %s:%u\n", device.name, port) < 0 || fflush(pulled))
				die("cannot write %s: %m", path.text);
			link_plug((struct port_name){ device.name, port }, false);
		}
	}
	fclose(pulled);
	host_leave();
	end_processes(name);
	host_boot(name);
	publish_hosts();
}

static void await_carriers(void)
{
	size_t count;
	struct interface *all = interface_list(&count);

	for (size_t i = 0; i < count; i++)
		if (all[i].flags & IFF_UP && port_is_active(all[i].device, all[i].port) &&
		    !interface_gets_carrier(all[i].name))
			notice("%s has no carrier", all[i].name);
	free(all);
}

void cluster_start(const char *name)
{
	struct rnicpi_device_attr device;
	char *pulled;

	prepare(name);
	pulled = read_text(host_file(name, "stopped").text);
	if (!pulled)
		return;
	for_each_device(&device)
		for (uint32_t port = fabric_ports(&device); port; port--)
			if (strstr(pulled, path_of(" %s:%u\n", device.name, port).text))
				link_plug((struct port_name){ device.name, port }, true);
	free(pulled);
	unlink(host_file(name, "stopped").text);
	publish_hosts();
	await_carriers();
}
