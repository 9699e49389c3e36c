// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The kernel memory of every kind of object is charged to its maker's cgroup. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <sys/stat.h>

#include "lib/test.h"
#include "lib/verbs/objects.h"

#define CGROUP "/sys/fs/cgroup/rnicpi-objects"
#define COUNT 400
/* Every object is larger, and COUNT times this is well above what Linux has yet to add up. */
#define LEAST_BYTES 48

FIXTURE(charge)
{
	struct pair pair;
};

FIXTURE_SETUP(charge)
{
	rmdir(CGROUP);
	CHECK_EQ(0, mkdir(CGROUP, 0755));
	write_number(CGROUP "/cgroup.procs", getpid());
	pin_to_cpu(0);
	pair_open(&self->pair, NULL);
}

FIXTURE_TEARDOWN(charge)
{
	pair_close(&self->pair);
	write_number("/sys/fs/cgroup/cgroup.procs", getpid());
	WAIT_FOR(!rmdir(CGROUP));
}

static uint64_t charged(const char *label)
{
	/* Reading this file brings all of the cgroup's statistics up to date. */
	read_number(CGROUP "/cpu.stat", "usage_usec");
	return read_number(CGROUP "/memory.stat", label);
}

TEST_PAIR(charge, each_kind_of_object)
{
	for (int type = 0; type < OBJECT_TYPES; type++) {
		const uint64_t before = charged("slab_unreclaimable");

		note("object type %d", type);
		for (int i = 0; i < COUNT; i++)
			MADE(make_object(a, type));
		WAIT_FOR(charged("slab_unreclaimable") >= before + COUNT * LEAST_BYTES);
	}
}

TEST_PAIR(charge, the_page_lists_of_regions)
{
	const size_t pages = a->context->attr.max_fast_reg_pages, list = pages * sizeof(uint64_t);
	const size_t count = MIB / list + 1;
	const uint64_t before = charged("\nkernel ");

	for (size_t i = 0; i < count; i++)
		MADE(rnicpi_alloc_mr(a->pd, pages));
	WAIT_FOR(charged("\nkernel ") >= before + MIB * 9 / 10);
}

static uint64_t slab_of_idle_qps(struct endpoint *ep, uint32_t depth)
{
	const struct rnicpi_qp_init init = {
		.type = RNICPI_QP_RC,
		.send_cq = ep->send_cq,
		.recv_cq = ep->recv_cq,
		.cap = { .max_send_wr = depth, .max_recv_wr = 1, .max_inline = 256 },
	};
	const uint64_t before = charged("slab_unreclaimable");

	for (int i = 0; i < COUNT; i++)
		MADE(rnicpi_create_qp(ep->pd, &init));
	return charged("slab_unreclaimable") - before;
}

/* Rings are not slab memory. The size itself depends on the kernel's debugging options. */
TEST_PAIR(charge, an_idle_qp_is_no_larger_for_being_deep)
{
	const uint64_t shallow = slab_of_idle_qps(a, 1);

	CHECK(shallow >= COUNT * LEAST_BYTES);
	CHECK(slab_of_idle_qps(a, 128) < shallow * 5 / 4);
}

TEST_PAIR(charge, the_ring_of_an_srq_as_it_grows_and_shrinks)
{
	const struct rnicpi_srq_init init = { .max_wr = 1, .max_sge = 15 };
	const size_t ring = 16384 * 256;
	struct rnicpi_srq *srq = MADE(rnicpi_create_srq(a->pd, &init));
	const uint64_t before = read_number(CGROUP "/memory.current", "");

	CHECK_OK(rnicpi_resize_srq(srq, 16384));
	CHECK(read_number(CGROUP "/memory.current", "") > before + ring - MIB);
	CHECK_OK(rnicpi_resize_srq(srq, 1));
	WAIT_FOR(read_number(CGROUP "/memory.current", "") < before + MIB);
}

TEST_HARNESS_MAIN
