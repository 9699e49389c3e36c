// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: iwarp_rules [CASE]
 *
 * The mock peer does what a lawful one may, and checks what the device far makes
 * of it. With no argument, this lists the cases.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/process.h"
#include "mpa_peer.h"

#define DEPTHS (RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC)
#define PLAIN_REPLY "MPA ID Rep Frame\x40\x01\0\0"

static void post(uint32_t opcode, uint64_t id, struct rnicpi_sge *sge, uint32_t count)
{
	CHECK_OK(rnicpi_post_send(far.qp, &(struct rnicpi_send_wr){
		.wr_id = id, .sg_list = sge, .num_sge = count, .opcode = opcode }, NULL));
}

static struct rnicpi_sge granted_sge(uint32_t length)
{
	return (struct rnicpi_sge){ granted->iova, length, granted->lkey };
}

static void post_granted(uint32_t opcode, uint64_t id, uint32_t length)
{
	struct rnicpi_sge sge = granted_sge(length);

	post(opcode, id, &sge, 1);
}

static void answer(struct bytes request)
{
	say_frame(with_data(tagged(READ_RESPONSE, get(request.at + 18, 4), get(request.at + 22, 8)),
			    get(request.at + 30, 4)));
}

/* We connect, and send first, so that the device may send too. */
static void open_stream(void)
{
	renew(0);
	say_frame(tagged(WRITE, 1, 0));
}

static void expect_depths(uint8_t ord, uint8_t ird)
{
	struct rnicpi_qp_info info;

	CHECK_OK(rnicpi_query_qp(far.qp, &info));
	CHECK_EQ(ord, info.attr.max_rd_atomic);
	CHECK_EQ(ird, info.attr.max_dest_rd_atomic);
}

/* The device connects, and gets these depths in the reply. Returns those of its request. */
static uint32_t accept_call(const struct rnicpi_cm_params *params, uint32_t depths)
{
	const struct bytes reply = reply_with(CRC_FLAG, depths);
	uint8_t request[24];

	be_called(params);
	hear(request, sizeof(request));
	say(reply.at, reply.size);
	side_event(&far, RNICPI_CM_EVENT_ESTABLISHED);
	return get(request + 20, 4);
}

static void hear_empty_write(void)
{
	const struct bytes write = hear_frame(WRITE);

	CHECK_EQ(14, write.size);
	CHECK(get(write.at + 2, 4));
}

static void starts_with_a_stag(void)
{
	accept_call(NULL, 0x80048004);
	hear_empty_write();
}

/* As siw, which reads nothing until a segment arrives after it has begun to watch. */
static void repeats_itself_until_it_is_heard(void)
{
	const struct rnicpi_cm_params no_reads = { .mask = DEPTHS };
	struct bytes probe;
	uint8_t start[4];

	CHECK_EQ(0x80008001, accept_call(&no_reads, 0x80018000));
	expect_depths(0, 0);
	post_granted(RNICPI_WR_SEND, 1, 8);
	hear_empty_write();
	probe = hear_frame(READ_REQUEST);
	CHECK(get(probe.at + 18, 4) && !get(probe.at + 30, 4) && get(probe.at + 34, 4));
	for (int i = 0; i < 4; i++)
		hear_empty_write();

	answer(probe);
	while (recv(peer, start, sizeof(start), MSG_PEEK | MSG_WAITALL) == sizeof(start) &&
	       start[3] == (0x40 | WRITE))
		hear_empty_write();
	hear_frame(SEND);
	CHECK_EQ(1, side_wc(&far, RNICPI_WC_SUCCESS).wr_id);
	CHECK_EQ(0, poll(&(struct pollfd){ .fd = peer, .events = POLLIN }, 1, 1500));
}

/* The answer to its first READ is behind a SEND, and its program wants to send first. */
static void sends_while_a_message_waits(void)
{
	accept_call(NULL, 0x80048004);
	say_frame(with_data(untagged(SEND, 0, 1, 0), 8));
	post_granted(RNICPI_WR_SEND, 1, 8);
	CHECK_EQ(1, side_wc(&far, RNICPI_WC_SUCCESS).wr_id);
}

static void takes_no_depth_from_a_reply(void)
{
	const struct rnicpi_cm_params params = {
		.mask = DEPTHS,
		.max_rd_atomic = 5,
		.max_dest_rd_atomic = 3,
	};

	accept_call(&params, 0xbfffbfff);
	expect_depths(5, 3);
	accept_call(&params, 0x8002bfff);
	expect_depths(2, 3);
}

static uint32_t reply_to(uint32_t depths)
{
	struct bytes request = greeting(ENHANCED_FLAG, 2, 4);
	uint8_t reply[24];

	put(&request, depths, 4);
	redial();
	say(request.at, request.size);
	accept_request(0);
	hear(reply, sizeof(reply));
	return get(reply + 20, 4);
}

