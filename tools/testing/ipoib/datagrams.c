// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UDP from near's ib0 to far's, of which none may be lost. ipoib_loss_test.sh picks the cases. */
#include <arpa/inet.h>
#include <linux/if_infiniband.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>

#include "lib/stock/host.h"
#include "lib/test.h"

#define PORT		5003
#define GROUP		"239.4.0.1"
#define ROOM		(256 << 20)

static char payload[60000];

static struct sockaddr_in to_port(const char *address)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(PORT),
		.sin_addr.s_addr = inet_addr(address),
	};
}

static void set_option(int fd, int level, int name, int value)
{
	CHECK_EQ(0, setsockopt(fd, level, name, &value, sizeof(value)));
}

static int open_receiver(const char *address)
{
	const struct sockaddr_in own = to_port(address);
	struct ip_mreqn group = { .imr_multiaddr = own.sin_addr };
	int fd;

	enter("far");
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, ROOM);
	CHECK_EQ(0, bind(fd, (const struct sockaddr *)&own, sizeof(own)));
	group.imr_ifindex = if_nametoindex("ib0");
	if (IN_MULTICAST(ntohl(own.sin_addr.s_addr)))
		CHECK_EQ(0, setsockopt(fd, SOL_IP, IP_ADD_MEMBERSHIP, &group, sizeof(group)));
	return fd;
}

/* Its own buffer never holds it back, and it is told of a full queue. */
static int open_sender(void)
{
	int fd;

	enter("near");
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, ROOM);
	set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, if_nametoindex("ib0"));
	set_option(fd, SOL_IP, IP_RECVERR, 1);
	return fd;
}

static int send_number(int fd, const char *address, uint32_t number, size_t size)
{
	const struct sockaddr_in to = to_port(address);

	memcpy(payload, &number, sizeof(number));
	if (sendto(fd, payload, size, 0, (const struct sockaddr *)&to, sizeof(to)) < 0)
		return errno;
	return 0;
}

static uint32_t next_number(int fd)
{
	uint32_t number;

	CHECK(readable_within(fd, PATIENCE_NS / 3));
	CHECK_EQ(sizeof(number), recv(fd, &number, sizeof(number), 0));
	return number;
}

static void expect_numbers(int fd, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		note("datagram %u of %u", i, count);
		CHECK_EQ(i, next_number(fd));
	}
}

static void burst(int receiver, const char *address, uint32_t count)
{
	int sender = open_sender();

	for (uint32_t i = 0; i < count; i++)
		CHECK_OK(send_number(sender, address, i, 1000));
	expect_numbers(receiver, count);
	close(sender);
}

/* Returns a receiver that has heard the sender. */
static int await_joining(const char *group)
{
	int receiver = open_receiver(group), sender = open_sender();

	WAIT_FOR(!send_number(sender, group, 0, 4) && readable_within(receiver, 20 * NS_PER_MS));
	return receiver;
}

/* A join gives no sign that it is done, but those that come after it are done later. */
static void await_subnet(void)
{
	static int used;
	char group[INET_ADDRSTRLEN];

	for (int i = 0; i < 2; i++) {
		snprintf(group, sizeof(group), "239.5.%d.%d", getpid() % 256, used++);
		await_joining(group);
	}
}

/* Fewer than Linux's interface has receives, since a datagram that finds none is lost. */
TEST(a_short_burst_arrives)
{
	burst(open_receiver(FAR), FAR, 200);
}

/* More than a QP holds. */
TEST(a_long_burst_arrives)
{
	burst(open_receiver(FAR), FAR, 2000);
}

TEST(a_burst_to_a_new_group_arrives)
{
	int receiver = open_receiver("239.4.0.2");

	await_subnet();
	burst(receiver, "239.4.0.2", 200);
}

/* The link must be slow enough for the sender to get far ahead. */
TEST(a_sender_is_told_when_the_queue_is_full)
{
	int receiver = open_receiver(FAR), sender = open_sender(), error = 0;
	uint32_t taken;

	for (taken = 0; taken < 2000; taken++) {
		error = send_number(sender, FAR, taken, sizeof(payload));
		if (error)
			break;
	}
	CHECK_ERR(ENOBUFS, error);
	expect_numbers(receiver, taken);
}

TEST(a_receiver_that_restarts_misses_nothing)
{
	/* OpenSM answers a join before it has told the switches, so the very first may be lost. */
	int receiver = await_joining(GROUP);

	for (int i = 0; i < 3; i++) {
		close(receiver);
		/* Had the group gone, these would take its LID. */
		await_subnet();
		receiver = open_receiver(GROUP);
		await_subnet();
		burst(receiver, GROUP, 1);
	}
}

TEST(a_receiver_that_starts_late_misses_nothing)
{
	int sender = open_sender(), receiver;

	CHECK_OK(send_number(sender, "239.4.0.3", 0, 4));
	await_subnet();
	receiver = open_receiver("239.4.0.3");
	await_subnet();
	burst(receiver, "239.4.0.3", 1);
}

TEST(a_sender_reaches_any_number_of_groups)
{
	int receiver = open_receiver("239.4.0.4"), sender = open_sender();
	char group[INET_ADDRSTRLEN];

	await_subnet();
	for (int i = 0; i < 1100; i++) {
		snprintf(group, sizeof(group), "239.6.%d.%d", i / 256, i % 256);
		CHECK_OK(send_number(sender, group, 0, 4));
	}
	CHECK_OK(send_number(sender, "239.4.0.4", 0, 4));
	CHECK(readable_within(receiver, PATIENCE_NS));
}

/* As a DHCP client sends it, which knows only the form of the broadcast address. */
TEST(a_broadcast_needs_no_p_key)
{
	static const uint8_t broadcast[INFINIBAND_ALEN] = {
		0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, [16] = 0xff, 0xff, 0xff, 0xff,
	};
	/* IPv4 from 0.0.0.0 to everyone, UDP with no checksum, and the number 0. */
	static const uint8_t packet[32] = {
		0x45, 0, 0, 32, 0, 0, 0, 0, 64, IPPROTO_UDP, 0x7a, 0xce, 0, 0, 0, 0,
		0xff, 0xff, 0xff, 0xff, 0, 68, PORT >> 8, PORT & 0xff, 0, 12,
	};
	union {
		struct sockaddr_ll link;
		uint8_t bytes[offsetof(struct sockaddr_ll, sll_addr) + INFINIBAND_ALEN];
	} to = { .link = { .sll_family = AF_PACKET, .sll_halen = INFINIBAND_ALEN } };
	int receiver = open_receiver("0.0.0.0"), sender;

	enter("near");
	sender = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	to.link.sll_protocol = htons(ETHERTYPE_IP);
	to.link.sll_ifindex = if_nametoindex("ib0");
	memcpy(to.bytes + offsetof(struct sockaddr_ll, sll_addr), broadcast, sizeof(broadcast));
	CHECK_EQ(sizeof(packet),
		 sendto(sender, packet, sizeof(packet), 0, (struct sockaddr *)&to, sizeof(to)));
	expect_numbers(receiver, 1);
}

TEST_HARNESS_MAIN
