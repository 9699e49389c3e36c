// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A timed port's queues, one for each VL, and their credits.
 *
 * A packet takes up room at the far end of a cable from when it is sent until it
 * starts on the next cable, or is dropped or delivered. So a slow port holds up
 * the ports that feed it, and a cycle of them can stop for good.
 */
#include "egress.h"

/* For each VL, beyond what a long cable holds. */
#define BUFFER_BYTES		SZ_32K
#define MAX_CABLE_BYTES		SZ_64M
/* What an adapter reads ahead for each VL. It keeps the link busy while its QPs wait for a CPU. */
#define ADAPTER_QUEUE_BYTES	SZ_256K
#define MANAGEMENT_QUEUE_BYTES	SZ_64K
#define LIFE_UNIT_NS		4096ULL
#define MAX_FINITE_LIFE		19

static u32 credit_limit(const struct sim_egress *egress)
{
	return BUFFER_BYTES + min_t(u64, sim_wire_bytes_in_flight(&egress->wire), MAX_CABLE_BYTES);
}

/* Returns how long a packet may stay first in a queue, or 0 for ever. */
static u64 head_life(const struct sim_port *from)
{
	u8 code = READ_ONCE(from->ib.qos.hoq_life);

	if (sim_is_adapter(from->node) || code > MAX_FINITE_LIFE)
		return 0;
	return (LIFE_UNIT_NS << code) * from->link.time_scale;
}

static sim_event_fn serve;

/* Have the port look at its queues, as soon as its wire is idle. */
void sim_egress_poke(struct sim_egress *egress, u64 now)
{
	u64 time = max(now, egress->wire.idle_at);

	if (egress->backlog &&
	    (!timerqueue_node_queued(&egress->serve.node) || egress->serve.node.expires > time))
		sim_event_schedule(sim_wire_fabric(&egress->wire), &egress->serve, serve, time);
}

void sim_return_credit(struct sim_copy *copy, u64 now)
{
	if (!copy->credit_to)
		return;
	sim_egress(copy->credit_to)->lanes[copy->credit_queue].credits_used -= copy->size;
	sim_egress_poke(sim_egress(copy->credit_to), now);
	copy->credit_to = NULL;
}

static void leave_lane(struct sim_copy *copy)
{
	struct sim_lane *lane = &sim_egress(copy->wire)->lanes[copy->queue];

	lane->queued -= copy->size;
	WRITE_ONCE(copy->wire->queued, copy->wire->queued - 1);
	if (lane->queued <= ADAPTER_QUEUE_BYTES / 2)
		sim_clock_wake(sim_wire_fabric(copy->wire), &lane->waiters);
}

static struct sim_copy *lane_head(struct sim_egress *egress, unsigned int index)
{
	return list_first_entry(&egress->lanes[index].queue, struct sim_copy, node);
}

static struct sim_copy *dequeue(struct sim_egress *egress, unsigned int index, u64 now)
{
	struct sim_copy *copy = lane_head(egress, index);

	list_del_init(&copy->node);
	if (list_empty(&egress->lanes[index].queue))
		egress->backlog &= ~BIT(index);
	egress->lanes[index].head_since = now;
	leave_lane(copy);
	return copy;
}

static void discard(struct sim_copy *copy, enum rnicpi_sim_port_counter counter, u64 now)
{
	sim_port_drop(copy->wire->from, counter, "its lane is down, full or stalled");
	__sim_copy_free(copy, now);
}

static void join_lane(struct sim_delivery *delivery, struct sim_event *event)
{
	struct sim_copy *copy = container_of(event, struct sim_copy, event);
	u64 now = event->node.expires;
	struct sim_egress *egress = sim_egress(copy->wire);
	struct sim_lane *lane = &egress->lanes[copy->queue];
	/* Management has no credits, so only a drop bounds it. */
	bool full = copy->queue == SIM_MANAGEMENT_LANE && lane->queued > MANAGEMENT_QUEUE_BYTES;

	if (full || READ_ONCE(egress->wire.from->state) == RNICPI_PORT_DOWN) {
		leave_lane(copy);
		discard(copy, full ? RNICPI_SIM_VL15_DROPS : RNICPI_SIM_INACTIVE_DISCARDS, now);
		return;
	}
	if (list_empty(&lane->queue))
		lane->head_since = now;
	list_add_tail(&copy->node, &lane->queue);
	egress->backlog |= BIT(copy->queue);
	sim_egress_poke(egress, now);
}

/* It goes by the clock, so that copies from different CPUs queue in the order of their times. */
void sim_egress_enqueue(struct sim_copy *copy, u64 now)
{
	sim_egress(copy->wire)->lanes[copy->queue].queued += copy->size;
	WRITE_ONCE(copy->wire->queued, copy->wire->queued + 1);
	sim_event_schedule(copy->fabric, &copy->event, join_lane, now);
}

void sim_egress_flush(struct sim_egress *egress)
{
	u64 now = ktime_get_ns();

	while (egress->backlog)
		discard(dequeue(egress, __ffs(egress->backlog), now), RNICPI_SIM_INACTIVE_DISCARDS,
			now);
	egress->starved_since = 0;
}

