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

	sim_link_counter(&roce_of(base)->link, drops, &counter);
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
	sim_link_counter(&roce_of(base)->link,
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

	sim_packet_address(&packet, &roce->link, &to->av);
	rnicpi_soft_kernel_span(&span, mad, sizeof(*mad));
	sim_packet_set_payload(&packet, &span, sizeof(*mad), SIM_MTU_SHIFT);
	rnicpi_soft_engine_start(&engine);
	sim_link_transmit(sim_delivery_begin(&engine), &roce->link, &packet);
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
	.attach_mcast = sim_attach_mcast,
	.detach_mcast = sim_detach_mcast,
	.query_port = query_port,
	.query_gid = rnicpi_net_query_gid,
	.query_pkey = rnicpi_net_query_pkey,
	.query_counter = query_counter,
	.resolve_av = roce_resolve_av,
	.send_mad = send_mad,
	.process_mad = process_mad,
	.modify_port = modify_port,
};

/* Over a real network, a loss has the whole window sent again. */
static u32 send_window(struct sim_link *link, const struct rnicpi_ah_attr *av)
{
	return SIM_MIN_SEND_WINDOW;
}

static const struct sim_link_ops link_ops = {
	.transmit = roce_transmit,
	.has_room = roce_has_room,
	.cancel_waiter = roce_cancel_waiter,
	.send_window = send_window,
	.write_grh = roce_write_grh,
};

static struct sim_link *only_link(struct sim_device *device, u32 port)
{
	return &roce_of(&device->soft.base)->link;
}

static void stop_receiving(struct sim_roce *roce)
{
	skb_queue_purge(&roce->arrivals);
	tasklet_kill(&roce->receiver);
	rnicpi_soft_cleanup_device(&roce->device.soft);
}

static int roce_open(struct rnicpi_device *base, struct netlink_ext_ack *extack)
{
	struct sim_roce *roce = roce_of(base);
	int err;

	sim_link_init(&roce->link, 1);
	roce->link.may_block = true;
	roce->link.is_external = true;
	err = sim_link_open(&roce->link, &link_ops);
	if (!err) {
		sim_device_init(&roce->device, only_link);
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
	sim_link_cleanup(&roce->link);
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
	sim_link_cleanup(&roce->link);
}

struct rnicpi_net_kind sim_roce_kind = {
	.name = "roce",
	.ops = &roce_ops,
	.device_size = sizeof(struct sim_roce),
	.open = roce_open,
	.close = roce_close,
};

MODULE_ALIAS_RNICPI_KIND("roce");
