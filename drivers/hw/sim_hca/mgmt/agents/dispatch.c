// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MADs between packets and whoever takes them. Those for a node's own agents
 * wait in the fabric's inbox for a worker, and an adapter's core gets the rest.
 */
#include <linux/slab.h>

#include "mgmt/routing/routing.h"
#include "mgmt/mgmt.h"

#define MAX_INBOX	4096
/* Adverts have room of their own: for the longest to every listener, and for other machines'. */
#define MAX_ADVERTS	49152
#define MAX_FAR_ADVERTS	16384
#define INBOX_BATCH	256

static void count_drop(struct sim_port *port, bool is_smp)
{
	sim_port_count(port, is_smp ? RNICPI_SIM_VL15_DROPS : RNICPI_SIM_GMP_DROPS, 1);
}

void sim_mad_drop(struct sim_port *port, const struct ib_mad *mad)
{
	count_drop(port, rnicpi_mad_is_smp(&mad->mad_hdr));
}

/* In process or softirq context, with or without the fabric's lock. */
void sim_mad_send(struct sim_node *node, const struct rnicpi_mad_addr *to, const struct ib_mad *mad)
{
	bool by_port = !sim_is_switch(node) || to->av.dlid == RNICPI_PERMISSIVE_LID;
	struct sim_port *port = &node->ports[by_port ? to->av.port : 0];
	bool is_smp = rnicpi_mad_is_smp(&mad->mad_hdr);
	struct sim_port *end = sim_end_port(port);
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_span span;
	struct sim_packet *packet;
	struct sim_delivery *delivery;

	rnicpi_soft_engine_start(&engine);
	delivery = sim_delivery_begin(&engine);
	packet = &delivery->packet;
	*packet = (struct sim_packet){ .opcode = IB_OPCODE_UD_SEND_ONLY };
	sim_packet_address(packet, &end->link, &to->av);
	if (packet->has_grh)
		packet->sgid = end->ib.gids[packet->sgid_index];
	if (rnicpi_mad_is_directed(mad) && to->av.dlid == RNICPI_PERMISSIVE_LID)
		packet->slid = RNICPI_PERMISSIVE_LID;
	packet->is_smp = is_smp;
	packet->has_grh &= !is_smp;
	packet->pkey = is_smp ? IB_DEFAULT_PKEY_FULL :
		end->link.pkeys[to->pkey_index % SIM_PKEY_TABLE_LEN];
	packet->src_qpn = is_smp ? SIM_QP_SMI : SIM_QP_GSI;
	packet->dest_qpn = is_smp ? SIM_QP_SMI : to->qpn & RNICPI_QPN_MASK;
	/* A Q_Key with the top bit set stands for the sender's own. */
	packet->qkey = is_smp ? 0 : to->qkey & IB_QP_SET_QKEY ? IB_QP1_QKEY : to->qkey;
	rnicpi_soft_kernel_span(&span, mad, sizeof(*mad));
	sim_packet_set_payload(packet, &span, sizeof(*mad), SIM_MTU_SHIFT);
	sim_transmit_mad(delivery, port);
	rnicpi_soft_engine_finish(&engine);
}

static bool runs_a_manager(const struct sim_port *port)
{
	return READ_ONCE(port->mgmt->cap_mask) & IB_PORT_SM;
}

static bool sma_takes(struct sim_port *port, const struct ib_mad_hdr *header)
{
	if (header->method & IB_MGMT_METHOD_RESP || header->method == IB_MGMT_METHOD_TRAP)
		return false;
	return header->attr_id != IB_SMP_ATTR_SM_INFO || !runs_a_manager(port);
}

static bool sa_takes(struct sim_port *port, const struct ib_mad *mad)
{
	const struct ib_rmpp_hdr *rmpp = (const struct ib_rmpp_hdr *)mad->data;
	const struct sim_sm *sm = port->subnet->sm;
	bool steers = rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE &&
		      rmpp->rmpp_type != IB_MGMT_RMPP_TYPE_DATA;

	if (sim_end_port(port) != READ_ONCE(sm->home) || READ_ONCE(sm->external_sms))
		return false;
	/* What steers a transfer has the R bit turned over, so a client's has it clear. */
	return !(mad->mad_hdr.method & IB_MGMT_METHOD_RESP) &&
	       (steers || mad->mad_hdr.method != IB_MGMT_METHOD_REPORT);
}

