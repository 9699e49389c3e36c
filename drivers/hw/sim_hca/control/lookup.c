// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finding the device, node or port that a request names.
 */
#include "control.h"

static struct sim_adapter *find_device(const char *name)
{
	struct sim_node *node;

	sim_for_each_node(node, sim_active_fabric) {
		struct sim_adapter *adapter = sim_node_adapter(node);

		if (adapter && !strcmp(sim_adapter_name(adapter), name))
			return adapter;
	}
	return NULL;
}

struct sim_adapter *sim_named_device(const struct nlattr *name, struct netlink_ext_ack *extack)
{
	if (!name)
		return ERR_PTR(sim_refuse(extack, NULL, -EINVAL, "the command needs a device"));
	return find_device(nla_data(name)) ?:
	       ERR_PTR(sim_refuse(extack, name, -ENODEV, "there is no such device"));
}

static bool is_described_as(const struct sim_node *node, const char *text)
{
	/* Software may be writing its own meanwhile, which always keeps its last NUL. */
	return data_race(!strcmp(sim_node_description(node), text)) ||
	       !strcmp(node->description, text);
}

static struct sim_node *find_node(const struct nlattr *name, struct netlink_ext_ack *extack)
{
	struct sim_node *node, *by_guid = NULL, *described = NULL;
	const char *text = nla_data(name);
	struct sim_adapter *adapter = find_device(text);
	unsigned int descriptions = 0;
	u64 guid;

	if (adapter)
		return adapter->node;
	if (!str_has_prefix(text, "0x") || kstrtou64(text, 16, &guid))
		guid = 0;
	sim_for_each_node(node, sim_active_fabric) {
		if (!strcmp(node->name, text))
			return node;
		if (node->guid == guid)
			by_guid = node;
		if (is_described_as(node, text) && !descriptions++)
			described = node;
	}
	if (!by_guid && descriptions > 1)
		return ERR_PTR(sim_refuse(extack, name, -ENOTUNIQ,
					  "several nodes have that description; use a name"));
	return by_guid ?: described ?:
	       ERR_PTR(sim_refuse(extack, name, -ENODEV, "there is no such node"));
}

struct sim_node *sim_named_node(const struct nlattr *device, const struct nlattr *name,
				struct netlink_ext_ack *extack)
{
	struct sim_adapter *found;

	if (!device == !name)
		return ERR_PTR(sim_refuse(extack, NULL, -EINVAL, "the command needs one node"));
	if (name)
		return find_node(name, extack);
	found = sim_named_device(device, extack);
	return IS_ERR(found) ? ERR_CAST(found) : found->node;
}

struct sim_port *sim_named_port(struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *attr = attrs[RNICPI_SIM_ATTR_PORT];
	struct sim_node *node =
		sim_named_node(attrs[RNICPI_SIM_ATTR_DEVICE], attrs[RNICPI_SIM_ATTR_NODE], extack);

	if (IS_ERR(node))
		return ERR_CAST(node);
	return sim_node_port(node, sim_get_u32(attr, U32_MAX)) ?:
	       ERR_PTR(sim_refuse(extack, attr, -EINVAL, "the node has no such port"));
}

struct sim_port *sim_named_cable(struct genl_info *info)
{
	struct sim_port *port = sim_named_port(info->attrs, info->extack);

	if (IS_ERR(port) || port->peer)
		return port;
	return ERR_PTR(sim_refuse(info->extack, info->attrs[RNICPI_SIM_ATTR_PORT], -ENOLINK,
				  "the port has no cable"));
}
