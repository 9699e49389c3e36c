// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Agents: who is offered which request, and whose transaction is whose.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "port.h"

#define MAX_OUI 0xffffff

void rnicpi_mad_agent_setup(struct rnicpi_mad_agent *agent, struct rnicpi_mad_port *port,
			    const struct rnicpi_mad_agent_init *init)
{
	static atomic_t made;

	agent->port = port;
	agent->init = *init;
	agent->id = RNICPI_MAD_FIRST_AGENT + ((u32)atomic_fetch_inc(&made) & S32_MAX);
	/* A peer may still remember transactions from before the module was reloaded. */
	atomic_set(&agent->next_tid, get_random_u32());
}

static bool same_class(const struct rnicpi_mad_agent_init *init, u8 mgmt_class, u8 version, u32 oui)
{
	return init->mgmt_class == mgmt_class && init->class_version == version && init->oui == oui;
}

static bool is_valid(const struct rnicpi_mad_agent_init *init)
{
	if (!init->mgmt_class || !init->handler != !(init->methods[0] | init->methods[1]))
		return false;
	if (mad_class_has_oui(init->mgmt_class))
		return init->oui && init->oui <= MAX_OUI;
	return !init->oui;
}

static int agent_publish(struct rnicpi_mad_port *port, struct rnicpi_mad_agent *agent)
{
	const struct rnicpi_mad_agent_init *init = &agent->init;
	struct rnicpi_mad_agent *other;

	if (port->stopped)
		return -ENODEV;
	list_for_each_entry(other, &port->agents, node) {
		const u64 *taken = other->init.methods;

		if (same_class(&other->init, init->mgmt_class, init->class_version, init->oui) &&
		    (taken[0] & init->methods[0] || taken[1] & init->methods[1]))
			return -EBUSY;
	}
	kref_get(&port->device->kref);
	list_add_tail(&agent->node, &port->agents);
	return 0;
}

/**
 * rnicpi_register_mad_agent() - start sending and receiving one class of MAD
 * @device: the device, whose memory the agent keeps
 * @init: what to receive. The handler may run before this returns.
 * @gfp: GFP_ATOMIC where the caller cannot sleep
 *
 * Return: the agent, or an ERR_PTR(): -EOPNOTSUPP if the port does not carry the
 * class; -EINVAL; -EBUSY if another agent has one of the methods; -ENODEV or -ENOMEM.
 */
struct rnicpi_mad_agent *rnicpi_register_mad_agent(struct rnicpi_device *device,
						   const struct rnicpi_mad_agent_init *init,
						   gfp_t gfp)
{
	struct rnicpi_mad_port *port = rnicpi_mad_port(device, init->port);
	struct rnicpi_mad_agent *agent;
	unsigned long flags;
	int err;

	if (!port || !rnicpi_mad_port_carries(port, init->mgmt_class))
		return ERR_PTR(-EOPNOTSUPP);
	if (!is_valid(init))
		return ERR_PTR(-EINVAL);
	agent = kzalloc(sizeof(*agent), gfp);
	if (!agent)
		return ERR_PTR(-ENOMEM);
	rnicpi_mad_agent_setup(agent, port, init);

	spin_lock_irqsave(&port->lock, flags);
	err = agent_publish(port, agent);
	spin_unlock_irqrestore(&port->lock, flags);
	if (err) {
		kfree(agent);
		return ERR_PTR(err);
	}
	return agent;
}
EXPORT_SYMBOL_GPL(rnicpi_register_mad_agent);

/**
 * rnicpi_unregister_mad_agent() - end an agent and all its sends
 * @agent: the agent, whose device may be gone
 *
 * A single MAD that expects no response is still sent. The other sends are
 * done, with -ECANCELED, before this returns.
 */
void rnicpi_unregister_mad_agent(struct rnicpi_mad_agent *agent)
{
	struct rnicpi_mad_port *port = agent->port;

	mutex_lock(&port->mutex);
	spin_lock_irq(&port->lock);
	agent->closed = true;
	list_del(&agent->node);
	spin_unlock_irq(&port->lock);
	rnicpi_mad_end_sends(port, agent, -ECANCELED);
	rnicpi_rmpp_end_all(port, agent);
	mutex_unlock(&port->mutex);

	kfree(agent);
	rnicpi_put_device(port->device);
}
EXPORT_SYMBOL_GPL(rnicpi_unregister_mad_agent);

/**
 * rnicpi_init_mad() - start a request, with a transaction ID of its own
 * @agent: gives the class, its version and the OUI
 * @mad: zeroed, and then filled in. A directed route gets permissive LIDs.
 * @method: the method
 * @attribute: the attribute's ID
 */
void rnicpi_init_mad(struct rnicpi_mad_agent *agent, struct ib_mad *mad, u8 method, u16 attribute)
{
	const struct rnicpi_mad_agent_init *init = &agent->init;
	u32 serial = atomic_fetch_inc(&agent->next_tid);

	memset(mad, 0, sizeof(*mad));
	mad->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->mad_hdr.mgmt_class = init->mgmt_class;
	mad->mad_hdr.class_version = init->class_version;
	mad->mad_hdr.method = method;
	mad->mad_hdr.tid = cpu_to_be64((u64)agent->id << 32 | serial);
	mad->mad_hdr.attr_id = cpu_to_be16(attribute);

	if (mad_class_has_oui(init->mgmt_class)) {
		u8 *oui = ((struct ib_vendor_mad *)mad)->oui;

		oui[0] = init->oui >> 16;
		oui[1] = init->oui >> 8;
		oui[2] = init->oui;
	} else if (init->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		((struct ib_smp *)mad)->dr_slid = IB_LID_PERMISSIVE;
		((struct ib_smp *)mad)->dr_dlid = IB_LID_PERMISSIVE;
	}
}
EXPORT_SYMBOL_GPL(rnicpi_init_mad);

static bool agent_wants(const struct rnicpi_mad_agent *agent, const struct ib_mad *mad)
{
	const u8 *bytes = ((const struct ib_vendor_mad *)mad)->oui;
	const struct ib_mad_hdr *header = &mad->mad_hdr;
	u32 oui = 0;

	if (mad_class_has_oui(header->mgmt_class))
		oui = bytes[0] << 16 | bytes[1] << 8 | bytes[2];
	return same_class(&agent->init, header->mgmt_class, header->class_version, oui) &&
	       agent->init.methods[header->method / 64] & BIT_ULL(header->method % 64);
}

/* Returns the agent that is to be offered this MAD as a request, or NULL. */
struct rnicpi_mad_agent *rnicpi_mad_find_agent(struct rnicpi_mad_port *port,
					       const struct ib_mad *mad)
{
	struct rnicpi_mad_agent *agent, *found = NULL;

	if (mad_is_response(&mad->mad_hdr))
		return NULL;
	spin_lock_irq(&port->lock);
	list_for_each_entry(agent, &port->agents, node) {
		if (agent_wants(agent, mad)) {
			found = agent;
			break;
		}
	}
	spin_unlock_irq(&port->lock);
	return found;
}
