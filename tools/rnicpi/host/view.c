// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a program in a host sees of the file systems. Linux gives each namespace its own list of
 * RDMA devices only in its exclusive mode, and never its own PCI functions or character devices.
 * So those folders are covered by copies that leave out what is not the host's.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "lib/command.h"

#define OUR_FUNCTIONS	"/devices/rnicpi/"
#define VERBS_CLASS	"/sys/class/infiniband_verbs"
#define MAD_CLASS	"/sys/class/infiniband_mad"
#define DEVICE_FILES	"/dev/infiniband"
/* It marks a copy, which a program that goes on to another host must first take away. */
#define MARK		DEVICE_FILES "/.rnicpi"

/* libibumad looks for a port only under so many numbers, or in later releases 192. */
#define UMAD_NUMBERS	64

static const char *const mad_kinds[] = { "umad", "issm" };

/* @target is a link's, or empty. */
typedef bool keep_fn(const char *name, const char *target);

static uint32_t *own_domains;
static size_t num_own;

static void list_own_functions(void)
{
	struct rnicpi_device_attr device;

	for_each_device(&device) {
		own_domains = allocated(reallocarray(own_domains, num_own + 1, sizeof(uint32_t)));
		own_domains[num_own++] = device.pci_domain;
	}
}

static bool is_own(const char *name, const char *target)
{
	const char *function = strstr(target, OUR_FUNCTIONS "pci");

	(void)name;
	for (size_t i = 0; function && i < num_own; i++)
		if (own_domains[i] == strtoul(function + strlen(OUR_FUNCTIONS "pci"), NULL, 16))
			return true;
	return !*target;
}

static bool is_no_other_hosts(const char *name, const char *target)
{
	return !strstr(target, OUR_FUNCTIONS) || is_own(name, target);
}

static bool is_own_device_file(const char *name, const char *target)
{
	(void)target;
	return !strcmp(name, "rdma_cm") || exists(path_of(VERBS_CLASS "/%s", name).text) ||
	       exists(path_of(MAD_CLASS "/%s", name).text);
}

static void bind_over(const char *from, const char *to)
{
	if (mount(from, to, NULL, MS_BIND | MS_REC, NULL))
		die("cannot mount over %s: %m", to);
}

static void copy_entry(int folder, const char *name, const char *target, const char *copy)
{
	if (*target ? symlink(target, copy) : mknod(copy, S_IFREG | 0444, 0))
		die("cannot make %s: %m", copy);
	if (!*target)
		bind_over(path_of("/proc/self/fd/%d/%s", folder, name).text, copy);
}

