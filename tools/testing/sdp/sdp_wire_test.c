// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A socket against a peer that is made of bare verbs, and that keeps the rules or does not. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <arpa/inet.h>
#include <endian.h>
#include <fcntl.h>
#include <sched.h>

#include "lib/subnet/dial.h"
#include "lib/subnet/sockets.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#define SPACE		0x10000
#define PORT		7200
#define SLOT		2048
#define SLOTS		32
#define OUTBOX		(SLOTS * SLOT)
#define SOURCE		(OUTBOX + 32 * KIB)
#define FIRST_CREDITS	6
#define TENTATIVE	0x01

enum {
	HELLO, HELLO_ACK, DISCONN, ABORT_CONN, SEND_SM, RD_COMPL = 6, CANCEL = 8, CH_RCV_BUF = 11,
	CH_RCV_BUF_ACK, SINK_AVAIL = 0xfd, SRC_AVAIL, DATA
};

struct header {
	uint8_t mid;
	uint8_t flags;
	uint16_t bufs;
	uint32_t length;
	uint32_t mseq;
	uint32_t mseq_ack;
};

struct offer {
	uint32_t length;
	uint32_t rkey;
	uint64_t addr;
	char first[8];
};

static struct party peer;
static uint32_t sent, heard, bufs;
static uint8_t greeting[92];
static char room[256 * KIB];
static int fd;

static void open_peer(void)
{
	const struct rnicpi_cm_addr own = address("sim0", PORT);

	way = BY_SDP;
	endpoint_open(&peer.ep, &(struct endpoint_opts){ .size = 256 * KIB });
	peer.cm = MADE(rnicpi_cm_open());
	CHECK_OK(rnicpi_cm_create(peer.cm, SPACE, RNICPI_CM_BARE, (uintptr_t)&peer,
				  &peer.listener));
	CHECK_OK(rnicpi_cm_bind(peer.cm, peer.listener, &own));
	CHECK_OK(rnicpi_cm_listen(peer.cm, peer.listener, 1));
}

static struct rnicpi_cm_params params_of(uint8_t mid, uint16_t credits, uint16_t size)
{
	struct rnicpi_cm_params params = { .timeout_ms = PATIENT_MS, .private_size = size };
	const struct header header = { mid, 0, htons(credits), htonl(size), 0, 0 };

	memcpy(params.private_data, &header, sizeof(header));
	params.private_data[16] = 0x22;
	params.private_data[19] = 1;
	*(uint32_t *)&params.private_data[mid == HELLO ? 24 : 20] = htonl(SLOT);
	return params;
}

static void renew_peer(void)
{
	struct rnicpi_wc wc;

	if (peer.id)
		CHECK_OK(rnicpi_cm_destroy(peer.cm, peer.id));
	move_to(&peer.ep, RNICPI_QPS_RESET);
	while (poll_one(peer.ep.send_cq, &wc) || poll_one(peer.ep.recv_cq, &wc))
		;
	sent = 0;
	heard = 0;
}

static void answer_with(const struct rnicpi_cm_params *params)
{
	struct rnicpi_cm_event request;

	renew_peer();
	fd = new_socket(AF_INET, SOCK_NONBLOCK);
	CHECK_FAILS(EINPROGRESS, connect_to(fd, "127.0.0.1", PORT));
	request = EXPECT(&peer, REQUEST, 0);
	memcpy(greeting, request.peer.private_data, sizeof(greeting));
	peer.id = request.id;
	CHECK_OK(rnicpi_cm_attach_qp(peer.cm, peer.id, peer.ep.qp));
	for (unsigned int i = 0; i < SLOTS; i++)
		post_recv(&peer.ep, .id = i, .offset = i * SLOT, .length = SLOT);
	CHECK_OK(rnicpi_cm_accept(peer.cm, peer.id, params));
	await_events(fd, POLLOUT);
	CHECK_WORKS(fcntl(fd, F_SETFL, 0));
}

static void meet(uint16_t credits)
{
	const struct rnicpi_cm_params params = params_of(HELLO_ACK, credits, 196);

	bufs = credits;
	answer_with(&params);
	EXPECT(&peer, ESTABLISHED, 0);
}

