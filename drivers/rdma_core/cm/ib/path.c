// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finding the active side's path, and putting a QP on a path.
 */
#include <rnicpi/ip_gid.h>

#include "ib.h"

#define QUERY_TRIES	4
#define MAX_TRY_MS	1000
#define IP_HOP_LIMIT	64
/* About a quarter of a second, which Linux assumes too. */
#define IP_LIFETIME	16

static int take_path(struct ib_conn *conn, const struct rnicpi_path_record *path)
{
	struct rnicpi_cm_port *port = conn->port;
	int index = rnicpi_pkey_index(port->device, port->number, be16_to_cpu(path->pkey));
	u8 mtu = path->mtu & RNICPI_SA_CODE_MASK;
	struct rnicpi_cm_end *end = &conn->id->end;

	if (index < 0 || mtu < IB_MTU_256 || mtu > IB_MTU_4096 ||
	    rnicpi_av_from_path(port->device, port->number, path, &end->av))
		return -EPROTO;
	*conn_path(conn) = *path;
	conn->to = (struct rnicpi_mad_addr){ end->av, 1, IB_QP1_QKEY, index };
	end->path_mtu = ib_cm_mtu_bytes(mtu);
	return 0;
}

static void report_no_path(struct rnicpi_cm_end *end, int err)
{
	if (err == -ETIMEDOUT)
		rnicpi_cm_report_end(end, err, "the subnet administrator does not answer");
	else if (err == -ENETDOWN)
		rnicpi_cm_report_end(end, err, "port %u of %s is not active", end->id.port,
				     end->id.device->attr.name);
	else
		rnicpi_cm_report_end(end, -EHOSTUNREACH, "the subnet has no path to the peer");
}

static void query_done(struct rnicpi_path_query *query, int err,
		       const struct rnicpi_path_record *paths, size_t count)
{
	struct ib_conn *conn = container_of(query, struct ib_conn, query);

	rnicpi_cm_lock();
	if (conn->state == CONN_ABANDONED) {
		ib_conn_free(conn);
	} else {
		conn->state = CONN_ROUTED;
		err = err ?: take_path(conn, paths);
		if (err)
			report_no_path(&conn->id->end, err);
		else
			rnicpi_cm_report_resolved(&conn->id->end);
	}
	rnicpi_cm_unlock();
}

static struct rnicpi_gid gid_of(const struct rnicpi_cm_addr *addr)
{
	struct in6_addr ipv6 = rnicpi_cm_ipv6(addr);

	return addr->family == RNICPI_CM_IPV4 ? rnicpi_gid_of_ipv4(rnicpi_cm_ipv4(addr)) :
						rnicpi_gid_of_ipv6(&ipv6);
}

/* Over IP there is nobody to ask: the two addresses are the path. */
static int make_ip_path(struct ib_conn *conn, struct cm_id *id)
{
	struct rnicpi_device *device = conn->port->device;
	struct rnicpi_port_attr attr = {};
	struct rnicpi_path_record path = {
		.sgid = gid_of(&id->end.id.local),
		.dgid = gid_of(&id->end.id.peer),
		.flow_hops = cpu_to_be32(IP_HOP_LIMIT),
		.pkey = cpu_to_be16(id->pkey),
		.lifetime = IP_LIFETIME,
	};

	device->ops->query_port(device, conn->port->number, &attr);
	path.mtu = ib_mtu_int_to_enum(attr.active_mtu);
	ib_conn_adopt(conn, id);
	conn->state = CONN_ROUTED;
	if (take_path(conn, &path))
		return cm_refuse(id, -EADDRNOTAVAIL, "%s cannot send from %pI6c to that address",
				 device->attr.name, path.sgid.raw);
	rnicpi_cm_report_resolved(&id->end);
	return 0;
}

