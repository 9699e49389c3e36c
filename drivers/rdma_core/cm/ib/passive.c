// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The passive side: it takes the REQ, sends the REP, and takes the RTU.
 */
#include <linux/random.h>

#include "ib.h"

/* About 4 s, which is also how long a lost REJ then goes unnoticed. */
#define SERVICE_TIME_CODE 20

enum transport_type {
	TRANSPORT_RC,
	TRANSPORT_UC,
};

static void send_mra(struct ib_conn *conn)
{
	union ib_cm_message message;

	ib_cm_init_message(&message, CM_MRA_ATTR_ID, conn->tid);
	IBA_SET(CM_MRA_LOCAL_COMM_ID, &message.mra, conn->comm_id);
	IBA_SET(CM_MRA_REMOTE_COMM_ID, &message.mra, conn->peer_comm_id);
	IBA_SET(CM_MRA_MESSAGE_MRAED, &message.mra, ABOUT_REQ);
	IBA_SET(CM_MRA_SERVICE_TIMEOUT, &message.mra, SERVICE_TIME_CODE);
	ib_cm_transmit(conn->port, &conn->to, &message);
}

static bool answer_again(struct ib_conn *conn, const struct ib_cm_arrival *arrival)
{
	if (conn->state == CONN_REQ_RECEIVED)
		send_mra(conn);
	else if (conn->state == CONN_REP_SENT || conn->state == CONN_ANSWERED)
		ib_conn_send(conn);
	return ib_cm_drop(arrival, CM_DUPLICATES);
}

/* The REQ's path, seen from this end. */
static void read_path(struct ib_cm_arrival *arrival, struct rnicpi_path_record *path)
{
	struct cm_req_msg *req = &arrival->message.req;
	u8 timeout = IBA_GET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, req);

	*path = (struct rnicpi_path_record){
		.dlid = cpu_to_be16(IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req)),
		.slid = cpu_to_be16(IBA_GET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req)),
		.flow_hops = cpu_to_be32(IBA_GET(CM_REQ_PRIMARY_FLOW_LABEL, req) << 8 |
					 IBA_GET(CM_REQ_PRIMARY_HOP_LIMIT, req)),
		.traffic_class = IBA_GET(CM_REQ_PRIMARY_TRAFFIC_CLASS, req),
		.pkey = cpu_to_be16(IBA_GET(CM_REQ_PARTITION_KEY, req)),
		.qos_sl = cpu_to_be16(IBA_GET(CM_REQ_PRIMARY_SL, req)),
		.mtu = IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req),
		.rate = IBA_GET(CM_REQ_PRIMARY_PACKET_RATE, req),
		.lifetime = timeout - !!timeout,
	};
	memcpy(&path->dgid, IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req), 16);
	memcpy(&path->sgid, IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req), 16);
	if (arrival->return_path) {
		path->dlid = arrival->return_path->dlid;
		path->slid = arrival->return_path->slid;
		path->qos_sl = arrival->return_path->qos_sl;
	}
	ib_cm_complete_path(path, arrival);
}

/* An SA has agreed the path's MTU with both ends. Over IP, nobody has. */
static u32 largest_mtu(struct rnicpi_cm_port *port)
{
	struct rnicpi_port_attr attr = {};

	port->device->ops->query_port(port->device, port->number, &attr);
	return cm_port_can(port, RNICPI_PORT_CAP_IP) ? attr.active_mtu : attr.max_mtu;
}

/* Returns why the request cannot be served, or 0. */
static enum ib_cm_rej_reason examine(struct ib_cm_arrival *arrival,
				     const struct rnicpi_path_record *path,
				     struct rnicpi_ah_attr *av)
{
	struct rnicpi_device *device = arrival->port->device;
	struct cm_req_msg *req = &arrival->message.req;
	u32 port = arrival->port->number;

