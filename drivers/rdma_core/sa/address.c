// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Address vectors: for the SA itself, and from its records.
 */
#include "mad/port.h"

#define FLOW_LABEL_MASK 0xfffff

/* Asks the provider each time, so that there is nothing to go stale. */
int rnicpi_sa_address(struct rnicpi_mad_port *port, struct rnicpi_mad_addr *sa)
{
	struct rnicpi_device *device = port->device;
	int pkey_index = rnicpi_pkey_index(device, port->number, IB_DEFAULT_PKEY_FULL);
	struct rnicpi_port_attr attr = {};

	device->ops->query_port(device, port->number, &attr);
	if (attr.state != RNICPI_PORT_ACTIVE || !attr.sm_lid || pkey_index < 0)
		return -ENETDOWN;
	*sa = (struct rnicpi_mad_addr){
		.av = { .port = port->number, .dlid = attr.sm_lid, .sl = attr.sm_sl },
		.qpn = 1,
		.qkey = IB_QP1_QKEY,
		.pkey_index = pkey_index,
	};
	return 0;
}

/* @flow_hops has the flow label above the hop limit, as in both kinds of record. */
static int add_global_route(struct rnicpi_device *device, struct rnicpi_ah_attr *av,
			    const struct rnicpi_gid *sgid, const struct rnicpi_gid *dgid,
			    u32 flow_hops, u8 traffic_class)
{
	int index = rnicpi_gid_index(device, av->port, sgid);

	if (index < 0)
		return index;
	av->flags = RNICPI_AH_GRH;
	av->sgid_index = index;
	av->dgid = *dgid;
	av->flow_label = flow_hops >> 8 & FLOW_LABEL_MASK;
	av->hop_limit = flow_hops & U8_MAX;
	av->traffic_class = traffic_class;
	return 0;
}

/**
 * rnicpi_av_from_path() - turn a path record into an address vector
 * @device: a registered device
 * @port: where the path starts, counted from 1
 * @path: the record. A hop limit above 0 asks for a global route.
 * @av: filled in
 *
 * Return: 0; -EADDRNOTAVAIL if the path does not start at this port; or -EINVAL.
 */
int rnicpi_av_from_path(struct rnicpi_device *device, u32 port,
			const struct rnicpi_path_record *path, struct rnicpi_ah_attr *av)
{
	u32 flow_hops = be32_to_cpu(path->flow_hops), slid = be16_to_cpu(path->slid);
	struct rnicpi_port_attr attr = {};
	int err = 0;

	if (port - 1 >= device->attr.num_ports)
		return -EINVAL;
	device->ops->query_port(device, port, &attr);
	*av = (struct rnicpi_ah_attr){
		.port = port,
		.dlid = be16_to_cpu(path->dlid),
		.sl = be16_to_cpu(path->qos_sl) & 0xf,
		.static_rate = path->rate & RNICPI_SA_CODE_MASK,
	};
	/* A path that came through a router may leave the source LID open. */
	if (rnicpi_port_can(device, port, RNICPI_PORT_CAP_LID) && slid != RNICPI_PERMISSIVE_LID) {
		if (slid - attr.lid >= BIT(attr.lmc))
			return -EADDRNOTAVAIL;
		av->src_path_bits = slid - attr.lid;
	}
	if (flow_hops & U8_MAX || rnicpi_port_can(device, port, RNICPI_PORT_CAP_GRH_REQUIRED))
		err = add_global_route(device, av, &path->sgid, &path->dgid, flow_hops,
				       path->traffic_class);
	return err ?: rnicpi_av_leads_somewhere(device, av) ? 0 : -EINVAL;
}
EXPORT_SYMBOL_GPL(rnicpi_av_from_path);

/**
 * rnicpi_av_from_group() - make the address vector for sending to a multicast group
 * @device: a registered device
 * @port: the member, counted from 1
 * @group: the record that the join gave
 * @av: filled in
 *
 * Return: 0; -EADDRNOTAVAIL if the record is another port's; or -EINVAL.
 */
int rnicpi_av_from_group(struct rnicpi_device *device, u32 port,
			 const struct rnicpi_member_record *group, struct rnicpi_ah_attr *av)
{
	u32 sl_flow_hops = be32_to_cpu(group->sl_flow_hops);
	int err;

	if (port - 1 >= device->attr.num_ports)
		return -EINVAL;
	*av = (struct rnicpi_ah_attr){
		.port = port,
		.dlid = be16_to_cpu(group->mlid),
		.sl = sl_flow_hops >> 28,
		.static_rate = group->rate & RNICPI_SA_CODE_MASK,
	};
	err = add_global_route(device, av, &group->port_gid, &group->mgid, sl_flow_hops,
			       group->traffic_class);
	return err ?: rnicpi_av_leads_somewhere(device, av) ? 0 : -EINVAL;
}
EXPORT_SYMBOL_GPL(rnicpi_av_from_group);
