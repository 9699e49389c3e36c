// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: portable NEAR_DEVICE FAR_DEVICE NEAR_ADDRESS FAR_ADDRESS [START_OF_CASES_NAMES]
 *
 * One suite for every transport, between the hosts near and far. It chooses its
 * cases by capability alone, and prints the name of each that it has passed.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/ip.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "side.h"

#define HALF (REGION_SIZE / 2)
/* 8.6 s. On the debug kernel, a window of packets can spend over a second in a tunnel. */
#define ACK_TIMEOUT 21
#define LEAST_TRIES 10
#define MOST_TRIES 100
#define TRIES_PER_QP 25
#define CONNECTS (RNICPI_PORT_CAP_IB_CM | RNICPI_PORT_CAP_OWN_CM)

static const size_t sizes[] = { 0, 1, 3, 1023, 1024, 1025, 4096, 4097, 65536, 65537, HALF - 5 };
static const char *devices[2], *addresses[2];
static struct side near, far;
static int tries, hits;

static bool can(uint64_t cap)
{
	return rnicpi_port_can(near.context, 1, cap);
}

static struct rnicpi_cm_params params_with(const char *text)
{
	struct rnicpi_cm_params params = {
		.private_size = strlen(text) + 1,
		.mask = RNICPI_QP_TIMEOUT,
		.timeout = ACK_TIMEOUT,
	};

	memcpy(params.private_data, text, params.private_size);
	return params;
}

static void call(uint32_t flags, uint16_t port)
{
	const struct rnicpi_cm_params params = params_with("from near");
	struct rnicpi_cm_addr peer;

	enter_host("near");
	CHECK_OK(rnicpi_cm_parse_addr(addresses[1], port, &peer));
	CHECK_OK(rnicpi_cm_create(near.cm, flags ? RNICPI_CM_SPACE_UDP : RNICPI_CM_SPACE_TCP,
				  flags, 0, &near.id));
	CHECK_OK(rnicpi_cm_resolve(near.cm, near.id, &peer, 0));
	side_event(&near, RNICPI_CM_EVENT_RESOLVED);
	side_make_qp(&near, flags ? RNICPI_QP_UD : RNICPI_QP_RC);
	CHECK_OK(rnicpi_cm_attach_qp(near.cm, near.id, near.qp));
	CHECK_OK(rnicpi_cm_connect(near.cm, near.id, &params));
}

static void request(uint32_t flags)
{
	struct rnicpi_cm_event event;
	uint16_t port;

	enter_host("far");
	side_listen(&far, flags, &port);
	call(flags, port);
	event = side_event(&far, RNICPI_CM_EVENT_REQUEST);
	CHECK(!strcmp((char *)event.peer.private_data, "from near"));
	far.id = event.id;
}

static void connect_with(uint32_t flags)
{
	const struct rnicpi_cm_params params = params_with("from far");
	struct rnicpi_cm_event event;

	request(flags);
	side_make_qp(&far, near.qp->type);
	CHECK_OK(rnicpi_cm_attach_qp(far.cm, far.id, far.qp));
	CHECK_OK(rnicpi_cm_accept(far.cm, far.id, &params));
	event = side_event(&near, RNICPI_CM_EVENT_ESTABLISHED);
	CHECK(!strcmp((char *)event.peer.private_data, "from far"));
	side_event(&far, RNICPI_CM_EVENT_ESTABLISHED);
}

static struct rnicpi_send_wr to_far(uint32_t opcode, size_t offset)
{
	return (struct rnicpi_send_wr){
		.opcode = opcode,
		.rdma = { .remote_addr = (uintptr_t)far.buf + offset, .rkey = far.mr->rkey },
	};
}

static void send_one(struct side *from, struct side *to, struct rnicpi_send_wr wr, size_t size)
{
	size_t room = from->qp->type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;

	wr.opcode = RNICPI_WR_SEND;
	fill_pattern(from->buf, size, size, 0);
	side_post_recv(to, HALF, room + size);
	side_post(from, wr, 0, size);
	side_wc(from, RNICPI_WC_SUCCESS);
	CHECK_EQ(room + size, side_wc(to, RNICPI_WC_SUCCESS).byte_len);
	expect_pattern(to->buf + HALF + room, size, size, 0);
}

