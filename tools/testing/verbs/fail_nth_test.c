// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each allocation and each user copy of each call that changes something fails in turn. */
/* Stages: debug debug-core */
/* Needs: guest debug-kernel */
#include <sys/stat.h>

#include "lib/debug/inject.h"
#include "lib/debug/recount.h"
#include "lib/test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400

#define SIZE (3 * PAGE)
#define GROUP_LID 0xc001
/* Its page list is longer than a page, so that kvmalloc can fall back on vmalloc. */
#define MANY_PAGES 2048

static const struct rnicpi_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

static struct scene {
	struct pair pair;
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_mr *mr;
	struct rnicpi_mw *mw;
	struct rnicpi_ah *ah;
	struct rnicpi_channel *channel;
	struct rnicpi_cq *cq;
	struct rnicpi_srq *srq;
	struct rnicpi_qp *qp;
} scene;

static struct endpoint *const a = &scene.pair.a, *const b = &scene.pair.b;

struct trial {
	int (*call)(void);
	int (*prepare)(void);
	int (*undo)(void); /* of a success; quicker than making the scene again */
	void (*after_failure)(void);
	void (*after_success)(void);
	bool allocates;
	uint32_t qp_type;
};

static off_t count_descriptors(void)
{
	struct stat directory;

	CHECK_EQ(0, stat("/proc/self/fd", &directory));
	CHECK(directory.st_size);
	return directory.st_size;
}

static void open_scene(const struct trial *trial)
{
	const struct endpoint_opts opts = { .type = trial->qp_type, .size = SIZE, .srq_wr = 4,
					    .cq_entries = 8, .one_cq = true, .cap.max_send_wr = 4 };

	scene = (struct scene){ 0 };
	pair_open(&scene.pair, &opts);
	if (trial->prepare)
		CHECK_OK(trial->prepare());
}

static void close_scene(void)
{
	if (scene.context)
		rnicpi_close(scene.context);
	pair_close(&scene.pair);
}

static void undo_success(const struct trial *trial)
{
	if (trial->undo) {
		CHECK_OK(trial->undo());
	} else {
		close_scene();
		open_scene(trial);
	}
}

/* Returns whether there was an @nth place to fail at. */
static bool try_with_fault(const struct trial *trial, unsigned int nth, int *error)
{
	struct census before = recount(&scene.pair);
	off_t descriptors = count_descriptors();
	bool injected;

	start_injection(nth);
	*error = trial->call();
	injected = !stop_injection();
	if (!*error)
		return injected;

	CHECK(injected);
	if (*error != EFAULT)
		CHECK_ERR(ENOMEM, *error);
	CHECK(rnicpi_last_refusal()[0]);
	CHECK_EQ(descriptors, count_descriptors());
	expect_recount(&scene.pair, &before);
	if (trial->after_failure)
		trial->after_failure();
	else
		expect_working(b, a);
	return true;
}

/* Returns whether the faults gave each error that they should. */
static bool sweep(const struct trial *trial)
{
	unsigned int nth = 0, no_memory = 0, bad_address = 0;
	off_t descriptors = count_descriptors();
	bool injected;
	int error;

	open_scene(trial);
	do {
		note("fault %u", ++nth);
		injected = try_with_fault(trial, nth, &error);
		no_memory += error == ENOMEM;
		bad_address += error == EFAULT;
		if (!error && trial->after_success)
			trial->after_success();
		/* Some faults are absorbed, such as one that makes kvmalloc use vmalloc. */
		if (!error && injected)
			undo_success(trial);
	} while (injected);
	close_scene();

	printf("# %u faults: %u gave ENOMEM, %u EFAULT\n", nth - 1, no_memory, bad_address);
	CHECK_EQ(descriptors, count_descriptors());
	return bad_address && (no_memory || !trial->allocates);
}

/* Slab refills and the checkers' own allocations shift the count, so a sweep may step over one. */
static void run_trial(const struct trial *trial)
{
	allow_injection();
	for (int sweeps = 1; !sweep(trial); sweeps++)
		CHECK(sweeps < 5);
}

