// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Traffic across fabrics of several shapes, under the built-in subnet manager. */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

/* Two ways from sim0 to sim1: by the ports 3 of the switches, and by their ports 4. */
#define TWO_WAYS                                                             \
	"Ca 1 \"a\"\n[1] \"left\"[1]\nCa 1 \"b\"\n[1] \"right\"[1]\n"        \
	"Ca 1 \"c\"\n[1] \"right\"[2]\nCa 1 \"d\"\n[1] \"left\"[2]\n"        \
	"Switch 4 \"left\"\n[3] \"right\"[3]\n[4] \"right\"[4]\nSwitch 4 \"right\"\n"

static struct endpoint a, b, c;

TEST(every_shape_carries_data_both_ways)
{
	static const char *const shapes[] = { "torus 3x3x3", "fat-tree 54 --radix 6", "ring 70" };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		note("%s", shapes[i]);
		load_shape(shapes[i]);
		OPEN_PAIR(&a, &b);
		transfer(&a, &b, RNICPI_WR_READ, .length = 5000);
		expect_copied(&a, 0, 0, 5000);
	}
}

TEST(adapters_talk_with_no_switch_and_on_either_port)
{
	load_text("Ca 2 \"a\"\n[1] \"b\"[2]\n[2] \"b\"[1]\nCa 2 \"b\"\n");
	OPEN_PAIR(&a, &b);
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "does not have LID");

	b.attr.port = 2;
	b.attr.av.port = 2;
	b.self.lid = port_attr(&b).lid;
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
	expect_working(&b, &a);
	CHECK_EQ(0, COUNT("a", 2, XMIT_PACKETS));
}

/* 1024 bytes of data in each of four packets, and a RETH in the first; then one ACK. */
TEST(ports_count_every_byte_from_the_lrh_to_the_icrc)
{
	load_text(TWO_WAYS);
	OPEN_PAIR(&a, &b);
	transfer(&a, &b, RNICPI_WR_WRITE, .length = 4096);
	CHECK_EQ(4, COUNT("a", 1, XMIT_PACKETS));
	CHECK_EQ(4 * (8 + 12 + 1024 + 4) + 16, COUNT("left", 1, RCV_BYTES));
	CHECK_EQ(4, COUNT("left", 3, XMIT_PACKETS) + COUNT("left", 4, XMIT_PACKETS));
	CHECK_EQ(4, COUNT("b", 1, RCV_PACKETS));
	CHECK_EQ(8 + 12 + 4 + 4, COUNT("a", 1, RCV_BYTES));
	CHECK_EQ(0, COUNT("c", 1, RCV_PACKETS));
}

TEST(destinations_are_spread_over_equal_links)
{
	load_text(TWO_WAYS);
	rnicpi("dev attach c");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UC);
	transfer(&a, &b, RNICPI_WR_WRITE, .length = 8);
	open_between(&a, "sim0", &c, "sim2", (struct endpoint_opts){ .type = RNICPI_QP_UC });
	transfer(&a, &c, RNICPI_WR_WRITE, .length = 8);
	expect_copied(&c, 0, 0, 8);
	CHECK_EQ(1, COUNT("left", 3, XMIT_PACKETS));
	CHECK_EQ(1, COUNT("left", 4, XMIT_PACKETS));
}

TEST(an_lmc_gives_each_port_more_lids_and_more_ways)
{
	load_text(TWO_WAYS);
	rnicpi("fabric set lmc 1");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	CHECK_EQ(1, port_attr(&b).lmc);
	for (uint8_t bits = 0; bits < 2; bits++) {
		struct rnicpi_ah_attr av = { .port = 1, .dlid = b.self.lid + bits };
		struct rnicpi_wc wc;

		av.src_path_bits = !bits;
		post_recv(&b, .length = 100);
		SEND_DATAGRAM(&a, .ah = MADE(rnicpi_create_ah(a.pd, &av)));
		wc = expect_recv(&b, 0, RNICPI_WC_SUCCESS);
		CHECK_EQ(bits, wc.dlid_path_bits);
		CHECK_EQ(a.self.lid + !bits, wc.slid);
	}
	CHECK_EQ(1, COUNT("left", 3, XMIT_PACKETS));
	CHECK_EQ(1, COUNT("left", 4, XMIT_PACKETS));
}

