// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Turning requests and responses into frames, and giving those to TCP.
 *
 * Data is copied into the connection's buffer first. So no memory stays borrowed
 * while TCP has no room, and a CRC is of the bytes that are sent, even if their
 * owner is changing them.
 */
#include <linux/crc32c.h>
#include <linux/unaligned.h>
#include <net/tcp.h>

#include "rnic.h"

#define MIN_FRAME	128U
/* TCP tells of room only once data leaves, so a lack of memory needs a timer. */
#define RETRY_NS	(10 * NSEC_PER_MSEC)

enum step {
	STEP_TAKEN,
	STEP_NONE, /* there is nothing to send */
	STEP_LATER, /* there is, on another turn */
};

static struct rnic_header *open_header(struct rnic_conn *conn)
{
	return (struct rnic_header *)(conn->out + conn->out_end);
}

/* Returns where the frame's data goes. The header's other fields are zero. */
u8 *rnic_start_frame(struct rnic_conn *conn, u8 opcode, bool last)
{
	struct rnic_header *header = open_header(conn);
	enum ddp_queue queue = rdmap_queue(opcode);

	memset(header, 0, UNTAGGED_HEADER_SIZE);
	header->ddp = DDP_VERSION | (last ? DDP_LAST : 0) |
		      (queue == DDP_NO_QUEUE ? DDP_TAGGED : 0);
	header->rdmap = RDMAP_VERSION | opcode;
	if (queue != DDP_NO_QUEUE)
		header->queue = cpu_to_be32(queue);
	return (u8 *)header + rdmap_header_size(opcode);
}

void rnic_end_frame(struct rnic_conn *conn, const u8 *end)
{
	u8 *frame = conn->out + conn->out_end;
	u32 size = end - frame, padded = ALIGN(size, sizeof(u32));

	put_unaligned_be16(size - MPA_LENGTH_SIZE, frame);
	put_unaligned_le32(0, frame + size);
	put_unaligned_le32(conn->crc ? ~crc32c(U32_MAX, frame, padded) : 0, frame + padded);
	conn->out_end += padded + MPA_CRC_SIZE;
	rnic_count(conn->device, RNIC_TX_PACKETS, 1);
}

/* For a message of one frame, whose fields the caller fills in. */
static struct rnic_header *start_message(struct rnic_qp *qp, u8 opcode)
{
	struct rnic_header *header = open_header(qp->conn);

	rnic_start_frame(qp->conn, opcode, true);
	header->msn = cpu_to_be32(++qp->tx.msn[rdmap_queue(opcode)]);
	return header;
}

static void end_qp_frame(struct rnic_qp *qp, const u8 *end, u32 length)
{
	const struct rnic_header *header = open_header(qp->conn);

	trace_rnicpi_transmit(&qp->soft.base, header->rdmap & RDMAP_OPCODE_MASK,
			      header->ddp & DDP_TAGGED ? 0 : be32_to_cpu(header->msn), 1, length);
	rnic_end_frame(qp->conn, end);
}

#define end_message(qp, header, field) \
	end_qp_frame(qp, (u8 *)(header) + offsetofend(struct rnic_header, field), 0)

/* Adapters want each frame to fit in one segment. */
static u32 longest_frame(struct rnic_conn *conn)
{
	u32 mss = tcp_sk(conn->socket.sock->sk)->mss_cache;

	return clamp(round_down(mss, 4U), MIN_FRAME, (u32)RNIC_OUT_SIZE);
}

static u32 frame_share(struct rnic_conn *conn, u8 opcode, u32 left)
{
	return min(left, longest_frame(conn) - rdmap_header_size(opcode) - MPA_CRC_SIZE);
}

static void end_data_frame(struct rnic_qp *qp, u8 *data, const struct rnicpi_soft_span *spans,
			   u32 length)
{
	struct rnicpi_soft_span room;

	rnicpi_soft_kernel_span(&room, data, length);
	rnicpi_soft_copy(&room, &(struct rnicpi_soft_payload){ .spans = spans, .length = length });
	end_qp_frame(qp, data + length, length);
	rnic_count(qp->conn->device, RNIC_TX_BYTES, length);
}

static u8 data_opcode(const struct rnicpi_send_wqe *wqe)
{
	bool solicited = wqe->flags & RNICPI_SEND_SOLICITED;

	switch (wqe->opcode) {
	case RNICPI_WR_SEND:
		return solicited ? RDMAP_SEND_SE : RDMAP_SEND;
	case RNICPI_WR_SEND_INV:
		return solicited ? RDMAP_SEND_SE_INV : RDMAP_SEND_INV;
	default:
		return RDMAP_WRITE;
	}
}

