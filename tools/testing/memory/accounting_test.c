// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who pays for pinned pages and for rings, and that all of it comes back. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/test.h"

#define PAGE_KIB (PAGE / KIB)

PAIR_FIXTURE(pinning, .size = 16 * PAGE);

/* Leaves room for this many more pages. */
static void limit_locked_memory(size_t pages)
{
	struct rlimit limit = { .rlim_cur = pinned_kib() * KIB + pages * PAGE };

	limit.rlim_max = limit.rlim_cur;
	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
}

TEST_PAIR(pinning, a_region_pins_every_page_that_it_touches)
{
	uint64_t kib = pinned_kib(), pages = device_usage("sim0").pinned_pages;
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr(a->pd, a->buf + PAGE - 1, PAGE + 2, 0));

	CHECK_EQ(kib + 3 * PAGE_KIB, pinned_kib());
	CHECK_EQ(pages + 3, device_usage("sim0").pinned_pages);
	CHECK_OK(rnicpi_dereg_mr(mr));
	CHECK_EQ(kib, pinned_kib());
	CHECK_EQ(pages, device_usage("sim0").pinned_pages);
}

TEST_PAIR(pinning, an_ordinary_user_pins_up_to_the_limit_over_all_contexts)
{
	struct rnicpi_mr *mr;
	uint64_t kib;

	limit_locked_memory(10);
	become_user(ORDINARY_UID);
	CHECK_REFUSED(ENOMEM, rnicpi_reg_mr(a->pd, a->buf, 10 * PAGE + 1, 0));
	CHECK(strstr(rnicpi_last_refusal(), "RLIMIT_MEMLOCK"));
	mr = MADE(rnicpi_reg_mr(a->pd, a->buf, 6 * PAGE, 0));
	MADE(rnicpi_reg_mr(b->pd, b->buf, 4 * PAGE, 0));
	kib = pinned_kib();
	CHECK_REFUSED(ENOMEM, rnicpi_reg_mr(b->pd, b->buf, 1, 0));
	CHECK_EQ(kib, pinned_kib());
	CHECK_OK(rnicpi_dereg_mr(mr));
	MADE(rnicpi_reg_mr(b->pd, b->buf, 6 * PAGE, 0));
}

TEST_PAIR(pinning, cap_ipc_lock_is_exempt_from_the_limit_and_still_counted)
{
	uint64_t kib = pinned_kib();

	limit_locked_memory(0);
	region_with(a, ACCESS_ALL);
	CHECK_EQ(kib + a->size / KIB, pinned_kib());
}

TEST_PAIR(pinning, a_user_namespace_gives_no_exemption)
{
	limit_locked_memory(0);
	CHECK_EQ(0, unshare(CLONE_NEWUSER));
	CHECK_REFUSED(ENOMEM, rnicpi_reg_mr(a->pd, a->buf, 1, 0));
}

TEST_PAIR(pinning, an_unmapped_page_fails_the_region_and_unpins_the_rest)
{
	const size_t size = 3 * MIB, holes[] = { size - PAGE, size / 2, 0 };
	struct census before = take_census();
	uint64_t pins = system_pins();
	uint8_t *memory = buffer_alloc(size);

	for (size_t i = 0; i < ARRAY_SIZE(holes); i++) {
		CHECK_EQ(0, munmap(memory + holes[i], PAGE));
		CHECK_REFUSED(EFAULT, rnicpi_reg_mr(a->pd, memory, size, ACCESS_ALL));
		expect_census(&before);
		WAIT_FOR(system_pins() == pins);
	}
}

static struct rnicpi_cmd_reg_mr raw_region(int fd, void *memory, size_t size)
{
	struct rnicpi_cmd_reg_mr reg = { .addr = (uintptr_t)memory, .length = size };
	struct rnicpi_cmd_alloc_pd pd = { 0 };

	CHECK_OK(RAW(fd, ALLOC_PD, &pd));
	reg.pd = pd.handle;
	CHECK_OK(RAW(fd, REG_MR, &reg));
	return reg;
}

