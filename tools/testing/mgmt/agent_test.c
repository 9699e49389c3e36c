// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The nodes' subnet and performance agents, as another subnet manager meets them. */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/mad.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

/* Two cables join the switches, and nobody attaches c. */
#define FABRIC                                                                             \
	"Ca 1 \"a\"\n[1] \"left\"[1] # lid 10\n"                                           \
	"Ca 1 \"b\"\n[1] \"right\"[1] # lid 11\n"                                          \
	"vendid=0xabcdef\ndevid=0x1234\ncaguid=0xc0\nCa 2 \"c\" # \"the third\"\n"         \
	"[2](c7) \"right\"[2] # lid 12 lmc 0 \"right\" lid 2 1xDDR mtu=2048\n"             \
	"Switch 4 \"left\" # \"l\" lid 1\n[3] \"right\"[3]\n[4] \"right\"[4]\n"            \
	"Switch 4 \"right\" # \"r\" lid 2\n"

enum { LEFT = 1, RIGHT, LID_A = 10, LID_B, LID_C };

#define TO_LEFT		"\1"
#define TO_RIGHT	"\1\3"
#define TO_B		"\1\3\1"
#define TO_C		"\1\4\2"

#define ROUTE(lid)	DATA((lid) * 8, 8)

static struct endpoint a, b;

static __attribute__((constructor)) void load_module(void)
{
	need_taps();
}

static int start(void)
{
	load_text(FABRIC);
	return open_tap("sim0");
}

static int start_as_manager(void)
{
	int tap = start();

	become_manager(tap);
	return tap;
}

TEST(an_adapter_that_is_not_attached_describes_itself_by_either_route)
{
	int tap = start();
	struct tap_frame reply = ask(tap, directed(TO_C, NODE_INFO, 0), 0);

	CHECK_EQ(1, get(&reply, RETURNING));
	CHECK_EQ(0x0102, get(&reply, DATA(16, 16)));
	CHECK_EQ(0xc0, get(&reply, DATA(96, 64)));
	CHECK_EQ(0xc7, get(&reply, DATA(160, 64)));
	CHECK_EQ(0x1234, get(&reply, DATA(240, 16)));
	CHECK_EQ(0x02abcdef, get(&reply, DATA(288, 32)));
	CHECK(!memcmp(reply.mad + 193, "\1\4\2", 3));

	reply = ask(tap, new_mad(CLASS_LID, LID_C, NODE_DESCRIPTION, 0), 0);
	CHECK(!strcmp((char *)reply.mad + 64, "the third"));
	CHECK_EQ(LID_C, reply.av.dlid);

	reply = ask(tap, new_mad(CLASS_LID, LID_C, PORT_INFO, 0), 0);
	CHECK_EQ(LID_C, get(&reply, PORT_LID));
	CHECK_EQ(LEFT, get(&reply, PORT_SM_LID));
	CHECK_EQ(RNICPI_PORT_ACTIVE, get(&reply, PORT_STATE));
	CHECK_EQ(1, get(&reply, PORT_WIDTH));
	CHECK_EQ(2, get(&reply, PORT_SPEED));
	CHECK_EQ(0, get(&reply, PORT_EXT_SPEED));
	CHECK_EQ(4, get(&reply, PORT_MTU));

	reply = ask(tap, directed("", PORT_INFO, 1), 0);
	CHECK_EQ(2, get(&reply, PORT_EXT_SPEED));
}

TEST(a_route_may_go_by_lid_to_a_switch_and_be_directed_from_there)
{
	struct tap_frame request = directed("\2", NODE_INFO, 0), reply;
	int tap = start();

	request.av.dlid = RIGHT;
	set(&request, HOP_POINTER, 0);
	set(&request, DR_SLID, LID_A);
	reply = ask(tap, request, 0);
	CHECK_EQ(0xc0, get(&reply, DATA(96, 64)));
}

