// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Deciding which faults strike a packet.
 */
#include <linux/siphash.h>

#include "wire.h"

bool sim_faults_by_chance(const struct sim_faults *faults)
{
	for (int kind = 0; kind < SIM_FAULT_KINDS; kind++)
		if (READ_ONCE(faults->kinds[kind].rate))
			return true;
	return false;
}

bool sim_faults_pending(const struct sim_faults *faults)
{
	for (int kind = 0; kind < SIM_FAULT_KINDS; kind++)
		if (READ_ONCE(faults->kinds[kind].countdown))
			return true;
	return sim_faults_by_chance(faults) || READ_ONCE(faults->delay_ns);
}

/*
 * Returns what tells a packet from the others of its stream. MADs, and what comes from
 * another machine, have no label. They are counted instead, MADs apart by their class.
 */
static u64 identify(struct sim_copy *copy)
{
	const struct ib_mad_hdr *mad = (const struct ib_mad_hdr *)copy->data;
	const struct sim_packet *packet = &copy->packet;
	u64 kind = 0;

	if (packet->label.stream)
		return (u64)packet->opcode << 48 | (u64)packet->label.attempt << 32 |
		       ((packet->psn - packet->label.first_psn) & RNICPI_PSN_MASK);
	if (packet->dest_qpn <= SIM_QP_GSI && packet->payload.length >= sizeof(*mad))
		kind = mad->mgmt_class % SIM_UNLABELLED_KINDS;
	return kind << 32 | copy->wire->faults.unlabelled[kind]++;
}

/* It depends on the seed, the port and the packet, and on no other fault or packet. */
static u32 draw(const struct sim_copy *copy, u64 identity, unsigned int purpose, u32 below)
{
	const struct sim_wire *wire = copy->wire;
	const siphash_key_t key = { { wire->faults.seed, wire->from->node->guid } };
	u64 hash = siphash_4u64(wire->from->number, copy->packet.label.stream, identity, purpose,
				&key);

	return reciprocal_scale(hash, below);
}

static bool strikes(struct sim_copy *copy, u64 identity, enum sim_fault_kind kind)
{
	struct sim_fault *fault = &copy->wire->faults.kinds[kind];
	u8 opcode = copy->packet.opcode;

	if (fault->countdown && (fault->opcode == SIM_ANY_OPCODE || fault->opcode == opcode)) {
		WRITE_ONCE(fault->countdown, fault->countdown - 1);
		if (!fault->countdown)
			return true;
	}
	return fault->rate && draw(copy, identity, kind, RNICPI_SIM_ALWAYS) < fault->rate;
}

static void tell_adapters(struct sim_port *from, enum sim_counter counter)
{
	if (READ_ONCE(from->link.counters))
		sim_count(&from->link, counter, 1);
	if (READ_ONCE(from->peer->link.counters))
		sim_count(&from->peer->link, counter, 1);
}

/* Returns the bits of the faults that strike the next packet on its wire. Corruption is done. */
unsigned long sim_faults_strike(struct sim_copy *copy)
{
	struct sim_wire *wire = copy->wire;
	u64 identity = identify(copy);
	unsigned long struck = 0;
	unsigned int kind;

	for (kind = 0; kind < SIM_FAULT_KINDS; kind++)
		if (strikes(copy, identity, kind))
			struck |= BIT(kind);
	if (struck & BIT(SIM_FAULT_DROP))
		struck = BIT(SIM_FAULT_DROP);
	/* Or a path of such links would double a packet at every hop. */
	if (copy->is_duplicate)
		struck &= ~BIT(SIM_FAULT_DUPLICATE);
	if (struck & BIT(SIM_FAULT_CORRUPT))
		copy->flipped_bit = 1 + draw(copy, identity, SIM_FAULT_KINDS,
					     copy->size * BITS_PER_BYTE);

	static_assert(SIM_LINK_DROPPED + SIM_FAULT_CORRUPT == SIM_LINK_CORRUPTED);
	for_each_set_bit(kind, &struck, SIM_FAULT_KINDS)
		tell_adapters(wire->from, SIM_LINK_DROPPED + kind);
	return struck;
}
