// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MPA's request and reply, as the ops of a connection manager.
 */
#include <linux/moduleparam.h>
#include <net/tcp.h>

#include "rnic.h"

/* How long a request may wait for its listener's owner. */
#define ANSWER_MS	60000
#define REDIAL_MS	4
#define REDIALS		6

static bool crc = true;
module_param(crc, bool, 0644);
MODULE_PARM_DESC(crc, "Ask for CRCs on new connections; a peer may ask too (default: Y)");

static bool enhanced = true;
module_param(enhanced, bool, 0644);
MODULE_PARM_DESC(enhanced, "Connect with MPA revision 2, and not 1 (default: Y)");

static void append(struct mpa_frame *mpa, const void *data, size_t size)
{
	memcpy(mpa->private_data + be16_to_cpu(mpa->private_size), data, size);
	be16_add_cpu(&mpa->private_size, size);
}

static struct mpa_depths own_depths(const struct rnic_conn *conn)
{
	u16 ird = conn->params.max_dest_rd_atomic, ord = conn->params.max_rd_atomic;

	/* The stream starts with an empty READ, whether or not the program has any. */
	if (conn->state == CONN_DIALING && !conn->by_service)
		ord = max_t(u16, ord, 1);
	if (conn->peer_ord == MPA_NO_DEPTH)
		ird = MPA_NO_DEPTH;
	if (conn->peer_ird == MPA_NO_DEPTH)
		ord = MPA_NO_DEPTH;
	return (struct mpa_depths){
		.ird = cpu_to_be16(ird | (conn->ready_by ? MPA_PEER_TO_PEER : 0)),
		.ord = cpu_to_be16(ord | conn->ready_by),
	};
}

/* A new socket has room for all of it. */
static int send_mpa_frame(struct rnic_conn *conn, const char *key, u8 flags)
{
	struct mpa_frame mpa = { .revision = conn->revision };
	struct msghdr message = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	const struct rnicpi_cm_params *params = &conn->params;
	struct kvec whole = { &mpa };
	int sent;

	memcpy(mpa.key, key, sizeof(mpa.key));
	mpa.flags = flags | (conn->crc ? MPA_CRC : 0) | (conn->enhanced ? MPA_ENHANCED : 0);
	if (conn->enhanced) {
		const struct mpa_depths depths = own_depths(conn);

		append(&mpa, &depths, sizeof(depths));
	}
	if (conn->by_service && conn->state == CONN_DIALING) {
		const struct rnic_service_header header = {
			.service = cpu_to_be64(rnic_service(&conn->end->id, &conn->end->id.peer)),
			.source_port = cpu_to_be16(conn->end->id.local.port),
		};

		append(&mpa, &header, sizeof(header));
	}
	append(&mpa, params->private_data, params->private_size);

	whole.iov_len = MPA_FRAME_HEADER_SIZE + be16_to_cpu(mpa.private_size);
	sent = kernel_sendmsg(conn->socket.sock, &message, &whole, 1, whole.iov_len);
	return sent == whole.iov_len ? 0 : -ECONNRESET;
}

/* Reads no further than the MPA frame. Returns 0 once that is whole, or -EAGAIN, or an error. */
static int recv_mpa_frame(struct rnic_conn *conn, const char *key)
{
	struct mpa_frame *mpa = &conn->mpa;

	for (;;) {
		struct kvec rest = { (u8 *)mpa + conn->mpa_size, MPA_FRAME_HEADER_SIZE };
		struct msghdr message = {};
		int read;

		if (memcmp(mpa->key, key, min_t(u32, conn->mpa_size, strlen(key))))
			return -EPROTO;
		if (conn->mpa_size >= MPA_FRAME_HEADER_SIZE)
			rest.iov_len += be16_to_cpu(mpa->private_size);
		if (rest.iov_len > sizeof(*mpa))
			return -EPROTO;
		rest.iov_len -= conn->mpa_size;
		if (!rest.iov_len)
			return 0;
		read = kernel_recvmsg(conn->socket.sock, &message, &rest, 1, rest.iov_len,
				      MSG_DONTWAIT);
		if (read <= 0)
			return read ?: -ECONNRESET;
		conn->mpa_size += read;
	}
}

/* What an MPA request or reply says. */
struct mpa_params {
	bool enhanced;
	u16 ird, ord; /* with their flags */
	struct rnic_service_header header;
	const u8 *data;
	u32 size;
};

static bool take(struct mpa_params *parsed, void *field, size_t size)
{
	if (parsed->size < size)
		return false;
	memcpy(field, parsed->data, size);
	parsed->data += size;
	parsed->size -= size;
	return true;
}

