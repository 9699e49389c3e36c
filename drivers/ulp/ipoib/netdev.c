// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A link as the network stack sees it: its life, its address and its MTU.
 */
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>

#include "ipoib.h"

#define TRANSIENT_GROUP	0x10
#define IPV4_SIGNATURE	0x401b

static_assert(sizeof(struct ipoib_addr) == INFINIBAND_ALEN);
static_assert(offsetof(struct ipoib_link, decoy) == 0);

LIST_HEAD(ipoib_links);

static struct ipoib_addr own_addr(const struct ipoib_link *link)
{
	struct ipoib_addr addr = { .flags = READ_ONCE(link->connected) ? IPOIB_FLAG_RC : 0 };

	put_unaligned_be24(link->datagrams.qp->qpn, addr.qpn);
	rnicpi_query_gid(link->context, link->port, 0, &addr.gid);
	return addr;
}

static u32 mtu_limit(const struct ipoib_link *link)
{
	if (READ_ONCE(link->connected))
		return IPOIB_CONNECTED_MTU;
	return READ_ONCE(link->datagrams.mtu) ?: IPOIB_MAX_DATAGRAM_MTU;
}

static u32 wanted_mtu(const struct ipoib_link *link)
{
	if (link->chosen_mtu || READ_ONCE(link->connected))
		return min_not_zero(link->chosen_mtu, mtu_limit(link));
	return READ_ONCE(link->datagrams.mtu) ?: IPOIB_DEFAULT_MTU;
}

/* Only a hint, since it needs no RTNL. */
bool ipoib_netdev_is_current(const struct ipoib_link *link)
{
	const struct ipoib_addr addr = own_addr(link);

	return !memcmp(link->netdev->dev_addr, &addr, sizeof(addr)) &&
	       READ_ONCE(link->netdev->max_mtu) == mtu_limit(link);
}

/* Brings the address and the MTU in line with the port, the mode and the broadcast group. */
void ipoib_update_netdev(struct ipoib_link *link)
{
	const struct ipoib_addr addr = own_addr(link);
	struct net_device *netdev = link->netdev;
	u32 chosen = link->chosen_mtu;

	WRITE_ONCE(netdev->max_mtu, mtu_limit(link));
	dev_set_mtu(netdev, wanted_mtu(link));
	link->chosen_mtu = chosen;
	if (memcmp(netdev->dev_addr, &addr, sizeof(addr))) {
		dev_addr_set(netdev, (const u8 *)&addr);
		call_netdevice_notifiers(NETDEV_CHANGEADDR, netdev);
		ipoib_tell(link, IPOIB_MUST_ANNOUNCE);
	}
}

bool ipoib_can_connect(const struct ipoib_link *link)
{
	return rnicpi_port_can(link->device, link->port, RNICPI_PORT_CAP_IB_CM) &&
	       link->device->attr.max_srq;
}

/* A new mode comes with its own largest MTU. */
int ipoib_set_mode(struct ipoib_link *link, bool connected)
{
	if (connected && !ipoib_can_connect(link))
		return -EOPNOTSUPP;
	if (link->connected != connected) {
		WRITE_ONCE(link->connected, connected);
		link->chosen_mtu = 0;
		ipoib_update_netdev(link);
	}
	return 0;
}

static int change_mtu(struct net_device *netdev, int mtu)
{
	struct ipoib_link *link = netdev_priv(netdev);

	link->chosen_mtu = mtu;
	WRITE_ONCE(netdev->mtu, mtu);
	return 0;
}

static void free_verbs(struct ipoib_link *link)
{
	if (!IS_ERR_OR_NULL(link->datagrams.qp))
		rnicpi_destroy_qp(link->datagrams.qp);
	if (!IS_ERR_OR_NULL(link->recv_cq))
		rnicpi_destroy_cq(link->recv_cq);
	if (!IS_ERR_OR_NULL(link->send_cq))
		rnicpi_destroy_cq(link->send_cq);
	if (!IS_ERR_OR_NULL(link->pd))
		rnicpi_dealloc_pd(link->pd);
	rnicpi_close_context(link->context);
}

static struct rnicpi_cq *create_cq(struct ipoib_link *link, u32 entries,
				   void (*handler)(struct rnicpi_cq *cq))
{
	const struct rnicpi_cq_init init = { .handler = handler, .entries = entries };

	return rnicpi_create_cq(link->context, &init);
}

static int create_verbs(struct ipoib_link *link)
{
	struct rnicpi_qp_init init = {
		.cookie = (uintptr_t)&link->datagrams,
		.cap = {
			.max_send_wr = IPOIB_SEND_DEPTH,
			.max_recv_wr = IPOIB_DATAGRAM_SLOTS,
			.max_send_sge = ipoib_max_pieces(link),
			.max_recv_sge = 1 + DIV_ROUND_UP(IPOIB_MAX_DATAGRAM_MTU, PAGE_SIZE),
		},
		.type = RNICPI_QP_UD,
		.flags = RNICPI_QP_SIGNAL_ALL | RNICPI_QP_PROMPT,
	};

	link->pd = rnicpi_alloc_pd(link->context);
	link->send_cq = create_cq(link, IPOIB_MAX_IN_FLIGHT, ipoib_sends_done);
	link->recv_cq = create_cq(link, IPOIB_RECV_CQ_SIZE, ipoib_receives_done);
	if (IS_ERR(link->pd) || IS_ERR(link->send_cq) || IS_ERR(link->recv_cq))
		return -ENOMEM;
	link->lkey = rnicpi_dma_lkey(link->pd);
	init.send_cq = link->send_cq;
	init.recv_cq = link->recv_cq;
	link->datagrams.qp = rnicpi_create_qp(link->pd, &init);
	return PTR_ERR_OR_ZERO(link->datagrams.qp);
}

