// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: hostile_roce ROUNDS SEED
 *
 * A mock peer on near, which has no device, writes its own RoCEv2 packets for the
 * device far. It has its own ICRC, and checks that of each reply.
 */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "side.h"

#define NEAR		"192.0.2.1"
#define FAR		"192.0.2.2"
#define FAR6		"2001:db8::2"
#define ROCE_PORT	4791
#define OUR_QPN		77
#define PSN		0x100
#define BTH_SIZE	12
#define IP_UDP_SIZE	(sizeof(struct iphdr) + sizeof(struct udphdr))
#define GRANTED		PAGE

enum opcode {
	SEND_MIDDLE = 1,
	SEND_ONLY = 4,
	WRITE_FIRST = 6,
	WRITE_ONLY = 10,
	READ_REQUEST = 12,
	READ_RESPONSE_ONLY = 16,
	ACKNOWLEDGE = 17,
	FETCH_ADD = 20,
	UD_SEND_ONLY = 100,
};

enum syndrome { ACK = 0x1f, NAK_SEQUENCE = 0x60, NAK_INVALID = 0x61, NAK_ACCESS = 0x62 };

/* From the BTH on, without the ICRC. */
struct packet {
	size_t size;
	uint8_t bytes[1400];
};

static struct side far;
static struct rnicpi_mr *granted; /* the second page of the buffer, and all that we may touch */
static int raw;
static uint16_t cm_port;

static void put(struct packet *packet, uint64_t value, size_t size)
{
	while (size--)
		packet->bytes[packet->size++] = value >> 8 * size;
}

static struct packet start(uint8_t opcode, uint32_t psn)
{
	struct packet packet = {};

	put(&packet, opcode, 1);
	put(&packet, 0xffff, 3);
	put(&packet, far.qp->qpn, 4);
	put(&packet, 1U << 31 | psn, 4);
	return packet;
}

static struct packet with_data(struct packet packet, size_t size)
{
	fill_pattern(packet.bytes + packet.size, size, 1, 0);
	packet.size += size;
	return packet;
}

static struct packet rdma(uint8_t opcode, long offset, uint32_t rkey, uint32_t length)
{
	struct packet packet = start(opcode, PSN);

	put(&packet, granted->iova + offset, 8);
	put(&packet, rkey, 4);
	put(&packet, length, opcode == FETCH_ADD ? 8 : 4);
	if (opcode == FETCH_ADD)
		put(&packet, 0, 8);
	return packet;
}

static uint32_t icrc(const uint8_t *datagram, size_t size)
{
	static const size_t variant[] = { 1, 8, 10, 11, 26, 27, IP_UDP_SIZE + 4 };
	uint8_t masked[8 + 1500];
	uint32_t crc = UINT32_MAX;

	memset(masked, 0xff, 8);
	memcpy(masked + 8, datagram, size);
	for (size_t i = 0; i < ARRAY_SIZE(variant); i++)
		masked[8 + variant[i]] = 0xff;
	for (size_t i = 0; i < 8 + size; i++) {
		crc ^= masked[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return htole32(~crc);
}

static void send_spoilt(const struct packet *packet, uint32_t spoiler)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr.s_addr = inet_addr(FAR) };
	size_t size = IP_UDP_SIZE + packet->size;
	struct {
		struct iphdr ip;
		struct udphdr udp;
		uint8_t rest[sizeof(packet->bytes) + 4];
	} datagram = {
		.ip = { .version = 4, .ihl = 5, .tot_len = htons(size + 4), .id = htons(9),
			.ttl = 9, .protocol = IPPROTO_UDP, .saddr = inet_addr(NEAR),
			.daddr = inet_addr(FAR) },
		.udp = { .source = htons(50000), .dest = htons(ROCE_PORT),
			 .len = htons(size + 4 - sizeof(struct iphdr)) },
	};
	uint32_t crc;

	memcpy(datagram.rest, packet->bytes, packet->size);
	crc = icrc((uint8_t *)&datagram, size) ^ spoiler;
	memcpy(datagram.rest + packet->size, &crc, sizeof(crc));
	CHECK_EQ(size + 4, sendto(raw, &datagram, size + 4, 0, (struct sockaddr *)&to, sizeof(to)));
}

