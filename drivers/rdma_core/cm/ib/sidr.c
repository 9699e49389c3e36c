// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Service ID resolution: one request and one reply, which name a datagram QP.
 */
#include "ib.h"

int ib_sidr_ask(struct ib_conn *conn, const struct rnicpi_cm_params *params)
{
	struct cm_sidr_req_msg *req = &conn->sent.sidr_req;
	struct cm_id *id = conn->id;
	int err;

	ib_conn_start_message(conn, CM_SIDR_REQ_ATTR_ID, true);
	err = ib_cm_put_request(id, params, IBA_GET_MEM_PTR(CM_SIDR_REQ_PRIVATE_DATA, req),
				IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE);
	if (err)
		return err;
	IBA_SET(CM_SIDR_REQ_REQUESTID, req, conn->comm_id);
	IBA_SET(CM_SIDR_REQ_PARTITION_KEY, req, be16_to_cpu(conn_path(conn)->pkey));
	IBA_SET(CM_SIDR_REQ_SERVICEID, req, cm_service(id, &id->end.id.peer));
	conn->state = CONN_SIDR_SENT;
	ib_conn_send_until_answered(conn);
	return 0;
}

/* Without @params, it has no private data and cannot fail. */
int ib_sidr_answer(struct ib_conn *conn, enum ib_cm_sidr_status status,
		   const struct rnicpi_cm_params *params)
{
	struct cm_sidr_rep_msg *rep = &conn->sent.sidr_rep;
	struct cm_id *id = conn->id;
	int err = 0;

	ib_conn_start_message(conn, CM_SIDR_REP_ATTR_ID, false);
	if (params)
		err = ib_cm_put_private(id, params, IBA_GET_MEM_PTR(CM_SIDR_REP_PRIVATE_DATA, rep),
					IB_CM_SIDR_REP_PRIVATE_DATA_SIZE);
	if (err)
		return err;
	IBA_SET(CM_SIDR_REP_REQUESTID, rep, conn->peer_comm_id);
	IBA_SET(CM_SIDR_REP_STATUS, rep, status);
	IBA_SET(CM_SIDR_REP_SERVICEID, rep, cm_service(id, &id->end.id.local));
	if (status == IB_SIDR_SUCCESS) {
		IBA_SET(CM_SIDR_REP_QPN, rep, id->end.qpn);
		IBA_SET(CM_SIDR_REP_Q_KEY, rep, id->end.qkey);
		rnicpi_cm_report_established(&id->end);
	}
	ib_conn_linger(conn, CONN_ANSWERED, IB_CM_LINGER_NS);
	ib_conn_send(conn);
	return 0;
}

static bool turn_away(const struct ib_cm_arrival *arrival, const struct ib_cm_request *request,
		      enum ib_cm_sidr_status status)
{
	union ib_cm_message reply;

	ib_cm_init_message(&reply, CM_SIDR_REP_ATTR_ID, arrival->message.mad.mad_hdr.tid);
	IBA_SET(CM_SIDR_REP_REQUESTID, &reply.sidr_rep, request->comm_id);
	IBA_SET(CM_SIDR_REP_STATUS, &reply.sidr_rep, status);
	IBA_SET(CM_SIDR_REP_SERVICEID, &reply.sidr_rep, request->service);
	ib_cm_reply(arrival, &reply);
	return true;
}

/* The request names no adapter, so its sender is known by where it came from. */
static u64 sender(const struct rnicpi_ah_attr *av)
{
	return av->flags & RNICPI_AH_GRH ? get_unaligned_be64(av->dgid.raw + 8) : av->dlid;
}

bool ib_cm_got_sidr_req(struct ib_cm_arrival *arrival)
{
	struct cm_sidr_req_msg *req = &arrival->message.sidr_req;
	struct rnicpi_device *device = arrival->port->device;
	struct ib_cm_request request = {
		.port = arrival->port,
		.service = IBA_GET(CM_SIDR_REQ_SERVICEID, req),
		.comm_id = IBA_GET(CM_SIDR_REQ_REQUESTID, req),
		.pkey = device->ops->query_pkey(device, arrival->port->number,
						arrival->from.pkey_index),
		.datagram = true,
		.private_data = IBA_GET_MEM_PTR(CM_SIDR_REQ_PRIVATE_DATA, req),
		.private_size = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
	};
	u64 from = sender(&arrival->from.av);
	struct ib_conn *conn = ib_conn_find_peer(request.port, PEER_SIDR_ID, from, request.comm_id);
	struct cm_id *listener;

	if (conn) {
		if (conn->state == CONN_ANSWERED)
			ib_conn_send(conn);
		return ib_cm_drop(arrival, CM_DUPLICATES);
	}
	listener = ib_cm_find_listener(&request);
	if (!listener)
		return !ib_cm_is_shared(request.port) &&
		       turn_away(arrival, &request, IB_SIDR_UNSUPPORTED);
	conn = ib_cm_admit(listener, &request, arrival);
	if (!conn)
		return turn_away(arrival, &request, IB_SIDR_NO_QP);

	conn->id->end.id.qp_type = RNICPI_QP_UD;
	conn->id->end.av = arrival->from.av;
	if (ib_conn_know_peer(conn, PEER_SIDR_ID, from, request.comm_id))
		rnicpi_cm_report_end(&conn->id->end, -ENOMEM, "no memory for the request");
	return true;
}

static enum rnicpi_cm_reject_reason reason_of(enum ib_cm_sidr_status status)
{
	switch (status) {
	case IB_SIDR_UNSUPPORTED:
		return RNICPI_CM_REJECT_NO_LISTENER;
	case IB_SIDR_NO_QP:
		return RNICPI_CM_REJECT_NO_RESOURCES;
	default:
		return RNICPI_CM_REJECT_CONSUMER;
	}
}

bool ib_cm_got_sidr_rep(struct ib_cm_arrival *arrival)
{
	struct cm_sidr_rep_msg *rep = &arrival->message.sidr_rep;
	struct ib_conn *conn = ib_conn_find(arrival->port, IBA_GET(CM_SIDR_REP_REQUESTID, rep));
	u8 status = IBA_GET(CM_SIDR_REP_STATUS, rep);
	struct cm_id *id;

	if (!conn || conn->state != CONN_SIDR_SENT)
		return ib_cm_unmatched(arrival);
	id = conn->id;
	ib_conn_free(conn);
	ib_cm_get_private(id, IBA_GET_MEM_PTR(CM_SIDR_REP_PRIVATE_DATA, rep),
			  IB_CM_SIDR_REP_PRIVATE_DATA_SIZE);
	if (status != IB_SIDR_SUCCESS) {
		id->end.reject_reason = reason_of(status);
		rnicpi_cm_report_end(&id->end, -ECONNREFUSED, "the peer refused: %s",
				     ib_cm_explain_reject(id->end.reject_reason));
		return true;
	}
	id->end.peer_qpn = IBA_GET(CM_SIDR_REP_QPN, rep);
	id->end.peer_qkey = IBA_GET(CM_SIDR_REP_Q_KEY, rep);
	rnicpi_cm_report_established(&id->end);
	return true;
}