TEST(a_malformed_request_gets_an_error_status)
{
	static const struct {
		struct field field;
		uint32_t value;
		uint16_t status;
	} flaws[] = {
		{ { 0, 8 }, 9, BAD_VERSION },
		{ { 16, 8 }, 9, BAD_VERSION },
		{ { 24, 8 }, 0x12, BAD_METHOD },
		{ { 128, 16 }, 0x7777, BAD_ATTRIBUTE },
	};
	int tap = start();

	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		struct tap_frame requests[] = {
			directed(TO_RIGHT, PORT_INFO, 0),
			new_mad(CLASS_LID, LID_B, PORT_INFO, 0),
			new_mad(CLASS_PERF, RIGHT, PORT_COUNTERS, 0),
		};

		for (size_t j = 0; j < ARRAY_SIZE(requests); j++) {
			note("flaw %zu in request %zu", i, j);
			set(&requests[j], flaws[i].field, flaws[i].value);
			ask(tap, requests[j], flaws[i].status);
		}
	}
	ask(tap, directed(TO_LEFT, PORT_INFO, 5), BAD_VALUE);
	ask(tap, directed(TO_LEFT, PKEY_TABLE, 2), BAD_VALUE);
	ask(tap, directed(TO_LEFT, UNICAST_TABLE, 768), BAD_VALUE);
	ask(tap, directed(TO_LEFT, MULTICAST_TABLE, 1U << 28), BAD_VALUE);
	ask(tap, directed(TO_B, UNICAST_TABLE, 0), BAD_ATTRIBUTE);
	change(tap, directed(TO_B, PORT_INFO, 1), PORT_LID, 0xc000, BAD_VALUE);
	change(tap, directed(TO_C, PORT_INFO, 2), PORT_MTU, 5, BAD_VALUE);
	CHECK_EQ(LID_B, lid_of("b", 1));
}

TEST(a_request_that_cannot_be_answered_is_a_counted_drop)
{
	struct tap_frame frame = directed("\1\5", NODE_INFO, 0);
	int tap = start();

	send_frame(tap, &frame);
	set(&frame, HOP_COUNT, 64);
	send_frame(tap, &frame);
	frame = directed(TO_LEFT, NODE_INFO, 0);
	set(&frame, HOP_POINTER, 9);
	send_frame(tap, &frame);
	frame = new_mad(CLASS_PERF, LEFT, PORT_COUNTERS, 0);
	frame.qkey = 1;
	send_frame(tap, &frame);
	frame = new_mad(0x09, LEFT, 0, 0);
	send_frame(tap, &frame);
	ask(tap, directed(TO_LEFT, NODE_INFO, 0), 0);
	CHECK_EQ(3, COUNT("left", 1, VL15_DROPS));
	CHECK_EQ(2, COUNT("left", 1, GMP_DROPS));
}

TEST(a_program_cannot_send_an_smp_from_its_own_qp)
{
	struct tap_frame frame = new_mad(CLASS_LID, LID_B, PORT_INFO, 0);
	struct rnicpi_send_wr wr;
	struct rnicpi_sge sge;

	load_text(FABRIC);
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	memcpy(a.buf, frame.mad, sizeof(frame.mad));
	wr = make_wr(&a, REQUEST(RNICPI_WR_SEND, .length = sizeof(frame.mad)), &sge);
	for (wr.ud.qpn = 0; wr.ud.qpn < 2; wr.ud.qpn++) {
		CHECK_OK(rnicpi_post_send(a.qp, &wr, NULL));
		expect_send(&a, 0, RNICPI_WC_SUCCESS);
	}
	CHECK_EQ(2, COUNT("b", 1, GMP_DROPS));
	CHECK_EQ(0, COUNT("b", 1, XMIT_PACKETS));
}

TEST(the_built_in_manager_stands_down_and_returns)
{
	int tap = start();
	struct tap_frame reply = ask(tap, new_mad(CLASS_LID, LEFT, SM_INFO, 0), 0);

	CHECK_EQ(3, get(&reply, DATA(164, 4)));
	OPEN_PAIR(&a, &b);
	become_manager(tap);
	ask(tap, new_mad(CLASS_LID, LEFT, SM_INFO, 0), BAD_ATTRIBUTE);
	rnicpi_refuses("fabric set lmc 1");
	expect_working(&a, &b);
	rnicpi("link set b speed QDR");
	expect_event(b.context, RNICPI_EVENT_PORT_ERR, NULL);
	CHECK_EQ(RNICPI_PORT_INIT, port_attr(&b).state);
	CHECK_EQ(0, COUNT("left", 1, VL15_DROPS));

	close(tap);
	expect_event(b.context, RNICPI_EVENT_PORT_ACTIVE, NULL);
	expect_event(b.context, RNICPI_EVENT_CLIENT_REREGISTER, NULL);
	expect_working(&a, &b);
}

TEST(it_stands_down_for_a_manager_on_its_own_port)
{
	load_text("Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\n");
	become_manager(open_tap("sim0"));
	rnicpi_refuses("fabric set lmc 1");
}

