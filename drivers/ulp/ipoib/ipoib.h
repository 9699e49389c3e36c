/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * IP over InfiniBand: RFC 4391 and RFC 4755.
 *
 * Packets and callbacks only note what is wanted, under a link's lock. All that
 * must sleep is left to one work item for each link, in work.c, which runs only
 * while the interface is up, and never waits for the RTNL.
 */
#ifndef _RNICPI_IPOIB_H
#define _RNICPI_IPOIB_H

#include <linux/bitfield.h>
#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <linux/unaligned.h>
#include <rnicpi/cm.h>
#include <rnicpi/mad.h>
#include <rnicpi/verbs.h>
#include <uapi/rnicpi/ipoib.h>

#define IPOIB_DEFAULT_MTU	2044
#define IPOIB_MAX_DATAGRAM_MTU	4092
#define IPOIB_CONNECTED_MTU	65520
#define IPOIB_SUBNET_SCOPE	2

#define IPOIB_SEND_DEPTH	256
/* For all of a link's QPs together. */
#define IPOIB_MAX_IN_FLIGHT	4096
#define IPOIB_DATAGRAM_SLOTS	512
#define IPOIB_CONNECTED_SLOTS	128
#define IPOIB_RECV_CQ_SIZE	(IPOIB_DATAGRAM_SLOTS + IPOIB_CONNECTED_SLOTS)

/* How long what is not used is kept. */
#define IPOIB_IDLE_TIME		(300 * HZ)

/* Where a group's GID has its P_Key. */
#define IPOIB_PKEY_OFFSET	4

/* In an address: the interface takes reliable connections. */
#define IPOIB_FLAG_RC		0x80

struct ipoib_addr {
	u8 flags;
	u8 qpn[3];
	struct rnicpi_gid gid;
};

/* Before a packet, in the network stack. The destination is not sent. */
struct ipoib_header {
	struct ipoib_addr to;
	__be16 protocol;
	__be16 reserved;
};

/*
 * A connection has the invariant CRC, so between two of our interfaces a packet
 * may go without its checksum. The reserved field then says where that belongs,
 * in case the packet is forwarded.
 */
#define IPOIB_LAZY_CSUM		0x726e4353 /* in a hello: it takes such packets */
#define IPOIB_CSUM_START	GENMASK(15, 8)
#define IPOIB_CSUM_OFFSET	GENMASK(7, 0)
/* So much of a received packet is always in its linear part. */
#define IPOIB_HEADERS_SIZE	128

#define IPOIB_ENCAP_SIZE (sizeof(struct ipoib_header) - sizeof(struct ipoib_addr))

enum ipoib_counter {
	IPOIB_PATH_QUERIES,
	IPOIB_JOINS,
	IPOIB_CONNECTS,
	IPOIB_ACCEPTS,
	IPOIB_CONNECTED_SENDS,
	IPOIB_ROUTER_FALLBACKS,
	IPOIB_NO_PATH_DROPS,
	IPOIB_NO_GROUP_DROPS,
	IPOIB_TOO_BIG_DROPS,
	IPOIB_QUEUE_FULL_DROPS,
	IPOIB_COUNTERS,
};

/* What each of our QPs has as its cookie. */
struct ipoib_sender {
	struct rnicpi_qp *qp;
	struct sk_buff_head in_flight;
	unsigned long used;
	unsigned long progressed;
	u32 mtu;
	bool lazy_csum;
	bool failed;
};

/* Receive buffers. Only NAPI touches them once they are posted. */
struct ipoib_ring {
	struct page_pool *pool;
	struct ipoib_slot **slots;
	struct rnicpi_srq *srq; /* NULL for datagrams */
	u32 count;
	u32 pages; /* in each slot */
	u32 page_size;
};

/* A neighbour or a multicast group. Only the link's work frees one. */
struct ipoib_dest {
	struct hlist_node node;
	struct list_head kind_node;
	struct ipoib_link *link;
	struct ipoib_addr addr; /* without flags */
	struct rnicpi_ah *ah; /* NULL until the SA has answered */
	struct sk_buff_head waiting;
	u32 waiting_bytes;
	struct list_head turn_node; /* in ipoib_link.turns */
	struct ipoib_sender *blocked_by; /* the full QP that its turn waits for, or NULL */
	unsigned long used;
	unsigned long asked;
};

struct ipoib_peer {
	struct ipoib_dest dest;
	struct rnicpi_path_query query;
	struct ipoib_conn *conn; /* the one that we send on */
	unsigned long next_dial;
	unsigned long failing_since;
	u32 odd_lid; /* the last that it sent from and that was not its path's */
	bool querying;
	bool stale;
	bool failing; /* the last attempt to connect did not work */
	bool rfc_service; /* it has nothing on Linux's service ID */
};

