// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The reference model. It carries out one request at a time, whole, on the shadow
 * memory, and knows nothing of packets or of what the planner meant.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/verbs/post.h"
#include "model_parts.h"

static bool covers(uint64_t base, uint64_t size, uint64_t start, uint64_t length)
{
	return start >= base && start + length <= base + size;
}

static bool piece_is_usable(const struct side *side, const struct rnicpi_sge *sge, bool write)
{
	if (sge->lkey == side->key)
		return covers((uintptr_t)model->source, SOURCE_SIZE + SCRATCH_SIZE, sge->addr,
			      sge->length);
	return sge->lkey == side->read_only_key && !write;
}

/* Returns how many bytes come before the first piece that is refused. */
static uint32_t usable_length(const struct side *side, const struct pieces *pieces, bool write)
{
	uint32_t length = 0;

	for (const struct rnicpi_sge *sge = pieces->sge; sge < pieces->sge + pieces->count; sge++) {
		if (sge->length && !piece_is_usable(side, sge, write))
			break;
		length += sge->length;
	}
	return length;
}

static struct grant *find_grant(struct model_qp *qp, uint32_t key)
{
	for (struct grant *grant = qp->grants; grant < qp->grants + GRANT_KINDS; grant++)
		if (grant->key == key)
			return grant;
	return NULL;
}

/* Returns the real memory that a request reaches at @qp, or NULL if it is refused. */
static uint8_t *remote_memory(struct model_qp *qp, const struct rnicpi_send_wr *wr, uint32_t length)
{
	const struct grant *grant = find_grant(qp, wr->rdma.rkey);

	if (!length)
		return qp->arena;
	if (!grant || !grant->valid ||
	    !covers(grant->iova, ARENA_SIZE, wr->rdma.remote_addr, length))
		return NULL;
	return qp->arena + (wr->rdma.remote_addr - grant->iova);
}

static void mark_unsure(uint8_t *start, size_t length)
{
	model->unsure[model->unsure_count++] = (struct unsure_range){ start, length };
}

static void mark_pieces_unsure(const struct pieces *pieces, uint32_t length)
{
	for (const struct rnicpi_sge *sge = pieces->sge; length; sge++) {
		uint32_t step = MIN(length, sge->length);

		mark_unsure(sge_memory(sge), step);
		length -= step;
	}
}

/* The caller frees the result. */
static uint8_t *gather(const struct pieces *pieces)
{
	uint8_t *data = MADE(malloc(pieces->length + 1)), *end = data;

	for (const struct rnicpi_sge *sge = pieces->sge; sge < pieces->sge + pieces->count; sge++)
		end = mempcpy(end, shadow_of(sge_memory(sge)), sge->length);
	return data;
}

void model_scatter(const struct pieces *pieces, uint32_t skip, const uint8_t *data, uint32_t length)
{
	for (const struct rnicpi_sge *sge = pieces->sge; length; sge++) {
		uint32_t skipped = MIN(skip, sge->length);
		uint32_t step = MIN(length, sge->length - skipped);

		memcpy(shadow_of(sge_memory(sge)) + skipped, data, step);
		skip -= skipped;
		data += step;
		length -= step;
	}
}

static struct arrival *take_receive(struct model_qp *qp, const struct pieces *pieces,
				    uint32_t status)
{
	struct receive_queue *queue = receive_queue_of(qp);
	struct arrival *arrival = &qp->script.arrivals[qp->script.arrival_count++];

	CHECK(queue->count < MAX_RECEIVES);
	queue->receives[queue->count++] = (struct receive){ *pieces, ++model->last_id, false };
	*arrival = (struct arrival){ .wc.status = status, .wc.opcode = RNICPI_WC_RECV };
	return arrival;
}

/* A receive that no message will complete, on a QP that will enter ERR. */
void model_predict_flush(struct model_qp *qp, const struct pieces *receive)
{
	take_receive(qp, receive, RNICPI_WC_WR_FLUSH_ERR);
}

/* Returns @status, for the requester. */
static uint32_t fail_responder(struct model_qp *qp, uint32_t status)
{
	qp->state = RNICPI_QPS_ERR;
	return status;
}

