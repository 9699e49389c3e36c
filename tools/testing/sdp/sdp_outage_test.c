// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * SDP while its cable is out, on InfiniBand, RoCE and iWARP at once. The hosts near
 * and far have one link of each kind. OUTAGE_SECONDS sets how long they are down.
 */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/subnet/sockets.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

/* After a long outage, iWARP's TCP may wait two more minutes before it sends again. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 500

#define RETRIES		"/proc/sys/net/ipv4/tcp_retries2"
#define STREAM_SIZE	(4 * MIB)
#define SEED		3

static const char *const wires[] = { "192.0.2.2", "198.51.100.2", "203.0.113.2" };
#define WIRES ARRAY_SIZE(wires)
#define for_each_wire(w) for (size_t w = 0; note("wire %zu", w), w < WIRES; w++)

static char room[MIB];
static pid_t first_process;

struct ends {
	int near;
	int far;
};

static void shell(const char *script)
{
	CHECK_EQ(0, system(script));
}

static void delete_hosts(void)
{
	if (getpid() != first_process)
		return;
	shell("set -e; for d in roce0 roce1 iwarp0 iwarp1; do rnicpi dev del $d; done;"
	      "ip netns del near; ip netns del far");
	WAIT_FOR(!unload_module("sim_rnic"));
	CHECK_OK(unload_module("rnicpi_ipoib"));
}

/* "rnicpi host add" would load the bridge. */
static void __attribute__((constructor)) add_hosts(void)
{
	load_sdp();
	first_process = getpid();
	shell("set -e; ip netns add near; ip netns add far;"
	      "for l in roce iwarp; do ip -n near link add $l type veth peer $l netns far; done;"
	      "n=0; for host in near far; do on=\"nsenter --net=/run/netns/$host\";"
	      "$on rnicpi ipoib add ib0 sim$n;"
	      "set -- 192.0.2 ib0 198.51.100 roce 203.0.113 iwarp;"
	      "printf 'address add %s.'$((n + 1))'/24 dev %s\\n' $@ | $on ip -batch -;"
	      "printf 'link set %s up\\n' lo ib0 roce iwarp | $on ip -batch -;"
	      "for l in roce iwarp; do $on rnicpi dev add $l$n $l netdev $l; done; n=1; done");
	atexit(delete_hosts);
}

static void enter(const char *path)
{
	int fd = open(path, O_RDONLY);

	CHECK_WORKS(setns(fd, CLONE_NEWNET));
	close(fd);
}

/* IPoIB's carrier comes a little after its port. */
static struct ends open_ends(size_t wire)
{
	struct ends ends;
	int listener;

	way = BY_SDP;
	enter("/run/netns/far");
	listener = listen_on("0.0.0.0", 0, 1);
	enter("/run/netns/near");
	ends.near = new_socket(AF_INET, 0);
	WAIT_FOR(!connect_to(ends.near, wires[wire], port_of(listener)));
	ends.far = answer(listener);
	close(listener);
	say(ends.near, "?");
	expect_text(ends.far, "?");
	say(ends.far, "!");
	expect_text(ends.near, "!");
	return ends;
}

static void plug_in(void)
{
	shell("set -e; rnicpi link set sim0 up; rnicpi link set sim0 clear;"
	      "printf 'link set %s up\\n' roce iwarp | ip -n far -batch -");
}

static void pull_cables(void)
{
	on_failure(plug_in);
	shell("set -e; rnicpi link set sim0 down;"
	      "printf 'link set %s down\\n' roce iwarp | ip -n far -batch -");
}

static pid_t start_stream(struct ends ends, bool writes)
{
	pid_t child = fork_child();

	if (child)
		return child;
	/* Or the other sockets would not close. */
	dup2(writes ? ends.near : ends.far, STDIN_FILENO);
	CHECK_WORKS(close_range(STDERR_FILENO + 1, ~0U, 0));
	if (writes)
		send_stream(STDIN_FILENO, MIB, STREAM_SIZE, MIB);
	else
		expect_stream(STDIN_FILENO, 0, MIB + STREAM_SIZE, MIB);
	_exit(0);
}

/* The write is long enough to be offered. Its memory is the writer's again when it returns. */
static size_t write_with_time_out(int fd)
{
	uint64_t start = now_ns();
	ssize_t sent;

	set_timeout_ms(fd, SO_SNDTIMEO, 100);
	fill_pattern(room, MIB, SEED, 0);
	sent = write(fd, room + 1, MIB - 1);
	CHECK(sent > 0);
	CHECK(now_ns() - start < PATIENCE_NS);
	memset(room, 0, MIB);
	return sent;
}