struct ipoib_group {
	struct ipoib_dest dest;
	struct rnicpi_member_record record; /* from the last join */
	bool listed; /* the stack wants to receive it */
	bool joined;
	bool refused;
	bool renew;
	bool sent_to;
	bool kept; /* a sender's join makes the group, and keeps it alive */

	/* These are the work's own. */
	struct rnicpi_membership *membership;
	u8 join_state;
	u16 attached_lid;
};

struct ipoib_conn {
	struct ipoib_sender sender;
	struct list_head node;
	struct ipoib_link *link;
	struct ipoib_peer *peer; /* NULL if the peer opened it, or once it has ended */
	struct rnicpi_cm_id *id;
	struct completion spent; /* its QP will take no more receives */
	bool established;
	struct rcu_head rcu;
};

/* What the work is told of, in ipoib_link.news. */
enum ipoib_news {
	IPOIB_LIST_CHANGED,
	IPOIB_REJOINED,
	IPOIB_PKEYS_CHANGED,
	IPOIB_SRQ_FAILED,
	IPOIB_CQ_FAILED, /* for good */
	IPOIB_MUST_ANNOUNCE,
};

struct ipoib_link {
	const void *decoy; /* must be first: see decoy.c */
	struct net_device *netdev;
	struct list_head node; /* under the RTNL */
	struct rnicpi_device *device;
	char device_name[RNICPI_NAME_SIZE]; /* the interface is read for longer than that lasts */
	u32 port;
	u16 pkey;
	u8 scope;
	u32 first_qkey; /* for a broadcast group that does not exist yet */
	struct ipoib_addr broadcast_addr; /* anyone who has the interface can change its copy */
	bool connected; /* the mode, under the RTNL */
	u32 chosen_mtu; /* by the administrator, or 0; likewise */

	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	u32 lkey;

	struct napi_struct napi;
	struct napi_struct send_napi; /* for the packets that have waited */
	struct ipoib_ring datagram_ring;
	struct ipoib_ring connected_ring;
	u32 sweep_left;
	struct completion swept;

	spinlock_t lock; /* from here to the work, and all destinations and senders */
	bool ready;
	bool connecting; /* connections may be made */
	struct ipoib_sender datagrams;
	struct ipoib_sender *unkicked;
	u32 in_flight;
	u32 waiting_bytes;
	struct list_head turns; /* destinations whose packets wait only for room */
	bool resending;
	DECLARE_HASHTABLE(dests, 8);
	u32 hash_seed;
	u32 dest_count;
	u32 sent_to_count; /* groups that were made for a packet */
	struct list_head peers;
	struct list_head groups;
	struct ipoib_group *broadcast;
	struct list_head conns;
	u32 conn_count;
	atomic_t queries;
	struct sk_buff_head too_big;
	u64 counters[IPOIB_COUNTERS];

	struct delayed_work work;
	unsigned long news;
	bool running;
	/* The work writes these while the link is not ready. */
	struct rnicpi_member_record group_attr; /* the broadcast group's */
	struct rnicpi_gid gid;
	u32 lid;
	int pkey_index;
	/* These are the work's own. */
	bool creates_broadcast;
	struct rnicpi_cm_id *listeners[2];
};

/* The private data of a REQ or a REP. */
struct ipoib_hello {
	__be32 qpn;
	__be32 receive_size;
	__be32 extension; /* ours, beyond the RFC */
};

static inline bool ipoib_has_lazy_csum(const struct ipoib_hello *hello)
{
	return get_unaligned_be32(&hello->extension) == IPOIB_LAZY_CSUM;
}

static inline u32 ipoib_qpn(const struct ipoib_addr *addr)
{
	return get_unaligned_be24(addr->qpn);
}

static inline bool ipoib_is_group(const struct ipoib_addr *addr)
{
	return ipoib_qpn(addr) == RNICPI_MULTICAST_QPN && addr->gid.raw[0] == 0xff;
}

static inline bool ipoib_fits(const struct ipoib_sender *sender, const struct sk_buff *skb)
{
	return skb->len - sizeof(struct ipoib_header) <= sender->mtu;
}

/* Stalled connections leave room for the datagrams. */
static inline bool ipoib_has_room(const struct ipoib_link *link, const struct ipoib_sender *sender)
{
	u32 kept_free = sender == &link->datagrams ? 0 : IPOIB_SEND_DEPTH;

	return skb_queue_len(&sender->in_flight) < IPOIB_SEND_DEPTH &&
	       link->in_flight < IPOIB_MAX_IN_FLIGHT - kept_free;
}

