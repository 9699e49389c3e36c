// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Who has which port number. IP addresses belong to a network namespace, and
 * GIDs to the whole machine.
 */
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/random.h>
#include <net/ip.h>

#include "address.h"

/* How many ports are picked, one after the other, if the other stack has them. */
#define MAX_PICKS 64

static DEFINE_HASHTABLE(bound, 10);

/* The bucket holds other services too. */
struct hlist_head *rnicpi_cm_bound_bucket(u64 service)
{
	return &bound[hash_64(service, HASH_BITS(bound))];
}

static bool overlap(const struct cm_id *one, const struct cm_id *other)
{
	const struct rnicpi_cm_id *first = &one->end.id, *second = &other->end.id;
	const struct rnicpi_cm_addr *a = &first->local, *b = &second->local;

	if ((one->ip_only && b->family == RNICPI_CM_GID) ||
	    (other->ip_only && a->family == RNICPI_CM_GID))
		return false;
	if (first->device && second->device && first->device != second->device)
		return false;
	/* A wildcard in any namespace may be taking a GID's requests. */
	if (a->family != RNICPI_CM_GID && b->family != RNICPI_CM_GID &&
	    !net_eq(first->net, second->net))
		return false;
	if ((a->ifindex && b->ifindex && a->ifindex != b->ifindex) ||
	    (a->pkey && b->pkey && !cm_same_partition(a->pkey, b->pkey)))
		return false;
	if (a->family != b->family)
		return a->family == RNICPI_CM_ANY || b->family == RNICPI_CM_ANY;
	return rnicpi_cm_is_wildcard(a) || rnicpi_cm_is_wildcard(b) || cm_same_address(a, b);
}

static bool try_port(struct cm_id *id, u16 port)
{
	struct cm_id *other;
	u64 service;

	id->end.id.local.port = port;
	service = cm_service(id, &id->end.id.local);
	hlist_for_each_entry(other, rnicpi_cm_bound_bucket(service), bound_node)
		if (cm_service(other, &other->end.id.local) == service && overlap(id, other))
			return false;
	hlist_add_head(&id->bound_node, rnicpi_cm_bound_bucket(service));
	return true;
}

/* Reserves the port in the ID's local address, or picks one. */
int rnicpi_cm_take_port(struct cm_id *id)
{
	u16 port = id->end.id.local.port;
	int low, high;
	u32 start, count;

	if (port || cm_only_listeners_take_ports(id)) {
		if (!try_port(id, port))
			return cm_refuse(id, -EADDRINUSE, "port %u is taken", port);
		return 0;
	}

	inet_get_local_port_range(cm_port_keeper(id, &id->end.id.local), &low, &high);
	count = high - low + 1;
	start = get_random_u32() % count;
	for (u32 i = 0; i < count; i++) {
		port = low + (start + i) % count;
		id->ip_only = inet_port_requires_bind_service(&init_net, port);
		if (try_port(id, port))
			return 0;
		cond_resched();
	}
	id->end.id.local.port = 0;
	return cm_refuse(id, -EADDRNOTAVAIL, "every port from %d to %d is taken", low, high);
}

static void give_up_port(struct cm_id *id)
{
	hlist_del_init(&id->bound_node);
	rnicpi_cm_lapse(id);
}

static int refuse_reserved(struct cm_id *id, int err)
{
	return cm_refuse(id, err, err == -EADDRINUSE ? "port %u is taken in Linux's RDMA CM" :
						       "Linux's RDMA CM cannot reserve port %u",
			 id->end.id.local.port);
}

static bool may_have_port(const struct cm_id *id, struct net *net, u16 port)
{
	return !port || cm_only_listeners_take_ports(id) ||
	       !inet_port_requires_bind_service(net, port) ||
	       ns_capable(net->user_ns, CAP_NET_BIND_SERVICE);
}

static int check_privilege(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	if (may_have_port(id, cm_port_keeper(id, addr), addr->port))
		return 0;
	return cm_refuse(id, -EACCES, "port %u needs CAP_NET_BIND_SERVICE", addr->port);
}

