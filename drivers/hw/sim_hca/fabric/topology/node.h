/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An adapter, a switch or a router.
 */
#ifndef _SIM_NODE_H
#define _SIM_NODE_H

#include "port.h"

struct sim_node {
	struct sim_fabric *fabric;
	struct rnicpi_device __rcu *device; /* of an adapter that is attached */
	struct sim_table __rcu *unicast;
	struct sim_table __rcu *multicast;
	struct sim_router *router; /* of a router */
	u32 options; /* enum rnicpi_sim_option */
	u16 top_lid; /* the last that @unicast is used for */
	u8 type; /* enum rnicpi_node_type */
	u8 num_ports;
	bool enhanced_port0;
	bool port_state_changed;
	bool led;
	bool is_written; /* @written_description is in use */
	u8 packet_life;
	u16 device_id;
	u32 vendor_id;
	u32 index; /* among the nodes */
	u32 switch_index; /* in its subnet */
	u64 guid;
	u64 system_guid;
	char name[RNICPI_SIM_MAX_TEXT + 1];
	char description[RNICPI_SIM_MAX_TEXT + 1]; /* as loaded */
	char written_description[RNICPI_SIM_MAX_TEXT + 1];
	struct sim_port ports[]; /* by number; only a switch uses port 0 */
};

/* A switch's port 0 comes too. */
#define sim_for_each_port(port, node)                      \
	for ((port) = (node)->ports + !sim_is_switch(node); \
	     (port) <= (node)->ports + (node)->num_ports; (port)++)

static inline bool sim_is_adapter(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_CA;
}

static inline bool sim_is_router(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_ROUTER;
}

static inline bool sim_has_option(const struct sim_node *node, enum rnicpi_sim_option option)
{
	return READ_ONCE(node->options) & option;
}

static inline bool sim_is_switch(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_SWITCH;
}

static inline const char *sim_node_description(const struct sim_node *node)
{
	return node->is_written ? node->written_description : node->description;
}

/* Returns NULL if there is no such port. */
static inline struct sim_port *sim_node_port(struct sim_node *node, u32 number)
{
	return number <= node->num_ports && (number || sim_is_switch(node)) ? &node->ports[number] :
									      NULL;
}

/* Returns the port that has the address and the agents for this one. */
static inline struct sim_port *sim_end_port(struct sim_port *port)
{
	return sim_is_switch(port->node) ? port->node->ports : port;
}

/* Returns whether a port has a LID of its own. */
static inline bool sim_port_takes_lid(const struct sim_port *port)
{
	return sim_is_switch(port->node) ? !port->number : !!port->peer;
}

#endif /* _SIM_NODE_H */
