/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What an InfiniBand port sends over a wire: a queue for each VL, the arbiter that
 * chooses among them, and credits. All of it is under the fabric's wire_lock.
 */
#ifndef _SIM_EGRESS_H
#define _SIM_EGRESS_H

#include "fabric/cable/wire.h"

/* The data VLs, and then management's. */
#define SIM_LANES		(RNICPI_SIM_DATA_VLS + 1)
#define SIM_MANAGEMENT_LANE	RNICPI_SIM_DATA_VLS

struct sim_lane {
	struct list_head queue;
	struct list_head waiters;
	u64 head_since;
	u32 queued; /* bytes, with those about to join */
	u32 credits_used; /* bytes on the cable or in the far end's buffer */
	u8 expired; /* packets in a row */
};

/* Where the arbiter is in one table. */
struct sim_turn {
	u8 entry;
	int left; /* bytes */
};

struct sim_egress {
	struct sim_wire wire;
	struct sim_event serve; /* when it can send, or a packet has waited too long */
	u64 starved_since; /* or 0 */
	u16 backlog; /* bits of the lanes whose queues are not empty */
	u8 stalled_vls; /* a fault: they get no credit */
	u32 high_bytes; /* since the low table last had a turn */
	struct sim_turn high;
	struct sim_turn low;
	struct sim_lane lanes[SIM_LANES];
};

static inline struct sim_egress *sim_egress(struct sim_wire *wire)
{
	return container_of(wire, struct sim_egress, wire);
}

static inline u8 sim_lane_vl(u8 lane)
{
	return lane == SIM_MANAGEMENT_LANE ? SIM_MANAGEMENT_VL : lane;
}

/* egress.c */
void sim_egress_init(struct sim_egress *egress);
void sim_egress_enqueue(struct sim_copy *copy, u64 now);
void sim_egress_poke(struct sim_egress *egress, u64 now);
void sim_egress_flush(struct sim_egress *egress);
void sim_return_credit(struct sim_copy *copy, u64 now);
bool sim_port_has_room(struct sim_port *port, u8 sl, struct sim_waiter *waiter);

/* arbiter.c */
int sim_arbitrate(struct sim_egress *egress, const struct sim_vl_arbitration *tables, u16 ready,
		  const u16 *sizes);

/* slow_path.c */
int sim_port_prepare_wire(struct sim_port *from);
int sim_fabric_prepare_timing(struct sim_fabric *fabric);
void sim_fabric_set_timing(struct sim_fabric *fabric, bool timing, u32 time_scale);
void sim_fabric_free_wires(struct sim_fabric *fabric);

#endif /* _SIM_EGRESS_H */
