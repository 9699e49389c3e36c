// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Changing a cable, and its faults.
 */
#include "control.h"
#include "fabric/ib/egress.h"
#include "mgmt/sm/sm.h"

/* The attributes are in the order of enum sim_fault_kind. */
static_assert(RNICPI_SIM_ATTR_DROP_NTH + SIM_FAULT_CORRUPT == RNICPI_SIM_ATTR_CORRUPT_NTH);
static_assert(RNICPI_SIM_ATTR_DROP_RATE + SIM_FAULT_CORRUPT == RNICPI_SIM_ATTR_CORRUPT_RATE);
/* And these are in the order of their counters. */
static_assert(RNICPI_SIM_ATTR_INTEGRITY_ERRORS - RNICPI_SIM_ATTR_SYMBOL_ERRORS ==
	      RNICPI_SIM_INTEGRITY_ERRORS - RNICPI_SIM_SYMBOL_ERRORS);

/* What is not named stays. */
void sim_read_cable(struct nlattr **attrs, struct sim_cable *cable)
{
	cable->rate.width = sim_get_u32(attrs[RNICPI_SIM_ATTR_WIDTH], cable->rate.width);
	cable->rate.speed = sim_get_u32(attrs[RNICPI_SIM_ATTR_SPEED], cable->rate.speed);
	cable->mtu_shift = ilog2(sim_get_u32(attrs[RNICPI_SIM_ATTR_MTU], BIT(cable->mtu_shift)));
	cable->length_cm = sim_get_u32(attrs[RNICPI_SIM_ATTR_LENGTH_CM], cable->length_cm);
	cable->pulled = !sim_get_u32(attrs[RNICPI_SIM_ATTR_UP], !cable->pulled);
	cable->working_lanes = sim_get_u32(attrs[RNICPI_SIM_ATTR_WORKING_LANES],
					   attrs[RNICPI_SIM_ATTR_CLEAR] ? 0 : cable->working_lanes);
}

static bool names_any(struct nlattr **attrs, int first, int last)
{
	return memchr_inv(attrs + first, 0, (last - first + 1) * sizeof(*attrs));
}

static void read_faults(struct nlattr **attrs, struct sim_faults *faults)
{
	if (attrs[RNICPI_SIM_ATTR_CLEAR])
		*faults = (struct sim_faults){ .seed = faults->seed };
	for (int kind = 0; kind < SIM_FAULT_KINDS; kind++) {
		const struct nlattr *nth = attrs[RNICPI_SIM_ATTR_DROP_NTH + kind];
		struct sim_fault *fault = &faults->kinds[kind];

		fault->rate = sim_get_u32(attrs[RNICPI_SIM_ATTR_DROP_RATE + kind], fault->rate);
		if (nth) {
			fault->countdown = nla_get_u32(nth);
			fault->opcode = sim_get_u32(attrs[RNICPI_SIM_ATTR_OPCODE], SIM_ANY_OPCODE);
		}
	}
	if (attrs[RNICPI_SIM_ATTR_SEED]) {
		faults->seed = nla_get_u64(attrs[RNICPI_SIM_ATTR_SEED]);
		memset(faults->unlabelled, 0, sizeof(faults->unlabelled));
		WRITE_ONCE(sim_seed_epoch, sim_seed_epoch + 1);
	}
	if (attrs[RNICPI_SIM_ATTR_DELAY_NS])
		faults->delay_ns = nla_get_u64(attrs[RNICPI_SIM_ATTR_DELAY_NS]);
}

static void set_wire(struct sim_wire *wire, struct nlattr **attrs)
{
	unsigned int others = sim_chance_wires - sim_faults_by_chance(&wire->faults);
	struct sim_egress *egress = sim_egress(wire);
	u64 delay_ns = wire->faults.delay_ns;

	egress->stalled_vls = sim_get_u32(attrs[RNICPI_SIM_ATTR_STALLED_VLS],
					  attrs[RNICPI_SIM_ATTR_CLEAR] ? 0 : egress->stalled_vls);
	read_faults(attrs, &wire->faults);
	WRITE_ONCE(sim_chance_wires, others + sim_faults_by_chance(&wire->faults));
	if (wire->faults.delay_ns < delay_ns)
		sim_wire_reschedule(wire);
}

static void count_errors(struct sim_port *receiver, struct nlattr **attrs)
{
	for (int i = 0; i <= RNICPI_SIM_INTEGRITY_ERRORS - RNICPI_SIM_SYMBOL_ERRORS; i++)
		sim_port_count(receiver, RNICPI_SIM_SYMBOL_ERRORS + i,
			       sim_get_u32(attrs[RNICPI_SIM_ATTR_SYMBOL_ERRORS + i], 0));
}

static void set_faults(struct sim_port *port, u32 direction, struct nlattr **attrs)
{
	struct sim_fabric *fabric = port->node->fabric;

	spin_lock_bh(&fabric->wire_lock);
	if (direction & RNICPI_SIM_TX)
		set_wire(port->wire, attrs);
	if (direction & RNICPI_SIM_RX)
		set_wire(port->peer->wire, attrs);
	spin_unlock_bh(&fabric->wire_lock);
	sim_port_refresh(port);
}

static int link_set(struct sim_port *port, struct nlattr **attrs)
{
	bool faults = names_any(attrs, RNICPI_SIM_ATTR_CLEAR, RNICPI_SIM_ATTR_STALLED_VLS);
	u32 direction = sim_get_u32(attrs[RNICPI_SIM_ATTR_DIRECTION],
				    RNICPI_SIM_TX | RNICPI_SIM_RX);
	struct sim_cable cable = port->phy.cable;
	struct sim_sm *sm = port->subnet->sm;
	bool sweeps;
	int err = 0;

	sim_read_cable(attrs, &cable);
	sweeps = !sm->external_sms && (names_any(attrs, RNICPI_SIM_ATTR_UP, RNICPI_SIM_ATTR_MTU) ||
				       cable.working_lanes != port->phy.cable.working_lanes);
	if (faults)
		err = sim_port_prepare_wire(port) ?: sim_port_prepare_wire(port->peer);
	if (!err && sweeps)
		err = sim_sm_prepare(sm, sm->settings->lmc);
	if (err)
		return err;

	if (faults)
		set_faults(port, direction, attrs);
	if (direction & RNICPI_SIM_TX)
		count_errors(port->peer, attrs);
	if (direction & RNICPI_SIM_RX)
		count_errors(port, attrs);
	sim_link_set_cable(port, &cable);
	if (sweeps && sm->stale)
		sim_sm_commit(sm);
	return 0;
}

int sim_cmd_link_set(struct genl_info *info)
{
	struct sim_port *port = sim_named_cable(info);
	int err;

	if (IS_ERR(port))
		return PTR_ERR(port);
	mutex_lock(&sim_active_fabric->lock);
	err = link_set(port, info->attrs);
	mutex_unlock(&sim_active_fabric->lock);
	return err;
}
