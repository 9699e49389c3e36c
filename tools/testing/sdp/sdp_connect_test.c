// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Binding, listening and connecting. Each test runs over TCP too, which shows that it is right. */
/* Stages: core debug */
/* Needs: guest subnet */
#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "lib/subnet/sockets.h"
#include "lib/test.h"

#define LOOPBACK "127.0.0.1"

FIXTURE(calls) {};
FIXTURE_VARIANT(calls) { enum way way; };
FIXTURE_VARIANT_ADD(calls, tcp) { BY_TCP };
FIXTURE_VARIANT_ADD(calls, sdp) { BY_SDP };
FIXTURE_VARIANT_ADD(calls, sdp_on_tcp) { BY_SDP_ON_TCP };
FIXTURE_VARIANT_ADD(calls, both) { BY_BOTH };

FIXTURE_SETUP(calls)
{
	way = variant->way;
}

FIXTURE_TEARDOWN(calls)
{
}

/* In either family: the sockets of earlier tests linger in TIME_WAIT. */
static uint16_t unused_port(void)
{
	int fd = listen_on("::", 0, 1);
	uint16_t port = port_of(fd);

	close(fd);
	return port;
}

static int bound_with(int option, const char *address, uint16_t port, int error)
{
	int fd = new_socket(name_for(address, 0).any.sa_family, 0);

	if (option)
		set_option(fd, SOL_SOCKET, option, 1);
	CHECK_FAILS(error, bind_to(fd, address, port));
	return fd;
}

TEST_F(calls, an_unused_socket_refuses_most)
{
	int fd = new_socket(AF_INET, 0);
	struct name name = { .size = sizeof(name.ipv6) };

	expect_name("0.0.0.0", 0, own_name(fd));
	CHECK_FAILS(ENOTCONN, getpeername(fd, &name.any, &name.size));
	CHECK_FAILS(ENOTCONN, read(fd, &name, 1));
	CHECK_FAILS(EPIPE, send(fd, "x", 1, MSG_NOSIGNAL));
	CHECK_FAILS(EINVAL, accept(fd, NULL, NULL));
	CHECK_EQ(POLLOUT | POLLHUP, events_now(fd));
	name = name_for(LOOPBACK, 1);
	CHECK_FAILS(EINVAL, connect(fd, &name.any, 8));
	CHECK_FAILS(EINVAL, bind(fd, &name.any, 8));
	name.any.sa_family = AF_UNIX;
	CHECK_FAILS(EAFNOSUPPORT, connect(fd, &name.any, name.size));
	CHECK_FAILS(EAFNOSUPPORT, bind(fd, &name.any, name.size));
	CHECK_FAILS(EADDRNOTAVAIL, bind_to(fd, "198.51.100.77", 0));
	CHECK_FAILS(ENETUNREACH, connect_to(fd, "198.51.100.77", 1));
	CHECK_FAILS(ENOTCONN, shutdown(new_socket(AF_INET, 0), SHUT_RDWR));
}

TEST_F(calls, a_listener_refuses_the_rest)
{
	int listener = listen_on(LOOPBACK, 0, 1), unread;

	CHECK_EQ(1, get_option(listener, SOL_SOCKET, SO_ACCEPTCONN));
	CHECK_EQ(0, events_now(listener));
	CHECK_FAILS(ENOTCONN, read(listener, &unread, 1));
	CHECK_FAILS(EINVAL, ioctl(listener, FIONREAD, &unread));
	CHECK_FAILS(EISCONN, connect_to(listener, LOOPBACK, 1));
	CHECK_FAILS(EINVAL, bind_to(listener, LOOPBACK, 0));
	CHECK_WORKS(listen(listener, 5));
	CHECK_FAILS(EINVAL, listen(call(listener), 1));
}

