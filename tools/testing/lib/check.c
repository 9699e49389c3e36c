// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rnicpi/verbs.h>

#include "check.h"

#define SPIN_ROUNDS 200

__thread const char *test_line;
static __thread char current_case[160];
static void (*undo_on_failure)(void);

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_case, sizeof(current_case), format, args);
	va_end(args);
}

void on_failure(void (*undo)(void))
{
	undo_on_failure = undo;
}

void fail_at(const char *where, const char *format, ...)
{
	typeof(undo_on_failure) undo =
		__atomic_exchange_n(&undo_on_failure, NULL, __ATOMIC_SEQ_CST);
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "# %s: %s\n", where, message);
	if (test_line)
		fprintf(stderr, "#   in or after %s\n", test_line);
	if (current_case[0])
		fprintf(stderr, "#   case: %s\n", current_case);
	if (undo)
		undo();
	abort();
}

void check_equal(const char *where, const char *text, uint64_t expected, uint64_t seen)
{
	if (seen != expected)
		fail_at(where, "%s is %lld (%#llx), not %lld (%#llx)", text, (long long)seen,
			(long long)seen, (long long)expected, (long long)expected);
}

static const char *errno_name(int error)
{
	return error ? strerrorname_np(error) ?: "no errno" : "success";
}

void check_errno(const char *where, const char *text, int expected, int seen)
{
	if (seen != expected)
		fail_at(where, "%s gave %s, not %s (the library's last refusal: %s)", text,
			errno_name(seen), errno_name(expected), rnicpi_last_refusal());
}

void *check_made(const char *where, const char *text, void *object)
{
	if (!object)
		fail_at(where, "%s gave %s: %s", text, errno_name(errno), rnicpi_last_refusal());
	return object;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static void sleep_ns(uint64_t ns)
{
	struct timespec left = { ns / (1000 * NS_PER_MS), ns % (1000 * NS_PER_MS) };

	while (nanosleep(&left, &left))
		;
}

void sleep_ms(unsigned int ms)
{
	sleep_ns(ms * NS_PER_MS);
}

bool be_patient(struct patience *patience)
{
	if (++patience->rounds < SPIN_ROUNDS)
		return true;
	if (!patience->deadline)
		patience->deadline = now_ns() + PATIENCE_NS;
	sleep_ns(NS_PER_MS / 10);
	return now_ns() < patience->deadline;
}