/* Lets near read far's first page. Returns the key. */
static uint32_t bind_window(struct rnicpi_mw *window)
{
	uint32_t key = rnicpi_next_key(window->rkey);

	send_one(&near, &far, (struct rnicpi_send_wr){}, 1);
	side_post(&far, (struct rnicpi_send_wr){
		.opcode = RNICPI_WR_BIND_MW,
		.bind = { window, far.mr, (uintptr_t)far.buf, PAGE, key,
			  RNICPI_ACCESS_REMOTE_READ },
	}, 0, 0);
	side_wc(&far, RNICPI_WC_SUCCESS);
	return key;
}

static void refuses_what_it_lacks(void)
{
	static const uint32_t caps[] = { RNICPI_PORT_CAP_RC, RNICPI_PORT_CAP_UC,
					 RNICPI_PORT_CAP_UD };
	struct rnicpi_qp_init init = { .send_cq = near.cq, .recv_cq = near.cq,
				       .cap = { 1, 1, 1, 1 } };

	for (init.type = RNICPI_QP_RC; init.type <= RNICPI_QP_UD; init.type++)
		CHECK_REFUSED(can(caps[init.type - RNICPI_QP_RC]) ? 0 : EOPNOTSUPP,
			      rnicpi_create_qp(near.pd, &init));
	CHECK(!rnicpi_port_can(near.context, 2, UINT64_MAX));
}

static void names_both_ends(void)
{
	struct rnicpi_cm_info active, passive;

	CHECK_OK(rnicpi_cm_query(near.cm, near.id, &active));
	CHECK_OK(rnicpi_cm_query(far.cm, far.id, &passive));
	CHECK(!memcmp(active.local.raw, passive.peer.raw, sizeof(active.local.raw)));
	CHECK(!memcmp(active.peer.raw, passive.local.raw, sizeof(active.local.raw)));
	CHECK_EQ(active.peer.port, passive.local.port);
	CHECK(!strcmp(active.device, devices[0]) && !strcmp(passive.device, devices[1]));
}

static void is_rejected(void)
{
	const struct rnicpi_cm_params params = params_with("not today");
	struct rnicpi_cm_event event;

	request(0);
	CHECK_OK(rnicpi_cm_reject(far.cm, far.id, &params));
	event = side_event(&near, RNICPI_CM_EVENT_FAILED);
	CHECK_EQ(ECONNREFUSED, event.error);
	CHECK_EQ(RNICPI_CM_REJECT_CONSUMER, event.reject_reason);
	CHECK(!strcmp((char *)event.peer.private_data, "not today"));
}

static void finds_no_listener(void)
{
	call(0, 7101);
	CHECK_EQ(RNICPI_CM_REJECT_NO_LISTENER,
		 side_event(&near, RNICPI_CM_EVENT_FAILED).reject_reason);
}

static void sends(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		send_one(&near, &far, (struct rnicpi_send_wr){}, sizes[i]);
		send_one(&far, &near, (struct rnicpi_send_wr){}, sizes[i]);
	}
}

/* For an outcome that depends on timing. The case runs again until is_settled(). */
static void tally(bool as_expected)
{
	tries++;
	hits += as_expected;
}

/* A guest can be stopped at any moment, so four tries of five are enough. */
static bool is_settled(void)
{
	if (!tries || (tries >= LEAST_TRIES && hits * 5 >= tries * 4))
		return true;
	if (tries >= MOST_TRIES)
		fail("it happened in only %d tries of %d", hits, tries);
	return false;
}

