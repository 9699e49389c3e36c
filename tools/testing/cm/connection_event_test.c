// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a connection channel's descriptor tells of an event behind an unread one. */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/subnet/dial.h"
#include "lib/test.h"

static void send_request(void)
{
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
}

TEST(every_request_is_an_edge)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	open_parties(RNICPI_QP_UD);
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, server.cm->fd, &event));
	for (int i = 0; i < 2; i++) {
		send_request();
		WAIT_FOR(epoll_wait(epoll, &event, 1, 0) == 1);
	}
}

TEST(every_request_is_a_signal)
{
	sigset_t signals;

	open_parties(RNICPI_QP_UD);
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	CHECK(!sigprocmask(SIG_BLOCK, &signals, NULL));
	CHECK(!fcntl(server.cm->fd, F_SETOWN, getpid()) && !fcntl(server.cm->fd, F_SETFL, O_ASYNC));
	for (int i = 0; i < 2; i++) {
		send_request();
		WAIT_FOR(sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) == SIGIO);
	}
}

TEST_HARNESS_MAIN
