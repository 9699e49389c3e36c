// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "harness.h"

struct action {
	struct list_head node;
	void (*undo)(void *data);
	void *data;
};

static struct {
	struct task_struct *caller;
	void (*body)(const void *data);
	/* What the thread asks of the caller when it signals; NULL once it has ended. */
	void (*errand)(void *data);
	void *errand_data;
	const char *line;
	char note[96];
	char *failure;
} test;

static DEFINE_MUTEX(running);
static DECLARE_COMPLETION(thread_signals);
static DECLARE_COMPLETION(errand_done);
static LIST_HEAD(actions);
static LIST_HEAD(allocations);

void test_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(test.note, sizeof(test.note), format, args);
	va_end(args);
}

void test_trace(const char *where)
{
	test.line = where;
}

void test_check(const char *where, bool ok, const char *format, ...)
{
	va_list args;
	struct va_format message = { format, &args };

	if (ok)
		return;
	va_start(args, format);
	if (!test.failure[0])
		snprintf(test.failure, TEST_FAILURE_SIZE, "%s: %pV (in or after %s) %s", where,
			 &message, test.line, test.note);
	va_end(args);
	kthread_complete_and_exit(&thread_signals, 0);
}

void test_equal(const char *where, const char *text, s64 expected, s64 seen)
{
	test_check(where, seen == expected, "%s is %lld (%#llx), not %lld (%#llx)", text, seen,
		   seen, expected, expected);
}

void *test_made(const char *where, const char *text, void *object)
{
	test_check(where, !IS_ERR_OR_NULL(object), "%s gave %pe", text, object);
	return object;
}

void test_pause(const char *where, const char *text, unsigned long deadline)
{
	test_check(where, time_before(jiffies, deadline), "never true: %s", text);
	usleep_range(100, 200);
}

static void add_action(struct list_head *list, void (*undo)(void *), void *data)
{
	struct action *action = kmalloc(sizeof(*action), GFP_KERNEL | __GFP_NOFAIL);

	action->undo = undo;
	action->data = data;
	list_add(&action->node, list);
}

static void run_actions(struct list_head *list)
{
	while (!list_empty(list)) {
		struct action *first = list_first_entry(list, struct action, node);
		struct action action = *first;

		list_del(&first->node);
		kfree(first);
		action.undo(action.data);
	}
}

void test_defer(void (*undo)(void *), void *data)
{
	add_action(&actions, undo, data);
}

void test_cancel(void *data)
{
	struct action *action;

	list_for_each_entry(action, &actions, node) {
		if (action->data == data) {
			list_del(&action->node);
			kfree(action);
			return;
		}
	}
}

static void free_memory(void *memory)
{
	kvfree(memory);
}

static void *keep_memory(void *memory)
{
	add_action(&allocations, free_memory, MADE(memory));
	return memory;
}

void *test_kmalloc(size_t size)
{
	return keep_memory(kzalloc(size, GFP_KERNEL));
}

void *test_vmalloc(size_t size)
{
	return keep_memory(vzalloc(size));
}

struct task_struct *test_caller(void)
{
	return test.caller;
}

void test_as_caller(void (*function)(void *), void *data)
{
	test.errand = function;
	test.errand_data = data;
	complete(&thread_signals);
	wait_for_completion(&errand_done);
}

struct interrupt {
	struct hrtimer timer;
	void (*function)(void *data);
	void *data;
	struct completion done;
};

static enum hrtimer_restart interrupt_arrives(struct hrtimer *timer)
{
	struct interrupt *interrupt = container_of(timer, struct interrupt, timer);

	interrupt->function(interrupt->data);
	complete(&interrupt->done);
	return HRTIMER_NORESTART;
}

/* The cross call will not do by itself: an idle CPU may run that from its idle loop. */
static void raise_interrupt(void *timer)
{
	hrtimer_start(timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
}

void test_interrupt_other_cpu(void (*function)(void *), void *data)
{
	unsigned int own = cpumask_first(cpu_online_mask);
	unsigned int other = cpumask_next(own, cpu_online_mask);
	struct interrupt *interrupt = test_kmalloc(sizeof(*interrupt));

	interrupt->function = function;
	interrupt->data = data;
	init_completion(&interrupt->done);
	hrtimer_setup(&interrupt->timer, interrupt_arrives, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	CHECK(num_online_cpus() > 1);
	CHECK_OK(set_cpus_allowed_ptr(current, cpumask_of(own)));
	CHECK_OK(smp_call_function_single(other, raise_interrupt, &interrupt->timer, true));
	wait_for_completion(&interrupt->done);
	hrtimer_cancel(&interrupt->timer);
}

static int thread_main(void *data)
{
	test.body(data);
	kthread_complete_and_exit(&thread_signals, 0);
}

static bool run_in_thread(void (*body)(const void *), const void *data)
{
	test.body = body;
	if (IS_ERR(kthread_run(thread_main, (void *)data, KBUILD_MODNAME))) {
		strscpy(test.failure, "no thread could be started", TEST_FAILURE_SIZE);
		return false;
	}
	for (;;) {
		wait_for_completion(&thread_signals);
		if (!test.errand)
			return true;
		test.errand(test.errand_data);
		test.errand = NULL;
		complete(&errand_done);
	}
}

static void undo_all(const void *unused)
{
	run_actions(&actions);
	run_actions(&allocations);
}

bool test_run(void (*run)(const void *), const void *data, char failure[TEST_FAILURE_SIZE])
{
	/* Waiting could deadlock: clients' callbacks run cases, and cases register clients. */
	if (!mutex_trylock(&running)) {
		strscpy(failure, "another case is running", TEST_FAILURE_SIZE);
		return false;
	}
	test.caller = current;
	test.line = "the start";
	test.note[0] = '\0';
	test.failure = failure;
	failure[0] = '\0';

	run_in_thread(run, data);
	/* An action that fails a check ends its thread too. */
	while (!(list_empty(&actions) && list_empty(&allocations)) && run_in_thread(undo_all, NULL))
		;
	mutex_unlock(&running);
	return !failure[0];
}