int ib_cm_resolve(struct rnicpi_cm_end *end, const u8 *neighbour, u32 timeout_ms)
{
	struct cm_id *id = cm_id_of_end(end);
	struct rnicpi_device *device = end->id.device;
	struct rnicpi_path_record *record;
	struct ib_conn *conn;
	int err;

	if (rnicpi_pkey_index(device, end->id.port, id->pkey) < 0)
		return cm_refuse(id, -ENETUNREACH, "the port is not in partition %#x", id->pkey);
	conn = ib_conn_create(id->port);
	if (!conn)
		return cm_refuse(id, -ENOMEM, "there is no room for another connection");

	conn->active = true;
	if (cm_port_can(id->port, RNICPI_PORT_CAP_IP))
		return make_ip_path(conn, id);
	record = conn_path(conn);
	record->service_id = cpu_to_be64(cm_service(id, &end->id.peer));
	record->pkey = cpu_to_be16(id->pkey);
	memcpy(&record->dgid, neighbour + CM_GID_OFFSET, sizeof(record->dgid));
	if (end->id.local.family == RNICPI_CM_GID)
		memcpy(&record->sgid, end->id.local.raw, sizeof(record->sgid));
	else
		device->ops->query_gid(device, end->id.port, 0, &record->sgid);

	rnicpi_init_path_query(&conn->query, record, RNICPI_PATH_SERVICE_ID, 1);
	conn->query.timeout_ms = clamp(timeout_ms / QUERY_TRIES, 1U, (u32)MAX_TRY_MS);
	conn->query.retries = timeout_ms / conn->query.timeout_ms;
	conn->query.done = query_done;
	err = rnicpi_query_path(device, end->id.port, &conn->query, GFP_KERNEL);
	if (err) {
		ib_conn_free(conn);
		return cm_refuse(id, err, "the subnet administrator cannot be asked now");
	}
	ib_conn_adopt(conn, id);
	return 0;
}

/*
 * The way there and back, and the responder's delay. Times are powers of two, so
 * this is the longer, or twice that if the shorter is at least half of it.
 */
u8 ib_cm_ack_timeout(const struct rnicpi_path_record *path, u8 ack_delay)
{
	int travel = (path->lifetime & RNICPI_SA_CODE_MASK) + 1, delay = ack_delay;

	return min(max(travel, delay) + (abs(travel - delay) <= 1), IB_CM_MAX_TIME_CODE);
}

/* The passive side's path is made from the REQ's time-out, so it has the delay in it. */
u64 ib_conn_round_trip_ns(struct ib_conn *conn)
{
	return ib_cm_time_ns(ib_cm_ack_timeout(conn_path(conn), conn->peer_ack_delay));
}

/* Takes the QP from INIT to RTS. */
int ib_cm_ready_qp(struct ib_conn *conn)
{
	struct rnicpi_cm_end *end = &conn->id->end;
	bool reliable = end->id.qp_type == RNICPI_QP_RC;
	struct rnicpi_qp_attr *attr = &conn->attr;
	u32 mask;
	int err;

	attr->av = end->av;
	attr->path_mtu = end->path_mtu;
	attr->dest_qpn = conn->peer_qpn;
	attr->state = RNICPI_QPS_RTR;
	mask = RNICPI_QP_STATE | RNICPI_QP_AV | RNICPI_QP_PATH_MTU | RNICPI_QP_DEST_QPN |
	       RNICPI_QP_RQ_PSN;
	if (reliable)
		mask |= RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_MIN_RNR_TIMER;
	err = rnicpi_cm_modify_qp(end, attr, mask);
	if (err)
		return err;

	attr->state = RNICPI_QPS_RTS;
	mask = RNICPI_QP_STATE | RNICPI_QP_SQ_PSN;
	if (reliable)
		mask |= RNICPI_QP_TIMEOUT | RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY |
			RNICPI_QP_MAX_RD_ATOMIC;
	return rnicpi_cm_modify_qp(end, attr, mask);
}