/* If a key is refused, the request has its status. */
static __always_inline bool gather(struct rnic_qp *qp, struct rnicpi_soft_send *send, u32 length,
				   struct rnicpi_soft_buffer *buffer)
{
	struct rnicpi_soft_fault fault;

	fault = rnicpi_soft_gather(&qp->soft, send, qp->tx.offset, length, buffer);
	if (likely(!fault.text))
		return true;
	send->status = RNICPI_WC_LOC_PROT_ERR;
	rnicpi_soft_explain(&qp->soft, "lkey %#x %s", fault.key, fault.text);
	return false;
}

/* Returns whether the data is all staged. If a key is refused, the request has its status. */
static bool stage_data(struct rnic_qp *qp, struct rnicpi_soft_send *send)
{
	struct rnic_header *header = open_header(qp->conn);
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	struct rnic_sender *tx = &qp->tx;
	u8 opcode = data_opcode(wqe), *data;
	u32 length = frame_share(qp->conn, opcode, send->length - tx->offset);
	bool last = tx->offset + length == send->length;
	struct rnicpi_soft_buffer buffer;

	/* Behind a READ or an atomic, a bad key must be found before the message is begun. */
	if (unlikely(!last && !tx->offset && tx->rd_atomic_pending)) {
		if (!gather(qp, send, send->length, &buffer))
			return false;
		rnicpi_soft_return_buffer(&buffer);
	}
	if (!gather(qp, send, length, &buffer))
		return false;
	data = rnic_start_frame(qp->conn, opcode, last);
	if (opcode == RDMAP_WRITE) {
		header->stag = cpu_to_be32(wqe->rdma.rkey);
		header->tagged_offset = cpu_to_be64(wqe->rdma.remote_addr + tx->offset);
	} else {
		if (wqe->opcode == RNICPI_WR_SEND_INV)
			header->stag = cpu_to_be32(wqe->invalidate_rkey);
		header->msn = cpu_to_be32(tx->msn[DDP_QUEUE_SEND] + 1);
		header->offset = cpu_to_be32(tx->offset);
		tx->msn[DDP_QUEUE_SEND] += last;
	}
	end_data_frame(qp, data, buffer.spans, length);
	rnicpi_soft_return_buffer(&buffer);
	tx->offset += length;
	return last;
}

/* RDMAP's immediate data has eight bytes, of which the verbs supply four. */
static void stage_immediate(struct rnic_qp *qp, const struct rnicpi_send_wqe *wqe)
{
	struct rnic_header *header =
		start_message(qp, wqe->flags & RNICPI_SEND_SOLICITED ? RDMAP_IMMEDIATE_SE :
								       RDMAP_IMMEDIATE);

	header->immediate = wqe->imm_data;
	header->immediate_rest = 0;
	end_message(qp, header, immediate_rest);
}

/* The response is known by the request's MSN, so the peer learns no key or address of ours. */
static void stage_rd_atomic(struct rnic_qp *qp, struct rnicpi_soft_send *send)
{
	const struct rnicpi_send_wqe *wqe = &send->wqe;
	bool adds = wqe->opcode == RNICPI_WR_FETCH_ADD;
	struct rnic_header *header;

	if (wqe->opcode == RNICPI_WR_READ) {
		header = start_message(qp, RDMAP_READ_REQUEST);
		header->read = (struct rdmap_read){
			.sink_stag = header->msn,
			.size = cpu_to_be32(send->length),
			.source_stag = cpu_to_be32(wqe->rdma.rkey),
			.source_offset = cpu_to_be64(wqe->rdma.remote_addr),
		};
		end_message(qp, header, read);
	} else {
		header = start_message(qp, RDMAP_ATOMIC_REQUEST);
		header->atomic = (struct rdmap_atomic_request){
			.operation = cpu_to_be32(adds ? RDMAP_FETCH_ADD : RDMAP_COMPARE_SWAP),
			.id = header->msn,
			.stag = cpu_to_be32(wqe->rdma.rkey),
			.offset = cpu_to_be64(wqe->rdma.remote_addr),
			.operand = cpu_to_be64(adds ? wqe->rdma.compare_add : wqe->rdma.swap),
			.operand_mask = cpu_to_be64(adds ? 0 : U64_MAX),
			.compare = cpu_to_be64(adds ? 0 : wqe->rdma.compare_add),
			.compare_mask = cpu_to_be64(U64_MAX),
		};
		end_message(qp, header, atomic);
	}
	send->start = qp->tx.msn[DDP_QUEUE_REQUEST];
	qp->tx.rd_atomic_pending++;
}