TEST_F(calls, each_end_names_both)
{
	static const char *const cases[][4] = {
		/* bound to, called, and what the client and the server then see */
		{ "0.0.0.0", LOOPBACK, LOOPBACK, LOOPBACK },
		{ "0.0.0.0", "0.0.0.0", LOOPBACK, LOOPBACK },
		{ "::", "::1", "::1", "::1" },
		{ "::1", "::", "::1", "::1" },
		{ "::", LOOPBACK, LOOPBACK, "::ffff:" LOOPBACK },
		{ LOOPBACK, "::ffff:" LOOPBACK, "::ffff:" LOOPBACK, LOOPBACK },
		{ "::ffff:" LOOPBACK, LOOPBACK, LOOPBACK, "::ffff:" LOOPBACK },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int listener = listen_on(cases[i][0], 0, 1), server;
		int client = new_socket(name_for(cases[i][1], 0).any.sa_family, 0);
		struct name from = { .size = sizeof(from.ipv6) };
		uint16_t port = port_of(listener);

		expect_name(cases[i][0], port, own_name(listener));
		CHECK_WORKS(connect_to(client, cases[i][1], port));
		server = accept(listener, &from.any, &from.size);
		CHECK_EQ(way != BY_TCP, uses_sdp(server));
		CHECK(port_of(client));
		expect_name(cases[i][2], port, peer_name(client));
		expect_name(cases[i][2], port_of(client), own_name(client));
		expect_name(cases[i][3], port, own_name(server));
		expect_name(cases[i][3], port_of(client), peer_name(server));
		expect_name(cases[i][3], port_of(client), from);
	}
}

TEST_F(calls, ipv6_can_leave_ipv4_to_another)
{
	int ipv6 = new_socket(AF_INET6, 0), client = new_socket(AF_INET, 0);

	set_option(ipv6, SOL_IPV6, IPV6_V6ONLY, 1);
	CHECK_WORKS(bind_to(ipv6, "::", unused_port()));
	CHECK_WORKS(listen(ipv6, 1));
	CHECK_FAILS(ECONNREFUSED, connect_to(client, LOOPBACK, port_of(ipv6)));
	close(client);
	call(listen_on("0.0.0.0", port_of(ipv6), 1));
	CHECK_EQ(0, events_now(ipv6));
}

TEST_F(calls, a_client_keeps_its_bound_port)
{
	int listener = new_socket(AF_INET, 0), client = bound_with(0, LOOPBACK, 0, 0);
	uint16_t port = port_of(client);

	CHECK_WORKS(listen(listener, 1));
	CHECK_WORKS(connect_to(client, LOOPBACK, port_of(listener)));
	expect_name(LOOPBACK, port, peer_name(answer(listener)));
	CHECK_FAILS(EISCONN, connect_to(client, LOOPBACK, port_of(listener)));
}

TEST_F(calls, a_refused_client_can_try_again)
{
	int client = new_socket(AF_INET, 0), listener;
	uint16_t port = unused_port();

	CHECK_FAILS(ECONNREFUSED, connect_to(client, LOOPBACK, port));
	listener = listen_on(LOOPBACK, port, 1);
	CHECK_WORKS(connect_to(client, LOOPBACK, port));
	CHECK_EQ(way != BY_TCP, uses_sdp(client));
	say(client, "second");
	expect_text(answer(listener), "second");
}

TEST_F(calls, connecting_need_not_block)
{
	int listener = listen_on(LOOPBACK, 0, 1), client = new_socket(AF_INET, SOCK_NONBLOCK);
	uint16_t port = port_of(listener);

	CHECK_FAILS(EINPROGRESS, connect_to(client, LOOPBACK, port));
	expect_name(LOOPBACK, port_of(client), own_name(client));
	CHECK_EQ(POLLOUT, await_events(client, POLLOUT));
	CHECK_EQ(0, get_option(client, SOL_SOCKET, SO_ERROR));
	CHECK_WORKS(connect_to(client, LOOPBACK, port));
	CHECK_FAILS(EISCONN, connect_to(client, LOOPBACK, port));
}

