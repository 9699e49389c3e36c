// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Multicast member records: joining, leaving and listing.
 */
#include <linux/slab.h>

#include "mgmt/routing/routing.h"
#include "sa.h"

#define MULTICAST_PREFIX	0xff
#define SCOPE_SHIFT		4
#define LINK_LOCAL_SCOPE	2
/* A GID that the SA makes up has this signature, and is marked as transient. */
#define SA_SIGNATURE		0xa01b
#define TRANSIENT		0x10
#define SL_BITS			GENMASK(31, 28)
#define FLOW_LABEL_BITS		GENMASK(27, 8)
#define HOP_LIMIT_BITS		GENMASK(7, 0)

#define TO_JOIN (RNICPI_MEMBER_PORT_GID | RNICPI_MEMBER_JOIN_STATE)
#define TO_CREATE                                                                        \
	(RNICPI_MEMBER_QKEY | RNICPI_MEMBER_PKEY | RNICPI_MEMBER_SL |                    \
	 RNICPI_MEMBER_FLOW_LABEL | RNICPI_MEMBER_TRAFFIC_CLASS)
#define MAY_CREATE (RNICPI_JOIN_FULL | RNICPI_JOIN_SEND_ONLY_FULL)

static bool asks(const struct sa_call *call, u64 components)
{
	return (call->components & components) == components;
}

static bool names_a_group(const struct sa_call *call)
{
	const struct rnicpi_member_record *query = call->query;

	return asks(call, RNICPI_MEMBER_MGID) && memchr_inv(&query->mgid, 0, sizeof(query->mgid));
}

static __be32 asked_route_bits(const struct sa_call *call)
{
	return cpu_to_be32((asks(call, RNICPI_MEMBER_SL) ? SL_BITS : 0) |
			   (asks(call, RNICPI_MEMBER_FLOW_LABEL) ? FLOW_LABEL_BITS : 0) |
			   (asks(call, RNICPI_MEMBER_HOP_LIMIT) ? HOP_LIMIT_BITS : 0));
}

/* Returns whether a group is all that the request says. */
static bool group_matches(const struct sa_call *call, const struct rnicpi_member_record *group)
{
	const struct rnicpi_member_record *query = call->query;

	return (!names_a_group(call) || !memcmp(&query->mgid, &group->mgid, sizeof(query->mgid))) &&
	       (!asks(call, RNICPI_MEMBER_QKEY) || query->qkey == group->qkey) &&
	       (!asks(call, RNICPI_MEMBER_MLID) || query->mlid == group->mlid) &&
	       (!asks(call, RNICPI_MEMBER_PKEY) ||
		!(be16_to_cpu(query->pkey ^ group->pkey) & ~SIM_PKEY_FULL)) &&
	       (!asks(call, RNICPI_MEMBER_TRAFFIC_CLASS) ||
		query->traffic_class == group->traffic_class) &&
	       !((query->sl_flow_hops ^ group->sl_flow_hops) & asked_route_bits(call)) &&
	       (!asks(call, RNICPI_MEMBER_MTU) ||
		sa_allows(query->mtu, asks(call, RNICPI_MEMBER_MTU_SELECTOR), false, group->mtu)) &&
	       (!asks(call, RNICPI_MEMBER_RATE) ||
		sa_allows(query->rate, asks(call, RNICPI_MEMBER_RATE_SELECTOR), true, group->rate));
}

static bool is_in_partition(const struct sim_port *port, __be16 pkey)
{
	return sim_port_find_pkey(port, be16_to_cpu(pkey) | SIM_PKEY_FULL) >= 0;
}

static u16 add_record(struct sa_call *call, const struct sim_group *group,
		      const struct rnicpi_gid *gid, u8 join_state)
{
	struct rnicpi_member_record record = group->record;

	if (gid)
		record.port_gid = *gid;
	record.scope_state |= join_state;
	return sa_add_record(call, &record, sizeof(record));
}

/* Each group of the asker's partitions; with a port's GID, those that the port is in. */
static u16 list(struct sa_call *call)
{
	const struct rnicpi_member_record *query = call->query;
	struct sim_group *group;
	unsigned long index;
	u16 status = 0;

	xa_for_each(&call->sm->groups, index, group) {
		const struct sim_member *member = sim_group_member(group, &query->port_gid);

		if (!group_matches(call, &group->record) ||
		    !is_in_partition(call->asker, group->record.pkey) ||
		    (asks(call, RNICPI_MEMBER_PORT_GID) && !member))
			continue;
		if (call->method == IB_MGMT_METHOD_GET && call->size > IB_MGMT_SA_HDR)
			return RNICPI_SA_TOO_MANY_RECORDS;
		if (asks(call, RNICPI_MEMBER_PORT_GID))
			status = add_record(call, group, &member->gid, member->join_state);
		else
			status = add_record(call, group, NULL, 0);
		if (status)
			break;
	}
	return status;
}

static void make_up_gid(struct rnicpi_member_record *record)
{
	u8 *gid = record->mgid.raw;

	gid[0] = MULTICAST_PREFIX;
	gid[1] = TRANSIENT | record->scope_state >> SCOPE_SHIFT;
	put_unaligned_be16(SA_SIGNATURE, gid + 2);
	put_unaligned_be64(SIM_LINK_LOCAL_PREFIX, gid + 4);
	memcpy(gid + 14, &record->mlid, sizeof(record->mlid));
}

