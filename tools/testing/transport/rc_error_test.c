// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* RC requests that fail, and what each side is told. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"

#define CULPRIT 0xfedcba9876543210ULL

PAIR_FIXTURE(error, .size = 4 * PAGE);

static const struct {
	uint32_t opcode;
	uint32_t right;
} remote_ops[] = {
	{ RNICPI_WR_WRITE, RNICPI_ACCESS_REMOTE_WRITE },
	{ RNICPI_WR_READ, RNICPI_ACCESS_REMOTE_READ },
	{ RNICPI_WR_FETCH_ADD, RNICPI_ACCESS_REMOTE_ATOMIC },
	{ RNICPI_WR_COMPARE_SWAP, RNICPI_ACCESS_REMOTE_ATOMIC },
};

/* On a fresh connection, the request fails though it is unsignalled, and so does the QP. */
static void expect_failure(struct endpoint *a, struct endpoint *b, struct request *request,
			   uint32_t status)
{
	note("opcode %u, %u bytes between %zd and %lld", request->opcode, request->length,
	     request->offset, (long long)request->remote_offset);
	connect_endpoints(a, b);
	if (takes_receive(request->opcode))
		post_recv(b, .id = 1, .length = b->size);
	request->id = CULPRIT;
	request->unsignaled = true;
	request->compare_add = 1;
	CHECK_OK(post_request(a, request));
	CHECK_EQ(0, expect_send(a, CULPRIT, status).vendor_err);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(a->qp).attr.state);
	CHECK(qp_info(a->qp).why[0]);
	expect_untouched(a);
}

static void expect_remote_failure(struct endpoint *a, struct endpoint *b, struct request *request,
				  uint32_t status)
{
	bool access = status == RNICPI_WC_REM_ACCESS_ERR;

	expect_failure(a, b, request, status);
	expect_event(b->context, access ? RNICPI_EVENT_QP_ACCESS_ERR : RNICPI_EVENT_QP_REQ_ERR,
		     b->qp);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(b->qp).attr.state);
	expect_untouched(b);
}

static void expect_local_protection_error(struct endpoint *a, struct endpoint *b, uint32_t lkey,
					  size_t offset)
{
	const uint32_t opcodes[] = { RNICPI_WR_SEND, RNICPI_WR_WRITE, RNICPI_WR_WRITE_IMM,
				     RNICPI_WR_READ, RNICPI_WR_FETCH_ADD };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		expect_failure(a, b,
			       REQUEST(opcodes[i], .offset = offset, .length = 8, .lkey = lkey),
			       RNICPI_WC_LOC_PROT_ERR);
		CHECK_EQ(RNICPI_QPS_RTS, qp_info(b->qp).attr.state);
		expect_no_wc(b->recv_cq);
		if (!is_atomic(opcodes[i]))
			expect_untouched(b);
		refill(b);
	}
}

TEST_PAIR(error, a_bad_lkey_is_a_local_protection_error)
{
	expect_local_protection_error(a, b, stale_key(a), 0);
	expect_local_protection_error(a, b, rnicpi_next_key(a->mr->lkey), 0);
	expect_local_protection_error(a, b, UINT32_MAX, 0);
}

TEST_PAIR(error, a_bad_local_range_is_a_local_protection_error)
{
	expect_local_protection_error(a, b, 0, -1);
	expect_local_protection_error(a, b, 0, a->size - 7);
	expect_local_protection_error(a, b, 0, a->size);
	expect_local_protection_error(a, b, 0, -(uintptr_t)a->buf - 4);
}

TEST_PAIR(error, an_lkey_of_another_pd_or_context_is_a_local_protection_error)
{
	struct endpoint other = *a;

	expect_local_protection_error(a, b, region_in_other_pd(a)->lkey, 0);
	other.context = MADE(rnicpi_open("sim0"));
	expect_local_protection_error(a, b, region_in_other_pd(&other)->lkey, 0);
	rnicpi_close(other.context);
}

TEST_PAIR(error, a_bad_later_piece_fails_the_request)
{
	const struct rnicpi_sge pieces[] = { sge_at(a, 0, 2 * PAGE), sge_at(a, a->size, 1) };

	post_recv(b, .length = b->size);
	CHECK_OK(post_pieces(a, REQUEST(RNICPI_WR_SEND), pieces, ARRAY_SIZE(pieces)));
	expect_send(a, 0, RNICPI_WC_LOC_PROT_ERR);
	expect_no_wc(b->recv_cq);
}

TEST_PAIR(error, a_result_buffer_needs_local_write)
{
	uint32_t lkey = region_with(a, RNICPI_ACCESS_REMOTE_READ)->lkey;

	for (size_t i = 1; i < ARRAY_SIZE(remote_ops); i++)
		expect_failure(a, b, REQUEST(remote_ops[i].opcode, .length = 8, .lkey = lkey),
			       RNICPI_WC_LOC_PROT_ERR);
}

