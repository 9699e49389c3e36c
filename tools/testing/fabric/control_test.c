// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Requests that the rnicpi command would never send. Each is refused, and changes nothing. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <fcntl.h>

#include "lib/netlink.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"

#define ATTR(name) RNICPI_SIM_ATTR_##name

struct node {
	const char *name;
	uint64_t guid;
	uint32_t ports;
	struct {
		uint32_t port, peer, peer_port;
	} cables[2];
};

PAIR_FIXTURE(control, .size = PAGE);

static void put_node(struct message *message, const struct node *node)
{
	struct nlattr *record = start_nest(message, ATTR(NODE_RECORD));

	put_string(message, ATTR(NODE), node->name);
	put_u32(message, ATTR(TYPE), RNICPI_NODE_IB_CA);
	put_u32(message, ATTR(NUM_PORTS), node->ports);
	put_u64(message, ATTR(GUID), node->guid);
	for (int i = 0; i < 2 && node->cables[i].port; i++) {
		struct nlattr *port = start_nest(message, ATTR(PORT_RECORD));

		put_u32(message, ATTR(PORT), node->cables[i].port);
		put_u32(message, ATTR(PEER_INDEX), node->cables[i].peer);
		put_u32(message, ATTR(PEER_PORT), node->cables[i].peer_port);
		end_nest(message, port);
	}
	end_nest(message, record);
}

TEST_PAIR(control, a_bad_topology_leaves_the_old_fabric)
{
	static const struct node good = { .name = "good", .guid = 0x100, .ports = 2 };
	static const struct {
		int error;
		struct node node;
	} flaws[] = {
		{ EINVAL, { .name = "", .guid = 0x200, .ports = 1 } },
		{ ERANGE, { .name = "x", .guid = 0, .ports = 1 } },
		{ ERANGE, { .name = "x", .guid = 0x200, .ports = 255 } },
		{ EEXIST, { .name = "good", .guid = 0x200, .ports = 1 } },
		{ EEXIST, { .name = "x", .guid = 0x100, .ports = 1 } },
		{ EEXIST, { "x", 0x101, 1, { { 1, 0, 1 } } } },
		{ EINVAL, { "x", 0x200, 1, { { 2, 0, 1 } } } },
		{ EINVAL, { "x", 0x200, 1, { { 1, 2, 1 } } } },
		{ EINVAL, { "x", 0x200, 1, { { 1, 0, 3 } } } },
		{ EINVAL, { "x", 0x200, 1, { { 1, 0, 0 } } } },
		{ EINVAL, { "x", 0x200, 1, { { 1, 1, 1 } } } },
		{ EINVAL, { "x", 0x200, 2, { { 1, 0, 1 }, { 2, 0, 1 } } } },
		{ EINVAL, { "x", 0x200, 2, { { 1, 0, 1 }, { 1, 0, 2 } } } },
	};
	struct message message;

	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		note("flaw %zu", i);
		start_message(&message, RNICPI_SIM_CMD_FABRIC_LOAD);
		put_node(&message, &good);
		put_node(&message, &flaws[i].node);
		CHECK_ERR(flaws[i].error, exchange(&message, NULL, NULL));
	}
	expect_no_event(a->context);
	expect_working(a, b);
}

TEST_PAIR(control, a_bad_value_takes_the_good_ones_with_it)
{
	static const uint32_t values[][2] = {
		{ ATTR(WIDTH), 3 }, { ATTR(WIDTH), 68 }, { ATTR(SPEED), 0 }, { ATTR(SPEED), 10 },
		{ ATTR(MTU), 8192 }, { ATTR(MTU), 0 }, { ATTR(DIRECTION), 0 }, { ATTR(SEED), 1 },
		{ ATTR(OPCODE), 256 }, { ATTR(DROP_RATE), 1000000001 }, { ATTR(STALLED_VLS), 256 },
		{ ATTR(LENGTH_CM), -1 }, { ATTR(WORKING_LANES), 13 }, { ATTR(FRAME), 0 },
		{ 999, 0 },
	};
	struct message message;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		note("attribute %u", values[i][0]);
		start_message(&message, RNICPI_SIM_CMD_LINK_SET);
		put_string(&message, ATTR(DEVICE), "sim0");
		put_u32(&message, ATTR(PORT), 1);
		put_u32(&message, ATTR(UP), 0);
		put_u32(&message, values[i][0], values[i][1]);
		CHECK(exchange(&message, NULL, NULL));
	}
	rnicpi_refuses("fabric set lmc 2 timing on partition 5 sim0 nosuch");
	expect_no_event(a->context);
	expect_working(a, b);
}

