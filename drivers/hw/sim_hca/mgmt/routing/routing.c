// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * When routers and SAs speak: as soon as they have news, and at every hello. They
 * share one worker, but each goes only by what it has heard itself.
 */
#include <linux/slab.h>

#include "routing.h"

#define HELLO_JIFFIES		HZ
/* News crosses one router a round, and bad news may have to count up to the limit. */
#define MAX_SETTLING_ROUNDS	(4 * SIM_MAX_METRIC)

static int router_create(struct sim_node *node)
{
	struct sim_neighbour *neighbour;
	struct sim_port *port;

	node->router = kzalloc(struct_size(node->router, gateways, node->num_ports + 1),
			       GFP_KERNEL);
	if (!node->router)
		return -ENOMEM;
	sim_for_each_port(port, node) {
		struct sim_gateway *gateway = sim_gateway(port);

		gateway->neighbours = sim_neighbours_create(port->subnet, port);
		if (!gateway->neighbours)
			return -ENOMEM;
		sim_for_each_neighbour(neighbour, gateway->neighbours)
			if (neighbour->port == port)
				gateway->self = neighbour;
	}
	return 0;
}

/* Whatever the result, sim_routing_cleanup() follows. */
int sim_routing_init(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;
	struct sim_node *node;

	sim_for_each_router(node, fabric)
		if (router_create(node))
			return -ENOMEM;
	sim_for_each_subnet(subnet, fabric) {
		if (!subnet->num_gateways)
			continue;
		subnet->sm->neighbours = sim_neighbours_create(subnet, NULL);
		if (!subnet->sm->neighbours)
			return -ENOMEM;
	}
	fabric->mgmt->routing.next_hello = jiffies;
	return 0;
}

void sim_routing_cleanup(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_subnet(subnet, fabric)
		if (subnet->sm)
			sim_neighbours_free(subnet->sm->neighbours);
	sim_for_each_router(node, fabric) {
		if (!node->router)
			continue;
		sim_for_each_port(port, node)
			sim_neighbours_free(sim_gateway(port)->neighbours);
		kfree(rcu_access_pointer(node->router->statics));
		kfree(node->router);
	}
}

/* With @advertise_all, everyone speaks, news or not. */
void sim_routing_changed(struct sim_fabric *fabric, bool advertise_all)
{
	struct sim_routing *routing = &fabric->mgmt->routing;

	if (!fabric->num_routers || fabric->mgmt->stopped)
		return;
	routing->advertise_all |= advertise_all;
	/* The tick lets changes gather, and bounds what a restless peer can cost. */
	if (!routing->changed)
		mod_delayed_work(sim_mgmt_queue, &routing->work, 1);
	routing->changed = true;
}

struct round {
	struct sim_advert **adverts; /* room for one router's */
	bool hello_due;
	bool advertise_all;
	bool changed;
};

static void advertise(struct round *round, struct sim_port *port, struct sim_neighbours *neighbours,
		      struct sim_neighbour *self, struct sim_advert *advert)
{
	bool is_news = sim_neighbours_publish(neighbours, self, advert);
	struct sim_mgmt *mgmt = port->node->fabric->mgmt;

	round->changed |= is_news;
	if (!is_news && !round->advertise_all)
		return;
	sim_advert_send(port, !self->port, sim_advert_of(neighbours, self));
	/* The inbox's worker waits for our lock, and a whole round may not fit. */
	sim_inbox_serve(mgmt, READ_ONCE(mgmt->inbox_count));
}

static void advertise_router(struct round *round, struct sim_node *node)
{
	struct sim_port *port;

	sim_for_each_port(port, node) {
		struct sim_gateway *gateway = sim_gateway(port);

		round->adverts[port->number] = NULL;
		if (sim_gateway_works(port))
			sim_neighbours_age(gateway->neighbours, gateway->self, round->hello_due);
		else
			sim_neighbours_clear(gateway->neighbours);
	}
	/* If memory is short, the next hello tries again. */
	sim_router_compose(node, round->adverts);
	sim_for_each_port(port, node)
		if (round->adverts[port->number])
			advertise(round, port, sim_gateway(port)->neighbours,
				  sim_gateway(port)->self, round->adverts[port->number]);
}

static void advertise_sa(struct round *round, struct sim_sm *sm, bool changed)
{
	struct sim_neighbour *self = sim_sa_neighbour(sm->neighbours);
	struct sim_advert *advert;

	if (sm->external_sms) {
		sim_neighbours_clear(sm->neighbours);
		return;
	}
	if (sim_neighbours_age(sm->neighbours, self, round->hello_due) || changed)
		sim_sa_follow_routers(sm);
	advert = sim_sa_compose(sm);
	if (advert)
		advertise(round, sm->home, sm->neighbours, self, advert);
}

static void run_round(struct sim_fabric *fabric, struct round *round)
{
	struct sim_routing *routing = &fabric->mgmt->routing;
	bool changed = routing->changed;
	struct sim_subnet *subnet;
	struct sim_node *node;

	round->hello_due = time_after_eq(jiffies, routing->next_hello);
	round->advertise_all = round->hello_due || routing->advertise_all;
	if (round->hello_due)
		routing->next_hello = jiffies + HELLO_JIFFIES;
	routing->advertise_all = false;
	routing->changed = false;
	sim_for_each_router(node, fabric)
		advertise_router(round, node);
	sim_for_each_subnet(subnet, fabric)
		if (subnet->num_gateways)
			advertise_sa(round, subnet->sm, changed);
	/* A router's place on the tree depends on its own routes too. */
	if (round->changed)
		sim_routing_changed(fabric, false);
}

void sim_routing_work(struct work_struct *work)
{
	struct sim_mgmt *mgmt = container_of(work, struct sim_mgmt, routing.work.work);
	struct round round = {
		.adverts = kcalloc(RNICPI_SIM_MAX_NODE_PORTS + 1, sizeof(*round.adverts),
				   GFP_KERNEL),
	};

	mutex_lock(&mgmt->fabric->lock);
	if (!mgmt->stopped) {
		if (round.adverts)
			run_round(mgmt->fabric, &round);
		queue_delayed_work(sim_mgmt_queue, &mgmt->routing.work,
				   max_t(long, mgmt->routing.next_hello - jiffies, 1));
	}
	mutex_unlock(&mgmt->fabric->lock);
	kfree(round.adverts);
}

/* Without the fabric's lock. Adverts that a link holds up are not waited for. */
void sim_routing_settle(struct sim_fabric *fabric)
{
	struct sim_mgmt *mgmt = fabric->mgmt;

	for (int i = 0; fabric->num_routers && i < MAX_SETTLING_ROUNDS; i++) {
		bool changed;

		flush_work(&mgmt->inbox_work);
		mutex_lock(&fabric->lock);
		changed = mgmt->routing.changed;
		mutex_unlock(&fabric->lock);
		if (changed)
			flush_delayed_work(&mgmt->routing.work);
		else if (!READ_ONCE(mgmt->inbox_count))
			return;
	}
}
