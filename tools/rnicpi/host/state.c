// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list of hosts, its lock, and the files that name them all. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "lib/command.h"

#define LOCK STATE "/lock"

static int lock = -1;

void need_root(void)
{
	if (!has_capability(CAP_SYS_ADMIN) || !has_capability(CAP_NET_ADMIN))
		die("this needs CAP_SYS_ADMIN and CAP_NET_ADMIN; run it as root");
}

void check_host_name(const char *name)
{
	if (!*name || *name == '-' || *name == '.' || strchr(name, '/') ||
	    strlen(name) >= NAME_MAX)
		usage_error("'%s' cannot name a host", name);
}

/* "ip netns delete" leaves a host's folder behind. */
bool is_host(const char *name)
{
	return exists(host_file(name, "uts").text) && exists(netns_file(name).text);
}

/* The last holder may have removed the file that this one waited for. */
static bool holds_the_lock(void)
{
	struct stat held, named;

	if (mkdir(STATE, 0755) && errno != EEXIST)
		die("cannot make " STATE ": %m");
	lock = open(LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0 && errno == ENOENT)
		return false;
	if (lock < 0 || flock(lock, LOCK_EX) || fstat(lock, &held))
		die("cannot lock " LOCK ": %m");
	if (!stat(LOCK, &named) && named.st_ino == held.st_ino)
		return true;
	close(lock);
	return false;
}

void lock_state(void)
{
	/* Any user's programs read these files. */
	umask(022);
	while (!holds_the_lock())
		;
	atexit(unlock_state);
}

void unlock_state(void)
{
	if (lock < 0)
		return;
	unlink(LOCK);
	rmdir(STATE);
	close(lock);
	lock = -1;
}

static int names_a_host(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && is_host(entry->d_name);
}

int list_hosts(struct dirent ***hosts)
{
	int count = scandir(HOSTS, hosts, names_a_host, versionsort);

	if (count < 0)
		*hosts = NULL;
	return count < 0 ? 0 : count;
}

static void append_file(FILE *stream, const char *path)
{
	char *text = read_text(path);

	fputs(text ?: "", stream);
	free(text);
}

static void withdraw(void)
{
	struct dirent **stale;
	int count = scandir(HOSTS, &stale, NULL, NULL);

	for (int i = 0; i < count; i++) {
		if (stale[i]->d_name[0] != '.')
			host_destroy(stale[i]->d_name);
		free(stale[i]);
	}
	if (count >= 0)
		free(stale);
	unlink(NAMES);
	unlink(HOSTFILE);
	unlink(RSH);
	umount2(HOSTS, MNT_DETACH);
	rmdir(HOSTS);
}

static void link_rsh(void)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self || (symlink(self, RSH) && errno != EEXIST))
		die("cannot make " RSH ": %m");
	free(self);
}

/* After any change to the hosts. Like a scheduler, it offers mpirun none that is off. */
void publish_hosts(void)
{
	char *names = NULL, *running = NULL;
	size_t names_size, running_size;
	FILE *all = allocated(open_memstream(&names, &names_size));
	FILE *up = allocated(open_memstream(&running, &running_size));
	struct dirent **hosts;
	int count = list_hosts(&hosts);

	for (int i = 0; i < count; i++) {
		const char *name = hosts[i]->d_name;
		struct path lines = host_file(name, "names");

		append_file(all, lines.text);
		if (exists(lines.text) && !exists(host_file(name, "stopped").text))
			fprintf(up, "%s\n", name);
		free(hosts[i]);
	}
	append_file(all, "/etc/hosts");
	if (fclose(all) || fclose(up))
		die("out of memory");
	if (count) {
		write_text(NAMES, "%s", names);
		write_text(HOSTFILE, "%s", running);
		link_rsh();
	} else {
		withdraw();
	}
	free(hosts);
	free(names);
	free(running);
}
