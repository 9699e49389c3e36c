// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The built-in subnet administrator: requests, and the transfers of long replies.
 */
#include <linux/slab.h>
#include <rnicpi/rmpp.h>

#include "sa.h"

#define MAX_REPLY		SZ_4M
#define MAX_TRANSFERS		16
#define TRIES			4
#define RESEND_JIFFIES		(HZ / 2)
#define RESPONSE_TIME		18
#define CAP_MULTICAST		BIT(9)
#define CAP_MASK_MATCH		BIT(13)
#define CAP2_SEND_ONLY_FULL	BIT(12)

struct transfer {
	struct list_head node;
	struct sim_sm *sm;
	struct rnicpi_mad_addr to;
	struct rnicpi_rmpp_sender sender;
	struct ib_sa_mad *message;
	unsigned long due;
	unsigned int tries;
};

/* Returns the MAD's status. A record takes a multiple of 8 bytes. */
u16 sa_add_record(struct sa_call *call, const void *record, size_t size)
{
	if (call->size + size > call->room) {
		struct ib_sa_mad *reply = NULL;

		if (call->room < MAX_REPLY)
			reply = kvzalloc(call->room * 4, GFP_KERNEL | __GFP_NOWARN);
		if (!reply)
			return RNICPI_SA_NO_RESOURCES;
		memcpy((void *)reply, call->reply, call->size);
		kvfree(call->reply);
		call->reply = reply;
		call->room *= 4;
	}
	memcpy((void *)call->reply + call->size, record, size);
	call->reply->sa_hdr.attr_offset = cpu_to_be16(size / sizeof(u64));
	call->size += size;
	return 0;
}

static u16 class_port_info(struct sa_call *call)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = RNICPI_SA_CLASS_VERSION,
		.capability_mask = cpu_to_be16(CAP_MULTICAST | CAP_MASK_MATCH),
	};

	if (call->method != IB_MGMT_METHOD_GET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	ib_set_cpi_capmask2(&info, CAP2_SEND_ONLY_FULL);
	ib_set_cpi_resp_time(&info, RESPONSE_TIME);
	return sa_add_record(call, &info, sizeof(info));
}

