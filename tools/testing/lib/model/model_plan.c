// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Inventing a round. The plan avoids only what has no one right result: errors on a
 * connection with traffic both ways, a NAK that a faulty link could lose, and
 * requests that overtake a READ for want of a fence.
 */
#include <string.h>
#include <sys/param.h>

#include "lib/verbs/post.h"
#include "model_parts.h"

#define OP(name) (1U << RNICPI_WR_##name)
#define SENDS (OP(SEND) | OP(SEND_IMM) | OP(SEND_INV))
#define WRITES (OP(WRITE) | OP(WRITE_IMM))
#define FETCHES (OP(COMPARE_SWAP) | OP(FETCH_ADD))
#define ATOMICS (FETCHES | OP(ATOMIC_WRITE))
#define REMOTES (WRITES | OP(READ) | ATOMICS)
#define GRANTS (OP(BIND_MW) | OP(REG_MR))
#define LOCALS (GRANTS | OP(LOCAL_INV))
#define WITH_PIECES (SENDS | WRITES | OP(READ) | FETCHES)

/* Above this much scratch, messages are small, so that the rest of the round fits. */
#define LARGE_BUDGET (3 * MIB / 2)

/* What the jobs so far mean for the next one on their QP. */
struct history {
	size_t read_start, read_end; /* in the peer's arena, since the last fence */
	struct rnicpi_sge last_sink;
	bool needs_fence;
};

static bool is_among(const struct job *job, uint32_t opcodes)
{
	return opcodes >> job->wr.opcode & 1;
}

static uint32_t possible_opcodes(const struct model_qp *qp)
{
	uint32_t opcodes = OP(SEND) | OP(SEND_IMM);

	if (qp->type != RNICPI_QP_UD)
		opcodes |= WRITES | (qp->script.changes_keys ? LOCALS : 0);
	if (qp->type == RNICPI_QP_RC)
		opcodes |= REMOTES | (qp->peer->script.changes_keys ? 0 : OP(SEND_INV));
	/* Behind a request that fails, these may take effect and then be flushed. */
	if (qp->state != RNICPI_QPS_RTS)
		opcodes &= ~(OP(BIND_MW) | OP(REG_MR));
	return qp->script.cut ? opcodes & (OP(WRITE) | OP(READ)) : opcodes;
}

static uint32_t opcodes_for_flaw(const struct model_qp *qp, enum flaw flaw)
{
	bool datagram = qp->type == RNICPI_QP_UD;

	switch (flaw) {
	case FLAW_LKEY:
	case FLAW_LOCAL_RANGE:
		return WITH_PIECES;
	case FLAW_LENGTH:
		return datagram ? SENDS : FETCHES;
	case FLAW_KEY_STILL_VALID:
		return (qp->grants[GRANT_WINDOW].valid ? OP(BIND_MW) : 0) |
		       (qp->grants[GRANT_FAST].valid ? OP(REG_MR) : 0);
	case FLAW_RKEY:
	case FLAW_REMOTE_RANGE:
		return qp->type == RNICPI_QP_RC ? REMOTES : OP(WRITE);
	case FLAW_MISALIGNED:
		return ATOMICS;
	case FLAW_SHORT_RECEIVE:
	case FLAW_RECEIVE_KEY:
		return qp->peer->ep.qp->srq || datagram ? 0 : SENDS;
	case FLAW_QKEY:
		return datagram ? SENDS : 0;
	default:
		return ~opcodes_for_flaw(qp, FLAW_KEY_STILL_VALID);
	}
}

static uint32_t pick_bit(uint32_t bits)
{
	for (uint32_t skip = below(__builtin_popcount(bits)); skip; skip--)
		bits &= bits - 1;
	return __builtin_ctz(bits);
}

static uint32_t pick_length(const struct model_qp *qp, size_t limit)
{
	uint32_t length;

	if (model->scratch_used > LARGE_BUDGET)
		limit = MIN(limit, SMALL_MESSAGE);
	switch (qp->script.cut ? 0 : below(12)) {
	case 0:
		return below(limit + 1);
	case 1:
		return 0;
	case 2 ... 5:
		length = (1 + below(3)) * qp->ep.attr.path_mtu - 1;
		length += below(3);
		break;
	case 6 ... 8:
		length = below(SMALL_MESSAGE);
		break;
	default:
		length = 1 + below(100);
	}
	return MIN(length, limit);
}

static uint8_t *take_scratch(uint32_t length)
{
	uint8_t *start = model->scratch + model->scratch_used + below(16);

	model->scratch_used = start + length - model->scratch;
	CHECK(model->scratch_used < SCRATCH_SIZE);
	return start;
}

