// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

struct path path_of(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size;

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		text = allocated(strdup(""));
	}
	fclose(file);
	return text;
}

unsigned long read_number(const char *path)
{
	char *text = read_text(path);
	unsigned long number = text ? strtoul(text, NULL, 10) : 0;

	free(text);
	return number;
}

/* It is cut to length afterwards, so that a reader never finds it empty. */
bool try_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644), error;
	ssize_t length = strlen(text);
	struct stat status;
	bool written;

	if (fd < 0)
		return false;
	written = write(fd, text, length) == length && !fstat(fd, &status) &&
		  (status.st_size <= length || !ftruncate(fd, length));
	error = errno;
	close(fd);
	errno = error;
	return written;
}

void write_text(const char *path, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		die("out of memory");
	va_end(args);
	if (!try_write(path, text))
		die("cannot write %s: %m", path);
	free(text);
}
