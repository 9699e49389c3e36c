// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The InfiniBand CM's messages: lost, repeated, stale, cut short and made up. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/subnet/dial.h"
#include "lib/subnet/mad.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define CLASS_CM	0x07
#define METHOD_SEND	0x03
#define HAS_CM		0x10000
/* A try every quarter of a second. */
#define EAGER_MS	4000

enum message { REQ = 0x10, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP, LAP, APR };

/* In the data of a CM message, from a byte and a bit. */
#define AT(byte, bit, width)	FIELD((24 + (byte)) * 8 + (bit), width)
#define LOCAL_ID		AT(0, 0, 32)
#define REMOTE_ID		AT(4, 0, 32)
#define REQ_QPN			AT(32, 0, 24)
#define REQ_TRANSPORT		AT(43, 5, 2)
#define REQ_PKEY		AT(48, 0, 16)
#define REQ_MTU			AT(50, 0, 4)
#define REQ_LOCAL_LID		AT(52, 0, 16)
#define REJ_REASON		AT(10, 0, 16)
#define MRA_SUBJECT		AT(8, 0, 2)
#define MRA_TIME		AT(9, 0, 5)
#define REP_QPN			AT(12, 0, 24)
#define REP_ACK_DELAY		AT(26, 0, 5)
#define DREQ_QPN		AT(8, 0, 24)

static const struct rnicpi_cm_params eager = { .timeout_ms = EAGER_MS };
static enum message victim;
static int fault;

/* The next packet from @device is this message. */
static void before(enum message message, const char *device)
{
	if (message == victim)
		set_fault(device, RNICPI_SIM_TX, fault, 1);
}

static void connect_slowly(void)
{
	resolve_client(SERVER_PORT);
	before(REQ, "sim0");
	before(MRA, "sim1");
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &eager));
	take_request();
	/* A repeated REQ is answered by an MRA. */
	if (victim == MRA)
		WAIT_FOR(counted(&client.ep, "cm_received"));
	before(REP, "sim1");
	before(RTU, "sim0");
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, &eager));
	EXPECT(&client, ESTABLISHED, 0);
	EXPECT(&server, ESTABLISHED, 0);
}

static void offer_path(void)
{
	const struct rnicpi_cm_addr peer = address("sim1", SERVER_PORT);
	uint32_t route = new_id(&client);

	CHECK_OK(rnicpi_cm_resolve(client.cm, route, &peer, PATIENT_MS));
	EXPECT(&client, RESOLVED, 0);
	before(LAP, "sim0");
	before(APR, "sim1");
	CHECK_OK(rnicpi_cm_load_alt_path(client.cm, client.id, route));
	EXPECT(&client, ALT_PATH, 0);
}

static void live(void)
{
	open_parties(RNICPI_QP_RC);
	connect_slowly();
	offer_path();
	expect_connected();
	before(DREQ, "sim0");
	before(DREP, "sim1");
	CHECK_OK(rnicpi_cm_disconnect(client.cm, client.id));
	expect_disconnected();
}

static void be_rejected(void)
{
	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &eager));
	take_request();
	before(REJ, "sim1");
	CHECK_OK(rnicpi_cm_destroy(server.cm, server.id));
	CHECK_EQ(RNICPI_CM_REJECT_CONSUMER, EXPECT(&client, FAILED, ECONNREFUSED).reject_reason);
}

static void find_service(void)
{
	open_parties(RNICPI_QP_UD);
	resolve_client(SERVER_PORT);
	before(SIDR_REQ, "sim0");
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &eager));
	take_request();
	before(SIDR_REP, "sim1");
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	EXPECT(&server, ESTABLISHED, 0);
	EXPECT(&client, ESTABLISHED, 0);
	CHECK_EQ(server.ep.qp->qpn, id_info(&client, client.id).peer_qpn);
}

static uint64_t on_both(const char *name)
{
	return counted(&client.ep, name) + counted(&server.ep, name);
}

