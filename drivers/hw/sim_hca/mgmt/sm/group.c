// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Multicast groups, and the switches' tables for them. All groups of an island
 * use parts of one spanning tree.
 *
 * A group that the SA knows reaches the ports that joined it. Programs without an
 * SA client make a group up, and such a group reaches the QPs attached to it.
 */
#include <linux/slab.h>

#include "mgmt/mgmt.h"

/* The values that IPoIB peers expect. */
#define BROADCAST_QKEY		0x0b1b
#define BROADCAST_MTU_SHIFT	11
#define BROADCAST_RATE		3
#define IPV4_GROUP_PREFIX	0xff12401b
#define LINK_LOCAL_SCOPE	2
#define EXACTLY			(RNICPI_SA_EXACTLY << RNICPI_SA_SELECTOR_SHIFT)
#define KEEPS_ALIVE		(RNICPI_JOIN_FULL | RNICPI_JOIN_SEND_ONLY_FULL)

static bool same_gid(const struct rnicpi_gid *one, const struct rnicpi_gid *other)
{
	return !memcmp(one, other, sizeof(*one));
}

/* Returns whether it was set already. */
static bool mark(struct sim_map *map, const struct sim_port *port)
{
	u16 *mask = sim_map_masks(map) + port->node->switch_index * SIM_MAX_MASKS +
		    port->number / SIM_MASK_PORTS;
	bool marked = *mask & BIT(port->number % SIM_MASK_PORTS);

	*mask |= BIT(port->number % SIM_MASK_PORTS);
	return marked;
}

/* Join an adapter's port to the root. For a port that only sends, that is the way up alone. */
static void connect_port(struct sim_map *map, struct sim_port *port, bool receives)
{
	if (!sim_link_is_up(port) || !sim_is_switch(port->peer->node))
		return;
	for (port = port->peer; !receives || !mark(map, port); port = port->peer) {
		u8 uplink = sim_map_uplink(map, port->node);

		if (!uplink)
			return;
		port = &port->node->ports[uplink];
		mark(map, port);
	}
}

/* Returns whether there is any. */
static bool connect_listeners(struct sim_sm *sm, u16 mlid, const struct sim_group *group)
{
	struct sim_listener *listener;
	struct sim_port *port;
	bool any = false;

	hash_for_each_possible(sm->subnet->fabric->mgmt->listeners, listener, node, mlid) {
		if (listener->mlid != mlid ||
		    (group && same_gid(&group->record.mgid, &listener->gid)))
			continue;
		sim_for_each_port(port, listener->adapter) {
			if (port->subnet != sm->subnet)
				continue;
			connect_port(sm->map, port, true);
			any = true;
		}
	}
	return any;
}

static void route_group(struct sim_sm *sm, u32 index)
{
	struct sim_subnet *subnet = sm->subnet;
	struct sim_group *group = xa_load(&sm->groups, index);
	u16 *masks = sim_map_masks(sm->map);
	struct sim_member *member;
	bool anyone_sends;

	if (sm->external_sms || index >= SIM_MULTICAST_LIDS)
		return;
	memset(masks, 0, subnet->num_switches * SIM_MAX_MASKS * sizeof(*masks));
	if (group)
		list_for_each_entry(member, &group->members, node)
			connect_port(sm->map, member->port, member->join_state & SIM_JOIN_RECEIVES);
	anyone_sends = connect_listeners(sm, SIM_FIRST_MULTICAST_LID + index, group);

	for (u32 i = 0; i < subnet->num_switches; i++, masks += SIM_MAX_MASKS) {
		struct sim_node *node = subnet->switches[i];
		struct sim_table *table = sim_multicast_table(node);
		u8 uplink = sim_map_uplink(sm->map, node);

		if (anyone_sends && uplink)
			mark(sm->map, &node->ports[uplink]);
		for (u32 j = 0; table && index < table->size && j < sim_switch_masks(node); j++)
			WRITE_ONCE(table->masks[index * sim_switch_masks(node) + j], masks[j]);
	}
	cond_resched();
}

