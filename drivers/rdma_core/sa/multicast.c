// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Memberships of multicast groups. Every member's join goes to the SA, which
 * alone can say whether its demands fit the group; only leaves are held back.
 */
#include <linux/slab.h>

#include "sa.h"

#define RETRIES 3

#define IDENTITY (RNICPI_MEMBER_MGID | RNICPI_MEMBER_PORT_GID | RNICPI_MEMBER_JOIN_STATE)

/* After these Linux's stack takes its memberships for lost, and sends no leaves for them. */
#define TAP_FORGETS                                                       \
	(BIT(RNICPI_EVENT_PORT_ERR) | BIT(RNICPI_EVENT_LID_CHANGE) |      \
	 BIT(RNICPI_EVENT_CLIENT_REREGISTER))
#define SA_FORGETS (TAP_FORGETS | BIT(RNICPI_EVENT_SM_CHANGE) | BIT(RNICPI_EVENT_PORT_ACTIVE))

enum member_state {
	MEMBER_ASKING,
	MEMBER_JOINED,
	MEMBER_PARKED, /* asking again is useless until something changes */
};

struct rnicpi_membership {
	struct list_head node;
	struct rnicpi_mad_port *port;
	struct rnicpi_join_init init;
	struct sa_group *group;
	struct sa_group *spare; /* so that a newcomer cannot fail to get a group */
	enum member_state state;
};

struct sa_group *rnicpi_sa_find_group(struct rnicpi_mad_port *port, const struct rnicpi_gid *mgid)
{
	struct sa_group *group;