static void expect_remote_access_error(struct endpoint *a, struct endpoint *b, uint32_t rkey,
				       int64_t offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(remote_ops); i++)
		expect_remote_failure(a, b,
				      REQUEST(remote_ops[i].opcode, .length = 8,
					      .remote_offset = offset, .rkey = rkey),
				      RNICPI_WC_REM_ACCESS_ERR);
}

TEST_PAIR(error, a_bad_rkey_is_a_remote_access_error)
{
	expect_remote_access_error(a, b, stale_key(b), 0);
	expect_remote_access_error(a, b, rnicpi_next_key(b->mr->rkey), 0);
	expect_remote_access_error(a, b, UINT32_MAX, 0);
}

TEST_PAIR(error, a_bad_remote_range_is_a_remote_access_error)
{
	expect_remote_access_error(a, b, 0, -8);
	expect_remote_access_error(a, b, 0, b->size);
	expect_remote_access_error(a, b, 0, -b->self.iova);
	expect_remote_access_error(a, b, 0, -b->self.iova - 8);
	expect_remote_access_error(a, b, 0, 1LL << 32);
}

TEST_PAIR(error, one_byte_outside_either_end_fails_the_whole_message)
{
	for (int shift = -1; shift <= 1; shift += 2) {
		struct request request = { RNICPI_WR_WRITE, .length = b->size };

		request.remote_offset = shift;
		expect_remote_failure(a, b, &request, RNICPI_WC_REM_ACCESS_ERR);
		request.opcode = RNICPI_WR_READ;
		expect_remote_failure(a, b, &request, RNICPI_WC_REM_ACCESS_ERR);
	}
}

TEST_PAIR(error, an_rkey_of_another_pd_or_context_is_a_remote_access_error)
{
	struct endpoint other = *b;

	expect_remote_access_error(a, b, region_in_other_pd(b)->rkey, 0);
	other.context = MADE(rnicpi_open("sim1"));
	expect_remote_access_error(a, b, region_in_other_pd(&other)->rkey, 0);
	rnicpi_close(other.context);
}

TEST_PAIR(error, each_operation_needs_its_right_in_the_region)
{
	for (size_t i = 0; i < ARRAY_SIZE(remote_ops); i++) {
		uint32_t opcode = remote_ops[i].opcode, right = remote_ops[i].right;
		uint32_t without = region_with(b, ACCESS_ALL & ~right)->rkey;
		uint32_t with = region_with(b, RNICPI_ACCESS_LOCAL_WRITE | right)->rkey;

		expect_remote_failure(a, b, REQUEST(opcode, .length = 8, .rkey = without),
				      RNICPI_WC_REM_ACCESS_ERR);
		connect_endpoints(a, b);
		transfer(a, b, opcode, .length = 8, .rkey = with);
		refill(a);
		refill(b);
	}
}

TEST_PAIR(error, each_operation_needs_its_right_in_the_qp)
{
	for (size_t i = 0; i < ARRAY_SIZE(remote_ops); i++) {
		b->attr.access = ACCESS_REMOTE & ~remote_ops[i].right;
		expect_remote_failure(a, b, REQUEST(remote_ops[i].opcode, .length = 8),
				      RNICPI_WC_REM_INV_REQ_ERR);
	}
}

TEST_PAIR(error, both_qps_say_which_right_the_key_lacks)
{
	uint32_t rkey = region_with(b, RNICPI_ACCESS_REMOTE_READ)->rkey;
	char words[64];

	expect_failure(a, b, REQUEST(RNICPI_WR_WRITE, .length = 8, .rkey = rkey),
		       RNICPI_WC_REM_ACCESS_ERR);
	snprintf(words, sizeof(words), "rkey %#x lacks remote write", rkey);
	expect_why(a->qp, words);
	expect_why(b->qp, words);
}

TEST_PAIR(error, a_refused_write_with_immediate_fails_its_receive)
{
	expect_failure(a, b, REQUEST(RNICPI_WR_WRITE_IMM, .length = 8, .rkey = stale_key(b)),
		       RNICPI_WC_REM_ACCESS_ERR);
	expect_recv(b, 1, RNICPI_WC_LOC_ACCESS_ERR);
	expect_state(b->qp, RNICPI_QPS_ERR);
	expect_no_event(b->context);
	expect_untouched(b);
}

TEST_PAIR(error, a_longer_one_is_refused_before_its_immediate_data_takes_a_receive)
{
	const uint32_t mtu = a->attr.path_mtu, lengths[] = { mtu, mtu + 1, a->size };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		expect_failure(a, b, REQUEST(RNICPI_WR_WRITE_IMM, .length = lengths[i],
					     .rkey = stale_key(b)),
			       RNICPI_WC_REM_ACCESS_ERR);
		expect_recv(b, 1, i ? RNICPI_WC_WR_FLUSH_ERR : RNICPI_WC_LOC_ACCESS_ERR);
		if (i)
			expect_event(b->context, RNICPI_EVENT_QP_ACCESS_ERR, b->qp);
		expect_no_event(b->context);
	}
	expect_untouched(b);
}