static uint8_t *take_source(uint32_t length)
{
	return model->source + below(SOURCE_SIZE - length + 1);
}

/* Some pieces are empty, and those have keys that must not be looked at. */
static void split(struct pieces *pieces, uint32_t length, uint32_t max_count,
		  const struct side *side, uint8_t *(*place)(uint32_t length))
{
	pieces->length = length;
	pieces->count = one_in(2) ? 1 + below(max_count) : length || one_in(2);
	for (uint32_t i = 0, left = pieces->count; left; i++, left--) {
		uint32_t size = left == 1 ? length : below(2 * length / left + 1);

		pieces->sge[i] = (struct rnicpi_sge){
			(uintptr_t)place(size), size, size ? side->key : side->stale_key
		};
		length -= size;
	}
}

static uint32_t bad_key(const struct side *side, bool needs_rights)
{
	const uint32_t keys[] = { side->stale_key, side->foreign_key, side->read_only_key };

	return keys[below(2 + needs_rights)];
}

/* Returns a piece that is not empty, and that starts within @length bytes. */
static struct rnicpi_sge *pick_piece(struct pieces *pieces, uint32_t length)
{
	struct rnicpi_sge *sge = pieces->sge;

	for (uint32_t byte = below(length); byte >= sge->length; sge++)
		byte -= sge->length;
	return sge;
}

static uint32_t plan_length(const struct model_qp *qp, const struct job *job, enum flaw flaw)
{
	size_t limit = qp->peer->script.extent;

	if (is_among(job, ATOMICS))
		return flaw == FLAW_LENGTH ? 1 + below(7) : sizeof(uint64_t);
	if (qp->type == RNICPI_QP_UD && flaw == FLAW_LENGTH)
		return UD_MTU + 1 + below(8);
	if (is_among(job, SENDS))
		limit = qp->peer->ep.qp->srq ? SMALL_MESSAGE : ARENA_SIZE;
	if (qp->type == RNICPI_QP_UD)
		limit = UD_MTU;
	return pick_length(qp, limit) ?: flaw != FLAW_NONE;
}

static void plan_pieces(struct model_qp *qp, struct job *job, uint32_t length, enum flaw flaw,
			struct history *history)
{
	const struct rnicpi_qp_cap *cap = &qp->ep.qp->cap;
	bool sink = !is_among(job, SENDS | WRITES);
	struct pieces *pieces = &job->pieces;
	struct rnicpi_sge *sge;

	split(pieces, length, cap->max_send_sge, qp->side, sink ? take_scratch : take_source);
	if (flaw == FLAW_LKEY || flaw == FLAW_LOCAL_RANGE) {
		/* Half a message would leave an SRQ, or a QP that goes on, with a used receive. */
		bool anywhere = sink || (qp->type == RNICPI_QP_RC && !qp->peer->ep.qp->srq);

		sge = pick_piece(pieces, anywhere ? length : 1);
		if (flaw == FLAW_LKEY)
			sge->lkey = bad_key(qp->side, sink);
		else
			sge->addr = (uintptr_t)model->source - 1 - below(sge->length);
		/* A bad sink is found late, when the next request could have gone out. */
		history->needs_fence = sink;
	} else if (sink && length) {
		history->last_sink = *pick_piece(pieces, length);
	} else if (!sink && length <= cap->max_inline && one_in(2)) {
		job->wr.flags |= RNICPI_SEND_INLINE;
		pieces->sge[0].lkey = qp->side->stale_key;
	} else if (!sink && length && length <= history->last_sink.length && one_in(2)) {
		/* Pass on what a READ or an atomic has just brought. */
		pieces->count = 1;
		pieces->sge[0] = history->last_sink;
		pieces->sge[0].length = length;
		job->wr.flags |= RNICPI_SEND_FENCE;
	}
	job->wr.sg_list = pieces->sge;
	job->wr.num_sge = pieces->count;
}

static void plan_receive(struct model_qp *qp, struct pieces *receive, uint32_t length,
			 enum flaw flaw)
{
	uint32_t skip = qp->type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;
	const struct rnicpi_qp *verbs = qp->ep.qp;
	uint32_t room = skip + length;