	if (IBA_GET(CM_REQ_TRANSPORT_SERVICE_TYPE, req) > TRANSPORT_UC)
		return IB_CM_REJ_INVALID_TRANSPORT_TYPE;
	if (rnicpi_gid_index(device, port, &path->sgid) < 0)
		return IB_CM_REJ_INVALID_GID;
	if (path->mtu < IB_MTU_256 || ib_cm_mtu_bytes(path->mtu) > largest_mtu(arrival->port))
		return IB_CM_REJ_INVALID_MTU;
	if (rnicpi_av_from_path(device, port, path, av))
		return IB_CM_REJ_INVALID_LID;
	/* A sender may not ask for a partition that it could not reach us in. */
	if (!cm_same_partition(be16_to_cpu(path->pkey),
			       device->ops->query_pkey(device, port, arrival->from.pkey_index)))
		return IB_CM_REJ_UNSUPPORTED;
	if (ib_cm_end_stale(arrival->port, IBA_GET(CM_REQ_LOCAL_CA_GUID, req),
			    IBA_GET(CM_REQ_LOCAL_QPN, req)))
		return IB_CM_REJ_STALE_CONN;
	return 0;
}

static void read_req(struct ib_conn *conn, struct cm_req_msg *req)
{
	struct rnicpi_cm_end *end = &conn->id->end;
	struct rnicpi_cm_params *peer = &end->peer;

	end->id.qp_type = IBA_GET(CM_REQ_TRANSPORT_SERVICE_TYPE, req) == TRANSPORT_UC ?
			  RNICPI_QP_UC : RNICPI_QP_RC;
	end->peer_qpn = conn->peer_qpn;
	end->path_mtu = ib_cm_mtu_bytes(conn_path(conn)->mtu);
	peer->mask = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_RETRY_CNT |
		     RNICPI_QP_RNR_RETRY | RNICPI_QP_TIMEOUT;
	peer->max_rd_atomic = IBA_GET(CM_REQ_INITIATOR_DEPTH, req);
	peer->max_dest_rd_atomic = IBA_GET(CM_REQ_RESPONDER_RESOURCES, req);
	peer->retry_cnt = IBA_GET(CM_REQ_RETRY_COUNT, req);
	peer->rnr_retry = IBA_GET(CM_REQ_RNR_RETRY_COUNT, req);
	peer->timeout = IBA_GET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, req);
	conn->attr.sq_psn = IBA_GET(CM_REQ_STARTING_PSN, req);
}

bool ib_cm_got_req(struct ib_cm_arrival *arrival)
{
	struct cm_req_msg *req = &arrival->message.req;
	u64 guid = IBA_GET(CM_REQ_LOCAL_CA_GUID, req);
	struct ib_cm_request request = {
		.port = arrival->port,
		.service = IBA_GET(CM_REQ_SERVICE_ID, req),
		.comm_id = IBA_GET(CM_REQ_LOCAL_COMM_ID, req),
		.pkey = IBA_GET(CM_REQ_PARTITION_KEY, req),
		.gid = IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req),
		.peer_gid = IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req),
		.private_data = IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, req),
		.private_size = IB_CM_REQ_PRIVATE_DATA_SIZE,
	};
	struct ib_conn *conn = ib_conn_find_peer(request.port, PEER_COMM_ID, guid, request.comm_id);
	enum ib_cm_rej_reason reason;
	struct rnicpi_path_record path;
	struct rnicpi_ah_attr av;
	struct cm_id *listener;

	if (conn)
		return answer_again(conn, arrival);
	listener = ib_cm_find_listener(&request);
	if (!listener)
		return !ib_cm_is_shared(request.port) &&
		       ib_cm_turn_away(arrival, IB_CM_REJ_INVALID_SERVICE_ID);
	read_path(arrival, &path);
	if (ib_cm_query_local_sa(arrival, &path))
		return true;
	reason = examine(arrival, &path, &av);
	if (reason)
		return ib_cm_turn_away(arrival, reason);
	/* With no room there is no answer, and so the peer tries again. */
	conn = ib_cm_admit(listener, &request, arrival);
	if (!conn)
		return true;

	if (ib_conn_know_peer(conn, PEER_COMM_ID, guid, request.comm_id) ||
	    ib_conn_know_peer(conn, PEER_QP, guid, IBA_GET(CM_REQ_LOCAL_QPN, req))) {
		struct cm_id *id = conn->id;

		ib_conn_free(conn);
		rnicpi_cm_report_end(&id->end, -ENOMEM, "no memory for the request");
		return true;
	}
	*conn_path(conn) = path;
	conn->id->end.av = av;
	read_req(conn, req);
	return true;
}