static struct header *compose(uint8_t mid, const void *body, uint32_t size)
{
	struct header *header = (struct header *)(peer.ep.buf + OUTBOX);

	*header = (struct header){ mid, 0, htons(bufs), htonl(sizeof(*header) + size),
				   htonl(++sent), htonl(heard) };
	if (body)
		memcpy(header + 1, body, size);
	return header;
}

static void transmit(uint32_t length)
{
	post(&peer.ep, RNICPI_WR_SEND, .offset = OUTBOX, .length = length);
	next_wc(peer.ep.send_cq);
}

static void tell(uint8_t mid, const void *body, uint32_t size)
{
	compose(mid, body, size);
	transmit(sizeof(struct header) + size);
}

static void tell_offer(uint32_t length, uint32_t rkey)
{
	struct offer offer = { htonl(length), htonl(rkey),
			       htobe64(peer.ep.self.iova + SOURCE), "" };

	fill_pattern(peer.ep.buf + SOURCE, 100000, 1, 0);
	fill_pattern(offer.first, sizeof(offer.first), 1, 0);
	tell(SRC_AVAIL, &offer, sizeof(offer));
}

/* Returns the body of the next message that is not a bare update of credit. */
static const void *hear(uint8_t mid, uint32_t size)
{
	for (;;) {
		const struct rnicpi_wc wc = next_wc(peer.ep.recv_cq);
		const struct header *header = (struct header *)(peer.ep.buf + wc.wr_id * SLOT);

		CHECK_EQ(RNICPI_WC_SUCCESS, wc.status);
		CHECK_EQ(wc.byte_len, ntohl(header->length));
		CHECK_EQ(++heard, ntohl(header->mseq));
		if (header->mid != DATA || wc.byte_len > sizeof(*header)) {
			CHECK_EQ(mid, header->mid);
			CHECK_EQ(size, wc.byte_len - sizeof(*header));
			return header + 1;
		}
	}
}

static uint32_t hear_value(uint8_t mid)
{
	return ntohl(*(const uint32_t *)hear(mid, sizeof(uint32_t)));
}

static void expect_reset(const char *phrase)
{
	note("%s", phrase);
	WAIT_FOR(events_now(fd) & POLLHUP);
	if (!strstr(sdp_info(fd).why, phrase))
		fail("the reason is: %s", sdp_info(fd).why);
	CHECK(get_option(fd, SOL_SOCKET, SO_ERROR));
	close(fd);
}

TEST(the_hello_is_as_specified)
{
	uint8_t expected[92] = { [3] = FIRST_CREDITS, [7] = 92, [16] = 0x22, 0x40, 0, 1,
				 [22] = 0x40, 0x10, [26] = 0x40, 0x10,
				 [44] = 127, 0, 0, 1, [60] = 127, 0, 0, 1 };

	open_peer();
	meet(SLOTS);
	*(uint16_t *)&expected[28] = htons(port_of(fd));
	for (size_t i = 0; i < sizeof(expected); i++) {
		note("byte %zu", i);
		CHECK_EQ(expected[i], greeting[i]);
	}
}

TEST(data_keeps_to_the_peers_buffers_and_credits)
{
	open_peer();
	meet(4);
	send_stream(fd, 0, 3 * SLOT, 3 * SLOT);
	hear(DATA, SLOT - 16);
	hear(DATA, SLOT - 16);
	CHECK_WORKS(shutdown(fd, SHUT_WR));
	CHECK_EQ(2, sdp_info(fd).credits);
	CHECK_EQ(SLOT + 32, sdp_info(fd).unsent);
	tell(DATA, NULL, 0);
	hear(DATA, SLOT - 16);
	hear(DATA, 48);
	hear(DISCONN, 0);
	tell(DISCONN, NULL, 0);
	expect_end(fd);
	EXPECT(&peer, DISCONNECTED, 0);
}

TEST(urgent_data_has_its_flags_and_sizes_are_answered)
{
	open_peer();
	meet(SLOTS);
	CHECK_EQ(2, send(fd, "a!", 2, MSG_OOB));
	CHECK_EQ(3, ((const struct header *)hear(DATA, 2))[-1].flags);
	tell(CH_RCV_BUF, &(uint32_t){ htonl(100000) }, 4);
	CHECK_EQ(16384, hear_value(CH_RCV_BUF_ACK));
}

