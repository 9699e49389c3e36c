// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Path records, found by following the switches' tables, and from what routers offer.
 */
#include <linux/bitfield.h>

#include "mgmt/routing/routing.h"
#include "sa.h"

#define MAX_PAIRS	SZ_64K
#define PATH_COUNT	0x7f
#define SL_MASK		0xf
#define FLOW_LABEL	GENMASK(27, 8)

struct search {
	struct sa_call *call;
	const struct rnicpi_path_record *query;
	u32 pairs;
	bool done;
};

/* The least that any link of a path offers. */
struct limits {
	u32 mbps;
	u8 mtu_shift;
};

static bool asks(const struct search *search, u64 components)
{
	return search->call->components & components;
}

static void lower(struct limits *limits, const struct sim_port *port)
{
	limits->mbps = min(limits->mbps, sim_lane_mbps(port->phy.active) * port->phy.active.width);
	limits->mtu_shift = min(limits->mtu_shift, port->link.mtu_shift);
}

/* Returns whether a packet with this SL gets there. */
static bool follow(struct sim_port *from, const struct sim_port *to, u16 dlid, u8 sl,
		   struct limits *limits)
{
	struct sim_port *in = from, *out = from;

	if (from == to)
		lower(limits, from);
	for (u32 hops = 0; sim_end_port(in) != to; hops++, in = out->peer) {
		if (sim_is_switch(in->node))
			out = sim_switch_route(in->node, dlid);
		else if (hops)
			return false;
		if (!out || hops > from->subnet->num_switches ||
		    sim_link_obstacle(out, in->number, sl, false).text)
			return false;
		lower(limits, out);
	}
	return true;
}

static bool allows_pkey(const struct search *search, u16 pkey)
{
	return !asks(search, RNICPI_PATH_PKEY) ||
	       !((pkey ^ be16_to_cpu(search->query->pkey)) & ~SIM_PKEY_FULL);
}

/* Returns 0 for all. */
static u32 paths_wanted(const struct search *search)
{
	if (search->call->method == IB_MGMT_METHOD_GET)
		return 1;
	return asks(search, RNICPI_PATH_COUNT) ? search->query->reversible_count & PATH_COUNT : 0;
}

/* Returns the source's own P_Key for a partition in which the two can talk, or 0. */
static u16 shared_pkey(const struct search *search, const struct sim_port *from,
		       const struct sim_port *to)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (allows_pkey(search, from->link.pkeys[i]) &&
		    sim_port_find_pkey(to, from->link.pkeys[i]) >= 0)
			return from->link.pkeys[i];
	return 0;
}

/* Fill in all but the ends. Returns false if there is no path that the query allows. */
static bool describe(const struct search *search, struct sim_port *from, struct sim_port *to,
		     u8 mtu_shift, struct rnicpi_path_record *path)
{
	const struct rnicpi_path_record *query = search->query;
	u8 sl = asks(search, RNICPI_PATH_SL) ? be16_to_cpu(query->qos_sl) & SL_MASK : 0;
	struct limits limits = { U32_MAX, mtu_shift };
	u8 mtu, rate, life = from == to ? 0 : SIM_SUBNET_TIMEOUT;

	if (!follow(from, to, be16_to_cpu(path->dlid), sl, &limits) ||
	    !follow(to, from, be16_to_cpu(path->slid), sl, &limits))
		return false;
	mtu = limits.mtu_shift - SIM_MTU_CODE_BIAS;
	rate = sa_rate_code(limits.mbps);
	if ((asks(search, RNICPI_PATH_MTU) &&
	     !sa_fit(query->mtu, asks(search, RNICPI_PATH_MTU_SELECTOR), false, &mtu)) ||
	    (asks(search, RNICPI_PATH_RATE) &&
	     !sa_fit(query->rate, asks(search, RNICPI_PATH_RATE_SELECTOR), true, &rate)) ||
	    (asks(search, RNICPI_PATH_LIFETIME) &&
	     !sa_allows(query->lifetime, asks(search, RNICPI_PATH_LIFETIME_SELECTOR), false, life)))
		return false;

	if (asks(search, RNICPI_PATH_SERVICE_ID))
		path->service_id = query->service_id;
	if (asks(search, RNICPI_PATH_FLOW_LABEL))
		path->flow_hops = query->flow_hops & cpu_to_be32(FLOW_LABEL);
	if (asks(search, RNICPI_PATH_TRAFFIC_CLASS))
		path->traffic_class = query->traffic_class;
	path->reversible_count = RNICPI_SA_REVERSIBLE;
	path->qos_sl = cpu_to_be16(sl);
	path->mtu = sa_exactly(mtu);
	path->rate = sa_exactly(rate);
	path->lifetime = sa_exactly(life);
	return true;
}

