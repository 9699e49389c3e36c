/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Cases and checks for kernels without KUnit. A case runs in a thread of its own,
 * which a failed check ends. So check nothing in a handler or under a lock, and
 * keep what handlers and undo actions use off the stack.
 */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <linux/jiffies.h>
#include <linux/stringify.h>
#include <linux/types.h>

#define TEST_FAILURE_SIZE 512

/* How long any wait may take. It is long because the guest may be starved. */
#define PATIENCE (30 * HZ)

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function) { #function, function }

/* Each module defines its own. It ends with NULL, and each list with an empty entry. */
extern const struct test_case *const test_lists[];

/* Returns whether @run(@data) passed. If not, @failure says why. */
bool test_run(void (*run)(const void *), const void *data, char failure[TEST_FAILURE_SIZE]);

/* Has the process that asked for the case call @function, which must check nothing. */
void test_as_caller(void (*function)(void *), void *data);
struct task_struct *test_caller(void);

/* Calls @function in an interrupt of another CPU, and keeps the case off that CPU. */
void test_interrupt_other_cpu(void (*function)(void *), void *data);

/* Actions run when the case ends, however it ends, the latest first. */
void test_defer(void (*undo)(void *), void *data);
void test_cancel(void *data);

/* Zeroed memory, which outlasts the undo actions. */
void *test_kmalloc(size_t size);
void *test_vmalloc(size_t size);

/* These two say where a case is, for a failure's message. */
__printf(1, 2) void test_note(const char *format, ...);
void test_trace(const char *where);

__printf(3, 4) void test_check(const char *where, bool ok, const char *format, ...);
void test_equal(const char *where, const char *text, s64 expected, s64 seen);
void *test_made(const char *where, const char *text, void *object);
void test_pause(const char *where, const char *text, unsigned long deadline);

#define HERE KBUILD_BASENAME ".c:" __stringify(__LINE__)

#define CHECK(condition) test_check(HERE, condition, "not true: %s", #condition)
#define CHECK_EQ(expected, seen) test_equal(HERE, #seen, expected, seen)
#define CHECK_OK(call) test_equal(HERE, #call, 0, call)

/* For calls that return an object or an ERR_PTR(). MADE() gives the object. */
#define MADE(call) test_made(HERE, #call, call)
#define CHECK_REFUSED(err, call) test_equal(HERE, #call, err, PTR_ERR_OR_ZERO(call))

#define WAIT_FOR(condition)                                                  \
	for (unsigned long deadline = jiffies + PATIENCE; !(condition);)     \
		test_pause(HERE, #condition, deadline)

/* So that a helper's failure names the line of the case that called it. */
#define TRACED(call) (test_trace(HERE), call)

#endif /* TEST_HARNESS_H */
