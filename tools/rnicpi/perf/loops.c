// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The timed part. It makes no system call of its own, so the library's kicks are all there are. */
#include <string.h>

#include "perf.h"

#define POLL_BATCH 16

/* What the last reap() found. */
static struct rnicpi_wc reaped[POLL_BATCH];

static uint64_t slot_offset(const struct perf_side *side, uint64_t index)
{
	return index % side->buffers.slots * side->buffers.stride;
}

static _Noreturn void die_failed(const struct perf_side *side, const struct rnicpi_wc *wc)
{
	struct rnicpi_qp_info info;
	const char *why = rnicpi_query_qp(side->qp, &info) ? rnicpi_last_refusal() : info.why;

	die("%s: a %s failed: %s%s%s", side->context->attr.name,
	    wc->opcode & RNICPI_WC_RECV ? "receive" : "request", rnicpi_wc_status_str(wc->status),
	    *why ? ": " : "", why);
}

/* Returns how many completions it found, all of them successes. */
static int reap(const struct perf_side *side, struct rnicpi_cq *cq, int max)
{
	int count = rnicpi_poll_cq(cq, max, reaped);

	if (count < 0)
		die("%s: cannot poll: %s", side->context->attr.name, rnicpi_last_refusal());
	for (int i = 0; i < count; i++)
		if (reaped[i].status != RNICPI_WC_SUCCESS)
			die_failed(side, &reaped[i]);
	return count;
}

/* Operations are counted from 0, and a request's ID is its index. */
static void post_request(const struct perf_side *side, uint64_t index, bool signaled)
{
	const struct perf_settings *settings = side->settings;
	bool outbound = RNICPI_WRS_WITH_PAYLOAD & 1U << settings->test->opcode;
	uint64_t offset = slot_offset(side, index);
	const struct rnicpi_send_wr *bad_wr;
	struct rnicpi_sge sge = {
		.addr = (outbound ? side->local.out : side->local.in) + offset,
		.length = settings->size,
		.lkey = side->mr->lkey,
	};
	struct rnicpi_send_wr wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = settings->test->opcode,
		.flags = (signaled ? RNICPI_SEND_SIGNALED : 0) |
			 (settings->use_inline ? RNICPI_SEND_INLINE : 0),
		.rdma.remote_addr = (outbound ? side->remote.in : side->remote.out) + offset,
		.rdma.rkey = side->remote.rkey,
		.rdma.compare_add = 1,
	};

	if (rnicpi_post_send(side->qp, &wr, &bad_wr))
		die("%s: cannot post: %s", side->context->attr.name, rnicpi_last_refusal());
}

static void post_receive(const struct perf_side *side, uint64_t index)
{
	struct rnicpi_sge sge = {
		.addr = side->local.in + slot_offset(side, index),
		.length = side->settings->size,
		.lkey = side->mr->lkey,
	};
	struct rnicpi_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };
	const struct rnicpi_recv_wr *bad_wr;

	if (rnicpi_post_recv(side->qp, &wr, &bad_wr))
		die("%s: cannot post a receive: %s", side->context->attr.name,
		    rnicpi_last_refusal());
}

void perf_prepare_receives(struct perf_side *side)
{
	for (uint32_t i = 0; i < side->recv_depth; i++)
		post_receive(side, i);
}

/* Returns how many messages have come, and replaces their receives. */
static int take_messages(const struct perf_side *side, int max)
{
	int count = reap(side, side->qp->recv_cq, max);

	for (int i = 0; i < count; i++) {
		if (reaped[i].byte_len != side->settings->size)
			die("wrong data: a message has %u bytes", reaped[i].byte_len);
		post_receive(side, reaped[i].wr_id + side->recv_depth);
	}
	return count;
}

static void complete_one(const struct perf_side *side, uint64_t index)
{
	if (side->settings->test->opcode == RNICPI_WR_WRITE)
		side->buffers.out[side->settings->size - 1] = index + 1;
	post_request(side, index, true);
	while (!reap(side, side->qp->send_cq, 1))
		;
}

static void await_message(const struct perf_side *side, uint64_t index)
{
	const uint8_t *last_byte = &side->buffers.in[side->settings->size - 1];

	if (side->settings->test->opcode == RNICPI_WR_WRITE)
		while (__atomic_load_n(last_byte, __ATOMIC_ACQUIRE) != (uint8_t)(index + 1))
			;
	else
		while (!take_messages(side, 1))
			;
}

/* Says whether operation @index is the last, and if so tells the peer before it is posted. */
static bool is_last(const struct perf_side *side, uint64_t index, bool out_of_time)
{
	if (index + 1 < side->settings->iterations && !out_of_time)
		return false;
	*side->total = index + 1;
	return true;
}

/* A sample runs from one post to the next, so no time falls between samples. */
static void time_each(const struct perf_side *side, uint64_t deadline, struct histogram *latency)
{
	uint64_t now = cycles();
	bool last = false;

	for (uint64_t i = 0; !last; i++) {
		uint64_t start = now;

		last = is_last(side, i, start >= deadline);
		complete_one(side, i);
		if (side->settings->test->kind == PERF_PING_PONG)
			await_message(side, i);
		now = cycles();
		histogram_add(latency, now - start);
	}
}

static void stream(const struct perf_side *side, uint64_t deadline)
{
	const struct perf_settings *settings = side->settings;
	uint64_t posted = 0, completed = 0;
	bool last = false;

	while (!last || completed < posted) {
		int count;

		for (; !last && posted - completed < settings->depth; posted++) {
			bool signaled = (posted + 1) % settings->cq_mod == 0;

			last = is_last(side, posted, signaled && cycles() >= deadline);
			post_request(side, posted, signaled || last);
		}
		count = reap(side, side->qp->send_cq, POLL_BATCH);
		if (count)
			completed = reaped[count - 1].wr_id + 1;
	}
}

static void copy(const struct perf_side *side, uint64_t deadline)
{
	bool last = false;

	for (uint64_t i = 0; !last; i++) {
		last = is_last(side, i, cycles() >= deadline);
		memcpy(side->buffers.in, side->buffers.out, side->settings->size);
	}
}

void perf_initiate(struct perf_side *side, struct perf_result *result)
{
	const struct perf_settings *settings = side->settings;
	uint64_t allowed = settings->duration * result->cycles_per_second;
	uint64_t start = cycles();
	uint64_t deadline = settings->duration ? start + allowed : UINT64_MAX;

	if (settings->test->kind == PERF_STREAM)
		stream(side, deadline);
	else if (settings->test->kind == PERF_MEMCPY)
		copy(side, deadline);
	else
		time_each(side, deadline, &result->latency);
	result->cycles = cycles() - start;
	result->operations = *side->total;
}

/* Returns at once if the test needs nothing of the peer's CPU. */
void perf_respond(struct perf_side *side)
{
	const struct perf_test *test = side->settings->test;

	if (test->kind == PERF_PING_PONG) {
		for (uint64_t i = 0; i < *side->total; i++) {
			await_message(side, i);
			complete_one(side, i);
		}
	} else if (test->opcode == RNICPI_WR_SEND) {
		for (uint64_t received = 0; received < *side->total;)
			received += take_messages(side, POLL_BATCH);
	}
}