static void expect_late_response(uint32_t opcode)
{
	set_word(far.buf, 7);
	for (int try = 0; try < TRIES_PER_QP; try++) {
		set_word(near.buf, 0);
		side_post(&near, to_far(opcode, 0), 0, sizeof(uint64_t));
		tally(!__atomic_load_n((uint64_t *)near.buf, __ATOMIC_SEQ_CST));
		side_wc(&near, RNICPI_WC_SUCCESS);
		CHECK_EQ(7, word_at(near.buf));
	}
}

static void shows_an_early_read(void)
{
	expect_late_response(RNICPI_WR_READ);
}

static void shows_an_early_atomic(void)
{
	expect_late_response(RNICPI_WR_FETCH_ADD);
}

/* The program or an earlier READ changes a WRITE's buffer. A last READ sees what went. */
static void expect_overwritten(bool by_read)
{
	for (int try = 0; try < TRIES_PER_QP; try++) {
		near.buf[0] = 1;
		far.buf[0] = 2;
		if (by_read)
			side_post(&near, to_far(RNICPI_WR_READ, 0), 0, 1);
		side_post(&near, to_far(RNICPI_WR_WRITE, 64), 0, 1);
		if (!by_read)
			__atomic_store_n(near.buf, 2, __ATOMIC_SEQ_CST);
		side_post(&near, to_far(RNICPI_WR_READ, 64), HALF, 1);
		for (int i = 0; i < 2 + by_read; i++)
			side_wc(&near, RNICPI_WC_SUCCESS);
		tally(near.buf[HALF] == (by_read ? 1 : 2));
	}
}

static void shows_a_reused_buffer(void)
{
	expect_overwritten(false);
}

static void shows_a_missing_fence(void)
{
	expect_overwritten(true);
}

/* Right after the post, the sender reuses its buffer, and the receiver looks and polls once. */
static void expect_early_looks_fail(struct rnicpi_send_wr wr)
{
	const size_t at = near.qp->type == RNICPI_QP_UD ? RNICPI_GRH_SIZE : 0;
	struct rnicpi_wc wc;
	bool stale, empty;

	wr.opcode = RNICPI_WR_SEND;
	for (int try = 0; try < TRIES_PER_QP; try++) {
		near.buf[0] = 1;
		far.buf[at] = 0;
		side_post_recv(&far, 0, at + 1);
		side_post(&near, wr, 0, 1);
		__atomic_store_n(near.buf, 2, __ATOMIC_SEQ_CST);
		stale = !__atomic_load_n(far.buf + at, __ATOMIC_SEQ_CST);
		empty = !rnicpi_poll_cq(far.cq, 1, &wc);
		if (empty)
			side_wc(&far, RNICPI_WC_SUCCESS);
		side_wc(&near, RNICPI_WC_SUCCESS);
		tally(stale && empty && far.buf[at] == 2);
	}
}

static void shows_mistakes_with_sends(void)
{
	expect_early_looks_fail((struct rnicpi_send_wr){});
}

static void shows_an_early_deregistration(void)
{
	struct rnicpi_mr *mr = MADE(rnicpi_reg_mr(near.pd, near.buf, PAGE, 0));
	struct rnicpi_sge sge = { (uintptr_t)near.buf, PAGE, mr->lkey };
	struct rnicpi_send_wr wr = to_far(RNICPI_WR_WRITE, 0);

	wr.sg_list = &sge;
	wr.num_sge = 1;
	CHECK_OK(rnicpi_post_send(near.qp, &wr, NULL));
	CHECK_OK(rnicpi_dereg_mr(mr));
	tally(side_next_wc(&near).status == RNICPI_WC_LOC_PROT_ERR);
}

static void shows_a_freed_window(void)
{
	struct rnicpi_mw *window = MADE(rnicpi_alloc_mw(far.pd, RNICPI_MW_TYPE_2));
	struct rnicpi_send_wr read = to_far(RNICPI_WR_READ, 0);

	read.rdma.rkey = bind_window(window);
	side_post(&near, read, 0, PAGE);
	CHECK_OK(rnicpi_dealloc_mw(window));
	tally(side_next_wc(&near).status == RNICPI_WC_REM_ACCESS_ERR);
}

