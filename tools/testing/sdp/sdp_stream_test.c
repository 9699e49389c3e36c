// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a connected socket does. Each test runs over TCP too, which shows that it is right. */
/* Stages: core debug */
/* Needs: guest subnet */
#include <fcntl.h>
#include <linux/errqueue.h>
#include <linux/io_uring.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/subnet/sockets.h"
#include "lib/test.h"

static int a, b;
static char room[MIB];

FIXTURE(stream) {};
FIXTURE_VARIANT(stream) { enum way way; };
FIXTURE_VARIANT_ADD(stream, tcp) { BY_TCP };
FIXTURE_VARIANT_ADD(stream, sdp) { BY_SDP };

FIXTURE_SETUP(stream)
{
	way = variant->way;
	open_sockets(&a, &b);
}

FIXTURE_TEARDOWN(stream)
{
}

static pid_t send_from_child(int fd, size_t size, size_t piece)
{
	pid_t child = fork_child();

	if (!child) {
		send_stream(fd, 0, size, piece);
		_exit(0);
	}
	return child;
}

static void expect_signal(int number, bool raised)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK_EQ(raised, sigtimedwait(&set, NULL, &(struct timespec){ raised ? 30 : 0, 0 }) > 0);
}

static void block_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

TEST_F(stream, any_sizes_go_both_ways_at_once)
{
	pid_t forth = send_from_child(a, 4 * MIB, 0), back = send_from_child(b, 4 * MIB, 0);
	pid_t reader = fork_child();

	srandom(reader + 2);
	expect_stream(reader ? b : a, 0, 4 * MIB, 0);
	if (!reader)
		_exit(0);
	expect_exit(forth);
	expect_exit(back);
	expect_exit(reader);
}

TEST_F(stream, small_writes_wait_for_a_late_reader)
{
	send_stream(a, 0, 1000, 1);
	WAIT_FOR(ask_ioctl(b, FIONREAD) == 1000);
	expect_stream(b, 0, 1000, 1000);
	CHECK_EQ(0, ask_ioctl(b, FIONREAD));
	WAIT_FOR(!ask_ioctl(a, SIOCOUTQ));
}

/* A protocol that waited for the reader would stop here for ever. */
TEST_F(stream, both_ends_write_before_they_read)
{
	send_stream(a, 0, 128 * KIB, 128 * KIB);
	send_stream(b, 0, 128 * KIB, 128 * KIB);
	expect_stream(a, 0, 128 * KIB, MIB);
	expect_stream(b, 0, 128 * KIB, MIB);
}

TEST_F(stream, vectors_and_empty_calls)
{
	const struct iovec out[] = { { "ab", 2 }, { NULL, 0 }, { "cde", 3 } };
	const struct iovec in[] = { { room, 1 }, { NULL, 0 }, { room + 1, 9 } };

	CHECK_EQ(0, send(a, "", 0, 0));
	CHECK_EQ(POLLOUT, events_now(b));
	CHECK_FAILS(EAGAIN, recv(b, room, 1, MSG_DONTWAIT));
	CHECK_EQ(5, writev(a, out, 3));
	CHECK_EQ(POLLIN | POLLOUT, await_events(b, POLLIN));
	CHECK_EQ(0, recv(b, room, 0, 0));
	CHECK_EQ(5, readv(b, in, 3));
	CHECK(!strcmp(room, "abcde"));
}

TEST_F(stream, peek_and_trunc)
{
	socklen_t size = sizeof(struct sockaddr);
	struct sockaddr from;

	say(a, "hello");
	say(a, " world");
	CHECK_EQ(11, recv(b, room, 11, MSG_PEEK | MSG_WAITALL));
	CHECK(!strcmp(room, "hello world"));
	CHECK_EQ(11, ask_ioctl(b, FIONREAD));
	CHECK_EQ(6, recvfrom(b, NULL, 6, MSG_TRUNC, &from, &size));
	CHECK_EQ(0, size);
	expect_text(b, "world");
}

