// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Hello and HelloAck, and the connection manager's other events.
 */
#include "conn.h"

/* The QP is persistent, so it only slows down after these. */
#define RETRIES		7
/* 134 ms, where the path's lifetime would make each lost packet cost seconds. */
#define ACK_TIMEOUT	15
/* Room for a SrcAvail of ours. */
#define MIN_BUFFER_SIZE	64
#define OWN_BUFFER_SIZE	(sizeof(struct sdp_bsdh) + SDP_BUFFER_SIZE)

/* The private data of a rejection for a full backlog, where TCP would drop the SYN. */
static const char busy_mark[4] __nonstring = "busy";

static void write_addresses(void *request, const struct rnicpi_cm_addr *source,
			    const struct rnicpi_cm_addr *destination)
{
	struct sdp_hello *hello = request;

	hello->ip_version = (source->family == RNICPI_CM_IPV4 ? 4 : 6) << 4;
	hello->port = cpu_to_be16(source->port);
	memcpy(hello->source, source->raw, sizeof(hello->source));
	memcpy(hello->destination, destination->raw, sizeof(hello->destination));
}

static bool read_addresses(const void *request, struct rnicpi_cm_addr *source,
			   struct rnicpi_cm_addr *destination)
{
	const struct sdp_hello *hello = request;
	u8 ip_version = hello->ip_version >> 4;

	source->family = ip_version == 4 ? RNICPI_CM_IPV4 : RNICPI_CM_IPV6;
	source->port = be16_to_cpu(hello->port);
	destination->family = source->family;
	memcpy(source->raw, hello->source, sizeof(source->raw));
	memcpy(destination->raw, hello->destination, sizeof(destination->raw));
	return ip_version == 4 || ip_version == 6;
}

struct rnicpi_cm_id *sdp_create_id(struct net *net, void *cookie,
				   void (*handler)(struct rnicpi_cm_id *id,
						   const struct rnicpi_cm_event *event))
{
	return rnicpi_cm_create(&(struct rnicpi_cm_init){
		.handler = handler,
		.cookie = (uintptr_t)cookie,
		.net = net,
		.space = {
			.service_base = SDP_SERVICE_BASE,
			.own_ports = true,
			.write_header = write_addresses,
			.read_header = read_addresses,
		},
	});
}

/* Credits rule out an RNR NAK, so one is fatal. */
static void fill_params(const struct sdp_conn *conn, struct rnicpi_cm_params *params,
			enum sdp_mid mid, u16 size)
{
	struct sdp_bsdh *header = (struct sdp_bsdh *)params->private_data;

	*params = (struct rnicpi_cm_params){
		.timeout_ms = conn->timeout_ms,
		.mask = RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY | RNICPI_QP_TIMEOUT,
		.retry_cnt = RETRIES,
		.timeout = ACK_TIMEOUT,
		.private_size = size,
	};
	header->mid = mid;
	header->bufs = cpu_to_be16(conn->rx.mseq_limit);
	header->length = cpu_to_be32(size);
}

static int send_hello(struct sdp_conn *conn)
{
	struct rnicpi_cm_params params;
	struct sdp_hello *hello = (struct sdp_hello *)params.private_data;

	fill_params(conn, &params, SDP_HELLO, SDP_HELLO_SIZE);
	hello->version = SDP_VERSION;
	hello->flags = conn->tentative ? SDP_TENTATIVE : 0;
	hello->max_adverts = 1;
	hello->wanted_buffer_size = cpu_to_be32(OWN_BUFFER_SIZE);
	hello->buffer_size = cpu_to_be32(OWN_BUFFER_SIZE);
	return rnicpi_cm_connect(conn->id, &params);
}

static int send_hello_ack(struct sdp_conn *conn)
{
	struct rnicpi_cm_params params;
	struct sdp_hello_ack *ack = (struct sdp_hello_ack *)params.private_data;

	fill_params(conn, &params, SDP_HELLO_ACK, SDP_HELLO_ACK_SIZE);
	/* From here on either end may take data, so the RTU is waited for as an ACK would be. */
	params.timeout_ms = clamp_t(u32, jiffies_to_msecs(sdp_retry_time(conn->entry.owner.net)),
				    conn->timeout_ms, RNICPI_CM_MAX_TIMEOUT_MS);
	ack->version = SDP_VERSION;
	ack->flags = conn->tentative ? SDP_TENTATIVE : 0;
	ack->max_adverts = 1;
	ack->buffer_size = cpu_to_be32(OWN_BUFFER_SIZE);
	return rnicpi_cm_accept(conn->id, &params);
}

