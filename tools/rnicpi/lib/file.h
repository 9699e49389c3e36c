/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small files, such as those of /run, /proc and /sys. */
#ifndef FILE_H
#define FILE_H

#include <limits.h>
#include <stdbool.h>

struct path {
	char text[PATH_MAX];
};

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool exists(const char *path);
/* Returns the text, to free; or NULL with errno set. */
char *read_text(const char *path);
/* Returns 0 if there is no such file. */
unsigned long read_number(const char *path);
/* It makes the file if need be, and keeps its inode. Returns false with errno set. */
bool try_write(const char *path, const char *text);
void write_text(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif /* FILE_H */
