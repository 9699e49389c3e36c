// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Describing nodes and ports.
 */
#include "control.h"
#include "fabric/ib/egress.h"
#include "mgmt/routing/routing.h"

struct position {
	u32 node;
	u32 end; /* 0 until the request has been looked at */
	u32 step; /* 0 for the node itself, and then one above a port's number */
};

static bool put_identity(struct sk_buff *skb, struct sim_node *node)
{
	struct sim_adapter *adapter = sim_node_adapter(node);

	return nla_put_string(skb, RNICPI_SIM_ATTR_NODE, node->name) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_INDEX, node->index) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_TYPE, node->type) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_NUM_PORTS, node->num_ports) ||
	       sim_put_u64(skb, RNICPI_SIM_ATTR_GUID, node->guid) ||
	       nla_put_string(skb, RNICPI_SIM_ATTR_DESCRIPTION, node->description) ||
	       (node->is_written && nla_put_string(skb, RNICPI_SIM_ATTR_WRITTEN_DESCRIPTION,
						   node->written_description)) ||
	       sim_put_u64(skb, RNICPI_SIM_ATTR_SYSTEM_GUID, node->system_guid) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_VENDOR_ID, node->vendor_id) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_DEVICE_ID, node->device_id) ||
	       nla_put_bitfield32(skb, RNICPI_SIM_ATTR_OPTIONS, node->options, U32_MAX) ||
	       (node->router && nla_put(skb, RNICPI_SIM_ATTR_CLASS_TO_SL, RNICPI_SIM_CLASSES,
					node->router->class_to_sl)) ||
	       (node->enhanced_port0 && nla_put_flag(skb, RNICPI_SIM_ATTR_ENHANCED_PORT0)) ||
	       (adapter && nla_put_string(skb, RNICPI_SIM_ATTR_DEVICE, sim_adapter_name(adapter)));
}

static int put_node(struct sk_buff *skb, struct sim_node *node)
{
	struct nlattr *nest = nla_nest_start(skb, RNICPI_SIM_ATTR_NODE_RECORD);

	if (!nest || put_identity(skb, node))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static bool put_address(struct sk_buff *skb, const struct sim_port *port)
{
	return sim_put_u64(skb, RNICPI_SIM_ATTR_GUID, sim_port_guid(port)) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_LID, port->link.lid) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_LMC, port->link.lmc) ||
	       sim_put_u64(skb, RNICPI_SIM_ATTR_PREFIX, port->subnet->prefix) ||
	       nla_put(skb, RNICPI_SIM_ATTR_GID, sizeof(*port->ib.gids), port->ib.gids);
}

static bool put_long_haul(struct sk_buff *skb, const struct sim_port *port)
{
	union rnicpi_sockaddr local, peer;
	size_t size;

	if (!sim_long_haul_addresses(port, &local, &peer))
		return false;
	size = local.any.sa_family == AF_INET ? sizeof(local.ipv4) : sizeof(local.ipv6);
	return nla_put(skb, RNICPI_SIM_ATTR_LOCAL_ADDRESS, size, &local) ||
	       nla_put(skb, RNICPI_SIM_ATTR_PEER_ADDRESS, size, &peer);
}

static bool put_cable(struct sk_buff *skb, const struct sim_port *port)
{
	const struct sim_cable *cable = &port->phy.cable;

	return nla_put_u32(skb, RNICPI_SIM_ATTR_PEER_INDEX, port->peer->node->index) ||
	       nla_put_string(skb, RNICPI_SIM_ATTR_PEER_NODE, port->peer->node->name) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_PEER_PORT, port->peer->number) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_UP, !cable->pulled) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_WIDTH, cable->rate.width) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_SPEED, cable->rate.speed) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_MTU, BIT(cable->mtu_shift)) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_LENGTH_CM, cable->length_cm) ||
	       (cable->working_lanes &&
		nla_put_u32(skb, RNICPI_SIM_ATTR_WORKING_LANES, cable->working_lanes)) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ACTIVE_WIDTH, port->phy.active.width) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ACTIVE_SPEED, port->phy.active.speed) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ACTIVE_MTU, BIT(port->link.mtu_shift));
}