TEST(a_command_that_lacks_its_attributes_is_refused)
{
	struct message message;

	for (int command = 0; command <= RNICPI_SIM_CMD_CAPTURE_STOP + 1; command++) {
		bool needs_none = command == RNICPI_SIM_CMD_FABRIC_SET ||
				  command == RNICPI_SIM_CMD_FABRIC_GET;

		note("command %d", command);
		start_message(&message, command);
		CHECK_EQ(needs_none, !exchange(&message, NULL, NULL));
	}
}

TEST_PAIR(control, a_host_is_a_namespace_of_its_own)
{
	static const struct {
		const char *path;
		int error;
	} places[] = { { "/proc/self/ns/net", EINVAL }, { "/dev/null", EINVAL }, { "", EBADF } };
	struct message message;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int fd = open(places[i].path, O_RDONLY);

		note("'%s'", places[i].path);
		start_message(&message, RNICPI_SIM_CMD_DEV_MOVE);
		put_string(&message, ATTR(DEVICE), "sim0");
		put_u32(&message, ATTR(NETNS_FD), fd);
		CHECK_ERR(EINVAL, exchange(&message, NULL, NULL));
		start_message(&message, RNICPI_SIM_CMD_DEV_MOVE);
		put_string(&message, ATTR(DEVICE), "sim0");
		put_string(&message, ATTR(HOST), "host");
		put_u32(&message, ATTR(NETNS_FD), fd);
		CHECK_ERR(places[i].error, exchange(&message, NULL, NULL));
		close(fd);
	}
	expect_working(a, b);
}

TEST(every_change_needs_cap_net_admin)
{
	static const uint8_t changes[] = {
		RNICPI_SIM_CMD_LINK_SET, RNICPI_SIM_CMD_DEV_ATTACH, RNICPI_SIM_CMD_DEV_DETACH,
		RNICPI_SIM_CMD_DEV_FAIL, RNICPI_SIM_CMD_FABRIC_LOAD, RNICPI_SIM_CMD_FABRIC_SET,
		RNICPI_SIM_CMD_CAPTURE_START, RNICPI_SIM_CMD_CAPTURE_STOP, RNICPI_SIM_CMD_DEV_MOVE,
	};
	struct message message;

	become_user(ORDINARY_UID);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		start_message(&message, changes[i]);
		CHECK_ERR(EPERM, exchange(&message, NULL, NULL));
	}
}

TEST(limits_are_usable_and_one_more_is_refused)
{
	struct endpoint a, b;
	struct message message;

	/* 384 blocks of 128 LIDs, of which the first has LID 0 and so is for the switches. */
	load_shape("fat-tree 384");
	rnicpi_refuses("fabric set lmc 7");
	load_shape("fat-tree 383");
	rnicpi("fabric set lmc 7");
	OPEN_PAIR(&a, &b);
	expect_working(&a, &b);

	load_shape("star 2");
	for (uint32_t pkey = 1; pkey <= RNICPI_SIM_MAX_PARTITIONS + 1; pkey++) {
		struct nlattr *partition;

		start_message(&message, RNICPI_SIM_CMD_FABRIC_SET);
		partition = start_nest(&message, ATTR(PARTITION));
		put_u32(&message, ATTR(PKEY), pkey);
		start_nest(&message, ATTR(MEMBER));
		end_nest(&message, partition);
		CHECK_ERR(pkey > RNICPI_SIM_MAX_PARTITIONS ? ENOSPC : 0,
			  exchange(&message, NULL, NULL));
	}
	OPEN_PAIR(&a, &b);
	a.attr.pkey_index = 63;
	b.attr.pkey_index = 63;
	connect_endpoints(&a, &b);
	expect_working(&a, &b);
}

TEST_HARNESS_MAIN
