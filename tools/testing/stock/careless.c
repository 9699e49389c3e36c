// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: careless DEVICE [IWARP_ADDRESS]
 *
 * Makes mistakes that break a program on an adapter, and prints for each in how many of
 * 100 tries it showed. Every ten tries have new QPs. An iWARP device is connected to
 * itself by librdmacm.
 */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lib/stock/end.h"

#define TRIES		100
#define TRIES_PER_QP	10
#define SPARE		(BUFFER_SIZE - 1)

struct pair {
	struct end a;
	struct end b;
	struct rdma_cm_id *ids[2];
};

static struct pair first, second;
static struct end *const a = &first.a, *const b = &first.b;
static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener;
static uint32_t size;

static char peek(const char *byte)
{
	return __atomic_load_n(byte, __ATOMIC_SEQ_CST);
}

static struct rdma_cm_id *await(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id = NULL;

	while (!id) {
		MUST(!rdma_get_cm_event(channel, &event));
		MUST(event->event == type || event->event == RDMA_CM_EVENT_DISCONNECTED);
		id = event->event == type ? event->id : NULL;
		rdma_ack_cm_event(event);
	}
	return id;
}

static void connect_by_cm(struct pair *pair)
{
	struct rdma_conn_param params = { .responder_resources = 1, .initiator_depth = 1 };

	MUST(!rdma_create_id(channel, &pair->ids[0], NULL, RDMA_PS_TCP));
	MUST(!rdma_resolve_addr(pair->ids[0], NULL, rdma_get_local_addr(listener), 10000));
	MUST(!rdma_resolve_route(await(RDMA_CM_EVENT_ADDR_RESOLVED), 10000));
	params.qp_num = pair->a.qp->qp_num;
	MUST(!rdma_connect(await(RDMA_CM_EVENT_ROUTE_RESOLVED), &params));
	pair->ids[1] = await(RDMA_CM_EVENT_CONNECT_REQUEST);
	params.qp_num = pair->b.qp->qp_num;
	MUST(!rdma_accept(pair->ids[1], &params));
	await(RDMA_CM_EVENT_ESTABLISHED);
	await(RDMA_CM_EVENT_ESTABLISHED);
}

static void renew(struct pair *pair)
{
	struct ibv_wc wc;

	for (struct end *end = &pair->a; end <= &pair->b; end++) {
		MUST(!pair->ids[end - &pair->a] || !rdma_destroy_id(pair->ids[end - &pair->a]));
		MUST(!end->qp || !ibv_destroy_qp(end->qp));
		while (ibv_poll_cq(end->cq, 1, &wc) > 0)
			;
		end_add_qp(end, IBV_QPT_RC, 0);
	}
	if (listener)
		connect_by_cm(pair);
	else
		ends_connect(&pair->a, &pair->b);
}

static void post_piece(struct pair *pair, enum ibv_wr_opcode opcode, struct ibv_sge piece,
		       size_t remote_offset)
{
	struct ibv_send_wr *bad, wr = {
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)pair->b.buffer + remote_offset, pair->b.mr->rkey },
	};

	MUST(!ibv_post_send(pair->a.qp, &wr, &bad));
}

static void post(enum ibv_wr_opcode opcode)
{
	post_piece(&first, opcode, end_piece(a, size), 0);
}

static void finish(struct end *end)
{
	MUST(!end_completion(end).status);
}

/* On iWARP a WRITE completes before it has arrived, and a READ only after. */
static void settle(struct pair *pair)
{
	post_piece(pair, IBV_WR_RDMA_READ, end_piece(&pair->a, 0), 0);
	finish(&pair->a);
}

static bool send_buffer_reused(void)
{
	a->buffer[size - 1] = 1;
	end_post_recv(b);
	post(IBV_WR_SEND);
	__atomic_store_n(&a->buffer[size - 1], 2, __ATOMIC_SEQ_CST);
	finish(a);
	finish(b);
	return b->buffer[size - 1] != 1;
}

static bool read_used_early(void)
{
	bool shows;

	a->buffer[size - 1] = 0;
	b->buffer[size - 1] = 7;
	post(IBV_WR_RDMA_READ);
	shows = peek(&a->buffer[size - 1]) != 7;
	finish(a);
	return shows;
}