static void expect_peek(int fd, const char *text)
{
	CHECK_EQ(strlen(text), recv(fd, room, strlen(text), MSG_PEEK | MSG_WAITALL));
	CHECK(!memcmp(room, text, strlen(text)));
}

TEST_F(stream, a_peek_offset_is_inherited_and_moves)
{
	int plain = socket(AF_INET, SOCK_STREAM, 0), listener = listen_on("127.0.0.1", 0, 1);

	/* TCP has had the option since Linux 6.9. */
	if (setsockopt(plain, SOL_SOCKET, SO_PEEK_OFF, &(int){ 0 }, sizeof(int))) {
		CHECK_FAILS(EOPNOTSUPP,
			    setsockopt(a, SOL_SOCKET, SO_PEEK_OFF, &(int){ 0 }, sizeof(int)));
		return;
	}
	set_option(listener, SOL_SOCKET, SO_PEEK_OFF, 0);
	a = call(listener);
	b = answer(listener);
	say(a, "abcdefgh");
	expect_peek(b, "abc");
	expect_peek(b, "de");
	expect_text(b, "ab");
	CHECK_EQ(3, get_option(b, SOL_SOCKET, SO_PEEK_OFF));
	expect_peek(b, "fgh");
	CHECK_FAILS(EAGAIN, recv(b, room, 1, MSG_PEEK | MSG_DONTWAIT));
	set_option(b, SOL_SOCKET, SO_PEEK_OFF, -1);
	expect_peek(b, "cd");
	expect_peek(b, "cd");
}

