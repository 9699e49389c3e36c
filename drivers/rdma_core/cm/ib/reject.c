// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * REJ, sent and received.
 */
#include "ib.h"

static void write_rej(struct cm_rej_msg *rej, u32 comm_id, u32 peer_comm_id,
		      enum ib_cm_subject subject, enum ib_cm_rej_reason reason)
{
	IBA_SET(CM_REJ_LOCAL_COMM_ID, rej, comm_id);
	IBA_SET(CM_REJ_REMOTE_COMM_ID, rej, peer_comm_id);
	IBA_SET(CM_REJ_MESSAGE_REJECTED, rej, subject);
	IBA_SET(CM_REJ_REASON, rej, reason);
}

/* Refuses a REQ, and remembers nothing of it. */
bool ib_cm_turn_away(const struct ib_cm_arrival *arrival, enum ib_cm_rej_reason reason)
{
	const struct cm_req_msg *req = &arrival->message.req;
	union ib_cm_message reply;

	ib_cm_init_message(&reply, CM_REJ_ATTR_ID, req->hdr.tid);
	write_rej(&reply.rej, 0, IBA_GET(CM_REQ_LOCAL_COMM_ID, req), ABOUT_REQ, reason);
	ib_cm_reply(arrival, &reply);
	return true;
}

/* The message has been started. */
static void send_rej(struct ib_conn *conn, enum ib_cm_rej_reason reason)
{
	enum ib_cm_subject subject = ABOUT_OTHER;
	struct cm_rej_msg *rej = &conn->sent.rej;

	if (conn->state == CONN_REQ_RECEIVED)
		subject = ABOUT_REQ;
	else if (conn->active && reason != IB_CM_REJ_TIMEOUT)
		subject = ABOUT_REP;
	write_rej(rej, conn->comm_id, conn->peer_comm_id, subject, reason);
	/* We may never have learnt the peer's ID, so it looks ours up by our GUID. */
	if (reason == IB_CM_REJ_TIMEOUT) {
		IBA_SET(CM_REJ_REJECTED_INFO_LENGTH, rej, sizeof(__be64));
		put_unaligned_be64(conn->port->device->attr.node_guid,
				   IBA_GET_MEM_PTR(CM_REJ_ARI, rej));
	}
	ib_conn_linger(conn, CONN_ANSWERED, IB_CM_LINGER_NS);
	ib_conn_send(conn);
}

void ib_conn_reject(struct ib_conn *conn, enum ib_cm_rej_reason reason)
{
	ib_conn_start_message(conn, CM_REJ_ATTR_ID, false);
	send_rej(conn, reason);
}

int ib_cm_reject(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	struct ib_conn *conn = end->transport;
	int err;

	if (conn->state == CONN_SIDR_RECEIVED)
		return ib_sidr_answer(conn, IB_SIDR_REJECT, params);
	ib_conn_start_message(conn, CM_REJ_ATTR_ID, false);
	err = ib_cm_put_private(conn->id, params,
				IBA_GET_MEM_PTR(CM_REJ_PRIVATE_DATA, &conn->sent.rej),
				IB_CM_REJ_PRIVATE_DATA_SIZE);
	if (!err)
		send_rej(conn, IB_CM_REJ_CONSUMER_DEFINED);
	return err;
}

const char *ib_cm_explain_reject(u32 reason)
{
	switch (reason) {
	case IB_CM_REJ_NO_RESOURCES:
		return "its backlog is full, or it has no resources";
	case IB_CM_REJ_TIMEOUT:
		return "it gave up waiting";
	case IB_CM_REJ_INVALID_SERVICE_ID:
		return "nothing listens on that address and port";
	case IB_CM_REJ_STALE_CONN:
		return "it has an older connection with this QP";
	case IB_CM_REJ_INVALID_LID:
		return "the request's LIDs are not those of its port";
	case IB_CM_REJ_CONSUMER_DEFINED:
		return "its program said no";
	default:
		return "it cannot meet the request";
	}
}

static struct ib_conn *find_rejected(struct rnicpi_cm_port *port, struct cm_rej_msg *rej)
{
	u32 peer_comm_id = IBA_GET(CM_REJ_LOCAL_COMM_ID, rej);
	struct ib_conn *conn = ib_conn_find(port, IBA_GET(CM_REJ_REMOTE_COMM_ID, rej));

	if (conn && (conn->state == CONN_REQ_SENT || conn->peer_comm_id == peer_comm_id))
		return conn;
	if (IBA_GET(CM_REJ_REASON, rej) != IB_CM_REJ_TIMEOUT)
		return NULL;
	return ib_conn_find_peer(port, PEER_COMM_ID,
				 get_unaligned_be64(IBA_GET_MEM_PTR(CM_REJ_ARI, rej)),
				 peer_comm_id);
}

bool ib_cm_got_rej(struct ib_cm_arrival *arrival)
{
	struct cm_rej_msg *rej = &arrival->message.rej;
	struct ib_conn *conn = find_rejected(arrival->port, rej);
	u32 reason = IBA_GET(CM_REJ_REASON, rej);
	struct cm_id *id;

	if (!conn)
		return ib_cm_unmatched(arrival);
	switch (conn->state) {
	case CONN_REQ_SENT:
	case CONN_REQ_RECEIVED:
	case CONN_REP_SENT:
		break;
	case CONN_ESTABLISHED:
	case CONN_DREQ_SENT:
		ib_conn_close(conn, -ECONNRESET, "the peer gave the connection up");
		return true;
	default:
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	}

	id = conn->id;
	id->end.reject_reason = reason;
	ib_cm_get_private(id, IBA_GET_MEM_PTR(CM_REJ_PRIVATE_DATA, rej),
			  IB_CM_REJ_PRIVATE_DATA_SIZE);
	/* A copy of the REQ may still be on its way here, and must not pass for a new one. */
	if (conn->active)
		ib_conn_free(conn);
	else
		ib_conn_linger(conn, CONN_TIME_WAIT, IB_CM_LINGER_NS);
	rnicpi_cm_report_end(&id->end, -ECONNREFUSED, "the peer refused: %s (reason %u)",
			     ib_cm_explain_reject(reason), reason);
	return true;
}