static bool agents_take(struct sim_port *port, const struct ib_mad *mad)
{
	switch (mad->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		if (sim_is_switch(port->node))
			return true;
		if (mad->mad_hdr.status & IB_SMP_DIRECTION)
			return false;
		fallthrough;
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
		return sma_takes(port, &mad->mad_hdr);
	case IB_MGMT_CLASS_PERF_MGMT:
		return !(mad->mad_hdr.method & IB_MGMT_METHOD_RESP);
	case IB_MGMT_CLASS_SUBN_ADM:
		return sa_takes(port, mad);
	default:
		return false;
	}
}

/* For a MAD that has come the whole way. The SA is not among these. */
enum rnicpi_mad_result sim_agents_process(struct sim_port *port, u16 slid, const struct ib_mad *mad,
					  struct ib_mad *reply)
{
	if (rnicpi_mad_is_smp(&mad->mad_hdr) && sma_takes(port, &mad->mad_hdr))
		return sim_sma_process(port, slid, (const struct ib_smp *)mad,
				       (struct ib_smp *)reply);
	if (mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT || !agents_take(port, mad))
		return RNICPI_MAD_UNCLAIMED;
	sim_pma_process(port, mad, reply);
	return RNICPI_MAD_REPLIED;
}

static void handle(struct sim_mad *item)
{
	struct ib_mad reply;

	if (rnicpi_mad_is_directed(&item->mad)) {
		sim_directed_receive(item);
		return;
	}
	if (sim_mad_is_advert(&item->mad)) {
		if (!sim_advert_receive(item->port, item->from.av.dlid, &item->mad))
			sim_mad_drop(item->port, &item->mad);
		return;
	}
	if (item->mad.mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM) {
		sim_sa_receive(item);
		return;
	}
	switch (sim_agents_process(item->port, item->from.av.dlid, &item->mad, &reply)) {
	case RNICPI_MAD_REPLIED:
		sim_mad_send(item->port->node, &item->from, &reply);
		break;
	case RNICPI_MAD_UNCLAIMED:
		sim_mad_drop(item->port, &item->mad);
		break;
	case RNICPI_MAD_CONSUMED:
		break;
	}
}

static struct sim_mad *inbox_take(struct sim_mgmt *mgmt, bool last)
{
	struct sim_mad *item = NULL;

	spin_lock_bh(&mgmt->lock);
	if (!mgmt->stopped && mgmt->inbox_count && last) {
		queue_work(sim_mgmt_queue, &mgmt->inbox_work);
	} else if (!mgmt->stopped && mgmt->inbox_count) {
		item = list_first_entry(&mgmt->inbox, struct sim_mad, node);
		list_del(&item->node);
		mgmt->inbox_count--;
		mgmt->inbox_adverts -= sim_mad_is_advert(&item->mad);
	}
	spin_unlock_bh(&mgmt->lock);
	return item;
}

/* Under the fabric's lock. The worker takes what is beyond the @limit. */
void sim_inbox_serve(struct sim_mgmt *mgmt, u32 limit)
{
	struct sim_mad *item;

	for (u32 done = 0; (item = inbox_take(mgmt, done == limit)); done++) {
		handle(item);
		kfree(item);
		cond_resched();
	}
}

void sim_inbox_work(struct work_struct *work)
{
	struct sim_mgmt *mgmt = container_of(work, struct sim_mgmt, inbox_work);

	mutex_lock(&mgmt->fabric->lock);
	sim_inbox_serve(mgmt, INBOX_BATCH);
	mutex_unlock(&mgmt->fabric->lock);
}