static void takes_no_depth_from_a_request(void)
{
	CHECK_EQ(0xbfffbfff, reply_to(0xbfffbfff));
	expect_depths(16, 2);
	CHECK_EQ(0xbfff8004, reply_to(0x8004bfff));
	expect_depths(4, 2);
	CHECK_EQ(0x8001bfff, reply_to(0xbfff8001));
	expect_depths(16, 1);
}

static void close_abruptly(void)
{
	CHECK(!setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			  sizeof(struct linger)));
	close(peer);
	peer = -1;
}

static void hear_both_revisions(bool resets)
{
	const struct rnicpi_cm_params params = { .private_size = 4, .private_data = "data" };
	uint8_t request[28];

	be_called(&params);
	hear(request, sizeof(request));
	CHECK_EQ(2, request[17]);
	if (resets)
		close_abruptly();
	take_call();
	hear(request, 24);
	CHECK(!memcmp(request, "MPA ID Req Frame\x40\x01\0\4data", 24));
}

static void falls_back_to_revision_1(void)
{
	for (int resets = 0; resets < 2; resets++) {
		hear_both_revisions(resets);
		say(PLAIN_REPLY, sizeof(PLAIN_REPLY) - 1);
		side_event(&far, RNICPI_CM_EVENT_ESTABLISHED);
		post_granted(RNICPI_WR_SEND, 1, 8);
		hear_frame(SEND);
	}
	hear_both_revisions(false);
	close_abruptly();
	CHECK_EQ(ECONNRESET, side_event(&far, RNICPI_CM_EVENT_FAILED).error);
}

static void answers_before_a_bad_request(struct rnicpi_sge *sge, uint32_t count)
{
	struct bytes request;

	open_stream();
	post_granted(RNICPI_WR_READ, 1, 8);
	post(RNICPI_WR_WRITE, 2, sge, count);
	request = hear_frame(READ_REQUEST);
	say_frame(read_request(1, granted->rkey, 0, 8));
	hear_frame(READ_RESPONSE);
	answer(request);
	CHECK_EQ(1, side_wc(&far, RNICPI_WC_SUCCESS).wr_id);
	CHECK_EQ(2, side_wc(&far, RNICPI_WC_LOC_PROT_ERR).wr_id);
	expect_terminate(0);
}

static void answers_despite_a_bad_lkey(void)
{
	struct rnicpi_sge sge[] = { granted_sge(GRANTED), granted_sge(8) };

	sge[1].lkey++;
	answers_before_a_bad_request(sge + 1, 1);
	answers_before_a_bad_request(sge, 2);
}

/* Nothing else can follow half of a message, so it does not wait for its READ. */
static void fails_when_an_lkey_goes_midway(void)
{
	const size_t size = 32 * MIB;
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr(far.pd, buffer_alloc(size), size, 0));
	ssize_t heard;

	open_stream();
	post_granted(RNICPI_WR_READ, 1, 8);
	post(RNICPI_WR_WRITE, 2, &(struct rnicpi_sge){ mr->iova, size, mr->lkey }, 1);
	hear_frame(READ_REQUEST);
	hear_frame(WRITE);
	CHECK_OK(rnicpi_dereg_mr(mr));
	do
		heard = recv(peer, NULL, size, MSG_TRUNC);
	while (heard > 0);
	CHECK_EQ(0, heard);
	CHECK_EQ(1, side_wc(&far, RNICPI_WC_WR_FLUSH_ERR).wr_id);
	CHECK_EQ(2, side_wc(&far, RNICPI_WC_LOC_PROT_ERR).wr_id);
}

static void refuses_a_local_sink(void)
{
	struct rnicpi_mr *mr =
		MADE(rnicpi_reg_mr(far.pd, far.buf, PAGE, RNICPI_ACCESS_LOCAL_WRITE));

	open_stream();
	post(RNICPI_WR_READ, 1, &(struct rnicpi_sge){ mr->iova, 8, mr->lkey }, 1);
	answer(hear_frame(READ_REQUEST));
	side_wc(&far, RNICPI_WC_LOC_ACCESS_ERR);
	expect_pattern(far.buf, PAGE, 9, 0);
	expect_terminate(0x0102);
}

static void refuses_two_sinks(void)
{
	struct rnicpi_sge sge[] = { granted_sge(8), granted_sge(8) };
	const struct rnicpi_send_wr wr = { .sg_list = sge, .num_sge = 2, .opcode = RNICPI_WR_READ };

	open_stream();
	CHECK_ERR(EINVAL, rnicpi_post_send(far.qp, &wr, NULL));
	/* A program may fill its ring in any way. */
	memset(&far.context->attr, 0xff, sizeof(far.context->attr));
	CHECK_OK(rnicpi_post_send(far.qp, &wr, NULL));
	side_wc(&far, RNICPI_WC_LOC_QP_OP_ERR);
	expect_terminate(0);
}

