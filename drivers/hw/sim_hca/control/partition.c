// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Setting the members of one of the built-in subnet manager's partitions. It is
 * under the fabric's lock, and a sweep follows.
 */
#include "control.h"
#include "mgmt/mgmt.h"

/* Without a port it is all of the node's, and without a node all of the fabric's. */
struct member {
	struct sim_node *node;
	struct sim_port *port;
	bool limited;
};

static int read_member(const struct nlattr *nest, struct member *member,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[SIM_ATTRS];

	sim_parse_nest(attrs, nest);
	*member = (struct member){ .limited = attrs[RNICPI_SIM_ATTR_LIMITED] };
	if (attrs[RNICPI_SIM_ATTR_PORT])
		member->port = sim_named_port(attrs, extack);
	else if (attrs[RNICPI_SIM_ATTR_DEVICE] || attrs[RNICPI_SIM_ATTR_NODE])
		member->node = sim_named_node(attrs[RNICPI_SIM_ATTR_DEVICE],
					      attrs[RNICPI_SIM_ATTR_NODE], extack);
	cond_resched();
	return PTR_ERR_OR_ZERO(member->port) ?: PTR_ERR_OR_ZERO(member->node);
}

static u16 partition_key(const struct nlattr *nest)
{
	return sim_get_u32(nla_find_nested(nest, RNICPI_SIM_ATTR_PKEY), 0);
}

static int find_slot(const u16 *partitions, int first, u16 pkey)
{
	for (int slot = first; slot < SIM_PKEY_TABLE_LEN; slot++)
		if (partitions[slot] == pkey)
			return slot;
	return -ENOENT;
}

/* Returns the partition's place among them, after which sim_partition_commit() must follow. */
int sim_partition_prepare(const struct nlattr *nest, struct netlink_ext_ack *extack)
{
	const u16 *partitions = sim_active_fabric->mgmt->settings.partitions;
	u16 pkey = partition_key(nest);
	const struct nlattr *attr;
	struct member member;
	int left, slot, err = 0;

	if (!pkey)
		return sim_refuse(extack, nest, -EINVAL, "a partition needs a P_Key");
	nla_for_each_nested(attr, nest, left)
		if (!err && nla_type(attr) == RNICPI_SIM_ATTR_MEMBER)
			err = read_member(attr, &member, extack);
	if (err)
		return err;
	slot = find_slot(partitions, 0, pkey);
	if (slot >= 0)
		return slot;
	if (!nla_find_nested(nest, RNICPI_SIM_ATTR_MEMBER))
		return sim_refuse(extack, nest, -ENOENT, "there is no such partition to end");
	slot = find_slot(partitions, SIM_FIRST_PARTITION, 0);
	if (slot < 0)
		return sim_refuse(extack, nest, -ENOSPC,
				  "a fabric has at most 62 partitions besides the default one");
	return sim_broadcast_groups_add(sim_active_fabric, pkey) ?: slot;
}

static void set_port(struct sim_port *port, int slot, bool is_member, bool limited)
{
	struct sim_port_mgmt *mgmt = port->mgmt;

	mgmt->partitions = (mgmt->partitions & ~BIT_ULL(slot)) | (u64)is_member << slot;
	mgmt->limited = (mgmt->limited & ~BIT_ULL(slot)) | (u64)limited << slot;
}

static void set_ports(const struct member *member, int slot, bool is_member)
{
	struct sim_node *node;
	struct sim_port *port;

	if (member->port) {
		set_port(sim_end_port(member->port), slot, is_member, member->limited);
		return;
	}
	sim_for_each_node(node, sim_active_fabric)
		if (!member->node || node == member->node)
			sim_for_each_port(port, node)
				set_port(port, slot, is_member, member->limited);
}

void sim_partition_commit(const struct nlattr *nest, int slot)
{
	bool lives = !slot || nla_find_nested(nest, RNICPI_SIM_ATTR_MEMBER);
	struct member member = { .limited = true };
	const struct nlattr *attr;
	int left;

	/* Every port needs the default partition, to reach the SA. */
	set_ports(&member, slot, !slot);
	nla_for_each_nested(attr, nest, left)
		if (nla_type(attr) == RNICPI_SIM_ATTR_MEMBER && !read_member(attr, &member, NULL))
			set_ports(&member, slot, true);
	sim_active_fabric->mgmt->settings.partitions[slot] = lives ? partition_key(nest) : 0;
	if (!lives)
		sim_broadcast_groups_end(sim_active_fabric, partition_key(nest));
}
