// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: hostile_iwarp ROUNDS SEED
 *
 * The mock peer sends the device far what no adapter would. A stock program
 * listens there too, on STOCK_PORT.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "mpa_peer.h"

#define SERVICE_PORT	3935
#define MAX_HALF_OPEN	256

static struct bytes atomic_request(uint32_t operation, long offset, uint64_t operand, uint64_t mask)
{
	struct bytes segment = untagged(ATOMIC_REQUEST, 1, 1, 0);

	put(&segment, operation, 4);
	put(&segment, 5, 4);
	put(&segment, granted->rkey, 4);
	put(&segment, granted->iova + offset, 8);
	put(&segment, operand, 8);
	put(&segment, mask, 8);
	put(&segment, 0, 8);
	put(&segment, 0, 8);
	return segment;
}

static void is_terminated(struct bytes segment, uint16_t cause)
{
	note("Terminate %04x", cause);
	renew(1);
	say_frame(segment);
	expect_terminate(cause);
}

static void terminates_what_is_wrong(void)
{
	const struct bytes send = with_data(untagged(SEND, 0, 1, 0), 8);
	const uint32_t key = granted->rkey;
	struct bytes stream = {};

	is_terminated(with_data(tagged(WRITE, key + 1, granted->iova), 8), 0x1100);
	is_terminated(with_data(tagged(WRITE, key, granted->iova - 1), 8), 0x1101);
	is_terminated(with_data(tagged(WRITE, key, granted->iova + GRANTED - 7), 8), 0x1101);
	is_terminated(with_data(tagged(WRITE, key, UINT64_MAX - 3), 8), 0x1101);
	is_terminated(with_data(tagged(READ_RESPONSE, key, granted->iova), 8), 0x1100);
	is_terminated(with_data(tagged(SEND, key, granted->iova), 8), 0x0206);
	is_terminated(read_request(1, key + 1, 0, 8), 0x0100);
	is_terminated(read_request(1, key, 1, GRANTED), 0x0101);
	is_terminated(with_data(read_request(1, key, 0, 8), 4), 0x1205);
	is_terminated(atomic_request(0, 4, 1, 0), 0x0207);
	is_terminated(atomic_request(1, 0, 1, 0), 0x0206);
	is_terminated(with_data(untagged(ATOMIC_RESPONSE, 3, 1, 0), 12), 0x0207);
	is_terminated(with_data(untagged(SEND, 1, 1, 0), 8), 0x1201);
	is_terminated(with_data(untagged(SEND, 0, 2, 0), 8), 0x1203);
	is_terminated(with_data(untagged(SEND, 0, 1, 8), 8), 0x1204);
	is_terminated(with_data(untagged(SEND, 0, 1, 0), GRANTED + 1), 0x1205);
	is_terminated(with_data(untagged(SEND_INV, 0, 1, 0), 8), 0x0109);
	is_terminated(changed(send, 0, 0x42), 0x1206);
	is_terminated(changed(send, 1, 0x83), 0x0205);
	is_terminated(changed(send, 1, 0x4f), 0x0206);

	renew(0);
	say_frame(send);
	expect_terminate(0x1202);

	renew(0);
	for (int msn = 1; msn <= 3; msn++)
		add_frame(&stream, read_request(msn, key, 0, 8));
	say(stream.at, stream.size);
	expect_terminate(0x1202);

	/* Nothing of a frame with a wrong CRC is placed. */
	renew(0);
	memset(far.buf + PAGE, 0, 8);
	stream.size = 0;
	add_frame(&stream, with_data(tagged(WRITE, key, granted->iova), 8));
	stream.at[stream.size - 1] ^= 1;
	say(stream.at, stream.size);
	expect_terminate(0x2002);
	CHECK_EQ(0, word_at(far.buf + PAGE));
}

static void adds_in_fields(void)
{
	renew(0);
	set_word(far.buf + PAGE, 0x00000001ffffffff);
	say_frame(atomic_request(0, 0, 0x0000000100000001, 1U << 31));
	CHECK_EQ(0x00000001ffffffff, get(hear_frame(ATOMIC_RESPONSE).at + 22, 8));
	CHECK_EQ(0x0000000200000000, word_at(far.buf + PAGE));
}

/* Nagle is off, and the pause lets the first part be read by itself. */
static void takes_every_split(void)
{
	renew(0);
	for (size_t split = 1, msn = 1;; split++, msn++) {
		struct bytes stream = {}, answer;

		note("a split at %zu", split);
		add_frame(&stream, with_data(tagged(WRITE, granted->rkey, granted->iova), 13));
		add_frame(&stream, read_request(msn, granted->rkey, 0, 13));
		if (split == stream.size)
			return;
		memset(far.buf + PAGE, 0, 13);
		say(stream.at, split);
		sleep_ms(5);
		say(stream.at + split, stream.size - split);
		answer = hear_frame(READ_RESPONSE);
		CHECK_EQ(14 + 13, answer.size);
		expect_pattern(answer.at + 14, 13, 1, 0);
	}
}

