// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The blocking form: a connected QP in one call. */
#include <stdio.h>
#include <stdlib.h>

#include <rnicpi/cm.h>

#include "internal.h"

#define DEFAULT_DEPTH 64
/* For the kernel's own time-out, whose reason says more, to come first. */
#define GRACE_MS 20

/* With the objects that it made for itself. */
struct rn_conn {
	struct rnicpi_conn public;
	struct rnicpi_context *context;
	struct rnicpi_channel *channel;
	struct rnicpi_cq *cq;
};

struct rn_listener {
	struct rnicpi_listener public;
	bool lost; /* its device has gone */
};

static const struct rnicpi_conn_init defaults;

/* A GID is written as an IPv6 address is, and a name may stand for either. */
static bool may_be_gid(const struct rnicpi_cm_addr *addr)
{
	return addr->family == RNICPI_CM_IPV6 && !addr->ifindex && addr->raw[0] &&
	       !(addr->raw[0] == 0xfe && addr->raw[1] == 0x80);
}

static int bind_either(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_cm_addr *addr)
{
	int error = rnicpi_cm_bind(cm, id, addr);
	struct rnicpi_cm_addr gid = *addr;

	if (error != EADDRNOTAVAIL || !may_be_gid(addr))
		return error;
	gid.family = RNICPI_CM_GID;
	/* The reason to give is the first. */
	if (rnicpi_cm_bind(cm, id, &gid))
		return rnicpi_cm_bind(cm, id, addr);
	*addr = gid;
	return 0;
}

static int bind_and_listen(struct rnicpi_listener *listener)
{
	struct rnicpi_cm *cm = listener->cm;
	struct rnicpi_cm_info info;
	int error;

	error = rnicpi_cm_create(cm, RNICPI_CM_SPACE_TCP, 0, 0, &listener->id) ?:
		bind_either(cm, listener->id, &listener->addr) ?:
		rnicpi_cm_listen(cm, listener->id, 0) ?:
		rnicpi_cm_query(cm, listener->id, &info);
	if (!error)
		listener->addr = info.local;
	return error;
}

/**
 * rnicpi_listen() - take connections on an address and a port
 * @host: as for rnicpi_cm_parse_addr(); NULL is every address
 * @port: in librdmacm's TCP port space; 0 picks one
 *
 * Return: the listener, or NULL with errno set, as by rnicpi_cm_bind().
 */
struct rnicpi_listener *rnicpi_listen(const char *host, uint16_t port)
{
	struct rn_listener *whole = calloc(1, sizeof(*whole));
	struct rnicpi_listener *listener;
	int error;

	if (!whole)
		return rn_null(rn_refuse(ENOMEM, "out of memory"));
	listener = &whole->public;
	error = rnicpi_cm_parse_addr(host, port, &listener->addr);
	if (!error) {
		listener->cm = rnicpi_cm_open();
		error = listener->cm ? bind_and_listen(listener) : errno;
	}
	if (!error)
		return listener;
	rnicpi_stop_listening(listener);
	return rn_null(error);
}

/**
 * rnicpi_stop_listening() - free a listener; the connections that it gave go on
 * @listener: NULL, or a listener. A forked process's copy keeps it listening.
 */
void rnicpi_stop_listening(struct rnicpi_listener *listener)
{
	if (listener)
		rnicpi_cm_close(listener->cm);
	free(listener);
}

static int check_init(const struct rnicpi_conn_init *init)
{
	if (!init->pd && (init->send_cq || init->recv_cq))
		return rn_refuse(EINVAL, "a CQ can be given only with a PD");
	return rn_check_reserved(init->reserved);
}

static struct rn_conn *conn_alloc(void)
{
	struct rn_conn *conn = calloc(1, sizeof(*conn));

	if (!conn)
		return rn_null(rn_refuse(ENOMEM, "out of memory"));
	conn->public.cm = rnicpi_cm_open();
	if (conn->public.cm)
		return conn;
	free(conn);
	return NULL;
}

static struct rnicpi_pd *open_pd(struct rn_conn *conn)
{
	struct rnicpi_cm_info info;
	int error = rnicpi_cm_query(conn->public.cm, conn->public.id, &info);

	if (error)
		return rn_null(error);
	conn->context = rnicpi_open(info.device);
	return conn->context ? rnicpi_alloc_pd(conn->context) : NULL;
}

static struct rnicpi_cq *make_cq(struct rn_conn *conn, struct rnicpi_context *context,
				 const struct rnicpi_qp_cap *cap)
{
	/* Creating a QP may round each of its queues up to a power of two. */
	struct rnicpi_cq_init init = { .entries = 2 * (cap->max_send_wr + cap->max_recv_wr) };

	conn->channel = rnicpi_create_channel(context);
	init.channel = conn->channel;
	conn->cq = conn->channel ? rnicpi_create_cq(context, &init) : NULL;
	return conn->cq;
}

