/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Delivering a packet and all that follows from it, on one CPU. Receivers and links
 * leave further packets in the delivery, and make no call for them, so nothing recurses.
 */
#ifndef _SIM_DELIVERY_H
#define _SIM_DELIVERY_H

#include "link.h"

struct sim_copy;

/**
 * struct sim_delivery - one delivery, on one CPU, inside an engine's run
 * @engine: where receivers are woken
 * @packet: for the sender to fill in
 * @buffer: the memory that @packet borrows
 * @reply: a receiver's reply, which goes next
 * @reply_span: the memory that @reply borrows, if it has a payload
 * @reply_link: where @reply leaves from; NULL if there is none
 * @copies: packets that the link layer has copied, and that are to go on now
 * @resume: the link layer's function, which takes the first of @copies onward
 * @copy: the one that is going on now, unless a cable has taken it over
 * @flooded: how many ports multicast packets have left by
 * @reason: why the packet was dropped or refused. This reaches the sender
 *	beside the wire, and only ever explains.
 * @reason_is_weak: any other reason is to replace it
 */
struct sim_delivery {
	struct rnicpi_soft_engine *engine;
	struct sim_packet packet;
	struct rnicpi_soft_buffer buffer;
	struct sim_packet reply;
	struct rnicpi_soft_span reply_span;
	struct sim_link *reply_link;
	struct list_head copies;
	void (*resume)(struct sim_delivery *delivery);
	struct sim_copy *copy;
	u32 flooded;
	char reason[RNICPI_REASON_SIZE];
	bool reason_is_weak;
};

extern struct sim_delivery __percpu *sim_deliveries;

int sim_deliveries_init(void);
void sim_deliveries_exit(void);
__cold __printf(2, 3) void sim_set_reason(struct sim_delivery *delivery, const char *format, ...);
__cold void sim_trace_drop(const char *place, u32 port, const char *cause);

static inline struct sim_delivery *sim_delivery_begin(struct rnicpi_soft_engine *engine)
{
	struct sim_delivery *delivery = this_cpu_ptr(sim_deliveries);

	delivery->engine = engine;
	delivery->flooded = 0;
	delivery->reason[0] = '\0';
	return delivery;
}

/* Send a run of packets from a device's port. sim_delivery_finish() must follow. */
static inline void sim_link_transmit(struct sim_delivery *delivery, struct sim_link *link,
				     struct sim_packet *run)
{
	sim_count(link, SIM_TX_PACKETS, run->count);
	sim_count(link, SIM_TX_BYTES, run->payload.length);
	delivery->engine->budget -= RNICPI_SOFT_PACKET_COST + run->payload.length;
	link->ops->transmit(delivery, link, run);
}

/* Deliver the reply and the copies that are left in the delivery, and those that follow. */
static inline void sim_delivery_finish(struct sim_delivery *delivery)
{
	for (;;) {
		struct sim_link *link = delivery->reply_link;

		if (link) {
			bool borrows = delivery->reply.payload.length;

			delivery->reply_link = NULL;
			sim_link_transmit(delivery, link, &delivery->reply);
			if (borrows)
				rnicpi_soft_return_span(&delivery->reply_span);
		}
		if (likely(list_empty(&delivery->copies)))
			return;
		delivery->resume(delivery);
	}
}

#endif /* _SIM_DELIVERY_H */
