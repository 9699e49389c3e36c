// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Channels, CQs and SRQs. */
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>

#include "fuzz/command.h"
#include "fuzz/ops.h"
#include "fuzz/rxe.h"
#include "lib/check.h"

struct object *make_channel(struct step *step, struct context *context)
{
	struct rnicpi_cmd_create_channel cmd = { 0 };

	if (!COMMAND(step, context, CREATE_CHANNEL, &cmd))
		return no_object(context);
	CHECK_EQ(0, fcntl(cmd.fd, F_SETFL, O_NONBLOCK));
	return add_object(&(struct object){ context, RNICPI_OBJECT_CHANNEL, cmd.handle,
					    .fd = cmd.fd });
}

static uint32_t pick_entries(struct step *step)
{
	return rarely(step) ? 16384 : CHOOSE(step, 32, 1, 2, 3, 8, 100, 256);
}

struct object *make_cq(struct step *step, struct context *context)
{
	struct rnicpi_cmd_create_cq cmd = { .entries = pick_entries(step) };

	cmd.cmd.flags = sometimes(step) ? RNICPI_CQ_TIMESTAMP : 0;
	if (!sometimes(step))
		cmd.channel = pick_object(step, context, RNICPI_OBJECT_CHANNEL)->handle;
	if (!COMMAND(step, context, CREATE_CQ, &cmd))
		return no_object(context);
	return add_object(&(struct object){ context, RNICPI_OBJECT_CQ, cmd.handle,
					    .ring = map_ring(context, &cmd.ring) });
}

struct object *make_srq(struct step *step, struct context *context)
{
	struct rnicpi_cmd_create_srq cmd = { .max_wr = pick_entries(step) };

	cmd.max_sge = CHOOSE(step, 3, 1, 0, 30);
	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	if (!COMMAND(step, context, CREATE_SRQ, &cmd))
		return no_object(context);
	return add_object(&(struct object){ context, RNICPI_OBJECT_SRQ, cmd.handle,
					    .ring = map_ring(context, &cmd.ring) });
}

/* Only the kernel fills in a QP number. */
static void count_completion(const struct ring *ring, uint32_t index)
{
	const struct ib_uverbs_wc *theirs = ring_entry(ring, index);
	const struct rnicpi_wc *ours = ring_entry(ring, index);
	bool failed = ring->shared ? ours->status : theirs->status;

	if (!(ring->shared ? ours->qpn : theirs->qp_num))
		return;
	__atomic_fetch_add(failed ? &depth.failures : &depth.successes, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&depth.rxe_successes, !failed && !ring->shared, __ATOMIC_RELAXED);
}

void drain_cq(const struct object *cq)
{
	const struct ring *ring = cq ? cq->ring : NULL;
	uint32_t tail, waiting;

	if (!ring || cq->type != RNICPI_OBJECT_CQ)
		return;
	tail = __atomic_load_n(ring->tail, __ATOMIC_ACQUIRE);
	waiting = (tail - *ring->head) & ring->index_mask;
	for (; waiting && waiting <= ring->desc.entries; waiting--)
		count_completion(ring, tail - waiting);
	__atomic_store_n(ring->head, tail, __ATOMIC_RELEASE);
}

void op_poll_cq(struct step *step)
{
	drain_cq(pick_object(step, NULL, RNICPI_OBJECT_CQ));
}

void op_arm_cq(struct step *step)
{
	const struct object *cq = pick_object(step, NULL, RNICPI_OBJECT_CQ);
	const struct ring *ring = cq->ring;
	uint32_t how = CHOOSE(step, RNICPI_ARM_ALL, RNICPI_ARM_SOLICITED, 2);
	uint32_t lead = CHOOSE(step, 0, 0, 0, 1, -1, 1U << 29);

	if (cq->context->is_rxe)
		uverbs_arm_cq(cq, how == RNICPI_ARM_SOLICITED);
	else if (ring && ring->shared)
		__atomic_store_n(&ring->shared->arm,
				 rnicpi_arm_word(ring->shared->tail + lead, how), __ATOMIC_SEQ_CST);
}

void op_arm_srq(struct step *step)
{
	const struct object *srq = pick_object(step, NULL, RNICPI_OBJECT_SRQ);
	struct rnicpi_cmd_arm_srq cmd = { .srq = srq->handle };

	cmd.limit = CHOOSE(step, 1, 2, 8, 32, 33, 0);
	COMMAND(step, srq->context, ARM_SRQ, &cmd);
}

void op_resize(struct step *step)
{
	bool is_srq = sometimes(step);
	unsigned long request = is_srq ? RNICPI_IOC_RESIZE_SRQ : RNICPI_IOC_RESIZE_CQ;
	uint32_t type = is_srq ? RNICPI_OBJECT_SRQ : RNICPI_OBJECT_CQ, entries = pick_entries(step);
	struct object *queue = pick_object(step, NULL, type);
	struct rnicpi_cmd_resize prepare = { .handle = queue->handle, .entries = entries };
	struct rnicpi_cmd_resize commit = prepare;
	const struct ring *spare = NULL;

	if (!rarely(step) && send_command(step, queue->context, request, &prepare, sizeof(prepare)))
		spare = map_ring(queue->context, &prepare.ring);
	commit.cmd.flags = RNICPI_RESIZE_COMMIT;
	if (!rarely(step) && send_command(step, queue->context, request, &commit, sizeof(commit)))
		queue->ring = spare;
}
