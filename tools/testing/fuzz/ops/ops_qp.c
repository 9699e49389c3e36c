// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* QPs, their states and their addresses. */
#include "fuzz/command.h"
#include "fuzz/fabric.h"
#include "fuzz/ops.h"

#define FIRST_MULTICAST_LID 0xc000

void pick_group(struct step *step, struct rnicpi_gid *gid, uint32_t *lid)
{
	uint8_t group = CHOOSE(step, 0, 0, 0, 0, 1, 2, 3);

	*gid = (struct rnicpi_gid){ .raw = { 0xff, 0x12, [15] = group / 2 } };
	*lid = FIRST_MULTICAST_LID + group % 2;
}

struct rnicpi_ah_attr pick_path(struct step *step, unsigned int device)
{
	const struct address *address = device_address(device);
	struct rnicpi_ah_attr path = { .dgid = address->gid, .dlid = address->lid, .port = 1 };
	uint8_t choice = take(step);

	path.flags = choice % 2 ? RNICPI_AH_GRH : 0;
	path.sl = choice / 2 % 16;
	if (choice >= 252)
		path.dlid = 0x999;
	else if (choice >= 248)
		path.dgid.raw[15] ^= 0x80;
	else if (choice >= 246)
		path.sgid_index = 1;
	return path;
}

struct object *make_ah(struct step *step, struct context *context)
{
	struct rnicpi_cmd_ah cmd = { .attr = pick_path(step, !context->device) };

	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	if (!COMMAND(step, context, CREATE_AH, &cmd))
		return no_object(context);
	return add_object(&(struct object){ context, RNICPI_OBJECT_AH, cmd.handle, .key = cmd.pd });
}

struct object *make_qp(struct step *step, struct context *context)
{
	struct object qp = { context, .type = RNICPI_OBJECT_QP };
	struct rnicpi_cmd_create_qp cmd = { 0 };

	cmd.type = CHOOSE(step, RNICPI_QP_RC, RNICPI_QP_UC, RNICPI_QP_UD, RNICPI_QP_RC,
			  RNICPI_QP_UD);
	if (sometimes(step))
		qp.srq = pick_object(PLAIN, context, RNICPI_OBJECT_SRQ);
	/* A late request is done in an interrupt, where it earns no coverage. */
	cmd.cmd.flags = CHOOSE(step, RNICPI_QP_PROMPT, RNICPI_QP_PROMPT, 0);
	cmd.cmd.flags |= sometimes(step) ? RNICPI_QP_SIGNAL_ALL : 0;
	cmd.cap.max_send_wr = CHOOSE(step, 16, 128, 1, 4, 128);
	cmd.cap.max_recv_wr = CHOOSE(step, 32, 128, 0, 4);
	cmd.cap.max_send_sge = CHOOSE(step, 4, 30, 0, 8);
	cmd.cap.max_recv_sge = cmd.cap.max_send_sge;
	cmd.cap.max_inline = CHOOSE(step, 64, 512, 0);
	qp.send_cq = pick_object(step, context, RNICPI_OBJECT_CQ);
	qp.recv_cq = pick_object(step, context, RNICPI_OBJECT_CQ);
	cmd.pd = pick_object(step, context, RNICPI_OBJECT_PD)->handle;
	cmd.send_cq = qp.send_cq->handle;
	cmd.recv_cq = qp.recv_cq->handle;
	cmd.srq = qp.srq ? qp.srq->handle : 0;
	if (!COMMAND(step, context, CREATE_QP, &cmd))
		return no_object(context);

	qp.handle = cmd.handle;
	qp.subtype = cmd.type;
	qp.qpn = cmd.qpn;
	qp.doorbell = cmd.doorbell;
	qp.ring = map_ring(context, &cmd.sq);
	qp.rq = map_ring(context, &cmd.rq);
	return add_object(&qp);
}

struct object *peer_of(struct object *qp)
{
	return qp->peer ?: qp;
}

uint32_t state_of(const struct object *qp)
{
	struct rnicpi_cmd_query_qp cmd = { .qp = qp->handle };

	if (qp->ring && qp->ring->shared)
		return qp->ring->shared->state;
	COMMAND(PLAIN, qp->context, QUERY_QP, &cmd);
	return cmd.info.attr.state;
}

static struct rnicpi_qp_attr pick_attr(struct step *step, const struct object *peer)
{
	struct rnicpi_qp_attr attr = { .port = 1, .dest_qpn = peer->qpn, .notify_drained = 1 };

