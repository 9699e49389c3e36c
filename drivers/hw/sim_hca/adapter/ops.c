// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An InfiniBand adapter's ops table, and the ops that concern its ports.
 */
#include <linux/module.h>

#include "mgmt/mgmt.h"
#include "transport/qp.h"

static void sim_query_port(struct rnicpi_device *base, u32 number, struct rnicpi_port_attr *attr)
{
	const struct sim_port *port = sim_device_port(base, number);

	attr->guid = sim_port_guid(port);
	attr->caps = RNICPI_PORT_CAP_RC | RNICPI_PORT_CAP_UC | RNICPI_PORT_CAP_UD |
		     RNICPI_PORT_CAP_MULTICAST | RNICPI_PORT_CAP_LID | RNICPI_PORT_CAP_SMI |
		     RNICPI_PORT_CAP_GSI | RNICPI_PORT_CAP_SA | RNICPI_PORT_CAP_IB_CM;
	attr->link_layer = RNICPI_LINK_INFINIBAND;
	attr->protocol = RNICPI_PROTOCOL_IB;
	attr->state = READ_ONCE(port->state);
	attr->phys_state = sim_port_phys_state(port);
	attr->max_mtu = BIT(port->cable.mtu_shift);
	attr->active_mtu = BIT(port->mtu_shift);
	attr->max_msg_size = RNICPI_SOFT_MAX_MESSAGE;
	attr->lid = port->lid;
	attr->lmc = port->lmc;
	attr->sm_lid = port->sm_lid;
	attr->sm_sl = port->mgmt.sm_sl;
	attr->subnet_timeout = port->mgmt.subnet_timeout;
	/* The built-in manager's IsSM is only for the wire, or software could not claim the bit. */
	attr->cap_mask = (sim_port_cap_mask(port) & ~IB_PORT_SM) | READ_ONCE(port->mgmt.cap_mask);
	attr->gid_table_len = SIM_GID_TABLE_LEN;
	attr->pkey_table_len = SIM_PKEY_TABLE_LEN;
	attr->width = port->active.width;
	attr->lane_mbps = sim_lane_mbps(port->active);
	attr->data_vls = RNICPI_SIM_DATA_VLS;
	attr->num_counters = SIM_FIRST_ROCE_COUNTER;
	attr->pkey_violations = READ_ONCE(port->mgmt.pkey_violations);
	attr->qkey_violations = READ_ONCE(port->mgmt.qkey_violations);
}

static void sim_query_gid(struct rnicpi_device *base, u32 number, u32 index, struct rnicpi_gid *gid)
{
	*gid = sim_device_port(base, number)->gids[index];
}

static u16 sim_query_pkey(struct rnicpi_device *base, u32 number, u32 index)
{
	return sim_device_port(base, number)->pkeys[index];
}

static void sim_send_mad(struct rnicpi_device *base, const struct rnicpi_mad_addr *to,
			 const struct ib_mad *mad)
{
	sim_mad_send(sim_device(base)->node, to, mad);
}

static enum rnicpi_mad_result sim_process_mad(struct rnicpi_device *base, u32 number,
					      const struct ib_mad *mad, struct ib_mad *reply)
{
	struct sim_port *port = sim_device_port(base, number);
	enum rnicpi_mad_result result;

	mutex_lock(&port->node->fabric->lock);
	result = sim_agents_process(port, port->lid, mad, reply);
	mutex_unlock(&port->node->fabric->lock);
	return result;
}

static void sim_modify_port(struct rnicpi_device *base, u32 number, u32 set, u32 clear)
{
	sim_mgmt_modify_port(sim_device_port(base, number), set, clear);
}

const struct rnicpi_provider_ops sim_infiniband_ops = {
	SIM_TRANSPORT_OPS,
	.query_port = sim_query_port,
	.query_gid = sim_query_gid,
	.query_pkey = sim_query_pkey,
	.query_counter = sim_query_counter,
	.send_mad = sim_send_mad,
	.process_mad = sim_process_mad,
	.modify_port = sim_modify_port,
};
