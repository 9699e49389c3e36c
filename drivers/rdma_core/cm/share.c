// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Port numbers that a second RDMA stack hands out too. We see each request
 * first, so a port that both had given away would lose its other owner's clients.
 *
 * That stack calls us under its own lock, so it is never called under the CM's
 * mutex. An ID that gives its port up only lapses, and the reservation ends
 * before the next is made, or when the ID is destroyed.
 */
#include "cm.h"

/* The table, and IDs' reservations. Only its holder takes an ID off the lists. */
static DEFINE_MUTEX(sharing_lock);
static const struct rnicpi_cm_port_table *table;

/* Under the CM's mutex. Each ID on these has a reference. */
static LIST_HEAD(holders);
static LIST_HEAD(lapsed);

static bool shares_ports(const struct cm_id *id)
{
	return !id->end.id.space.own_ports && cm_is_usual_space(&id->end.id.space);
}

static int reserve(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	struct rnicpi_cm_reservation *reservation;

	reservation = table->reserve(cm_port_keeper(id, addr), id->end.id.space.service_base, addr);
	if (IS_ERR(reservation))
		return PTR_ERR(reservation);
	id->reservation = reservation;
	return 0;
}

static void release(struct cm_id *id)
{
	if (id->reservation)
		table->release(id->reservation);
	id->reservation = NULL;
}

static void release_lapsed(void)
{
	struct cm_id *id;

	for (;;) {
		rnicpi_cm_lock();
		id = list_first_entry_or_null(&lapsed, struct cm_id, sharing_node);
		if (id)
			list_del_init(&id->sharing_node);
		rnicpi_cm_unlock();
		if (!id)
			return;
		release(id);
		rnicpi_cm_put(id);
	}
}

/* For an ID that has just taken a port. Call it without the CM's mutex. */
int rnicpi_cm_reserve_port(struct cm_id *id)
{
	struct rnicpi_cm_addr addr;
	bool has_port;
	int err = 0;

	if (!shares_ports(id))
		return 0;
	mutex_lock(&sharing_lock);
	release_lapsed();
	rnicpi_cm_lock();
	addr = id->end.id.local;
	/* Only a bare ID can have port 0. The ID's device may have gone meanwhile. */
	has_port = addr.port && !hlist_unhashed(&id->bound_node);
	if (has_port) {
		kref_get(&id->kref);
		list_add_tail(&id->sharing_node, &holders);
	}
	rnicpi_cm_unlock();
	if (has_port && table)
		err = reserve(id, &addr);
	mutex_unlock(&sharing_lock);
	return err;
}

void rnicpi_cm_lapse(struct cm_id *id)
{
	if (!list_empty(&id->sharing_node))
		list_move_tail(&id->sharing_node, &lapsed);
}

/* Retires an ID, and frees its port for the other stack. Call it without the CM's mutex. */
void rnicpi_cm_retire_and_release(struct cm_id *id)
{
	bool shares = shares_ports(id);

	rnicpi_cm_lock();
	rnicpi_cm_retire(id);
	rnicpi_cm_unlock();
	if (shares) {
		mutex_lock(&sharing_lock);
		release_lapsed();
		mutex_unlock(&sharing_lock);
	}
}

static void visit_holders(void (*action)(struct cm_id *id, const struct rnicpi_cm_addr *addr))
{
	LIST_HEAD(left);

	rnicpi_cm_lock();
	list_splice_init(&holders, &left);
	while (!list_empty(&left)) {
		struct cm_id *id = list_first_entry(&left, struct cm_id, sharing_node);
		const struct rnicpi_cm_addr addr = id->end.id.local;

		list_move_tail(&id->sharing_node, &holders);
		rnicpi_cm_unlock();
		action(id, &addr);
		cond_resched();
		rnicpi_cm_lock();
	}
	rnicpi_cm_unlock();
}

static void reserve_late(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	int err = reserve(id, addr);

	if (err)
		pr_warn_ratelimited("rnicpi: Linux's RDMA CM cannot reserve port %u: %pe\n",
				    addr->port, ERR_PTR(err));
}

static void release_early(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	release(id);
}

/**
 * rnicpi_cm_share_ports() - have every port that is or will be bound reserved elsewhere too
 * @other: the other stack's table, or NULL to end all reservations. There is one at a time.
 *
 * This covers the port spaces that Linux has, but not IDs with own_ports.
 */
void rnicpi_cm_share_ports(const struct rnicpi_cm_port_table *other)
{
	mutex_lock(&sharing_lock);
	visit_holders(release_early);
	release_lapsed();
	table = other;
	if (table)
		visit_holders(reserve_late);
	mutex_unlock(&sharing_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_share_ports);
