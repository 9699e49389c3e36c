// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/verbs/endpoint.h"
#include "side.h"

#define DEPTH 128

void enter_host(const char *name)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	CHECK(fd >= 0 && !setns(fd, CLONE_NEWNET));
	close(fd);
}

void side_open(struct side *side, const char *device)
{
	*side = (struct side){ .context = MADE(rnicpi_open(device)) };
	side->pd = MADE(rnicpi_alloc_pd(side->context));
	side->cq = MADE(rnicpi_create_cq(side->context,
					 &(struct rnicpi_cq_init){ .entries = 4 * DEPTH }));
	side->buf = buffer_alloc(REGION_SIZE);
	side->mr = MADE(rnicpi_reg_mr(side->pd, side->buf, REGION_SIZE,
				      ALL_RIGHTS | RNICPI_ACCESS_MW_BIND));
	side->cm = MADE(rnicpi_cm_open());
}

void side_make_qp(struct side *side, uint32_t type)
{
	const struct rnicpi_qp_init init = {
		.send_cq = side->cq,
		.recv_cq = side->cq,
		.srq = side->srq,
		.cap = { DEPTH, DEPTH, 3, 3, 64 },
		.type = type,
		.flags = RNICPI_QP_SIGNAL_ALL,
	};

	side->qp = MADE(rnicpi_create_qp(side->pd, &init));
}

void side_drop_qp(struct side *side)
{
	if (side->id)
		CHECK_OK(rnicpi_cm_destroy(side->cm, side->id));
	side->id = 0;
	CHECK_OK(rnicpi_destroy_qp(side->qp));
	side->qp = NULL;
}

void side_close(struct side *side)
{
	rnicpi_cm_close(side->cm);
	rnicpi_close(side->context);
	buffer_free(side->buf, REGION_SIZE);
}

struct rnicpi_gid gid_of(const char *address)
{
	struct rnicpi_gid gid = { .raw[10] = 0xff, .raw[11] = 0xff };
	char text[INET6_ADDRSTRLEN];

	snprintf(text, sizeof(text), "%.*s", (int)strcspn(address, "%"), address);
	CHECK(inet_pton(AF_INET, text, gid.raw + 12) == 1 || inet_pton(AF_INET6, text, &gid) == 1);
	return gid;
}

uint32_t side_gid_index(struct side *side, const char *address)
{
	const struct rnicpi_gid wanted = gid_of(address);
	struct rnicpi_gid gid;

	for (uint32_t index = 0;; index++) {
		CHECK_OK(rnicpi_query_gid(side->context, 1, index, &gid));
		if (!memcmp(&gid, &wanted, sizeof(gid)))
			return index;
	}
}

uint64_t side_counter(struct side *side, const char *name)
{
	struct rnicpi_counter counter;

	for (uint32_t index = 0;; index++) {
		CHECK_OK(rnicpi_query_counter(side->context, 1, index, &counter));
		if (!strcmp(counter.name, name))
			return counter.value;
	}
}

uint32_t side_state(struct side *side)
{
	struct rnicpi_qp_info info;

	CHECK_OK(rnicpi_query_qp(side->qp, &info));
	return info.attr.state;
}

void side_ready(struct side *side, const struct rnicpi_ah_attr *av, uint32_t peer_qpn, uint32_t psn)
{
	struct rnicpi_qp_attr attr = {
		.av = *av,
		.qkey = QKEY,
		.rq_psn = psn,
		.sq_psn = psn,
		.dest_qpn = peer_qpn,
		.access = ALL_RIGHTS,
		.path_mtu = 1024,
		.port = 1,
		.timeout = 17,
		.retry_cnt = 7,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
	};

	step_up(side->qp, &attr, RNICPI_QPS_RESET, RNICPI_QPS_RTS);
}

uint32_t side_listen(struct side *side, uint32_t flags, uint16_t *port)
{
	struct rnicpi_cm_addr any = { .port = 7100 };
	uint32_t id;

	CHECK_OK(rnicpi_cm_create(side->cm, flags ? RNICPI_CM_SPACE_UDP : RNICPI_CM_SPACE_TCP,
				  flags, 0, &id));
	CHECK_OK(rnicpi_cm_bind(side->cm, id, &any));
	CHECK_OK(rnicpi_cm_listen(side->cm, id, 0));
	*port = any.port;
	return id;
}

struct rnicpi_cm_event side_event(struct side *side, uint32_t type)
{
	struct rnicpi_cm_event event;

	CHECK_OK(rnicpi_cm_get_event(side->cm, PATIENCE_NS / NS_PER_MS, &event));
	if (event.type != type)
		fail("expected %s, and got %s: %s", rnicpi_cm_event_str(type),
		     rnicpi_cm_event_str(event.type), event.why);
	return event;
}

struct rnicpi_sge side_sge(struct side *side, size_t offset, size_t length)
{
	return (struct rnicpi_sge){ (uintptr_t)side->buf + offset, length, side->mr->lkey };
}

/* This and the next split the range in three, so that every list is walked. */
static void split(struct side *side, struct rnicpi_sge *sge, size_t offset, size_t length)
{
	sge[0] = side_sge(side, offset, length / 3);
	sge[1] = side_sge(side, offset + length / 3, 0);
	sge[2] = side_sge(side, offset + length / 3, length - length / 3);
}

void side_post_recv(struct side *side, size_t offset, size_t length)
{
	struct rnicpi_sge sge[3];
	const struct rnicpi_recv_wr wr = { .sg_list = sge, .num_sge = ARRAY_SIZE(sge) };

	split(side, sge, offset, length);
	CHECK_OK(side->srq ? rnicpi_post_srq_recv(side->srq, &wr, NULL) :
			     rnicpi_post_recv(side->qp, &wr, NULL));
}

void side_post(struct side *side, struct rnicpi_send_wr wr, size_t offset, size_t length)
{
	struct rnicpi_sge sge[3];

	split(side, sge, offset, length);
	wr.sg_list = sge;
	wr.num_sge = length ? ARRAY_SIZE(sge) : 0;
	if (wr.opcode == RNICPI_WR_READ && wr.num_sge > side->context->attr.max_sge_rd) {
		sge[0] = side_sge(side, offset, length);
		wr.num_sge = 1;
	}
	CHECK_OK(rnicpi_post_send(side->qp, &wr, NULL));
}

static const char *why(struct side *side)
{
	static __thread struct rnicpi_qp_info info;

	rnicpi_query_qp(side->qp, &info);
	return info.why;
}

struct rnicpi_wc side_next_wc(struct side *side)
{
	struct patience patience = {};
	struct rnicpi_wc wc;
	int count;

	do
		count = rnicpi_poll_cq(side->cq, 1, &wc);
	while (!count && be_patient(&patience));
	if (count != 1)
		fail("no completion came: %s", why(side));
	return wc;
}

struct rnicpi_wc side_wc(struct side *side, uint32_t status)
{
	struct rnicpi_wc wc = side_next_wc(side);

	if (wc.status != status)
		fail("expected '%s', and got '%s': %s", rnicpi_wc_status_str(status),
		     rnicpi_wc_status_str(wc.status), why(side));
	return wc;
}