TEST(a_pulled_cable_is_routed_round_until_there_is_no_way)
{
	load_text(TWO_WAYS);
	OPEN_PAIR(&a, &b);
	rnicpi("link set left:3 down");
	expect_working(&a, &b);
	rnicpi("link set left:4 down");
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "left has no route to LID");
	CHECK_EQ(1, COUNT("left", 1, RELAY_ERRORS));
	rnicpi("link set right:3 up");
	connect_endpoints(&a, &b);
	expect_working(&b, &a);
	CHECK_EQ(1, COUNT("right", 3, LINK_DOWNS));
	expect_no_event(a.context);
}

TEST(a_forgotten_lid_shows_only_when_nothing_answers)
{
	load_text(TWO_WAYS);
	OPEN_PAIR(&a, &b);
	b.self.lid = 0;
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "left has no route to LID 0");
}

TEST(a_port_tells_its_users_when_it_goes_down_and_comes_up)
{
	load_text(TWO_WAYS);
	OPEN_PAIR(&a, &b);
	rnicpi("link set sim0 down");
	expect_event(a.context, RNICPI_EVENT_PORT_ERR, NULL);
	CHECK_EQ(RNICPI_PORT_DOWN, port_attr(&a).state);
	CHECK_EQ(RNICPI_PHYS_POLLING, port_attr(&a).phys_state);

	/* A retry carries it over the outage. */
	post(&a, RNICPI_WR_WRITE, .length = 100);
	expect_why(a.qp, "a port 1 is down");
	rnicpi("link set sim0 up width 12x speed NDR");
	expect_event(a.context, RNICPI_EVENT_PORT_ACTIVE, NULL);
	expect_send(&a, 0, RNICPI_WC_SUCCESS);
	expect_copied(&b, 0, 0, 100);
	CHECK_EQ(a.self.lid, port_attr(&a).lid);
	CHECK_EQ(1200000, port_attr(&a).width * port_attr(&a).lane_mbps);
}

TEST(a_link_drops_what_is_above_its_mtu)
{
	load_text(TWO_WAYS);
	rnicpi("link set b mtu 512");
	OPEN_PAIR(&a, &b);
	transfer(&a, &b, RNICPI_WR_WRITE, .length = 512);
	connect_impatiently(&a, &b);
	expect_lost(&a, 513, "right port 1 has an MTU below");
	CHECK_EQ(1, COUNT("right", 1, XMIT_DISCARDS));

	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	CHECK_EQ(512, port_attr(&b).active_mtu);
	post(&b, RNICPI_WR_SEND, .length = 513);
	expect_send(&b, 0, RNICPI_WC_LOC_LEN_ERR);
}

TEST(a_partition_admits_its_members_and_switches_keep_out_the_rest)
{
	load_text(TWO_WAYS);
	OPEN_PAIR(&a, &b);
	rnicpi("fabric set partition 0x12 a b=limited");
	expect_event(b.context, RNICPI_EVENT_PKEY_CHANGE, NULL);
	a.attr.pkey_index = 2;
	b.attr.pkey_index = 2;
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
	expect_working(&b, &a);

	rnicpi("fabric set partition 0x12 a c");
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "right port 1 is outside the packet's partition");
	CHECK_EQ(1, COUNT("right", 1, XMIT_CONSTRAINT_ERRORS));
	connect_impatiently(&b, &a);
	expect_lost(&b, 8, "right port 1 is outside the packet's partition");
	CHECK_EQ(1, COUNT("right", 1, RCV_CONSTRAINT_ERRORS));
}

TEST(limited_members_of_the_default_partition_cannot_talk)
{
	load_text(TWO_WAYS);
	rnicpi("fabric set partition 0x7fff c");
	OPEN_PAIR(&a, &b);
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "P_Key 0x7fff cannot talk to P_Key 0x7fff");
}