static bool read_params(const struct mpa_frame *mpa, bool has_header, struct mpa_params *parsed)
{
	struct mpa_depths depths = {};

	*parsed = (struct mpa_params){
		.enhanced = mpa->revision == 2 && mpa->flags & MPA_ENHANCED,
		.data = mpa->private_data,
		.size = be16_to_cpu(mpa->private_size),
	};
	if ((parsed->enhanced && !take(parsed, &depths, sizeof(depths))) ||
	    (has_header && !take(parsed, &parsed->header, sizeof(parsed->header))))
		return false;
	parsed->ird = be16_to_cpu(depths.ird);
	parsed->ord = be16_to_cpu(depths.ord);
	return (mpa->revision == 1 || mpa->revision == 2) &&
	       parsed->size <= RNICPI_CM_PRIVATE_SIZE;
}

/* Revision 1 exchanges no depths, and leaves it to the programs to agree. */
static void tell_consumer(struct rnic_conn *conn, const struct mpa_params *parsed)
{
	struct rnicpi_cm_params *peer = &conn->end->peer;

	*peer = (struct rnicpi_cm_params){ .private_size = parsed->size };
	memcpy(peer->private_data, parsed->data, parsed->size);
	if (parsed->enhanced && conn->peer_ord != MPA_NO_DEPTH) {
		peer->mask |= RNICPI_QP_MAX_RD_ATOMIC;
		peer->max_rd_atomic = min_t(u16, conn->peer_ord, U8_MAX);
	}
	if (parsed->enhanced && conn->peer_ird != MPA_NO_DEPTH) {
		peer->mask |= RNICPI_QP_MAX_DEST_RD_ATOMIC;
		peer->max_dest_rd_atomic = min_t(u16, conn->peer_ird, U8_MAX);
	}
}

static void start_stream(struct rnic_conn *conn, bool initiates)
{
	rnic_conn_enter(conn, CONN_STREAMING, 0);
	conn->streamed = true;
	rnic_qp_take(conn, initiates);
	rnicpi_cm_report_established(conn->end);
}

static void fail_with_terminate(struct rnic_conn *conn, enum terminate_cause cause,
				const char *reason)
{
	rnic_stage_terminate(conn, cause, NULL);
	rnic_conn_fail(conn, -EPROTO, reason);
}

static void end_as_refused(struct rnic_conn *conn, enum rnicpi_cm_reject_reason reason)
{
	conn->end->reject_reason = reason;
	rnic_conn_fail(conn, -ECONNREFUSED, reason == RNICPI_CM_REJECT_CONSUMER ?
		       "the peer refused: its program rejected the request" :
		       "the peer refused: nothing listens on that port");
}

static void take_reply(struct rnic_conn *conn, const struct mpa_params *parsed)
{
	struct rnicpi_cm_params *params = &conn->params, *peer = &conn->end->peer;

	tell_consumer(conn, parsed);
	if (conn->mpa.flags & MPA_REJECTED) {
		end_as_refused(conn, RNICPI_CM_REJECT_CONSUMER);
		return;
	}
	if (conn->mpa.flags & MPA_MARKERS) {
		rnic_conn_fail(conn, -EPROTO, "the peer needs MPA markers, which we do not send");
		return;
	}
	conn->crc |= !!(conn->mpa.flags & MPA_CRC);
	if (!(parsed->ird & MPA_PEER_TO_PEER))
		conn->ready_by = 0;
	if (peer->mask & RNICPI_QP_MAX_DEST_RD_ATOMIC)
		params->max_rd_atomic = min(params->max_rd_atomic, peer->max_dest_rd_atomic);
	if (peer->mask & RNICPI_QP_MAX_RD_ATOMIC)
		params->max_dest_rd_atomic = max(params->max_dest_rd_atomic, peer->max_rd_atomic);

	if (params->max_dest_rd_atomic > RNIC_MAX_RD_ATOMIC)
		fail_with_terminate(conn, TERM_LOW_IRD, "the peer wants too many READs in flight");
	else if (conn->ready_by & ~parsed->ord)
		fail_with_terminate(conn, TERM_NO_READY_MESSAGE,
				    "the peer does not let an empty WRITE start the stream");
	else if (rnic_qp_prepare(conn))
		rnic_conn_fail(conn, -EINVAL, "the QP has left the Idle state");
	else
		start_stream(conn, true);
}

static void turn_away(struct rnic_conn *conn)
{
	send_mpa_frame(conn, MPA_REPLY_KEY, MPA_REJECTED);
	rnic_conn_close(conn, true);
}

