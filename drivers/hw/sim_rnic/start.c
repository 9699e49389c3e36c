// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The start of a stream: each side waits until the other is ready for frames.
 *
 * A listening siw watches its socket only from a moment after its reply, and
 * reads what came before that only when more arrives. So the initiator follows
 * its ready message with an empty READ, and with empty WRITEs until that is
 * answered. Requests wait meanwhile, as they could fill TCP's window for good.
 */
#include "rnic.h"

#define SILENCE_MS		250
#define SILENCE_POLL_NS		(10 * NSEC_PER_MSEC)
#define FIRST_REMINDER_MS	8
#define MAX_REMINDER_MS		1024

static void stage_empty_write(struct rnic_conn *conn)
{
	struct rnic_header *header = (struct rnic_header *)(conn->out + conn->out_end);
	u8 *end = rnic_start_frame(conn, RDMAP_WRITE, true);

	header->stag = cpu_to_be32(RDMAP_EMPTY_STAG);
	rnic_end_frame(conn, end);
}

static void stage_probe(struct rnic_qp *qp)
{
	struct rnic_conn *conn = qp->conn;
	struct rnic_header *header = (struct rnic_header *)(conn->out + conn->out_end);
	u8 *end = rnic_start_frame(conn, RDMAP_READ_REQUEST, true) + sizeof(header->read);

	header->msn = cpu_to_be32(++qp->tx.msn[DDP_QUEUE_REQUEST]);
	header->read = (struct rdmap_read){
		.sink_stag = cpu_to_be32(RDMAP_EMPTY_STAG),
		.source_stag = cpu_to_be32(RDMAP_EMPTY_STAG),
	};
	rnic_end_frame(conn, end);
	qp->tx.probing = true;
	qp->tx.reminder_ms = FIRST_REMINDER_MS;
	qp->tx.remind_at = jiffies + msecs_to_jiffies(FIRST_REMINDER_MS);
}

/* This comes before the first turn, and needs only the QP's lock. */
void rnic_start_stream(struct rnic_qp *qp, bool initiates)
{
	struct rnic_conn *conn = qp->conn;

	qp->tx.silent = !initiates;
	qp->tx.silent_until = jiffies + msecs_to_jiffies(SILENCE_MS);
	if (!initiates || !conn->ready_by)
		return;
	stage_empty_write(conn);
	/* siw has no service port, and always grants the READ that we have asked for. */
	if (!conn->by_service && conn->peer_ird && conn->peer_ird != MPA_NO_DEPTH)
		stage_probe(qp);
}

/* For an empty buffer. A reminder is of no use while earlier bytes are still on their way. */
void rnic_send_empty_write(struct rnic_qp *qp)
{
	struct rnic_sender *tx = &qp->tx;
	unsigned long now = jiffies;

	if (time_after_eq(now, tx->remind_at)) {
		if (!tx->mid_message && rnic_socket_has_delivered(&qp->conn->socket))
			stage_empty_write(qp->conn);
		tx->reminder_ms = min(2 * tx->reminder_ms, MAX_REMINDER_MS);
		tx->remind_at = now + msecs_to_jiffies(tx->reminder_ms);
	}
	rnic_qp_wake_within(qp, jiffies_to_nsecs(tx->remind_at - now));
}

/*
 * MPA has the responder wait for a first frame, so that the initiator is ready
 * for one. But siw sends none of its own accord, and programs that work on it
 * have their servers send first. So a peer that has promised none is only given
 * time to take our reply, which it would refuse with a frame close behind it.
 */
bool rnic_must_stay_silent(struct rnic_qp *qp)
{
	if (qp->conn->ready_by)
		return true;
	if (!rnic_socket_has_delivered(&qp->conn->socket))
		qp->tx.silent_until = jiffies + msecs_to_jiffies(SILENCE_MS);
	qp->tx.silent = time_before(jiffies, qp->tx.silent_until);
	if (qp->tx.silent)
		rnic_qp_wake_within(qp, SILENCE_POLL_NS);
	return qp->tx.silent;
}
