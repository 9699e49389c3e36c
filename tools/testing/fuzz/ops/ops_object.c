// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making, querying and destroying objects of any type. */
#include "fuzz/command.h"
#include "fuzz/ops.h"

static uint32_t pick_type(struct step *step)
{
	return CHOOSE(step, RNICPI_OBJECT_MR, RNICPI_OBJECT_QP, RNICPI_OBJECT_MW, RNICPI_OBJECT_CQ,
		      RNICPI_OBJECT_SRQ, RNICPI_OBJECT_CHANNEL, RNICPI_OBJECT_AH, RNICPI_OBJECT_PD,
		      RNICPI_OBJECT_MR, RNICPI_OBJECT_QP, RNICPI_OBJECT_MR);
}

struct object *fuzz_make_object(struct step *step, struct context *context, uint32_t type)
{
	static typeof(make_pd) *const makers[] = {
		[RNICPI_OBJECT_PD] = make_pd, [RNICPI_OBJECT_MR] = make_mr,
		[RNICPI_OBJECT_MW] = make_mw, [RNICPI_OBJECT_CHANNEL] = make_channel,
		[RNICPI_OBJECT_CQ] = make_cq, [RNICPI_OBJECT_SRQ] = make_srq,
		[RNICPI_OBJECT_QP] = make_qp, [RNICPI_OBJECT_AH] = make_ah,
	};

	return world_has_room() ? makers[type](step, context) : no_object(context);
}

void op_create(struct step *step)
{
	uint32_t type = pick_type(step);

	fuzz_make_object(step, pick_context(step), type);
}

void op_destroy(struct step *step)
{
	uint32_t type = pick_type(step);
	struct object *object = pick_object(step, NULL, type);
	struct rnicpi_cmd_destroy cmd = { .handle = object->handle, .type = type };

	if (COMMAND(step, object->context, DESTROY, &cmd) && cmd.handle == object->handle)
		object->destroyed = true;
}

static void query_object(struct step *step)
{
	uint32_t type = pick_type(step);
	const struct object *object = pick_object(step, NULL, type);
	const struct context *context = object->context;
	uint32_t handle = object->handle;
	struct rnicpi_cmd_query_key key = { .handle = handle };
	struct rnicpi_cmd_check_mr check = {
		.addr = object->iova,
		.length = object->length,
		.mr = handle,
	};

	switch (type) {
	case RNICPI_OBJECT_MR:
		COMMAND(step, context, QUERY_MR, &key);
		COMMAND(step, context, CHECK_MR, &check);
		break;
	case RNICPI_OBJECT_MW:
		COMMAND(step, context, QUERY_MW, &key);
		break;
	case RNICPI_OBJECT_CQ:
		COMMAND(step, context, QUERY_CQ, &(struct rnicpi_cmd_query_cq){ .cq = handle });
		break;
	case RNICPI_OBJECT_SRQ:
		COMMAND(step, context, QUERY_SRQ, &(struct rnicpi_cmd_query_srq){ .srq = handle });
		break;
	case RNICPI_OBJECT_AH:
		COMMAND(step, context, QUERY_AH, &(struct rnicpi_cmd_ah){ .handle = handle });
		break;
	default:
		COMMAND(step, context, QUERY_QP, &(struct rnicpi_cmd_query_qp){ .qp = handle });
	}
}

static void query_device(struct step *step)
{
	const struct context *context = pick_context(step);
	uint32_t port = CHOOSE(step, 1, 1, 1, 1, 1, 1, 0, 2);
	uint32_t index = CHOOSE(step, 0, 1, 2, 7, 8, 18, 19, 63, 64, UINT32_MAX);
	struct rnicpi_cmd_query_counter counter = { .port = port, .index = index };
	struct rnicpi_cmd_query_pkey pkey = { .port = port, .index = index };
	struct rnicpi_cmd_query_gid gid = { .port = port, .index = index };
	struct rnicpi_cmd_query_device device = { .from_index = index };
	struct rnicpi_cmd_next_qp qp = { .from_qpn = index };

	COMMAND(step, context, QUERY_DEVICE, &device);
	COMMAND(step, context, QUERY_PORT, &(struct rnicpi_cmd_query_port){ .port = port });
	COMMAND(step, context, QUERY_GID, &gid);
	COMMAND(step, context, QUERY_PKEY, &pkey);
	COMMAND(step, context, QUERY_COUNTER, &counter);
	COMMAND(step, context, RESOLVE_AV, &(struct rnicpi_cmd_resolve_av){ .attr.port = port });
	COMMAND(step, context, QUERY_USAGE, &(struct rnicpi_cmd_query_usage){ 0 });
	for (int left = 8; left && COMMAND(step, context, NEXT_QP, &qp); left--)
		qp = (struct rnicpi_cmd_next_qp){ .from_qpn = qp.info.qpn + 1 };
}

void op_query(struct step *step)
{
	if (sometimes(step))
		query_device(step);
	else
		query_object(step);
}