TEST_F(calls, a_refusal_can_come_later)
{
	int asks = new_socket(AF_INET, SOCK_NONBLOCK), retries = new_socket(AF_INET, SOCK_NONBLOCK);
	uint16_t port = unused_port();

	CHECK_FAILS(EINPROGRESS, connect_to(asks, LOOPBACK, port));
	CHECK_FAILS(EINPROGRESS, connect_to(retries, LOOPBACK, port));
	await_events(asks, POLLOUT);
	WAIT_FOR(events_now(asks) == (POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR));
	CHECK_EQ(ECONNREFUSED, get_option(asks, SOL_SOCKET, SO_ERROR));
	CHECK_EQ(0, get_option(asks, SOL_SOCKET, SO_ERROR));
	await_events(retries, POLLOUT);
	CHECK_FAILS(ECONNREFUSED, connect_to(retries, LOOPBACK, port));
}

/* Returns a client that has to wait until the listener accepts another. */
static int overflow(int listener)
{
	int client = new_socket(AF_INET, SOCK_NONBLOCK);

	call(listener);
	await_events(listener, POLLIN);
	CHECK_FAILS(EINPROGRESS, connect_to(client, LOOPBACK, port_of(listener)));
	return client;
}

TEST_F(calls, a_full_backlog_makes_clients_wait)
{
	int listener = listen_on(LOOPBACK, 0, 0), client = overflow(listener);
	uint16_t port = port_of(listener);

	CHECK_FAILS(EALREADY, connect_to(client, LOOPBACK, port));
	CHECK_FAILS(EAGAIN, write(client, "x", 1));
	CHECK_FAILS(EAGAIN, read(client, &port, 1));
	CHECK_EQ(0, events_now(client));
	CHECK_WORKS(fcntl(client, F_SETFL, 0));
	start_interrupting(0);
	CHECK_FAILS(EINTR, connect_to(client, LOOPBACK, port));
	stop_interrupting();
	set_timeout_ms(client, SO_SNDTIMEO, 20);
	CHECK_FAILS(EALREADY, connect_to(client, LOOPBACK, port));
	set_timeout_ms(client, SO_SNDTIMEO, 0);

	answer(listener);
	say(client, "late");
	expect_text(answer(listener), "late");
}

TEST_F(calls, connecting_can_be_given_up)
{
	int listener = listen_on(LOOPBACK, 0, 0), client = overflow(listener);

	CHECK_WORKS(shutdown(client, SHUT_RDWR));
	CHECK_EQ(ECONNRESET, get_option(client, SOL_SOCKET, SO_ERROR));
	for (int i = 0; i < 10; i++) {
		client = new_socket(AF_INET, SOCK_NONBLOCK);
		CHECK_FAILS(EINPROGRESS, connect_to(client, LOOPBACK, port_of(listener)));
		close(client);
	}
}

TEST_F(calls, accept_waits_as_it_is_told)
{
	int listener = listen_on(LOOPBACK, 0, 1), server;

	start_interrupting(0);
	CHECK_FAILS(EINTR, accept(listener, NULL, NULL));
	stop_interrupting();
	set_timeout_ms(listener, SO_RCVTIMEO, 20);
	CHECK_FAILS(EAGAIN, accept(listener, NULL, NULL));
	CHECK_WORKS(fcntl(listener, F_SETFL, O_NONBLOCK));
	CHECK_FAILS(EAGAIN, accept(listener, NULL, NULL));
	call(listener);
	CHECK_EQ(POLLIN, await_events(listener, POLLIN));
	server = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	CHECK_EQ(FD_CLOEXEC, fcntl(server, F_GETFD));
	CHECK_FAILS(EAGAIN, read(server, &server, 1));
	CHECK_EQ(0, events_now(listener));
}

