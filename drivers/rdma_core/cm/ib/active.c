// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The active side: it sends the REQ, takes the REP, and sends the RTU.
 */
#include <linux/random.h>

#include "ib.h"

static void write_path(struct cm_req_msg *req, const struct rnicpi_path_record *path)
{
	u32 flow_hops = be32_to_cpu(path->flow_hops);

	IBA_SET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req, ib_cm_lid_for_peer(path, path->slid));
	IBA_SET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req, ib_cm_lid_for_peer(path, path->dlid));
	IBA_SET(CM_REQ_PRIMARY_SUBNET_LOCAL, req, !ib_cm_is_routed(path));
	memcpy(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req), &path->sgid, 16);
	memcpy(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req), &path->dgid, 16);
	IBA_SET(CM_REQ_PRIMARY_FLOW_LABEL, req, flow_hops >> 8);
	IBA_SET(CM_REQ_PRIMARY_HOP_LIMIT, req, flow_hops & U8_MAX);
	IBA_SET(CM_REQ_PRIMARY_PACKET_RATE, req, path->rate & RNICPI_SA_CODE_MASK);
	IBA_SET(CM_REQ_PRIMARY_TRAFFIC_CLASS, req, path->traffic_class);
	IBA_SET(CM_REQ_PRIMARY_SL, req, be16_to_cpu(path->qos_sl) & 0xf);
	IBA_SET(CM_REQ_PARTITION_KEY, req, be16_to_cpu(path->pkey));
	IBA_SET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req, path->mtu & RNICPI_SA_CODE_MASK);
}

static void write_req(struct ib_conn *conn, const struct rnicpi_cm_params *params)
{
	struct rnicpi_cm_end *end = &conn->id->end;
	struct cm_req_msg *req = &conn->sent.req;

	IBA_SET(CM_REQ_LOCAL_COMM_ID, req, conn->comm_id);
	IBA_SET(CM_REQ_SERVICE_ID, req, cm_service(conn->id, &end->id.peer));
	IBA_SET(CM_REQ_LOCAL_CA_GUID, req, end->id.device->attr.node_guid);
	IBA_SET(CM_REQ_LOCAL_QPN, req, conn->qpn);
	IBA_SET(CM_REQ_TRANSPORT_SERVICE_TYPE, req, end->id.qp_type == RNICPI_QP_UC);
	IBA_SET(CM_REQ_SRQ, req, !!end->qp->srq);
	IBA_SET(CM_REQ_STARTING_PSN, req, conn->attr.rq_psn);
	IBA_SET(CM_REQ_RESPONDER_RESOURCES, req, params->max_dest_rd_atomic);
	IBA_SET(CM_REQ_INITIATOR_DEPTH, req, params->max_rd_atomic);
	IBA_SET(CM_REQ_RETRY_COUNT, req, params->retry_cnt);
	IBA_SET(CM_REQ_RNR_RETRY_COUNT, req, params->rnr_retry);
	IBA_SET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, req, conn->attr.timeout);
	IBA_SET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, req, ib_conn_retry_code(conn));
	IBA_SET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, req, ib_conn_retry_code(conn));
	IBA_SET(CM_REQ_MAX_CM_RETRIES, req, IB_CM_RETRIES);
	write_path(req, conn_path(conn));
}

int ib_cm_connect(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	struct ib_conn *conn = end->transport;
	int err;

	conn->timeout_ms = params->timeout_ms;
	if (cm_has_flag(conn->id, RNICPI_CM_DATAGRAM))
		return ib_sidr_ask(conn, params);

	ib_conn_start_message(conn, CM_REQ_ATTR_ID, true);
	err = ib_cm_put_request(conn->id, params,
				IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, &conn->sent.req),
				IB_CM_REQ_PRIVATE_DATA_SIZE);
	if (err)
		return err;
	conn->qpn = end->qpn;
	conn->attr = (struct rnicpi_qp_attr){
		/* Each side names the PSN that it will expect. */
		.rq_psn = get_random_u32() & RNICPI_PSN_MASK,
		.max_rd_atomic = params->max_rd_atomic,
		.max_dest_rd_atomic = params->max_dest_rd_atomic,
		.retry_cnt = params->retry_cnt,
		.min_rnr_timer = params->min_rnr_timer,
		.timeout = params->timeout,
	};
	conn->timeout_given = params->mask & RNICPI_QP_TIMEOUT;
	/* The REQ has the time-out for the peer's QP, which waits for our adapter. */
	if (!conn->timeout_given)
		conn->attr.timeout = ib_cm_ack_timeout(conn_path(conn), RNICPI_ACK_DELAY);
	write_req(conn, params);
	conn->state = CONN_REQ_SENT;
	ib_conn_send_until_answered(conn);
	return 0;
}

static void send_rtu(struct ib_conn *conn, __be64 tid)
{
	union ib_cm_message message;

	ib_cm_init_message(&message, CM_RTU_ATTR_ID, tid);
	IBA_SET(CM_RTU_LOCAL_COMM_ID, &message.rtu, conn->comm_id);
	IBA_SET(CM_RTU_REMOTE_COMM_ID, &message.rtu, conn->peer_comm_id);
	ib_cm_transmit(conn->port, &conn->to, &message);
}