TEST_PAIR(pinning, the_owner_is_refunded_when_another_process_closes_last)
{
	uint64_t *parent_closed = shared_alloc(sizeof(*parent_closed)), kib = pinned_kib();
	int fd = raw_open_context("sim0", NULL);
	pid_t child;

	raw_region(fd, a->buf, a->size);
	child = fork_child();
	if (!child) {
		WAIT_FOR(word_at(parent_closed));
		close(fd);
		CHECK_EQ(0, pinned_kib());
		_exit(0);
	}
	close(fd);
	CHECK_EQ(kib + a->size / KIB, pinned_kib());
	set_word(parent_closed, 1);
	expect_exit(child);
	CHECK_EQ(kib, pinned_kib());
}

TEST_PAIR(pinning, a_region_outlives_the_process_that_registered_it)
{
	struct rnicpi_cmd_reg_mr *reg = shared_alloc(sizeof(*reg));
	uint64_t kib = pinned_kib();
	pid_t child = fork_child();

	if (!child) {
		*reg = raw_region(a->context->fd, a->buf, a->size);
		CHECK_EQ(a->size / KIB, pinned_kib());
		_exit(0);
	}
	expect_exit(child);
	CHECK_OK(raw_destroy(a->context->fd, RNICPI_OBJECT_MR, reg->handle));
	CHECK_EQ(kib, pinned_kib());
}

#define CGROUP "/sys/fs/cgroup/rnicpi-accounting"
#define RING_BYTES (4 * MIB)

FIXTURE(cgroup)
{
	struct pair pair;
};

FIXTURE_SETUP(cgroup)
{
	rmdir(CGROUP);
	CHECK_EQ(0, mkdir(CGROUP, 0755));
	pair_open(&self->pair, NULL);
}

FIXTURE_TEARDOWN(cgroup)
{
	pair_close(&self->pair);
	WAIT_FOR(!rmdir(CGROUP));
}

static pid_t fork_into_cgroup(void)
{
	pid_t child = fork_child();

	if (!child)
		write_number(CGROUP "/cgroup.procs", getpid());
	return child;
}

static uint64_t charged(void)
{
	return read_number(CGROUP "/memory.current", "");
}

static struct rnicpi_cq *create_big_cq(struct rnicpi_context *context)
{
	const struct rnicpi_cq_init init = { .entries = RING_BYTES / sizeof(struct rnicpi_wc) };

	return rnicpi_create_cq(context, &init);
}

/* The kernel charges in batches, so the figures are only so exact. */
TEST_PAIR(cgroup, rings_are_charged_while_they_exist)
{
	const struct rnicpi_qp_cap cap = { .max_send_wr = 16384, .max_inline = 192 };
	pid_t child = fork_into_cgroup();

	if (!child) {
		struct rnicpi_context *context = MADE(rnicpi_open("sim0"));
		struct rnicpi_pd *pd = MADE(rnicpi_alloc_pd(context));
		uint64_t before = charged();
		struct rnicpi_cq *cq = MADE(create_big_cq(context));
		struct rnicpi_qp_init init = { cq, cq, .type = RNICPI_QP_RC, .cap = cap };
		struct rnicpi_qp *qp;

		CHECK(charged() > before + RING_BYTES - MIB);
		qp = MADE(rnicpi_create_qp(pd, &init));
		CHECK(charged() > before + 2 * RING_BYTES - MIB);
		CHECK_OK(rnicpi_destroy_qp(qp));
		CHECK_OK(rnicpi_destroy_cq(cq));
		WAIT_FOR(charged() < before + MIB);
		_exit(0);
	}
	expect_exit(child);
}

TEST_PAIR(cgroup, a_ring_beyond_memory_max_is_refused_and_nothing_is_killed)
{
	pid_t child;

	write_number(CGROUP "/memory.max", 3 * RING_BYTES + 3 * RING_BYTES / 4);
	child = fork_into_cgroup();
	if (!child) {
		struct rnicpi_context *context = MADE(rnicpi_open("sim0"));

		for (int i = 0; i < 3; i++)
			MADE(create_big_cq(context));
		CHECK_REFUSED(ENOMEM, create_big_cq(context));
		_exit(0);
	}
	expect_exit(child);
	WAIT_FOR(charged() < RING_BYTES);
	expect_working(a, b);
}

TEST_HARNESS_MAIN
