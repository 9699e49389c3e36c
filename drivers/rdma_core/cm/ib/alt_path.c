// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * LAP and APR: one side offers an alternate path, and the other says whether its QP took it.
 */
#include <linux/slab.h>

#include "ib.h"

#define LOAD		(RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)
#define QUERY_MS	1000
#define QUERY_RETRIES	3

/* It names its connection by number, since that may end first. */
struct path_search {
	struct rnicpi_path_query query;
	struct rnicpi_cm_port *port;
	u32 comm_id;
};

/* The QP may have migrated since the last time. */
static void note_present_path(struct ib_conn *conn)
{
	struct rnicpi_qp_info info;

	if (!conn->id->end.qp)
		return;
	rnicpi_query_qp(conn->id->end.qp, &info);
	if (info.attr.av.port) {
		conn->to.av = info.attr.av;
		conn->to.pkey_index = info.attr.pkey_index;
	}
}

static int prepare(struct ib_conn *conn, const struct rnicpi_ah_attr *av, u8 timeout)
{
	int index = rnicpi_pkey_index(conn->port->device, av->port, conn->id->pkey);

	if (index < 0)
		return index;
	note_present_path(conn);
	conn->alt_to = (struct rnicpi_mad_addr){ *av, 1, IB_QP1_QKEY, index };
	conn->attr.alt_av = *av;
	conn->attr.alt_pkey_index = index;
	conn->attr.alt_timeout = timeout;
	conn->attr.path_mig_state = RNICPI_MIG_REARM;
	return 0;
}

/* The path has the time-out of the first. Returns false if its port is not in the partition. */
static bool offer(struct ib_conn *conn, const struct rnicpi_path_record *path,
		  const struct rnicpi_ah_attr *av)
{
	u32 flow_hops = be32_to_cpu(path->flow_hops);
	struct cm_lap_msg *lap = &conn->sent.lap;

	if (prepare(conn, av, conn->attr.timeout))
		return false;
	ib_conn_start_message(conn, CM_LAP_ATTR_ID, true);
	IBA_SET(CM_LAP_LOCAL_COMM_ID, lap, conn->comm_id);
	IBA_SET(CM_LAP_REMOTE_COMM_ID, lap, conn->peer_comm_id);
	IBA_SET(CM_LAP_REMOTE_QPN_EECN, lap, conn->peer_qpn);
	IBA_SET(CM_LAP_REMOTE_CM_RESPONSE_TIMEOUT, lap, ib_conn_retry_code(conn));
	IBA_SET(CM_LAP_ALTERNATE_LOCAL_PORT_LID, lap, ib_cm_lid_for_peer(path, path->slid));
	IBA_SET(CM_LAP_ALTERNATE_REMOTE_PORT_LID, lap, ib_cm_lid_for_peer(path, path->dlid));
	memcpy(IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_LOCAL_PORT_GID, lap), &path->sgid, 16);
	memcpy(IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_REMOTE_PORT_GID, lap), &path->dgid, 16);
	IBA_SET(CM_LAP_ALTERNATE_FLOW_LABEL, lap, flow_hops >> 8);
	IBA_SET(CM_LAP_ALTERNATE_HOP_LIMIT, lap, flow_hops & U8_MAX);
	IBA_SET(CM_LAP_ALTERNATE_SUBNET_LOCAL, lap, !ib_cm_is_routed(path));
	IBA_SET(CM_LAP_ALTERNATE_TRAFFIC_CLASS, lap, path->traffic_class);
	IBA_SET(CM_LAP_ALTERNATE_PACKET_RATE, lap, path->rate & RNICPI_SA_CODE_MASK);
	IBA_SET(CM_LAP_ALTERNATE_SL, lap, be16_to_cpu(path->qos_sl) & 0xf);
	IBA_SET(CM_LAP_ALTERNATE_LOCAL_ACK_TIMEOUT, lap, conn->attr.alt_timeout);
	conn->lap_sent = true;
	ib_conn_send_until_answered(conn);
	return true;
}