static void completes_what_was_delivered(void)
{
	side_post_recv(&far, 0, 8);
	side_post(&near, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND }, 0, 8);
	side_wc(&far, RNICPI_WC_SUCCESS);
	CHECK_OK(rnicpi_cm_disconnect(near.cm, near.id));
	tally(side_next_wc(&near).status == RNICPI_WC_SUCCESS);
}

static void waits_for_a_receive(void)
{
	fill_pattern(near.buf, 5000, 1, 0);
	side_post(&near, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND }, 0, 5000);
	sleep_ms(100);
	side_post_recv(&far, 0, 5000);
	side_wc(&far, RNICPI_WC_SUCCESS);
	side_wc(&near, RNICPI_WC_SUCCESS);
	expect_pattern(far.buf, 5000, 1, 0);
}

/* A READ is answered only after the WRITEs before it are in place. */
static void writes_and_reads(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		fill_pattern(near.buf, sizes[i], i, 0);
		side_post(&near, to_far(RNICPI_WR_WRITE, 5), 0, sizes[i]);
		side_post(&near, to_far(RNICPI_WR_READ, 5), HALF, sizes[i]);
		CHECK_EQ(RNICPI_WC_WRITE, side_wc(&near, RNICPI_WC_SUCCESS).opcode);
		CHECK_EQ(RNICPI_WC_READ, side_wc(&near, RNICPI_WC_SUCCESS).opcode);
		expect_pattern(far.buf + 5, sizes[i], i, 0);
		expect_pattern(near.buf + HALF, sizes[i], i, 0);
	}
}

/* More READs than may be in flight, among WRITEs, with the same coming the other way. */
static void keeps_order_both_ways(void)
{
	const size_t count = 100, size = HALF / 2 / count;
	struct side *sides[] = { &near, &far };

	for (int s = 0; s < 2; s++)
		fill_pattern(sides[s]->buf, HALF, s, 0);
	for (size_t i = 0; i < 2 * count; i++) {
		struct side *peer = sides[!(i % 2)];
		size_t at = i / 2 * size;
		bool reads = i / 2 % 3;

		side_post(sides[i % 2], (struct rnicpi_send_wr){
			.wr_id = i / 2,
			.opcode = reads ? RNICPI_WR_READ : RNICPI_WR_WRITE,
			.rdma.remote_addr = (uintptr_t)peer->buf + at + (reads ? 0 : HALF),
			.rdma.rkey = peer->mr->rkey,
		}, at + (reads ? HALF : 0), size);
	}
	for (int s = 0; s < 2; s++) {
		for (size_t i = 0; i < count; i++)
			CHECK_EQ(i, side_wc(sides[s], RNICPI_WC_SUCCESS).wr_id);
		/* An empty READ, so that the last WRITE is in place. */
		side_post(sides[s], (struct rnicpi_send_wr){ .opcode = RNICPI_WR_READ }, 0, 0);
		side_wc(sides[s], RNICPI_WC_SUCCESS);
	}
	for (int s = 0; s < 2; s++)
		expect_pattern(sides[s]->buf + HALF, count * size, !s, 0);
}

static void carries_immediate(uint32_t opcode)
{
	struct rnicpi_send_wr wr = to_far(opcode, 0);
	struct rnicpi_wc wc;

	wr.imm_data = htonl(0x01020304);
	fill_pattern(near.buf, 70000, 2, 0);
	side_post_recv(&far, 0, 70000);
	side_post(&near, wr, 0, 70000);
	side_wc(&near, RNICPI_WC_SUCCESS);
	wc = side_wc(&far, RNICPI_WC_SUCCESS);
	CHECK(wc.flags & RNICPI_WC_WITH_IMM);
	CHECK_EQ(wr.imm_data, wc.imm_data);
	CHECK_EQ(70000, wc.byte_len);
	expect_pattern(far.buf, 70000, 2, 0);
}

static void writes_with_immediate(void)
{
	carries_immediate(RNICPI_WR_WRITE_IMM);
}

static void sends_with_immediate(void)
{
	carries_immediate(RNICPI_WR_SEND_IMM);
}

