/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of the SA client share. The port's mutex covers the groups.
 */
#ifndef _RNICPI_SA_H
#define _RNICPI_SA_H

#include "mad/port.h"

/*
 * The SA knows only which JoinState bits a port has in a group, and not for
 * whom. So we count here, and give a bit up when neither stack wants it. Each
 * u8 is a set of those bits.
 */
struct sa_group {
	struct list_head node;
	struct rnicpi_mad_port *port;
	struct rnicpi_gid mgid; /* zero while the tap waits for the SA to choose one */
	struct list_head members;
	u8 held; /* what the SA has granted to either stack, or may have */

	/* We have one request under way at most, so the SA sees them in order. */
	u8 joining;
	u8 leaving;
	struct rnicpi_membership *asker; /* NULL if it has left meanwhile */

	u8 tap_wants;
	u8 tap_unconfirmed; /* the part of that which only its latest join asks for */
	__be64 tap_tid; /* of that join */
};

static inline struct rnicpi_member_record *sa_member_record(const struct ib_mad *mad)
{
	return (struct rnicpi_member_record *)((struct ib_sa_mad *)mad)->data;
}

static inline u8 sa_join_state(const struct rnicpi_member_record *record)
{
	return record->scope_state & RNICPI_JOIN_STATE_MASK;
}

static inline bool sa_gid_is_zero(const struct rnicpi_gid *gid)
{
	return !memchr_inv(gid, 0, sizeof(*gid));
}

/* query.c; any context */
struct rnicpi_mad_port *rnicpi_sa_port(struct rnicpi_device *device, u32 number);
void rnicpi_sa_init_request(struct rnicpi_mad_port *port, struct ib_mad *mad, u8 method,
			    u16 attribute, u64 components);

/* multicast.c */
struct sa_group *rnicpi_sa_find_group(struct rnicpi_mad_port *port, const struct rnicpi_gid *mgid);
void rnicpi_sa_add_group(struct rnicpi_mad_port *port, struct sa_group *group,
			 const struct rnicpi_gid *mgid);
u8 rnicpi_sa_members_want(const struct sa_group *group);
void rnicpi_sa_settle(struct sa_group *group);

#endif /* _RNICPI_SA_H */
