// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The SA's part in multicast between subnets. It has the groups that routers ask
 * for, with the routers as members, and tells them of its own.
 */
#include <linux/slab.h>

#include "mgmt/routing/routing.h"
#include "sa.h"

#define SCOPE_SHIFT 4

static struct sim_group_attr attr_of(const struct rnicpi_member_record *record)
{
	return (struct sim_group_attr){ record->qkey, record->sl_flow_hops, record->pkey,
					record->mtu, record->traffic_class };
}

static void drop_routers(struct sim_group *group)
{
	struct sim_member *member, *next;

	list_for_each_entry_safe(member, next, &group->members, node) {
		if (!member->by_advert)
			continue;
		list_del(&member->node);
		kfree(member);
	}
}

/* A group with no member of its own takes the parameters that it has elsewhere. */
static struct sim_group *group_for(struct sim_sm *sm, const struct sim_advert_group *advertised)
{
	struct sim_group *group = sim_group_find(sm, &advertised->mgid);
	struct rnicpi_member_record record = {
		.mgid = advertised->mgid,
		.qkey = advertised->attr.qkey,
		.mtu = advertised->attr.mtu,
		.traffic_class = advertised->attr.traffic_class,
		.pkey = advertised->attr.pkey,
		.rate = advertised->rate,
		.lifetime = sa_exactly(SIM_SUBNET_TIMEOUT),
		.sl_flow_hops = advertised->attr.sl_flow_hops,
		.scope_state = advertised->mgid.raw[1] << SCOPE_SHIFT,
	};

	if (!advertised->has_members || (group && !list_empty(&group->members)))
		return group;
	if (!group)
		return sim_group_create(sm, &record);
	record.mlid = group->record.mlid;
	group->record = record;
	return group;
}

static void add_router(struct sim_sm *sm, struct sim_port *port,
		       const struct sim_advert_group *advertised)
{
	struct sim_group *group = group_for(sm, advertised);
	struct sim_member *member;
	struct sim_group_attr attr;

	if (!group)
		return;
	attr = attr_of(&group->record);
	if (memcmp(&attr, &advertised->attr, sizeof(attr))) {
		if (!group->mismatch_logged)
			pr_warn("sim_hca: group %pI6c has other parameters beyond %s; see 'rnicpi route'\n",
				advertised->mgid.raw, port->node->name);
		group->mismatch_logged = true;
		return;
	}
	member = kzalloc(sizeof(*member), GFP_KERNEL);
	if (!member)
		return;
	member->port = port;
	member->by_advert = true;
	member->join_state = RNICPI_JOIN_NON_MEMBER |
			     (advertised->has_members ? RNICPI_JOIN_SEND_ONLY_FULL : 0);
	list_add_tail(&member->node, &group->members);
}

void sim_sa_follow_routers(struct sim_sm *sm)
{
	const struct sim_neighbour *neighbour;
	struct sim_group *group;
	unsigned long index;

	xa_for_each(&sm->groups, index, group)
		drop_routers(group);
	sim_for_each_neighbour(neighbour, sm->neighbours) {
		const struct sim_advert *advert = sim_advert_of(sm->neighbours, neighbour);

		for (u32 i = 0; advert && i < advert->num_groups; i++) {
			add_router(sm, neighbour->port,
				   &advert->entries[advert->num_routes + i].group);
			cond_resched();
		}
	}
	xa_for_each(&sm->groups, index, group)
		if (sim_group_is_wide(&group->record.mgid))
			sim_group_changed(sm, group);
}

static bool has_own_members(const struct sim_group *group)
{
	const struct sim_member *member;

	list_for_each_entry(member, &group->members, node)
		if (!member->by_advert && member->join_state & SIM_JOIN_RECEIVES)
			return true;
	return false;
}

/* Returns NULL for lack of memory. */
struct sim_advert *sim_sa_compose(struct sim_sm *sm)
{
	struct sim_advert *advert;
	struct sim_group *group;
	unsigned long index;
	u32 count = 0;

	xa_for_each(&sm->groups, index, group)
		count += sim_group_is_wide(&group->record.mgid);
	advert = sim_advert_alloc(0, 0, count);
	if (!advert)
		return NULL;
	xa_for_each(&sm->groups, index, group)
		if (sim_group_is_wide(&group->record.mgid))
			advert->entries[advert->num_groups++].group = (struct sim_advert_group){
				.mgid = group->record.mgid,
				.attr = attr_of(&group->record),
				.mlid = group->record.mlid,
				.rate = group->record.rate,
				.has_members = has_own_members(group),
			};
	sim_advert_sort_groups(advert);
	return advert;
}
