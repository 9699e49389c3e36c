// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Resolving: waiting for a route's neighbour, and then for the transport's path.
 */
#include <net/neighbour.h>
#include <net/netevent.h>

#include "address.h"

static void retry_all(struct work_struct *work);

/* The IDs that wait for a neighbour. */
static LIST_HEAD(resolving);
static DECLARE_WORK(retry_work, retry_all);

void rnicpi_cm_stop_resolving(struct cm_id *id)
{
	list_del_init(&id->resolving_node);
	rnicpi_cm_timer_cancel(&id->timer);
}

/**
 * rnicpi_cm_report_resolved() - say that the path to an ID's peer is known
 * @end: an ID that the resolve op was given
 */
void rnicpi_cm_report_resolved(struct rnicpi_cm_end *end)
{
	struct cm_id *id = cm_id_of_end(end);

	rnicpi_cm_stop_resolving(id);
	cm_set_state(id, RNICPI_CM_RESOLVED);
	rnicpi_cm_raise(id, RNICPI_CM_EVENT_RESOLVED);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_report_resolved);

static void advance(struct cm_id *id)
{
	s64 left_ms = max_t(s64, ktime_ms_delta(id->deadline, ktime_get()), 1);
	u8 neighbour[MAX_ADDR_LEN] = {};
	int err = rnicpi_cm_route(id, neighbour);

	if (err == -EAGAIN)
		return;
	list_del_init(&id->resolving_node);
	if (!err && hlist_unhashed(&id->bound_node) && !cm_only_listeners_take_ports(id))
		err = rnicpi_cm_take_port(id);
	if (!err && id->port->ops->resolve)
		err = id->port->ops->resolve(&id->end, neighbour, left_ms);
	else if (!err)
		rnicpi_cm_report_resolved(&id->end);
	if (err)
		rnicpi_cm_fail(id, err);
}

static void retry_all(struct work_struct *work)
{
	struct cm_id *id, *next;

	rnicpi_cm_lock();
	list_for_each_entry_safe(id, next, &resolving, resolving_node) {
		advance(id);
		cond_resched();
	}
	rnicpi_cm_unlock();
}

static int network_changed(struct notifier_block *block, unsigned long event, void *data)
{
	/* An ID is on the list before it asks, and the neighbour's lock orders the two. */
	if (event == NETEVENT_NEIGH_UPDATE && !list_empty(&resolving))
		queue_work(rnicpi_cm_queue, &retry_work);
	return NOTIFY_DONE;
}

static struct notifier_block network_notifier = { .notifier_call = network_changed };

int rnicpi_cm_resolver_init(void)
{
	return register_netevent_notifier(&network_notifier);
}

void rnicpi_cm_resolver_exit(void)
{
	unregister_netevent_notifier(&network_notifier);
	cancel_work_sync(&retry_work);
}

static void give_up(struct cm_timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);

	if (list_empty(&id->resolving_node))
		rnicpi_cm_report_end(&id->end, -ETIMEDOUT, "the subnet gave no path in time");
	else
		rnicpi_cm_report_end(&id->end, -ETIMEDOUT, "no host answered for that address");
}

static int check_peer(struct cm_id *id, const struct rnicpi_cm_addr *peer, u32 timeout_ms)
{
	const char *fault = rnicpi_cm_check_addr(id, peer);
	u16 family = id->end.id.local.family;

	if (fault || rnicpi_cm_is_wildcard(peer))
		return cm_refuse(id, -EINVAL, "the address %s", fault ?: "is a wildcard");
	if (family != RNICPI_CM_ANY && family != peer->family)
		return cm_refuse(id, -EAFNOSUPPORT, "the ID is bound in another address family");
	if (id->ip_only && peer->family == RNICPI_CM_GID)
		return cm_refuse(id, -EACCES, "on a GID, port %u needs CAP_NET_BIND_SERVICE",
				 id->end.id.local.port);
	if (timeout_ms > RNICPI_CM_MAX_TIMEOUT_MS)
		return cm_refuse(id, -EINVAL, "the time-out is longer than an hour");
	return 0;
}

static int resolve(struct cm_id *id, const struct rnicpi_cm_addr *peer, u32 timeout_ms)
{
	int err = rnicpi_cm_expect(id, BIT(RNICPI_CM_IDLE) | BIT(RNICPI_CM_BOUND), "resolve") ?:
		  check_peer(id, peer, timeout_ms);

	if (err)
		return err;
	cm_set_state(id, RNICPI_CM_RESOLVING);
	id->end.id.peer = *peer;
	id->end.id.local.family = peer->family;
	id->deadline = ktime_add_ms(ktime_get(), timeout_ms ?: RNICPI_CM_DEFAULT_TIMEOUT_MS);
	rnicpi_cm_timer_init(&id->timer, give_up);
	rnicpi_cm_timer_set(&id->timer, id->deadline);
	list_add_tail(&id->resolving_node, &resolving);
	advance(id);
	return 0;
}

/**
 * rnicpi_cm_resolve() - start finding the device and the path to a peer
 * @id: a new or bound ID
 * @peer: its address and port
 * @timeout_ms: for the whole search, or 0 for the default
 *
 * Return: 0, and then RNICPI_CM_EVENT_RESOLVED or RNICPI_CM_EVENT_FAILED will
 * come; -EINVAL, -EAFNOSUPPORT or -EACCES.
 */
int rnicpi_cm_resolve(struct rnicpi_cm_id *id, const struct rnicpi_cm_addr *peer, u32 timeout_ms)
{
	return cm_locked(resolve(cm_id_of(id), peer, timeout_ms));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_resolve);
