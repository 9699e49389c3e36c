// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <linux/capability.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena.h"
#include "coverage.h"
#include "execute.h"
#include "fabric.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/debug/inject.h"
#include "lib/process.h"
#include "ops.h"

#define MAX_REPEATS 1000
#define MEMLOCK_LIMIT (8 * MIB)

static struct {
	sem_t given;
	sem_t started;
	sem_t idle;
	const struct op *op;
	bool stop;
} racer;

static int kernel_log;

static void run_op(const struct op *op)
{
	op_kinds[op->kind].run(&(struct step){ .op = *op });
	coverage_collect();
}

static void *race(void *unused)
{
	coverage_collect();
	for (;;) {
		int repeats;

		sem_post(&racer.idle);
		CHECK_EQ(0, sem_wait(&racer.given));
		repeats = racer.op->thread == RACE_ONCE ? 1 : MAX_REPEATS;
		sem_post(&racer.started);
		do
			run_op(racer.op);
		while (--repeats && !__atomic_load_n(&racer.stop, __ATOMIC_RELAXED));
	}
	return unused;
}

static void stop_racer(void)
{
	__atomic_store_n(&racer.stop, true, __ATOMIC_RELAXED);
	CHECK_EQ(0, sem_wait(&racer.idle));
	racer.stop = false;
}

static void give_to_racer(const struct op *op)
{
	stop_racer();
	racer.op = op;
	sem_post(&racer.given);
	CHECK_EQ(0, sem_wait(&racer.started));
}

/* So that programs meet the limits that an ordinary user does. */
static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ MEMLOCK_LIMIT, MEMLOCK_LIMIT }));
	CHECK_EQ(0, syscall(SYS_capget, &header, sets));
	sets[0].effective &= ~(CAP_TO_MASK(CAP_IPC_LOCK) | CAP_TO_MASK(CAP_NET_RAW));
	CHECK_EQ(0, syscall(SYS_capset, &header, sets));
}

/* Every checker in the kernel prints a backtrace with its report. */
static void check_kernel_log(void)
{
	char record[2048];
	ssize_t length;

	while ((length = read(kernel_log, record, sizeof(record))) > 0)
		if (memmem(record, length, "Call Trace:", strlen("Call Trace:")))
			fail("the kernel reported a fault");
	CHECK_ERR(EAGAIN, errno);
}

void execute_init(void)
{
	coverage_collect();
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	CHECK(kernel_log >= 0);
	CHECK_EQ(0, lseek(kernel_log, 0, SEEK_END));
	allow_injection();
	drop_privileges();
	arena_init();
	fabric_init();
	sem_init(&racer.given, 0, 0);
	sem_init(&racer.started, 0, 0);
	sem_init(&racer.idle, 0, 0);
	start_thread(race, NULL);
}

void execute(const struct program *program)
{
	note("running the program");
	for (const struct op *op = program->ops; op < program->ops + program->length; op++) {
		if (op->thread == IN_ORDER)
			run_op(op);
		else
			give_to_racer(op);
	}
	stop_racer();
	sem_post(&racer.idle);
	world_end();
	cm_end();
	coverage_collect();

	check_kernel_log();
	arena_check();
	fabric_check();
	coverage_collect();
}
