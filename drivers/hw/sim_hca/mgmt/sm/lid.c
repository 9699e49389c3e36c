// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Giving out LIDs. A port keeps the one that it has if it can, since programs
 * hold on to them.
 */
#include <linux/bitmap.h>

#include "sm.h"

struct plan {
	unsigned long *taken;
	u8 lmc;
	u32 top;
};

static u32 lids_wanted(const struct plan *plan, const struct sim_port *port)
{
	return sim_is_switch(port->node) ? 1 : BIT(plan->lmc);
}

static bool take(struct plan *plan, struct sim_port *port, u32 lid)
{
	u32 count = lids_wanted(plan, port);

	if (!IS_ALIGNED(lid, count) || lid + count > SIM_FIRST_MULTICAST_LID ||
	    find_next_bit(plan->taken, lid + count, lid) < lid + count)
		return false;
	bitmap_set(plan->taken, lid, count);
	port->mgmt->planned_lid = lid;
	plan->top = max(plan->top, lid + count - 1);
	return true;
}

/* The lowest that are free, for the switches or for the adapters that have none. */
static bool fill(struct plan *plan, struct sim_subnet *subnet, bool switches)
{
	struct sim_port *port;
	u32 lid = 0;

	sim_for_each_subnet_port(port, subnet) {
		if (sim_is_switch(port->node) != switches || !sim_port_takes_lid(port))
			continue;
		while (!port->mgmt->planned_lid && !take(plan, port, lid)) {
			lid += lids_wanted(plan, port);
			if (lid >= SIM_FIRST_MULTICAST_LID)
				return false;
		}
	}
	return true;
}

static void avoid(struct plan *plan, u32 lid, u32 count)
{
	if (lid && lid + count <= SIM_FIRST_MULTICAST_LID)
		bitmap_set(plan->taken, lid, count);
}

/* Or a program that mixes two planes up could reach itself, and seem to work. */
static void avoid_other_planes(struct plan *plan, const struct sim_subnet *subnet)
{
	struct sim_subnet *other;
	struct sim_port *port;

	sim_for_each_subnet(other, subnet->fabric) {
		if (other == subnet || other->prefix != subnet->prefix)
			continue;
		sim_for_each_subnet_port(port, other) {
			avoid(plan, port->link.lid, BIT(port->link.lmc));
			avoid(plan, port->mgmt->planned_lid, lids_wanted(plan, port));
		}
	}
}

static bool attempt(struct plan *plan, struct sim_subnet *subnet, bool keep, bool apart)
{
	struct sim_port *port;

	bitmap_zero(plan->taken, SIM_FIRST_MULTICAST_LID);
	__set_bit(0, plan->taken);
	plan->top = 0;
	sim_for_each_subnet_port(port, subnet) {
		port->mgmt->planned_lid = 0;
		if (keep && sim_port_takes_lid(port))
			take(plan, port, port->link.lid);
	}
	if (apart)
		avoid_other_planes(plan, subnet);
	return fill(plan, subnet, true) && fill(plan, subnet, false);
}

/* Set each port's planned LID. Returns the highest LID, -ENOSPC or -ENOMEM. */
int sim_lids_plan(struct sim_subnet *subnet, u8 lmc)
{
	struct plan plan = {
		.taken = bitmap_alloc(SIM_FIRST_MULTICAST_LID, GFP_KERNEL),
		.lmc = lmc,
	};
	bool fits;

	if (!plan.taken)
		return -ENOMEM;
	/* The LIDs that are kept may leave gaps too small to use. */
	fits = attempt(&plan, subnet, true, true) || attempt(&plan, subnet, true, false) ||
	       attempt(&plan, subnet, false, false);
	bitmap_free(plan.taken);
	return fits ? plan.top : -ENOSPC;
}