static void survives_every_truncation(void)
{
	const struct bytes whole = read_request(1, granted->rkey, 0, 8);
	struct bytes stream = {}, request = greeting(CRC_FLAG, 1, 4);

	for (size_t size = 0; size < whole.size; size++) {
		struct bytes segment = whole;

		segment.size = size;
		is_terminated(segment, size < 18 ? 0x1000 : 0x0207);
	}
	add_frame(&stream, whole);
	for (size_t size = 1; size < stream.size; size++) {
		note("a stream of %zu bytes", size);
		renew(0);
		say(stream.at, size);
		shutdown(peer, SHUT_WR);
		CHECK_EQ(ECONNRESET, side_event(&far, RNICPI_CM_EVENT_DISCONNECTED).error);
		expect_closed(peer);
	}
	for (size_t size = 0; size < request.size + 4; size++) {
		note("a request of %zu bytes", size);
		redial();
		say(request.at, size);
		shutdown(peer, SHUT_WR);
		expect_closed(peer);
	}
}

static void refuses_bad_requests(void)
{
	const struct bytes bad[] = {
		{ 18, "GET / HTTP/1.1\r\n\r\n" },
		greeting(0, 0, 0),
		greeting(0, 3, 0),
		greeting(0, 1, 513),
		with_data(greeting(0, 1, 257), 257),
		with_data(greeting(0x10, 2, 3), 3),
	};
	const struct bytes markers = greeting(0x80, 1, 0);
	uint8_t reply[20];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		uint64_t before = side_counter(&far, "bad_handshakes");

		note("request %zu", i);
		redial();
		say(bad[i].at, bad[i].size);
		expect_closed(peer);
		CHECK_EQ(before + 1, side_counter(&far, "bad_handshakes"));
	}
	redial();
	say(markers.at, markers.size);
	hear(reply, sizeof(reply));
	CHECK(reply[16] & REJECTED_FLAG);
}

/* As adapters do that start with an empty READ. The listener's side may then send first. */
static void starts_by_a_read(void)
{
	struct bytes request = greeting(0x10 | CRC_FLAG, 2, 4);
	uint8_t reply[24];

	put(&request, 0x80044008, 4);
	redial();
	for (size_t i = 0; i < request.size; i++) {
		say(request.at + i, 1);
		sleep_ms(1);
	}
	accept_request(0);
	hear(reply, sizeof(reply));
	CHECK_EQ(0x5002000480024004, get(reply + 16, 8));
	CHECK_OK(rnicpi_post_send(far.qp, &(struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND },
				  NULL));
	CHECK_EQ(0, poll(&(struct pollfd){ .fd = peer, .events = POLLIN }, 1, 100));
	say_frame(read_request(1, 0, 0, 0));
	hear_frame(READ_RESPONSE);
	hear_frame(SEND); /* which is late, as a QP's first requests are */
}

static void refuses_urgent_data(void)
{
	renew(0);
	CHECK_EQ(1, send(peer, "!", 1, MSG_OOB));
	expect_terminate(0x0207);
}

/* The device calls us, and gets @reply. Returns the error that its program sees. */
static int outcome_of(struct bytes reply)
{
	struct rnicpi_cm_event event;
	uint8_t request[24];

	be_called(NULL);
	hear(request, sizeof(request));
	say(reply.at, reply.size);
	shutdown(peer, SHUT_WR);
	CHECK_OK(rnicpi_cm_get_event(far.cm, 60000, &event));
	return event.error;
}

static void refuses_bad_replies(long rounds)
{
	const struct bytes good = reply_with(0, 0x80048004);

	CHECK_EQ(0, outcome_of(good));
	CHECK_EQ(ECONNREFUSED, outcome_of(reply_with(REJECTED_FLAG, 0x80048004)));
	CHECK_EQ(EPROTO, outcome_of(reply_with(0x80, 0x80048004)));
	CHECK_EQ(EPROTO, outcome_of(greeting(0, 1, 0)));
	CHECK_EQ(EPROTO, outcome_of(reply_with(0, 0x80048011)));
	CHECK_EQ(0x2006, get(hear_frame(TERMINATE).at + 18, 2));
	CHECK_EQ(EPROTO, outcome_of(reply_with(0, 0x80044004)));
	CHECK_EQ(0x2007, get(hear_frame(TERMINATE).at + 18, 2));
	for (struct bytes part = good; --part.size;)
		CHECK_EQ(ECONNRESET, outcome_of(part));
	while (rounds--)
		outcome_of(changed(with_data(good, 8), 16 + random() % 8, random()));
}