/* With @all, another manager's entries go too. */
void sim_route_groups(struct sim_sm *sm, bool all)
{
	DECLARE_BITMAP(wanted, SIM_MULTICAST_LIDS) = {};
	struct sim_subnet *subnet = sm->subnet;
	struct sim_listener *listener;
	struct sim_group *group;
	unsigned long index;

	for (u32 i = 0; all && i < subnet->num_switches; i++)
		if (sim_multicast_table(subnet->switches[i]))
			bitmap_set(wanted, 0, sim_multicast_table(subnet->switches[i])->size);
	xa_for_each(&sm->groups, index, group)
		__set_bit(index, wanted);
	hash_for_each(subnet->fabric->mgmt->listeners, index, listener, node)
		if (listener->mlid - SIM_FIRST_MULTICAST_LID < SIM_MULTICAST_LIDS)
			__set_bit(listener->mlid - SIM_FIRST_MULTICAST_LID, wanted);
	for_each_set_bit(index, wanted, SIM_MULTICAST_LIDS)
		route_group(sm, index);
}

static int make_room(struct sim_subnet *subnet, u32 index)
{
	for (u32 i = 0; index < SIM_MULTICAST_LIDS && i < subnet->num_switches; i++)
		if (sim_switch_grow_multicast(subnet->switches[i], index + 1))
			return -ENOMEM;
	return 0;
}

static void route_listener(const struct sim_listener *listener)
{
	struct sim_subnet *done = NULL;
	struct sim_port *port;

	sim_for_each_port(port, listener->adapter) {
		if (port->subnet != done)
			route_group(port->subnet->sm, listener->mlid - SIM_FIRST_MULTICAST_LID);
		done = port->subnet;
	}
}

/* These two take the fabric's lock. */
int sim_listener_add(struct sim_node *adapter, const struct rnicpi_gid *gid, u16 mlid)
{
	struct sim_listener *listener = kmalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	struct sim_fabric *fabric = adapter->fabric;
	struct sim_port *port;
	int err = 0;

	if (!listener)
		return -ENOMEM;
	*listener = (struct sim_listener){ .adapter = adapter, .gid = *gid, .mlid = mlid };
	mutex_lock(&fabric->lock);
	sim_for_each_port(port, adapter)
		err = err ?: make_room(port->subnet, mlid - SIM_FIRST_MULTICAST_LID);
	if (err) {
		kfree(listener);
	} else {
		hash_add(fabric->mgmt->listeners, &listener->node, mlid);
		route_listener(listener);
	}
	mutex_unlock(&fabric->lock);
	return err;
}

/* An adapter's listeners to one group are all alike, so any of them will do. */
void sim_listener_remove(struct sim_node *adapter, const struct rnicpi_gid *gid, u16 mlid)
{
	struct sim_fabric *fabric = adapter->fabric;
	struct sim_listener *listener;

	mutex_lock(&fabric->lock);
	hash_for_each_possible(fabric->mgmt->listeners, listener, node, mlid) {
		if (listener->adapter == adapter && listener->mlid == mlid &&
		    same_gid(&listener->gid, gid)) {
			hash_del(&listener->node);
			route_listener(listener);
			kfree(listener);
			break;
		}
	}
	mutex_unlock(&fabric->lock);
}

struct sim_group *sim_group_find(struct sim_sm *sm, const struct rnicpi_gid *mgid)
{
	struct sim_group *group;
	unsigned long index;

	xa_for_each(&sm->groups, index, group)
		if (same_gid(&group->record.mgid, mgid))
			return group;
	return NULL;
}

struct sim_member *sim_group_member(struct sim_group *group, const struct rnicpi_gid *gid)
{
	struct sim_member *member;

	list_for_each_entry(member, &group->members, node)
		if (!member->by_advert && same_gid(&member->gid, gid))
			return member;
	return NULL;
}

static u32 group_index(const struct sim_group *group)
{
	return be16_to_cpu(group->record.mlid) - SIM_FIRST_MULTICAST_LID;
}

