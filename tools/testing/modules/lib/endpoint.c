// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/random.h>

#include "devices.h"
#include "endpoint.h"

static int call_destroy(void *object)
{
	switch (((struct rnicpi_object *)object)->type) {
	case RNICPI_OBJECT_PD:
		return rnicpi_dealloc_pd(object);
	case RNICPI_OBJECT_MR:
		return rnicpi_dereg_mr(object);
	case RNICPI_OBJECT_MW:
		return rnicpi_dealloc_mw(object);
	case RNICPI_OBJECT_CQ:
		return rnicpi_destroy_cq(object);
	case RNICPI_OBJECT_SRQ:
		return rnicpi_destroy_srq(object);
	case RNICPI_OBJECT_QP:
		return rnicpi_destroy_qp(object);
	case RNICPI_OBJECT_AH:
		rnicpi_destroy_ah(object);
		return 0;
	default:
		return -EINVAL;
	}
}

static void destroy_at_end(void *object)
{
	CHECK_OK(call_destroy(object));
}

void *own(void *object)
{
	test_defer(destroy_at_end, object);
	return object;
}

int destroy(void *object)
{
	int err = call_destroy(object);

	if (!err)
		test_cancel(object);
	return err;
}

static void close_at_end(void *context)
{
	rnicpi_close_context(context);
}

struct rnicpi_context *own_context(struct rnicpi_context *context)
{
	test_defer(close_at_end, MADE(context));
	return context;
}

static void handle_completion(struct rnicpi_cq *cq)
{
	struct endpoint *ep = (void *)(uintptr_t)cq->cookie;

	if (ep->on_completion)
		ep->on_completion(ep, cq);
	atomic_inc_return(&ep->completion_calls);
}

static void handle_event(struct rnicpi_context *context, const struct rnicpi_event *event)
{
	struct endpoint *ep = context->data;

	if (ep->on_event)
		ep->on_event(ep);
	ep->events[atomic_read(&ep->events_raised) % EVENTS_KEPT] = *event;
	atomic_inc_return(&ep->events_raised);
}

struct opening {
	struct rnicpi_device *device;
	struct rnicpi_context_init init;
	struct rnicpi_context *context;
};

static void open_context(void *data)
{
	struct opening *opening = data;

	opening->context = rnicpi_open_context(opening->device, &opening->init);
}

struct rnicpi_qp *create_qp_on(struct endpoint *ep, enum rnicpi_qp_type type)
{
	struct rnicpi_qp_init init = {
		.send_cq = ep->send_cq,
		.recv_cq = ep->recv_cq,
		.srq = ep->srq,
		.cookie = get_random_u64(),
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, MAX_PIECES, MAX_PIECES, MAX_INLINE },
		.type = type,
		.flags = ep->qp_flags,
	};

	return OWNED(rnicpi_create_qp(ep->pd, &init));
}

static void create_queues(struct endpoint *ep, const struct endpoint_opts *opts)
{
	struct rnicpi_srq_init srq = { get_random_u64(), QUEUE_DEPTH, MAX_PIECES };
	struct rnicpi_cq_init cq = {
		.handler = handle_completion,
		.cookie = (uintptr_t)ep,
		.entries = opts->cq_entries ?: 2 * QUEUE_DEPTH,
		.flags = opts->cq_flags,
	};

	ep->send_cq = OWNED(rnicpi_create_cq(ep->context, &cq));
	ep->recv_cq = OWNED(rnicpi_create_cq(ep->context, &cq));
	if (opts->srq)
		ep->srq = OWNED(rnicpi_create_srq(ep->pd, &srq));
	ep->qp_flags = opts->qp_flags;
	ep->qp = create_qp_on(ep, opts->type ?: RNICPI_QP_RC);
}

struct endpoint *endpoint_with(const struct endpoint_opts *opts)
{
	struct endpoint *ep = test_kmalloc(sizeof(*ep));
	struct opening opening = {
		.device = sim_device(opts->device),
		.init = { OWNER_NAME, handle_event, ep,
			  opts->for_user ? RNICPI_CONTEXT_FOR_USER : 0 },
	};
	struct rnicpi_port_attr port;

	test_as_caller(open_context, &opening);
	ep->context = own_context(opening.context);
	ep->pd = OWNED(rnicpi_alloc_pd(ep->context));
	ep->buf = random_bytes(test_kmalloc(BUFFER_SIZE), BUFFER_SIZE);
	ep->expected = memcpy(test_kmalloc(BUFFER_SIZE), ep->buf, BUFFER_SIZE);
	if (!opts->for_user)
		ep->mr = OWNED(rnicpi_reg_kernel_mr(ep->pd, ep->buf, BUFFER_SIZE, BUFFER_IOVA,
						    ACCESS_ALL));
	create_queues(ep, opts);

