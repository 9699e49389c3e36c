// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * How connections end: DREQ and DREP, time-outs, stale connections, and IDs that go.
 */
#include "ib.h"

/* The peer chose the lifetime on the passive side, so it is bounded. */
#define MAX_TIME_WAIT_NS (60 * NSEC_PER_SEC)

void ib_conn_close(struct ib_conn *conn, int err, const char *reason)
{
	u64 wait_ns = ib_conn_round_trip_ns(conn);

	conn->lap_sent = false;
	ib_conn_linger(conn, CONN_TIME_WAIT, min_t(u64, wait_ns, MAX_TIME_WAIT_NS));
	if (conn->id && conn->id->state != RNICPI_CM_CLOSED)
		rnicpi_cm_report_end(&conn->id->end, err, "%s", reason);
}

static void send_dreq(struct ib_conn *conn)
{
	struct cm_dreq_msg *dreq = &conn->sent.dreq;

	ib_conn_start_message(conn, CM_DREQ_ATTR_ID, true);
	IBA_SET(CM_DREQ_LOCAL_COMM_ID, dreq, conn->comm_id);
	IBA_SET(CM_DREQ_REMOTE_COMM_ID, dreq, conn->peer_comm_id);
	IBA_SET(CM_DREQ_REMOTE_QPN_EECN, dreq, conn->peer_qpn);
	conn->lap_sent = false;
	conn->state = CONN_DREQ_SENT;
	/* A patient caller must not make the connection outlive its ID for long. */
	conn->timeout_ms = min_t(u32, conn->timeout_ms, RNICPI_CM_DEFAULT_TIMEOUT_MS);
	ib_conn_send_until_answered(conn);
}

void ib_cm_disconnect(struct rnicpi_cm_end *end)
{
	struct ib_conn *conn = end->transport;

	if (conn && conn->state == CONN_ESTABLISHED)
		send_dreq(conn);
	else
		rnicpi_cm_report_end(end, 0, "the ID was disconnected here");
}

void ib_cm_release(struct rnicpi_cm_end *end)
{
	struct ib_conn *conn = end->transport;

	if (!conn)
		return;
	if (conn->state == CONN_SIDR_RECEIVED)
		ib_sidr_answer(conn, IB_SIDR_REJECT, NULL);
	end->transport = NULL;
	conn->id = NULL;

	switch (conn->state) {
	case CONN_QUERYING:
		conn->state = CONN_ABANDONED;
		rnicpi_cancel_path_query(conn->port->device, conn->port->number, &conn->query);
		break;
	case CONN_ROUTED:
	case CONN_SIDR_SENT:
		ib_conn_free(conn);
		break;
	case CONN_REQ_SENT:
		ib_conn_reject(conn, IB_CM_REJ_TIMEOUT);
		break;
	case CONN_REQ_RECEIVED:
	case CONN_REP_SENT:
		ib_conn_reject(conn, IB_CM_REJ_CONSUMER_DEFINED);
		break;
	case CONN_ESTABLISHED:
		send_dreq(conn);
		break;
	default:
		break;
	}
}

void ib_conn_time_out(struct ib_conn *conn)
{
	switch (conn->state) {
	case CONN_ESTABLISHED:
		ib_conn_end_lap(conn, -ETIMEDOUT, "the peer did not answer the offer of a path");
		return;
	case CONN_DREQ_SENT:
		ib_conn_close(conn, -ETIMEDOUT, "the peer did not confirm the disconnection");
		return;
	case CONN_REP_SENT:
		ib_conn_reject(conn, IB_CM_REJ_TIMEOUT);
		break;
	default:
		break;
	}
	if (conn->has_mra)
		rnicpi_cm_report_end(&conn->id->end, -ETIMEDOUT,
				     "the peer asked for time, and then did not answer");
	else
		rnicpi_cm_report_end(&conn->id->end, -ETIMEDOUT,
				     "the peer did not answer in %u ms", conn->timeout_ms);
}

/*
 * A peer that offers a QP again has forgotten its last connection. Returns
 * whether there was one, which is then ended.
 */
bool ib_cm_end_stale(struct rnicpi_cm_port *port, u64 guid, u32 qpn)
{
	struct ib_conn *conn = ib_conn_find_peer(port, PEER_QP, guid, qpn);

	if (!conn)
		return false;
	ib_conn_forget_peer(&conn->by_qp);
	/* That one is over for both sides, and only its DREP is missing. */
	if (conn->state == CONN_DREQ_SENT)
		return false;
	cm_count(port, CM_STALE);
	if (conn->state == CONN_ESTABLISHED)
		send_dreq(conn);
	rnicpi_cm_report_end(&conn->id->end, -ECONNRESET, "the peer has used its QP again");
	return true;
}

static void send_drep(const struct ib_cm_arrival *arrival)
{
	const struct cm_dreq_msg *dreq = &arrival->message.dreq;
	union ib_cm_message reply;

	ib_cm_init_message(&reply, CM_DREP_ATTR_ID, dreq->hdr.tid);
	IBA_SET(CM_DREP_LOCAL_COMM_ID, &reply.drep, IBA_GET(CM_DREQ_REMOTE_COMM_ID, dreq));
	IBA_SET(CM_DREP_REMOTE_COMM_ID, &reply.drep, IBA_GET(CM_DREQ_LOCAL_COMM_ID, dreq));
	ib_cm_reply(arrival, &reply);
}

bool ib_cm_got_dreq(struct ib_cm_arrival *arrival)
{
	struct cm_dreq_msg *dreq = &arrival->message.dreq;
	struct ib_conn *conn;

	conn = ib_conn_find_pair(arrival->port, IBA_GET(CM_DREQ_REMOTE_COMM_ID, dreq),
				 IBA_GET(CM_DREQ_LOCAL_COMM_ID, dreq));
	if (!conn && ib_cm_is_shared(arrival->port))
		return false;
	if (!conn || conn->state == CONN_TIME_WAIT || conn->state == CONN_ANSWERED) {
		/* Our last DREP may have been lost, so the peer gets another. */
		send_drep(arrival);
		return ib_cm_drop(arrival, conn ? CM_DUPLICATES : CM_UNEXPECTED);
	}
	if (conn->state == CONN_REQ_RECEIVED || conn->qpn != IBA_GET(CM_DREQ_REMOTE_QPN_EECN, dreq))
		return ib_cm_drop(arrival, CM_UNEXPECTED);

	/* The peer was connected, so it is only the RTU that we lack. */
	if (conn->state == CONN_REP_SENT)
		ib_conn_establish(conn);
	ib_conn_close(conn, 0, "the peer disconnected");
	send_drep(arrival);
	return true;
}

bool ib_cm_got_drep(struct ib_cm_arrival *arrival)
{
	struct cm_drep_msg *drep = &arrival->message.drep;
	struct ib_conn *conn;

	conn = ib_conn_find_pair(arrival->port, IBA_GET(CM_DREP_REMOTE_COMM_ID, drep),
				 IBA_GET(CM_DREP_LOCAL_COMM_ID, drep));
	if (!conn)
		return ib_cm_unmatched(arrival);
	if (conn->state != CONN_DREQ_SENT)
		return ib_cm_drop(arrival,
				  conn->state == CONN_TIME_WAIT ? CM_DUPLICATES : CM_UNEXPECTED);
	ib_conn_close(conn, 0, "the ID was disconnected here");
	return true;
}