static bool offer_another(struct ib_conn *conn, const struct rnicpi_path_record *paths,
			  size_t count)
{
	struct rnicpi_ah_attr av;

	note_present_path(conn);
	for (; count; count--, paths++)
		if (!rnicpi_av_from_path(conn->port->device, conn->port->number, paths, &av) &&
		    ib_cm_mtu_bytes(paths->mtu & RNICPI_SA_CODE_MASK) >= conn->id->end.path_mtu &&
		    !ib_cm_is_same_path(&av, &conn->to.av))
			return offer(conn, paths, &av);
	return false;
}

static void search_done(struct rnicpi_path_query *query, int err,
			const struct rnicpi_path_record *paths, size_t count)
{
	struct path_search *search = container_of(query, struct path_search, query);
	struct ib_conn *conn;

	rnicpi_cm_lock();
	conn = ib_conn_find(search->port, search->comm_id);
	if (conn && conn->state == CONN_ESTABLISHED) {
		conn->seeks_path = false;
		if (err || !offer_another(conn, paths, count))
			ib_conn_end_lap(conn, -EHOSTUNREACH,
					"the subnet gives no other path to the peer");
	}
	rnicpi_cm_unlock();
	kfree(search);
}

/* The built-in SA's first two paths are the two that have the least in common. */
static int seek_path(struct ib_conn *conn)
{
	struct path_search *search = kzalloc(sizeof(*search), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (search) {
		search->port = conn->port;
		search->comm_id = conn->comm_id;
		rnicpi_init_path_query(&search->query, conn_path(conn), 0, 2);
		search->query.timeout_ms = QUERY_MS;
		search->query.retries = QUERY_RETRIES;
		search->query.done = search_done;
		err = rnicpi_query_path(conn->port->device, conn->port->number, &search->query,
					GFP_KERNEL);
	}
	if (err) {
		kfree(search);
		return cm_refuse(conn->id, err, "no subnet administrator can be asked for a path");
	}
	conn->seeks_path = true;
	return 0;
}

int ib_cm_load_alt_path(struct rnicpi_cm_end *end, struct rnicpi_cm_end *route)
{
	struct ib_conn *conn = end->transport;

	if (conn->seeks_path || conn->lap_sent || conn->id->pending & BIT(RNICPI_CM_EVENT_ALT_PATH))
		return rnicpi_cm_refuse(end, -EBUSY, "an earlier offer of a path is not over");
	if (!route)
		return seek_path(conn);
	if (route->path_mtu < end->path_mtu ||
	    !offer(conn, conn_path(route->transport), &route->av))
		return rnicpi_cm_refuse(end, -EINVAL,
					"the path lacks the connection's MTU or its partition");
	return 0;
}

void ib_conn_end_lap(struct ib_conn *conn, int err, const char *reason)
{
	rnicpi_cm_timer_cancel(&conn->timer);
	conn->lap_sent = false;
	conn->id->alt_path_error = err;
	strscpy(conn->id->reason, err ? reason : "", sizeof(conn->id->reason));
	rnicpi_cm_raise(conn->id, RNICPI_CM_EVENT_ALT_PATH);
}

static enum ib_cm_apr_status take_lap(struct ib_conn *conn, struct ib_cm_arrival *arrival)
{
	struct cm_lap_msg *lap = &arrival->message.lap;
	struct rnicpi_device *device = conn->port->device;
	struct rnicpi_path_record path = {
		.dlid = cpu_to_be16(IBA_GET(CM_LAP_ALTERNATE_LOCAL_PORT_LID, lap)),
		.slid = cpu_to_be16(IBA_GET(CM_LAP_ALTERNATE_REMOTE_PORT_LID, lap)),
		.flow_hops = cpu_to_be32(IBA_GET(CM_LAP_ALTERNATE_FLOW_LABEL, lap) << 8 |
					 IBA_GET(CM_LAP_ALTERNATE_HOP_LIMIT, lap)),
		.traffic_class = IBA_GET(CM_LAP_ALTERNATE_TRAFFIC_CLASS, lap),
		.qos_sl = cpu_to_be16(IBA_GET(CM_LAP_ALTERNATE_SL, lap)),
		.rate = IBA_GET(CM_LAP_ALTERNATE_PACKET_RATE, lap),
	};
	struct rnicpi_ah_attr av;
	u32 port = 1;

	if (IBA_GET(CM_LAP_REMOTE_QPN_EECN, lap) != conn->qpn)
		return IB_CM_APR_INVALID_QPN_EECN;
	memcpy(&path.dgid, IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_LOCAL_PORT_GID, lap), 16);
	memcpy(&path.sgid, IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_REMOTE_PORT_GID, lap), 16);
	while (rnicpi_gid_index(device, port, &path.sgid) < 0)
		if (++port > device->attr.num_ports)
			return IB_CM_APR_INVALID_GID;
	ib_cm_complete_path(&path, arrival);
	if (rnicpi_av_from_path(device, port, &path, &av))
		return IB_CM_APR_INVALID_LID;
	if (!rnicpi_device_can(device, RNICPI_DEVICE_CAP_PATH_MIGRATION))
		return IB_CM_APR_UNSUPPORTED;
	/* Of two offers that cross, neither wins. */
	if (conn->lap_sent || prepare(conn, &av, IBA_GET(CM_LAP_ALTERNATE_LOCAL_ACK_TIMEOUT, lap)))
		return IB_CM_APR_REJECT;
	return rnicpi_cm_modify_qp(&conn->id->end, &conn->attr, LOAD) ? IB_CM_APR_REJECT :
									IB_CM_APR_SUCCESS;
}

