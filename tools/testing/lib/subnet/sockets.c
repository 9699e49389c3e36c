// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "lib/buffer.h"
#include "lib/verbs/scenario.h"
#include "sockets.h"

#define SEED		7
#define MAX_PIECE	(2 * MIB)

enum way way;
static pid_t loader;

static void unload_sdp(void)
{
	if (getpid() == loader)
		WAIT_FOR(!unload_module("rnicpi_sdp"));
}

void load_sdp(void)
{
	CHECK_WORKS(close(socket(AF_INET_SDP, SOCK_STREAM, 0)));
	loader = getpid();
	atexit(unload_sdp);
}

struct name name_for(const char *address, uint16_t port)
{
	struct name name = { .ipv6 = { .sin6_port = htons(port) } };
	bool ipv6 = strchr(address, ':');

	name.any.sa_family = ipv6 ? AF_INET6 : AF_INET;
	name.size = ipv6 ? sizeof(name.ipv6) : sizeof(name.ipv4);
	CHECK_EQ(1, inet_pton(name.any.sa_family, address,
			      ipv6 ? (void *)&name.ipv6.sin6_addr : &name.ipv4.sin_addr));
	return name;
}

struct name own_name(int fd)
{
	struct name name = { .size = sizeof(name.ipv6) };

	CHECK_WORKS(getsockname(fd, &name.any, &name.size));
	return name;
}

struct name peer_name(int fd)
{
	struct name name = { .size = sizeof(name.ipv6) };

	CHECK_WORKS(getpeername(fd, &name.any, &name.size));
	return name;
}

uint16_t port_of(int fd)
{
	return ntohs(own_name(fd).ipv4.sin_port);
}

void expect_name(const char *address, uint16_t port, struct name name)
{
	const struct name expected = name_for(address, port);

	note("the name %s port %u", address, port);
	CHECK_EQ(expected.size, name.size);
	CHECK(!memcmp(&expected, &name, name.size));
}

int new_socket(int family, int flags)
{
	int own = family == AF_INET ? AF_INET_SDP : AF_INET6_SDP;
	int fd = socket(way == BY_SDP ? own : family, SOCK_STREAM | flags, 0);

	CHECK_WORKS(fd);
	if (way == BY_SDP_ON_TCP || way == BY_BOTH)
		CHECK_WORKS(setsockopt(fd, SOL_TCP, TCP_ULP, RNICPI_SDP_ULP,
				       sizeof(RNICPI_SDP_ULP)));
	if (way == BY_SDP_ON_TCP)
		set_option(fd, SOL_SDP, RNICPI_SDP_USE, RNICPI_SDP_USE_SDP);
	return fd;
}

int bind_to(int fd, const char *address, uint16_t port)
{
	const struct name name = name_for(address, port);

	return bind(fd, &name.any, name.size);
}

int connect_to(int fd, const char *address, uint16_t port)
{
	const struct name name = name_for(address, port);

	return connect(fd, &name.any, name.size);
}

int listen_on(const char *address, uint16_t port, int backlog)
{
	int fd = new_socket(name_for(address, 0).any.sa_family, 0);

	CHECK_WORKS(bind_to(fd, address, port));
	CHECK_WORKS(listen(fd, backlog));
	return fd;
}

int call(int listener)
{
	int fd = new_socket(AF_INET, 0);

	CHECK_WORKS(connect_to(fd, "127.0.0.1", port_of(listener)));
	return fd;
}

int answer(int listener)
{
	int fd;

	await_events(listener, POLLIN);
	fd = accept(listener, NULL, NULL);
	CHECK_WORKS(fd);
	return fd;
}

void open_sockets(int *client, int *server)
{
	int listener = listen_on("127.0.0.1", 0, 1);

	*client = call(listener);
	*server = answer(listener);
	close(listener);
	CHECK_EQ(way != BY_TCP, uses_sdp(*client));
	CHECK_EQ(way != BY_TCP, uses_sdp(*server));
}

void set_option(int fd, int level, int name, int value)
{
	CHECK_WORKS(setsockopt(fd, level, name, &value, sizeof(value)));
}

int get_option(int fd, int level, int name)
{
	socklen_t size = sizeof(int);
	int value;

	CHECK_WORKS(getsockopt(fd, level, name, &value, &size));
	return value;
}

