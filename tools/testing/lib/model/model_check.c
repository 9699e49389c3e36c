// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Comparing what the adapter did with what the model predicted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/verbs/expect.h"
#include "model_parts.h"

#define POLL_BATCH 5
#define MARGIN 256

static const uint8_t completion_opcodes[] = {
	[RNICPI_WR_WRITE] = RNICPI_WC_WRITE,
	[RNICPI_WR_WRITE_IMM] = RNICPI_WC_WRITE,
	[RNICPI_WR_SEND] = RNICPI_WC_SEND,
	[RNICPI_WR_SEND_IMM] = RNICPI_WC_SEND,
	[RNICPI_WR_SEND_INV] = RNICPI_WC_SEND,
	[RNICPI_WR_READ] = RNICPI_WC_READ,
	[RNICPI_WR_COMPARE_SWAP] = RNICPI_WC_COMPARE_SWAP,
	[RNICPI_WR_FETCH_ADD] = RNICPI_WC_FETCH_ADD,
	[RNICPI_WR_ATOMIC_WRITE] = RNICPI_WC_ATOMIC_WRITE,
	[RNICPI_WR_LOCAL_INV] = RNICPI_WC_LOCAL_INV,
	[RNICPI_WR_BIND_MW] = RNICPI_WC_BIND_MW,
	[RNICPI_WR_REG_MR] = RNICPI_WC_REG_MR,
};

static void describe(const struct model_qp *qp)
{
	struct rnicpi_qp_info info = qp_info(qp->ep.qp);
	const struct script *script = &qp->script;

	fprintf(stderr, "# QP %td (type %u, MTU %u) is in %s with %u of %u receives done: %s\n",
		qp - model->qps, qp->type, qp->ep.attr.path_mtu,
		rnicpi_qp_state_str(info.attr.state), script->arrived, script->arrival_count,
		info.why);
	for (unsigned int i = 0; i < script->count; i++) {
		const struct job *job = &script->jobs[i];

		fprintf(stderr, "#  %c %llu: opcode %u, flags %#x, %u bytes in %u pieces: %s\n",
			i == script->completed ? '>' : ' ', (unsigned long long)job->wr.wr_id,
			job->wr.opcode, job->wr.flags, job->pieces.length, job->pieces.count,
			rnicpi_wc_status_str(job->status));
	}
}

static void agree(const struct model_qp *qp, const char *what, uint64_t expected, uint64_t seen)
{
	if (expected == seen)
		return;
	describe(qp);
	describe(qp->peer);
	check_equal(HERE, what, expected, seen);
}

void model_check_memory(const uint8_t *start, size_t length, const char *what)
{
	const uint8_t *shadow = shadow_of(start);
	size_t at = 0;

	if (!memcmp(start, shadow, length))
		return;
	while (at < length - 1 && start[at] == shadow[at])
		at++;
	for_each_qp()
		if (qp->script.count)
			describe(qp);
	fail("byte %zu of %s, at %#tx in the memory, is %#x, not %#x", at, what,
	     start + at - model->memory, start[at], shadow[at]);
}

static void check_pieces(const struct pieces *pieces, const char *what)
{
	for (uint32_t i = 0; i < pieces->count; i++)
		model_check_memory(sge_memory(&pieces->sge[i]), pieces->sge[i].length, what);
}

static bool is_silent(const struct model_qp *qp, const struct job *job)
{
	return !job->status && !(job->wr.flags & RNICPI_SEND_SIGNALED) && !qp->signal_all;
}

static void check_send(struct model_qp *qp, const struct rnicpi_wc *wc)
{
	struct script *script = &qp->script;
	const struct job *job;

	agree(qp, "whether a send is due", true, script->completed < script->count);
	while (is_silent(qp, &script->jobs[script->completed]))
		script->completed++;
	job = &script->jobs[script->completed];

	/* A cut may come at any job, and then flushes all the later ones. */
	if (script->cut && wc->status == RNICPI_WC_WR_FLUSH_ERR)
		for (unsigned int i = script->completed; i < script->count; i++)
			script->jobs[i].status = RNICPI_WC_WR_FLUSH_ERR;

	agree(qp, "a send's ID", job->wr.wr_id, wc->wr_id);
	agree(qp, "a send's status", job->status, wc->status);
	if (!wc->status) {
		agree(qp, "a send's opcode", completion_opcodes[job->wr.opcode], wc->opcode);
		if (job->wr.sg_list)
			agree(qp, "a send's length", job->pieces.length, wc->byte_len);
		check_pieces(&job->pieces, "a completed request's piece");
		model->tally.successes[job->wr.opcode]++;
		model->tally.bytes += job->pieces.length;
	}
	script->completed++;
}