static u16 serve(struct sa_call *call, const struct ib_mad_hdr *header)
{
	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    header->class_version != RNICPI_SA_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (call->method != IB_MGMT_METHOD_GET && call->method != IB_MGMT_METHOD_SET &&
	    call->method != RNICPI_SA_GET_TABLE && call->method != RNICPI_SA_DELETE)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	if (header->attr_id == IB_MGMT_CLASSPORTINFO_ATTR_ID)
		return class_port_info(call);
	if (header->attr_id == cpu_to_be16(RNICPI_SA_NODE_RECORD))
		return sa_node_records(call);
	if (header->attr_id == cpu_to_be16(RNICPI_SA_PORT_RECORD))
		return sa_port_records(call);
	if (header->attr_id == cpu_to_be16(RNICPI_SA_PATH_RECORD))
		return sa_path_records(call);
	if (header->attr_id == cpu_to_be16(RNICPI_SA_MEMBER_RECORD))
		return sa_member_records(call);
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

static void transfer_end(struct transfer *transfer)
{
	list_del(&transfer->node);
	kvfree(transfer->message);
	kfree(transfer);
}

static void transfer_send(struct sim_mgmt *mgmt, struct transfer *transfer)
{
	struct ib_mad segment;

	while (rnicpi_rmpp_next(&transfer->sender, &segment)) {
		sim_mad_send(transfer->sm->home->node, &transfer->to, &segment);
		cond_resched();
	}
	transfer->due = jiffies + RESEND_JIFFIES * transfer->sm->home->link.time_scale;
	queue_delayed_work(sim_mgmt_queue, &mgmt->sa_work, RESEND_JIFFIES);
}

/* Also counts all of that SA's. */
static struct transfer *transfer_find(struct sim_mgmt *mgmt, const struct sim_mad *item, u32 *count)
{
	struct transfer *transfer, *found = NULL;

	*count = 0;
	list_for_each_entry(transfer, &mgmt->sa_transfers, node) {
		if (transfer->sm != item->port->subnet->sm)
			continue;
		if (transfer->message->mad_hdr.tid == item->mad.mad_hdr.tid &&
		    transfer->to.av.dlid == item->from.av.dlid &&
		    transfer->to.qpn == item->from.qpn)
			found = transfer;
		++*count;
	}
	return found;
}

static void transfer_steer(struct sim_mgmt *mgmt, struct transfer *transfer,
			   const struct ib_mad *mad)
{
	struct ib_mad abort;

	switch (rnicpi_rmpp_feed(&transfer->sender, mad, &abort)) {
	case RNICPI_RMPP_UNCHANGED:
		break;
	case RNICPI_RMPP_ADVANCED:
		transfer->tries = 0;
		transfer_send(mgmt, transfer);
		break;
	case RNICPI_RMPP_BROKEN:
		sim_mad_send(transfer->sm->home->node, &transfer->to, &abort);
		fallthrough;
	case RNICPI_RMPP_DONE:
	case RNICPI_RMPP_STOPPED:
		transfer_end(transfer);
		break;
	}
}

/* Takes over the reply, unless it returns false. */
static bool transfer_start(struct sim_mgmt *mgmt, const struct sim_mad *item, struct sa_call *call)
{
	struct transfer *transfer = kzalloc(sizeof(*transfer), GFP_KERNEL);

	if (!transfer)
		return false;
	transfer->sm = call->sm;
	transfer->to = item->from;
	transfer->message = call->reply;
	list_add_tail(&transfer->node, &mgmt->sa_transfers);
	rnicpi_rmpp_start(&transfer->sender, call->reply, call->size);
	transfer_send(mgmt, transfer);
	return true;
}

static struct sim_port *port_with_lid(struct sim_subnet *subnet, u16 lid)
{
	for (u32 i = 0; i < subnet->num_ends; i++)
		if (subnet->ends[i]->link.lid && sim_port_has_lid(subnet->ends[i], lid))
			return subnet->ends[i];
	return NULL;
}

/* Only a table goes by RMPP, and then even an empty one. */
static bool answer(struct sim_mgmt *mgmt, const struct sim_mad *item, bool may_transfer)
{
	const struct ib_sa_mad *request = (const struct ib_sa_mad *)&item->mad;
	struct sa_call call = {
		.sm = item->port->subnet->sm,
		.asker = port_with_lid(item->port->subnet, item->from.av.dlid),
		.method = request->mad_hdr.method,
		.modifier = be32_to_cpu(request->mad_hdr.attr_mod),
		.components = be64_to_cpu((__force __be64)request->sa_hdr.comp_mask),
		.query = request->data,
		.size = IB_MGMT_SA_HDR,
		.room = sizeof(*request),
	};
	bool is_table = call.method == RNICPI_SA_GET_TABLE;
	u16 status;

	call.reply = call.asker ? kmalloc(call.room, GFP_KERNEL) : NULL;
	if (!call.reply)
		return false;
	sim_mad_start_reply(&item->mad, (struct ib_mad *)call.reply);
	memset(call.reply->data, 0, sizeof(call.reply->data));
	call.reply->rmpp_hdr = (struct ib_rmpp_hdr){};
	call.reply->sa_hdr = (struct ib_sa_hdr){ .comp_mask = request->sa_hdr.comp_mask };

	status = is_table && !may_transfer ? IB_MGMT_MAD_STATUS_BUSY :
		serve(&call, &request->mad_hdr);
	if (!status && !is_table && call.size == IB_MGMT_SA_HDR)
		status = RNICPI_SA_NO_RECORDS;
	call.reply->mad_hdr.status = cpu_to_be16(status);
	if (!status && is_table && transfer_start(mgmt, item, &call))
		return true;
	if (!status && is_table)
		call.reply->mad_hdr.status = cpu_to_be16(RNICPI_SA_NO_RESOURCES);
	sim_mad_send(item->port->node, &item->from, (struct ib_mad *)call.reply);
	kvfree(call.reply);
	return true;
}

void sim_sa_receive(struct sim_mad *item)
{
	const struct ib_rmpp_hdr *rmpp = (const struct ib_rmpp_hdr *)item->mad.data;
	struct sim_mgmt *mgmt = item->port->node->fabric->mgmt;
	bool steers = rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE;
	u32 transfers;
	struct transfer *transfer = transfer_find(mgmt, item, &transfers);

	if (transfer && steers)
		transfer_steer(mgmt, transfer, &item->mad);
	/* A request that is repeated while its reply is on the way needs no second one. */
	else if (transfer || steers || item->port->subnet->sm->external_sms ||
		 !answer(mgmt, item, transfers < MAX_TRANSFERS))
		sim_mad_drop(item->port, &item->mad);
}

void sim_sa_work(struct work_struct *work)
{
	struct sim_mgmt *mgmt = container_of(work, struct sim_mgmt, sa_work.work);
	struct transfer *transfer, *next;

	mutex_lock(&mgmt->fabric->lock);
	list_for_each_entry_safe(transfer, next, &mgmt->sa_transfers, node) {
		if (mgmt->stopped) {
			break;
		} else if (time_before(jiffies, transfer->due)) {
			queue_delayed_work(sim_mgmt_queue, &mgmt->sa_work, RESEND_JIFFIES / 2);
		} else if (++transfer->tries == TRIES) {
			transfer_end(transfer);
		} else {
			rnicpi_rmpp_rewind(&transfer->sender);
			transfer_send(mgmt, transfer);
		}
	}
	mutex_unlock(&mgmt->fabric->lock);
}

void sim_sa_end_transfers(struct sim_sm *sm)
{
	struct transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, &sm->subnet->fabric->mgmt->sa_transfers, node)
		if (transfer->sm == sm)
			transfer_end(transfer);
}
