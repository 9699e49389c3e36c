// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "mpa_peer.h"

#define NEAR		"192.0.2.1"
#define FAR		"192.0.2.2"
#define REQUEST_KEY	"MPA ID Req Frame"

struct side far;
struct rnicpi_mr *granted;
uint16_t port;
int peer = -1;
int peer_rcvbuf;
static int listener = -1;

void put(struct bytes *bytes, uint64_t value, size_t size)
{
	while (size--)
		bytes->at[bytes->size++] = value >> 8 * size;
}

uint64_t get(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *at++;
	return value;
}

static uint32_t crc32c(const uint8_t *at, size_t size)
{
	uint32_t crc = UINT32_MAX;

	while (size--) {
		crc ^= *at++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	return __builtin_bswap32(~crc);
}

struct bytes tagged(uint8_t opcode, uint32_t stag, uint64_t offset)
{
	struct bytes segment = {};

	put(&segment, 0xc140 | opcode, 2);
	put(&segment, stag, 4);
	put(&segment, offset, 8);
	return segment;
}

struct bytes untagged(uint8_t opcode, uint32_t queue, uint32_t msn, uint32_t offset)
{
	struct bytes segment = {};

	put(&segment, 0x4140 | opcode, 2);
	put(&segment, queue, 8);
	put(&segment, msn, 4);
	put(&segment, offset, 4);
	return segment;
}

struct bytes with_data(struct bytes segment, size_t size)
{
	fill_pattern(segment.at + segment.size, size, 1, 0);
	segment.size += size;
	return segment;
}

struct bytes changed(struct bytes segment, size_t index, uint8_t value)
{
	segment.at[index] = value;
	return segment;
}

struct bytes read_request(uint32_t msn, uint32_t stag, long offset, uint32_t size)
{
	struct bytes segment = untagged(READ_REQUEST, 1, msn, 0);

	put(&segment, 0x1234, 4);
	put(&segment, 0, 8);
	put(&segment, size, 4);
	put(&segment, stag, 4);
	put(&segment, granted->iova + offset, 8);
	return segment;
}

void add_frame(struct bytes *stream, struct bytes segment)
{
	size_t start = stream->size;

	put(stream, segment.size, 2);
	memcpy(stream->at + stream->size, segment.at, segment.size);
	stream->size += segment.size;
	put(stream, 0, -(stream->size - start) % 4);
	put(stream, crc32c(stream->at + start, stream->size - start), 4);
}

void say(const void *data, size_t size)
{
	CHECK_EQ(size, send(peer, data, size, MSG_NOSIGNAL));
}

void say_frame(struct bytes segment)
{
	struct bytes stream = {};

	add_frame(&stream, segment);
	say(stream.at, stream.size);
}

void hear(void *data, size_t size)
{
	CHECK_EQ(size, recv(peer, data, size, MSG_WAITALL));
}

struct bytes hear_frame(uint8_t opcode)
{
	struct bytes frame, segment;

	hear(frame.at, 2);
	segment.size = get(frame.at, 2);
	frame.size = (2 + segment.size + 3) / 4 * 4;
	CHECK(frame.size + 4 <= sizeof(frame.at));
	hear(frame.at + 2, frame.size + 2);
	CHECK_EQ(crc32c(frame.at, frame.size), get(frame.at + frame.size, 4));
	memcpy(segment.at, frame.at + 2, segment.size);
	CHECK_EQ(0x40 | opcode, segment.at[1]);
	return segment;
}

void expect_closed(int fd)
{
	ssize_t size = recv(fd, &(char){ 0 }, 1, 0);

	CHECK(!size || (size < 0 && errno == ECONNRESET));
}

static int make_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 60 },
			  sizeof(struct timeval)));
	if (peer_rcvbuf)
		CHECK(!setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &peer_rcvbuf, sizeof(peer_rcvbuf)));
	return fd;
}

int dial(void)
{
	const struct sockaddr_in to = { AF_INET, htons(port), { inet_addr(FAR) }, {} };
	int fd = make_socket();

	/* The stock server ends with most connections that go wrong, and is started again. */
	if (port == STOCK_PORT)
		WAIT_FOR(!connect(fd, (const struct sockaddr *)&to, sizeof(to)));
	else
		CHECK(!connect(fd, (const struct sockaddr *)&to, sizeof(to)));
	return fd;
}

