// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Which listener a request is for. The wire knows no namespaces: a request
 * belongs to the one whose interface has its address, port and partition.
 */
#include <linux/sched/mm.h>
#include <net/net_namespace.h>

#include "ib.h"

enum fit {
	FIT_NONE,
	FIT_MACHINE, /* a GID, for the first namespace since no other has the port */
	FIT_WILDCARD,
	FIT_EXACT,
};

static bool carries(const struct net_device *netdev, const struct ib_cm_request *request)
{
	return rnicpi_cm_port_has_netdev(request->port, netdev) &&
	       cm_same_partition(cm_netdev_pkey(netdev), request->pkey);
}

static enum fit fit_address(const struct rnicpi_cm_addr *local, const struct rnicpi_cm_addr *asked)
{
	if (local->family != RNICPI_CM_ANY && local->family != asked->family)
		return FIT_NONE;
	if (rnicpi_cm_is_wildcard(local))
		return FIT_WILDCARD;
	return cm_same_address(local, asked) ? FIT_EXACT : FIT_NONE;
}

static enum fit fit_gid(const struct rnicpi_cm_id *listener, struct ib_cm_request *request)
{
	const struct rnicpi_cm_addr *local = &listener->local;
	struct net_device *netdev;

	request->local.family = RNICPI_CM_GID;
	request->peer.family = RNICPI_CM_GID;
	request->local.pkey = request->pkey;
	request->peer.pkey = request->pkey;
	if (container_of(listener, struct cm_id, end.id)->ip_only ||
	    (local->pkey && !cm_same_partition(local->pkey, request->pkey)))
		return FIT_NONE;
	if (local->family != RNICPI_CM_ANY)
		return fit_address(local, &request->local);
	for_each_netdev_rcu(listener->net, netdev)
		if (carries(netdev, request))
			return FIT_WILDCARD;
	if (cm_port_can(request->port, RNICPI_PORT_CAP_IP))
		return FIT_NONE;
	return net_eq(listener->net, &init_net) ? FIT_MACHINE : FIT_NONE;
}

/* Any peer can write a loopback address, so the asker must be found here. */
static bool comes_from(const struct net *net, const struct ib_cm_request *request)
{
	struct ib_conn *asker = ib_conn_find(request->port, request->comm_id);

	return asker && asker->id && net_eq(asker->id->end.id.net, net) &&
	       (asker->state == CONN_REQ_SENT || asker->state == CONN_SIDR_SENT) &&
	       cm_same_address(&asker->id->end.id.peer, &request->local);
}

/* A source that no packet from outside could have, and that programs may trust. */
static bool is_martian(const struct rnicpi_cm_addr *source)
{
	struct in6_addr ipv6 = rnicpi_cm_ipv6(source);

	return rnicpi_cm_is_loopback(source) ||
	       (source->family == RNICPI_CM_IPV6 && ipv6_addr_v4mapped(&ipv6));
}

static enum fit fit_ip(const struct rnicpi_cm_id *listener, struct ib_cm_request *request)
{
	enum fit fit = fit_address(&listener->local, &request->local);
	struct net_device *netdev;

	if (!fit || rnicpi_cm_is_loopback(&request->local))
		return fit && comes_from(listener->net, request) ? fit : FIT_NONE;
	if (is_martian(&request->peer) && !comes_from(listener->net, request))
		return FIT_NONE;

	for_each_netdev_rcu(listener->net, netdev) {
		if (!carries(netdev, request) || !netif_running(netdev) ||
		    (listener->local.ifindex && listener->local.ifindex != netdev->ifindex))
			continue;
		request->local.ifindex = netdev->ifindex;
		if (!rnicpi_cm_netdev_with(listener->net, &request->local))
			continue;
		if (rnicpi_cm_needs_interface(&request->peer))
			request->peer.ifindex = netdev->ifindex;
		return fit;
	}
	return FIT_NONE;
}

static enum fit fit_listener(const struct rnicpi_cm_id *listener, struct ib_cm_request *request)
{
	struct rnicpi_cm_port *port = request->port;
	enum fit fit;

	if (listener->space.flags & RNICPI_CM_BARE) {
		if (request->gid) {
			memcpy(request->local.raw, request->gid, sizeof(request->local.raw));
			memcpy(request->peer.raw, request->peer_gid, sizeof(request->peer.raw));
		} else {
			port->device->ops->query_gid(port->device, port->number, 0,
						     (struct rnicpi_gid *)request->local.raw);
		}
		return fit_gid(listener, request);
	}

	if (!ib_cm_read_header(&listener->space, request->private_data, &request->peer,
			       &request->local) || rnicpi_cm_is_wildcard(&request->local))
		return FIT_NONE;
	fit = fit_ip(listener, request);
	if (fit || request->local.family != RNICPI_CM_IPV6 ||
	    rnicpi_gid_index(port->device, port->number, request->local.raw) < 0)
		return fit;
	request->local.ifindex = 0;
	return fit_gid(listener, request);
}

struct cm_id *ib_cm_find_listener(struct ib_cm_request *request)
{
	const struct ib_cm_request asked = *request;
	struct cm_id *id, *best = NULL;
	enum fit best_fit = FIT_NONE;

	rcu_read_lock();
	hlist_for_each_entry(id, rnicpi_cm_bound_bucket(asked.service), bound_node) {
		struct ib_cm_request seen = asked;
		enum fit fit;

		if (id->state != RNICPI_CM_LISTENING ||
		    (id->port && id->port->ops != asked.port->ops) ||
		    cm_service(id, &id->end.id.local) != asked.service ||
		    cm_has_flag(id, RNICPI_CM_DATAGRAM) != asked.datagram)
			continue;
		fit = fit_listener(&id->end.id, &seen);
		if (fit > best_fit) {
			best_fit = fit;
			best = id;
			*request = seen;
			request->local.port = id->end.id.local.port;
		}
	}
	rcu_read_unlock();
	return best;
}

/* Makes the request's connection and ID, or returns NULL for lack of room. */
struct ib_conn *ib_cm_admit(struct cm_id *listener, const struct ib_cm_request *request,
			    const struct ib_cm_arrival *arrival)
{
	u32 offset = ib_cm_header_size(&listener->end.id.space);
	struct mem_cgroup *payer = set_active_memcg(listener->memcg);
	struct ib_conn *conn = ib_conn_create(request->port);
	struct rnicpi_cm_end *end = NULL;

	set_active_memcg(payer);
	if (conn)
		end = rnicpi_cm_report_request(&listener->end, request->port->device,
					       request->port->number);
	if (!end) {
		if (conn)
			ib_conn_free(conn);
		cm_count(request->port, CM_OVERFLOWS);
		return NULL;
	}
	ib_conn_adopt(conn, cm_id_of_end(end));
	conn->state = request->datagram ? CONN_SIDR_RECEIVED : CONN_REQ_RECEIVED;
	conn->to = arrival->from;
	conn->tid = arrival->message.mad.mad_hdr.tid;
	conn->id->pkey = request->pkey;
	end->id.local = request->local;
	end->id.peer = request->peer;
	ib_cm_get_private(conn->id, request->private_data + offset, request->private_size - offset);
	return conn;
}
