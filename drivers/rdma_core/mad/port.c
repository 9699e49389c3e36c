// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A port's MAD service: its life, its queues and its worker.
 */
#include <linux/slab.h>

#include "port.h"

#define MIN_ROUND_TRIP_MS 50
#define MAX_ROUND_TRIP_MS 10000

static struct workqueue_struct *workers;

int rnicpi_mad_init(void)
{
	/* Programs that poll may keep every CPU busy, and a real-time one never leaves its own. */
	workers = alloc_workqueue("rnicpi_mad", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return workers ? 0 : -ENOMEM;
}

void rnicpi_mad_exit(void)
{
	destroy_workqueue(workers);
}

/* Returns NULL unless the port has MADs. It lasts as long as the device's memory. */
struct rnicpi_mad_port *rnicpi_mad_port(struct rnicpi_device *device, u32 number)
{
	/* Pairs with rnicpi_mad_start(): a provider may call in while it registers. */
	struct rnicpi_mad_port *ports = smp_load_acquire(&device->mad_ports);

	if (!ports || !rnicpi_port_can(device, number, RNICPI_PORT_CAP_MAD))
		return NULL;
	return &ports[number - 1];
}

void rnicpi_mad_kick(struct rnicpi_mad_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!port->stopped)
		mod_delayed_work(workers, &port->work, 0);
}

void rnicpi_mad_set_alarm(struct rnicpi_mad_port *port, unsigned long when)
{
	if (!port->alarm_set || time_before(when, port->alarm))
		port->alarm = when;
	port->alarm_set = true;
}

/* How long an answer may take, in jiffies, by what the SM says of the subnet. */
unsigned long rnicpi_mad_round_trip(struct rnicpi_mad_port *port)
{
	struct rnicpi_port_attr attr = {};
	u64 one_way_ns;

	port->device->ops->query_port(port->device, port->number, &attr);
	one_way_ns = 4096ULL << min(attr.subnet_timeout, 31U);
	return msecs_to_jiffies(clamp_t(u64, 2 * one_way_ns / NSEC_PER_MSEC, MIN_ROUND_TRIP_MS,
					MAX_ROUND_TRIP_MS));
}

int rnicpi_mad_enqueue(struct rnicpi_mad_port *port, struct mad_queue *queue,
		       const struct rnicpi_mad_addr *peer, const struct ib_mad *mad)
{
	struct mad_packet *packet = kmalloc(sizeof(*packet), GFP_ATOMIC | __GFP_NOWARN);
	unsigned long flags;
	int err = 0;

	if (packet) {
		packet->peer = *peer;
		packet->mad = *mad;
	}
	spin_lock_irqsave(&port->lock, flags);
	if (port->stopped) {
		err = -ENODEV;
	} else if (!packet || queue->length == RNICPI_MAD_QUEUE_DEPTH) {
		err = -ENOBUFS;
	} else {
		list_add_tail(&packet->node, &queue->packets);
		if (!queue->length++)
			rnicpi_mad_kick(port);
	}
	if (queue == &port->inbox) {
		port->counters.received += !err;
		port->counters.overflowed += err == -ENOBUFS;
	}
	spin_unlock_irqrestore(&port->lock, flags);
	if (err)
		kfree(packet);
	return err;
}

struct mad_packet *rnicpi_mad_dequeue(struct rnicpi_mad_port *port, struct mad_queue *queue)
{
	struct mad_packet *packet;

	spin_lock_irq(&port->lock);
	packet = list_first_entry_or_null(&queue->packets, struct mad_packet, node);
	if (packet) {
		list_del(&packet->node);
		queue->length--;
	}
	spin_unlock_irq(&port->lock);
	return packet;
}

bool rnicpi_mad_arrive(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
		       const struct ib_mad *mad)
{
	return !rnicpi_mad_enqueue(port, &port->inbox, from, mad);
}

/**
 * rnicpi_receive_mad() - hand the core a MAD that the adapter's own agents do not want
 * @device: the device, registered or not
 * @from: the way back, with the port that it came in by
 * @mad: as it was on the wire; it is copied
 *
 * Return: false if it was dropped, for lack of room or of a registered device.
 */
bool rnicpi_receive_mad(struct rnicpi_device *device, const struct rnicpi_mad_addr *from,
			const struct ib_mad *mad)
{
	struct rnicpi_mad_port *port = rnicpi_mad_port(device, from->av.port);

	return port && rnicpi_mad_arrive(port, from, mad);
}
EXPORT_SYMBOL_GPL(rnicpi_receive_mad);

void rnicpi_mad_port_event(struct rnicpi_device *device, u32 number, enum rnicpi_event_type type)
{
	struct rnicpi_mad_port *port = rnicpi_mad_port(device, number);
	unsigned long flags;

	if (!port || type >= BITS_PER_TYPE(port->events))
		return;
	spin_lock_irqsave(&port->lock, flags);
	port->events |= BIT(type);
	rnicpi_mad_kick(port);
	spin_unlock_irqrestore(&port->lock, flags);
}

/**
 * rnicpi_query_mad_counters() - read what has become of a port's MADs
 * @device: the device
 * @port: counted from 1
 * @counters: filled in
 *
 * Return: 0, or -EOPNOTSUPP if there is no such port with MADs.
 */