static void strike_each_message(int kind, const char *struck)
{
	fault = kind;
	for (victim = REQ; victim <= APR; victim++) {
		note("message %#x", victim);
		if (victim == REJ)
			be_rejected();
		else if (victim == SIDR_REQ || victim == SIDR_REP)
			find_service();
		else
			live();
		CHECK_EQ(1, on_both(struck));
		CHECK_EQ(0, on_both("cm_timeouts"));
		CHECK_EQ(0, id_info(&server, server.listener).waiting);
		if (kind == RNICPI_SIM_ATTR_DROP_NTH)
			CHECK(on_both("cm_retries"));
		rnicpi_cm_close(client.cm);
		rnicpi_cm_close(server.cm);
	}
}

TEST(each_message_may_be_lost_once)
{
	strike_each_message(RNICPI_SIM_ATTR_DROP_NTH, "link_dropped");
}

TEST(each_message_may_come_twice)
{
	strike_each_message(RNICPI_SIM_ATTR_DUPLICATE_NTH, "link_duplicated");
}

TEST(a_disconnection_stands_for_a_lost_rtu)
{
	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	EXPECT(&client, ESTABLISHED, 0);
	CHECK_OK(rnicpi_cm_disconnect(client.cm, client.id));
	EXPECT(&server, ESTABLISHED, 0);
	expect_disconnected();
}

TEST(data_stands_for_every_lost_rtu)
{
	load_shape("star 2");
	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	EXPECT(&client, ESTABLISHED, 0);
	expect_connected();
	rnicpi("link set sim0 loss 100%%");
	EXPECT(&server, ESTABLISHED, 0);
	CHECK(counted(&client.ep, "link_dropped"));
	load_shape("star 2");
}

/* From here on, a tap on sim0 is the client. */

static int tap;

static void open_raw_client(void)
{
	open_parties(RNICPI_QP_RC);
	tap = open_tap("sim0");
	send_frame(tap, &(struct tap_frame){ .action = TAP_SET_CAPS, .caps = HAS_CM });
}

static struct tap_frame new_message(enum message message, uint32_t local_id, uint32_t remote_id)
{
	struct tap_frame frame = new_mad(CLASS_CM, server.ep.self.lid, message, 0);

	set(&frame, CLASS_VERSION, 2);
	set(&frame, METHOD, METHOD_SEND);
	set(&frame, LOCAL_ID, local_id);
	set(&frame, REMOTE_ID, remote_id);
	return frame;
}

static struct tap_frame new_req(uint32_t local_id, uint32_t qpn)
{
	struct tap_frame frame = new_message(REQ, local_id, 0);
	uint8_t *data = frame.mad + 24;

	set(&frame, AT(8, 0, 64), RNICPI_CM_SPACE_TCP + SERVER_PORT);
	set(&frame, AT(16, 0, 64), getpid());
	set(&frame, REQ_QPN, qpn);
	set(&frame, REQ_PKEY, 0xffff);
	set(&frame, REQ_MTU, 3);
	set(&frame, REQ_LOCAL_LID, client.ep.self.lid);
	set(&frame, AT(54, 0, 16), server.ep.self.lid);
	memcpy(data + 56, &client.ep.self.gid, 16);
	memcpy(data + 72, &server.ep.self.gid, 16);
	set(&frame, AT(141, 0, 4), 6);
	memcpy(data + 144, &client.ep.self.gid, 16);
	memcpy(data + 160, &server.ep.self.gid, 16);
	return frame;
}

static void say(struct tap_frame frame)
{
	send_frame(tap, &frame);
}

/* Earlier tests' connections may still be sending to this port, and a REP may be repeated. */
static struct tap_frame hear(enum message message, uint32_t own_id)
{
	struct tap_frame frame;

	do
		frame = next_frame(tap);
	while (get(&frame, REMOTE_ID) != own_id ||
	       (message != REP && get(&frame, ATTRIBUTE) == REP));
	CHECK_EQ(message, get(&frame, ATTRIBUTE));
	return frame;
}

static uint32_t connect_raw(uint32_t own_id, uint32_t qpn)
{
	struct tap_frame rep;

	say(new_req(own_id, qpn));
	take_request();
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	rep = hear(REP, own_id);
	say(new_message(RTU, own_id, get(&rep, LOCAL_ID)));
	EXPECT(&server, ESTABLISHED, 0);
	return get(&rep, LOCAL_ID);
}