/* Its program replies to each message before it posts the next receive. */
static void receives_what_came_before_a_reset(void)
{
	struct rnicpi_sge sge = granted_sge(8);
	struct bytes stream = {};

	accept_call(NULL, 0x80048004);
	for (int msn = 1; msn <= 3; msn++)
		add_frame(&stream, with_data(untagged(SEND, 0, msn, 0), 8));
	say(stream.at, stream.size);
	close_abruptly();
	WAIT_FOR(side_state(&far) != RNICPI_QPS_RTS);
	for (int i = 0; i < 3; i++) {
		post_granted(RNICPI_WR_SEND, 1, 8);
		CHECK_EQ(1, side_wc(&far, RNICPI_WC_WR_FLUSH_ERR).wr_id);
		CHECK_OK(rnicpi_post_recv(far.qp, &(struct rnicpi_recv_wr){
			.sg_list = &sge, .num_sge = 1 }, NULL));
		CHECK_EQ(8, side_wc(&far, RNICPI_WC_SUCCESS).byte_len);
	}
	CHECK_EQ(ECONNRESET, side_event(&far, RNICPI_CM_EVENT_DISCONNECTED).error);
}

/* More than may wait for their peers to close. A socket that was closed would reset. */
static void delivers_for_a_crowd_that_has_gone(void)
{
	int peers[300];

	peer_rcvbuf = 1;
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		open_stream();
		post_granted(RNICPI_WR_SEND, 1, GRANTED);
		side_wc(&far, RNICPI_WC_SUCCESS);
		side_drop_qp(&far);
		peers[i] = peer;
		peer = -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		size_t size = 0;

		note("connection %zu", i);
		peer = peers[i];
		say_frame(tagged(WRITE, 1, 0));
		while (size < GRANTED)
			size += hear_frame(SEND).size - 18;
		expect_closed(peer);
		close(peer);
	}
}

static uint64_t min_free;

static void restore_memory(void)
{
	restore_machine(min_free);
}

/* The user holds more than is available, once the request and its QP exist. */
static void charges_a_connection_to_its_user(void)
{
	const struct bytes request = greeting(CRC_FLAG, 1, 0);
	const struct rnicpi_cm_params params = {};

	min_free = shrink_machine(256 * MIB);
	on_failure(restore_memory);
	redial();
	say(request.at, request.size);
	far.id = side_event(&far, RNICPI_CM_EVENT_REQUEST).id;
	side_make_qp(&far, RNICPI_QP_RC);
	CHECK_OK(rnicpi_cm_attach_qp(far.cm, far.id, far.qp));
	while (rnicpi_alloc_mr(far.pd, far.context->attr.max_fast_reg_pages))
		;
	shrink_machine(available_memory() * 3 / 4);
	CHECK_ERR(ENOMEM, rnicpi_cm_accept(far.cm, far.id, &params));
	restore_memory();
	renew(0);
}

static void registers_while_a_read_is_out(void)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(far.pd, 2));
	struct rnicpi_key_attr attr;
	struct bytes request;

	open_stream();
	CHECK_OK(rnicpi_map_mr(mr, far.buf, PAGE, 0));
	post_granted(RNICPI_WR_READ, 1, 8);
	CHECK_OK(rnicpi_post_send(far.qp, &(struct rnicpi_send_wr){
		.wr_id = 2, .opcode = RNICPI_WR_REG_MR, .flags = RNICPI_SEND_SIGNALED,
		.reg = { .mr = mr, .key = rnicpi_next_key(mr->rkey) } }, NULL));
	request = hear_frame(READ_REQUEST);
	WAIT_FOR(!rnicpi_query_mr(mr, &attr) && attr.valid);
	answer(request);
	CHECK_EQ(1, side_wc(&far, RNICPI_WC_SUCCESS).wr_id);
	CHECK_EQ(2, side_wc(&far, RNICPI_WC_SUCCESS).wr_id);
}

#define CASE(function) { #function, function }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(starts_with_a_stag),
	CASE(repeats_itself_until_it_is_heard),
	CASE(sends_while_a_message_waits),
	CASE(takes_no_depth_from_a_reply),
	CASE(takes_no_depth_from_a_request),
	CASE(falls_back_to_revision_1),
	CASE(answers_despite_a_bad_lkey),
	CASE(fails_when_an_lkey_goes_midway),
	CASE(charges_a_connection_to_its_user),
	CASE(registers_while_a_read_is_out),
	CASE(refuses_a_local_sink),
	CASE(refuses_two_sinks),
	CASE(receives_what_came_before_a_reset),
	CASE(delivers_for_a_crowd_that_has_gone),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (argc == 1) {
			puts(cases[i].name);
		} else if (!strcmp(argv[1], cases[i].name)) {
			mpa_peer_start();
			cases[i].run();
			return 0;
		}
	}
	CHECK_EQ(1, argc);
	return 0;
}