bool ib_cm_got_lap(struct ib_cm_arrival *arrival)
{
	struct cm_lap_msg *lap = &arrival->message.lap;
	u32 comm_id = IBA_GET(CM_LAP_REMOTE_COMM_ID, lap);
	u32 peer_comm_id = IBA_GET(CM_LAP_LOCAL_COMM_ID, lap);
	struct ib_conn *conn = ib_conn_find_pair(arrival->port, comm_id, peer_comm_id);
	union ib_cm_message reply;

	if (!conn)
		return ib_cm_unmatched(arrival);
	if (conn->state != CONN_ESTABLISHED)
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	ib_cm_init_message(&reply, CM_APR_ATTR_ID, lap->hdr.tid);
	IBA_SET(CM_APR_LOCAL_COMM_ID, &reply.apr, comm_id);
	IBA_SET(CM_APR_REMOTE_COMM_ID, &reply.apr, peer_comm_id);
	IBA_SET(CM_APR_AR_STATUS, &reply.apr, take_lap(conn, arrival));
	ib_cm_reply(arrival, &reply);
	return true;
}

bool ib_cm_got_apr(struct ib_cm_arrival *arrival)
{
	struct cm_apr_msg *apr = &arrival->message.apr;
	struct ib_conn *conn = ib_conn_find_pair(arrival->port, IBA_GET(CM_APR_REMOTE_COMM_ID, apr),
						 IBA_GET(CM_APR_LOCAL_COMM_ID, apr));

	if (!conn)
		return ib_cm_unmatched(arrival);
	if (!conn->lap_sent || apr->hdr.tid != conn->tid)
		return ib_cm_drop(arrival, CM_UNEXPECTED);
	switch (IBA_GET(CM_APR_AR_STATUS, apr)) {
	case IB_CM_APR_SUCCESS:
		ib_conn_end_lap(conn, rnicpi_cm_modify_qp(&conn->id->end, &conn->attr, LOAD),
				conn->id->refusal);
		break;
	case IB_CM_APR_UNSUPPORTED:
		ib_conn_end_lap(conn, -EOPNOTSUPP, "the peer's adapter has no path migration");
		break;
	default:
		ib_conn_end_lap(conn, -ECONNREFUSED, "the peer cannot use that path");
	}
	return true;
}
