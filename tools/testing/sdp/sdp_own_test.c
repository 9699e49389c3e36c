// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What SDP has and TCP has not: its families, falling back, zero copy, and its limits. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>

#include "lib/fault.h"
#include "lib/subnet/sockets.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#define LOOPBACK	"127.0.0.1"
#define MEMORY_LIMIT	"/sys/module/rnicpi_sdp/parameters/max_memory_mb"

static int a, b;

static void open_sdp(void)
{
	way = BY_SDP;
	open_sockets(&a, &b);
}

static int call_by(enum way by, int listener)
{
	way = by;
	return call(listener);
}

TEST(the_families_are_of_streams)
{
	CHECK_FAILS(ESOCKTNOSUPPORT, socket(AF_INET_SDP, SOCK_DGRAM, 0));
	CHECK_FAILS(EPROTONOSUPPORT, socket(AF_INET6_SDP, SOCK_STREAM, IPPROTO_UDP));
	CHECK_WORKS(socket(AF_INET6_SDP, SOCK_STREAM, IPPROTO_TCP));
}

TEST(family_27_takes_the_names_that_old_programs_give)
{
	int listener = socket(AF_INET_SDP, SOCK_STREAM, 0);
	int own = socket(AF_INET_SDP, SOCK_STREAM, 0), ipv6 = socket(AF_INET_SDP, SOCK_STREAM, 0);
	struct name name;

	CHECK_WORKS(bind_to(listener, "::", 0));
	CHECK_WORKS(listen(listener, 2));
	CHECK_WORKS(connect_to(ipv6, "::1", port_of(listener)));
	expect_name("::1", port_of(ipv6), peer_name(answer(listener)));
	name = name_for(LOOPBACK, port_of(listener));
	name.any.sa_family = AF_INET_SDP;
	CHECK_WORKS(connect(own, &name.any, name.size));
	expect_name(LOOPBACK, port_of(listener), peer_name(own));
}

TEST(its_options_are_checked)
{
	int fd = socket(AF_INET_SDP, SOCK_STREAM, 0);

	CHECK_EQ(-1, get_option(fd, SOL_TCP, SDP_ZCOPY_THRESH));
	set_option(fd, SOL_TCP, SDP_ZCOPY_THRESH, 8192);
	CHECK_EQ(8192, get_option(fd, SOL_SDP, SDP_ZCOPY_THRESH));
	CHECK_FAILS(EINVAL, setsockopt(fd, SOL_SDP, SDP_ZCOPY_THRESH, &(int){ 100 }, sizeof(int)));
	CHECK_FAILS(EINVAL, setsockopt(fd, SOL_SDP, SDP_ZCOPY_THRESH, &(int){ 0 }, 1));
	CHECK_FAILS(EINVAL, setsockopt(fd, SOL_SDP, RNICPI_SDP_USE, &(int){ 0 }, sizeof(int)));
	set_option(fd, SOL_SDP, SO_KEEPALIVE, 1);
	CHECK_EQ(1, get_option(fd, SOL_SOCKET, SO_KEEPALIVE));
	CHECK_FAILS(EOPNOTSUPP, send(fd, "x", 1, MSG_FASTOPEN));
	CHECK_FAILS(EADDRNOTAVAIL, bind_to(fd, "198.51.100.77", 0));
	CHECK_EQ(-EADDRNOTAVAIL, get_option(fd, SOL_TCP, SDP_LAST_BIND_ERR));

	way = BY_BOTH;
	open_sockets(&a, &b);
	CHECK_FAILS(EISCONN, setsockopt(a, SOL_SDP, RNICPI_SDP_USE, &(int){ 0 }, sizeof(int)));
	way = BY_TCP;
	open_sockets(&a, &b);
	CHECK_FAILS(EISCONN, setsockopt(a, SOL_TCP, TCP_ULP, RNICPI_SDP_ULP, 4));
}