/* It gets the best MTU and rate that the request and its first member's port allow. */
static u16 create(struct sa_call *call, struct sim_group **group)
{
	const struct rnicpi_member_record *query = call->query;
	const struct sim_port *port = call->asker;
	u8 rate = sa_rate_code(sim_lane_mbps(port->phy.active) * port->phy.active.width);
	u8 mtu = port->link.mtu_shift - SIM_MTU_CODE_BIAS, scope = LINK_LOCAL_SCOPE;
	struct rnicpi_member_record record = {
		.qkey = query->qkey,
		.traffic_class = query->traffic_class,
		.pkey = query->pkey | cpu_to_be16(SIM_PKEY_FULL),
		.lifetime = sa_exactly(SIM_SUBNET_TIMEOUT),
		.sl_flow_hops = query->sl_flow_hops & asked_route_bits(call),
	};

	if (!(query->scope_state & MAY_CREATE))
		return RNICPI_SA_INVALID_REQUEST;
	if (!asks(call, TO_CREATE))
		return RNICPI_SA_TOO_FEW_COMPONENTS;
	if (names_a_group(call) && query->mgid.raw[0] != MULTICAST_PREFIX)
		return RNICPI_SA_INVALID_GID;
	if ((asks(call, RNICPI_MEMBER_MTU) &&
	     !sa_fit(query->mtu, asks(call, RNICPI_MEMBER_MTU_SELECTOR), false, &mtu)) ||
	    (asks(call, RNICPI_MEMBER_RATE) &&
	     !sa_fit(query->rate, asks(call, RNICPI_MEMBER_RATE_SELECTOR), true, &rate)) ||
	    !is_in_partition(port, record.pkey))
		return RNICPI_SA_INVALID_REQUEST;

	if (names_a_group(call)) {
		record.mgid = query->mgid;
		scope = query->mgid.raw[1];
	} else if (asks(call, RNICPI_MEMBER_SCOPE)) {
		scope = query->scope_state >> SCOPE_SHIFT;
	}
	record.scope_state = scope << SCOPE_SHIFT;
	record.mtu = sa_exactly(mtu);
	record.rate = sa_exactly(rate);
	*group = sim_group_create(call->sm, &record);
	if (!*group)
		return RNICPI_SA_NO_RESOURCES;
	if (!names_a_group(call))
		make_up_gid(&(*group)->record);
	return 0;
}

static bool may_join(const struct sa_call *call, const struct sim_group *group)
{
	return group_matches(call, &group->record) &&
	       is_in_partition(call->asker, group->record.pkey) &&
	       (group->record.mtu & RNICPI_SA_CODE_MASK) + SIM_MTU_CODE_BIAS <=
		       call->asker->link.mtu_shift;
}

static void changed(struct sa_call *call, struct sim_group *group)
{
	if (sim_group_is_wide(&group->record.mgid))
		sim_routing_changed(call->sm->subnet->fabric, false);
	sim_group_changed(call->sm, group);
}

static u16 join(struct sa_call *call, struct sim_group *group, u8 join_state)
{
	const struct rnicpi_member_record *query = call->query;
	u16 status = RNICPI_SA_NO_RESOURCES;
	struct sim_member *member;

	if (group && !may_join(call, group))
		return RNICPI_SA_INVALID_REQUEST;
	if (!group) {
		u16 refusal = create(call, &group);

		if (refusal)
			return refusal;
	}
	member = sim_group_member(group, &query->port_gid);
	if (!member) {
		member = kzalloc(sizeof(*member), GFP_KERNEL);
		if (!member)
			goto out;
		member->port = call->asker;
		member->gid = query->port_gid;
		list_add_tail(&member->node, &group->members);
	}
	member->join_state |= join_state;
	status = add_record(call, group, &member->gid, member->join_state);
out:
	changed(call, group);
	return status;
}

static u16 leave(struct sa_call *call, struct sim_group *group, u8 join_state)
{
	const struct rnicpi_member_record *query = call->query;
	struct sim_member *member = group ? sim_group_member(group, &query->port_gid) : NULL;
	u16 status;

	if (!member || join_state & ~member->join_state)
		return RNICPI_SA_INVALID_REQUEST;
	status = add_record(call, group, &member->gid, join_state);
	member->join_state &= ~join_state;
	if (!member->join_state) {
		list_del(&member->node);
		kfree(member);
	}
	changed(call, group);
	return status;
}

u16 sa_member_records(struct sa_call *call)
{
	const struct rnicpi_member_record *query = call->query;
	u8 join_state = query->scope_state & RNICPI_JOIN_STATE_MASK;
	struct sim_group *group = NULL;

	if (call->method == IB_MGMT_METHOD_GET || call->method == RNICPI_SA_GET_TABLE)
		return list(call);
	if (!asks(call, TO_JOIN))
		return RNICPI_SA_TOO_FEW_COMPONENTS;
	/* No port joins or leaves for another. */
	if (!join_state || sim_port_find_gid(call->asker, &query->port_gid) < 0)
		return RNICPI_SA_INVALID_REQUEST;
	if (names_a_group(call))
		group = sim_group_find(call->sm, &query->mgid);
	if (call->method == IB_MGMT_METHOD_SET)
		return join(call, group, join_state);
	return leave(call, group, join_state);
}