static void expect_rej(struct tap_frame req, uint32_t reason)
{
	struct tap_frame rej;

	say(req);
	rej = hear(REJ, get(&req, LOCAL_ID));
	CHECK_EQ(reason, get(&rej, REJ_REASON));
}

TEST(a_qp_that_is_offered_again_ends_its_stale_connection)
{
	struct tap_frame rej;

	open_raw_client();
	connect_raw(100, 0x55);
	say(new_req(101, 0x55));
	hear(DREQ, 100);
	rej = hear(REJ, 101);
	CHECK_EQ(RNICPI_CM_REJECT_STALE, get(&rej, REJ_REASON));
	EXPECT(&server, DISCONNECTED, ECONNRESET);
	CHECK_EQ(1, counted(&server.ep, "cm_stale_connections"));
	move_to(&server.ep, RNICPI_QPS_RESET);
	connect_raw(102, 0x55);
}

TEST(a_client_that_asks_for_time_is_waited_for)
{
	struct tap_frame rep, mra;

	open_raw_client();
	say(new_req(150, 0x58));
	take_request();
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id,
				  &(struct rnicpi_cm_params){ .timeout_ms = 2000 }));
	rep = hear(REP, 150);
	mra = new_message(MRA, 150, get(&rep, LOCAL_ID));
	set(&mra, MRA_SUBJECT, 1);
	/* A quarter of a second, for each of the tries that are left. */
	set(&mra, MRA_TIME, 16);
	say(mra);
	CHECK(!readable_within(server.cm->fd, 2200 * NS_PER_MS));

	/* Only the first counts, so a peer cannot hold a connection for ever. */
	set(&mra, MRA_TIME, 31);
	say(mra);
	EXPECT(&server, FAILED, ETIMEDOUT);
	CHECK_EQ(15, get(&rep, REP_ACK_DELAY));
}

TEST(the_ack_time_out_allows_for_a_slow_adapter)
{
	const struct rnicpi_cm_addr own = address("sim1", 0), peer = address("sim0", 1);
	struct tap_frame req, rep;

	open_raw_client();
	/* The server calls the tap. */
	server.id = new_id(&server);
	CHECK_OK(rnicpi_cm_bind(server.cm, server.id, &own));
	CHECK_OK(rnicpi_cm_resolve(server.cm, server.id, &peer, PATIENT_MS));
	EXPECT(&server, RESOLVED, 0);
	CHECK_OK(rnicpi_cm_attach_qp(server.cm, server.id, server.ep.qp));
	CHECK_OK(rnicpi_cm_connect(server.cm, server.id, NULL));
	do
		req = next_frame(tap);
	while (get(&req, ATTRIBUTE) != REQ);
	rep = new_message(REP, 160, get(&req, LOCAL_ID));
	set(&rep, REP_QPN, 0x59);
	set(&rep, REP_ACK_DELAY, 23);
	say(rep);
	EXPECT(&server, ESTABLISHED, 0);
	CHECK_EQ(23, qp_info(server.ep.qp).attr.timeout);
}

TEST(bad_requests_are_rejected)
{
	static const struct {
		struct field field;
		uint32_t value;
		uint32_t reason;
	} flaws[] = {
		{ REQ_TRANSPORT, 2, 9 },
		{ AT(72, 0, 32), 1, 12 },
		{ REQ_LOCAL_LID, 0, 13 },
		{ REQ_MTU, 0, 26 },
		{ REQ_MTU, 6, 26 },
		{ REQ_PKEY, 0x8123, 5 },
		{ AT(140, 0, 8), 1, 8 },
		{ AT(141, 0, 4), 5, 8 },
	};

	open_raw_client();
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		struct tap_frame req = new_req(200 + i, 0x66);

		note("flaw %zu", i);
		set(&req, flaws[i].field, flaws[i].value);
		expect_rej(req, flaws[i].reason);
	}
	CHECK(!readable_within(server.cm->fd, 0));
}

