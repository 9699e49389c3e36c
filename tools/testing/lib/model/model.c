// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Running the model test's rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "lib/census.h"
#include "lib/sim.h"
#include "lib/verbs/expect.h"
#include "lib/verbs/post.h"
#include "model_parts.h"

static void post_receives(struct receive_queue *queue, struct rnicpi_qp *qp, struct rnicpi_srq *srq)
{
	struct rnicpi_recv_wr list[MAX_RECEIVES];

	if (!queue->count)
		return;
	for (unsigned int i = 0; i < queue->count; i++) {
		list[i] = (struct rnicpi_recv_wr){
			.next = i + 1 < queue->count ? &list[i + 1] : NULL,
			.sg_list = queue->receives[i].pieces.sge,
			.num_sge = queue->receives[i].pieces.count,
			.wr_id = queue->receives[i].id,
		};
	}
	CHECK_OK(srq ? rnicpi_post_srq_recv(srq, list, NULL) : rnicpi_post_recv(qp, list, NULL));
}

static void post_own_receives(bool late)
{
	for_each_qp()
		if (qp->script.late_receives == late)
			post_receives(&qp->script.own, qp->ep.qp, NULL);
}

/* In lists of random lengths. */
static void post_jobs(struct model_qp *qp, unsigned int from, unsigned int to)
{
	struct job *jobs = qp->script.jobs;

	while (from < to) {
		unsigned int count = 1 + below(to - from);

		for (unsigned int i = from; i + 1 < from + count; i++)
			jobs[i].wr.next = &jobs[i + 1].wr;
		CHECK_OK(rnicpi_post_send(qp->ep.qp, &jobs[from].wr, NULL));
		from += count;
	}
}

static void cut(struct model_qp *qp)
{
	struct script *script = &qp->script;

	move_to(&qp->ep, script->cut_to);
	qp->state = script->cut_to;
	/* RESET takes back even the completions that are in the CQ already. */
	if (script->cut_to == RNICPI_QPS_RESET)
		script->completed = script->count;
	for (unsigned int i = script->pause_at ?: script->count; i < script->count; i++)
		script->jobs[i].status = RNICPI_WC_WR_FLUSH_ERR;
	model->tally.cuts++;
}

static void start_script(struct model_qp *qp)
{
	struct script *script = &qp->script;

	post_jobs(qp, 0, script->pause_at);
	if (script->pause_at)
		move_to(&qp->ep, RNICPI_QPS_SQD);
	post_jobs(qp, script->pause_at, script->count);
	if (script->cut)
		cut(qp);
}

static void resume(struct model_qp *qp)
{
	WAIT_FOR(!qp_info(qp->ep.qp).attr.draining);
	CHECK(qp_info(qp->ep.qp).sends_posted >= qp->script.count - qp->script.pause_at);
	CHECK_OK(try_modify(&qp->ep, RNICPI_QPS_RTS, 0));
	model->tally.pauses++;
}

static void set_link_faults(void)
{
	for (int i = 1 + below(3); i; i--) {
		const char *device = one_in(2) ? "sim0" : "sim1";
		uint32_t direction = one_in(2) ? RNICPI_SIM_TX : RNICPI_SIM_RX;
		int fault = RNICPI_SIM_ATTR_DROP_NTH + below(3);

		set_fault(device, direction, fault, 1 + below(one_in(2) ? 10 : 100));
	}
}

static void end_link_faults(void)
{
	restore_simulator();
	/* This overtakes any packet that is still held, which must not meet a new connection. */
	transfer(&model->sides[0].control, &model->sides[1].control, RNICPI_WR_WRITE);
}