static bool take_hello(struct sdp_conn *conn, const struct sdp_bsdh *header, enum sdp_mid mid,
		       u8 version, __be32 buffer_size)
{
	u32 size = be32_to_cpu(buffer_size);

	if (header->mid != mid || version >> 4 != SDP_VERSION >> 4 || size < MIN_BUFFER_SIZE ||
	    be16_to_cpu(header->bufs) < SDP_CREDITS_FOR_CONTROL)
		return false;
	conn->tx.mseq_limit = be16_to_cpu(header->bufs);
	conn->tx.max_payload = min_t(u32, size, OWN_BUFFER_SIZE) - sizeof(*header);
	return true;
}

static void established(struct sdp_conn *conn, const struct rnicpi_cm_event *event)
{
	const struct sdp_hello_ack *ack = (const struct sdp_hello_ack *)event->peer.private_data;
	bool has_hello = conn->tx.max_payload;

	if (!has_hello && !(ack->flags & SDP_TENTATIVE))
		conn->tentative = false;
	if (has_hello ||
	    take_hello(conn, &ack->bsdh, SDP_HELLO_ACK, ack->version, ack->buffer_size))
		sdp_conn_start(conn);
	else
		sdp_conn_end(conn, ECONNREFUSED, "the peer's HelloAck is not of SDP 2");
}

/* EBUSY makes the socket dial again, and no program sees it. */
static void failed(struct sdp_conn *conn, const struct rnicpi_cm_event *event)
{
	bool busy = event->reject_reason == RNICPI_CM_REJECT_NO_RESOURCES ||
		    !memcmp(event->peer.private_data, busy_mark, sizeof(busy_mark));
	bool passive = conn->tx.max_payload;
	int error = event->error;

	if (error == ECONNREFUSED && passive)
		error = ECONNRESET;
	else if (error == ECONNREFUSED && busy)
		error = EBUSY;
	else if (error == ENODEV || error == ENETDOWN)
		error = ENETUNREACH;
	sdp_conn_end(conn, error, event->why);
}

void sdp_conn_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct sdp_conn *conn = (struct sdp_conn *)(uintptr_t)id->cookie;

	if (event->type == RNICPI_CM_EVENT_RESOLVED) {
		int err = sdp_open_queues(conn) ?: send_hello(conn);

		if (err)
			sdp_conn_abort(conn, err == -ENOMEM ? ENOBUFS : ENETUNREACH,
				       "its device could not be used");
		return;
	}

	sdp_lock(conn);
	switch (event->type) {
	case RNICPI_CM_EVENT_ESTABLISHED:
		established(conn, event);
		break;
	case RNICPI_CM_EVENT_FAILED:
		failed(conn, event);
		break;
	case RNICPI_CM_EVENT_DISCONNECTED:
		/* The last messages may not have been polled yet. */
		sdp_poll_queues(conn);
		sdp_conn_peer_left(conn);
		break;
	case RNICPI_CM_EVENT_DEVICE_REMOVED:
		sdp_conn_end(conn, ENETDOWN, event->why);
		break;
	}
	sdp_unlock(conn);
}

/* The outcome goes to sdp_conn.dialer, unless this fails at once. The route completes @local. */
int sdp_conn_call(struct sdp_conn *conn, struct rnicpi_cm_addr *local,
		  const struct rnicpi_cm_addr *peer)
{
	struct rnicpi_cm_id *id = sdp_create_id(conn->entry.owner.net, conn, sdp_conn_event);
	int err = PTR_ERR_OR_ZERO(id);

	sdp_lock(conn);
	conn->info.local = *local;
	conn->info.peer = *peer;
	sdp_unlock(conn);
	if (!err) {
		conn->id = id;
		err = rnicpi_cm_bind(id, local) ?: rnicpi_cm_resolve(id, peer, conn->timeout_ms);
	}
	if (!err)
		*local = id->local;
	sdp_conn_leave(conn);
	return err == -ENODEV ? -ENETUNREACH : err;
}

/* The connection takes over the ID, whose events must then reach sdp_conn_event(). */
int sdp_conn_answer(struct sdp_conn *conn, struct rnicpi_cm_id *id,
		    const struct rnicpi_cm_event *request)
{
	const struct sdp_hello *hello = (const struct sdp_hello *)request->peer.private_data;
	int err = -EPROTO;

	conn->id = id;
	id->cookie = (uintptr_t)conn;
	if (!(hello->flags & SDP_TENTATIVE))
		conn->tentative = false;
	if (take_hello(conn, &hello->bsdh, SDP_HELLO, hello->version, hello->buffer_size))
		err = sdp_open_queues(conn) ?: send_hello_ack(conn);
	sdp_conn_leave(conn);
	return err;
}

/* Rejects a request, and destroys its ID. */
void sdp_turn_away(struct rnicpi_cm_id *id, bool busy)
{
	struct rnicpi_cm_params params = { .private_size = busy ? sizeof(busy_mark) : 0 };

	memcpy(params.private_data, busy_mark, sizeof(busy_mark));
	rnicpi_cm_reject(id, &params);
	rnicpi_cm_destroy(id);
}