TEST(an_offer_is_fetched_refused_or_cancelled)
{
	open_peer();
	meet(SLOTS);
	tell_offer(100000, peer.ep.self.rkey);
	CHECK_EQ(60000, recv(fd, room, 60000, MSG_WAITALL));
	expect_pattern(room, 60000, 1, 0);
	CHECK_EQ(60000 - 8, hear_value(RD_COMPL));
	CHECK_FAILS(EAGAIN, recv(fd, room, 60000, MSG_DONTWAIT));
	hear(SEND_SM, 0);

	tell_offer(100000, peer.ep.self.rkey);
	tell(CANCEL, NULL, 0);
	hear(SEND_SM, 0);
	CHECK_EQ(8, read(fd, room, 60000));
}

static void *write_much(__attribute__((unused)) void *unused)
{
	fill_pattern(room, 70000, 2, 0);
	return (void *)send(fd, room, 70000, MSG_NOSIGNAL);
}

TEST(an_offer_that_is_not_taken_is_cancelled_and_then_sent)
{
	const struct offer *offer;
	pthread_t writer;

	open_peer();
	meet(SLOTS);
	writer = start_thread(write_much, NULL);
	offer = hear(SRC_AVAIL, sizeof(*offer));
	CHECK_EQ(70000, ntohl(offer->length));
	expect_pattern(offer->first, 8, 2, 0);
	hear(CANCEL, 0);
	peer.ep.peer.iova = be64toh(offer->addr);
	peer.ep.peer.rkey = ntohl(offer->rkey);
	post(&peer.ep, RNICPI_WR_READ, .offset = SOURCE, .length = 1000, .remote_offset = 8);
	expect_send(&peer.ep, 0, RNICPI_WC_SUCCESS);
	expect_pattern(peer.ep.buf + SOURCE, 1000, 2, 8);
	tell(RD_COMPL, &(uint32_t){ htonl(1000) }, 4);
	tell(SEND_SM, NULL, 0);
	expect_pattern(hear(DATA, SLOT - 16), SLOT - 16, 2, 1008);
	join_thread(writer);

	/* The key ended with the offer. */
	post(&peer.ep, RNICPI_WR_READ, .offset = SOURCE, .length = 1000);
	expect_send(&peer.ep, 0, RNICPI_WC_REM_ACCESS_ERR);
}

TEST(a_peer_that_vanishes_is_noticed_while_idle)
{
	open_peer();
	meet(SLOTS);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, SOL_TCP, TCP_KEEPIDLE, 1);
	set_option(fd, SOL_TCP, TCP_KEEPINTVL, 1);
	set_option(fd, SOL_TCP, TCP_KEEPCNT, 1);
	move_to(&peer.ep, RNICPI_QPS_RESET);
	CHECK_FAILS(ETIMEDOUT, read(fd, room, 1));
}

TEST(a_read_that_gets_no_answer_keeps_to_its_time_out)
{
	uint64_t pinned;

	open_peer();
	meet(SLOTS);
	pinned = pinned_kib();
	tell_offer(100000, peer.ep.self.rkey);
	move_to(&peer.ep, RNICPI_QPS_RESET);
	set_timeout_ms(fd, SO_RCVTIMEO, 50);
	CHECK_EQ(8, recv(fd, room, 100000, MSG_WAITALL));
	CHECK_EQ(pinned, pinned_kib());
	CHECK_FAILS(EAGAIN, read(fd, room, 100000));
	CHECK_EQ(RNICPI_SDP_ESTABLISHED, sdp_info(fd).state);
	close_abortively(fd);
}

