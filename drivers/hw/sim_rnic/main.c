// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The module, its ops table, and a device's life.
 */
#include <linux/module.h>

#include "rnic.h"

struct workqueue_struct *rnic_queue;

/* The port that is assigned to SDP's port mapper. */
unsigned short rnic_service_port = 3935;
module_param_named(service_port, rnic_service_port, ushort, 0444);
MODULE_PARM_DESC(service_port, "TCP port for SDP, and all port spaces but TCP's (default: 3935)");

static void query_port(struct rnicpi_device *base, u32 port, struct rnicpi_port_attr *attr)
{
	rnicpi_net_describe(base, attr);
	attr->caps |= RNICPI_PORT_CAP_RC | RNICPI_PORT_CAP_OWN_CM | RNICPI_PORT_CAP_REMOTE_SINK;
	attr->protocol = RNICPI_PROTOCOL_IWARP;
	attr->max_msg_size = RNICPI_SOFT_MAX_MESSAGE;
	attr->num_counters = RNIC_COUNTERS;
}

static void query_counter(struct rnicpi_device *base, u32 port, u32 index,
			  struct rnicpi_counter *counter)
{
	static const char *const names[RNIC_COUNTERS] = {
		[RNIC_TX_PACKETS] = "tx_packets",
		[RNIC_RX_PACKETS] = "rx_packets",
		[RNIC_TX_BYTES] = "tx_bytes",
		[RNIC_RX_BYTES] = "rx_bytes",
		[RNIC_TERMINATES_SENT] = "terminates_sent",
		[RNIC_TERMINATES_RECEIVED] = "terminates_received",
		[RNIC_CRC_ERRORS] = "crc_errors",
		[RNIC_BAD_HANDSHAKES] = "bad_handshakes",
		[RNIC_HALF_OPEN_DROPS] = "half_open_drops",
	};
	int cpu;

	strscpy(counter->name, names[index], sizeof(counter->name));
	for_each_possible_cpu(cpu)
		counter->value += READ_ONCE(per_cpu_ptr(rnic_device(base)->counters, cpu)[index]);
}

static const struct rnicpi_provider_ops rnic_ops = {
	RNICPI_SOFT_OPS,
	.owner = THIS_MODULE,
	.object_size[RNICPI_OBJECT_QP] = sizeof(struct rnic_qp),
	.cm = &rnic_cm_ops,
	.query_port = query_port,
	.query_gid = rnicpi_net_query_gid,
	.query_pkey = rnicpi_net_query_pkey,
	.query_counter = query_counter,
	.create_qp = rnic_create_qp,
	.destroy_qp = rnic_destroy_qp,
};

static void pending_init(struct rnic_pending *pending, u32 limit)
{
	INIT_LIST_HEAD(&pending->conns);
	pending->limit = limit;
}

static int rnic_open(struct rnicpi_device *base, struct netlink_ext_ack *extack)
{
	struct rnic_device *device = rnic_device(base);
	struct rnicpi_device_attr *attr = &base->attr;

	device->counters = __alloc_percpu(RNIC_COUNTERS * sizeof(u64), __alignof__(u64));
	if (!device->counters)
		return -ENOMEM;
	rnicpi_soft_init_device(&device->soft);
	INIT_LIST_HEAD(&device->listeners);
	INIT_LIST_HEAD(&device->acceptors);
	INIT_LIST_HEAD(&device->conns);
	pending_init(&device->half_open, RNIC_MAX_WAITING);
	pending_init(&device->delivering, RNIC_MAX_DELIVERING);
	pending_init(&device->half_closed, RNIC_MAX_WAITING);
	INIT_WORK(&device->accept_work, rnic_accept_all);
	init_completion(&device->conns_gone);

	strscpy(attr->provider, KBUILD_MODNAME, sizeof(attr->provider));
	attr->node_type = RNICPI_NODE_RNIC;
	attr->caps |= RNICPI_DEVICE_CAP_ATOMIC | RNICPI_DEVICE_CAP_IMMEDIATE;
	attr->max_ah = 0;
	attr->max_sge_rd = RNIC_MAX_SGE_RD;
	attr->max_rd_atomic = RNIC_MAX_RD_ATOMIC;
	return 0;
}

static void rnic_close(struct rnicpi_device *base)
{
	struct rnic_device *device = rnic_device(base);

	cancel_work_sync(&device->accept_work);
	rnic_conns_end(device);
	rnicpi_soft_cleanup_device(&device->soft);
	free_percpu(device->counters);
}

static struct rnicpi_net_kind rnic_kind = {
	.name = "iwarp",
	.ops = &rnic_ops,
	.device_size = sizeof(struct rnic_device),
	.open = rnic_open,
	.close = rnic_close,
};

static int __init rnic_init(void)
{
	int err;

	/* Programs that poll may keep every CPU busy, and a real-time one never leaves its own. */
	rnic_queue = alloc_workqueue("sim_rnic", WQ_UNBOUND | WQ_HIGHPRI, 1);
	if (!rnic_queue)
		return -ENOMEM;
	err = rnicpi_register_kind(&rnic_kind);
	if (err)
		destroy_workqueue(rnic_queue);
	return err;
}

static void __exit rnic_exit(void)
{
	rnicpi_unregister_kind(&rnic_kind);
	destroy_workqueue(rnic_queue);
}

module_init(rnic_init);
module_exit(rnic_exit);

MODULE_ALIAS_RNICPI_KIND("iwarp");
MODULE_DESCRIPTION("rnicpi iWARP adapter over TCP");
MODULE_LICENSE("Dual BSD/GPL");
