// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Timed links: a queue for each VL, the link's rate, and credits.
 *
 * A packet takes up room at the far end of a cable from when it is sent until it
 * starts on the next cable, or is dropped or delivered. So a slow port holds up
 * the ports that feed it, and a cycle of them can stop for good.
 */
#include "fabric/cable/wire.h"

/* For each VL, beyond what a long cable holds. */
#define BUFFER_BYTES		SZ_32K
#define MAX_CABLE_BYTES		SZ_64M
/* What an adapter reads ahead for each VL. It keeps the link busy while its QPs wait for a CPU. */
#define ADAPTER_QUEUE_BYTES	SZ_256K
#define MANAGEMENT_QUEUE_BYTES	SZ_64K
#define LIFE_UNIT_NS		4096ULL
#define MAX_FINITE_LIFE		19
#define CM_PER_NS		20

/* Before the time scale. */
static u64 true_delay(const struct sim_wire *wire)
{
	return wire->faults.delay_ns +
	       (wire->from->timed ? wire->from->cable.length_cm / CM_PER_NS : 0);
}

u64 sim_wire_delay(const struct sim_wire *wire)
{
	return true_delay(wire) * wire->from->time_scale;
}

static u64 time_to_send(const struct sim_port *from, u32 bytes)
{
	if (!from->timed)
		return 0;
	return (u64)bytes * BITS_PER_BYTE * NSEC_PER_USEC * from->time_scale /
	       sim_data_mbps(from->active);
}

static u32 credit_limit(const struct sim_wire *wire)
{
	u64 in_cable = true_delay(wire) * sim_data_mbps(wire->from->active) /
		       (BITS_PER_BYTE * NSEC_PER_USEC);

	return BUFFER_BYTES + min_t(u64, in_cable, MAX_CABLE_BYTES);
}

/* Returns how long a packet may stay first in a queue, or 0 for ever. */
static u64 head_life(const struct sim_port *from)
{
	u8 code = READ_ONCE(from->qos.hoq_life);

	if (sim_is_adapter(from->node) || code > MAX_FINITE_LIFE)
		return 0;
	return (LIFE_UNIT_NS << code) * from->time_scale;
}

/* Have the wire look at its queues, as soon as it is idle. */
void sim_wire_poke(struct sim_wire *wire, u64 now)
{
	u64 time = max(now, wire->idle_at);

	if (wire->backlog &&
	    (!timerqueue_node_queued(&wire->serve.node) || wire->serve.node.expires > time))
		sim_event_schedule(sim_wire_fabric(wire), &wire->serve, SIM_EVENT_SERVE, time);
}

void sim_return_credit(struct sim_copy *copy, u64 now)
{
	if (!copy->credit_to)
		return;
	copy->credit_to->lanes[copy->credit_lane].credits_used -= copy->size;
	sim_wire_poke(copy->credit_to, now);
	copy->credit_to = NULL;
}

static void leave_lane(struct sim_copy *copy)
{
	struct sim_lane *lane = &copy->wire->lanes[copy->lane];

	lane->queued -= copy->size;
	WRITE_ONCE(copy->wire->queued, copy->wire->queued - 1);
	if (lane->queued <= ADAPTER_QUEUE_BYTES / 2)
		sim_clock_wake(sim_wire_fabric(copy->wire), &lane->waiters);
}

static struct sim_copy *lane_head(struct sim_wire *wire, unsigned int index)
{
	return list_first_entry(&wire->lanes[index].queue, struct sim_copy, node);
}

static struct sim_copy *dequeue(struct sim_wire *wire, unsigned int index, u64 now)
{
	struct sim_copy *copy = lane_head(wire, index);

	list_del_init(&copy->node);
	if (list_empty(&wire->lanes[index].queue))
		wire->backlog &= ~BIT(index);
	wire->lanes[index].head_since = now;
	leave_lane(copy);
	return copy;
}

static void discard(struct sim_copy *copy, enum rnicpi_sim_port_counter counter, u64 now)
{
	sim_port_count(copy->wire->from, counter, 1);
	__sim_copy_free(copy, now);
}

void sim_wire_queue(struct sim_copy *copy, u64 now)
{
	struct sim_wire *wire = copy->wire;
	struct sim_lane *lane = &wire->lanes[copy->lane];
	/* Management has no credits, so only a drop bounds it. */
	bool full = copy->lane == SIM_MANAGEMENT_LANE && lane->queued > MANAGEMENT_QUEUE_BYTES;

	if (full || READ_ONCE(wire->from->state) == RNICPI_PORT_DOWN) {
		leave_lane(copy);
		discard(copy, full ? RNICPI_SIM_VL15_DROPS : RNICPI_SIM_XMIT_DISCARDS, now);
		return;
	}
	if (list_empty(&lane->queue))
		lane->head_since = now;
	list_add_tail(&copy->node, &lane->queue);
	wire->backlog |= BIT(copy->lane);
	sim_wire_poke(wire, now);
}

void sim_wire_flush(struct sim_wire *wire)
{
	u64 now = ktime_get_ns();

	while (wire->backlog)
		discard(dequeue(wire, __ffs(wire->backlog), now), RNICPI_SIM_XMIT_DISCARDS, now);
	wire->starved_since = 0;
}

