// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The life of an ID, and the mutex that guards them all.
 */
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "cm.h"

/* An ID, and about as much again for its connection and its port. */
#define ID_COST (2 * kmalloc_size_roundup(sizeof(struct cm_id)))

static DEFINE_MUTEX(cm_mutex);
static DEFINE_XARRAY_FLAGS(ids, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);

/**
 * rnicpi_cm_lock() - take the connection manager's mutex
 */
void rnicpi_cm_lock(void)
{
	mutex_lock(&cm_mutex);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_lock);

/**
 * rnicpi_cm_unlock() - undo rnicpi_cm_lock()
 */
void rnicpi_cm_unlock(void)
{
	mutex_unlock(&cm_mutex);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_unlock);

/**
 * rnicpi_cm_refuse() - record why a call on an ID fails
 * @end: the ID
 * @err: the negative errno
 * @format: the reason, in lower case and with no full stop
 * @...: its arguments
 *
 * Return: @err.
 */
int rnicpi_cm_refuse(struct rnicpi_cm_end *end, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cm_id_of_end(end)->refusal, RNICPI_REASON_SIZE, format, args);
	va_end(args);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_cm_refuse);

/**
 * rnicpi_cm_last_refusal() - say why the last refused call on an ID failed
 * @id: the ID
 * @reason: filled with the words
 */
void rnicpi_cm_last_refusal(struct rnicpi_cm_id *id, char reason[RNICPI_REASON_SIZE])
{
	rnicpi_cm_lock();
	strscpy(reason, cm_id_of(id)->refusal, RNICPI_REASON_SIZE);
	rnicpi_cm_unlock();
}
EXPORT_SYMBOL_GPL(rnicpi_cm_last_refusal);

/* Refuses unless the ID is in one of the @states, which are bits. */
int rnicpi_cm_expect(struct cm_id *id, u32 states, const char *action)
{
	static const char *const names[] = {
		[RNICPI_CM_IDLE] = "is new",
		[RNICPI_CM_BOUND] = "is only bound",
		[RNICPI_CM_LISTENING] = "is listening",
		[RNICPI_CM_RESOLVING] = "is still resolving",
		[RNICPI_CM_RESOLVED] = "is resolved",
		[RNICPI_CM_REQUESTED] = "is a request",
		[RNICPI_CM_CONNECTING] = "is connecting",
		[RNICPI_CM_ESTABLISHED] = "is connected",
		[RNICPI_CM_DISCONNECTING] = "is disconnecting",
	};

	if (states & BIT(id->state))
		return 0;
	if (id->state == RNICPI_CM_CLOSED)
		return cm_refuse(id, id->error ?: -ENOTCONN, "cannot %s: %s", action, id->reason);
	return cm_refuse(id, -EINVAL, "cannot %s: the ID %s", action, names[id->state]);
}

/* Returns an ID with one reference, for rnicpi_cm_retire(); or NULL. */
struct cm_id *rnicpi_cm_alloc(const struct rnicpi_cm_init *init, struct rnicpi_account *account)
{
	static u32 next_handle;
	struct cm_id *id;

	if (!rnicpi_account_charge(account, ID_COST))
		return NULL;
	id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);
	if (!id ||
	    xa_alloc_cyclic(&ids, &id->handle, id, xa_limit_31b, &next_handle, GFP_KERNEL) < 0) {
		rnicpi_account_uncharge(account, ID_COST);
		kfree(id);
		return NULL;
	}
	id->account = account ? rnicpi_account_get(account) : NULL;
	kref_init(&id->kref);
	id->end.id.cookie = init->cookie;
	id->end.id.net = get_net(init->net);
	id->end.id.space = init->space;
	id->handler = init->handler;
	id->uid = GLOBAL_ROOT_UID;
	INIT_LIST_HEAD(&id->port_node);
	INIT_LIST_HEAD(&id->sharing_node);
	INIT_LIST_HEAD(&id->resolving_node);
	INIT_LIST_HEAD(&id->backlog);
	INIT_LIST_HEAD(&id->owner_node);
	rnicpi_cm_timer_init(&id->timer, NULL);
	rnicpi_cm_init_events(id);
	return id;
}

struct cm_id *rnicpi_cm_find(unsigned long handle, bool or_next)
{
	return or_next ? xa_find(&ids, &handle, ULONG_MAX, XA_PRESENT) : xa_load(&ids, handle);
}