static uint64_t atomic(uint32_t opcode, uint64_t compare_add, uint64_t swap)
{
	struct rnicpi_send_wr wr = to_far(opcode, 8);

	wr.rdma.compare_add = compare_add;
	wr.rdma.swap = swap;
	side_post(&near, wr, 0, opcode == RNICPI_WR_ATOMIC_WRITE ? 0 : sizeof(uint64_t));
	side_wc(&near, RNICPI_WC_SUCCESS);
	return word_at(near.buf);
}

static void does_atomics(void)
{
	set_word(far.buf + 8, 0xffffffff);
	CHECK_EQ(0xffffffff, atomic(RNICPI_WR_FETCH_ADD, 2, 0));
	CHECK_EQ(0x100000001, atomic(RNICPI_WR_COMPARE_SWAP, 1, 7));
	CHECK_EQ(0x100000001, atomic(RNICPI_WR_COMPARE_SWAP, 0x100000001, 9));
	CHECK_EQ(9, word_at(far.buf + 8));
}

static void writes_atomically(void)
{
	atomic(RNICPI_WR_ATOMIC_WRITE, 0, 0x0102030405060708);
	CHECK_EQ(0x0102030405060708, word_at(far.buf + 8));
}

static void invalidates_a_window(void)
{
	uint32_t key = bind_window(MADE(rnicpi_alloc_mw(far.pd, RNICPI_MW_TYPE_2)));
	struct rnicpi_send_wr read = to_far(RNICPI_WR_READ, 0);

	read.rdma.rkey = key;
	side_post(&near, read, 0, PAGE);
	side_wc(&near, RNICPI_WC_SUCCESS);

	side_post_recv(&far, HALF, 8);
	side_post(&near, (struct rnicpi_send_wr){
		.opcode = RNICPI_WR_SEND_INV,
		.invalidate_rkey = key,
	}, 0, 8);
	side_wc(&near, RNICPI_WC_SUCCESS);
	CHECK_EQ(key, side_wc(&far, RNICPI_WC_SUCCESS).invalidated_rkey);
	side_post(&near, read, 0, PAGE);
	side_wc(&near, RNICPI_WC_REM_ACCESS_ERR);
}

static void both_fail(void)
{
	WAIT_FOR(side_state(&near) == RNICPI_QPS_ERR && side_state(&far) == RNICPI_QPS_ERR);
}

static void refuses_a_read_beyond_the_region(void)
{
	side_post(&near, to_far(RNICPI_WR_READ, REGION_SIZE - 7), 0, 8);
	side_wc(&near, RNICPI_WC_REM_ACCESS_ERR);
	both_fail();
}

/* Whether the WRITE itself reports it depends on when the transport completes one. */
static void refuses_a_write_beyond_the_region(void)
{
	struct rnicpi_async_event event;

	side_post(&near, to_far(RNICPI_WR_WRITE, REGION_SIZE - 7), 0, 8);
	both_fail();
	CHECK_OK(rnicpi_get_async_event(far.context, &event));
	CHECK_EQ(RNICPI_EVENT_QP_ACCESS_ERR, event.type);
	rnicpi_ack_async_event(&event);
}

/* The peer's region has every right but one. */
static void refuses_without(uint32_t right, uint32_t opcode)
{
	far.mr = MADE(rnicpi_reg_mr(far.pd, far.buf, PAGE, ALL_RIGHTS & ~right));
	set_word(far.buf, 1);
	set_word(near.buf, 2);
	side_post(&near, (struct rnicpi_send_wr){
		.opcode = opcode,
		.rdma = { .remote_addr = (uintptr_t)far.buf, .rkey = far.mr->rkey,
			  .compare_add = 4 },
	}, 0, sizeof(uint64_t));
	if (opcode != RNICPI_WR_WRITE)
		side_wc(&near, RNICPI_WC_REM_ACCESS_ERR);
	both_fail();
	CHECK_EQ(1, word_at(far.buf));
	CHECK_EQ(2, word_at(near.buf));
}