/* Returns the syndrome of the next reply, which must have this opcode. */
static uint8_t reply(uint8_t opcode)
{
	uint8_t datagram[1500];
	ssize_t size;

	CHECK_EQ(1, poll(&(struct pollfd){ .fd = raw, .events = POLLIN }, 1, 30000));
	size = recv(raw, datagram, sizeof(datagram), 0) - 4;
	CHECK(size >= (ssize_t)IP_UDP_SIZE + BTH_SIZE + 4);
	CHECK(!memcmp(datagram + size, &(uint32_t){ icrc(datagram, size) }, 4));
	CHECK_EQ(opcode, datagram[IP_UDP_SIZE]);
	return datagram[IP_UDP_SIZE + BTH_SIZE];
}

static void renew(uint32_t type)
{
	const struct rnicpi_ah_attr av = {
		.dgid = gid_of(NEAR),
		.sgid_index = side_gid_index(&far, FAR),
		.flags = RNICPI_AH_GRH,
		.port = 1,
	};
	struct rnicpi_sge sge = { granted->iova, GRANTED, granted->lkey };
	uint8_t stale[1500];

	if (far.qp)
		side_drop_qp(&far);
	side_make_qp(&far, type);
	side_ready(&far, &av, OUR_QPN, PSN);
	for (int i = 0; i < 4; i++)
		CHECK_OK(rnicpi_post_recv(far.qp,
					  &(struct rnicpi_recv_wr){ .sg_list = &sge, .num_sge = 1 },
					  NULL));
	while (recv(raw, stale, sizeof(stale), MSG_DONTWAIT) > 0)
		;
}

static void is_dropped(const struct packet *packet, uint32_t spoiler, const char *counter)
{
	uint64_t before = side_counter(&far, counter);

	send_spoilt(packet, spoiler);
	WAIT_FOR(side_counter(&far, counter) == before + 1);
	CHECK_EQ(RNICPI_QPS_RTS, side_state(&far));
}

static void is_answered(struct packet packet, uint8_t opcode, uint8_t syndrome)
{
	send_spoilt(&packet, 0);
	CHECK_EQ(syndrome, reply(opcode));
	renew(RNICPI_QP_RC);
}

static void serves_what_is_valid(void)
{
	renew(RNICPI_QP_RC);
	is_answered(with_data(rdma(WRITE_ONLY, 0, granted->rkey, 64), 64), ACKNOWLEDGE, ACK);
	expect_pattern(far.buf + PAGE, 64, 1, 0);
	is_answered(rdma(READ_REQUEST, 0, granted->rkey, 64), READ_RESPONSE_ONLY, ACK);
}

static void refuses_what_is_wrong(void)
{
	const uint32_t key = granted->rkey;

	is_answered(with_data(rdma(WRITE_ONLY, 0, key + 1, 64), 64), ACKNOWLEDGE, NAK_ACCESS);
	is_answered(with_data(rdma(WRITE_ONLY, -1, key, 64), 64), ACKNOWLEDGE, NAK_ACCESS);
	is_answered(with_data(rdma(WRITE_ONLY, GRANTED - 63, key, 64), 64), ACKNOWLEDGE,
		    NAK_ACCESS);
	is_answered(with_data(rdma(WRITE_ONLY, GRANTED - 4, key, 4), 64), ACKNOWLEDGE, NAK_INVALID);
	is_answered(with_data(rdma(WRITE_FIRST, 0, key, 2048), 512), ACKNOWLEDGE, NAK_INVALID);
	is_answered(rdma(READ_REQUEST, 0, key, GRANTED + 1), ACKNOWLEDGE, NAK_ACCESS);
	is_answered(rdma(READ_REQUEST, 0, key, UINT32_MAX), ACKNOWLEDGE, NAK_INVALID);
	is_answered(rdma(FETCH_ADD, 4, key, 1), ACKNOWLEDGE, NAK_INVALID);
	is_answered(with_data(start(SEND_MIDDLE, PSN), 1024), ACKNOWLEDGE, NAK_INVALID);
	is_answered(with_data(start(SEND_ONLY, PSN), 1028), ACKNOWLEDGE, NAK_INVALID);
	is_answered(with_data(start(SEND_ONLY, PSN + 1), 8), ACKNOWLEDGE, NAK_SEQUENCE);
	is_answered(with_data(start(SEND_ONLY, PSN - 1), 8), ACKNOWLEDGE, ACK);
}

static uint32_t pkey_violations(void)
{
	struct rnicpi_port_attr port;

	CHECK_OK(rnicpi_query_port(far.context, 1, &port));
	return port.pkey_violations;
}