static bool inbox_has_room(const struct sim_mgmt *mgmt, const struct sim_mad *item)
{
	if (!sim_mad_is_advert(&item->mad))
		return mgmt->inbox_count - mgmt->inbox_adverts < MAX_INBOX;
	if (sim_is_router(item->port->node) && !item->port->peer)
		return mgmt->inbox_adverts < MAX_FAR_ADVERTS;
	return mgmt->inbox_adverts < MAX_ADVERTS;
}

static bool inbox_put(struct sim_mgmt *mgmt, const struct sim_mad *arrival)
{
	struct sim_mad *item = kmemdup(arrival, sizeof(*arrival), GFP_ATOMIC | __GFP_NOWARN);
	bool room;

	spin_lock(&mgmt->lock);
	room = item && !mgmt->stopped && inbox_has_room(mgmt, item);
	if (room) {
		list_add_tail(&item->node, &mgmt->inbox);
		mgmt->inbox_count++;
		mgmt->inbox_adverts += sim_mad_is_advert(&item->mad);
		queue_work(sim_mgmt_queue, &mgmt->inbox_work);
	}
	spin_unlock(&mgmt->lock);
	if (!room)
		kfree(item);
	return room;
}

/* Returns what is wrong with a packet for QP 1, or NULL after noting the way back. */
static const char *admit_gmp(struct sim_port *end, const struct sim_packet *packet,
			     struct rnicpi_mad_addr *from)
{
	int pkey_index = sim_port_find_pkey(end, packet->pkey);
	int gid_index = packet->has_grh ? sim_port_find_gid(end, &packet->dgid) : 0;

	if (pkey_index < 0 || packet->qkey != IB_QP1_QKEY) {
		sim_key_violation(end, packet, pkey_index >= 0);
		return "has the wrong P_Key or Q_Key";
	}
	if (gid_index < 0)
		return "is for another GID";
	from->qkey = IB_QP1_QKEY;
	from->pkey_index = pkey_index;
	if (packet->has_grh) {
		from->av.flags = RNICPI_AH_GRH;
		from->av.dgid = packet->sgid;
		from->av.sgid_index = gid_index;
		from->av.flow_label = packet->flow_label;
		from->av.traffic_class = packet->traffic_class;
		from->av.hop_limit = U8_MAX;
	}
	return NULL;
}

static const char *admit(struct sim_mad *item, const struct sim_packet *packet)
{
	struct sim_port *end = sim_end_port(item->port);
	struct rnicpi_soft_span span;

	if (packet->opcode != IB_OPCODE_UD_SEND_ONLY ||
	    packet->payload.length != sizeof(item->mad) ||
	    packet->dest_qpn != (packet->is_smp ? SIM_QP_SMI : SIM_QP_GSI))
		return "is not a MAD for that QP";
	rnicpi_soft_kernel_span(&span, &item->mad, sizeof(item->mad));
	rnicpi_soft_copy(&span, &packet->payload);
	if (rnicpi_mad_is_smp(&item->mad.mad_hdr) != packet->is_smp)
		return "is of a class that belongs on the other QP";

	item->from = (struct rnicpi_mad_addr){
		.av.dlid = packet->slid,
		.av.port = item->port->number,
		.av.sl = packet->sl,
		.av.src_path_bits = sim_dlid_path_bits(&end->link, packet->dlid),
		.qpn = packet->src_qpn,
	};
	return packet->is_smp ? NULL : admit_gmp(end, packet, &item->from);
}

static bool hand_over(const struct sim_mad *item)
{
	struct sim_node *node = item->port->node;
	struct rnicpi_device *device = rcu_dereference_bh(node->device);

	if (agents_take(item->port, &item->mad))
		return inbox_put(node->fabric->mgmt, item);
	return device && rnicpi_receive_mad(device, &item->from, &item->mad);
}

void sim_mgmt_receive(struct sim_delivery *delivery, struct sim_port *port,
		      const struct sim_packet *packet)
{
	struct sim_mad item = { .port = port };
	const char *fault = admit(&item, packet);

	if (!fault && !hand_over(&item))
		fault = "has nobody to take it, or no room";
	if (fault) {
		count_drop(port, packet->is_smp);
		sim_set_reason(delivery, "a packet for the management of %s %s", port->node->name,
			       fault);
	}
}