static void add_immediate(struct arrival *arrival, const struct rnicpi_send_wr *wr)
{
	arrival->wc.flags = RNICPI_WC_WITH_IMM;
	arrival->wc.imm_data = wr->imm_data;
}

static uint32_t serve_send(struct model_qp *qp, const struct job *job)
{
	uint32_t skip = qp->type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;
	uint32_t usable = usable_length(qp->side, &job->receive, true);
	uint32_t length = skip + job->pieces.length;
	struct arrival *arrival;

	if (qp->type == RNICPI_QP_UD && job->wr.ud.qkey != TEST_QKEY)
		return RNICPI_WC_SUCCESS;
	if (length > usable) {
		bool too_short = usable == job->receive.length;

		mark_pieces_unsure(&job->receive, usable);
		take_receive(qp, &job->receive,
			     too_short ? RNICPI_WC_LOC_LEN_ERR : RNICPI_WC_LOC_PROT_ERR);
		return fail_responder(qp,
				      too_short ? RNICPI_WC_REM_INV_REQ_ERR : RNICPI_WC_REM_OP_ERR);
	}

	/* Which of an SRQ's receives gets the data is known only from the completion. */
	arrival = take_receive(qp, &job->receive, RNICPI_WC_SUCCESS);
	arrival->payload = gather(&job->pieces);
	arrival->skip = skip;
	arrival->wc.byte_len = length;
	if (job->wr.opcode == RNICPI_WR_SEND_IMM)
		add_immediate(arrival, &job->wr);
	if (job->wr.opcode == RNICPI_WR_SEND_INV) {
		find_grant(qp, job->wr.invalidate_rkey)->valid = false;
		arrival->wc.flags = RNICPI_WC_WITH_INV;
		arrival->wc.invalidated_rkey = job->wr.invalidate_rkey;
	}
	return RNICPI_WC_SUCCESS;
}

static uint32_t serve_write(struct model_qp *qp, const struct job *job)
{
	uint8_t *target = remote_memory(qp, &job->wr, job->pieces.length), *data;
	bool immediate = job->wr.opcode == RNICPI_WR_WRITE_IMM;

	if (!target && qp->type == RNICPI_QP_UC)
		return RNICPI_WC_SUCCESS;
	if (!target) {
		if (immediate && job->pieces.length <= qp->ep.attr.path_mtu)
			take_receive(qp, &job->receive, RNICPI_WC_LOC_ACCESS_ERR);
		return fail_responder(qp, RNICPI_WC_REM_ACCESS_ERR);
	}

	data = gather(&job->pieces);
	memcpy(shadow_of(target), data, job->pieces.length);
	free(data);
	if (immediate) {
		struct arrival *arrival = take_receive(qp, &job->receive, RNICPI_WC_SUCCESS);

		arrival->wc.opcode = RNICPI_WC_RECV_WRITE_IMM;
		arrival->wc.byte_len = job->pieces.length;
		add_immediate(arrival, &job->wr);
	}
	return RNICPI_WC_SUCCESS;
}

static bool is_write(uint32_t opcode)
{
	return opcode == RNICPI_WR_WRITE || opcode == RNICPI_WR_WRITE_IMM;
}

/* The bytes before a bad piece may have gone out. */
static void send_in_part(struct model_qp *qp, const struct job *job, uint32_t length)
{
	if (is_write(job->wr.opcode))
		mark_unsure(remote_memory(qp->peer, &job->wr, length), length);
	else
		mark_pieces_unsure(&job->receive, length);
	if (takes_receive(job->wr.opcode))
		model_predict_flush(qp->peer, &job->receive);
}

static uint32_t do_send_or_write(struct model_qp *qp, const struct job *job)
{
	uint32_t usable = usable_length(qp->side, &job->pieces, false), status;

	if (qp->type == RNICPI_QP_UD && job->pieces.length > UD_MTU)
		return RNICPI_WC_LOC_LEN_ERR;
	if (!(job->wr.flags & RNICPI_SEND_INLINE) && usable < job->pieces.length) {
		if (usable)
			send_in_part(qp, job, usable);
		return RNICPI_WC_LOC_PROT_ERR;
	}
	/* A reliable requester would have failed with its peer. */
	if (qp->peer->state == RNICPI_QPS_ERR)
		return RNICPI_WC_SUCCESS;
	status = is_write(job->wr.opcode) ? serve_write(qp->peer, job) : serve_send(qp->peer, job);
	return qp->type == RNICPI_QP_RC ? status : RNICPI_WC_SUCCESS;
}