TEST(an_sl_that_is_mapped_to_vl_15_is_dropped)
{
	load_text(TWO_WAYS);
	rnicpi("fabric set sl2vl 0,15,7");
	OPEN_PAIR(&a, &b);
	a.attr.av.sl = 2;
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
	a.attr.av.sl = 1;
	connect_impatiently(&a, &b);
	expect_lost(&a, 8, "has no VL");
}

TEST(switches_copy_a_multicast_to_the_members_alone)
{
	const struct rnicpi_gid gid = group_gid(1);
	const struct rnicpi_ah_attr av = {
		.port = 1, .dlid = GROUP_LID, .dgid = gid, .flags = RNICPI_AH_GRH
	};
	struct endpoint *members[] = { &b, &c };

	load_shape("torus 3x3");
	rnicpi("dev attach hca7");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	open_between(&c, "sim2", &a, "sim0", (struct endpoint_opts){ .type = RNICPI_QP_UD });
	for (int i = 0; i < 2; i++) {
		CHECK_OK(rnicpi_attach_mcast(members[i]->qp, &gid, GROUP_LID));
		post_recv(members[i], .length = 200);
	}
	for (int round = 1; round <= 2; round++) {
		SEND_DATAGRAM(&a, .ah = MADE(rnicpi_create_ah(a.pd, &av)), .length = 100,
			      .qpn = RNICPI_MULTICAST_QPN);
		WAIT_FOR(COUNT("sim1", 1, RCV_PACKETS) == (uint64_t)round);
		if (round == 1)
			CHECK_OK(rnicpi_detach_mcast(c.qp, &gid, GROUP_LID));
	}
	for (int i = 0; i < 2; i++) {
		expect_recv(members[i], 0, RNICPI_WC_SUCCESS);
		expect_pattern(members[i]->buf + RNICPI_GRH_SIZE, 100, a.self.seed, 0);
	}
	CHECK_EQ(1, COUNT("sim2", 1, RCV_PACKETS));
	CHECK_EQ(0, COUNT("hca4", 1, RCV_PACKETS));
}

/* Each switch of one half of the ring has an adapter's port still to serve. */
TEST(a_multicast_tree_may_be_deep)
{
	const struct rnicpi_ah_attr av = {
		.port = 1, .dlid = GROUP_LID, .dgid = group_gid(1), .flags = RNICPI_AH_GRH
	};
	const struct endpoint_opts opts = { .type = RNICPI_QP_UD, .size = PAGE };
	static struct endpoint members[68];
	char name[16];

	load_shape("ring 140");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		snprintf(name, sizeof(name), "hca%zu", i + 2);
		CHECK_OK(attach_node(name));
		snprintf(name, sizeof(name), "sim%zu", i + 2);
		open_between(&members[i], name, &members[i], name, opts);
		CHECK_OK(rnicpi_attach_mcast(members[i].qp, &av.dgid, GROUP_LID));
		post_recv(&members[i], .length = 100);
	}
	SEND_DATAGRAM(&a, .ah = MADE(rnicpi_create_ah(a.pd, &av)), .qpn = RNICPI_MULTICAST_QPN);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		expect_recv(&members[i], 0, RNICPI_WC_SUCCESS);
}

TEST(a_new_fabric_removes_the_devices_under_their_users)
{
	load_text(TWO_WAYS);
	rnicpi("fabric set timing on time-scale 100000");
	OPEN_PAIR(&a, &b, .size = MIB);
	post(&a, RNICPI_WR_WRITE, .length = MIB);
	post(&b, RNICPI_WR_READ, .length = MIB);
	expect_why(a.qp, "waiting for room");
	load_text(TWO_WAYS);
	expect_event(a.context, RNICPI_EVENT_DEVICE_FATAL, NULL);
	OPEN_PAIR(&a, &b);
	expect_working(&a, &b);
}

TEST_HARNESS_MAIN
