// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reading from a connection.
 */
#include <net/tcp.h>

#include "conn.h"

/* For reads below this, pinning costs more than the copies that it saves. */
#define MIN_FETCH SZ_16K

struct reading {
	struct sdp_conn *conn;
	struct iov_iter *to;
	int flags;
	size_t size;
	size_t done;
	u32 peeked; /* how far into the stream a peek is */
	long timeout;
};

/* Two are for control messages. */
u32 sdp_receives_for(u32 rcvbuf)
{
	return clamp_val(DIV_ROUND_UP(rcvbuf, SDP_BUFFER_SIZE) + SDP_CREDITS_FOR_CONTROL,
			 SDP_MIN_RECEIVES, SDP_MAX_RECEIVES);
}

u32 sdp_readable_bytes(const struct sdp_conn *conn)
{
	return conn->rx.urgent && !sdp_urgent_is_inline(conn) ? conn->rx.urgent_offset :
								conn->rx.unread;
}

bool sdp_is_readable(const struct sdp_conn *conn)
{
	const struct sdp_rx *rx = &conn->rx;
	u32 unread = rx->unread - (sdp_at_mark(conn) && !sdp_urgent_is_inline(conn));

	/* In the last two cases nothing more comes before a read. */
	return unread >= sock_rcvlowat(conn->sk, 0, INT_MAX) || rx->src_avail_left ||
	       (unread && rx->receives < SDP_CREDITS_FOR_PAYLOAD);
}

/* Doubles the buffers of a connection that ran out, up to what SO_RCVBUF allows. */
static void grow(struct sdp_conn *conn)
	__must_hold(&conn->lock)
{
	u32 limit = sdp_receives_for(READ_ONCE(conn->sk->sk_rcvbuf));
	struct sdp_rx *rx = &conn->rx;
	struct sdp_buffer *buffer, *next;
	u32 count = rx->buffers;
	LIST_HEAD(buffers);

	rx->starved = false;
	if (count >= limit || conn->ended || sdp_memory_is_short())
		return;
	sdp_unlock(conn);
	count = sdp_buffers_alloc(&buffers, min(count, limit - count));
	sdp_lock(conn);
	rx->buffers += count;
	list_for_each_entry_safe(buffer, next, &buffers, node)
		sdp_post_receive(conn, buffer);
}

static void advance(struct reading *reading, u32 size)
{
	if (reading->flags & MSG_PEEK)
		reading->peeked += size;
	else
		sdp_consume(reading->conn, size);
}

/* Copies from one buffer, and not past the urgent mark. */
static ssize_t copy_out(struct reading *reading)
	__must_hold(&reading->conn->lock)
{
	struct sdp_conn *conn = reading->conn;
	struct sdp_rx *rx = &conn->rx;
	struct sdp_buffer *buffer;
	u32 offset = reading->peeked;
	bool copied = true;
	size_t size;

	list_for_each_entry(buffer, &rx->filled, node) {
		if (offset < buffer->end - buffer->start)
			break;
		offset -= buffer->end - buffer->start;
	}
	offset += buffer->start;
	size = min_t(size_t, reading->size - reading->done, buffer->end - offset);
	if (rx->urgent && rx->urgent_offset > reading->peeked)
		size = min_t(size_t, size, rx->urgent_offset - reading->peeked);

	if (!(reading->flags & MSG_TRUNC)) {
		rx->copying = true;
		sdp_unlock(conn);
		copied = copy_to_iter(buffer->data + offset, size, reading->to) == size;
		sdp_lock(conn);
		rx->copying = false;
	}
	if (!copied)
		return -EFAULT;
	advance(reading, size);
	return size;
}

static ssize_t take_src_avail(struct reading *reading)
{
	if (reading->timeout && !(reading->flags & (MSG_PEEK | MSG_TRUNC)) &&
	    reading->size >= MIN_FETCH && user_backed_iter(reading->to))
		return sdp_fetch(reading->conn, reading->to, reading->size - reading->done);
	sdp_refuse_src_avail(reading->conn);
	return 0;
}

