// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch.h"
#include "lib/command.h"

/* As a shell has them. */
#define CANNOT_RUN	126
#define NOT_FOUND	127

/* Of a file that is installed beside librnicpi. */
char *installed_path(const char *name)
{
	char *own = NULL, *path;
	Dl_info info;

	if (dladdr(dlsym(RTLD_DEFAULT, "rnicpi_open"), &info))
		own = realpath(info.dli_fname, NULL);
	if (!own || asprintf(&path, "%s/%s", dirname(own), name) < 0)
		die("cannot find where librnicpi is");
	if (access(path, R_OK))
		die("cannot use %s: %m", path);
	free(own);
	return path;
}

/* For a list in which the last setting counts, so that the user's own do. */
static void add_default(const char *variable, const char *setting)
{
	char *list;

	if (asprintf(&list, "%s %s", setting, getenv(variable) ?: "") < 0 ||
	    setenv(variable, list, 1))
		die("out of memory");
	free(list);
}

void preload(const char *library)
{
	char *path = installed_path(library), *list;
	const char *others = getenv("LD_PRELOAD");

	if (strpbrk(path, " :"))
		die("LD_PRELOAD cannot name %s, as that has a space or a colon; install it", path);
	/* Last, so that a library which wraps ours comes before it. */
	if (asprintf(&list, "%s%s%s", others ?: "", others ? " " : "", path) < 0 ||
	    setenv("LD_PRELOAD", list, 1))
		die("out of memory");
	free(list);
	free(path);
	/* The library asks for this too, but a program's own defaults would hide that. */
	add_default("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* An outer command may have preloaded @rival, which would come first. */
void preload_instead(const char *library, const char *rival)
{
	char *list = allocated(strdup(getenv("LD_PRELOAD") ?: ""));
	char *kept = allocated(calloc(1, strlen(list) + 2)), *end = kept, *rest = list;

	for (const char *path; (path = strtok_r(rest, " :", &rest));) {
		const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

		if (strcmp(name, rival) != 0)
			end += sprintf(end, "%s%s", end == kept ? "" : " ", path);
	}
	if (*kept ? setenv("LD_PRELOAD", kept, 1) : unsetenv("LD_PRELOAD"))
		die("out of memory");
	free(list);
	free(kept);
	preload(library);
}

/* Our ioctls' numbers name no size, and valgrind would warn of each. */
void allow_valgrind(void)
{
	add_default("VALGRIND_OPTS", "--sim-hints=lax-ioctls");
}

bool run_program(const char **command)
{
	int error, status;
	pid_t child;

	error = posix_spawnp(&child, *command, NULL, NULL, (char **)command, environ);
	if (error)
		notice("cannot run %s: %s", *command, strerror(error));
	return !error && waitpid(child, &status, 0) == child && !status;
}

void become(char **command)
{
	int error;

	execvp(*command, command);
	error = errno;
	notice("cannot run %s: %s", *command, strerror(error));
	exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}
