// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The devices, a connection's verbs objects on one, and their completions.
 */
#include <linux/sched/mm.h>

#include "conn.h"

#define POLL_BATCH 8

struct sdp_device {
	struct list_head node;
	struct rnicpi_context *context;
	struct list_head conns;
};

static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
static DECLARE_WAIT_QUEUE_HEAD(conn_left);

static void request_failed(struct sdp_conn *conn, enum rnicpi_wc_status status)
{
	if (status == RNICPI_WC_RETRY_EXC_ERR)
		sdp_conn_end(conn, ETIMEDOUT, "the peer does not answer");
	else if (status == RNICPI_WC_WR_FLUSH_ERR)
		sdp_conn_peer_left(conn);
	else if (status == RNICPI_WC_RNR_RETRY_EXC_ERR)
		sdp_conn_end(conn, ECONNRESET, "the peer gave credit for a buffer that it lacks");
	else if (status == RNICPI_WC_LOC_LEN_ERR)
		sdp_conn_end(conn, ECONNRESET, "the peer sent more than a buffer holds");
	else
		sdp_conn_end(conn, ECONNRESET, "the peer refused a request");
}

static void probe_answered(struct sdp_conn *conn, u32 mseq)
{
	conn->timer.probing = false;
	sdp_delivered(conn, mseq);
	sdp_tick_soon(conn);
}

static void handle_completion(struct sdp_conn *conn, const struct rnicpi_wc *wc)
{
	if (wc->status) {
		request_failed(conn, wc->status);
		return;
	}
	if (wc->opcode != RNICPI_WC_SEND || !conn->completes_early)
		conn->timer.heard_at = jiffies;
	if (wc->opcode == RNICPI_WC_RECV)
		sdp_arrived(conn, wc->byte_len);
	else if (wc->opcode == RNICPI_WC_SEND)
		sdp_sends_completed(conn, wc->wr_id);
	else if (wc->wr_id & SDP_WR_PROBE)
		probe_answered(conn, wc->wr_id);
	else if (wc->opcode == RNICPI_WC_READ)
		sdp_read_completed(conn);
	else
		sdp_conn_end(conn, ECONNRESET, "the peer sent a WRITE with immediate data");
}

/* Credits bound what can arrive meanwhile, as none are given before sdp_unlock(). */
void sdp_poll_queues(struct sdp_conn *conn)
{
	struct rnicpi_wc wc[POLL_BATCH];
	int count = POLL_BATCH;

	if (conn->ended || !conn->established)
		return;
	rnicpi_arm_cq(conn->cq, RNICPI_ARM_ALL);
	while (count == POLL_BATCH && !conn->ended) {
		count = rnicpi_poll_cq(conn->cq, POLL_BATCH, wc);
		for (int i = 0; i < count && !conn->ended; i++)
			handle_completion(conn, &wc[i]);
	}
	if (count < 0)
		sdp_conn_end(conn, ECONNABORTED, "its CQ has failed");
	else if (conn->rx.finished && conn->tx.state == SDP_TX_DONE)
		sdp_conn_end(conn, 0, NULL);
	else if (unlikely(conn->tx.clone || conn->rx.clone))
		sdp_check_clones(conn);
}

static void cq_handler(struct rnicpi_cq *cq)
{
	struct sdp_conn *conn = (struct sdp_conn *)(uintptr_t)cq->cookie;

	sdp_lock(conn);
	sdp_poll_queues(conn);
	sdp_unlock(conn);
}

static bool join_device(struct sdp_conn *conn)
{
	struct sdp_device *device;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->context->device == conn->id->device) {
			conn->device = device;
			list_add(&conn->device_node, &device->conns);
		}
	}
	mutex_unlock(&devices_lock);
	return conn->device;
}