/* After enough drops in a row the VL counts as stalled, and its whole queue goes. */
static void expire_head(struct sim_egress *egress, unsigned int vl, u64 now)
{
	struct sim_lane *lane = &egress->lanes[vl];
	bool stalled = ++lane->expired >= egress->wire.from->ib.vl_stall_count;

	do
		discard(dequeue(egress, vl, now), RNICPI_SIM_HOQ_DROPS, now);
	while (stalled && !list_empty(&lane->queue));
	if (stalled)
		lane->expired = 0;
}

/* Drop the heads that have waited too long. Returns when the next will have, or U64_MAX. */
static u64 expire_heads(struct sim_egress *egress, u64 now)
{
	unsigned long backlog = egress->backlog;
	u64 life = head_life(egress->wire.from), next = U64_MAX;
	unsigned int vl;

	if (!life)
		return next;
	for_each_set_bit(vl, &backlog, RNICPI_SIM_DATA_VLS) {
		if (egress->lanes[vl].head_since + life <= now)
			expire_head(egress, vl, now);
		if (egress->backlog & BIT(vl))
			next = min(next, egress->lanes[vl].head_since + life);
	}
	return next;
}

/* Returns the lane to send from, or a negative number if none may. */
static int choose_lane(struct sim_egress *egress)
{
	unsigned long backlog = egress->backlog;
	u16 sizes[RNICPI_SIM_DATA_VLS], ready = 0;
	u32 limit = credit_limit(egress);
	unsigned int vl;

	if (backlog & BIT(SIM_MANAGEMENT_LANE))
		return SIM_MANAGEMENT_LANE;
	/* What is left when timing ends just goes. */
	if (!egress->wire.from->timed)
		return backlog ? __ffs(backlog) : -ENOENT;
	for_each_set_bit(vl, &backlog, RNICPI_SIM_DATA_VLS) {
		sizes[vl] = lane_head(egress, vl)->size;
		if (egress->lanes[vl].credits_used + sizes[vl] <= limit)
			ready |= BIT(vl);
	}
	ready &= ~egress->stalled_vls;
	return ready ? sim_arbitrate(egress, &egress->wire.from->ib.qos.arbitration, ready, sizes) :
		       -ENOENT;
}

/* The wire is idle. */
static void serve(struct sim_delivery *delivery, struct sim_event *event)
{
	struct sim_egress *egress = container_of(event, struct sim_egress, serve);
	u64 now = event->node.expires;
	u64 next_expiry = expire_heads(egress, now);
	struct sim_port *from = egress->wire.from;
	int index = choose_lane(egress);
	struct sim_copy *copy;

	if (egress->starved_since && now > egress->starved_since)
		sim_port_count(from, RNICPI_SIM_XMIT_WAIT_NS,
			       (now - egress->starved_since) / from->link.time_scale);
	egress->starved_since = index < 0 && egress->backlog ? now : 0;
	if (index < 0) {
		if (next_expiry != U64_MAX)
			sim_event_schedule(from->node->fabric, &egress->serve, serve,
					   next_expiry);
		return;
	}

	copy = dequeue(egress, index, now);
	egress->lanes[index].expired = 0;
	egress->wire.idle_at = now + sim_wire_time_to_send(&egress->wire, copy->size);
	sim_return_credit(copy, now);
	if (index != SIM_MANAGEMENT_LANE) {
		copy->credit_to = &egress->wire;
		copy->credit_queue = index;
		egress->lanes[index].credits_used += copy->size;
	}
	sim_wire_launch(delivery, copy, egress->wire.idle_at);
	if (egress->backlog)
		sim_event_schedule(from->node->fabric, &egress->serve, serve,
				   egress->wire.idle_at);
	else
		sim_event_cancel(from->node->fabric, &egress->serve);
}

/* For an adapter's port that has a wire. If it returns false, the waiter's QP is woken later. */
bool sim_port_has_room(struct sim_port *port, u8 sl, struct sim_waiter *waiter)
{
	struct sim_fabric *fabric = port->node->fabric;
	u8 vl = READ_ONCE(port->ib.qos.sl_to_vl[sl % SIM_SLS]);
	struct sim_lane *lane;
	bool full;

	spin_lock(&fabric->wire_lock);
	lane = &sim_egress(port->wire)->lanes[vl % RNICPI_SIM_DATA_VLS];
	/* Once timing has ended, the queue must empty for the link to be fast again. */
	full = port->timed ? lane->queued >= ADAPTER_QUEUE_BYTES : lane->queued;
	if (full)
		list_move_tail(&waiter->node, &lane->waiters);
	spin_unlock(&fabric->wire_lock);
	return !full;
}

void sim_egress_init(struct sim_egress *egress)
{
	timerqueue_init(&egress->serve.node);
	for (int i = 0; i < SIM_LANES; i++) {
		INIT_LIST_HEAD(&egress->lanes[i].queue);
		INIT_LIST_HEAD(&egress->lanes[i].waiters);
	}
}