static int make_qp(struct rn_conn *conn, const struct rnicpi_conn_init *init)
{
	struct rnicpi_pd *pd = init->pd ?: open_pd(conn);
	struct rnicpi_qp_init qp = {
		.cap = {
			.max_send_wr = init->cap.max_send_wr ?: DEFAULT_DEPTH,
			.max_recv_wr = init->cap.max_recv_wr ?: DEFAULT_DEPTH,
			.max_send_sge = init->cap.max_send_sge ?: 1,
			.max_recv_sge = init->cap.max_recv_sge ?: 1,
			.max_inline = init->cap.max_inline,
		},
		.type = RNICPI_QP_RC,
		.flags = init->qp_flags,
	};

	if (!pd)
		return errno;
	qp.send_cq = init->send_cq ?: make_cq(conn, pd->context, &qp.cap);
	if (!qp.send_cq)
		return errno;
	qp.recv_cq = init->recv_cq ?: qp.send_cq;
	conn->public.qp = rnicpi_create_qp(pd, &qp);
	if (!conn->public.qp)
		return errno;
	return rnicpi_cm_attach_qp(conn->public.cm, conn->public.id, conn->public.qp);
}

/*
 * The kernel bounds the wait, so a signal need not end it. But it gives more time
 * to a peer that asks, which @limit_ms forbids unless it is 0.
 */
static int await(struct rn_conn *conn, struct rnicpi_cm_event *event, uint32_t limit_ms)
{
	uint64_t deadline = rn_sys_milliseconds() + limit_ms + GRACE_MS;
	int error;

	do {
		uint64_t now = rn_sys_milliseconds();
		int left_ms = now < deadline ? (int)(deadline - now) : 0;

		error = rnicpi_cm_get_event(conn->public.cm, limit_ms ? left_ms : -1, event);
	} while (error == EINTR);
	if (error == EAGAIN)
		return rn_refuse(ETIMEDOUT, "the peer did not decide in %u ms", limit_ms);
	if (!error && event->error)
		return rn_refuse((int)event->error, "%s", event->why);
	return error;
}

static struct rnicpi_conn *outcome(struct rn_conn *conn, int error)
{
	if (!error)
		return &conn->public;
	rnicpi_hang_up(&conn->public);
	return rn_null(error);
}

static int resolve(struct rn_conn *conn, struct rnicpi_cm_addr peer, const char *source,
		   uint32_t timeout_ms)
{
	struct rnicpi_conn *public = &conn->public;
	struct rnicpi_cm_addr local = {};
	struct rnicpi_cm_event event;
	int error = rnicpi_cm_create(public->cm, RNICPI_CM_SPACE_TCP, 0, 0, &public->id);

	if (!error && source)
		error = rnicpi_cm_parse_addr(source, 0, &local) ?:
			bind_either(public->cm, public->id, &local);
	if (local.family == RNICPI_CM_GID && peer.family == RNICPI_CM_IPV6 && !peer.ifindex)
		peer.family = RNICPI_CM_GID;
	return error ?: rnicpi_cm_resolve(public->cm, public->id, &peer, timeout_ms) ?:
	       await(conn, &event, 0);
}

/* If no interface of an RDMA device leads to the address, the subnet may know it as a GID. */
static int resolve_either(struct rn_conn *conn, struct rnicpi_cm_addr peer, const char *source,
			  uint32_t timeout_ms)
{
	int error = resolve(conn, peer, source, timeout_ms);
	char why[RNICPI_REASON_SIZE];

	if ((error != ENETUNREACH && error != ENODEV) || source || !may_be_gid(&peer))
		return error;
	snprintf(why, sizeof(why), "%s", rnicpi_last_refusal());
	rnicpi_cm_destroy(conn->public.cm, conn->public.id);
	peer.family = RNICPI_CM_GID;
	return resolve(conn, peer, NULL, timeout_ms) ? rn_refuse(error, "%s", why) : 0;
}

static int dial(struct rn_conn *conn, const struct rnicpi_cm_addr *peer,
		const struct rnicpi_conn_init *init)
{
	struct rnicpi_conn *public = &conn->public;
	struct rnicpi_cm_params params = init->params;
	uint32_t allowed = params.timeout_ms ?: RNICPI_CM_DEFAULT_TIMEOUT_MS;
	uint64_t start = rn_sys_milliseconds(), spent;
	struct rnicpi_cm_event event;
	int error;

	error = resolve_either(conn, *peer, init->source, allowed) ?: make_qp(conn, init);
	if (error)
		return error;

	spent = rn_sys_milliseconds() - start;
	params.timeout_ms = spent < allowed ? allowed - spent : 1;
	error = rnicpi_cm_connect(public->cm, public->id, &params) ?:
		await(conn, &event, init->params.timeout_ms ? params.timeout_ms : 0);
	if (!error)
		public->peer = event.peer;
	return error;
}