TEST(sdp_alone_never_meets_tcp)
{
	for (enum way alone = BY_SDP; alone <= BY_SDP_ON_TCP; alone++) {
		int tcp = (way = BY_TCP, listen_on(LOOPBACK, 0, 1));
		int sdp = (way = alone, listen_on(LOOPBACK, 0, 1));

		CHECK_FAILS(ECONNREFUSED,
			    connect_to(new_socket(AF_INET, 0), LOOPBACK, port_of(tcp)));
		way = BY_TCP;
		CHECK_FAILS(ECONNREFUSED,
			    connect_to(new_socket(AF_INET, 0), LOOPBACK, port_of(sdp)));
	}
}

static void wait_by(int method, int listener)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);
	fd_set set;

	FD_ZERO(&set);
	FD_SET(listener, &set);
	CHECK_WORKS(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event));
	if (method == 0)
		CHECK_EQ(1, select(listener + 1, &set, NULL, NULL, NULL));
	else if (method == 1)
		await_events(listener, POLLIN);
	else if (method == 2)
		CHECK_EQ(1, epoll_wait(epoll, &event, 1, -1));
	close(epoll);
}

TEST(a_listener_serves_both_however_it_waits)
{
	int listener = (way = BY_BOTH, listen_on("::", 0, 1));

	for (int round = 0; round < 8; round++) {
		enum way by = round % 2 ? BY_SDP : BY_TCP;
		pid_t child = fork_child();
		int server;

		if (!child) {
			sleep_ms(20);
			say(call_by(by, listener), "hello");
			_exit(0);
		}
		wait_by(round / 2, listener);
		server = accept(listener, NULL, NULL);
		CHECK_EQ(by == BY_SDP, uses_sdp(server));
		expect_text(server, "hello");
		expect_exit(child);
	}
}

TEST(neither_kind_of_client_starves)
{
	int listener = (way = BY_BOTH, listen_on(LOOPBACK, 0, 4));

	for (int i = 0; i < 4; i++)
		call_by(i < 2 ? BY_TCP : BY_SDP, listener);
	WAIT_FOR(sdp_info(listener).waiting == 2);
	CHECK_EQ(1, uses_sdp(answer(listener)) + uses_sdp(answer(listener)));
}

TEST(a_client_falls_back_in_place)
{
	int listener = (way = BY_TCP, listen_on(LOOPBACK, 0, 4)), epoll = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	int client = call_by(BY_BOTH, listener), copy;

	CHECK(!uses_sdp(client));
	expect_name(LOOPBACK, port_of(client), peer_name(answer(listener)));

	client = new_socket(AF_INET, SOCK_NONBLOCK);
	copy = dup(client);
	set_option(client, SOL_TCP, TCP_NODELAY, 1);
	CHECK_WORKS(epoll_ctl(epoll, EPOLL_CTL_ADD, client, &event));
	CHECK_EQ(1, epoll_wait(epoll, &event, 1, 0));
	CHECK_FAILS(EINPROGRESS, connect_to(client, LOOPBACK, port_of(listener)));
	CHECK_EQ(1, epoll_wait(epoll, &event, 1, 30000));
	CHECK_EQ(EPOLLOUT, event.events);
	CHECK_EQ(0, get_option(client, SOL_SOCKET, SO_ERROR));
	CHECK_EQ(1, get_option(client, SOL_TCP, TCP_NODELAY));
	say(copy, "by TCP");
	expect_text(answer(listener), "by TCP");
}

TEST(one_time_out_covers_both_ways_of_connecting)
{
	int listener = (way = BY_TCP, listen_on(LOOPBACK, 0, 0)), client;

	call(listener);
	await_events(listener, POLLIN);
	way = BY_BOTH;
	client = new_socket(AF_INET, 0);
	set_timeout_ms(client, SO_SNDTIMEO, 300);
	CHECK_FAILS(EINPROGRESS, connect_to(client, LOOPBACK, port_of(listener)));
}