/* Only a command changes these, so they need no wire_lock. */
static bool put_faults(struct sk_buff *skb, const struct sim_egress *egress)
{
	const struct sim_faults *faults = &egress->wire.faults;

	for (int kind = 0; kind < SIM_FAULT_KINDS; kind++)
		if (faults->kinds[kind].rate &&
		    nla_put_u32(skb, RNICPI_SIM_ATTR_DROP_RATE + kind, faults->kinds[kind].rate))
			return true;
	return (faults->delay_ns && sim_put_u64(skb, RNICPI_SIM_ATTR_DELAY_NS, faults->delay_ns)) ||
	       (egress->stalled_vls &&
		nla_put_u32(skb, RNICPI_SIM_ATTR_STALLED_VLS, egress->stalled_vls));
}

static bool put_counters(struct sk_buff *skb, struct sim_port *port)
{
	u64 counts[RNICPI_SIM_PORT_COUNTERS];

	for (int i = 0; i < RNICPI_SIM_PORT_COUNTERS; i++)
		counts[i] = sim_port_counter(port, i);
	return nla_put(skb, RNICPI_SIM_ATTR_COUNTERS, sizeof(counts), counts);
}

/* Under the fabric's lock. */
int sim_put_port(struct sk_buff *skb, struct sim_port *port, bool with_counters)
{
	struct nlattr *nest = nla_nest_start(skb, RNICPI_SIM_ATTR_PORT_RECORD);

	if (!nest || nla_put_u32(skb, RNICPI_SIM_ATTR_PORT, port->number) ||
	    nla_put_u32(skb, RNICPI_SIM_ATTR_STATE, port->state) ||
	    (port == sim_end_port(port) && put_address(skb, port)) ||
	    (port->peer ? put_cable(skb, port) : put_long_haul(skb, port)) ||
	    (port->wire && put_faults(skb, sim_egress(port->wire))) ||
	    (with_counters && put_counters(skb, port)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_step(struct sk_buff *skb, struct netlink_callback *cb, struct sim_node *node,
		    u32 step)
{
	struct sim_port *port = step ? sim_node_port(node, step - 1) : NULL;
	void *header;

	if (step && (!port || !(port->peer || port == sim_end_port(port))))
		return 0;
	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &sim_family,
			     NLM_F_MULTI, RNICPI_SIM_CMD_FABRIC_DUMP);
	if (!header)
		return -EMSGSIZE;
	if (port ? sim_put_port(skb, port, true) : put_node(skb, node)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return 0;
}

static int start(struct netlink_callback *cb, struct position *at)
{
	const struct nlattr *device = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RNICPI_SIM_ATTR_DEVICE);
	const struct nlattr *name = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RNICPI_SIM_ATTR_NODE);
	struct sim_node *node;

	if (!device && !name) {
		at->end = sim_active_fabric->num_nodes;
		return 0;
	}
	node = sim_named_node(device, name, cb->extack);
	if (IS_ERR(node))
		return PTR_ERR(node);
	at->node = node->index;
	at->end = node->index + 1;
	return 0;
}

static void fill(struct sk_buff *skb, struct netlink_callback *cb, struct position *at)
{
	for (; at->node < min(at->end, sim_active_fabric->num_nodes); at->node++, at->step = 0) {
		struct sim_node *node = sim_active_fabric->nodes[at->node];

		for (; at->step <= node->num_ports + 1; at->step++)
			if (put_step(skb, cb, node, at->step))
				return;
	}
}

int sim_cmd_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct position *at = (struct position *)cb->ctx;
	int err = mutex_lock_killable(&sim_lock);

	BUILD_BUG_ON(sizeof(*at) > sizeof(cb->ctx));
	if (err)
		return err;
	cb->seq = sim_generation;
	if (!at->end)
		err = start(cb, at);
	if (!err) {
		mutex_lock(&sim_active_fabric->lock);
		fill(skb, cb, at);
		mutex_unlock(&sim_active_fabric->lock);
	}
	mutex_unlock(&sim_lock);
	return err ?: skb->len;
}
