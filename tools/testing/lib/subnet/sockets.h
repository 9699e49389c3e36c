/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stream sockets on the loopback address, made in one of several ways. */
#ifndef TEST_SOCKETS_H
#define TEST_SOCKETS_H

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <rnicpi/sdp.h>
#include <sys/socket.h>

#include "lib/census.h"
#include "lib/check.h"

enum way {
	BY_TCP,
	BY_SDP, /* in SDP's own families */
	BY_SDP_ON_TCP, /* a TCP socket that is told to use SDP alone */
	BY_BOTH,
};

/* What the helpers below use. */
extern enum way way;

#define ALL_EVENTS (POLLIN | POLLOUT | POLLPRI | POLLRDHUP)

/* For calls that return -1 and set errno. */
#define CHECK_FAILS(expected, call) check_errno(HERE, #call, expected, (call) < 0 ? errno : 0)
#define CHECK_WORKS(call) CHECK_FAILS(0, call)

/* The module is there while the program runs, and must then unload. */
void load_sdp(void);
#define SDP_TEST_MAIN                                          \
	static void __attribute__((constructor)) prepare(void) \
	{                                                      \
		load_sdp();                                    \
	}                                                      \
	TEST_HARNESS_MAIN

struct name {
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	};
	socklen_t size;
};

struct name name_for(const char *address, uint16_t port);
struct name own_name(int fd);
struct name peer_name(int fd);
uint16_t port_of(int fd);
void expect_name(const char *address, uint16_t port, struct name name);

/* @flags are those of socket(). */
int new_socket(int family, int flags);
int bind_to(int fd, const char *address, uint16_t port);
int connect_to(int fd, const char *address, uint16_t port);
int listen_on(const char *address, uint16_t port, int backlog);
int call(int listener);
int answer(int listener);
/* Also checks that they use what the way says. */
void open_sockets(int *client, int *server);

void set_option(int fd, int level, int name, int value);
int get_option(int fd, int level, int name);
int ask_ioctl(int fd, unsigned long request);
void set_timeout_ms(int fd, int name, unsigned int ms);
void close_abortively(int fd);
bool uses_sdp(int fd);
struct rnicpi_sdp_info sdp_info(int fd);

/* The first looks once, and the second waits for any of @events. Both give all that hold. */
int events_now(int fd);
int await_events(int fd, int events);

void say(int fd, const char *text);
void expect_text(int fd, const char *text);
void expect_end(int fd);

/* Bytes @offset on of one endless pattern. Writes and reads are of @piece, or if 0 at random. */
void send_stream(int fd, size_t offset, size_t size, size_t piece);
void expect_stream(int fd, size_t offset, size_t size, size_t piece);
/* Sends that pattern until no more fits, even after a pause. Returns how much. */
size_t fill_socket(int fd);

/* SIGALRM, with a handler that does nothing, every 20 ms from now. */
void start_interrupting(int flags);
void stop_interrupting(void);

/* Once the connections of earlier tests, each with its PD, have closed. */
struct census take_settled_census(void);

#endif /* TEST_SOCKETS_H */