static void write_rep(struct ib_conn *conn, const struct rnicpi_cm_params *params)
{
	struct rnicpi_cm_end *end = &conn->id->end;
	struct cm_rep_msg *rep = &conn->sent.rep;

	IBA_SET(CM_REP_LOCAL_COMM_ID, rep, conn->comm_id);
	IBA_SET(CM_REP_REMOTE_COMM_ID, rep, conn->peer_comm_id);
	IBA_SET(CM_REP_LOCAL_CA_GUID, rep, end->id.device->attr.node_guid);
	IBA_SET(CM_REP_LOCAL_QPN, rep, conn->qpn);
	IBA_SET(CM_REP_SRQ, rep, !!end->qp->srq);
	IBA_SET(CM_REP_STARTING_PSN, rep, conn->attr.rq_psn);
	IBA_SET(CM_REP_RESPONDER_RESOURCES, rep, conn->attr.max_dest_rd_atomic);
	IBA_SET(CM_REP_INITIATOR_DEPTH, rep, conn->attr.max_rd_atomic);
	IBA_SET(CM_REP_TARGET_ACK_DELAY, rep, RNICPI_ACK_DELAY);
	IBA_SET(CM_REP_RNR_RETRY_COUNT, rep, params->rnr_retry);
	/* An alternate path is taken from a LAP alone. */
	IBA_SET(CM_REP_FAILOVER_ACCEPTED, rep, 1);
}

int ib_cm_accept(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params)
{
	const struct rnicpi_cm_params *peer = &end->peer;
	struct ib_conn *conn = end->transport;
	struct rnicpi_qp_attr *attr = &conn->attr;
	int err;

	conn->timeout_ms = params->timeout_ms;
	if (conn->state == CONN_SIDR_RECEIVED)
		return ib_sidr_answer(conn, IB_SIDR_SUCCESS, params);

	ib_conn_start_message(conn, CM_REP_ATTR_ID, false);
	attr->rq_psn = get_random_u32() & RNICPI_PSN_MASK;
	attr->max_rd_atomic = min(params->max_rd_atomic, peer->max_dest_rd_atomic);
	attr->max_dest_rd_atomic = min(params->max_dest_rd_atomic, peer->max_rd_atomic);
	attr->retry_cnt = peer->retry_cnt;
	attr->rnr_retry = peer->rnr_retry;
	attr->min_rnr_timer = params->min_rnr_timer;
	attr->timeout = params->mask & RNICPI_QP_TIMEOUT ? params->timeout : peer->timeout;
	err = ib_cm_put_private(conn->id, params,
				IBA_GET_MEM_PTR(CM_REP_PRIVATE_DATA, &conn->sent.rep),
				IB_CM_REP_PRIVATE_DATA_SIZE) ?: ib_cm_ready_qp(conn);
	if (err)
		return err;
	conn->qpn = end->qpn;
	write_rep(conn, params);
	conn->state = CONN_REP_SENT;
	ib_conn_send_until_answered(conn);
	return 0;
}

void ib_conn_establish(struct ib_conn *conn)
{
	rnicpi_cm_timer_cancel(&conn->timer);
	conn->state = CONN_ESTABLISHED;
	rnicpi_cm_report_established(&conn->id->end);
}

/* Only a peer that has our REP can send to the QP, so that stands for an RTU that was lost. */
bool ib_conn_has_data(struct ib_conn *conn)
{
	struct rnicpi_qp_info info;

	if (!conn->id->end.qp)
		return false;
	rnicpi_query_qp(conn->id->end.qp, &info);
	return info.attr.state == RNICPI_QPS_RTS && info.attr.rq_psn != conn->attr.rq_psn;
}

bool ib_cm_got_rtu(struct ib_cm_arrival *arrival)
{
	struct cm_rtu_msg *rtu = &arrival->message.rtu;
	struct ib_conn *conn = ib_conn_find_pair(arrival->port, IBA_GET(CM_RTU_REMOTE_COMM_ID, rtu),
						 IBA_GET(CM_RTU_LOCAL_COMM_ID, rtu));

	if (!conn)
		return ib_cm_unmatched(arrival);
	if (conn->active || conn->state == CONN_REQ_RECEIVED)
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	if (conn->state != CONN_REP_SENT)
		return ib_cm_drop(arrival, CM_DUPLICATES);
	ib_conn_establish(conn);
	return true;
}
