// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: traffic by-hand|by-cm FROM TO [KEY=VALUE]...
 *
 * Sends numbered messages over one RC connection between two devices, and checks
 * each. It prints one line, and exits with 1 if the connection fails.
 *
 *   count, size       of the messages
 *   seconds           send for so long instead, and say whether it had stalled
 *   timeout           the QPs' code for their ACK time-out
 *   dlid, back-lid    by hand: where each side sends; by default the peer's own LID
 *   flow, class, hops, pkey-index    by hand: for both sides
 *   pkey              by the CM: the partition
 *   break, mend       by the CM: commands. Twice, it loads an alternate path, runs the
 *                     first amid the messages, and the second after them. They get
 *                     the path that was in use as $DLID and $FLOW.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/verbs/endpoint.h"
#include "wires/side.h"

#define WINDOW		16
#define MAX_SIZE	(REGION_SIZE / WINDOW)
#define ROUNDS		2
#define NS_PER_S	(1000 * NS_PER_MS)

static struct side from, to;
static char **options;
static uint64_t size, posted, sent, received, last_arrival;

static const char *text_of(const char *key)
{
	for (char **option = options; *option; option++)
		if (!strncmp(*option, key, strlen(key)) && (*option)[strlen(key)] == '=')
			return *option + strlen(key) + 1;
	return NULL;
}

static uint32_t value_of(const char *key, uint32_t otherwise)
{
	return text_of(key) ? strtoul(text_of(key), NULL, 0) : otherwise;
}

static _Noreturn void give_up(const char *what, const char *why)
{
	printf("failed after %ju messages: %s: %s\n", (uintmax_t)received, what, why);
	exit(1);
}

static struct rnicpi_qp_info state_of(struct side *side)
{
	struct rnicpi_qp_info info;

	CHECK_OK(rnicpi_query_qp(side->qp, &info));
	return info;
}

static void aim(struct side *side, struct side *peer, const char *lid_key)
{
	struct rnicpi_qp_attr attr = {
		.av.flow_label = value_of("flow", 0),
		.av.flags = RNICPI_AH_GRH,
		.av.port = 1,
		.av.hop_limit = value_of("hops", 64),
		.av.traffic_class = value_of("class", 0),
		.dest_qpn = peer->qp->qpn,
		.path_mtu = 4096,
		.pkey_index = value_of("pkey-index", 0),
		.port = 1,
		.timeout = value_of("timeout", 13),
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	struct rnicpi_port_attr port;

	CHECK_OK(rnicpi_query_port(peer->context, 1, &port));
	CHECK_OK(rnicpi_query_gid(peer->context, 1, 0, &attr.av.dgid));
	attr.av.dlid = value_of(lid_key, port.lid);
	step_up(side->qp, &attr, RNICPI_QPS_RESET, RNICPI_QPS_RTS);
}

static void await(struct side *side, const char *what)
{
	struct rnicpi_cm_event event;

	CHECK_OK(rnicpi_cm_get_event(side->cm, PATIENCE_NS / NS_PER_MS, &event));
	if (event.error)
		give_up(what, event.why);
}

static struct rnicpi_cm_addr address_of(struct side *side, uint16_t port)
{
	struct rnicpi_cm_addr addr;

	CHECK_OK(rnicpi_cm_parse_addr(side->context->attr.name, port, &addr));
	addr.pkey = value_of("pkey", 0);
	return addr;
}

static void connect_by_cm(void)
{
	const struct rnicpi_cm_params params = {
		.mask = RNICPI_QP_TIMEOUT,
		.timeout = value_of("timeout", 13),
	};
	struct rnicpi_cm_addr own = address_of(&from, 0), peer;
	struct rnicpi_cm_event event;
	uint16_t port;

	side_listen(&to, 0, &port);
	peer = address_of(&to, port);
	CHECK_OK(rnicpi_cm_create(from.cm, RNICPI_CM_SPACE_TCP, 0, 0, &from.id));
	CHECK_OK(rnicpi_cm_bind(from.cm, from.id, &own));
	CHECK_OK(rnicpi_cm_resolve(from.cm, from.id, &peer, 0));
	await(&from, "no path");
	CHECK_OK(rnicpi_cm_attach_qp(from.cm, from.id, from.qp));
	CHECK_OK(rnicpi_cm_connect(from.cm, from.id, &params));
	while (rnicpi_cm_get_event(to.cm, 10, &event))
		if (!rnicpi_cm_get_event(from.cm, 0, &event))
			give_up("no connection", event.why);
	to.id = event.id;
	CHECK_OK(rnicpi_cm_attach_qp(to.cm, to.id, to.qp));
	CHECK_OK(rnicpi_cm_accept(to.cm, to.id, &params));
	await(&from, "no connection");
	await(&to, "no connection");
}

static size_t slot(uint64_t number)
{
	return number % WINDOW * size;
}

static bool completes(struct side *side)
{
	struct rnicpi_wc wc;

	if (rnicpi_poll_cq(side->cq, 1, &wc) != 1)
		return false;
	if (wc.status != RNICPI_WC_SUCCESS)
		give_up(rnicpi_wc_status_str(wc.status), state_of(side).why);
	return true;
}

/* Returns whether anything happened. No message is posted beyond @end. */
static bool step(uint64_t end)
{
	uint64_t before = posted + sent + received;

	for (; posted < end && posted < sent + WINDOW && posted < received + WINDOW; posted++) {
		set_word(from.buf + slot(posted), posted);
		side_post_recv(&to, slot(posted), size);
		side_post(&from, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND }, slot(posted),
			  size);
	}
	while (completes(&from))
		sent++;
	for (; completes(&to); received++) {
		CHECK_EQ(received, word_at(to.buf + slot(received)));
		CHECK(!memcmp(to.buf + slot(received), from.buf + slot(received), size));
		last_arrival = now_ns();
	}
	return posted + sent + received != before;
}

