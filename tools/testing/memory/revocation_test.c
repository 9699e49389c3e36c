// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each way to end a key, racing with WRITEs through it: once it is done, no byte changes. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/keys.h"
#include "lib/verbs/stream.h"

#define ROUNDS 16

PAIR_FIXTURE(race, .size = 256 * KIB);

/* What the revoker works with: a connection beside the one that the WRITEs use. */
struct scene {
	struct pair side;
	struct rnicpi_mr *mr;
	struct rnicpi_mw *mw;
	uint32_t key;
	bool send_follows;
};

static void race(struct endpoint *a, struct endpoint *b,
		 uint32_t (*grant)(struct scene *, struct endpoint *),
		 void (*revoke)(struct scene *))
{
	struct scene scene = { 0 };

	open_sibling_pair(&scene.side, a, b);
	for (int round = 0; round < ROUNDS; round++) {
		struct stream stream;

		connect_endpoints(a, b);
		/* A wait for the copies is no loss, so it must do without a retry too. */
		scene.side.a.attr.retry_cnt = round % 2;
		scene.side.a.attr.timeout = 0;
		connect_endpoints(&scene.side.a, &scene.side.b);
		scene.key = grant(&scene, b);
		start_stream(&stream, a,
			     REQUEST(RNICPI_WR_WRITE, .rkey = scene.key, .length = a->size));
		revoke(&scene);
		/* Backwards, to meet a copy that is still running. */
		for (size_t at = b->size; at; at -= PAGE)
			memset(b->buf + at - PAGE, 0, PAGE);
		CHECK_EQ(RNICPI_WC_REM_ACCESS_ERR, stream_failure(&stream));
		CHECK(!b->buf[0] && !memcmp(b->buf, b->buf + 1, b->size - 1));
		if (scene.send_follows) {
			expect_recv(&scene.side.b, 1, RNICPI_WC_SUCCESS);
			expect_send(&scene.side.a, 1, RNICPI_WC_SUCCESS);
		}
	}
}

static uint32_t grant_fast_region(struct scene *scene, struct endpoint *owner)
{
	scene->mr = fast_region(owner);
	return scene->mr->rkey;
}

static uint32_t grant_region(struct scene *scene, struct endpoint *owner)
{
	scene->mr = region_with(owner, ACCESS_ALL);
	return scene->mr->rkey;
}

static uint32_t grant_type_1(struct scene *scene, struct endpoint *owner)
{
	scene->mw = bound_window(owner, RNICPI_MW_TYPE_1);
	return scene->mw->rkey;
}

static uint32_t grant_type_2(struct scene *scene, struct endpoint *owner)
{
	scene->mw = bound_window(owner, RNICPI_MW_TYPE_2);
	return scene->mw->rkey;
}

/* A second SEND shows that the QP goes on, in order, after waiting for the copies. */
static void send_with_invalidate(struct scene *scene)
{
	const struct request sends[] = {
		{ RNICPI_WR_SEND_INV, .imm = scene->key, .unsignaled = true },
		{ RNICPI_WR_SEND, .id = 1 },
	};

	post_recv(&scene->side.b, .id = 0);
	post_recv(&scene->side.b, .id = 1);
	post_list(&scene->side.a, sends, ARRAY_SIZE(sends));
	CHECK_EQ(scene->key, expect_recv(&scene->side.b, 0, RNICPI_WC_SUCCESS).invalidated_rkey);
	scene->send_follows = true;
}

static void invalidate_locally(struct scene *scene)
{
	transfer(&scene->side.b, &scene->side.a, RNICPI_WR_LOCAL_INV, .imm = scene->key);
}

static void bind_to_nothing(struct scene *scene)
{
	bind_window(&scene->side.b, scene->mw, .length = 0);
}

static void free_window(struct scene *scene)
{
	CHECK_OK(rnicpi_dealloc_mw(scene->mw));
}

static void take_rights_away(struct scene *scene)
{
	CHECK_OK(rnicpi_rereg_mr(scene->mr, RNICPI_REREG_ACCESS, NULL, NULL, 0, 0, 0));
}

TEST_PAIR(race, a_send_with_invalidate_on_another_qp)
{
	race(a, b, grant_fast_region, send_with_invalidate);
}

TEST_PAIR(race, a_local_invalidation_on_another_qp)
{
	race(a, b, grant_fast_region, invalidate_locally);
}

TEST_PAIR(race, a_zero_length_bind)
{
	race(a, b, grant_type_1, bind_to_nothing);
}

TEST_PAIR(race, freeing_the_window)
{
	race(a, b, grant_type_2, free_window);
}

TEST_PAIR(race, a_re_registration)
{
	race(a, b, grant_region, take_rights_away);
}

TEST_HARNESS_MAIN
