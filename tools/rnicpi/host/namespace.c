// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A host's namespaces, which bind mounts keep alive. */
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

static const char *const kinds[] = { "net", "uts", "ipc" };
/* Where the command started; 0 until it has left. */
static int origins[ARRAY_SIZE(kinds)];

static void remember_origin(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (origins[i])
			continue;
		origins[i] = open(path_of("/proc/thread-self/ns/%s", kinds[i]).text,
				  O_RDONLY | O_CLOEXEC);
		if (origins[i] < 0)
			die("this kernel has no %s namespaces: %m", kinds[i]);
	}
}

void host_leave(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (origins[i] > 0 && setns(origins[i], 0))
			die("cannot leave a host: %m");
}

static void make_folder(const char *path)
{
	if (mkdir(path, 0755) && errno != EEXIST)
		die("cannot make %s: %m", path);
}

/* So that programs which already run in a host see what is mounted there later. */
static void make_shared_folder(const char *path)
{
	make_folder(path);
	if (mount("", path, NULL, MS_SHARED, NULL) &&
	    (errno != EINVAL || mount(path, path, NULL, MS_BIND | MS_REC, NULL) ||
	     mount("", path, NULL, MS_SHARED | MS_REC, NULL)))
		die("cannot share the mounts of %s: %m", path);
}

static void make_namespace(int flag, const char *kind, const char *path)
{
	remember_origin();
	if (mknod(path, S_IFREG | 0444, 0) && errno != EEXIST)
		die("cannot make %s: %m", path);
	if (unshare(flag) ||
	    mount(path_of("/proc/thread-self/ns/%s", kind).text, path, NULL, MS_BIND, NULL))
		die("cannot make the namespace %s: %m", path);
}

static void remove_mount(const char *path)
{
	umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW);
	if (remove(path) && errno != ENOENT)
		die("cannot remove %s: %m", path);
}

void host_boot(const char *name)
{
	char *boot_id = read_text("/proc/sys/kernel/random/uuid");
	struct path shm = host_file(name, "shm"), ipc = host_file(name, "ipc");

	if (!boot_id)
		die("cannot draw a boot ID: %m");
	write_text(host_file(name, "boot_id").text, "%s", boot_id);
	free(boot_id);
	remove_mount(ipc.text);
	make_namespace(CLONE_NEWIPC, "ipc", ipc.text);
	remove_mount(shm.text);
	make_folder(shm.text);
	if (mount("shm", shm.text, "tmpfs", MS_NOSUID | MS_NODEV, NULL))
		die("cannot mount %s: %m", shm.text);
}

static void remove_folder(const char *name)
{
	static const char *const files[] = {
		"uts", "ipc", "shm", "boot_id", "names", "stopped", ""
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		remove_mount(host_file(name, files[i]).text);
}

void host_create(const char *name)
{
	make_shared_folder(NAMESPACES);
	make_shared_folder(HOSTS);
	remove_folder(name);
	make_folder(host_file(name, "").text);
	make_namespace(CLONE_NEWNET, "net", netns_file(name).text);
	make_namespace(CLONE_NEWUTS, "uts", host_file(name, "uts").text);
	if (sethostname(name, strnlen(name, HOST_NAME_MAX)))
		die("cannot set the host name %s: %m", name);
	host_boot(name);
}

void host_destroy(const char *name)
{
	remove_mount(netns_file(name).text);
	remove_folder(name);
}

static int join(const char *path, int kind)
{
	int fd, error;

	remember_origin();
	fd = open(path, O_RDONLY | O_CLOEXEC);
	error = fd < 0 || setns(fd, kind) ? errno : 0;
	if (error && error != ENOENT && error != EINVAL)
		die("cannot enter %s: %m", path);
	if (fd >= 0)
		close(fd);
	return error;
}

int host_join_network(const char *name)
{
	return join(netns_file(name).text, CLONE_NEWNET);
}

void host_join(const char *name)
{
	if (host_join_network(name) || join(host_file(name, "uts").text, CLONE_NEWUTS) ||
	    join(host_file(name, "ipc").text, CLONE_NEWIPC))
		die("there is no node named %s; 'rnicpi cluster up' makes some", name);
}