/* Complete the requests before @end, up to the first that waits for a response. */
void rnic_complete_written(struct rnic_qp *qp, u32 end)
{
	struct rnicpi_soft_qp *soft = &qp->soft;

	while ((s32)(end - soft->sq.done) > 0 &&
	       !rnic_is_rd_atomic(rnicpi_soft_send_at(soft, soft->sq.done)))
		rnicpi_soft_complete_send(soft, RNICPI_WC_SUCCESS);
}

/* TCP has all that was staged. */
static void complete_staged(struct rnic_qp *qp)
{
	qp->tx.written = qp->tx.sending;
	rnic_complete_written(qp, qp->tx.written);
}

/* Returns what keeps the current request from its next step, or NULL. */
const char *rnic_send_blocker(struct rnic_qp *qp, const struct rnicpi_soft_send *send)
{
	/* The response to the probe may be behind a message that waits for a receive. */
	if (unlikely(qp->tx.probing) && (!qp->rx.waiting || rnic_is_rd_atomic(send)))
		return "requests wait for a sign that the peer is reading";
	return rnicpi_soft_send_blocker(&qp->soft, send, qp->tx.sending, rnic_is_rd_atomic(send),
					qp->tx.rd_atomic_pending);
}

/* The turn's end tells the peer. */
static enum step fail_request(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			      enum rnicpi_wc_status status)
{
	struct rnicpi_soft_qp *soft = &qp->soft;

	rnicpi_soft_fail(engine, soft, RNICPI_QPS_ERR);
	while (soft->sq.done != qp->tx.sending)
		rnicpi_soft_complete_send(soft, RNICPI_WC_WR_FLUSH_ERR);
	rnicpi_soft_complete_send(soft, status);
	return STEP_NONE;
}

static struct rnicpi_soft_send *fetch(struct rnicpi_soft_engine *engine,
				      struct rnicpi_soft_qp *soft)
{
	struct rnicpi_soft_send *send = rnicpi_soft_fetch_send(engine, soft);

	if (send && unlikely(send->wqe.count > RNIC_MAX_SGE_RD) &&
	    send->wqe.opcode == RNICPI_WR_READ && !send->status)
		send->status = rnicpi_soft_reject(soft, RNICPI_WC_LOC_QP_OP_ERR,
						  "is a READ with more than one SGE");
	return send;
}

static enum step step_request(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct rnicpi_soft_qp *soft = &qp->soft;
	struct rnic_sender *tx = &qp->tx;
	struct rnicpi_soft_send *send = NULL;

	if (tx->sending != soft->sq.fetched)
		send = rnicpi_soft_send_at(soft, tx->sending);
	else if (rnicpi_soft_sends_wait(soft))
		send = fetch(engine, soft);
	if (!send || rnic_send_blocker(qp, send))
		return STEP_NONE;

	if (unlikely(!send->status && BIT(send->wqe.opcode) & RNICPI_WRS_LOCAL)) {
		if (!rnicpi_soft_run_local(soft, send))
			return STEP_LATER;
		/* It completes, or fails, once all before it have ended. */
		tx->sending += !send->status;
		if (!qp->conn->out_end)
			complete_staged(qp);
		return STEP_TAKEN;
	}
	if (unlikely(send->status))
		return fail_request(engine, qp, send->status);

	tx->mid_message = true;
	if (rnic_is_rd_atomic(send)) {
		stage_rd_atomic(qp, send);
	} else if (tx->immediate_due) {
		stage_immediate(qp, &send->wqe);
	} else if (!stage_data(qp, send)) {
		/*
		 * A request that has failed waits for the responses to earlier ones, and the
		 * peer may be waiting for ours. None can follow half of a message.
		 */
		tx->mid_message = tx->offset;
		if (unlikely(send->status) && tx->mid_message && tx->rd_atomic_pending)
			return fail_request(engine, qp, send->status);
		return STEP_TAKEN;
	} else if (send->wqe.opcode == RNICPI_WR_WRITE_IMM) {
		tx->immediate_due = true;
		return STEP_TAKEN;
	}
	tx->mid_message = false;
	tx->immediate_due = false;
	tx->offset = 0;
	tx->sending++;
	return STEP_TAKEN;
}

