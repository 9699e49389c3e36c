// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Turning connected mode on and off, and accepting connections.
 */
#include "ipoib.h"

/* Returns false if the ID is still the caller's. */
static bool admit(struct ipoib_link *link, struct rnicpi_cm_id *id, const void *hello)
{
	struct ipoib_conn *conn = id->qp_type == RNICPI_QP_RC ? ipoib_alloc_conn(link, GFP_KERNEL) :
								NULL;
	struct rnicpi_cm_params params;
	int err;

	if (!conn)
		return false;
	conn->id = id;
	conn->sender.lazy_csum = ipoib_has_lazy_csum(hello);
	id->cookie = (uintptr_t)conn;
	err = ipoib_conn_create_qp(conn, 1, &params) ?: rnicpi_cm_accept(id, &params);

	spin_lock_bh(&link->lock);
	ipoib_add_conn(conn);
	if (err)
		ipoib_end_conn(conn);
	else
		link->counters[IPOIB_ACCEPTS]++;
	spin_unlock_bh(&link->lock);
	return true;
}

static void handle_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	void *cookie = (void *)(uintptr_t)id->cookie;
	struct ipoib_conn *conn = cookie;

	switch (event->type) {
	case RNICPI_CM_EVENT_REQUEST:
		if (!admit(cookie, id, event->peer.private_data))
			rnicpi_cm_destroy(id);
		break;
	case RNICPI_CM_EVENT_FAILED:
	case RNICPI_CM_EVENT_DISCONNECTED:
		spin_lock_bh(&conn->link->lock);
		ipoib_end_conn(conn);
		spin_unlock_bh(&conn->link->lock);
		break;
	}
}

static int make_ring(struct ipoib_link *link)
{
	struct ipoib_ring *ring = &link->connected_ring;
	struct rnicpi_srq_init init = { .cookie = (uintptr_t)ring };
	struct rnicpi_srq *srq;
	int err;

	err = ipoib_ring_fill(ring, IPOIB_CONNECTED_SLOTS, IPOIB_CONNECTED_MTU);
	if (err)
		return err;
	init.max_wr = ring->count;
	init.max_sge = 1 + ring->pages;
	srq = rnicpi_create_srq(link->pd, &init);
	if (IS_ERR(srq))
		return PTR_ERR(srq);
	ring->srq = srq;
	return ipoib_ring_post(link, ring);
}

static int listen(struct ipoib_link *link, bool by_rfc)
{
	u64 service = ipoib_service(link->datagrams.qp->qpn, by_rfc);

	link->listeners[by_rfc] = ipoib_bind_id(link, service, link, handle_event);
	return link->listeners[by_rfc] ? rnicpi_cm_listen(link->listeners[by_rfc], 0) : -ENOMEM;
}

static void allow_connecting(struct ipoib_link *link, bool allowed)
{
	spin_lock_bh(&link->lock);
	link->connecting = allowed;
	spin_unlock_bh(&link->lock);
}

/* If this fails, datagrams carry all until the next try. */
void ipoib_start_connected(struct ipoib_link *link)
{
	if (link->connecting)
		return;
	if (make_ring(link) || listen(link, false) || listen(link, true))
		ipoib_stop_connected(link);
	else
		allow_connecting(link, true);
}

void ipoib_stop_connected(struct ipoib_link *link)
{
	struct ipoib_ring *ring = &link->connected_ring;

	if (!ring->slots)
		return;
	allow_connecting(link, false);
	for (int i = 0; i < ARRAY_SIZE(link->listeners); i++) {
		if (link->listeners[i])
			rnicpi_cm_destroy(link->listeners[i]);
		link->listeners[i] = NULL;
	}
	/* This leaves NAPI with none of the ring's buffers. */
	ipoib_update_conns(link, true);
	if (ring->srq)
		rnicpi_destroy_srq(ring->srq);
	ipoib_ring_free(ring);
}