int ask_ioctl(int fd, unsigned long request)
{
	int value;

	CHECK_WORKS(ioctl(fd, request, &value));
	return value;
}

void set_timeout_ms(int fd, int name, unsigned int ms)
{
	const struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	CHECK_WORKS(setsockopt(fd, SOL_SOCKET, name, &time, sizeof(time)));
}

void close_abortively(int fd)
{
	const struct linger none = { .l_onoff = 1 };

	CHECK_WORKS(setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof(none)));
	CHECK_WORKS(close(fd));
}

bool uses_sdp(int fd)
{
	struct rnicpi_sdp_info info;

	return !getsockopt(fd, SOL_SDP, RNICPI_SDP_INFO, &info, &(socklen_t){ sizeof(info) });
}

struct rnicpi_sdp_info sdp_info(int fd)
{
	struct rnicpi_sdp_info info;

	CHECK_WORKS(getsockopt(fd, SOL_SDP, RNICPI_SDP_INFO, &info, &(socklen_t){ sizeof(info) }));
	return info;
}

int events_now(int fd)
{
	struct pollfd watched = { .fd = fd, .events = ALL_EVENTS };

	CHECK_WORKS(poll(&watched, 1, 0));
	return watched.revents;
}

/* Sleeping, so that a missing wake-up shows: poll() would look again as its time ran out. */
int await_events(int fd, int events)
{
	struct pollfd watched = { .fd = fd, .events = events };
	uint64_t deadline = now_ns() + PATIENCE_NS;

	CHECK_EQ(1, poll(&watched, 1, PATIENCE_NS / NS_PER_MS));
	CHECK(now_ns() < deadline);
	return events_now(fd);
}

void say(int fd, const char *text)
{
	CHECK_EQ(strlen(text), write(fd, text, strlen(text)));
}

void expect_text(int fd, const char *text)
{
	char heard[64] = "";

	CHECK_EQ(strlen(text), recv(fd, heard, strlen(text), MSG_WAITALL));
	if (strcmp(text, heard))
		fail("read '%s', not '%s'", heard, text);
}

void expect_end(int fd)
{
	CHECK_EQ(0, read(fd, &(char){ 0 }, 1));
}

/* Small sizes are as likely as large ones. */
static size_t next_piece(size_t piece, size_t left)
{
	piece = piece ?: 1 + random() % (MAX_PIECE >> random() % 21);
	return piece < left ? piece : left;
}

void send_stream(int fd, size_t offset, size_t size, size_t piece)
{
	uint8_t *buffer = MADE(malloc(piece ?: MAX_PIECE));

	for (size_t done = 0, now; done < size; done += now) {
		now = next_piece(piece, size - done);
		fill_pattern(buffer, now, SEED, offset + done);
		CHECK_EQ(now, write(fd, buffer, now));
	}
	free(buffer);
}

void expect_stream(int fd, size_t offset, size_t size, size_t piece)
{
	uint8_t *buffer = MADE(malloc(piece ?: MAX_PIECE));
	ssize_t now;

	for (size_t done = 0; done < size; done += now) {
		now = read(fd, buffer, next_piece(piece, size - done));
		CHECK_WORKS(now);
		CHECK(now);
		expect_pattern(buffer, now, SEED, offset + done);
	}
	free(buffer);
}

size_t fill_socket(int fd)
{
	struct pollfd watched = { .fd = fd, .events = POLLOUT };
	uint8_t buffer[32 * KIB];
	size_t done = 0;
	ssize_t now;

	do {
		do {
			fill_pattern(buffer, sizeof(buffer), SEED, done);
			now = send(fd, buffer, sizeof(buffer), MSG_DONTWAIT);
			done += now > 0 ? now : 0;
			CHECK(done < 64 * MIB);
		} while (now > 0);
		CHECK_FAILS(EAGAIN, now);
	} while (poll(&watched, 1, 100));
	return done;
}

static void ignore(__attribute__((unused)) int number)
{
}

void start_interrupting(int flags)
{
	const struct itimerval often = { { 0, 20000 }, { 0, 20000 } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore, .sa_flags = flags }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
}

void stop_interrupting(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

struct census take_settled_census(void)
{
	WAIT_FOR(!device_usage("sim0").objects[RNICPI_OBJECT_PD] &&
		 !device_usage("sim1").objects[RNICPI_OBJECT_PD]);
	return take_census();
}