TEST(no_user_takes_the_clients_of_anothers_tcp_server)
{
	int listener = (way = BY_TCP, listen_on("::", 0, 4)), client, thief;

	become_user(ORDINARY_UID);
	way = BY_SDP;
	thief = listen_on("::", port_of(listener), 4);
	CHECK(!uses_sdp(call_by(BY_BOTH, listener)));
	client = new_socket(AF_INET6, 0);
	CHECK_WORKS(connect_to(client, "::1", port_of(listener)));
	CHECK(!uses_sdp(client));
	close(listener);
	CHECK(uses_sdp(call_by(BY_BOTH, thief)));
}

/* A reader that is slow to start is sent copies, so this goes on until one was not. */
static size_t send_until_zero_copied(size_t piece)
{
	pid_t reader = fork_child();
	size_t size = 0;

	if (!reader) {
		close(a);
		for (; recv(b, &(char){ 0 }, 1, 0) == 1; size += piece)
			expect_stream(b, size, piece, piece);
		_exit(0);
	}
	for (struct patience patience = {}; !sdp_info(a).sent_zero_copied; size += piece + 1) {
		CHECK(be_patient(&patience));
		say(a, "+");
		send_stream(a, size / (piece + 1) * piece, piece, piece);
	}
	shutdown(a, SHUT_WR);
	expect_exit(reader);
	return size;
}

TEST(long_writes_are_not_copied_and_are_counted)
{
	struct rnicpi_sdp_info sender, receiver;
	size_t size;

	open_sdp();
	size = send_until_zero_copied(64 * KIB);
	sender = sdp_info(a);
	receiver = sdp_info(b);
	CHECK_EQ(size, sender.sent_copied + sender.sent_zero_copied);
	CHECK_EQ(sender.sent_copied, receiver.received_copied);
	CHECK_EQ(sender.sent_zero_copied, receiver.received_zero_copied);
	CHECK_EQ(RNICPI_SDP_SEND_CLOSED, sender.state);
	CHECK_EQ(0, pinned_kib());
}

TEST(the_threshold_decides)
{
	for (int threshold = 0; threshold >= -1; threshold--) {
		pid_t reader;

		open_sdp();
		set_option(a, SOL_SDP, SDP_ZCOPY_THRESH, threshold);
		reader = fork_child();
		if (!reader) {
			expect_stream(b, 0, MIB, MIB);
			_exit(0);
		}
		send_stream(a, 0, MIB, threshold ? 64 * KIB - 1 : MIB);
		expect_exit(reader);
		CHECK_EQ(MIB, sdp_info(a).sent_copied);
	}
	open_sdp();
	set_option(a, SOL_SDP, SDP_ZCOPY_THRESH, 32 * KIB);
	send_until_zero_copied(32 * KIB);
}

