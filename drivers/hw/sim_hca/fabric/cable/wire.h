/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One direction of a cable, when it has to look at its packets: for a fault, a
 * delay, timing or a capture. It splits runs and copies them. All of it is
 * under the fabric's wire_lock, which is taken after a QP's.
 *
 * Times are nanoseconds of CLOCK_MONOTONIC. What follows from an event is timed
 * from when that was due, not from when it was dealt with, so a late timer
 * costs a link none of its rate.
 */
#ifndef _SIM_WIRE_H
#define _SIM_WIRE_H

#include <linux/siphash.h>

#include "link/delivery.h"

/* The data VLs, and then management's. */
#define SIM_LANES		(RNICPI_SIM_DATA_VLS + 1)
#define SIM_MANAGEMENT_LANE	RNICPI_SIM_DATA_VLS
#define SIM_ANY_OPCODE		(-1)
#define SIM_UNLABELLED_KINDS	8

enum sim_fault_kind {
	SIM_FAULT_DROP,
	SIM_FAULT_DUPLICATE,
	SIM_FAULT_REORDER,
	SIM_FAULT_CORRUPT,
	SIM_FAULT_KINDS
};

enum sim_event_kind {
	SIM_EVENT_QUEUE, /* a copy joins its wire's queue */
	SIM_EVENT_ARRIVE, /* a copy reaches the far end */
	SIM_EVENT_SERVE, /* a wire can send, or a packet has waited too long */
};

struct sim_event {
	struct timerqueue_node node;
	enum sim_event_kind kind;
};

/* One packet that waits, and so has its own payload. */
struct sim_copy {
	struct list_head node; /* in a lane, among the flying or the held, or in a delivery */
	struct sim_event event;
	struct sim_fabric *fabric;
	struct sim_port *leaves_by; /* while a router has left it in a delivery */
	struct sim_wire *wire; /* that it is on, or has just crossed */
	struct sim_wire *credit_to; /* at whose far end it takes up room; or NULL */
	u32 flipped_bit; /* counted from 1; 0 if it is sound */
	u16 size; /* from the LRH to the VCRC */
	u8 lane;
	u8 credit_lane;
	bool is_duplicate;
	bool was_held;
	struct sim_packet packet;
	struct rnicpi_soft_span span;
	u8 data[];
};

struct sim_fault {
	u32 rate; /* in parts of RNICPI_SIM_ALWAYS */
	u32 countdown;
	int opcode; /* of the packets that it counts down by */
};

struct sim_faults {
	struct sim_fault kinds[SIM_FAULT_KINDS];
	u64 seed;
	u32 unlabelled[SIM_UNLABELLED_KINDS]; /* packets since the seed was set */
	u64 delay_ns;
	u8 stalled_vls;
};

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

struct sim_wire {
	struct sim_port *from;
	struct sim_faults faults;
	struct list_head flying; /* copies on the cable, in the order of their arrival */
	struct list_head held; /* copies that wait to be overtaken */
	struct sim_event serve;
	u64 idle_at;
	u64 starved_since; /* or 0 */
	u32 queued; /* copies in the lanes, with those about to join */
	u16 backlog; /* bits of the lanes whose queues are not empty */
	u32 high_bytes; /* since the low table last had a turn */
	struct sim_turn high;
	struct sim_turn low;
	struct sim_lane lanes[SIM_LANES];
};

static inline struct sim_fabric *sim_wire_fabric(const struct sim_wire *wire)
{
	return wire->from->node->fabric;
}

static inline u8 sim_lane_vl(u8 lane)
{
	return lane == SIM_MANAGEMENT_LANE ? SIM_MANAGEMENT_VL : lane;
}

/* Why a port does not pass a packet: words to follow "switch0 port 1". */
struct sim_obstacle {
	const char *text; /* NULL if there is none */
	struct sim_port *port;
	enum rnicpi_sim_port_counter counter;
};

/* admit.c */
struct sim_obstacle sim_link_obstacle(struct sim_port *from, u8 input, u8 sl, bool is_smp);
struct sim_obstacle sim_packet_obstacle(struct sim_port *from, u8 input,
					const struct sim_packet *packet);
void __sim_port_refresh(struct sim_port *port);

/* wire.c */
int sim_wire_prepare(struct sim_port *from);
bool sim_wire_needs_copies(const struct sim_port *from);
bool sim_wire_send(struct sim_delivery *delivery, struct sim_port *from, u8 input,
		   const struct sim_packet *run);
void sim_wire_launch(struct sim_delivery *delivery, struct sim_copy *copy, u64 arrival);
void sim_wire_hasten(struct sim_wire *wire);
void sim_wire_arrive(struct sim_delivery *delivery, struct sim_copy *copy);
struct sim_copy *sim_copy_make(struct sim_fabric *fabric, const struct sim_packet *packet);
void sim_copy_send_by(struct sim_delivery *delivery, struct sim_copy *copy, struct sim_port *port);
void __sim_copy_free(struct sim_copy *copy, u64 now);
void sim_copy_free(struct sim_copy *copy);

/* fault.c */
bool sim_faults_by_chance(const struct sim_faults *faults);
bool sim_faults_pending(const struct sim_faults *faults);
unsigned long sim_faults_strike(struct sim_copy *copy);

/* timing.c */
void sim_wire_queue(struct sim_copy *copy, u64 now);
void sim_wire_serve(struct sim_delivery *delivery, struct sim_wire *wire, u64 now);
void sim_wire_poke(struct sim_wire *wire, u64 now);
void sim_wire_flush(struct sim_wire *wire);
void sim_return_credit(struct sim_copy *copy, u64 now);
u64 sim_wire_delay(const struct sim_wire *wire);

/* arbiter.c */
int sim_arbitrate(struct sim_wire *wire, const struct sim_vl_arbitration *tables, u16 ready,
		  const u16 *sizes);

/* clock.c */
void sim_clock_init(struct sim_clock *clock);
void sim_clock_stop(struct sim_fabric *fabric);
void sim_event_schedule(struct sim_fabric *fabric, struct sim_event *event,
			enum sim_event_kind kind, u64 time);
void sim_event_cancel(struct sim_fabric *fabric, struct sim_event *event);
void sim_clock_wake(struct sim_fabric *fabric, struct list_head *waiters);

/* The capture's entry, for a frame that leaves or reaches the port that it watches. */
void sim_capture_frame(struct sim_capture *capture, const struct sim_copy *copy,
		       enum rnicpi_sim_direction direction, u64 time);

#endif /* _SIM_WIRE_H */