TEST_PAIR(error, a_send_longer_than_its_receive_fails_on_both_sides)
{
	const uint32_t rooms[] = { 0, 63, 1024, 3000 };

	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++) {
		connect_endpoints(a, b);
		post_recv(b, .id = 1, .length = rooms[i]);
		post_recv(b, .id = 2, .length = b->size);
		post(a, RNICPI_WR_SEND, .length = rooms[i] + 1);
		expect_send(a, 0, RNICPI_WC_REM_INV_REQ_ERR);
		expect_recv(b, 1, RNICPI_WC_LOC_LEN_ERR);
		expect_recv(b, 2, RNICPI_WC_WR_FLUSH_ERR);
		expect_state(a->qp, RNICPI_QPS_ERR);
		expect_state(b->qp, RNICPI_QPS_ERR);
		expect_pattern(b->buf + rooms[i], b->size - rooms[i], b->self.seed, rooms[i]);
	}
	expect_no_event(b->context);
}

static void expect_receive_to_fail(struct endpoint *a, struct endpoint *b)
{
	transfer(a, b, RNICPI_WR_WRITE);
	expect_no_wc(b->recv_cq);
	post(a, RNICPI_WR_SEND, .length = 64);
	expect_send(a, 0, RNICPI_WC_REM_OP_ERR);
	expect_recv(b, 1, RNICPI_WC_LOC_PROT_ERR);
	expect_state(b->qp, RNICPI_QPS_ERR);
	expect_untouched(b);
}

TEST_PAIR(error, a_bad_receive_is_found_when_data_arrives)
{
	struct request receives[] = {
		{ .lkey = stale_key(b) },
		{ .lkey = region_in_other_pd(b)->lkey },
		{ .lkey = region_with(b, 0)->lkey },
		{ .offset = b->size - 63 },
		{ .offset = -1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(receives); i++) {
		note("receive %zu", i);
		connect_endpoints(a, b);
		post_recv(b, .id = 1, .length = 64, .lkey = receives[i].lkey,
			  .offset = receives[i].offset);
		expect_receive_to_fail(a, b);
	}
}

TEST_PAIR(error, a_receive_fails_if_its_region_goes_after_posting)
{
	struct rnicpi_mr *mr = region_with(b, ACCESS_ALL);

	post_recv(b, .id = 1, .length = 64, .lkey = mr->lkey);
	CHECK_OK(rnicpi_dereg_mr(mr));
	expect_receive_to_fail(a, b);
}

TEST_PAIR(error, with_both_keys_bad_the_one_used_first_is_blamed)
{
	uint32_t lkey = stale_key(a), rkey = stale_key(b);

	for (size_t i = 0; i < ARRAY_SIZE(remote_ops); i++) {
		uint32_t opcode = remote_ops[i].opcode;

		expect_failure(a, b, REQUEST(opcode, .length = 8, .lkey = lkey, .rkey = rkey),
			       opcode == RNICPI_WR_WRITE ? RNICPI_WC_LOC_PROT_ERR :
							   RNICPI_WC_REM_ACCESS_ERR);
	}
}

TEST_PAIR(error, a_misaligned_atomic_is_invalid_whatever_its_key)
{
	for (int offset = 1; offset < 8; offset++) {
		expect_remote_failure(a, b, REQUEST(RNICPI_WR_FETCH_ADD, .remote_offset = offset),
				      RNICPI_WC_REM_INV_REQ_ERR);
		expect_remote_failure(a, b,
				      REQUEST(RNICPI_WR_COMPARE_SWAP, .remote_offset = offset,
					      .rkey = stale_key(b)),
				      RNICPI_WC_REM_INV_REQ_ERR);
	}
}

TEST_PAIR(error, an_aligned_address_over_misaligned_memory_is_invalid_for_atomics)
{
	struct rnicpi_mr *mr =
		MADE(rnicpi_reg_mr_iova(b->pd, b->buf + PAGE - 4, 8, b->self.iova, ACCESS_ALL));

	expect_remote_failure(a, b, REQUEST(RNICPI_WR_FETCH_ADD, .rkey = mr->rkey),
			      RNICPI_WC_REM_INV_REQ_ERR);
}

TEST_PAIR(error, an_atomic_result_buffer_must_be_eight_bytes)
{
	const uint32_t lengths[] = { 4, 7, 9, 16 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		expect_failure(a, b, REQUEST(RNICPI_WR_FETCH_ADD, .length = lengths[i]),
			       RNICPI_WC_LOC_LEN_ERR);
}

TEST_PAIR(error, a_failing_responder_flushes_its_own_requests)
{
	post(b, RNICPI_WR_SEND, .id = 1);
	post_recv(b, .id = 2);
	post(a, RNICPI_WR_WRITE, .length = 8, .rkey = stale_key(b));
	expect_send(b, 1, RNICPI_WC_WR_FLUSH_ERR);
	expect_recv(b, 2, RNICPI_WC_WR_FLUSH_ERR);
}

TEST_HARNESS_MAIN