static bool space_is_valid(const struct rnicpi_cm_space *space)
{
	return !(space->service_base & U16_MAX) && !space->write_header == !space->read_header &&
	       !(space->flags & ~(RNICPI_CM_DATAGRAM | RNICPI_CM_BARE)) &&
	       space->header_size <= (space->write_header ? RNICPI_CM_REQUEST_SIZE : 0) &&
	       !(space->write_header && space->flags & RNICPI_CM_BARE);
}

static struct cm_id *create(const struct rnicpi_cm_init *init)
{
	struct rnicpi_cm_port *port = NULL;
	struct cm_id *id;

	if (init->device) {
		port = rnicpi_cm_port_at(init->device, init->port);
		if (!port)
			return ERR_PTR(-ENODEV);
	}
	id = rnicpi_cm_alloc(init, NULL);
	if (!id)
		return ERR_PTR(-ENOMEM);
	if (port)
		rnicpi_cm_set_port(id, port);
	return id;
}

/**
 * rnicpi_cm_create() - make an ID
 * @init: how
 *
 * Return: the ID, or an ERR_PTR(): -EINVAL, -ENOMEM, or -ENODEV if the port that
 * is named makes no connections.
 */
struct rnicpi_cm_id *rnicpi_cm_create(const struct rnicpi_cm_init *init)
{
	struct cm_id *id;

	if (!init->handler || !init->net || !space_is_valid(&init->space))
		return ERR_PTR(-EINVAL);
	rnicpi_cm_lock();
	id = create(init);
	rnicpi_cm_unlock();
	return IS_ERR(id) ? ERR_CAST(id) : &id->end.id;
}
EXPORT_SYMBOL_GPL(rnicpi_cm_create);

static void id_free(struct kref *kref)
{
	struct cm_id *id = container_of(kref, struct cm_id, kref);

	if (id->end.id.device)
		rnicpi_put_device(id->end.id.device);
	rnicpi_account_uncharge(id->account, ID_COST);
	rnicpi_account_put(id->account);
	mem_cgroup_put(id->memcg);
	put_pid(id->pid);
	put_net(id->end.id.net);
	kfree(id);
}

/* No lock is needed. */
void rnicpi_cm_put(struct cm_id *id)
{
	kref_put(&id->kref, id_free);
}

/* Ends all that the ID does, and drops its first reference. */
void rnicpi_cm_retire(struct cm_id *id)
{
	id->muted = true;
	rnicpi_cm_release(id);
	if (id->listener)
		id->listener->backlog_length--;
	list_del(&id->owner_node);
	list_del(&id->ready_node);
	id->pending = 0;
	xa_erase(&ids, id->handle);
	rnicpi_cm_put(id);
}

/**
 * rnicpi_cm_destroy() - free an ID, and end its connection or its requests
 * @id: the ID, in any state
 *
 * Its QP goes to ERR. This does not wait for the peer. It waits for the ID's
 * handler, unless that is the caller. A request is its listener's event, so it
 * is destroying the listener that waits for that call.
 */
void rnicpi_cm_destroy(struct rnicpi_cm_id *id)
{
	struct cm_id *private = cm_id_of(id);

	kref_get(&private->kref);
	rnicpi_cm_retire_and_release(private);
	if (current_work() == &private->work)
		cancel_work(&private->work);
	else if (private->was_queued)
		cancel_work_sync(&private->work);
	rnicpi_cm_put(private);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_destroy);

void rnicpi_cm_describe(struct cm_id *id, struct rnicpi_cm_info *info)
{
	const struct rnicpi_cm_end *end = &id->end;

	*info = (struct rnicpi_cm_info){
		.space = end->id.space.service_base,
		.local = end->id.local,
		.peer = end->id.peer,
		.av = end->av,
		.id = id->handle,
		.flags = end->id.space.flags,
		.state = id->state,
		.port = end->id.port,
		.qp_type = end->id.qp_type,
		.qpn = end->qpn,
		.peer_qpn = end->peer_qpn,
		.peer_qkey = end->peer_qkey,
		.path_mtu = end->path_mtu,
		.pid = id->pid ? pid_vnr(id->pid) : 0,
		.waiting = id->backlog_length,
	};
	if (end->id.device)
		strscpy(info->device, end->id.device->attr.name, sizeof(info->device));
	strscpy(info->why, id->reason, sizeof(info->why));
}

/**
 * rnicpi_cm_query() - read an ID's state
 * @id: the ID
 * @info: filled in
 */
void rnicpi_cm_query(struct rnicpi_cm_id *id, struct rnicpi_cm_info *info)
{
	rnicpi_cm_lock();
	rnicpi_cm_describe(cm_id_of(id), info);
	rnicpi_cm_unlock();
}
EXPORT_SYMBOL_GPL(rnicpi_cm_query);