/* Returns 0 at the end of the stream, or with enough done; or an errno. */
static int read_stream(struct reading *reading, size_t enough)
{
	struct sdp_conn *conn = reading->conn;
	struct sdp_rx *rx = &conn->rx;
	ssize_t result;

	do {
		bool at_mark = rx->urgent && rx->urgent_offset == reading->peeked;

		result = 0;
		if (at_mark && reading->done)
			return 0;
		if (rx->starved)
			grow(conn);
		else if (at_mark && !sdp_urgent_is_inline(conn))
			advance(reading, 1);
		else if (rx->unread > reading->peeked)
			result = reading->size ? copy_out(reading) : -ENODATA;
		else if (rx->src_avail_left)
			result = take_src_avail(reading);
		else if (reading->done < enough && !rx->finished && !conn->ended && !rx->shut)
			result = sdp_wait(conn, &reading->timeout, TASK_INTERRUPTIBLE, &rx->reader);
		else
			return reading->done || rx->finished ? 0 : sock_error(conn->sk);
		reading->done += max_t(ssize_t, result, 0);
	} while (result >= 0 && (reading->done < reading->size || !reading->size));
	/* A read of nothing waits for data, as on TCP. */
	return result == -ENODATA ? 0 : min_t(ssize_t, result, 0);
}

static int receive_urgent(struct sdp_conn *conn, struct msghdr *msg, size_t size, int flags)
{
	struct sdp_rx *rx = &conn->rx;
	int err = 0;
	u8 byte;

	sdp_lock(conn);
	if (sdp_urgent_is_inline(conn))
		err = -EINVAL;
	else if (rx->urgent != SDP_URGENT_PRESENT)
		err = rx->urgent_announced ? -EAGAIN : -EINVAL;
	else if (!(flags & MSG_PEEK))
		rx->urgent = SDP_URGENT_TAKEN;
	byte = rx->urgent_byte;
	sdp_unlock(conn);
	if (err)
		return err;

	msg->msg_flags |= size ? MSG_OOB : MSG_OOB | MSG_TRUNC;
	if (!size)
		return 0;
	return flags & MSG_TRUNC || !memcpy_to_msg(msg, &byte, 1) ? 1 : -EFAULT;
}

/* For TCP_INQ and io_uring. As on TCP, the end of the stream counts as a byte. */
static int bytes_left(const struct sdp_conn *conn)
{
	return conn->rx.unread ?: conn->rx.finished || conn->ended;
}

int sdp_receive(struct sdp_conn *conn, struct msghdr *msg, size_t size, int flags)
{
	struct reading reading = {
		.conn = conn,
		.to = &msg->msg_iter,
		.flags = flags,
		.size = size,
		.timeout = sock_rcvtimeo(conn->sk, flags & MSG_DONTWAIT),
	};
	bool tells_inq = tcp_sk(conn->sk)->recvmsg_inq;
	int err;

	msg->msg_namelen = 0;
	if (flags & MSG_OOB)
		return receive_urgent(conn, msg, size, flags);
	if (mutex_lock_killable(&conn->rx.reader))
		return -EINTR;
	reading.peeked = max(sk_peek_offset(conn->sk, flags), 0);
	sdp_lock(conn);
	err = read_stream(&reading, sock_rcvlowat(conn->sk, flags & MSG_WAITALL, size));
	if (tells_inq || msg->msg_get_inq)
		msg->msg_inq = bytes_left(conn);
	sdp_unlock(conn);
	if (flags & MSG_PEEK)
		sk_peek_offset_fwd(conn->sk, reading.done);
	else
		sk_peek_offset_bwd(conn->sk, reading.done);
	mutex_unlock(&conn->rx.reader);
	if (tells_inq && (reading.done || !err))
		put_cmsg(msg, SOL_TCP, TCP_CM_INQ, sizeof(msg->msg_inq), &msg->msg_inq);
	return reading.done ?: err;
}