/* Whoever listens there, the connection must end. */
static void fuzz_requests(uint16_t to, long rounds)
{
	for (port = to; rounds--;) {
		size_t size = random() % 2 ? 4 : random() % 40;
		struct bytes request = with_data(greeting(random() & 0x50, 1 + random() % 2, size),
						 size);

		request = changed(request, 16 + random() % 16, random());
		add_frame(&request, with_data(untagged(random() % 16, 0, 1, 0), 16));
		redial();
		send(peer, request.at, request.size, MSG_NOSIGNAL);
		sleep_ms(random() % 4);
		errno = 0;
		shutdown(peer, SHUT_WR);
		while (recv(peer, request.at, sizeof(request.at), 0) > 0)
			;
		CHECK(errno != EAGAIN);
	}
}

static void fuzz_the_service_port(long rounds)
{
	uint32_t id;

	enter_host("far");
	CHECK_OK(rnicpi_cm_create(far.cm, RNICPI_CM_SPACE_TCP + (1ULL << 40), 0, 0, &id));
	CHECK_OK(rnicpi_cm_bind(far.cm, id, &(struct rnicpi_cm_addr){ .port = 7100 }));
	CHECK_OK(rnicpi_cm_listen(far.cm, id, 0));
	enter_host("near");
	fuzz_requests(SERVICE_PORT, rounds);
}

static void post_read(uint32_t length)
{
	struct rnicpi_sge sge = { granted->iova, length, granted->lkey };

	CHECK_OK(rnicpi_post_send(far.qp, &(struct rnicpi_send_wr){
		.sg_list = &sge, .num_sge = 1, .opcode = RNICPI_WR_READ }, NULL));
	say_frame(tagged(WRITE, 0, 0));
}

static void refuses_a_long_response(void)
{
	renew(0);
	post_read(16);
	say_frame(with_data(tagged(READ_RESPONSE, get(hear_frame(READ_REQUEST).at + 18, 4), 0),
			    17));
	side_wc(&far, RNICPI_WC_BAD_RESP_ERR);
	expect_terminate(0x1101);
}

static void bounds_silent_peers(void)
{
	uint64_t before = side_counter(&far, "half_open_drops");
	int silent[MAX_HALF_OPEN + 10];

	redial();
	close(peer);
	for (size_t i = 0; i < ARRAY_SIZE(silent); i++)
		silent[i] = dial();
	peer = -1;
	WAIT_FOR(side_counter(&far, "half_open_drops") >= before + 10);
	renew(0);
	for (size_t i = 0; i < ARRAY_SIZE(silent); i++) {
		expect_closed(silent[i]);
		close(silent[i]);
	}
	CHECK_EQ(before + ARRAY_SIZE(silent), side_counter(&far, "half_open_drops"));
}

static struct bytes random_segment(uint32_t *msns)
{
	long offset = random() % (2 * GRANTED) / 8 * 8 - GRANTED / 8;
	size_t size = random() % 2 ? 8 : random() % 600;
	struct bytes segment;

	switch (random() % 7) {
	case 0:
		segment = with_data(tagged(WRITE, granted->rkey, granted->iova + offset), size);
		break;
	case 1:
		segment = with_data(tagged(READ_RESPONSE, 1, random() % 2 * 8), size);
		break;
	case 2:
		segment = read_request(++msns[1], granted->rkey, offset, size);
		break;
	case 3:
		segment = changed(atomic_request(random() % 3, offset, random(), random()), 13,
				  ++msns[1]);
		break;
	case 4:
		segment = with_data(untagged(random() % 16, random() % 4, 1, 0), random() % 64);
		break;
	default:
		segment = with_data(untagged(random() % 2 ? SEND : IMMEDIATE, 0, ++msns[0], 0),
				    size);
	}
	while (!(random() % 4))
		segment.at[random() % segment.size] = random();
	return segment;
}

/* The QP has a READ in flight, so that responses are looked at too. */
static void fuzz(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		struct bytes stream = {};
		uint32_t msns[2] = {};

		note("round %ld", round);
		renew(random() % 5);
		post_read(random() % 2 ? 8 : 600);
		for (int i = 0; i < 8; i++)
			add_frame(&stream, random_segment(msns));
		say(stream.at, stream.size);
		shutdown(peer, SHUT_WR);
		side_event(&far, RNICPI_CM_EVENT_DISCONNECTED);
	}
}

int main(int argc, char **argv)
{
	CHECK_EQ(3, argc);
	srandom(atoi(argv[2]));
	mpa_peer_start();

	terminates_what_is_wrong();
	adds_in_fields();
	takes_every_split();
	survives_every_truncation();
	refuses_bad_requests();
	starts_by_a_read();
	refuses_a_long_response();
	bounds_silent_peers();
	refuses_urgent_data();
	fuzz(atol(argv[1]));
	refuses_bad_replies(atol(argv[1]) / 5);
	fuzz_the_service_port(atol(argv[1]) / 5);
	fuzz_requests(STOCK_PORT, atol(argv[1]) / 5);
	expect_pattern(far.buf, PAGE, 9, 0);
	expect_pattern(far.buf + 2 * PAGE, PAGE, 9, 2 * PAGE);
	side_close(&far);
	return 0;
}