/* A PD each, so that no peer can use the key that another was offered. */
static int create_objects(struct sdp_conn *conn, struct rnicpi_context *context)
{
	const struct rnicpi_cq_init cq_init = {
		.handler = cq_handler,
		.cookie = (uintptr_t)conn,
		.entries = SDP_SEND_QUEUE + SDP_MAX_RECEIVES,
	};
	struct rnicpi_qp_init qp_init = {
		.type = RNICPI_QP_RC,
		.flags = RNICPI_QP_PROMPT,
		.persistent = true,
		.cap = {
			.max_send_wr = SDP_SEND_QUEUE,
			.max_recv_wr = SDP_MAX_RECEIVES,
			.max_send_sge = 3,
			.max_recv_sge = 2,
		},
	};

	conn->pd = rnicpi_alloc_pd(context);
	if (IS_ERR(conn->pd))
		return PTR_ERR(conn->pd);
	conn->lkey = rnicpi_dma_lkey(conn->pd);
	conn->cq = rnicpi_create_cq(context, &cq_init);
	if (IS_ERR(conn->cq))
		return PTR_ERR(conn->cq);
	qp_init.send_cq = conn->cq;
	qp_init.recv_cq = conn->cq;
	conn->qp = rnicpi_create_qp(conn->pd, &qp_init);
	return PTR_ERR_OR_ZERO(conn->qp);
}

/* For a connection whose ID has a device. The teardown undoes a failure. */
int sdp_open_queues(struct sdp_conn *conn)
{
	struct sdp_buffer *buffer, *next;
	struct mem_cgroup *payer;
	LIST_HEAD(buffers);
	int err;

	if (!join_device(conn))
		return -ENODEV;
	payer = set_active_memcg(conn->entry.owner.memcg);
	err = create_objects(conn, conn->device->context);
	set_active_memcg(payer);
	err = err ?: rnicpi_cm_attach_qp(conn->id, conn->qp);
	if (err)
		return err;

	sdp_lock(conn);
	conn->completes_early = !rnicpi_port_can(conn->id->device, conn->id->port,
						 RNICPI_PORT_CAP_IB_CM);
	conn->info.local = conn->id->local;
	conn->info.peer = conn->id->peer;
	conn->info.qpn = conn->qp->qpn;
	strscpy(conn->info.device, conn->id->device->attr.name, sizeof(conn->info.device));
	list_splice_init(&conn->rx.posted, &buffers);
	list_for_each_entry_safe(buffer, next, &buffers, node)
		sdp_post_receive(conn, buffer);
	conn->rx.mseq_limit = conn->rx.receives;
	sdp_unlock(conn);
	return 0;
}

void sdp_close_queues(struct sdp_conn *conn)
{
	if (!IS_ERR_OR_NULL(conn->qp))
		rnicpi_destroy_qp(conn->qp);
	if (!IS_ERR_OR_NULL(conn->cq))
		rnicpi_destroy_cq(conn->cq);
	if (!IS_ERR_OR_NULL(conn->pd))
		rnicpi_dealloc_pd(conn->pd);
	if (conn->device) {
		mutex_lock(&devices_lock);
		list_del(&conn->device_node);
		mutex_unlock(&devices_lock);
		wake_up(&conn_left);
	}
}

static void *add_device(struct rnicpi_device *verbs)
{
	const struct rnicpi_context_init init = { .name = KBUILD_MODNAME };
	struct sdp_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	struct rnicpi_context *context;

	if (!device)
		return ERR_PTR(-ENOMEM);
	context = rnicpi_open_context(verbs, &init);
	if (IS_ERR(context)) {
		kfree(device);
		return context;
	}
	device->context = context;
	INIT_LIST_HEAD(&device->conns);
	mutex_lock(&devices_lock);
	list_add(&device->node, &devices);
	mutex_unlock(&devices_lock);
	return device;
}

static void remove_device(struct rnicpi_device *verbs, void *data)
{
	struct sdp_device *device = data;
	struct sdp_conn *conn;

	/* This mutex keeps each connection from being freed. */
	mutex_lock(&devices_lock);
	list_del(&device->node);
	list_for_each_entry(conn, &device->conns, device_node) {
		sdp_conn_abort(conn, ENETDOWN, "its device has been removed");
		cond_resched();
	}
	mutex_unlock(&devices_lock);

	wait_event(conn_left, list_empty_careful(&device->conns));
	rnicpi_close_context(device->context);
	kfree(device);
}

static struct rnicpi_client client = { .add = add_device, .remove = remove_device };

int sdp_devices_init(void)
{
	return rnicpi_register_client(&client);
}

void sdp_devices_exit(void)
{
	rnicpi_unregister_client(&client);
}
