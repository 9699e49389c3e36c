// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What is sent, and when: credits, and the order of the messages that wait for one.
 */
#include "conn.h"

/* Messages between completions, unless one frees a buffer. */
#define SIGNAL_INTERVAL		8
#define URGENT_HORIZON		SZ_64K

static struct sdp_slot *slot_of(struct sdp_conn *conn, u32 mseq)
{
	return &conn->tx.slots[mseq % SDP_SEND_QUEUE];
}

static struct sdp_slot *next_slot(struct sdp_conn *conn)
{
	return slot_of(conn, conn->tx.mseq + 1);
}

static bool can_send(const struct sdp_conn *conn, u32 credits)
{
	return sdp_credits(conn) >= credits && !conn->ended &&
	       conn->tx.mseq - conn->tx.mseq_completed < SDP_MAX_SENDS;
}

static void post(struct sdp_conn *conn, struct rnicpi_send_wr *wr)
{
	const struct rnicpi_send_wr *bad_wr;

	wr->will_kick = true;
	conn->needs_kick = true;
	if (rnicpi_post_send(conn->qp, wr, &bad_wr))
		sdp_conn_end(conn, ECONNABORTED, "its QP refused a request");
}

struct message {
	enum sdp_mid mid;
	u8 flags;
	u32 body_size; /* what follows the header in the slot */
	u32 payload_size;
	u32 pieces;
	struct rnicpi_sge sge[3]; /* the first is for the slot */
	bool ends_buffer;
};

static void post_message(struct sdp_conn *conn, struct message *message)
{
	struct sdp_slot *slot = next_slot(conn);
	u32 size = sizeof(slot->header) + message->body_size;
	struct rnicpi_send_wr wr = {
		.opcode = RNICPI_WR_SEND,
		.wr_id = ++conn->tx.mseq,
		.sg_list = message->sge,
		.num_sge = 1 + message->pieces,
	};

	slot->header = (struct sdp_bsdh){
		.mid = message->mid,
		.flags = message->flags,
		.bufs = cpu_to_be16(conn->rx.receives),
		.length = cpu_to_be32(size + message->payload_size),
		.mseq = cpu_to_be32(conn->tx.mseq),
		.mseq_ack = cpu_to_be32(conn->rx.mseq),
	};
	slot->ends_buffer = message->ends_buffer;
	conn->rx.mseq_limit = conn->rx.mseq + conn->rx.receives;
	message->sge[0] = (struct rnicpi_sge){ (uintptr_t)slot, size, conn->lkey };
	if (message->ends_buffer || message->mid == SDP_DISCONN ||
	    !(conn->tx.mseq % SIGNAL_INTERVAL))
		wr.flags |= RNICPI_SEND_SIGNALED;
	if (message->flags)
		wr.flags |= RNICPI_SEND_SOLICITED;
	post(conn, &wr);
}

/* For a message of the stream, which the peer must get in time. */
static void post_stream(struct sdp_conn *conn, struct message *message)
{
	post_message(conn, message);
	conn->tx.mseq_stream = conn->tx.mseq;
	conn->tx.in_flight += message->payload_size;
	sdp_note_progress(conn);
}

static void post_bare(struct sdp_conn *conn, enum sdp_mid mid)
{
	post_message(conn, &(struct message){ .mid = mid });
}

static void post_value(struct sdp_conn *conn, enum sdp_mid mid, u32 value)
{
	next_slot(conn)->value = cpu_to_be32(value);
	post_message(conn, &(struct message){ .mid = mid, .body_size = sizeof(__be32) });
}

static void send_disconn(struct sdp_conn *conn)
{
	post_stream(conn, &(struct message){ .mid = SDP_DISCONN });
	conn->tx.state = SDP_TX_DISCONN_SENT;
	if (conn->completes_early)
		sdp_post_probe(conn);
}

