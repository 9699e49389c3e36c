// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * ib_core's QP 0 and QP 1, on a port's raw tap. Only ib_mad makes these, and its
 * completion handler does no more than queue work, so that may run inside a post.
 */
#include <linux/if_vlan.h>
#include <net/ip.h>
#include <rnicpi/ip_gid.h>

#include "bridge.h"

#define GRH_VERSION		6
#define GRH_NEXT_HEADER_BTH	0x1b

struct received_mad {
	struct ib_grh grh;
	struct ib_mad mad;
};

/* Under the port's mad_lock. The CQ is as large as its owner's queues together. */
static void complete_mad(struct ib_cq *ib, const struct ib_wc *wc)
{
	struct bridge_cq *cq = bridge_of(cq, ib);
	bool armed;

	spin_lock(&cq->mad_lock);
	kfifo_put(&cq->mads, *wc);
	armed = cq->mad_armed;
	cq->mad_armed = false;
	spin_unlock(&cq->mad_lock);
	if (armed)
		ib->comp_handler(ib, ib->cq_context);
}

static void write_grh(struct bridge_port *port, struct ib_grh *grh, const struct rnicpi_ah_attr *av)
{
	*grh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | av->traffic_class << 20 |
						   av->flow_label),
		.next_hdr = GRH_NEXT_HEADER_BTH,
		.hop_limit = av->hop_limit,
	};
	memcpy(grh->sgid.raw, av->dgid.raw, sizeof(grh->sgid));
	rnicpi_query_gid(port->device->context, port->number, av->sgid_index,
			 (struct rnicpi_gid *)&grh->dgid);
}

/* Over IPv4, the GRH's place ends with that header. */
static void rewrite_as_ipv4(struct ib_grh *grh, const struct rnicpi_ah_attr *av)
{
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / sizeof(u32),
		.tos = av->traffic_class,
		.ttl = av->hop_limit,
		.protocol = IPPROTO_UDP,
		.saddr = rnicpi_gid_ipv4(&av->dgid),
		.daddr = rnicpi_gid_ipv4((struct rnicpi_gid *)&grh->dgid),
	};

	ip_send_check(&ip);
	memset(grh, 0, sizeof(*grh));
	memcpy((u8 *)(grh + 1) - sizeof(ip), &ip, sizeof(ip));
}

/* ib_core looks the GID up by its VLAN too. */
static void describe_ip_arrival(struct bridge_port *port, struct ib_wc *wc, struct ib_grh *grh,
				const struct rnicpi_ah_attr *av)
{
	struct net_device *netdev = rnicpi_get_netdev(port->device->native, port->number);

	if (rnicpi_gid_is_ipv4(&av->dgid))
		rewrite_as_ipv4(grh, av);
	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type =
		rnicpi_gid_is_ipv4(&av->dgid) ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	if (netdev && is_vlan_dev(netdev)) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = vlan_dev_vlan_id(netdev);
	}
	dev_put(netdev);
}

static void deliver(struct bridge_qp *qp, const struct bridge_mad_recv *recv,
		    const struct rnicpi_mad_addr *from, const struct ib_mad *mad)
{
	struct received_mad *buffer = recv->buffer;
	struct ib_wc wc = {
		.wr_id = recv->wr_id,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(*buffer),
		.qp = &qp->ib,
		.src_qp = from->qpn,
		.slid = from->av.dlid,
		.pkey_index = from->pkey_index,
		.sl = from->av.sl,
		.dlid_path_bits = from->av.src_path_bits,
		.port_num = qp->port->number,
	};

	if (from->av.flags & RNICPI_AH_GRH) {
		wc.wc_flags = IB_WC_GRH;
		write_grh(qp->port, &buffer->grh, &from->av);
	}
	if (bridge_can(qp->port->device, RNICPI_PORT_CAP_IP))
		describe_ip_arrival(qp->port, &wc, &buffer->grh, &from->av);
	buffer->mad = *mad;
	complete_mad(qp->ib.recv_cq, &wc);
}

static enum ib_qp_type qp_type_for(const struct ib_mad *mad)
{
	return rnicpi_mad_is_smp(&mad->mad_hdr) ? IB_QPT_SMI : IB_QPT_GSI;
}

/* With no receive posted it is dropped, as on any datagram QP. */
static void tap_receive(void *data, const struct rnicpi_mad_addr *from, const struct ib_mad *mad)
{
	struct bridge_port *port = data;
	struct bridge_mad_recv recv;
	struct bridge_qp *qp;

	spin_lock_irq(&port->mad_lock);
	qp = port->mad_qps[qp_type_for(mad)];
	if (qp && kfifo_get(&qp->mad_recvs, &recv))
		deliver(qp, &recv, from, mad);
	spin_unlock_irq(&port->mad_lock);
}

int bridge_mad_open(struct bridge_port *port)
{
	const struct rnicpi_mad_tap_init init = {
		.receive = tap_receive,
		.data = port,
		.port = port->number,
	};

	spin_lock_init(&port->mad_lock);
	port->tap = rnicpi_open_tap(port->device->native, &init);
	return PTR_ERR_OR_ZERO(port->tap);
}

