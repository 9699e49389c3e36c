// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Connections: making those that we send on, and ending all.
 *
 * As Linux does, we send only on a connection that we opened. An RFC 4755 peer
 * may use either, so we receive on both.
 */
#include "ipoib.h"

#define LINUX_SERVICE	0x1000000000000000ULL
#define RFC_SERVICE	0x0100000000000000ULL

#define MAX_CONNS	8192
#define CONNECT_MS	4000
#define DIAL_GAP	HZ
/* A peer that posts no receives would hold our packets, and their sockets, for ever. */
#define STALL_TIME	(20 * HZ)

u64 ipoib_service(u32 qpn, bool by_rfc)
{
	return (by_rfc ? RFC_SERVICE : LINUX_SERVICE) + qpn;
}

struct ipoib_conn *ipoib_alloc_conn(struct ipoib_link *link, gfp_t gfp)
{
	struct ipoib_conn *conn = READ_ONCE(link->conn_count) < MAX_CONNS ?
				  kzalloc(sizeof(*conn), gfp) : NULL;

	if (conn) {
		conn->link = link;
		conn->sender.used = jiffies;
		__skb_queue_head_init(&conn->sender.in_flight);
		init_completion(&conn->spent);
	}
	return conn;
}

/* From here on, the link's work frees it. */
void ipoib_add_conn(struct ipoib_conn *conn)
{
	list_add_tail(&conn->node, &conn->link->conns);
	WRITE_ONCE(conn->link->conn_count, conn->link->conn_count + 1);
	ipoib_wake(conn->link);
}

void ipoib_end_conn(struct ipoib_conn *conn)
{
	if (conn->peer) {
		conn->peer->conn = NULL;
		ipoib_release_waiting(&conn->peer->dest);
	}
	conn->peer = NULL;
	WRITE_ONCE(conn->sender.failed, true);
	ipoib_wake(conn->link);
}

/* Returns whether the peer now has a connection, made or on its way. */
bool ipoib_want_conn(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->dest.link;

	if (peer->conn && READ_ONCE(peer->conn->sender.failed)) {
		peer->stale = true;
		ipoib_end_conn(peer->conn);
	}
	if (peer->conn)
		return true;
	if (!link->connecting || time_before(jiffies, peer->next_dial))
		return false;
	peer->conn = ipoib_alloc_conn(link, GFP_ATOMIC);
	if (!peer->conn)
		return false;
	peer->conn->peer = peer;
	ipoib_add_conn(peer->conn);
	return true;
}

/* Gives a connection its QP, and fills in our parameters. */
int ipoib_conn_create_qp(struct ipoib_conn *conn, u32 send_depth, struct rnicpi_cm_params *params)
{
	struct ipoib_link *link = conn->link;
	const struct ipoib_hello hello = {
		.qpn = cpu_to_be32(link->datagrams.qp->qpn),
		.receive_size = cpu_to_be32(IPOIB_CONNECTED_MTU + IPOIB_ENCAP_SIZE),
		.extension = cpu_to_be32(IPOIB_LAZY_CSUM),
	};
	const struct rnicpi_qp_init init = {
		.send_cq = link->send_cq,
		.recv_cq = link->recv_cq,
		.srq = link->connected_ring.srq,
		.cookie = (uintptr_t)&conn->sender,
		.cap = { .max_send_wr = send_depth, .max_send_sge = ipoib_max_pieces(link) },
		.type = RNICPI_QP_RC,
		.flags = RNICPI_QP_SIGNAL_ALL | RNICPI_QP_PROMPT,
	};
	struct rnicpi_qp *qp = rnicpi_create_qp(link->pd, &init);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	conn->sender.qp = qp;
	*params = (struct rnicpi_cm_params){
		.timeout_ms = CONNECT_MS,
		.mask = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC,
		.private_size = sizeof(hello),
	};
	memcpy(params->private_data, &hello, sizeof(hello));
	return rnicpi_cm_attach_qp(conn->id, qp);
}

/* @reject_reason is 0 if the peer did not refuse. Until one works, datagrams carry all. */
static void give_up(struct ipoib_conn *conn, u32 reject_reason)
{
	struct ipoib_peer *peer = conn->peer;

	ipoib_end_conn(conn);
	if (!peer)
		return;
	peer->stale |= !reject_reason;
	if (conn->established)
		return;
	peer->rfc_service = reject_reason == RNICPI_CM_REJECT_NO_LISTENER && !peer->rfc_service;
	if (!peer->rfc_service) {
		peer->next_dial = jiffies + DIAL_GAP;
		if (!peer->failing)
			peer->failing_since = jiffies;
		peer->failing = true;
	}
}

static void establish(struct ipoib_conn *conn, const struct ipoib_hello *hello)
{
	u32 size = get_unaligned_be32(&hello->receive_size);

	if (size < ETH_MIN_MTU + IPOIB_ENCAP_SIZE) {
		give_up(conn, RNICPI_CM_REJECT_CONSUMER);
		return;
	}
	conn->sender.mtu = min_t(u32, size - IPOIB_ENCAP_SIZE, IPOIB_CONNECTED_MTU);
	conn->sender.lazy_csum = ipoib_has_lazy_csum(hello);
	conn->established = true;
	conn->link->counters[IPOIB_CONNECTS]++;
	if (conn->peer) {
		conn->peer->failing = false;
		ipoib_release_waiting(&conn->peer->dest);
	}
}