static void send_up_to(uint64_t end)
{
	while (sent < end || received < end)
		WAIT_FOR(step(end));
}

static void send_for(uint32_t seconds)
{
	uint64_t end = now_ns() + seconds * NS_PER_S;

	while (now_ns() < end)
		if (!step(UINT64_MAX))
			sleep_ms(10);
	printf("%ju kB/s, %ju packets sent again, %s\n",
	       (uintmax_t)(received * size / seconds / 1000),
	       (uintmax_t)side_counter(&from, "retransmits"),
	       end - last_arrival > seconds * NS_PER_S / 2 && last_arrival < end ? "stalled" :
										   "flowing");
}

static void run(const char *key, const struct rnicpi_ah_attr *av)
{
	char *command;

	CHECK(asprintf(&command, "export DLID=%u FLOW=%u; %s", av->dlid, av->flow_label,
		       text_of(key)) > 0);
	CHECK_EQ(0, system(command));
	free(command);
}

static void expect_migration(struct side *side)
{
	struct rnicpi_async_event event;

	do {
		WAIT_FOR(!rnicpi_get_async_event(side->context, &event));
		rnicpi_ack_async_event(&event);
		CHECK(event.type != RNICPI_EVENT_PATH_MIG_ERR);
	} while (event.type != RNICPI_EVENT_PATH_MIG);
	CHECK_EQ(RNICPI_MIG_MIGRATED, state_of(side).attr.path_mig_state);
}

static void fail_over(uint32_t count)
{
	struct rnicpi_ah_attr first = state_of(&from).attr.av;

	CHECK_OK(rnicpi_cm_load_alt_path(from.cm, from.id, 0));
	await(&from, "no alternate path");
	send_up_to(posted + count / 2);
	CHECK_EQ(RNICPI_MIG_ARMED, state_of(&from).attr.path_mig_state);
	CHECK_EQ(RNICPI_MIG_ARMED, state_of(&to).attr.path_mig_state);
	step(UINT64_MAX);
	run("break", &first);
	send_up_to(posted + count / 2);
	expect_migration(&from);
	expect_migration(&to);
	run("mend", &first);
}

int main(int argc, char **argv)
{
	CHECK(argc >= 4);
	options = argv + 4;
	size = value_of("size", 10000);
	CHECK(size >= sizeof(uint64_t) && size <= MAX_SIZE && !(size % sizeof(uint64_t)));
	side_open(&from, argv[2]);
	side_open(&to, argv[3]);
	fill_pattern(from.buf, WINDOW * size, 1, 0);
	side_make_qp(&from, RNICPI_QP_RC);
	side_make_qp(&to, RNICPI_QP_RC);
	if (!strcmp(argv[1], "by-cm")) {
		connect_by_cm();
	} else {
		aim(&from, &to, "dlid");
		aim(&to, &from, "back-lid");
	}

	if (text_of("seconds")) {
		send_for(value_of("seconds", 0));
	} else if (text_of("break")) {
		for (int round = 0; round < ROUNDS; round++)
			fail_over(value_of("count", 100));
		printf("delivered %ju messages in order, through %d migrations\n",
		       (uintmax_t)received, ROUNDS);
	} else {
		send_up_to(value_of("count", 100));
		printf("delivered %ju messages in order\n", (uintmax_t)received);
	}
	return 0;
}