/**
 * rnicpi_connect() - connect to a listener, and wait until that is done
 * @host: as for rnicpi_cm_parse_addr(). An IPv6 address is taken as a GID if the
 *	source is one, or if IP has no way there over RDMA.
 * @port: the listener's
 * @init: how, or NULL for the defaults. Its time-out covers the whole call,
 *	but for looking up a host's name. With none, a peer that asks for time gets it.
 *
 * With the default parameters, a SEND from either side waits until a receive is posted.
 *
 * Return: the connection, or NULL with errno set: ECONNREFUSED, ETIMEDOUT,
 * EHOSTUNREACH, ENETUNREACH, ENETDOWN, or another.
 */
struct rnicpi_conn *rnicpi_connect(const char *host, uint16_t port,
				   const struct rnicpi_conn_init *init)
{
	struct rnicpi_cm_addr peer;
	struct rn_conn *conn;
	int error;

	init = init ?: &defaults;
	error = check_init(init) ?: rnicpi_cm_parse_addr(host, port, &peer);
	if (error)
		return rn_null(error);
	conn = conn_alloc();
	return conn ? outcome(conn, dial(conn, &peer, init)) : NULL;
}

static int take_request(struct rn_conn *conn, struct rnicpi_listener *listener, int wait_ms)
{
	bool *lost = &((struct rn_listener *)listener)->lost;
	struct rnicpi_conn *public = &conn->public;
	struct rnicpi_cm_event event;
	struct rnicpi_cm_info info;
	int error;

	if (__atomic_load_n(lost, __ATOMIC_RELAXED))
		return rnicpi_slow_refuse(RNICPI_REFUSED_REMOVED);
	error = rnicpi_cm_get_event(listener->cm, wait_ms, &event);
	if (error)
		return error;
	if (event.type != RNICPI_CM_EVENT_REQUEST && event.id != listener->id)
		return rn_refuse(ECONNABORTED, "a request ended before it was taken");
	if (event.type != RNICPI_CM_EVENT_REQUEST) {
		__atomic_store_n(lost, true, __ATOMIC_RELAXED);
		return rnicpi_slow_refuse(RNICPI_REFUSED_REMOVED);
	}
	public->peer = event.peer;
	public->id = event.id;
	error = rnicpi_cm_assign(listener->cm, event.id, public->cm, 0) ?:
		rnicpi_cm_query(public->cm, event.id, &info);
	if (!error && info.qp_type != RNICPI_QP_RC)
		return rn_refuse(ECONNABORTED, "the peer asked for an unreliable connection");
	return error;
}

static int answer(struct rn_conn *conn, const struct rnicpi_conn_init *init)
{
	struct rnicpi_cm_event event;
	int error;

	error = make_qp(conn, init) ?:
		rnicpi_cm_accept(conn->public.cm, conn->public.id, &init->params) ?:
		await(conn, &event, init->params.timeout_ms);
	if (error == ECONNREFUSED || error == ECONNRESET || error == ETIMEDOUT)
		error = ECONNABORTED;
	return error;
}

/**
 * rnicpi_accept() - wait for a request, accept it, and wait until it is connected
 * @listener: the listener
 * @init: how, or NULL for the defaults. The source is ignored.
 * @wait_ms: how long to wait for a request; negative is for ever
 *
 * Return: the connection, or NULL with errno set: EAGAIN if no request came,
 * EINTR, ECONNABORTED if the fault was the peer's, ENODEV, or another.
 */
struct rnicpi_conn *rnicpi_accept(struct rnicpi_listener *listener,
				  const struct rnicpi_conn_init *init, int wait_ms)
{
	struct rn_conn *conn;
	int error;

	init = init ?: &defaults;
	error = check_init(init);
	if (error)
		return rn_null(error);
	conn = conn_alloc();
	if (!conn)
		return NULL;
	return outcome(conn, take_request(conn, listener, wait_ms) ?: answer(conn, init));
}

/**
 * rnicpi_hang_up() - end a connection, and free it without waiting for the peer
 * @conn: NULL, or a connection
 *
 * Requests that have not completed are lost. If the connection opened the
 * device, all that was made there goes too, as with rnicpi_close().
 */
void rnicpi_hang_up(struct rnicpi_conn *conn)
{
	struct rn_conn *private = (struct rn_conn *)conn;

	if (!conn)
		return;
	/* A forked process may hold the channel open. */
	if (conn->id)
		rnicpi_cm_destroy(conn->cm, conn->id);
	rnicpi_cm_close(conn->cm);
	if (private->context) {
		rnicpi_close(private->context);
	} else {
		if (conn->qp)
			rnicpi_destroy_qp(conn->qp);
		if (private->cq)
			rnicpi_destroy_cq(private->cq);
		if (private->channel)
			rnicpi_destroy_channel(private->channel);
	}
	free(private);
}
