// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The link's work: it looks at the port, and brings all else in line with that.
 * It runs when something has happened, and every few seconds to age and retry.
 */
#include <linux/rtnetlink.h>

#include "ipoib.h"

#define TICK (2 * HZ)

struct workqueue_struct *ipoib_queue;

/* This and the next work in any context. */
void ipoib_wake(struct ipoib_link *link)
{
	if (READ_ONCE(link->running))
		mod_delayed_work(ipoib_queue, &link->work, 0);
}

void ipoib_tell(struct ipoib_link *link, enum ipoib_news news)
{
	set_bit(news, &link->news);
	ipoib_wake(link);
}

void ipoib_handle_event(struct rnicpi_context *context, const struct rnicpi_event *event)
{
	struct ipoib_sender *sender = (void *)(uintptr_t)event->cookie;
	struct ipoib_link *link = context->data;

	switch (event->type) {
	case RNICPI_EVENT_QP_LAST_WQE_REACHED:
		complete(&container_of(sender, struct ipoib_conn, sender)->spent);
		fallthrough;
	case RNICPI_EVENT_QP_FATAL:
		WRITE_ONCE(sender->failed, true);
		break;
	case RNICPI_EVENT_SRQ_ERR:
		set_bit(IPOIB_SRQ_FAILED, &link->news);
		break;
	case RNICPI_EVENT_CQ_ERR:
		if (!test_and_set_bit(IPOIB_CQ_FAILED, &link->news))
			netdev_err(link->netdev, "a CQ has failed: delete the interface\n");
		break;
	case RNICPI_EVENT_PKEY_CHANGE:
		set_bit(IPOIB_PKEYS_CHANGED, &link->news);
		break;
	}
	ipoib_wake(link);
}

static int move_qp(struct ipoib_link *link, enum rnicpi_qp_state state, u32 mask)
{
	const struct rnicpi_qp_attr attr = {
		.state = state,
		.port = link->port,
		.pkey_index = link->pkey_index,
		.qkey = be32_to_cpu(link->group_attr.qkey),
	};

	return rnicpi_modify_qp(link->datagrams.qp, &attr, RNICPI_QP_STATE | mask);
}

/* With NAPI off, so that no buffer is posted twice. */
static void reset_qp(struct ipoib_link *link)
{
	napi_disable(&link->napi);
	move_qp(link, RNICPI_QPS_RESET, 0);
	ipoib_forget_sends(link, &link->datagrams);
	WRITE_ONCE(link->datagrams.failed, false);
	napi_enable(&link->napi);
}

static void stop_traffic(struct ipoib_link *link)
{
	spin_lock_bh(&link->lock);
	link->ready = false;
	spin_unlock_bh(&link->lock);
	ipoib_stop_connected(link);
	ipoib_reap_peers(link, true);
	ipoib_leave_groups(link, false);
	reset_qp(link);
}

static void start_traffic(struct ipoib_link *link)
{
	u32 mtu_code = clamp(link->group_attr.mtu & RNICPI_SA_CODE_MASK, IB_MTU_256, IB_MTU_4096);
	int err;

	err = move_qp(link, RNICPI_QPS_INIT,
		      RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX | RNICPI_QP_QKEY) ?:
	      ipoib_ring_post(link, &link->datagram_ring) ?:
	      move_qp(link, RNICPI_QPS_RTR, 0) ?: move_qp(link, RNICPI_QPS_RTS, RNICPI_QP_SQ_PSN);
	if (err) {
		reset_qp(link);
		return;
	}
	ipoib_schedule_poll(link);
	set_bit(IPOIB_LIST_CHANGED, &link->news);
	spin_lock_bh(&link->lock);
	WRITE_ONCE(link->datagrams.mtu, (128 << mtu_code) - IPOIB_ENCAP_SIZE);
	link->ready = true;
	spin_unlock_bh(&link->lock);
}

/* What the link's traffic depends on. */
struct link_params {
	struct rnicpi_member_record group_attr;
	struct rnicpi_gid gid;
	u32 lid;
	int pkey_index;
	bool usable;
};

