// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Directed routes at a switch, and at an adapter for the requests that its own
 * agent answers.
 *
 * The hop pointer is 0 before the directed part of a route, n while the SMP is on
 * the cable of hop n, in either direction, and one above the count after that
 * part. Before and after it, the SMP may travel by LID.
 */
#include "mgmt/mgmt.h"

/* Each of these returns false if the route makes no sense. */

static bool send_by_port(struct sim_mad *item, u8 number)
{
	struct sim_node *node = item->port->node;
	const struct rnicpi_mad_addr to = { .av.dlid = RNICPI_PERMISSIVE_LID, .av.port = number };

	if (!number || number > node->num_ports)
		return false;
	sim_mad_send(node, &to, &item->mad);
	return true;
}

static bool send_by_lid(struct sim_mad *item, __be16 lid)
{
	const struct rnicpi_mad_addr to = { .av.dlid = be16_to_cpu(lid) };

	if (!sim_is_switch(item->port->node) || sim_lid_is_multicast(to.av.dlid))
		return false;
	sim_mad_send(item->port->node, &to, &item->mad);
	return true;
}

static bool go_back(struct sim_mad *item)
{
	struct ib_smp *smp = &item->smp;

	if (!smp->hop_ptr || smp->hop_ptr > smp->hop_cnt + 1)
		return false;
	if (!--smp->hop_ptr)
		return send_by_lid(item, smp->dr_slid);
	return send_by_port(item, smp->return_path[smp->hop_ptr]);
}

static bool answer(struct sim_mad *item, bool came_by_lid)
{
	struct ib_mad reply;

	switch (sim_agents_process(item->port, item->from.av.dlid, &item->mad, &reply)) {
	case RNICPI_MAD_UNCLAIMED:
		return false;
	case RNICPI_MAD_CONSUMED:
		return true;
	case RNICPI_MAD_REPLIED:
		break;
	}
	item->mad = reply;
	if (!came_by_lid)
		return go_back(item);
	sim_mad_send(item->port->node, &item->from, &item->mad);
	return true;
}

static bool go_on(struct sim_mad *item)
{
	struct ib_smp *smp = &item->smp;

	if (smp->hop_ptr > smp->hop_cnt)
		return smp->hop_ptr == smp->hop_cnt + 1 && answer(item, true);
	if (smp->hop_ptr)
		smp->return_path[smp->hop_ptr] = item->port->number;
	if (smp->hop_ptr++ < smp->hop_cnt)
		return sim_is_switch(item->port->node) &&
		       send_by_port(item, smp->initial_path[smp->hop_ptr]);
	if (smp->dr_dlid != IB_LID_PERMISSIVE)
		return send_by_lid(item, smp->dr_dlid);
	return answer(item, !smp->hop_cnt);
}

void sim_directed_receive(struct sim_mad *item)
{
	bool returning = item->smp.status & IB_SMP_DIRECTION;

	if (item->smp.hop_cnt >= IB_SMP_MAX_PATH_HOPS || !(returning ? go_back(item) : go_on(item)))
		sim_mad_drop(item->port, &item->mad);
}