static void drops_what_is_malformed(void)
{
	static const uint8_t unknown[] = { 0x15, 0x1f, 0x2c, 0x37, 0x44, 0x60, 0x6a, 0x81, 0xff };
	struct packet packet = with_data(start(SEND_ONLY, PSN), 8);

	is_dropped(&packet, 1, "bad_icrc_drops");
	packet.bytes[1] = 1;
	is_dropped(&packet, 0, "malformed_drops");
	packet.bytes[1] = 0;
	packet.bytes[3] = 0x12;
	CHECK_EQ(0, pkey_violations());
	is_dropped(&packet, 0, "bad_pkey_drops");
	CHECK_EQ(1, pkey_violations());
	packet.bytes[5] = 0x7f;
	is_dropped(&packet, 0, "no_qp_drops");
	packet = start(SEND_ONLY, PSN);
	packet.bytes[1] = 0x30;
	is_dropped(&packet, 0, "malformed_drops");
	packet = with_data(rdma(READ_REQUEST, 0, granted->rkey, 8), 8);
	is_dropped(&packet, 0, "malformed_drops");
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		note("opcode %#x", unknown[i]);
		packet = with_data(start(unknown[i], PSN), 64);
		is_dropped(&packet, 0, "malformed_drops");
	}
}

/* By a plain socket, since the ICRC is not looked at for these. */
static void is_too_odd(int family, int level, int option, const void *value, size_t size)
{
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(ROCE_PORT) };
	const struct sockaddr_in ipv4 = { AF_INET, htons(ROCE_PORT), { inet_addr(FAR) }, {} };
	uint64_t before = side_counter(&far, "malformed_drops");
	int fd = socket(family, SOCK_DGRAM, 0);

	inet_pton(AF_INET6, FAR6, &ipv6.sin6_addr);
	CHECK(!value || !setsockopt(fd, level, option, value, 8));
	CHECK_EQ(size, sendto(fd, far.buf, size, 0,
			      family == AF_INET ? (const void *)&ipv4 : (const void *)&ipv6,
			      family == AF_INET ? sizeof(ipv4) : sizeof(ipv6)));
	WAIT_FOR(side_counter(&far, "malformed_drops") == before + 1);
	close(fd);
}

static void drops_what_is_not_plain_udp(void)
{
	is_too_odd(AF_INET, IPPROTO_IP, IP_OPTIONS, "\1\1\1\1\1\1\1\1", 64);
	is_too_odd(AF_INET6, IPPROTO_IPV6, IPV6_DSTOPTS, "\0\0\1\4\0\0\0\0", 64);
	is_too_odd(AF_INET, 0, 0, NULL, 30000);
}

/* Each has a right ICRC, so it is the parser that must notice. */
static void survives_every_truncation(void)
{
	for (size_t size = 0; size < BTH_SIZE + 28; size++) {
		struct packet packet = rdma(FETCH_ADD, 0, granted->rkey, 1);

		note("an atomic of %zu bytes", size);
		packet.size = size;
		is_dropped(&packet, 0, "malformed_drops");
	}
	for (size_t size = BTH_SIZE; size < BTH_SIZE + 16 + 16; size++) {
		struct packet packet;

		note("a WRITE of %zu bytes", size);
		renew(RNICPI_QP_RC);
		packet = with_data(rdma(WRITE_ONLY, 0, granted->rkey, 16), 16);
		packet.size = size;
		if (size < BTH_SIZE + 16 || size % 4) {
			is_dropped(&packet, 0, "malformed_drops");
		} else {
			send_spoilt(&packet, 0);
			CHECK_EQ(NAK_INVALID, reply(ACKNOWLEDGE));
		}
	}
}

/* Of the CM's class, with any of its attributes. Some are REQs that find the listener. */
static struct packet random_mad(void)
{
	struct packet packet = start(UD_SEND_ONLY, 0);
	const struct rnicpi_gid own = gid_of(FAR), peer = gid_of(NEAR);
	uint8_t *req = packet.bytes + BTH_SIZE + 8 + 24;
	bool aimed = random() % 2;