static uint32_t store_response(struct model_qp *qp, const struct job *job, const uint8_t *data)
{
	uint32_t usable = usable_length(qp->side, &job->pieces, true);

	if (usable < job->pieces.length || qp->script.cut)
		mark_pieces_unsure(&job->pieces, usable);
	if (usable < job->pieces.length)
		return RNICPI_WC_LOC_PROT_ERR;
	model_scatter(&job->pieces, 0, data, job->pieces.length);
	return RNICPI_WC_SUCCESS;
}

static uint32_t do_read(struct model_qp *qp, const struct job *job)
{
	const uint8_t *target = remote_memory(qp->peer, &job->wr, job->pieces.length);

	if (!target)
		return fail_responder(qp->peer, RNICPI_WC_REM_ACCESS_ERR);
	return store_response(qp, job, shadow_of(target));
}

static uint32_t do_atomic(struct model_qp *qp, const struct job *job)
{
	const struct rnicpi_send_wr *wr = &job->wr;
	uint8_t *target = remote_memory(qp->peer, wr, sizeof(uint64_t));
	uint64_t old;

	if (wr->opcode != RNICPI_WR_ATOMIC_WRITE && job->pieces.length != sizeof(old))
		return RNICPI_WC_LOC_LEN_ERR;
	if (wr->rdma.remote_addr % sizeof(old))
		return fail_responder(qp->peer, RNICPI_WC_REM_INV_REQ_ERR);
	if (!target)
		return fail_responder(qp->peer, RNICPI_WC_REM_ACCESS_ERR);

	old = word_at(shadow_of(target));
	if (wr->opcode == RNICPI_WR_FETCH_ADD)
		set_word(shadow_of(target), old + wr->rdma.compare_add);
	else if (wr->opcode == RNICPI_WR_ATOMIC_WRITE || old == wr->rdma.compare_add)
		set_word(shadow_of(target), wr->rdma.swap);
	return store_response(qp, job, (const uint8_t *)&old);
}

static uint32_t make_valid(struct grant *grant, uint32_t key, uint64_t iova, uint32_t access)
{
	if (grant->valid)
		return RNICPI_WC_MW_BIND_ERR;
	*grant = (struct grant){ access & RNICPI_ACCESS_ZERO_BASED ? 0 : iova, key, true };
	return RNICPI_WC_SUCCESS;
}

static uint32_t carry_out(struct model_qp *qp, const struct job *job)
{
	const struct rnicpi_send_wr *wr = &job->wr;

	switch (wr->opcode) {
	case RNICPI_WR_BIND_MW:
		return make_valid(&qp->grants[GRANT_WINDOW], wr->bind.rkey, wr->bind.addr,
				  wr->bind.access);
	case RNICPI_WR_REG_MR:
		return make_valid(&qp->grants[GRANT_FAST], wr->reg.key, wr->reg.iova,
				  wr->reg.access);
	case RNICPI_WR_LOCAL_INV:
		find_grant(qp, wr->invalidate_rkey)->valid = false;
		return RNICPI_WC_SUCCESS;
	case RNICPI_WR_READ:
		return do_read(qp, job);
	case RNICPI_WR_COMPARE_SWAP:
	case RNICPI_WR_FETCH_ADD:
	case RNICPI_WR_ATOMIC_WRITE:
		return do_atomic(qp, job);
	default:
		return do_send_or_write(qp, job);
	}
}

/* Sets the job's status, and has all its effects. */
void model_predict(struct model_qp *qp, struct job *job)
{
	if (qp->state != RNICPI_QPS_RTS) {
		job->status = RNICPI_WC_WR_FLUSH_ERR;
		return;
	}
	job->status = carry_out(qp, job);
	if (job->status)
		qp->state = qp->type == RNICPI_QP_RC ? RNICPI_QPS_ERR : RNICPI_QPS_SQE;
	else if (qp->script.cut && is_write(job->wr.opcode))
		mark_unsure(remote_memory(qp->peer, &job->wr, job->pieces.length),
			    job->pieces.length);
}