TEST(a_late_peer_reads_what_was_written_and_not_what_came_after)
{
	const struct offer *offer;

	open_peer();
	meet(SLOTS);
	CHECK_EQ(70000, (long)write_much(NULL));
	memset(room, 0, sizeof(room));
	offer = hear(SRC_AVAIL, sizeof(*offer));
	hear(CANCEL, 0);
	CHECK_EQ(70000 - 8, sdp_info(fd).unsent);
	CHECK_WORKS(shutdown(fd, SHUT_WR));
	peer.ep.peer.iova = be64toh(offer->addr);
	peer.ep.peer.rkey = ntohl(offer->rkey);
	post(&peer.ep, RNICPI_WR_READ, .offset = SOURCE, .length = 69000, .remote_offset = 8);
	expect_send(&peer.ep, 0, RNICPI_WC_SUCCESS);
	expect_pattern(peer.ep.buf + SOURCE, 69000, 2, 8);
	tell(RD_COMPL, &(uint32_t){ htonl(69000) }, 4);
	tell(SEND_SM, NULL, 0);
	expect_pattern(hear(DATA, 992), 992, 2, 69008);
	hear(DISCONN, 0);
}

TEST(a_peer_that_closes_and_leaves_is_an_error_only_to_a_writer)
{
	open_peer();
	for (int writes = 0; writes < 2; writes++) {
		meet(SLOTS);
		tell(DATA, "whole", 5);
		tell(DISCONN, NULL, 0);
		await_events(fd, POLLRDHUP);
		if (writes)
			say(fd, "late");
		CHECK_OK(rnicpi_cm_disconnect(peer.cm, peer.id));
		EXPECT(&peer, DISCONNECTED, 0);
		WAIT_FOR(sdp_info(fd).state == RNICPI_SDP_CLOSED);
		CHECK_EQ(writes ? POLLHUP : 0, events_now(fd) & POLLHUP);
		CHECK_EQ(writes ? EPIPE : 0, get_option(fd, SOL_SOCKET, SO_ERROR));
		if (!writes)
			expect_name("127.0.0.1", PORT, peer_name(fd));
		expect_text(fd, "whole");
		expect_end(fd);
		CHECK_FAILS(EPIPE, send(fd, "x", 1, MSG_NOSIGNAL));
		CHECK(events_now(fd) & POLLHUP);
	}
}

TEST(bad_headers_reset)
{
	static const struct {
		struct header header;
		uint32_t size;
		const char *why;
	} cases[] = {
		{ { DATA, 0, 9, 17, 1, 0 }, 16, "not as long" },
		{ { DATA, 0, 9, 8, 1, 0 }, 8, "not as long" },
		{ { DATA, 0, 9, 16401, 1, 0 }, 16401, "more than a buffer holds" },
		{ { DATA, 0, 9, 16, 2, 0 }, 16, "out of sequence" },
		{ { DATA, 0, 9, 16, 1, 1 }, 16, "was not sent" },
		{ { DISCONN, 0, 9, 20, 1, 0 }, 20, "wrong length" },
		{ { RD_COMPL, 0, 9, 16, 1, 0 }, 16, "wrong length" },
		{ { SRC_AVAIL, 0, 9, 32, 1, 0 }, 32, "no payload" },
		{ { SINK_AVAIL, 0, 9, 16, 1, 0 }, 16, "kind of message" },
		{ { ABORT_CONN, 0, 9, 16, 1, 0 }, 16, "aborted" },
	};

	open_peer();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct header *bad = &cases[i].header;

		meet(SLOTS);
		*compose(DATA, NULL, 0) = (struct header){ bad->mid, 0, htons(bad->bufs),
			htonl(bad->length), htonl(bad->mseq), htonl(bad->mseq_ack) };
		transmit(cases[i].size);
		expect_reset(cases[i].why);
	}
}

TEST(bad_sequences_reset)
{
	pthread_t writer;

	open_peer();
	meet(SLOTS);
	for (int i = 0; i < FIRST_CREDITS - 1; i++)
		tell(DATA, NULL, 5000);
	expect_reset("credits that are kept");

	meet(SLOTS);
	say(fd, "x");
	bufs = 0;
	tell(DATA, NULL, 0);
	expect_reset("took back credit");

	meet(SLOTS);
	tell(DISCONN, NULL, 0);
	tell(DATA, "x", 1);
	expect_reset("after its DisConn");

	meet(SLOTS);
	tell_offer(7, 0);
	expect_reset("more than it offers");

	meet(SLOTS);
	tell_offer(100000, 0);
	tell(DATA, "x", 1);
	expect_reset("before its SrcAvail was answered");

	meet(SLOTS);
	tell_offer(100000, peer.ep.self.rkey ^ 0x100);
	CHECK_EQ(8, read(fd, room, 100000));
	expect_reset("the peer re");

	meet(SLOTS);
	writer = start_thread(write_much, NULL);
	hear(SRC_AVAIL, sizeof(struct offer));
	tell(RD_COMPL, &(uint32_t){ htonl(70000) }, 4);
	join_thread(writer);
	WAIT_FOR(strstr(sdp_info(fd).why, "more than was offered"));
}

