// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Building a fabric from a request.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "control.h"
#include "mgmt/sm/sm.h"

struct load {
	struct sim_fabric *fabric;
	struct netlink_ext_ack *extack;
	struct nlattr *attrs[SIM_ATTRS]; /* of the record in hand */
};

#define for_each_attribute(attr, info, left) \
	nlmsg_for_each_attr(attr, (info)->nlhdr, GENL_HDRLEN, left)

static bool is_node_record(const struct nlattr *attr)
{
	return nla_type(attr) == RNICPI_SIM_ATTR_NODE_RECORD;
}

static void describe_node(struct sim_node *node, struct nlattr **attrs)
{
	if (attrs[RNICPI_SIM_ATTR_DESCRIPTION])
		nla_strscpy(node->description, attrs[RNICPI_SIM_ATTR_DESCRIPTION],
			    sizeof(node->description));
	if (attrs[RNICPI_SIM_ATTR_SYSTEM_GUID])
		node->system_guid = nla_get_u64(attrs[RNICPI_SIM_ATTR_SYSTEM_GUID]);
	node->vendor_id = sim_get_u32(attrs[RNICPI_SIM_ATTR_VENDOR_ID], 0);
	node->device_id = sim_get_u32(attrs[RNICPI_SIM_ATTR_DEVICE_ID], 0);
	node->enhanced_port0 = sim_is_switch(node) && attrs[RNICPI_SIM_ATTR_ENHANCED_PORT0];
}

static int add_node(struct load *load, const struct nlattr *record)
{
	struct sim_fabric *fabric = load->fabric;
	struct nlattr **attrs = load->attrs;
	const struct nlattr *name, *guid;
	struct sim_node *node;
	u32 type, ports;

	sim_parse_nest(attrs, record);
	name = attrs[RNICPI_SIM_ATTR_NODE];
	guid = attrs[RNICPI_SIM_ATTR_GUID];
	type = sim_get_u32(attrs[RNICPI_SIM_ATTR_TYPE], 0);
	ports = sim_get_u32(attrs[RNICPI_SIM_ATTR_NUM_PORTS], 0);
	if (!name || !*(const char *)nla_data(name) || !guid || !type || !ports)
		return sim_refuse(load->extack, record, -EINVAL,
				  "a node needs a name, a type, a number of ports and a GUID");
	if (fabric->num_ports + ports > RNICPI_SIM_MAX_PORTS ||
	    (type == RNICPI_NODE_IB_SWITCH && fabric->num_switches == RNICPI_SIM_MAX_SWITCHES) ||
	    (type == RNICPI_NODE_IB_ROUTER && fabric->num_routers == RNICPI_SIM_MAX_ROUTERS))
		return sim_refuse(load->extack, record, -E2BIG,
				  "a fabric has at most 8192 switches, 256 routers and 1048576 ports");
	node = sim_node_add(fabric, type, nla_data(name), nla_get_u64(guid), ports);
	if (!node)
		return -ENOMEM;
	describe_node(node, attrs);
	return 0;
}

/* A value that neither end has given yet is zero, until all the cables are there. */
static int add_cable(struct load *load, struct sim_port *port, const struct nlattr *record)
{
	u32 index = sim_get_u32(load->attrs[RNICPI_SIM_ATTR_PEER_INDEX], U32_MAX);
	struct sim_cable given = {}, *cable = &port->phy.cable;
	struct sim_port *peer = NULL;

	if (index < load->fabric->num_nodes)
		peer = sim_node_port(load->fabric->nodes[index],
				     sim_get_u32(load->attrs[RNICPI_SIM_ATTR_PEER_PORT], 0));
	if (!peer || !peer->number || !port->number || peer == port)
		return sim_refuse(load->extack, record, -EINVAL,
				  "a cable needs two ports that exist");
	if (port->peer != peer) {
		if (port->peer || peer->peer)
			return sim_refuse(load->extack, record, -EINVAL, "a port has two cables");
		sim_connect(port, peer);
		*cable = given;
	}
	sim_read_cable(load->attrs, &given);
	cable->rate.width = cable->rate.width ?: given.rate.width;
	cable->rate.speed = cable->rate.speed ?: given.rate.speed;
	cable->mtu_shift = cable->mtu_shift ?: given.mtu_shift;
	cable->length_cm = cable->length_cm ?: given.length_cm;
	peer->phy.cable = *cable;
	return 0;
}

static int add_port(struct load *load, struct sim_node *node, const struct nlattr *record)
{
	struct nlattr **attrs = load->attrs;
	struct sim_port *port;

	sim_parse_nest(attrs, record);
	port = sim_node_port(node, sim_get_u32(attrs[RNICPI_SIM_ATTR_PORT], U32_MAX));
	if (!port)
		return sim_refuse(load->extack, record, -EINVAL, "the node has no such port");
	if (port == sim_end_port(port)) {
		if (attrs[RNICPI_SIM_ATTR_GUID])
			sim_port_set_guid(port, 0, nla_get_u64(attrs[RNICPI_SIM_ATTR_GUID]));
		if (attrs[RNICPI_SIM_ATTR_PREFIX])
			sim_port_set_prefix(port, nla_get_u64(attrs[RNICPI_SIM_ATTR_PREFIX]));
		port->link.lid = sim_get_u32(attrs[RNICPI_SIM_ATTR_LID], port->link.lid);
		port->link.lmc = sim_get_u32(attrs[RNICPI_SIM_ATTR_LMC], port->link.lmc);
	}
	if (attrs[RNICPI_SIM_ATTR_PEER_INDEX] || attrs[RNICPI_SIM_ATTR_PEER_PORT])
		return add_cable(load, port, record);
	return 0;
}

