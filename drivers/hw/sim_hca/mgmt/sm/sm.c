// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A sweep: LIDs, routes and each port's settings. It is planned first, so that
 * one that fails has changed nothing.
 */
#include <linux/slab.h>

#include "mgmt/routing/routing.h"
#include "mgmt/mgmt.h"

/* The first switch, as in a managed fabric; or else the first port that has a cable. */
static struct sim_port *choose_sm_port(struct sim_subnet *subnet)
{
	struct sim_port *port;

	if (subnet->num_switches)
		return subnet->switches[0]->ports;
	sim_for_each_subnet_port(port, subnet)
		if (port->peer)
			return port;
	return subnet->ports[0];
}

static int sm_create(struct sim_subnet *subnet)
{
	struct sim_sm *sm = kzalloc(sizeof(*sm), GFP_KERNEL);

	if (!sm)
		return -ENOMEM;
	subnet->sm = sm;
	sm->subnet = subnet;
	sm->settings = &subnet->fabric->mgmt->settings;
	sm->home = choose_sm_port(subnet);
	sm->stale = true;
	xa_init_flags(&sm->groups, XA_FLAGS_ALLOC);
	sm->map = sim_map_create(subnet);
	return sm->map ? 0 : -ENOMEM;
}

/* The nodes have the LIDs and LMCs that they would like to keep. */
int sim_sms_init(struct sim_fabric *fabric)
{
	struct sim_sm_settings *settings = &fabric->mgmt->settings;
	struct sim_subnet *subnet;
	struct sim_port *port;

	settings->disjoint_paths = true;
	settings->qos = sim_default_qos;
	settings->partitions[0] = SIM_DEFAULT_PARTITION;
	sim_for_each_subnet(subnet, fabric) {
		sim_for_each_subnet_port(port, subnet) {
			if (!sim_is_switch(port->node))
				settings->lmc = max(settings->lmc, port->link.lmc);
			port->mgmt->partitions = BIT(0);
		}
		if (sm_create(subnet))
			return -ENOMEM;
	}
	return sim_broadcast_groups_add(fabric, SIM_DEFAULT_PARTITION);
}

void sim_sms_cleanup(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric) {
		if (!subnet->sm)
			continue;
		sim_sa_end_transfers(subnet->sm);
		sim_groups_free(subnet->sm);
		sim_map_free(subnet->sm->map);
		kfree(subnet->sm);
	}
}

/* Returns 0, -ENOSPC if there are too few LIDs, or -ENOMEM. */
int sim_sm_prepare(struct sim_sm *sm, u8 lmc)
{
	int top = sim_lids_plan(sm->subnet, lmc);

	if (top < 0)
		return top;
	for (u32 i = 0; i < sm->subnet->num_switches; i++) {
		if (sim_switch_grow_unicast(sm->subnet->switches[i], top + 1))
			return -ENOMEM;
		cond_resched();
	}
	sm->top_lid = top;
	return 0;
}

static void set_address(struct sim_sm *sm, struct sim_port *port)
{
	struct sim_port_mgmt *mgmt = port->mgmt;

	port->link.lid = mgmt->planned_lid;
	port->link.lmc = sim_is_switch(port->node) || !port->link.lid ? 0 : sm->settings->lmc;
	port->ib.sm_lid = port->link.lid ? sm->home->mgmt->planned_lid : 0;
	sim_port_set_prefix(port, sm->subnet->prefix);
	mgmt->m_key = 0;
	mgmt->m_key_protection = 0;
	port->ib.sm_sl = 0;
	mgmt->subnet_timeout = SIM_SUBNET_TIMEOUT;
}

/* Give @port the P_Keys of @member. The SA must be able to talk to limited members. */
static void set_pkeys(const struct sim_sm *sm, struct sim_port *port, const struct sim_port *member)
{
	u64 limited = member == sm->home ? member->mgmt->limited & ~BIT(0) : member->mgmt->limited;

	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++) {
		u16 pkey = sm->settings->partitions[i] | (limited & BIT(i) ? 0 : SIM_PKEY_FULL);

		/* So that a full member can try what a limited one sees. */
		if (i == 1)
			pkey = IB_DEFAULT_PKEY_PARTIAL;
		else if (!(member->mgmt->partitions & BIT(i)))
			pkey = 0;
		WRITE_ONCE(port->link.pkeys[i], pkey);
	}
}