static void set_addresses(struct ipoib_link *link)
{
	struct ipoib_addr *all = &link->broadcast_addr;
	const struct ipoib_addr local = own_addr(link);

	dev_addr_set(link->netdev, (const u8 *)&local);
	put_unaligned_be24(RNICPI_MULTICAST_QPN, all->qpn);
	all->gid.raw[0] = 0xff;
	all->gid.raw[1] = TRANSIENT_GROUP | link->scope;
	put_unaligned_be16(IPV4_SIGNATURE, &all->gid.raw[2]);
	put_unaligned_be16(link->pkey, &all->gid.raw[IPOIB_PKEY_OFFSET]);
	put_unaligned_be32(U32_MAX, &all->gid.raw[12]);
	memcpy(link->netdev->broadcast, all, sizeof(*all));
}

/* The datagram QP lasts as long as the interface, whose address has its number. */
static int init_link(struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);
	const struct rnicpi_context_init init = {
		.name = KBUILD_MODNAME,
		.event_handler = ipoib_handle_event,
		.data = link,
	};
	int err;

	link->context = rnicpi_open_context(link->device, &init);
	if (IS_ERR(link->context))
		return PTR_ERR(link->context);
	err = create_verbs(link);
	if (err) {
		free_verbs(link);
		return err;
	}
	strscpy(link->device_name, link->device->attr.name, sizeof(link->device_name));
	set_addresses(link);
	netdev->dev_port = link->port - 1;
	netdev->mtu = wanted_mtu(link);
	netdev->max_mtu = mtu_limit(link);
	netif_napi_add(netdev, &link->napi, ipoib_poll);
	netif_napi_add_tx(netdev, &link->send_napi, ipoib_send_waiting);
	netif_carrier_off(netdev);
	list_add_tail(&link->node, &ipoib_links);
	return 0;
}

static void uninit_link(struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);

	list_del(&link->node);
	free_verbs(link);
	/* A handler that ran as the interface went down may have queued it. */
	cancel_delayed_work_sync(&link->work);
}

static int open_link(struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);
	int err;

	err = ipoib_ring_fill(&link->datagram_ring, IPOIB_DATAGRAM_SLOTS, IPOIB_MAX_DATAGRAM_MTU);
	if (err)
		return err;
	napi_enable(&link->napi);
	napi_enable(&link->send_napi);
	smp_store_release(&link->running, true); /* pairs with ipoib_link_work() */
	ipoib_wake(link);
	return 0;
}

static int stop_link(struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);

	WRITE_ONCE(link->running, false);
	cancel_delayed_work_sync(&link->work);
	ipoib_wind_down(link);
	napi_disable(&link->send_napi);
	napi_disable(&link->napi);
	ipoib_ring_free(&link->datagram_ring);
	return 0;
}

static void note_groups(struct net_device *netdev)
{
	ipoib_tell(netdev_priv(netdev), IPOIB_LIST_CHANGED);
}

static const struct net_device_ops netdev_ops = {
	.ndo_init = init_link,
	.ndo_uninit = uninit_link,
	.ndo_open = open_link,
	.ndo_stop = stop_link,
	.ndo_start_xmit = ipoib_xmit,
	.ndo_set_rx_mode = note_groups,
	.ndo_change_mtu = change_mtu,
};

static int create_header(struct sk_buff *skb, struct net_device *netdev, unsigned short protocol,
			 const void *to, const void *from, unsigned int length)
{
	struct ipoib_header *header = skb_push(skb, sizeof(*header));

	*header = (struct ipoib_header){ .protocol = htons(protocol) };
	if (!to)
		return -(int)sizeof(*header);
	memcpy(&header->to, to, sizeof(header->to));
	return sizeof(*header);
}

static const struct header_ops header_ops = { .create = create_header };

void ipoib_setup(struct net_device *netdev)
{
	struct ipoib_link *link = netdev_priv(netdev);

	netdev->netdev_ops = &netdev_ops;
	netdev->header_ops = &header_ops;
	netdev->ethtool_ops = &ipoib_ethtool_ops;
	netdev->sysfs_groups[0] = &ipoib_sysfs_group;
	netdev->needs_free_netdev = true;
	netdev->type = ARPHRD_INFINIBAND;
	netdev->flags = IFF_BROADCAST | IFF_MULTICAST;
	/* Each destination has its own queue, in waiting.c. */
	netdev->priv_flags |= IFF_NO_QUEUE | IFF_DISABLE_NETPOLL;
	netdev->addr_len = INFINIBAND_ALEN;
	netdev->hard_header_len = sizeof(struct ipoib_header);
	netdev->mtu = IPOIB_DEFAULT_MTU;
	netdev->min_mtu = ETH_MIN_MTU;
	netdev->max_mtu = IPOIB_CONNECTED_MTU;
	netdev->hw_features = NETIF_F_SG | NETIF_F_HW_CSUM;
	netdev->features = netdev->hw_features | NETIF_F_VLAN_CHALLENGED;
	netif_keep_dst(netdev);

	link->decoy = ipoib_decoy();
	link->netdev = netdev;
	link->hash_seed = get_random_u32();
	spin_lock_init(&link->lock);
	init_completion(&link->swept);
	INIT_LIST_HEAD(&link->turns);
	INIT_LIST_HEAD(&link->peers);
	INIT_LIST_HEAD(&link->groups);
	INIT_LIST_HEAD(&link->conns);
	__skb_queue_head_init(&link->datagrams.in_flight);
	__skb_queue_head_init(&link->too_big);
	INIT_DELAYED_WORK(&link->work, ipoib_link_work);
}