static inline bool ipoib_same_gid(const struct rnicpi_gid *a, const struct rnicpi_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* netdev.c */
void ipoib_setup(struct net_device *netdev);
bool ipoib_netdev_is_current(const struct ipoib_link *link);
void ipoib_update_netdev(struct ipoib_link *link);
bool ipoib_can_connect(const struct ipoib_link *link);
int ipoib_set_mode(struct ipoib_link *link, bool connected);
extern struct list_head ipoib_links;

/* ethtool.c */
extern const struct ethtool_ops ipoib_ethtool_ops;
extern const struct attribute_group ipoib_sysfs_group;

/* decoy.c */
const void *ipoib_decoy(void);

/* work.c */
extern struct workqueue_struct *ipoib_queue;
void ipoib_link_work(struct work_struct *work);
void ipoib_wake(struct ipoib_link *link);
void ipoib_tell(struct ipoib_link *link, enum ipoib_news news);
void ipoib_handle_event(struct rnicpi_context *context, const struct rnicpi_event *event);
void ipoib_wind_down(struct ipoib_link *link);

/* dest.c; under the link's lock */
struct ipoib_dest *ipoib_find_dest(struct ipoib_link *link, const struct ipoib_addr *addr);
void *ipoib_add_dest(struct ipoib_link *link, const struct ipoib_addr *addr, size_t size,
		     struct list_head *kind);
void ipoib_remove_dest(struct ipoib_dest *dest, struct list_head *doomed);
void ipoib_set_ah(struct ipoib_dest *dest, struct rnicpi_ah *ah);

/* waiting.c; all but the last under the link's lock */
void ipoib_hold(struct ipoib_dest *dest, struct sk_buff *skb);
void ipoib_hold_for_room(struct ipoib_dest *dest, struct sk_buff *skb, struct ipoib_sender *sender);
void ipoib_room_made(struct ipoib_link *link);
void ipoib_release_waiting(struct ipoib_dest *dest);
void ipoib_drop_waiting(struct ipoib_dest *dest);
int ipoib_send_waiting(struct napi_struct *napi, int budget);

/* path.c; the first two under the link's lock */
void ipoib_send_to_peer(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_addr *to);
void ipoib_mark_paths_stale(struct ipoib_link *link);
void ipoib_heard_from(struct ipoib_link *link, const struct rnicpi_gid *gid,
		      const struct rnicpi_wc *wc);
void ipoib_reap_peers(struct ipoib_link *link, bool all);

/* group.c; the first under the link's lock */
void ipoib_send_to_group(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_addr *to);
void ipoib_renew_groups(struct ipoib_link *link);
void ipoib_update_broadcast(struct ipoib_link *link);
void ipoib_update_groups(struct ipoib_link *link);
void ipoib_leave_groups(struct ipoib_link *link, bool broadcast_too);

/* conn.c; the first three under the link's lock */
bool ipoib_want_conn(struct ipoib_peer *peer);
void ipoib_end_conn(struct ipoib_conn *conn);
void ipoib_add_conn(struct ipoib_conn *conn);
struct ipoib_conn *ipoib_alloc_conn(struct ipoib_link *link, gfp_t gfp);
int ipoib_conn_create_qp(struct ipoib_conn *conn, u32 send_depth, struct rnicpi_cm_params *params);
struct rnicpi_cm_id *ipoib_bind_id(struct ipoib_link *link, u64 service, void *cookie,
				   void (*handler)(struct rnicpi_cm_id *id,
						   const struct rnicpi_cm_event *event));
u64 ipoib_service(u32 qpn, bool by_rfc);
void ipoib_update_conns(struct ipoib_link *link, bool end_all);

/* listen.c */
void ipoib_start_connected(struct ipoib_link *link);
void ipoib_stop_connected(struct ipoib_link *link);

/* transmit.c; the first four under the link's lock */
void ipoib_route(struct ipoib_link *link, struct sk_buff *skb);
bool ipoib_post(struct ipoib_sender *sender, struct sk_buff *skb, struct ipoib_dest *dest);
void ipoib_flush(struct ipoib_link *link);
void ipoib_drop(struct ipoib_link *link, struct sk_buff *skb, enum ipoib_counter reason);
netdev_tx_t ipoib_xmit(struct sk_buff *skb, struct net_device *netdev);
void ipoib_sends_done(struct rnicpi_cq *cq);
void ipoib_forget_sends(struct ipoib_link *link, struct ipoib_sender *sender);
void ipoib_report_too_big(struct ipoib_link *link);
u32 ipoib_max_pieces(const struct ipoib_link *link);

/* receive.c */
int ipoib_ring_fill(struct ipoib_ring *ring, u32 count, u32 mtu);
int ipoib_ring_post(struct ipoib_link *link, struct ipoib_ring *ring);
void ipoib_ring_free(struct ipoib_ring *ring);
void ipoib_receives_done(struct rnicpi_cq *cq);
int ipoib_poll(struct napi_struct *napi, int budget);
void ipoib_schedule_poll(struct ipoib_link *link);
void ipoib_sweep(struct ipoib_link *link);

#endif /* _RNICPI_IPOIB_H */