static void refuses_a_read_without_the_right(void)
{
	refuses_without(RNICPI_ACCESS_REMOTE_READ, RNICPI_WR_READ);
}

static void refuses_a_write_without_the_right(void)
{
	refuses_without(RNICPI_ACCESS_REMOTE_WRITE, RNICPI_WR_WRITE);
}

static void refuses_an_atomic_without_the_right(void)
{
	refuses_without(RNICPI_ACCESS_REMOTE_ATOMIC, RNICPI_WR_FETCH_ADD);
}

static void reads_with_the_least_rights(void)
{
	uint32_t remote = can(RNICPI_PORT_CAP_REMOTE_SINK) ? RNICPI_ACCESS_REMOTE_WRITE : 0;

	near.mr = MADE(rnicpi_reg_mr(near.pd, near.buf, PAGE, RNICPI_ACCESS_LOCAL_WRITE | remote));
	fill_pattern(far.buf, PAGE, 3, 0);
	side_post(&near, to_far(RNICPI_WR_READ, 0), 0, PAGE);
	side_wc(&near, RNICPI_WC_SUCCESS);
	expect_pattern(near.buf, PAGE, 3, 0);
}

static void refuses_a_long_send(void)
{
	side_post_recv(&far, 0, 100);
	side_post(&near, (struct rnicpi_send_wr){ .opcode = RNICPI_WR_SEND }, 0, 101);
	side_wc(&far, RNICPI_WC_LOC_LEN_ERR);
	both_fail();
}

static void refuses_a_bad_lkey(void)
{
	side_post(&near, to_far(RNICPI_WR_WRITE, 0), REGION_SIZE - 70000, 70001);
	side_wc(&near, RNICPI_WC_LOC_PROT_ERR);
	CHECK_EQ(RNICPI_QPS_ERR, side_state(&near));
}

static void disconnects(void)
{
	side_post_recv(&near, 0, 8);
	side_post_recv(&far, 0, 8);
	CHECK_OK(rnicpi_cm_disconnect(far.cm, far.id));
	CHECK_EQ(0, side_event(&near, RNICPI_CM_EVENT_DISCONNECTED).error);
	CHECK_EQ(0, side_event(&far, RNICPI_CM_EVENT_DISCONNECTED).error);
	side_wc(&near, RNICPI_WC_WR_FLUSH_ERR);
	side_wc(&far, RNICPI_WC_WR_FLUSH_ERR);
}

static struct rnicpi_ah_attr way(int from)
{
	struct rnicpi_ah_attr av = { .port = 1 };
	struct rnicpi_port_attr port;

	CHECK_OK(rnicpi_query_port((from ? near : far).context, 1, &port));
	if (can(RNICPI_PORT_CAP_LID))
		av.dlid = port.lid;
	if (can(RNICPI_PORT_CAP_IP)) {
		av.flags = RNICPI_AH_GRH;
		av.dgid = gid_of(addresses[!from]);
		av.sgid_index = side_gid_index(from ? &far : &near, addresses[from]);
	}
	return av;
}

static struct rnicpi_send_wr pair_up(uint32_t type)
{
	const struct rnicpi_ah_attr there = way(0), back = way(1);

	side_make_qp(&near, type);
	side_make_qp(&far, type);
	side_ready(&near, &there, far.qp->qpn, 0xfffffe);
	side_ready(&far, &back, near.qp->qpn, 0xfffffe);
	if (type != RNICPI_QP_UD)
		return (struct rnicpi_send_wr){};
	return (struct rnicpi_send_wr){
		.opcode = RNICPI_WR_SEND,
		.ud = { MADE(rnicpi_create_ah(near.pd, &there)), far.qp->qpn, QKEY },
	};
}

static void sends_unreliably(void)
{
	send_one(&near, &far, pair_up(RNICPI_QP_UC), 5000);
}

static void shows_mistakes_on_uc(void)
{
	expect_early_looks_fail(pair_up(RNICPI_QP_UC));
}

