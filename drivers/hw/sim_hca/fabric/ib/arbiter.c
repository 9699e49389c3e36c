// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * VL arbitration: two tables, each served round-robin by weight. It is pure logic.
 */
#include "egress.h"

#define WEIGHT_BYTES	64
#define LIMIT_BYTES	SZ_4K
#define NO_LIMIT	255

static bool entry_is_ready(const struct ib_vl_weight_elem *entry, u16 ready)
{
	return entry->weight && entry->vl < RNICPI_SIM_DATA_VLS && ready & BIT(entry->vl);
}

/* An entry keeps the turn while it has weight left, so its last packet may exceed that. */
static int take_turn(struct sim_turn *turn, const struct ib_vl_weight_elem *table, u16 ready,
		     const u16 *sizes)
{
	for (int tried = 0; tried <= RNICPI_SIM_ARBITRATION_ENTRIES; tried++) {
		struct ib_vl_weight_elem entry = table[turn->entry];

		barrier(); /* a manager may be changing the table */
		if (turn->left > 0 && entry_is_ready(&entry, ready)) {
			turn->left -= round_up(sizes[entry.vl], WEIGHT_BYTES);
			return entry.vl;
		}
		turn->entry = (turn->entry + 1) % RNICPI_SIM_ARBITRATION_ENTRIES;
		turn->left = table[turn->entry].weight * WEIGHT_BYTES;
	}
	return -ENOENT;
}

/*
 * Choose among the data VLs in @ready, whose first packets have these sizes.
 * Returns -ENOENT if no table gives any of them a weight.
 */
int sim_arbitrate(struct sim_egress *egress, const struct sim_vl_arbitration *tables, u16 ready,
		  const u16 *sizes)
{
	bool low_is_due = tables->high_limit != NO_LIMIT &&
			  egress->high_bytes > tables->high_limit * LIMIT_BYTES;
	int vl = -ENOENT;

	if (low_is_due) {
		egress->high_bytes = 0;
		vl = take_turn(&egress->low, tables->low, ready, sizes);
	}
	if (vl >= 0)
		return vl;
	vl = take_turn(&egress->high, tables->high, ready, sizes);
	if (vl < 0)
		return take_turn(&egress->low, tables->low, ready, sizes);
	egress->high_bytes += sizes[vl];
	return vl;
}
