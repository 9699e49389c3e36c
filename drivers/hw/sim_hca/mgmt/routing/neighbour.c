// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Adverts on the wire, and what each listener keeps of them. They are SMPs, so that
 * they need no credit and no partition, and no program without privilege can make one.
 */
#include <linux/slab.h>

#include "routing.h"

#define ENTRIES_PER_PART	6
/* Hello intervals after which a neighbour counts as dead. */
#define MAX_SILENCE		4
#define MIN_MTU_SHIFT		8

struct part {
	struct ib_mad_hdr header;
	__be64 router;
	__be32 generation;
	__be16 num_routes;
	__be16 num_groups;
	__be16 first; /* the index of this part's first entry */
	u8 from_sa;
	u8 to_sa;
	u8 reserved[20];
	union sim_entry entries[ENTRIES_PER_PART];
};

static_assert(sizeof(struct part) == sizeof(struct ib_mad));

/* For the SA, @port is NULL. */
struct sim_neighbours *sim_neighbours_create(struct sim_subnet *subnet, struct sim_port *port)
{
	bool is_long_haul = port && !port->peer;
	u32 count = is_long_haul ? 2 : subnet->num_gateways;
	struct sim_neighbours *neighbours =
		kzalloc(struct_size(neighbours, entries, count + 1), GFP_KERNEL);

	if (!neighbours)
		return NULL;
	neighbours->fabric = subnet->fabric;
	neighbours->num_routers = count;
	for (u32 i = 0; i < count; i++)
		neighbours->entries[i].port = !is_long_haul ? subnet->gateways[i] : i ? NULL : port;
	return neighbours;
}

/* No packet moves any more. */
void sim_neighbours_free(struct sim_neighbours *neighbours)
{
	for (u32 i = 0; neighbours && i <= neighbours->num_routers; i++) {
		kvfree(rcu_access_pointer(neighbours->entries[i].advert));
		kvfree(neighbours->entries[i].partial);
	}
	kfree(neighbours);
}

static u32 num_entries(const struct sim_advert *advert)
{
	return advert->num_routes + advert->num_groups;
}

static bool say_the_same(const struct sim_advert *one, const struct sim_advert *other)
{
	if (!one || !other)
		return one == other;
	return one->router == other->router && one->num_routes == other->num_routes &&
	       one->num_groups == other->num_groups &&
	       !memcmp(one->entries, other->entries,
		       flex_array_size(one, entries, num_entries(one)));
}

/* Takes over the advert, which may be NULL. Returns whether it is news. */
bool sim_neighbours_publish(struct sim_neighbours *neighbours, struct sim_neighbour *neighbour,
			    struct sim_advert *advert)
{
	struct sim_advert *old = sim_advert_of(neighbours, neighbour);

	neighbour->silence = 0;
	if (say_the_same(old, advert)) {
		kvfree(advert);
		return false;
	}
	rcu_assign_pointer(neighbour->advert, advert);
	if (old)
		kvfree_rcu(old, rcu);
	return true;
}

/* Forget those that are silent, or whose port is down. Returns whether there were any. */
bool sim_neighbours_age(struct sim_neighbours *neighbours, const struct sim_neighbour *self,
			bool hello_due)
{
	bool any = false;

	for (u32 i = 0; i <= neighbours->num_routers; i++) {
		struct sim_neighbour *neighbour = &neighbours->entries[i];

		neighbour->silence += hello_due;
		if (neighbour != self &&
		    (neighbour->silence > MAX_SILENCE ||
		     (neighbour->port && neighbour->port->state != RNICPI_PORT_ACTIVE)))
			any |= sim_neighbours_publish(neighbours, neighbour, NULL);
	}
	return any;
}

void sim_neighbours_clear(struct sim_neighbours *neighbours)
{
	for (u32 i = 0; i <= neighbours->num_routers; i++)
		sim_neighbours_publish(neighbours, &neighbours->entries[i], NULL);
}

static void send_part(struct sim_port *from, u16 dlid, bool to_sa, struct part *part)
{
	const struct rnicpi_mad_addr to = { .av = { .dlid = dlid, .port = from->number } };

	part->to_sa = to_sa;
	if (dlid)
		sim_mad_send(from->node, &to, (const struct ib_mad *)part);
}

static void send_to_all(struct sim_port *from, struct part *part)
{
	const struct sim_subnet *subnet = from->subnet;

	if (!part->from_sa && !from->peer) {
		send_part(from, RNICPI_PERMISSIVE_LID, false, part);
		return;
	}
	for (u32 i = 0; i < subnet->num_gateways; i++)
		if ((part->from_sa || subnet->gateways[i] != from) &&
		    subnet->gateways[i]->state == RNICPI_PORT_ACTIVE)
			send_part(from, subnet->gateways[i]->link.lid, false, part);
	if (!part->from_sa && !subnet->sm->external_sms)
		send_part(from, subnet->sm->home->link.lid, true, part);
}

