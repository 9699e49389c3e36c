// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: late_receiver PORT stays|disconnects|destroys|exits MESSAGES
 *
 * A child on near sends so many messages to far, or as many as are taken, and
 * ends as it is told. Its parent receives them all. Twice this prints a word and
 * waits for SIGUSR1: "connected" before any is sent, and "sent" before any receive.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "side.h"

#define FAR	"192.0.2.2"
#define SIZE	2000
#define FULL_MS	2000
/* TCP may wait for two minutes between its tries. */
#define WAIT_MS	150000

static struct side side;
static int to_child[2], to_parent[2];
static sigset_t resume;

static void tell(const int *pipe, uint32_t value)
{
	CHECK_EQ(sizeof(value), write(pipe[1], &value, sizeof(value)));
}

static uint32_t be_told(const int *pipe)
{
	uint32_t value;

	CHECK_EQ(sizeof(value), read(pipe[0], &value, sizeof(value)));
	return value;
}

static bool completes(unsigned int ms)
{
	uint64_t deadline = now_ns() + ms * NS_PER_MS;
	struct rnicpi_qp_info info;
	struct rnicpi_wc wc = {};

	while (!rnicpi_poll_cq(side.cq, 1, &wc)) {
		if (now_ns() > deadline)
			return false;
		sleep_ms(1);
	}
	CHECK_OK(rnicpi_query_qp(side.qp, &info));
	if (wc.status)
		fail("%s: %s", rnicpi_wc_status_str(wc.status), info.why);
	return true;
}

static void open_host(const char *name, uint32_t *id)
{
	enter_host(name);
	side_open(&side, name);
	side_make_qp(&side, RNICPI_QP_RC);
	CHECK_OK(rnicpi_cm_create(side.cm, RNICPI_CM_SPACE_TCP, 0, 0, id));
}

static void run_sender(uint16_t port, const char *ending, uint32_t messages)
{
	struct rnicpi_cm_addr peer;
	uint32_t taken;

	open_host("near", &side.id);
	be_told(to_child);
	CHECK_OK(rnicpi_cm_parse_addr(FAR, port, &peer));
	CHECK_OK(rnicpi_cm_resolve(side.cm, side.id, &peer, 0));
	side_event(&side, RNICPI_CM_EVENT_RESOLVED);
	CHECK_OK(rnicpi_cm_attach_qp(side.cm, side.id, side.qp));
	CHECK_OK(rnicpi_cm_connect(side.cm, side.id, &(struct rnicpi_cm_params){}));
	side_event(&side, RNICPI_CM_EVENT_ESTABLISHED);
	side_post(&side, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_READ }, 0, 0);
	side_wc(&side, RNICPI_WC_SUCCESS);
	tell(to_parent, 0);

	be_told(to_child);
	for (taken = 0; taken < messages; taken++) {
		fill_pattern(side.buf, SIZE, taken, 0);
		side_post(&side, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND }, 0, SIZE);
		if (!completes(taken ? FULL_MS : WAIT_MS))
			break;
	}
	if (!strcmp(ending, "disconnects"))
		CHECK_OK(rnicpi_cm_disconnect(side.cm, side.id));
	if (!strcmp(ending, "destroys"))
		side_drop_qp(&side);
	tell(to_parent, taken);
	if (strcmp(ending, "exits"))
		be_told(to_child);
}

static void pause_at(const char *word)
{
	dprintf(STDOUT_FILENO, "%s\n", word);
	CHECK_OK(sigwait(&resume, &(int){ 0 }));
}

static void run_receiver(uint16_t port)
{
	uint32_t listener, taken;

	open_host("far", &listener);
	CHECK_OK(rnicpi_cm_bind(side.cm, listener, &(struct rnicpi_cm_addr){ .port = port }));
	CHECK_OK(rnicpi_cm_listen(side.cm, listener, 0));
	tell(to_child, 0);
	side.id = side_event(&side, RNICPI_CM_EVENT_REQUEST).id;
	CHECK_OK(rnicpi_cm_attach_qp(side.cm, side.id, side.qp));
	CHECK_OK(rnicpi_cm_accept(side.cm, side.id, &(struct rnicpi_cm_params){}));
	be_told(to_parent);
	pause_at("connected");

	tell(to_child, 0);
	taken = be_told(to_parent);
	CHECK(taken);
	pause_at("sent");

	for (uint32_t i = 0; i < taken; i++) {
		note("message %u of %u", i, taken);
		side_post_recv(&side, 0, SIZE);
		CHECK(completes(WAIT_MS));
		expect_pattern(side.buf, SIZE, i, 0);
	}
	printf("received %u\n", taken);
}

int main(int argc, char **argv)
{
	CHECK_EQ(4, argc);
	sigemptyset(&resume);
	sigaddset(&resume, SIGUSR1);
	CHECK(!sigprocmask(SIG_BLOCK, &resume, NULL) && !pipe(to_child) && !pipe(to_parent));
	if (fork()) {
		close(to_parent[1]);
		run_receiver(atoi(argv[1]));
	} else {
		CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		run_sender(atoi(argv[1]), argv[2], atoi(argv[3]));
	}
	return 0;
}