static void handle_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct ipoib_conn *conn = (void *)(uintptr_t)id->cookie;
	struct rnicpi_cm_params params;

	if (event->type == RNICPI_CM_EVENT_RESOLVED &&
	    !ipoib_conn_create_qp(conn, IPOIB_SEND_DEPTH, &params) &&
	    !rnicpi_cm_connect(id, &params))
		return;
	spin_lock_bh(&conn->link->lock);
	if (event->type == RNICPI_CM_EVENT_ESTABLISHED)
		establish(conn, (const struct ipoib_hello *)event->peer.private_data);
	else
		give_up(conn, event->reject_reason);
	spin_unlock_bh(&conn->link->lock);
}

/* Returns an ID on the link's port and partition, in the port space of @service; or NULL. */
struct rnicpi_cm_id *ipoib_bind_id(struct ipoib_link *link, u64 service, void *cookie,
				   void (*handler)(struct rnicpi_cm_id *id,
						   const struct rnicpi_cm_event *event))
{
	struct rnicpi_cm_addr local = { .family = RNICPI_CM_GID, .port = service };
	const struct rnicpi_cm_init init = {
		.handler = handler,
		.cookie = (uintptr_t)cookie,
		/* GIDs belong to no namespace, and an ID would keep the interface's alive. */
		.net = &init_net,
		.space = { .service_base = service - local.port, .flags = RNICPI_CM_BARE },
	};
	struct rnicpi_cm_id *id = rnicpi_cm_create(&init);

	if (IS_ERR(id))
		return NULL;
	local.pkey = link->pkey;
	memcpy(local.raw, &link->gid, sizeof(local.raw));
	if (!rnicpi_cm_bind(id, &local))
		return id;
	rnicpi_cm_destroy(id);
	return NULL;
}

static bool dial(struct ipoib_conn *conn, const struct ipoib_addr *addr, bool by_rfc)
{
	u64 service = ipoib_service(ipoib_qpn(addr), by_rfc);
	struct rnicpi_cm_addr to = { .family = RNICPI_CM_GID, .port = service };

	memcpy(to.raw, &addr->gid, sizeof(to.raw));
	conn->id = ipoib_bind_id(conn->link, service, conn, handle_event);
	return conn->id && !rnicpi_cm_resolve(conn->id, &to, CONNECT_MS);
}

static bool is_over(const struct ipoib_sender *sender)
{
	return READ_ONCE(sender->failed) ||
	       time_after(jiffies, READ_ONCE(sender->used) + 2 * IPOIB_IDLE_TIME) ||
	       (!skb_queue_empty(&sender->in_flight) &&
		time_after(jiffies, sender->progressed + STALL_TIME));
}

/* Destroying a QP purges its completions, so the SRQ's buffers must be back first. */
static void free_conns(struct ipoib_link *link, struct list_head *doomed)
{
	static const struct rnicpi_qp_attr failed = { .state = RNICPI_QPS_ERR };
	struct ipoib_conn *conn, *next;

	if (list_empty(doomed))
		return;
	list_for_each_entry(conn, doomed, node) {
		if (conn->id)
			rnicpi_cm_destroy(conn->id);
		if (conn->sender.qp && !rnicpi_modify_qp(conn->sender.qp, &failed, RNICPI_QP_STATE))
			wait_for_completion_timeout(&conn->spent, HZ);
	}
	ipoib_sweep(link);
	list_for_each_entry_safe(conn, next, doomed, node) {
		if (conn->sender.qp)
			rnicpi_destroy_qp(conn->sender.qp);
		ipoib_forget_sends(link, &conn->sender);
		/* NAPI may hold a completion that names it. */
		kfree_rcu(conn, rcu);
	}
}

void ipoib_update_conns(struct ipoib_link *link, bool end_all)
{
	struct ipoib_conn *conn, *next;
	LIST_HEAD(doomed);

	/* Others only add to the list, and wake us when they do. */
	spin_lock_bh(&link->lock);
	list_for_each_entry_safe(conn, next, &link->conns, node) {
		if (end_all || is_over(&conn->sender)) {
			give_up(conn, 0);
			if (link->unkicked == &conn->sender)
				link->unkicked = NULL;
			list_move_tail(&conn->node, &doomed);
			WRITE_ONCE(link->conn_count, link->conn_count - 1);
		} else if (!conn->id) {
			const struct ipoib_peer *peer = conn->peer;
			bool by_rfc = peer->rfc_service, dialled;

			spin_unlock_bh(&link->lock);
			dialled = dial(conn, &peer->dest.addr, by_rfc);
			spin_lock_bh(&link->lock);
			if (!dialled)
				give_up(conn, 0);
		}
	}
	spin_unlock_bh(&link->lock);
	free_conns(link, &doomed);
}
