// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Telling a port's users of changes to it.
 */
#include "state.h"

void sim_port_event(struct sim_port *port, enum rnicpi_event_type type)
{
	struct rnicpi_device *device;

	rcu_read_lock();
	device = rcu_dereference(port->node->device);
	if (device)
		rnicpi_raise_port_event(device, port->number, type);
	rcu_read_unlock();
}

void sim_port_begin_change(const struct sim_port *port, struct sim_port_snapshot *before)
{
	lockdep_assert_held(&port->node->fabric->lock);
	before->state = port->state;
	if (!rcu_access_pointer(port->node->device))
		return;
	memcpy(before->gids, port->ib.gids, sizeof(port->ib.gids));
	memcpy(before->pkeys, port->link.pkeys, sizeof(port->link.pkeys));
	before->lid = port->link.lid;
	before->lmc = port->link.lmc;
	before->sm_lid = port->ib.sm_lid;
	before->sm_sl = port->ib.sm_sl;
}

/* Let packets and the port's users see what has changed. */
void sim_port_end_change(struct sim_port *port, const struct sim_port_snapshot *before)
{
	bool was_active = before->state == RNICPI_PORT_ACTIVE;
	bool active = port->state == RNICPI_PORT_ACTIVE;

	sim_port_refresh(port);
	if (!rcu_access_pointer(port->node->device))
		return;
	if (port->link.lid != before->lid || port->link.lmc != before->lmc)
		sim_port_event(port, RNICPI_EVENT_LID_CHANGE);
	if (port->ib.sm_lid != before->sm_lid || port->ib.sm_sl != before->sm_sl)
		sim_port_event(port, RNICPI_EVENT_SM_CHANGE);
	if (memcmp(port->link.pkeys, before->pkeys, sizeof(port->link.pkeys)))
		sim_port_event(port, RNICPI_EVENT_PKEY_CHANGE);
	if (memcmp(port->ib.gids, before->gids, sizeof(port->ib.gids)))
		sim_port_event(port, RNICPI_EVENT_GID_CHANGE);
	if (active != was_active)
		sim_port_event(port, active ? RNICPI_EVENT_PORT_ACTIVE : RNICPI_EVENT_PORT_ERR);
}