/* Takes the call, and then the other initialisers of a struct trial. */
#define FAULTED(name, ...)                                                   \
	TEST(name##_fails_cleanly)                                           \
	{                                                                    \
		run_trial(&(const struct trial){ .call = name, __VA_ARGS__ }); \
	}                                                                    \
	struct trial

static int result_of(const void *object)
{
	return object ? 0 : errno;
}

/* Making */

static int close_context(void)
{
	rnicpi_close(scene.context);
	scene.context = NULL;
	return 0;
}

static int dealloc_pd(void)
{
	return rnicpi_dealloc_pd(scene.pd);
}

static int dereg_mr(void)
{
	return rnicpi_dereg_mr(scene.mr);
}

static int dealloc_mw(void)
{
	return rnicpi_dealloc_mw(scene.mw);
}

static int destroy_ah(void)
{
	return rnicpi_destroy_ah(scene.ah);
}

static int destroy_channel(void)
{
	return rnicpi_destroy_channel(scene.channel);
}

static int destroy_cq(void)
{
	return rnicpi_destroy_cq(scene.cq);
}

static int destroy_srq(void)
{
	return rnicpi_destroy_srq(scene.srq);
}

static int destroy_qp(void)
{
	return rnicpi_destroy_qp(scene.qp);
}

static int open_context(void)
{
	scene.context = rnicpi_open("sim0");
	return result_of(scene.context);
}

/* In an empty context, so that the table of handles has to grow. */
static int alloc_first_pd(void)
{
	scene.pd = rnicpi_alloc_pd(scene.context);
	return result_of(scene.pd);
}

static int alloc_pd(void)
{
	scene.pd = rnicpi_alloc_pd(a->context);
	return result_of(scene.pd);
}

static int reg_mr(void)
{
	scene.mr = rnicpi_reg_mr(a->pd, a->buf, SIZE, ACCESS_ALL);
	return result_of(scene.mr);
}

/* Pinning has to allocate these pages and their page table, and can fail half way. */
static int reg_untouched_memory(void)
{
	void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	scene.mr = rnicpi_reg_mr(a->pd, memory, SIZE, ACCESS_ALL);
	return result_of(scene.mr);
}

static int alloc_mr(void)
{
	scene.mr = rnicpi_alloc_mr(a->pd, MANY_PAGES);
	return result_of(scene.mr);
}

static int alloc_mw(void)
{
	scene.mw = rnicpi_alloc_mw(a->pd, RNICPI_MW_TYPE_2);
	return result_of(scene.mw);
}

static int create_ah(void)
{
	scene.ah = rnicpi_create_ah(a->pd, &a->attr.av);
	return result_of(scene.ah);
}

static int create_channel(void)
{
	scene.channel = rnicpi_create_channel(a->context);
	return result_of(scene.channel);
}

static int create_cq(void)
{
	struct rnicpi_cq_init init = { .channel = scene.channel, .entries = 100 };

	scene.cq = rnicpi_create_cq(a->context, &init);
	return result_of(scene.cq);
}

static int create_srq(void)
{
	struct rnicpi_srq_init init = { .max_wr = 4, .max_sge = 1 };

	scene.srq = rnicpi_create_srq(a->pd, &init);
	return result_of(scene.srq);
}

static int create_qp(void)
{
	struct rnicpi_qp_init init = {
		.send_cq = scene.cq ?: a->send_cq,
		.recv_cq = a->recv_cq,
		.srq = scene.srq,
		.cap = { 4, 4, 1, 1, 0 },
		.type = a->qp->type,
	};

	scene.qp = rnicpi_create_qp(scene.pd ?: a->pd, &init);
	return result_of(scene.qp);
}

static int create_qp_on_srq(void)
{
	return create_qp();
}

static void region_takes_a_write(void)
{
	transfer(b, a, RNICPI_WR_WRITE, .length = SIZE, .rkey = scene.mr->rkey);
	expect_copied(a, 0, 0, SIZE);
	refill(a);
}

FAULTED(open_context, .undo = close_context, .allocates = true);
FAULTED(alloc_first_pd, .undo = dealloc_pd, .prepare = open_context, .allocates = true);
FAULTED(reg_mr, .undo = dereg_mr, .allocates = true, .after_success = region_takes_a_write);
FAULTED(reg_untouched_memory, .undo = dereg_mr, .allocates = true);
FAULTED(alloc_mr, .undo = dereg_mr, .allocates = true);
FAULTED(alloc_mw, .undo = dealloc_mw, .allocates = true);
FAULTED(create_ah, .undo = destroy_ah, .allocates = true);
FAULTED(create_channel, .undo = destroy_channel, .allocates = true);
FAULTED(create_cq, .undo = destroy_cq, .prepare = create_channel, .allocates = true);
FAULTED(create_srq, .undo = destroy_srq, .allocates = true);
FAULTED(create_qp, .undo = destroy_qp, .allocates = true);
FAULTED(create_qp_on_srq, .undo = destroy_qp, .prepare = create_srq, .allocates = true,
	.qp_type = RNICPI_QP_UD);

/* Changing */

static int reg_mr_and_alloc_pd(void)
{
	return reg_mr() ?: alloc_pd();
}

static int rereg_everything(void)
{
	return rnicpi_rereg_mr(scene.mr, RNICPI_REREG_RANGE | RNICPI_REREG_PD | RNICPI_REREG_ACCESS,
			       scene.pd, a->buf + PAGE, PAGE, 0, RNICPI_ACCESS_REMOTE_READ);
}

static int reg_for_reading(void)
{
	scene.mr = region_with(a, RNICPI_ACCESS_REMOTE_READ);
	return 0;
}

static int rereg_for_writing(void)
{
	return rnicpi_rereg_mr(scene.mr, RNICPI_REREG_ACCESS, NULL, NULL, 0, 0, ACCESS_ALL);
}

static void region_is_for_reading(void)
{
	struct rnicpi_key_attr attr;

	CHECK_OK(rnicpi_query_mr(scene.mr, &attr));
	CHECK_EQ(RNICPI_ACCESS_REMOTE_READ, attr.access);
	transfer(b, a, RNICPI_WR_READ, .length = SIZE, .rkey = scene.mr->rkey);
	expect_copied(b, 0, 0, SIZE);
	refill(b);
}

static int map_a_page(void)
{
	return alloc_mr() ?: rnicpi_map_mr(scene.mr, a->buf, PAGE, RNICPI_ACCESS_LOCAL_WRITE);
}

static int map_mr(void)
{
	return rnicpi_map_mr(scene.mr, a->buf, SIZE, RNICPI_ACCESS_LOCAL_WRITE);
}

static void expect_mapped(uint32_t length)
{
	const struct rnicpi_send_wr *bad, wr = {
		.opcode = RNICPI_WR_REG_MR,
		.reg = { scene.mr, a->self.iova, rnicpi_next_key(scene.mr->rkey),
			 RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE_WRITE },
		.flags = RNICPI_SEND_SIGNALED,
	};
	struct rnicpi_key_attr attr;

	CHECK_OK(rnicpi_post_send(a->qp, &wr, &bad));
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK_OK(rnicpi_query_mr(scene.mr, &attr));
	CHECK_EQ(length, attr.length);
	transfer(b, a, RNICPI_WR_WRITE, .length = length, .rkey = scene.mr->rkey);
	expect_copied(a, 0, 0, length);
	transfer(a, b, RNICPI_WR_LOCAL_INV, .imm = scene.mr->rkey);
}

static void a_page_is_mapped(void)
{
	expect_mapped(PAGE);
}

static void all_is_mapped(void)
{
	expect_mapped(SIZE);
}

/* Leaves a completion in a's CQ and a receive in its SRQ. */
static int fill_queues(void)
{
	post_recv(a, .id = 1);
	post_recv(a, .id = 2);
	post(b, RNICPI_WR_SEND);
	expect_send(b, 0, RNICPI_WC_SUCCESS);
	return 0;
}

static void queues_kept_their_entries(void)
{
	expect_recv(a, 1, RNICPI_WC_SUCCESS);
	post(b, RNICPI_WR_SEND);
	expect_send(b, 0, RNICPI_WC_SUCCESS);
	expect_recv(a, 2, RNICPI_WC_SUCCESS);
	fill_queues();
}

/* The library takes both steps. */
static int resize_cq(void)
{
	return rnicpi_resize_cq(a->recv_cq, 64);
}

static int resize_srq(void)
{
	return rnicpi_resize_srq(a->srq, 64);
}

static int shrink_cq(void)
{
	return rnicpi_resize_cq(a->recv_cq, 8);
}

static int shrink_srq(void)
{
	return rnicpi_resize_srq(a->srq, 4);
}

static int attach_mcast(void)
{
	return rnicpi_attach_mcast(a->qp, &group, GROUP_LID);
}

static int detach_mcast(void)
{
	return rnicpi_detach_mcast(a->qp, &group, GROUP_LID);
}

static void is_not_in_group(void)
{
	CHECK_ERR(ENOENT, detach_mcast());
	expect_working(b, a);
}

static void is_in_group(void)
{
	CHECK_ERR(EBUSY, rnicpi_destroy_qp(a->qp));
	expect_working(b, a);
}

static int reset_to_init(void)
{
	move_to(a, RNICPI_QPS_RESET);
	move_to(a, RNICPI_QPS_INIT);
	return 0;
}

static int modify_to_rtr(void)
{
	return try_modify(a, RNICPI_QPS_RTR, required_attrs(RNICPI_QP_RC, RNICPI_QPS_RTR));
}

static void is_in_init(void)
{
	CHECK_EQ(RNICPI_QPS_INIT, qp_info(a->qp).attr.state);
}

static void receives(void)
{
	expect_working(b, a);
}

FAULTED(rereg_everything, .prepare = reg_mr_and_alloc_pd, .allocates = true,
	.after_failure = region_takes_a_write);
FAULTED(rereg_for_writing, .prepare = reg_for_reading, .allocates = true,
	.after_failure = region_is_for_reading, .after_success = region_takes_a_write);
FAULTED(map_mr, .prepare = map_a_page, .allocates = true, .after_failure = a_page_is_mapped,
	.after_success = all_is_mapped);
FAULTED(resize_cq, .undo = shrink_cq, .prepare = fill_queues, .allocates = true,
	.after_failure = queues_kept_their_entries, .after_success = queues_kept_their_entries);
FAULTED(resize_srq, .undo = shrink_srq, .prepare = fill_queues, .allocates = true,
	.after_failure = queues_kept_their_entries, .after_success = queues_kept_their_entries);
FAULTED(attach_mcast, .qp_type = RNICPI_QP_UD, .allocates = true, .after_failure = is_not_in_group,
	.after_success = is_in_group);
FAULTED(detach_mcast, .qp_type = RNICPI_QP_UD, .prepare = attach_mcast,
	.after_failure = is_in_group, .after_success = is_not_in_group);
FAULTED(modify_to_rtr, .prepare = reset_to_init, .after_failure = is_in_init,
	.after_success = receives);

/* Destroying */

static int destroy_working_qp(void)
{
	return rnicpi_destroy_qp(a->qp);
}

static void takes_a_cq(void)
{
	CHECK_OK(create_cq());
	CHECK_OK(destroy_cq());
}

static void takes_a_qp(void)
{
	CHECK_OK(create_qp());
	CHECK_OK(destroy_qp());
}

static void qp_works_and_raises_events(void)
{
	expect_working(a, b);
	move_to(a, RNICPI_QPS_ERR);
	expect_event(a->context, RNICPI_EVENT_QP_LAST_WQE_REACHED, a->qp);
	connect_endpoints(a, b);
}

FAULTED(dealloc_pd, .prepare = alloc_pd, .after_failure = takes_a_qp);
FAULTED(dereg_mr, .prepare = reg_mr, .after_failure = region_takes_a_write);
FAULTED(dealloc_mw, .prepare = alloc_mw);
FAULTED(destroy_ah, .prepare = create_ah);
FAULTED(destroy_channel, .prepare = create_channel, .after_failure = takes_a_cq);
FAULTED(destroy_cq, .prepare = create_cq, .after_failure = takes_a_qp);
FAULTED(destroy_srq, .prepare = create_srq, .after_failure = takes_a_qp);
FAULTED(destroy_working_qp, .after_failure = qp_works_and_raises_events);

TEST_HARNESS_MAIN