void redial(void)
{
	if (far.qp)
		side_drop_qp(&far);
	close(peer);
	peer = dial();
}

struct bytes greeting(uint8_t flags, uint8_t revision, uint16_t private_size)
{
	struct bytes request = { .size = strlen(REQUEST_KEY), .at = REQUEST_KEY };

	put(&request, flags << 8 | revision, 2);
	put(&request, private_size, 2);
	return request;
}

struct bytes reply_with(uint8_t flags, uint32_t depths)
{
	struct bytes reply = changed(greeting(0x10 | flags, 2, 4), strlen("MPA ID Re"), 'p');

	put(&reply, depths, 4);
	return reply;
}

void accept_request(int receives)
{
	const struct rnicpi_cm_params params = {
		.mask = RNICPI_QP_RNR_RETRY | RNICPI_QP_MAX_DEST_RD_ATOMIC,
		.max_dest_rd_atomic = 2,
	};
	struct rnicpi_sge sge = { granted->iova, GRANTED, granted->lkey };

	far.id = side_event(&far, RNICPI_CM_EVENT_REQUEST).id;
	side_make_qp(&far, RNICPI_QP_RC);
	CHECK_OK(rnicpi_cm_attach_qp(far.cm, far.id, far.qp));
	while (receives--)
		CHECK_OK(rnicpi_post_recv(far.qp,
					  &(struct rnicpi_recv_wr){ .sg_list = &sge, .num_sge = 1 },
					  NULL));
	CHECK_OK(rnicpi_cm_accept(far.cm, far.id, &params));
	side_event(&far, RNICPI_CM_EVENT_ESTABLISHED);
}

void renew(int receives)
{
	struct bytes request = greeting(CRC_FLAG, 1, 0);
	uint8_t reply[20];

	redial();
	say(request.at, request.size);
	accept_request(receives);
	hear(reply, sizeof(reply));
	CHECK(!memcmp(reply, "MPA ID Rep Frame\x40\x01\0\0", sizeof(reply)));
}

void expect_terminate(uint16_t cause)
{
	CHECK_EQ(cause, get(hear_frame(TERMINATE).at + 18, 2));
	expect_closed(peer);
	CHECK_EQ(ECONNABORTED, side_event(&far, RNICPI_CM_EVENT_DISCONNECTED).error);
	CHECK_EQ(RNICPI_QPS_ERR, side_state(&far));
}

void take_call(void)
{
	close(peer);
	peer = accept(listener, NULL, NULL);
	CHECK(peer >= 0);
}

void be_called(const struct rnicpi_cm_params *params)
{
	const struct sockaddr_in any = { AF_INET, htons(port), {}, {} };
	struct rnicpi_cm_addr near;

	if (listener < 0) {
		listener = make_socket();
		CHECK(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
		CHECK(!bind(listener, (const struct sockaddr *)&any, sizeof(any)));
		CHECK(!listen(listener, 1));
	}
	if (far.qp)
		side_drop_qp(&far);
	side_make_qp(&far, RNICPI_QP_RC);
	enter_host("far");
	CHECK_OK(rnicpi_cm_create(far.cm, RNICPI_CM_SPACE_TCP, 0, 0, &far.id));
	enter_host("near");
	CHECK_OK(rnicpi_cm_parse_addr(NEAR, port, &near));
	CHECK_OK(rnicpi_cm_resolve(far.cm, far.id, &near, 0));
	side_event(&far, RNICPI_CM_EVENT_RESOLVED);
	CHECK_OK(rnicpi_cm_attach_qp(far.cm, far.id, far.qp));
	CHECK_OK(rnicpi_cm_connect(far.cm, far.id, params ?: &(struct rnicpi_cm_params){}));
	take_call();
}

void mpa_peer_start(void)
{
	side_open(&far, "far");
	CHECK_OK(rnicpi_dereg_mr(far.mr));
	fill_pattern(far.buf, 3 * PAGE, 9, 0);
	granted = MADE(rnicpi_reg_mr(far.pd, far.buf + PAGE, GRANTED, ALL_RIGHTS));
	enter_host("far");
	side_listen(&far, 0, &port);
	enter_host("near");
}
