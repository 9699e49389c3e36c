/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line on standard error that counts the seconds of one long call. */
#ifndef PROGRESS_H
#define PROGRESS_H

void progress_start(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Harmless if there is no line. */
void progress_end(void);

#endif /* PROGRESS_H */