TEST(unexpected_and_short_messages_are_dropped_and_counted)
{
	static const enum message strays[] = { MRA, REJ, REP, RTU, DREP, SIDR_REP, LAP, APR, 0x99 };
	struct tap_frame frame;
	struct endpoint sender;
	uint64_t short_drops;
	uint32_t its_id;

	load_shape("star 2");
	open_raw_client();
	its_id = connect_raw(300, 0x77);
	for (size_t i = 0; i < ARRAY_SIZE(strays); i++)
		say(new_message(strays[i], 301, its_id));
	/* The IDs are right, and the QP is not. */
	say(new_message(DREQ, 300, its_id));
	WAIT_FOR(counted(&server.ep, "cm_unexpected_drops") == ARRAY_SIZE(strays) + 1);

	frame = new_message(DREQ, 300, its_id);
	set(&frame, DREQ_QPN, server.ep.qp->qpn);
	endpoint_open(&sender, &(struct endpoint_opts){ .type = RNICPI_QP_UD });
	endpoint_aim(&sender, &server.ep.self);
	sender.attr.qkey = GSI_QKEY;
	move_to(&sender, RNICPI_QPS_RTS);
	memcpy(sender.buf, frame.mad, sizeof(frame.mad));
	short_drops = COUNT("hca1", 1, GMP_DROPS);
	SEND_DATAGRAM(&sender, .length = 100, .qpn = 1);
	WAIT_FOR(COUNT("hca1", 1, GMP_DROPS) == short_drops + 1);
	CHECK_EQ(RNICPI_CM_ESTABLISHED, id_info(&server, server.id).state);

	SEND_DATAGRAM(&sender, .length = sizeof(frame.mad), .qpn = 1);
	EXPECT(&server, DISCONNECTED, 0);
}

/* Whatever it is given, the server accepts, rejects or drops at random. */
static void serve_at_random(void)
{
	struct rnicpi_cm_event event;

	while (!rnicpi_cm_get_event(server.cm, 0, &event)) {
		if (event.type == RNICPI_CM_EVENT_ESTABLISHED)
			continue;
		if (event.type != RNICPI_CM_EVENT_REQUEST || random() % 4 == 0) {
			rnicpi_cm_destroy(server.cm, event.id);
			continue;
		}
		rnicpi_cm_destroy(server.cm, server.id);
		server.id = event.id;
		move_to(&server.ep, RNICPI_QPS_RESET);
		if (!rnicpi_cm_attach_qp(server.cm, event.id, server.ep.qp))
			rnicpi_cm_accept(server.cm, event.id, NULL);
	}
}

TEST(mangled_messages_do_no_harm)
{
	uint32_t own_id = 1000, its_id = 0;
	struct tap_frame frame;

	load_shape("star 2");
	open_raw_client();
	for (uint64_t sent = 1; sent <= 3000; sent++) {
		enum message message = random() % 3 ? REQ + random() % (APR - REQ + 1) : REQ;

		own_id += message == REQ && random() % 2;
		frame = message == REQ ? new_req(own_id, random() % 8) :
					 new_message(message, own_id, its_id);
		if (message == DREQ || message == LAP)
			set(&frame, message == DREQ ? DREQ_QPN : AT(12, 0, 24), server.ep.qp->qpn);
		for (int flips = random() % 4; flips; flips--)
			frame.mad[24 + random() % 232] = random();
		say(frame);
		WAIT_FOR(counted(&server.ep, "cm_received") >= sent);
		serve_at_random();
		while (readable_within(tap, 0)) {
			frame = next_frame(tap);
			if (get(&frame, ATTRIBUTE) == REP)
				its_id = get(&frame, LOCAL_ID);
		}
	}
	CHECK(counted(&server.ep, "cm_duplicates") && counted(&server.ep, "cm_stale_connections"));
	rnicpi_cm_close(server.cm);
	close(tap);
	open_parties(RNICPI_QP_RC);
	establish();
	expect_connected();
	load_shape("star 2");
}

int main(int argc, char **argv)
{
	need_taps();
	return test_harness_run(argc, argv);
}
