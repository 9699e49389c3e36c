// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The messages that arrive, all of them hostile, and the stream that they make.
 * A function that returns text returns NULL, or how the peer broke the protocol.
 */
#include <linux/unaligned.h>

#include "conn.h"

/* A payload up to this size joins the last, so that small writes use up no buffers. */
#define MERGE_LIMIT	SZ_4K
#define CREDIT_DELAY_MS		20

/* The buffer may be on a list. */
void sdp_post_receive(struct sdp_conn *conn, struct sdp_buffer *buffer)
{
	const struct rnicpi_sge sge[] = {
		{ (uintptr_t)&buffer->header, sizeof(buffer->header), conn->lkey },
		{ (uintptr_t)buffer->data, SDP_BUFFER_SIZE, conn->lkey },
	};
	const struct rnicpi_recv_wr wr = { .sg_list = sge, .num_sge = ARRAY_SIZE(sge) }, *bad_wr;

	list_move_tail(&buffer->node, &conn->rx.posted);
	conn->rx.receives++;
	conn->rx.credit_delayed = false;
	if (!conn->ended && rnicpi_post_recv(conn->qp, &wr, &bad_wr))
		sdp_conn_end(conn, ECONNABORTED, "its QP refused a receive");
}

/* Takes bytes off the start of the stream, within its first buffer. */
void sdp_consume(struct sdp_conn *conn, u32 size)
{
	struct sdp_rx *rx = &conn->rx;
	struct sdp_buffer *buffer = list_first_entry(&rx->filled, struct sdp_buffer, node);

	rx->unread -= size;
	if (size > rx->urgent_offset)
		rx->urgent = SDP_URGENT_NONE;
	else
		rx->urgent_offset -= size;
	buffer->start += size;
	if (buffer->start == buffer->end)
		sdp_post_receive(conn, buffer);
}

static void announce_urgent(struct sdp_conn *conn)
{
	if (!conn->rx.urgent_announced)
		conn->events |= SDP_NEWS_URGENT;
	conn->rx.urgent_announced = true;
}

/* As on TCP, an older urgent byte becomes plain data, unless it is the next to be read. */
static void mark_urgent(struct sdp_conn *conn, u8 byte)
{
	struct sdp_rx *rx = &conn->rx;

	if (sdp_at_mark(conn) && !sdp_urgent_is_inline(conn) && !rx->copying)
		sdp_consume(conn, 1);
	announce_urgent(conn);
	rx->urgent_announced = false;
	rx->urgent = SDP_URGENT_PRESENT;
	rx->urgent_byte = byte;
	rx->urgent_offset = rx->unread - 1;
}

static void append(struct sdp_conn *conn, struct sdp_buffer *buffer)
{
	struct sdp_rx *rx = &conn->rx;
	struct sdp_buffer *last = list_last_entry(&rx->filled, struct sdp_buffer, node);
	u32 size = buffer->end - buffer->start;

	if (rx->unread && size <= MERGE_LIMIT && size <= SDP_BUFFER_SIZE - last->end) {
		memcpy(last->data + last->end, buffer->data + buffer->start, size);
		last->end += size;
		buffer->start = buffer->end;
	} else {
		list_move_tail(&buffer->node, &rx->filled);
	}
	rx->unread += size;
	conn->info.received_copied += size;
}

static const char *take_payload(struct sdp_conn *conn, struct sdp_buffer *buffer, u32 credits)
{
	struct sdp_rx *rx = &conn->rx;
	u8 last_byte = buffer->data[buffer->end - 1];
	bool urgent = buffer->header.flags & SDP_OOB_PRES;

	if (credits < SDP_CREDITS_FOR_PAYLOAD)
		return "the peer sent data with the credits that are kept for control";
	if (rx->finished)
		return "the peer sent data after its DisConn";
	if (rx->src_avail_left || rx->rd_compl_pending)
		return "the peer sent data before its SrcAvail was answered";
	if (conn->orphaned || (rx->shut && conn->tx.state != SDP_TX_OPEN))
		return "data came after the socket was closed";

	/* A source may take the RdmaRdCompl that crossed its cancel as the whole answer. */
	rx->send_sm_pending = false;
	append(conn, buffer);
	if (urgent)
		mark_urgent(conn, last_byte);
	if (credits == SDP_CREDITS_FOR_PAYLOAD)
		rx->starved = true;
	conn->events |= SDP_NEWS_READABLE;
	return NULL;
}

static const char *take_src_avail(struct sdp_conn *conn, struct sdp_buffer *buffer, u32 credits)
{
	const struct sdp_src_avail *src_avail = (const struct sdp_src_avail *)buffer->data;
	struct sdp_rx *rx = &conn->rx;
	const char *fault;
	u32 carried;

	if (buffer->end <= sizeof(*src_avail))
		return "the peer's SrcAvail has no payload";
	carried = buffer->end - sizeof(*src_avail);
	if (be32_to_cpu(src_avail->length) < carried)
		return "the peer's SrcAvail carries more than it offers";
	buffer->start = sizeof(*src_avail);
	fault = take_payload(conn, buffer, credits);
	if (fault || conn->ended)
		return fault;

	rx->src_avail_left = be32_to_cpu(src_avail->length) - carried;
	rx->src_avail_addr = be64_to_cpu(src_avail->addr) + carried;
	rx->src_avail_rkey = be32_to_cpu(src_avail->rkey);
	rx->src_avail_cancelled = false;
	/* With nothing to fetch, the source still waits for an answer. */
	rx->send_sm_pending = !rx->src_avail_left;
	return NULL;
}