/* Each is an offset and the byte that spoils a greeting there. */
static const uint8_t spoilers[][2] = { { 0, DATA }, { 3, 1 }, { 16, 0x11 }, { 22, 0 } };

TEST(a_bad_hello_ack_is_a_refusal)
{
	open_peer();
	for (size_t i = 0; i < ARRAY_SIZE(spoilers); i++) {
		struct rnicpi_cm_params params = params_of(HELLO_ACK, SLOTS, 196);

		params.private_data[spoilers[i][0]] = spoilers[i][1];
		answer_with(&params);
		CHECK_EQ(ECONNREFUSED, get_option(fd, SOL_SOCKET, SO_ERROR));
	}
}

static void call_with(const struct rnicpi_cm_params *params)
{
	const struct rnicpi_cm_addr own = address("sim0", 0), far = address("sim1", PORT + 1);

	renew_peer();
	CHECK_OK(rnicpi_cm_create(peer.cm, SPACE, RNICPI_CM_BARE, (uintptr_t)&peer, &peer.id));
	CHECK_OK(rnicpi_cm_bind(peer.cm, peer.id, &own));
	CHECK_OK(rnicpi_cm_resolve(peer.cm, peer.id, &far, PATIENT_MS));
	EXPECT(&peer, RESOLVED, 0);
	CHECK_OK(rnicpi_cm_attach_qp(peer.cm, peer.id, peer.ep.qp));
	CHECK_OK(rnicpi_cm_connect(peer.cm, peer.id, params));
}

/* Moves to a host whose address is 192.0.2.2, and returns a Hello for it. */
static struct rnicpi_cm_params hello_for_new_host(void)
{
	struct rnicpi_cm_params hello = params_of(HELLO, SLOTS, 92);

	CHECK_WORKS(unshare(CLONE_NEWNET));
	rnicpi("ipoib add ib0 sim1");
	CHECK_EQ(0, system("busybox sh -c 'ip addr add 192.0.2.2/24 dev ib0; ip link set ib0 up'"));
	open_peer();
	hello.private_data[17] = 0x40;
	*(uint16_t *)&hello.private_data[28] = htons(1234);
	inet_pton(AF_INET, "192.0.2.9", &hello.private_data[44]);
	inet_pton(AF_INET, "192.0.2.2", &hello.private_data[60]);
	return hello;
}

TEST(a_listener_answers_only_a_good_hello)
{
	/* The last two claim to come from the loopback network, and to be for it. */
	static const uint8_t hello_spoilers[][2] = { { 0, DATA }, { 3, 1 }, { 16, 0x11 }, { 26, 0 },
						     { 17, 0x70 }, { 44, 127 }, { 60, 127 } };
	static const uint8_t expected[196] = { HELLO_ACK, 0, 0, FIRST_CREDITS, [7] = 196,
					       [16] = 0x22, 0, 0, 1, 0, 0, 0x40, 0x10 };
	struct rnicpi_cm_params good = hello_for_new_host(), bad, ack;
	int listener = listen_on("0.0.0.0", PORT + 1, 1);

	for (size_t i = 0; i < ARRAY_SIZE(hello_spoilers); i++) {
		note("case %zu", i);
		bad = good;
		bad.private_data[hello_spoilers[i][0]] = hello_spoilers[i][1];
		call_with(&bad);
		EXPECT(&peer, FAILED, ECONNREFUSED);
		CHECK_EQ(0, events_now(listener));
	}
	call_with(&good);
	ack = EXPECT(&peer, ESTABLISHED, 0).peer;
	CHECK(!memcmp(ack.private_data, expected, sizeof(expected)));
	expect_name("192.0.2.9", 1234, peer_name(answer(listener)));
	CHECK_OK(unload_module("rnicpi_ipoib"));
}