TEST_F(calls, children_inherit_options_and_early_data)
{
	int listener = listen_on(LOOPBACK, 0, 1), client, server;

	set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(listener, SOL_SOCKET, SO_RCVBUF, 40000);
	set_option(listener, SOL_TCP, TCP_NODELAY, 1);
	client = call(listener);
	say(client, "early");
	close(client);
	server = answer(listener);
	close(listener);
	CHECK_EQ(1, get_option(server, SOL_SOCKET, SO_KEEPALIVE));
	CHECK_EQ(80000, get_option(server, SOL_SOCKET, SO_RCVBUF));
	CHECK_EQ(1, get_option(server, SOL_TCP, TCP_NODELAY));
	expect_text(server, "early");
	expect_end(server);
}

TEST_F(calls, closing_a_listener_resets_its_queue)
{
	int listener = listen_on(LOOPBACK, 0, 1), client = call(listener);

	await_events(listener, POLLIN);
	close(listener);
	CHECK_FAILS(ECONNRESET, read(client, &client, 1));
}

TEST_F(calls, shutting_a_listener_wakes_accept)
{
	int listener = listen_on(LOOPBACK, unused_port(), 1);
	pid_t child = fork_child();

	if (!child) {
		CHECK_FAILS(EINVAL, accept(listener, NULL, NULL));
		_exit(0);
	}
	sleep_ms(30);
	CHECK_WORKS(shutdown(listener, SHUT_RDWR));
	expect_exit(child);
	CHECK_FAILS(ECONNREFUSED, connect_to(new_socket(AF_INET, 0), LOOPBACK, port_of(listener)));
	CHECK_WORKS(listen(listener, 1));
	call(listener);
}

TEST_F(calls, a_port_has_one_owner)
{
	int listener = listen_on(LOOPBACK, 0, 1);
	uint16_t port = port_of(listener);

	bound_with(0, LOOPBACK, port, EADDRINUSE);
	bound_with(SO_REUSEADDR, "0.0.0.0", port, EADDRINUSE);
	bound_with(0, "::", port, EADDRINUSE);
	close(listen_on("127.0.0.2", port, 1));
	close(listener);
	bound_with(0, LOOPBACK, port, 0);
}

TEST_F(calls, reuseaddr_lets_a_server_start_again)
{
	int first = bound_with(SO_REUSEADDR, LOOPBACK, 0, 0);
	int second = bound_with(SO_REUSEADDR, LOOPBACK, port_of(first), 0);

	CHECK_WORKS(listen(first, 1));
	CHECK_FAILS(EADDRINUSE, listen(second, 1));
	call(first);
	answer(first);
	close(first);
	CHECK_WORKS(listen(second, 1));
	call(second);
}

TEST_F(calls, reuseport_shares_the_clients)
{
	int first = bound_with(SO_REUSEPORT, LOOPBACK, 0, 0);
	int second = bound_with(SO_REUSEPORT, LOOPBACK, port_of(first), 0);

	CHECK_WORKS(listen(first, 100));
	CHECK_WORKS(listen(second, 100));
	for (int i = 0; !events_now(first) || !events_now(second); i++) {
		CHECK(i < 60);
		call(first);
	}
}

TEST_F(calls, low_ports_need_privilege)
{
	close(listen_on(LOOPBACK, 999, 1));
	become_user(ORDINARY_UID);
	bound_with(0, LOOPBACK, 999, EACCES);
	call(listen_on(LOOPBACK, 0, 1));
}

TEST_F(calls, a_namespace_has_its_own_ports)
{
	int outer = listen_on(LOOPBACK, 0, 1);

	CHECK_WORKS(unshare(CLONE_NEWNET));
	CHECK_EQ(0, system("busybox ip link set lo up"));
	CHECK_FAILS(ECONNREFUSED, connect_to(new_socket(AF_INET, 0), LOOPBACK, port_of(outer)));
	call(listen_on(LOOPBACK, port_of(outer), 1));
	CHECK_EQ(0, events_now(outer));
}

SDP_TEST_MAIN
