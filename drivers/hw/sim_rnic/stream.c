// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MPA's receiving side: finding frames in TCP's stream, and checking their CRCs.
 * A frame is used where it lies, unless it comes in pieces.
 */
#include <linux/crc32c.h>
#include <linux/unaligned.h>
#include <net/tcp.h>

#include "rnic.h"

#define MAX_SPANS	4
#define FIRST_WAIT_NS	(20 * NSEC_PER_USEC)
#define WAIT_STEPS	9

struct intake {
	struct rnicpi_soft_engine *engine;
	struct rnic_qp *qp;
	long turn_end;
	bool stalled;
};

static void copy_out(void *to, const struct rnicpi_soft_span *spans, u32 offset, u32 length)
{
	struct rnicpi_soft_span room;

	rnicpi_soft_kernel_span(&room, to, length);
	rnicpi_soft_copy(&room, &(struct rnicpi_soft_payload){ spans, offset, length });
}

static bool crc_is_right(const struct rnicpi_soft_span *spans, u32 size)
{
	u32 crc = U32_MAX, left = size - MPA_CRC_SIZE;
	__le32 given;

	copy_out(&given, spans, left, sizeof(given));
	for (; left; spans++) {
		u32 length = min(left, spans->length);

		crc = crc32c(crc, (const void *)spans->start, length);
		left -= length;
	}
	return le32_to_cpu(given) == ~crc;
}

/* Returns false if the frame must be offered again later. */
static bool take_frame(struct intake *intake, const struct rnicpi_soft_span *spans, u32 size)
{
	struct rnic_qp *qp = intake->qp;
	struct rnic_frame frame;
	u32 length;

	intake->engine->budget -= size + RNICPI_SOFT_PACKET_COST / 4;
	if (qp->conn->crc && unlikely(!crc_is_right(spans, size))) {
		rnic_count(qp->conn->device, RNIC_CRC_ERRORS, 1);
		rnic_terminate(intake->engine, qp, TERM_CRC, NULL, "a frame's CRC is wrong");
		return true;
	}
	copy_out(&frame.header, spans, 0, min_t(u32, size, sizeof(frame.header)));
	length = MPA_LENGTH_SIZE + be16_to_cpu(frame.header.length);
	frame.header_size = min_t(u32, length, sizeof(frame.header));
	frame.payload = (struct rnicpi_soft_payload){ .spans = spans, .length = length };
	intake->stalled = !rnic_receive(intake->engine, qp, &frame);
	if (!intake->stalled)
		rnic_count(qp->conn->device, RNIC_RX_PACKETS, 1);
	return !intake->stalled;
}

static u32 buffered_size(const struct rnic_conn *conn)
{
	return conn->in_size < MPA_LENGTH_SIZE ? MPA_LENGTH_SIZE :
						 MPA_FRAME_SIZE(get_unaligned_be16(conn->in));
}

static void take_buffered(struct intake *intake)
{
	struct rnic_conn *conn = intake->qp->conn;
	struct rnicpi_soft_span span;

	if (conn->in_size != buffered_size(conn))
		return;
	rnicpi_soft_kernel_span(&span, conn->in, conn->in_size);
	if (take_frame(intake, &span, conn->in_size))
		conn->in_size = 0;
}

/* Returns the size of the frame at @offset if @spans now hold it whole, or else 0. */
static u32 view_frame(struct sk_buff *skb, u32 offset, u32 available,
		      struct rnicpi_soft_span *spans)
{
	struct skb_seq_state state;
	u32 size, seen = 0, length;
	const u8 *data;
	__be16 field;

	if (available < sizeof(field) || skb_copy_bits(skb, offset, &field, sizeof(field)))
		return 0;
	size = MPA_FRAME_SIZE(be16_to_cpu(field));
	if (size > available)
		return 0;
	/* With no high memory, what this gives stays mapped. */
	skb_prepare_seq_read(skb, offset, offset + size, &state);
	for (int i = 0; i < MAX_SPANS && seen < size; i++) {
		length = skb_seq_read(seen, &data, &state);
		if (!length)
			return 0;
		rnicpi_soft_kernel_span(&spans[i], data, length);
		seen += length;
	}
	skb_abort_seq_read(&state);
	return seen >= size ? size : 0;
}

