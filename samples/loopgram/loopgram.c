// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A whole provider, for a transport that rnicpi has never heard of: datagrams
 * between the QPs of one device, and nothing else. Documentation/internals/provider.md
 * walks through it.
 */
#include <linux/module.h>
#include <rnicpi/soft.h>

#define LOOPGRAM_MTU	2048
#define LOOPGRAM_GUID	0x06726efffe00004cULL
#define FULL_PKEY	0xffff

static struct rnicpi_soft_device *loopgram;

static void query_port(struct rnicpi_device *device, u32 port, struct rnicpi_port_attr *attr)
{
	attr->guid = LOOPGRAM_GUID;
	attr->caps = RNICPI_PORT_CAP_UD;
	attr->link_layer = RNICPI_LINK_PRIVATE;
	attr->protocol = RNICPI_PROTOCOL_PRIVATE;
	attr->state = RNICPI_PORT_ACTIVE;
	attr->phys_state = RNICPI_PHYS_LINK_UP;
	attr->max_mtu = LOOPGRAM_MTU;
	attr->active_mtu = LOOPGRAM_MTU;
	attr->max_msg_size = LOOPGRAM_MTU;
	attr->pkey_table_len = 1;
}

/* The table is empty, since a QP's number is all the address that there is. */
static void query_gid(struct rnicpi_device *device, u32 port, u32 index, struct rnicpi_gid *gid)
{
}

static u16 query_pkey(struct rnicpi_device *device, u32 port, u32 index)
{
	return FULL_PKEY;
}

/* Under the receiver's lock. A datagram that cannot be received is lost. */
static void deliver(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp, u32 src_qpn,
		    u32 qkey, const struct rnicpi_soft_payload *payload)
{
	struct rnicpi_wc wc = {
		.opcode = RNICPI_WC_RECV,
		.byte_len = RNICPI_GRH_SIZE + payload->length,
		.src_qpn = src_qpn,
		.port = 1,
	};
	struct rnicpi_soft_fault fault;

	if (qp->halted || qp->base.state < RNICPI_QPS_RTR || qp->base.state == RNICPI_QPS_ERR ||
	    qkey != qp->base.attr.qkey || rnicpi_soft_take_recv(engine, qp, wc.byte_len))
		return;
	fault = rnicpi_soft_place_send(qp, RNICPI_GRH_SIZE, payload);
	if (!fault.text) {
		rnicpi_soft_complete_recv(qp, &wc, false);
		return;
	}
	rnicpi_soft_explain(qp, "a receive's lkey %#x %s", fault.key, fault.text);
	rnicpi_soft_fail(engine, qp, RNICPI_QPS_ERR);
	rnicpi_soft_fail_recv(qp, RNICPI_WC_LOC_PROT_ERR);
}

/* No two QPs' locks are held together. The engine owns the sender, so its request stays. */
static enum rnicpi_wc_status transmit(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp,
				      const struct rnicpi_soft_send *send)
	__must_hold(&qp->lock)
{
	struct rnicpi_soft_buffer buffer;
	const struct rnicpi_soft_payload payload = { buffer.spans, 0, send->length };
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_qp *peer;

	if (send->length > LOOPGRAM_MTU) {
		rnicpi_soft_explain(qp, "a datagram of %u bytes is above the MTU", send->length);
		return RNICPI_WC_LOC_LEN_ERR;
	}
	fault = rnicpi_soft_gather(qp, send, 0, send->length, &buffer);
	if (fault.text) {
		rnicpi_soft_explain(qp, "lkey %#x %s", fault.key, fault.text);
		return RNICPI_WC_LOC_PROT_ERR;
	}
	spin_unlock(&qp->lock);
	peer = rnicpi_soft_find_qp(loopgram, send->wqe.ud.qpn);
	if (peer) {
		spin_lock(&peer->lock);
		deliver(engine, peer, qp->base.qpn, send->wqe.ud.qkey, &payload);
		spin_unlock(&peer->lock);
	}
	rnicpi_soft_return_buffer(&buffer);
	spin_lock(&qp->lock);
	return RNICPI_WC_SUCCESS;
}

/* A turn is one datagram. */
static bool run(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp)
{
	enum rnicpi_wc_status status;
	struct rnicpi_soft_send *send;

	if (qp->base.state != RNICPI_QPS_RTS || !rnicpi_soft_sends_wait(qp))
		return false;
	if (!rnicpi_soft_may_work(engine, qp))
		return true;
	send = rnicpi_soft_fetch_send(engine, qp);
	if (!send)
		return false;
	engine->budget -= RNICPI_SOFT_PACKET_COST + send->length;
	status = send->status ?: transmit(engine, qp, send);
	if (status)
		rnicpi_soft_fail(engine, qp, RNICPI_QPS_SQE);
	rnicpi_soft_complete_send(qp, status);
	return rnicpi_soft_sends_wait(qp);
}

/* With nothing in flight between turns, there is no state of our own to follow or report. */
static const struct rnicpi_soft_transport transport = { .run = run };

static int create_qp(struct rnicpi_qp *qp)
{
	qp->opcodes = BIT(RNICPI_WR_SEND);
	return rnicpi_soft_init_qp(rnicpi_soft_qp(qp), &transport);
}

static void destroy_qp(struct rnicpi_qp *qp)
{
	rnicpi_soft_halt_qp(rnicpi_soft_qp(qp));
	rnicpi_soft_cleanup_qp(rnicpi_soft_qp(qp));
}

static const struct rnicpi_provider_ops ops = {
	RNICPI_SOFT_OPS,
	.owner = THIS_MODULE,
	.object_size[RNICPI_OBJECT_QP] = sizeof(struct rnicpi_soft_qp),
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
};

static void free_device(void)
{
	rnicpi_soft_cleanup_device(loopgram);
	rnicpi_put_device(&loopgram->base);
}

static int __init loopgram_init(void)
{
	struct rnicpi_device *device = rnicpi_alloc_device(sizeof(*loopgram), &ops);
	int err;

	if (!device)
		return -ENOMEM;
	loopgram = container_of(device, struct rnicpi_soft_device, base);
	rnicpi_soft_init_device(loopgram);

	strscpy(device->attr.name, "loopgram0", sizeof(device->attr.name));
	strscpy(device->attr.provider, KBUILD_MODNAME, sizeof(device->attr.provider));
	device->attr.node_guid = LOOPGRAM_GUID;
	device->attr.node_type = RNICPI_NODE_PRIVATE;
	device->attr.num_ports = 1;
	/* All these are for RDMA, which datagrams do not have. */
	device->attr.caps &= ~(RNICPI_DEVICE_CAP_INVALIDATE | RNICPI_DEVICE_CAP_LAST_BYTE_LAST);
	device->attr.max_mw = 0;
	device->attr.max_fast_reg_pages = 0;

	err = rnicpi_register_device(device);
	if (err)
		free_device();
	return err;
}

static void __exit loopgram_exit(void)
{
	rnicpi_unregister_device(&loopgram->base);
	free_device();
}

module_init(loopgram_init);
module_exit(loopgram_exit);

MODULE_DESCRIPTION("rnicpi sample provider: datagrams within one device");
MODULE_LICENSE("Dual BSD/GPL");
