// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each step of loading a module, and of attaching a device, fails in turn. What
 * a step fails to undo shows up in the next try, or in the final search for leaks.
 */
/* Stages: debug */
/* Needs: guest debug-kernel */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "lib/debug/inject.h"
#include "lib/debug/kcov.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400

#define NEVER 1000000
/* The count of allocations varies a little from one load to the next. */
#define SLACK 4

static const char *const modules[] = { "rnicpi", "rnicpi_soft", "sim_hca" };

static void expect_traffic(void)
{
	struct pair pair;

	pair_open(&pair, NULL);
	expect_working(&pair.a, &pair.b);
	pair_close(&pair);
}

static void load_all(void)
{
	CHECK_EQ(0, system("/sbin/modprobe sim_hca"));
}

static int open_module(const char *name)
{
	struct utsname system;
	char path[256];
	int fd;

	CHECK_EQ(0, uname(&system));
	snprintf(path, sizeof(path), "/lib/modules/%s/extra/%s.ko", system.release, name);
	fd = open(path, O_RDONLY);
	CHECK(fd >= 0);
	return fd;
}

static int load_with_fault(int fd, unsigned int nth, unsigned int *left)
{
	int error;

	start_injection(nth);
	error = syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
	*left = stop_injection();
	return error;
}

/* The bridge loads even if it cannot give Linux a device. */
static bool lacks_a_device(const char *name)
{
	return !strcmp(name, "rnicpi_bridge") && (access("/sys/class/infiniband/sim0", F_OK) ||
						  access("/sys/class/infiniband/sim1", F_OK));
}

static unsigned int count_steps(const char *name, int fd)
{
	unsigned int left;

	CHECK_OK(load_with_fault(fd, NEVER, &left));
	CHECK(!lacks_a_device(name));
	CHECK_OK(unload_module(name));
	return NEVER - left;
}

/*
 * The loader's own steps come first, and are many. So this works backwards,
 * until the faults strike before any code of ours has run.
 */
static void fail_steps_of(const char *name, unsigned int stride)
{
	unsigned int nth, left, too_early = 0, refusals = 0;
	struct kcov_trace *trace = kcov_start();
	bool has_core = !access(RNICPI_DEVICE_PATH, F_OK);
	int fd = open_module(name);

	allow_injection();
	count_steps(name, fd); /* fills the caches */
	nth = count_steps(name, fd) + SLACK;
	for (; nth > stride && too_early < SLACK; nth -= stride) {
		bool refused;
		int error;

		note("fault %u", nth);
		trace->count = 0;
		error = load_with_fault(fd, nth, &left);
		refused = error ? trace->count : lacks_a_device(name);
		refusals += refused;
		too_early += error && !refused;
		if (!error)
			CHECK_OK(unload_module(name));
		CHECK(!(error || refused) || !left);
		CHECK_ERR(ENOENT, unload_module(name));
		CHECK_EQ(has_core, !access(RNICPI_DEVICE_PATH, F_OK));
	}
	printf("# %u faults made %s give up\n", refusals, name);
	CHECK(refusals);
}

static void fail_each_step_of(size_t index)
{
	on_failure(load_all);
	for (size_t i = ARRAY_SIZE(modules); i-- > index;)
		CHECK_OK(unload_module(modules[i]));
	fail_steps_of(modules[index], 1);
	load_all();
	expect_traffic();
}

TEST(the_core_unwinds)
{
	fail_each_step_of(0);
}

TEST(the_soft_library_unwinds)
{
	fail_each_step_of(1);
}

TEST(the_simulator_unwinds)
{
	fail_each_step_of(2);
}

/* It meets both adapters as it starts, and must leave nothing on them. */
static void fail_steps_above(const char *name, unsigned int stride)
{
	struct census before;

	unload_module(name);
	before = take_census();
	fail_steps_of(name, stride);
	expect_census(&before);
	expect_traffic();
}

TEST(iwarp_unwinds)
{
	fail_steps_above("sim_rnic", 1);
}

TEST(ipoib_unwinds)
{
	fail_steps_above("rnicpi_ipoib", 1);
}

TEST(sdp_unwinds)
{
	fail_steps_above("rnicpi_sdp", 1);
}

/* Linux's core makes thousands of allocations for each device, so these are a sample. */
TEST(the_bridge_unwinds)
{
	CHECK_EQ(0, system("/sbin/modprobe -a iw_cm rdma_cm"));
	fail_steps_above("rnicpi_bridge", 397);
	CHECK_EQ(0, system("/sbin/modprobe -r rdma_cm"));
}

struct outcome {
	bool answered;
	bool injected;
	int error;
};

/* In a child, as the helper aborts if the fault strikes one of its socket calls. */
static struct outcome attach_with_fault(unsigned int nth)
{
	struct outcome *shared = shared_alloc(sizeof(*shared)), outcome;
	pid_t child;

	*shared = (struct outcome){ .injected = true };
	child = fork_child();
	if (!child) {
		close(STDERR_FILENO);
		start_injection(nth);
		shared->error = attach_node("hca1");
		shared->injected = !stop_injection();
		shared->answered = true;
		_exit(0);
	}
	CHECK_EQ(child, waitpid(child, NULL, 0));
	outcome = *shared;
	munmap(shared, sizeof(*shared));
	return outcome;
}

static void attach_again(void)
{
	attach_node("hca1");
}

TEST(attaching_a_device_unwinds)
{
	unsigned int nth = 0, refusals = 0;
	struct outcome outcome;

	allow_injection();
	on_failure(attach_again);
	CHECK_OK(detach_device("sim1"));
	do {
		int detach_error;

		note("fault %u", ++nth);
		outcome = attach_with_fault(nth);
		detach_error = detach_device("sim1");
		if (outcome.error) {
			CHECK_ERR(ENOMEM, outcome.error);
			CHECK(detach_error);
			refusals++;
		} else if (outcome.answered) {
			CHECK_OK(detach_error);
		}
	} while (outcome.injected);
	printf("# %u of %u faults made the attachment fail\n", refusals, nth - 1);
	CHECK(refusals);
	CHECK_OK(attach_node("hca1"));
	expect_traffic();
}

TEST_HARNESS_MAIN