static void take_cancel(struct sdp_conn *conn)
{
	if (conn->rx.fetching)
		conn->rx.src_avail_cancelled = true;
	else if (conn->rx.src_avail_left)
		sdp_refuse_src_avail(conn);
}

/* An answer that was sent before the SrcAvail came is for an earlier one. */
static bool answers_src_avail(const struct sdp_conn *conn)
{
	return sdp_src_avail_is_out(conn) &&
	       (s32)(conn->tx.mseq_acked - conn->tx.src_avail_mseq) >= 0;
}

static const char *take_answer(struct sdp_conn *conn, u32 fetched, bool refused)
{
	struct sdp_tx *tx = &conn->tx;

	if (!answers_src_avail(conn))
		return NULL;
	if (fetched > tx->src_avail_left)
		return "the peer claims to have read more than was offered";
	tx->src_avail_left -= fetched;
	conn->info.sent_zero_copied += fetched;
	if (refused || !tx->src_avail_left)
		tx->src_avail = SDP_SRC_AVAIL_NONE;
	conn->events |= SDP_NEWS_PROGRESS;
	return NULL;
}

static const char *take_disconn(struct sdp_conn *conn)
{
	if (conn->rx.finished)
		return "the peer sent a second DisConn";
	if (conn->rx.src_avail_left)
		return "the peer sent a DisConn before its SrcAvail was answered";
	conn->rx.finished = true;
	conn->events |= SDP_NEWS_STATE;
	return NULL;
}

static const char *take_control(struct sdp_conn *conn, const struct sdp_buffer *buffer)
{
	enum sdp_mid mid = buffer->header.mid;
	bool has_value = mid == SDP_RDMA_RD_COMPL || mid == SDP_CH_RCV_BUF;

	if (buffer->end != (has_value ? sizeof(__be32) : 0))
		return "the peer's message has the wrong length for its kind";
	switch (mid) {
	case SDP_DATA:
		return NULL;
	case SDP_DISCONN:
		return take_disconn(conn);
	case SDP_ABORT_CONN:
		return "the peer aborted the connection";
	case SDP_SEND_SM:
		return take_answer(conn, 0, true);
	case SDP_RDMA_RD_COMPL:
		return take_answer(conn, get_unaligned_be32(buffer->data), false);
	case SDP_SRC_AVAIL_CANCEL:
		take_cancel(conn);
		return NULL;
	case SDP_CH_RCV_BUF:
		conn->rx.rcv_buf_ack_pending = true;
		return NULL;
	default:
		return "the peer sent a kind of message that combined mode does not have";
	}
}

static const char *take_header(struct sdp_conn *conn, const struct sdp_bsdh *header, u32 length)
{
	struct sdp_tx *tx = &conn->tx;
	u32 acked = be32_to_cpu(header->mseq_ack), bufs = be16_to_cpu(header->bufs);

	if (length < sizeof(*header) || be32_to_cpu(header->length) != length)
		return "the peer's message is not as long as it says";
	if (be32_to_cpu(header->mseq) != conn->rx.mseq + 1)
		return "the peer's message is out of sequence";
	if (!sdp_peer_credits(conn))
		return "the peer sent a message without credit";
	if (acked - tx->mseq_acked > tx->mseq - tx->mseq_acked)
		return "the peer acknowledged a message that was not sent";
	if (bufs < tx->mseq - acked)
		return "the peer took back credit that is spent";

	conn->rx.mseq++;
	tx->mseq_acked = acked;
	tx->mseq_limit = acked + bufs;
	sdp_delivered(conn, acked);
	return NULL;
}

void sdp_arrived(struct sdp_conn *conn, u32 length)
{
	struct sdp_rx *rx = &conn->rx;
	struct sdp_buffer *buffer = list_first_entry(&rx->posted, struct sdp_buffer, node);
	const struct sdp_bsdh header = buffer->header;
	u32 credits = sdp_peer_credits(conn);
	const char *fault = take_header(conn, &header, length);

	if (fault)
		goto reset;
	if (unlikely(conn->tentative))
		conn->events |= SDP_NEWS_STATE;
	rx->receives--;
	buffer->start = 0;
	buffer->end = length - sizeof(header);
	if (header.flags & SDP_OOB_PEND)
		announce_urgent(conn);
	if (header.mid == SDP_SRC_AVAIL)
		fault = take_src_avail(conn, buffer, credits);
	else if (header.mid == SDP_DATA && buffer->end)
		fault = take_payload(conn, buffer, credits);
	else
		fault = take_control(conn, buffer);
	if (fault)
		goto reset;

	/* Unless it has joined the stream. */
	if (list_is_first(&buffer->node, &rx->posted))
		sdp_post_receive(conn, buffer);
	/* Two ends that are both full would answer each other's updates for ever. */
	if (header.mid == SDP_DATA && length == sizeof(header) &&
	    rx->receives <= SDP_CREDITS_FOR_PAYLOAD) {
		rx->credit_delayed = true;
		sdp_conn_flush_in(conn, CREDIT_DELAY_MS);
	}
	return;

reset:
	sdp_conn_end(conn, ECONNRESET, fault);
}
