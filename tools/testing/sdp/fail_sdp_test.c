// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each allocation and user copy fails in turn, in connecting by SDP and in using the stream. */
/* Stages: debug debug-core */
/* Needs: guest debug-kernel */
#include <netinet/in.h>
#include <rnicpi/sdp.h>
#include <sys/socket.h>

#include "lib/debug/inject.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400

/* Long enough for zero copy. */
#define SIZE (80 * KIB)

enum { LISTENER, CLIENT, SERVER, ENDS };

static int fds[ENDS];
static char sent[SIZE], arrived[SIZE];

static bool open_ends(void)
{
	struct sockaddr_in name = { AF_INET, htons(7000), { htonl(INADDR_LOOPBACK) }, {} };

	fds[LISTENER] = socket(AF_INET_SDP, SOCK_STREAM, 0);
	fds[CLIENT] = socket(AF_INET_SDP, SOCK_STREAM, 0);
	fds[SERVER] = -1;
	if (fds[LISTENER] < 0 || fds[CLIENT] < 0 ||
	    bind(fds[LISTENER], (struct sockaddr *)&name, sizeof(name)) ||
	    listen(fds[LISTENER], 1) ||
	    connect(fds[CLIENT], (struct sockaddr *)&name, sizeof(name)))
		return false;
	fds[SERVER] = accept(fds[LISTENER], NULL, NULL);
	return fds[SERVER] >= 0;
}

static void close_ends(void)
{
	for (int i = 0; i < ENDS; i++)
		close(fds[i]);
}

static void load_module(void)
{
	CHECK_EQ(0, close(socket(AF_INET_SDP, SOCK_STREAM, 0)));
	allow_injection();
}

TEST(connecting_unwinds)
{
	const struct census before = take_census();
	unsigned int nth = 0, refusals = 0, left;

	load_module();
	do {
		bool opened;

		note("fault %u", ++nth);
		start_injection(nth);
		opened = open_ends();
		left = stop_injection();
		CHECK(opened || !left);
		refusals += !opened;
		close_ends();
	} while (!left);
	printf("# %u of %u faults made connecting fail\n", refusals, nth - 1);
	CHECK(refusals);
	WAIT_FOR(!unload_module("rnicpi_sdp"));
	expect_census(&before);
}

/* A call that fails must move nothing, so it can be made again. */
static void *move_all(void *sending)
{
	for (size_t done = 0, failures = 0; done < SIZE;) {
		ssize_t moved = sending ? send(fds[CLIENT], sent + done, SIZE - done, 0) :
					  recv(fds[SERVER], arrived + done, SIZE - done, 0);

		if (moved > 0)
			done += moved;
		else
			CHECK(moved && (errno == ENOMEM || errno == EFAULT) && !failures++);
	}
	return NULL;
}

static void strike(bool sender)
{
	unsigned int nth = 0, left;

	load_module();
	do {
		pthread_t other;

		note("fault %u", ++nth);
		for (size_t i = 0; i < SIZE; i++)
			sent[i] = random();
		CHECK(open_ends());
		other = start_thread(move_all, sender ? NULL : sent);
		start_injection(nth);
		move_all(sender ? sent : NULL);
		left = stop_injection();
		join_thread(other);
		CHECK(!memcmp(sent, arrived, SIZE));
		close_ends();
	} while (!left);
	CHECK(nth > 1);
	WAIT_FOR(!unload_module("rnicpi_sdp"));
}

TEST(a_writer_loses_nothing)
{
	strike(true);
}

TEST(a_reader_loses_nothing)
{
	strike(false);
}

TEST_HARNESS_MAIN
