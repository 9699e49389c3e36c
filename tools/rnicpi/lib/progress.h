/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line on standard error that counts the seconds of one long call, or the steps of many. */
#ifndef PROGRESS_H
#define PROGRESS_H

void progress_start(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Harmless if there is no line. */
void progress_end(void);
void progress_count(const char *what, unsigned int done, unsigned int total);

#endif /* PROGRESS_H */