/* Returns what recvmsg() does, and copies the one control message, which has this level. */
static ssize_t receive_control(int fd, size_t size, int flags, int level, void *data,
			       size_t data_size)
{
	struct cmsghdr control[8];
	struct msghdr message = {
		.msg_iov = &(struct iovec){ room, size },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t result = recvmsg(fd, &message, flags);

	CHECK_WORKS(result);
	CHECK(message.msg_controllen >= CMSG_LEN(data_size));
	CHECK_EQ(level, control->cmsg_level);
	memcpy(data, CMSG_DATA(control), data_size);
	return result;
}

TEST_F(stream, a_read_tells_what_is_left)
{
	int left;

	set_option(b, SOL_TCP, TCP_INQ, 1);
	say(a, "0123456789");
	CHECK_EQ(3, receive_control(b, 3, 0, SOL_TCP, &left, sizeof(left)));
	CHECK_EQ(7, left);
	CHECK_EQ(7, receive_control(b, 9, 0, SOL_TCP, &left, sizeof(left)));
	CHECK_EQ(0, left);
	close(a);
	CHECK_EQ(0, receive_control(b, 9, 0, SOL_TCP, &left, sizeof(left)));
	CHECK_EQ(1, left);
}

TEST_F(stream, msg_zerocopy_gives_notice)
{
	struct sock_extended_err notice;

	set_option(a, SOL_SOCKET, SO_ZEROCOPY, 1);
	for (unsigned int i = 0; i < 2; i++) {
		CHECK_EQ(4, send(a, "lent", 4, MSG_ZEROCOPY));
		expect_text(b, "lent");
		CHECK_EQ(POLLERR | POLLOUT, await_events(a, 0));
		receive_control(a, 0, MSG_ERRQUEUE, SOL_IP, &notice, sizeof(notice));
		CHECK_EQ(SO_EE_ORIGIN_ZEROCOPY, notice.ee_origin);
		CHECK_EQ(SO_EE_CODE_ZEROCOPY_COPIED, notice.ee_code);
		CHECK_EQ(i, notice.ee_info);
		CHECK_EQ(i, notice.ee_data);
		/* A send that fails has no notice, and takes no number. */
		CHECK_FAILS(EFAULT, send(a, (void *)1, 4, MSG_ZEROCOPY));
		CHECK_EQ(POLLOUT, events_now(a));
	}
}

static void *map_ring(int ring, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static void send_by_io_uring(int fd, const char *text)
{
	struct io_uring_params params = {};
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	const struct io_uring_cqe *done;
	struct io_uring_sqe *request;
	char *queues;

	CHECK_WORKS(ring);
	queues = map_ring(ring, PAGE, IORING_OFF_SQ_RING);
	request = map_ring(ring, sizeof(*request), IORING_OFF_SQES);
	*request = (struct io_uring_sqe){
		.opcode = IORING_OP_SEND_ZC, .fd = fd, .addr = (uintptr_t)text, .len = strlen(text)
	};
	*(uint32_t *)(queues + params.sq_off.tail) = 1;
	CHECK_EQ(1, syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	done = (const struct io_uring_cqe *)(queues + params.cq_off.cqes);
	CHECK_EQ(strlen(text), done[0].res);
	CHECK_WORKS(syscall(SYS_io_uring_enter, ring, 0, 2, IORING_ENTER_GETEVENTS, NULL, 0));
	CHECK_EQ(IORING_CQE_F_NOTIF, done[1].flags);
}

TEST_F(stream, io_uring_sends_with_zero_copy)
{
	send_by_io_uring(b, "accepted");
	expect_text(a, "accepted");
	way = way == BY_SDP ? BY_BOTH : way;
	open_sockets(&a, &b);
	send_by_io_uring(a, "connected");
	expect_text(b, "connected");
}

TEST_F(stream, the_mtu_is_the_routes)
{
	int listener = listen_on("::1", 0, 1), ipv6 = new_socket(AF_INET6, 0);

	CHECK_EQ(65535, get_option(a, SOL_IP, IP_MTU));
	CHECK_FAILS(ENOTCONN, getsockopt(ipv6, SOL_IPV6, IPV6_MTU, room, &(socklen_t){ 4 }));
	CHECK_WORKS(connect_to(ipv6, "::1", port_of(listener)));
	CHECK_EQ(65536, get_option(ipv6, SOL_IPV6, IPV6_MTU));
}

TEST_F(stream, tcp_info_counts_bytes)
{
	/* The C library's struct ends before these. */
	struct {
		struct tcp_info start;
		uint64_t pacing_rates[2];
		uint64_t bytes_acked;
		uint64_t bytes_received;
	} info;

	say(b, "12345");
	expect_text(a, "12345");
	say(a, "123");
	expect_text(b, "123");
	WAIT_FOR(!ask_ioctl(b, SIOCOUTQ));
	CHECK_WORKS(getsockopt(b, SOL_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }));
	CHECK_EQ(5, info.bytes_acked);
	CHECK_EQ(3, info.bytes_received);
	CHECK_EQ(0, info.start.tcpi_unacked);
	CHECK_EQ(get_option(b, SOL_TCP, TCP_MAXSEG), info.start.tcpi_snd_mss);
}

TEST_F(stream, the_user_time_out_ends_a_wait_for_a_reader)
{
	uint64_t start = now_ns();

	set_option(a, SOL_TCP, TCP_USER_TIMEOUT, 500);
	while (send(a, room, 30000, MSG_DONTWAIT) > 0)
		;
	CHECK(errno == ETIMEDOUT || await_events(a, POLLIN) & POLLERR);
	CHECK(now_ns() - start > 450 * NS_PER_MS);
	CHECK_EQ(ETIMEDOUT, errno == ETIMEDOUT ? errno : get_option(a, SOL_SOCKET, SO_ERROR));
}

TEST_F(stream, a_long_write_can_be_peeked_at)
{
	pid_t writer = send_from_child(a, MIB, MIB);

	CHECK_EQ(30000, recv(b, room, 30000, MSG_PEEK | MSG_WAITALL));
	expect_stream(b, 0, MIB, MIB);
	expect_exit(writer);
}

TEST_F(stream, waitall_gathers_until_the_end)
{
	pid_t writer = send_from_child(a, 300000, 70000);

	close(a);
	CHECK_EQ(200000, recv(b, room, 200000, MSG_WAITALL));
	CHECK_EQ(100000, recv(b, room, 200000, MSG_WAITALL));
	expect_exit(writer);
	expect_end(b);
}

TEST_F(stream, a_low_water_mark_holds_readers_back)
{
	set_option(b, SOL_SOCKET, SO_RCVLOWAT, 4);
	say(a, "abc");
	WAIT_FOR(ask_ioctl(b, FIONREAD) == 3);
	CHECK_EQ(POLLOUT, events_now(b));
	say(a, "d");
	CHECK_EQ(POLLIN | POLLOUT, await_events(b, POLLIN));
}

TEST_F(stream, bad_memory_loses_nothing)
{
	void *none = mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t writer;

	CHECK_FAILS(EFAULT, write(a, none, 10));
	CHECK_FAILS(EFAULT, write(a, none, MIB));
	writer = send_from_child(a, MIB, MIB);
	expect_stream(b, 0, 8, 8);
	CHECK_FAILS(EFAULT, read(b, none, MIB));
	expect_stream(b, 8, MIB - 8, MIB);
	expect_exit(writer);
}

TEST_F(stream, a_half_close_leaves_the_other_half)
{
	say(a, "request");
	CHECK_WORKS(shutdown(a, SHUT_WR));
	CHECK_EQ(POLLIN | POLLOUT | POLLRDHUP, await_events(b, POLLRDHUP));
	CHECK_EQ(TCP_CLOSE_WAIT, get_option(b, SOL_TCP, TCP_INFO) & 0xff);
	expect_text(b, "request");
	expect_end(b);
	CHECK_FAILS(EPIPE, send(a, "x", 1, MSG_NOSIGNAL));
	CHECK_EQ(POLLOUT, events_now(a));
	say(b, "reply");
	close(b);
	CHECK_EQ(POLLIN | POLLOUT | POLLRDHUP | POLLHUP, await_events(a, POLLRDHUP));
	expect_text(a, "reply");
	expect_end(a);
	CHECK_EQ(0, get_option(a, SOL_SOCKET, SO_ERROR));
	WAIT_FOR(getpeername(a, (struct sockaddr *)room, &(socklen_t){ 64 }) && errno == ENOTCONN);
	CHECK_FAILS(ENOTCONN, shutdown(a, SHUT_RDWR));
}

TEST_F(stream, shutting_reads_wakes_a_reader)
{
	pid_t reader = fork_child();

	if (!reader) {
		expect_end(b);
		_exit(0);
	}
	sleep_ms(50);
	CHECK_FAILS(EINVAL, shutdown(b, 3));
	CHECK_WORKS(shutdown(b, SHUT_RD));
	expect_exit(reader);
	CHECK_EQ(POLLIN | POLLOUT | POLLRDHUP, events_now(b));
	say(b, "still");
	expect_text(a, "still");
}

TEST_F(stream, what_was_written_outlives_its_socket)
{
	size_t size = fill_socket(a);

	close(a);
	expect_stream(b, 0, size, 64 * KIB);
	expect_end(b);
}

TEST_F(stream, linger_waits_for_its_time)
{
	const struct linger second = { .l_onoff = 1, .l_linger = 1 };
	size_t size = fill_socket(a);
	uint64_t start = now_ns();

	CHECK_WORKS(setsockopt(a, SOL_SOCKET, SO_LINGER, &second, sizeof(second)));
	CHECK_WORKS(close(a));
	CHECK(now_ns() - start > 900 * NS_PER_MS);
	expect_stream(b, 0, size, 64 * KIB);
	expect_end(b);
}

static void expect_reset(int fd)
{
	CHECK_EQ(POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR, await_events(fd, POLLIN));
	CHECK_FAILS(ECONNRESET, read(fd, room, 1));
	expect_end(fd);
	CHECK_FAILS(EPIPE, send(fd, "x", 1, MSG_NOSIGNAL));
}

TEST_F(stream, no_linger_resets)
{
	close_abortively(a);
	expect_reset(b);
}

TEST_F(stream, closing_on_unread_data_resets)
{
	say(b, "unread");
	await_events(a, POLLIN);
	close(a);
	expect_reset(b);
}

TEST_F(stream, a_reset_ends_a_blocked_write)
{
	pid_t closer;

	fill_socket(a);
	closer = fork_child();
	if (!closer) {
		sleep_ms(50);
		_exit(0);
	}
	close(b);
	while (send(a, room, sizeof(room), MSG_NOSIGNAL) > 0)
		;
	CHECK(errno == ECONNRESET || errno == EPIPE);
	expect_exit(closer);
}

TEST_F(stream, writing_to_a_closed_peer_raises_sigpipe)
{
	block_signal(SIGPIPE);
	close(b);
	expect_end(a);
	say(a, "lost");
	WAIT_FOR(events_now(a) & POLLERR);
	CHECK_FAILS(EPIPE, send(a, "x", 1, MSG_NOSIGNAL));
	expect_signal(SIGPIPE, false);
	CHECK_FAILS(EPIPE, write(a, "x", 1));
	expect_signal(SIGPIPE, true);
}

TEST_F(stream, time_outs_end_waits)
{
	uint64_t start = now_ns();
	ssize_t sent;

	set_timeout_ms(b, SO_RCVTIMEO, 60);
	CHECK_FAILS(EAGAIN, read(b, room, 1));
	CHECK(now_ns() - start > 50 * NS_PER_MS);
	say(a, "part");
	await_events(b, POLLIN);
	CHECK_EQ(4, recv(b, room, 10, MSG_WAITALL));

	set_timeout_ms(a, SO_SNDTIMEO, 60);
	do
		sent = write(a, room, sizeof(room));
	while (sent > 0);
	CHECK_FAILS(EAGAIN, sent);
}

TEST_F(stream, signals_end_waits)
{
	size_t size = 0;
	ssize_t sent;

	start_interrupting(0);
	CHECK_FAILS(EINTR, read(b, room, 1));
	do {
		fill_pattern(room, sizeof(room), 1, size);
		sent = write(a, room, sizeof(room));
		size += sent > 0 ? sent : 0;
	} while (sent > 0);
	CHECK_FAILS(EINTR, sent);
	stop_interrupting();
	close(a);
	for (size_t done = 0; (sent = read(b, room, sizeof(room))); done += sent, size -= sent)
		expect_pattern(room, sent, 1, done);
	CHECK_EQ(0, size);
}

TEST_F(stream, restarted_calls_go_on)
{
	pid_t writer = fork_child();

	if (!writer) {
		sleep_ms(100);
		send_stream(a, 0, 2 * MIB, MIB);
		_exit(0);
	}
	start_interrupting(SA_RESTART);
	expect_stream(b, 0, 2 * MIB, MIB);
	stop_interrupting();
	expect_exit(writer);
}

static uint32_t next_edge(int epoll, int ms)
{
	struct epoll_event event = {};

	CHECK_WORKS(epoll_wait(epoll, &event, 1, ms));
	return event.events;
}

static int watch_edges(int fd, uint32_t events)
{
	int epoll = epoll_create1(0);

	CHECK_WORKS(epoll_ctl(epoll, EPOLL_CTL_ADD, fd,
			      &(struct epoll_event){ .events = events | EPOLLET }));
	return epoll;
}

TEST_F(stream, each_arrival_is_an_edge)
{
	int epoll = watch_edges(b, EPOLLIN | EPOLLRDHUP);

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(0, next_edge(epoll, 0));
		say(a, "x");
		CHECK_EQ(EPOLLIN, next_edge(epoll, 30000));
	}
	shutdown(a, SHUT_WR);
	CHECK_EQ(EPOLLIN | EPOLLRDHUP, next_edge(epoll, 30000));
}

TEST_F(stream, room_is_an_edge)
{
	int epoll = watch_edges(a, EPOLLOUT);
	size_t size;

	CHECK_EQ(EPOLLOUT, next_edge(epoll, 0));
	size = fill_socket(a);
	CHECK_EQ(0, events_now(a));
	CHECK_EQ(0, next_edge(epoll, 0));
	CHECK(ask_ioctl(a, SIOCOUTQ) > 0);
	expect_stream(b, 0, size, 64 * KIB);
	CHECK_EQ(EPOLLOUT, next_edge(epoll, 30000));
}

TEST_F(stream, arrivals_raise_sigio)
{
	block_signal(SIGIO);
	CHECK_WORKS(fcntl(b, F_SETOWN, getpid()));
	CHECK_WORKS(fcntl(b, F_SETFL, O_ASYNC));
	say(a, "x");
	expect_signal(SIGIO, true);
}

TEST_F(stream, an_urgent_byte_is_apart_and_leaves_a_mark)
{
	block_signal(SIGURG);
	CHECK_WORKS(fcntl(b, F_SETOWN, getpid()));
	CHECK_FAILS(EINVAL, recv(b, room, 1, MSG_OOB));
	CHECK_EQ(3, send(a, "ab!", 3, MSG_OOB));
	say(a, "cd");
	CHECK_EQ(POLLIN | POLLOUT | POLLPRI, await_events(b, POLLPRI));
	expect_signal(SIGURG, true);
	CHECK_EQ(0, sockatmark(b));
	CHECK_EQ(2, ask_ioctl(b, FIONREAD));
	CHECK_EQ(2, read(b, room, 10));
	CHECK_EQ(1, sockatmark(b));
	CHECK_EQ(1, recv(b, room, 1, MSG_OOB));
	CHECK_EQ('!', room[0]);
	CHECK_FAILS(EINVAL, recv(b, room, 1, MSG_OOB));
	CHECK(!(events_now(b) & POLLPRI));
	expect_text(b, "cd");
}

TEST_F(stream, an_urgent_byte_can_stay_inline)
{
	set_option(b, SOL_SOCKET, SO_OOBINLINE, 1);
	CHECK_EQ(3, send(a, "ab!", 3, MSG_OOB));
	say(a, "cd");
	await_events(b, POLLPRI);
	CHECK_FAILS(EINVAL, recv(b, room, 1, MSG_OOB));
	CHECK_EQ(2, read(b, room, 10));
	expect_text(b, "!cd");
}

TEST_F(stream, a_cork_holds_for_a_while)
{
	uint64_t start = now_ns();

	set_option(a, SOL_TCP, TCP_CORK, 1);
	say(a, "held");
	expect_text(b, "held");
	CHECK(now_ns() - start > 150 * NS_PER_MS);
	say(a, "freed");
	set_option(a, SOL_TCP, TCP_CORK, 0);
	WAIT_FOR(!ask_ioctl(a, SIOCOUTQNSD));
	CHECK_EQ(4, send(a, "more", 4, MSG_MORE));
	say(a, "!");
	expect_text(b, "freedmore!");
}

TEST_F(stream, options_read_back)
{
	static const int options[][4] = {
		{ SOL_SOCKET, SO_KEEPALIVE, 1, 1 },	{ SOL_SOCKET, SO_SNDBUF, 50000, 100000 },
		{ SOL_SOCKET, SO_RCVBUF, 50000, 100000 }, { SOL_TCP, TCP_NODELAY, 5, 1 },
		{ SOL_TCP, TCP_KEEPIDLE, 7, 7 },	{ SOL_TCP, TCP_KEEPINTVL, 8, 8 },
		{ SOL_TCP, TCP_KEEPCNT, 3, 3 },		{ SOL_TCP, TCP_USER_TIMEOUT, 900, 900 },
		{ SOL_TCP, TCP_QUICKACK, 1, 1 },	{ SOL_IP, IP_TOS, 0x10, 0x10 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		note("option %zu", i);
		set_option(a, options[i][0], options[i][1], options[i][2]);
		CHECK_EQ(options[i][3], get_option(a, options[i][0], options[i][1]));
	}
	CHECK_EQ(SOCK_STREAM, get_option(a, SOL_SOCKET, SO_TYPE));
	CHECK_EQ(AF_INET, get_option(a, SOL_SOCKET, SO_DOMAIN));
	CHECK_EQ(IPPROTO_TCP, get_option(a, SOL_SOCKET, SO_PROTOCOL));
	CHECK_EQ(TCP_ESTABLISHED, get_option(a, SOL_TCP, TCP_INFO) & 0xff);
	CHECK(get_option(a, SOL_TCP, TCP_MAXSEG) > 1000);
	CHECK_FAILS(ENOPROTOOPT, setsockopt(a, SOL_TCP, 999, &(int){ 1 }, sizeof(int)));
	CHECK_FAILS(EINVAL, setsockopt(a, SOL_TCP, TCP_KEEPIDLE, &(int){ 0 }, sizeof(int)));
}

TEST_F(stream, a_small_send_buffer_takes_less)
{
	set_option(a, SOL_SOCKET, SO_SNDBUF, 4096);
	CHECK(2 * fill_socket(a) < fill_socket(b));
}

TEST_F(stream, sendfile_and_splice)
{
	int file = memfd_create("sent", 0), ends[2];
	off_t offset = 0;
	ssize_t moved;
	pid_t sender;

	send_stream(file, 0, 300000, 300000);
	sender = fork_child();
	if (!sender) {
		CHECK_EQ(300000, sendfile(a, file, &offset, 300000));
		_exit(0);
	}
	CHECK_WORKS(pipe(ends));
	for (size_t done = 0; done < 300000; done += moved) {
		moved = splice(b, NULL, ends[1], NULL, 30000, 0);
		CHECK(moved > 0);
		expect_stream(ends[0], done, moved, moved);
	}
	expect_exit(sender);
	say(ends[1], "piped");
	CHECK_EQ(5, splice(ends[0], NULL, b, NULL, 5, 0));
	expect_text(a, "piped");
}

TEST_F(stream, sendfile_holds_nothing_back_at_the_end_of_its_file)
{
	int file = memfd_create("sent", 0);

	send_stream(file, 0, 1000, 1000);
	CHECK_EQ(1000, sendfile(a, file, &(off_t){ 0 }, MIB));
	CHECK_EQ(0, ask_ioctl(a, SIOCOUTQNSD));
	expect_stream(b, 0, 1000, 1000);
}

TEST_F(stream, killing_one_who_shares_it_does_no_harm)
{
	static char room[MIB];

	for (int round = 0; round < 4; round++) {
		pid_t writer = fork_child();

		while (!writer)
			CHECK_WORKS(write(a, room, MIB));
		CHECK_EQ(3 * MIB / 4, recv(b, room, 3 * MIB / 4, MSG_WAITALL));
		kill_child(writer);
	}
	CHECK_WORKS(shutdown(a, SHUT_WR));
	while (read(b, room, MIB) > 0)
		;
	say(b, "still there");
	expect_text(a, "still there");
}

TEST_F(stream, it_survives_exec)
{
	pid_t child = fork_child();

	if (!child) {
		dup2(b, STDIN_FILENO);
		dup2(b, STDOUT_FILENO);
		execlp("cat", "cat", NULL);
		fail("cannot run cat");
	}
	close(b);
	say(a, "echo");
	shutdown(a, SHUT_WR);
	expect_text(a, "echo");
	expect_end(a);
	expect_exit(child);
}

TEST_F(stream, it_can_be_passed)
{
	struct {
		struct cmsghdr header;
		int fd;
	} rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, b };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ room, 1 },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	int ends[2];

	CHECK_WORKS(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	CHECK_EQ(1, sendmsg(ends[0], &message, 0));
	close(b);
	say(a, "in flight");
	CHECK_EQ(1, recvmsg(ends[1], &message, 0));
	expect_text(rights.fd, "in flight");
}

static void *read_all(void *total)
{
	static __thread char own[100000];
	ssize_t size;

	while ((size = recv(b, own, 1 + random() % sizeof(own),
			    random() % 4 ? 0 : MSG_WAITALL)) > 0)
		__atomic_add_fetch((size_t *)total, size, __ATOMIC_RELAXED);
	CHECK_WORKS(size);
	return NULL;
}

TEST_F(stream, many_writers_and_readers_lose_nothing)
{
	pid_t first = send_from_child(a, 2 * MIB, 0), second = send_from_child(a, 2 * MIB, 100000);
	size_t total = 0;
	pthread_t other = start_thread(read_all, &total);

	close(a);
	read_all(&total);
	join_thread(other);
	CHECK_EQ(4 * MIB, total);
	expect_exit(first);
	expect_exit(second);
}

SDP_TEST_MAIN
