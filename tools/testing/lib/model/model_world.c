// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The model test's memory, devices and QPs. */
#include <stdlib.h>
#include <string.h>

#include "model_parts.h"

/* The first QP of each pair is on sim0. */
static const struct {
	uint32_t type;
	unsigned int peer_side;
	bool srq[2];
} pairs[MODEL_QPS / 2] = {
	{ RNICPI_QP_RC, 1, { false, false } }, { RNICPI_QP_RC, 1, { false, false } },
	{ RNICPI_QP_RC, 1, { false, true } },  { RNICPI_QP_RC, 1, { true, true } },
	{ RNICPI_QP_RC, 0, { false, true } },  { RNICPI_QP_UC, 1, { false, true } },
	{ RNICPI_QP_UC, 0, { false, false } }, { RNICPI_QP_UD, 1, { false, true } },
};

struct world *model;

/* A Weyl sequence, scrambled. It is the same in 32-bit and 64-bit programs. */
uint64_t model_random(void)
{
	uint64_t bits = model->random += 0x9e3779b97f4a7c15ULL;

	for (int i = 0; i < 2; i++)
		bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ULL;
	return bits ^ bits >> 32;
}

static uint32_t key_for_all(struct rnicpi_pd *pd, uint32_t access)
{
	return MADE(rnicpi_reg_mr(pd, model->memory, model->size, access))->lkey;
}

static void open_side(struct side *side, const char *device)
{
	struct rnicpi_cq_init cq = { .entries = MODEL_QPS * 2 * MAX_JOBS };
	struct rnicpi_srq_init srq = { .max_wr = MAX_RECEIVES, .max_sge = MAX_PIECES };
	struct endpoint *control = &side->control;
	struct rnicpi_mr *mr;

	endpoint_open(control, &(struct endpoint_opts){ .device = device, .size = PAGE });
	for (int i = 0; i < 2; i++)
		side->cqs[i] = MADE(rnicpi_create_cq(control->context, &cq));
	side->srq = MADE(rnicpi_create_srq(control->pd, &srq));
	mr = MADE(rnicpi_reg_mr(control->pd, model->source, SOURCE_SIZE + SCRATCH_SIZE,
				RNICPI_ACCESS_LOCAL_WRITE));
	side->key = mr->lkey;
	side->read_only_key = key_for_all(control->pd, 0);
	side->foreign_key = key_for_all(MADE(rnicpi_alloc_pd(control->context)), ACCESS_ALL);
	side->stale_key = stale_key(control);
}

static void open_grants(struct model_qp *qp)
{
	struct rnicpi_pd *pd = qp->ep.pd;

	qp->region = MADE(rnicpi_reg_mr(pd, qp->arena, ARENA_SIZE, ACCESS_ALL));
	qp->window = MADE(rnicpi_alloc_mw(pd, RNICPI_MW_TYPE_2));
	qp->fast = MADE(rnicpi_alloc_mr(pd, ARENA_SIZE / PAGE));
	CHECK_OK(rnicpi_map_mr(qp->fast, qp->arena, ARENA_SIZE, RNICPI_ACCESS_LOCAL_WRITE));
	qp->grants[GRANT_REGION] = (struct grant){ qp->region->iova, qp->region->rkey, true };
	qp->grants[GRANT_WINDOW].key = qp->window->rkey;
	qp->grants[GRANT_FAST].key = qp->fast->rkey;
}

static void open_qp(unsigned int number)
{
	struct model_qp *qp = &model->qps[number];
	struct side *side = &model->sides[number % 2 ? pairs[number / 2].peer_side : 0];
	struct rnicpi_qp_init init = {
		.srq = pairs[number / 2].srq[number % 2] ? side->srq : NULL,
		.cookie = (uintptr_t)qp,
		.type = pairs[number / 2].type,
		.cap = { MAX_JOBS, 2 * MAX_JOBS },
	};

	qp->peer = &model->qps[number ^ 1];
	qp->side = side;
	qp->type = init.type;
	qp->arena = model->memory + number * ARENA_SIZE;
	qp->signal_all = one_in(4);
	init.flags = qp->signal_all ? RNICPI_QP_SIGNAL_ALL : 0;
	init.send_cq = side->cqs[below(2)];
	init.recv_cq = side->cqs[below(2)];
	init.cap.max_send_sge = 1 + below(MAX_PIECES);
	init.cap.max_recv_sge = 1 + below(MAX_PIECES);
	init.cap.max_inline = below(513);

	qp->ep = (struct endpoint){
		.context = side->control.context,
		.pd = side->control.pd,
		.self = side->control.self,
		.attr = side->control.attr,
		.qp = MADE(rnicpi_create_qp(side->control.pd, &init)),
	};
	qp->ep.self.qpn = qp->ep.qp->qpn;
	open_grants(qp);
}

static void choose_direction(struct rnicpi_qp_attr *from, struct rnicpi_qp_attr *to)
{
	/* Half of the connections soon wrap their PSNs. */
	from->sq_psn = 0xffffff - below(one_in(2) ? 300 : 0x1000000);
	to->rq_psn = from->sq_psn;
	from->max_rd_atomic = 1 + below(one_in(2) ? 2 : 16);
	to->max_dest_rd_atomic = from->max_rd_atomic;
	to->min_rnr_timer = 1 + below(12);
	/* A quarter of a second: each lost last packet costs that, and a stall of 2 s is fatal. */
	from->timeout = 16;
}

void model_connect(struct model_qp *qp)
{
	struct endpoint *a = &qp->ep, *b = &qp->peer->ep;

	a->attr.path_mtu = 256 << below(5);
	b->attr.path_mtu = a->attr.path_mtu;
	choose_direction(&a->attr, &b->attr);
	choose_direction(&b->attr, &a->attr);
	connect_endpoints(a, b);
	qp->state = RNICPI_QPS_RTS;
	qp->peer->state = RNICPI_QPS_RTS;
}

void model_open(uint64_t seed)
{
	model = MADE(calloc(1, sizeof(*model)));
	model->random = seed;
	model->size = MODEL_QPS * ARENA_SIZE + SOURCE_SIZE + SCRATCH_SIZE;
	model->memory = buffer_alloc(model->size);
	model->shadow = buffer_alloc(model->size);
	model->source = model->memory + MODEL_QPS * ARENA_SIZE;
	model->scratch = model->source + SOURCE_SIZE;
	fill_pattern(model->memory, model->size, model_random(), 0);
	memcpy(model->shadow, model->memory, model->size);

	open_side(&model->sides[0], "sim0");
	open_side(&model->sides[1], "sim1");
	connect_endpoints(&model->sides[0].control, &model->sides[1].control);
	for (unsigned int i = 0; i < MODEL_QPS; i++)
		open_qp(i);
	for (unsigned int i = 0; i < MODEL_QPS; i += 2)
		model_connect(&model->qps[i]);
}

void model_close(void)
{
	endpoint_close(&model->sides[0].control);
	endpoint_close(&model->sides[1].control);
	buffer_free(model->memory, model->size);
	buffer_free(model->shadow, model->size);
	free(model);
}