TEST(a_manager_brings_a_link_up_one_state_at_a_time)
{
	const struct tap_frame ends[] = {
		directed(TO_RIGHT, PORT_INFO, 1),
		directed(TO_B, PORT_INFO, 1),
	};
	int tap = start_as_manager();

	OPEN_PAIR(&a, &b);
	change(tap, ends[0], PORT_PHYS_STATE, RNICPI_PHYS_DISABLED, 0);
	CHECK_EQ(RNICPI_PORT_DOWN, port_attr(&b).state);
	change(tap, ends[0], PORT_WIDTHS, 1, 0);
	change(tap, ends[0], PORT_PHYS_STATE, RNICPI_PHYS_POLLING, 0);
	CHECK_EQ(1, port_attr(&b).width);
	change(tap, ends[1], PORT_STATE, RNICPI_PORT_ACTIVE, BAD_VALUE);
	for (int state = RNICPI_PORT_ARMED; state <= RNICPI_PORT_ACTIVE; state++) {
		connect_impatiently(&a, &b);
		expect_lost(&a, 8, "right port 1 is not active");
		change(tap, ends[0], PORT_STATE, state, 0);
		change(tap, ends[1], PORT_STATE, state, 0);
	}
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
}

TEST(what_a_manager_sets_on_a_port_reaches_its_users)
{
	const struct tap_frame port = directed(TO_B, PORT_INFO, 1);
	int tap = start_as_manager();

	OPEN_PAIR(&a, &b);
	change(tap, port, PORT_LID, 20, 0);
	expect_event(b.context, RNICPI_EVENT_LID_CHANGE, NULL);
	change(tap, port, PORT_SM_LID, LID_A, 0);
	expect_event(b.context, RNICPI_EVENT_SM_CHANGE, NULL);
	change(tap, port, PORT_REREGISTER, 1, 0);
	expect_event(b.context, RNICPI_EVENT_CLIENT_REREGISTER, NULL);
	change(tap, directed(TO_B, PKEY_TABLE, 1), DATA(16, 16), 0x8055, 0);
	expect_event(b.context, RNICPI_EVENT_PKEY_CHANGE, NULL);
	change(tap, directed("", PKEY_TABLE, 1), DATA(0, 16), 0x0055, 0);
	change(tap, directed(TO_B, GUID_INFO, 0), DATA(64, 64), 0x99, 0);
	expect_event(b.context, RNICPI_EVENT_GID_CHANGE, NULL);
	change(tap, directed(TO_LEFT, UNICAST_TABLE, 0), ROUTE(20), 4, 0);
	change(tap, directed(TO_RIGHT, UNICAST_TABLE, 0), ROUTE(20), 1, 0);

	b.self.lid = 20;
	CHECK_OK(rnicpi_query_gid(b.context, 1, 1, &b.self.gid));
	CHECK_EQ(0x99, b.self.gid.raw[15]);
	a.attr.av.flags = RNICPI_AH_GRH;
	a.attr.pkey_index = 32;
	b.attr.pkey_index = 33;
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "left has no route to LID 20");
	change(tap, directed(TO_LEFT, SWITCH_INFO, 0), DATA(48, 16), 20, 0);
	change(tap, directed(TO_RIGHT, SWITCH_INFO, 0), DATA(48, 16), 20, 0);
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
}

TEST(a_switch_maps_an_sl_by_the_way_in_and_the_way_out)
{
	int tap = start_as_manager();

	OPEN_PAIR(&a, &b);
	change(tap, directed(TO_LEFT, UNICAST_TABLE, 0), ROUTE(LID_B), 3, 0);
	change(tap, directed(TO_RIGHT, SL_TO_VL, 4 << 8 | 1), DATA(0, 4), 15, 0);
	expect_working(&a, &b);
	change(tap, directed(TO_RIGHT, SL_TO_VL, 3 << 8 | 1), DATA(0, 4), 2, 0);
	expect_working(&a, &b);
	change(tap, directed(TO_RIGHT, PORT_INFO, 1), PORT_VLS, 2, 0);
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "right port 3 has no VL");
}

static uint64_t loop_drops(void)
{
	return COUNT("left", 3, LOOP_DROPS) + COUNT("left", 4, LOOP_DROPS) +
	       COUNT("right", 3, LOOP_DROPS) + COUNT("right", 4, LOOP_DROPS);
}

TEST(a_forwarding_loop_drops_and_counts)
{
	const struct rnicpi_ah_attr av = {
		.port = 1, .dlid = GROUP_LID, .dgid = group_gid(1), .flags = RNICPI_AH_GRH
	};
	int tap = start_as_manager();

	change(tap, directed(TO_LEFT, UNICAST_TABLE, 0), ROUTE(LID_B), 3, 0);
	change(tap, directed(TO_RIGHT, UNICAST_TABLE, 0), ROUTE(LID_B), 4, 0);
	change(tap, directed(TO_LEFT, MULTICAST_TABLE, 0), DATA(16, 16), 0x18, 0);
	change(tap, directed(TO_RIGHT, MULTICAST_TABLE, 0), DATA(16, 16), 0x18, 0);
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	rnicpi_refuses("trace sim0 sim1");
	for (uint64_t timed = 0; timed < 2; timed++) {
		SEND_DATAGRAM(&a, .length = 8);
		WAIT_FOR(loop_drops() == 3 * timed + 1);
		SEND_DATAGRAM(&a, .ah = MADE(rnicpi_create_ah(a.pd, &av)),
			      .qpn = RNICPI_MULTICAST_QPN);
		WAIT_FOR(loop_drops() == 3 * timed + 3);
		rnicpi("fabric set timing on");
	}
}