	memcpy(packet.bytes + 4, "\0\0\0\1", 4);
	put(&packet, 0x8001000000000001, 8);
	put(&packet, 0x01070203, 4);
	packet.size += 12;
	put(&packet, 0x10 + (aimed ? 0 : random() % 11), 2);
	while (packet.size < BTH_SIZE + 8 + 256)
		put(&packet, random(), 1);
	if (!aimed)
		return packet;
	memcpy(req + 8, &(uint64_t){ htobe64(RNICPI_CM_SPACE_TCP + cm_port) }, 8);
	req[43] &= 0xf9;
	memcpy(req + 48, "\xff\xff\x30", 3);
	memcpy(req + 56, &peer, sizeof(peer));
	memcpy(req + 72, &own, sizeof(own));
	memset(req + 140, 0, 36);
	req[141] = 0x40;
	memcpy(req + 156, peer.raw + 12, 4);
	memcpy(req + 172, own.raw + 12, 4);
	req[random() % 232] = random();
	return packet;
}

/* Returns how many requests had got through. */
static long refuse_requests(void)
{
	struct rnicpi_cm_event event;
	long count = 0;

	for (; !rnicpi_cm_get_event(far.cm, 0, &event); count++)
		CHECK_OK(rnicpi_cm_destroy(far.cm, event.id));
	return count;
}

static struct packet random_packet(void)
{
	static const uint32_t lengths[] = { 0, 4, 8, 256, 1024, 1024, 1028, GRANTED, UINT32_MAX };
	static const uint8_t services[] = { [RNICPI_QP_UC] = 0x20, [RNICPI_QP_UD] = 0x60 };
	struct packet packet = rdma(random() % 32, random() % (3 * GRANTED) / 8 * 8 - GRANTED,
				    granted->rkey, lengths[random() % ARRAY_SIZE(lengths)]);

	packet.bytes[0] |= services[far.qp->type];
	packet.bytes[11] = random() % 3;
	if (random() % 2)
		packet.size = BTH_SIZE + random() % 2 * 4;
	if (far.qp->type == RNICPI_QP_UD) {
		packet = start(UD_SEND_ONLY + random() % 2, 0);
		put(&packet, (uint64_t)QKEY << 32, 8);
	}
	if (!(random() % 8))
		return random_mad();
	packet = with_data(packet, lengths[random() % 7]);
	while (!(random() % 3))
		packet.bytes[random() % 40] = random();
	return packet;
}

/* The QP has a READ in flight, so that responses are looked at too. */
static void fuzz(long rounds)
{
	long requests = 0;

	for (long round = 0; round < rounds; round++) {
		uint64_t arrived = side_counter(&far, "rx_packets");
		struct rnicpi_sge sge = { granted->iova, 2048, granted->lkey };

		note("round %ld", round);
		renew(random() % 2 ? RNICPI_QP_RC : RNICPI_QP_UC + random() % 2);
		if (far.qp->type == RNICPI_QP_RC)
			CHECK_OK(rnicpi_post_send(far.qp, &(struct rnicpi_send_wr){
				.sg_list = &sge, .num_sge = 1, .opcode = RNICPI_WR_READ }, NULL));
		for (int i = 0; i < 16; i++) {
			struct packet packet = random_packet();

			send_spoilt(&packet, 0);
		}
		WAIT_FOR(side_counter(&far, "rx_packets") >= arrived + 16);
		requests += refuse_requests();
	}
	CHECK(requests);
}

int main(int argc, char **argv)
{
	const struct sockaddr_in port = { .sin_family = AF_INET, .sin_port = htons(ROCE_PORT) };

	CHECK_EQ(3, argc);
	srandom(atoi(argv[2]));
	side_open(&far, "far");
	CHECK_OK(rnicpi_dereg_mr(far.mr));
	fill_pattern(far.buf, 3 * PAGE, 9, 0);
	granted = MADE(rnicpi_reg_mr(far.pd, far.buf + PAGE, GRANTED, ALL_RIGHTS));
	enter_host("far");
	side_listen(&far, 0, &cm_port);
	enter_host("near");
	raw = socket(AF_INET, SOCK_RAW, IPPROTO_UDP);
	CHECK(!setsockopt(raw, IPPROTO_IP, IP_HDRINCL, &(int){ 1 }, sizeof(int)));
	/* So that replies draw no ICMP error. */
	CHECK(!bind(socket(AF_INET, SOCK_DGRAM, 0), (const struct sockaddr *)&port, sizeof(port)));

	serves_what_is_valid();
	refuses_what_is_wrong();
	drops_what_is_malformed();
	drops_what_is_not_plain_udp();
	survives_every_truncation();
	fuzz(atol(argv[1]));
	expect_pattern(far.buf, PAGE, 9, 0);
	expect_pattern(far.buf + 2 * PAGE, PAGE, 9, 2 * PAGE);
	side_close(&far);
	return 0;
}
