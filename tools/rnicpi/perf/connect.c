// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes one side's objects and connects its QP. They last until the process ends. */
#include <stdio.h>
#include <string.h>

#include "perf.h"

#define REMOTE_ACCESS                                                                              \
	(RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_READ | RNICPI_ACCESS_REMOTE_ATOMIC)

/* perftest's defaults. */
#define MIN_RECV_DEPTH 512
#define ACK_TIMEOUT 14

static const struct port_name *port_of(const struct perf_side *side)
{
	return side->initiator ? &side->settings->local : &side->settings->peer;
}

void perf_require(const struct perf_side *side, bool success, const char *action)
{
	if (!success)
		die("%s: cannot %s: %s", port_of(side)->device, action, rnicpi_last_refusal());
}

static struct rnicpi_cq *create_cq(const struct perf_side *side, uint32_t entries)
{
	struct rnicpi_cq_init init = { .entries = entries };
	struct rnicpi_cq *cq = rnicpi_create_cq(side->context, &init);

	perf_require(side, cq, "create a CQ");
	return cq;
}

static void open_port(struct perf_side *side)
{
	const struct port_name *name = port_of(side);
	struct rnicpi_port_attr port;

	side->context = rnicpi_open(name->device);
	perf_require(side, side->context, "open the device");
	perf_require(side, !rnicpi_query_port(side->context, name->port, &port), "use the port");
	if (port.state != RNICPI_PORT_ACTIVE)
		die("%s:%u is %s, not ACTIVE", name->device, name->port,
		    rnicpi_port_state_str(port.state));
}

/* Fills in side->init, whose private data tells the other side where the buffers are. */
void perf_open(struct perf_side *side)
{
	const struct perf_settings *settings = side->settings;
	struct rnicpi_conn_init *init = &side->init;

	open_port(side);
	init->pd = rnicpi_alloc_pd(side->context);
	perf_require(side, init->pd, "allocate a PD");
	side->mr = rnicpi_reg_mr(init->pd, side->buffers.out, side->buffers.length,
				 RNICPI_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	perf_require(side, side->mr, "register memory");
	if (settings->test->opcode == RNICPI_WR_SEND)
		side->recv_depth = settings->depth > MIN_RECV_DEPTH ? settings->depth :
								      MIN_RECV_DEPTH;
	init->cap = (struct rnicpi_qp_cap){
		.max_send_wr = settings->depth,
		.max_recv_wr = side->recv_depth ?: 1,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.max_inline = settings->use_inline ? settings->size : 0,
	};
	init->send_cq = create_cq(side, init->cap.max_send_wr);
	init->recv_cq = create_cq(side, init->cap.max_recv_wr);

	side->local.out = (uintptr_t)side->buffers.out;
	side->local.in = (uintptr_t)side->buffers.in;
	side->local.rkey = side->mr->rkey;
	init->params.mask = RNICPI_QP_TIMEOUT;
	init->params.timeout = ACK_TIMEOUT;
	init->params.private_size = sizeof(side->local);
	memcpy(init->params.private_data, &side->local, sizeof(side->local));
}

char *perf_address_text(const struct port_name *name)
{
	char *text;

	if (asprintf(&text, "%s:%u", name->device, name->port) < 0)
		die("out of memory");
	return text;
}

struct rnicpi_listener *perf_listen(struct perf_side *side)
{
	struct rnicpi_listener *listener = rnicpi_listen(perf_address_text(port_of(side)), 0);

	perf_require(side, listener, "listen");
	return listener;
}

static void use(struct perf_side *side, const struct rnicpi_conn *conn, const char *action)
{
	perf_require(side, conn, action);
	side->qp = conn->qp;
	memcpy(&side->remote, conn->peer.private_data, sizeof(side->remote));
}

void perf_accept(struct perf_side *side, struct rnicpi_listener *listener)
{
	use(side, rnicpi_accept(listener, &side->init, -1), "accept");
}

void perf_connect(struct perf_side *side, uint16_t port)
{
	side->init.source = perf_address_text(port_of(side));
	use(side, rnicpi_connect(perf_address_text(&side->settings->peer), port, &side->init),
	    "connect");
}