	CHECK_OK(rnicpi_query_port(ep->context, 1, &port));
	CHECK_OK(rnicpi_query_gid(ep->context, 1, 0, &ep->address.dgid));
	ep->address.dlid = port.lid;
	ep->address.port = 1;
	return ep;
}

void move_to(struct rnicpi_qp *qp, enum rnicpi_qp_state state)
{
	CHECK_OK(rnicpi_modify_qp(qp, &(struct rnicpi_qp_attr){ .state = state }, RNICPI_QP_STATE));
}

static void bring_up(struct endpoint *ep)
{
	u32 masks[] = {
		[RNICPI_QPS_INIT] = RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX,
		[RNICPI_QPS_RTS] = RNICPI_QP_SQ_PSN,
	};
	struct rnicpi_qp_attr attr = {
		.av = ep->peer->address,
		.dest_qpn = ep->peer->qp->qpn,
		.port = 1,
		.qkey = TEST_QKEY,
		.access = RNICPI_ACCESS_REMOTE,
		.path_mtu = PATH_MTU,
		.timeout = 18, /* about a second, for a starved guest */
		.retry_cnt = 7,
		.rnr_retry = 7,
		.min_rnr_timer = 12,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
	};

	if (ep->qp->type == RNICPI_QP_UD) {
		masks[RNICPI_QPS_INIT] |= RNICPI_QP_QKEY;
		ep->ah = OWNED(rnicpi_create_ah(ep->pd, &attr.av, GFP_KERNEL));
	} else {
		masks[RNICPI_QPS_INIT] |= RNICPI_QP_ACCESS;
		masks[RNICPI_QPS_RTR] |=
			RNICPI_QP_AV | RNICPI_QP_PATH_MTU | RNICPI_QP_DEST_QPN | RNICPI_QP_RQ_PSN;
	}
	if (ep->qp->type == RNICPI_QP_RC) {
		masks[RNICPI_QPS_RTR] |= RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_MIN_RNR_TIMER;
		masks[RNICPI_QPS_RTS] |= RNICPI_QP_TIMEOUT | RNICPI_QP_RETRY_CNT |
					 RNICPI_QP_RNR_RETRY | RNICPI_QP_MAX_RD_ATOMIC;
	}
	for (attr.state = RNICPI_QPS_INIT; attr.state <= RNICPI_QPS_RTS; attr.state++)
		CHECK_OK(rnicpi_modify_qp(ep->qp, &attr, RNICPI_QP_STATE | masks[attr.state]));
}

void connect_endpoints(struct endpoint *a, struct endpoint *b)
{
	a->peer = b;
	b->peer = a;
	move_to(a->qp, RNICPI_QPS_RESET);
	move_to(b->qp, RNICPI_QPS_RESET);
	bring_up(a);
	if (b != a)
		bring_up(b);
}

struct endpoint *pair_with(struct endpoint_opts opts)
{
	struct endpoint *a = endpoint_with(&opts);

	opts.device = 1;
	connect_endpoints(a, endpoint_with(&opts));
	return a;
}

/* The result lasts until the next call. */
struct rnicpi_qp_info *qp_info(struct rnicpi_qp *qp)
{
	static struct rnicpi_qp_info info;

	rnicpi_query_qp(qp, &info);
	return &info;
}

void *random_bytes(void *memory, size_t size)
{
	get_random_bytes(memory, size);
	return memory;
}

void expect_unchanged(struct endpoint *ep)
{
	size_t same = 0;

	while (same < BUFFER_SIZE && ep->buf[same] == ep->expected[same])
		same++;
	test_check(HERE, same == BUFFER_SIZE, "byte %zu of the buffer is wrong", same);
}

void expect_bytes(struct endpoint *ep, size_t offset, const void *bytes, size_t length)
{
	memcpy(ep->expected + offset, bytes, length);
	expect_unchanged(ep);
}

void expect_event(struct endpoint *ep, enum rnicpi_event_type type, u64 cookie)
{
	const struct rnicpi_event *event = &ep->events[ep->events_checked % EVENTS_KEPT];

	WAIT_FOR(atomic_read_acquire(&ep->events_raised) > ep->events_checked);
	ep->events_checked++;
	CHECK_EQ(type, event->type);
	CHECK_EQ(cookie, event->cookie);
}

void expect_refusal(struct rnicpi_context *context, const char *phrase)
{
	char reason[RNICPI_REASON_SIZE];

	rnicpi_last_refusal(context, reason);
	test_check(HERE, strstr(reason, phrase), "the reason is \"%s\", with no \"%s\"", reason,
		   phrase);
}