/* With an LMC there is a path for each offset from the two base LIDs, unless one is named. */
static u16 add_paths(struct search *search, struct sim_port *from, struct sim_port *to)
{
	const struct rnicpi_path_record *query = search->query;
	bool may_choose = search->call->sm->settings->disjoint_paths && from->link.lmc &&
			  to->link.lmc && from != to &&
			  !asks(search, RNICPI_PATH_SLID | RNICPI_PATH_DLID);
	u32 wanted = paths_wanted(search);
	u32 second = may_choose && wanted != 1 ? sa_furthest_bits(from, to) : 1;
	u32 offsets = BIT(max(asks(search, RNICPI_PATH_SLID) ? 0 : from->link.lmc,
			      asks(search, RNICPI_PATH_DLID) ? 0 : to->link.lmc));
	u16 pkey = shared_pkey(search, from, to), status = 0;

	for (u32 i = 0, found = 0; pkey && i < offsets && !status && !search->done; i++) {
		u32 bits = i == 1 ? second : i == second ? 1 : i;
		u32 source_bits = may_choose ? sa_reverse_path_bits(from, to, bits) : bits;
		struct rnicpi_path_record path = {
			.sgid = asks(search, RNICPI_PATH_SGID) ? query->sgid : from->ib.gids[0],
			.dgid = asks(search, RNICPI_PATH_DGID) ? query->dgid : to->ib.gids[0],
			.slid = cpu_to_be16(from->link.lid |
					    sim_path_bits(&from->link, source_bits)),
			.dlid = cpu_to_be16(to->link.lid | sim_path_bits(&to->link, bits)),
			.pkey = cpu_to_be16(pkey),
		};

		path.slid = asks(search, RNICPI_PATH_SLID) ? query->slid : path.slid;
		path.dlid = asks(search, RNICPI_PATH_DLID) ? query->dlid : path.dlid;
		if (!describe(search, from, to, SIM_MTU_SHIFT, &path))
			continue;
		status = sa_add_record(search->call, &path, sizeof(path));
		search->done = search->call->method == IB_MGMT_METHOD_GET;
		if (++found == wanted)
			break;
	}
	return status;
}

/* Returns the source's own P_Key for the first partition that has any way, or 0. */
static u16 find_next_hops(const struct search *search, const struct sim_port *from,
			  struct sim_next_hops *next)
{
	u8 class = asks(search, RNICPI_PATH_TRAFFIC_CLASS) ? search->query->traffic_class : 0;
	struct sim_route_key key = { sim_gid_prefix(&search->query->dgid), 0,
				 BIT(sim_class_index(class)) };

	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++) {
		key.pkey = from->link.pkeys[i];
		if (allows_pkey(search, key.pkey))
			sim_next_hops_add(next, search->call->sm->neighbours, NULL, &key);
		if (next->count)
			return key.pkey;
	}
	return 0;
}

/*
 * The flow label picks the router, here and at each later one, so paths with the
 * labels 0 and 1 share none that they can avoid. Only the MTU covers the whole way.
 */