/* A refusal ends the SrcAvail's key, so it waits for a READ that may yet be repeated. */
static bool send_control(struct sdp_conn *conn)
{
	struct sdp_rx *rx = &conn->rx;
	struct sdp_tx *tx = &conn->tx;

	if (rx->rd_compl_pending) {
		post_value(conn, SDP_RDMA_RD_COMPL, rx->rd_compl_pending);
		rx->rd_compl_pending = 0;
	} else if (rx->send_sm_pending && !rx->fetching) {
		post_bare(conn, SDP_SEND_SM);
		rx->send_sm_pending = false;
	} else if (rx->rcv_buf_ack_pending) {
		/* Unlike a Hello's size, OFED takes this one for the payload's. */
		post_value(conn, SDP_CH_RCV_BUF_ACK, SDP_BUFFER_SIZE);
		rx->rcv_buf_ack_pending = false;
	} else if (tx->src_avail == SDP_SRC_AVAIL_WITHDRAWN) {
		post_bare(conn, SDP_SRC_AVAIL_CANCEL);
		tx->src_avail = SDP_SRC_AVAIL_CANCELLED;
	} else if (tx->state == SDP_TX_SHUT && !sdp_unsent_bytes(conn) &&
		   !sdp_src_avail_is_out(conn) && !tx->withdrawing) {
		send_disconn(conn);
	} else {
		return false;
	}
	return true;
}

/* A message is no larger than a buffer, so it has at most two pieces, and ends at most one. */
static void gather_payload(struct sdp_conn *conn, struct message *message)
{
	for (u32 left = message->payload_size; left;) {
		struct sdp_buffer *buffer = list_first_entry(&conn->tx.waiting, struct sdp_buffer,
							     node);
		u32 size = min(left, buffer->end - buffer->start);

		message->sge[++message->pieces] = (struct rnicpi_sge){
			(uintptr_t)buffer->data + buffer->start, size, conn->lkey
		};
		buffer->start += size;
		left -= size;
		if (buffer->start == SDP_BUFFER_SIZE) {
			list_move_tail(&buffer->node, &conn->tx.posted);
			message->ends_buffer = true;
		}
	}
}

static void send_data(struct sdp_conn *conn)
{
	struct sdp_tx *tx = &conn->tx;
	u32 size = min(tx->urgent_end ?: tx->unsent, tx->max_payload);
	struct message message = { .mid = SDP_DATA, .payload_size = size };

	if (tx->urgent_end) {
		tx->urgent_end -= size;
		if (tx->urgent_end < URGENT_HORIZON)
			message.flags = SDP_OOB_PEND | (tx->urgent_end ? 0 : SDP_OOB_PRES);
	}
	tx->unsent -= size;
	tx->due -= min(tx->due, size);
	gather_payload(conn, &message);
	post_stream(conn, &message);
}

static bool has_data_to_send(const struct sdp_conn *conn)
{
	return (conn->tx.due || conn->tx.unsent >= conn->tx.max_payload) &&
	       !sdp_src_avail_is_out(conn);
}

static bool credit_update_due(const struct sdp_conn *conn)
{
	u32 credits = sdp_peer_credits(conn), receives = conn->rx.receives;

	if (conn->rx.credit_delayed)
		return false;
	return credits < SDP_CREDITS_FOR_PAYLOAD ? receives > credits : 2 * receives > 3 * credits;
}

bool sdp_can_advertise(const struct sdp_conn *conn)
{
	return conn->established && !conn->tx.unsent && can_send(conn, SDP_CREDITS_FOR_PAYLOAD);
}

void sdp_transmit(struct sdp_conn *conn)
{
	struct sdp_tx *tx = &conn->tx;

	while (can_send(conn, SDP_CREDITS_FOR_CONTROL)) {
		if (send_control(conn))
			continue;
		if (!has_data_to_send(conn) || sdp_credits(conn) < SDP_CREDITS_FOR_PAYLOAD)
			break;
		send_data(conn);
	}
	if (credit_update_due(conn) && can_send(conn, SDP_CREDITS_FOR_UPDATE))
		post_bare(conn, SDP_DATA);

	if (tx->blocked && conn->sk && sdp_is_writable(conn)) {
		tx->blocked = false;
		conn->events |= SDP_NEWS_WRITABLE;
	}
	if (tx->src_avail == SDP_SRC_AVAIL_WANTED && sdp_can_advertise(conn)) {
		tx->src_avail = SDP_SRC_AVAIL_NONE;
		conn->events |= SDP_NEWS_PROGRESS;
	}
}

