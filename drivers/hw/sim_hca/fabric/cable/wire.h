/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One direction of a cable, when it has to look at its packets: for a fault, a
 * delay, timing or a capture. It carries copies of single packets, and leaves
 * addresses and flow control to the link layer. All of it is under the fabric's
 * wire_lock, which is taken after a QP's.
 */
#ifndef _SIM_WIRE_H
#define _SIM_WIRE_H

#include "clock.h"

#define SIM_ANY_OPCODE		(-1)
#define SIM_UNLABELLED_KINDS	8

enum sim_fault_kind {
	SIM_FAULT_DROP,
	SIM_FAULT_DUPLICATE,
	SIM_FAULT_REORDER,
	SIM_FAULT_CORRUPT,
	SIM_FAULT_KINDS
};

/* One packet that waits, and so has its own payload. */
struct sim_copy {
	struct list_head node; /* in a queue, among the flying or the held, or in a delivery */
	struct sim_event event;
	struct sim_fabric *fabric;
	struct sim_port *leaves_by; /* while a router has left it in a delivery */
	struct sim_wire *wire; /* that it is on, or has just crossed */
	struct sim_wire *credit_to; /* at whose far end it takes up room; or NULL */
	u32 flipped_bit; /* counted from 1; 0 if it is sound */
	u16 size; /* of its frame */
	u8 queue; /* of the link layer's, for @wire */
	u8 credit_queue; /* likewise for @credit_to */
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
};

/**
 * struct sim_wire_ops - what the link layer does for its wires
 * @resume: takes the first of a delivery's copies onward from the port that it has reached
 * @return_credit: the copy no longer takes up room at the far end of &sim_copy.credit_to
 * @idle: the port's packets need no more copies
 */
struct sim_wire_ops {
	void (*resume)(struct sim_delivery *delivery);
	void (*return_credit)(struct sim_copy *copy, u64 now);
	void (*idle)(struct sim_port *from);
};

struct sim_wire {
	const struct sim_wire_ops *ops;
	struct sim_port *from;
	struct sim_faults faults;
	struct list_head flying; /* copies on the cable, in the order of their arrival */
	struct list_head held; /* copies that wait to be overtaken */
	u64 idle_at; /* when the last bit of the latest copy has left the port */
	u32 queued; /* copies that the link layer holds for it */
};

/* Watches a port. @frame gets each copy that leaves or reaches it. */
struct sim_capture {
	void (*frame)(struct sim_capture *capture, const struct sim_copy *copy,
		      enum rnicpi_sim_direction direction, u64 time);
};

static inline struct sim_fabric *sim_wire_fabric(const struct sim_wire *wire)
{
	return wire->from->node->fabric;
}

/* copy.c */
struct sim_copy *sim_copy_make(struct sim_fabric *fabric, const struct sim_packet *packet);
void __sim_copy_free(struct sim_copy *copy, u64 now);
void sim_copy_free(struct sim_copy *copy);

/* wire.c */
void sim_wire_init(struct sim_wire *wire, struct sim_port *from, const struct sim_wire_ops *ops);
bool sim_wire_needs_copies(const struct sim_port *from);
void sim_wire_launch(struct sim_delivery *delivery, struct sim_copy *copy, u64 sent);
void sim_wire_reschedule(struct sim_wire *wire);

/* timing.c */
u64 sim_wire_delay(const struct sim_wire *wire);
u64 sim_wire_time_to_send(const struct sim_wire *wire, u32 bytes);
u64 sim_wire_bytes_in_flight(const struct sim_wire *wire);

/* fault.c */
bool sim_faults_by_chance(const struct sim_faults *faults);
bool sim_faults_pending(const struct sim_faults *faults);
unsigned long sim_faults_strike(struct sim_copy *copy);

#endif /* _SIM_WIRE_H */