/* After enough drops in a row the VL counts as stalled, and its whole queue goes. */
static void expire_head(struct sim_wire *wire, unsigned int vl, u64 now)
{
	struct sim_lane *lane = &wire->lanes[vl];
	bool stalled = ++lane->expired >= wire->from->vl_stall_count;

	do {
		sim_port_count(wire->from, RNICPI_SIM_HOQ_DROPS, 1);
		discard(dequeue(wire, vl, now), RNICPI_SIM_XMIT_DISCARDS, now);
	} while (stalled && !list_empty(&lane->queue));
	if (stalled)
		lane->expired = 0;
}

/* Drop the heads that have waited too long. Returns when the next will have, or U64_MAX. */
static u64 expire_heads(struct sim_wire *wire, u64 now)
{
	unsigned long backlog = wire->backlog;
	u64 life = head_life(wire->from), next = U64_MAX;
	unsigned int vl;

	if (!life)
		return next;
	for_each_set_bit(vl, &backlog, RNICPI_SIM_DATA_VLS) {
		if (wire->lanes[vl].head_since + life <= now)
			expire_head(wire, vl, now);
		if (wire->backlog & BIT(vl))
			next = min(next, wire->lanes[vl].head_since + life);
	}
	return next;
}

/* Returns the lane to send from, or a negative number if none may. */
static int choose_lane(struct sim_wire *wire)
{
	unsigned long backlog = wire->backlog;
	u16 sizes[RNICPI_SIM_DATA_VLS], ready = 0;
	u32 limit = credit_limit(wire);
	unsigned int vl;

	if (backlog & BIT(SIM_MANAGEMENT_LANE))
		return SIM_MANAGEMENT_LANE;
	/* What is left when timing ends just goes. */
	if (!wire->from->timed)
		return backlog ? __ffs(backlog) : -ENOENT;
	for_each_set_bit(vl, &backlog, RNICPI_SIM_DATA_VLS) {
		sizes[vl] = lane_head(wire, vl)->size;
		if (wire->lanes[vl].credits_used + sizes[vl] <= limit)
			ready |= BIT(vl);
	}
	ready &= ~wire->faults.stalled_vls;
	return ready ? sim_arbitrate(wire, &wire->from->qos.arbitration, ready, sizes) : -ENOENT;
}

/* The wire is idle. */
void sim_wire_serve(struct sim_delivery *delivery, struct sim_wire *wire, u64 now)
{
	u64 next_expiry = expire_heads(wire, now);
	struct sim_port *from = wire->from;
	int index = choose_lane(wire);
	struct sim_copy *copy;

	if (wire->starved_since && now > wire->starved_since)
		sim_port_count(from, RNICPI_SIM_XMIT_WAIT_NS,
			       (now - wire->starved_since) / from->time_scale);
	wire->starved_since = index < 0 && wire->backlog ? now : 0;
	if (index < 0) {
		if (next_expiry != U64_MAX)
			sim_event_schedule(from->node->fabric, &wire->serve, SIM_EVENT_SERVE,
					   next_expiry);
		return;
	}

	copy = dequeue(wire, index, now);
	wire->lanes[index].expired = 0;
	wire->idle_at = now + time_to_send(from, copy->size);
	sim_return_credit(copy, now);
	if (index != SIM_MANAGEMENT_LANE) {
		copy->credit_to = wire;
		copy->credit_lane = index;
		wire->lanes[index].credits_used += copy->size;
	}
	sim_wire_launch(delivery, copy, wire->idle_at);
	if (wire->backlog)
		sim_event_schedule(from->node->fabric, &wire->serve, SIM_EVENT_SERVE,
				   wire->idle_at);
	else
		sim_event_cancel(from->node->fabric, &wire->serve);
}

/* The slow part of sim_port_has_room(), under the QP's lock. Returns whether it must wait. */
bool sim_port_wait_for_room(struct sim_port *port, u8 sl, struct sim_waiter *waiter)
{
	struct sim_fabric *fabric = port->node->fabric;
	u8 vl = READ_ONCE(port->qos.sl_to_vl[sl % SIM_SLS]);
	struct sim_lane *lane;
	bool full;

	spin_lock(&fabric->wire_lock);
	lane = &port->wire->lanes[vl % RNICPI_SIM_DATA_VLS];
	/* Once timing has ended, the queue must empty for the link to be fast again. */
	full = port->timed ? lane->queued >= ADAPTER_QUEUE_BYTES : lane->queued;
	if (full)
		list_move_tail(&waiter->node, &lane->waiters);
	spin_unlock(&fabric->wire_lock);
	return full;
}

/* Its QP is halted. */
void sim_waiter_cancel(struct sim_fabric *fabric, struct sim_waiter *waiter)
{
	spin_lock_bh(&fabric->wire_lock);
	list_del_init(&waiter->node);
	spin_unlock_bh(&fabric->wire_lock);
}

/* All that can fail of turning timing on. Under the fabric's lock. */
int sim_fabric_prepare_timing(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node)
			if (port->peer && sim_wire_prepare(port))
				return -ENOMEM;
		cond_resched();
	}
	return 0;
}

void sim_fabric_set_timing(struct sim_fabric *fabric, bool timing, u32 time_scale)
{
	struct sim_node *node;
	struct sim_port *port;

	fabric->timing = timing;
	fabric->time_scale = time_scale;
	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node) {
			if (!port->wire)
				continue;
			spin_lock_bh(&fabric->wire_lock);
			WRITE_ONCE(port->timed, timing);
			WRITE_ONCE(port->time_scale, timing ? time_scale : 1);
			sim_wire_hasten(port->wire);
			spin_unlock_bh(&fabric->wire_lock);
			sim_port_refresh(port);
		}
		cond_resched();
	}
}