/* Any other is repressed, and passed over. */
static struct tap_frame next_trap(int tap, uint16_t number, uint16_t issuer)
{
	for (;;) {
		struct tap_frame trap = next_frame(tap), repress = trap;

		CHECK_EQ(TRAP, get(&trap, METHOD));
		if (get(&trap, DATA(32, 16)) == number && get(&trap, DATA(48, 16)) == issuer)
			return trap;
		set(&repress, METHOD, REPRESS);
		send_frame(tap, &repress);
	}
}

TEST(a_switch_repeats_its_trap_for_a_link_until_it_is_repressed)
{
	const struct tap_frame info = directed(TO_RIGHT, SWITCH_INFO, 0);
	int tap = start_as_manager();
	struct tap_frame first, trap = change(tap, info, DATA(93, 1), 1, 0);

	CHECK_EQ(0, get(&trap, DATA(93, 1)));
	change(tap, directed(TO_RIGHT, PORT_INFO, 0), PORT_SM_LID, LID_A, 0);
	rnicpi("link set b down");
	first = next_trap(tap, 128, RIGHT);
	trap = next_trap(tap, 128, RIGHT);
	CHECK_EQ(get(&first, TID), get(&trap, TID));
	set(&trap, METHOD, REPRESS);
	send_frame(tap, &trap);
	trap = ask(tap, info, 0);
	CHECK_EQ(1, get(&trap, DATA(93, 1)));

	/* A port has one at a time, so a new one shows that the first has ended. */
	rnicpi("link set b up");
	trap = next_trap(tap, 128, RIGHT);
	CHECK(get(&first, TID) != get(&trap, TID));
}

TEST(an_adapter_reports_wrong_keys_and_new_capabilities)
{
	struct tap_frame port = directed(TO_B, PORT_INFO, 1), frame;
	int tap = start_as_manager();

	change(tap, port, PORT_SM_LID, LID_A, 0);
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	SEND_DATAGRAM(&a, .qkey = 0x77);
	frame = next_trap(tap, 258, LID_B);
	CHECK_EQ(0x77, get(&frame, DATA(128, 32)));

	become_manager(open_tap("sim1"));
	frame = next_trap(tap, 144, LID_B);
	CHECK(get(&frame, DATA(128, 32)) & IS_SM);

	change(tap, port, PORT_PROTECTION, 1, 0);
	change(tap, port, PORT_M_KEY, 0x5ec, 0);
	frame = ask(tap, port, 0);
	CHECK_EQ(0, get(&frame, PORT_M_KEY));
	CHECK_EQ(1, get(&frame, DATA(384, 16)));
	frame = port;
	set(&frame, METHOD, SET);
	send_frame(tap, &frame);
	next_trap(tap, 256, LID_B);
	set(&port, M_KEY, 0x5ec);
	frame = ask(tap, port, 0);
	CHECK_EQ(0x5ec, get(&frame, PORT_M_KEY));
	CHECK_EQ(1, get(&frame, DATA(352, 16)));
}

TEST(the_performance_agent_counts_in_words_and_clears_what_is_selected)
{
	struct tap_frame request = new_mad(CLASS_PERF, LEFT, PORT_COUNTERS, 0), reply;
	int tap = start_as_manager();

	change(tap, directed(TO_LEFT, UNICAST_TABLE, 0), ROUTE(LID_B), 4, 0);
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	SEND_DATAGRAM(&a, .length = 968);
	set(&request, DATA(8, 8), 4);
	reply = ask(tap, request, 0);
	CHECK_EQ(250, get(&reply, DATA(192, 32)));
	CHECK_EQ(1, get(&reply, DATA(256, 32)));

	reply = change(tap, request, DATA(16, 16), 1 << 12, 0);
	CHECK_EQ(0, get(&reply, DATA(192, 32)));
	CHECK_EQ(1, get(&reply, DATA(256, 32)));

	SEND_DATAGRAM(&a, .length = 968);
	set(&request, ATTRIBUTE, PORT_COUNTERS_EXT);
	reply = ask(tap, request, 0);
	CHECK_EQ(250, get(&reply, DATA(64, 64)));
	CHECK_EQ(2, get(&reply, DATA(192, 64)));
	set(&request, DATA(8, 8), 5);
	ask(tap, request, BAD_VALUE);
}

TEST_HARNESS_MAIN