/* A QP takes receives in order, though other QPs may take those of an SRQ in between. */
static struct receive *claim_receive(struct model_qp *qp, uint64_t id)
{
	struct receive_queue *queue = receive_queue_of(qp);
	struct receive *receive = &queue->receives[qp->script.arrived];

	while (qp->ep.qp->srq && receive->id != id && receive < &queue->receives[queue->count - 1])
		receive++;
	agree(qp, "a receive's ID", receive->id, id);
	agree(qp, "whether the receive had completed", false, receive->completed);
	agree(qp, "whether the receive is in order", true, id > qp->script.last_receive_id);
	qp->script.last_receive_id = id;
	receive->completed = true;
	return receive;
}

static void check_receive(struct model_qp *qp, const struct rnicpi_wc *wc)
{
	struct script *script = &qp->script;
	const struct arrival *arrival = &script->arrivals[script->arrived];
	const struct receive *receive;

	agree(qp, "whether a receive is due", true, script->arrived < script->arrival_count);
	receive = claim_receive(qp, wc->wr_id);
	agree(qp, "a receive's status", arrival->wc.status, wc->status);
	script->arrived++;
	if (wc->status)
		return;

	agree(qp, "a receive's opcode", arrival->wc.opcode, wc->opcode);
	agree(qp, "a receive's length", arrival->wc.byte_len, wc->byte_len);
	agree(qp, "a receive's flags", arrival->wc.flags, wc->flags);
	if (wc->flags)
		agree(qp, "the immediate data or key", arrival->wc.imm_data, wc->imm_data);
	if (qp->type == RNICPI_QP_UD) {
		agree(qp, "a datagram's source QP", qp->ep.peer.qpn, wc->src_qpn);
		agree(qp, "a datagram's source LID", qp->ep.peer.lid, wc->slid);
	}
	if (arrival->payload)
		model_scatter(&receive->pieces, arrival->skip, arrival->payload,
			      wc->byte_len - arrival->skip);
	free(arrival->payload);
	check_pieces(&receive->pieces, "a completed receive's piece");
}

static void check_completion(struct rnicpi_cq *cq, const struct rnicpi_wc *wc)
{
	struct model_qp *qp = (struct model_qp *)(uintptr_t)wc->qp_cookie;
	bool is_receive = wc->opcode & RNICPI_WC_RECV;

	CHECK(qp >= model->qps && qp < model->qps + MODEL_QPS);
	CHECK_EQ(qp->ep.qp->qpn, wc->qpn);
	CHECK(cq == (is_receive ? qp->ep.qp->recv_cq : qp->ep.qp->send_cq));
	if (is_receive)
		check_receive(qp, wc);
	else
		check_send(qp, wc);
	model->tally.statuses[wc->status]++;
}

/* Returns whether there was any. */
static bool check_completions(void)
{
	bool any = false;

	for (int i = 0; i < 4; i++) {
		struct rnicpi_cq *cq = model->sides[i / 2].cqs[i % 2];
		struct rnicpi_wc wc[POLL_BATCH];
		int polled = rnicpi_poll_cq(cq, POLL_BATCH, wc);

		CHECK(polled >= 0);
		for (int j = 0; j < polled; j++)
			check_completion(cq, &wc[j]);
		any |= polled;
	}
	return any;
}

static struct model_qp *first_unfinished(bool flushes)
{
	for_each_qp() {
		const struct script *script = &qp->script;
		const struct arrival *next = &script->arrivals[script->arrived];

		if (script->completed < script->count)
			return qp;
		if (script->arrived < script->arrival_count &&
		    (flushes || next->wc.status != RNICPI_WC_WR_FLUSH_ERR))
			return qp;
	}
	return NULL;
}

void model_await(bool flushes)
{
	struct patience patience = { 0 };

	for (struct model_qp *qp; (qp = first_unfinished(flushes));)
		if (!check_completions())
			agree(qp, "whether the QP finished in time", true, be_patient(&patience));
}

/* For a round that is over. Bytes far from its requests are checked at the end of the run. */
void model_check_round(void)
{
	CHECK(!check_completions());
	for (unsigned int i = 0; i < model->unsure_count; i++) {
		const struct unsure_range *range = &model->unsure[i];

		memcpy(shadow_of(range->start), range->start, range->length);
	}
	model_check_memory(model->scratch, model->scratch_used + MARGIN, "the scratch");
	for_each_qp()
		if (qp->peer->script.count)
			model_check_memory(qp->arena, qp->script.extent + MARGIN, "an arena");
}
