// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The other stack's multicast memberships, read from what passes the tap.
 */
#include <linux/slab.h>

#include "sa.h"

/* A subnet has no more multicast LIDs. Beyond this, joins pass without being counted. */
#define MAX_GROUPS 0x3fff

static bool is_member_record(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	       be16_to_cpu(mad->mad_hdr.attr_id) == RNICPI_SA_MEMBER_RECORD;
}

/* Our members join with the first GID. An alias is a member of its own to the SA. */
static bool is_about(struct rnicpi_mad_port *port, const struct rnicpi_member_record *record)
{
	struct rnicpi_gid gid;

	port->device->ops->query_gid(port->device, port->number, 0, &gid);
	return !memcmp(&gid, &record->port_gid, sizeof(gid));
}

static struct sa_group *group_awaiting(struct rnicpi_mad_port *port, __be64 tid)
{
	struct sa_group *group;

	list_for_each_entry(group, &port->groups, node)
		if (group->tap_unconfirmed && group->tap_tid == tid)
			return group;
	return NULL;
}

/* Returns the group for a join, which is new if need be, or NULL. */
static struct sa_group *group_for(struct rnicpi_mad_port *port, const struct ib_mad *mad)
{
	const struct rnicpi_gid *mgid = &sa_member_record(mad)->mgid;
	struct sa_group *group = sa_gid_is_zero(mgid) ? group_awaiting(port, mad->mad_hdr.tid) :
							rnicpi_sa_find_group(port, mgid);

	if (group || port->group_count >= MAX_GROUPS)
		return group;
	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (group)
		rnicpi_sa_add_group(port, group, mgid);
	return group;
}

/* A join counts from when it is sent, or a leave of ours could overtake its answer. */
static void count_join(struct sa_group *group, u8 bits, __be64 tid)
{
	if (tid != group->tap_tid) {
		/* We will not learn how an earlier join ended. */
		group->held |= group->tap_unconfirmed;
		group->tap_unconfirmed = 0;
		group->tap_tid = tid;
	}
	group->tap_unconfirmed |= bits & ~group->tap_wants;
	group->tap_wants |= bits;
	/* A retry of our leave would undo this join. */
	if (group->leaving & bits)
		rnicpi_cancel_mad(&group->port->sa_agent, group);
}

/* Returns false if nothing is left of the leave, which has then been answered. */
static bool count_leave(struct sa_group *group, struct mad_packet *packet)
{
	struct rnicpi_member_record *record = sa_member_record(&packet->mad);
	u8 bits = sa_join_state(record), kept = bits & rnicpi_sa_members_want(group);
	struct rnicpi_mad_port *port = group->port;

	group->held |= kept & group->tap_wants;
	group->held &= ~(bits & ~kept);
	group->tap_wants &= ~bits;
	group->tap_unconfirmed &= ~bits;
	rnicpi_sa_settle(group);
	if (kept != bits) {
		record->scope_state &= ~kept;
		return true;
	}
	packet->mad.mad_hdr.method |= IB_MGMT_METHOD_RESP;
	packet->mad.mad_hdr.status = 0;
	rnicpi_mad_arrive(port, &packet->peer, &packet->mad);
	return false;
}

/* Sees, and may edit, what the tap sends. Returns whether it is still to be sent. */
bool rnicpi_sa_tap_sends(struct rnicpi_mad_port *port, struct mad_packet *packet)
{
	const struct rnicpi_member_record *record = sa_member_record(&packet->mad);
	const struct ib_mad_hdr *header = &packet->mad.mad_hdr;
	struct sa_group *group;

	if (header->method != IB_MGMT_METHOD_SET && header->method != RNICPI_SA_DELETE)
		return true;
	if (!is_member_record(&packet->mad) || !sa_join_state(record) || !is_about(port, record))
		return true;
	/* This may be the reaction to an event, which must not then wipe it out. */
	rnicpi_sa_catch_up(port);

	if (header->method == IB_MGMT_METHOD_SET) {
		group = group_for(port, &packet->mad);
		if (group)
			count_join(group, sa_join_state(record), header->tid);
		return true;
	}
	group = sa_gid_is_zero(&record->mgid) ? NULL : rnicpi_sa_find_group(port, &record->mgid);
	return !group || count_leave(group, packet);
}

void rnicpi_sa_tap_receives(struct rnicpi_mad_port *port, const struct ib_mad *mad)
{
	const struct ib_mad_hdr *header = &mad->mad_hdr;
	struct sa_group *group, *joined = NULL;
	u8 bits;

	if (!is_member_record(mad) || header->method != IB_MGMT_METHOD_GET_RESP)
		return;
	group = group_awaiting(port, header->tid);
	if (!group)
		return;
	bits = group->tap_unconfirmed;
	group->tap_unconfirmed = 0;
	group->tap_wants &= ~bits;

	if (!header->status && !sa_gid_is_zero(&group->mgid))
		joined = group;
	else if (!header->status && !sa_gid_is_zero(&sa_member_record(mad)->mgid))
		joined = group_for(port, mad);
	if (joined) {
		joined->tap_wants |= bits;
		joined->held |= bits;
	}
	rnicpi_sa_settle(group);
}

void rnicpi_sa_tap_closes(struct rnicpi_mad_port *port)
{
	struct sa_group *group, *next;

	list_for_each_entry_safe(group, next, &port->groups, node) {
		if (!sa_gid_is_zero(&group->mgid))
			group->held |= group->tap_wants;
		group->tap_wants = 0;
		group->tap_unconfirmed = 0;
		rnicpi_sa_settle(group);
	}
}