void sim_advert_send(struct sim_port *from, bool from_sa, const struct sim_advert *advert)
{
	struct part part = {
		.header = {
			.base_version = IB_MGMT_BASE_VERSION,
			.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
			.class_version = 1,
			.method = IB_MGMT_METHOD_SEND,
			.attr_id = SIM_ADVERT_ATTRIBUTE,
		},
		.router = cpu_to_be64(advert->router),
		.generation = cpu_to_be32(++from->node->fabric->mgmt->routing.generation),
		.num_routes = cpu_to_be16(advert->num_routes),
		.num_groups = cpu_to_be16(advert->num_groups),
		.from_sa = from_sa,
	};
	u32 first = 0;

	do {
		u32 count = min_t(u32, num_entries(advert) - first, ENTRIES_PER_PART);

		part.first = cpu_to_be16(first);
		memcpy_and_pad(part.entries, sizeof(part.entries), advert->entries + first,
			       count * sizeof(*part.entries), 0);
		send_to_all(from, &part);
		first += count;
		cond_resched();
	} while (first < num_entries(advert));
}

static struct sim_neighbours *find_table(struct sim_port *port, const struct part *part)
{
	const struct sim_sm *sm = port->subnet->sm;

	if (part->to_sa)
		return sim_end_port(port) == sm->home && !sm->external_sms ? sm->neighbours : NULL;
	return sim_is_router(port->node) && sim_gateway_works(port) ?
		       sim_gateway(port)->neighbours :
		       NULL;
}

static struct sim_neighbour *find_neighbour(struct sim_port *port,
					    struct sim_neighbours *neighbours, u16 slid,
					    const struct part *part)
{
	struct sim_neighbour *neighbour;

	if (port->number && !port->peer)
		return part->from_sa || part->to_sa ? NULL : &neighbours->entries[1];
	if (part->from_sa)
		return !part->to_sa && slid == port->subnet->sm->home->link.lid ?
		       sim_sa_neighbour(neighbours) : NULL;
	sim_for_each_neighbour(neighbour, neighbours)
		if (neighbour->port->link.lid == slid && (part->to_sa || neighbour->port != port))
			return neighbour;
	return NULL;
}

/* Searches need the order, and the SA makes groups of what it is told. */
static bool is_sound(const struct sim_advert *advert)
{
	for (u32 i = 0; i < num_entries(advert); i++) {
		const union sim_entry *entry = &advert->entries[i];
		bool is_route = i < advert->num_routes;

		if (i && i != advert->num_routes &&
		    memcmp(entry - 1, entry,
			   is_route ? SIM_ROUTE_ORDER_SIZE : sizeof(struct rnicpi_gid)) >= 0)
			return false;
		if (is_route && (!entry->route.prefix || !entry->route.metric ||
				 entry->route.mtu_shift < MIN_MTU_SHIFT ||
				 entry->route.mtu_shift > SIM_MTU_SHIFT))
			return false;
		if (!is_route && (!sim_gid_is_group(&entry->group.mgid) ||
				  !sim_group_is_wide(&entry->group.mgid)))
			return false;
	}
	return true;
}

/* Parts come in order. After a lost one, the whole advert comes again with the next hello. */
static bool take_part(struct sim_neighbour *neighbour, const struct part *part)
{
	u32 routes = be16_to_cpu(part->num_routes), groups = be16_to_cpu(part->num_groups);
	struct sim_advert *advert = neighbour->partial;
	u32 count;

	if (!part->first) {
		if (routes > SIM_MAX_ROUTES || groups > SIM_MAX_ADVERT_GROUPS)
			return false;
		kvfree(advert);
		advert = sim_advert_alloc(be64_to_cpu(part->router), routes, groups);
		neighbour->partial = advert;
		if (!advert)
			return false;
		advert->num_routes = routes;
		advert->num_groups = groups;
		neighbour->generation = be32_to_cpu(part->generation);
		neighbour->arrived = 0;
	}
	if (!advert || neighbour->generation != be32_to_cpu(part->generation) ||
	    neighbour->arrived != be16_to_cpu(part->first))
		return false;
	count = min_t(u32, num_entries(advert) - neighbour->arrived, ENTRIES_PER_PART);
	memcpy(advert->entries + neighbour->arrived, part->entries, count * sizeof(*part->entries));
	neighbour->arrived += count;
	return true;
}

/* Returns false if the MAD is of no use. */
bool sim_advert_receive(struct sim_port *port, u16 slid, const struct ib_mad *mad)
{
	const struct part *part = (const struct part *)mad;
	struct sim_neighbours *neighbours = find_table(port, part);
	struct sim_neighbour *neighbour =
		neighbours ? find_neighbour(port, neighbours, slid, part) : NULL;
	struct sim_advert *advert;
	bool is_new;

	if (!neighbour || !take_part(neighbour, part))
		return false;
	advert = neighbour->partial;
	if (neighbour->arrived < num_entries(advert))
		return true;
	neighbour->partial = NULL;
	if (!is_sound(advert)) {
		kvfree(advert);
		return false;
	}
	/* A newcomer has heard nothing yet, and should not have to wait for a hello. */
	is_new = !sim_advert_of(neighbours, neighbour);
	if (sim_neighbours_publish(neighbours, neighbour, advert))
		sim_routing_changed(neighbours->fabric, is_new);
	return true;
}