static u16 add_routed_paths(struct search *search, struct sim_port *from)
{
	const struct rnicpi_path_record *query = search->query;
	bool has_label = asks(search, RNICPI_PATH_FLOW_LABEL);
	struct sim_next_hops next = {};
	u16 pkey = find_next_hops(search, from, &next), status = 0;
	u32 count = has_label ? 1 :
				min_t(u32, paths_wanted(search) ?: next.count, SIM_MAX_NEXT_HOPS);
	u32 step = search->call->sm->settings->disjoint_paths ? 1 : next.count;

	for (u32 i = 0; pkey && i < count && !status; i++) {
		u32 label = has_label ? FIELD_GET(FLOW_LABEL, be32_to_cpu(query->flow_hops)) :
					i * step;
		const struct sim_next_hop *hop = sim_next_hop_for(&next, label);
		struct rnicpi_path_record path = {
			.sgid = from->ib.gids[0],
			.dgid = query->dgid,
			.slid = cpu_to_be16(from->link.lid | sim_path_bits(&from->link, label)),
			.dlid = cpu_to_be16(sim_next_hop_lid(&next, label)),
			.pkey = cpu_to_be16(pkey),
		};

		if (!describe(search, from, hop->via, hop->route->mtu_shift, &path))
			continue;
		path.flow_hops = cpu_to_be32(FIELD_PREP(FLOW_LABEL, label) | SIM_ROUTED_HOP_LIMIT);
		status = sa_add_record(search->call, &path, sizeof(path));
		search->done = search->call->method == IB_MGMT_METHOD_GET;
	}
	return status;
}

static bool is_end(const struct search *search, const struct sim_port *port, bool source)
{
	const struct rnicpi_path_record *query = search->query;

	if (!port->link.lid || port->state != RNICPI_PORT_ACTIVE)
		return false;
	if (asks(search, source ? RNICPI_PATH_SLID : RNICPI_PATH_DLID) &&
	    !sim_port_has_lid(port, be16_to_cpu(source ? query->slid : query->dlid)))
		return false;
	return !asks(search, source ? RNICPI_PATH_SGID : RNICPI_PATH_DGID) ||
	       sim_port_find_gid(port, source ? &query->sgid : &query->dgid) >= 0;
}

/* Returns the first port from *@index on that the query allows as that end, or NULL. */
static struct sim_port *next_end(const struct search *search, u32 *index, bool source)
{
	const struct sim_subnet *subnet = search->call->sm->subnet;

	while (*index < subnet->num_ends)
		if (is_end(search, subnet->ends[(*index)++], source))
			return subnet->ends[*index - 1];
	return NULL;
}

u16 sa_path_records(struct sa_call *call)
{
	struct search search = { .call = call, .query = call->query };
	bool one_destination = asks(&search, RNICPI_PATH_DLID | RNICPI_PATH_DGID);
	bool routed = call->sm->neighbours && asks(&search, RNICPI_PATH_DGID) &&
		      sim_gid_is_foreign(call->sm->home, &search.query->dgid);
	u32 sources = 0, after_first = 0;
	struct sim_port *from, *first = next_end(&search, &after_first, false);

	if (call->method != IB_MGMT_METHOD_GET && call->method != RNICPI_SA_GET_TABLE)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (call->method == IB_MGMT_METHOD_GET &&
	    (!one_destination || !asks(&search, RNICPI_PATH_SLID | RNICPI_PATH_SGID)))
		return RNICPI_SA_TOO_FEW_COMPONENTS;

	while (!search.done && (from = next_end(&search, &sources, true))) {
		u16 status = routed ? add_routed_paths(&search, from) : 0;
		u32 destinations = after_first;

		for (struct sim_port *to = first; to && !status;
		     to = one_destination ? NULL : next_end(&search, &destinations, false)) {
			status = ++search.pairs > MAX_PAIRS ? RNICPI_SA_NO_RESOURCES :
							      add_paths(&search, from, to);
			cond_resched();
		}
		if (status)
			return status;
		cond_resched();
	}
	return 0;
}