static bool may_go_on(const struct intake *intake)
{
	return !intake->stalled && rnic_qp_works(intake->qp) && !intake->qp->soft.recv_held &&
	       intake->engine->budget > intake->turn_end;
}

static int take_bytes(read_descriptor_t *reading, struct sk_buff *skb, unsigned int offset,
		      size_t available)
{
	struct intake *intake = reading->arg.data;
	struct rnic_conn *conn = intake->qp->conn;
	struct rnicpi_soft_span spans[MAX_SPANS];
	u32 used = 0;

	while (used < available && may_go_on(intake)) {
		u32 size = conn->in_size ? 0 :
			   view_frame(skb, offset + used, available - used, spans);

		if (size) {
			used += take_frame(intake, spans, size) ? size : 0;
			continue;
		}
		size = min_t(u32, buffered_size(conn) - conn->in_size, available - used);
		if (skb_copy_bits(skb, offset + used, conn->in + conn->in_size, size)) {
			rnic_stop(intake->engine, intake->qp, -EIO, "TCP's data cannot be read");
			break;
		}
		conn->in_size += size;
		used += size;
		take_buffered(intake);
	}
	reading->count = may_go_on(intake);
	return used;
}

/* Posting a receive rings no doorbell, so this looks again, less and less often. */
static void wait_for_receive(struct rnic_qp *qp)
{
	struct rnic_receiver *rx = &qp->rx;

	if (rnic_qp_wake_within(qp, FIRST_WAIT_NS << rx->waits))
		rx->waits += rx->waits < WAIT_STEPS;
}

/* As on a socket, sending fails at once, and what has arrived can still be received. */
static void stop_sending(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	rnicpi_soft_explain(&qp->soft, "TCP has ended, and its last messages wait for receives");
	rnicpi_soft_fail(engine, &qp->soft, RNICPI_QPS_SQE);
	qp->tx.rd_atomic_pending = 0;
}

/* A time-out goes by the last error on the way, if any. EPIPE is a reset after the peer's FIN. */
static void notice_end(struct rnicpi_soft_engine *engine, struct rnic_qp *qp, struct sock *sk)
{
	if (sk->sk_err && sk->sk_err == (READ_ONCE(sk->sk_err_soft) ?: ETIMEDOUT))
		rnic_stop(engine, qp, -ETIMEDOUT, "the peer has stopped answering");
	else if (sk->sk_err && sk->sk_err != EPIPE)
		rnic_stop(engine, qp, -ECONNRESET, "TCP has failed: %pe", ERR_PTR(-sk->sk_err));
	else if (qp->conn->in_size)
		rnic_stop(engine, qp, -ECONNRESET, "the peer closed within a frame");
	else
		rnic_stop(engine, qp, 0, "the peer disconnected");
}

/* Returns whether there is more to read. */
bool rnic_read_stream(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct intake intake = { engine, qp, engine->budget - 2 * RNICPI_SOFT_SLICE };
	read_descriptor_t reading = { .arg.data = &intake, .count = 1 };
	struct sock *sk = qp->conn->socket.sock->sk;

	/* TCP would give nothing beyond the mark. */
	if (unlikely(tcp_sk(sk)->urg_data))
		rnic_terminate(engine, qp, TERM_STREAM, NULL, "the peer sent urgent data");
	if (may_go_on(&intake))
		take_buffered(&intake);
	if (may_go_on(&intake) && !skb_queue_empty(&sk->sk_receive_queue))
		tcp_read_sock(sk, &reading, take_bytes);
	if (!rnic_qp_works(qp))
		return false;

	qp->rx.waiting = intake.stalled;
	if (unlikely(intake.stalled)) {
		if (sk->sk_err && qp->soft.base.state == RNICPI_QPS_RTS)
			stop_sending(engine, qp);
		wait_for_receive(qp);
		return false;
	}
	qp->rx.waits = 0;
	if (!may_go_on(&intake))
		return true;
	if (unlikely(sk->sk_shutdown & RCV_SHUTDOWN || sk->sk_err))
		notice_end(engine, qp, sk);
	return false;
}
