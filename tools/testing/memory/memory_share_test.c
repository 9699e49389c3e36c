// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One user's queues cannot take the memory that others need. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <rnicpi/cm.h>
#include <sys/resource.h>

#include "lib/test.h"

#define SMALL_MACHINE	(256 * MIB)
#define MEMLOCK		(8 * MIB)

FIXTURE(share)
{
	uint64_t usual_min_free;
};

FIXTURE_SETUP(share)
{
	self->usual_min_free = shrink_machine(SMALL_MACHINE);
}

FIXTURE_TEARDOWN_PARENT(share)
{
	restore_machine(self->usual_min_free);
}

static void *make_deep_qp(struct endpoint *ep)
{
	const struct rnicpi_qp_init init = {
		.type = RNICPI_QP_RC,
		.send_cq = ep->send_cq,
		.recv_cq = ep->recv_cq,
		.cap = { .max_send_wr = 16384, .max_recv_wr = 16384, .max_inline = 64 },
	};

	return rnicpi_create_qp(ep->pd, &init);
}

static void *make_long_page_list(struct endpoint *ep)
{
	return rnicpi_alloc_mr(ep->pd, ep->context->attr.max_fast_reg_pages);
}

/* A second context is no way to a second share, but another user has one. */
static void fill_share(void *(*make)(struct endpoint *))
{
	const uint64_t before = available_memory();
	struct endpoint first, second, other;

	CHECK_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ MEMLOCK, MEMLOCK }));
	CHECK_EQ(0, setresuid(ORDINARY_UID, ORDINARY_UID, 0));
	endpoint_open(&first, NULL);
	endpoint_open(&second, NULL);
	for (int i = 0; make(i % 2 ? &first : &second); i++)
		CHECK(available_memory() > before / 4);
	CHECK_EQ(ENOMEM, errno);
	CHECK(strstr(rnicpi_last_refusal(), "half of the memory that is available"));
	CHECK(before - available_memory() > 4 * MEMLOCK);

	CHECK_EQ(0, setresuid(0, 0, 0));
	CHECK_EQ(0, setresuid(ORDINARY_UID - 1, ORDINARY_UID - 1, 0));
	endpoint_open(&other, NULL);
	for (int i = 0; i < 4; i++)
		MADE(make(&other));

	endpoint_close(&first);
	WAIT_FOR(make(&second));
}

TEST_F(share, rings_end_at_half_of_what_is_available)
{
	fill_share(make_deep_qp);
}

TEST_F(share, so_do_the_page_lists_of_regions)
{
	fill_share(make_long_page_list);
}

TEST_F(share, so_do_connection_ids)
{
	struct rnicpi_cm *cm = MADE(rnicpi_cm_open());
	const uint64_t before = available_memory();
	struct endpoint ep;
	uint32_t id;
	int err;

	endpoint_open(&ep, NULL);
	while (make_long_page_list(&ep))
		;
	while (!(err = rnicpi_cm_create(cm, RNICPI_CM_SPACE_TCP, 0, 0, &id)))
		CHECK(id % 1024 || available_memory() > before / 4);
	CHECK_EQ(ENOMEM, err);
}

TEST_HARNESS_MAIN