static int add_ports(struct load *load, struct sim_node *node, const struct nlattr *node_record)
{
	const struct nlattr *record;
	int left, err = 0;

	nla_for_each_nested(record, node_record, left)
		if (!err && nla_type(record) == RNICPI_SIM_ATTR_PORT_RECORD)
			err = add_port(load, node, record);
	return err;
}

static void fill_in_cables(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node) {
			struct sim_cable *cable = &port->phy.cable;

			cable->rate.width = cable->rate.width ?: sim_default_cable.rate.width;
			cable->rate.speed = cable->rate.speed ?: sim_default_cable.rate.speed;
			cable->mtu_shift = cable->mtu_shift ?: sim_default_cable.mtu_shift;
		}
	}
}

union identity {
	const char *name;
	u64 guid;
};

static int compare_names(const void *one, const void *other)
{
	return strcmp(((const union identity *)one)->name, ((const union identity *)other)->name);
}

static int compare_guids(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(u64));
}

static bool any_repeats(union identity *keys, size_t count, cmp_func_t compare)
{
	sort(keys, count, sizeof(*keys), compare, NULL);
	cond_resched();
	for (size_t i = 1; i < count; i++)
		if (!compare(&keys[i - 1], &keys[i]))
			return true;
	return false;
}

/* A port without a cable is never seen, so its GUID does not count. */
static size_t list_guids(struct sim_fabric *fabric, union identity *keys)
{
	struct sim_node *node;
	struct sim_port *port;
	size_t count = 0;

	sim_for_each_node(node, fabric) {
		bool shared = false;

		sim_for_each_port(port, node) {
			if (!sim_port_takes_lid(port))
				continue;
			keys[count++].guid = sim_port_guid(port);
			shared |= sim_port_guid(port) == node->guid;
		}
		if (!shared)
			keys[count++].guid = node->guid;
	}
	return count;
}

static int check_unique(struct load *load)
{
	struct sim_fabric *fabric = load->fabric;
	union identity *keys =
		kvmalloc_array(fabric->num_nodes + fabric->num_ports, sizeof(*keys), GFP_KERNEL);
	struct sim_node *node;
	int err = 0;

	if (!keys)
		return -ENOMEM;
	sim_for_each_node(node, fabric)
		keys[node->index].name = node->name;
	if (any_repeats(keys, fabric->num_nodes, compare_names))
		err = sim_refuse(load->extack, NULL, -EEXIST, "two nodes have the same name");
	else if (any_repeats(keys, list_guids(fabric, keys), compare_guids))
		err = sim_refuse(load->extack, NULL, -EEXIST, "a GUID is used twice");
	kvfree(keys);
	return err;
}

static int divide(struct load *load)
{
	int err = sim_subnets_create(load->fabric);

	if (err == -EXDEV)
		return sim_refuse(load->extack, NULL, -EINVAL,
				  "a cable joins ports of two prefixes");
	if (err == -E2BIG)
		return sim_refuse(load->extack, NULL, err,
				  "a fabric has at most 64 subnets, each with 32 ports of routers");
	return err;
}

static int build(struct load *load, struct genl_info *info)
{
	const struct nlattr *record;
	int left, err = 0;
	u32 index = 0;

	for_each_attribute(record, info, left) {
		if (!err && is_node_record(record))
			err = add_node(load, record);
		cond_resched();
	}
	for_each_attribute(record, info, left) {
		if (!err && is_node_record(record))
			err = add_ports(load, load->fabric->nodes[index++], record);
		cond_resched();
	}
	fill_in_cables(load->fabric);
	return err ?: check_unique(load) ?: divide(load);
}

int sim_cmd_fabric_load(struct genl_info *info)
{
	struct load load = { .extack = info->extack };
	const struct nlattr *record;
	u32 nodes = 0;
	int left, err;

	for_each_attribute(record, info, left)
		nodes += is_node_record(record);
	if (!nodes || nodes > RNICPI_SIM_MAX_LIDS)
		return sim_refuse(info->extack, NULL, nodes ? -E2BIG : -EINVAL,
				  "a fabric has from 1 to 49151 nodes");
	load.fabric = sim_fabric_alloc(nodes);
	if (!load.fabric)
		return -ENOMEM;
	err = build(&load, info);
	if (err) {
		sim_fabric_free(load.fabric);
		return err;
	}
	err = sim_fabric_replace(load.fabric);
	if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "a subnet needs more than its 49151 LIDs");
	return err;
}