	/* Any of an SRQ's receives must do for any of its messages. */
	if (verbs->srq)
		room = RNICPI_GRH_SIZE + SMALL_MESSAGE;
	else if (flaw == FLAW_SHORT_RECEIVE)
		room -= one_in(2) ? 1 : 1 + below(room);
	else if (one_in(2))
		room += below(100);
	split(receive, room, verbs->srq ? MAX_PIECES : verbs->cap.max_recv_sge, qp->side,
	      take_scratch);
	if (flaw == FLAW_RECEIVE_KEY)
		pick_piece(receive, length)->lkey = bad_key(qp->side, true);
}

static void plan_target(struct model_qp *qp, struct job *job, uint32_t length, enum flaw flaw,
			struct history *history)
{
	struct model_qp *peer = qp->peer;
	unsigned int kind = peer->script.changes_keys ? GRANT_REGION : below(GRANT_KINDS);
	const struct grant *grant = &peer->grants[kind];
	size_t offset = below(peer->script.extent - length + 1);
	struct rnicpi_send_wr *wr = &job->wr;
	bool spoil_key = flaw == FLAW_RKEY || (!length && one_in(2));

	if (!grant->valid && !spoil_key)
		grant = &peer->grants[GRANT_REGION];
	if (is_among(job, ATOMICS)) {
		/* A few words, so that atomics meet each other. */
		offset = below(4) * sizeof(uint64_t);
		wr->rdma.swap = model_random();
		wr->rdma.compare_add = one_in(2) ? model_random() :
						   word_at(shadow_of(peer->arena + offset));
	}
	wr->rdma.rkey = spoil_key && grant->valid ? bad_key(peer->side, true) : grant->key;
	wr->rdma.remote_addr = grant->iova + offset + (flaw == FLAW_MISALIGNED ? 1 + below(7) : 0);
	if (flaw == FLAW_REMOTE_RANGE) {
		uint32_t excess = is_among(job, ATOMICS) ? sizeof(uint64_t) : 1 + below(length);

		wr->rdma.remote_addr = grant->iova && one_in(2) ?
					       grant->iova - excess :
					       grant->iova + ARENA_SIZE - length + excess;
		peer->script.extent = ARENA_SIZE;
	}

	if (wr->opcode == RNICPI_WR_READ) {
		history->read_start = history->read_end ? MIN(history->read_start, offset) : offset;
		history->read_end = MAX(history->read_end, offset + length);
	} else if (offset < history->read_end && offset + length > history->read_start) {
		wr->flags |= RNICPI_SEND_FENCE;
	}
}

static void plan_key_change(struct model_qp *qp, struct rnicpi_send_wr *wr)
{
	uint32_t access = ACCESS_REMOTE | (one_in(3) ? RNICPI_ACCESS_ZERO_BASED : 0);

	if (wr->opcode == RNICPI_WR_BIND_MW) {
		wr->bind.mw = qp->window;
		wr->bind.mr = qp->region;
		wr->bind.addr = qp->region->iova;
		wr->bind.length = ARENA_SIZE;
		wr->bind.rkey = rnicpi_next_key(qp->grants[GRANT_WINDOW].key);
		wr->bind.access = access;
	} else if (wr->opcode == RNICPI_WR_REG_MR) {
		wr->reg.mr = qp->fast;
		wr->reg.iova = (model_random() >> 13) * PAGE;
		wr->reg.key = rnicpi_next_key(qp->grants[GRANT_FAST].key);
		wr->reg.access = access | RNICPI_ACCESS_LOCAL_WRITE;
	} else {
		wr->invalidate_rkey = qp->grants[GRANT_WINDOW + below(2)].key;
	}
}

static void plan_message(struct model_qp *qp, struct job *job, enum flaw flaw,
			 struct history *history)
{
	uint32_t length = plan_length(qp, job, flaw);
	struct rnicpi_send_wr *wr = &job->wr;

	wr->imm_data = model_random();
	if (is_among(job, WITH_PIECES))
		plan_pieces(qp, job, length, flaw, history);
	if (is_among(job, REMOTES))
		plan_target(qp, job, length, flaw, history);
	if (takes_receive(wr->opcode))
		plan_receive(qp->peer, &job->receive, is_among(job, SENDS) ? length : 0, flaw);
	if (wr->opcode == RNICPI_WR_SEND_INV) {
		wr->invalidate_rkey = qp->peer->grants[GRANT_WINDOW + below(2)].key;
		wr->flags |= history->read_end ? RNICPI_SEND_FENCE : 0;
	}
	if (qp->type == RNICPI_QP_UD) {
		wr->ud.ah = qp->ep.ah;
		wr->ud.qpn = qp->ep.peer.qpn;
		wr->ud.qkey = TEST_QKEY + (flaw == FLAW_QKEY);
	}
}