void sdp_post_src_avail(struct sdp_conn *conn, const struct rnicpi_mr *mr, u32 length,
			const u8 *first_bytes)
{
	struct sdp_slot *slot = next_slot(conn);

	slot->src_avail = (struct sdp_src_avail){
		.length = cpu_to_be32(length),
		.rkey = cpu_to_be32(mr->rkey),
		.addr = cpu_to_be64(mr->attr.iova),
	};
	memcpy(slot->first_bytes, first_bytes, SDP_SRC_AVAIL_INLINE);
	post_stream(conn, &(struct message){
				  .mid = SDP_SRC_AVAIL,
				  .body_size = sizeof(slot->src_avail) + SDP_SRC_AVAIL_INLINE,
			  });
	conn->tx.src_avail = SDP_SRC_AVAIL_MADE;
	conn->tx.src_avail_mseq = conn->tx.mseq;
	conn->tx.src_avail_left = length - SDP_SRC_AVAIL_INLINE;
}

void sdp_post_read(struct sdp_conn *conn, const struct rnicpi_mr *mr, u32 length)
{
	const struct rnicpi_sge sge = { mr->attr.iova, length, mr->lkey };

	conn->rx.fetching = length;
	conn->rx.fetched = false;
	post(conn, &(struct rnicpi_send_wr){
		.opcode = RNICPI_WR_READ,
		.flags = RNICPI_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.rdma = { .remote_addr = conn->rx.src_avail_addr, .rkey = conn->rx.src_avail_rkey },
	});
}

/*
 * An empty request needs no key and no credit, and the peer's adapter alone answers
 * it, once all before it has arrived. On iWARP only a READ has an answer.
 */
void sdp_post_probe(struct sdp_conn *conn)
{
	if (conn->timer.probing || conn->ended)
		return;
	conn->timer.probing = true;
	conn->timer.probed_at = jiffies;
	post(conn, &(struct rnicpi_send_wr){
		.opcode = conn->completes_early ? RNICPI_WR_READ : RNICPI_WR_WRITE,
		.wr_id = SDP_WR_PROBE | conn->tx.mseq,
		.flags = RNICPI_SEND_SIGNALED,
	});
}

/* The peer has every message up to this one. */
void sdp_delivered(struct sdp_conn *conn, u32 mseq)
{
	struct sdp_tx *tx = &conn->tx;

	if (tx->mseq - mseq >= tx->mseq - tx->mseq_delivered)
		return;
	tx->mseq_delivered = mseq;
	if (!sdp_all_is_delivered(conn)) {
		tx->in_flight = min(tx->in_flight, (tx->mseq_stream - mseq) * tx->max_payload);
		return;
	}
	tx->mseq_stream = mseq;
	tx->in_flight = 0;
	if (tx->state == SDP_TX_DISCONN_SENT) {
		tx->state = SDP_TX_DONE;
		conn->events |= SDP_NEWS_PROGRESS;
		sdp_tick_soon(conn);
	}
}

/* Any message would do, but the program may have none to send. */
void sdp_post_confirmation(struct sdp_conn *conn)
{
	if (conn->tentative && can_send(conn, SDP_CREDITS_FOR_UPDATE))
		post_bare(conn, SDP_DATA);
	conn->tentative = false;
}

void sdp_sends_completed(struct sdp_conn *conn, u32 mseq)
{
	struct sdp_tx *tx = &conn->tx;

	while (tx->mseq_completed != mseq) {
		const struct sdp_slot *slot = slot_of(conn, ++tx->mseq_completed);

		if (slot->ends_buffer)
			list_move(tx->posted.next, &tx->spares);
	}
	if (!conn->completes_early)
		sdp_delivered(conn, mseq);
	if (!list_empty(&tx->spares) && sdp_memory_is_short())
		sdp_buffers_free(&tx->spares);
}
