// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The ports that make connections: their life, and finding one for an address.
 */
#include <linux/slab.h>

#include "cm.h"

#define GID_PREFIX_SIZE 8

LIST_HEAD(rnicpi_cm_ports);

int rnicpi_cm_init(void)
{
	int err = rnicpi_cm_events_init();

	if (err)
		return err;
	err = rnicpi_ib_cm_init();
	if (err)
		goto no_ib;
	err = rnicpi_cm_resolver_init();
	if (!err)
		return 0;

	rnicpi_ib_cm_exit();
no_ib:
	rnicpi_cm_events_exit();
	return err;
}

void rnicpi_cm_exit(void)
{
	rnicpi_cm_resolver_exit();
	rnicpi_cm_timers_exit();
	rnicpi_ib_cm_exit();
	rnicpi_cm_events_exit();
}

/* Returns memory for rnicpi_cm_start() or kvfree(), or NULL. No lock is needed. */
struct rnicpi_cm_port *rnicpi_cm_prepare(struct rnicpi_device *device,
					 struct rnicpi_mad_port *mad_ports)
{
	struct rnicpi_cm_port *ports = kvcalloc(device->attr.num_ports, sizeof(*ports), GFP_KERNEL);

	for (u32 i = 0; ports && i < device->attr.num_ports; i++) {
		struct rnicpi_cm_port *port = &ports[i];

		port->device = device;
		port->number = i + 1;
		INIT_LIST_HEAD(&port->node);
		INIT_LIST_HEAD(&port->ids);
		INIT_LIST_HEAD(&port->conns);
		if (rnicpi_port_can(device, port->number, RNICPI_PORT_CAP_OWN_CM))
			port->ops = device->ops->cm;
		else if (rnicpi_port_can(device, port->number, RNICPI_PORT_CAP_IB_CM))
			rnicpi_ib_cm_open(port, &mad_ports[i]);
	}
	return ports;
}

/* This and the next take the mutex themselves. */
void rnicpi_cm_start(struct rnicpi_device *device, struct rnicpi_cm_port *ports)
{
	rnicpi_cm_lock();
	WRITE_ONCE(device->cm_ports, ports);
	for (u32 i = 0; i < device->attr.num_ports; i++)
		if (ports[i].ops)
			list_add_tail(&ports[i].node, &rnicpi_cm_ports);
	rnicpi_cm_offer_listeners(device, true);
	rnicpi_cm_unlock();
}

static void lose_device(struct cm_id *id)
{
	if (id->listener) {
		struct cm_id *listener = id->listener;

		rnicpi_cm_retire(id);
		rnicpi_cm_announce(listener);
		return;
	}
	rnicpi_cm_release(id);
	id->error = -ENODEV;
	snprintf(id->reason, sizeof(id->reason), "%s has been removed",
		 id->end.id.device->attr.name);
	rnicpi_cm_raise(id, RNICPI_CM_EVENT_DEVICE_REMOVED);
}

/* The MAD service still runs, so each peer is told, though only once. */
void rnicpi_cm_stop(struct rnicpi_device *device)
{
	rnicpi_cm_lock();
	rnicpi_cm_offer_listeners(device, false);
	for (u32 i = 0; i < device->attr.num_ports; i++)
		list_del_init(&device->cm_ports[i].node);
	for (u32 i = 0; i < device->attr.num_ports; i++) {
		struct rnicpi_cm_port *port = &device->cm_ports[i];

		while (!list_empty(&port->ids)) {
			lose_device(list_first_entry(&port->ids, struct cm_id, port_node));
			cond_resched();
		}
		rnicpi_ib_cm_drop_conns(port);
	}
	rnicpi_cm_unlock();
}

/* An ID gets a port once, and keeps its device's memory. */
void rnicpi_cm_set_port(struct cm_id *id, struct rnicpi_cm_port *port)
{
	kref_get(&port->device->kref);
	id->port = port;
	id->end.id.device = port->device;
	id->end.id.port = port->number;
	list_add_tail(&id->port_node, &port->ids);
}

/* For a bind that fails after all. */
void rnicpi_cm_unset_port(struct cm_id *id)
{
	list_del_init(&id->port_node);
	rnicpi_put_device(id->end.id.device);
	id->port = NULL;
	id->end.id.device = NULL;
	id->end.id.port = 0;
}