	list_for_each_entry(group, &port->groups, node)
		if (!memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

/* @group is zeroed memory, which rnicpi_sa_settle() frees once nothing is left in it. */
void rnicpi_sa_add_group(struct rnicpi_mad_port *port, struct sa_group *group,
			 const struct rnicpi_gid *mgid)
{
	group->port = port;
	group->mgid = *mgid;
	INIT_LIST_HEAD(&group->members);
	list_add_tail(&group->node, &port->groups);
	port->group_count++;
}

static void free_group(struct sa_group *group)
{
	group->port->group_count--;
	list_del(&group->node);
	kfree(group);
}

u8 rnicpi_sa_members_want(const struct sa_group *group)
{
	struct rnicpi_membership *member;
	u8 bits = 0;

	list_for_each_entry(member, &group->members, node)
		if (member->state != MEMBER_PARKED)
			bits |= sa_join_state(&member->init.record);
	return bits;
}

static void tell(struct rnicpi_membership *member, enum member_state state, int err,
		 const struct rnicpi_member_record *record)
{
	member->state = state;
	member->init.changed(member->init.data, err, record);
}

static void init_request(struct sa_group *group, struct ib_mad *mad, u8 method,
			 const struct rnicpi_member_record *record, u64 components)
{
	struct rnicpi_mad_port *port = group->port;

	rnicpi_sa_init_request(port, mad, method, RNICPI_SA_MEMBER_RECORD, components | IDENTITY);
	*sa_member_record(mad) = *record;
	sa_member_record(mad)->mgid = group->mgid;
	port->device->ops->query_gid(port->device, port->number, 0,
				     &sa_member_record(mad)->port_gid);
}

static void init_leave(struct sa_group *group, struct ib_mad *mad, u8 bit)
{
	struct rnicpi_member_record record = { .scope_state = bit };

	init_request(group, mad, RNICPI_SA_DELETE, &record, 0);
}

static int submit(struct sa_group *group, const struct ib_mad *mad,
		  void (*done)(void *cookie, int err, const struct rnicpi_mad_message *response))
{
	const struct rnicpi_mad_send send = {
		.mad = mad,
		.size = sizeof(*mad),
		.timeout_ms = jiffies_to_msecs(rnicpi_mad_round_trip(group->port)),
		.retries = RETRIES,
		.done = done,
		.cookie = group,
	};

	/* There is one for each group at most, so a busy port need not refuse it. */
	return rnicpi_mad_submit(&group->port->sa_agent, &send, U32_MAX, GFP_KERNEL);
}

static int join_error(const struct sa_group *group, const struct rnicpi_mad_message *response)
{
	const struct rnicpi_member_record *record = sa_member_record(response->mad);
	const struct ib_mad_hdr *header = &response->mad->mad_hdr;

	if (header->status)
		return -EREMOTEIO;
	if (header->method != IB_MGMT_METHOD_GET_RESP ||
	    be16_to_cpu(header->attr_id) != RNICPI_SA_MEMBER_RECORD ||
	    response->size < IB_MGMT_SA_HDR + sizeof(*record) ||
	    memcmp(&record->mgid, &group->mgid, sizeof(group->mgid)))
		return -EPROTO;
	return 0;
}

static void report_join(struct rnicpi_membership *member, int err,
			const struct rnicpi_mad_message *response)
{
	switch (err) {
	case 0:
		tell(member, MEMBER_JOINED, 0, sa_member_record(response->mad));
		break;
	case -ECANCELED:
	case -ENODEV:
		break;
	case -ENETDOWN:
		member->state = MEMBER_PARKED;
		break;
	case -ETIMEDOUT:
		list_move_tail(&member->node, &member->group->members);
		tell(member, MEMBER_ASKING, err, NULL);
		break;
	default:
		tell(member, MEMBER_PARKED, err == -EREMOTEIO ? err : -EPROTO, NULL);
	}
}

static void join_done(void *cookie, int err, const struct rnicpi_mad_message *response)
{
	struct sa_group *group = cookie;

	err = err ?: join_error(group, response);
	/* Without a refusal, it may be only the answer that was lost. */
	if (err != -EREMOTEIO && err != -ENETDOWN)
		group->held |= group->joining;
	if (group->asker)
		report_join(group->asker, err, response);
	group->joining = 0;
	group->asker = NULL;
	rnicpi_sa_settle(group);
}

static void leave_done(void *cookie, int err, const struct rnicpi_mad_message *response)
{
	struct sa_group *group = cookie;

	/* It may never have been sent. */
	if (err == -ECANCELED || err == -ENODEV)
		group->held |= group->leaving;
	group->leaving = 0;
	rnicpi_sa_settle(group);
}

static bool start_join(struct sa_group *group, struct rnicpi_membership *member)
{
	struct ib_mad mad;
	int err;

	init_request(group, &mad, IB_MGMT_METHOD_SET, &member->init.record,
		     member->init.components);
	err = submit(group, &mad, join_done);
	if (err == -ENOMEM)
		tell(member, MEMBER_PARKED, err, NULL);
	if (err)
		return false;
	group->joining = sa_join_state(&member->init.record);
	group->asker = member;
	return true;
}

static u8 newcomers_want(const struct sa_group *group)
{
	struct rnicpi_membership *member;
	u8 bits = 0;

	spin_lock_irq(&group->port->lock);
	list_for_each_entry(member, &group->port->newcomers, node)
		if (!memcmp(&member->init.record.mgid, &group->mgid, sizeof(group->mgid)))
			bits |= sa_join_state(&member->init.record);
	spin_unlock_irq(&group->port->lock);
	return bits;
}

/* One bit at a time: an SA refuses all of a leave if the port lacks any bit of it. */
static bool start_leave(struct sa_group *group)
{
	u8 surplus = group->held & ~group->tap_wants & ~rnicpi_sa_members_want(group);
	struct ib_mad mad;
	u8 bit;

	if (surplus)
		surplus &= ~newcomers_want(group);
	if (!surplus)
		return false;
	bit = BIT(__ffs(surplus));
	init_leave(group, &mad, bit);
	if (submit(group, &mad, leave_done))
		return false;
	group->held &= ~bit;
	group->leaving = bit;
	return true;
}

/* Starts the next request that the group needs, or frees a group that has no use left. */
void rnicpi_sa_settle(struct sa_group *group)
{
	struct rnicpi_membership *member;

	if (group->joining || group->leaving || READ_ONCE(group->port->stopped) ||
	    start_leave(group))
		return;
	list_for_each_entry(member, &group->members, node)
		if (member->state == MEMBER_ASKING && start_join(group, member))
			return;
	if (list_empty(&group->members) && !group->tap_wants && !group->held)
		free_group(group);
}

static void group_event(struct sa_group *group, u32 events)
{
	struct rnicpi_membership *member;

	list_for_each_entry(member, &group->members, node) {
		if (member->state == MEMBER_PARKED)
			member->state = MEMBER_ASKING;
		else if (member->state == MEMBER_JOINED && events & SA_FORGETS)
			tell(member, MEMBER_ASKING, -ENETRESET, NULL);
	}
	/* Its answer could be from before the change. */
	if (group->joining)
		rnicpi_cancel_mad(&group->port->sa_agent, group);
	if (events & TAP_FORGETS) {
		/* No leave for these: the other stack is about to join again. */
		group->held &= ~group->tap_wants | rnicpi_sa_members_want(group);
		group->tap_wants = 0;
		group->tap_unconfirmed = 0;
	}
	rnicpi_sa_settle(group);
}

static void adopt(struct rnicpi_membership *member)
{
	const struct rnicpi_gid *mgid = &member->init.record.mgid;

	member->group = rnicpi_sa_find_group(member->port, mgid);
	if (!member->group) {
		swap(member->group, member->spare);
		rnicpi_sa_add_group(member->port, member->group, mgid);
	}
	kfree(member->spare);
	member->spare = NULL;
	list_move_tail(&member->node, &member->group->members);
	rnicpi_sa_settle(member->group);
}

/* Acts on the port's events and new members. */
void rnicpi_sa_catch_up(struct rnicpi_mad_port *port)
{
	struct rnicpi_membership *member, *next_member;
	struct sa_group *group, *next;
	LIST_HEAD(newcomers);
	u32 events;

	spin_lock_irq(&port->lock);
	events = port->events;
	port->events = 0;
	list_splice_init(&port->newcomers, &newcomers);
	spin_unlock_irq(&port->lock);

	if (events & (SA_FORGETS | BIT(RNICPI_EVENT_PKEY_CHANGE)))
		list_for_each_entry_safe(group, next, &port->groups, node)
			group_event(group, events);
	list_for_each_entry_safe(member, next_member, &newcomers, node)
		adopt(member);
}

/* The adapter may outlive its device, so its leaves are sent, though only once. */
static void group_stop(struct sa_group *group, const struct rnicpi_mad_addr *sa)
{
	unsigned long held = group->held | group->tap_wants, bit;
	struct rnicpi_membership *member, *next;
	struct ib_mad mad;

	if (sa && !sa_gid_is_zero(&group->mgid)) {
		for_each_set_bit(bit, &held, BITS_PER_BYTE) {
			init_leave(group, &mad, BIT(bit));
			rnicpi_mad_transmit(group->port, sa, &mad);
		}
	}
	list_for_each_entry_safe(member, next, &group->members, node) {
		list_del_init(&member->node);
		member->group = NULL;
		tell(member, MEMBER_PARKED, -ENODEV, NULL);
	}
	free_group(group);
}

/* The port has stopped, and its sends have ended. */
void rnicpi_sa_stop(struct rnicpi_mad_port *port)
{
	struct sa_group *group, *next;
	struct rnicpi_mad_addr sa;
	bool reachable;

	rnicpi_sa_catch_up(port);
	reachable = !list_empty(&port->groups) && !rnicpi_sa_address(port, &sa);
	list_for_each_entry_safe(group, next, &port->groups, node)
		group_stop(group, reachable ? &sa : NULL);
}

static void free_member(struct rnicpi_membership *member)
{
	kfree(member->spare);
	kfree(member);
}

/**
 * rnicpi_join_group() - make a port a member of a multicast group, and keep it one
 * @device: the device, whose memory the membership keeps
 * @init: the group. The callback may run before this returns.
 * @gfp: GFP_ATOMIC where the caller cannot sleep
 *
 * On a port that is not active, the join waits until it is. Whatever the
 * callback is told, the membership lasts until rnicpi_leave_group().
 *
 * Return: the membership, or an ERR_PTR(): -EOPNOTSUPP if there is no such port
 * with an SA; -EINVAL, -ENODEV or -ENOMEM.
 */
struct rnicpi_membership *rnicpi_join_group(struct rnicpi_device *device,
					    const struct rnicpi_join_init *init, gfp_t gfp)
{
	struct rnicpi_mad_port *port = rnicpi_sa_port(device, init->port);
	struct rnicpi_membership *member;
	unsigned long flags;
	bool stopped;

	if (!port)
		return ERR_PTR(-EOPNOTSUPP);
	if (!init->changed || !sa_join_state(&init->record) || sa_gid_is_zero(&init->record.mgid))
		return ERR_PTR(-EINVAL);
	member = kzalloc(sizeof(*member), gfp);
	if (!member)
		return ERR_PTR(-ENOMEM);
	member->port = port;
	member->init = *init;
	member->spare = kzalloc(sizeof(*member->spare), gfp);
	if (!member->spare) {
		free_member(member);
		return ERR_PTR(-ENOMEM);
	}

	spin_lock_irqsave(&port->lock, flags);
	stopped = port->stopped;
	if (!stopped) {
		kref_get(&device->kref);
		list_add_tail(&member->node, &port->newcomers);
		rnicpi_mad_kick(port);
	}
	spin_unlock_irqrestore(&port->lock, flags);
	if (stopped) {
		free_member(member);
		return ERR_PTR(-ENODEV);
	}
	return member;
}
EXPORT_SYMBOL_GPL(rnicpi_join_group);

/**
 * rnicpi_leave_group() - end a membership, without waiting for the SA
 * @member: the membership, whose device may be gone
 *
 * The port gives up the JoinState bits that no other member and no tap wants.
 */
void rnicpi_leave_group(struct rnicpi_membership *member)
{
	struct rnicpi_mad_port *port = member->port;
	struct sa_group *group;

	mutex_lock(&port->mutex);
	/* It may still be among the newcomers. */
	spin_lock_irq(&port->lock);
	list_del(&member->node);
	spin_unlock_irq(&port->lock);
	group = member->group ?: rnicpi_sa_find_group(port, &member->init.record.mgid);
	if (group) {
		if (group->asker == member)
			group->asker = NULL;
		rnicpi_sa_settle(group);
	}
	mutex_unlock(&port->mutex);

	free_member(member);
	rnicpi_put_device(port->device);
}
EXPORT_SYMBOL_GPL(rnicpi_leave_group);