/* Returns the port that has the address, NULL if it is no one port's, or an ERR_PTR(). */
static struct rnicpi_cm_port *find_holder(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	struct rnicpi_cm_port *port;
	struct net_device *netdev;

	if (rnicpi_cm_is_wildcard(addr) || rnicpi_cm_is_loopback(addr))
		return NULL;
	if (addr->family == RNICPI_CM_GID)
		return rnicpi_cm_port_of_gid(addr->raw) ?:
		       ERR_PTR(cm_refuse(id, -EADDRNOTAVAIL, "no port has GID %pI6c", addr->raw));
	if (rnicpi_cm_needs_interface(addr) && !addr->ifindex)
		return ERR_PTR(cm_refuse(id, -EINVAL, "a link-local address needs its interface"));

	rcu_read_lock();
	netdev = rnicpi_cm_netdev_with(id->end.id.net, addr);
	if (netdev)
		port = rnicpi_cm_port_of_netdev(id, netdev) ?:
		       ERR_PTR(cm_refuse(id, -ENODEV, "%s is on no RDMA device", netdev->name));
	else
		port = ERR_PTR(cm_refuse(id, -EADDRNOTAVAIL, "no interface has that address"));
	rcu_read_unlock();
	return port;
}

static int bind(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	const char *fault = rnicpi_cm_check_addr(id, addr);
	struct rnicpi_cm_port *port;
	int err;

	if (fault)
		return cm_refuse(id, -EINVAL, "the address %s", fault);
	err = rnicpi_cm_expect(id, BIT(RNICPI_CM_IDLE), "bind") ?: check_privilege(id, addr);
	if (err)
		return err;
	port = find_holder(id, addr);
	if (IS_ERR(port))
		return PTR_ERR(port);
	if (port && id->port && port != id->port)
		return cm_refuse(id, -EADDRNOTAVAIL, "the address is on %s, and the ID on %s",
				 port->device->attr.name, id->port->device->attr.name);

	id->end.id.local = *addr;
	id->ip_only = addr->family == RNICPI_CM_ANY && !may_have_port(id, &init_net, addr->port);
	err = cm_only_listeners_take_ports(id) ? 0 : rnicpi_cm_take_port(id);
	if (err) {
		id->end.id.local = (struct rnicpi_cm_addr){};
		id->ip_only = false;
		return err;
	}
	if (port && !id->port)
		rnicpi_cm_set_port(id, port);
	cm_set_state(id, RNICPI_CM_BOUND);
	return 0;
}

static int undo_bind(struct cm_id *id, bool had_port, int err)
{
	/* Its device may have gone meanwhile. */
	if (id->state != RNICPI_CM_BOUND)
		return rnicpi_cm_expect(id, BIT(RNICPI_CM_BOUND), "bind");
	refuse_reserved(id, err);
	give_up_port(id);
	if (id->port && !had_port)
		rnicpi_cm_unset_port(id);
	id->end.id.local = (struct rnicpi_cm_addr){};
	id->ip_only = false;
	cm_set_state(id, RNICPI_CM_IDLE);
	return err;
}

static int bind_and_reserve(struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	bool had_port;
	int err;

	rnicpi_cm_lock();
	had_port = id->port;
	err = bind(id, addr);
	rnicpi_cm_unlock();
	if (err || cm_only_listeners_take_ports(id))
		return err;
	err = rnicpi_cm_reserve_port(id);
	return err ? cm_locked(undo_bind(id, had_port, err)) : 0;
}

/**
 * rnicpi_cm_bind() - give an ID its own address and port
 * @id: a new ID
 * @addr: the address. One that is not a wildcard ties the ID to its device.
 *
 * Return: 0, -EADDRINUSE, -EADDRNOTAVAIL, -ENODEV if the address is not of an
 * RDMA device, -EACCES if the caller may not have the port, -EINVAL or -ENOMEM.
 */