/* Once there are partitions, a switch enforces them on the ports that face adapters. */
static void configure(struct sim_sm *sm, struct sim_port *port, bool partitioned)
{
	bool guards = sim_is_switch(port->node) && port->peer && !sim_is_switch(port->peer->node);
	struct sim_port_snapshot before;

	sim_port_begin_change(port, &before);
	if (port == sim_end_port(port)) {
		set_address(sm, port);
		set_pkeys(sm, port, port);
	} else if (guards) {
		set_pkeys(sm, port, port->peer);
	}
	port->ib.enforces_inbound = guards && partitioned;
	port->ib.enforces_outbound = guards && partitioned;
	port->ib.qos = sm->settings->qos;
	sim_port_set_sl_to_vl(port, sm->settings->qos.sl_to_vl);
	port->ib.data_vls = RNICPI_SIM_DATA_VLS;
	port->link.mtu_shift = port->phy.cable.mtu_shift;
	/* Both ends are armed before either is active, so a port that is told so can be used. */
	if (port->state == RNICPI_PORT_INIT)
		WRITE_ONCE(port->state, RNICPI_PORT_ARMED);
	sim_port_end_change(port, &before);
}

static void activate(struct sim_port *port)
{
	struct sim_port_snapshot before;

	if (port->state != RNICPI_PORT_ARMED)
		return;
	sim_port_begin_change(port, &before);
	WRITE_ONCE(port->state, RNICPI_PORT_ACTIVE);
	sim_port_end_change(port, &before);
}

/* Carry out what sim_sm_prepare() planned, with the present settings. */
void sim_sm_commit(struct sim_sm *sm)
{
	const u16 *others = sm->settings->partitions + SIM_FIRST_PARTITION;
	bool partitioned = memchr_inv(others, 0, RNICPI_SIM_MAX_PARTITIONS * sizeof(*others));
	struct sim_node *centre = sim_route_unicast(sm);
	struct sim_subnet *subnet = sm->subnet;
	struct sim_port *port;

	/* So that the loss of one switch does not take the SA from all the rest. */
	if (centre)
		WRITE_ONCE(sm->home, centre->ports);
	sim_route_groups(sm, sm->returning);
	sim_for_each_subnet_port(port, subnet) {
		configure(sm, port, partitioned);
		cond_resched();
	}
	/* Adapters come last, since their users may send as soon as they are told. */
	for (u32 i = 0; i < subnet->num_switches; i++) {
		sim_for_each_port(port, subnet->switches[i])
			activate(port);
		cond_resched();
	}
	sim_for_each_subnet_port(port, subnet) {
		activate(port);
		if (sm->returning)
			sim_port_event(port, RNICPI_EVENT_CLIENT_REREGISTER);
		cond_resched();
	}
	sm->sweeps++;
	sm->stale = false;
	sm->returning = false;
	sim_routing_changed(subnet->fabric, true);
}

/* Sweep each subnet that has changed, unless another manager is in charge of it. */
int sim_sms_catch_up(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric) {
		struct sim_sm *sm = subnet->sm;
		int err;

		if (sm->external_sms || !sm->stale)
			continue;
		err = sim_sm_prepare(sm, sm->settings->lmc);
		if (err)
			return err;
		sim_sm_commit(sm);
	}
	return 0;
}

/* The subnet keeps its tables while the other manager starts, and after it ends. */
void sim_sm_count_rival(struct sim_sm *sm, bool arrives)
{
	WRITE_ONCE(sm->external_sms, sm->external_sms + (arrives ? 1 : -1));
	sm->stale = true;
	sm->returning = true;
	if (arrives) {
		sim_sa_end_transfers(sm);
		sim_groups_forget_members(sm);
	}
}
