// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An InfiniBand adapter's ops table, and the ops that concern its ports.
 */
#include <linux/module.h>

#include "adapter.h"
#include "mgmt/mgmt.h"
#include "transport/qp.h"

static struct sim_port *adapter_port(struct rnicpi_device *base, u32 number)
{
	return &sim_adapter(base)->node->ports[number];
}

static void sim_query_port(struct rnicpi_device *base, u32 number, struct rnicpi_port_attr *attr)
{
	const struct sim_port *port = adapter_port(base, number);

	attr->guid = sim_port_guid(port);
	attr->caps = RNICPI_PORT_CAP_RC | RNICPI_PORT_CAP_UC | RNICPI_PORT_CAP_UD |
		     RNICPI_PORT_CAP_MULTICAST | RNICPI_PORT_CAP_LID | RNICPI_PORT_CAP_SMI |
		     RNICPI_PORT_CAP_GSI | RNICPI_PORT_CAP_SA | RNICPI_PORT_CAP_IB_CM;
	attr->link_layer = RNICPI_LINK_INFINIBAND;
	attr->protocol = RNICPI_PROTOCOL_IB;
	attr->state = READ_ONCE(port->state);
	attr->phys_state = sim_port_phys_state(port);
	attr->max_mtu = BIT(port->phy.cable.mtu_shift);
	attr->active_mtu = BIT(port->link.mtu_shift);
	attr->max_msg_size = RNICPI_SOFT_MAX_MESSAGE;
	attr->lid = port->link.lid;
	attr->lmc = port->link.lmc;
	attr->sm_lid = port->ib.sm_lid;
	attr->sm_sl = port->ib.sm_sl;
	attr->subnet_timeout = port->mgmt->subnet_timeout;
	/* The built-in manager's IsSM is only for the wire, or software could not claim the bit. */
	attr->cap_mask = (sim_port_cap_mask(port) & ~IB_PORT_SM) | READ_ONCE(port->mgmt->cap_mask);
	attr->gid_table_len = SIM_GID_TABLE_LEN;
	attr->pkey_table_len = SIM_PKEY_TABLE_LEN;
	attr->width = port->phy.active.width;
	attr->lane_mbps = sim_lane_mbps(port->phy.active);
	attr->data_vls = RNICPI_SIM_DATA_VLS;
	attr->num_counters = SIM_FIRST_ROCE_COUNTER;
	attr->pkey_violations = READ_ONCE(port->mgmt->pkey_violations);
	attr->qkey_violations = READ_ONCE(port->mgmt->qkey_violations);
}

static void sim_query_gid(struct rnicpi_device *base, u32 number, u32 index, struct rnicpi_gid *gid)
{
	*gid = adapter_port(base, number)->ib.gids[index];
}

static u16 sim_query_pkey(struct rnicpi_device *base, u32 number, u32 index)
{
	return adapter_port(base, number)->link.pkeys[index];
}

static void sim_send_mad(struct rnicpi_device *base, const struct rnicpi_mad_addr *to,
			 const struct ib_mad *mad)
{
	sim_mad_send(sim_adapter(base)->node, to, mad);
}

static enum rnicpi_mad_result sim_process_mad(struct rnicpi_device *base, u32 number,
					      const struct ib_mad *mad, struct ib_mad *reply)
{
	struct sim_port *port = adapter_port(base, number);
	enum rnicpi_mad_result result;

	mutex_lock(&port->node->fabric->lock);
	result = sim_agents_process(port, port->link.lid, mad, reply);
	mutex_unlock(&port->node->fabric->lock);
	return result;
}

static void sim_modify_port(struct rnicpi_device *base, u32 number, u32 set, u32 clear)
{
	sim_mgmt_modify_port(adapter_port(base, number), set, clear);
}

static void sim_set_description(struct rnicpi_device *base, const char *text)
{
	sim_mgmt_set_description(sim_adapter(base)->node, text);
}

static void sim_query_counter(struct rnicpi_device *base, u32 number, u32 index,
			      struct rnicpi_counter *counter)
{
	sim_link_counter(&adapter_port(base, number)->link, index, counter);
}

/* The built-in manager routes a group to each adapter that has a QP attached to it. */
static int attach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	struct sim_node *node = sim_adapter(qp->object.context->device)->node;
	int err;

	if (sim_listener_add(node, gid, lid))
		return rnicpi_refuse(qp->object.context, -ENOMEM, "no memory for the attachment");
	err = sim_attach_mcast(qp, gid, lid);
	if (err)
		sim_listener_remove(node, gid, lid);
	return err;
}

static void detach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	sim_detach_mcast(qp, gid, lid);
	sim_listener_remove(sim_adapter(qp->object.context->device)->node, gid, lid);
}

const struct rnicpi_provider_ops sim_adapter_ops = {
	SIM_TRANSPORT_OPS,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	.query_port = sim_query_port,
	.query_gid = sim_query_gid,
	.query_pkey = sim_query_pkey,
	.query_counter = sim_query_counter,
	.send_mad = sim_send_mad,
	.process_mad = sim_process_mad,
	.modify_port = sim_modify_port,
	.set_description = sim_set_description,
};
