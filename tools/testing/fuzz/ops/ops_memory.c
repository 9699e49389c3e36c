// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection domains, regions and windows. */
#include "fuzz/arena.h"
#include "fuzz/command.h"
#include "fuzz/ops.h"
#include "lib/buffer.h"
#include "lib/verbs/endpoint.h"

#define FAST_REGION 1

struct range {
	uint64_t addr;
	uint64_t length;
	uint64_t iova;
};

static struct range pick_range(struct step *step)
{
	struct range range;

	range.length = CHOOSE(step, 32 * KIB, 32 * KIB + 1, 3 * PAGE, PAGE, 300, 8, 0, 70 * KIB,
			      300 * KIB, 900 * KIB);
	range.addr = ARENA_START + take(step) % 16 * PAGE;
	range.addr += CHOOSE(step, 64, 0, 8, PAGE - 8, 1, PAGE - 1);
	if (rarely(step))
		range.addr = ARENA_START + ARENA_SIZE - range.length + range.addr % (3 * PAGE);
	range.iova = CHOOSE(step, range.addr, range.addr, range.addr, 0, 1, 1ULL << 32,
			    UINT64_MAX - range.length, -range.length);
	return range;
}

uint32_t pick_access(struct step *step)
{
	uint8_t choice = take(step);

	if (choice >= 128 && choice < 160)
		return ACCESS_ALL | RNICPI_ACCESS_RELAXED_ORDERING;
	return choice < 160 ? ACCESS_ALL : choice % (2 * RNICPI_ACCESS_ZERO_BASED);
}

struct object *make_pd(struct step *step, struct context *context)
{
	struct rnicpi_cmd_alloc_pd cmd = { 0 };

	if (!COMMAND(step, context, ALLOC_PD, &cmd))
		return no_object(context);
	return add_object(&(struct object){ context, RNICPI_OBJECT_PD, .handle = cmd.handle });
}

static void map_mr(struct step *step, struct object *mr)
{
	struct range range = pick_range(step);
	struct rnicpi_cmd_map_mr cmd = {
		.addr = range.addr,
		.length = range.length,
		.mr = mr->handle,
		.access = pick_access(step) & RNICPI_ACCESS_LOCAL_WRITE,
	};

	if (COMMAND(step, mr->context, MAP_MR, &cmd))
		mr->length = cmd.length;
}

static struct object *make_fast_mr(struct step *step, struct context *context)
{
	struct object made = { context, RNICPI_OBJECT_MR, .subtype = FAST_REGION };
	struct rnicpi_cmd_alloc_mr cmd = { 0 };
	struct object *mr;

	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	cmd.max_pages = CHOOSE(step, 32, 9, 256, 1, 1024);
	if (!world_has_room() || !COMMAND(step, context, ALLOC_MR, &cmd))
		return no_object(context);
	made.handle = cmd.handle;
	made.key = cmd.key;
	mr = add_object(&made);
	if (!rarely(step))
		map_mr(step, mr);
	return mr;
}

struct object *pick_fast_mr(struct step *step, struct context *context)
{
	return find_object(step, context, RNICPI_OBJECT_MR, FAST_REGION) ?:
	       make_fast_mr(PLAIN, context);
}

struct object *make_mr(struct step *step, struct context *context)
{
	struct rnicpi_cmd_reg_mr cmd;
	struct range range;

	if (take(step) >= 208)
		return make_fast_mr(step, context);
	range = pick_range(step);
	cmd = (struct rnicpi_cmd_reg_mr){
		.addr = range.addr,
		.length = range.length,
		.iova = range.iova,
		.access = pick_access(step),
	};
	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	if (!COMMAND(step, context, REG_MR, &cmd))
		return no_object(context);
	return add_object(&(struct object){
		context, RNICPI_OBJECT_MR, cmd.handle, .key = cmd.rkey, .length = cmd.length,
		.iova = cmd.access & RNICPI_ACCESS_ZERO_BASED ? 0 : cmd.iova });
}

struct object *make_mw(struct step *step, struct context *context)
{
	struct rnicpi_cmd_alloc_mw cmd = { 0 };

	cmd.type = CHOOSE(step, RNICPI_MW_TYPE_2, RNICPI_MW_TYPE_1);
	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	if (!COMMAND(step, context, ALLOC_MW, &cmd))
		return no_object(context);
	return add_object(&(struct object){ context, RNICPI_OBJECT_MW, cmd.handle, cmd.type,
					    .key = cmd.rkey });
}

void op_map_mr(struct step *step)
{
	struct context *context = pick_context(step);

	map_mr(step, pick_fast_mr(step, context));
}

void op_rereg_mr(struct step *step)
{
	struct object *mr = pick_object(step, NULL, RNICPI_OBJECT_MR);
	struct rnicpi_cmd_rereg_mr cmd = { .cmd.flags = (take(step) + 1) % 8, .mr = mr->handle };
	struct range range = pick_range(step);

	cmd.addr = range.addr;
	cmd.length = range.length;
	cmd.iova = range.iova;
	cmd.access = pick_access(step);
	cmd.pd = pick_object(step, mr->context, RNICPI_OBJECT_PD)->handle;
	if (COMMAND(step, mr->context, REREG_MR, &cmd) && cmd.cmd.flags & RNICPI_REREG_RANGE) {
		mr->iova = cmd.iova;
		mr->length = cmd.length;
	}
}
