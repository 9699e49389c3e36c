// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "launch.h"

/* As a shell has them. */
#define CANNOT_RUN	126
#define NOT_FOUND	127

/* Of a file that is installed beside librnicpi. */
static char *installed_path(const char *name)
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

void preload(const char *library)
{
	char *path = installed_path(library), *list;
	const char *others = getenv("LD_PRELOAD");

	if (strpbrk(path, " :"))
		die("LD_PRELOAD cannot name %s, as that has a space or a colon; install it", path);
	/* Last, since a sanitizer's library must be first. */
	if (asprintf(&list, "%s%s%s", others ?: "", others ? " " : "", path) < 0 ||
	    setenv("LD_PRELOAD", list, 1))
		die("out of memory");
	free(list);
	free(path);
}

void become(char **command)
{
	int error;

	execvp(*command, command);
	error = errno;
	notice("cannot run %s: %s", *command, strerror(error));
	exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}