TEST(memory_that_cannot_be_pinned_is_copied)
{
	pid_t writer;

	open_sdp();
	CHECK_WORKS(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	become_user(ORDINARY_UID);
	writer = fork_child();
	if (!writer) {
		send_stream(a, 0, 2 * MIB, MIB);
		_exit(0);
	}
	expect_stream(b, 0, 2 * MIB, MIB);
	expect_exit(writer);
	CHECK_EQ(2 * MIB, sdp_info(b).received_copied);
}

TEST(killing_either_end_in_mid_stream_leaves_nothing)
{
	const struct census before = take_settled_census();
	uint64_t pins = system_pins();

	for (int round = 0; round < 6; round++) {
		static char room[MIB];
		pid_t ends[2];

		open_sdp();
		for (int i = 0; i < 2; i++) {
			ends[i] = fork_child();
			if (ends[i])
				continue;
			close(i ? a : b);
			while ((i ? read(b, room, MIB) : send(a, room, MIB, MSG_NOSIGNAL)) > 0)
				;
			_exit(0);
		}
		WAIT_FOR(sdp_info(b).received_copied > 16);
		close(a);
		close(b);
		sleep_ms(round * 3);
		kill_child(ends[round % 2]);
		expect_exit(ends[!(round % 2)]);
	}
	expect_census(&before);
	CHECK_EQ(pins, system_pins());
}

/* A new connection's receives, and what a writer may leave unsent when memory is short. */
#define HELD_BACK_AT ((6 + 2) * 16 * KIB)

TEST(a_stalled_reader_costs_bounded_memory)
{
	size_t size;

	open_sdp();
	size = fill_socket(a);
	CHECK(size > HELD_BACK_AT && size < 2 * MIB);
	CHECK(sdp_info(a).memory + sdp_info(b).memory < 2 * MIB);
	expect_stream(b, 0, size, MIB);
}

static uint64_t memory_limit;

static void restore_limit(void)
{
	write_number(MEMORY_LIMIT, memory_limit);
}

TEST(the_modules_memory_is_limited)
{
	int listener = (way = BY_BOTH, listen_on(LOOPBACK, 0, 1));
	size_t size;

	memory_limit = read_number(MEMORY_LIMIT, "");
	on_failure(restore_limit);
	/* These keep their buffers, whatever else is still being freed. */
	for (size_t held = 0; held < MIB; held += sdp_info(a).memory + sdp_info(b).memory)
		open_sdp();
	write_number(MEMORY_LIMIT, 1);
	CHECK_FAILS(ENOBUFS, connect_to(new_socket(AF_INET, 0), LOOPBACK, port_of(listener)));
	CHECK(!uses_sdp(call_by(BY_BOTH, listener)));
	size = fill_socket(a);
	CHECK(size <= HELD_BACK_AT);
	expect_stream(b, 0, size, MIB);
	restore_limit();
}

static void enter_own_network(void)
{
	CHECK_WORKS(unshare(CLONE_NEWNET));
	CHECK_EQ(0, system("ip link set lo up"));
}

TEST(with_no_memory_left_an_orphan_waits_as_long_as_tcp_retries)
{
	size_t size;
	int kept;

	memory_limit = read_number(MEMORY_LIMIT, "");
	on_failure(restore_limit);
	open_sdp();
	size = fill_socket(a);
	close(a);
	kept = b;

	enter_own_network();
	write_number("/proc/sys/net/ipv4/tcp_retries2", 1);
	open_sdp();
	fill_socket(a);
	write_number(MEMORY_LIMIT, 1);
	close(a);
	CHECK(await_events(b, POLLRDHUP) & POLLERR);
	sleep_ms(atoi(getenv("ORPHAN_SECONDS") ?: "0") * 1000);
	expect_stream(kept, 0, size, MIB);
	expect_end(kept);
	restore_limit();
}

TEST(a_peer_that_tires_of_waiting_for_our_close_is_not_missed)
{
	open_sdp();
	set_option(a, SOL_TCP, TCP_LINGER2, 1);
	say(a, "all of it");
	close(a);
	WAIT_FOR(sdp_info(b).state == RNICPI_SDP_CLOSED);
	CHECK_EQ(POLLIN | POLLOUT | POLLRDHUP, events_now(b));
	CHECK_EQ(TCP_CLOSE_WAIT, get_option(b, SOL_TCP, TCP_INFO) & 0xff);
	expect_text(b, "all of it");
	expect_end(b);
	CHECK_WORKS(shutdown(b, SHUT_WR));
	CHECK(events_now(b) & POLLHUP);
}

static void attach_again(const char *device)
{
	CHECK_OK(attach_node(strcmp(device, "sim0") ? "hca1" : "hca0"));
}

static void *write_from(void *pages)
{
	return (void *)send(a, pages, MIB, MSG_NOSIGNAL);
}

static void *read_into(void *pages)
{
	return (void *)recv(b, pages, MIB, MSG_WAITALL);
}

/* The second page is the first that only pinning touches, unless the data is copied after all. */
static void remove_device_under(void *(*call_with)(void *pages))
{
	char *pages = untouched_pages(MIB / PAGE);
	int faults = hold_faults(pages + PAGE, UFFDIO_REGISTER_MODE_MISSING);
	pthread_t caller;
	pid_t remover;
	int status;

	open_sdp();
	caller = start_thread(call_with, pages);
	if (call_with == read_into) {
		sleep_ms(100);
		CHECK_EQ(128 * KIB, write(a, untouched_pages(MIB / PAGE), 128 * KIB));
	}
	await_events(faults, POLLIN);
	remover = fork_child();
	if (!remover) {
		close(faults);
		_exit(detach_device(sdp_info(a).device));
	}
	WAIT_FOR(waitpid(remover, &status, WNOHANG));
	CHECK_EQ(0, status);
	attach_again(sdp_info(a).device);
	close(faults);
	join_thread(caller);
	CHECK_EQ(0, pinned_kib());
}

TEST(removal_does_not_wait_for_a_writers_page_fault)
{
	remove_device_under(write_from);
}

TEST(removal_does_not_wait_for_a_readers_page_fault)
{
	remove_device_under(read_into);
}

TEST(a_removed_device_ends_its_sockets)
{
	struct rnicpi_sdp_info info;
	int listener;

	open_sdp();
	listener = listen_on("0.0.0.0", 0, 1);
	info = sdp_info(a);
	say(a, "kept");
	await_events(b, POLLIN);
	CHECK_OK(detach_device(info.device));
	CHECK(await_events(a, POLLIN) & POLLERR);
	expect_text(b, "kept");
	CHECK(read(b, &(char){ 0 }, 1) < 0);
	say(call(listener), "on the other");
	expect_text(answer(listener), "on the other");
	attach_again(info.device);
}

TEST(sockets_hold_the_module_and_orphans_do_not)
{
	const struct census before = take_settled_census();

	open_sdp();
	CHECK_ERR(EAGAIN, unload_module("rnicpi_sdp"));
	fill_socket(a);
	fill_socket(b);
	close(a);
	close(b);
	WAIT_FOR(!unload_module("rnicpi_sdp"));
	CHECK_WORKS(close(socket(AF_INET_SDP, SOCK_STREAM, 0)));
	expect_census(&before);
}

static void *call_at_random(void *shared)
{
	int *fds = shared;
	static char room[100000];

	for (int i = 0; i < 1500; i++) {
		int fd = fds[random() % 4], fresh = -1;
		uint16_t port = 7100 + random() % 2;

		switch (random() % 12) {
		case 0:
			way = BY_SDP + random() % 3;
			fresh = socket(way == BY_SDP ? AF_INET_SDP : AF_INET,
				       SOCK_STREAM | SOCK_NONBLOCK, 0);
			setsockopt(fresh, SOL_TCP, TCP_ULP, RNICPI_SDP_ULP, 4);
			break;
		case 1:
			setsockopt(fd, SOL_SDP, RNICPI_SDP_USE, &(int){ random() % 3 },
				   sizeof(int));
			break;
		case 2:
			if (!bind_to(fd, LOOPBACK, port))
				listen(fd, 1);
			break;
		case 3 ... 4:
			connect_to(fd, LOOPBACK, port);
			break;
		case 5 ... 6:
			fresh = accept4(fds[random() % 4], NULL, NULL, SOCK_NONBLOCK);
			break;
		case 7:
			send(fd, room, random() % sizeof(room),
			     MSG_NOSIGNAL | (random() & MSG_OOB));
			break;
		case 8:
			recv(fd, room, random() % sizeof(room), random() & (MSG_PEEK | MSG_OOB));
			break;
		case 9:
			if (random() % 2)
				shutdown(fd, random() % 3);
			else
				connect(fd, &(struct sockaddr){ AF_UNSPEC },
					sizeof(struct sockaddr));
			break;
		default:
			poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, random() % 8 == 0);
			uses_sdp(fd);
		}
		if (fresh >= 0) {
			dup2(fresh, fd);
			close(fresh);
		}
	}
	return NULL;
}

TEST(racing_calls_leave_nothing)
{
	const struct census before = take_settled_census();
	pthread_t other;
	int fds[4];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = socket(AF_INET_SDP, SOCK_STREAM | SOCK_NONBLOCK, 0);
	other = start_thread(call_at_random, fds);
	call_at_random(fds);
	join_thread(other);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	expect_census(&before);
}

SDP_TEST_MAIN