/* Checks the states, and brings every QP back to RTS. */
static void recover(void)
{
	for_each_qp()
		if (qp->script.count || qp->peer->script.count)
			expect_state(qp->ep.qp, qp->state);
	for_each_qp()
		if (connection_ends(qp) && qp->state != RNICPI_QPS_RESET)
			move_to(&qp->ep, RNICPI_QPS_ERR);
	model_await(true);

	for (struct model_qp *qp = model->qps; qp < model->qps + MODEL_QPS; qp += 2)
		if (connection_ends(qp) || one_in(20))
			model_connect(qp);
	for_each_qp() {
		if (qp->state == RNICPI_QPS_SQE)
			CHECK_OK(try_modify(&qp->ep, RNICPI_QPS_RTS, 0));
		qp->state = RNICPI_QPS_RTS;
	}
}

static void run_round(void)
{
	model_plan_round();
	if (model->link_faults)
		set_link_faults();
	for (int i = 0; i < 2; i++)
		post_receives(&model->sides[i].shared, NULL, model->sides[i].srq);
	post_own_receives(false);
	for_each_qp()
		start_script(qp);
	post_own_receives(true);
	for_each_qp()
		if (qp->script.pause_at && !qp->script.cut)
			resume(qp);
	model_await(false);
	if (model->link_faults)
		end_link_faults();
	recover();
	model_check_round();
}

static unsigned int count_link_faults(const struct endpoint *ep)
{
	return counted(ep, "link_dropped") + counted(ep, "link_duplicated") +
	       counted(ep, "link_reordered");
}

struct model_tally model_run(uint64_t seed, unsigned int rounds)
{
	struct census before = take_census();
	struct model_tally tally;

	fprintf(stderr, "# seed %#llx, %u rounds\n", (unsigned long long)seed, rounds);
	model_open(seed);
	for (unsigned int round = 1; round <= rounds; round++) {
		note("tools/vm/run env RNICPI_MODEL_SEED=%#llx RNICPI_MODEL_ROUNDS=%u %s -t %s",
		     (unsigned long long)seed, round, program_invocation_short_name, "any_seed");
		run_round();
	}
	model_check_memory(model->memory, model->size, "all the memory");

	tally = model->tally;
	tally.link_faults = count_link_faults(&model->sides[0].control) +
			    count_link_faults(&model->sides[1].control);
	fprintf(stderr,
		"# %u successes, %llu MiB, %u flushes, %u pauses, %u cuts, %u link faults\n",
		tally.statuses[RNICPI_WC_SUCCESS], (unsigned long long)(tally.bytes / MIB),
		tally.statuses[RNICPI_WC_WR_FLUSH_ERR], tally.pauses, tally.cuts,
		tally.link_faults);
	model_close();
	expect_census(&before);
	return tally;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);
	uint64_t value;
	char *end;

	if (!text)
		return otherwise;
	value = strtoull(text, &end, 0);
	if (end == text || *end)
		fail("%s is not a number", name);
	return value;
}

void model_run_fresh(unsigned int rounds)
{
	uint64_t seed;

	CHECK_EQ(sizeof(seed), getrandom(&seed, sizeof(seed), 0));
	model_run(setting("RNICPI_MODEL_SEED", seed), setting("RNICPI_MODEL_ROUNDS", rounds));
}

void model_expect_coverage(const struct model_tally *tally)
{
	for (uint32_t opcode = 0; opcode <= RNICPI_WR_REG_MR; opcode++)
		if ((opcode <= RNICPI_WR_SEND_INV || opcode >= RNICPI_WR_ATOMIC_WRITE) &&
		    !tally->successes[opcode])
			fail("no request with opcode %u succeeded", opcode);
	for (uint32_t status = RNICPI_WC_LOC_LEN_ERR; status <= RNICPI_WC_REM_OP_ERR; status++) {
		/* These come only of a corrupt ring or a broken peer; 3 is no status. */
		if (status == RNICPI_WC_LOC_QP_OP_ERR || status == RNICPI_WC_BAD_RESP_ERR ||
		    status == 3)
			continue;
		if (!tally->statuses[status])
			fail("nothing completed with \"%s\"", rnicpi_wc_status_str(status));
	}
	CHECK(tally->pauses && tally->cuts && tally->link_faults);
}