TEST(no_byte_is_lost)
{
	struct ends streaming[WIRES], closed[WIRES], replied[WIRES], idle[WIRES], timed[WIRES];
	unsigned int seconds = atoi(getenv("OUTAGE_SECONDS") ?: "2");
	size_t filled[WIRES], written[WIRES];
	pid_t readers[WIRES], writers[WIRES];

	for_each_wire(w) {
		streaming[w] = open_ends(w);
		closed[w] = open_ends(w);
		replied[w] = open_ends(w);
		idle[w] = open_ends(w);
		timed[w] = open_ends(w);
		readers[w] = start_stream(streaming[w], false);
		send_stream(streaming[w].near, 0, MIB, MIB);
		CHECK_WORKS(shutdown(replied[w].far, SHUT_WR));
		expect_end(replied[w].near);
		WAIT_FOR(!ask_ioctl(idle[w].far, SIOCOUTQ));
		set_option(idle[w].far, SOL_TCP, TCP_USER_TIMEOUT, 200);
	}

	pull_cables();
	for_each_wire(w) {
		writers[w] = start_stream(streaming[w], true);
		filled[w] = fill_socket(closed[w].near);
		close(closed[w].near);
		say(replied[w].near, "the last word");
		CHECK_EQ(13, ask_ioctl(replied[w].near, SIOCOUTQ));
		close(replied[w].near);
		written[w] = write_with_time_out(timed[w].near);
		close(timed[w].near);
	}
	sleep_ms(1000 * seconds);
	plug_in();

	for_each_wire(w) {
		expect_stream(closed[w].far, 0, filled[w], 64 * KIB);
		expect_end(closed[w].far);
		expect_text(replied[w].far, "the last word");
		expect_end(replied[w].far);
		CHECK_EQ(written[w], recv(timed[w].far, room, MIB, MSG_WAITALL));
		expect_pattern(room, written[w], SEED, 1);
		expect_end(timed[w].far);
		say(idle[w].near, "still here");
		expect_text(idle[w].far, "still here");
		expect_exit(writers[w]);
		expect_exit(readers[w]);
	}
}

static pid_t await_time_out(int fd, uint64_t start, unsigned int least_ms)
{
	pid_t child = fork_child();

	if (child)
		return child;
	CHECK(await_events(fd, POLLIN) & POLLERR);
	CHECK(now_ns() - start >= least_ms * NS_PER_MS);
	CHECK_FAILS(ETIMEDOUT, read(fd, room, 1));
	_exit(0);
}

TEST(it_gives_up_when_tcp_would)
{
	struct ends hurried[WIRES], patient[WIRES], probed[WIRES];
	pid_t watchers[WIRES][3];
	uint64_t retries, start;

	for_each_wire(w) {
		hurried[w] = open_ends(w);
		patient[w] = open_ends(w);
		probed[w] = open_ends(w);
		WAIT_FOR(!ask_ioctl(probed[w].far, SIOCOUTQ));
	}
	pull_cables();
	/* That is 0.2 + 0.4 + 0.8 + 1.6 s. The other host keeps its 15 minutes. */
	retries = read_number(RETRIES, "");
	write_number(RETRIES, 3);
	start = now_ns();
	for_each_wire(w) {
		set_option(hurried[w].far, SOL_TCP, TCP_USER_TIMEOUT, 2500);
		say(hurried[w].far, "x");
		say(patient[w].near, "x");
		set_option(probed[w].far, SOL_SOCKET, SO_KEEPALIVE, 1);
		set_option(probed[w].far, SOL_TCP, TCP_KEEPINTVL, 1);
		set_option(probed[w].far, SOL_TCP, TCP_KEEPCNT, 2);
		set_option(probed[w].far, SOL_TCP, TCP_KEEPIDLE, 1);
		watchers[w][0] = await_time_out(hurried[w].far, start, 2400);
		watchers[w][1] = await_time_out(patient[w].near, start, 2900);
		watchers[w][2] = await_time_out(probed[w].far, start, 1900);
	}
	for_each_wire(w)
		for (int i = 0; i < 3; i++)
			expect_exit(watchers[w][i]);
	write_number(RETRIES, retries);
	plug_in();
}

/* The offer gets through and the READ does not, so both ends' calls return before it does. */
TEST(a_zero_copy_read_is_taken_up_again)
{
	const struct ends ends = open_ends(0);
	ssize_t size;
	pid_t reader;

	on_failure(plug_in);
	rnicpi("link set sim0 rx loss 100%%");
	reader = fork_child();
	if (!reader) {
		close(ends.near);
		for (size_t done = 0; (size = read(ends.far, room, MIB)) > 0; done += size)
			expect_pattern(room, size, SEED, 1 + done);
		CHECK_WORKS(size);
		_exit(0);
	}
	sleep_ms(100);
	size = write_with_time_out(ends.near);
	CHECK_EQ(0, pinned_kib());
	close(ends.near);
	sleep_ms(200);
	plug_in();
	expect_exit(reader);
	CHECK_EQ(strlen("?") + size, sdp_info(ends.far).received_copied);
}

TEST_HARNESS_MAIN