	attr.av = pick_path(step, peer->context->device);
	attr.path_mtu = CHOOSE(step, 1024, 256, 4096);
	attr.sq_psn = CHOOSE(step, 0, 0xfffffe, 0x7ffffe);
	attr.rq_psn = attr.sq_psn + (rarely(step) ? attr.path_mtu / 1024 - 2 : 0);
	attr.timeout = CHOOSE(step, 10, 1, 14, 0, 31);
	attr.retry_cnt = CHOOSE(step, 7, 1, 0);
	attr.rnr_retry = CHOOSE(step, 7, 1, 0);
	attr.min_rnr_timer = CHOOSE(step, 1, 12, 0);
	attr.max_rd_atomic = CHOOSE(step, 16, 16, 16, 1, 2, 0);
	attr.max_dest_rd_atomic = CHOOSE(step, 16, 16, 16, 1, 2, 0);
	attr.access = pick_access(step) & ACCESS_REMOTE;
	attr.pkey_index = rarely(step) ? 1 + attr.retry_cnt % 2 : 0;
	attr.qkey = rarely(step) ? 1U << 31 | FUZZ_QKEY : FUZZ_QKEY;
	return attr;
}

static void modify(struct step *step, const struct object *qp, const struct rnicpi_qp_attr *attr,
		   uint32_t state, uint32_t mask)
{
	struct rnicpi_cmd_modify_qp cmd = { .qp = qp->handle, .mask = mask, .attr = *attr };

	cmd.attr.state = state;
	COMMAND(step, qp->context, MODIFY_QP, &cmd);
}

static void bring_up(struct step *step, struct object *qp, struct object *peer, uint32_t last)
{
	struct rnicpi_qp_attr attr = pick_attr(step, peer);

	qp->peer = peer;
	for (uint32_t state = RNICPI_QPS_RESET; state <= last; state++)
		modify(step, qp, &attr, state,
		       RNICPI_QP_STATE | required_attrs(qp->subtype, state));
}

/* Both get the same choices, but only @b's commands can be spoiled. */
void connect_qps(struct step *step, struct object *a, struct object *b)
{
	uint32_t last = rarely(step) ? RNICPI_QPS_INIT + step->op.args[0] % 2 : RNICPI_QPS_RTS;
	struct step same = unspoiled(step);

	bring_up(&same, a, b, RNICPI_QPS_RTS);
	if (b != a)
		bring_up(step, b, a, last);
}

static struct object *make_pair(struct step *step)
{
	uint8_t layout = CHOOSE(step, 0x01, 0x10, 0x01, 0x10, 0x00, 0x02);
	struct step same = unspoiled(step);
	struct object *a = fuzz_make_object(&same, context_at(layout >> 4), RNICPI_OBJECT_QP);
	struct object *b = fuzz_make_object(step, context_at(layout & 0xf), RNICPI_OBJECT_QP);

	connect_qps(step, a, b);
	return a;
}

void op_pair(struct step *step)
{
	make_pair(step);
}

struct object *pick_qp(struct step *step)
{
	return find_object(step, NULL, RNICPI_OBJECT_QP, ANY_SUBTYPE) ?: make_pair(PLAIN);
}

void op_connect(struct step *step)
{
	struct object *qp = pick_qp(step), *other = pick_qp(step);

	connect_qps(step, qp, sometimes(step) ? other : peer_of(qp));
}

void op_modify_qp(struct step *step)
{
	struct object *qp = pick_qp(step);
	uint32_t state = CHOOSE(step, RNICPI_QPS_SQD, RNICPI_QPS_RTS, RNICPI_QPS_ERR,
				RNICPI_QPS_RTS, RNICPI_QPS_SQD, RNICPI_QPS_RESET, RNICPI_QPS_INIT,
				RNICPI_QPS_RTR, RNICPI_QPS_SQE);
	uint32_t mask = RNICPI_QP_STATE;
	struct rnicpi_qp_attr attr;

	if (state < RNICPI_QPS_RTS || rarely(step))
		mask |= required_attrs(qp->subtype, state);
	if (sometimes(step))
		mask ^= 1U << (2 + take(step)) % 21;
	attr = pick_attr(step, peer_of(qp));
	attr.cur_state = take(step) % 8;
	modify(step, qp, &attr, state, mask);
}

void op_mcast(struct step *step)
{
	const struct object *qp = find_object(step, NULL, RNICPI_OBJECT_QP, RNICPI_QP_UD) ?:
				  pick_qp(PLAIN);
	struct rnicpi_cmd_mcast cmd = { .qp = qp->handle };

	pick_group(step, &cmd.gid, &cmd.lid);
	if (sometimes(step))
		COMMAND(step, qp->context, DETACH_MCAST, &cmd);
	else
		COMMAND(step, qp->context, ATTACH_MCAST, &cmd);
}
