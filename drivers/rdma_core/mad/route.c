// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Addresses, and the two ends of a directed route. A port here is never a
 * switch, so it forwards nothing.
 */
#include "port.h"

static bool is_returning(const struct ib_smp *smp)
{
	return !!(smp->status & IB_SMP_DIRECTION);
}

/* If not, the SMP goes by LID to a switch, where its directed part starts. */
static bool starts_directed(const struct ib_smp *smp)
{
	return (is_returning(smp) ? smp->dr_dlid : smp->dr_slid) == IB_LID_PERMISSIVE;
}

static bool ends_directed(const struct ib_smp *smp)
{
	return (is_returning(smp) ? smp->dr_slid : smp->dr_dlid) == IB_LID_PERMISSIVE;
}

bool rnicpi_mad_port_carries(struct rnicpi_mad_port *port, u8 mgmt_class)
{
	bool smp = rnicpi_mad_is_smp(&(struct ib_mad_hdr){ .mgmt_class = mgmt_class });

	return rnicpi_port_can(port->device, port->number,
			       smp ? RNICPI_PORT_CAP_SMI : RNICPI_PORT_CAP_GSI);
}

/* A verbs address may have LID 0, but here that is a record or a port that has none. */
bool rnicpi_av_leads_somewhere(struct rnicpi_device *device, const struct rnicpi_ah_attr *av)
{
	return !rnicpi_check_av(device, av) &&
	       (av->dlid || !rnicpi_port_can(device, av->port, RNICPI_PORT_CAP_LID));
}

/* The check that the provider's send_mad counts on. */
static bool can_reach(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
		      const struct ib_mad *mad)
{
	struct rnicpi_device *device = port->device;

	if (to->av.port != port->number || !rnicpi_av_leads_somewhere(device, &to->av) ||
	    !rnicpi_mad_port_carries(port, mad->mad_hdr.mgmt_class))
		return false;
	if (rnicpi_mad_is_smp(&mad->mad_hdr))
		return !to->qpn;
	return to->qpn && to->qpn <= RNICPI_QPN_MASK &&
	       to->pkey_index < device->ports[port->number - 1].pkey_table_len;
}

/* The same for consumers, who may race with a removal: the check calls an op. */
int rnicpi_mad_check_address(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
			     const struct ib_mad *mad)
{
	int err = -ENODEV;

	rcu_read_lock();
	if (!READ_ONCE(port->stopped))
		err = can_reach(port, to, mad) ? 0 : -EINVAL;
	rcu_read_unlock();
	return err;
}

bool rnicpi_mad_same_peer(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *a,
			  const struct rnicpi_mad_addr *b)
{
	if (a->av.dlid != b->av.dlid &&
	    rnicpi_port_can(port->device, port->number, RNICPI_PORT_CAP_LID))
		return false;
	/* Everyone behind a router has the router's LID. */
	return !(a->av.flags & b->av.flags & RNICPI_AH_GRH) ||
	       !memcmp(&a->av.dgid, &b->av.dgid, sizeof(a->av.dgid));
}

bool rnicpi_mad_route_starts_here(struct rnicpi_mad_port *port, const struct ib_mad *mad)
{
	const struct ib_smp *smp = (const struct ib_smp *)mad;

	if (!rnicpi_mad_is_directed(mad))
		return true;
	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS)
		return false;
	if (!starts_directed(smp))
		return true;
	if (smp->hop_ptr != (is_returning(smp) ? smp->hop_cnt + 1 : 0))
		return false;
	if (!smp->hop_cnt)
		return ends_directed(smp);
	return port->number ==
	       (is_returning(smp) ? smp->return_path[smp->hop_cnt] : smp->initial_path[1]);
}

/* Makes the last hop of a MAD that has arrived. Returns false if its route does not end here. */
bool rnicpi_mad_end_route(struct rnicpi_mad_port *port, struct ib_mad *mad)
{
	struct ib_smp *smp = (struct ib_smp *)mad;
	u8 end, last_hop;

	if (!rnicpi_mad_is_directed(mad))
		return true;
	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS)
		return false;
	end = is_returning(smp) ? 0 : smp->hop_cnt + 1;
	last_hop = is_returning(smp) ? 1 : smp->hop_cnt;
	/* A switch ended the directed part, and the rest went by LID; or it never left. */
	if (smp->hop_ptr == end)
		return true;
	if (smp->hop_ptr != last_hop || !ends_directed(smp))
		return false;
	if (!is_returning(smp) && smp->hop_cnt)
		smp->return_path[smp->hop_cnt] = port->number;
	smp->hop_ptr = end;
	return true;
}

/* Has an SMP with no hops arrive at the port that it came from. */
void rnicpi_mad_loop_back(struct rnicpi_mad_port *port, const struct ib_mad *mad)
{
	struct rnicpi_mad_addr from = { .av.port = port->number, .av.dlid = RNICPI_PERMISSIVE_LID };
	struct ib_mad copy = *mad;

	((struct ib_smp *)&copy)->hop_ptr = 0;
	rnicpi_mad_arrive(port, &from, &copy);
}

static void deliver_locally(struct rnicpi_mad_port *port, struct ib_mad *mad)
{
	enum rnicpi_mad_result result = RNICPI_MAD_UNCLAIMED;
	struct rnicpi_device *device = port->device;
	struct ib_mad reply = {};

	if (!is_returning((struct ib_smp *)mad))
		result = device->ops->process_mad(device, port->number, mad, &reply);
	if (result == RNICPI_MAD_REPLIED) {
		reply.mad_hdr.status |= IB_SMP_DIRECTION;
		rnicpi_mad_loop_back(port, &reply);
	} else if (result == RNICPI_MAD_UNCLAIMED) {
		rnicpi_mad_loop_back(port, mad);
	}
}

/* Sends a MAD as it is, to an address that has been checked. */
void rnicpi_mad_emit(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
		     const struct ib_mad *mad)
{
	mad_count(port, sent);
	port->device->ops->send_mad(port->device, to, mad);
	cond_resched();
}

/* Sends a MAD of our own. The address may be the word of a peer, so it is checked here. */
void rnicpi_mad_transmit(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
			 const struct ib_mad *mad)
{
	struct ib_mad copy = *mad;
	struct ib_smp *smp = (struct ib_smp *)&copy;

	if (!can_reach(port, to, mad) || !rnicpi_mad_route_starts_here(port, mad)) {
		mad_count(port, malformed);
		return;
	}
	if (rnicpi_mad_is_directed(mad) && starts_directed(smp)) {
		smp->hop_ptr += is_returning(smp) ? -1 : 1;
		if (!smp->hop_cnt) {
			deliver_locally(port, &copy);
			return;
		}
	}
	rnicpi_mad_emit(port, to, &copy);
}
