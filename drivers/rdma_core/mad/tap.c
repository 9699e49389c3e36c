// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The raw tap, through which a second MAD stack shares a port with our agents.
 */
#include <linux/slab.h>

#include "port.h"

/**
 * rnicpi_open_tap() - take all the MADs of a port that our agents do not
 * @device: the device, whose memory the tap keeps
 * @init: the callback, which may run before this returns
 *
 * Return: the tap, or an ERR_PTR(): -EOPNOTSUPP if there is no such port with
 * MADs; -EINVAL; -EBUSY if it has a tap; -ENODEV or -ENOMEM.
 */
struct rnicpi_mad_tap *rnicpi_open_tap(struct rnicpi_device *device,
				       const struct rnicpi_mad_tap_init *init)
{
	struct rnicpi_mad_port *port = rnicpi_mad_port(device, init->port);
	struct rnicpi_mad_tap *tap;
	int err = 0;

	if (!port)
		return ERR_PTR(-EOPNOTSUPP);
	if (!init->receive)
		return ERR_PTR(-EINVAL);
	tap = kzalloc(sizeof(*tap), GFP_KERNEL);
	if (!tap)
		return ERR_PTR(-ENOMEM);
	tap->port = port;
	tap->init = *init;

	spin_lock_irq(&port->lock);
	if (port->stopped)
		err = -ENODEV;
	else if (port->tap)
		err = -EBUSY;
	else
		port->tap = tap;
	spin_unlock_irq(&port->lock);
	if (err) {
		kfree(tap);
		return ERR_PTR(err);
	}
	kref_get(&device->kref);
	return tap;
}
EXPORT_SYMBOL_GPL(rnicpi_open_tap);

/**
 * rnicpi_close_tap() - send what a tap has queued, and give up its groups and capability bits
 * @tap: the tap, whose device may be gone
 */
void rnicpi_close_tap(struct rnicpi_mad_tap *tap)
{
	struct rnicpi_mad_port *port = tap->port;

	mutex_lock(&port->mutex);
	rnicpi_tap_run_sends(port, RNICPI_MAD_QUEUE_DEPTH);
	rnicpi_sa_tap_closes(port);
	rnicpi_mad_change_caps(port, 0, U32_MAX, &tap->caps);
	spin_lock_irq(&port->lock);
	port->tap = NULL;
	spin_unlock_irq(&port->lock);
	mutex_unlock(&port->mutex);

	kfree(tap);
	rnicpi_put_device(port->device);
}
EXPORT_SYMBOL_GPL(rnicpi_close_tap);

static struct rnicpi_mad_tap *tap_of(struct rnicpi_mad_port *port)
{
	struct rnicpi_mad_tap *tap;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	tap = port->tap;
	spin_unlock_irqrestore(&port->lock, flags);
	return tap;
}

/* Returns whether the other stack has set these capability bits. */
bool rnicpi_tap_holds(struct rnicpi_mad_port *port, u32 bits)
{
	struct rnicpi_mad_tap *tap = tap_of(port);

	return tap && (READ_ONCE(tap->caps) & bits) == bits;
}

bool rnicpi_tap_offer(struct rnicpi_mad_port *port, const struct mad_packet *packet)
{
	struct rnicpi_mad_tap *tap = tap_of(port);

	if (!tap)
		return false;
	rnicpi_sa_tap_receives(port, &packet->mad);
	tap->init.receive(tap->init.data, &packet->peer, &packet->mad);
	return true;
}

/**
 * rnicpi_tap_send() - queue a MAD, to be sent in order and with no hop processing
 * @tap: the tap
 * @to: where to
 * @mad: it is copied
 *
 * Joins and leaves of multicast groups are counted with our own. A leave keeps
 * only the JoinState bits that no member here needs; if there are none, the
 * core answers in the SA's place.
 *
 * Return: 0, -EINVAL for a bad address, -ENOBUFS or -ENODEV.
 */
int rnicpi_tap_send(struct rnicpi_mad_tap *tap, const struct rnicpi_mad_addr *to,
		    const struct ib_mad *mad)
{
	struct rnicpi_mad_port *port = tap->port;

	return rnicpi_mad_check_address(port, to, mad) ?:
	       rnicpi_mad_enqueue(port, &port->tap_outbox, to, mad);
}
EXPORT_SYMBOL_GPL(rnicpi_tap_send);

void rnicpi_tap_run_sends(struct rnicpi_mad_port *port, u32 budget)
{
	while (budget--) {
		struct mad_packet *packet = rnicpi_mad_dequeue(port, &port->tap_outbox);

		if (!packet)
			return;
		if (rnicpi_sa_tap_sends(port, packet))
			rnicpi_mad_emit(port, &packet->peer, &packet->mad);
		kfree(packet);
	}
}

/**
 * rnicpi_tap_process() - give a MAD to the adapter's own agents, and wait for their answer
 * @tap: the tap
 * @mad: a MAD for this very port, after its hop processing
 * @reply: filled in with RNICPI_MAD_REPLIED
 *
 * The other stack's answer to a local SMP of our agents comes this way too,
 * and is consumed.
 *
 * Return: what became of it; RNICPI_MAD_UNCLAIMED if the device is gone.
 */
enum rnicpi_mad_result rnicpi_tap_process(struct rnicpi_mad_tap *tap, const struct ib_mad *mad,
					  struct ib_mad *reply)
{
	enum rnicpi_mad_result result = RNICPI_MAD_UNCLAIMED;
	const struct ib_smp *smp = (const struct ib_smp *)mad;
	struct rnicpi_mad_port *port = tap->port;

	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt &&
	    mad_answers_us(&mad->mad_hdr)) {
		rnicpi_mad_loop_back(port, mad);
		return RNICPI_MAD_CONSUMED;
	}
	mutex_lock(&port->ops_lock);
	if (!READ_ONCE(port->stopped))
		result = port->device->ops->process_mad(port->device, port->number, mad, reply);
	mutex_unlock(&port->ops_lock);
	return result;
}
EXPORT_SYMBOL_GPL(rnicpi_tap_process);

/**
 * rnicpi_tap_modify_port() - change the capability bits that the other stack wants set
 * @tap: the tap, which has one hold on a bit however often it sets it
 * @set: bits to hold
 * @clear: bits to release, if it holds them; this wins over @set
 *
 * Return: 0 or -ENODEV.
 */
int rnicpi_tap_modify_port(struct rnicpi_mad_tap *tap, u32 set, u32 clear)
{
	return rnicpi_mad_change_caps(tap->port, set, clear, &tap->caps);
}
EXPORT_SYMBOL_GPL(rnicpi_tap_modify_port);