/* While a new SM is asked, the old joins and paths may well go on working. */
static void read_link_params(struct ipoib_link *link, struct link_params *now)
{
	struct rnicpi_port_attr attr;

	*now = (struct link_params){};
	now->pkey_index = rnicpi_pkey_index(link->device, link->port, link->pkey);
	if (now->pkey_index < 0 || test_bit(IPOIB_CQ_FAILED, &link->news) ||
	    rnicpi_query_port(link->context, link->port, &attr) ||
	    attr.state != RNICPI_PORT_ACTIVE ||
	    rnicpi_query_gid(link->context, link->port, 0, &now->gid) || !link->broadcast)
		return;
	now->lid = attr.lid;
	spin_lock_bh(&link->lock);
	now->group_attr = link->broadcast->record;
	now->usable = link->ready ? !link->broadcast->refused : link->broadcast->joined;
	spin_unlock_bh(&link->lock);
}

static bool link_params_unchanged(const struct ipoib_link *link, const struct link_params *now)
{
	return now->usable && !READ_ONCE(link->datagrams.failed) && now->lid == link->lid &&
	       now->pkey_index == link->pkey_index && ipoib_same_gid(&now->gid, &link->gid) &&
	       now->group_attr.qkey == link->group_attr.qkey &&
	       now->group_attr.mtu == link->group_attr.mtu &&
	       now->group_attr.rate == link->group_attr.rate &&
	       now->group_attr.sl_flow_hops == link->group_attr.sl_flow_hops &&
	       now->group_attr.traffic_class == link->group_attr.traffic_class;
}

static void follow_port(struct ipoib_link *link)
{
	bool rejoined = test_and_clear_bit(IPOIB_REJOINED, &link->news);
	struct link_params now;

	read_link_params(link, &now);
	if (link->ready && !link_params_unchanged(link, &now))
		stop_traffic(link);
	/* The peers may have our old LID. The first join has no such peers to tell. */
	if (rejoined && link->lid)
		set_bit(IPOIB_MUST_ANNOUNCE, &link->news);

	if (link->ready && rejoined) {
		spin_lock_bh(&link->lock);
		ipoib_mark_paths_stale(link);
		spin_unlock_bh(&link->lock);
	} else if (!link->ready && now.usable) {
		link->group_attr = now.group_attr;
		link->gid = now.gid;
		link->lid = now.lid;
		link->pkey_index = now.pkey_index;
		start_traffic(link);
	}
}

/* Returns false if the RTNL was needed, and is taken. */
static bool tell_stack(struct ipoib_link *link)
{
	struct net_device *netdev = link->netdev;

	if (!link->ready)
		netif_carrier_off(netdev);
	if (!ipoib_netdev_is_current(link)) {
		if (!rtnl_trylock())
			return false;
		ipoib_update_netdev(link);
		rtnl_unlock();
	}
	if (!link->ready)
		return true;
	netif_carrier_on(netdev);
	/* Until the stack has seen the carrier, it would drop the announcement. */
	if (test_bit(IPOIB_MUST_ANNOUNCE, &link->news)) {
		if (!netif_oper_up(netdev) || !rtnl_trylock())
			return false;
		clear_bit(IPOIB_MUST_ANNOUNCE, &link->news);
		__netdev_notify_peers(netdev);
		rtnl_unlock();
	}
	return true;
}

void ipoib_link_work(struct work_struct *work)
{
	struct ipoib_link *link = container_of(to_delayed_work(work), struct ipoib_link, work);

	if (!smp_load_acquire(&link->running)) /* pairs with open_link() */
		return;
	/* A partition that has gone and come back has new groups. */
	if (test_and_clear_bit(IPOIB_PKEYS_CHANGED, &link->news))
		ipoib_renew_groups(link);
	ipoib_update_broadcast(link);
	follow_port(link);
	if (test_and_clear_bit(IPOIB_SRQ_FAILED, &link->news) || !READ_ONCE(link->connected))
		ipoib_stop_connected(link);
	if (link->ready) {
		if (READ_ONCE(link->connected))
			ipoib_start_connected(link);
		ipoib_update_groups(link);
		ipoib_reap_peers(link, false);
		ipoib_update_conns(link, false);
	}
	ipoib_report_too_big(link);
	queue_delayed_work(ipoib_queue, &link->work, tell_stack(link) ? TICK : HZ / 50);
}

/* For an interface that goes down. The work is not running. */
void ipoib_wind_down(struct ipoib_link *link)
{
	netif_carrier_off(link->netdev);
	stop_traffic(link);
	/* This also waits for the port's callbacks to return, those of path queries included. */
	ipoib_leave_groups(link, true);
	__skb_queue_purge(&link->too_big);
	link->creates_broadcast = false;
}
