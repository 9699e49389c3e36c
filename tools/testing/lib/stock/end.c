// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "end.h"

#define PATIENCE_S	20

void give_up(const char *file, int line, const char *condition)
{
	printf("# %s:%d: not true: %s (%m)\n", file, line, condition);
	fflush(stdout);
	abort();
}

static struct ibv_context *open_by_name(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	MUST(devices);
	for (int i = 0; devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			context = ibv_open_device(devices[i]);
	ibv_free_device_list(devices);
	MUST(context);
	return context;
}

void end_open(struct end *end, const char *device)
{
	struct ibv_port_attr port;

	*end = (struct end){ .context = open_by_name(device), .buffer = calloc(1, BUFFER_SIZE) };
	end->cap = (struct ibv_qp_cap){ END_DEPTH, END_DEPTH, 2, 1, 64 };
	end->pd = ibv_alloc_pd(end->context);
	end->cq = ibv_create_cq(end->context, 2 * END_DEPTH, NULL, NULL, 0);
	MUST(end->buffer && end->pd && end->cq);
	end->mr = ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS);
	MUST(end->mr && !ibv_query_port(end->context, 1, &port));

	/* RoCE's second GID is its IPv4 address. */
	end->address = (struct ibv_ah_attr){
		.dlid = port.lid,
		.port_num = 1,
		.is_global = 1,
		.grh.hop_limit = 1,
		.grh.sgid_index = port.link_layer == IBV_LINK_LAYER_ETHERNET &&
				  end->context->device->transport_type == IBV_TRANSPORT_IB,
	};
	MUST(!ibv_query_gid(end->context, 1, end->address.grh.sgid_index, &end->address.grh.dgid));
}

void end_close(struct end *end)
{
	MUST(!end->qp || !ibv_destroy_qp(end->qp));
	MUST(!end->srq || !ibv_destroy_srq(end->srq));
	MUST(!ibv_dereg_mr(end->mr) && !ibv_destroy_cq(end->cq) && !ibv_dealloc_pd(end->pd));
	MUST(!ibv_close_device(end->context));
	free(end->buffer);
}

static void move(struct end *end, struct ibv_qp_attr attr, enum ibv_qp_state state, int mask)
{
	attr.qp_state = state;
	MUST(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | mask));
}

void end_add_qp(struct end *end, enum ibv_qp_type type, uint64_t operations)
{
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QKEY, .qp_access_flags = REMOTE_ACCESS };
	struct ibv_qp_init_attr_ex init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = end->cap,
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (operations ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = end->pd,
		.send_ops_flags = operations,
	};
	int mask = type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;

	end->qp = ibv_create_qp_ex(end->context, &init);
	MUST(end->qp);
	move(end, attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | mask);
	if (type == IBV_QPT_UD) {
		move(end, attr, IBV_QPS_RTR, 0);
		move(end, attr, IBV_QPS_RTS, IBV_QP_SQ_PSN);
	}
}

static void connect_to(struct end *end, const struct end *peer)
{
	struct ibv_qp_attr attr = {
		.ah_attr = peer->address,
		.dest_qp_num = peer->qp->qp_num,
		.path_mtu = IBV_MTU_1024,
		.max_rd_atomic = 1 + end->extra_reads,
		.max_dest_rd_atomic = 1 + end->extra_reads,
		.min_rnr_timer = 12,
		.timeout = 16,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	move(end, attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(end, attr, IBV_QPS_RTS,
	     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	     IBV_QP_MAX_QP_RD_ATOMIC);
}

void ends_connect(struct end *a, struct end *b)
{
	connect_to(a, b);
	connect_to(b, a);
}

struct ibv_sge end_piece(const struct end *end, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer, length, end->mr->lkey };
}

void end_post_recv(struct end *end)
{
	struct ibv_sge piece = end_piece(end, BUFFER_SIZE);
	struct ibv_recv_wr *bad, wr = { .sg_list = &piece, .num_sge = 1 };

	MUST(!(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			  ibv_post_recv(end->qp, &wr, &bad)));
}

struct ibv_wc end_completion(struct end *end)
{
	time_t deadline = time(NULL) + PATIENCE_S;
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, &wc)))
		MUST(time(NULL) < deadline);
	MUST(count == 1);
	return wc;
}

enum ibv_wc_status end_run(struct end *end, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	wr.send_flags |= IBV_SEND_SIGNALED;
	MUST(!ibv_post_send(end->qp, &wr, &bad));
	return end_completion(end).status;
}

struct ibv_async_event end_event(struct end *end, enum ibv_event_type type)
{
	struct pollfd ready = { .fd = end->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	do {
		MUST(poll(&ready, 1, PATIENCE_S * 1000) == 1);
		MUST(!ibv_get_async_event(end->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	return event;
}