static void shows_mistakes_on_ud(void)
{
	expect_early_looks_fail(pair_up(RNICPI_QP_UD));
}

static void shows_mistakes_on_an_srq(void)
{
	const struct rnicpi_srq_init init = { .max_wr = 4, .max_sge = 3 };

	far.srq = MADE(rnicpi_create_srq(far.pd, &init));
	connect_with(0);
	shows_mistakes_with_sends();
}

static bool is_over_ipv4(void)
{
	return can(RNICPI_PORT_CAP_IP) && !strchr(addresses[0], ':');
}

/* It takes the last 20 of the 40 bytes that a GRH would. */
static void expect_ipv4_header(const uint8_t *grh)
{
	struct iphdr header;

	memcpy(&header, grh + RNICPI_GRH_SIZE - sizeof(header), sizeof(header));
	CHECK_EQ(IPVERSION, header.version);
	CHECK_EQ(IPPROTO_UDP, header.protocol);
	CHECK_EQ(inet_addr(addresses[0]), header.saddr);
	CHECK_EQ(inet_addr(addresses[1]), header.daddr);
}

static void sends_datagrams(void)
{
	struct rnicpi_send_wr wr = pair_up(RNICPI_QP_UD), stranger = wr;
	struct rnicpi_port_attr port;

	CHECK_OK(rnicpi_query_port(near.context, 1, &port));
	send_one(&near, &far, wr, 0);
	send_one(&near, &far, wr, port.active_mtu);
	if (is_over_ipv4())
		expect_ipv4_header(far.buf + HALF);

	stranger.ud.qkey++;
	side_post_recv(&far, 0, PAGE);
	side_post(&near, stranger, 0, 10);
	side_post(&near, wr, 0, 20);
	side_wc(&near, RNICPI_WC_SUCCESS);
	side_wc(&near, RNICPI_WC_SUCCESS);
	CHECK_EQ(RNICPI_GRH_SIZE + 20, side_wc(&far, RNICPI_WC_SUCCESS).byte_len);

	side_post(&near, wr, 0, port.active_mtu + 1);
	side_wc(&near, RNICPI_WC_LOC_LEN_ERR);
}

static void multicasts(void)
{
	struct rnicpi_send_wr wr = pair_up(RNICPI_QP_UD);
	struct rnicpi_ah_attr av = way(0);
	bool is_ipv4 = is_over_ipv4();

	av.flags = RNICPI_AH_GRH;
	av.dgid = gid_of(is_ipv4 ? "239.1.2.3" : "ff12::123");
	av.dlid = 0xc123;
	CHECK_OK(rnicpi_attach_mcast(far.qp, &av.dgid, av.dlid));
	wr.ud.ah = MADE(rnicpi_create_ah(near.pd, &av));
	wr.ud.qpn = RNICPI_MULTICAST_QPN;
	send_one(&near, &far, wr, 100);
	CHECK_OK(rnicpi_detach_mcast(far.qp, &av.dgid, av.dlid));
}

static void finds_a_datagram_qp(void)
{
	struct rnicpi_cm_info info;

	connect_with(RNICPI_CM_DATAGRAM);
	CHECK_OK(rnicpi_cm_query(near.cm, near.id, &info));
	send_one(&near, &far, (struct rnicpi_send_wr){
		.ud = { MADE(rnicpi_create_ah(near.pd, &info.av)), info.peer_qpn, info.peer_qkey },
	}, 100);
}

#define CASE(function, ...) { #function, function, __VA_ARGS__ }
#define CONNECTED(function, ...) CASE(function, CONNECTS, true, __VA_ARGS__)

