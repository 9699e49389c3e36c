// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The call blocks its thread, so another keeps the line up to date. */
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "progress.h"

#define LOG_SECONDS	5
#define LOG_LINES	10

static char text[80];
static pthread_t thread;
static sem_t ended;
static bool running;

/* On a terminal the cursor goes back, so that whatever comes next starts a line. */
static void *count_seconds(void *unused)
{
	bool terminal = isatty(STDERR_FILENO);
	unsigned int step = terminal ? 1 : LOG_SECONDS;
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	for (unsigned int seconds = step;; seconds += step) {
		next.tv_sec += step;
		if (!sem_clockwait(&ended, CLOCK_MONOTONIC, &next))
			return unused;
		dprintf(STDERR_FILENO, "%s: %u s%c", text, seconds, terminal ? '\r' : '\n');
	}
}

void progress_start(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "%s%c", text, isatty(STDERR_FILENO) ? '\r' : '\n');
	sem_init(&ended, 0, 0);
	running = !pthread_create(&thread, NULL, count_seconds, NULL);
}

void progress_end(void)
{
	if (!running)
		return;
	sem_post(&ended);
	pthread_join(thread, NULL);
	running = false;
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}

/* A log gets a line for each tenth. */
void progress_count(const char *what, unsigned int done, unsigned int total)
{
	if (isatty(STDERR_FILENO) && done < total)
		fprintf(stderr, "%s: %u of %u\r", what, done, total);
	else if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	else if (done * LOG_LINES / total != (done - 1) * LOG_LINES / total)
		fprintf(stderr, "%s: %u of %u\n", what, done, total);
}