static void read_rep(struct ib_conn *conn, struct cm_rep_msg *rep)
{
	struct rnicpi_cm_end *end = &conn->id->end;
	struct rnicpi_cm_params *peer = &end->peer;
	u32 most = end->id.device->attr.max_rd_atomic;

	peer->mask = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_RNR_RETRY;
	peer->max_rd_atomic = IBA_GET(CM_REP_INITIATOR_DEPTH, rep);
	peer->max_dest_rd_atomic = IBA_GET(CM_REP_RESPONDER_RESOURCES, rep);
	peer->rnr_retry = IBA_GET(CM_REP_RNR_RETRY_COUNT, rep);
	ib_cm_get_private(conn->id, IBA_GET_MEM_PTR(CM_REP_PRIVATE_DATA, rep),
			  IB_CM_REP_PRIVATE_DATA_SIZE);

	end->peer_qpn = conn->peer_qpn;
	conn->attr.sq_psn = IBA_GET(CM_REP_STARTING_PSN, rep);
	conn->attr.rnr_retry = peer->rnr_retry;
	/* The REP has the last word, even where it exceeds our offer. */
	conn->attr.max_rd_atomic = min_t(u32, peer->max_dest_rd_atomic, most);
	conn->attr.max_dest_rd_atomic = min_t(u32, peer->max_rd_atomic, most);
	conn->peer_ack_delay = IBA_GET(CM_REP_TARGET_ACK_DELAY, rep);
	if (!conn->timeout_given)
		conn->attr.timeout = ib_cm_ack_timeout(conn_path(conn), conn->peer_ack_delay);
}

static void take_rep(struct ib_conn *conn, struct cm_rep_msg *rep)
{
	u64 guid = IBA_GET(CM_REP_LOCAL_CA_GUID, rep);
	u32 qpn = IBA_GET(CM_REP_LOCAL_QPN, rep);
	struct cm_id *id = conn->id;
	int err;

	err = ib_conn_know_peer(conn, PEER_COMM_ID, guid, IBA_GET(CM_REP_LOCAL_COMM_ID, rep));
	if (!err && ib_cm_end_stale(conn->port, guid, qpn)) {
		ib_conn_reject(conn, IB_CM_REJ_STALE_CONN);
		rnicpi_cm_report_end(&id->end, -ESTALE, "the peer's QP is in an older connection");
		return;
	}
	err = err ?: ib_conn_know_peer(conn, PEER_QP, guid, qpn);
	if (err) {
		cm_refuse(id, err, "the peer's answer cannot be recorded");
	} else {
		read_rep(conn, rep);
		err = ib_cm_ready_qp(conn);
	}
	if (err) {
		ib_conn_reject(conn, IB_CM_REJ_NO_RESOURCES);
		rnicpi_cm_fail(id, err);
		return;
	}
	send_rtu(conn, rep->hdr.tid);
	ib_conn_establish(conn);
}

bool ib_cm_got_rep(struct ib_cm_arrival *arrival)
{
	struct cm_rep_msg *rep = &arrival->message.rep;
	struct ib_conn *conn = ib_conn_find(arrival->port, IBA_GET(CM_REP_REMOTE_COMM_ID, rep));

	if (!conn || !conn->active)
		return ib_cm_unmatched(arrival);
	if (conn->state == CONN_REQ_SENT) {
		take_rep(conn, rep);
		return true;
	}
	if (conn->state == CONN_ANSWERED) {
		ib_conn_send(conn);
	} else if (!conn->by_comm_id.conn ||
		   conn->peer_comm_id != IBA_GET(CM_REP_LOCAL_COMM_ID, rep)) {
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	} else if (conn->state == CONN_ESTABLISHED) {
		send_rtu(conn, rep->hdr.tid);
	}
	return ib_cm_drop(arrival, CM_DUPLICATES);
}

static bool awaits(const struct ib_conn *conn, enum ib_cm_subject subject, u32 peer_comm_id)
{
	if (subject == ABOUT_REQ)
		return conn->state == CONN_REQ_SENT;
	if (conn->peer_comm_id != peer_comm_id)
		return false;
	return subject == ABOUT_REP ? conn->state == CONN_REP_SENT : conn->lap_sent;
}

/* The peer has the message, and asks for time. */
bool ib_cm_got_mra(struct ib_cm_arrival *arrival)
{
	struct cm_mra_msg *mra = &arrival->message.mra;
	struct ib_conn *conn = ib_conn_find(arrival->port, IBA_GET(CM_MRA_REMOTE_COMM_ID, mra));

	if (!conn)
		return ib_cm_unmatched(arrival);
	if (!awaits(conn, IBA_GET(CM_MRA_MESSAGE_MRAED, mra), IBA_GET(CM_MRA_LOCAL_COMM_ID, mra)))
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	if (conn->has_mra)
		return ib_cm_drop(arrival, CM_DUPLICATES);
	ib_conn_grant_time(conn, ib_cm_time_ns(IBA_GET(CM_MRA_SERVICE_TIMEOUT, mra)) +
					 ib_conn_round_trip_ns(conn));
	return true;
}