struct rnicpi_cm_port *rnicpi_cm_port_at(struct rnicpi_device *device, u32 number)
{
	struct rnicpi_cm_port *port;

	list_for_each_entry(port, &rnicpi_cm_ports, node)
		if (port->device == device && port->number == number)
			return port;
	return NULL;
}

/* The caller of this and the next is an RCU reader. */
bool rnicpi_cm_port_has_netdev(struct rnicpi_cm_port *port, const struct net_device *netdev)
{
	if (port->device->net_port)
		return rnicpi_is_on_netdev(port->device, netdev);
	return port->ops->has_netdev(port->device, port->number, netdev);
}

/* Of an interface's devices, the ID's own comes first, and then the oldest. */
struct rnicpi_cm_port *rnicpi_cm_port_of_netdev(const struct cm_id *id,
						const struct net_device *netdev)
{
	struct rnicpi_cm_port *port;

	if (id->port && rnicpi_cm_port_has_netdev(id->port, netdev))
		return id->port;
	list_for_each_entry(port, &rnicpi_cm_ports, node)
		if (rnicpi_cm_port_has_netdev(port, netdev))
			return port;
	return NULL;
}

struct rnicpi_cm_port *rnicpi_cm_port_of_gid(const u8 *gid)
{
	struct rnicpi_cm_port *port;

	list_for_each_entry(port, &rnicpi_cm_ports, node)
		if (port->ops == &rnicpi_ib_cm_ops &&
		    rnicpi_gid_index(port->device, port->number, gid) >= 0)
			return port;
	return NULL;
}

/*
 * Returns the first active port on the GID's subnet, or else the first active
 * one, or NULL. A GID of this machine is reached from another port if there is
 * one, since users mean the fabric to be crossed.
 */
struct rnicpi_cm_port *rnicpi_cm_port_toward(const u8 *gid)
{
	struct rnicpi_cm_port *port, *best = NULL;
	int best_score = 0;

	list_for_each_entry(port, &rnicpi_cm_ports, node) {
		struct rnicpi_port_attr attr = {};
		struct rnicpi_gid local;
		int score = 1;

		if (port->ops != &rnicpi_ib_cm_ops || cm_port_can(port, RNICPI_PORT_CAP_IP))
			continue;
		port->device->ops->query_port(port->device, port->number, &attr);
		port->device->ops->query_gid(port->device, port->number, 0, &local);
		if (gid && !memcmp(local.raw, gid, GID_PREFIX_SIZE))
			score += memcmp(local.raw, gid, sizeof(local)) ? 2 : 1;
		if (attr.state == RNICPI_PORT_ACTIVE && score > best_score) {
			best = port;
			best_score = score;
		}
	}
	return best;
}

/* The rest needs no lock. */

u32 rnicpi_cm_num_counters(const struct rnicpi_device *device, u32 port)
{
	return rnicpi_port_can(device, port, RNICPI_PORT_CAP_IB_CM) ? CM_COUNTERS : 0;
}

void rnicpi_cm_query_counter(struct rnicpi_device *device, u32 port, u32 index,
			     struct rnicpi_counter *counter)
{
	static const char *const names[CM_COUNTERS] = {
		[CM_SENT] = "cm_sent",
		[CM_RECEIVED] = "cm_received",
		[CM_RETRIES] = "cm_retries",
		[CM_TIMEOUTS] = "cm_timeouts",
		[CM_DUPLICATES] = "cm_duplicates",
		[CM_UNEXPECTED] = "cm_unexpected_drops",
		[CM_REJECTS_SENT] = "cm_rejects_sent",
		[CM_STALE] = "cm_stale_connections",
		[CM_OVERFLOWS] = "cm_backlog_overflows",
	};
	struct rnicpi_cm_port *ports = READ_ONCE(device->cm_ports);

	strscpy(counter->name, names[index], sizeof(counter->name));
	counter->value = ports ? READ_ONCE(ports[port - 1].counters[index]) : 0;
}

u32 rnicpi_cm_count_connections(struct rnicpi_device *device)
{
	struct rnicpi_cm_port *ports = READ_ONCE(device->cm_ports);
	u32 count = 0;

	for (u32 i = 0; ports && i < device->attr.num_ports; i++)
		count += READ_ONCE(ports[i].conn_count);
	return count;
}
