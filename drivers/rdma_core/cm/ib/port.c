// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The InfiniBand CM's place on a port: its agent, its ops, and what it leaves
 * to a second stack.
 */
#include <linux/if_infiniband.h>

#include "ib.h"

void ib_cm_init_message(union ib_cm_message *message, __be16 attribute, __be64 tid)
{
	memset(message, 0, sizeof(*message));
	message->mad.mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = IB_CM_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = tid,
		.attr_id = attribute,
	};
}

void ib_cm_transmit(struct rnicpi_cm_port *port, const struct rnicpi_mad_addr *to,
		    const union ib_cm_message *message)
{
	cm_count(port, CM_SENT);
	if (message->mad.mad_hdr.attr_id == CM_REJ_ATTR_ID)
		cm_count(port, CM_REJECTS_SENT);
	rnicpi_mad_transmit(port->agent.port, to, &message->mad);
}

void ib_cm_reply(const struct ib_cm_arrival *arrival, const union ib_cm_message *reply)
{
	ib_cm_transmit(arrival->port, &arrival->from, reply);
}

/* Returns whether another CM is on the tap, and will answer what we do not know. */
bool ib_cm_is_shared(struct rnicpi_cm_port *port)
{
	return rnicpi_tap_holds(port->agent.port, IB_PORT_CM_SUP);
}

bool ib_cm_drop(const struct ib_cm_arrival *arrival, enum cm_counter counter)
{
	cm_count(arrival->port, counter);
	return true;
}

bool ib_cm_unmatched(const struct ib_cm_arrival *arrival)
{
	return !ib_cm_is_shared(arrival->port) && ib_cm_drop(arrival, CM_UNEXPECTED);
}

static bool dispatch(struct ib_cm_arrival *arrival)
{
	switch (arrival->message.mad.mad_hdr.attr_id) {
	case CM_REQ_ATTR_ID:
		return ib_cm_got_req(arrival);
	case CM_MRA_ATTR_ID:
		return ib_cm_got_mra(arrival);
	case CM_REJ_ATTR_ID:
		return ib_cm_got_rej(arrival);
	case CM_REP_ATTR_ID:
		return ib_cm_got_rep(arrival);
	case CM_RTU_ATTR_ID:
		return ib_cm_got_rtu(arrival);
	case CM_DREQ_ATTR_ID:
		return ib_cm_got_dreq(arrival);
	case CM_DREP_ATTR_ID:
		return ib_cm_got_drep(arrival);
	case CM_SIDR_REQ_ATTR_ID:
		return ib_cm_got_sidr_req(arrival);
	case CM_SIDR_REP_ATTR_ID:
		return ib_cm_got_sidr_rep(arrival);
	case CM_LAP_ATTR_ID:
		return ib_cm_got_lap(arrival);
	case CM_APR_ATTR_ID:
		return ib_cm_got_apr(arrival);
	default:
		return ib_cm_unmatched(arrival);
	}
}

static bool receive(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_message *request,
		    void *data)
{
	struct ib_cm_arrival arrival = { .port = data, .from = request->from };
	bool taken;

	arrival.message.mad = *request->mad;
	rnicpi_cm_lock();
	taken = !list_empty(&arrival.port->node) && dispatch(&arrival);
	if (taken)
		cm_count(arrival.port, CM_RECEIVED);
	rnicpi_cm_unlock();
	return taken;
}

/* The MAD service has not started, so no lock is needed. The agent stays for good. */
void rnicpi_ib_cm_open(struct rnicpi_cm_port *port, struct rnicpi_mad_port *service)
{
	const struct rnicpi_mad_agent_init init = {
		.handler = receive,
		.data = port,
		.methods = { BIT_ULL(IB_MGMT_METHOD_SEND) },
		.port = port->number,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = IB_CM_VERSION,
	};

	port->ops = &rnicpi_ib_cm_ops;
	rnicpi_mad_agent_setup(&port->agent, service, &init);
	list_add_tail(&port->agent.node, &service->agents);
}

/* This finds Linux's own IPoIB interfaces on the bridge too. */
static bool has_netdev(struct rnicpi_device *device, u32 port, const struct net_device *netdev)
{
	return netdev->type == ARPHRD_INFINIBAND && netdev->addr_len == INFINIBAND_ALEN &&
	       rnicpi_gid_index(device, port, netdev->dev_addr + CM_GID_OFFSET) >= 0;
}

const struct rnicpi_cm_ops rnicpi_ib_cm_ops = {
	.has_netdev = has_netdev,
	.resolve = ib_cm_resolve,
	.connect = ib_cm_connect,
	.accept = ib_cm_accept,
	.reject = ib_cm_reject,
	.load_alt_path = ib_cm_load_alt_path,
	.disconnect = ib_cm_disconnect,
	.release = ib_cm_release,
};