static void take_request(struct rnic_conn *conn, const struct mpa_params *parsed)
{
	struct rnicpi_cm_end *listener, *end = NULL;
	struct rnicpi_cm_addr local, peer;
	u64 service;

	conn->revision = conn->mpa.revision;
	conn->enhanced = parsed->enhanced;
	conn->crc = READ_ONCE(crc) || conn->mpa.flags & MPA_CRC;
	if (parsed->ird & MPA_PEER_TO_PEER)
		conn->ready_by = parsed->ord & MPA_READY_BY_READ &&
				 !(parsed->ord & MPA_READY_BY_WRITE) ?
				 MPA_READY_BY_READ : MPA_READY_BY_WRITE;

	rnic_socket_names(conn->socket.sock, &local, &peer);
	service = conn->by_service ? be64_to_cpu(parsed->header.service) :
				     RNICPI_CM_SPACE_TCP + local.port;
	listener = rnic_find_listener(conn->device, service, &local);
	if (!listener || rnic_goes_by_service(&listener->id) != conn->by_service) {
		rnic_conn_close(conn, false);
		return;
	}
	if (!(conn->mpa.flags & MPA_MARKERS))
		end = rnicpi_cm_report_request(listener, &conn->device->soft.base, 1);
	if (!end) {
		turn_away(conn);
		return;
	}
	local.port = listener->id.local.port;
	if (conn->by_service)
		peer.port = be16_to_cpu(parsed->header.source_port);
	end->id.local = local;
	end->id.peer = peer;
	end->id.qp_type = RNICPI_QP_RC;
	rnic_conn_adopt(conn, end);
	tell_consumer(conn, parsed);
	rnic_conn_enter(conn, CONN_REQUESTED, ANSWER_MS);
}

static void choose_revision(struct rnic_conn *conn, bool is_enhanced)
{
	conn->enhanced = is_enhanced;
	conn->revision = is_enhanced ? 2 : 1;
	conn->ready_by = is_enhanced ? MPA_READY_BY_WRITE : 0;
}

static void redial_in(struct rnic_conn *conn, u32 ms)
{
	conn->redial_at = jiffies + msecs_to_jiffies(ms);
	conn->state = CONN_PAUSING;
}

static void await_mpa_frame(struct rnic_conn *conn, bool is_request)
{
	int err = recv_mpa_frame(conn, is_request ? MPA_REQUEST_KEY : MPA_REPLY_KEY);
	struct mpa_params parsed;

	if (!err && !read_params(&conn->mpa, is_request && conn->by_service, &parsed))
		err = -EPROTO;
	if (!err) {
		conn->peer_ird = parsed.ird & MPA_DEPTH_MASK;
		conn->peer_ord = parsed.ord & MPA_DEPTH_MASK;
		(is_request ? take_request : take_reply)(conn, &parsed);
	} else if (err == -EPROTO) {
		rnic_count(conn->device, RNIC_BAD_HANDSHAKES, 1);
		rnic_conn_fail(conn, err, "the peer does not speak MPA, or not rightly");
	} else if (err != -EAGAIN && conn->end && conn->by_service) {
		/* The service port has no other way to say so. */
		end_as_refused(conn, RNICPI_CM_REJECT_NO_LISTENER);
	} else if (err == -ECONNRESET && !is_request && conn->enhanced && !conn->mpa_size) {
		/* A peer that knows only MPA revision 1 resets a request of revision 2. */
		choose_revision(conn, false);
		redial_in(conn, 0);
	} else if (err != -EAGAIN) {
		rnic_conn_fail(conn, -ECONNRESET, "the peer closed without an answer");
	}
}

static int call_peer(struct socket *sock, const struct rnicpi_cm_id *id)
{
	struct rnicpi_cm_addr peer = id->peer;

	peer.ifindex = peer.ifindex ?: id->local.ifindex;
	return rnic_socket_connect(sock, &peer,
				   rnic_goes_by_service(id) ? rnic_service_port : peer.port);
}

/*
 * Programs such as perftest tell their client to call just before they listen. They
 * count on a client that is slower than ours, so a refused call is repeated a few times.
 */
static bool will_redial(struct rnic_conn *conn)
{
	if (conn->by_service || conn->redials == REDIALS)
		return false;
	/* If a listener hung up on us, that was because it was leaving. */
	choose_revision(conn, READ_ONCE(enhanced));
	redial_in(conn, REDIAL_MS << conn->redials++);
	return true;
}

static void redial(struct rnic_conn *conn)
{
	struct sockaddr nobody = { .sa_family = AF_UNSPEC };
	struct socket *sock = conn->socket.sock;

	conn->state = CONN_DIALING;
	if (kernel_connect(sock, (struct sockaddr_unsized *)&nobody, sizeof(nobody), 0) ||
	    call_peer(sock, &conn->end->id))
		end_as_refused(conn, RNICPI_CM_REJECT_NO_LISTENER);
}

static void await_tcp(struct rnic_conn *conn)
{
	struct sock *sk = conn->socket.sock->sk;
	int err;

	if (inet_sk_state_load(sk) == TCP_SYN_SENT)
		return;
	err = sock_error(sk) ?: send_mpa_frame(conn, MPA_REQUEST_KEY, 0);
	if (err == -ECONNREFUSED && will_redial(conn))
		return;
	if (!err)
		conn->state = CONN_AWAITING_REPLY;
	else if (err == -ECONNREFUSED)
		end_as_refused(conn, RNICPI_CM_REJECT_NO_LISTENER);
	else
		rnic_conn_fail(conn, err, err == -EHOSTUNREACH ? "no host has that address" :
								 "TCP could not connect");
}