/* Such a client may have taken data already, and so has as long as for any acknowledgment. */
TEST(a_client_that_may_yet_choose_tcp_has_tcp_retries2_to_confirm)
{
	struct rnicpi_cm_params hello = hello_for_new_host();
	uint64_t start = now_ns();
	int listener;

	/* That is 0.2 + 0.4 + 0.8 + 1.6 s. */
	write_number("/proc/sys/net/ipv4/tcp_retries2", 3);
	way = BY_BOTH;
	listener = listen_on("0.0.0.0", PORT + 1, 1);
	hello.private_data[18] = TENTATIVE;
	call_with(&hello);
	CHECK_EQ(TENTATIVE, EXPECT(&peer, ESTABLISHED, 0).peer.private_data[18]);
	EXPECT(&peer, DISCONNECTED, 0);
	CHECK(now_ns() - start >= 3000 * NS_PER_MS);
	CHECK(now_ns() - start < 30000 * NS_PER_MS);
	CHECK_EQ(0, events_now(listener));
	CHECK_OK(unload_module("rnicpi_ipoib"));
}

/* Mostly right, so that a connection gets somewhere before it is reset. */
static void tell_at_random(void)
{
	static const uint8_t mids[] = { DATA, DATA, DATA, DATA, DATA, SRC_AVAIL, SRC_AVAIL, CANCEL,
					SEND_SM, RD_COMPL, CH_RCV_BUF, DISCONN };
	uint8_t mid = mids[random() % (ARRAY_SIZE(mids) - (sent < 20))];
	uint32_t size = mid == RD_COMPL || mid == CH_RCV_BUF ? 4 : 0;
	struct offer offer = { htonl(random() % 100000), htonl(peer.ep.self.rkey),
			       htobe64(peer.ep.self.iova + SOURCE), "" };
	struct header *header;

	if (mid == DATA || mid == SRC_AVAIL)
		size = random() % 16385 >> random() % 12;
	header = compose(mid, NULL, size);
	memcpy(header + 1, &offer, sizeof(offer));
	header->flags = random() % 4 ? 0 : random();
	if (random() % 24 == 0)
		((uint8_t *)header)[random() % 32] ^= 1 << random() % 8;
	transmit(random() % 100 ? sizeof(*header) + size : (size_t)random() % 20000);
}

static void *use_socket(void *stop)
{
	static char own[100000];

	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		size_t size = sizeof(own) >> random() % 3 * 6;

		if (random() % 8)
			recv(fd, own, size, random() % 4 ? 0 : random() & (MSG_PEEK | MSG_OOB));
		else
			send(fd, own, size, MSG_NOSIGNAL);
	}
	return NULL;
}

static void listen_to_all(void)
{
	struct rnicpi_wc wc;

	while (poll_one(peer.ep.recv_cq, &wc) && !wc.status) {
		heard++;
		post_recv(&peer.ep, .id = wc.wr_id, .offset = wc.wr_id * SLOT, .length = SLOT);
	}
}

TEST(random_messages_harm_only_their_own_connection)
{
	const struct census before = take_settled_census();
	unsigned int seed = time(NULL), messages = 0, resets = 0;
	int client, server;

	printf("# seed %u\n", seed);
	srandom(seed);
	open_peer();
	open_sockets(&client, &server);
	for (int round = 0; round < 100; round++) {
		bool stop = false;
		pthread_t user;

		meet(2 + random() % (SLOTS - 2));
		set_timeout_ms(fd, SO_RCVTIMEO, 10);
		set_timeout_ms(fd, SO_SNDTIMEO, 10);
		user = start_thread(use_socket, &stop);
		for (; sent < 60 && sdp_info(fd).state != RNICPI_SDP_CLOSED; messages++) {
			listen_to_all();
			tell_at_random();
		}
		resets += *sdp_info(fd).why != '\0';
		__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
		rnicpi_cm_disconnect(peer.cm, peer.id);
		join_thread(user);
		close(fd);
		say(client, "well");
		expect_text(server, "well");
	}
	printf("# %u messages, %u resets\n", messages, resets);
	CHECK(messages > 200 && resets > 20);
	close(client);
	close(server);
	rnicpi_cm_close(peer.cm);
	endpoint_close(&peer.ep);
	expect_census(&before);
}

SDP_TEST_MAIN