static void filter(const char *path, keep_fn *keep)
{
	DIR *folder = opendir(path);
	struct dirent *entry;

	if (!folder)
		return;
	if (mount("rnicpi", path, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755"))
		die("cannot mount over %s: %m", path);
	while ((entry = readdir(folder))) {
		char target[PATH_MAX];
		ssize_t length = 0;

		if (entry->d_type == DT_LNK)
			length = readlinkat(dirfd(folder), entry->d_name, target, PATH_MAX - 1);
		if (length < 0 || entry->d_type == DT_DIR)
			continue;
		target[length] = '\0';
		if (keep(entry->d_name, target))
			copy_entry(dirfd(folder), entry->d_name, target,
				   path_of("%s/%s", path, entry->d_name).text);
	}
	closedir(folder);
}

/* Sysfs shows the network namespace of whoever mounted it. */
static void mount_sysfs(void)
{
	static const char *const carried[] = {
		"/sys/fs/cgroup", "/sys/kernel/debug", "/sys/kernel/tracing", "/sys/kernel/config"
	};
	int old[ARRAY_SIZE(carried)];

	for (size_t i = 0; i < ARRAY_SIZE(carried); i++)
		old[i] = open(carried[i], O_PATH | O_CLOEXEC);
	/* Linux will not mount it straight on top of itself. */
	if (mount("rnicpi", "/sys", "tmpfs", MS_RDONLY, NULL) ||
	    mount("sysfs", "/sys", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		die("cannot mount sysfs: %m");
	for (size_t i = 0; i < ARRAY_SIZE(carried); i++) {
		if (old[i] < 0)
			continue;
		bind_over(path_of("/proc/self/fd/%d", old[i]).text, carried[i]);
		close(old[i]);
	}
}

bool devices_are_shared(void)
{
	char *mode = read_text("/sys/module/ib_core/parameters/netns_mode");
	bool shared = mode && *mode == 'Y';

	free(mode);
	return shared;
}

/* In the exclusive mode the folder is everyone's, and the lower number is another host's. */
static void renumber(const char *kind, unsigned long from, unsigned long to)
{
	struct path file = path_of(DEVICE_FILES "/%s%lu", kind, to);

	if (exists(MARK))
		write_text(file.text, "%s", "");
	if (exists(file.text) && !rename(path_of(MAD_CLASS "/%s%lu", kind, from).text,
					 path_of(MAD_CLASS "/%s%lu", kind, to).text))
		bind_over(path_of(DEVICE_FILES "/%s%lu", kind, from).text, file.text);
}

static void lower_mad_numbers(void)
{
	struct dirent **entries;
	int count = scandir(MAD_CLASS, &entries, NULL, versionsort);
	unsigned long low = 0;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		unsigned long number = strncmp(name, "umad", 4) ? 0 : strtoul(name + 4, NULL, 10);

		while (exists(path_of(MAD_CLASS "/umad%lu", low).text))
			low++;
		for (size_t k = 0; number >= UMAD_NUMBERS && k < ARRAY_SIZE(mad_kinds); k++)
			renumber(mad_kinds[k], number, low);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

/* For a program that comes from another host. A renumbered link has its target's old name. */
static void undo_mad_numbers(void)
{
	for (unsigned int number = 0; number < UMAD_NUMBERS; number++) {
		struct path link = path_of(MAD_CLASS "/umad%u", number), target = {};

		if (readlink(link.text, target.text, PATH_MAX - 1) < 0 ||
		    !strcmp(basename(link.text), basename(target.text)))
			continue;
		for (size_t k = 0; k < ARRAY_SIZE(mad_kinds); k++)
			umount2(path_of(DEVICE_FILES "/%s%u", mad_kinds[k], number).text,
				MNT_DETACH);
	}
}

static void hide_other_adapters(void)
{
	bool shared = devices_are_shared();

	list_own_functions();
	filter("/sys/bus/pci/devices", is_no_other_hosts);
	filter(VERBS_CLASS, shared ? is_own : is_no_other_hosts);
	filter(MAD_CLASS, shared ? is_own : is_no_other_hosts);
	if (!shared || !exists(DEVICE_FILES))
		return;
	/* libibverbs asks the kernel for the devices, and passes over those that have no file. */
	filter("/sys/class/infiniband", is_own);
	if (exists(MARK) && umount2(DEVICE_FILES, MNT_DETACH))
		die("cannot uncover " DEVICE_FILES ": %m");
	filter(DEVICE_FILES, is_own_device_file);
	write_text(MARK, "%s", "");
}

void host_enter(const char *name)
{
	host_join(name);
	/* After the join, so that a stop either ends this process or is seen by it. */
	if (exists(host_file(name, "stopped").text))
		die("%s is off; run 'rnicpi cluster start %s'", name, name);
	if (unshare(CLONE_NEWNS) || mount("", "/", NULL, MS_SLAVE | MS_REC, NULL))
		die("cannot make a mount namespace: %m");
	bind_over(host_file(name, "shm").text, "/dev/shm");
	bind_over(host_file(name, "boot_id").text, "/proc/sys/kernel/random/boot_id");
	bind_over(NAMES, "/etc/hosts");
	undo_mad_numbers();
	mount_sysfs();
	hide_other_adapters();
	lower_mad_numbers();
}
