// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The built-in subnet administrator's path and multicast records. */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/mad.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define FABRIC                                                                     \
	"Ca 1 \"a\"\n[1] \"left\"[1] # lid 10\nCa 1 \"b\"\n[1] \"right\"[1] # lid 12\n" \
	"Switch 4 \"left\" # \"l\" lid 1\n[3] \"right\"[3] # 4xDDR mtu=2048\nSwitch 4 \"right\"\n"

enum { SA = 1, LID_A = 10, LID_B = 12 };
enum { INVALID = 0x200, NO_RECORDS = 0x300, TOO_FEW = 0x600 };
enum { FULL = 1, SEND_ONLY = 4 };

#define PATH_DLID	RECORD(320, 16)
#define PATH_SLID	RECORD(336, 16)
#define PATH_PKEY	RECORD(400, 16)
#define PATH_MTU	RECORD(432, 8)
#define PATH_RATE	RECORD(440, 8)
#define GROUP_QKEY	RECORD(256, 32)
#define GROUP_MLID	RECORD(288, 16)
#define GROUP_PKEY	RECORD(320, 16)
#define JOIN_STATE	RECORD(388, 4)

#define TO_JOIN		0x10003
#define TO_CREATE	(TO_JOIN | 0x30c4)

static struct endpoint a, b;

static __attribute__((constructor)) void load_module(void)
{
	need_taps();
}

static struct tap_frame path_query(uint64_t more_components)
{
	struct tap_frame query = new_mad(CLASS_SA, SA, PATH_RECORD, 0);

	set(&query, COMPONENTS, 0x30 | more_components);
	set(&query, PATH_SLID, LID_A);
	set(&query, PATH_DLID, LID_B);
	return query;
}

TEST(a_path_has_the_least_of_its_links_or_less_if_asked)
{
	struct tap_frame query = path_query(0), path;
	int tap;

	load_text(FABRIC);
	OPEN_PAIR(&a, &b);
	tap = open_tap("sim0");
	path = ask(tap, query, 0);
	CHECK(!memcmp(path.mad + 56 + 8, &b.self.gid, 16));
	CHECK_EQ(0x84, get(&path, PATH_MTU));
	CHECK_EQ(0x86, get(&path, PATH_RATE));
	CHECK_EQ(0xffff, get(&path, PATH_PKEY));

	query = path_query(0x30000);
	set(&query, PATH_MTU, 0x43);
	path = ask(tap, query, 0);
	CHECK_EQ(0x82, get(&path, PATH_MTU));
	set(&query, PATH_MTU, 0x85);
	ask(tap, query, NO_RECORDS);
	set(&query, COMPONENTS, 0x20);
	ask(tap, query, TOO_FEW);

	rnicpi("link set left:3 down");
	ask(tap, path_query(0), NO_RECORDS);
}

TEST(a_path_needs_a_partition_that_both_ends_can_talk_in)
{
	struct tap_frame query = path_query(0x2000), path;
	int tap;

	load_text(FABRIC);
	tap = open_tap("sim0");
	set(&query, PATH_PKEY, 0x8005);
	rnicpi("fabric set partition 5 a=limited b=limited");
	ask(tap, query, NO_RECORDS);
	rnicpi("fabric set partition 5 a=limited b");
	path = ask(tap, query, 0);
	CHECK_EQ(0x0005, get(&path, PATH_PKEY));
}

TEST(the_sa_moves_when_its_switch_is_cut_off)
{
	struct tap_frame query = path_query(0);

	load_shape("fat-tree 4 --radix 4");
	OPEN_PAIR(&a, &b);
	rnicpi("link set leaf0:3 down");
	rnicpi("link set leaf0:4 down");
	expect_event(b.context, RNICPI_EVENT_SM_CHANGE, NULL);
	query.av.dlid = port_attr(&b).sm_lid;
	set(&query, PATH_SLID, b.self.lid);
	set(&query, PATH_DLID, lid_of("hca3", 1));
	ask(open_tap("sim1"), query, 0);
}

static struct tap_frame membership(const struct endpoint *ep, uint8_t method, uint64_t components,
				   uint8_t state)
{
	struct tap_frame frame = new_mad(CLASS_SA, SA, MEMBER_RECORD, 0);
	const struct rnicpi_gid group = group_gid(1);

	set(&frame, METHOD, method);
	set(&frame, COMPONENTS, components);
	memcpy(frame.mad + 56, &group, 16);
	memcpy(frame.mad + 72, &ep->self.gid, 16);
	set(&frame, GROUP_QKEY, TEST_QKEY);
	set(&frame, GROUP_PKEY, 0xffff);
	set(&frame, JOIN_STATE, state);
	return frame;
}

TEST(a_group_reaches_the_ports_that_have_joined_and_ends_with_its_last_full_member)
{
	struct rnicpi_ah_attr av = { .port = 1, .dgid = group_gid(1), .flags = RNICPI_AH_GRH };
	struct tap_frame group;
	struct rnicpi_ah *ah;
	int sender, receiver;

	load_text(FABRIC);
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	sender = open_tap("sim0");
	receiver = open_tap("sim1");
	ask(sender, membership(&a, SET, TO_JOIN, FULL), TOO_FEW);
	ask(sender, membership(&a, SET, TO_CREATE, SEND_ONLY), INVALID);
	ask(sender, membership(&b, SET, TO_CREATE, FULL), INVALID);
	group = ask(sender, membership(&a, SET, TO_CREATE, FULL), 0);
	av.dlid = get(&group, GROUP_MLID);
	ah = MADE(rnicpi_create_ah(a.pd, &av));
	CHECK_OK(rnicpi_attach_mcast(b.qp, &av.dgid, av.dlid));
	post_recv(&b, .length = 100);

	SEND_DATAGRAM(&a, .ah = ah, .qpn = RNICPI_MULTICAST_QPN, .length = 1);
	ask(receiver, membership(&b, SET, TO_JOIN, FULL), 0);
	SEND_DATAGRAM(&a, .ah = ah, .qpn = RNICPI_MULTICAST_QPN, .length = 2);
	CHECK_EQ(RNICPI_GRH_SIZE + 2, expect_recv(&b, 0, RNICPI_WC_SUCCESS).byte_len);

	ask(receiver, membership(&b, DELETE, TO_JOIN, FULL), 0);
	SEND_DATAGRAM(&a, .ah = ah, .qpn = RNICPI_MULTICAST_QPN);
	CHECK_EQ(1, counted(&b, "rx_packets"));
	ask(sender, membership(&a, GET, 0x1, 0), 0);
	ask(sender, membership(&a, DELETE, TO_JOIN, FULL), 0);
	ask(sender, membership(&a, GET, 0x1, 0), NO_RECORDS);
}

TEST_HARNESS_MAIN
