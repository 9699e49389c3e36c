// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The life of a fabric's management.
 */
#include <linux/slab.h>

#include "mgmt/routing/routing.h"
#include "mgmt.h"

/* The capabilities that software may claim. */
#define SOFTWARE_CAPS                                                                       \
	(IB_PORT_SM | IB_PORT_CM_SUP | IB_PORT_SNMP_TUNNEL_SUP | IB_PORT_DEVICE_MGMT_SUP | \
	 IB_PORT_VENDOR_CLASS_SUP | IB_PORT_BOOT_MGMT_SUP)

struct workqueue_struct *sim_mgmt_queue;

int sim_mgmt_init(void)
{
	/* Programs spin, a real-time one keeps its CPU, and a manager waits for each answer. */
	sim_mgmt_queue = alloc_workqueue("rnicpi_agents", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return sim_mgmt_queue ? 0 : -ENOMEM;
}

void sim_mgmt_exit(void)
{
	destroy_workqueue(sim_mgmt_queue);
}

static void sweep_work(struct work_struct *work)
{
	struct sim_fabric *fabric = container_of(work, struct sim_mgmt, sweep_work.work)->fabric;

	mutex_lock(&fabric->lock);
	if (!fabric->mgmt->stopped && sim_sms_catch_up(fabric))
		queue_delayed_work(system_dfl_wq, &fabric->mgmt->sweep_work, HZ);
	mutex_unlock(&fabric->lock);
}

void sim_link_changed(struct sim_port *port)
{
	struct sim_mgmt *mgmt = port->node->fabric->mgmt;

	if (sim_is_switch(port->node)) {
		port->node->port_state_changed = true;
		sim_trap_link_change(port->node->ports);
	}
	port->subnet->sm->stale = true;
	sim_routing_changed(mgmt->fabric, true);
	queue_delayed_work(system_dfl_wq, &mgmt->sweep_work, 0);
}

void sim_long_haul_changed(struct sim_fabric *fabric)
{
	sim_routing_changed(fabric, true);
}

static int make_ports(struct sim_mgmt *mgmt)
{
	struct sim_fabric *fabric = mgmt->fabric;
	struct sim_port_mgmt *next;
	struct sim_node *node;
	struct sim_port *port;

	/* A switch has a port 0 too. */
	next = kvcalloc(fabric->num_ports + fabric->num_switches, sizeof(*next), GFP_KERNEL);
	if (!next)
		return -ENOMEM;
	mgmt->ports = next;
	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node) {
			port->mgmt = next++;
			port->mgmt->link_down_default = RNICPI_PHYS_POLLING;
		}
	}
	return 0;
}

static void free_ports(struct sim_mgmt *mgmt)
{
	for (u32 i = 0; mgmt->ports && i < mgmt->fabric->num_ports + mgmt->fabric->num_switches;
	     i++)
		kfree(mgmt->ports[i].zeros);
	kvfree(mgmt->ports);
}

static int bring_up(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node)
			if (port->state == RNICPI_PORT_DOWN)
				sim_link_train(port);
		cond_resched();
	}
	return sim_sms_catch_up(fabric);
}

/* Bring the links up and sweep. Whatever the result, sim_mgmt_stop() and _free() follow. */
int sim_mgmt_start(struct sim_fabric *fabric)
{
	struct sim_mgmt *mgmt = kzalloc(sizeof(*mgmt), GFP_KERNEL);
	int err;

	if (!mgmt)
		return -ENOMEM;
	fabric->mgmt = mgmt;
	mgmt->fabric = fabric;
	spin_lock_init(&mgmt->lock);
	INIT_LIST_HEAD(&mgmt->inbox);
	INIT_LIST_HEAD(&mgmt->new_traps);
	INIT_LIST_HEAD(&mgmt->traps);
	INIT_LIST_HEAD(&mgmt->sa_transfers);
	INIT_WORK(&mgmt->inbox_work, sim_inbox_work);
	INIT_DELAYED_WORK(&mgmt->sweep_work, sweep_work);
	INIT_DELAYED_WORK(&mgmt->trap_work, sim_trap_work);
	INIT_DELAYED_WORK(&mgmt->sa_work, sim_sa_work);
	INIT_DELAYED_WORK(&mgmt->routing.work, sim_routing_work);

	/* A link that comes up asks for a sweep, so none may until the manager is whole. */
	mutex_lock(&fabric->lock);
	err = make_ports(mgmt)		       ?:
		      sim_sms_init(fabric)     ?:
		      sim_routing_init(fabric) ?:
						 bring_up(fabric);
	if (!err)
		sim_routing_changed(fabric, true);
	mutex_unlock(&fabric->lock);
	if (!err)
		sim_routing_settle(fabric);
	return err;
}

/* No node is attached. On return management sends nothing, and takes nothing in. */
void sim_mgmt_stop(struct sim_fabric *fabric)
{
	struct sim_mgmt *mgmt = fabric->mgmt;

	if (!mgmt)
		return;
	mutex_lock(&fabric->lock);
	spin_lock_bh(&mgmt->lock);
	mgmt->stopped = true;
	spin_unlock_bh(&mgmt->lock);
	mutex_unlock(&fabric->lock);

	cancel_work_sync(&mgmt->inbox_work);
	cancel_delayed_work_sync(&mgmt->sweep_work);
	cancel_delayed_work_sync(&mgmt->trap_work);
	cancel_delayed_work_sync(&mgmt->sa_work);
	cancel_delayed_work_sync(&mgmt->routing.work);
}

/* The clock has stopped too. */
void sim_mgmt_free(struct sim_fabric *fabric)
{
	struct sim_mgmt *mgmt = fabric->mgmt;
	struct sim_mad *item, *next;

	if (!mgmt)
		return;
	list_for_each_entry_safe(item, next, &mgmt->inbox, node)
		kfree(item);
	sim_traps_free(mgmt);
	sim_routing_cleanup(fabric);
	sim_sms_cleanup(fabric);
	free_ports(mgmt);
	kfree(mgmt);
}

/* This takes the fabric's lock. */
void sim_mgmt_modify_port(struct sim_port *port, u32 set, u32 clear)
{
	struct sim_fabric *fabric = port->node->fabric;
	u32 old, new;

	mutex_lock(&fabric->lock);
	old = port->mgmt->cap_mask;
	new = (old | set) & ~clear & SOFTWARE_CAPS;
	WRITE_ONCE(port->mgmt->cap_mask, new);
	if ((old ^ new) & IB_PORT_SM) {
		sim_sm_count_rival(port->subnet->sm, new & IB_PORT_SM);
		queue_delayed_work(system_dfl_wq, &fabric->mgmt->sweep_work, 0);
	}
	if (old != new)
		sim_trap_capability_change(port);
	mutex_unlock(&fabric->lock);
}

/* For an adapter. NULL brings back the one that was loaded. This takes the fabric's lock. */
void sim_mgmt_set_description(struct sim_node *node, const char *text)
{
	struct sim_port *port;
	bool changes;

	mutex_lock(&node->fabric->lock);
	changes = strcmp(sim_node_description(node), text ?: node->description);
	if (text)
		strscpy(node->written_description, text, sizeof(node->written_description));
	node->is_written = text;
	sim_for_each_port(port, node)
		if (changes)
			sim_trap_description_change(port);
	mutex_unlock(&node->fabric->lock);
}