/* Takes a connection as far as what has arrived allows. */
void rnic_handshake(struct rnic_conn *conn)
{
	if (conn->state == CONN_PAUSING && time_after_eq(jiffies, conn->redial_at))
		redial(conn);
	if (conn->state == CONN_DIALING)
		await_tcp(conn);
	if (conn->state == CONN_AWAITING_REPLY || conn->state == CONN_AWAITING_REQUEST)
		await_mpa_frame(conn, conn->state == CONN_AWAITING_REQUEST);
	if (conn->state == CONN_REQUESTED &&
	    READ_ONCE(conn->socket.sock->sk->sk_shutdown) & RCV_SHUTDOWN)
		rnic_conn_fail(conn, -ECONNRESET, "the peer gave up before it was answered");
}

static struct socket *dial(struct rnicpi_cm_id *id, u16 own_port)
{
	struct socket *sock = rnic_socket_create(rnic_device(id->device), id->peer.family);
	int err;

	if (IS_ERR(sock))
		return sock;
	err = rnic_socket_bind(sock, &id->local, own_port) ?: call_peer(sock, id);
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

static int rnic_connect(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	struct rnicpi_cm_id *id = &end->id;
	struct rnic_conn *conn;
	struct socket *sock;

	if (id->space.flags || id->peer.family == RNICPI_CM_GID)
		return rnicpi_cm_refuse(end, -EOPNOTSUPP, "iWARP connects RC QPs, by IP address");
	/* The ID's port may be in use in TCP itself, which then picks another. */
	sock = dial(id, rnic_goes_by_service(id) ? 0 : id->local.port);
	if (sock == ERR_PTR(-EADDRINUSE) || sock == ERR_PTR(-EADDRNOTAVAIL))
		sock = dial(id, 0);
	if (IS_ERR(sock))
		return rnicpi_cm_refuse(end, PTR_ERR(sock), "TCP cannot connect: %pe", sock);

	conn = rnic_conn_create(rnic_device(id->device), sock, CONN_DIALING, params->timeout_ms);
	if (!conn || rnic_conn_make_buffers(conn, end->qp)) {
		if (conn)
			rnic_conn_close(conn, false);
		else
			sock_release(sock);
		return rnicpi_cm_refuse(end, -ENOMEM, "no memory for the connection");
	}
	rnic_conn_adopt(conn, end);
	conn->params = *params;
	conn->by_service = rnic_goes_by_service(id);
	conn->crc = READ_ONCE(crc);
	choose_revision(conn, READ_ONCE(enhanced));
	return 0;
}

static int rnic_accept(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	struct rnic_conn *conn = end->transport;
	int err;

	if (rnic_conn_make_buffers(conn, end->qp))
		return rnicpi_cm_refuse(end, -ENOMEM, "no memory for the connection");
	conn->params = *params;
	/* MPA_NO_DEPTH is above any of ours. */
	if (conn->enhanced) {
		conn->params.max_rd_atomic = min_t(u16, params->max_rd_atomic, conn->peer_ird);
		conn->params.max_dest_rd_atomic =
			min_t(u16, params->max_dest_rd_atomic, conn->peer_ord);
	}
	err = rnic_qp_prepare(conn);
	if (err)
		return err;
	/* If this fails, so has TCP, which the QP finds on its first turn. */
	if (send_mpa_frame(conn, MPA_REPLY_KEY, 0))
		kernel_sock_shutdown(conn->socket.sock, SHUT_RDWR);
	start_stream(conn, false);
	return 0;
}

static int rnic_reject(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	struct rnic_conn *conn = end->transport;

	conn->params = *params;
	turn_away(conn);
	return 0;
}

/* The QP is in ERR and has let the connection go, whose work then reports the end. */
static void rnic_disconnect(struct rnicpi_cm_end *end)
{
}

static void rnic_release(struct rnicpi_cm_end *end)
{
	struct rnic_conn *conn = end->transport;

	if (conn && conn->state == CONN_REQUESTED) {
		conn->params.private_size = 0;
		turn_away(conn);
	} else if (conn) {
		rnic_conn_close(conn, conn->state == CONN_STREAMING);
	}
}

const struct rnicpi_cm_ops rnic_cm_ops = {
	.listen = rnic_listen,
	.unlisten = rnic_unlisten,
	.connect = rnic_connect,
	.accept = rnic_accept,
	.reject = rnic_reject,
	.disconnect = rnic_disconnect,
	.release = rnic_release,
};
