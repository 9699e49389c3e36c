// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A RoCE device's life, and its ops table.
 */
#include <linux/module.h>

#include "roce.h"

/* An interface has no simulated link, and what comes over it may be anything. */
#define LINK_COUNTERS	(SIM_FIRST_ROCE_COUNTER - SIM_FIRST_LINK_COUNTER)

/* As in PortInfo, it stops at 16 bits. */
static u32 violations(struct rnicpi_device *base, enum sim_counter drops)
{
	struct rnicpi_counter counter = {};

	sim_query_counter(base, 1, drops, &counter);
	return min_t(u64, counter.value, U16_MAX);
}

static void query_port(struct rnicpi_device *base, u32 number, struct rnicpi_port_attr *attr)
{
	rnicpi_net_describe(base, attr);
	attr->caps |= RNICPI_PORT_CAP_RC | RNICPI_PORT_CAP_UC | RNICPI_PORT_CAP_UD |
		      RNICPI_PORT_CAP_MULTICAST | RNICPI_PORT_CAP_GRH_REQUIRED |
		      RNICPI_PORT_CAP_GSI | RNICPI_PORT_CAP_IB_CM;
	attr->protocol = RNICPI_PROTOCOL_ROCE_V2;
	attr->max_msg_size = RNICPI_SOFT_MAX_MESSAGE;
	attr->cap_mask = READ_ONCE(roce_of(base)->cap_mask);
	attr->num_counters = SIM_COUNTER_COUNT - LINK_COUNTERS;
	attr->pkey_violations = violations(base, SIM_BAD_PKEY_DROPS);
	attr->qkey_violations = violations(base, SIM_BAD_QKEY_DROPS);
}

static void query_counter(struct rnicpi_device *base, u32 number, u32 index,
			  struct rnicpi_counter *counter)
{
	sim_query_counter(base, number,
			  index < SIM_FIRST_LINK_COUNTER ? index : index + LINK_COUNTERS, counter);
}

static void send_mad(struct rnicpi_device *base, const struct rnicpi_mad_addr *to,
		     const struct ib_mad *mad)
{
	struct sim_packet packet = {
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.dest_qpn = to->qpn,
		.src_qpn = SIM_QP_GSI,
		.qkey = to->qkey & IB_QP_SET_QKEY ? IB_QP1_QKEY : to->qkey,
	};
	struct sim_roce *roce = roce_of(base);
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_span span;

	sim_packet_address(&packet, roce_port(roce), &to->av);
	rnicpi_soft_kernel_span(&span, mad, sizeof(*mad));
	sim_packet_set_payload(&packet, &span, sizeof(*mad), SIM_MTU_SHIFT);
	rnicpi_soft_engine_start(&engine);
	sim_count(roce_port(roce), SIM_TX_PACKETS, 1);
	sim_count(roce_port(roce), SIM_TX_BYTES, sizeof(*mad));
	sim_roce_transmit(sim_delivery_begin(&engine), roce, &packet);
	rnicpi_soft_engine_finish(&engine);
}

/* The adapter has no agents of its own. */
static enum rnicpi_mad_result process_mad(struct rnicpi_device *base, u32 number,
					  const struct ib_mad *mad, struct ib_mad *reply)
{
	return RNICPI_MAD_UNCLAIMED;
}

static void modify_port(struct rnicpi_device *base, u32 number, u32 set, u32 clear)
{
	struct sim_roce *roce = roce_of(base);

	WRITE_ONCE(roce->cap_mask, (roce->cap_mask | set) & ~clear);
}

static const struct rnicpi_provider_ops roce_ops = {
	SIM_TRANSPORT_OPS,
	.query_port = query_port,
	.query_gid = rnicpi_net_query_gid,
	.query_pkey = rnicpi_net_query_pkey,
	.query_counter = query_counter,
	.resolve_av = roce_resolve_av,
	.send_mad = send_mad,
	.process_mad = process_mad,
	.modify_port = modify_port,
};

static int make_node(struct sim_roce *roce)
{
	struct sim_node *node = kzalloc(struct_size(node, ports, 2), GFP_KERNEL);
	struct sim_port *port;

	if (!node)
		return -ENOMEM;
	node->type = RNICPI_NODE_IB_CA;
	node->num_ports = 1;
	port = &node->ports[1];
	sim_port_init(port, node, 1);
	port->roce = roce;
	roce->device.node = node;
	return sim_make_counters(node);
}

static void free_node(struct sim_roce *roce)
{
	if (roce->device.node)
		free_percpu(roce_port(roce)->counters);
	kfree(roce->device.node);
}

static void stop_receiving(struct sim_roce *roce)
{
	skb_queue_purge(&roce->arrivals);
	tasklet_kill(&roce->receiver);
	sim_device_cleanup(&roce->device);
}

static int roce_open(struct rnicpi_device *base, struct netlink_ext_ack *extack)
{
	struct sim_roce *roce = roce_of(base);
	int err = make_node(roce);

	if (!err) {
		sim_device_init(&roce->device);
		skb_queue_head_init(&roce->arrivals);
		tasklet_setup(&roce->receiver, roce_receive);
		spin_lock_init(&roce->waiters_lock);
		INIT_LIST_HEAD(&roce->waiters);
		hrtimer_setup(&roce->room_timer, roce_look_for_room, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_SOFT);
		err = roce_open_sockets(roce, extack);
		if (!err)
			return 0;
		stop_receiving(roce);
	}
	free_node(roce);
	return err;
}

/* It has no QP left, so nothing that arrives is answered. */
static void roce_close(struct rnicpi_device *base)
{
	struct sim_roce *roce = roce_of(base);

	hrtimer_cancel(&roce->room_timer);
	/* A delivery that found the last QP may still be sending its reply. */
	synchronize_net();
	roce_close_sockets(roce);
	stop_receiving(roce);
	free_node(roce);
}

struct rnicpi_net_kind sim_roce_kind = {
	.name = "roce",
	.ops = &roce_ops,
	.device_size = sizeof(struct sim_roce),
	.open = roce_open,
	.close = roce_close,
};

MODULE_ALIAS_RNICPI_KIND("roce");