static bool stage_read_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
				struct rnic_resource *resource)
{
	u32 length = frame_share(qp->conn, RDMAP_READ_RESPONSE, resource->left);
	struct rnic_header *header = open_header(qp->conn);
	struct rnicpi_soft_fault fault = {};
	struct rnicpi_soft_span span = {};
	u8 *data;

	if (length)
		fault = rnicpi_soft_borrow_remote(&qp->soft, resource->source_stag,
						  resource->source_offset, length,
						  RNICPI_ACCESS_REMOTE_READ, &span);
	if (unlikely(fault.text)) {
		/* The key was good when the READ came, and has been revoked since. */
		rnic_refuse_key(engine, qp, NULL, fault);
		return false;
	}
	data = rnic_start_frame(qp->conn, RDMAP_READ_RESPONSE, length == resource->left);
	header->stag = cpu_to_be32(resource->stag);
	header->tagged_offset = cpu_to_be64(resource->offset);
	end_data_frame(qp, data, &span, length);
	rnicpi_soft_return_span(&span);
	resource->offset += length;
	resource->source_offset += length;
	resource->left -= length;
	return !resource->left;
}

static enum step step_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct rnic_sender *tx = &qp->tx;
	struct rnic_resource *resource = &tx->resources[tx->first_resource];

	if (!tx->resource_count)
		return STEP_NONE;
	if (resource->is_atomic) {
		struct rnic_header *header = start_message(qp, RDMAP_ATOMIC_RESPONSE);

		header->atomic_response.id = cpu_to_be32(resource->stag);
		header->atomic_response.original = cpu_to_be64(resource->offset);
		end_message(qp, header, atomic_response);
	} else {
		tx->mid_message = !stage_read_response(engine, qp, resource);
		if (tx->mid_message)
			return STEP_TAKEN;
	}
	tx->first_resource = (tx->first_resource + 1) % RNIC_MAX_RD_ATOMIC;
	tx->resource_count--;
	return STEP_TAKEN;
}

/* Requests and responses take turns by whole messages, since peers cannot take them mixed. */
static enum step step(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct rnic_sender *tx = &qp->tx;
	enum step result = STEP_NONE;

	for (int tries = 0; tries < 2 && result == STEP_NONE && rnic_qp_works(qp); tries++) {
		result = (tx->responding ? step_response : step_request)(engine, qp);
		if (tx->mid_message)
			break;
		tx->responding = !tx->responding;
	}
	return result;
}

/* Returns whether the buffer is empty now. */
static bool write_out(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct rnic_conn *conn = qp->conn;
	struct kvec piece = { conn->out + conn->out_start, conn->out_end - conn->out_start };
	struct msghdr message = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	int sent;

	if (piece.iov_len) {
		iov_iter_kvec(&message.msg_iter, ITER_SOURCE, &piece, 1, piece.iov_len);
		sent = tcp_sendmsg_locked(conn->socket.sock->sk, &message, piece.iov_len);
		if (unlikely(sent < 0 && sent != -EAGAIN)) {
			rnic_stop(engine, qp, -ECONNRESET, "TCP cannot send: %pe", ERR_PTR(sent));
			return false;
		}
		conn->out_start += max(sent, 0);
		engine->budget -= RNICPI_SOFT_PACKET_COST + max(sent, 0);
	}
	if (conn->out_start != conn->out_end) {
		rnic_qp_wake_within(qp, RETRY_NS);
		return false;
	}
	conn->out_start = 0;
	conn->out_end = 0;
	complete_staged(qp);
	return true;
}

/* Returns whether there is more to send. If the QP is blocked, what lifts that wakes it. */
bool rnic_transmit(struct rnicpi_soft_engine *engine, struct rnic_qp *qp)
{
	struct rnic_conn *conn = qp->conn;
	enum step result = STEP_TAKEN;
	u32 steps = 0;

	if (unlikely(qp->tx.silent) && rnic_must_stay_silent(qp))
		return false;
	if (conn->out_end && !write_out(engine, qp))
		return false;
	if (unlikely(qp->tx.probing))
		rnic_send_empty_write(qp);
	while (result == STEP_TAKEN && conn->out_end + longest_frame(conn) <= RNIC_OUT_SIZE &&
	       steps++ < RNIC_OUT_SIZE / MIN_FRAME)
		result = step(engine, qp);
	engine->budget -= steps * MIN_FRAME;
	if (!rnic_qp_works(qp))
		return false;
	if (!conn->out_end)
		return result != STEP_NONE;
	/* Completions may have lifted a block, or made room for more requests. */
	return write_out(engine, qp) &&
	       (result != STEP_NONE || qp->tx.sending != qp->soft.sq.tail);
}
