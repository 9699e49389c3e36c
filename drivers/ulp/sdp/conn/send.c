// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Writing to a connection.
 */
#include <net/tcp.h>

#include "conn.h"

/* How much of a long write is gathered before it is sent. */
#define BURST		SZ_64K
#define CORK_MS		200

static u32 send_limit(const struct sdp_conn *conn)
{
	u32 limit = READ_ONCE(conn->sk->sk_sndbuf);

	return sdp_memory_is_short() ? min_t(u32, limit, SDP_BUFFER_SIZE) : limit;
}

/* As on TCP, a third of the room must be free. */
bool sdp_is_writable(const struct sdp_conn *conn)
{
	return conn->tx.unsent <= send_limit(conn) / 3 * 2 && !conn->tx.clone;
}

static int wait_for_room(struct sdp_conn *conn, long *timeout)
{
	struct sdp_tx *tx = &conn->tx;
	int err = 0;

	while (!err && sdp_can_write(conn) && !sdp_is_writable(conn)) {
		tx->due = tx->unsent;
		tx->blocked = true;
		err = sdp_wait(conn, timeout, TASK_INTERRUPTIBLE, &tx->writer);
	}
	return sdp_can_write(conn) ? err : -EPIPE;
}

static int add_buffer(struct sdp_conn *conn)
	__must_hold(&conn->lock)
{
	struct sdp_tx *tx = &conn->tx;
	struct sdp_buffer *buffer = list_first_entry_or_null(&tx->spares, struct sdp_buffer, node);

	if (buffer) {
		list_del(&buffer->node);
	} else {
		sdp_unlock(conn);
		buffer = sdp_buffer_alloc();
		sdp_lock(conn);
		if (!buffer)
			return -ENOMEM;
	}
	buffer->start = 0;
	buffer->end = 0;
	list_add_tail(&buffer->node, &tx->waiting);
	tx->filling = buffer;
	return 0;
}

/* Adds to the stream what has been put in the buffer that is filling. */
static void commit(struct sdp_conn *conn, u32 size)
{
	struct sdp_tx *tx = &conn->tx;

	/* Data that cannot go at once is timed from here. */
	if (!tx->unsent && sdp_credits(conn) < SDP_CREDITS_FOR_PAYLOAD)
		sdp_note_progress(conn);
	tx->filling->end += size;
	if (tx->filling->end == SDP_BUFFER_SIZE)
		tx->filling = NULL;
	tx->unsent += size;
	conn->info.sent_copied += size;
}

/* For when no writer can be copying. There must be enough spare buffers. */
void sdp_append(struct sdp_conn *conn, const void *data, u32 size)
{
	struct sdp_tx *tx = &conn->tx;

	while (size && (tx->filling || !add_buffer(conn))) {
		u32 piece = min_t(u32, size, SDP_BUFFER_SIZE - tx->filling->end);

		memcpy(tx->filling->data + tx->filling->end, data, piece);
		commit(conn, piece);
		data += piece;
		size -= piece;
	}
	tx->due = tx->unsent;
}

/* Returns how much was copied, up to the end of one buffer. */
static ssize_t copy_in(struct sdp_conn *conn, struct iov_iter *from, long *timeout)
	__must_hold(&conn->lock)
{
	struct sdp_tx *tx = &conn->tx;
	struct sdp_buffer *buffer;
	size_t size;
	int err = 0;

	if (tx->unsent >= send_limit(conn) || tx->clone)
		err = wait_for_room(conn, timeout);
	if (!err && !tx->filling)
		err = add_buffer(conn);
	if (err)
		return err;

	buffer = tx->filling;
	size = min_t(size_t, iov_iter_count(from), SDP_BUFFER_SIZE - buffer->end);
	if (tx->unsent >= BURST)
		sdp_unlock(conn);
	else
		spin_unlock_bh(&conn->lock);
	err = copy_from_iter_full(buffer->data + buffer->end, size, from) ? 0 : -EFAULT;
	sdp_lock(conn);
	if (err || !sdp_can_write(conn))
		return err ?: -EPIPE;
	commit(conn, size);
	return size;
}