int rnicpi_query_mad_counters(struct rnicpi_device *device, u32 port,
			      struct rnicpi_mad_counters *counters)
{
	struct rnicpi_mad_port *service = rnicpi_mad_port(device, port);
	unsigned long flags;

	if (!service)
		return -EOPNOTSUPP;
	spin_lock_irqsave(&service->lock, flags);
	*counters = service->counters;
	spin_unlock_irqrestore(&service->lock, flags);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_query_mad_counters);

static void run_inbox(struct rnicpi_mad_port *port)
{
	for (u32 i = 0; i < MAD_BUDGET; i++) {
		struct mad_packet *packet = rnicpi_mad_dequeue(port, &port->inbox);

		if (!packet)
			return;
		rnicpi_mad_dispatch(port, packet);
		kfree(packet);
	}
}

static void run_alarm(struct rnicpi_mad_port *port)
{
	if (!port->alarm_set || time_before(jiffies, port->alarm))
		return;
	port->alarm_set = false;
	rnicpi_mad_expire_sends(port);
	rnicpi_rmpp_expire(port);
}

static void plan_next_run(struct rnicpi_mad_port *port)
{
	spin_lock_irq(&port->lock);
	if (port->inbox.length || port->tap_outbox.length || !list_empty(&port->due))
		rnicpi_mad_kick(port);
	else if (port->alarm_set && !port->stopped)
		/* This leaves alone a kick that came during the run. */
		queue_delayed_work(workers, &port->work, max_t(long, port->alarm - jiffies, 0));
	spin_unlock_irq(&port->lock);
}

static void port_work(struct work_struct *work)
{
	struct rnicpi_mad_port *port = container_of(work, struct rnicpi_mad_port, work.work);

	mutex_lock(&port->mutex);
	rnicpi_sa_catch_up(port);
	/* Arrivals come before the alarm, so that a late worker causes no time-out. */
	run_inbox(port);
	run_alarm(port);
	rnicpi_tap_run_sends(port, MAD_BUDGET);
	rnicpi_mad_run_sends(port);
	plan_next_run(port);
	mutex_unlock(&port->mutex);
}

static void port_setup(struct rnicpi_mad_port *port, struct rnicpi_device *device, u32 number)
{
	const struct rnicpi_mad_agent_init sa = {
		.port = number,
		.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
		.class_version = RNICPI_SA_CLASS_VERSION,
	};

	port->device = device;
	port->number = number;
	INIT_DELAYED_WORK(&port->work, port_work);
	spin_lock_init(&port->lock);
	mutex_init(&port->mutex);
	mutex_init(&port->ops_lock);
	INIT_LIST_HEAD(&port->inbox.packets);
	INIT_LIST_HEAD(&port->tap_outbox.packets);
	INIT_LIST_HEAD(&port->due);
	INIT_LIST_HEAD(&port->waiting);
	INIT_LIST_HEAD(&port->agents);
	INIT_LIST_HEAD(&port->newcomers);
	INIT_LIST_HEAD(&port->assemblies);
	INIT_LIST_HEAD(&port->assembled);
	INIT_LIST_HEAD(&port->groups);
	rnicpi_mad_agent_setup(&port->sa_agent, port, &sa);
}

/* Returns memory for rnicpi_mad_start() or kvfree(), NULL if none is needed, or an ERR_PTR(). */
struct rnicpi_mad_port *rnicpi_mad_prepare(struct rnicpi_device *device)
{
	struct rnicpi_mad_port *ports;

	if (!rnicpi_any_port_can(device, RNICPI_PORT_CAP_MAD))
		return NULL;
	ports = kvcalloc(device->attr.num_ports, sizeof(*ports), GFP_KERNEL);
	if (!ports)
		return ERR_PTR(-ENOMEM);
	for (u32 i = 0; i < device->attr.num_ports; i++)
		port_setup(&ports[i], device, i + 1);
	return ports;
}

void rnicpi_mad_start(struct rnicpi_device *device, struct rnicpi_mad_port *ports)
{
	/* Pairs with rnicpi_mad_port(). */
	smp_store_release(&device->mad_ports, ports);
}

static void port_stop(struct rnicpi_mad_port *port)
{
	struct mad_packet *packet;

	/* From here on no box takes anything, and nothing kicks. */
	spin_lock_irq(&port->lock);
	WRITE_ONCE(port->stopped, true);
	spin_unlock_irq(&port->lock);
	cancel_delayed_work_sync(&port->work);

	mutex_lock(&port->mutex);
	while ((packet = rnicpi_mad_dequeue(port, &port->inbox)))
		kfree(packet);
	rnicpi_tap_run_sends(port, RNICPI_MAD_QUEUE_DEPTH);
	rnicpi_mad_end_sends(port, NULL, -ENODEV);
	rnicpi_rmpp_end_all(port, NULL);
	rnicpi_sa_stop(port);
	mutex_unlock(&port->mutex);
	rnicpi_mad_drop_caps(port);
}

/* Ends all that is under way. Agents, taps and members may be given back later. */
void rnicpi_mad_stop(struct rnicpi_device *device)
{
	for (u32 number = 1; number <= device->attr.num_ports; number++) {
		struct rnicpi_mad_port *port = rnicpi_mad_port(device, number);

		if (port)
			port_stop(port);
	}
	/* For calls in any context that saw a port running, and are in an op. */
	if (device->mad_ports)
		synchronize_rcu_expedited();
}