static void forget_members(struct sim_group *group)
{
	struct sim_member *member, *next;

	list_for_each_entry_safe(member, next, &group->members, node)
		kfree(member);
	INIT_LIST_HEAD(&group->members);
}

static void group_free(struct sim_sm *sm, struct sim_group *group)
{
	xa_erase(&sm->groups, group_index(group));
	forget_members(group);
	kfree(group);
}

/* It gets the first free MLID. Returns NULL if there is none, or no memory. */
struct sim_group *sim_group_create(struct sim_sm *sm, const struct rnicpi_member_record *record)
{
	struct sim_group *group = kzalloc(sizeof(*group), GFP_KERNEL);
	u32 index;

	if (!group ||
	    xa_alloc(&sm->groups, &index, group, XA_LIMIT(0, SIM_MULTICAST_LIDS - 1), GFP_KERNEL)) {
		kfree(group);
		return NULL;
	}
	group->record = *record;
	group->record.mlid = cpu_to_be16(SIM_FIRST_MULTICAST_LID + index);
	INIT_LIST_HEAD(&group->members);
	if (!make_room(sm->subnet, index))
		return group;
	group_free(sm, group);
	return NULL;
}

/* Route the group again. It ends when its last full member has left, unless it is permanent. */
void sim_group_changed(struct sim_sm *sm, struct sim_group *group)
{
	bool lives = group->permanent;
	u32 index = group_index(group);
	struct sim_member *member;

	list_for_each_entry(member, &group->members, node)
		lives |= !!(member->join_state & KEEPS_ALIVE);
	if (!lives)
		group_free(sm, group);
	route_group(sm, index);
}

static struct rnicpi_gid broadcast_gid(u16 partition)
{
	struct rnicpi_gid gid = {};

	put_unaligned_be32(IPV4_GROUP_PREFIX, gid.raw);
	put_unaligned_be16(partition | SIM_PKEY_FULL, gid.raw + sizeof(u32));
	put_unaligned_be32(U32_MAX, gid.raw + sizeof(gid) - sizeof(u32));
	return gid;
}

/* Each partition has IPoIB's broadcast group, in each subnet. */
int sim_broadcast_groups_add(struct sim_fabric *fabric, u16 partition)
{
	const struct rnicpi_member_record record = {
		.mgid = broadcast_gid(partition),
		.qkey = cpu_to_be32(BROADCAST_QKEY),
		.mtu = EXACTLY | (BROADCAST_MTU_SHIFT - SIM_MTU_CODE_BIAS),
		.pkey = cpu_to_be16(partition | SIM_PKEY_FULL),
		.rate = EXACTLY | BROADCAST_RATE,
		.lifetime = EXACTLY | SIM_SUBNET_TIMEOUT,
		.scope_state = LINK_LOCAL_SCOPE << 4,
	};
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric) {
		struct sim_group *group = sim_group_find(subnet->sm, &record.mgid) ?:
					  sim_group_create(subnet->sm, &record);

		if (!group)
			return -ENOMEM;
		group->permanent = true;
	}
	return 0;
}

void sim_broadcast_groups_end(struct sim_fabric *fabric, u16 partition)
{
	const struct rnicpi_gid gid = broadcast_gid(partition);
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric) {
		struct sim_group *group = sim_group_find(subnet->sm, &gid);

		if (!group)
			continue;
		group->permanent = false;
		forget_members(group);
		sim_group_changed(subnet->sm, group);
	}
}

/* Members join again when they are told to register again. */
void sim_groups_forget_members(struct sim_sm *sm)
{
	struct sim_group *group;
	unsigned long index;

	xa_for_each(&sm->groups, index, group) {
		forget_members(group);
		sim_group_changed(sm, group);
	}
}

void sim_groups_free(struct sim_sm *sm)
{
	struct sim_group *group;
	unsigned long index;

	xa_for_each(&sm->groups, index, group)
		group_free(sm, group);
	xa_destroy(&sm->groups);
}