/* Returns a flaw that the QP's next job can have. */
static enum flaw pick_flaw(const struct model_qp *qp)
{
	enum flaw flaw;

	do
		flaw = 1 + below((model->link_faults ? FLAW_RKEY : FLAWS) - 1);
	while (!(possible_opcodes(qp) & opcodes_for_flaw(qp, flaw)));
	return flaw;
}

static void plan_job(struct model_qp *qp, struct job *job, bool flawed, struct history *history)
{
	enum flaw flaw = flawed ? pick_flaw(qp) : FLAW_NONE;
	struct rnicpi_send_wr *wr = &job->wr;

	memset(job, 0, sizeof(*job));
	wr->wr_id = ++model->last_id;
	wr->opcode = pick_bit(possible_opcodes(qp) & opcodes_for_flaw(qp, flaw));
	/* The last completion says that the QP is done. */
	if (one_in(2) || qp->script.cut || job == &qp->script.jobs[qp->script.count - 1])
		wr->flags |= RNICPI_SEND_SIGNALED;
	if (one_in(10) || history->needs_fence)
		wr->flags |= RNICPI_SEND_FENCE;
	if (takes_receive(wr->opcode) && one_in(4))
		wr->flags |= RNICPI_SEND_SOLICITED;

	if (is_among(job, LOCALS))
		plan_key_change(qp, wr);
	else
		plan_message(qp, job, flaw, history);
	if (wr->flags & RNICPI_SEND_FENCE && wr->opcode != RNICPI_WR_READ)
		history->read_end = 0;
	model_predict(qp, job);
}

static void plan_jobs(struct model_qp *qp, bool with_flaw)
{
	struct script *script = &qp->script;
	struct history history = { 0 };
	unsigned int flawed;

	script->count = 1 + below(MAX_JOBS);
	flawed = with_flaw ? below(script->count) : MAX_JOBS;
	if (!with_flaw && one_in(script->cut ? 2 : 6))
		script->pause_at = below(script->count);
	for (unsigned int i = 0; i < script->count; i++)
		plan_job(qp, &script->jobs[i], i == flawed, &history);
}

static void clear_script(struct model_qp *qp)
{
	static const size_t extents[] = { 64, 2 * KIB, 16 * KIB, 16 * KIB, ARENA_SIZE };
	struct script *script = &qp->script;

	script->count = 0;
	script->completed = 0;
	script->pause_at = 0;
	script->cut = false;
	script->arrival_count = 0;
	script->arrived = 0;
	script->own.count = 0;
	script->changes_keys = one_in(3);
	script->late_receives = qp->type == RNICPI_QP_RC && one_in(4);
	script->extent = extents[below(sizeof(extents) / sizeof(*extents))];
}

static void plan_spare_receives(struct model_qp *qp)
{
	struct pieces receive;

	for (int i = qp->ep.qp->srq ? 0 : below(3); i; i--) {
		plan_receive(qp, &receive, 100, FLAW_NONE);
		model_predict_flush(qp, &receive);
	}
}

static void plan_pair(struct model_qp *qp)
{
	/* A faulty link would lose unreliable messages. */
	if (model->link_faults && qp->type != RNICPI_QP_RC)
		return;
	switch (below(12)) {
	case 0 ... 2:
		return;
	case 3 ... 5:
		plan_jobs(qp, true);
		break;
	case 6:
		qp->script.cut = qp->type != RNICPI_QP_UD && !model->link_faults;
		qp->script.cut_to = one_in(2) ? RNICPI_QPS_ERR : RNICPI_QPS_RESET;
		qp->peer->script.extent = ARENA_SIZE;
		plan_jobs(qp, false);
		break;
	default:
		plan_jobs(qp, false);
		plan_jobs(qp->peer, false);
	}
	if (connection_ends(qp) && !qp->script.cut) {
		plan_spare_receives(qp);
		plan_spare_receives(qp->peer);
	}
}

void model_plan_round(void)
{
	unsigned int first = below(MODEL_QPS);

	model->link_faults = one_in(4);
	model->scratch_used = 0;
	model->unsure_count = 0;
	model->sides[0].shared.count = 0;
	model->sides[1].shared.count = 0;
	for_each_qp()
		clear_script(qp);
	/* The first pairs use up the scratch for large messages, so all take that place in turn. */
	for (unsigned int i = 0; i < MODEL_QPS; i += 2)
		plan_pair(&model->qps[((first + i) % MODEL_QPS) ^ below(2)]);
}