/* Only the adapter's agent knows the node's description, and an M_Key may keep it quiet. */
void bridge_mad_read_description(struct bridge_device *device)
{
	const struct ib_mad request = {
		.mad_hdr.base_version = IB_MGMT_BASE_VERSION,
		.mad_hdr.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.mad_hdr.class_version = 1,
		.mad_hdr.method = IB_MGMT_METHOD_GET,
		.mad_hdr.attr_id = IB_SMP_ATTR_NODE_DESC,
	};
	struct ib_smp reply = {};

	if (!bridge_can(device, RNICPI_PORT_CAP_SMI))
		return;
	rnicpi_tap_process(device->ports[0].tap, &request, (struct ib_mad *)&reply);
	memcpy(device->ib.node_desc, reply.data, sizeof(device->ib.node_desc));
}

static int cq_add_mad_qp(struct bridge_cq *cq)
{
	size_t size = roundup_pow_of_two(cq->ib.cqe) * sizeof(struct ib_wc);
	void *room;

	if (!cq->mads.kfifo.data) {
		room = kvmalloc(size, GFP_KERNEL);
		if (!room)
			return -ENOMEM;
		if (kfifo_init(&cq->mads, room, size))
			return -EINVAL;
	}
	WRITE_ONCE(cq->mad_qps, cq->mad_qps + 1);
	return 0;
}

int bridge_mad_create_qp(struct bridge_qp *qp, const struct ib_qp_init_attr *init)
{
	struct bridge_port *port;
	int err;

	if (!rdma_is_port_valid(qp->ib.device, init->port_num) || init->srq ||
	    init->send_cq != init->recv_cq)
		return -EINVAL;
	port = bridge_port(qp->ib.device, init->port_num);
	if (port->mad_qps[init->qp_type])
		return -EBUSY;
	err = kfifo_alloc(&qp->mad_recvs, init->cap.max_recv_wr, GFP_KERNEL) ?:
	      cq_add_mad_qp(bridge_of(cq, init->send_cq));
	if (err) {
		kfifo_free(&qp->mad_recvs);
		return err;
	}
	qp->port = port;
	qp->ib.qp_num = init->qp_type == IB_QPT_GSI;
	spin_lock_irq(&port->mad_lock);
	port->mad_qps[init->qp_type] = qp;
	spin_unlock_irq(&port->mad_lock);
	return 0;
}

void bridge_mad_destroy_qp(struct bridge_qp *qp)
{
	struct bridge_cq *cq = bridge_of(cq, qp->ib.send_cq);
	struct ib_wc wc;

	spin_lock_irq(&qp->port->mad_lock);
	qp->port->mad_qps[qp->ib.qp_type] = NULL;
	spin_lock(&cq->mad_lock);
	for (unsigned int left = kfifo_len(&cq->mads); left; left--)
		if (kfifo_get(&cq->mads, &wc) && wc.qp != &qp->ib)
			kfifo_put(&cq->mads, wc);
	WRITE_ONCE(cq->mad_qps, cq->mad_qps - 1);
	spin_unlock(&cq->mad_lock);
	spin_unlock_irq(&qp->port->mad_lock);
	kfifo_free(&qp->mad_recvs);
}

/* What the tap refuses is lost on the way, and the sender's own time-out deals with that. */
int bridge_mad_send(struct bridge_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_wc wc = { .wr_id = wr->wr_id, .opcode = IB_WC_SEND, .qp = &qp->ib };
	const struct ib_ud_wr *ud = ud_wr(wr);
	const struct rnicpi_mad_addr to = {
		.av = bridge_of(ah, ud->ah)->native->attr,
		.qpn = qp->ib.qp_type == IB_QPT_GSI ? ud->remote_qpn : 0,
		.qkey = ud->remote_qkey,
		.pkey_index = ud->pkey_index,
	};
	struct ib_mad mad = {};
	unsigned long flags;
	size_t size = 0;

	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length > sizeof(mad) - size)
			return -EINVAL;
		memcpy((void *)&mad + size, (void *)(uintptr_t)sge->addr, sge->length);
		size += sge->length;
	}
	/* The class picks the QP from here on, and only QP 0's users may send SMPs. */
	if (qp->ib.qp_type == qp_type_for(&mad))
		rnicpi_tap_send(qp->port->tap, &to, &mad);
	spin_lock_irqsave(&qp->port->mad_lock, flags);
	complete_mad(qp->ib.send_cq, &wc);
	spin_unlock_irqrestore(&qp->port->mad_lock, flags);
	return 0;
}

int bridge_mad_recv(struct bridge_qp *qp, const struct ib_recv_wr *wr)
{
	struct bridge_mad_recv recv = { .wr_id = wr->wr_id };

	if (wr->num_sge != 1 || wr->sg_list->length < sizeof(struct received_mad))
		return -EINVAL;
	recv.buffer = (void *)(uintptr_t)wr->sg_list->addr;
	return kfifo_in_spinlocked(&qp->mad_recvs, &recv, 1, &qp->port->mad_lock) ? 0 : -ENOMEM;
}

/* A MAD from the wire comes with room for a GRH, and the adapter's agents have declined it. */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *mad, struct ib_mad *reply,
		       size_t *reply_size, u16 *pkey_index)
{
	if (grh)
		return IB_MAD_RESULT_SUCCESS;
	switch (rnicpi_tap_process(bridge_port(ib, port)->tap, mad, reply)) {
	case RNICPI_MAD_REPLIED:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	case RNICPI_MAD_CONSUMED:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	default:
		return IB_MAD_RESULT_SUCCESS;
	}
}

static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	if (mask)
		return -EOPNOTSUPP;
	return rnicpi_tap_modify_port(bridge_port(ib, port)->tap, change->set_port_cap_mask,
				      change->clr_port_cap_mask);
}

const struct ib_device_ops bridge_mad_ops = {
	.process_mad = process_mad,
	.modify_port = modify_port,
};
