// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Copies of packets, which can wait because they have their own payloads.
 */
#include <linux/slab.h>

#include "wire.h"

/* For all that waits in a fabric. Timed links stay far below it, since they have credits. */
#define MAX_COPIED	SZ_256M
/* So that data which fills a delayed link cannot stop subnet management. */
#define KEPT_FOR_SMPS	SZ_4M

static size_t copy_cost(const struct sim_packet *packet)
{
	return kmalloc_size_roundup(sizeof(struct sim_copy) + packet->payload.length);
}

/* Of a single packet. Returns NULL if there is no room. */
struct sim_copy *sim_copy_make(struct sim_fabric *fabric, const struct sim_packet *packet)
{
	long limit = MAX_COPIED - (packet->is_smp ? 0 : KEPT_FOR_SMPS);
	u32 length = packet->payload.length;
	struct sim_copy *copy = NULL;

	if (atomic_long_add_return(copy_cost(packet), &fabric->copied) <= limit)
		copy = kmalloc(copy_cost(packet), GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		atomic_long_sub(copy_cost(packet), &fabric->copied);
		return NULL;
	}
	*copy = (struct sim_copy){
		.fabric = fabric,
		.size = sim_packet_bytes(packet) + SIM_VCRC_BYTES,
		.packet = *packet,
	};
	INIT_LIST_HEAD(&copy->node);
	timerqueue_init(&copy->event.node);
	rnicpi_soft_kernel_span(&copy->span, copy->data, length);
	rnicpi_soft_copy(&copy->span, &packet->payload);
	sim_packet_set_payload(&copy->packet, &copy->span, length, packet->mtu_shift);
	return copy;
}

/* Under wire_lock, if it holds credit. It is on no list, and has no event. */
void __sim_copy_free(struct sim_copy *copy, u64 now)
{
	if (copy->credit_to)
		copy->credit_to->ops->return_credit(copy, now);
	atomic_long_sub(copy_cost(&copy->packet), &copy->fabric->copied);
	kfree(copy);
}

/* For one that has arrived. */
void sim_copy_free(struct sim_copy *copy)
{
	struct sim_fabric *fabric = copy->fabric;

	spin_lock(&fabric->wire_lock);
	__sim_copy_free(copy, copy->event.node.expires);
	spin_unlock(&fabric->wire_lock);
}
