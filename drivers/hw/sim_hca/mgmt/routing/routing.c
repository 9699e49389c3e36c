// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * When routers and SAs speak: as soon as they have news, and at every beat. They
 * share one worker, but each goes only by what it has heard itself.
 */
#include <linux/slab.h>

#include "fabric/router/router.h"
#include "mgmt/mgmt.h"

#define BEAT_JIFFIES		HZ
/* News crosses one router a round, and bad news may have to count up to the limit. */
#define MAX_SETTLING_ROUNDS	(4 * SIM_MAX_METRIC)

static int router_create(struct sim_node *node)
{
	struct sim_speaker *speaker;
	struct sim_port *port;

	node->router = kzalloc(struct_size(node->router, gateways, node->num_ports + 1),
			       GFP_KERNEL);
	if (!node->router)
		return -ENOMEM;
	sim_for_each_port(port, node) {
		struct sim_gateway *gateway = sim_gateway(port);

		gateway->hearing = sim_hearing_create(port->subnet, port);
		if (!gateway->hearing)
			return -ENOMEM;
		sim_for_each_router_heard(speaker, gateway->hearing)
			if (speaker->port == port)
				gateway->own = speaker;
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
		subnet->sm->hearing = sim_hearing_create(subnet, NULL);
		if (!subnet->sm->hearing)
			return -ENOMEM;
	}
	fabric->mgmt->routing.next_beat = jiffies;
	return 0;
}

void sim_routing_cleanup(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_subnet(subnet, fabric)
		if (subnet->sm)
			sim_hearing_free(subnet->sm->hearing);
	sim_for_each_router(node, fabric) {
		if (!node->router)
			continue;
		sim_for_each_port(port, node)
			sim_hearing_free(sim_gateway(port)->hearing);
		kfree(rcu_access_pointer(node->router->statics));
		kfree(node->router);
	}
}

/* With @say_all, everyone speaks, news or not. */
void sim_routing_changed(struct sim_fabric *fabric, bool say_all)
{
	struct sim_routing *routing = &fabric->mgmt->routing;

	if (!fabric->num_routers || fabric->mgmt->stopped)
		return;
	routing->say_all |= say_all;
	/* The tick lets changes gather, and bounds what a restless peer can cost. */
	if (!routing->changed)
		mod_delayed_work(sim_mgmt_queue, &routing->work, 1);
	routing->changed = true;
}

struct round {
	struct sim_advert **adverts; /* room for one router's */
	bool beat;
	bool say_all;
	bool changed;
};

static void speak(struct round *round, struct sim_port *port, struct sim_hearing *hearing,
		  struct sim_speaker *own, struct sim_advert *advert)
{
	bool is_news = sim_hearing_publish(hearing, own, advert);
	struct sim_mgmt *mgmt = port->node->fabric->mgmt;

	round->changed |= is_news;
	if (!is_news && !round->say_all)
		return;
	sim_advert_send(port, !own->port, sim_heard(hearing, own));
	/* The inbox's worker waits for our lock, and a whole round may not fit. */
	sim_inbox_serve(mgmt, READ_ONCE(mgmt->inbox_count));
}

static void tend_router(struct round *round, struct sim_node *node)
{
	struct sim_port *port;

	sim_for_each_port(port, node) {
		struct sim_gateway *gateway = sim_gateway(port);

		round->adverts[port->number] = NULL;
		if (sim_gateway_works(port))
			sim_hearing_age(gateway->hearing, gateway->own, round->beat);
		else
			sim_hearing_clear(gateway->hearing);
	}
	/* If memory is short, the next beat tries again. */
	sim_router_compose(node, round->adverts);
	sim_for_each_port(port, node)
		if (round->adverts[port->number])
			speak(round, port, sim_gateway(port)->hearing, sim_gateway(port)->own,
			      round->adverts[port->number]);
}

static void tend_sa(struct round *round, struct sim_sm *sm, bool changed)
{
	struct sim_speaker *own = sim_sa_speaker(sm->hearing);
	struct sim_advert *advert;

	if (sm->rivals) {
		sim_hearing_clear(sm->hearing);
		return;
	}
	if (sim_hearing_age(sm->hearing, own, round->beat) || changed)
		sim_sa_follow_routers(sm);
	advert = sim_sa_compose(sm);
	if (advert)
		speak(round, sm->home, sm->hearing, own, advert);
}

static void run_round(struct sim_fabric *fabric, struct round *round)
{
	struct sim_routing *routing = &fabric->mgmt->routing;
	bool changed = routing->changed;
	struct sim_subnet *subnet;
	struct sim_node *node;

	round->beat = time_after_eq(jiffies, routing->next_beat);
	round->say_all = round->beat || routing->say_all;
	if (round->beat)
		routing->next_beat = jiffies + BEAT_JIFFIES;
	routing->say_all = false;
	routing->changed = false;
	sim_for_each_router(node, fabric)
		tend_router(round, node);
	sim_for_each_subnet(subnet, fabric)
		if (subnet->num_gateways)
			tend_sa(round, subnet->sm, changed);
	/* A router's place on the tree depends on its own offers too. */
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
				   max_t(long, mgmt->routing.next_beat - jiffies, 1));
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