/* Opcode 0 is WRITE, which every connection has. */
static const struct test {
	const char *name;
	void (*run)(void);
	uint64_t needs_any;
	bool connected;
	uint32_t opcode;
} tests[] = {
	CASE(refuses_what_it_lacks, UINT64_MAX, false, 0),
	CASE(is_rejected, CONNECTS, false, 0),
	CASE(finds_no_listener, CONNECTS, false, 0),
	CONNECTED(names_both_ends, 0),
	CONNECTED(sends, 0),
	CONNECTED(shows_mistakes_with_sends, 0),
	CONNECTED(shows_an_early_read, RNICPI_WR_READ),
	CONNECTED(shows_an_early_atomic, RNICPI_WR_FETCH_ADD),
	CONNECTED(shows_a_freed_window, RNICPI_WR_SEND_INV),
	CONNECTED(shows_a_reused_buffer, RNICPI_WR_READ),
	CONNECTED(shows_a_missing_fence, RNICPI_WR_READ),
	CONNECTED(shows_an_early_deregistration, 0),
	CONNECTED(completes_what_was_delivered, 0),
	CONNECTED(waits_for_a_receive, 0),
	CONNECTED(writes_and_reads, RNICPI_WR_READ),
	CONNECTED(keeps_order_both_ways, RNICPI_WR_READ),
	CONNECTED(writes_with_immediate, RNICPI_WR_WRITE_IMM),
	CONNECTED(sends_with_immediate, RNICPI_WR_SEND_IMM),
	CONNECTED(does_atomics, RNICPI_WR_FETCH_ADD),
	CONNECTED(writes_atomically, RNICPI_WR_ATOMIC_WRITE),
	CONNECTED(invalidates_a_window, RNICPI_WR_SEND_INV),
	CONNECTED(refuses_a_read_beyond_the_region, RNICPI_WR_READ),
	CONNECTED(refuses_a_write_beyond_the_region, 0),
	CONNECTED(refuses_a_read_without_the_right, RNICPI_WR_READ),
	CONNECTED(refuses_a_write_without_the_right, 0),
	CONNECTED(refuses_an_atomic_without_the_right, RNICPI_WR_FETCH_ADD),
	CONNECTED(reads_with_the_least_rights, RNICPI_WR_READ),
	CONNECTED(refuses_a_long_send, 0),
	CONNECTED(refuses_a_bad_lkey, 0),
	CONNECTED(disconnects, 0),
	CASE(sends_unreliably, RNICPI_PORT_CAP_UC, false, 0),
	CASE(shows_mistakes_on_uc, RNICPI_PORT_CAP_UC, false, 0),
	CASE(shows_mistakes_on_ud, RNICPI_PORT_CAP_MULTICAST, false, 0),
	CASE(shows_mistakes_on_an_srq, CONNECTS, false, 0),
	CASE(sends_datagrams, RNICPI_PORT_CAP_UD, false, 0),
	CASE(multicasts, RNICPI_PORT_CAP_MULTICAST, false, 0),
	CASE(finds_a_datagram_qp, RNICPI_PORT_CAP_IB_CM, false, 0),
};

static bool applies(const struct test *test)
{
	if (!can(test->needs_any))
		return false;
	if (test->connected)
		connect_with(0);
	return !test->connected || rnicpi_qp_can(near.qp, test->opcode);
}

static bool run_once(const struct test *test)
{
	static int first_namespace;
	bool runs;

	/* A case may end in a host, which sees only its own device. */
	first_namespace = first_namespace ?: open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	CHECK_EQ(0, setns(first_namespace, CLONE_NEWNET));
	side_open(&near, devices[0]);
	side_open(&far, devices[1]);
	runs = applies(test);
	if (runs)
		test->run();
	side_close(&near);
	side_close(&far);
	return runs;
}

int main(int argc, char **argv)
{
	bool ran;

	CHECK(argc == 5 || argc == 6);
	memcpy(devices, argv + 1, sizeof(devices));
	memcpy(addresses, argv + 3, sizeof(addresses));
	for (const struct test *test = tests; test < tests + ARRAY_SIZE(tests); test++) {
		if (argv[5] && strncmp(argv[5], test->name, strlen(argv[5])))
			continue;
		note("%s", test->name);
		tries = 0;
		hits = 0;
		do
			ran = run_once(test);
		while (!is_settled());
		if (ran)
			puts(test->name);
	}
	return 0;
}