static bool suits_zero_copy(const struct sdp_conn *conn, const struct msghdr *msg, u32 threshold)
{
	const struct sdp_tx *tx = &conn->tx;

	return threshold && user_backed_iter(&msg->msg_iter) &&
	       iov_iter_single_seg_count(&msg->msg_iter) >= threshold &&
	       jiffies - tx->refused_at >= tx->src_avail_pause && !tx->clone &&
	       !sdp_memory_is_spent();
}

static void finish_write(struct sdp_conn *conn, int flags)
{
	struct sdp_tx *tx = &conn->tx;
	bool corked = flags & MSG_MORE || tcp_sk(conn->sk)->nonagle & TCP_NAGLE_CORK;

	tx->wrote_after_disconn = conn->rx.finished;
	if (flags & MSG_OOB)
		tx->urgent_end = tx->unsent;
	if (corked && !(flags & MSG_OOB))
		sdp_conn_flush_in(conn, CORK_MS);
	else
		tx->due = tx->unsent;
}

/* The last write said MSG_MORE, and was wrong. */
void sdp_send_no_more(struct sdp_conn *conn)
{
	sdp_lock(conn);
	if (!(tcp_sk(conn->sk)->nonagle & TCP_NAGLE_CORK))
		conn->tx.due = conn->tx.unsent;
	sdp_unlock(conn);
}

/* A peer that left in order is missed only by a write. */
static int check_open(struct sdp_conn *conn)
{
	if (likely(sdp_can_write(conn)))
		return 0;
	if (conn->ended && conn->tx.state == SDP_TX_OPEN) {
		conn->tx.state = SDP_TX_SHUT;
		conn->events |= SDP_NEWS_STATE;
	}
	return -EPIPE;
}

/* Returns the notice that MSG_ZEROCOPY asks for, NULL, or an ERR_PTR(). */
static struct ubuf_info *prepare_notice(struct sock *sk, struct msghdr *msg)
{
	struct ubuf_info *notice;

	/* io_uring brings its own, and sends it when we return. */
	if (likely(!(msg->msg_flags & MSG_ZEROCOPY)) || msg->msg_ubuf || !msg_data_left(msg) ||
	    !sock_flag(sk, SOCK_ZEROCOPY))
		return NULL;
	/* No page stays pinned, so none is charged, and the notice says that we copied. */
	notice = compat_zerocopy_realloc(sk, 0, NULL, false);
	if (!notice)
		return ERR_PTR(-ENOBUFS);
	uarg_to_msgzc(notice)->zerocopy = 0;
	return notice;
}

/* @zcopy_threshold is SDP_ZCOPY_THRESH. */
int sdp_send(struct sdp_conn *conn, struct msghdr *msg, int zcopy_threshold)
{
	int flags = msg->msg_flags;
	long timeout = sock_sndtimeo(conn->sk, flags & MSG_DONTWAIT);
	u32 threshold = zcopy_threshold < 0 ? READ_ONCE(sdp_zcopy_threshold) : zcopy_threshold;
	struct ubuf_info *notice;
	ssize_t result;
	size_t sent = 0;

	if (flags & MSG_OOB || !timeout)
		threshold = 0;
	if (mutex_lock_killable(&conn->tx.writer))
		return -EINTR;
	notice = prepare_notice(conn->sk, msg);
	if (IS_ERR(notice)) {
		mutex_unlock(&conn->tx.writer);
		return PTR_ERR(notice);
	}
	sdp_lock(conn);
	result = check_open(conn);
	while (result >= 0 && msg_data_left(msg)) {
		result = 0;
		if (suits_zero_copy(conn, msg, threshold))
			result = sdp_send_zcopy(conn, &msg->msg_iter, &timeout);
		result = result ?: copy_in(conn, &msg->msg_iter, &timeout);
		sent += max_t(ssize_t, result, 0);
	}
	if (sent)
		finish_write(conn, flags);
	sdp_unlock(conn);
	if (sent)
		net_zcopy_put(notice);
	else
		net_zcopy_put_abort(notice, true);
	mutex_unlock(&conn->tx.writer);
	return sent ?: sk_stream_error(conn->sk, flags, result);
}