int rnicpi_cm_bind(struct rnicpi_cm_id *id, const struct rnicpi_cm_addr *addr)
{
	for (int i = 0; i < MAX_PICKS; i++) {
		int err = bind_and_reserve(cm_id_of(id), addr);

		if (err != -EADDRINUSE || addr->port)
			return err;
	}
	return cm_locked(cm_refuse(cm_id_of(id), -EADDRNOTAVAIL,
				   "Linux's RDMA CM has the ports that are free here"));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_bind);

/* A device is told of a listener once, through the first of its ports that listens. */
static bool speaks_for_device(const struct rnicpi_cm_port *port)
{
	for (const struct rnicpi_cm_port *other = port->device->cm_ports; other < port; other++)
		if (other->ops == port->ops)
			return false;
	return port->ops->listen;
}

static void unlisten_before(struct cm_id *id, const struct rnicpi_cm_port *stop)
{
	struct rnicpi_cm_port *port;

	list_for_each_entry(port, &rnicpi_cm_ports, node) {
		if (port == stop)
			break;
		if (speaks_for_device(port))
			port->ops->unlisten(port->device, &id->end);
	}
}

static int listen_everywhere(struct cm_id *id)
{
	struct rnicpi_cm_port *port;
	int err;

	list_for_each_entry(port, &rnicpi_cm_ports, node) {
		err = speaks_for_device(port) ? port->ops->listen(port->device, &id->end) : 0;
		if (err) {
			unlisten_before(id, port);
			return err;
		}
	}
	return 0;
}

static int listen(struct cm_id *id, u32 backlog)
{
	int err = rnicpi_cm_expect(id, BIT(RNICPI_CM_BOUND), "listen") ?: listen_everywhere(id);

	if (err)
		return err;
	id->backlog_limit = min_not_zero(backlog, (u32)RNICPI_CM_MAX_BACKLOG);
	id->memcg = get_mem_cgroup_from_mm(current->mm);
	cm_set_state(id, RNICPI_CM_LISTENING);
	return 0;
}

/**
 * rnicpi_cm_listen() - take requests for an ID's address and port
 * @id: a bound ID
 * @backlog: how many requests may wait for the handler; 0, or more than
 *	RNICPI_CM_MAX_BACKLOG, gives that. InfiniBand's CM leaves a further request for a
 *	connection unanswered, so that it is sent again; any other is refused.
 *
 * Return: 0, -EINVAL, or -EADDRINUSE where binding does not take the port.
 */
int rnicpi_cm_listen(struct rnicpi_cm_id *id, u32 backlog)
{
	struct cm_id *private = cm_id_of(id);
	int err;

	if (!cm_only_listeners_take_ports(private))
		return cm_locked(listen(private, backlog));

	err = cm_locked(rnicpi_cm_expect(private, BIT(RNICPI_CM_BOUND), "listen") ?:
			rnicpi_cm_take_port(private));
	if (err)
		return err;
	err = rnicpi_cm_reserve_port(private);
	rnicpi_cm_lock();
	err = err ? refuse_reserved(private, err) : listen(private, backlog);
	if (err)
		give_up_port(private);
	rnicpi_cm_unlock();
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_cm_listen);

/* Tells a device that connects by itself of all listeners, as it comes or goes. */
void rnicpi_cm_offer_listeners(struct rnicpi_device *device, bool offer)
{
	const struct rnicpi_cm_ops *ops = device->ops->cm;
	struct cm_id *id;
	u32 bucket;

	if (!rnicpi_any_port_can(device, RNICPI_PORT_CAP_OWN_CM) || !ops->listen)
		return;
	hash_for_each(bound, bucket, id, bound_node) {
		if (id->state != RNICPI_CM_LISTENING)
			continue;
		if (!offer)
			ops->unlisten(device, &id->end);
		else if (ops->listen(device, &id->end))
			pr_warn("rnicpi: %s cannot listen: %s\n", device->attr.name, id->refusal);
	}
}

void rnicpi_cm_unbind(struct cm_id *id)
{
	if (id->state == RNICPI_CM_LISTENING)
		unlisten_before(id, NULL);
	while (id->backlog_length)
		rnicpi_cm_retire(list_first_entry(&id->backlog, struct cm_id, owner_node));
	give_up_port(id);
}
