/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Checks that work in helpers, threads and child processes, where the harness's
 * ASSERT cannot. A failure prints a TAP comment and aborts the process.
 */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_MS 1000000ULL

/* How long any wait may take. It is long because the guest may be starved. */
#define PATIENCE_NS (30000 * NS_PER_MS)

#define STRINGIFY_TOKENS(x) #x
#define STRINGIFY(x) STRINGIFY_TOKENS(x)
#define HERE __FILE__ ":" STRINGIFY(__LINE__)

/* The line of the test that last called a helper; test.h keeps it current. */
extern __thread const char *test_line;

void fail_at(const char *where, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));
void check_equal(const char *where, const char *text, uint64_t expected, uint64_t seen);
void check_errno(const char *where, const char *text, int expected, int seen);
void *check_made(const char *where, const char *text, void *object);

#define fail(...) fail_at(HERE, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : fail("not true: %s", #condition))
#define CHECK_EQ(expected, seen) check_equal(HERE, #seen, expected, seen)

/* For calls that return 0 or a positive errno. */
#define CHECK_ERR(expected, call) check_errno(HERE, #call, expected, call)
#define CHECK_OK(call) check_errno(HERE, #call, 0, call)

/* For calls that return an object, or NULL with errno set. MADE() gives the object. */
#define MADE(call) ((typeof(call))check_made(HERE, #call, call))
#define CHECK_REFUSED(expected, call) check_errno(HERE, #call, expected, (call) ? 0 : errno)

/* Names the case that a loop has reached, for a failure's message. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Has @undo run before a failure aborts, since no teardown runs after that. */
void on_failure(void (*undo)(void));

uint64_t now_ns(void);
void sleep_ms(unsigned int ms);

struct patience {
	uint64_t deadline;
	unsigned int rounds;
};

/* One round of a wait: spins at first, then sleeps. False once time is up. */
bool be_patient(struct patience *patience);

#define WAIT_FOR(condition)                                         \
	do {                                                        \
		struct patience patience_ = { 0 };                  \
		while (!(condition))                                \
			if (!be_patient(&patience_))                \
				fail("never true: %s", #condition); \
	} while (0)

#endif /* TEST_CHECK_H */