static bool receive_used_early(void)
{
	bool shows;

	a->buffer[size - 1] = 5;
	b->buffer[size - 1] = 0;
	end_post_recv(b);
	post(IBV_WR_SEND);
	shows = peek(&b->buffer[size - 1]) != 5;
	finish(a);
	finish(b);
	return shows;
}

static bool polled_once(void)
{
	struct ibv_wc wc;

	post(IBV_WR_RDMA_WRITE);
	if (ibv_poll_cq(a->cq, 1, &wc))
		return false;
	finish(a);
	return true;
}

static bool fence_missing(void)
{
	struct ibv_sge last = { (uintptr_t)a->buffer + size - 1, 1, a->mr->lkey };

	a->buffer[size - 1] = 0;
	b->buffer[size - 1] = 7;
	post(IBV_WR_RDMA_READ);
	post_piece(&first, IBV_WR_RDMA_WRITE, last, SPARE);
	finish(a);
	finish(a);
	settle(&first);
	return b->buffer[SPARE] != 7;
}

static bool deregistered_early(void)
{
	struct ibv_mr *brief = ibv_reg_mr(a->pd, a->buffer, size, 0);
	bool shows;

	MUST(brief);
	post_piece(&first, IBV_WR_RDMA_WRITE,
		   (struct ibv_sge){ (uintptr_t)a->buffer, size, brief->lkey }, 0);
	MUST(!ibv_dereg_mr(brief));
	shows = end_completion(a).status;
	if (shows)
		renew(&first);
	return shows;
}

static bool order_across_qps(void)
{
	bool shows;

	a->buffer[size - 1] = 9;
	second.a.buffer[0] = 9;
	b->buffer[size - 1] = 0;
	second.b.buffer[0] = 0;
	post(IBV_WR_RDMA_WRITE);
	post_piece(&second, IBV_WR_RDMA_WRITE, end_piece(&second.a, 1), 0);
	while (!peek(second.b.buffer))
		;
	shows = peek(&b->buffer[size - 1]) != 9;
	finish(a);
	finish(&second.a);
	settle(&first);
	return shows;
}

static bool last_byte_polled(void)
{
	bool shows;

	size = BUFFER_SIZE;
	memset(a->buffer, 3, size);
	memset(b->buffer, 0, size);
	post(IBV_WR_RDMA_WRITE);
	while (!peek(&b->buffer[size - 1]))
		;
	shows = memchr(b->buffer, 0, size);
	finish(a);
	settle(&first);
	MUST(!memchr(b->buffer, 0, size));
	return shows;
}

static void listen_at(const char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	channel = rdma_create_event_channel();
	MUST(channel && inet_pton(AF_INET, text, &address.sin_addr));
	MUST(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	MUST(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 4));
}

#define CASE(function) { #function, function }

int main(int argc, char **argv)
{
	static const uint32_t sizes[] = { 64, 1024, BUFFER_SIZE / 2 };
	static const struct {
		const char *name;
		bool (*shows)(void);
	} cases[] = {
		CASE(send_buffer_reused), CASE(read_used_early), CASE(receive_used_early),
		CASE(polled_once), CASE(fence_missing), CASE(deregistered_early),
		CASE(order_across_qps), CASE(last_byte_polled),
	};

	MUST(argc == 2 || argc == 3);
	end_open(a, argv[1]);
	end_open(b, argv[1]);
	end_open(&second.a, argv[1]);
	end_open(&second.b, argv[1]);
	b->mr = ibv_reg_mr(b->pd, b->buffer, BUFFER_SIZE,
			   IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IBV_ACCESS_RELAXED_ORDERING);
	MUST(b->mr);
	if (argv[2])
		listen_at(argv[2]);
	renew(&second);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		int shown = 0;

		for (int try = 0; try < TRIES; try++) {
			if (try % TRIES_PER_QP == 0)
				renew(&first);
			size = sizes[try % 3];
			shown += cases[i].shows();
		}
		printf("%s %d\n", cases[i].name, shown);
	}
	return 0;
}
