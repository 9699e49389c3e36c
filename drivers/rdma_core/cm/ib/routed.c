// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Connecting across a router, where neither side knows the other's LIDs.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "ib.h"

#define QUERY_MS	500
#define QUERY_RETRIES	2
/* Any peer can start one, and the port's own connections need the SA too. */
#define MAX_QUERIES	64

static bool permissive_lids = true;
module_param(permissive_lids, bool, 0644);
MODULE_PARM_DESC(permissive_lids,
		 "Across a router, have the peer take its LIDs from our packet (default: Y)");

static bool ask_own_sa;
module_param(ask_own_sa, bool, 0644);
MODULE_PARM_DESC(ask_own_sa,
		 "For a request from beyond a router, ask our SA for the way back (default: N)");

struct routed_request {
	struct rnicpi_path_query query;
	struct ib_cm_arrival arrival;
};

static u32 queries;

bool ib_cm_is_routed(const struct rnicpi_path_record *path)
{
	return (be32_to_cpu(path->flow_hops) & U8_MAX) > 1;
}

/* Returns what to tell the peer of one of a path's LIDs. */
u16 ib_cm_lid_for_peer(const struct rnicpi_path_record *path, __be16 lid)
{
	return ib_cm_is_routed(path) && READ_ONCE(permissive_lids) ? RNICPI_PERMISSIVE_LID :
								     be16_to_cpu(lid);
}

/* Fills in the open LIDs from a packet that came by the path. Routers have changed its SL. */
void ib_cm_complete_path(struct rnicpi_path_record *path, const struct ib_cm_arrival *arrival)
{
	const struct rnicpi_ah_attr *from = &arrival->from.av;
	struct rnicpi_device *device = arrival->port->device;
	struct rnicpi_port_attr attr = {};

	if (be16_to_cpu(path->dlid) == RNICPI_PERMISSIVE_LID)
		path->dlid = cpu_to_be16(from->dlid);
	if (be16_to_cpu(path->slid) == RNICPI_PERMISSIVE_LID) {
		device->ops->query_port(device, arrival->port->number, &attr);
		path->slid = cpu_to_be16(attr.lid | from->src_path_bits);
	}
}

static void query_done(struct rnicpi_path_query *query, int err,
		       const struct rnicpi_path_record *paths, size_t count)
{
	struct routed_request *request = container_of(query, struct routed_request, query);

	rnicpi_cm_lock();
	queries--;
	request->arrival.has_asked = true;
	request->arrival.return_path = err ? NULL : paths;
	if (!list_empty(&request->arrival.port->node))
		ib_cm_got_req(&request->arrival);
	rnicpi_cm_unlock();
	kfree(request);
}

/* Returns true if the request will be looked at again, with the SA's answer if there is one. */
bool ib_cm_query_local_sa(const struct ib_cm_arrival *arrival,
			  const struct rnicpi_path_record *path)
{
	struct rnicpi_cm_port *port = arrival->port;
	struct routed_request *request;

	if (!READ_ONCE(ask_own_sa) || arrival->has_asked || !ib_cm_is_routed(path) ||
	    queries == MAX_QUERIES)
		return false;
	request = kmalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return false;
	request->arrival = *arrival;
	rnicpi_init_path_query(&request->query, path,
			       RNICPI_PATH_FLOW_LABEL | RNICPI_PATH_TRAFFIC_CLASS, 0);
	request->query.timeout_ms = QUERY_MS;
	request->query.retries = QUERY_RETRIES;
	request->query.done = query_done;
	if (rnicpi_query_path(port->device, port->number, &request->query, GFP_KERNEL)) {
		kfree(request);
		return false;
	}
	queries++;
	return true;
}
