// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The other end of a connection, if that is on this machine. */
#include <stdlib.h>
#include <string.h>

#include "sanitizer.h"

/* A look costs more than a connection does. Later QPs are looked at if they READ. */
#define FIRST_CONNECTIONS 64

static struct peer *peers;

static bool has_gid(struct rnicpi_context *context, uint32_t port, const struct rnicpi_gid *wanted)
{
	struct rnicpi_gid gid;

	for (uint32_t index = 0; !rnicpi_query_gid(context, port, index, &gid); index++)
		if (!memcmp(&gid, wanted, sizeof(gid)))
			return true;
	return false;
}

static bool has_address(const struct peer *peer)
{
	struct rnicpi_context *context = rnicpi_open(peer->device.name);
	struct rnicpi_port_attr attr;
	bool has = false;

	for (uint32_t port = 1; context && !has && !rnicpi_query_port(context, port, &attr); port++)
		has = peer->lid ? peer->lid >> attr.lmc == attr.lid >> attr.lmc :
				  has_gid(context, port, &peer->gid);
	rnicpi_close(context);
	return has;
}

/* Every QP with the same address gets the same. */
const struct peer *find_peer(const struct rnicpi_ah_attr *av)
{
	struct peer wanted = { .next = peers }, *peer;

	if (av->flags & RNICPI_AH_GRH)
		wanted.gid = av->dgid;
	else
		wanted.lid = av->dlid;
	for (peer = peers; peer; peer = peer->next)
		if (peer->lid == wanted.lid && !memcmp(&peer->gid, &wanted.gid, sizeof(peer->gid)))
			return peer;

	for (uint32_t from = 0; !wanted.found && !rnicpi_next_device(from, &wanted.device);
	     from = wanted.device.index + 1)
		wanted.found = has_address(&wanted);
	peers = must_have(malloc(sizeof(*peers)));
	*peers = wanted;
	return peers;
}

/* Returns false unless the other end is there, is the same user's, and is connected to this. */
static bool query_ends(const struct qp *qp, struct rnicpi_qp_info *local,
		       struct rnicpi_qp_info *other)
{
	struct rnicpi_context *context;
	bool found;

	if (qp->type != RNICPI_QP_RC || !qp->peer || !qp->peer->found ||
	    rnicpi_query_qp(qp->native, local))
		return false;
	context = rnicpi_open(qp->peer->device.name);
	found = context && !rnicpi_next_qp(context, local->attr.dest_qpn, other);
	rnicpi_close(context);
	return found && other->qpn == local->attr.dest_qpn && other->attr.dest_qpn == qp->qpn &&
	       other->attr.state >= RNICPI_QPS_RTR;
}

static void report_depths(const struct qp *qp, struct place *place,
			  const struct rnicpi_qp_info *requester,
			  const struct rnicpi_qp_info *responder)
{
	if (requester->attr.max_rd_atomic > responder->attr.max_dest_rd_atomic)
		report(FINDING(READ_DEPTH, WARNING, .qp = qp, .place = place, .label = "connected"),
		       "QP %u has a max_rd_atomic of %u, but its peer, QP %u, has a max_dest_rd_atomic of only %u.",
		       requester->qpn, requester->attr.max_rd_atomic, responder->qpn,
		       responder->attr.max_dest_rd_atomic);
}

/* The QP has been given its max_rd_atomic. Whichever end is connected last sees both. */
void compare_depths(struct qp *qp, struct place *place)
{
	static unsigned int connections;
	struct rnicpi_qp_info local, other;

	qp->depths_known = false;
	if (connections == FIRST_CONNECTIONS)
		return;
	connections++;
	if (query_ends(qp, &local, &other) && other.attr.state >= RNICPI_QPS_RTS) {
		report_depths(qp, place, &local, &other);
		report_depths(qp, place, &other, &local);
	}
}

/* For a READ or an atomic that has just been posted. */
void check_depth(struct qp *qp, const struct request *request)
{
	struct rnicpi_qp_info local, other;

	if (!qp->depths_known) {
		qp->depths_known = true;
		qp->depths_differ = query_ends(qp, &local, &other) &&
				    local.attr.max_rd_atomic > other.attr.max_dest_rd_atomic;
		qp->peer_depth = qp->depths_differ ? other.attr.max_dest_rd_atomic : 0;
	}
	if (qp->depths_differ && qp->reads_since_fence > qp->peer_depth)
		report(FINDING(READ_DEPTH, ERROR, .request = request),
		       "%u READs and atomics can be in flight at once, but the peer's max_dest_rd_atomic is %u.",
		       qp->reads_since_fence, qp->peer_depth);
}

/* Returns false only if no request has ever arrived. An iWARP QP has no PSNs to tell by. */
bool has_heard_from_peer(const struct qp *qp)
{
	struct rnicpi_qp_info info;

	if (qp->type == RNICPI_QP_UD)
		return false;
	return !qp->peer || qp->ending || rnicpi_query_qp(qp->native, &info) ||
	       info.attr.rq_psn != qp->first_psn;
}
